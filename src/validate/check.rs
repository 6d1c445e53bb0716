//! Decides whether an arena holds a valid value, in time linear in its size.
//!
//! A quick parallel pass joins neighbouring rows and says only yes or no. After a no, one thread
//! goes row by row to find the first fault and name it.

use std::ops::Range;

use rayon::prelude::*;

use super::keys::{check_keys, check_order};
use super::walk::{
    FoundRow, Stretch, Verdict, check_depth, check_start, for_each_row, for_each_row_of_part, scan,
};
use crate::error::Result;
use crate::layout::pass::ArenaBytes;
use crate::schema::{Pool, Segment};

/// About this many bytes of elements make one task.
const TASK_BYTES: usize = 256 << 10;

pub(crate) fn check(arena: &ArenaBytes) -> Result<()> {
    if !is_valid(arena) {
        find_fault(arena)?;
    }
    check_keys(arena)
}

fn is_valid(arena: &ArenaBytes) -> bool {
    let pools = &arena.schema.pools;
    let mut claimed: Vec<Vec<Range<usize>>> = vec![Vec::new(); pools.len()];
    // Rows that take more than their pool has must overlap. That bounds the work, even on a cycle.
    let mut unclaimed: Vec<usize> = arena.extents.iter().map(|extent| extent.bytes).collect();
    let mut level: Vec<Stretch> = vec![Stretch { pool: 0, offset: 0, len: 1 }];
    let mut depth: usize = 0;
    while !level.is_empty() {
        let found: Option<Vec<Vec<Stretch>>> = match &into_tasks(arena, &level)[..] {
            [task] => scan_task(arena, task, depth).map(|rows| vec![rows]),
            tasks => tasks.par_iter().map(|task| scan_task(arena, task, depth)).collect(),
        };
        let Some(found) = found else { return false };
        level.clear();
        for rows in found.into_iter().flatten() {
            let bytes: usize = rows.len * pools[rows.pool].stride;
            let Some(left) = unclaimed[rows.pool].checked_sub(bytes) else { return false };
            unclaimed[rows.pool] = left;
            claimed[rows.pool].push(rows.offset..rows.offset + bytes);
            if pools[rows.pool].is_text() || pools[rows.pool].needs_check() {
                level.push(rows);
            }
        }
        depth += 1;
    }
    claimed.iter().enumerate().all(|(pool, ranges)| {
        ranges.windows(2).all(|pair| pair[0].end <= pair[1].start) || {
            let mut claims = Claims::new(arena, pool);
            ranges.iter().all(|range| claims.take(range.clone()))
        }
    })
}

fn into_tasks(arena: &ArenaBytes, level: &[Stretch]) -> Vec<Vec<Stretch>> {
    let (mut tasks, mut task, mut bytes): (Vec<Vec<Stretch>>, Vec<Stretch>, usize) =
        (Vec::new(), Vec::new(), 0);
    for &(mut rest) in level {
        let pool = &arena.schema.pools[rest.pool];
        while rest.len > 0 {
            // Text cannot be cut just anywhere, and is quick to check.
            let len: usize = if pool.is_text() {
                rest.len
            } else {
                rest.len.min(TASK_BYTES.div_ceil(pool.stride))
            };
            task.push(Stretch { len, ..rest });
            (rest.offset, rest.len, bytes) =
                (rest.offset + len * pool.stride, rest.len - len, bytes + len * pool.stride);
            if bytes >= TASK_BYTES {
                tasks.push(std::mem::take(&mut task));
                bytes = 0;
            }
        }
    }
    tasks.extend((!task.is_empty()).then_some(task));
    tasks
}

