//! `Vec<T>`, `Box<[T]>` and strings, and the attributes that change their descriptors.

use std::marker::PhantomData;

use bytemuck::TransparentWrapper;

use crate::layout::pass::{At, Fallible, Measure, Reach, Row, Spot, Writer, prefetch};
use crate::layout::view::{SliceView, SliceViewMut};
use crate::layout::{Composite, DeviceLayout};
use crate::schema::{Form, Kind, Name, Registry, Scalar, Shape, TypeIndex};

/// A type that is laid out as a row: `Vec<T>`, `Box<[T]>`, `String` or `Box<str>`.
#[allow(
    missing_docs,
    clippy::missing_safety_doc,
    reason = "each item mirrors one of `DeviceLayout`"
)]
pub trait Sequence: Sized + Send + Sync + 'static {
    type Item: DeviceLayout;
    type RowView<'a>: Copy;
    type RowViewMut<'a>;
    const TEXT: bool;

    fn items(&self) -> &[Self::Item];
    fn read(row: Row<'_>) -> Fallible<Self>;
    fn read_into(&mut self, row: Row<'_>) -> Fallible<()> {
        Self::read(row).map(|sequence| *self = sequence)
    }
    fn view(row: Row<'_>) -> Self::RowView<'_>;
    unsafe fn view_mut(row: Row<'_>) -> Self::RowViewMut<'_>;
}

macro_rules! slice_items {
    () => {
        type Item = T;
        type RowView<'a> = SliceView<'a, T>;
        type RowViewMut<'a> = SliceViewMut<'a, T>;
        const TEXT: bool = false;

        #[inline(always)]
        fn items(&self) -> &[T] {
            self
        }

        #[inline]
        fn view(row: Row<'_>) -> SliceView<'_, T> {
            SliceView::new(row.first, row.len, T::SHAPE.stride())
        }

        #[inline]
        unsafe fn view_mut(row: Row<'_>) -> SliceViewMut<'_, T> {
            // SAFETY: the caller's promise covers every element.
            unsafe { SliceViewMut::new(Self::view(row)) }
        }
    };
}

impl<T: DeviceLayout> Sequence for Vec<T> {
    slice_items!();

    #[inline]
    fn read(row: Row<'_>) -> Fallible<Self> {
        row.read()
    }

    #[inline]
    fn read_into(&mut self, row: Row<'_>) -> Fallible<()> {
        row.read_into(self)
    }
}

impl<T: DeviceLayout> Sequence for Box<[T]> {
    slice_items!();

    fn read(row: Row<'_>) -> Fallible<Self> {
        row.read().map(Vec::into_boxed_slice)
    }

    fn read_into(&mut self, row: Row<'_>) -> Fallible<()> {
        let mut elements: Vec<T> = std::mem::take(self).into_vec();
        let outcome: Fallible<()> = row.read_into(&mut elements);
        *self = elements.into_boxed_slice();
        outcome
    }
}

macro_rules! text_items {
    () => {
        type Item = u8;
        type RowView<'a> = &'a str;
        type RowViewMut<'a> = &'a mut str;
        const TEXT: bool = true;

        #[inline(always)]
        fn items(&self) -> &[u8] {
            self.as_bytes()
        }

        #[inline]
        fn read(row: Row<'_>) -> Fallible<Self> {
            Ok(Self::view(row).into())
        }

        #[inline]
        fn view(row: Row<'_>) -> &str {
            str::from_utf8(row.first.image.bytes(row.first.offset, row.len))
                .expect("the arena changed after it was checked")
        }

        unsafe fn view_mut(row: Row<'_>) -> &mut str {
            // SAFETY: the caller vouches that the row is not shared.
            str::from_utf8_mut(unsafe { &mut *row.first.pointer(row.len) })
                .expect("the arena changed after it was checked")
        }
    };
}

impl Sequence for String {
    text_items!();

    #[inline]
    fn read_into(&mut self, row: Row<'_>) -> Fallible<()> {
        Self::view(row).clone_into(self);
        Ok(())
    }
}

impl Sequence for Box<str> {
    text_items!();
}

#[inline(always)]
pub(super) fn prefetch_row<T: DeviceLayout>(row: &[T], reach: Reach) {
    if reach == Reach::Everything || T::SHAPE.sites > 0 {
        // An empty `Vec` points at an unmapped page, and a prefetch of that walks the page table.
        let first: *const u8 = if row.is_empty() {
            std::ptr::from_ref(&FIRST_OF_NOTHING)
        } else {
            row.as_ptr().cast()
        };
        prefetch(first);
        prefetch(first.wrapping_add(size_of_val(row).min(64)));
    }
}

static FIRST_OF_NOTHING: u8 = 0;

/// A form of descriptor, as a type.
pub trait Style: 'static {
    /// The form.
    const FORM: Form;
    /// Its shape, apart from `FORM` because a length field's distance depends on shapes.
    const SHAPE: Shape = Self::FORM.shape();
}

/// A style whose descriptor is all in one field.
pub trait SelfContained: Style {}

macro_rules! styles {
    ($($(#[$doc:meta])* $style:ident = $form:ident;)+) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        pub enum $style {}

        impl Style for $style {
            const FORM: Form = Form::$form;
        }

        impl SelfContained for $style {}
    )+};
}

styles! {
    /// No attribute.
    Wide = Slice;
    /// `#[layout(compact)]`.
    Compact = Compact;
    /// `#[layout(pointer)]`.
    Bare = Bare;
}

/// `#[layout(len(..))]`, for the fields `LENGTH` and `POINTER` of a variant of `Owner`.
#[derive(Debug)]
pub struct Counted<
    Owner,
    const SIGNED: bool,
    const BYTES: usize,
    const VARIANT: usize,
    const LENGTH: usize,
    const POINTER: usize,
>(PhantomData<Owner>);

impl<
    Owner: Composite,
    const SIGNED: bool,
    const BYTES: usize,
    const VARIANT: usize,
    const LENGTH: usize,
    const POINTER: usize,
> Style for Counted<Owner, SIGNED, BYTES, VARIANT, LENGTH, POINTER>
{
    const FORM: Form = Form::Counted {
        length: match SIGNED {
            true => [Scalar::I8, Scalar::I16, Scalar::I32, Scalar::I64][BYTES.ilog2() as usize],
            false => [Scalar::U8, Scalar::U16, Scalar::U32, Scalar::U64][BYTES.ilog2() as usize],
        },
        distance: Owner::COMPOSITION.place(VARIANT, LENGTH).offset as isize
            - Owner::COMPOSITION.place(VARIANT, POINTER).offset as isize,
    };
    const SHAPE: Shape = Form::Boxed.shape();
}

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
                })
            }

            #[inline(always)]
            fn layout_measure<'v>(&'v self, site: usize, measure: &mut Measure<'v>) {
                measure.row(self.sequence().items(), site, <$style>::FORM);
            }

            #[inline(always)]
            fn layout_prefetch(&self, reach: Reach) {
                prefetch_row(self.sequence().items(), reach);
            }

            #[inline(always)]
            unsafe fn layout_write(&self, spot: Spot, writer: &mut Writer<'_>) {
                // SAFETY: the spot has room for this form's descriptor, and a length field lies in
                // the same struct, all of which is being written.
                unsafe { writer.row(self.sequence().items(), spot, <$style>::FORM) }
            }

            #[inline]
            fn layout_read(at: At<'_>) -> Fallible<Self> {
                <$sequence as Sequence>::read(at.row(<$style>::FORM)).map(Holds::from_sequence)
            }

            #[inline]
            fn layout_read_into(&mut self, at: At<'_>) -> Fallible<()> {
                self.sequence_mut().read_into(at.row(<$style>::FORM))
            }

            #[inline]
            fn layout_view(at: At<'_>) -> Self::View<'_> {
                <$sequence>::view(at.row(<$style>::FORM))
            }

            #[inline]
            unsafe fn layout_view_mut(at: At<'_>) -> Self::ViewMut<'_> {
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
