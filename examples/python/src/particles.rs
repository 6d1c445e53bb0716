//! Rows of structs, whose fields are tensors with a stride.

use cunest::{Arena, DeviceLayout, Memory, dlpack, path};
use pyo3::prelude::*;

use crate::gpu::{HOST, gpu_unless};
use crate::{raise, tensor::Tensor};

#[derive(DeviceLayout)]
struct Event {
    particles: Vec<Particle>,
}

#[derive(DeviceLayout, FromPyObject)]
struct Particle {
    #[pyo3(item)]
    mass: f32,
    #[pyo3(item)]
    charge: i32,
}

/// Lists of dictionaries with a `mass` and a `charge`, placed as a `Batch` is.
#[pyclass(frozen)]
pub struct Particles {
    masses: dlpack::Tensor,
    charges: dlpack::Tensor,
    offsets: dlpack::Tensor,
}

#[pymethods]
impl Particles {
    #[new]
    #[pyo3(signature = (rows, *, on_host = false))]
    fn new(py: Python<'_>, rows: Vec<Vec<Particle>>, on_host: bool) -> PyResult<Self> {
        let events: Vec<Event> = rows.into_iter().map(|particles| Event { particles }).collect();
        let build = || match gpu_unless(on_host) {
            Some(gpu) => Self::build(gpu.memory.clone(), &events),
            None => Self::build(HOST.clone(), &events),
        };
        py.detach(build).map_err(raise)
    }

    /// The mass of every particle, as `float32`.
    fn masses(&self) -> Tensor {
        Tensor(self.masses.clone())
    }

    /// The charge of every particle, as `int32`.
    fn charges(&self) -> Tensor {
        Tensor(self.charges.clone())
    }

    /// Where each row starts, and then where the last ends, as `int64`.
    fn offsets(&self) -> Tensor {
        Tensor(self.offsets.clone())
    }
}

impl Particles {
    fn build(memory: impl Memory, events: &[Event]) -> cunest::Result<Self> {
        let shared = Arena::<Vec<Event>, _>::build(memory, events)?.into_shared();
        Ok(Self {
            offsets: shared.offsets::<i64>(path!(Event.particles))?,
            masses: shared.values(path!(Event.particles.mass))?,
            charges: shared.values(path!(Event.particles.charge))?,
        })
    }
}
