//! Measures a value, and cuts it into pieces that each take about as long to write.
//!
//! An element that is too large for one piece is split: each of its rows becomes a run, and is cut
//! in the same way. So work divides at whichever level is large.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::planning::{Planning, WritesAhead, WrittenPart};
use super::run::{Heavy, Run, follow};
use crate::error::{Error, Result};
use crate::layout::pass::{Count, Elements, Measure, SplitRow, Splits, Trail, visits_for};
use crate::schema::{MAX_DEPTH, Schema};

/// Looking at this many elements takes about as long as waking other threads.
const VISITS_WORTH_SHARING: usize = 16 << 10;
const SHARES_FOR_EACH_THREAD: usize = 8;
/// To learn that a subtree is too large for a piece wastes a whole piece's measure. So the top of a
/// large tree is split after mere probes, until there are so many runs, in rows of so few elements.
const MOST_PROBED_RUNS: usize = 512;
const MOST_PROBED_LEN: usize = 16;

pub(super) enum Piece {
    /// Elements with all that they hold, whose `counts` are in the same `Cut`. Unless they were
    /// written ahead, `written_at` is empty.
    Whole { range: Range<usize>, counts: Range<usize>, written_at: Vec<(usize, usize)> },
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
    /// One whose rows are to be probed in their turn has no trail.
    splits: Vec<(Splits<'v>, Option<Trail>)>,
}

impl<'v> CutValue<'v> {
    pub fn of(
        schema: &'static Schema,
        root: Box<dyn Elements<'v> + 'v>,
        Planning { guard_bytes, ahead }: Planning<'_>,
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
                if let Some(ahead) = ahead.filter(|_| level[0].depth == 1) {
                    level.iter().map(|run| cutter.cut_after(run, ahead)).collect::<Result<_>>()?
                } else if level.iter().filter(|run| run.may_be_large(schema)).count() > 1 {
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
                limit: trail.as_ref().map_or(0, |trail| trail.limit),
                first_unseen: trail.as_ref().map_or(0, |_| len),
            }));
            trail.inspect(|trail| follow(trail, &mut self.runs[runs.clone()]));
        }
        self.cuts.push(cut);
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
                let share: usize = left
                    .div_ceil(SHARES_FOR_EACH_THREAD * rayon::current_num_threads())
                    .max(least.div_ceil(2));
                let shares: Vec<Range<usize>> = shares_of(next..run.len, share).collect();
                let parts: Vec<PendingCut<'v>> = self.cut_in_parallel(run, &shares)?;
                parts.into_iter().for_each(|part| pending.append(part));
                break;
            }
        }
        Ok(pending)
    }

    /// Lets `ahead` write what it will of `run`, and cuts the rest.
    fn cut_after<'v>(&self, run: &Run<'v>, ahead: &dyn WritesAhead) -> Result<PendingCut<'v>> {
        let written: Vec<WrittenPart> =
            if run.is_flat(self.schema) { Vec::new() } else { ahead.write(run)? };
        if written.is_empty() {
            return self.cut(run);
        }
        let share: usize = run.len.div_ceil(SHARES_FOR_EACH_THREAD * rayon::current_num_threads());
        let ends = [0].into_iter().chain(written.iter().map(|part| part.range.end));
        let starts = written.iter().map(|part| part.range.start).chain([run.len]);
        let shares: Vec<Range<usize>> =
            ends.zip(starts).flat_map(|(from, to)| shares_of(from..to, share)).collect();
        let mut others = shares.iter().zip(self.cut_in_parallel(run, &shares)?).peekable();
        let mut pending = PendingCut::default();
        for WrittenPart { range, counts, starts } in written {
            while let Some((_, other)) = others.next_if(|(share, _)| share.start < range.start) {
                pending.append(other);
            }
            pending.cut.add_whole(range, counts, starts);
        }
        others.for_each(|(_, other)| pending.append(other));
        Ok(pending)
    }

    fn cut_in_parallel<'v>(
        &self,
        run: &Run<'v>,
        shares: &[Range<usize>],
    ) -> Result<Vec<PendingCut<'v>>> {
        let cut_share = |&Range { start: mut next, end }: &Range<usize>| -> Result<PendingCut<'v>> {
            let (mut measure, mut pending) =
                (Measure::new(self.schema, self.guard_bytes), PendingCut::default());
            while next < end {
                next = self.cut_one(run, next..end, &mut measure, &mut pending)?;
            }
            Ok(pending)
        };
        self.schema.descend_in_parallel(|| shares.par_iter().map(cut_share).collect())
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
        let was_known: bool = heavy.as_ref().is_some_and(|heavy| heavy.index == start);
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
                pending.cut.add_whole(start..end, measure.counted(), Vec::new());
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
        // A probe's trail would have small subtrees split, level after level. But an adapter must not
        // run for each probe that passes it.
        let is_probed_again: bool =
            is_probe && index == start && !was_known && !measure.has_adapted();
        measure.restart(run.depth, run.limit);
        let splits: Splits<'v> = measure.split(|measure| {
            run.elements.measure(index..index + 1, pool.first_child, measure);
        });
        pending.splits.push((splits, Some(trail).filter(|_| !is_probed_again)));
        measure.take_error().map_or(Ok(()), Err)?;
        pending.cut.pieces.push(Piece::Split { index, runs: 0..0 });
        Ok(index + 1)
    }
}

fn shares_of(all: Range<usize>, share: usize) -> impl Iterator<Item = Range<usize>> {
    all.clone().step_by(share).map(move |start| start..all.end.min(start + share))
}

impl Cut {
    fn add_whole(
        &mut self,
        range: Range<usize>,
        counts: impl IntoIterator<Item = Count>,
        written_at: Vec<(usize, usize)>,
    ) {
        let first: usize = self.counts.len();
        self.counts.extend(counts);
        self.pieces.push(Piece::Whole { range, counts: first..self.counts.len(), written_at });
    }
}

impl PendingCut<'_> {
    fn append(&mut self, other: Self) {
        let shift: usize = self.cut.counts.len();
        self.cut.counts.extend(other.cut.counts);
        self.splits.extend(other.splits);
        self.cut.pieces.extend(other.cut.pieces.into_iter().map(|piece| match piece {
            Piece::Whole { range, counts, written_at } => {
                Piece::Whole { range, counts: counts.start + shift..counts.end + shift, written_at }
            }
            split @ Piece::Split { .. } => split,
        }));
    }
}
