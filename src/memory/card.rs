//! Opens a card, on a machine that may have none.

use std::sync::Arc;

use cudarc::driver::CudaContext;

use crate::error::{Error, Result};

/// The primary context of card number `ordinal`. Unlike `CudaContext::new`, it does not panic on a
/// machine with no driver, so a program can fall back to [`Host`](crate::Host).
///
/// # Errors
/// [`Error::NoGpu`] if there is no driver or no such card.
pub fn open_gpu(ordinal: usize) -> Result<Arc<CudaContext>> {
    if !has_driver() {
        return Err(Error::NoGpu { reason: "no CUDA driver was found".to_owned() });
    }
    // cudarc would cut a larger number down to 32 bits, and open some other card.
    CudaContext::new(ordinal.min(i32::MAX as usize)).map_err(|error| Error::NoGpu {
        reason: format!("the CUDA driver says {:?} of card {ordinal}", error.0),
    })
}

/// cudarc has no such function when the driver is linked, and so is there.
#[allow(dead_code, reason = "the glob import below hides it when cudarc has the function")]
unsafe fn is_culib_present() -> bool {
    true
}

fn has_driver() -> bool {
    #[allow(unused_imports, clippy::wildcard_imports)]
    use cudarc::driver::sys::*;
    // SAFETY: it loads NVIDIA's library, as any later call would.
    unsafe { is_culib_present() }
}
