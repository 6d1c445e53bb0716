//! An arena's bytes where the host can read them, and places within those bytes.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytemuck::Pod;

use super::subtrees::Subtrees;
use crate::error::Error;
use crate::schema::{Composition, FieldPlace, Form, Schema, find_length};

/// A result whose error is one word wide, for code that runs once for each element.
pub type Fallible<T> = Result<T, Box<Error>>;

/// Where a pool lies in its arena.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Extent {
    pub offset: usize,
    /// Its rows with their padding, and any spare room after them.
    pub bytes: usize,
    /// The part of `bytes` that is not spare.
    pub written: usize,
    /// The elements in that part when it was written.
    pub count: usize,
}

impl Extent {
    pub fn range(self) -> Range<usize> {
        self.offset..self.offset + self.bytes
    }
}

/// An arena's bytes on the host. Every access is checked against their length.
#[derive(Debug)]
pub(crate) struct ArenaBytes {
    /// Valid for `len` initialised bytes for as long as this lives.
    start: *mut u8,
    len: usize,
    /// The address that the descriptors give to the first byte.
    pub base: u64,
    pub schema: &'static Schema,
    pub extents: Arc<[Extent]>,
    /// For each pool, how many elements are worth a thread of their own when reading.
    pub(super) grains: OnceLock<Vec<usize>>,
    pub(super) subtrees: Subtrees,
}

// SAFETY: this is a shared slice of bytes, but for `ReadCursor::place_mut`, whose callers vouch that
// what they change is theirs alone.
unsafe impl Send for ArenaBytes {}
// SAFETY: as for `Send`.
unsafe impl Sync for ArenaBytes {}

impl ArenaBytes {
    /// # Safety
    /// `start` is valid for `len` initialised bytes while the result lives, and nothing changes a
    /// byte while the result, or a reference from it, reads that byte.
    pub unsafe fn new(
        start: *mut u8,
        len: usize,
        base: u64,
        schema: &'static Schema,
        extents: Arc<[Extent]>,
    ) -> Self {
        Self {
            start,
            len,
            base,
            schema,
            extents,
            grains: OnceLock::new(),
            subtrees: Subtrees::InPlace,
        }
    }

    /// Lends `read` the same bytes, with other notes on their trees.
    pub(super) fn with_subtrees<R>(&self, subtrees: Subtrees, read: impl FnOnce(&Self) -> R) -> R {
        read(&Self {
            subtrees,
            extents: self.extents.clone(),
            grains: self.grains.clone(),
            ..*self
        })
    }

    /// Lets `read` see `bytes` as an arena whose descriptors give its first byte the address `base`.
    pub fn lend<R>(
        bytes: &[u8],
        base: u64,
        schema: &'static Schema,
        extents: Arc<[Extent]>,
        read: impl FnOnce(&Self) -> R,
    ) -> R {
        // SAFETY: the bytes stay borrowed until `read` returns, and the arena is only lent to it.
        read(&unsafe { Self::new(bytes.as_ptr().cast_mut(), bytes.len(), base, schema, extents) })
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn root(&self) -> ReadCursor<'_> {
        self.first_value(self.schema.pools[0].first_child)
    }

    /// The value that starts the bytes, whose descriptors lead to the pools from `pool` on.
    pub fn first_value(&self, pool: usize) -> ReadCursor<'_> {
        ReadCursor { arena: self, offset: 0, pool }
    }

    #[inline(always)]
    fn pointer(&self, offset: usize, bytes: usize) -> *mut u8 {
        assert!(
            offset <= self.len && bytes <= self.len - offset,
            "the arena changed after it was checked"
        );
        self.start.wrapping_add(offset)
    }

    #[inline(always)]
    pub fn bytes(&self, offset: usize, bytes: usize) -> &[u8] {
        // SAFETY: `pointer` checked the range, and `new`'s caller vouches for its bytes.
        unsafe { std::slice::from_raw_parts(self.pointer(offset, bytes), bytes) }
    }

    #[inline(always)]
    pub fn get<P: Pod>(&self, offset: usize) -> P {
        bytemuck::pod_read_unaligned(self.bytes(offset, size_of::<P>()))
    }

    /// The address and the length in a descriptor for `pool`, neither yet checked. There is no
    /// length if a length field is negative or a bare pointer is not the start of a row.
    #[inline(always)]
    pub fn descriptor(&self, offset: usize, pool: usize, form: Form) -> (u64, Option<usize>) {
        form.decode(
            #[inline(always)]
            |distance, bytes| self.bytes(offset.wrapping_add_signed(distance), bytes),
            |address| self.bare_len(pool, address),
        )
    }

    fn bare_len(&self, pool: usize, address: u64) -> Option<usize> {
        let start: u64 = address.wrapping_sub(self.base + self.extents[pool].offset as u64);
        let Extent { offset, bytes, .. } = self.extents[pool + 1];
        find_length(self.bytes(offset, bytes), start as usize)
    }
}

