#![doc = include_str!("../../../docs/tensors.md")]

mod shared;

pub use crate::tensors::{Imported, Tensor};
pub use dlpark;
pub use shared::Shared;
