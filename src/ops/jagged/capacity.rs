//! An arena's room for rows that kernels make: checking it, growing it and giving it up.

use cudarc::driver::DevicePtr;

use super::workspace::{DeviceLength, Workspace, lengths_in};
use crate::arena::{Arena, Lent, RawArena, Writes};
use crate::build::{COUNTER_BYTES, Plan, Planning, Source, bytes_of};
use crate::error::{Error, Result};
use crate::gpu::{Compaction, Lengths, Placing, Pools, Scope};
use crate::layout::DeviceLayout;
use crate::layout::pass::Extent;
use crate::layout::path::Path;
use crate::memory::{GpuMemory, Memory};

impl<T: DeviceLayout, M: GpuMemory> Arena<T, M> {
    /// Waits for the arena's launches, and says whether all the rows that they asked for were made.
    /// It reads 64 bytes for each pool. Every read of the value makes this check too.
    ///
    /// An overflow stays until its rows have been replaced and it has been returned, in either order.
    ///
    /// # Errors
    /// [`Error::Capacity`] or [`Error::RowFull`], with the size that was needed;
    /// [`Error::RowTooLong`] for its descriptor; [`Error::Lengths`] if those did not match the
    /// rows; the arena has no value; or a driver call fails.
    pub fn check_overflow(&self) -> Result<()> {
        self.raw.check_overflow()
    }

    /// Waits for the arena's launches, and forgets the errors of
    /// [`check_overflow`](Self::check_overflow), so that the rows that did fit can be read.
    ///
    /// # Errors
    /// The arena has no value, or a driver call fails.
    pub fn forget_overflow(&mut self) -> Result<()> {
        self.raw.forget_overflow()
    }

    /// Makes the pool at `path` large enough for `elements` in all, and forgets its overflow. The
    /// live rows move to a new allocation on the GPU, with no gaps; no pool shrinks, and guards are
    /// dropped. It waits for their totals. The room outlasts a [`rebuild`](Self::rebuild).
    ///
    /// # Errors
    /// Those of [`compacted`](Self::compacted), but for overflow; or the path leads to no row. The
    /// arena is then unchanged.
    pub fn reserve<F>(
        &mut self,
        path: Path<T::Element, F>,
        elements: usize,
        workspace: &impl Workspace,
    ) -> Result<()> {
        let arena: Lent<'_> = self.raw.lend(sizing_scope(workspace)?)?;
        let pool: usize = arena.pool_at(path.steps)?;
        let bytes: usize = bytes_of(arena.pools.schema(), pool, elements)?;
        let mut counters: Vec<u8> = arena.counters()?;
        counters.chunks_exact_mut(COUNTER_BYTES).skip(pool).take(1).for_each(|own| own.fill(0));
        let grown: RawArena = grow(&arena, (pool, bytes), None, counters)?;
        drop(arena);
        self.raw.replace_with(grown);
        self.raw.keep_room(pool, bytes);
        Ok(())
    }

