//! The bounded ring of pinned slots that transfers pass through.
//!
//! Nobody ever waits for a slot that another thread holds: when there is none, pageable memory
//! stands in. So builds that share a handle cannot deadlock, however rayon nests them.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::driver::{Bound, Gpu, is_out_of_memory, try_twice};
use super::fence::Fence;
use super::{HostBuffer, lock};
use crate::error::Result;

const MAX_PINNED_BYTES: usize = 64 << 20;
pub(super) const MIN_SLOT_BYTES: usize = 64 << 10;
pub(super) const MAX_SLOT_BYTES: usize = 8 << 20;

/// The transfer that last used a slot.
#[derive(Debug)]
pub(super) enum Pending {
    Nothing,
    Until(Fence),
    /// A copy may have been queued, and has no fence.
    Unknown,
}

#[derive(Debug)]
enum Backing {
    /// Counted in the total that it holds.
    Pinned(Arc<AtomicUsize>),
    Pageable(Option<HostBuffer>),
}

/// Host memory that outlives any transfer that uses it.
#[derive(Debug)]
pub(super) struct Slot {
    start: *mut u8,
    bytes: usize,
    backing: Backing,
    pub pending: Pending,
    gpu: Arc<Gpu>,
}

// SAFETY: a slot owns its bytes, and gives out only a raw pointer to them.
unsafe impl Send for Slot {}

impl Slot {
    pub fn pageable(gpu: &Arc<Gpu>, bytes: usize) -> Result<Self> {
        let buffer = HostBuffer::new(bytes)?;
        Ok(Self {
            start: buffer.start(),
            bytes,
            backing: Backing::Pageable(Some(buffer)),
            pending: Pending::Nothing,
            gpu: gpu.clone(),
        })
    }

    pub fn start(&self) -> *mut u8 {
        self.start
    }

    /// Waits until the host may use the slot.
    pub fn wait(&mut self, bound: Bound<'_>) -> Result<()> {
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
        bound: Bound<'_>,
        queue: impl FnOnce() -> Result<()>,
    ) -> Result<Fence> {
        self.pending = Pending::Unknown;
        queue()?;
        let fence: Fence = Fence::after(&self.gpu, bound, &self.gpu.stream)?;
        self.pending = Pending::Until(fence.clone());
        Ok(fence)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let gpu: Arc<Gpu> = self.gpu.clone();
        let idle = try_twice(|| gpu.bind()).and_then(|bound| {
            self.wait(bound).or_else(|_| bound.wait_for_everything()).map(|()| bound)
        });
        match (&mut self.backing, idle) {
            (Backing::Pinned(total), idle) => {
                // SAFETY: the memory is ours, and its last transfer has ended.
                let _ = idle.and_then(|bound| unsafe { bound.free_pinned(self.start) });
                total.fetch_sub(self.bytes, Relaxed);
            }
            (Backing::Pageable(buffer), Err(_)) => std::mem::forget(buffer.take()),
            (Backing::Pageable(_), Ok(_)) => {}
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Staging {
    /// The longest unused first.
    free: Mutex<VecDeque<Slot>>,
    /// The latest pageable slot, kept so that its build need not wait for the copy.
    retiring: Mutex<Option<Slot>>,
    pinned_bytes: Arc<AtomicUsize>,
    used: AtomicBool,
}

impl Staging {
    pub fn pinned_bytes(&self) -> usize {
        self.pinned_bytes.load(Relaxed)
    }

    /// True once.
    pub fn is_first_use(&self) -> bool {
        !self.used.swap(true, Relaxed)
    }

    /// Pins `count` slots of `bytes` ahead, so that later transfers of this size allocate nothing.
    pub fn prepare(&self, gpu: &Arc<Gpu>, bytes: usize, count: usize) -> Result<()> {
        drop(lock(&self.retiring).take());
        let ready: usize = lock(&self.free).iter().filter(|slot| slot.bytes >= bytes).count();
        for _ in ready..count {
            let Some(slot) = self.pin(gpu, bytes)? else { break };
            lock(&self.free).push_front(slot);
        }
        Ok(())
    }

    /// A slot of at least `bytes` that the host may write.
    pub fn take(&self, gpu: &Arc<Gpu>, bytes: usize) -> Result<Slot> {
        let reused: Option<Slot> = self.take_where(|slot| slot.bytes >= bytes);
        let mut slot: Slot = match reused {
            Some(slot) => slot,
            None => self.pin(gpu, bytes)?.map_or_else(|| Slot::pageable(gpu, bytes), Ok)?,
        };
        slot.wait(gpu.bind()?)?;
        Ok(slot)
    }

    pub fn give_back(&self, slot: Slot) {
        match slot.backing {
            Backing::Pinned(_) => lock(&self.free).push_back(slot),
            Backing::Pageable(_) => {
                let earlier: Option<Slot> = lock(&self.retiring).replace(slot);
                drop(earlier);
            }
        }
    }

    pub fn trim(&self) {
        let slots: (VecDeque<Slot>, Option<Slot>) =
            (std::mem::take(&mut lock(&self.free)), lock(&self.retiring).take());
        drop(slots);
    }

    fn take_where(&self, wanted: impl Fn(&Slot) -> bool) -> Option<Slot> {
        let mut free = lock(&self.free);
        let index: usize = free.iter().position(wanted)?;
        free.remove(index)
    }

    /// A new slot, unless that would pass the bound or the driver has no memory to pin.
    fn pin(&self, gpu: &Arc<Gpu>, bytes: usize) -> Result<Option<Slot>> {
        if bytes > MAX_SLOT_BYTES {
            return Ok(None);
        }
        let bytes: usize = bytes.next_power_of_two().max(MIN_SLOT_BYTES);
        let reserve = |total: usize| Some(total + bytes).filter(|&sum| sum <= MAX_PINNED_BYTES);
        while self.pinned_bytes.fetch_update(Relaxed, Relaxed, reserve).is_err() {
            if self.take_where(|slot| slot.bytes < bytes).is_none() {
                return Ok(None);
            }
        }
        match gpu.bind().and_then(|bound| bound.allocate_pinned(bytes)) {
            Ok(start) => {
                let backing = Backing::Pinned(self.pinned_bytes.clone());
                Ok(Some(Slot {
                    start,
                    bytes,
                    backing,
                    pending: Pending::Nothing,
                    gpu: gpu.clone(),
                }))
            }
            Err(error) => {
                self.pinned_bytes.fetch_sub(bytes, Relaxed);
                if is_out_of_memory(&error) { Ok(None) } else { Err(error) }
            }
        }
    }
}
