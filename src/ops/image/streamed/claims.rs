//! Finds rows that overlap, in a fixed amount of memory.
//!
//! Rows that come in the order of their addresses cannot overlap. Those of any other pool are marked
//! in a bitmap by further walks, each of which covers as much of those pools as the bitmap can.

use std::collections::VecDeque;
use std::ops::Range;

use crate::build::Plan;
use crate::validate::{Stretch, claim_bits, claim_unit};

const MOST_BITS: usize = 8 * (16 << 20);

struct PoolClaims {
    offset: usize,
    stride: usize,
    /// Every row starts and ends at a multiple of this.
    unit: usize,
    units: usize,
    /// Rows that take more than the pool has must overlap. That bounds a walk, even on a cycle.
    unclaimed_bytes: usize,
    /// Where the latest row ended.
    end: usize,
    is_in_order: bool,
    /// The units that this walk marks, and the bit of the first.
    window: Range<usize>,
    first_bit: usize,
}

pub struct Claims {
    pools: Vec<PoolClaims>,
    bits: Vec<u64>,
    /// The units of each pool that no walk has marked. It is `None` during the first.
    unmarked: Option<VecDeque<(usize, Range<usize>)>>,
    most_bits: usize,
}

impl Claims {
    pub fn new(plan: &Plan) -> Self {
        let pools = plan.schema.pools.iter().zip(&*plan.extents).map(|(pool, extent)| PoolClaims {
            offset: extent.offset,
            stride: pool.stride,
            unit: claim_unit(pool),
            units: extent.bytes / claim_unit(pool),
            unclaimed_bytes: extent.bytes,
            end: 0,
            is_in_order: true,
            window: 0..0,
            first_bit: 0,
        });
        Self { pools: pools.collect(), bits: Vec::new(), unmarked: None, most_bits: MOST_BITS }
    }

    /// Claims a row that is not empty, unless this walk can tell that it overlaps another.
    #[inline]
    pub fn take(&mut self, row: Stretch) -> bool {
        let pool: &mut PoolClaims = &mut self.pools[row.pool];
        let (start, bytes) = (row.offset - pool.offset, row.len * pool.stride);
        let Some(left) = pool.unclaimed_bytes.checked_sub(bytes) else { return false };
        pool.is_in_order &= start >= pool.end;
        (pool.unclaimed_bytes, pool.end) = (left, start + bytes);
        if pool.window.is_empty() {
            return true;
        }
        let bit = |byte: usize| -> usize {
            (byte / pool.unit).clamp(pool.window.start, pool.window.end) - pool.window.start
                + pool.first_bit
        };
        let bits: Range<usize> = bit(start)..bit(start + bytes);
        bits.is_empty() || claim_bits(&mut self.bits, bits)
    }

    /// Ends a walk, and says whether another is needed.
    pub fn next_walk(&mut self) -> bool {
        let unmarked = self.unmarked.get_or_insert_with(|| {
            let pools = self.pools.iter().enumerate().filter(|(_, pool)| !pool.is_in_order);
            pools.map(|(index, pool)| (index, 0..pool.units)).collect()
        });
        for pool in &mut self.pools {
            (pool.window, pool.unclaimed_bytes) = (0..0, pool.units * pool.unit);
        }
        let mut bits: usize = 0;
        while bits < self.most_bits
            && let Some((pool, units)) = unmarked.pop_front()
        {
            let end: usize = units.end.min(units.start + self.most_bits - bits);
            (self.pools[pool].window, self.pools[pool].first_bit) = (units.start..end, bits);
            bits += end - units.start;
            if end < units.end {
                unmarked.push_front((pool, end..units.end));
            }
        }
        self.bits.clear();
        self.bits.resize(bits.div_ceil(64), 0);
        bits > 0
    }
}

#[cfg(test)]
mod tests {
    use super::{Claims, Plan, Stretch};

    #[test]
    fn a_bitmap_smaller_than_the_pools_finds_just_the_overlaps() {
        let plan = Plan::of(&(vec![0u32; 150], vec![0u8; 90])).unwrap();
        let (mut random, mut outcomes) = (fastrand::Rng::with_seed(1), [0, 0]);
        for _ in 0..2000 {
            let rows = Vec::from_iter((0..6).map(|_| {
                let (pool, len) = (random.usize(1..3), random.usize(1..20));
                (pool, random.usize(..=plan.extents[pool].count - len), len)
            }));
            let are_apart = rows.iter().enumerate().all(|(index, a)| {
                rows[..index].iter().all(|b| a.0 != b.0 || a.1 + a.2 <= b.1 || b.1 + b.2 <= a.1)
            });
            let mut claims = Claims { most_bits: 70, ..Claims::new(&plan) };
            let is_accepted = loop {
                let is_clear = rows.iter().all(|&(pool, first, len)| {
                    let offset = plan.extents[pool].offset + first * plan.schema.pools[pool].stride;
                    claims.take(Stretch { pool, offset, len })
                });
                if !is_clear || !claims.next_walk() {
                    break is_clear;
                }
            };
            assert_eq!(is_accepted, are_apart, "{rows:?}");
            outcomes[usize::from(are_apart)] += 1;
        }
        assert!(outcomes.iter().all(|&count| count > 200), "{outcomes:?}");
    }
}
