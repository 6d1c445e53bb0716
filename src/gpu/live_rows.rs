//! Lists the live rows of many pools, of recursive types too, by reading a total back for each
//! pool at each depth.

use super::library::Kernel;
use super::list::Tables;
use super::params::{Listing, ScanTotals};
use super::pools::Pools;
use super::scan::{Level, ScanRoom, Tiles};
use super::walk::Walked;
use crate::error::{Error, Result};
use crate::schema::{MAX_DEPTH, Search};

/// With more ways than this from one stage to others, on average, the host finds the rows sooner.
const MOST_WAYS_FOR_A_STAGE: usize = 4;

/// How far one stage of the search has come.
#[derive(Clone, Debug, Default)]
struct Progress<'a> {
    pool: usize,
    /// The stages that its elements lead to, each with the way there.
    next: Vec<(usize, Listing)>,
    first_entry: u64,
    max_rows: u64,
    rows_listed: u64,
    rows_scanned: u64,
    elements: u64,
    room: Option<ScanRoom<'a>>,
}

#[derive(Debug)]
pub(super) struct LiveRows<'a> {
    pools: Pools<'a>,
    pub tables: Tables<'a>,
    stages: Vec<Progress<'a>>,
}

impl<'a> Pools<'a> {
    /// The rows of `pool`. It waits only if the pool is shared.
    pub fn level(&self, pool: usize) -> Result<Level<'a>> {
        match self.schema().pools[pool].shared {
            true => self.find(&Search::of_pools(self.schema(), vec![pool], None)),
            false => self.list(pool),
        }
    }

    /// The rows that `search` finds, whose descriptors and elements are all of one type. It waits.
    pub fn find(&self, search: &Search) -> Result<Level<'a>> {
        self.scope.refuse_capture("finding the rows of a recursive type")?;
        let ways: usize = search.stages.iter().map(|stage| stage.next.len()).sum();
        if ways > MOST_WAYS_FOR_A_STAGE * search.stages.len() {
            return self.find_on_host(search);
        }
        let copies: &[usize] = if search.found.len() > 1 { &search.found } else { &[] };
        let live: LiveRows<'a> = LiveRows::find(self, search, copies)?;
        if let [stage] = search.found[..] { live.level(stage) } else { live.joined(&search.found) }
    }

    fn find_on_host(&self, search: &Search) -> Result<Level<'a>> {
        let Walked { descriptors, links } = self.walk(search)?;
        let tables: Tables<'a> = Tables::of(self, &descriptors, &links)?;
        let pool_of = |&stage: &usize| search.stages[stage].pool;
        let first: Level<'a> = tables.level(pool_of(&search.found[0]), 0, tables.rows)?;
        first.widened(search.found[1..].iter().map(pool_of))
    }
}

impl<'a> LiveRows<'a> {
    /// The tables end with room for a copy of the entries of the stages `copies`.
    pub fn find(pools: &Pools<'a>, search: &Search, copies: &[usize]) -> Result<Self> {
        let mut live = Self::new(pools, search, copies)?;
        pools.scope.load(&[
            Kernel::SumListedRows,
            Kernel::FinishScan,
            Kernel::ListRoot,
            Kernel::ListRows,
        ])?;
        live.list_next(0, None, 1)?;
        for depth in 0.. {
            let pending: Vec<(usize, u64)> = (live.stages.iter().enumerate())
                .filter(|(_, stage)| stage.rows_scanned < stage.rows_listed)
                .map(|(index, stage)| (index, stage.rows_listed))
                .collect();
            let Some(&(deepest, _)) = pending.first() else { break };
            if depth > MAX_DEPTH {
                let path: String = pools.schema().pools[live.stages[deepest].pool].path.clone();
                return Err(Error::TooDeep { path, limit: MAX_DEPTH });
            }
            pending.into_iter().try_for_each(|(stage, end)| live.scan_up_to(stage, end))?;
        }
        Ok(live)
    }

