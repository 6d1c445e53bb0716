//! Calls into the CUDA driver, counted and turned into errors.
//!
//! cudarc's safe layer is not used for this: its event tracking misses some uses, and an error
//! that it has stored makes later calls skip their work.

use std::ptr;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use cudarc::driver::CudaStream;
use cudarc::driver::sys::{self, CUdevice_attribute, CUevent, CUresult, CUstreamCaptureStatus};

use super::captures;
use super::current::{Current, KeptStream, Relaxed};
use super::lock::lock;
use crate::error::{Error, ErrorKind, Result};

/// `CU_STREAM_PER_THREAD`.
const PER_THREAD_STREAM: usize = 2;

/// Calls a function of `sys` through a [`Bound`]. It is as unsafe as that function.
macro_rules! call {
    ($bound:expr, $function:ident($($argument:expr),* $(,)?)) => {
        {
            let bound: &$crate::memory::Bound<'_> = &$bound;
            let _mode = bound.relax_for(stringify!($function));
            bound.outcome(stringify!($function), cudarc::driver::sys::$function($($argument),*))
        }
    };
}
pub(crate) use call;

pub(crate) fn driver_error(call: &'static str, code: CUresult) -> Error {
    let call: &str = call.strip_suffix("_v2").unwrap_or(call);
    Error::Driver { call, code: code as u32, name: format!("{code:?}") }
}

impl From<cudarc::driver::DriverError> for Error {
    fn from(error: cudarc::driver::DriverError) -> Self {
        driver_error("a call through cudarc", error.0)
    }
}

pub(super) fn is_out_of_memory(error: &Error) -> bool {
    matches!(error, Error::Driver { code, .. } if *code == CUresult::CUDA_ERROR_OUT_OF_MEMORY as u32)
}

/// For clean-up, which has no way to report: a passing failure should not cause a leak.
pub(super) fn try_twice<T>(attempt: impl Fn() -> Result<T>) -> Result<T> {
    attempt().or_else(|_| attempt())
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Event(pub CUevent);

// SAFETY: the driver lets any thread use an event.
unsafe impl Send for Event {}
// SAFETY: as for `Send`.
unsafe impl Sync for Event {}

/// A memory handle's connection to its card.
#[derive(Debug)]
pub(crate) struct Gpu {
    /// The number under which the kernel library keeps this context's kernels, once it has asked.
    pub context_id: OnceLock<u64>,
    pub(super) spare_events: Mutex<Vec<Event>>,
    pub(super) calls: AtomicU64,
    pub(super) allocations: AtomicU64,
    pub(super) staging_bytes: AtomicUsize,
    /// Where the handle's own work is queued.
    pub stream: KeptStream,
}

/// Keeps the context current on this thread, and then gives the thread back the one that it had.
/// None is kept while user code runs. Nested ones must end in the reverse of their order.
pub(crate) struct Bound<'g> {
    gpu: &'g Gpu,
    _current: Current,
}

impl Gpu {
    pub fn new(stream: &Arc<CudaStream>) -> Result<Self> {
        refuse_per_thread(stream)?;
        Ok(Self {
            context_id: OnceLock::new(),
            spare_events: Mutex::default(),
            calls: AtomicU64::new(0),
            allocations: AtomicU64::new(0),
            staging_bytes: AtomicUsize::new(0),
            stream: stream.clone().into(),
        })
    }

    pub fn bind(&self) -> Result<Bound<'_>> {
        let current = Current::enter(self.stream.context())
            .map_err(|error| driver_error("cuCtxPushCurrent", error.0))?;
        if current.pushed {
            self.calls.fetch_add(2, Ordering::Relaxed);
        }
        Ok(Bound { gpu: self, _current: current })
    }

    /// Whether `stream` can use this card's memory.
    pub fn check_context(&self, stream: &CudaStream) -> Result<()> {
        let (ours, theirs) = (self.stream.context(), stream.context());
        if ours.cu_ctx() == theirs.cu_ctx() {
            return Ok(());
        }
        Err(Error::refused(
            ErrorKind::WrongContext,
            format!(
                "the memory belongs to a context on GPU {}, and the stream to another on GPU {}; use `copy_to`",
                ours.ordinal(),
                theirs.ordinal()
            ),
        ))
    }

    /// Like [`Self::check_context`], for a stream that is kept and used from any thread.
    pub fn check_lasting(&self, stream: &CudaStream) -> Result<()> {
        refuse_per_thread(stream)?;
        self.check_context(stream)
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        let events: Vec<Event> = std::mem::take(&mut lock(&self.spare_events));
        let Ok(bound) = self.bind() else { return };
        for event in events {
            // SAFETY: no fence is left, since each holds the `Gpu`.
            let _ = try_twice(|| unsafe { call!(bound, cuEventDestroy_v2(event.0)) });
        }
    }
}

pub(crate) fn refuse_per_thread(stream: &CudaStream) -> Result<()> {
    match stream.cu_stream().addr() {
        PER_THREAD_STREAM => Err(Error::refused(
            ErrorKind::WrongStream,
            "the per-thread stream is another stream on each thread; pass one from `new_stream` or `default_stream`",
        )),
        _ => Ok(()),
    }
}

/// Whether work queued on one is ordered with work queued on the other.
pub(super) fn same_stream(a: &CudaStream, b: &CudaStream) -> bool {
    a.cu_stream() == b.cu_stream() && a.cu_stream().addr() != PER_THREAD_STREAM
}

