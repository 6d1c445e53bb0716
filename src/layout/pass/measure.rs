//! Counts the bytes that some elements' rows take in each pool.

use std::any::Any;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::quick_count::{MAX_CHILD_POOLS, QuickCount};
use super::trail::{Trail, Turn};
use super::{Padding, WriteCursor, Writer};
use crate::error::Error;
use crate::schema::{Form, LENGTH_ENTRY_BYTES, MAX_DEPTH, Schema};

/// A measure is full, and its job ends, once its rows take this many bytes.
const FULL_BYTES: usize = 96 << 10;
/// A job keeps notes for each pool, so with many pools it takes this much for each, up to a limit.
const POOL_BYTES: usize = 1280;
const MOST_FULL_BYTES: usize = 320 << 10;
/// A measure gives up so far past full, because the element that it is in must be split.
const OVERFULL_BYTES: usize = 288 << 10;
/// Splitting makes a job for each level and each row, which costs as much as writing this many bytes.
/// So a measure goes on for that much longer in a value that is deep, or in an array of rows.
const JOB_BYTES: usize = 1536;
/// With the element itself, a job should still fit one slot of staging.
const MOST_LIMIT_BYTES: usize = 3712 << 10;

/// A probe only asks whether a subtree is tiny, so that little is lost when it is not.
const PROBE_BYTES: usize = 8 << 10;

/// What it costs to measure one element, not counting its rows. A large one may hold many descriptors.
#[inline(always)]
pub(crate) const fn visits_for(stride: usize) -> usize {
    1 + stride / 64
}

#[derive(Clone, Copy)]
struct Tally {
    bytes: usize,
    elements: usize,
    padding: Padding,
    first_child: usize,
    stride: usize,
    /// A quick count can count the rows of elements whose child pools start at this pool.
    suits_quick_count: bool,
}

/// Some rows of one pool, with their padding.
#[derive(Clone, Copy)]
pub(crate) struct Count {
    pub pool: usize,
    pub bytes: usize,
    pub elements: usize,
}

/// The elements of one row, or the root as a row of one, with their type erased.
///
/// # Safety
/// `write` writes every byte of its elements, and of the rows that the writer sets aside for it.
pub(crate) unsafe trait Elements<'v>: Send + Sync {
    /// Measures the rows of the elements in `range`, in order, and returns how many elements it
    /// took. That is all of them, or up to the one that made the measure full.
    fn measure(&self, range: Range<usize>, pool: usize, measure: &mut Measure<'v>) -> usize;

    /// Writes the elements in `range` end to end, from `cursor` on.
    fn write(&self, range: Range<usize>, cursor: WriteCursor<'_>, writer: &mut Writer<'_>);

    /// Where the elements lie, if they do.
    fn address(&self) -> usize {
        0
    }

    /// The elements' device bytes, if the host already has them.
    fn verbatim(&self) -> Option<&'v [u8]> {
        None
    }

    /// Whether the elements have no rows to measure, although their type could.
    fn holds_no_rows(&self) -> bool {
        false
    }
}

/// A row that is left to jobs of its own.
pub(crate) struct SplitRow<'v> {
    pub pool: usize,
    pub len: usize,
    pub elements: Box<dyn Elements<'v> + 'v>,
}

/// The rows that one element holds directly.
#[derive(Default)]
pub(crate) struct Splits<'v> {
    pub rows: Vec<SplitRow<'v>>,
    /// Adapters' values that `rows` borrow from. They must be dropped after the rows.
    pub kept: Vec<Arc<dyn Any + Send + Sync>>,
}

/// The state of the measuring pass.
pub struct Measure<'v> {
    schema: &'static Schema,
    tallies: Vec<Tally>,
    /// The bytes to be written in all pools together.
    pub(super) weight: usize,
    full: usize,
    /// The limit, before anything that is spared.
    least_limit: usize,
    /// Zero while splitting, which sends every row down the slow path.
    limit: usize,
    depth: usize,
    first_depth: usize,
    /// The rows that the measure was inside when it became overfull, the innermost first.
    turns: Vec<Turn>,
    /// Roughly how many elements were looked at: what the measure cost.
    pub(super) visits: usize,
    /// Whether an adapter has run since the restart.
    has_adapted: bool,
    is_probe: bool,
    pub(super) splits: Option<Splits<'v>>,
    error: Option<Box<Error>>,
    /// If there is one, rows go to it and nothing else is used.
    pub(super) quick_count: Option<QuickCount>,
}

impl<'v> Measure<'v> {
    pub(crate) const FULL_BYTES: usize = FULL_BYTES;

