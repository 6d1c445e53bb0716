//! The memory that every batch of the process shares.

use std::sync::{Arc, LazyLock};

use cunest::cudarc::driver::CudaStream;
use cunest::{Device, Host, Memory};
use pyo3::prelude::*;

pub struct Gpu {
    pub stream: Arc<CudaStream>,
    pub memory: Device,
}

/// The first GPU, or why there is none. Its context is the one that PyTorch and CuPy use.
pub static GPU: LazyLock<Result<Gpu, String>> = LazyLock::new(|| {
    let open = || -> cunest::Result<Gpu> {
        let stream: Arc<CudaStream> = cunest::open_gpu(0)?.new_stream()?;
        Ok(Gpu { memory: Device::new(&stream)?, stream })
    };
    open().map_err(|error| error.to_string())
});

pub static HOST: LazyLock<Host> = LazyLock::new(Host::new);

pub fn gpu_unless(on_host: bool) -> Option<&'static Gpu> {
    if on_host { None } else { GPU.as_ref().ok() }
}

/// The bytes that live batches and tensors hold, on the host and on the GPU together.
#[pyfunction]
pub fn bytes_in_use() -> usize {
    HOST.stats().live_bytes + GPU.as_ref().map_or(0, |gpu| gpu.memory.stats().live_bytes)
}
