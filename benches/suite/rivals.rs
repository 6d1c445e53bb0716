//! CUB and its like, which nvcc compiles into a shared library when the benchmark runs.

use std::ffi::OsString;
use std::process::{Command, Output};

use cunest::cudarc::driver::sys::CUstream;
use cunest::cudarc::driver::{CudaSlice, DevicePtr};
use cunest_example_support::Result;
use libloading::{Library, Symbol};

use crate::gpu::Gpu;
use crate::workloads::Rows;

#[derive(Clone, Copy)]
pub enum Rival {
    SumByThreads,
    SumByEightLanes,
    SumByWarps,
    SegmentedSum,
    /// It leaves out the empty rows.
    SumByKey,
    ScanByKey,
    SegmentedSort,
    RadixSort,
    /// It keeps the positive values, and no rows.
    Select,
    /// It sorts the values by their rows' numbers, and makes no offsets.
    SortPairs,
    /// The sum of all the values.
    ReadOnce,
}

#[repr(C)]
struct Buffers {
    addresses: [u64; 5],
    rows: usize,
    elements: usize,
}

type RunRival = unsafe extern "C" fn(i32, &Buffers, u64, &mut usize, CUstream) -> i32;

/// Rows as CSR with 32-bit offsets, with each element's row number, and room for any rival's result.
pub struct Csr {
    inputs: [CudaSlice<i32>; 3],
    out: CudaSlice<i32>,
    spare: CudaSlice<[u64; 2]>,
    rows: usize,
}

impl Csr {
    pub fn of(gpu: &Gpu, rows: &Rows) -> Result<Self> {
        let numbers =
            rows.iter().zip(0..).flat_map(|(row, number)| std::iter::repeat_n(number, row.len()));
        let mut offsets: Vec<i32> = vec![0];
        rows.iter().for_each(|row| offsets.push(offsets[offsets.len() - 1] + row.len() as i32));
        Self::new(gpu, [&rows.concat(), &offsets, &Vec::from_iter(numbers)], rows.len())
    }

    /// From the values, the offsets and the row numbers.
    pub fn new(gpu: &Gpu, [values, offsets, numbers]: [&[i32]; 3], rows: usize) -> Result<Self> {
        let (stream, len) = (&gpu.stream, values.len().max(rows));
        let inputs =
            [stream.clone_htod(values)?, stream.clone_htod(offsets)?, stream.clone_htod(numbers)?];
        Ok(Self { inputs, out: stream.alloc_zeros(len)?, spare: stream.alloc_zeros(len)?, rows })
    }
}

/// Makes a shared library with `$NVCC` or `nvcc`. If that does not run, it says so and gives `None`.
/// The library is never unloaded, since the CUDA runtime inside it has work to do at exit.
pub fn compile(gpu: &Gpu, name: &str, source: &str) -> Result<Option<&'static Library>> {
    let (folder, (major, minor)) =
        (tempfile::tempdir()?, gpu.stream.context().compute_capability()?);
    let [input, output]: [String; 2] = ["cu", "so"].map(|ending| format!("{name}.{ending}"));
    std::fs::write(folder.path().join(&input), source)?;
    let nvcc: OsString = std::env::var_os("NVCC").unwrap_or_else(|| "nvcc".into());
    let mut command = Command::new(&nvcc);
    command.current_dir(&folder).arg(format!("-arch=sm_{major}{minor}"));
    command.args(["-O3", "-std=c++17", "-shared", "-Xcompiler=-fPIC", &input, "-o", &output]);
    let Ok(Output { status, stderr, .. }) = command.output() else {
        println!("What needs {input} is skipped, as {nvcc:?} does not run; set NVCC.");
        return Ok(None);
    };
    if !status.success() {
        return Err(format!("nvcc failed:\n{}", String::from_utf8_lossy(&stderr)).into());
    }
    // SAFETY: it is the library that was just built.
    let library: Library = unsafe { Library::new(folder.path().join(output)) }?;
    Ok(Some(Box::leak(Box::new(library))))
}

pub struct Rivals(&'static Library);

impl Rivals {
    pub fn build(gpu: &Gpu) -> Result<Option<Self>> {
        Ok(compile(gpu, "rivals", include_str!("rivals.cu"))?.map(Self))
    }

    /// The median milliseconds of `rival`, and the first `len` numbers of its result.
    pub fn time(
        &self,
        gpu: &Gpu,
        rival: Rival,
        csr: &mut Csr,
        len: usize,
    ) -> Result<(f64, Vec<i32>)> {
        let stream = &gpu.stream;
        stream.memset_zeros(&mut csr.out)?;
        let [values, offsets, numbers] =
            csr.inputs.each_ref().map(|input| input.device_ptr(stream).0);
        let (out, spare): (u64, u64) =
            (csr.out.device_ptr(stream).0, csr.spare.device_ptr(stream).0);
        let addresses: [u64; 5] = [values, offsets, numbers, out, spare];
        let buffers = Buffers { addresses, rows: csr.rows, elements: csr.inputs[0].len() };
        // SAFETY: `rivals.cu` gives it this signature.
        let run: Symbol<'_, RunRival> = unsafe { self.0.get(b"run_rival") }?;
        let call = |room: u64, bytes: &mut usize| -> Result<()> {
            // SAFETY: the buffers are as `rivals.cu` asks, and `room` is null or has `bytes`.
            match unsafe { run(rival as i32, &buffers, room, bytes, stream.cu_stream()) } {
                0 => Ok(()),
                code => Err(format!("a rival failed with CUDA error {code}").into()),
            }
        };
        let mut bytes: usize = 0;
        call(0, &mut bytes)?;
        let room: CudaSlice<u8> = stream.alloc_zeros(bytes.max(1))?;
        let address: u64 = room.device_ptr(stream).0;
        let ms: f64 = gpu.median_kernel_ms(|| call(address, &mut bytes))?;
        Ok((ms, stream.clone_dtoh(&csr.out.slice(..len))?))
    }
}