    pub(crate) fn new(schema: &'static Schema, guard_bytes: usize) -> Self {
        let mut tallies: Vec<Tally> = (schema.pools.iter())
            .map(|pool| Tally {
                bytes: 0,
                elements: 0,
                padding: Padding::of(pool, guard_bytes),
                first_child: pool.first_child,
                stride: pool.stride,
                suits_quick_count: false,
            })
            .collect();
        for pool in schema.pools.iter().filter(|pool| pool.child_pools > 0 && guard_bytes == 0) {
            tallies[pool.first_child].suits_quick_count = QuickCount::suits(pool, &schema.pools);
        }
        Self::with_tallies(schema, tallies)
    }

    /// For a value that is written in one piece however large, and lies inside `depth` rows.
    pub(super) fn of_whole(schema: &'static Schema, depth: usize) -> Self {
        Self { limit: usize::MAX, depth, ..Self::new(schema, 0) }
    }

    #[inline(always)]
    fn with_tallies(schema: &'static Schema, tallies: Vec<Tally>) -> Self {
        let full: usize = (tallies.len() * POOL_BYTES).clamp(FULL_BYTES, MOST_FULL_BYTES);
        Self {
            schema,
            tallies,
            weight: 0,
            full,
            least_limit: full + OVERFULL_BYTES,
            limit: full + OVERFULL_BYTES,
            depth: 0,
            first_depth: 0,
            turns: Vec::new(),
            visits: 0,
            has_adapted: false,
            is_probe: false,
            splits: None,
            error: None,
            quick_count: None,
        }
    }

    /// Starts afresh on elements that lie inside `depth` rows, and goes on to at least `limit` bytes.
    pub(crate) fn restart(&mut self, depth: usize, limit: usize) {
        self.tallies.iter_mut().for_each(|tally| (tally.bytes, tally.elements) = (0, 0));
        self.least_limit = self.full.saturating_add(OVERFULL_BYTES);
        (self.weight, self.limit, self.depth, self.first_depth) =
            (0, limit.max(self.least_limit), depth, depth);
        self.turns.clear();
        (self.has_adapted, self.is_probe) = (false, false);
    }

    /// Starts afresh, and from now on is full only after an error or an overflow.
    pub(crate) fn restart_with_no_limit(&mut self, depth: usize) {
        self.full = usize::MAX;
        self.restart(depth, usize::MAX);
    }

    /// Makes a measure that has just restarted give up very soon.
    pub(crate) fn only_probe(&mut self) {
        (self.least_limit, self.limit, self.is_probe) = (PROBE_BYTES, PROBE_BYTES, true);
    }

