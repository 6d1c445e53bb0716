//! The host's copy of a `Device` arena's rows, which lets a patch check its places without waiting.

use std::ops::Range;
use std::sync::Arc;

use crate::build::{COUNTER_BYTES, Plan};
use crate::gpu::{Copies, Piece};
use crate::validate::{ERRORS_OFFSET, bytes_taken};

/// Fetching this much takes about as long as `PATCHES_BEFORE_COPYING` waits.
const MOST_BYTES: usize = 1 << 20;
const LEAST_SPARE_BYTES: usize = 4 << 10;
/// So an arena that kernels write at every step never pays for a copy.
const PATCHES_BEFORE_COPYING: usize = 4;

/// Any write but a patch's ends it.
#[derive(Clone, Debug, Default)]
pub(super) struct Mirror {
    /// Since the last such write.
    patches: usize,
    pub copy: Option<Arc<Parts>>,
}

/// Parts of the arena with their offsets, in order.
#[derive(Clone, Debug)]
pub(super) struct Parts(Vec<(usize, Vec<u8>)>);

/// The parts to copy of an arena with these `counters`: the root, each pool whose elements hold rows,
/// and the counters. `None` if it is to have no copy.
pub(super) fn parts_to_copy(plan: &Plan, counters: &[u8]) -> Option<Vec<Range<usize>>> {
    // Reporting an error writes to its counters, which a copy would miss.
    let has_error = |pool: &[u8]| pool[ERRORS_OFFSET..].iter().any(|&byte| byte != 0);
    if counters.chunks_exact(COUNTER_BYTES).any(has_error) {
        return None;
    }
    let part = |pool: usize| {
        let (extent, taken) = (plan.extents[pool], bytes_taken(plan, pool, counters));
        // The rest of the pool may be vast, and is fetched if rows ever reach it.
        extent.offset..extent.offset + extent.bytes.min(taken + taken / 2 + LEAST_SPARE_BYTES)
    };
    let ranges: Vec<Range<usize>> = (0..plan.extents.len())
        .filter(|&pool| pool == 0 || plan.schema.pools[pool].child_pools > 0)
        .map(part)
        .chain(plan.counters.map(|first| first..plan.size_bytes()))
        .filter(|range| !range.is_empty())
        .collect();
    (ranges.iter().map(Range::len).sum::<usize>() <= MOST_BYTES).then_some(ranges)
}

impl Mirror {
    pub fn is_due(&self) -> bool {
        self.patches == PATCHES_BEFORE_COPYING && self.copy.is_none()
    }

    /// Takes `bytes`, which are those of `ranges`, end to end.
    pub fn keep(&mut self, ranges: &[Range<usize>], mut bytes: &[u8]) {
        let part = |range: &Range<usize>| {
            (range.start, bytes.split_off(..range.len()).unwrap_or_default().to_vec())
        };
        self.copy = Some(Arc::new(Parts(ranges.iter().map(part).collect())));
    }

    /// Makes the copies that a patch has made in the arena.
    pub fn follow(&mut self, rounds: &[Vec<Copies<'_>>]) {
        self.patches += 1;
        let Some(parts) = self.copy.as_mut().map(Arc::make_mut) else { return };
        let is_whole: bool = rounds.iter().flatten().all(|Copies { source, pieces }| {
            pieces.iter().all(|piece| parts.write(source.as_deref(), piece).is_some())
        });
        if !is_whole {
            *self = Self::default();
        }
    }
}

impl Parts {
    /// Those bytes of the arena, if all of them are here.
    #[inline]
    pub fn get(&self, range: Range<usize>) -> Option<&[u8]> {
        if range.is_empty() {
            return Some(&[]);
        }
        let (start, bytes) = &self.0[self.last_before(range.end)?];
        bytes.get(range.start.checked_sub(*start)?..range.end - start)
    }

    #[inline]
    fn last_before(&self, end: usize) -> Option<usize> {
        self.0.partition_point(|part| part.0 < end).checked_sub(1)
    }

    /// `None` if the piece lands here only in part, or comes from bytes that are not here.
    fn write(&mut self, source: Option<&[u8]>, Piece { from, to, bytes }: Piece) -> Option<()> {
        let Some(index) = self.last_before(to + bytes) else { return Some(()) };
        let (start, part): &mut (usize, Vec<u8>) = &mut self.0[index];
        let (start, end): (usize, usize) = (*start, *start + part.len());
        if to >= end {
            return Some(());
        }
        let inside = |first: usize| {
            (first >= start && first + bytes <= end).then(|| first - start..first - start + bytes)
        };
        match source {
            Some(source) => part[inside(to)?].copy_from_slice(&source[from..from + bytes]),
            None => part.copy_within(inside(from)?, inside(to)?.start),
        }
        Some(())
    }
}
