//! Events, which are reused, and the points in streams that they mark.

use std::sync::Arc;

use cudarc::driver::CudaStream;
use cudarc::driver::sys::{CUevent, CUevent_flags, CUstream};

use super::driver::{Bound, Gpu, call, same_stream, try_twice};
use super::lock;
use crate::error::Result;

#[derive(Clone, Copy, Debug)]
pub(super) struct Event(CUevent);

// SAFETY: the driver lets any thread use an event.
unsafe impl Send for Event {}
// SAFETY: as for `Send`.
unsafe impl Sync for Event {}

/// All the work that a stream had been given at some moment.
#[derive(Clone, Debug)]
pub(crate) struct Fence(Arc<Recorded>);

#[derive(Debug)]
struct Recorded {
    event: Event,
    /// Kept, so that its handle cannot come to mean another stream.
    stream: Arc<CudaStream>,
    gpu: Arc<Gpu>,
}

impl Fence {
    pub fn after(gpu: &Arc<Gpu>, bound: Bound<'_>, stream: &Arc<CudaStream>) -> Result<Self> {
        let spare: Option<Event> = lock(&gpu.spare_events).pop();
        let event: Event = spare.map_or_else(|| new_event(bound), Ok)?;
        let fence = Self(Arc::new(Recorded { event, stream: stream.clone(), gpu: gpu.clone() }));
        // SAFETY: the event and the stream are alive.
        unsafe { call!(bound, cuEventRecord(event.0, stream.cu_stream())) }?;
        Ok(fence)
    }

    pub fn is_on(&self, stream: &CudaStream) -> bool {
        same_stream(&self.0.stream, stream)
    }

    /// False too if the driver cannot say.
    pub fn has_passed(&self, bound: Bound<'_>) -> bool {
        // SAFETY: the event is alive.
        unsafe { call!(bound, cuEventQuery(self.0.event.0)) }.is_ok()
    }

    /// Blocks the host.
    pub fn wait(&self, bound: Bound<'_>) -> Result<()> {
        // SAFETY: the event is alive.
        unsafe { call!(bound, cuEventSynchronize(self.0.event.0)) }
    }

    /// Makes later work on `stream` come after this.
    pub fn hold_back(&self, bound: Bound<'_>, stream: &CudaStream) -> Result<()> {
        if self.is_on(stream) {
            return Ok(());
        }
        // SAFETY: the reference keeps the stream alive.
        unsafe { self.hold_back_raw(bound, stream.cu_stream()) }
    }

    /// # Safety
    /// `stream` is alive.
    pub(super) unsafe fn hold_back_raw(&self, bound: Bound<'_>, stream: CUstream) -> Result<()> {
        // SAFETY: the event is alive, and the caller vouches for the stream.
        unsafe { call!(bound, cuStreamWaitEvent(stream, self.0.event.0, 0)) }
    }
}

fn new_event(bound: Bound<'_>) -> Result<Event> {
    let mut event: CUevent = std::ptr::null_mut();
    // SAFETY: `event` is writable.
    unsafe {
        call!(bound, cuEventCreate(&mut event, CUevent_flags::CU_EVENT_DISABLE_TIMING as u32))
    }?;
    Ok(Event(event))
}

impl Drop for Recorded {
    fn drop(&mut self) {
        // A wait that is already queued keeps the state that the event had then.
        lock(&self.gpu.spare_events).push(self.event);
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        let events: Vec<Event> = std::mem::take(&mut lock(&self.spare_events));
        let Ok(bound) = try_twice(|| self.bind()) else { return };
        for event in events {
            // SAFETY: no fence is left, since each holds the `Gpu`.
            let _ = try_twice(|| unsafe { call!(bound, cuEventDestroy_v2(event.0)) });
        }
    }
}
