//! CUB's segmented reduce, which nvcc compiles into a shared library when the benchmark runs.

use std::ffi::OsString;
use std::process::{Command, Output};

use cunest::cudarc::driver::sys::CUstream;
use cunest::cudarc::driver::{CudaSlice, DevicePtr};
use cunest_example_support::Result;
use libloading::{Library, Symbol};

use crate::gpu::Gpu;
use crate::workloads::Rows;

type SumRows = unsafe extern "C" fn(u64, *mut usize, u64, u64, i32, u64, CUstream) -> i32;

/// Never unloaded, since the CUDA runtime inside it has work to do at exit.
pub struct Cub(&'static Library);

impl Cub {
    /// Compiles with `$NVCC` or `nvcc`. If that does not run, it says so and gives `None`.
    pub fn build(gpu: &Gpu) -> Result<Option<Self>> {
        let (folder, (major, minor)) =
            (tempfile::tempdir()?, gpu.stream.context().compute_capability()?);
        std::fs::write(folder.path().join("cub.cu"), include_str!("cub.cu"))?;
        let nvcc: OsString = std::env::var_os("NVCC").unwrap_or_else(|| "nvcc".into());
        let mut command = Command::new(&nvcc);
        command.current_dir(&folder).arg(format!("-arch=sm_{major}{minor}"));
        command.args(["-O3", "-shared", "-Xcompiler=-fPIC", "cub.cu", "-o", "cub.so"]);
        let Ok(Output { status, stderr, .. }) = command.output() else {
            println!("The CUB baseline is skipped, as {nvcc:?} does not run; set NVCC.");
            return Ok(None);
        };
        if !status.success() {
            return Err(format!("nvcc failed:\n{}", String::from_utf8_lossy(&stderr)).into());
        }
        // SAFETY: it is the library that was just built.
        let library: Library = unsafe { Library::new(folder.path().join("cub.so")) }?;
        Ok(Some(Self(Box::leak(Box::new(library)))))
    }

    /// The median milliseconds to sum `rows`, as CSR with 32-bit offsets, into `sums`.
    pub fn time(&self, gpu: &Gpu, rows: &Rows, sums: &mut CudaSlice<i32>) -> Result<f64> {
        let ends = rows.iter().scan(0, |end: &mut i32, row| {
            *end += row.len() as i32;
            Some(*end)
        });
        let (stream, offsets): (_, Vec<i32>) = (&gpu.stream, [0].into_iter().chain(ends).collect());
        let (offsets, values) = (stream.clone_htod(&offsets)?, stream.clone_htod(&rows.concat())?);
        let [offsets, values, sums]: [u64; 3] =
            [&offsets, &values, sums].map(|buffer| buffer.device_ptr(stream).0);
        // SAFETY: `cub.cu` gives it this signature.
        let sum_rows: Symbol<'_, SumRows> = unsafe { self.0.get(b"sum_rows") }?;
        let call = |temporary: u64, bytes: &mut usize| -> Result<()> {
            let count: i32 = rows.len() as i32;
            // SAFETY: the buffers are the rows', and `temporary` is null or has `bytes`.
            match unsafe {
                sum_rows(temporary, bytes, values, sums, count, offsets, stream.cu_stream())
            } {
                0 => Ok(()),
                code => Err(format!("CUB failed with CUDA error {code}").into()),
            }
        };
        let mut bytes: usize = 0;
        call(0, &mut bytes)?;
        let temporary: CudaSlice<u8> = stream.alloc_zeros(bytes.max(1))?;
        let address: u64 = temporary.device_ptr(stream).0;
        gpu.median_kernel_ms(|| call(address, &mut bytes))
    }
}
