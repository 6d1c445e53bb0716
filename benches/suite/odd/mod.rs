//! Trees, lists, adapters and other odd shapes, against a clone on the host and a plain copy on the GPU.

mod shapes;
mod traversal;

use cunest::cudarc::driver::CudaSlice;
use cunest::{Arena, Device, DeviceLayout, Host, Plan};
use cunest_example_support::Result;

use crate::gpu::{Buffers, Gpu};
use crate::harness::Limit::AtMost;
use crate::harness::{Report, expect_equal, median_ms};
use crate::workloads::Workloads;

const TABLE: &str = "Odd shapes, ms";

/// Runs `$measure(.., name, make)` for each shape.
macro_rules! for_each_shape {
    ($measure:ident($($argument:expr),+)) => {{
        $measure($($argument),+, "`Box` tree", shapes::box_tree)?;
        $measure($($argument),+, "`Vec` tree", shapes::vec_tree)?;
        $measure($($argument),+, "enum tree", shapes::enum_tree)?;
        $measure($($argument),+, "orchard", shapes::orchard)?;
        $measure($($argument),+, "row arrays", shapes::row_arrays)?;
        $measure($($argument),+, "256 fields", shapes::many_fields)?;
        $measure($($argument),+, "lopsided", shapes::lopsided)?;
        $measure($($argument),+, "lists", shapes::lists)?;
        $measure($($argument),+, "maps", shapes::maps)
    }};
}

pub fn on_the_host(report: &mut Report, _: &Workloads) -> Result<()> {
    for_each_shape!(against_a_clone(report))
}

pub fn on_the_gpu(report: &mut Report, _: &Workloads, gpu: &Gpu) -> Result<()> {
    traversal::run(report, gpu)?;
    for_each_shape!(against_a_copy(report, gpu))
}

fn against_a_clone<T: DeviceLayout + Clone + PartialEq>(
    report: &mut Report,
    name: &'static str,
    make: fn(usize) -> T,
) -> Result<()> {
    let rebuild_ms = |value: &T| -> Result<(f64, Arena<T, Host>)> {
        let mut arena: Arena<T, Host> = Arena::build(Host::new(), value)?;
        let ms: f64 = median_ms(|| Ok(arena.rebuild(value)?))?;
        expect_equal("a rebuild", name, &arena.to_host()?, value).map(|()| (ms, arena))
    };
    let (tenth, value): (f64, T) = (rebuild_ms(&make(1))?.0, make(10));
    let (ours, arena) = rebuild_ms(&value)?;
    report.record(TABLE, "arena, MB", name, arena.size_bytes() as f64 / 1e6);
    let clone: f64 = report.record(TABLE, "`clone()`", name, median_ms(|| Ok(value.clone()))?);
    report.record(TABLE, "`Plan::of`", name, median_ms(|| Ok(Plan::of(&value)?))?);
    report.record(TABLE, "`Host` rebuild", name, ours);
    report.record(TABLE, "`Host` rebuild of a tenth", name, tenth);
    report.record(TABLE, "`to_host`", name, median_ms(|| Ok(arena.to_host()?))?);
    report.target("`Host` rebuild ÷ `clone()`", name, ours / clone, AtMost(2.0));
    report.target("Ten times the size or depth ÷ once", name, ours / tenth, AtMost(12.0));
    Ok(())
}

fn against_a_copy<T: DeviceLayout + PartialEq>(
    report: &mut Report,
    gpu: &Gpu,
    name: &'static str,
    make: fn(usize) -> T,
) -> Result<()> {
    let (stream, value): (_, T) = (&gpu.stream, make(10));
    let bytes: usize = Plan::of(&value)?.size_bytes();
    let mut buffers: Buffers = gpu.buffers(bytes)?;
    let floor: f64 = median_ms(|| gpu.upload(&mut buffers, bytes))?;
    let mut arena: Arena<T, Device> = Arena::build(Device::new(stream)?, &value)?;
    let ours: f64 = median_ms(|| {
        arena.rebuild(&value)?;
        Ok(stream.synchronize()?)
    })?;
    let (from, mut to): (CudaSlice<u8>, CudaSlice<u8>) =
        (stream.alloc_zeros(bytes)?, stream.alloc_zeros(bytes)?);
    let copy: f64 = median_ms(|| {
        stream.memcpy_dtod(&from, &mut to)?;
        Ok(stream.synchronize()?)
    })?;
    let clone: f64 = median_ms(|| {
        let clone: Arena<T, Device> = arena.try_clone()?;
        Ok(stream.synchronize().map(|()| clone)?)
    })?;
    expect_equal("a clone", name, &arena.try_clone()?.to_host()?, &value)?;
    report.record(TABLE, "floor: one pinned copy", name, floor);
    report.record(TABLE, "`Device` rebuild", name, ours);
    report.record(TABLE, "a plain copy on the device", name, copy);
    report.record(TABLE, "`try_clone`", name, clone);
    if !["lopsided", "lists", "maps"].contains(&name) {
        report.target("A bushy shape's rebuild ÷ floor", name, ours / floor, AtMost(8.0));
    }
    report.target("An odd shape's `try_clone` ÷ a plain copy", name, clone / copy, AtMost(3.0));
    Ok(())
}
