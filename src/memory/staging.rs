//! The pinned slots that transfers pass through, of which a context's handles share a bounded amount.
//!
//! Each handle reuses the slots that it has, and takes another's only when they are idle. Nobody
//! waits for a slot that another thread or handle has: when there is none, pageable memory stands
//! in. So builds cannot deadlock, however rayon nests them, and a stalled stream delays only its
//! own handle.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use super::driver::{Bound, Gpu, is_out_of_memory};
use super::lock::lock;
use super::per_context::PerContext;
use super::slot::Slot;
use crate::error::Result;

const MAX_PINNED_BYTES: usize = 64 << 20;
pub(super) const MIN_SLOT_BYTES: usize = 64 << 10;
pub(super) const MAX_SLOT_BYTES: usize = 8 << 20;

/// Slots that no thread is filling or emptying, the longest unused first.
type Slots = Mutex<VecDeque<Slot>>;

fn take_from(slots: &Slots, wanted: impl Fn(&Slot) -> bool) -> Option<Slot> {
    let mut slots = lock(slots);
    let index: usize = slots.iter().position(wanted)?;
    slots.remove(index)
}

/// What a context's handles share.
#[derive(Debug, Default)]
struct Shared {
    pinned_bytes: Arc<AtomicUsize>,
    /// The pinned slots of each live handle that has had any.
    of_handles: Mutex<VecDeque<Arc<Slots>>>,
    /// The pinned slots of handles that are gone.
    spare: Slots,
    /// Their pageable slots, each kept until its copy has run.
    draining: Slots,
    /// How many of them were used, less those whose place a new handle has taken.
    without_heirs: AtomicUsize,
}

/// One handle's staging.
#[derive(Debug)]
pub(super) struct Staging {
    own: OnceLock<Arc<Slots>>,
    /// The latest pageable slot, kept so that its build need not wait for the copy.
    last_pageable: Mutex<Option<Slot>>,
    used: AtomicBool,
    shared: Arc<Shared>,
    /// Last, since it keeps the context alive.
    gpu: Arc<Gpu>,
}

impl Staging {
    pub fn new(gpu: &Arc<Gpu>) -> Self {
        static SHARED: PerContext<Shared> = PerContext::new();
        Self {
            own: OnceLock::new(),
            last_pageable: Mutex::new(None),
            used: AtomicBool::new(false),
            shared: SHARED.of(gpu.stream.context()),
            gpu: gpu.clone(),
        }
    }

    /// Notes a use, and says whether this one follows another: of this handle, or of one that is gone
    /// and has had no heir yet. Only then is there reason to think that pinned slots will serve again.
    pub fn note_use(&self) -> bool {
        let inherit = |left: usize| left.checked_sub(1);
        self.used.swap(true, Relaxed)
            || self.shared.without_heirs.fetch_update(Relaxed, Relaxed, inherit).is_ok()
    }

    /// Gets `count` slots of `bytes` ahead, so that later transfers of this size allocate nothing.
    pub fn prepare(&self, bytes: usize, count: usize) -> Result<()> {
        drop(lock(&self.last_pageable).take());
        let ready: usize = lock(self.own()).iter().filter(|slot| slot.bytes >= bytes).count();
        for _ in ready..count {
            let Some(slot) = self.acquire(bytes)? else { break };
            lock(self.own()).push_front(slot);
        }
        Ok(())
    }

    /// A slot of at least `bytes` that the host may write.
    pub fn take(&self, bytes: usize) -> Result<Slot> {
        let mut slot: Slot = match take_from(self.own(), |slot| slot.bytes >= bytes) {
            Some(slot) => slot,
            None => self.acquire(bytes)?.map_or_else(|| Slot::pageable(&self.gpu, bytes), Ok)?,
        };
        slot.wait(&self.gpu.bind()?)?;
        Ok(slot)
    }

    pub fn give_back(&self, slot: Slot) {
        if slot.is_pinned() {
            lock(self.own()).push_back(slot);
        } else {
            let earlier: Option<Slot> = lock(&self.last_pageable).replace(slot);
            drop(earlier);
        }
    }