    /// Lists the rows that `element` holds directly, without looking into them.
    pub(crate) fn split(&mut self, element: impl FnOnce(&mut Self)) -> Splits<'v> {
        (self.limit, self.splits) = (0, Some(Splits::default()));
        element(self);
        self.splits.take().unwrap_or_default()
    }

    /// What was counted in each pool that has any. It means nothing if the measure is overfull.
    pub(crate) fn counted(&self) -> impl Iterator<Item = Count> {
        (self.tallies.iter().enumerate().filter(|(_, tally)| tally.bytes > 0))
            .map(|(pool, tally)| Count { pool, bytes: tally.bytes, elements: tally.elements })
    }

    pub(crate) fn full_bytes(&self) -> usize {
        self.full
    }

    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        self.weight >= self.full
    }

    #[inline]
    pub(crate) fn is_overfull(&self) -> bool {
        self.weight >= self.limit
    }

    pub(crate) fn is_splitting(&self) -> bool {
        self.splits.is_some()
    }

    /// Whether there is any use in an adapter's making its value. A quick count would throw that work away.
    #[inline]
    pub(crate) fn wants_temporary(&mut self) -> bool {
        if let Some(quick_count) = &mut self.quick_count {
            quick_count.needs_full_measure = true;
            return false;
        }
        let is_wanted: bool = self.is_splitting() || !self.is_overfull();
        self.has_adapted |= is_wanted;
        is_wanted
    }

    pub(crate) fn has_adapted(&self) -> bool {
        self.has_adapted
    }

    /// Lets the measure go on for as long as it would take to split off so many rows or levels, unless
    /// it is a probe.
    #[inline]
    pub(crate) fn spare_jobs(&mut self, jobs: usize) {
        if !self.is_overfull() && !self.is_probe {
            let wanted: usize = jobs.saturating_mul(JOB_BYTES).saturating_add(self.least_limit);
            self.limit = self.limit.max(wanted.min(MOST_LIMIT_BYTES));
        }
    }

    #[cold]
    pub(super) fn note_turn(&mut self, turn: Turn) {
        self.turns.push(turn);
    }

    /// The way to where the measure became overfull. There is none if an array of rows let it go on for
    /// longest, since that array may well fit a job of its own.
    pub(crate) fn trail(&self) -> Option<Trail> {
        (self.limit < MOST_LIMIT_BYTES).then(|| Trail::of(&self.turns, self.limit))
    }

    pub(crate) fn schema(&self) -> &'static Schema {
        self.schema
    }

    pub(crate) fn visits(&self) -> usize {
        self.visits
    }

    pub(crate) fn take_error(&mut self) -> Option<Error> {
        self.error.take().map(|error| *error)
    }

    /// Counts a row's own bytes. Gives its elements' first child pool, or `None` if the row must go to
    /// [`Self::split_off`] instead of being looked into.
    #[inline(always)]
    pub(crate) fn count(
        &mut self,
        pool: usize,
        form: Form,
        len: usize,
        stride: usize,
    ) -> Option<usize> {
        self.check_len(pool, form, len);
        if matches!(form, Form::Bare) && len > 0 {
            self.add(pool + 1, 1, LENGTH_ENTRY_BYTES);
        }
        let Tally { padding, first_child, .. } = self.tallies[pool];
        self.add(pool, len, padding.apply(len.saturating_mul(stride)));
        (!self.is_overfull()).then_some(first_child)
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, pool: usize, elements: usize, bytes: usize) {
        // These wrap only when the weight saturates, and then the tallies are not used.
        let tally: &mut Tally = &mut self.tallies[pool];
        tally.bytes = tally.bytes.wrapping_add(bytes);
        tally.elements = tally.elements.wrapping_add(elements);
        self.weight = self.weight.saturating_add(bytes);
    }

    #[inline(always)]
    fn check_len(&mut self, pool: usize, form: Form, len: usize) {
        if len > form.max_len() {
            self.fail(pool, |path| Error::RowTooLong { path, len, limit: form.max_len() });
        }
    }

    /// Measures the elements of a row in `pool`, one level down, which takes so many `visits`.
    #[inline]
    pub(crate) fn inside(&mut self, pool: usize, visits: usize, elements: impl FnOnce(&mut Self)) {
        if self.depth >= MAX_DEPTH {
            return self.fail(pool, |path| Error::TooDeep { path, limit: MAX_DEPTH });
        }
        self.visits = self.visits.saturating_add(visits);
        self.depth += 1;
        self.spare_jobs(self.depth - self.first_depth);
        let schema: &Schema = self.schema;
        schema.descend_lightly(|| elements(self));
        self.depth -= 1;
    }

    /// Counts all the rows that `elements` shows it, in `pools` pools from `pool` on, unless they
    /// need the full measure. `elements` must number those pools from 0.
    #[inline(always)]
    pub(super) fn count_quickly(
        &mut self,
        pool: usize,
        pools: usize,
        elements: impl FnOnce(&mut Self),
    ) -> bool {
        if pools > MAX_CHILD_POOLS || !self.tallies[pool].suits_quick_count || self.is_overfull() {
            return false;
        }
        let mut counter = Self::with_tallies(self.schema, Vec::new());
        counter.quick_count = Some(QuickCount::default());
        elements(&mut counter);
        let Some(QuickCount { elements: counts, needs_full_measure: false }) = counter.quick_count
        else {
            return false;
        };
        let bytes = |measure: &Self, index: usize| {
            counts[index].saturating_mul(measure.tallies[pool + index].stride)
        };
        if (0..pools).map(|index| bytes(self, index)).fold(self.weight, usize::saturating_add)
            >= self.limit
        {
            return false;
        }
        (0..pools).for_each(|index| self.add(pool + index, counts[index], bytes(self, index)));
        true
    }

    pub(crate) fn split_off(
        &mut self,
        pool: usize,
        len: usize,
        elements: impl FnOnce() -> Box<dyn Elements<'v> + 'v>,
    ) {
        if let Some(splits) = &mut self.splits {
            splits.rows.push(SplitRow { pool, len, elements: elements() });
        }
    }

    #[cold]
    fn fail(&mut self, pool: usize, error: impl FnOnce(String) -> Error) {
        self.error.get_or_insert_with(|| Box::new(error(self.schema.pools[pool].path.clone())));
        self.weight = usize::MAX;
    }
}

impl fmt::Debug for Measure<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Measure").field("weight", &self.weight).finish_non_exhaustive()
    }
}
