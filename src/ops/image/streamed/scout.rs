//! Fetches scattered rows many at a time, by looking at the descriptors that the walk is about to meet.
//!
//! It only guesses: whatever it finds wrong is left for the walk to report.

use super::pages::{PAGE_BYTES, Pages};
use crate::layout::pass::Fallible;
use crate::schema::{Form, Pool, Segment, SegmentKind, find_variant};
use crate::validate::{Stretch, check_grid, locate_row};

/// It looks this many levels down, and fetches this many pages of each. All must fit in the ring.
const LEVELS: usize = 6;
const PAGES_OF_A_LEVEL: usize = 3 << 10;
/// The most segments that it looks at in a level.
const STEPS_OF_A_LEVEL: usize = 8 << 10;

/// Fetches the first of `upcoming`, and what they lead to in the pools that `is_read`.
pub fn fetch_ahead(
    pages: &mut Pages<'_>,
    mut upcoming: Vec<Stretch>,
    is_read: impl Fn(&Pool) -> bool,
) -> Fallible<()> {
    let pools: &[Pool] = &pages.plan.schema.pools;
    for _ in 0..LEVELS {
        let mut unspent: usize = PAGES_OF_A_LEVEL * PAGE_BYTES;
        upcoming.retain_mut(|row| {
            let stride: usize = pools[row.pool].stride;
            // No one row may use up the level, since the rows after it are what is scattered.
            row.len = row.len.min(unspent.min(PAGES_OF_A_LEVEL * PAGE_BYTES / 16) / stride);
            let is_wanted: bool = row.len > 0 && is_read(&pools[row.pool]);
            if is_wanted {
                unspent = unspent.saturating_sub(row.len * stride + PAGE_BYTES);
            }
            is_wanted
        });
        let bytes = |row: &Stretch| row.offset..row.offset + row.len * pools[row.pool].stride;
        pages.gather(upcoming.iter().map(bytes))?;
        let mut scout = Scout { pages, found: Vec::new(), steps_left: STEPS_OF_A_LEVEL };
        for row in upcoming.iter().filter(|row| pools[row.pool].child_pools > 0) {
            let Pool { tree, stride, .. } = &pools[row.pool];
            scout.items(row.pool, &tree.checked, (row.offset, row.len, *stride))?;
        }
        upcoming = scout.found;
    }
    Ok(())
}

struct Scout<'s, 'a> {
    pages: &'s mut Pages<'a>,
    found: Vec<Stretch>,
    steps_left: usize,
}

impl Scout<'_, '_> {
    /// Looks at `count` values in `pool` that are `stride` apart.
    fn items(
        &mut self,
        pool: usize,
        segments: &[Segment],
        (start, count, stride): (usize, usize, usize),
    ) -> Fallible<()> {
        for start in (0..count).map(|index| start + index * stride) {
            for segment in segments {
                let Some(left) = self.steps_left.checked_sub(1) else { return Ok(()) };
                self.steps_left = left;
                let at: usize = start + segment.offset;
                match &segment.kind {
                    SegmentKind::Row { pools_before, form, .. } => {
                        self.row((pool, at), *pools_before, *form)?;
                    }
                    SegmentKind::Repeat { count, stride, item } => {
                        self.items(pool, &item.checked, (at, *count, *stride))?;
                    }
                    SegmentKind::Choice { tag, variants } => {
                        let tag: i128 = self.pages.integer(pool, at, *tag)?;
                        if let Ok(variant) = find_variant(variants, tag) {
                            self.items(pool, &variant.checked, (start, 1, 0))?;
                        }
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn row(&mut self, at: (usize, usize), pools_before: usize, form: Form) -> Fallible<()> {
        let (plan, base) = (self.pages.plan, self.pages.base);
        let pool: usize = plan.schema.pools[at.0].first_child + pools_before;
        let (rows, extent) = (&plan.schema.pools[pool], plan.extents[pool]);
        let descriptor: (u64, Option<usize>) = self.pages.descriptor(at, pool, form)?;
        let row = locate_row(descriptor, form, (pool, rows.stride), (base, extent)).ok();
        self.found.extend(row.filter(|row| row.len > 0 && check_grid(rows, extent, *row).is_ok()));
        Ok(())
    }
}
