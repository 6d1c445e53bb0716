//! The work of each example, as a library that the tests call too. The `main.rs` beside each module
//! is its command line.

mod command_line;
pub mod countries;
#[cfg(feature = "arrow")]
pub mod events;
pub mod graph;
pub mod jagged;
#[cfg(feature = "arrow")]
pub mod leading;
pub mod streams;
mod text;

pub use command_line::{Chosen, MemoryFlag, Result, exit_with, open_gpu};
pub use flate2;
#[cfg(feature = "arrow")]
pub use {arrow_ipc, parquet};
