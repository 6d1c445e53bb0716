//! Flat data in, files, and clones.

use cunest::{Arena, Columns, Device, Host, Source, path};
use cunest_example_support::Result;

use crate::csr::Nested;
use crate::gpu::{Buffers, Gpu};
use crate::harness::Limit::AtMost;
use crate::harness::{Report, expect_equal, median_ms};
use crate::workloads::{Rows, Workloads};

fn short_and_long(workloads: &Workloads) -> [(&'static str, &Rows); 2] {
    [("short", workloads.short()), ("long", workloads.long())]
}

pub fn run(report: &mut Report, workloads: &Workloads, gpu: &Gpu) -> Result<()> {
    for (name, rows) in short_and_long(workloads) {
        let mut arena = Arena::build(Device::new(&gpu.stream)?, rows)?;
        upload_flat(report, gpu, name, rows, &mut arena)?;
        clone(report, gpu, name, rows, &mut arena)?;
    }
    Ok(())
}

fn upload_flat(
    report: &mut Report,
    gpu: &Gpu,
    name: &'static str,
    rows: &Rows,
    arena: &mut Arena<Rows, Device>,
) -> Result<()> {
    const TABLE: &str = "Flat data to `Device`, ms";
    let (bytes, mut vecs): (usize, (Vec<u32>, Vec<i32>)) = (arena.size_bytes(), Default::default());
    let mut buffers: Buffers = gpu.buffers(bytes)?;
    let floor: f64 = report.record(
        TABLE,
        "floor: one pinned copy",
        name,
        median_ms(|| gpu.upload(&mut buffers, bytes))?,
    );
    rows.refill(&mut vecs);
    let (offsets, values): (Vec<u32>, Vec<i32>) = ([&[0], &vecs.0[..]].concat(), vecs.1);

    let columns = Columns::<Rows>::new().offsets(path!([]), &offsets).values(path!([]), &values);
    let ms: f64 = report.record(
        TABLE,
        "cunest from CSR",
        name,
        rebuild_ms(gpu, name, rows, arena, &columns)?,
    );
    report.target("From CSR ÷ floor", name, ms / floor, AtMost(1.5));
    #[cfg(feature = "arrow")]
    {
        let item = std::sync::Arc::new(arrow_schema::Field::new_list_field(
            arrow_schema::DataType::Int32,
            false,
        ));
        let offsets =
            arrow_buffer::OffsetBuffer::new(offsets.iter().map(|&offset| offset as i32).collect());
        let list = arrow_array::ListArray::new(
            item,
            offsets,
            std::sync::Arc::new(arrow_array::Int32Array::from(values.clone())),
            None,
        );
        let table = cunest::arrow::Table::<Vec<i32>>::new(&list);
        let ms: f64 = report.record(
            TABLE,
            "cunest from Arrow",
            name,
            rebuild_ms(gpu, name, rows, arena, &table)?,
        );
        report.target("From Arrow ÷ floor", name, ms / floor, AtMost(1.5));
    }
    Ok(())
}

fn rebuild_ms(
    gpu: &Gpu,
    name: &str,
    rows: &Rows,
    arena: &mut Arena<Rows, Device>,
    source: &impl Source<Root = Rows>,
) -> Result<f64> {
    // Another value first, so that the check cannot pass on what was there.
    arena.rebuild(&rows[1..])?;
    let ms: f64 = median_ms(|| {
        arena.rebuild(source)?;
        Ok(gpu.stream.synchronize()?)
    })?;
    expect_equal("a flat upload", name, gpu.arena_checksum(rows, arena)?, rows.checksum())?;
    Ok(ms)
}

fn clone(
    report: &mut Report,
    gpu: &Gpu,
    name: &'static str,
    rows: &Rows,
    arena: &mut Arena<Rows, Device>,
) -> Result<()> {
    const TABLE: &str = "Clone on the device, ms";
    let stream = &gpu.stream;
    let (from, mut to) = (
        stream.alloc_zeros::<u8>(arena.size_bytes())?,
        stream.alloc_zeros::<u8>(arena.size_bytes())?,
    );
    let plain: f64 = median_ms(|| {
        Ok(stream.memcpy_dtod(&from, &mut to).and_then(|()| stream.synchronize())?)
    })?;
    report.record(TABLE, "a plain copy, with no allocation", name, plain);
    for (contender, after_a_kernel) in
        [("cunest `try_clone`", false), ("cunest `try_clone`, after a kernel", true)]
    {
        let mut clone = || -> Result<Arena<Rows, Device>> {
            drop(after_a_kernel.then(|| arena.on_mut(stream)).transpose()?);
            let copy: Arena<Rows, Device> = arena.try_clone()?;
            stream.synchronize()?;
            Ok(copy)
        };
        expect_equal(contender, name, gpu.arena_checksum(rows, &clone()?)?, rows.checksum())?;
        let ms: f64 = report.record(TABLE, contender, name, median_ms(clone)?);
        report.target(
            if after_a_kernel {
                "Clone after a kernel ÷ plain copy"
            } else {
                "Clone ÷ plain copy"
            },
            name,
            ms / plain,
            AtMost(1.5),
        );
    }
    Ok(())
}

pub fn files(report: &mut Report, workloads: &Workloads) -> Result<()> {
    const TABLE: &str = "A cached file, ms";
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("rows.cunest");
    for (name, rows) in short_and_long(workloads) {
        Arena::build(Host::new(), rows)?.save(&file)?;
        let read: f64 = report.record(
            TABLE,
            "read into a `Vec`",
            name,
            median_ms(|| Ok(std::fs::read(&file)?))?,
        );
        let load = || -> Result<Arena<Rows, Host>> { Ok(Arena::load(Host::new(), &file)?) };
        expect_equal("load", name, &load()?.to_host()?, rows)?;
        let ours: f64 = report.record(TABLE, "cunest `load` into `Host`", name, median_ms(load)?);
        report.target("`load` ÷ reading the file", name, ours / read, AtMost(2.0));
    }
    Ok(())
}
