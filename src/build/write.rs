//! Runs a schedule's tasks.

use std::ops::Range;

use rayon::prelude::*;

use super::schedule::Task;
use super::{Blank, Schedule, share_out};
use crate::build::{Job, Span, Work};
use crate::error::Result;
use crate::layout::pass::{HUGE_PAGE, WriteCursor, Writer, fault_in, finish_streaming};

/// An arena this large does not stay in the cache, so long rows need not pass through it.
const LARGE_BYTES: usize = 16 << 20;

/// One thread's state. It must be given its tasks in rising order.
pub(crate) struct TaskWriter<'s, 'v> {
    schedule: &'s Schedule<'s, 'v>,
    writer: Writer<'s>,
    /// The jobs whose room the writer knows to be taken.
    jobs_passed: usize,
}

impl<'s, 'v> TaskWriter<'s, 'v> {
    /// For an arena that will start at the device address `base`. With `streaming`, long rows bypass
    /// the cache.
    pub fn new(schedule: &'s Schedule<'s, 'v>, base: u64, fill: u8, streaming: bool) -> Self {
        let plan = &schedule.planned.plan;
        let addresses = plan.extents.iter().map(|extent| base + extent.offset as u64);
        Self {
            schedule,
            writer: Writer::new(plan.schema, addresses, plan.guard_bytes, fill, streaming),
            jobs_passed: 0,
        }
    }

    /// Writes every byte of the task's spans, or fails.
    ///
    /// # Safety
    /// `place` is called for each of [`Schedule::spans`] in turn, and gives memory that is writable
    /// for that span's bytes, by this thread alone.
    pub unsafe fn run(
        &mut self,
        task: usize,
        mut place: impl FnMut(Span) -> *mut u8,
    ) -> Result<()> {
        let (schedule, Task { job, own }) = (self.schedule, &self.schedule.tasks[task]);
        self.pass_jobs_before(*job);
        let mut cursor_at = |span: Span| -> WriteCursor<'s> {
            let first_child: usize = schedule.planned.plan.schema.pools[span.pool].first_child;
            // SAFETY: the caller's promise. `finish` takes the writer's cursors back.
            unsafe { WriteCursor::new(place(span), span.bytes, first_child) }
        };
        let to: WriteCursor<'s> = cursor_at(*own);
        for &span in schedule.rows_of(*job) {
            let is_blank: bool = schedule.planned.blank.contains(&span.pool);
            self.writer.open(
                span.pool,
                span.start,
                span.bytes,
                (!is_blank).then(|| cursor_at(span)),
            );
        }
        let _fence = StreamingFence;
        self.write(&schedule.planned.jobs[*job], *own, to);
        self.writer.finish(schedule.rows_of(*job).iter().map(|span| span.pool))
    }

    /// Catches up with other threads' jobs, since an empty row points just past the rows before it.
    fn pass_jobs_before(&mut self, job: usize) {
        let jobs: &[Job] = &self.schedule.planned.jobs;
        for (index, earlier) in (self.jobs_passed..).zip(&jobs[self.jobs_passed..job]) {
            self.writer.skip_to(earlier.own.pool, earlier.row_end);
            for span in self.schedule.rows_of(index) {
                self.writer.skip_to(span.pool, span.start + span.bytes);
            }
        }
        self.writer.skip_to(jobs[job].own.pool, jobs[job].row_end);
        self.jobs_passed = job;
    }

    /// `own` is all of the job's own span or a part that `Schedule` cut.
    fn write(&mut self, job: &'s Job, own: Span, to: WriteCursor<'_>) {
        let planned = self.schedule.planned;
        let (pool, done) = (&planned.plan.schema.pools[own.pool], own.start - job.own.start);
        self.writer.begin(0, None);
        let (run, range, placed): (usize, Range<usize>, _) = match &job.work {
            Work::Whole { run, range, .. } => (*run, range.clone(), None),
            Work::Split { run, index, rows } => (*run, *index..index + 1, Some(rows.as_slice())),
            Work::Flat { run } => match planned.runs[*run].elements.verbatim() {
                Some(bytes) => return self.writer.bytes(&bytes[done..][..own.bytes], to),
                None => (*run, done / pool.stride..(done + own.bytes) / pool.stride, None),
            },
            Work::Tail => return to.fill(self.writer.pad_byte(), own.bytes),
            Work::LengthEntry(entry) => return to.put(*entry),
        };
        self.writer.begin(planned.runs[run].depth, placed);
        planned.runs[run].elements.write(range, to, &mut self.writer);
    }
}

/// Ends a streaming writer's job, even if an adapter panics and the memory is about to be reused.
pub(super) struct StreamingFence;

impl Drop for StreamingFence {
    fn drop(&mut self) {
        finish_streaming();
    }
}

struct Start(*mut u8);

// SAFETY: threads write only their own tasks' spans, which do not overlap.
unsafe impl Sync for Start {}

impl Start {
    fn at(&self, offset: usize) -> *mut u8 {
        self.0.wrapping_add(offset)
    }
}

/// Writes a whole arena at `start`, for the device address `base`, with `fill` in blank pools that
/// can hold it. On success every byte is initialised.
///
/// # Safety
/// `start` is writable for the plan's size, and nothing else uses those bytes meanwhile.
pub(crate) unsafe fn write_in_place(
    schedule: &Schedule<'_, '_>,
    start: *mut u8,
    base: u64,
    fill: u8,
) -> Result<()> {
    let (plan, start) = (&schedule.planned.plan, Start(start));
    let is_large: bool = plan.size_bytes() >= LARGE_BYTES;
    // It writes to each page, which would spoil what has been written ahead.
    if !schedule.planned.jobs.iter().any(|job| job.is_written) {
        // SAFETY: the caller's promise.
        fault_in(unsafe { std::slice::from_raw_parts_mut(start.0.cast(), plan.size_bytes()) });
    }
    for Blank { range, any_bytes } in schedule.blanks() {
        let byte: u8 = if any_bytes { fill } else { 0 };
        // SAFETY: a blank lies within the plan's size.
        let fill_from = |first: usize| unsafe {
            start.at(first).write_bytes(byte, HUGE_PAGE.min(range.end - first))
        };
        match range.len() {
            0..=HUGE_PAGE => fill_from(range.start),
            _ => range.clone().into_par_iter().step_by(HUGE_PAGE).for_each(fill_from),
        }
    }
    share_out(schedule.len(), plan.size_bytes(), &|queue| {
        let mut writer = TaskWriter::new(schedule, base, fill, is_large);
        while let Some(task) = queue.take() {
            // SAFETY: spans lie within the plan's size, and each belongs to one task.
            unsafe { writer.run(task, |span| start.at(schedule.offset_of(span))) }?;
        }
        Ok(())
    })
}
