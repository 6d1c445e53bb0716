//! From the nested host value until the stream is idle.

use cunest::cudarc::driver::{CudaSlice, DevicePtr, result};
use cunest::{Arena, Device, GpuMemory, Managed, Pinned, Plan};
use cunest_example_support::Result;
use rkyv::ser::{allocator, writer};

use crate::csr::{Counts, Nested, array_bytes, arrays_in, flatten_in_parallel};
use crate::gpu::{Buffers, Gpu};
use crate::harness::Limit::{AtLeast, AtMost};
use crate::harness::{Report, expect_equal, median_ms};
use crate::workloads::{Rows, Workloads, for_each_workload, forum_rows};

pub const TABLE: &str = "Upload, ms";
pub const CUNEST: &str = "cunest, warm `Device` rebuild";

pub fn run(report: &mut Report, workloads: &Workloads, gpu: &Gpu) -> Result<()> {
    for_each_workload!(workloads, |name, value| compare(report, gpu, name, value))?;
    compare(report, gpu, "shuffled", &workloads.shuffled())?;
    for (name, rows) in [("forum", workloads.forum()), ("long", workloads.long())] {
        let mut contest = Contest::new(report, gpu, name, rows)?;
        contest.per_row("per row, `cuMemAlloc`", false)?;
        contest.per_row("per row, async pool", true)?;
    }
    let hundred: Rows = forum_rows(100);
    let mut contest = Contest::new(report, gpu, "100 rows", &hundred)?;
    let ratio: f64 = contest.warm(CUNEST, Device::new(&gpu.stream)?)? / contest.floor()?;
    report.target("Warm rebuild ÷ floor", "100 rows", ratio, AtMost(1.5));
    Ok(())
}

fn compare<V: Nested>(report: &mut Report, gpu: &Gpu, name: &'static str, value: &V) -> Result<()> {
    let mut contest = Contest::new(report, gpu, name, value)?;
    let (floor, warm) = (contest.floor()?, contest.warm(CUNEST, Device::new(&gpu.stream)?)?);
    let one_pass: f64 = contest.one_pass()?;
    let first: f64 = contest.first_build("cunest, first build on a new handle")?;
    let another: Arena<Rows, Device> = Arena::build(Device::new(&gpu.stream)?, &forum_rows(100))?;
    let beside: f64 = contest.first_build("the same, while another handle is alive")?;
    drop(another);
    contest.report.record(
        TABLE,
        "cunest, measuring alone",
        name,
        median_ms(|| Ok(Plan::of(value)?))?,
    );
    contest.warm("cunest, warm `Pinned` rebuild (no copy)", Pinned::new(&gpu.stream)?)?;
    if std::env::var("CUNEST_TEST_MANAGED").is_ok_and(|setting| setting == "1") {
        contest.warm("cunest, warm `Managed` rebuild", Managed::new(&gpu.stream)?)?;
    }
    let (parallel, tuned, rkyv, fresh) =
        (contest.parallel_csr()?, contest.tuned_csr()?, contest.rkyv()?, contest.fresh_csr()?);
    report.record("Arena, MB", "size", name, Plan::of(value)?.size_bytes() as f64 / 1e6);

    let most: Option<f64> = match name {
        "long" => Some(1.2),
        "skewed" => Some(1.4),
        "short" => Some(1.8),
        "deep" => Some(2.0),
        "forum" => Some(3.0),
        _ => None,
    };
    most.inspect(|&most| report.target("Warm rebuild ÷ floor", name, warm / floor, AtMost(most)));
    let least: f64 = if ["forum", "shuffled"].contains(&name) { 1.1 } else { 1.5 };
    report.target("Parallel CSR ÷ warm rebuild", name, parallel / warm, AtLeast(least));
    most.inspect(|&most| report.target("One pass ÷ floor", name, one_pass / floor, AtMost(most)));
    report.target("Parallel CSR ÷ one pass", name, parallel / one_pass, AtLeast(least));
    report.target("A new handle beside another ÷ warm rebuild", name, beside / warm, AtMost(1.3));
    report.target("Warm rebuild ÷ rkyv", name, warm / rkyv, AtMost(1.0));
    if ["short", "long"].contains(&name) {
        report.target("Tuned CSR ÷ warm rebuild", name, tuned / warm, AtLeast(5.0));
    }
    match name {
        "forum" => report.target("First build ÷ fresh CSR", name, first / fresh, AtMost(1.5)),
        _ => report.target("Fresh CSR ÷ first build", name, fresh / first, AtLeast(3.0)),
    }
    Ok(())
}

