//! Measures a value, plans its arena, and writes it. Nothing here knows of a GPU.

mod one_pass;
mod plan;
mod schedule;
mod workers;
mod write;

pub(crate) use one_pass::{MOST_PART_BYTES, OnePass, Sink};
pub use plan::*;
pub(crate) use schedule::{Blank, Schedule};
pub(crate) use workers::{TaskQueue, share_out};
pub(crate) use write::{TaskWriter, write_in_place};
