//! Tensors out, CSR in on the card, and Arrow out.

use cunest::cudarc::driver::CudaSlice;
use cunest::flat::{DeviceColumns, DeviceCsr};
use cunest::{Arena, Device, path};
use cunest_example_support::Result;

use crate::gpu::Gpu;
use crate::harness::Limit::AtMost;
use crate::harness::{Report, expect_equal, median_ms};
use crate::workloads::{Rows, Workloads};

const TABLE: &str = "Exchange, ms";

pub fn run(report: &mut Report, workloads: &Workloads, gpu: &Gpu) -> Result<()> {
    for (name, rows) in [("short", workloads.short()), ("long", workloads.long())] {
        from_device_csr(report, gpu, name, rows)?;
    }
    #[cfg(feature = "dlpack")]
    export(report, gpu, workloads.short())?;
    #[cfg(feature = "arrow")]
    to_arrow(report, gpu, &workloads.deep().events)?;
    Ok(())
}

fn from_device_csr(report: &mut Report, gpu: &Gpu, name: &'static str, rows: &Rows) -> Result<()> {
    let (stream, memory) = (&gpu.stream, Device::new(&gpu.stream)?);
    let source = Arena::build(memory.clone(), rows)?;
    let offsets: CudaSlice<u32> = source.offsets_on(path!([]), stream)?;
    let values: CudaSlice<i32> = stream.clone_dtod(&source.pool_on(path!([]), stream)?)?;
    let (bytes, mut copy) =
        (source.bytes_on(stream)?, stream.alloc_zeros::<u8>(source.size_bytes())?);
    let floor: f64 = median_ms(|| {
        stream.memcpy_dtod(&bytes, &mut copy)?;
        Ok(stream.synchronize()?)
    })?;
    report.record(TABLE, "a device copy of the arena, with no allocation", name, floor);

    let columns =
        DeviceColumns::<Rows>::new().offsets(path!([]), &offsets).values(path!([]), &values);
    let build = || -> Result<Arena<Rows, Device>> {
        let arena = Arena::from_device_columns(memory.clone(), &columns)?;
        Ok(stream.synchronize().map(|()| arena)?)
    };
    let ms: f64 = report.record(TABLE, "`from_device_columns`", name, median_ms(build)?);
    report.target("From device CSR ÷ a device copy", name, ms / floor, AtMost(1.5));
    let in_place: f64 = median_ms(|| Ok(DeviceCsr::new(memory.clone(), &offsets, &values)?))?;
    report.record(TABLE, "`DeviceCsr::new`", name, in_place);
    expect_equal(
        "from_device_columns",
        name,
        gpu.arena_checksum(rows, &build()?)?,
        gpu.arena_checksum(rows, &source)?,
    )
}

#[cfg(feature = "dlpack")]
fn export(report: &mut Report, gpu: &Gpu, rows: &Rows) -> Result<()> {
    use cunest::dlpack::{Imported, dlpark::versioned::Dlpack};

    let consumer = gpu.stream.context().new_stream()?;
    let export = |arena: Arena<Rows, Device>| -> Result<_> {
        let shared = arena.into_shared();
        let offsets: Dlpack = shared.offsets::<i64>(path!([]))?.export_on(&consumer)?;
        let values: Dlpack = shared.values(path!([]))?.export_on(&consumer)?;
        Ok(consumer.synchronize().map(|()| (shared, offsets, values))?)
    };
    let mut held = Some(Arena::build(Device::new(&gpu.stream)?, rows)?);
    let ms: f64 = crate::harness::median_of(|| {
        let mut arena: Arena<Rows, Device> = held.take().ok_or("the arena is gone")?;
        // A launch argument makes the arena read its descriptors again, as it would after a real kernel.
        drop(arena.on_mut(&gpu.stream)?);
        gpu.stream.synchronize()?;
        let start = std::time::Instant::now();
        let (shared, offsets, values) = export(arena)?;
        let ms: f64 = start.elapsed().as_secs_f64() * 1e3;
        drop((offsets, values));
        held = shared.try_into_arena().ok();
        Ok(ms)
    })?;
    report.record(TABLE, "export values and `i64` offsets, after a kernel", "short", ms);
    report.target("Export after a kernel, ms", "short", ms, AtMost(0.1));

    let (_, offsets, values) = export(held.ok_or("the arena is gone")?)?;
    let offsets: Vec<i64> = consumer.clone_dtoh(&Imported::new(offsets, &consumer)?)?;
    let values: Vec<i32> = consumer.clone_dtoh(&Imported::new(values, &consumer)?)?;
    let found = offsets.windows(2).map(|ends| &values[ends[0] as usize..ends[1] as usize]);
    expect_equal("an export", "short", found.eq(rows), true)
}

#[cfg(feature = "arrow")]
fn to_arrow(report: &mut Report, gpu: &Gpu, events: &Vec<crate::workloads::Event>) -> Result<()> {
    let mut arena = Arena::build(Device::new(&gpu.stream)?, events)?;
    let rival: f64 = median_ms(|| {
        drop(arena.on_mut(&gpu.stream)?);
        Ok(arena.to_host()?)
    })?;
    report.record(TABLE, "`to_host`, after a kernel", "deep", rival);
    let ms: f64 = median_ms(|| {
        drop(arena.on_mut(&gpu.stream)?);
        Ok(arena.to_record_batch()?)
    })?;
    report.record(TABLE, "`to_record_batch`, after a kernel", "deep", ms);
    report.target("To Arrow ÷ `to_host`", "deep", ms / rival, AtMost(1.0));
    let batch = arena.to_record_batch()?;
    let again = Arena::build(cunest::Host::new(), &cunest::arrow::Table::new(&batch))?;
    expect_equal("to_record_batch", "deep", &again.to_host()?, events)
}
