//! Where a rebuild in one pass writes its parts: in place, or in slots that are sent as they fill.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::block::Block;
use super::driver::Gpu;
use super::lock::lock;
use super::order::Access;
use super::slot::Slot;
use super::staging::Staging;
use super::waves::{COPY_ALIGN, WaveCopy, slot_offset_for, slots_for, wave_bytes};
use crate::build::{MOST_PART_BYTES, OnePass, Plan, Sink};
use crate::error::Result;

impl Block {
    /// Lets `work` write parts of the arena that lies `shift` bytes into the block. After an error, any
    /// of them may be missing.
    pub fn write_ahead<R>(
        &mut self,
        plan: &Plan,
        shift: usize,
        work: impl FnOnce(&OnePass<'_>) -> Result<R>,
    ) -> Result<R> {
        self.reclaim();
        let (base, size): (u64, usize) = (self.address() + shift as u64, plan.size_bytes());
        assert!(shift + size <= self.len());
        if let Some(host) = self.host() {
            let (_use, sink) =
                (self.host_use()?, InPlace { start: host.wrapping_add(shift), size });
            return work(&OnePass { plan, base, sink: &sink });
        }
        let (gpu, staging) = (self.heap.card()?, self.heap.staging()?);
        let total: usize = plan.extents.iter().map(|extent| extent.written).sum();
        let slot_bytes: usize = wave_bytes(total).max(2 * MOST_PART_BYTES);
        // The rest of the build then takes these slots, and no pageable memory.
        staging.note_use();
        staging.prepare(slot_bytes, slots_for(total.div_ceil(slot_bytes), slot_bytes))?;
        let _use = self.begin(&gpu.stream, Access::Write)?;
        let sink =
            Staged { gpu, staging, arena: (base, size), slot_bytes, loads: Mutex::default() };
        let outcome: R = work(&OnePass { plan, base, sink: &sink })?;
        sink.close_last().map(|()| outcome)
    }
}

/// Memory that the host has to itself.
struct InPlace {
    start: *mut u8,
    size: usize,
}

// SAFETY: it only works out addresses.
unsafe impl Sync for InPlace {}

// SAFETY: each pointer is to its range of the block, which is borrowed exclusively and idle.
unsafe impl Sink for InPlace {
    fn claim(&self, ranges: &[Range<usize>], places: &mut Vec<*mut u8>) -> Result<usize> {
        assert!(ranges.iter().all(|range| range.end <= self.size));
        places.extend(ranges.iter().map(|range| self.start.wrapping_add(range.start)));
        Ok(0)
    }

    unsafe fn release(&self, _: usize) -> Result<()> {
        Ok(())
    }

    fn is_streamed_to(&self) -> bool {
        true
    }
}

/// Device memory, which has been ordered for the handle's stream to write.
struct Staged<'s> {
    gpu: &'s Arc<Gpu>,
    staging: &'s Staging,
    /// Its address and size.
    arena: (u64, usize),
    slot_bytes: usize,
    /// By the number of their claims. Only the last can be open, and one that has been sent is gone.
    loads: Mutex<Vec<Option<Load>>>,
}

/// A slot with a share for each pool, so that parts which follow one another leave as one copy for each.
struct Load {
    slot: Slot,
    shares: Vec<Share>,
    writers: usize,
    is_open: bool,
}

struct Share {
    copies: Vec<WaveCopy>,
    /// Bytes of the slot.
    free: Range<usize>,
}

impl Share {
    /// Where in the slot `range` would go. After a copy that it follows, that is right at its end.
    fn offset_for(&self, range: &Range<usize>) -> usize {
        slot_offset_for(range.start, self.free.start)
    }

    fn add(&mut self, range: &Range<usize>) -> usize {
        let slot_offset: usize = self.offset_for(range);
        match self.copies.last_mut() {
            _ if range.is_empty() => return self.free.start,
            Some(last) if last.range.end == range.start => last.range.end = range.end,
            _ => self.copies.push(WaveCopy { range: range.clone(), slot_offset }),
        }
        self.free.start = slot_offset + range.len();
        slot_offset
    }
}