/// Where a checked value lies, and the first pool that its descriptors lead to.
#[derive(Clone, Copy, Debug)]
pub struct ReadCursor<'a> {
    pub(crate) arena: &'a ArenaBytes,
    pub(crate) offset: usize,
    pool: usize,
}

impl<'a> ReadCursor<'a> {
    /// The place of one of the value's fields.
    #[inline(always)]
    pub fn field(self, place: FieldPlace) -> Self {
        Self { offset: self.offset + place.offset, pool: self.pool + place.pools_before, ..self }
    }

    #[inline(always)]
    pub(crate) fn after(self, bytes: usize) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }

    pub(super) fn pool(self) -> usize {
        self.pool
    }

    pub(super) fn leading_to(self, pool: usize) -> Self {
        Self { pool, ..self }
    }

    /// The same place in `arena`, which has the same bytes.
    pub(crate) fn within(self, arena: &ArenaBytes) -> ReadCursor<'_> {
        ReadCursor { arena, offset: self.offset, pool: self.pool }
    }

    #[inline(always)]
    pub(crate) fn get<P: Pod>(self) -> P {
        self.arena.get(self.offset)
    }

    /// Which variant of the enum lies here.
    #[inline(always)]
    pub fn variant(self, composition: &Composition) -> usize {
        let tag: i128 =
            composition.tag.map_or(0, |tag| tag.decode(self.arena.bytes(self.offset, tag.size())));
        if composition.tags.get(tag as usize) == Some(&tag) {
            return tag as usize;
        }
        (composition.tags.iter().position(|&known| known == tag))
            .expect("the arena changed after it was checked")
    }

    /// The row whose descriptor lies here.
    #[inline(always)]
    pub(crate) fn row(self, form: Form) -> Row<'a> {
        let (address, len) = self.arena.descriptor(self.offset, self.pool, form);
        let len: usize = len.unwrap_or(0);
        let offset: usize =
            if len == 0 { 0 } else { address.wrapping_sub(self.arena.base) as usize };
        let first_child: usize = self.arena.schema.pools[self.pool].first_child;
        Row {
            first: ReadCursor { arena: self.arena, offset, pool: first_child },
            len,
            pool: self.pool,
        }
    }

    /// `len` values of `P` from here on: in bounds and aligned, but not known to be valid.
    #[inline]
    pub(crate) fn pointer<P>(self, len: usize) -> *mut [P] {
        let bytes: usize = len.saturating_mul(size_of::<P>());
        let first: *mut P = match bytes {
            0 => std::ptr::dangling_mut(),
            _ => self.arena.pointer(self.offset, bytes).cast(),
        };
        assert!(first.is_aligned(), "the arena's host address is less aligned than this type");
        std::ptr::slice_from_raw_parts_mut(first, len)
    }

    /// # Safety
    /// A valid `P` lies here, the arena is writable, and nothing else refers to it for `'a`.
    #[inline]
    pub(crate) unsafe fn place_mut<P>(self) -> &'a mut P {
        // SAFETY: `pointer` checked bounds and alignment; the rest is the caller's promise.
        unsafe { &mut *self.pointer::<P>(1).cast::<P>() }
    }
}

/// The elements of a checked row.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    pub(crate) first: ReadCursor<'a>,
    pub(crate) len: usize,
    pub(crate) pool: usize,
}

impl Row<'_> {
    /// The same row in `arena`, which has the same bytes.
    pub(crate) fn within(self, arena: &ArenaBytes) -> Row<'_> {
        Row { first: self.first.within(arena), len: self.len, pool: self.pool }
    }
}
