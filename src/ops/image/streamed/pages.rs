//! The parts of an arena that were fetched last, in a buffer of a fixed size.

use std::collections::HashMap;
use std::hash::BuildHasherDefault;
use std::ops::Range;

use crate::arena::{OffsetHasher, RawArena};
use crate::build::Plan;
use crate::error::Result;
use crate::layout::pass::Fallible;
use crate::schema::{Form, LENGTH_ENTRY_BYTES, Scalar, find_entry};

/// Small, since each of many scattered rows costs a page.
pub const PAGE_BYTES: usize = 1 << 10;
const MOST_PAGES: usize = 32 << 10;
/// A pool that is read in order is fetched in runs of pages that double, between these lengths.
const RUN_PAGES: Range<usize> = 8..2 << 10;
/// Reading is still in order if it passes over fewer pages than this.
const GAP_PAGES: usize = 64;

/// Where a pool is being read.
#[derive(Clone, Copy)]
struct Cursor {
    page: usize,
    /// Where that page was. It may have been replaced since.
    slot: usize,
    /// The page after the latest run, and that run's length.
    run_end: usize,
    run_pages: usize,
}

pub struct Pages<'a> {
    arena: &'a RawArena,
    pub plan: &'a Plan,
    pub base: u64,
    /// A page for each slot. A new page replaces the oldest.
    ring: Vec<u8>,
    page_in_slot: Vec<usize>,
    next_slot: usize,
    slots: HashMap<usize, usize, BuildHasherDefault<OffsetHasher>>,
    cursors: Vec<Cursor>,
    /// Short enough that the runs of all pools fit in the ring together.
    longest_run: usize,
}

impl<'a> Pages<'a> {
    pub fn new(arena: &'a RawArena) -> Result<Self> {
        let plan: &Plan = arena.plan()?;
        let slots: usize = plan.size_bytes().div_ceil(PAGE_BYTES).min(MOST_PAGES);
        let cursor = |page: usize| Cursor { page, slot: 0, run_end: page, run_pages: 0 };
        Ok(Self {
            arena,
            plan,
            base: arena.base()?,
            ring: vec![0; slots * PAGE_BYTES],
            page_in_slot: vec![usize::MAX; slots],
            next_slot: 0,
            slots: HashMap::default(),
            cursors: plan.extents.iter().map(|pool| cursor(pool.offset / PAGE_BYTES)).collect(),
            longest_run: (MOST_PAGES / 2 / plan.extents.len()).min(RUN_PAGES.end),
        })
    }

    /// The first of the `len` bytes at `offset` in `pool`, up to the end of their page.
    #[inline]
    pub fn piece(&mut self, pool: usize, offset: usize, len: usize) -> Fallible<&[u8]> {
        let (page, within) = (offset / PAGE_BYTES, offset % PAGE_BYTES);
        let mut slot: usize = self.cursors[pool].slot;
        if self.page_in_slot[slot] != page {
            slot = self.turn_to(pool, page)?;
        }
        Ok(&self.ring[slot * PAGE_BYTES + within..][..len.min(PAGE_BYTES - within)])
    }

    /// The integer at `offset`. It is aligned to its size, and so lies in one page.
    #[inline]
    pub fn integer(&mut self, pool: usize, offset: usize, scalar: Scalar) -> Fallible<i128> {
        Ok(scalar.decode(self.piece(pool, offset, scalar.size())?))
    }

    #[inline]
    pub fn word(&mut self, pool: usize, offset: usize) -> Fallible<u64> {
        self.piece(pool, offset, 8).map(bytemuck::pod_read_unaligned)
    }

    /// The address and the length in the descriptor at `offset` in `owner`, neither yet checked.
    /// There is no length if a length field is negative or a bare pointer is not the start of a row.
    #[inline]
    pub fn descriptor(
        &mut self,
        (owner, offset): (usize, usize),
        pool: usize,
        form: Form,
    ) -> Fallible<(u64, Option<usize>)> {
        let word: u64 = self.word(owner, offset)?;
        let Some(bits) = form.bits() else { return Ok((word, self.bare_len(pool, word)?)) };
        let length: u64 =
            self.word(owner, offset.wrapping_add_signed(8 * bits.length_word as isize))?;
        let len = (bits.fixed_length + (length >> bits.length_shift & bits.length_mask)) as usize;
        Ok((word & bits.address_mask, (len <= form.max_len()).then_some(len)))
    }

