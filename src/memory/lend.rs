//! Lends memory to cudarc's own calls, which may be on another stream.

use cudarc::driver::result::stream;
use cudarc::driver::{CudaStream, DriverError, SyncOnDrop};

use super::current::{Current, Relaxed};
use super::driver::same_stream;

/// Lends memory whose work is ordered on `own` to a cudarc call on `other`. cudarc gives no way to
/// keep `other`, so if the two differ the host waits for each.
pub(crate) fn borrow_on<'a>(own: &CudaStream, other: &'a CudaStream) -> SyncOnDrop<'a> {
    if same_stream(own, other) && own.context().cu_ctx() == other.context().cu_ctx() {
        return SyncOnDrop::Sync(None);
    }
    // The call goes ahead whatever happens here, so one failure must not leave it unordered.
    other.context().record_err(wait_for(own).or_else(|_| wait_for(own)));
    SyncOnDrop::Sync(Some(other))
}

/// cudarc's own `synchronize` does not wait while its context has an error stored.
pub(crate) fn wait_for(own: &CudaStream) -> Result<(), DriverError> {
    let (_current, _relaxed) = (Current::enter(own.context())?, Relaxed::enter());
    // SAFETY: the stream is alive.
    unsafe { stream::synchronize(own.cu_stream()) }
}

#[cfg(feature = "dlpack")]
pub(crate) fn is_capturing(own: &CudaStream) -> bool {
    use cudarc::driver::sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE as NONE;
    // SAFETY: the stream is alive.
    let status = |_current: Current| unsafe { stream::is_capturing(own.cu_stream()) };
    Current::enter(own.context()).and_then(status).is_ok_and(|status| status != NONE)
}
