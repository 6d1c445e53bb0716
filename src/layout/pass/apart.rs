//! The passes over one field of a type that has many.
//!
//! Inlining every row's code into one function takes compile time that grows with the square of the
//! fields. Here fields of one type share their code, and only those with no rows are inlined.

use std::mem::MaybeUninit;

use super::{Fallible, Measure, ReadCursor, WriteCursor, Writer};
use crate::layout::DeviceLayout;
use crate::schema::FieldPlace;

#[inline(always)]
pub fn layout_measure<'v, T: DeviceLayout>(value: &'v T, pool: usize, measure: &mut Measure<'v>) {
    #[inline(never)]
    fn rows<'v, T: DeviceLayout>(value: &'v T, pool: usize, measure: &mut Measure<'v>) {
        value.layout_measure(pool, measure);
    }
    if const { T::SHAPE.child_pools > 0 } {
        rows(value, pool, measure);
    }
}

#[inline]
pub fn layout_write<T: DeviceLayout>(
    value: &T,
    cursor: &WriteCursor<'_>,
    place: FieldPlace,
    writer: &mut Writer<'_>,
) {
    #[inline(never)]
    fn rows<T: DeviceLayout>(
        value: &T,
        cursor: &WriteCursor<'_>,
        place: FieldPlace,
        writer: &mut Writer<'_>,
    ) {
        value.layout_write(cursor.field(place), writer);
    }
    if const { T::SHAPE.child_pools > 0 } {
        rows(value, cursor, place, writer);
    } else {
        value.layout_write(cursor.field(place), writer);
    }
}

/// How to read one field, with its type erased.
#[derive(Clone, Copy, Debug)]
pub struct FieldReader {
    place: FieldPlace,
    read: unsafe fn(*mut (), &ReadCursor<'_>) -> Fallible<()>,
    drop: unsafe fn(*mut ()),
}

impl FieldReader {
    /// For a field that holds nothing yet.
    pub const fn new<T: DeviceLayout>(place: FieldPlace) -> Self {
        Self {
            place,
            read: |to, at| {
                // SAFETY: `read_fields` is given room for a `T`.
                let to: &mut MaybeUninit<T> = unsafe { &mut *to.cast() };
                T::layout_read(*at).map(|value| _ = to.write(value))
            },
            // SAFETY: `read_fields` calls it once, on what `read` made.
            drop: |value| unsafe { value.cast::<T>().drop_in_place() },
        }
    }

    /// For a field that has a value, which it keeps if a later one fails.
    pub const fn reusing<T: DeviceLayout>(place: FieldPlace) -> Self {
        Self {
            place,
            // SAFETY: `read_fields` is given a `T`.
            read: |to, at| unsafe { &mut *to.cast::<T>() }.layout_read_into(*at),
            drop: |_| (),
        }
    }
}

/// Reads every field of the value at `at`. After an error or a panic, those that held nothing still do.
///
/// # Safety
/// Each of `fields` may be written as the type that its reader was made for, and holds a value of
/// that type if the reader is `reusing`.
pub unsafe fn read_fields(
    at: ReadCursor<'_>,
    readers: &[FieldReader],
    fields: &[*mut ()],
) -> Fallible<()> {
    struct Undo<'a>(&'a [FieldReader], &'a [*mut ()]);
    impl Drop for Undo<'_> {
        fn drop(&mut self) {
            for (reader, &field) in self.0.iter().zip(self.1) {
                // SAFETY: these have been read, and the caller will not use them.
                unsafe { (reader.drop)(field) };
            }
        }
    }
    let mut undo = Undo(readers, &[]);
    for (index, reader) in readers.iter().enumerate() {
        // SAFETY: the caller's promise.
        unsafe { (reader.read)(fields[index], &at.field(reader.place)) }?;
        undo.1 = &fields[..=index];
    }
    std::mem::forget(undo);
    Ok(())
}
