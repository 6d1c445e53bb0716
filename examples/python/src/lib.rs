//! Jagged batches from cunest, as tensors for PyTorch, CuPy and NumPy.

mod batch;
mod gpu;
mod particles;
mod sort;
mod tensor;

use cunest::ErrorKind;
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

/// Jagged batches from cunest, as tensors for PyTorch, CuPy and NumPy.
#[pymodule]
mod cunest_demo {
    #[pymodule_export]
    use crate::{
        batch::Batch, gpu::bytes_in_use, particles::Particles, sort::sort_rows, tensor::Tensor,
    };
}

fn raise(error: cunest::Error) -> PyErr {
    match error.kind() {
        ErrorKind::OutOfMemory => PyMemoryError::new_err(error.to_string()),
        ErrorKind::InvalidInput
        | ErrorKind::Mismatch
        | ErrorKind::NotFlat
        | ErrorKind::WrongContext => PyValueError::new_err(error.to_string()),
        _ => PyRuntimeError::new_err(error.to_string()),
    }
}
