//! Serving with a patch, and one kernel that is made of a block's row functions.

use std::sync::Arc;

use cunest::cudarc::driver::CudaStream;
use cunest::{Arena, Device, DeviceLayout, Header, Kernel, Patch, Program, Result, place};

use super::{LEAST_SHARE, SLOT};
use crate::live::{RequestChanges, Requests};

#[derive(Clone, DeviceLayout)]
pub struct Served {
    pub shares: Vec<f32>,
    pub running: Vec<f32>,
    pub best: Vec<f32>,
    pub kept: Vec<f32>,
}

pub struct Server {
    stream: Arc<CudaStream>,
    serve: Kernel,
    patch: Patch<Requests>,
    requests: Arena<Requests, Device>,
    count: usize,
    pub served: Arena<Vec<Served>, Device>,
}

impl Server {
    pub fn new(stream: &Arc<CudaStream>, requests: &Requests) -> Result<Self> {
        let program =
            Program::new(Header::of::<Requests>().and::<Served>(), include_str!("nested.cu"));
        let [shares, running, best, kept] = [SLOT, SLOT, 8, SLOT].map(|len| vec![0.0; len]);
        let slots: Vec<Served> = vec![Served { shares, running, best, kept }; requests.len()];
        let device: Device = Device::new(stream)?;
        Ok(Self {
            stream: stream.clone(),
            serve: program.load(stream)?.checked("serve")?,
            patch: Patch::new(),
            requests: Arena::build(device.clone(), requests)?,
            count: requests.len(),
            served: Arena::build(device, &slots)?,
        })
    }

    pub fn step(&mut self, changes: &RequestChanges) -> Result<()> {
        self.patch.clear();
        self.patch.set(place!(Requests[changes.replaced]), &changes.new);
        for (index, token) in &changes.tokens {
            self.patch.push(place!(Requests[*index].tokens), token);
        }
        self.requests.apply(&self.patch)?;
        let arguments = (&self.requests, &mut self.served, SLOT, LEAST_SHARE);
        // SAFETY: a block has a request, and stays inside the rows that were built for its results.
        unsafe { self.serve.launch(&self.stream, 128 * self.count, arguments) }
    }
}
