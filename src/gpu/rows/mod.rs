//! Operations on each row of a level, which write their results into another arena.

mod adopt;
mod group;
mod job;
mod launches;
mod sort;
mod steps;
mod work;

pub(crate) use work::{MOST_ITEMS, Reduction, RowInput, RowOperation, RowWork};
