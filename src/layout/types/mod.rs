//! `DeviceLayout` for the types that users do not derive it for.

pub(crate) mod adapter;
mod array;
mod boxed;
#[cfg(feature = "glam")]
mod glam;
pub(crate) mod leaf;
mod option;
pub(crate) mod rows;
pub(crate) mod sequence;
pub(crate) mod style;
mod tuple;
pub mod vector;
