//! A place to write to, in memory that is not yet initialised. Every write is checked against the
//! room that the cursor was made with, so no mistake in an offset can reach other memory.

use std::convert::Infallible;
use std::marker::PhantomData;

use bytemuck::NoUninit;

use super::copy::{copy_row, prefetch};
use crate::schema::{Composite, Composition, FieldPlace, Form};

const ONWARD_BYTES: usize = 1024;

/// Where a value is to be written, and the first pool that its descriptors lead to.
#[derive(Clone, Copy, Debug)]
pub struct WriteCursor<'a> {
    /// Writable for `len` bytes, by this thread alone.
    start: *mut u8,
    len: usize,
    /// It may be anything, since each write checks it.
    offset: usize,
    pool: usize,
    room: PhantomData<&'a mut [u8]>,
}

impl WriteCursor<'_> {
    /// # Safety
    /// While this cursor or one made from it is used, `start` is writable for `len` bytes by this
    /// thread alone, and no reference to those bytes exists.
    #[inline(always)]
    pub(crate) unsafe fn new(start: *mut u8, len: usize, pool: usize) -> Self {
        Self { start, len, offset: 0, pool, room: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn pool(self) -> usize {
        self.pool
    }

    #[inline(always)]
    pub(crate) fn leading_to(self, pool: usize) -> Self {
        Self { pool, ..self }
    }

    /// The cursor of one of the value's fields.
    #[inline(always)]
    pub fn field(self, place: FieldPlace) -> Self {
        self.after(place.offset).leading_to(self.pool + place.pools_before)
    }

    #[inline(always)]
    pub(crate) fn after(self, bytes: usize) -> Self {
        Self { offset: self.offset.wrapping_add(bytes), ..self }
    }

    /// The start of the next `bytes`, which are in the room.
    #[inline(always)]
    pub(super) fn pointer(self, bytes: usize) -> *mut u8 {
        assert!(bytes <= self.len && self.offset <= self.len - bytes, "a write left its room");
        self.start.wrapping_add(self.offset)
    }

    /// A cursor with the next `bytes` as its room. If that is a constant, the compiler drops the
    /// checks of the writes inside it.
    #[inline(always)]
    pub(super) fn only(self, bytes: usize) -> Self {
        Self { start: self.pointer(bytes), len: bytes, offset: 0, ..self }
    }

    /// Lets `fields` write a `T` here, with one check for all of them.
    #[inline(always)]
    pub fn composite<T: Composite>(self, fields: impl FnOnce(Self)) {
        Self::checked_composite::<T>(self.pointer(T::COMPOSITION.shape.size), self.pool, fields);
    }

    /// Where this is not inlined, its arguments still fit in registers, as a cursor would not.
    #[inline]
    fn checked_composite<T: Composite>(start: *mut u8, pool: usize, fields: impl FnOnce(Self)) {
        fields(Self { start, len: T::COMPOSITION.shape.size, offset: 0, pool, room: PhantomData });
    }

    /// Like [`Self::only`] for `count` places that lie `step` bytes apart, with one check for all.
    #[inline(always)]
    pub(crate) fn each(
        self,
        count: usize,
        step: usize,
        bytes: usize,
    ) -> impl Iterator<Item = Self> {
        // Places that tile are checked as their row was measured, so the compiler drops that too.
        let span: usize = match count.checked_sub(1) {
            Some(last) if step != bytes => last.saturating_mul(step).saturating_add(bytes),
            _ => count.saturating_mul(bytes),
        };
        let first: *mut u8 = self.pointer(span);
        (0..count).map(move |index| Self {
            start: first.wrapping_add(index * step),
            len: bytes,
            offset: 0,
            ..self
        })
    }

    /// Fetches what this pool will be given soon, since a store waits for its line as a load does.
    #[inline(always)]
    pub(super) fn prefetch_onward(self) {
        prefetch(self.start.wrapping_add(self.offset).wrapping_add(ONWARD_BYTES));
    }

    #[inline(always)]
    pub(crate) fn put<P: NoUninit>(self, value: P) {
        self.put_bytes(bytemuck::bytes_of(&value));
    }

    /// For a length that the compiler knows.
    #[inline(always)]
    pub(crate) fn put_bytes(self, bytes: &[u8]) {
        // SAFETY: `pointer` checked the room, into which `bytes` cannot refer.
        unsafe { self.pointer(bytes.len()).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) }
    }

    /// For a length that varies. `streaming` is as for [`copy_row`].
    #[inline(always)]
    pub(super) fn put_row(self, bytes: &[u8], streaming: bool) {
        self.prefetch_onward();
        // SAFETY: `pointer` checked the room, into which `bytes` cannot refer.
        unsafe { copy_row(bytes.as_ptr(), self.pointer(bytes.len()), bytes.len(), streaming) }
    }

    #[inline(always)]
    pub(crate) fn fill(self, byte: u8, bytes: usize) {
        // SAFETY: `pointer` checked the room.
        unsafe { self.pointer(bytes).write_bytes(byte, bytes) }
    }

    /// Writes the tag of an enum's variant.
    #[inline(always)]
    pub fn put_tag(self, composition: &Composition, variant: usize) {
        let bytes: usize = composition.tag.map_or(0, |tag| tag.size());
        self.put_bytes(&composition.tags[variant].to_le_bytes()[..bytes]);
    }

    /// Writes a descriptor, and its length field if it has one.
    #[inline(always)]
    pub(crate) fn put_descriptor(self, form: Form, address: u64, len: usize) {
        let Ok(()) = form.encode::<Infallible>(
            (address, len),
            #[inline(always)]
            |distance, bytes| {
                self.after(distance as usize).put_bytes(bytes);
                Ok(())
            },
        );
    }
}

#[cfg(test)]
mod tests {
    use std::panic::catch_unwind;

    use super::WriteCursor;
    use crate::schema::{Form, Scalar};

    /// Lets `write` have the middle 16 of 32 bytes.
    fn bytes_after(write: fn(WriteCursor<'_>)) -> Option<[u8; 32]> {
        catch_unwind(|| {
            let mut bytes = [0; 32];
            // SAFETY: the room lies in `bytes`, which nothing else uses until `write` returns.
            write(unsafe { WriteCursor::new(bytes.as_mut_ptr().add(8), 16, 0) });
            bytes
        })
        .ok()
    }

    #[test]
    fn writes_reach_the_ends_of_the_room_and_no_further() {
        let ends = bytes_after(|cursor| cursor.each(2, 15, 1).for_each(|end| end.put(1u8)));
        assert_eq!(ends, Some(std::array::from_fn(|index| u8::from(index == 8 || index == 23))));
        const LENGTH_BEFORE: Form = Form::Counted { length: Scalar::U8, distance: -1 };
        let overruns: [fn(WriteCursor<'_>); 7] = [
            |cursor| cursor.after(9).put(0u64),
            |cursor| cursor.fill(0, 17),
            |cursor| cursor.after(1).put_row(&[0; 16], false),
            |cursor| cursor.only(4).put(0u64),
            |cursor| cursor.each(2, 16, 1).for_each(drop),
            |cursor| cursor.each(3, 1 << 63, 1).for_each(drop),
            |cursor| cursor.put_descriptor(LENGTH_BEFORE, 0, 0),
        ];
        assert_eq!(overruns.map(bytes_after), [None; 7]);
    }
}