impl Load {
    /// Shares `bytes` of the slot in proportion to `weights`, with room for `first` at the least.
    fn new(slot: Slot, bytes: usize, first: &[Range<usize>], weights: &[usize]) -> Self {
        let least = |range: &Range<usize>| range.len() + COPY_ALIGN;
        let spare: usize = bytes - first.iter().map(least).sum::<usize>();
        let (all, mut end): (usize, usize) = (weights.iter().sum::<usize>().max(1), 0);
        let share = |(range, weight): (&Range<usize>, &usize)| {
            let start: usize = end;
            end += least(range) + spare * weight / all;
            Share { copies: Vec::new(), free: start..end }
        };
        let shares: Vec<Share> = first.iter().zip(weights).map(share).collect();
        assert!(end <= slot.bytes);
        Self { slot, shares, writers: 0, is_open: true }
    }

    /// False if `ranges` do not fit.
    fn add(&mut self, ranges: &[Range<usize>], places: &mut Vec<*mut u8>) -> bool {
        let fits = |(share, range): (&Share, &Range<usize>)| {
            range.is_empty() || share.offset_for(range) + range.len() <= share.free.end
        };
        if self.shares.len() != ranges.len() || !self.shares.iter().zip(ranges).all(fits) {
            return false;
        }
        let offsets = self.shares.iter_mut().zip(ranges).map(|(share, range)| share.add(range));
        places.extend(offsets.map(|offset| self.slot.start().wrapping_add(offset)));
        self.writers += 1;
        true
    }
}

impl Staged<'_> {
    /// Changes a load, and sends it if it is then closed and no thread is writing to it.
    fn update(&self, number: usize, change: impl FnOnce(&mut Load)) -> Result<()> {
        let is_due = |load: &mut Load| {
            change(load);
            !load.is_open && load.writers == 0
        };
        let due: Option<Load> = lock(&self.loads)[number].take_if(is_due);
        let Some(Load { mut slot, shares, .. }) = due else { return Ok(()) };
        let copies = shares.iter().flat_map(|share| &share.copies);
        // SAFETY: `claim` checked the ranges. Each claim on them has been released, so every byte is
        // written.
        unsafe { slot.send(&self.gpu.bind()?, copies, self.arena.0) }?;
        self.staging.give_back(slot);
        Ok(())
    }

    fn close_last(&self) -> Result<()> {
        let last: Option<usize> = lock(&self.loads).len().checked_sub(1);
        last.map_or(Ok(()), |last| self.update(last, |load| load.is_open = false))
    }
}

// SAFETY: each pointer is to bytes of a slot that no other claim has, and the slot stays until all of
// its claims are released.
unsafe impl Sink for Staged<'_> {
    fn claim(&self, ranges: &[Range<usize>], places: &mut Vec<*mut u8>) -> Result<usize> {
        assert!(ranges.iter().all(|range| range.end <= self.arena.1));
        let mut weights: Vec<usize> = Vec::new();
        {
            let mut loads = lock(&self.loads);
            if let Some(last) = loads.last_mut().and_then(Option::as_mut) {
                if last.add(ranges, places) {
                    return Ok(loads.len() - 1);
                }
                let used =
                    |share: &Share| share.copies.iter().map(|copy| copy.range.len()).sum::<usize>();
                weights.extend(last.shares.iter().map(used));
            }
        }
        self.close_last()?;
        weights.resize(ranges.len(), 0);
        weights.iter_mut().zip(ranges).for_each(|(weight, range)| *weight += range.len());
        let slot: Slot = self.staging.take(self.slot_bytes)?;
        let mut load = Load::new(slot, self.slot_bytes, ranges, &weights);
        assert!(load.add(ranges, places));
        let mut loads = lock(&self.loads);
        loads.push(Some(load));
        Ok(loads.len() - 1)
    }

    unsafe fn release(&self, claim: usize) -> Result<()> {
        self.update(claim, |load| load.writers -= 1)
    }

    fn is_streamed_to(&self) -> bool {
        false
    }
}