struct Contest<'a, V> {
    report: &'a mut Report,
    gpu: &'a Gpu,
    name: &'static str,
    value: &'a V,
    arena_bytes: usize,
    buffers: Buffers,
}

impl<'a, V: Nested> Contest<'a, V> {
    fn new(report: &'a mut Report, gpu: &'a Gpu, name: &'static str, value: &'a V) -> Result<Self> {
        let arena_bytes: usize = Plan::of(value)?.size_bytes();
        Ok(Self { report, gpu, name, value, arena_bytes, buffers: gpu.buffers(arena_bytes)? })
    }

    fn finish(&mut self, contender: &'static str, ms: f64, checksum: u64) -> Result<f64> {
        expect_equal(contender, self.name, checksum, self.value.checksum())?;
        Ok(self.report.record(TABLE, contender, self.name, ms))
    }

    fn floor(&mut self) -> Result<f64> {
        let ms: f64 = median_ms(|| self.gpu.upload(&mut self.buffers, self.arena_bytes))?;
        Ok(self.report.record(TABLE, "floor: one pinned copy", self.name, ms))
    }

    fn warm(&mut self, contender: &'static str, memory: impl GpuMemory) -> Result<f64> {
        self.rebuilds(contender, memory, Arena::rebuild)
    }

    fn one_pass(&mut self) -> Result<f64> {
        let device: Device = Device::new(&self.gpu.stream)?;
        self.rebuilds("cunest, `rebuild_in_one_pass`", device, Arena::rebuild_in_one_pass)
    }

    fn rebuilds<M: GpuMemory>(
        &mut self,
        contender: &'static str,
        memory: M,
        rebuild: fn(&mut Arena<V, M>, &V) -> cunest::Result<()>,
    ) -> Result<f64> {
        let (mut arena, stream) = (Arena::build(memory, self.value)?, &self.gpu.stream);
        let ms: f64 = median_ms(|| {
            rebuild(&mut arena, self.value)?;
            Ok(stream.synchronize()?)
        })?;
        // The last value's bytes would hide any that a rebuild leaves out.
        let address: u64 = arena.bytes_on(stream)?.device_ptr(stream).0;
        // SAFETY: these are the arena's bytes, and nothing reads them before it is rebuilt.
        unsafe { result::memset_d8_async(address, 0, arena.size_bytes(), stream.cu_stream()) }?;
        stream.synchronize()?;
        rebuild(&mut arena, self.value)?;
        self.finish(contender, ms, self.gpu.arena_checksum(self.value, &arena)?)
    }

    fn first_build(&mut self, contender: &'static str) -> Result<f64> {
        let build = || -> Result<Arena<V, Device>> {
            let arena = Arena::build(Device::new(&self.gpu.stream)?, self.value)?;
            self.gpu.stream.synchronize()?;
            Ok(arena)
        };
        let (ms, checksum) = (median_ms(build)?, self.gpu.arena_checksum(self.value, &build()?)?);
        self.finish(contender, ms, checksum)
    }

    fn fresh_csr(&mut self) -> Result<f64> {
        let stream = &self.gpu.stream;
        let upload = || -> Result<(Vec<CudaSlice<u8>>, V::Vecs)> {
            let mut vecs: V::Vecs = V::vecs_with_capacity(V::count(self.value.items()));
            self.value.refill(&mut vecs);
            let arrays = V::bytes_of(&vecs).into_iter().map(|bytes| stream.clone_htod(bytes));
            let arrays: Vec<CudaSlice<u8>> = arrays.collect::<std::result::Result<_, _>>()?;
            stream.synchronize()?;
            Ok((arrays, vecs))
        };
        let (ms, (arrays, _)) = (median_ms(upload)?, upload()?);
        let checksum: u64 = self
            .gpu
            .csr_checksum(self.value, arrays.iter().map(|array| array.device_ptr(stream).0))?;
        self.finish("fresh CSR", ms, checksum)
    }

