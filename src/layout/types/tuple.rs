//! Tuples of up to twelve, laid out as structs.

use crate::layout::DeviceLayout;
use crate::layout::pass::{Fallible, Measure, Reach, ReadCursor, WriteCursor, Writer};
use crate::schema::{Composite, Composition, Field, Kind, Name, Registry, Shape, TypeIndex};

macro_rules! place_of {
    ($index:tt) => {
        const { Self::COMPOSITION.place(0, $index) }
    };
}

macro_rules! tuples {
    ([$($done:tt)*]) => {};
    ([$($done:tt)*] $ty:ident $index:tt $($rest:tt)*) => {
        tuple!($($done)* $ty $index);
        tuples!([$($done)* $ty $index] $($rest)*);
    };
}

macro_rules! tuple {
    ($($ty:ident $index:tt)+) => {
        impl<$($ty: DeviceLayout),+> Composite for ($($ty,)+) {
            const COMPOSITION: Composition = Composition::record(&[&[$($ty::SHAPE),+]], 1);
        }

        // SAFETY: every pass takes its places from one composition.
        unsafe impl<$($ty: DeviceLayout),+> DeviceLayout for ($($ty,)+) {
            const SHAPE: Shape =
                Self::COMPOSITION.shape_given_host(size_of::<Self>(), &[$(std::mem::offset_of!(Self, $index)),+]);
            type Element = Self;
            type View<'a> = ($($ty::View<'a>,)+);
            type ViewMut<'a> = ($($ty::ViewMut<'a>,)+);

            fn layout_name() -> Name {
                Name::new("Tuple", [$($ty::layout_name()),+])
            }

            fn layout_describe(registry: &mut Registry) -> TypeIndex {
                registry.define::<Self>(Self::layout_name(), Self::SHAPE, |registry| Kind::Record {
                    fields: vec![$(Field {
                        name: stringify!($index),
                        host_name: stringify!($index),
                        ty: $ty::layout_describe(registry),
                        place: place_of!($index),
                                               wrapper: None,
                        default: None,
                    }),+],
                    builtin: None,
                })
            }

            #[inline]
            fn layout_measure<'v>(&'v self, pool: usize, measure: &mut Measure<'v>) {
                $(self.$index.layout_measure(pool + place_of!($index).pools_before, measure);)+
            }

            #[inline]
            fn layout_prefetch(&self, reach: Reach) {
                $(self.$index.layout_prefetch(reach);)+
            }

            #[inline(always)]
            fn layout_write(&self, cursor: WriteCursor<'_>, writer: &mut Writer<'_>) {
                cursor.composite::<Self>(#[inline(always)] move |cursor| {
                    $(self.$index.layout_write(cursor.field(place_of!($index)), writer);)+
                });
            }

            #[inline]
            fn layout_read(at: ReadCursor<'_>) -> Fallible<Self> {
                Ok(($($ty::layout_read(at.field(place_of!($index)))?,)+))
            }

            #[inline]
            fn layout_read_into(&mut self, at: ReadCursor<'_>) -> Fallible<()> {
                $(self.$index.layout_read_into(at.field(place_of!($index)))?;)+
                Ok(())
            }

            #[inline]
            fn layout_cmp(&self, other: &Self) -> std::cmp::Ordering {
                std::cmp::Ordering::Equal $(.then_with(|| self.$index.layout_cmp(&other.$index)))+
            }

            fn layout_view(at: ReadCursor<'_>) -> Self::View<'_> {
                ($($ty::layout_view(at.field(place_of!($index))),)+)
            }

            unsafe fn layout_view_mut(at: ReadCursor<'_>) -> Self::ViewMut<'_> {
                // SAFETY: the fields do not overlap, and the caller's promise covers them all.
                unsafe { ($($ty::layout_view_mut(at.field(place_of!($index))),)+) }
            }
        }
    };
}

tuples!([] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
