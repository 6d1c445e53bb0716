//! Where a decoded arena goes: straight into memory that the host can see, or through pages.

use std::mem::MaybeUninit;

use crate::build::Plan;
use crate::layout::pass::{Fallible, copy_bytes};
use crate::memory::Block;
use crate::schema::Form;

/// Takes each byte of an arena exactly once, in any order.
pub(super) trait Sink {
    fn put(&mut self, offset: usize, bytes: &[u8]) -> Fallible<()>;

    /// Puts the descriptor of a row, given as its address and length, at `offset`.
    #[inline(always)]
    fn describe(&mut self, offset: usize, form: Form, row: (u64, usize)) -> Fallible<()> {
        form.encode(
            row,
            #[inline(always)]
            |distance, bytes| self.put(offset.wrapping_add_signed(distance), bytes),
        )
    }

    #[inline]
    fn zero(&mut self, offset: usize, bytes: usize) -> Fallible<()> {
        static ZEROS: [u8; 4096] = [0; 4096];
        for done in (0..bytes).step_by(ZEROS.len()) {
            self.put(offset + done, &ZEROS[..ZEROS.len().min(bytes - done)])?;
        }
        Ok(())
    }
}

/// For a reading that only finds sizes.
pub(super) struct Nowhere;

impl Sink for Nowhere {
    #[inline(always)]
    fn put(&mut self, _: usize, _: &[u8]) -> Fallible<()> {
        Ok(())
    }

    #[inline(always)]
    fn zero(&mut self, _: usize, _: usize) -> Fallible<()> {
        Ok(())
    }
}

pub(super) struct InPlace<'a>(pub &'a mut [MaybeUninit<u8>]);

impl Sink for InPlace<'_> {
    #[inline(always)]
    fn put(&mut self, offset: usize, bytes: &[u8]) -> Fallible<()> {
        copy_bytes(bytes, &mut self.0[offset..][..bytes.len()]);
        Ok(())
    }
}

/// Gathers pages on the host, and uploads each once it is full.
///
/// A page is open only where a pool or an unfinished row is being written, so their number depends
/// on the type and the depth, and not on the arena's size.
pub(super) struct Paged<'a> {
    block: &'a mut Block,
    shift: usize,
    size: usize,
    page_bits: u32,
    pages: Vec<Page>,
    spare: Vec<Vec<u8>>,
}

#[derive(Clone, Default)]
struct Page {
    /// Empty unless the page is open.
    bytes: Vec<u8>,
    filled: usize,
}

impl<'a> Paged<'a> {
    pub fn new(block: &'a mut Block, shift: usize, plan: &Plan) -> Self {
        let (pools, size) = (&plan.schema.pools, plan.size_bytes());
        let few_open: bool = pools.len() <= 16 && !pools.iter().any(|pool| pool.shared);
        let page_bits: u32 = if few_open { 20 } else { 16 };
        let pages: Vec<Page> = vec![Page::default(); size.div_ceil(1 << page_bits)];
        Self { block, shift, size, page_bits, pages, spare: Vec::new() }
    }

    /// Opens, crosses and sends pages.
    #[inline(never)]
    fn put_slowly(&mut self, mut offset: usize, mut bytes: &[u8]) -> Fallible<()> {
        while !bytes.is_empty() {
            let index: usize = offset >> self.page_bits;
            let (page, start) = (&mut self.pages[index], index << self.page_bits);
            if page.bytes.is_empty() {
                page.bytes = self.spare.pop().unwrap_or_default();
                page.bytes.resize((self.size - start).min(1 << self.page_bits), 0);
            }
            let room: &mut [u8] = &mut page.bytes[offset - start..];
            let (now, later) = bytes.split_at(bytes.len().min(room.len()));
            room[..now.len()].copy_from_slice(now);
            page.filled += now.len();
            if page.filled == page.bytes.len() {
                self.block.write(self.shift + start, &page.bytes)?;
                self.spare.push(std::mem::take(&mut page.bytes));
            }
            (offset, bytes) = (offset + now.len(), later);
        }
        Ok(())
    }
}

impl Sink for Paged<'_> {
    #[inline(always)]
    fn put(&mut self, offset: usize, bytes: &[u8]) -> Fallible<()> {
        let within: usize = offset & ((1 << self.page_bits) - 1);
        match self.pages.get_mut(offset >> self.page_bits) {
            Some(page) if within.max(page.filled) + bytes.len() < page.bytes.len() => {
                page.bytes[within..within + bytes.len()].copy_from_slice(bytes);
                page.filled += bytes.len();
                Ok(())
            }
            _ => self.put_slowly(offset, bytes),
        }
    }
}
