//! Shares the reading of a large tree among threads.
//!
//! Derived code reads an element's fields in turn, and a tree's rows are too short to divide. So the
//! subtrees below a wide level are read first, side by side, and the top then picks them up.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::copy::GRAIN_BYTES;
use super::heap_growth::grow_heap;
use super::subtrees::{Subtree, Subtrees};
use super::{ArenaBytes, Fallible, ReadCursor, Row};
use crate::layout::DeviceLayout;
use crate::schema::{Pool, Route};

/// Subtrees differ in size, so each thread needs many.
const WIDE_LEVEL: usize = 2048;
/// The search for a wide level ends after so many elements.
const MOST_VISITS: usize = 8 * WIDE_LEVEL;
/// After so many trees that were too small to share, the rest are taken to be so too.
const MOST_SMALL_TREES: usize = 8;

type ReadSubtree = fn(ReadCursor<'_>) -> Fallible<Subtree>;

impl ArenaBytes {
    /// Reads the root, with large trees on every thread.
    pub(crate) fn read_root<T: DeviceLayout>(&self) -> Fallible<T> {
        let is_worth_it: bool = self.len() >= 4 * GRAIN_BYTES
            && self.schema.pools.iter().any(|pool| pool.shared)
            && rayon::current_num_threads() > 1;
        let subtrees: Subtrees = match is_worth_it {
            true => Subtrees::Sought { small_trees: AtomicUsize::new(0) },
            false => Subtrees::InPlace,
        };
        self.schema.descend(|| self.with_subtrees(subtrees, |arena| T::layout_read(arena.root())))
    }
}

impl Row<'_> {
    /// Whether this row of `T` is to go through [`Self::as_tree`].
    #[inline(always)]
    pub(crate) fn tops_a_tree<T: DeviceLayout>(self) -> bool {
        let arena: &ArenaBytes = self.first.arena;
        T::SHAPE.child_pools > 0
            && matches!(arena.subtrees, Subtrees::Sought { .. })
            && arena.schema.pools[self.first.pool()].shared
    }

    /// Lets `read` read this row of `T` from an arena that has its subtrees ready.
    #[cold]
    pub(crate) fn as_tree<T: DeviceLayout, R>(
        self,
        read: impl FnOnce(&ArenaBytes) -> Fallible<R>,
    ) -> Fallible<R> {
        let one: ReadSubtree =
            |at| at.arena.reading::<T, _>(|| Ok(Box::new(T::layout_read(at)?) as Subtree));
        let arena: &ArenaBytes = self.first.arena;
        // Subtrees that an error leaves behind are dropped on this stack.
        arena.reading::<T, _>(|| arena.with_subtrees(self.read_subtrees(one)?, read))
    }

    fn read_subtrees(self, read: ReadSubtree) -> Fallible<Subtrees> {
        let arena: &ArenaBytes = self.first.arena;
        let Subtrees::Sought { small_trees } = &arena.subtrees else {
            return Ok(Subtrees::InPlace);
        };
        if self.len == 0 || small_trees.load(Relaxed) >= MOST_SMALL_TREES {
            return Ok(Subtrees::InPlace);
        }
        let mut tops: Vec<ReadCursor<'_>> = self.widest_level();
        if tops.len() < 2 {
            small_trees.fetch_add(1, Relaxed);
            return Ok(Subtrees::InPlace);
        }
        tops.sort_unstable_by_key(|top| top.offset);
        let mut subtrees: Vec<(usize, Mutex<Option<Subtree>>)> =
            tops.iter().map(|top| (top.offset, Mutex::new(None))).collect();
        arena.with_subtrees(Subtrees::InPlace, |arena| {
            arena.schema.descend_in_parallel(|| {
                subtrees.par_iter_mut().zip(&tops).try_for_each(|((_, subtree), top)| {
                    grow_heap();
                    read(top.within(arena)).map(|value| *subtree = Mutex::new(Some(value)))
                })
            })
        })?;
        Ok(Subtrees::Read(subtrees))
    }

    /// The elements of this row's type at the depth that has most. There are none if the whole tree
    /// is small, or if the row is so long that it divides as any other does.
    fn widest_level(&self) -> Vec<ReadCursor<'_>> {
        let schema = self.first.arena.schema;
        let (pools, mut level): (&[Pool], Vec<Row<'_>>) = (&schema.pools, vec![*self]);
        let (mut widest, mut visits): (Vec<ReadCursor<'_>>, usize) = (Vec::new(), 0);
        while widest.len() < WIDE_LEVEL {
            visits = level.iter().map(|row| row.len).fold(visits, usize::saturating_add);
            if level.is_empty() || visits > MOST_VISITS {
                return if level.is_empty() { Vec::new() } else { widest };
            }
            let (mut alike, mut below): (Vec<ReadCursor<'_>>, Vec<Row<'_>>) = Default::default();
            for row in level {
                let (pool, routes) = (&pools[row.pool], Route::all(schema, row.pool));
                for at in (0..row.len).map(|index| row.first.after(index * pool.stride)) {
                    alike.extend((pool.element == pools[self.pool].element).then_some(at));
                    for route in routes.iter().filter(|route| pools[route.pool].child_pools > 0) {
                        let rows = route.live(at.arena.bytes(at.offset, pool.stride));
                        let rows = rows
                            .map(|offset| at.after(offset).leading_to(route.pool).row(route.form));
                        below.extend(rows.filter(|row| row.len > 0));
                    }
                }
            }
            widest = if alike.len() > widest.len() { alike } else { widest };
            level = below;
        }
        widest
    }
}
