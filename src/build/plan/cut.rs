//! Measures a value, and cuts it into pieces that each take about as long to write.
//!
//! An element that is too large for one piece is split: each of its rows becomes a run, and is cut
//! in the same way. So work divides at whichever level is large.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::layout::pass::{Count, Elements, Measure, SplitRow, Splits, Trail, visits_for};
use crate::schema::{MAX_DEPTH, Schema};

/// Looking at this many elements takes about as long as waking other threads.
const VISITS_WORTH_SHARING: usize = 16 << 10;
/// To learn that a subtree is too large for a piece wastes a whole piece's measure. So the top of a
/// large tree is split after mere probes, until there are so many runs, in rows of so few elements.
const MOST_PROBED_RUNS: usize = 512;
const MOST_PROBED_LEN: usize = 16;

/// The elements of the root, or of one row of a split element.
pub(crate) struct Run<'v> {
    pub pool: usize,
    pub len: usize,
    /// How many rows the elements lie inside.
    pub depth: usize,
    pub elements: Box<dyn Elements<'v> + 'v>,
    heavy: Option<Heavy>,
    /// That of the trail which led here.
    limit: usize,
    /// No measure has looked at the elements from this one on.
    first_unseen: usize,
}

/// An element in which a measure became overfull, and the way to where it did.
#[derive(Clone)]
struct Heavy {
    index: usize,
    trail: Trail,
}

pub(super) enum Piece {
    /// Elements with all that they hold, whose `counts` are in the same `Cut`.
    Whole { range: Range<usize>, counts: Range<usize> },
    /// An element whose rows are `runs`.
    Split { index: usize, runs: Range<usize> },
}

/// The pieces of a run, in order. A flat run has none, since it can be cut anywhere.
#[derive(Default)]
pub(super) struct Cut {
    pub pieces: Vec<Piece>,
    pub counts: Vec<Count>,
}

/// The fields are in the order in which they must be dropped.
pub(super) struct CutValue<'v> {
    pub runs: Vec<Run<'v>>,
    pub cuts: Vec<Cut>,
    pub kept: Vec<Arc<dyn Any + Send + Sync>>,
}

/// A cut whose split elements' rows are not yet runs.
#[derive(Default)]
struct PendingCut<'v> {
    cut: Cut,
    splits: Vec<(Splits<'v>, Trail)>,
}

impl Run<'_> {
    pub fn is_flat(&self, schema: &Schema) -> bool {
        schema.pools[self.pool].child_pools == 0 || self.len == 0 || self.elements.holds_no_rows()
    }

    /// Whether it has elements that no measure has reached, as far as is known.
    fn may_be_large(&self, schema: &Schema) -> bool {
        !self.is_flat(schema) && self.heavy.as_ref().is_none_or(|heavy| heavy.index + 1 < self.len)
    }
}

