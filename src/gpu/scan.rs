//! The scan that divides some rows into tiles of equal work.

use cudarc::driver::LaunchConfig;

use super::library::Kernel;
use super::params::{
    self, CUT_ROW_BYTES, MAX_PARTIAL_WORDS, MIN_TILE_SHIFT, NONE, ROW_COST, SCAN_THREADS,
    SEAM_WORDS, SUMMARY_BYTES, ScanEnd, ScanTotals, blocks, grid, spread,
};
use super::pools::Pools;
use super::scope::{Param, Scope};
use super::span::Span;
use crate::error::{Error, Result};

/// About the warps that a large card runs at once; more tiles cut long rows more often, and were
/// slower. It is the same for every card, so that reductions keep one order of operations.
const MAX_TILES: u64 = 1 << 13;
/// As many as a large card runs at once. One thread reads each block's summary.
const SCAN_BLOCKS: u64 = SCAN_THREADS / 2;
/// Picked rows may repeat. Past this many elements, a tile's count would not fit in 32 bits.
pub(super) const MAX_PICKED_ELEMENTS: u64 = 1 << 42;

pub(super) const OUTSIDE_ITS_POOL: &str = "the row is not inside its pool";
pub(super) const OVERLAPPING: &str = "the rows from here on overlap";

/// The descriptors of some rows in an arena. Any tables of them were filled on the arena's scope.
#[derive(Clone, Debug)]
pub(crate) struct Level<'a> {
    pub(super) param: params::Level,
    pub(super) pools: Pools<'a>,
    /// The pool that the rows lie in, or the first if there are several.
    pub(super) pool: usize,
    pub(super) later_pools: Vec<usize>,
    /// The most elements that they can have together.
    pub(super) capacity: u64,
    pub(super) picks: Option<Span<'a>>,
}

/// Rows whose scan has been queued.
#[derive(Clone, Debug)]
pub(crate) struct Tiles<'a> {
    pub(super) level: Level<'a>,
    pub(super) room: ScanRoom<'a>,
}

/// Temporary memory for one scan at a time.
#[derive(Clone, Debug)]
pub(super) struct ScanRoom<'a> {
    pub param: ScanEnd,
    pub totals: Span<'a>,
    max_rows: u64,
}

impl<'a> ScanRoom<'a> {
    /// Room to sum `rows` lengths.
    pub fn for_lengths(scope: &Scope<'a>, rows: u64) -> Result<Self> {
        let totals: Span<'a> = scope.take(1, size_of::<ScanTotals>() as u64)?;
        let param = ScanEnd {
            totals: totals.address,
            group_starts: scope.take(rows.div_ceil(32) + 1, 8)?.address,
            of_block: scope.take(SCAN_BLOCKS, SUMMARY_BYTES)?.address,
            max_total: NONE,
            ..Default::default()
        };
        Ok(Self { param, totals, max_rows: rows })
    }

    /// Room to cut the rows of `level`, or some of them, into tiles.
    pub fn for_tiles(level: &Level<'a>) -> Result<Self> {
        let (scope, rows) = (&level.pools.scope, level.most_visits());
        let max_total: u64 = match level.picks {
            None => level.capacity,
            Some(_) => level.capacity.saturating_mul(rows).min(MAX_PICKED_ELEMENTS),
        };
        let max_tiles: u64 =
            (max_total + rows * ROW_COST).div_ceil(1 << MIN_TILE_SHIFT).clamp(1, MAX_TILES);
        let (room, tile_groups) =
            (Self::for_lengths(scope, rows)?, scope.take(max_tiles, 4)?.address);
        Ok(Self { param: ScanEnd { max_total, tile_groups, max_tiles, ..room.param }, ..room })
    }

    /// Queues `sum`, and then the kernel that turns its sums into starts.
    ///
    /// # Safety
    /// `param` is that kernel's, for at most `rows` rows and with this room's tables, and all else
    /// that it points to is ordered for `scope`.
    pub unsafe fn run(
        &self,
        scope: &Scope<'_>,
        sum: Kernel,
        param: &dyn Param,
        rows: u64,
    ) -> Result<()> {
        assert!(rows <= self.max_rows);
        scope.load(&[sum, Kernel::FinishScan])?;
        let config: LaunchConfig =
            grid(rows.div_ceil(4 * SCAN_THREADS).min(SCAN_BLOCKS), SCAN_THREADS);
        // SAFETY: the caller's promise, and the room was sized for so many rows and blocks.
        unsafe {
            scope.launch(sum, config, [param, &self.param.of_block])?;
            scope.launch(Kernel::FinishScan, config, [&self.param])
        }
    }

    /// Waits for the stream, and gives what the last scan found.
    pub fn fetch(&self, scope: &Scope<'_>) -> Result<ScanTotals> {
        let [rows, total, longest, first_bad_row, tiles, tile_shift, bad_owner]: [u64; 7] =
            scope.fetch(&self.totals)?[0];
        Ok(ScanTotals { rows, total, longest, first_bad_row, tiles, tile_shift, bad_owner })
    }
}

impl<'a> Level<'a> {
    pub(super) fn new(pools: &Pools<'a>, pool: usize, param: params::Level) -> Self {
        Self {
            param,
            pools: pools.clone(),
            pool,
            later_pools: Vec::new(),
            capacity: pools.capacity(pool),
            picks: None,
        }
    }

