//! Rows made on the GPU: from lengths, and by bump allocation.

use cunest::cudarc::driver::sys::CUevent_flags;
use cunest::cudarc::driver::{CudaSlice, LaunchConfig, PushKernelArg};
use cunest::jagged::Editor;
use cunest::{Arena, Columns, Device, Fill, Module, Options, Scratch, path};
use cunest_example_support::Result;

use crate::gpu::Gpu;
use crate::harness::{Limit, Report, expect_equal, median_of};
use crate::workloads::Rows;

const TABLE: &str = "Made on the GPU, ms";
const FRESH: &str = "into an empty pool";
const REUSED: &str = "over old rows, zeroed first";
const UNFILLED: &str = "over old rows, with Fill::Skip";

/// An arena with room for rows of these lengths, and what it takes to make them.
struct Bench<'g> {
    gpu: &'g Gpu,
    arena: Arena<Rows, Device>,
    scratch: Scratch<Device>,
    lengths: CudaSlice<u32>,
}

impl<'g> Bench<'g> {
    fn new(gpu: &'g Gpu, lengths: &[u32], fill: Fill) -> Result<Self> {
        let device = Device::with_options(&gpu.stream, Options::new().fill(fill))?;
        let blank = Columns::<Rows>::new()
            .lengths(path!(<Vec<i32>>), &[lengths.len()])
            .capacity(path!([]), lengths.iter().sum::<u32>() as usize);
        let (arena, scratch) = (Arena::build(device.clone(), &blank)?, Scratch::new(device));
        Ok(Self { gpu, arena, scratch, lengths: gpu.stream.clone_htod(lengths)? })
    }

    fn edit(
        &mut self,
        work: &impl Fn(&Editor<'_, Rows>, &CudaSlice<u32>) -> Result<()>,
    ) -> Result<()> {
        self.scratch.reset()?;
        work(&self.arena.edit(&self.scratch)?, &self.lengths)
    }

    /// The median milliseconds of `work` from an idle stream, with the pool emptied beforehand.
    fn time_fresh(
        &mut self,
        work: impl Fn(&Editor<'_, Rows>, &CudaSlice<u32>) -> Result<()>,
    ) -> Result<f64> {
        let gpu: &Gpu = self.gpu;
        let now = || gpu.stream.record_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
        median_of(|| {
            self.edit(&|editor, _| Ok(editor.clear(path!([]))?))?;
            gpu.stream.synchronize()?;
            let start = now()?;
            self.edit(&work)?;
            Ok(start.elapsed_ms(&now()?)?.into())
        })
    }

    /// The median milliseconds of `work` when it runs again and again.
    fn time_reused(
        &mut self,
        work: impl Fn(&Editor<'_, Rows>, &CudaSlice<u32>) -> Result<()>,
    ) -> Result<f64> {
        let gpu: &Gpu = self.gpu;
        gpu.median_kernel_ms(|| self.edit(&work))
    }

    /// Times `work` in each way, checks it, and gives the time into an empty pool.
    fn compare(
        (report, gpu, workload): (&mut Report, &Gpu, &'static str),
        lengths: &[u32],
        value_of_row: fn(usize) -> i32,
        work: impl Fn(&Editor<'_, Rows>, &CudaSlice<u32>, bool) -> Result<()>,
    ) -> Result<f64> {
        let mut time = |contender: &'static str, fill: Fill| -> Result<f64> {
            let mut bench = Bench::new(gpu, lengths, fill)?;
            let ms: f64 = match contender {
                FRESH => bench.time_fresh(|editor, lengths| work(editor, lengths, false)),
                _ => bench.time_reused(|editor, lengths| work(editor, lengths, true)),
            }?;
            let rows: Rows = bench.arena.to_host()?;
            let is_right = |(index, (row, &len)): (usize, (&Vec<i32>, &u32))| {
                row.len() == len as usize && row.iter().all(|&value| value == value_of_row(index))
            };
            let right: usize =
                rows.iter().zip(lengths).enumerate().filter(|&row| is_right(row)).count();
            expect_equal(contender, workload, right, lengths.len())?;
            Ok(report.record(TABLE, contender, workload, ms))
        };
        let fresh: f64 = time(FRESH, Fill::Zero)?;
        time(REUSED, Fill::Zero)?;
        time(UNFILLED, Fill::Skip)?;
        Ok(fresh)
    }
}

pub fn descriptors(report: &mut Report, rows: &Rows, gpu: &Gpu) -> Result<()> {
    const WORKLOAD: &str = "4,000,000 descriptors";
    let lengths: Vec<u32> = rows.iter().map(|row| row.len() as u32).collect();
    let ms: f64 = Bench::compare(
        (report, gpu, WORKLOAD),
        &lengths,
        |_| 0,
        |editor, lengths, _| Ok(editor.set_lengths(path!([]), lengths)?),
    )?;
    report.target("Made on the GPU, ms", WORKLOAD, ms, Limit::AtMost(0.1));
    Ok(())
}

/// Each thread allocates a row of 1 to 15, and fills it.
pub fn bump(report: &mut Report, gpu: &Gpu, module: &Module) -> Result<()> {
    const WORKLOAD: &str = "1,000,000 allocated rows";
    let (kernel, mut rng) = (module.kernel("bump")?, fastrand::Rng::with_seed(5));
    let lengths: Vec<u32> = (0..1_000_000).map(|_| rng.u32(1..=15)).collect();
    let grid_dim: (u32, u32, u32) = (lengths.len().div_ceil(256) as u32, 1, 1);
    let config = LaunchConfig { grid_dim, block_dim: (256, 1, 1), shared_mem_bytes: 0 };
    let work = |editor: &Editor<'_, Rows>, lengths: &CudaSlice<u32>, has_old_rows: bool| {
        if has_old_rows {
            editor.clear(path!([]))?;
        }
        let (root, pool) = (editor.root()?, editor.allocator(path!([]))?);
        // SAFETY: these are the kernel's parameters, and there is a length for each row.
        unsafe {
            gpu.stream.launch_builder(&kernel).arg(&root).arg(&pool).arg(lengths).launch(config)
        }?;
        Ok(())
    };
    let ms: f64 = Bench::compare((report, gpu, WORKLOAD), &lengths, |row| row as i32, work)?;
    report.target("Made on the GPU, ms", WORKLOAD, ms, Limit::AtMost(0.12));
    Ok(())
}
