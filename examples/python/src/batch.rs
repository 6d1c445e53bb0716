//! Rows of floats.

use cunest::cudarc::driver::DevicePtr;
use cunest::{Arena, Device, Memory, dlpack, path};
use pyo3::prelude::*;

use crate::gpu::{Gpu, HOST, gpu_unless};
use crate::{raise, tensor::Tensor};

type Rows = Vec<Vec<f32>>;

/// Lists of floats in one allocation: on the GPU if there is one, unless `on_host` is set.
#[pyclass(frozen)]
pub struct Batch {
    values: dlpack::Tensor,
    offsets: dlpack::Tensor,
    /// Where the arena keeps the values.
    #[pyo3(get)]
    address: u64,
}

#[pymethods]
impl Batch {
    #[new]
    #[pyo3(signature = (rows, *, on_host = false))]
    fn new(py: Python<'_>, rows: Rows, on_host: bool) -> PyResult<Self> {
        let build = || match gpu_unless(on_host) {
            Some(gpu) => Self::on_gpu(Arena::build(gpu.memory.clone(), &rows)?, gpu),
            None => {
                let arena: Arena<Rows, _> = Arena::build(HOST.clone(), &rows)?;
                let address: usize = arena.pool(path!([]))?.as_ptr().addr();
                Self::share(arena, address as u64)
            }
        };
        py.detach(build).map_err(raise)
    }

    /// All rows end to end, as `float32`.
    fn values(&self) -> Tensor {
        Tensor(self.values.clone())
    }

    /// Where each row starts, and then where the last ends, as `int64`.
    fn offsets(&self) -> Tensor {
        Tensor(self.offsets.clone())
    }

    fn __len__(&self) -> usize {
        self.offsets.shape()[0] - 1
    }
}

impl Batch {
    pub fn on_gpu(arena: Arena<Rows, Device>, gpu: &Gpu) -> cunest::Result<Self> {
        let address: u64 = arena.pool_on(path!([]), &gpu.stream)?.device_ptr(&gpu.stream).0;
        Self::share(arena, address)
    }

    fn share(arena: Arena<Rows, impl Memory>, address: u64) -> cunest::Result<Self> {
        let shared = arena.into_shared();
        let offsets: dlpack::Tensor = shared.offsets::<i64>(path!([]))?;
        Ok(Self { values: shared.values(path!([]))?, offsets, address })
    }
}
