//! Python's side of DLPack, for a tensor of cunest's.

use std::ptr;
use std::sync::Arc;

use cunest::cudarc::driver::CudaStream;
use cunest::dlpack;
use dlpark::ffi::DLDevice;
use dlpark::python::{CudaStreamRequest, ExportRequest};
use dlpark::{DlpackFlags, Managed, ManagedTensorBase};
use pyo3::exceptions::{PyBufferError, PyValueError};
use pyo3::prelude::*;

use crate::gpu::{Gpu, gpu_unless};

/// Numbers for `torch.from_dlpack`, `cupy.from_dlpack` or, on the host, `numpy.from_dlpack`.
#[pyclass(frozen)]
pub struct Tensor(pub dlpack::Tensor);

#[pymethods]
impl Tensor {
    fn __dlpack_device__(&self) -> (u32, i32) {
        (self.device().device_type.0, self.device().device_id)
    }

    #[pyo3(signature = (*, stream = None, max_version = None, dl_device = None, copy = None))]
    fn __dlpack__(
        &self,
        py: Python<'_>,
        stream: Option<&Bound<'_, PyAny>>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(u32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Py<PyAny>> {
        let request = ExportRequest::parse(stream, max_version, dl_device, copy)?;
        let stream: Option<Arc<CudaStream>> = match gpu_unless(self.0.card().is_none()) {
            Some(gpu) => Some(stream_for(request.cuda_stream()?, gpu)),
            None if stream.is_none() => None,
            None => return Err(PyValueError::new_err("a tensor on the host takes no stream")),
        };
        let (legacy, versioned) =
            (|| self.export(stream.as_ref()), || self.export(stream.as_ref()));
        request.export_zero_copy(py, self.device(), DlpackFlags::empty(), legacy, versioned)
    }

    fn __repr__(&self) -> String {
        format!("{:?}", self.0)
    }
}

impl Tensor {
    fn device(&self) -> DLDevice {
        self.0.card().map_or(DLDevice::CPU, |card| DLDevice::cuda(card as i32))
    }

    fn export<H: ManagedTensorBase>(
        &self,
        stream: Option<&Arc<CudaStream>>,
    ) -> PyResult<Managed<H>> {
        match stream {
            Some(stream) => self.0.export_on(stream),
            None => self.0.export_to_host(),
        }
        .map_err(|error| PyBufferError::new_err(error.to_string()))
    }
}

fn stream_for(request: CudaStreamRequest, gpu: &Gpu) -> Arc<CudaStream> {
    match request {
        // SAFETY: the protocol has the consumer name a live stream of this card, for this one call.
        CudaStreamRequest::Pointer(address) => unsafe {
            gpu.stream.context().wrap_borrowed_stream(ptr::with_exposed_provenance_mut(address))
        },
        CudaStreamRequest::NoSync => gpu.stream.clone(),
        // A per-thread default stream waits for the legacy one.
        _ => gpu.stream.context().default_stream(),
    }
}
