//! Host memory that a transfer passes through.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::driver::{Bound, Gpu, call};
use super::fence::Fence;
use super::host_buffer::HostBuffer;
use super::waves::WaveCopy;
use crate::error::Result;

/// The transfer that last used a slot.
#[derive(Debug)]
enum Pending {
    Nothing,
    Until(Fence),
    /// A copy may have been queued, and has no fence.
    Unknown,
}

#[derive(Debug)]
enum Backing {
    /// Counted in the context's total, which this holds.
    Pinned(Arc<AtomicUsize>),
    Pageable(Option<HostBuffer>),
}

/// It outlives any transfer that uses it: dropping it waits.
#[derive(Debug)]
pub(super) struct Slot {
    start: *mut u8,
    pub bytes: usize,
    backing: Backing,
    pending: Pending,
    /// Of the handle that has the slot, or had it last.
    gpu: Arc<Gpu>,
}

// SAFETY: a slot owns its bytes, and gives out only a raw pointer to them.
unsafe impl Send for Slot {}

impl Slot {
    pub fn pageable(gpu: &Arc<Gpu>, bytes: usize) -> Result<Self> {
        let buffer = HostBuffer::new(bytes)?;
        let (start, backing) = (buffer.start(), Backing::Pageable(Some(buffer)));
        Ok(Self { start, bytes, backing, pending: Pending::Nothing, gpu: gpu.clone() })
    }

    /// The caller has added `bytes` to `total`, and dropping the slot takes them off.
    pub fn pinned(gpu: &Arc<Gpu>, bytes: usize, total: &Arc<AtomicUsize>) -> Result<Self> {
        let (start, backing) =
            (gpu.bind()?.allocate_pinned(bytes)?, Backing::Pinned(total.clone()));
        gpu.staging_bytes.fetch_add(bytes, Relaxed);
        Ok(Self { start, bytes, backing, pending: Pending::Nothing, gpu: gpu.clone() })
    }

    /// Gives a pinned slot to another handle of the same context.
    pub fn handed_to(mut self, gpu: &Arc<Gpu>) -> Self {
        self.gpu.staging_bytes.fetch_sub(self.bytes, Relaxed);
        gpu.staging_bytes.fetch_add(self.bytes, Relaxed);
        self.gpu = gpu.clone();
        self
    }

    pub fn start(&self) -> *mut u8 {
        self.start
    }

    pub fn is_pinned(&self) -> bool {
        matches!(self.backing, Backing::Pinned(_))
    }

    /// Its start as kernels see it, if it is pinned.
    pub fn address(&self, bound: &Bound<'_>) -> Result<Option<u64>> {
        let mut address: u64 = 0;
        if self.is_pinned() {
            // SAFETY: the memory was allocated as mapped.
            unsafe {
                call!(bound, cuMemHostGetDevicePointer_v2(&mut address, self.start.cast(), 0))
            }?;
        }
        Ok(self.is_pinned().then_some(address))
    }

    pub fn put(&mut self, offset: usize, bytes: &[u8]) {
        assert!(offset <= self.bytes && bytes.len() <= self.bytes - offset);
        assert!(matches!(self.pending, Pending::Nothing));
        // SAFETY: the range is in the slot, which is idle and ours.
        unsafe { self.start.add(offset).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) }
    }

    /// Whether the host could use the slot without waiting.
    pub fn is_idle(&self, bound: &Bound<'_>) -> bool {
        match &self.pending {
            Pending::Nothing => true,
            Pending::Until(fence) => fence.has_passed(bound),
            Pending::Unknown => false,
        }
    }

    /// Waits until the host may use the slot.
    pub fn wait(&mut self, bound: &Bound<'_>) -> Result<()> {
        match &self.pending {
            Pending::Nothing => {}
            Pending::Until(fence) => fence.wait(bound)?,
            Pending::Unknown => bound.wait_for_everything()?,
        }
        self.pending = Pending::Nothing;
        Ok(())
    }

    /// Runs `queue`, which queues copies on the handle's stream, and fences them.
    pub fn transfer(
        &mut self,
        bound: &Bound<'_>,
        queue: impl FnOnce() -> Result<()>,
    ) -> Result<Fence> {
        self.pending = Pending::Unknown;
        queue()?;
        let fence: Fence = Fence::after(&self.gpu, bound, &self.gpu.stream)?;
        self.pending = Pending::Until(fence.clone());
        Ok(fence)
    }

    /// Transfers `copies` to the arena at `base`.
    ///
    /// # Safety
    /// Each lies in bytes of the slot that are written, and goes to device memory that has been ordered
    /// for the handle's stream to write.
    pub unsafe fn send<'c>(
        &mut self,
        bound: &Bound<'_>,
        copies: impl IntoIterator<Item = &'c WaveCopy>,
        base: u64,
    ) -> Result<Fence> {
        let (start, stream) = (self.start, self.gpu.stream.cu_stream());
        let queue = |copy: &WaveCopy| {
            let (to, from) = (base + copy.range.start as u64, start.wrapping_add(copy.slot_offset));
            // SAFETY: the caller's promise, and the slot outlives the transfer.
            unsafe { call!(bound, cuMemcpyHtoDAsync_v2(to, from.cast(), copy.range.len(), stream)) }
        };
        self.transfer(bound, || copies.into_iter().try_for_each(queue))
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let gpu: Arc<Gpu> = self.gpu.clone();
        let idle: Result<Bound<'_>> = gpu.bind().and_then(|bound| {
            self.wait(&bound).or_else(|_| bound.wait_for_everything()).map(|()| bound)
        });
        match &mut self.backing {
            Backing::Pinned(total) => {
                // SAFETY: the memory is ours, and its last transfer has ended.
                let _ = idle.and_then(|bound| unsafe { bound.free_pinned(self.start) });
                total.fetch_sub(self.bytes, Relaxed);
                gpu.staging_bytes.fetch_sub(self.bytes, Relaxed);
            }
            Backing::Pageable(buffer) if idle.is_err() => std::mem::forget(buffer.take()),
            Backing::Pageable(_) => {}
        }
    }
}