    fn new(pools: &Pools<'a>, search: &Search, copies: &[usize]) -> Result<Self> {
        let mut stages: Vec<Progress<'a>> = vec![Progress::default(); search.stages.len()];
        for (index, owner) in search.stages.iter().enumerate() {
            stages[index].pool = owner.pool;
            for &next in &owner.next {
                pools.descriptor(search.stages[next].pool)?;
                let listing: Listing = pools.listing(owner.pool, search.stages[next].pool)?;
                stages[next].max_rows += pools.capacity(owner.pool) * listing.route.rows;
                stages[index].next.push((next, listing));
            }
        }
        let mut entries: u64 = 0;
        for stage in &mut stages {
            (stage.first_entry, entries) = (entries, entries + stage.max_rows);
        }
        entries += copies.iter().map(|&stage| stages[stage].max_rows).sum::<u64>();
        Ok(Self { pools: pools.clone(), tables: Tables::new(pools, entries)?, stages })
    }

    /// All the live rows of `stage`.
    pub fn level(&self, stage: usize) -> Result<Level<'a>> {
        let Progress { pool, first_entry, rows_listed, .. } = self.stages[stage];
        self.tables.level(pool, first_entry, rows_listed)
    }

    pub fn elements(&self, stage: usize) -> u64 {
        self.stages[stage].elements
    }

    /// The rows of several stages, which are in the order of their pools, as one level.
    fn joined(&self, found: &[usize]) -> Result<Level<'a>> {
        let rows: u64 = found.iter().map(|&stage| self.stages[stage].rows_listed).sum();
        let mut next: u64 = self.tables.rows - rows;
        let first: Level<'a> = self.tables.level(self.stages[found[0]].pool, next, rows)?;
        for &stage in found {
            let Progress { first_entry, rows_listed, .. } = self.stages[stage];
            self.tables.copy(first_entry, next, rows_listed)?;
            next += rows_listed;
        }
        first.widened(found[1..].iter().map(|&stage| self.stages[stage].pool))
    }

    /// Counts the elements of the stage's new rows, short of row `end`, and lists the rows in those.
    fn scan_up_to(&mut self, index: usize, end: u64) -> Result<()> {
        let Progress { pool, first_entry, max_rows, rows_scanned, elements, .. } =
            self.stages[index];
        let room: ScanRoom<'a> = match self.stages[index].room.take() {
            Some(room) => room,
            None => ScanRoom::for_tiles(&self.tables.level(pool, first_entry, max_rows)?)?,
        };
        let new_rows: Level<'a> =
            self.tables.level(pool, first_entry + rows_scanned, end - rows_scanned)?;
        let tiles: Tiles<'a> = new_rows.scan_in(room)?;
        let mut totals: ScanTotals = tiles.room.fetch(&self.pools.scope)?;
        // This bounds the tables and the time, even on a cycle.
        if elements + totals.total > self.pools.capacity(pool) {
            totals.first_bad_row = totals.first_bad_row.min(totals.rows);
        }
        tiles.check(&totals, rows_scanned)?;
        self.list_next(index, Some(&tiles), totals.total)?;
        let stage: &mut Progress<'a> = &mut self.stages[index];
        (stage.rows_scanned, stage.elements, stage.room) =
            (end, elements + totals.total, Some(tiles.room));
        Ok(())
    }

    /// Lists the rows in `elements` new elements of stage `owner`, which are not yet in its count.
    /// They fit their pool, so their rows fit the tables.
    fn list_next(&mut self, owner: usize, owners: Option<&Tiles<'_>>, elements: u64) -> Result<()> {
        let Progress { rows_scanned: first_owner_row, elements: first_owner_index, .. } =
            self.stages[owner];
        for way in 0..self.stages[owner].next.len() {
            let (next, listing) = self.stages[owner].next[way];
            let (stage, rows) = (&mut self.stages[next], elements * listing.route.rows);
            let level: Level<'_> =
                self.tables.level(stage.pool, stage.first_entry + stage.rows_listed, rows)?;
            self.tables.fill(
                &level,
                owners,
                Listing { first_owner_row, first_owner_index, ..listing },
            )?;
            stage.rows_listed += rows;
        }
        Ok(())
    }
}
