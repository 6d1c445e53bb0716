//! Arrays. All items share the pools of one item.

use crate::layout::pass::{Fallible, Measure, ReadCursor, WriteCursor, Writer};
use crate::layout::view::{SliceView, SliceViewMut};
use crate::layout::{DeviceLayout, order};
use crate::schema::{Kind, Name, Registry, Shape, TypeIndex};

/// An array with fewer items costs little to split.
const MANY_ITEMS: usize = 64;

// SAFETY: item `i` is handled at `i * size` in every pass, as in a C array.
unsafe impl<T: DeviceLayout, const N: usize> DeviceLayout for [T; N] {
    const SHAPE: Shape = T::SHAPE.repeated(N);
    type Element = T::Element;
    type View<'a> = SliceView<'a, T>;
    type ViewMut<'a> = SliceViewMut<'a, T>;

    fn layout_name() -> Name {
        Name::new("Array", [T::layout_name(), Name::constant(N)])
    }

    fn layout_describe(registry: &mut Registry) -> TypeIndex {
        registry.define::<Self>(Self::layout_name(), Self::SHAPE, |registry| {
            match Self::SHAPE.size {
                0 => Kind::Unit,
                _ => Kind::Array { element: T::layout_describe(registry), len: N },
            }
        })
    }

    #[inline]
    fn layout_measure<'v>(&'v self, pool: usize, measure: &mut Measure<'v>) {
        if T::SHAPE.child_pools > 0 {
            if N >= MANY_ITEMS {
                measure.spare_jobs(N.saturating_mul(T::SHAPE.child_pools));
            }
            self.iter().for_each(|item| item.layout_measure(pool, measure));
        }
    }

    #[inline]
    fn layout_write(&self, cursor: WriteCursor<'_>, writer: &mut Writer<'_>) {
        if Self::SHAPE.size == 0 {
            return;
        }
        for (item, cursor) in self.iter().zip(cursor.each(N, T::SHAPE.size, T::SHAPE.size)) {
            item.layout_write(cursor, writer);
        }
    }

    #[inline]
    fn layout_read(at: ReadCursor<'_>) -> Fallible<Self> {
        if Self::SHAPE.plain {
            // SAFETY: the bytes are a whole array, and any bytes are a valid plain value.
            return Ok(unsafe {
                at.arena
                    .bytes(at.offset, size_of::<Self>())
                    .as_ptr()
                    .cast::<Self>()
                    .read_unaligned()
            });
        }
        let mut failure: Fallible<()> = Ok(());
        let items: [Option<T>; N] = std::array::from_fn(|index| {
            failure.as_ref().ok()?;
            T::layout_read(at.after(index * T::SHAPE.size))
                .map_err(|error| failure = Err(error))
                .ok()
        });
        failure.map(|()| items.map(|item| item.expect("no item failed")))
    }

    #[inline]
    fn layout_read_into(&mut self, at: ReadCursor<'_>) -> Fallible<()> {
        (self.iter_mut().enumerate())
            .try_for_each(|(index, item)| item.layout_read_into(at.after(index * T::SHAPE.size)))
    }

    #[inline]
    fn layout_cmp(&self, other: &Self) -> std::cmp::Ordering {
        order::in_turn([self.iter(), other.iter()], T::layout_cmp)
    }

    fn layout_view(at: ReadCursor<'_>) -> SliceView<'_, T> {
        SliceView::new(at, N, T::SHAPE.size)
    }

    unsafe fn layout_view_mut(at: ReadCursor<'_>) -> SliceViewMut<'_, T> {
        // SAFETY: the caller's promise covers every item.
        unsafe { SliceViewMut::new(Self::layout_view(at)) }
    }
}
