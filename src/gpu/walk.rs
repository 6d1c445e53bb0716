//! Finds the rows of a search on the host, where each pool leads to many others.
//!
//! The GPU would take a launch for each pair of pools at each depth, and a table entry for each
//! variant of each element. This numbers the rows in just the same way, and lists only those wanted.

use std::ops::Range;

use super::list::{Link, check_rows};
use super::params::OWNED_BY_ROOT;
use super::pools::Pools;
use super::scan::{OUTSIDE_ITS_POOL, OVERLAPPING};
use crate::error::{Error, Result};
use crate::layout::pass::prefetch;
use crate::schema::{Form, MAX_DEPTH, Route, Search, Turn};

/// Pools that lie closer than this are fetched together, which takes less time than another wait.
const JOINED_GAP_BYTES: usize = 64 << 10;
const ROWS_AHEAD: usize = 12;
const ROOT: u32 = OWNED_BY_ROOT as u32;

/// The tables of the wanted rows, stage after stage.
pub(super) struct Walked {
    pub descriptors: Vec<u64>,
    /// One for each row, and then those of the owners above them that have no such row.
    pub links: Vec<Link>,
}

/// From an element to its rows in one stage.
struct Way {
    stage: usize,
    route: Route,
    /// The offset, size and value of the tag that must hold first.
    gate: Option<(usize, usize, u64)>,
}

/// A row that is live.
#[derive(Clone, Copy)]
struct Row {
    number: u32,
    owner: u32,
    address: u64,
    len: Option<usize>,
}

#[derive(Default)]
struct Stage {
    /// Absent rows count.
    rows_listed: usize,
    elements: usize,
    pending: Vec<Row>,
    /// If the stage is wanted: each row's descriptor, or 0, and its owner.
    table: Option<Vec<(u64, u32)>>,
}

struct Walk<'w> {
    pools: &'w Pools<'w>,
    search: &'w Search,
    ways: &'w [Vec<Way>],
    /// Stretches of the arena, each with its offset, in order.
    fetched: &'w [(usize, Vec<u8>)],
    stages: Vec<Stage>,
    /// Their last words name owners, and not yet links.
    owners: Vec<Link>,
}

impl Pools<'_> {
    /// It waits for the stream.
    pub(super) fn walk(&self, search: &Search) -> Result<Walked> {
        let ways: Vec<Vec<Way>> = (0..search.stages.len())
            .map(|stage| self.ways(search, stage))
            .collect::<Result<_>>()?;
        let fetched: Vec<(usize, Vec<u8>)> = self.fetch_owners(search)?;
        let mut stages: Vec<Stage> = search.stages.iter().map(|_| Stage::default()).collect();
        search.found.iter().for_each(|&stage| stages[stage].table = Some(Vec::new()));
        let mut walk = Walk {
            pools: self,
            search,
            ways: &ways,
            fetched: &fetched,
            stages,
            owners: Vec::new(),
        };
        walk.run().map(|()| walk.into_tables())
    }

    fn ways(&self, search: &Search, from: usize) -> Result<Vec<Way>> {
        let way = |&stage: &usize| -> Result<Way> {
            let pool: usize = search.stages[stage].pool;
            self.descriptor(pool)?;
            let route: Route = self.route(search.stages[from].pool, pool)?;
            let gate: Option<(usize, usize, u64)> = match route.turns.first() {
                Some(&Turn::When { offset, tag, value }) => {
                    Some((offset, tag.size(), word_of(&value.to_le_bytes()[..tag.size()])))
                }
                _ => None,
            };
            Ok(Way { stage, route, gate })
        };
        search.stages[from].next.iter().map(way).collect()
    }

    fn fetch_owners(&self, search: &Search) -> Result<Vec<(usize, Vec<u8>)>> {
        let owners = search.stages.iter().filter(|stage| !stage.next.is_empty());
        let mut pools: Vec<usize> = owners.map(|stage| stage.pool).collect();
        pools.sort_unstable();
        let mut stretches: Vec<Range<usize>> = Vec::new();
        for range in pools.into_iter().map(|pool| self.plan.extents[pool].range()) {
            match stretches.last_mut() {
                Some(last) if range.start < last.end + JOINED_GAP_BYTES => last.end = range.end,
                _ => stretches.push(range),
            }
        }
        let fetch =
            |range: Range<usize>| Ok((range.start, self.scope.fetch(&self.bytes.part(range))?));
        stretches.into_iter().map(fetch).collect()
    }
}

impl<'w> Walk<'w> {
    fn run(&mut self) -> Result<()> {
        if !self.ways[0].is_empty() {
            self.list_rows_of(0, (0, 0), [0, 0, ROOT, ROOT])?;
            self.count_rows_of(0, 1)?;
        }
        for depth in 0.. {
            let rounds: Vec<Vec<Row>> =
                self.stages.iter_mut().map(|stage| std::mem::take(&mut stage.pending)).collect();
            let Some(deepest) = rounds.iter().position(|rows| !rows.is_empty()) else { break };
            if depth > MAX_DEPTH {
                return Err(Error::TooDeep { path: self.path(deepest), limit: MAX_DEPTH });
            }
            for (stage, rows) in rounds.iter().enumerate() {
                let before: usize = self.stages[stage].elements;
                for (index, &row) in rows.iter().enumerate() {
                    rows.get(index + ROWS_AHEAD).inspect(|ahead| self.prefetch(ahead.address));
                    self.enter(stage, row, before)?;
                }
                self.count_rows_of(stage, self.stages[stage].elements - before)?;
            }
        }
        Ok(())
    }