    /// [`Editor::set_lengths`](super::Editor::set_lengths) with no capacity given ahead. It waits
    /// for the lengths' total and grows the pool if it must, to at least twice its size.
    ///
    /// # Errors
    /// Those of `set_lengths` and [`reserve`](Self::reserve); [`Error::Lengths`] if they are too
    /// few; or [`Error::RowTooLong`]. The arena is then unchanged.
    pub fn fit_lengths<F, L: DeviceLength>(
        &mut self,
        path: Path<T::Element, F>,
        lengths: &impl DevicePtr<L>,
        workspace: &impl Workspace,
    ) -> Result<()> {
        let scope: Scope<'_> = sizing_scope(workspace)?;
        let arena: Lent<'_> = self.raw.lend_mut(scope, Writes::Rows)?;
        let (pools, pool): (&Pools<'_>, usize) = (&arena.pools, arena.pool_at(path.steps)?);
        let is_guarded: bool = pools.freed_with(pool)?.iter().any(|&freed| pools.is_guarded(freed));
        let lengths: Lengths<'_> = lengths_in(scope, lengths)?;
        let placing: Placing<'_> = arena.measure(pool, &lengths)?;
        let (needed, had): (usize, usize) =
            (placing.bytes_needed()?, pools.plan().extents[pool].bytes);
        let bytes: usize = if needed <= had { had } else { needed.max(2 * had) };
        if needed <= had && pools.plan().counters.is_some() && !is_guarded {
            arena.place(&placing)?;
            drop((placing, arena));
        } else {
            let mut grown: RawArena = grow(&arena, (pool, bytes), Some(pool), arena.counters()?)?;
            grown.lend_mut(scope, Writes::Rows)?.set_lengths(pool, &lengths)?;
            drop((placing, arena));
            self.raw.replace_with(grown);
        }
        self.raw.keep_room(pool, bytes);
        self.raw.allow_root_read();
        Ok(())
    }

    /// A copy that holds the live rows alone, in order and with no spare room, so that reading it
    /// back moves only the bytes in use. It is made on the GPU, and waits for each pool's total.
    ///
    /// # Errors
    /// Those of [`check_overflow`](Self::check_overflow) and [`traverse`](Self::traverse);
    /// [`Error::Invalid`] for a row outside its pool; too little memory; or a graph is being
    /// captured.
    pub fn compacted(&self, workspace: &impl Workspace) -> Result<Self> {
        let arena: Lent<'_> = self.raw.lend(sizing_scope(workspace)?)?;
        arena.check_overflow()?;
        let rows: Compaction<'_> = Compaction::of(&arena.pools, None)?;
        let plan: Plan = Plan::new(arena.pools.schema(), rows.extents().to_vec(), 0, false)?;
        Ok(Self::from_raw(move_rows(&arena, rows, (&plan, 0))?, self.memory().clone()))
    }
}

impl<T: DeviceLayout, M: Memory> Arena<T, M> {
    /// Like [`rebuild`](Self::rebuild), but every pool keeps its place and its capacity, so that a
    /// [`Graph`](super::Graph) that holds the arena can be replayed on the new value.
    ///
    /// # Errors
    /// As for `rebuild`, or [`Error::Capacity`] if a pool is too small, which changes nothing.
    pub fn rebuild_in_place<S: Source<Root = T> + ?Sized>(&mut self, value: &S) -> Result<()> {
        let old: &Plan = self.raw.plan()?;
        let mut planned = value.__plan(Planning::with_guards(old.guard_bytes))?;
        let mut extents: Vec<Extent> = planned.plan.extents.to_vec();
        for ((new, old), pool) in extents.iter_mut().zip(&*old.extents).zip(&old.schema.pools) {
            if new.bytes > old.bytes {
                let path: String = pool.path.clone();
                let (needed, capacity) = (new.bytes.div_ceil(pool.stride), old.bytes / pool.stride);
                return Err(Error::Capacity { path, needed, capacity });
            }
            new.bytes = old.bytes;
        }
        planned.plan = Plan::new(old.schema, extents, old.guard_bytes, old.counters.is_some())?;
        self.raw.write_value(&planned)
    }
}

fn sizing_scope(workspace: &impl Workspace) -> Result<Scope<'_>> {
    let scope: Scope<'_> = workspace.__scope()?;
    scope.refuse_capture("sizing an arena").map(|()| scope)
}

/// A copy in which `pool` has at least `bytes`, and which has the errors of `counters`.
fn grow(
    arena: &Lent<'_>,
    (pool, bytes): (usize, usize),
    left_out: Option<usize>,
    counters: Vec<u8>,
) -> Result<RawArena> {
    let rows: Compaction<'_> = Compaction::of(&arena.pools, left_out)?;
    let mut extents: Vec<Extent> = rows.extents().to_vec();
    for (new, old) in extents.iter_mut().zip(&*arena.pools.plan().extents) {
        new.bytes = new.bytes.max(old.bytes);
    }
    extents[pool].bytes = extents[pool].bytes.max(bytes);
    let plan: Plan = Plan::new(arena.pools.schema(), extents, 0, true)?;
    let mut grown: RawArena = move_rows(arena, rows, (&plan, arena.capacity_bytes()))?;
    grown.inherit_errors(counters).map(|()| grown)
}

/// A new arena in the same memory that holds `rows`, with a plan and the capacity that is wished for.
fn move_rows(from: &Lent<'_>, rows: Compaction<'_>, size: (&Plan, usize)) -> Result<RawArena> {
    let scope: Scope<'_> = from.pools.scope();
    let mut arena = RawArena::filled_by((from.heap(), scope), size, |bytes| scope.fill(bytes, 0))?;
    rows.move_into(&arena.lend_mut(scope, Writes::Everything)?.pools)?;
    Ok(arena)
}
