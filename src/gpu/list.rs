//! Finds the descriptors of a pool by following its owners down from the root, with no wait.

use super::library::Kernel;
use super::params::{self, LINK_BYTES, Listing, OWNED_BY_ROOT, OWNED_BY_TOP_ROW, spread};
use super::pools::Pools;
use super::scan::{Level, Tiles};
use super::span::Span;
use crate::error::{Error, ErrorKind, Result};
use crate::schema::Form;

/// An element that owns rows: its row, place and index, and the link of its own row.
pub(super) type Link = [u32; 4];

/// Tables with an entry for each row of several levels: where its descriptor is, and who owns it.
#[derive(Clone, Debug)]
pub(super) struct Tables<'a> {
    pools: Pools<'a>,
    descriptors: Span<'a>,
    links: Span<'a>,
    pub rows: u64,
}

/// Refuses more rows than a link can number.
#[inline]
pub(super) fn check_rows(rows: u64) -> Result<()> {
    let most: u64 = OWNED_BY_TOP_ROW - 1;
    let reason = || format!("there is room for {rows} nested rows, and the GPU can list {most}");
    if rows > most { Err(Error::refused(ErrorKind::Limit, reason())) } else { Ok(()) }
}

impl<'a> Tables<'a> {
    pub fn new(pools: &Pools<'a>, rows: u64) -> Result<Self> {
        check_rows(rows)?;
        let (descriptors, links) =
            (pools.scope.take(rows, 8)?, pools.scope.take(rows, LINK_BYTES)?);
        Ok(Self { pools: pools.clone(), descriptors, links, rows })
    }

    /// Tables that the host has worked out. Only owners have the links past the last descriptor.
    pub fn of(pools: &Pools<'a>, descriptors: &[u64], links: &[Link]) -> Result<Self> {
        check_rows(links.len() as u64)?;
        assert!(descriptors.len() <= links.len());
        let (rows, scope) = (descriptors.len() as u64, &pools.scope);
        let (descriptors, links) = (scope.store(descriptors)?, scope.store(links)?);
        Ok(Self { pools: pools.clone(), descriptors, links, rows })
    }

    /// The `rows` entries from `first` on, as rows of `pool`. It must not be scanned before they are filled.
    pub fn level(&self, pool: usize, first: u64, rows: u64) -> Result<Level<'a>> {
        assert!(first + rows <= self.rows);
        let param = params::Level {
            form: self.pools.form(pool)?,
            table: self.descriptors.address + 8 * first,
            max_rows: rows,
            links: self.links.address,
            first_link: first,
            ..Default::default()
        };
        Ok(Level::new(&self.pools, pool, param))
    }

    /// Fills the entries of `level` with the rows that `owners` hold, or else the root. `listing`
    /// is for the owners' pool.
    pub fn fill(
        &self,
        level: &Level<'_>,
        owners: Option<&Tiles<'_>>,
        listing: Listing,
    ) -> Result<()> {
        let params::Level { table, links, first_link, max_rows, .. } = level.param;
        let listing =
            Listing { max_rows, table, links: links + LINK_BYTES * first_link, ..listing };
        let (scope, root) = (&self.pools.scope, &self.pools.bytes.address);
        // SAFETY: `pools` keeps the arena ordered. The kernels read only inside the root or inside
        // elements that were checked against their pool, and write no entry past `max_rows`.
        unsafe {
            match owners {
                None => {
                    scope.launch(Kernel::ListRoot, spread(listing.route.rows), [root, &listing])
                }
                Some(owners) => {
                    scope.launch(Kernel::ListRows, owners.config(), [&owners.level.param, &listing])
                }
            }
        }
    }

    /// Copies `rows` entries from `from` to `to`.
    pub fn copy(&self, from: u64, to: u64, rows: u64) -> Result<()> {
        [(&self.descriptors, 8), (&self.links, LINK_BYTES)].into_iter().try_for_each(
            |(table, bytes)| {
                let entries = |first: u64| {
                    table.part((first * bytes) as usize..((first + rows) * bytes) as usize)
                };
                self.pools.scope.copy(&entries(from), &entries(to))
            },
        )
    }
}

impl<'a> Pools<'a> {
    /// The rows of `pool`, which is not shared.
    pub(super) fn list(&self, pool: usize) -> Result<Level<'a>> {
        let mut chain: Vec<(usize, Listing, u64)> = Vec::new();
        for pool in self.schema().chain(pool) {
            let owner: usize = self.schema().pools[pool].owner;
            let listing: Listing = self.listing(owner, pool)?;
            chain.push((pool, listing, self.capacity(owner) * listing.route.rows));
        }
        // The root's row, and the rows of its elements, are evenly spaced and need no table.
        let is_spaced = |(pool, listing, _): &&(usize, Listing, u64)| {
            listing.route.turn_count == 0 && !self.is_bare(*pool)
        };
        let (spaced, listed) = chain.split_at(chain.iter().take(2).take_while(is_spaced).count());
        let mut above: Option<Level<'a>> = None;
        for (pool, listing, max_rows) in spaced {
            above = Some(self.spaced_level(*pool, listing.route.offset, *max_rows, above)?);
        }
        if let (Some(level), []) = (&above, listed) {
            return Ok(level.clone());
        }

        let mut kernels: Vec<Kernel> = vec![Kernel::SumListedRows, Kernel::FinishScan];
        kernels.push(above.as_ref().map_or(Kernel::ListRoot, Level::sum_kernel));
        kernels.extend((chain.len() > 1).then_some(Kernel::ListRows));
        self.scope.load(&kernels)?;
        let tables = Tables::new(self, listed.iter().map(|(.., rows)| rows).sum())?;
        let mut first: u64 = 0;
        for &(pool, mut listing, max_rows) in listed {
            if self.is_bare(pool) {
                listing.slices =
                    self.scope.take(max_rows, Form::Slice.shape().size as u64)?.address;
            }
            let mut level: Level<'a> = tables.level(pool, first, max_rows)?;
            let owners: Option<Tiles<'a>> = above.map(Level::scan).transpose()?;
            if let Some(owners) = &owners {
                (level.param.owners, level.param.rows_per_owner) =
                    (owners.room.param.totals, listing.route.rows);
            }
            tables.fill(&level, owners.as_ref(), listing)?;
            (above, first) = (Some(level), first + max_rows);
        }
        above.ok_or_else(|| self.refusal(pool, "no element holds such a row"))
    }

    /// The descriptors at `offset` in the root, or in each element of the root's row `top`.
    fn spaced_level(
        &self,
        pool: usize,
        offset: u64,
        max_rows: u64,
        top: Option<Level<'a>>,
    ) -> Result<Level<'a>> {
        let mut param = params::Level { form: self.form(pool)?, max_rows, ..Default::default() };
        match top.map(|top| top.param) {
            None => {
                (param.first_descriptor, param.first_link) =
                    (self.bytes.address + offset, OWNED_BY_ROOT)
            }
            Some(top) => {
                (param.first_descriptor, param.first_link) = (offset, OWNED_BY_TOP_ROW);
                (param.top_descriptor, param.top_form) = (top.first_descriptor, top.form);
                param.descriptor_stride = top.form.stride;
            }
        }
        Ok(Level::new(self, pool, param))
    }
}