impl Bound<'_> {
    /// Keeps `call` from ruining a capture on another stream. Any call might, but for those that
    /// only queue work, which are most of what a warm loop makes.
    #[inline]
    pub(crate) fn relax_for(&self, call: &'static str) -> Option<Relaxed> {
        let only_queues: bool = matches!(
            call,
            "cuStreamIsCapturing"
                | "cuStreamWaitEvent"
                | "cuEventRecord"
                | "cuMemsetD8Async"
                | "cuMemcpyHtoDAsync_v2"
                | "cuMemcpyDtoDAsync_v2"
                | "cuLaunchKernel"
                | "cuGraphLaunch"
        );
        let relaxed: Relaxed = (!only_queues).then(Relaxed::enter)??;
        self.gpu.calls.fetch_add(2, Ordering::Relaxed);
        Some(relaxed)
    }

    pub(crate) fn outcome(&self, call: &'static str, code: CUresult) -> Result<()> {
        self.gpu.calls.fetch_add(1, Ordering::Relaxed);
        if code == CUresult::CUDA_SUCCESS { Ok(()) } else { Err(driver_error(call, code)) }
    }

    pub(super) fn count_allocation(&self) {
        self.gpu.allocations.fetch_add(1, Ordering::Relaxed);
    }

    pub fn attribute(&self, attribute: CUdevice_attribute) -> Result<i32> {
        let mut value: i32 = 0;
        // SAFETY: `value` is writable, and the context's device is valid.
        unsafe {
            call!(
                self,
                cuDeviceGetAttribute(&mut value, attribute, self.gpu.stream.context().cu_device())
            )
        }?;
        Ok(value)
    }

    pub fn free_bytes(&self) -> Result<usize> {
        self.free_and_total_bytes().map(|(free, _)| free)
    }

    pub(super) fn free_and_total_bytes(&self) -> Result<(usize, usize)> {
        let (mut free, mut total): (usize, usize) = (0, 0);
        // SAFETY: both are writable.
        unsafe { call!(self, cuMemGetInfo_v2(&mut free, &mut total)) }?;
        Ok((free, total))
    }

    /// Whether a stream of the context is known to be capturing a graph.
    pub(super) fn knows_of_capture(&self) -> bool {
        captures::any_in(self.gpu.stream.context(), |stream| {
            try_twice(|| self.is_capturing(stream)).unwrap_or(false)
        })
    }

    pub fn wait_for_everything(&self) -> Result<()> {
        if self.knows_of_capture() {
            return Err(Error::refused(
                ErrorKind::Capture,
                "a wait for the whole context cannot be captured in a graph; do it before or after",
            ));
        }
        // SAFETY: the context is current.
        unsafe { call!(self, cuCtxSynchronize()) }
    }

    pub fn wait_for_stream(&self, stream: &CudaStream) -> Result<()> {
        // SAFETY: the stream is alive.
        unsafe { call!(self, cuStreamSynchronize(stream.cu_stream())) }
    }

    /// Waits for a copy that borrows host memory, which must not outlast a wait that fails.
    pub fn wait_for_copy(&self, stream: &CudaStream) -> Result<()> {
        // SAFETY: the context is current.
        let wait_at_any_cost = || unsafe { call!(self, cuCtxSynchronize()) };
        self.wait_for_stream(stream).inspect_err(|_| drop(wait_at_any_cost()))
    }

    pub fn is_capturing(&self, stream: &CudaStream) -> Result<bool> {
        let mut status = CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
        // SAFETY: the stream is alive, and `status` is writable.
        unsafe { call!(self, cuStreamIsCapturing(stream.cu_stream(), &mut status)) }?;
        Ok(status != CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE)
    }

    /// `what` is something that a graph cannot replay.
    pub fn refuse_capture(&self, stream: &CudaStream, what: &str) -> Result<()> {
        match self.is_capturing(stream)? {
            true => Err(Error::refused(
                ErrorKind::Capture,
                format!("{what} cannot be captured in a graph; do it before or after"),
            )),
            false => Ok(()),
        }
    }

    /// The same, for work that is left with no fence if it is refused. The capture is noted, so that
    /// the wait for that work does not ruin it.
    pub(super) fn refuse_capture_noting(&self, stream: &Arc<CudaStream>, what: &str) -> Result<()> {
        self.refuse_capture(stream, what).inspect_err(|_| captures::note(stream))
    }

    /// # Safety
    /// The bytes lie in an allocation of this context, and `stream` is ordered to write them.
    pub unsafe fn fill(
        &self,
        address: u64,
        byte: u8,
        bytes: usize,
        stream: &CudaStream,
    ) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        unsafe { call!(self, cuMemsetD8Async(address, byte, bytes, stream.cu_stream())) }
    }

    /// Page-locked memory that every context can map. It is not write-combined, which reads slowly.
    pub(super) fn allocate_pinned(&self, bytes: usize) -> Result<*mut u8> {
        let (mut host, flags) =
            (ptr::null_mut(), sys::CU_MEMHOSTALLOC_PORTABLE | sys::CU_MEMHOSTALLOC_DEVICEMAP);
        self.count_allocation();
        // SAFETY: `host` is writable.
        unsafe { call!(self, cuMemHostAlloc(&mut host, bytes, flags)) }?;
        Ok(host.cast())
    }

    /// # Safety
    /// `host` came from `allocate_pinned`, and nothing uses it any more.
    pub(super) unsafe fn free_pinned(&self, host: *mut u8) -> Result<()> {
        // SAFETY: the caller's promise; a free that failed freed nothing.
        try_twice(|| unsafe { call!(self, cuMemFreeHost(host.cast())) })
    }
}