    /// Takes in `later` pools, in their order. Each row must have been checked against its own, since
    /// the level then only keeps kernels within the stretch of the arena that has them all.
    pub(super) fn widened(mut self, later: impl Iterator<Item = usize>) -> Result<Self> {
        for pool in later {
            let (part, form) = (self.pools.form(pool)?, &mut self.param.form);
            form.pool_bytes = part.pool + part.pool_bytes - form.pool;
            form.longest = form.longest.max(part.longest);
            self.capacity += self.pools.capacity(pool);
            self.later_pools.push(pool);
        }
        Ok(self)
    }

    /// Only the rows whose 32-bit numbers are in `picks`.
    pub fn pick(mut self, picks: Span<'a>) -> Self {
        // An empty buffer may have no address, which kernels would take for "every row".
        self.param.picks =
            if picks.bytes == 0 { NONE } else { self.pools.scope.readable(&picks, 0) };
        self.param.pick_count = picks.bytes as u64 / 4;
        Self { picks: Some(picks), ..self }
    }

    pub fn pool(&self) -> usize {
        self.pool
    }

    /// Every pool that the rows lie in.
    pub fn pools(&self) -> impl Iterator<Item = usize> {
        [self.pool].into_iter().chain(self.later_pools.iter().copied())
    }

    /// The most rows, and the most elements, that there can be.
    pub fn most(&self) -> (u64, u64) {
        (self.param.max_rows, self.capacity)
    }

    fn most_visits(&self) -> u64 {
        if self.picks.is_some() { self.param.pick_count } else { self.param.max_rows }
    }

    pub(super) fn sum_kernel(&self) -> Kernel {
        let params::Level { form, table, descriptor_stride, .. } = self.param;
        match (form.is_slice(), descriptor_stride) {
            _ if table != 0 || self.picks.is_some() => Kernel::SumListedRows,
            (true, 16) => Kernel::SumSlices,
            _ => Kernel::SumSpacedRows,
        }
    }

    pub fn scan(self) -> Result<Tiles<'a>> {
        let room: ScanRoom<'a> = ScanRoom::for_tiles(&self)?;
        self.scan_in(room)
    }

    /// Scans with the room that reductions need, and gives the parameter for a user's kernel.
    pub fn scan_to_traverse(self) -> Result<(Tiles<'a>, params::Traversal)> {
        let (scope, mut room) = (self.pools.scope, ScanRoom::for_tiles(&self)?);
        let max_tiles: u64 = room.param.max_tiles;
        let seam_counters: u64 = scope.take(max_tiles, 4 * SEAM_WORDS)?.address;
        // Each tile has two ends, each with the words of the first rooms and of the last.
        let parts: u64 =
            scope.take(max_tiles, 2 * 2 * 4 * MAX_PARTIAL_WORDS + CUT_ROW_BYTES)?.address;
        room.param.seams = seam_counters;
        let tiles: Tiles<'a> = self.scan_in(room)?;
        let level: params::Level = tiles.level.param;
        Ok((tiles, params::Traversal { level, seam_counters, parts, max_tiles, zeros: [0; 2] }))
    }

    pub(super) fn scan_in(mut self, room: ScanRoom<'a>) -> Result<Tiles<'a>> {
        let ScanEnd { totals, group_starts, tile_groups, .. } = room.param;
        self.param = params::Level { totals, group_starts, tile_groups, ..self.param };
        // SAFETY: the level keeps its arena and picks ordered, and has the room's tables. The kernel
        // reads only descriptors, and checks each row against its pool.
        unsafe { room.run(&self.pools.scope, self.sum_kernel(), &self.param, self.most_visits()) }?;
        Ok(Tiles { level: self, room })
    }
}

impl<'a> Tiles<'a> {
    pub fn level(&self) -> &Level<'a> {
        &self.level
    }

    /// A warp for each tile.
    pub fn config(&self) -> LaunchConfig {
        spread(self.room.param.max_tiles * 32)
    }

    pub fn config_by_warp(&self) -> LaunchConfig {
        spread(self.level.most_visits().saturating_mul(32))
    }

    pub fn config_by_block(&self) -> LaunchConfig {
        blocks(self.level.most_visits())
    }

    /// Waits for the stream, and gives the number of rows and of elements.
    pub fn totals(&self) -> Result<(usize, usize)> {
        let Level { pools, pool, picks, .. } = &self.level;
        let totals: ScanTotals = self.room.fetch(&pools.scope)?;
        if let Some(picks) =
            picks.as_ref().filter(|_| totals.bad_owner == 0 && totals.first_bad_row < totals.rows)
        {
            let offset: usize = 4 * totals.first_bad_row as usize;
            let row: u32 = pools.scope.fetch(&picks.part(offset..offset + 4))?[0];
            return Err(
                pools.refusal(*pool, &format!("the picked row {row} does not exist, or is broken"))
            );
        }
        self.check(&totals, 0).map(|()| (totals.rows as usize, totals.total as usize))
    }

    /// The error for a scan that met a bad row, if its rows are numbered from `first_row`.
    pub(super) fn check(&self, totals: &ScanTotals, first_row: u64) -> Result<()> {
        let (index, reason): (u64, &str) = match totals.first_bad_row {
            _ if totals.bad_owner != 0 => (0, "a row above it is not inside its own pool"),
            NONE => return Ok(()),
            row if row < totals.rows => (first_row + row, OUTSIDE_ITS_POOL),
            _ => (first_row, OVERLAPPING),
        };
        let path: String = self.level.pools.schema().pools[self.level.pool].path.clone();
        Err(Error::Invalid { path, index: index as usize, reason: reason.to_owned() })
    }
}
