//! The launches of a grouping, and the grouping of values whose keys lie in another buffer.

use super::job::{KEYS_APART, job_for};
use super::steps::Steps;
use crate::error::Result;
use crate::gpu::params::{
    BUCKET_THREADS, DIGIT_THREADS, ROW_THREADS, RowJob, TALLY_THREADS, TILE_ENTRIES, grid,
    in_blocks_of,
};
use crate::gpu::pools::Pools;
use crate::gpu::span::Span;
use crate::schema::Scalar;

/// With more, even keys leave many buckets larger than a tile, and rounds are no slower.
const MOST_BUCKETED_TILES: u64 = BUCKET_THREADS * 3 / 4;

impl Pools<'_> {
    /// Queues the work that makes this `Vec` of `Vec`s hold `rows` rows, each with the `values` whose
    /// key is its number. It has room for all of those, and they hold no rows.
    pub fn group(
        &self,
        rows: u64,
        (keys, key): (&Span<'_>, Scalar),
        values: &Span<'_>,
    ) -> Result<()> {
        let (count, key_bytes): (usize, u64) = (keys.bytes / key.size(), key.size() as u64);
        let mut job: RowJob = job_for(self, rows, Some(count as u64))?;
        let from: u64 = self.scope.readable(values, count * job.elements.stride as usize);
        let form = &mut job.source.level.form;
        (form.pool, form.stride, form.longest) =
            (self.scope.readable(keys, 0), key_bytes, count as u64);
        assert!(count == 0 || form.pool.is_multiple_of(key_bytes));
        assert_eq!(self.schema().pools.len(), 3);
        (job.other.level.form.pool, job.other_role, job.most) = (from, KEYS_APART, rows);
        job.word = 1 << (from | job.elements.stride | 16).trailing_zeros();
        let mut steps = Steps::new(self.scope, (job, key), (rows, count as u64), 0)?;
        plan_grouping(&mut steps)?;
        // SAFETY: the spans keep both buffers ordered, there is a value for each key, and `job_for`
        // checked the result.
        unsafe { steps.run() }
    }
}

pub(super) fn plan_grouping(steps: &mut Steps<'_>) -> Result<()> {
    let key_bits: u32 = steps.rows.next_power_of_two().ilog2();
    let tiles: u64 = steps.elements.div_ceil(TILE_ENTRIES).max(1);
    let bucket_bits: u32 = BUCKET_THREADS.ilog2();
    match (bucket_bits..=2 * bucket_bits).contains(&key_bits) && tiles <= MOST_BUCKETED_TILES {
        true => plan_buckets(steps, key_bits - bucket_bits, tiles),
        false => plan_rounds(steps, key_bits.min(8 * steps.number.size() as u32), tiles),
    }
}

/// As `buckets.cu` does it.
fn plan_buckets(steps: &mut Steps<'_>, low_bits: u32, tiles: u64) -> Result<()> {
    let buckets: u64 = steps.rows.div_ceil(1 << low_bits);
    let most_parts: u64 = buckets + tiles;
    steps.take_counters(BUCKET_THREADS)?;
    for buffer in &mut steps.job.items {
        *buffer = steps.scope.take(steps.elements, 4)?.address;
    }
    steps.job.parts = steps.scope.take((tiles + most_parts) * BUCKET_THREADS, 4)?.address;
    (steps.job.most_items, steps.job.digit_bits) = (tiles, low_bits.into());
    steps.launch("split_tiles", "", grid(tiles, BUCKET_THREADS));
    steps.launch("fill_buckets", "", grid(BUCKET_THREADS, BUCKET_THREADS));
    // Mostly it finds nothing to join, which few blocks do soonest.
    steps.launch("join_buckets", "", grid(BUCKET_THREADS / 2, BUCKET_THREADS));
    Ok(())
}

/// The rounds of a radix sort, and then a search for each row.
fn plan_rounds(steps: &mut Steps<'_>, key_bits: u32, tiles: u64) -> Result<()> {
    let rounds: u32 = key_bits.div_ceil(DIGIT_THREADS.ilog2()).max(1);
    let digit_bits: u32 = key_bits.div_ceil(rounds);
    let mut buffers: [u64; 2] = [0; 2];
    for buffer in buffers.iter_mut().take(rounds as usize - 1) {
        *buffer = steps.scope.take(steps.elements, 8)?.address;
    }
    if steps.job.other_role == KEYS_APART {
        steps.job.lengths = steps.scope.take(steps.elements, 4)?.address;
    }
    steps.job.parts = steps.scope.take((tiles + 1) << digit_bits, 4)?.address;
    (steps.job.most_items, steps.job.digit_bits) = (tiles, digit_bits.into());
    let block_for_each_tile = in_blocks_of(DIGIT_THREADS, tiles * DIGIT_THREADS);
    for round in 0..rounds {
        let to: u64 = if round + 1 < rounds { buffers[round as usize % 2] } else { 0 };
        (steps.job.round, steps.job.items) = (round.into(), [steps.job.items[1], to]);
        steps.launch("count_digits", "", block_for_each_tile);
        steps.untyped("sum_digits", grid(1 << digit_bits, TALLY_THREADS));
        steps.launch("scatter_digits", "", block_for_each_tile);
    }
    // A warp lays out 31 rows.
    let warps: u64 = steps.rows.div_ceil(31).max(1 << 9);
    steps.launch("lay_out_groups", "", in_blocks_of(ROW_THREADS, 32 * warps));
    Ok(())
}
