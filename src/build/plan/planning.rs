//! What a build asks of the planner.

use std::ops::Range;

use super::run::Run;
use crate::error::Result;
use crate::layout::pass::Count;

/// How a value is to be planned.
#[derive(Clone, Copy)]
#[allow(missing_debug_implementations, reason = "it cannot be named outside the crate")]
pub struct Planning<'p> {
    pub(crate) guard_bytes: usize,
    pub(crate) ahead: Option<&'p dyn WritesAhead>,
}

impl Planning<'_> {
    pub(crate) fn with_guards(guard_bytes: usize) -> Self {
        Self { guard_bytes, ahead: None }
    }
}

/// Something that writes parts of the root's own rows before the value has been planned.
pub(crate) trait WritesAhead {
    /// The parts of `run` that it has measured and written, in order.
    fn write(&self, run: &Run<'_>) -> Result<Vec<WrittenPart>>;
}

pub(crate) struct WrittenPart {
    pub range: Range<usize>,
    pub counts: Vec<Count>,
    /// Each pool that its elements lie in or lead to, and where it starts there.
    pub starts: Vec<(usize, usize)>,
}
