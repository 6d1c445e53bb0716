//! Groups a schedule's tasks into waves. A wave fills one slot, and leaves it in a copy for each pool.

use std::ops::Range;

use super::staging::{MAX_SLOT_BYTES, MIN_SLOT_BYTES};
use crate::build::{Blank, Schedule};
use crate::schema::POOL_ALIGN;

/// The slots of waves that are being packed take at most this.
const OPEN_BYTES: usize = 32 << 20;
/// Smaller copies do not reach the speed of the bus.
const MIN_WAVE_BYTES: usize = 512 << 10;
/// A copy's two ends agree in these low bits of their addresses.
pub(super) const COPY_ALIGN: usize = 128;
/// So many copies take no longer than a launch.
pub(super) const FEW_COPIES: usize = 8;
/// The driver takes about 0.2 ms to queue so many.
const MANY_COPIES: usize = 64;

pub(crate) struct WaveCopy {
    /// Bytes of the arena.
    pub range: Range<usize>,
    pub slot_offset: usize,
}

/// The first offset in a slot, from `free` on, that suits a copy to `arena_offset`.
pub(super) fn slot_offset_for(arena_offset: usize, free: usize) -> usize {
    free + arena_offset.wrapping_sub(free) % COPY_ALIGN
}

pub(super) struct Wave {
    pub tasks: Range<usize>,
    /// Sorted by range.
    pub copies: Vec<WaveCopy>,
    /// Small gaps between pools, which travel as zeros to join copies and spare a fill.
    pub gaps: Vec<Range<usize>>,
    pub bytes: usize,
}

pub(super) struct Waves {
    pub waves: Vec<Wave>,
    /// The blanks that no wave carries.
    pub blanks: Vec<Blank>,
}

/// A small part of the whole, so that little is left to copy when packing ends.
pub(super) fn wave_bytes(total: usize) -> usize {
    let most: usize = if total < 256 << 20 { MAX_SLOT_BYTES / 2 } else { MAX_SLOT_BYTES };
    (total / 16).next_power_of_two().clamp(MIN_WAVE_BYTES, most)
}

/// How many waves may be packed at once.
pub(super) fn open_waves(slot_bytes: usize) -> usize {
    (OPEN_BYTES / slot_bytes.next_power_of_two()).min(8)
}

/// One slot more than may be open keeps the copy engine busy.
pub(super) fn slots_for(waves: usize, slot_bytes: usize) -> usize {
    waves.min(open_waves(slot_bytes)) + 1
}

/// The staging that an upload of `total` bytes settles at.
pub(super) fn ring_bytes(total: usize) -> usize {
    let slot: usize = wave_bytes(total).min(total.next_power_of_two()).max(MIN_SLOT_BYTES);
    slot * slots_for(total.div_ceil(slot), slot)
}

impl Waves {
    pub fn of(schedule: &Schedule<'_, '_>, wave_bytes: usize) -> Self {
        let mut all = Self { waves: Vec::new(), blanks: schedule.blanks().collect() };
        let (mut first, mut bytes): (usize, usize) = (0, 0);
        for task in 0..schedule.len() {
            let most: usize =
                schedule.spans(task).map(|span| span.bytes + COPY_ALIGN + POOL_ALIGN).sum();
            if bytes + most > wave_bytes && task > first {
                all.add(schedule, first..task);
                (first, bytes) = (task, 0);
            }
            bytes += most;
        }
        all.add(schedule, first..schedule.len());
        all.blanks.retain(|blank| !blank.range.is_empty());
        all
    }

    /// Whether a launch for each wave would spare enough calls to be worth compiling its kernel.
    pub fn have_many_copies(&self) -> bool {
        let copies: usize = self.waves.iter().map(|wave| wave.copies.len()).sum();
        copies > MANY_COPIES + FEW_COPIES * self.waves.len()
    }

    fn add(&mut self, schedule: &Schedule<'_, '_>, tasks: Range<usize>) {
        let mut ranges: Vec<Range<usize>> = Vec::new();
        // A pool's spans mostly follow one another, so joining them first leaves few to sort.
        let mut latest: Vec<usize> = vec![usize::MAX; schedule.planned.plan.extents.len()];
        for span in tasks.clone().flat_map(|task| schedule.spans(task)) {
            let start: usize = schedule.offset_of(span);
            match ranges.get_mut(latest[span.pool]) {
                Some(range) if range.end == start => range.end += span.bytes,
                _ => {
                    latest[span.pool] = ranges.len();
                    ranges.push(start..start + span.bytes);
                }
            }
        }
        ranges.sort_unstable_by_key(|range| range.start);
        let mut wave = Wave { tasks, copies: Vec::new(), gaps: Vec::new(), bytes: 0 };
        for mut range in ranges {
            if let Some(gap) = self.take_gap_at(range.end) {
                range.end = gap.end;
                wave.gaps.push(gap);
            }
            match wave.copies.last_mut() {
                Some(last) if last.range.end == range.start => last.range.end = range.end,
                _ => {
                    wave.bytes = slot_offset_for(range.start, wave.bytes);
                    wave.copies.push(WaveCopy { range: range.clone(), slot_offset: wave.bytes });
                }
            }
            wave.bytes += range.len();
        }
        self.waves.push(wave);
    }

    fn take_gap_at(&mut self, offset: usize) -> Option<Range<usize>> {
        let index: usize =
            self.blanks.binary_search_by_key(&offset, |blank| blank.range.start).ok()?;
        let blank: &mut Blank = &mut self.blanks[index];
        (!blank.any_bytes && blank.range.len() < POOL_ALIGN)
            .then(|| std::mem::replace(&mut blank.range, offset..offset))
    }
}

impl Wave {
    /// Where a byte of the arena that this wave carries lies in its slot.
    pub fn slot_offset(&self, offset: usize) -> usize {
        let copy: &WaveCopy =
            &self.copies[self.copies.partition_point(|copy| copy.range.end <= offset)];
        copy.slot_offset + (offset - copy.range.start)
    }
}
