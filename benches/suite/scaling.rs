//! Time and host memory as the value grows, and the cost of a temporary.

use cunest::{Arena, Device, Fill, Memory, Options, Scratch};
use cunest_example_support::Result;

use crate::csr::Nested;
use crate::gpu::Gpu;
use crate::harness::Limit::AtMost;
use crate::harness::{Report, expect_equal, median_ms};
use crate::workloads::{Rows, Workloads, for_each_workload, short_rows};
use crate::{heap_meter, host};

pub fn run(report: &mut Report, workloads: &Workloads, gpu: &Gpu) -> Result<()> {
    for_each_workload!(workloads, |name, value| host_memory(report, gpu, name, value).map(drop))?;

    let (short, tenfold): (&Rows, Rows) =
        (workloads.short(), short_rows(10 * workloads.short().len()));
    let mut arena: Arena<Rows, Device> = host_memory(report, gpu, "short × 10", &tenfold)?;
    let mut time = |name: &'static str, rows: &Rows| -> Result<f64> {
        let ms: f64 = median_ms(|| {
            arena.rebuild(rows)?;
            Ok(gpu.stream.synchronize()?)
        })?;
        expect_equal("cunest", name, gpu.arena_checksum(rows, &arena)?, rows.checksum())?;
        Ok(report.record("Scaling, ms", "warm `Device` rebuild", name, ms))
    };
    let ratio: f64 = time("short × 10", &tenfold)? / time("short", short)?;
    report.target("Ten times the rows ÷ the rows", "short", ratio, AtMost(11.0));

    let unfilled = Device::with_options(&gpu.stream, Options::new().fill(Fill::Skip))?;
    report.target(
        "A `Scratch` buffer, ns",
        "`Device`",
        host::buffer_ns(&mut Scratch::new(unfilled))?,
        AtMost(50.0),
    );
    Ok(())
}

fn host_memory<V: Nested>(
    report: &mut Report,
    gpu: &Gpu,
    name: &'static str,
    value: &V,
) -> Result<Arena<V, Device>> {
    let (arena, heap_bytes) =
        heap_meter::peak_bytes(|| Arena::build(Device::new(&gpu.stream)?, value));
    let mut arena: Arena<V, Device> = arena?;
    arena.rebuild(value)?;
    let pinned_mib: f64 = arena.memory().stats().staging_bytes as f64 / f64::from(1 << 20);
    report.target("Pinned staging, MiB", name, pinned_mib, AtMost(64.0));
    report.target(
        "Other host memory, % of the arena",
        name,
        100.0 * heap_bytes as f64 / arena.size_bytes() as f64,
        AtMost(1.0),
    );
    Ok(arena)
}