    /// It makes one pass, into arrays whose capacities it keeps from the last upload.
    fn tuned_csr(&mut self) -> Result<f64> {
        let counts: Counts = V::count(self.value.items());
        self.reused_csr("tuned CSR", |value, buffer| {
            V::flatten(value.items(), [0; 3], &mut arrays_in::<V>(buffer, counts));
            counts
        })
    }

    fn parallel_csr(&mut self) -> Result<f64> {
        self.reused_csr("parallel CSR", flatten_in_parallel)
    }

    fn reused_csr(
        &mut self,
        contender: &'static str,
        flatten: impl Fn(&V, &mut [u8]) -> Counts,
    ) -> Result<f64> {
        self.buffers.host().fill(0);
        let mut sizes: Vec<usize> = Vec::new();
        let ms: f64 = median_ms(|| {
            sizes = array_bytes::<V>(flatten(self.value, self.buffers.host()));
            self.gpu.upload(&mut self.buffers, sizes.iter().sum())
        })?;
        let starts = sizes.iter().scan(self.buffers.address, |next, &bytes| {
            Some(std::mem::replace(next, *next + bytes as u64))
        });
        self.finish(contender, ms, self.gpu.csr_checksum(self.value, starts)?)
    }

    fn rkyv(&mut self) -> Result<f64> {
        const ROOT_BYTES: usize = 8;
        let (mut scratch, mut bytes) = (allocator::Arena::new(), 0);
        let ms: f64 = median_ms(|| {
            let buffer = writer::Buffer::from(self.buffers.host());
            bytes = rkyv::api::high::to_bytes_in_with_alloc::<_, _, rkyv::rancor::Error>(
                self.value,
                buffer,
                scratch.acquire(),
            )?
            .len();
            self.gpu.upload(&mut self.buffers, bytes)
        })?;
        let root: u64 = self.buffers.address + (bytes - ROOT_BYTES) as u64;
        self.finish("rkyv", ms, self.gpu.checksum(self.value, "rkyv", None, &[root])?)
    }
}

impl Contest<'_, Rows> {
    fn per_row(&mut self, contender: &'static str, pooled: bool) -> Result<f64> {
        let (gpu, rows, stream) = (self.gpu, self.value, self.gpu.stream.cu_stream());
        let upload = |check: bool| -> Result<u64> {
            let mut table: Vec<u64> = Vec::with_capacity(2 * rows.len());
            for row in rows {
                let bytes: usize = size_of_val(row.as_slice()).max(1);
                // SAFETY: the allocation holds the row, which outlives the copy.
                unsafe {
                    let address: u64 = if pooled {
                        result::malloc_async(stream, bytes)
                    } else {
                        result::malloc_sync(bytes)
                    }?;
                    result::memcpy_htod_async(address, row, stream)?;
                    table.extend([address, row.len() as u64]);
                }
            }
            let on_device: CudaSlice<u64> = gpu.stream.clone_htod(&table)?;
            let root: [u64; 2] = [on_device.device_ptr(&gpu.stream).0, rows.len() as u64];
            let checksum: u64 = if check { gpu.checksum(rows, "table", None, &root)? } else { 0 };
            gpu.stream.synchronize()?;
            for &address in table.iter().step_by(2) {
                // SAFETY: it was allocated above in the same way, and the stream is idle.
                unsafe {
                    if pooled {
                        result::free_async(address, stream)
                    } else {
                        result::free_sync(address)
                    }
                }?;
            }
            gpu.stream.synchronize()?;
            Ok(checksum)
        };
        self.finish(contender, median_ms(|| upload(false))?, upload(true)?)
    }
}
