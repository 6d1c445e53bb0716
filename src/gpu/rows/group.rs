//! The launches of a grouping: the rounds of a radix sort, and then a search for each row.

use super::steps::Steps;
use crate::error::Result;
use crate::gpu::params::{
    DIGIT_THREADS, ROW_THREADS, TALLY_THREADS, TILE_ENTRIES, grid, in_blocks_of,
};

pub(super) fn plan_grouping(steps: &mut Steps<'_>) -> Result<()> {
    let key_bits: u32 = steps.rows.next_power_of_two().ilog2().min(8 * steps.number.size() as u32);
    let rounds: u32 = key_bits.div_ceil(DIGIT_THREADS.ilog2()).max(1);
    let (digit_bits, tiles) = (key_bits.div_ceil(rounds), steps.elements.div_ceil(TILE_ENTRIES));
    let mut buffers: [u64; 2] = [0; 2];
    for buffer in buffers.iter_mut().take(rounds as usize - 1) {
        *buffer = steps.scope.take(steps.elements, 8)?.address;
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
