//! Moves plain bytes between a block and the host.

use std::mem::MaybeUninit;
use std::sync::Mutex;

use rayon::prelude::*;

use super::block::Block;
use super::driver::{Bound, call};
use super::lock::lock;
use super::order::Access;
use super::slot::Slot;
use super::waves::{WaveCopy, slots_for, wave_bytes};
use crate::error::Result;
use crate::layout::pass::{HUGE_PAGE, copy_in_parallel};

/// Up to this size, the driver's own staging is as fast as ours.
const DIRECT_BYTES: usize = 256 << 10;
const MAX_LANES: usize = 16;

impl Block {
    /// Fills `to` from `offset` on, after all work on the block. Those bytes must be initialised.
    pub fn read(&self, offset: usize, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        assert!(offset <= self.len() && to.len() <= self.len() - offset);
        if to.is_empty() {
            return Ok(());
        }
        if let Some(host) = self.host() {
            let _use = self.host_use()?;
            // SAFETY: the range is in the block, and nothing writes it while `self` is borrowed.
            copy_in_parallel(unsafe { std::slice::from_raw_parts(host.add(offset), to.len()) }, to);
            return Ok(());
        }
        let (gpu, from) = (self.heap.card()?, self.address() + offset as u64);
        let _use = self.begin(&gpu.stream, Access::Transfer)?;
        if to.len() > DIRECT_BYTES {
            return self.read_through_slots(from, to);
        }
        let bound: Bound<'_> = gpu.bind()?;
        // SAFETY: both ranges are valid, and the copy has ended before `to` is given back.
        unsafe {
            call!(
                bound,
                cuMemcpyDtoHAsync_v2(
                    to.as_mut_ptr().cast(),
                    from,
                    to.len(),
                    gpu.stream.cu_stream()
                )
            )
        }?;
        bound.wait_for_copy(&gpu.stream)
    }

    /// Each lane fetches a chunk into its own slot and copies it out. A chunk is a huge page, so no
    /// two threads fault on the same fresh one, which each of them would clear.
    fn read_through_slots(&self, from: u64, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        let (gpu, staging) = (self.heap.card()?, self.heap.staging()?);
        let step: usize = (to.len() / 8).next_power_of_two().clamp(DIRECT_BYTES, HUGE_PAGE);
        let lanes: usize =
            to.len().div_ceil(HUGE_PAGE / 4).min(rayon::current_num_threads()).min(MAX_LANES);
        staging.prepare(step, lanes)?;
        let chunks = Mutex::new(to.chunks_mut(step).zip((from..).step_by(step)));
        (0..lanes).into_par_iter().try_for_each(|_| {
            let mut slot: Slot = staging.take(step)?;
            let (bound, start, stream) = (gpu.bind()?, slot.start(), gpu.stream.cu_stream());
            for (chunk, address) in std::iter::from_fn(|| lock(&chunks).next()) {
                let len: usize = chunk.len();
                // SAFETY: the chunk is in the block and fits the slot, which outlives the transfer.
                slot.transfer(&bound, || unsafe {
                    call!(bound, cuMemcpyDtoHAsync_v2(start.cast(), address, len, stream))
                })?;
                // Takes the page fault while the copy is in flight.
                chunk[0].write(0);
                slot.wait(&bound)?;
                // SAFETY: the transfer has written that much of the slot.
                unsafe { start.copy_to_nonoverlapping(chunk.as_mut_ptr().cast(), len) };
            }
            staging.give_back(slot);
            Ok(())
        })
    }

    /// Stores `from` at `offset`, after all work on the block. It may return before the copy runs.
    pub fn write(&mut self, offset: usize, from: &[u8]) -> Result<()> {
        self.write_joined(offset, &[from])
    }

    /// The same for `parts`, end to end.
    pub fn write_joined(&mut self, offset: usize, parts: &[&[u8]]) -> Result<()> {
        let len: usize = parts.iter().map(|part| part.len()).sum();
        assert!(offset <= self.len() && len <= self.len() - offset);
        self.reclaim();
        let (mut part, mut later): (&[u8], _) = (&[], parts.iter());
        let mut fill = |mut to: &mut [MaybeUninit<u8>]| {
            while !to.is_empty() {
                if part.is_empty() {
                    part = later.next().expect("the parts have that many bytes");
                }
                let (now, next): (&[u8], &[u8]) = part.split_at(part.len().min(to.len()));
                let (filled, left) = to.split_at_mut(now.len());
                copy_in_parallel(now, filled);
                (part, to) = (next, left);
            }
        };
        if len == 0 {
            return Ok(());
        }
        if let Some(host) = self.host() {
            let _use = self.host_use()?;
            // SAFETY: the range is in the block, which is borrowed exclusively.
            fill(unsafe { std::slice::from_raw_parts_mut(host.add(offset).cast(), len) });
            return Ok(());
        }
        let (gpu, staging) = (self.heap.card()?, self.heap.staging()?);
        gpu.bind()?.refuse_capture(&gpu.stream, "a copy from the host")?;
        let step: usize = wave_bytes(len).min(len);
        staging.prepare(step, slots_for(len.div_ceil(step), step))?;
        let _use = self.begin(&gpu.stream, Access::Write)?;
        for done in (0..len).step_by(step) {
            let copy = WaveCopy { range: done..len.min(done + step), slot_offset: 0 };
            let mut slot: Slot = staging.take(step)?;
            // SAFETY: the slot is idle, ours, and at least that long.
            fill(unsafe { std::slice::from_raw_parts_mut(slot.start().cast(), copy.range.len()) });
            // SAFETY: those bytes are now written, and their place is in the block, whose use has begun.
            unsafe { slot.send(&gpu.bind()?, [&copy], self.address() + offset as u64) }?;
            staging.give_back(slot);
        }
        Ok(())
    }
}
