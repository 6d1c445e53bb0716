//! What the layout costs a kernel with a thread for each row.

use cunest::cudarc::driver::{CudaSlice, LaunchConfig, PushKernelArg};
use cunest::{Arena, Device, Header, Module, Program};
use cunest_example_support::Result;

use crate::csr::Nested;
use crate::gpu::Gpu;
use crate::harness::{Limit, Report, expect_equal};
use crate::workloads::{CompactRow, Rows, Workloads};

const TABLE: &str = "Sum with a thread for each row, ms";

const KERNELS: &str = r#"
template <class Row> __device__ int sum(const Row& row) {
  int total = 0;
  for (int value : row) total += value;
  return total;
}
extern "C" __global__ void wide(cunest::Slice<cunest::Slice<int>> rows, int* sums) {
  size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
  if (i < rows.size()) sums[i] = sum(rows[i]);
}
extern "C" __global__ void compact(cunest::Slice<CompactRow> rows, int* sums) {
  size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
  if (i < rows.size()) sums[i] = sum(rows[i].values);
}
extern "C" __global__ void csr(const unsigned* __restrict__ offsets, const int* __restrict__ values, size_t rows, int* sums) {
  size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
  if (i >= rows) return;
  int total = 0;
  for (unsigned at = offsets[i], end = offsets[i + 1]; at < end; at++) total += values[at];
  sums[i] = total;
}"#;

pub fn run(report: &mut Report, workloads: &Workloads, gpu: &Gpu) -> Result<()> {
    let (stream, rows) = (&gpu.stream, workloads.short());
    let module: Module =
        Program::new(Header::of::<Rows>().and::<Vec<CompactRow>>(), KERNELS).load(stream)?;
    let wide = Arena::build(Device::new(stream)?, rows)?;
    let compact_rows: Vec<CompactRow> =
        rows.iter().map(|row| CompactRow { values: row.clone() }).collect();
    let compact = Arena::build(Device::new(stream)?, &compact_rows)?;
    let mut vecs: (Vec<u32>, Vec<i32>) = Default::default();
    rows.refill(&mut vecs);
    let (offsets, values) =
        (stream.clone_htod(&[&[0], &vecs.0[..]].concat())?, stream.clone_htod(&vecs.1)?);
    let (wide, compact, count) = (wide.on(stream)?, compact.on(stream)?, rows.len());

    let expected: Vec<i32> = rows.iter().map(|row| row.iter().sum()).collect();
    let config = LaunchConfig {
        grid_dim: (count.div_ceil(256) as u32, 1, 1),
        block_dim: (256, 1, 1),
        shared_mem_bytes: 0,
    };
    let mut time = |name: &str, contender: &'static str| -> Result<f64> {
        let (kernel, mut sums): (_, CudaSlice<i32>) =
            (module.kernel(name)?, stream.alloc_zeros(count)?);
        let mut launch = stream.launch_builder(&kernel);
        match name {
            "wide" => launch.arg(&wide),
            "compact" => launch.arg(&compact),
            _ => launch.arg(&offsets).arg(&values).arg(&count),
        };
        launch.arg(&mut sums);
        // SAFETY: those are each kernel's parameters, and `sums` has a place for each row.
        let ms: f64 = gpu.median_kernel_ms(|| Ok(unsafe { launch.launch(config) }.map(drop)?))?;
        expect_equal(contender, "short", &stream.clone_dtoh(&sums)?, &expected)?;
        Ok(report.record(TABLE, contender, "short", ms))
    };
    let (csr, wide, compact) =
        (time("csr", "CSR")?, time("wide", "cunest")?, time("compact", "cunest, `compact`")?);
    report.target("Thread for each row ÷ CSR", "short", wide / csr, Limit::AtMost(1.2));
    report.target(
        "Thread for each row ÷ CSR",
        "short, `compact`",
        compact / csr,
        Limit::AtMost(1.05),
    );
    Ok(())
}
