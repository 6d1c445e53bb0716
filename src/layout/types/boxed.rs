//! `Box<T>` and `Arc<T>`: a row of exactly one element.

use std::mem::MaybeUninit;
use std::slice::from_ref;
use std::sync::Arc;

use super::converted::seen_as;
use crate::layout::pass::{Fallible, Measure, Reach, ReadCursor, Row, WriteCursor, Writer};
use crate::layout::view::{BoxView, BoxViewMut};
use crate::layout::{DeviceLayout, order};
use crate::schema::{Form, Kind, Name, Registry, Shape, TypeIndex};

// SAFETY: every pass uses the same form.
unsafe impl<T: DeviceLayout> DeviceLayout for Box<T> {
    const SHAPE: Shape = Form::Boxed.shape();
    type Element = T::Element;
    type View<'a> = BoxView<'a, T>;
    type ViewMut<'a> = BoxViewMut<'a, T>;

    fn layout_name() -> Name {
        Name::new("Box", [T::layout_name()])
    }

    fn layout_describe(registry: &mut Registry) -> TypeIndex {
        registry.define::<Self>(Self::layout_name(), Self::SHAPE, |registry| Kind::Row {
            element: T::layout_describe(registry),
            form: Form::Boxed,
            align: 1,
            text: false,
            keyed: None,
        })
    }

    #[inline]
    fn layout_measure<'v>(&'v self, pool: usize, measure: &mut Measure<'v>) {
        measure.row(from_ref::<T>(self), pool, Form::Boxed);
    }

    #[inline]
    fn layout_prefetch(&self, reach: Reach) {
        super::sequence::prefetch_row(from_ref::<T>(self), reach);
    }

    #[inline]
    fn layout_write(&self, cursor: WriteCursor<'_>, writer: &mut Writer<'_>) {
        writer.row(from_ref::<T>(self), cursor, Form::Boxed)
    }

    fn layout_read(at: ReadCursor<'_>) -> Fallible<Self> {
        if T::SHAPE.plain && T::SHAPE.size > 0 {
            let from: &[u8] = at.arena.bytes(at.row(Form::Boxed).first.offset, size_of::<T>());
            let mut value: Box<MaybeUninit<T>> = Box::new_uninit();
            // SAFETY: the bytes fill the box, and any bytes are a valid plain value.
            return Ok(unsafe {
                from.as_ptr().copy_to_nonoverlapping(value.as_mut_ptr().cast(), from.len());
                value.assume_init()
            });
        }
        let row: Row<'_> = at.row(Form::Boxed);
        if row.tops_a_tree::<T>() {
            return row.as_tree::<T, _>(|arena| Self::layout_read(at.within(arena)));
        }
        match row.read_ahead(0) {
            Some(value) => Ok(value),
            None => at.arena.reading::<T, _>(|| T::layout_read(row.first).map(Box::new)),
        }
    }

    fn layout_read_into(&mut self, at: ReadCursor<'_>) -> Fallible<()> {
        at.arena.reading::<T, _>(|| T::layout_read_into(self, at.row(Form::Boxed).first))
    }

    #[inline]
    fn layout_cmp(&self, other: &Self) -> std::cmp::Ordering {
        order::of_slices::<T>(from_ref(self), from_ref(other))
    }

    fn layout_view(at: ReadCursor<'_>) -> BoxView<'_, T> {
        BoxView::new(at.row(Form::Boxed).first)
    }

    unsafe fn layout_view_mut(at: ReadCursor<'_>) -> BoxViewMut<'_, T> {
        // SAFETY: the caller's promise covers what the box holds.
        unsafe { BoxViewMut::new(at.row(Form::Boxed).first) }
    }
}

// SAFETY: every pass is that of a box.
unsafe impl<T: DeviceLayout> DeviceLayout for Arc<T> {
    const SHAPE: Shape = Form::Boxed.shape();
    type Element = T::Element;

    seen_as!(Box<T>);

    #[inline]
    fn layout_measure<'v>(&'v self, pool: usize, measure: &mut Measure<'v>) {
        measure.row(from_ref::<T>(self), pool, Form::Boxed);
    }

    #[inline]
    fn layout_prefetch(&self, reach: Reach) {
        super::sequence::prefetch_row(from_ref::<T>(self), reach);
    }

    #[inline]
    fn layout_write(&self, cursor: WriteCursor<'_>, writer: &mut Writer<'_>) {
        writer.row(from_ref::<T>(self), cursor, Form::Boxed)
    }

    fn layout_read(at: ReadCursor<'_>) -> Fallible<Self> {
        <Box<T>>::layout_read(at).map(Self::from)
    }

    #[inline]
    fn layout_cmp(&self, other: &Self) -> std::cmp::Ordering {
        order::of_slices::<T>(from_ref(self), from_ref(other))
    }
}
