//! Sorts the rows of another library's tensors, which are read where they lie.

use cunest::dlpack::Imported;
use cunest::flat::DeviceCsr;
use cunest::rows::Order;
use cunest::{DeviceLayout, Scratch};
use dlpark::ffi::{DLDevice, DLDeviceType};
use dlpark::python::consumer::stream;
use dlpark::python::{DlpackStream, ImportedDlpack, StreamArg, from_dlpack};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::gpu::{GPU, Gpu};
use crate::{batch::Batch, raise};

/// A `Batch` of the sorted rows of CSR on the GPU, with `int64` offsets and `float32` values.
#[pyfunction]
pub fn sort_rows(
    py: Python<'_>,
    offsets: &Bound<'_, PyAny>,
    values: &Bound<'_, PyAny>,
) -> PyResult<Batch> {
    let no_gpu =
        |reason: &String| PyRuntimeError::new_err(format!("sort_rows needs a GPU: {reason}"));
    let gpu: &Gpu = GPU.as_ref().map_err(no_gpu)?;
    let (offsets, values): (Imported<i64>, Imported<f32>) =
        (import(offsets, gpu)?, import(values, gpu)?);
    let sort = || {
        let csr = DeviceCsr::new(gpu.memory.clone(), &offsets, &values)?;
        let scratch = Scratch::new(gpu.memory.clone());
        Batch::on_gpu(csr.rows(&scratch)?.sort(Order::Ascending)?, gpu)
    };
    py.detach(sort).map_err(raise)
}

fn import<E: DeviceLayout>(tensor: &Bound<'_, PyAny>, gpu: &Gpu) -> PyResult<Imported<E>> {
    match from_dlpack(tensor.as_borrowed(), Some(gpu), None)? {
        ImportedDlpack::Legacy(tensor) => Imported::new(tensor, &gpu.stream),
        ImportedDlpack::Versioned(tensor) => Imported::new(tensor, &gpu.stream),
    }
    .map_err(raise)
}

// SAFETY: the stream lives as long as the process, and only a tensor of its own card is given it.
unsafe impl DlpackStream for Gpu {
    fn as_python_arg(&self, _: Python<'_>, device: DLDevice) -> PyResult<StreamArg> {
        let is_ours: bool =
            matches!(device.device_type, DLDeviceType::CUDA | DLDeviceType::CUDAMANAGED)
                && device.device_id as usize == self.stream.context().ordinal();
        Ok(if is_ours { stream::cuda(self.stream.cu_stream().cast()) } else { stream::none() })
    }
}