impl<'v> CutValue<'v> {
    pub fn of(
        schema: &'static Schema,
        root: Box<dyn Elements<'v> + 'v>,
        guard_bytes: usize,
    ) -> Result<Self> {
        let root = Run {
            pool: 0,
            len: 1,
            depth: 0,
            elements: root,
            heavy: None,
            limit: 0,
            first_unseen: 1,
        };
        let mut value = Self { runs: vec![root], cuts: Vec::new(), kept: Vec::new() };
        while value.cuts.len() < value.runs.len() {
            let cutter =
                Cutter { schema, guard_bytes, probes: value.runs.len() < MOST_PROBED_RUNS };
            let level: &[Run<'v>] = &value.runs[value.cuts.len()..];
            let cuts: Vec<PendingCut<'v>> =
                if level.iter().filter(|run| run.may_be_large(schema)).count() > 1 {
                    schema.descend_in_parallel(|| {
                        level.par_iter().map(|run| cutter.cut(run)).collect::<Result<_>>()
                    })?
                } else {
                    level.iter().map(|run| cutter.cut(run)).collect::<Result<_>>()?
                };
            cuts.into_iter().for_each(|pending| value.adopt(pending));
        }
        Ok(value)
    }

    fn adopt(&mut self, PendingCut { mut cut, splits }: PendingCut<'v>) {
        let depth: usize = self.runs[self.cuts.len()].depth + 1;
        let split_pieces = cut.pieces.iter_mut().filter_map(|piece| match piece {
            Piece::Split { runs, .. } => Some(runs),
            Piece::Whole { .. } => None,
        });
        for (runs, (Splits { rows, kept }, trail)) in split_pieces.zip(splits) {
            *runs = self.runs.len()..self.runs.len() + rows.len();
            self.kept.extend(kept);
            self.runs.extend(rows.into_iter().map(|SplitRow { pool, len, elements }| Run {
                pool,
                len,
                depth,
                elements,
                heavy: None,
                limit: trail.limit,
                first_unseen: len,
            }));
            follow(&trail, &mut self.runs[runs.clone()]);
        }
        self.cuts.push(cut);
    }
}

/// Tells the run that `trail` leads into, if it is one of these, which of its elements is heavy.
fn follow(trail: &Trail, runs: &mut [Run<'_>]) {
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

struct Cutter {
    schema: &'static Schema,
    guard_bytes: usize,
    probes: bool,
}

impl Cutter {
    /// Starts on the calling thread, and shares out the rest once the start shows it to be much.
    fn cut<'v>(&self, run: &Run<'v>) -> Result<PendingCut<'v>> {
        let mut pending = PendingCut::default();
        if run.is_flat(self.schema) {
            return Ok(pending);
        }
        if run.depth > MAX_DEPTH {
            return Err(Error::TooDeep {
                path: self.schema.pools[run.pool].path.clone(),
                limit: MAX_DEPTH,
            });
        }
        let mut measure = Measure::new(self.schema, self.guard_bytes);
        let mut next: usize = 0;
        while next < run.len {
            next = self.cut_one(run, next..run.len, &mut measure, &mut pending)?;
            let visits_each: usize = measure
                .visits()
                .div_ceil(next)
                .saturating_add(visits_for(self.schema.pools[run.pool].stride));
            let (left, least) = (run.len - next, VISITS_WORTH_SHARING.div_ceil(visits_each));
            if left >= 2 * least && rayon::current_num_threads() > 1 {
                let share: usize =
                    left.div_ceil(8 * rayon::current_num_threads()).max(least.div_ceil(2));
                let parts =
                    self.schema.descend_in_parallel(|| self.cut_in_parallel(run, next, share))?;
                parts.into_iter().for_each(|part| pending.append(part));
                break;
            }
        }
        Ok(pending)
    }

    fn cut_in_parallel<'v>(
        &self,
        run: &Run<'v>,
        from: usize,
        share: usize,
    ) -> Result<Vec<PendingCut<'v>>> {
        let cut_share = |mut next: usize| -> Result<PendingCut<'v>> {
            let (mut measure, mut pending) =
                (Measure::new(self.schema, self.guard_bytes), PendingCut::default());
            let end: usize = run.len.min(next + share);
            while next < end {
                next = self.cut_one(run, next..end, &mut measure, &mut pending)?;
            }
            Ok(pending)
        };
        (from..run.len).into_par_iter().step_by(share).map(cut_share).collect()
    }

    /// Adds a piece from the start of `left`, then the element that ended it if that must be split, and
    /// says where they end.
    fn cut_one<'v>(
        &self,
        run: &Run<'v>,
        left: Range<usize>,
        measure: &mut Measure<'v>,
        pending: &mut PendingCut<'v>,
    ) -> Result<usize> {
        let (pool, start) = (&self.schema.pools[run.pool], left.start);
        let mut heavy: Option<Heavy> =
            run.heavy.clone().filter(|heavy| left.contains(&heavy.index));
        let mut end: usize = heavy.as_ref().map_or(left.end, |heavy| heavy.index);
        end = end.min(start + measure.full_bytes().div_ceil(pool.stride));
        let is_probe: bool = self.probes
            && start >= run.first_unseen
            && run.len <= MOST_PROBED_LEN
            && self.schema.pools[pool.first_child].shared;
        while start < end {
            measure.restart(run.depth, run.limit);
            if is_probe {
                measure.only_probe();
                end = start + 1;
            }
            end = start + run.elements.measure(start..end, pool.first_child, measure);
            measure.take_error().map_or(Ok(()), Err)?;
            if !measure.is_overfull() {
                let first: usize = pending.cut.counts.len();
                pending.cut.counts.extend(measure.counted());
                let counts: Range<usize> = first..pending.cut.counts.len();
                pending.cut.pieces.push(Piece::Whole { range: start..end, counts });
                break;
            }
            end -= 1;
            let trail: Option<Trail> =
                measure.trail().or_else(|| (start == end).then(Trail::default));
            heavy = trail.map(|trail| Heavy { index: end, trail });
        }
        let Some(Heavy { index, trail }) = heavy.filter(|heavy| heavy.index == end) else {
            return Ok(end);
        };
        measure.restart(run.depth, run.limit);
        let splits: Splits<'v> = measure.split(|measure| {
            run.elements.measure(index..index + 1, pool.first_child, measure);
        });
        pending.splits.push((splits, trail));
        measure.take_error().map_or(Ok(()), Err)?;
        pending.cut.pieces.push(Piece::Split { index, runs: 0..0 });
        Ok(index + 1)
    }
}

impl PendingCut<'_> {
    fn append(&mut self, other: Self) {
        let shift: usize = self.cut.counts.len();
        self.cut.counts.extend(other.cut.counts);
        self.splits.extend(other.splits);
        self.cut.pieces.extend(other.cut.pieces.into_iter().map(|piece| match piece {
            Piece::Whole { range, counts } => {
                Piece::Whole { range, counts: counts.start + shift..counts.end + shift }
            }
            split @ Piece::Split { .. } => split,
        }));
    }
}
