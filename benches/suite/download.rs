//! From the device to a nested host value.

use cunest::{Arena, Device};
use cunest_example_support::Result;

use crate::csr::{Counts, Nested, array_bytes, arrays_in, flatten_in_parallel};
use crate::gpu::{Buffers, Gpu};
use crate::harness::{Limit, Report, expect_equal, median_ms};
use crate::workloads::{Workloads, for_each_workload};

const TABLE: &str = "Read back after a kernel, ms";

pub fn run(report: &mut Report, workloads: &Workloads, gpu: &Gpu) -> Result<()> {
    for_each_workload!(workloads, |name, value| compare(report, gpu, name, value))
}

fn compare<V: Nested>(report: &mut Report, gpu: &Gpu, name: &'static str, value: &V) -> Result<()> {
    let mut arena = Arena::build(Device::new(&gpu.stream)?, value)?;
    let mut buffers: Buffers = gpu.buffers(arena.size_bytes())?;
    let counts: Counts = flatten_in_parallel(value, buffers.host());
    let bytes: usize = array_bytes::<V>(counts).iter().sum();
    gpu.upload(&mut buffers, bytes)?;
    buffers.host().fill(0);
    let mut by_hand = || -> Result<V> {
        gpu.download(&mut buffers, bytes)?;
        let arrays: Vec<&[u8]> =
            arrays_in::<V>(buffers.host(), counts).into_iter().map(|array| &*array).collect();
        Ok(V::unflatten(&arrays))
    };
    expect_equal("unflattening", name, &by_hand()?, value)?;
    let baseline: f64 =
        report.record(TABLE, "one copy, and unflatten on one thread", name, median_ms(by_hand)?);

    // A launch argument makes the arena check its bytes again, as it would after a real kernel.
    let ours: f64 = median_ms(|| {
        drop(arena.on_mut(&gpu.stream)?);
        Ok(arena.to_host()?)
    })?;
    report.record(TABLE, "cunest `to_host`", name, ours);
    let mut reused: V = arena.to_host()?;
    let into: f64 = median_ms(|| {
        drop(arena.on_mut(&gpu.stream)?);
        Ok(arena.to_host_into(&mut reused)?)
    })?;
    report.record(TABLE, "cunest `to_host_into`", name, into);
    expect_equal("to_host", name, &reused, value)?;
    if name != "forum" {
        report.target("Unflatten by hand ÷ `to_host`", name, baseline / ours, Limit::AtLeast(3.0));
    }
    Ok(())
}
