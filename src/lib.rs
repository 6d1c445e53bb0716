#![doc = include_str!("../README.md")]
#![warn(missing_docs)]

#[cfg(not(all(target_pointer_width = "64", target_endian = "little")))]
compile_error!("cunest needs a 64-bit little-endian target, as CUDA does");

// Derived code names the crate `::cunest`, here too.
#[cfg(test)]
extern crate self as cunest;

mod arena;
#[cfg(feature = "arrow")]
pub mod arrow;
mod columns;
mod cuda;
mod error;
pub mod flat;
pub mod image;
pub mod jagged;
mod layout;
mod memory;
mod pack;
mod plan;
mod schema;
mod scratch;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

#[cfg(doctest)]
#[doc = include_str!("../docs/layout.md")]
#[doc = include_str!("../docs/memory.md")]
#[doc = include_str!("../docs/kernels.md")]
struct Manual;

pub use {bytemuck, cudarc};

#[doc = include_str!("../docs/types.md")]
pub use cunest_derive::DeviceLayout;

pub use arena::{Arena, BytesGuard, LaunchArg, ViewGuard, ViewGuardMut, Viewed};
pub use columns::{Columns, Length};
pub use cuda::{Header, Module, Program, compile, cuda_header, cuda_type};
pub use error::{Error, Result};
pub use layout::path::Path;
pub use layout::types::adapter::Adapter;
pub use layout::types::vector;
pub use layout::{DeviceLayout, view};
pub use memory::{
    Device, Fill, Footprint, GpuMemory, Host, HostVisible, Managed, Memory, Options, Pinned, Stats,
    Stream, open_gpu,
};
pub use plan::{Plan, PoolPlan, Source};
pub use scratch::{Buffer, Scratch};
