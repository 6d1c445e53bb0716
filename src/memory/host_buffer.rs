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
        let is_large: bool = bytes >= 2 * HUGE_PAGE;
        let layout =
            Layout::from_size_align(bytes.max(1), if is_large { HUGE_PAGE } else { POOL_ALIGN })
                .map_err(|_| too_much(bytes))?;
        // SAFETY: the size is not zero.
        let start: NonNull<u8> =
            NonNull::new(unsafe { alloc::alloc(layout) }).ok_or_else(|| too_much(bytes))?;
        ask_for_huge_pages(start.as_ptr(), bytes);
        Ok(Self { start, layout })
    }

    pub fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    #[cfg(feature = "arrow")]
    pub fn len(&self) -> usize {
        self.layout.size()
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

/// Zeros that are quick to overwrite, even if they are many.
#[cfg(feature = "arrow")]
pub(crate) fn zeroed_vec<P: bytemuck::Pod>(len: usize) -> Result<Vec<P>> {
    let bytes: usize = len.saturating_mul(size_of::<P>());
    let mut zeros: Vec<P> = bytemuck::try_zeroed_vec(len).map_err(|()| too_much(bytes))?;
    ask_for_huge_pages(zeros.as_mut_ptr().cast(), bytes);
    Ok(zeros)
}

fn too_much(requested: usize) -> Error {
    Error::OutOfMemory { memory: "host", requested, free: None, held: 0 }
}

/// Faulting small pages in costs more than filling them.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
fn ask_for_huge_pages(start: *mut u8, bytes: usize) {
    #[cfg(target_os = "linux")]
    if bytes >= 2 * HUGE_PAGE {
        let skipped: usize = start.addr().wrapping_neg() % HUGE_PAGE;
        let whole: usize = (bytes - skipped) / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: this advice changes no contents.
        unsafe { libc::madvise(start.wrapping_add(skipped).cast(), whole, libc::MADV_HUGEPAGE) };
    }
}
