//! The launches of a sort, whose result's lengths have been summed.

use super::steps::Steps;
use crate::error::Result;
use crate::gpu::params::{
    CHUNK_LENGTH, MOST_PICKED, MOST_THREAD_ITEMS, SORT_THREADS, THREAD_ITEM_BYTES, THREAD_ROW, grid,
};

/// A few times the blocks that a large card runs at once.
const MOST_BLOCKS: u64 = 1 << 12;

pub(super) fn plan_sort(steps: &mut Steps<'_>) -> Result<()> {
    // As `Sorted` in `sort.cu`: plain numbers need no places.
    let item_bytes: u64 = steps.item_bytes() / if steps.is_plain() == [true; 2] { 2 } else { 1 };
    steps.job.lists[0] = steps.take_list(THREAD_ROW, CHUNK_LENGTH)?;
    if steps.job.most <= MOST_PICKED {
        steps.job.most_items = 2 * steps.elements.div_ceil(CHUNK_LENGTH) * steps.job.most;
        steps.job.items[0] = steps.scope.take(steps.job.most_items, item_bytes)?.address;
        steps.for_each_row("sort_short", "");
        steps.finish_with_chunks("pick_first", "");
        return Ok(());
    }
    let thread_items: u64 = MOST_THREAD_ITEMS.min(THREAD_ITEM_BYTES / item_bytes);
    let (tile, longest) = (SORT_THREADS * thread_items, steps.job.source.level.form.longest);
    let rounds: u32 = longest.div_ceil(tile).next_power_of_two().ilog2();
    steps.job.lists[1] = steps.take_list(32 * thread_items, tile)?;
    steps.job.most_items = steps.elements;
    for buffer in 0..rounds.min(2) as usize {
        steps.job.items[buffer] = steps.scope.take(steps.elements, item_bytes)?.address;
    }
    steps.for_each_row("sort_short", "");
    steps.finish_with_chunks("sort_by_warps", "");
    let blocks: u64 = MOST_BLOCKS.min(32 * steps.most_warps() / SORT_THREADS);
    let config = grid(steps.job.lists[1].capacity.min(blocks), SORT_THREADS);
    steps.launch("sort_by_blocks", "", config);
    for round in 0..rounds {
        steps.job.round = round.into();
        steps.launch("merge_runs", "", config);
    }
    Ok(())
}
