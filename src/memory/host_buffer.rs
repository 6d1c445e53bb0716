//! Ordinary host memory, aligned as the card's is.

use std::alloc::{self, Layout};
use std::mem::MaybeUninit;
use std::ptr::NonNull;

use crate::error::{Error, Result};
use crate::layout::pass::HUGE_PAGE;
use crate::schema::POOL_ALIGN;

/// Bytes that start uninitialised.
#[derive(Debug)]
pub(crate) struct HostBuffer {
    start: NonNull<u8>,
    layout: Layout,
}

// SAFETY: it owns its bytes, as a `Box` does.
unsafe impl Send for HostBuffer {}
// SAFETY: as for `Send`.
unsafe impl Sync for HostBuffer {}

impl HostBuffer {
    pub fn new(bytes: usize) -> Result<Self> {
        let too_much =
            || Error::OutOfMemory { memory: "host", requested: bytes, free: None, held: 0 };
        let is_large: bool = bytes >= 2 * HUGE_PAGE;
        let layout =
            Layout::from_size_align(bytes.max(1), if is_large { HUGE_PAGE } else { POOL_ALIGN })
                .map_err(|_| too_much())?;
        // SAFETY: the size is not zero.
        let start: NonNull<u8> =
            NonNull::new(unsafe { alloc::alloc(layout) }).ok_or_else(too_much)?;
        // Faulting small pages in costs more than filling them.
        #[cfg(target_os = "linux")]
        if is_large {
            // SAFETY: the range is ours, and this advice changes no contents.
            unsafe {
                libc::madvise(
                    start.as_ptr().cast(),
                    bytes / HUGE_PAGE * HUGE_PAGE,
                    libc::MADV_HUGEPAGE,
                )
            };
        }
        Ok(Self { start, layout })
    }

    pub fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    pub fn as_uninit(&mut self) -> &mut [MaybeUninit<u8>] {
        // SAFETY: the buffer owns that many bytes, and is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(self.start().cast(), self.layout.size()) }
    }
}

impl Drop for HostBuffer {
    fn drop(&mut self) {
        // SAFETY: allocated with this layout in `new`.
        unsafe { alloc::dealloc(self.start(), self.layout) }
    }
}
