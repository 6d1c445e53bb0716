//! The rows that an arena holds, which are not trusted, and those that a patch brings.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;

use crate::arena::Reader;
use crate::build::Plan;
use crate::error::{Error, ErrorKind, Result};
use crate::layout::pass::{Addressed, Extent};
use crate::schema::{Form, LENGTH_ENTRY_BYTES, Pool, Schema, find_entry};
use crate::validate::bytes_taken;

/// The lengths of bare pointers are fetched this many bytes at a time.
const PAGE_BYTES: usize = 4 << 10;
/// One wait for the card takes about as long as fetching this many pages at once.
const PAGES_FOR_A_WAIT: usize = 16;

type LengthEntry = [u8; LENGTH_ENTRY_BYTES];

/// A row that lies inside its pool.
#[derive(Clone, Copy, Debug)]
pub(super) struct StoredRow {
    /// Bytes from the pool's start. An empty row may have no place at which it could grow.
    pub start: Option<usize>,
    pub len: usize,
    /// For a bare pointer, the number of its entry in the side pool.
    pub entry: usize,
}

/// Where the rows of one pool can lie.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bounds {
    /// Of the pool's start.
    pub address: u64,
    tail: usize,
    stored_end: usize,
    new_end: usize,
    grid: usize,
    stride: usize,
}

impl Bounds {
    /// The row with that address and length, unless it is broken.
    #[inline(always)]
    pub fn row(self, (address, len): (u64, Option<usize>)) -> Option<StoredRow> {
        let (start, len): (usize, usize) = (address.wrapping_sub(self.address) as usize, len?);
        let end: usize = if start >= self.tail { self.new_end } else { self.stored_end };
        let is_placed: bool = start <= end && is_multiple(start, self.grid);
        let fits: bool = is_placed && len.saturating_mul(self.stride) <= end - start;
        (fits || len == 0).then_some(StoredRow { start: is_placed.then_some(start), len, entry: 0 })
    }
}

/// The address and the length in the descriptor at `offset`. A bare pointer has no length.
#[inline(always)]
pub(super) fn decode(bytes: &[u8], offset: usize, form: Form) -> (u64, Option<usize>) {
    form.decode(|distance, len| &bytes[offset.wrapping_add_signed(distance)..][..len], |_| None)
}

#[derive(Debug)]
pub(super) struct Stored<'a, 'p> {
    pub reader: Reader<'a>,
    /// Where each pool's rows end, and the new ones start. Until that is known, where the pool does.
    pub tails: Vec<usize>,
    pub new: Addressed<'p>,
    /// By offset in the arena.
    pages: RefCell<HashMap<usize, Vec<u8>>>,
}

