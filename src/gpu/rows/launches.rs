//! The kernels that each row operation launches, and their temporary memory.

use super::adopt::adopt_rows;
use super::group::plan_grouping;
use super::sort::plan_sort;
use super::steps::Steps;
use super::work::{Reduction, RowOperation, RowWork};
use crate::error::Result;
use crate::gpu::params::{BATCH_LOADS, CHUNK_LENGTH, ROW_THREADS, in_blocks_of, threads_for_rows};
use crate::gpu::pools::Pools;
use crate::schema::Scalar;

impl RowOperation<'_> {
    /// Queues the work, which replaces the value of `result`. See [`Self::job`] for that arena.
    /// Whatever only the GPU finds wrong is left in its counters.
    pub fn run(&self, result: &Pools<'_>) -> Result<()> {
        let (rows, scanned_rows): (u64, u64) = match self.capacities() {
            (rows, Some(_)) => (rows, rows),
            (_, None) => (self.source.level.most().0, 0),
        };
        let elements: u64 = match self.work {
            RowWork::Take | RowWork::Unpad(_) => result.capacity(2),
            _ => self.source.level.most().1,
        };
        let (job, number) = (self.job(result)?, self.number.unwrap_or(Scalar::U32));
        let mut steps = Steps::new(result.scope, (job, number), (rows, elements), scanned_rows)?;
        self.plan(&mut steps)?;
        // SAFETY: `job` checked the inputs and the result, which their pools keep ordered, against
        // what the kernels read and write.
        unsafe { steps.run() }?;
        self.moved().map_or(Ok(()), |moved| adopt_rows((result, 2), (&moved.pools, moved.pool)))
    }

    fn plan(&self, steps: &mut Steps<'_>) -> Result<()> {
        match self.work {
            RowWork::Count => {
                steps.untyped("count_rows", steps.thread_for_each_row());
                steps.finish_alone();
            }
            RowWork::Reduce(reduction) => {
                let fold: &str = match reduction {
                    Reduction::Sum => "Summing",
                    Reduction::Mean => "Averaging",
                    Reduction::First { .. } => "FindingFirst",
                    Reduction::PlaceOfFirst { .. } => "PlacingFirst",
                };
                steps.take_chunks()?;
                steps.for_each_row("fold_short", fold);
                steps.finish_with_chunks("fold_chunks", fold);
            }
            RowWork::RunningSum => {
                steps.job.lists[1] = steps.take_list(CHUNK_LENGTH, CHUNK_LENGTH)?;
                steps.take_chunks()?;
                steps.sum_lengths();
                steps.for_each_row("write_short", "Scanning");
                steps.finish_with_chunks("write_chunks", "Scanning");
            }
            RowWork::Softmax => {
                steps.take_chunks()?;
                steps.sum_lengths();
                steps.for_each_row("write_short", "Normalising");
                steps.for_each_chunk("fold_chunks", "Normalising");
                steps.finish_with_chunks("write_chunks", "Normalising");
            }
            RowWork::Filter(_) => plan_filter(steps, "Filtering<InRange>")?,
            RowWork::Mask => plan_filter(steps, "Filtering<InMask>")?,
            RowWork::Take | RowWork::Unpad(_) => {
                steps.take_chunks()?;
                steps.sum_lengths();
                steps.for_each_row("write_short", "Copying");
                steps.finish_with_chunks("write_chunks", "Copying");
            }
            RowWork::Sort { .. } => {
                steps.sum_lengths();
                plan_sort(steps)?;
            }
            RowWork::Group(_) => plan_grouping(steps)?,
            RowWork::Pad { .. } => {
                let threads: u64 = threads_for_rows(self.capacities().0.div_ceil(BATCH_LOADS));
                steps.launch("pad_rows", "", in_blocks_of(ROW_THREADS, threads));
                steps.finish_alone();
            }
        }
        Ok(())
    }
}

fn plan_filter(steps: &mut Steps<'_>, fold: &'static str) -> Result<()> {
    steps.take_chunks()?;
    steps.job.lengths = steps.scope.take(steps.rows, 4)?.address;
    steps.for_each_row("fold_short", fold);
    steps.for_each_chunk("fold_chunks", fold);
    steps.sum_lengths();
    steps.for_each_row("write_short", fold);
    steps.finish_with_chunks("write_chunks", fold);
    Ok(())
}
