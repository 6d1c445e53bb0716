//! What can be done with an arena. Whatever needs `unsafe` is a safe call of the folders below.

#![forbid(unsafe_code)]

#[cfg(feature = "arrow")]
mod arrow;
mod copy;
#[cfg(feature = "dlpack")]
pub mod dlpack;
pub mod flat;
pub mod image;
pub mod jagged;
#[cfg(feature = "nccl")]
pub mod nccl;
pub mod patch;
mod repeats;
mod reuse;
pub mod rows;