    fn bare_len(&mut self, pool: usize, address: u64) -> Fallible<Option<usize>> {
        if address == 0 {
            return Ok(Some(0));
        }
        let (rows, lengths) = (self.plan.extents[pool], self.plan.extents[pool + 1]);
        let start: usize = address.wrapping_sub(self.base + rows.offset as u64) as usize;
        let found = find_entry(lengths.bytes / LENGTH_ENTRY_BYTES, start, |index| {
            let offset: usize = lengths.offset + index * LENGTH_ENTRY_BYTES;
            self.piece(pool + 1, offset, LENGTH_ENTRY_BYTES).map(bytemuck::pod_read_unaligned)
        })?;
        Ok(found.map(|(_, len)| len))
    }

    /// Whether `offset` is neither at hand nor where reading `pool` in order would lead.
    #[inline]
    pub fn is_astray(&self, pool: usize, offset: usize) -> bool {
        let (page, cursor) = (offset / PAGE_BYTES, &self.cursors[pool]);
        page.wrapping_sub(cursor.page) >= GAP_PAGES
            && page.wrapping_sub(cursor.run_end) >= GAP_PAGES
            && !self.slots.contains_key(&page)
    }

    /// Fetches the pages that `ranges` touch, with one wait for many.
    pub fn gather(&mut self, ranges: impl Iterator<Item = Range<usize>>) -> Fallible<()> {
        let mut pages: Vec<usize> = ranges
            .flat_map(|range| range.start / PAGE_BYTES..range.end.div_ceil(PAGE_BYTES))
            .filter(|page| !self.slots.contains_key(page))
            .collect();
        pages.sort_unstable();
        pages.dedup();
        if pages.is_empty() {
            return Ok(());
        }
        let ranges: Vec<Range<usize>> =
            pages.iter().map(|&page| self.bytes_of(page..page + 1)).collect();
        let mut bytes: Vec<u8> = Vec::new();
        self.arena.reader()?.append(&ranges, &mut bytes)?;
        pages
            .iter()
            .zip(bytes.chunks(PAGE_BYTES))
            .for_each(|(&page, bytes)| self.keep(page, bytes));
        Ok(())
    }

    /// The slot of `page`, which is fetched if need be.
    #[inline(never)]
    fn turn_to(&mut self, pool: usize, page: usize) -> Fallible<usize> {
        let slot: usize = match self.slots.get(&page) {
            Some(&slot) => slot,
            None => self.fetch_run(pool, page)?,
        };
        self.cursors[pool] = Cursor { page, slot, ..self.cursors[pool] };
        Ok(slot)
    }

    fn fetch_run(&mut self, pool: usize, first: usize) -> Fallible<usize> {
        let cursor: &mut Cursor = &mut self.cursors[pool];
        let goes_on: bool = first.wrapping_sub(cursor.run_end) < GAP_PAGES;
        let wished: usize = if goes_on { 2 * cursor.run_pages } else { 0 };
        let most: usize = wished.max(RUN_PAGES.start).min(self.longest_run);
        let limit: usize = (first + most).min(self.plan.size_bytes().div_ceil(PAGE_BYTES));
        let end: usize = (first..limit).find(|page| self.slots.contains_key(page)).unwrap_or(limit);
        (cursor.run_end, cursor.run_pages) = (end, end - first);
        let (bytes, slot) = (self.arena.read_range(self.bytes_of(first..end))?, self.next_slot);
        (first..).zip(bytes.chunks(PAGE_BYTES)).for_each(|(page, bytes)| self.keep(page, bytes));
        Ok(slot)
    }

    fn bytes_of(&self, pages: Range<usize>) -> Range<usize> {
        pages.start * PAGE_BYTES..self.plan.size_bytes().min(pages.end * PAGE_BYTES)
    }

    fn keep(&mut self, page: usize, bytes: &[u8]) {
        let slot: usize = self.next_slot;
        self.next_slot = (slot + 1) % self.page_in_slot.len();
        self.slots.remove(&std::mem::replace(&mut self.page_in_slot[slot], page));
        self.slots.insert(page, slot);
        self.ring[slot * PAGE_BYTES..][..bytes.len()].copy_from_slice(bytes);
    }
}
