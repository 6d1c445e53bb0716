//! The launches of one row operation, listed before any is made, so that none is missing its memory.

use cudarc::driver::LaunchConfig;

use super::job::DENSE_VALUES;
use crate::error::Result;
use crate::gpu::library::Kernel;
use crate::gpu::params::{
    CHUNK_BYTES, CHUNK_LENGTH, ChunkList, NONE, ROW_STATUS_BYTES, ROW_THREADS, RowJob,
    SCAN_THREADS, TEAM_ROW, THREAD_ROW, grid, in_blocks_of,
};
use crate::gpu::row_kernel::RowKernel;
use crate::gpu::scan::ScanRoom;
use crate::gpu::scope::Scope;
use crate::gpu::span::Span;
use crate::schema::Scalar;

/// About the warps that a large card runs at once.
const CARD_WARPS: u64 = 1 << 13;
/// One block sums the lengths of so many rows sooner than two kernels do.
const ROWS_FOR_ONE_BLOCK: u64 = 16 * SCAN_THREADS;

#[derive(Debug)]
struct Step {
    kernel: Kernel,
    /// `None` for the scan that gives each 32 rows of the result their start.
    config: Option<LaunchConfig>,
    job: RowJob,
}

#[derive(Debug)]
pub(super) struct Steps<'a> {
    pub scope: Scope<'a>,
    /// The parameter of the next step.
    pub job: RowJob,
    pub number: Scalar,
    /// The most rows that are worked on, and the most elements in them.
    pub rows: u64,
    pub elements: u64,
    status: Span<'a>,
    scan: ScanRoom<'a>,
    list: Vec<Step>,
}

impl<'a> Steps<'a> {
    /// With room to sum the lengths of `scanned_rows`.
    pub fn new(
        scope: Scope<'a>,
        (mut job, number): (RowJob, Scalar),
        (rows, elements): (u64, u64),
        scanned_rows: u64,
    ) -> Result<Self> {
        let status: Span<'a> = scope.take(1, ROW_STATUS_BYTES)?;
        let scan: ScanRoom<'a> = ScanRoom::for_lengths(&scope, scanned_rows)?;
        (job.status, job.totals, job.group_starts) =
            (status.address, scan.param.totals, scan.param.group_starts);
        Ok(Self { scope, job, number, rows, elements, status, scan, list: Vec::new() })
    }

    /// Before any step, puts so many 32-bit counters after the status, with which they are zeroed.
    pub fn take_counters(&mut self, count: u64) -> Result<()> {
        self.status = self.scope.take(1, ROW_STATUS_BYTES + 4 * count)?;
        self.job.status = self.status.address;
        Ok(())
    }

    /// # Safety
    /// The job's inputs and result are ordered for the scope, and are what its kernels read and write.
    pub unsafe fn run(self) -> Result<()> {
        let Self { scope, rows, status, scan, list, .. } = self;
        let mut kernels: Vec<Kernel> = Vec::new();
        for Step { kernel, config, .. } in &list {
            kernels.extend((!kernels.contains(kernel)).then_some(*kernel));
            kernels.extend(
                (config.is_none() && rows > ROWS_FOR_ONE_BLOCK).then_some(Kernel::FinishScan),
            );
        }
        scope.load(&kernels)?;
        // A scan that comes first zeroes the status itself.
        if list[0].config.is_some() {
            scope.fill(&status, 0)?;
        }
        // SAFETY: the caller's promise, and the steps took their temporaries for as many rows and
        // elements. The kernels check each row against its pool, and each total against the result's.
        list.iter().try_for_each(|Step { kernel, config, job }| unsafe {
            match config {
                Some(config) => scope.launch(*kernel, *config, [job]),
                None if rows > ROWS_FOR_ONE_BLOCK => scan.run(&scope, *kernel, job, rows),
                None => scope.launch(*kernel, grid(1, SCAN_THREADS), [job, &0u64]),
            }
        })
    }

    pub fn thread_for_each_row(&self) -> LaunchConfig {
        in_blocks_of(ROW_THREADS, self.rows)
    }

    /// The most warps for a kernel that loops over a list. Many share its work best, but take the
    /// longest to find that there is none, as they will if the rows are short.
    pub fn most_warps(&self) -> u64 {
        if self.elements <= THREAD_ROW * self.rows { CARD_WARPS / 2 } else { 4 * CARD_WARPS }
    }

    /// The size of a key with its place, which also holds any reduction's part.
    pub fn item_bytes(&self) -> u64 {
        (2 * self.number.size() as u64).max(8)
    }

    /// Room to list the rows that are longer than `least`, in chunks of `length`.
    pub fn take_list(&self, least: u64, length: u64) -> Result<ChunkList> {
        let long_rows: u64 = self.rows.min(self.elements / (least + 1));
        let capacity: u64 = long_rows + self.elements / length;
        Ok(ChunkList { chunks: self.scope.take(capacity, CHUNK_BYTES)?.address, capacity })
    }

    /// Room for the chunks of the rows that are too long for a team, and for a part of each.
    /// No other list has more.
    pub fn take_chunks(&mut self) -> Result<()> {
        self.job.lists[0] = self.take_list(TEAM_ROW, CHUNK_LENGTH)?;
        self.job.parts = self.scope.take(self.job.lists[0].capacity, self.item_bytes())?.address;
        Ok(())
    }

    /// Whether the source's elements, and the result's, are just the number.
    pub fn is_plain(&self) -> [bool; 2] {
        let RowJob { source, other_role, elements, word, .. } = self.job;
        let bytes: u64 = self.number.size() as u64;
        [
            source.level.form.stride == bytes && other_role != DENSE_VALUES,
            elements.stride == bytes && word == bytes,
        ]
    }

    pub fn launch(&mut self, name: &'static str, fold: &'static str, config: LaunchConfig) {
        let (number, role) = (self.number, Some(self.job.other_role));
        self.push(RowKernel { name, fold, number, role, is_plain: self.is_plain() }, Some(config));
    }

    /// For a kernel that reads no number.
    pub fn untyped(&mut self, name: &'static str, config: LaunchConfig) {
        self.push(RowKernel::untyped(name), Some(config));
    }

    pub fn sum_lengths(&mut self) {
        if self.job.flat_total == NONE {
            self.push(RowKernel::untyped("sum_result"), None);
        }
    }

    pub fn for_each_row(&mut self, name: &'static str, fold: &'static str) {
        self.launch(name, fold, self.thread_for_each_row());
    }

    pub fn for_each_chunk(&mut self, name: &'static str, fold: &'static str) {
        let warps: u64 = self.job.lists[0].capacity.min(self.most_warps());
        self.launch(name, fold, in_blocks_of(ROW_THREADS, 32 * warps));
    }

    /// The same for an operation's last such kernel, which also ends the result.
    pub fn finish_with_chunks(&mut self, name: &'static str, fold: &'static str) {
        self.job.finishes = 1;
        self.for_each_chunk(name, fold);
    }

    /// Ends the result of an operation that lists no chunks.
    pub fn finish_alone(&mut self) {
        self.untyped("finish_result", in_blocks_of(ROW_THREADS, 1 << 14));
    }

    fn push(&mut self, kernel: RowKernel, config: Option<LaunchConfig>) {
        self.list.push(Step { kernel: Kernel::Rows(kernel), config, job: self.job });
    }
}
