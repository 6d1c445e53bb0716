//! `DeviceLayout` for the types that users do not derive it for.

pub(crate) mod adapter;
mod array;
mod boxed;
mod collections;
mod converted;
pub(crate) mod entry;
#[cfg(feature = "glam")]
mod glam;
#[allow(missing_docs, reason = "only derived code sees it")]
pub mod inside;
pub(crate) mod leaf;
mod limited;
mod option;
pub(crate) mod pair;
mod records;
pub(crate) mod rows;
pub(crate) mod sequence;
pub(crate) mod style;
mod tuple;
pub mod vector;
