//! Lays rows out from lengths that are on the GPU.

use std::mem::offset_of;

use cudarc::driver::LaunchConfig;

use super::library::Kernel;
use super::params::{self, NONE, PoolRoom, ScanTotals, grid, spread, threads_for_rows};
use super::pools::Pools;
use super::scan::{Level, ScanRoom, Tiles};
use super::scope::Scope;
use super::span::Span;
use crate::build::bytes_of;
use crate::error::{Error, ErrorKind, Result};
use crate::schema::{Form, Schema};

/// Wiping is bound by bandwidth, which this many threads reach.
const WIPE_THREADS: u64 = 1 << 18;

/// A length for each row, and the memory that they come from.
#[derive(Clone, Debug)]
pub(crate) struct Lengths<'a> {
    param: params::Lengths,
    scope: Scope<'a>,
    _memory: [Option<Span<'a>>; 2],
}

impl<'a> Lengths<'a> {
    /// Zero for any number of rows.
    pub fn zero(scope: Scope<'a>) -> Self {
        Self {
            param: params::Lengths { count: NONE, ..Default::default() },
            scope,
            _memory: [None, None],
        }
    }

    /// Those in `buffer`, which are 64-bit or else 32-bit.
    pub fn in_buffer(scope: Scope<'a>, buffer: Span<'a>, is_wide: bool) -> Self {
        let (address, bytes_each): (u64, u64) =
            (scope.readable(&buffer, 0), if is_wide { 8 } else { 4 });
        let count: u64 = buffer.bytes as u64 / bytes_each;
        let param = params::Lengths { buffer: address, count, bytes_each, ..Default::default() };
        Self { param, scope, _memory: [Some(buffer), None] }
    }

    /// Those of the rows of `level`. If it has been scanned, a broken row is an error.
    pub fn like(level: &Level<'a>) -> Self {
        let like: params::Level = level.param;
        let param =
            params::Lengths { from_rows: 1, source: like.totals, like, ..Default::default() };
        Self {
            param,
            scope: level.pools.scope,
            _memory: [Some(level.pools.bytes.clone()), level.picks.clone()],
        }
    }

    /// Those of a buffer, each added to that of its row in `rows`.
    pub fn added_to(self, rows: &Tiles<'_>) -> Self {
        Self {
            param: params::Lengths { keeps_rows: 1, source: rows.room.param.totals, ..self.param },
            ..self
        }
    }

    /// One length: the number of rows in `tiles`, or else that of their elements.
    pub fn count_of(tiles: &Tiles<'a>, counts_rows: bool) -> Self {
        let offset: usize =
            if counts_rows { offset_of!(ScanTotals, rows) } else { offset_of!(ScanTotals, total) };
        let mut count = Self::in_buffer(
            tiles.level.pools.scope,
            tiles.room.totals.part(offset..offset + 8),
            true,
        );
        count.param.source = tiles.room.param.totals;
        count
    }

    /// Waits for the sum of a buffer's lengths, which may stop short where no pool could hold it.
    pub fn total(&self) -> Result<usize> {
        // The scan reads no descriptor, and asks only that each row has one.
        let level =
            params::Level { first_descriptor: 1, max_rows: self.param.count, ..Default::default() };
        let room = PoolRoom { stride: 1, vast_length: 1 << 57, ..Default::default() };
        let totals: ScanTotals = self.sum(level, room)?.1.fetch(&self.scope)?;
        Ok(totals.total.max(totals.longest) as usize)
    }

    fn sum(&self, level: params::Level, room: PoolRoom) -> Result<(params::Placing, ScanRoom<'a>)> {
        let are_empty: bool = self.param.bytes_each == 0 && self.param.from_rows == 0;
        let scan: ScanRoom<'a> =
            ScanRoom::for_lengths(&self.scope, if are_empty { 0 } else { level.max_rows })?;
        let mut param = params::Placing { level, lengths: self.param, room, ..Default::default() };
        if are_empty {
            // Empty rows need no sum.
            return Ok((param, scan));
        }
        (param.totals, param.group_starts) = (scan.param.totals, scan.param.group_starts);
        // SAFETY: `self` keeps the lengths ordered, and both callers the level. The kernel writes
        // only to the scan's tables.
        unsafe { scan.run(&self.scope, Kernel::SumLengths, &param, level.max_rows) }?;
        Ok((param, scan))
    }
}

/// New lengths for a level's rows, whose sum has been queued.
#[derive(Debug)]
pub(crate) struct Placing<'a> {
    pub(super) param: params::Placing,
    pub(super) level: Level<'a>,
    pub(super) scan: ScanRoom<'a>,
    _lengths: Lengths<'a>,
}

impl<'a> Placing<'a> {
    pub fn new(level: Level<'a>, lengths: &Lengths<'a>) -> Result<Self> {
        if !level.pools.scope.can_use(&lengths.scope) {
            let reason: &str =
                "the traversal was made for another stream or graph than the arena is edited on";
            return Err(Error::refused(ErrorKind::WrongStream, reason));
        }
        let (param, scan) = lengths.sum(level.param, level.pools.room(level.pool)?)?;
        Ok(Self { param, level, scan, _lengths: lengths.clone() })
    }

    pub fn pool(&self) -> usize {
        self.level.pool
    }

    pub(super) fn config(&self) -> LaunchConfig {
        spread(threads_for_rows(self.param.level.max_rows))
    }

