//! `DeviceLayout` for the types that users do not derive it for.

pub(crate) mod adapter;
mod array;
mod boxed;
#[cfg(feature = "glam")]
mod glam;
pub(crate) mod leaf;
mod option;
pub(crate) mod sequence;
mod tuple;
pub mod vector;