    /// Ends a round in which `stage` had so many elements, each with all its rows, live or not.
    fn count_rows_of(&mut self, stage: usize, elements: usize) -> Result<()> {
        self.ways[stage].iter().try_for_each(|Way { stage, route, .. }| {
            self.stages[*stage].rows_listed += elements * route.rows;
            check_rows(self.stages[*stage].rows_listed as u64)
        })
    }

    /// The fetched bytes from `offset` in the arena on, to the end of their stretch.
    fn bytes_from(&self, offset: usize) -> Option<&'w [u8]> {
        let after: usize = self.fetched.partition_point(|(start, _)| *start <= offset);
        let (start, stretch) = &self.fetched[after.checked_sub(1)?];
        stretch.get(offset - start..)
    }

    fn prefetch(&self, address: u64) {
        let offset: usize = address.wrapping_sub(self.pools.bytes.address) as usize;
        self.bytes_from(offset).inspect(|bytes| prefetch(bytes.as_ptr()));
    }

    /// Checks a row as a scan on the GPU would, and lists the rows in its elements. The stage had so
    /// many elements `before` this round.
    fn enter(&mut self, stage: usize, row: Row, before: usize) -> Result<()> {
        let Row { number, owner, address, len } = row;
        let pool: usize = self.search.stages[stage].pool;
        let (extent, stride) = (self.pools.plan.extents[pool], self.stride(stage));
        let start: usize = address.wrapping_sub(self.pools.start(pool)) as usize;
        let is_inside = |&len: &usize| {
            len == 0
                || start <= extent.bytes
                    && len.saturating_mul(stride) <= extent.bytes - start
                    && address & self.pools.align_mask(pool) == 0
        };
        let invalid = |reason: &str| Error::Invalid {
            path: self.path(stage),
            index: number as usize,
            reason: reason.to_owned(),
        };
        let len: usize = len.filter(is_inside).ok_or_else(|| invalid(OUTSIDE_ITS_POOL))?;
        let first: usize = self.stages[stage].elements;
        // This bounds the tables and the time, even on a cycle.
        if (first + len) * stride > extent.bytes {
            return Err(invalid(OVERLAPPING));
        }
        self.stages[stage].elements += len;
        if self.ways[stage].is_empty() {
            return Ok(());
        }
        (0..len).try_for_each(|place| {
            let link: Link = [number, place as u32, (first + place) as u32, owner];
            let offset: usize = extent.offset + start + place * stride;
            self.list_rows_of(stage, (offset, first + place - before), link)
        })
    }

    /// For the `nth` element of `stage` in this round, which lies `offset` bytes into the arena.
    fn list_rows_of(
        &mut self,
        stage: usize,
        (offset, nth): (usize, usize),
        link: Link,
    ) -> Result<()> {
        let element: &[u8] = self.bytes_from(offset).expect("every owner's pool was fetched");
        let (address, owner) = (self.pools.bytes.address + offset as u64, self.owners.len() as u32);
        self.owners.push(link);
        check_rows(self.owners.len() as u64)?;
        let mut tag: (usize, usize, u64) = (0, 0, 0);
        for Way { stage, route, gate } in &self.ways[stage] {
            if let Some((offset, size, _)) = gate.filter(|gate| (gate.0, gate.1) != (tag.0, tag.1))
            {
                tag = (offset, size, word_of(&element[offset..][..size]));
            }
            let (next, is_absent) =
                (&mut self.stages[*stage], gate.is_some_and(|gate| gate != tag));
            if is_absent && next.table.is_none() {
                continue;
            }
            let first: usize = next.rows_listed + nth * route.rows;
            check_rows((first + route.rows) as u64)?;
            if let Some(table) = &mut next.table {
                table.resize(first + route.rows, (0, owner));
            }
            for (number, nth) in (first..).zip(0..route.rows) {
                let Some(at) = route.find(element, nth) else { continue };
                if let Some(table) = &mut next.table {
                    table[number].0 = address + at as u64;
                }
                let (address, len) = decode(route.form, element, at);
                next.pending.push(Row { number: number as u32, owner, address, len });
            }
        }
        Ok(())
    }

    /// All the rows of an element have equal links, so any of them stands for the others.
    fn into_tables(self) -> Walked {
        let tables = || self.search.found.iter().flat_map(|&stage| &self.stages[stage].table);
        let mut listed: Vec<u32> = tables().flatten().map(|&(_, owner)| owner).collect();
        let mut entry_of: Vec<u32> = vec![ROOT; self.owners.len()];
        for (entry, &owner) in listed.iter().enumerate() {
            entry_of[owner as usize] = entry as u32;
        }
        let mut links: Vec<Link> = Vec::with_capacity(listed.len());
        while let Some(&owner) = listed.get(links.len()) {
            let mut link: Link = self.owners[owner as usize];
            if let Some(entry) = entry_of.get_mut(link[3] as usize) {
                if *entry == ROOT {
                    *entry = listed.len() as u32;
                    listed.push(link[3]);
                }
                link[3] = *entry;
            }
            links.push(link);
        }
        Walked { descriptors: tables().flatten().map(|&(address, _)| address).collect(), links }
    }

    fn stride(&self, stage: usize) -> usize {
        self.pools.schema().pools[self.search.stages[stage].pool].stride
    }

    fn path(&self, stage: usize) -> String {
        self.pools.schema().pools[self.search.stages[stage].pool].path.clone()
    }
}

fn decode(form: Form, element: &[u8], at: usize) -> (u64, Option<usize>) {
    form.decode(|distance, bytes| &element[at.wrapping_add_signed(distance)..][..bytes], |_| None)
}

fn word_of(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}