/// The rows of the task's elements, with neighbours joined, unless something is wrong.
fn scan_task(arena: &ArenaBytes, task: &[Stretch], depth: usize) -> Option<Vec<Stretch>> {
    let pools = &arena.schema.pools;
    let mut found: Vec<Stretch> = Vec::new();
    // For each pool: which of `found` is its latest, and where that ends.
    let mut latest: Vec<(usize, usize)> = vec![(0, 0); pools.len()];
    let mut visit = |FoundRow { elements: row, .. }: FoundRow| -> Verdict {
        let (pool, (index, end)) = (&pools[row.pool], &mut latest[row.pool]);
        if row.len == 0 {
            return Ok(());
        }
        // Joined rows are each valid UTF-8 if the whole is, and none starts inside a character.
        if pool.is_text() && arena.get::<u8>(row.offset) & 0xC0 == 0x80 {
            return Err(String::new());
        }
        if row.offset == *end && pool.row_align == 1 {
            found[*index].len += row.len;
        } else {
            check_start(arena, row)?;
            *index = found.len();
            found.push(row);
        }
        *end = row.offset + row.len * pool.stride;
        Ok(())
    };
    for &stretch in task {
        check_depth(arena, stretch.pool, depth).ok()?;
        if pools[stretch.pool].is_text() {
            str::from_utf8(arena.bytes(stretch.offset, stretch.len)).ok()?;
        } else {
            scan(arena, stretch, 0, &mut visit).ok()?;
        }
    }
    Some(found)
}

fn find_fault(arena: &ArenaBytes) -> Result<()> {
    let pools = &arena.schema.pools;
    let mut claims: Vec<Claims> = (0..pools.len()).map(|pool| Claims::new(arena, pool)).collect();
    for_each_row(arena, |FoundRow { elements: row, .. }| {
        if row.len == 0 {
            return Ok(());
        }
        check_start(arena, row)?;
        if !claims[row.pool].take(row.offset..row.offset + row.len * pools[row.pool].stride) {
            return Err("the row overlaps another".to_owned());
        }
        check_text(arena, row)
    })
}

/// Checks the value that starts `arena`, which `segments` describe and whose rows do not overlap.
pub(crate) fn check_part(
    arena: &ArenaBytes,
    segments: &[Segment],
    first_pool: usize,
) -> Result<()> {
    for_each_row_of_part(arena, (segments, first_pool), |row| check_text(arena, row.elements))?;
    match arena.schema.has_keys() {
        true => for_each_row_of_part(arena, (segments, first_pool), |row| {
            check_order(arena, row.elements)
        }),
        false => Ok(()),
    }
}

fn check_text(arena: &ArenaBytes, row: Stretch) -> Verdict {
    let is_text: bool = arena.schema.pools[row.pool].is_text();
    match is_text.then(|| str::from_utf8(arena.bytes(row.offset, row.len))) {
        Some(Err(error)) => Err(format!("the text is not UTF-8 from byte {}", error.valid_up_to())),
        _ => Ok(()),
    }
}

/// A bit for each unit of a pool that some row covers.
struct Claims {
    pool_offset: usize,
    /// Every row starts and ends at a multiple of this.
    unit: usize,
    bits: Vec<u64>,
}

impl Claims {
    fn new(arena: &ArenaBytes, pool: usize) -> Self {
        let (extent, pool) = (arena.extents[pool], &arena.schema.pools[pool]);
        let unit: usize = claim_unit(pool);
        Self { pool_offset: extent.offset, unit, bits: vec![0; (extent.bytes / unit).div_ceil(64)] }
    }

    /// Claims a range that is not empty, unless any of it is taken.
    fn take(&mut self, range: Range<usize>) -> bool {
        let unit = |offset: usize| (offset - self.pool_offset) / self.unit;
        let units: Range<usize> = unit(range.start)..unit(range.end - 1) + 1;
        claim_bits(&mut self.bits, units)
    }
}

/// Every row of `pool` starts and ends at a multiple of this.
pub(crate) fn claim_unit(pool: &Pool) -> usize {
    if pool.row_align > 1 { 1 << pool.stride.trailing_zeros() } else { pool.stride }
}

/// Sets a range of bits that is not empty, and says whether all were clear.
pub(crate) fn claim_bits(bits: &mut [u64], range: Range<usize>) -> bool {
    let (first, last): (usize, usize) = (range.start, range.end - 1);
    (first / 64..=last / 64).all(|word| {
        let (low, high) = (first.max(word * 64) % 64, last.min(word * 64 + 63) % 64);
        let mask: u64 = (u64::MAX << low) & (u64::MAX >> (63 - high));
        let was_free: bool = bits[word] & mask == 0;
        bits[word] |= mask;
        was_free
    })
}
