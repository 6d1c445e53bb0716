//! The sum and the running sum of each row by balanced traversal, against one read of the arena.

use cunest::cudarc::driver::{CudaFunction, CudaSlice, LaunchConfig, PushKernelArg};
use cunest::jagged::Traversal;
use cunest::{Arena, Device, Module, Scratch, path};
use cunest_example_support::Result;

use crate::gpu::Gpu;
use crate::harness::{Limit, Report, expect_equal};
use crate::workloads::{Rows, Workloads};

const TABLE: &str = "Sum of each row, ms";

pub fn run(report: &mut Report, workloads: &Workloads, gpu: &Gpu, module: &Module) -> Result<()> {
    let (stream, device) = (&gpu.stream, Device::new(&gpu.stream)?);
    let (kernel, mut scratch) = (module.kernel("sum_rows")?, Scratch::new(device.clone()));
    let sum = |traversal: &Traversal<'_>, sums: &mut CudaSlice<i32>| -> Result<()> {
        // SAFETY: these are the kernel's parameters, and there is a sum for each row.
        unsafe {
            stream.launch_builder(&kernel).arg(traversal).arg(sums).launch(traversal.config())
        }?;
        Ok(())
    };
    for (workload, rows) in workloads.large_rows() {
        let arena = Arena::build(device.clone(), rows)?;
        let expected: Vec<i32> = rows.iter().map(|row| row.iter().sum()).collect();
        let floor: f64 = read_once(gpu, &module.kernel("read_once")?, &arena)?;
        report.record(TABLE, "floor: read the arena once", workload, floor);
        let mut checked = |contender, time: &mut dyn FnMut(&mut CudaSlice<i32>) -> Result<f64>| {
            let mut sums: CudaSlice<i32> = stream.clone_htod(&vec![i32::MIN; rows.len()])?;
            let ms: f64 = time(&mut sums)?;
            expect_equal(contender, workload, &stream.clone_dtoh(&sums)?, &expected)?;
            Result::Ok(report.record(TABLE, contender, workload, ms))
        };

        let ours: f64 = checked("cunest, with its set-up", &mut |sums| {
            gpu.median_kernel_ms(|| {
                scratch.reset()?;
                sum(&arena.traverse(path!([]), &scratch)?, sums)
            })
        })?;
        checked("cunest, traversal reused", &mut |sums| {
            let traversal: Traversal<'_> = arena.traverse(path!([]), &scratch)?;
            gpu.median_kernel_ms(|| sum(&traversal, sums))
        })?;
        report.target("Row sums ÷ one read", workload, ours / floor, Limit::AtMost(2.0));
        let scan: f64 = running_sums(gpu, &module.kernel("scan_rows")?, (workload, rows), &arena)?;
        report.record(TABLE, "running sums by `scan_rows`, traversal reused", workload, scan);
    }
    Ok(())
}

fn running_sums(
    gpu: &Gpu,
    kernel: &CudaFunction,
    (workload, rows): (&str, &Rows),
    arena: &Arena<Rows, Device>,
) -> Result<f64> {
    let mut expected: Rows = rows.clone();
    expected.iter_mut().for_each(|row| (1..row.len()).for_each(|at| row[at] += row[at - 1]));
    let (expected, scratch) = (expected.concat(), Scratch::new(arena.memory().clone()));
    let mut sums: CudaSlice<i32> = gpu.stream.clone_htod(&vec![i32::MIN; expected.len()])?;
    let traversal: Traversal<'_> = arena.traverse(path!([]), &scratch)?;
    let ms: f64 = gpu.median_kernel_ms(|| {
        let mut launch = gpu.stream.launch_builder(kernel);
        // SAFETY: these are the kernel's parameters, and there is a sum for each element.
        unsafe { launch.arg(&traversal).arg(&mut sums).launch(traversal.config()) }?;
        Ok(())
    })?;
    expect_equal("scan_rows", workload, gpu.stream.clone_dtoh(&sums)?, expected).map(|()| ms)
}

/// The fastest of several grids.
fn read_once(gpu: &Gpu, kernel: &CudaFunction, arena: &Arena<Rows, Device>) -> Result<f64> {
    let (start, words) = (arena.ptr_on(&gpu.stream)?, arena.size_bytes() / 16);
    let mut sink: CudaSlice<u32> = gpu.stream.alloc_zeros(1)?;
    let mut launch = gpu.stream.launch_builder(kernel);
    launch.arg(&start).arg(&words).arg(&mut sink);
    [4, 16, 64].into_iter().try_fold(f64::INFINITY, |best, words_each: usize| {
        let grid_dim: (u32, u32, u32) = (words.div_ceil(256 * words_each) as u32, 1, 1);
        let config = LaunchConfig { grid_dim, block_dim: (256, 1, 1), shared_mem_bytes: 0 };
        // SAFETY: these are the kernel's parameters, and it reads only the arena.
        Ok(best.min(gpu.median_kernel_ms(|| Ok(unsafe { launch.launch(config) }.map(drop)?))?))
    })
}
