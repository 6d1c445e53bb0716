//! What cunest's tests share: finding what they need, the rig for a real GPU, an independent model of
//! the layout, and the types and values that more than one group of tests uses.

#![allow(missing_debug_implementations, reason = "only tests use these types")]

#[cfg(feature = "arrow")]
pub mod arrays;
pub mod captures;
pub mod every_kind;
#[cfg(feature = "examples")]
pub mod examples;
pub mod forge;
pub mod graph;
pub mod kernels;
pub mod later;
pub mod model;
pub mod more_kinds;
mod needs;
pub mod one_pass;
pub mod patches;
pub mod rig;
pub mod rows;
pub mod types;
pub mod wide;
#[cfg(feature = "examples")]
pub mod xgboost;

#[cfg(feature = "half")]
pub use half;
pub use needs::{
    cxx, data, gdb, managed_allowed, need, nvcc, nvrtc, nvrtc_cards, nvrtc_version, toolkit,
};
