//! A planned value's jobs as tasks of bounded size, and the bytes that no task writes.

use std::ops::Range;

use crate::build::{PlannedValue, Span, Work};
use crate::layout::pass::Measure;

/// A job, or a part of one that can be cut anywhere.
pub(super) struct Task {
    pub job: usize,
    pub own: Span,
}

/// Bytes of the arena that are filled and not written.
pub(crate) struct Blank {
    pub range: Range<usize>,
    /// They are elements, all bytes of which may be anything. Otherwise they must be zero.
    pub any_bytes: bool,
}

/// It is made once the allocation has succeeded, which bounds the number of tasks.
pub(crate) struct Schedule<'b, 'v> {
    pub planned: &'b PlannedValue<'v>,
    pub(super) tasks: Vec<Task>,
}

impl<'b, 'v> Schedule<'b, 'v> {
    pub fn of(planned: &'b PlannedValue<'v>) -> Self {
        let mut tasks: Vec<Task> = Vec::with_capacity(planned.jobs.len());
        for (index, job) in planned.jobs.iter().enumerate().filter(|(_, job)| !job.is_written) {
            let own: Span = job.own;
            let unit: usize = match job.work {
                Work::Flat { .. } | Work::Tail if planned.blank.contains(&own.pool) => continue,
                Work::Flat { run } if planned.runs[run].elements.verbatim().is_none() => {
                    planned.plan.schema.pools[own.pool].stride
                }
                Work::Flat { .. } | Work::Tail => 1,
                Work::Whole { .. } | Work::Split { .. } | Work::LengthEntry(_) => own.bytes,
            };
            let step: usize = Measure::FULL_BYTES.next_multiple_of(unit);
            tasks.extend((0..own.bytes).step_by(step).map(|done| Task {
                job: index,
                own: Span { start: own.start + done, bytes: step.min(own.bytes - done), ..own },
            }));
        }
        Self { planned, tasks }
    }

    pub fn len(&self) -> usize {
        self.tasks.len()
    }

    /// What the tasks write in all.
    pub fn written_bytes(&self) -> usize {
        (0..self.len()).flat_map(|task| self.spans(task)).map(|span| span.bytes).sum()
    }

    /// What a task writes: its own elements, and then their rows.
    pub fn spans(&self, task: usize) -> impl Iterator<Item = Span> {
        let Task { job, own } = self.tasks[task];
        let rows = self.rows_of(job).iter().filter(|span| !self.planned.blank.contains(&span.pool));
        std::iter::once(own).chain(rows.copied())
    }

    pub(super) fn rows_of(&self, job: usize) -> &'b [Span] {
        match &self.planned.jobs[job].work {
            Work::Whole { spans, .. } => &self.planned.spans[spans.clone()],
            _ => &[],
        }
    }

    /// Bytes from the start of the arena to `span`.
    pub fn offset_of(&self, span: Span) -> usize {
        self.planned.plan.extents[span.pool].offset + span.start
    }

    /// Blank pools, spare capacity, the gaps between pools, and the counters.
    pub fn blanks(&self) -> impl Iterator<Item = Blank> {
        let plan = &self.planned.plan;
        let of_pool = move |index: usize| -> [Blank; 2] {
            let (extent, pool) = (plan.extents[index], &plan.schema.pools[index]);
            let written: usize = extent.offset + extent.written;
            let first: usize =
                if self.planned.blank.contains(&index) { extent.offset } else { written };
            let next: usize =
                plan.extents.get(index + 1).map_or(plan.size_bytes(), |next| next.offset);
            let any_bytes: bool = pool.row_align == 1 && plan.schema.holds_any_bytes(index);
            [
                Blank { range: first..written, any_bytes },
                Blank { range: written..next, any_bytes: false },
            ]
        };
        (0..plan.extents.len()).flat_map(of_pool).filter(|blank| !blank.range.is_empty())
    }
}
