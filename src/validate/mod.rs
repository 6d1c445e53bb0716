//! Checks an arena's bytes, and moves them on the host. Nothing here knows of a GPU.

#![forbid(unsafe_code)]

mod check;
mod counters;
mod guards;
mod keys;
mod relocate;
mod walk;

pub(crate) use check::{check, check_part, claim_bits, claim_unit};
pub(crate) use counters::{
    ERRORS_OFFSET, REPORTED_OFFSET, RowFault, bytes_needed, bytes_taken, check_counters,
};
pub(crate) use guards::Guards;
pub(crate) use keys::{KeyBytes, check_key, compare_keys, keyed_rows};
pub(crate) use relocate::{relocate, relocate_root};
pub(crate) use walk::{Stretch, Verdict, check_grid, locate_row};
