#![doc = include_str!("../../../docs/ranks.md")]

mod collective;
mod note;
mod pair;
mod post;
mod ranks;
mod split;

pub use cudarc::nccl::{Comm, Id};
pub use ranks::Ranks;
