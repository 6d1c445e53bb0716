//! Sizes, alignment and pools: where everything will lie, before anything is allocated.

#![forbid(unsafe_code)]

mod cut;
mod jobs;
mod placement;
mod planning;
mod run;
mod source;
mod table;

pub use jobs::PlannedValue;
pub(crate) use jobs::{Job, Span, Work};
pub use placement::Plan;
pub(crate) use placement::{COUNTER_BYTES, bytes_of};
pub use planning::Planning;
pub(crate) use planning::{WritesAhead, WrittenPart};
pub(crate) use run::Run;
pub use source::{Source, SourceOf};
pub use table::PoolPlan;
