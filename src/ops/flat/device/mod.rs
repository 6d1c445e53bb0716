//! Flat arrays that are already on the GPU: copied into an arena, or worked on where they lie.

mod build;
mod columns;
mod csr;
mod given;
mod grouped;

pub use columns::DeviceColumns;
pub use csr::DeviceCsr;
