//! A row whose elements are cut into pieces, and what earlier measures have learnt of it.

use crate::layout::pass::{Elements, Trail};
use crate::schema::Schema;

/// The elements of the root, or of one row of a split element.
pub(crate) struct Run<'v> {
    pub pool: usize,
    pub len: usize,
    /// How many rows the elements lie inside.
    pub depth: usize,
    pub elements: Box<dyn Elements<'v> + 'v>,
    pub(super) heavy: Option<Heavy>,
    /// That of the trail which led here.
    pub(super) limit: usize,
    /// No measure has looked at the elements from this one on.
    pub(super) first_unseen: usize,
}

/// An element in which a measure became overfull, and the way to where it did.
#[derive(Clone)]
pub(super) struct Heavy {
    pub index: usize,
    pub trail: Trail,
}

impl Run<'_> {
    pub fn is_flat(&self, schema: &Schema) -> bool {
        schema.pools[self.pool].child_pools == 0 || self.len == 0 || self.elements.holds_no_rows()
    }

    /// Whether it has elements that no measure has reached, as far as is known.
    pub(super) fn may_be_large(&self, schema: &Schema) -> bool {
        !self.is_flat(schema) && self.heavy.as_ref().is_none_or(|heavy| heavy.index + 1 < self.len)
    }
}

/// Tells the run that `trail` leads into, if it is one of these, which of its elements is heavy.
pub(super) fn follow(trail: &Trail, runs: &mut [Run<'_>]) {
    let Some((turn, trail)) = trail.split_first() else { return };
    // An adapter's rows lie somewhere else each time that it runs.
    let alike =
        (0..runs.len()).filter(|&run| (runs[run].pool, runs[run].len) == (turn.pool, turn.len));
    if let Some(run) = alike.min_by_key(|&run| runs[run].elements.address() != turn.address) {
        runs[run].heavy = Some(Heavy { index: turn.index, trail });
        runs[run].first_unseen = turn.index + 1;
        if runs[run].elements.address() == turn.address {
            runs[run + 1..].iter_mut().for_each(|later| later.first_unseen = 0);
        }
    }
}