impl<'a> Stored<'a, '_> {
    pub fn new(reader: Reader<'a>) -> Self {
        let tails: Vec<usize> = reader.plan.extents.iter().map(|extent| extent.bytes).collect();
        Self { reader, tails, new: Addressed::default(), pages: RefCell::default() }
    }

    #[inline]
    pub fn plan(&self) -> &'a Plan {
        self.reader.plan
    }

    #[inline]
    pub fn schema(&self) -> &'static Schema {
        self.reader.plan.schema
    }

    /// Where the counters lie in the arena. It is empty if there are none.
    pub fn counters(&self) -> Range<usize> {
        let size: usize = self.plan().size_bytes();
        self.plan().counters.unwrap_or(size)..size
    }

    /// Learns from the bytes of [`Self::counters`] how much of each pool is taken.
    pub fn learn_tails(&mut self, counters: &[u8]) {
        let plan: &Plan = self.plan();
        for (index, pool) in plan.schema.pools.iter().enumerate().skip(1) {
            self.tails[index] = bytes_taken(plan, index, counters).next_multiple_of(pool.grid());
        }
    }

    #[inline]
    pub fn address(&self, pool: usize, start: usize) -> u64 {
        self.reader.base + (self.plan().extents[pool].offset + start) as u64
    }

    #[inline]
    pub fn new_rows(&self, pool: usize) -> &[u8] {
        self.new.pools.get(pool).map_or(&[], |bytes| bytes)
    }

    /// The bytes from `start` in `pool`, if they are in a new row, or else where they lie in the arena.
    #[inline]
    pub fn find(&self, pool: usize, start: usize, bytes: usize) -> Result<&[u8], Range<usize>> {
        let first: usize = self.plan().extents[pool].offset + start;
        (start.checked_sub(self.tails[pool]))
            .and_then(|skipped| self.new_rows(pool).get(skipped..skipped + bytes))
            .ok_or(first..first + bytes)
    }

    #[inline]
    pub fn bounds(&self, pool: usize) -> Bounds {
        let (rows, tail): (&Pool, usize) = (&self.schema().pools[pool], self.tails[pool]);
        Bounds {
            address: self.address(pool, 0),
            tail,
            stored_end: tail.min(self.plan().extents[pool].bytes),
            new_end: tail + self.new_rows(pool).len(),
            grid: rows.grid(),
            stride: rows.stride,
        }
    }

    /// The row whose descriptor lies at `offset` in `bytes`.
    #[inline]
    pub fn row(&self, bytes: &[u8], offset: usize, pool: usize, form: Form) -> Result<StoredRow> {
        let (bounds, (address, mut len)) = (self.bounds(pool), decode(bytes, offset, form));
        let mut entry: usize = 0;
        if form == Form::Bare && address != 0 {
            let found = self.bare_row(pool, address.wrapping_sub(bounds.address) as usize)?;
            (entry, len) = found.map_or((0, None), |(entry, len)| (entry, Some(len)));
        }
        let row: Option<StoredRow> =
            bounds.row((address, len)).map(|row| StoredRow { entry, ..row });
        row.ok_or_else(|| broken(&self.schema().pools[pool], "is not inside its pool"))
    }

    /// The entry and the length of the bare pointer's row that starts there.
    fn bare_row(&self, pool: usize, start: usize) -> Result<Option<(usize, usize)>> {
        let (new, _): (&[LengthEntry], _) = self.new_rows(pool + 1).as_chunks();
        if start >= self.tails[pool] {
            let found = find_entry(new.len(), start, |index| Result::<_>::Ok(new[index]))?;
            return Ok(
                found.map(|(entry, len)| (self.tails[pool + 1] / LENGTH_ENTRY_BYTES + entry, len))
            );
        }
        let side_pool: Extent = self.plan().extents[pool + 1];
        find_entry(side_pool.bytes / LENGTH_ENTRY_BYTES, start, |index| {
            self.entry(side_pool, index)
        })
    }

    /// It fetches a page at a time, until that has cost as much as fetching them all.
    fn entry(&self, side_pool: Extent, index: usize) -> Result<LengthEntry> {
        let page = |number: usize| -> Range<usize> {
            let first: usize = side_pool.offset + number * PAGE_BYTES;
            first..side_pool.range().end.min(first + PAGE_BYTES)
        };
        let (at, count) = (index * LENGTH_ENTRY_BYTES, side_pool.bytes.div_ceil(PAGE_BYTES));
        let (wanted, mut pages) = (page(at / PAGE_BYTES), self.pages.borrow_mut());
        if !pages.contains_key(&wanted.start) {
            let ranges: Vec<Range<usize>> = match count <= PAGES_FOR_A_WAIT * (pages.len() + 1) {
                true => (0..count).map(page).collect(),
                false => vec![wanted.clone()],
            };
            let mut bytes: Vec<u8> = Vec::new();
            self.reader.append(&ranges, &mut bytes)?;
            pages.extend(
                ranges.iter().map(|range| range.start).zip(bytes.chunks(PAGE_BYTES).map(Vec::from)),
            );
        }
        Ok(bytemuck::pod_read_unaligned(
            &pages[&wanted.start][at % PAGE_BYTES..][..LENGTH_ENTRY_BYTES],
        ))
    }
}

/// A division takes as long as all the other work on a row.
#[inline]
fn is_multiple(start: usize, grid: usize) -> bool {
    if grid.is_power_of_two() { start & (grid - 1) == 0 } else { start.is_multiple_of(grid) }
}

#[cold]
pub(super) fn broken(pool: &Pool, problem: &str) -> Error {
    Error::refused(
        ErrorKind::InvalidData,
        format!("a kernel left a row of `{}` that {problem}", pool.path),
    )
}
