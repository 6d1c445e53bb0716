//! `DeviceLayout` for every sequence, plain or with attributes.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::TransparentWrapper;

use super::sequence::{Sequence, prefetch_row};
use super::style::{Style, Wide};
use crate::layout::DeviceLayout;
use crate::layout::codec::described;
use crate::layout::pass::{Fallible, Items, Measure, Reach, ReadCursor, WriteCursor, Writer};
use crate::schema::{Form, Kind, Name, Registry, Shape, TypeIndex};

/// A sequence field with attributes.
#[derive(Debug)]
#[repr(transparent)]
pub struct Styled<S, F, const ALIGN: usize>(S, PhantomData<fn() -> F>);

// SAFETY: `repr(transparent)` over its one field with a size.
unsafe impl<S, F, const ALIGN: usize> TransparentWrapper<S> for Styled<S, F, ALIGN> {}

macro_rules! rows {
    ($(impl[$($generics:tt)*] $ty:ty = $sequence:ty, $style:ty, $align:expr;)+) => {$(
        // SAFETY: every pass uses the same form.
        unsafe impl<$($generics)*> DeviceLayout for $ty {
            const SHAPE: Shape = <$style as Style>::SHAPE;
            const ITEMS: Option<Items<Self>> = match <$style>::FORM {
                Form::Slice => Some(Items {
                    element: described::<Self::Element>,
                    is_text: <$sequence>::TEXT,
                    pack: |row, packer| packer.elements(row.sequence().items()),
                }),
                _ => None,
            };
            type Element = <$sequence as Sequence>::Item;
            type View<'a> = <$sequence as Sequence>::RowView<'a>;
            type ViewMut<'a> = <$sequence as Sequence>::RowViewMut<'a>;

            fn layout_name() -> Name {
                match <$sequence>::TEXT {
                    true => Name::new("String", []),
                    false => Name::new("Vec", [Self::Element::layout_name()]),
                }
            }

            fn layout_describe(registry: &mut Registry) -> TypeIndex {
                registry.define::<Self>(Self::layout_name(), Self::SHAPE, |registry| Kind::Row {
                    element: Self::Element::layout_describe(registry),
                    form: <$style>::FORM,
                    align: $align,
                    text: <$sequence>::TEXT,
                    keyed: None,
                })
            }

            #[inline(always)]
            fn layout_measure<'v>(&'v self, pool: usize, measure: &mut Measure<'v>) {
                measure.row(self.sequence().items(), pool, <$style>::FORM);
            }

            #[inline(always)]
            fn layout_prefetch(&self, reach: Reach) {
                prefetch_row(self.sequence().items(), reach);
            }

            #[inline(always)]
            fn layout_write(&self, cursor: WriteCursor<'_>, writer: &mut Writer<'_>) {
                writer.row(self.sequence().items(), cursor, <$style>::FORM)
            }

            #[inline]
            fn layout_read(at: ReadCursor<'_>) -> Fallible<Self> {
                <$sequence as Sequence>::read(at.row(<$style>::FORM)).map(Holds::from_sequence)
            }

            #[inline]
            fn layout_read_into(&mut self, at: ReadCursor<'_>) -> Fallible<()> {
                self.sequence_mut().read_into(at.row(<$style>::FORM))
            }

            #[inline]
            fn layout_cmp(&self, other: &Self) -> std::cmp::Ordering {
                self.sequence().order(other.sequence())
            }

            #[inline]
            fn layout_view(at: ReadCursor<'_>) -> Self::View<'_> {
                <$sequence>::view(at.row(<$style>::FORM))
            }

            #[inline]
            unsafe fn layout_view_mut(at: ReadCursor<'_>) -> Self::ViewMut<'_> {
                // SAFETY: the caller's promise covers the row.
                unsafe { <$sequence>::view_mut(at.row(<$style>::FORM)) }
            }
        }
    )+};
}

rows! {
    impl[T: DeviceLayout] Vec<T> = Vec<T>, Wide, 1;
    impl[T: DeviceLayout] Box<[T]> = Box<[T]>, Wide, 1;
    impl[] String = String, Wide, 1;
    impl[] Box<str> = Box<str>, Wide, 1;
    impl[T: DeviceLayout] Arc<[T]> = Arc<[T]>, Wide, 1;
    impl[] Arc<str> = Arc<str>, Wide, 1;
    impl[T: DeviceLayout + Clone] Cow<'static, [T]> = Cow<'static, [T]>, Wide, 1;
    impl[] Cow<'static, str> = Cow<'static, str>, Wide, 1;
    impl[S: Sequence, F: Style, const ALIGN: usize] Styled<S, F, ALIGN> = S, F, ALIGN;
}

/// A sequence, or a wrapper of one.
trait Holds {
    type Held: Sequence;
    fn sequence(&self) -> &Self::Held;
    fn sequence_mut(&mut self) -> &mut Self::Held;
    fn from_sequence(sequence: Self::Held) -> Self;
}

impl<S: Sequence> Holds for S {
    type Held = S;

    #[inline(always)]
    fn sequence(&self) -> &S {
        self
    }

    fn sequence_mut(&mut self) -> &mut S {
        self
    }

    fn from_sequence(sequence: S) -> S {
        sequence
    }
}

impl<S: Sequence, F, const ALIGN: usize> Holds for Styled<S, F, ALIGN> {
    type Held = S;

    #[inline(always)]
    fn sequence(&self) -> &S {
        &self.0
    }

    fn sequence_mut(&mut self) -> &mut S {
        &mut self.0
    }

    fn from_sequence(sequence: S) -> Self {
        Self(sequence, PhantomData)
    }
}
