//! Gives each piece of a cut value its own range in each pool.
//!
//! Pieces are visited in the order in which one thread would write them, so the bytes do not depend
//! on where the value was cut.

use std::any::Any;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::cut::{Cut, CutValue, Piece};
use super::placement::{Plan, bytes_of, end_of};
use super::planning::Planning;
use super::run::Run;
use crate::error::Result;
use crate::layout::pass::{Elements, Extent, Padding, PlacedRow};
use crate::schema::{Form, LENGTH_ENTRY_BYTES, Role, Schema, length_entry};

/// Bytes of a pool, counted from the pool's start.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub pool: usize,
    pub start: usize,
    pub bytes: usize,
}

pub(crate) struct Job {
    pub own: Span,
    /// The end of the row that `own` is part of: how far its pool is taken when this job starts.
    pub row_end: usize,
    pub work: Work,
    /// It was written ahead, at just the places that it has now been given.
    pub is_written: bool,
}

pub(crate) enum Work {
    /// Elements, whose rows fill the planned value's `spans`.
    Whole { run: usize, range: Range<usize>, spans: Range<usize> },
    /// One element, whose rows later jobs write.
    Split { run: usize, index: usize, rows: Vec<PlacedRow> },
    /// A run with no rows of its own.
    Flat { run: usize },
    /// The padding or guard after a row.
    Tail,
    /// A bare pointer's entry in its side pool.
    LengthEntry([u8; LENGTH_ENTRY_BYTES]),
}

/// A plan, with the jobs that write its value.
pub struct PlannedValue<'v> {
    pub(crate) plan: Plan,
    pub(crate) jobs: Vec<Job>,
    pub(crate) spans: Vec<Span>,
    pub(crate) runs: Vec<Run<'v>>,
    /// Pools that have lengths but no values. No job writes them.
    pub(crate) blank: Vec<usize>,
    /// The user's code that several jobs depend on. It runs before any of them, since a job that
    /// waited for it could lie above its rayon work on some thread's stack.
    pub(crate) before_jobs: Vec<Box<dyn Fn() + Send + Sync + 'v>>,
    /// The keys of maps and sets are sure to be written in order.
    pub(crate) sorts_keys: bool,
    /// What `runs` borrow from, so it comes after them.
    _kept: Vec<Arc<dyn Any + Send + Sync>>,
}

impl<'v> PlannedValue<'v> {
    pub(crate) fn new(
        schema: &'static Schema,
        root: Box<dyn Elements<'v> + 'v>,
        planning: Planning<'_>,
    ) -> Result<Self> {
        let (value, guard_bytes) = (CutValue::of(schema, root, planning)?, planning.guard_bytes);
        let extents: Vec<Extent> = vec![Extent::default(); schema.pools.len()];
        let mut placer =
            Placer { schema, guard_bytes, extents, jobs: Vec::new(), spans: Vec::new() };
        placer.place(&value.runs, &value.cuts)?;
        let Placer { extents, jobs, spans, .. } = placer;
        let plan = Plan::new(schema, extents, guard_bytes, false)?;
        let (blank, before_jobs) = (Vec::new(), Vec::new());
        Ok(Self {
            plan,
            jobs,
            spans,
            runs: value.runs,
            blank,
            before_jobs,
            sorts_keys: false,
            _kept: value.kept,
        })
    }

    /// For Rust values, as against columns.
    pub(super) fn of_values(
        schema: &'static Schema,
        root: Box<dyn Elements<'v> + 'v>,
        planning: Planning<'_>,
    ) -> Result<Self> {
        Ok(Self { sorts_keys: true, ..Self::new(schema, root, planning)? })
    }

    /// For when the pools will not lie where they did while jobs were written ahead.
    pub(crate) fn forget_what_is_written(&mut self) {
        self.jobs.iter_mut().for_each(|job| job.is_written = false);
    }

    /// Grows each of the pools to hold at least so many elements, and adds the counters.
    pub(crate) fn reserve(&mut self, capacities: &[(usize, usize)]) -> Result<()> {
        let (schema, mut extents) = (self.plan.schema, self.plan.extents.to_vec());
        for &(pool, capacity) in capacities {
            let bytes: usize = bytes_of(schema, pool, capacity)?;
            extents[pool].bytes = extents[pool].bytes.max(bytes);
        }
        self.plan = Plan::new(schema, extents, self.plan.guard_bytes, true)?;
        Ok(())
    }
}

struct Placer {
    schema: &'static Schema,
    guard_bytes: usize,
    extents: Vec<Extent>,
    jobs: Vec<Job>,
    spans: Vec<Span>,
}

/// What is left to place. A stack of these stands in for recursion, whose depth is the value's.
enum Pending {
    Rows { runs: Range<usize>, owner_job: usize },
    Pieces { run: usize, next: usize, row: Span },
}

