//! Moves plain bytes between a block and the host.

use std::collections::VecDeque;
use std::mem::MaybeUninit;

use super::driver::{Bound, call};
use super::staging::Slot;
use super::waves::{slots_for, wave_bytes};
use super::{Access, Block};
use crate::error::Result;
use crate::layout::pass::copy_in_parallel;

/// Up to this size, the driver's own staging is as fast as ours.
const DIRECT_BYTES: usize = 256 << 10;
const READS_IN_FLIGHT: usize = 3;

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
        bound.wait_for_stream(&gpu.stream).inspect_err(|_| drop(bound.wait_for_everything()))
    }

    fn read_through_slots(&self, from: u64, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        let (gpu, staging) = (self.heap.card()?, &self.heap.staging);
        let step: usize = wave_bytes(to.len()).min(to.len());
        staging.prepare(gpu, step, to.len().div_ceil(step).min(READS_IN_FLIGHT))?;
        let mut chunks = to.chunks_mut(step).zip((from..).step_by(step));
        let mut in_flight: VecDeque<(Slot, &mut [MaybeUninit<u8>])> = VecDeque::new();
        loop {
            for (chunk, address) in chunks.by_ref().take(READS_IN_FLIGHT - in_flight.len()) {
                let mut slot: Slot = staging.take(gpu, step)?;
                let (bound, start) = (gpu.bind()?, slot.start());
                // SAFETY: the chunk is in the block and fits the slot, which outlives the transfer.
                slot.transfer(bound, || unsafe {
                    call!(
                        bound,
                        cuMemcpyDtoHAsync_v2(
                            start.cast(),
                            address,
                            chunk.len(),
                            gpu.stream.cu_stream()
                        )
                    )
                })?;
                in_flight.push_back((slot, chunk));
            }
            let Some((mut slot, chunk)) = in_flight.pop_front() else { return Ok(()) };
            slot.wait(gpu.bind()?)?;
            // SAFETY: the transfer has written that much of the slot.
            copy_in_parallel(
                unsafe { std::slice::from_raw_parts(slot.start(), chunk.len()) },
                chunk,
            );
            staging.give_back(slot);
        }
    }

    /// Stores `from` at `offset`, after all work on the block. It may return before the copy runs.
    pub fn write(&mut self, offset: usize, from: &[u8]) -> Result<()> {
        assert!(offset <= self.len() && from.len() <= self.len() - offset);
        self.reclaim();
        if from.is_empty() {
            return Ok(());
        }
        if let Some(host) = self.host() {
            let _use = self.host_use()?;
            // SAFETY: the range is in the block, which is borrowed exclusively.
            copy_in_parallel(from, unsafe {
                std::slice::from_raw_parts_mut(host.add(offset).cast(), from.len())
            });
            return Ok(());
        }
        let (gpu, staging) = (self.heap.card()?, &self.heap.staging);
        gpu.bind()?.refuse_capture(&gpu.stream, "a copy from the host")?;
        let step: usize = wave_bytes(from.len()).min(from.len());
        staging.prepare(gpu, step, slots_for(from.len().div_ceil(step)))?;
        let _use = self.begin(&gpu.stream, Access::Write)?;
        for (chunk, address) in
            from.chunks(step).zip((self.address() + offset as u64..).step_by(step))
        {
            let mut slot: Slot = staging.take(gpu, step)?;
            let start: *mut u8 = slot.start();
            // SAFETY: the slot is idle, ours, and at least that long.
            copy_in_parallel(chunk, unsafe {
                std::slice::from_raw_parts_mut(start.cast(), chunk.len())
            });
            let bound: Bound<'_> = gpu.bind()?;
            // SAFETY: the chunk's place is in the block, and the slot outlives the transfer.
            slot.transfer(bound, || unsafe {
                call!(
                    bound,
                    cuMemcpyHtoDAsync_v2(
                        address,
                        start.cast(),
                        chunk.len(),
                        gpu.stream.cu_stream()
                    )
                )
            })?;
            staging.give_back(slot);
        }
        Ok(())
    }
}
