#![doc = include_str!("../../../docs/pools.md")]

mod buffer;
mod device;
mod offsets;
mod paths;
mod rows;
mod slices;
mod values;

pub use crate::arena::{PoolGuard, PoolGuardMut};
pub use crate::launch::{PoolBuffer, PoolBufferMut};
pub use device::{DeviceColumns, DeviceCsr};
