#![doc = include_str!("../README.md")]
#![warn(missing_docs)]

#[cfg(not(all(target_pointer_width = "64", target_endian = "little")))]
compile_error!("cunest needs a 64-bit little-endian target, as CUDA does");

const _: () = assert!(
    cudarc::driver::sys::CUDA_VERSION >= 12000,
    "cunest needs CUDA 12.0 or later. If an older nvcc is on the path, build with CUDARC_CUDA_VERSION=12000"
);

// Derived code names the crate `::cunest`, here too.
#[cfg(test)]
extern crate self as cunest;

mod arena;
mod build;
mod codegen;
mod error;
mod gpu;
mod launch;
mod layout;
mod memory;
mod ops;
mod recycle;
mod schema;
mod scratch;
mod sources;
#[cfg(feature = "dlpack")]
mod tensors;
mod validate;

#[doc(hidden)]
pub mod __private;

#[cfg(doctest)]
#[doc = include_str!("../docs/start.md")]
#[doc = include_str!("../docs/errors.md")]
#[doc = include_str!("../docs/layout.md")]
#[doc = include_str!("../docs/memory.md")]
#[doc = include_str!("../docs/kernels.md")]
struct Manual;

pub use {bytemuck, cudarc};

#[doc = include_str!("../docs/types.md")]
pub use cunest_derive::DeviceLayout;

pub use arena::{Arena, BytesGuard, ViewGuard, ViewGuardMut, Viewed};
pub use build::{Plan, PoolPlan, Source, SourceOf};
pub use codegen::{Header, Module, Program, compile, cuda_header, cuda_type};
pub use error::{Error, ErrorKind, Result};
pub use gpu::preload_kernels;
pub use launch::{Kernel, KernelArg, KernelArgs, LaunchArg, LaunchSize};
pub use layout::path::Path;
pub use layout::place::Place;
pub use layout::types::adapter::Adapter;
pub use layout::types::entry::MapEntry;
pub use layout::types::vector;
pub use layout::{DeviceLayout, view};
pub use memory::{
    Device, Fill, Footprint, GpuMemory, Host, HostVisible, Managed, Memory, Options, Pinned, Stats,
    Stream, open_gpu,
};
#[cfg(feature = "dlpack")]
pub use ops::dlpack;
#[cfg(feature = "nccl")]
pub use ops::nccl;
#[doc(inline)]
pub use ops::patch::Patch;
pub use ops::{flat, image, jagged, patch, rows};
pub use scratch::{Buffer, BufferSlice, Scratch};
#[cfg(feature = "arrow")]
pub use sources::arrow;
pub use sources::columns::{Columns, Length};
