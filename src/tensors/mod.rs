//! DLPack tensors: those that lend an arena's numbers, and those of other libraries.

mod element;
mod exported;
mod imported;

pub(crate) use element::Element;
pub(crate) use exported::Owner;
pub use exported::Tensor;
pub use imported::Imported;