    /// Frees this handle's slots, and all others that are idle.
    pub fn trim(&self, bound: &Bound<'_>) {
        let own: (VecDeque<Slot>, Option<Slot>) =
            (std::mem::take(&mut lock(self.own())), lock(&self.last_pageable).take());
        drop(own);
        let is_idle = |slot: &Slot| slot.is_idle(bound);
        while take_from(&self.shared.draining, is_idle).is_some() {}
        while self.take_from_others(is_idle).is_some() {}
    }

    fn own(&self) -> &Arc<Slots> {
        self.own.get_or_init(|| {
            let own: Arc<Slots> = Arc::default();
            lock(&self.shared.of_handles).push_back(own.clone());
            own
        })
    }

    /// One more pinned slot for this handle, if that can be had.
    fn acquire(&self, bytes: usize) -> Result<Option<Slot>> {
        if bytes > MAX_SLOT_BYTES {
            return Ok(None);
        }
        let (bytes, bound) = (bytes.next_power_of_two().max(MIN_SLOT_BYTES), self.gpu.bind()?);
        let serves = |slot: &Slot| slot.bytes >= bytes && slot.is_idle(&bound);
        let mut found: Option<Slot> = take_from(&self.shared.spare, serves);
        if found.is_none() && !self.reserve(bytes) {
            found = self.take_from_others(serves);
            if found.is_none() && !self.evict_and_reserve(&bound, bytes) {
                return Ok(None);
            }
        }
        if let Some(slot) = found {
            return Ok(Some(slot.handed_to(&self.gpu)));
        }
        Slot::pinned(&self.gpu, bytes, &self.shared.pinned_bytes).map(Some).or_else(|error| {
            self.shared.pinned_bytes.fetch_sub(bytes, Relaxed);
            if is_out_of_memory(&error) { Ok(None) } else { Err(error) }
        })
    }

    fn reserve(&self, bytes: usize) -> bool {
        let add = |total: usize| Some(total + bytes).filter(|&sum| sum <= MAX_PINNED_BYTES);
        self.shared.pinned_bytes.fetch_update(Relaxed, Relaxed, add).is_ok()
    }

    /// Frees slots that are too small until `bytes` fit. The driver waits for the whole card to
    /// free one, so that is not done while another handle is waiting for a transfer.
    fn evict_and_reserve(&self, bound: &Bound<'_>, bytes: usize) -> bool {
        let is_busy = |slots: &Slots| lock(slots).iter().any(|slot| !slot.is_idle(bound));
        if self.find_in_others(|slots| is_busy(slots).then_some(())).is_some() {
            return false;
        }
        let is_small = |slot: &Slot| slot.bytes < bytes;
        while !self.reserve(bytes) {
            let evicted: Option<Slot> = take_from(self.own(), is_small)
                .or_else(|| self.take_from_others(|slot| is_small(slot) && slot.is_idle(bound)));
            if evicted.is_none() {
                return false;
            }
        }
        true
    }

    fn take_from_others(&self, wanted: impl Fn(&Slot) -> bool) -> Option<Slot> {
        self.find_in_others(|slots| take_from(slots, &wanted))
    }

    /// Looks in the spare slots, then in the other handles', going on from where it last stopped.
    fn find_in_others<T>(&self, look: impl Fn(&Slots) -> Option<T>) -> Option<T> {
        look(&self.shared.spare).or_else(|| {
            let (own, mut handles) = (self.own(), lock(&self.shared.of_handles));
            (0..handles.len()).find_map(|_| {
                handles.rotate_left(1);
                look(handles.back().filter(|slots| !Arc::ptr_eq(slots, own))?)
            })
        })
    }
}

impl Drop for Staging {
    /// Leaves the slots to the other handles, since freeing them would wait.
    fn drop(&mut self) {
        if let Some(own) = self.own.get() {
            lock(&self.shared.of_handles).retain(|slots| !Arc::ptr_eq(slots, own));
            lock(&self.shared.spare).append(&mut lock(own));
        }
        self.shared.without_heirs.fetch_add(usize::from(*self.used.get_mut()), Relaxed);
        let mut draining = lock(&self.shared.draining);
        draining.extend(lock(&self.last_pageable).take());
        let Ok(bound) = self.gpu.bind() else { return };
        while draining.front().is_some_and(|slot| slot.is_idle(&bound)) {
            draining.pop_front();
        }
    }
}