impl Placer {
    fn place(&mut self, runs: &[Run<'_>], cuts: &[Cut]) -> Result<()> {
        let mut stack: Vec<Pending> =
            vec![Pending::Pieces { run: 0, next: 0, row: self.open_row(0, &runs[0])? }];
        while let Some(pending) = stack.pop() {
            match pending {
                Pending::Rows { runs: mut left, owner_job } => {
                    let Some(run) = left.next() else { continue };
                    let row: Span = self.open_row(run, &runs[run])?;
                    if let Work::Split { rows, .. } = &mut self.jobs[owner_job].work {
                        rows.push(PlacedRow {
                            pool: row.pool,
                            start: row.start,
                            len: runs[run].len,
                        });
                    }
                    stack.extend([
                        Pending::Rows { runs: left, owner_job },
                        Pending::Pieces { run, next: 0, row },
                    ]);
                }
                Pending::Pieces { run, next, row } => match cuts[run].pieces.get(next) {
                    None => self.close_row(row, runs[run].len),
                    Some(piece) => {
                        stack.push(Pending::Pieces { run, next: next + 1, row });
                        stack.extend(self.place_piece(run, row, piece, &cuts[run])?);
                    }
                },
            }
        }
        Ok(())
    }

    fn take(&mut self, pool: usize, elements: usize, bytes: usize) -> Result<Span> {
        let extent: &mut Extent = &mut self.extents[pool];
        let start: usize = extent.bytes;
        extent.bytes =
            end_of(self.schema, pool, start, bytes, extent.count as u128 + elements as u128)?;
        (extent.written, extent.count) = (extent.bytes, extent.count + elements);
        Ok(Span { pool, start, bytes })
    }

    fn add_job(&mut self, own: Span, row: Span, work: Work) {
        self.jobs.push(Job { own, row_end: row.start + row.bytes, work, is_written: false });
    }

    fn open_row(&mut self, index: usize, run: &Run<'_>) -> Result<Span> {
        let pool = &self.schema.pools[run.pool];
        let bytes: usize = run.len.saturating_mul(pool.stride);
        let row: Span =
            self.take(run.pool, run.len, Padding::of(pool, self.guard_bytes).apply(bytes))?;
        if run.len > 0 && matches!(pool.role, Role::Rows { form: Form::Bare, .. }) {
            let entry: Span = self.take(run.pool + 1, 1, LENGTH_ENTRY_BYTES)?;
            self.add_job(entry, entry, Work::LengthEntry(length_entry(row.start, run.len)));
        }
        if run.len > 0 && run.is_flat(self.schema) {
            self.add_job(Span { bytes, ..row }, row, Work::Flat { run: index });
        }
        Ok(row)
    }

    fn close_row(&mut self, row: Span, len: usize) {
        let bytes: usize = len * self.schema.pools[row.pool].stride;
        if bytes < row.bytes {
            self.add_job(
                Span { start: row.start + bytes, bytes: row.bytes - bytes, ..row },
                row,
                Work::Tail,
            );
        }
    }

    fn place_piece(
        &mut self,
        run: usize,
        row: Span,
        piece: &Piece,
        cut: &Cut,
    ) -> Result<Option<Pending>> {
        let stride: usize = self.schema.pools[row.pool].stride;
        let own = |first: usize, count: usize| Span {
            start: row.start + first * stride,
            bytes: count * stride,
            ..row
        };
        match piece {
            Piece::Whole { range, counts, written_at } => {
                let own: Span = own(range.start, range.len());
                // An adapter that changed its answer may have moved the piece since.
                let is_there = |&(pool, start): &(usize, usize)| {
                    start == if pool == own.pool { own.start } else { self.extents[pool].bytes }
                };
                let is_written: bool = !written_at.is_empty() && written_at.iter().all(is_there);
                let first: usize = self.spans.len();
                for count in &cut.counts[counts.clone()] {
                    let span: Span = self.take(count.pool, count.elements, count.bytes)?;
                    self.spans.push(span);
                }
                let work =
                    Work::Whole { run, range: range.clone(), spans: first..self.spans.len() };
                self.jobs.push(Job { own, row_end: row.start + row.bytes, work, is_written });
                Ok(None)
            }
            Piece::Split { index, runs } => {
                self.add_job(
                    own(*index, 1),
                    row,
                    Work::Split { run, index: *index, rows: Vec::new() },
                );
                Ok(Some(Pending::Rows { runs: runs.clone(), owner_job: self.jobs.len() - 1 }))
            }
        }
    }
}

impl fmt::Debug for PlannedValue<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PlannedValue").field("plan", &self.plan).finish_non_exhaustive()
    }
}
