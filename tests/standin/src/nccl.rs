//! Puts the stand-in for NCCL in place, and moves its bytes through the stand-in driver.

use std::sync::LazyLock;

use cudarc::driver::{result, sys::CUstream};

use crate::os::{self, Shim};

type Copy = unsafe extern "C" fn(CUstream, u64, *mut u8, usize, bool) -> bool;

/// Makes cudarc's NCCL calls go to a stand-in, whose ranks are threads with a [`StandIn`](crate::StandIn)
/// each. It gives `None` on systems other than Linux.
pub fn use_nccl() -> Option<()> {
    static COPY: Copy = copy;
    static LOADED: LazyLock<bool> = LazyLock::new(|| os::load_shim(Shim::Nccl, &COPY));
    LOADED.then_some(())
}

/// # Safety
/// `host` has `len` bytes that nothing else uses.
unsafe extern "C" fn copy(
    on: CUstream,
    address: u64,
    host: *mut u8,
    len: usize,
    to_host: bool,
) -> bool {
    // SAFETY: the caller promises that, and the copy has ended before this returns.
    unsafe {
        let host: &mut [u8] = std::slice::from_raw_parts_mut(host, len);
        match to_host {
            true => result::memcpy_dtoh_async(host, address, on),
            false => result::memcpy_htod_async(address, host, on),
        }
        .and_then(|()| result::stream::synchronize(on))
        .is_ok()
    }
}
