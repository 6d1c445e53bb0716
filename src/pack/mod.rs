//! Writing, checking and moving an arena's bytes. Nothing here knows of a GPU.

mod check;
mod counters;
mod crew;
mod guards;
mod relocate;
mod schedule;
mod slots;
mod walk;
mod write;

pub(crate) use check::check;
pub(crate) use counters::check_counters;
pub(crate) use crew::{Queue, share_out};
pub(crate) use guards::Guards;
pub(crate) use relocate::{relocate, relocate_root};
pub(crate) use schedule::{Blank, Schedule};
pub(crate) use slots::{Slots, Turn};
pub(crate) use write::{Packer, write_in_place};
