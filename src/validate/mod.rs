//! Checks an arena's bytes, and moves them on the host. Nothing here knows of a GPU.

#![forbid(unsafe_code)]

mod check;
mod counters;
mod guards;
mod keys;
mod relocate;
mod walk;

pub(crate) use check::{check, check_part};
pub(crate) use counters::{ERRORS_OFFSET, REPORTED_OFFSET, RowFault, bytes_needed, check_counters};
pub(crate) use guards::Guards;
pub(crate) use relocate::{relocate, relocate_root};