    /// Waits for the sum, and gives the bytes of the new rows, if they can be made at all.
    pub fn bytes_needed(&self) -> Result<usize> {
        let (Level { pools, pool, .. }, params::Placing { room, lengths, .. }) =
            (&self.level, self.param);
        let totals: ScanTotals = self.scan.fetch(&pools.scope)?;
        let path = || pools.schema().pools[*pool].path.clone();
        if lengths.count < totals.rows {
            let reason: String =
                format!("{} lengths are given for {} rows", lengths.count, totals.rows);
            return Err(Error::Lengths { path: path(), reason });
        }
        if totals.longest > room.max_length {
            let (len, limit) = (totals.longest as usize, room.max_length as usize);
            return Err(Error::RowTooLong { path: path(), len, limit });
        }
        // The scan cuts vast lengths short, so that its sums cannot wrap.
        bytes_of(
            pools.schema(),
            *pool,
            totals.total.div_ceil(room.stride).max(totals.longest) as usize,
        )?;
        Ok(totals.total as usize)
    }

    /// Makes each row start empty, or with what it keeps, with its length as its capacity, and gives the parameter that pushes to them.
    pub fn leave_empty(&mut self) -> Result<params::Appender> {
        let (scope, params::Placing { level, room, .. }) = (self.level.pools.scope, self.param);
        let (capacities, pushes) =
            (scope.take(level.max_rows, 8)?.address, scope.take(level.max_rows, 8)?.address);
        (self.param.capacities, self.param.pushes) = (capacities, pushes);
        Ok(params::Appender { level, capacities, pushes, counters: room.counters })
    }

    /// Replaces the rows with new ones, and frees what the old ones held. It zeroes each pool that
    /// `is_wiped`, and tells `begin` of the freed pools once nothing is left to refuse.
    pub fn place(
        &self,
        is_wiped: impl Fn(usize) -> bool,
        begin: impl FnOnce(&[usize]),
    ) -> Result<()> {
        let Level { pools, pool, .. } = &self.level;
        let freed: Vec<usize> = pools.freed_with(*pool)?;
        let rooms: Vec<PoolRoom> =
            freed.iter().map(|&freed| pools.room_to_lay_out(freed)).collect::<Result<_>>()?;
        pools.scope.load(&[Kernel::PlaceRows, Kernel::WipePool, Kernel::FreePool])?;
        begin(&freed);
        // SAFETY: `room_to_grow` shows that the arena is lent for writing, and `self` keeps the lengths.
        // Each kernel stays inside a pool, its counters and the tables, whatever the arena holds,
        // and descriptors are written only in elements that were checked.
        unsafe {
            for (room, freed) in rooms.iter().zip(freed) {
                if is_wiped(freed) {
                    pools.scope.launch(Kernel::WipePool, wipe_config(room), [room])?;
                }
                if freed != *pool {
                    pools.scope.launch(Kernel::FreePool, grid(1, 1), [room])?;
                }
            }
            pools.scope.launch(Kernel::PlaceRows, self.config(), [&self.param])
        }
    }

    /// Lays the pool out anew, and gives each row its elements back. The lengths were
    /// [added to](Lengths::added_to) `rows`, and [`Self::leave_empty`] has been called.
    pub fn spread_out(&self, rows: &Tiles<'_>, begin: impl FnOnce()) -> Result<()> {
        let Level { pools, pool, capacity, .. } = &self.level;
        assert!(self.param.lengths.source == rows.room.param.totals && self.param.capacities != 0);
        pools.freed_with(*pool)?;
        let (room, scope): (PoolRoom, &Scope<'_>) = (pools.room_to_lay_out(*pool)?, &pools.scope);
        let stash: u64 = scope.take(*capacity, room.stride)?.address;
        scope.load(&[Kernel::StashElements, Kernel::WipePool, Kernel::PlaceRows])?;
        begin();
        // SAFETY: as for `place`, and the stash holds `capacity` elements. The rows keep their lengths,
        // so their tiles still serve, and a row is checked against its pool unless the scan found all
        // of them inside it, as the new ones then are too.
        unsafe {
            let copy = |restores: u64| {
                scope.launch(
                    Kernel::StashElements,
                    rows.config(),
                    [&rows.level.param, &stash, capacity, &restores],
                )
            };
            copy(0)?;
            scope.launch(Kernel::WipePool, wipe_config(&room), [&room])?;
            scope.launch(Kernel::PlaceRows, self.config(), [&self.param])?;
            copy(1)
        }
    }
}

pub(super) fn wipe_config(room: &PoolRoom) -> LaunchConfig {
    spread((room.pool_bytes / 16).min(WIPE_THREADS))
}

impl Pools<'_> {
    pub(super) fn room_to_lay_out(&self, pool: usize) -> Result<PoolRoom> {
        let reason: &str = "new rows would overwrite the guards of those that the host wrote; call `reserve` first";
        if self.is_guarded(pool) {
            Err(self.refusal(pool, reason))
        } else {
            self.scope.graph.inspect(|graph| graph.note_laid_out(self.bytes.address, pool));
            self.room_to_grow(pool)
        }
    }

    /// Whether the host put guards between this pool's rows, which new rows would overwrite.
    pub fn is_guarded(&self, pool: usize) -> bool {
        self.plan.guard_bytes > 0 && self.plan.extents[pool].written > 0
    }

    /// `pool`, and those that hold nothing once its rows are gone.
    pub fn freed_with(&self, pool: usize) -> Result<Vec<usize>> {
        let schema: &Schema = self.schema();
        let (below, kept) = (schema.below(pool, None), schema.below(0, Some(pool)));
        if below[pool] {
            return Err(self.refusal(
                pool,
                "these rows hold rows of their own kind, so they cannot be laid out at once; use an `Allocator`",
            ));
        }
        if self.descriptor(pool)?.0 == Form::Boxed {
            return Err(self.refusal(pool, "a `Box` has no length to set; use an `Allocator`"));
        }
        Ok((0..below.len())
            .filter(|&other| other == pool || below[other] && !kept[other])
            .collect())
    }
}
