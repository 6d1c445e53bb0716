//! Lets `#[layout(pod)]` and `#[layout(with = ..)]` reach into rows, options, boxes and arrays.
//!
//! An attribute is a lens, which gives the wrapper that a type is laid out through. Derived code
//! tries it on the whole field first, and then one level further in at a time.

use std::cmp::Ordering;
use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::TransparentWrapper;

use super::adapter::{Adapter, With};
use super::converted::seen_as;
use super::leaf::Opaque;
use crate::layout::field_check::PodField;
use crate::layout::pass::{Fallible, Measure, Reach, ReadCursor, WriteCursor, Writer};
use crate::layout::{DeviceLayout, order};
use crate::schema::{Form, Shape};

pub trait Lens<F>: 'static {
    type Wrapped: TransparentWrapper<F>;
}

/// A lens whose attribute suits `F`.
pub trait Suits<F> {}

/// `#[layout(pod)]`.
#[derive(Debug)]
pub enum AsPod {}

impl<F> Lens<F> for AsPod {
    type Wrapped = Opaque<F>;
}
impl<F: PodField> Suits<F> for AsPod {}

/// `#[layout(with = A)]`.
#[derive(Debug)]
pub struct Adapted<A>(PhantomData<A>);

impl<F, A: 'static> Lens<F> for Adapted<A> {
    type Wrapped = With<F, A>;
}
impl<F, A: Adapter<F>> Suits<F> for Adapted<A> {}

/// The lens `L`, one level further in.
#[derive(Debug)]
pub struct Each<L>(PhantomData<L>);

impl<F, L: 'static> Lens<F> for Each<L> {
    type Wrapped = Inside<F, L>;
}
impl<F: Container, L: Suits<F::Item>> Suits<F> for Each<L> {}

/// Its `SUITS` is true if the lens does, and otherwise that of [`Unsuitable`].
#[derive(Debug)]
pub struct Trial<L, F>(PhantomData<(L, F)>);

impl<L: Suits<F>, F> Trial<L, F> {
    pub const SUITS: bool = true;
}

pub trait Unsuitable {
    const SUITS: bool = false;
}
impl<L, F> Unsuitable for Trial<L, F> {}

/// How many levels in a field's attribute applies.
#[derive(Debug)]
pub struct Levels<const N: usize>;

pub trait Deepen<L, F> {
    type Lens;
    /// The type that the attribute applies to.
    type Reached;
}

impl<L, F> Deepen<L, F> for Levels<0> {
    type Lens = L;
    type Reached = F;
}

macro_rules! levels {
    ($($levels:literal)+) => {$(
        impl<L, F: Container> Deepen<L, F> for Levels<$levels>
        where
            Levels<{ $levels - 1 }>: Deepen<L, F::Item>,
        {
            type Lens = Each<<Levels<{ $levels - 1 }> as Deepen<L, F::Item>>::Lens>;
            type Reached = <Levels<{ $levels - 1 }> as Deepen<L, F::Item>>::Reached;
        }
    )+};
}
levels!(1 2 3 4);

/// The wrapper for a field of type `F` whose lens `L` applies `N` levels in.
pub type Through<F, L, const N: usize> = <<Levels<N> as Deepen<L, F>>::Lens as Lens<F>>::Wrapped;
/// The type that lies there.
pub type Reached<F, const N: usize> = <Levels<N> as Deepen<(), F>>::Reached;

/// A type that an attribute can reach into.
pub trait Container {
    type Item;
}

/// A container whose items are laid out through the lens `L`.
#[derive(Debug)]
#[repr(transparent)]
pub struct Inside<F, L>(F, PhantomData<fn() -> L>);

// SAFETY: `repr(transparent)` over its one field with a size.
unsafe impl<F, L> TransparentWrapper<F> for Inside<F, L> {}

/// `$layout` is the same container of wrapped items `W`. The host's need not have its layout, so the
/// passes go through `$parts`, which borrows the items as wrapped ones.
macro_rules! inside {
    ($([$($extra:tt)*] $ty:ty as $layout:ty, $parts:expr, $peel:expr, via $passes:ident;)+) => {$(
        impl<T, $($extra)*> Container for $ty {
            type Item = T;
        }

        // SAFETY: every pass is that of the layout type, and the host's bytes are never copied.
        unsafe impl<T, W, L, $($extra)*> DeviceLayout for Inside<$ty, L>
        where
            T: Send + Sync + 'static,
            W: DeviceLayout + TransparentWrapper<T>,
            L: Lens<T, Wrapped = W>,
        {
            const SHAPE: Shape = <$layout>::SHAPE.converted();
            type Element = W::Element;

            seen_as!($layout);

            #[inline]
            fn layout_measure<'v>(&'v self, pool: usize, measure: &mut Measure<'v>) {
                $passes::measure($parts(&self.0), pool, measure);
            }

            #[inline]
            fn layout_prefetch(&self, reach: Reach) {
                $passes::prefetch($parts(&self.0), reach);
            }

            #[inline]
            fn layout_write(&self, cursor: WriteCursor<'_>, writer: &mut Writer<'_>) {
                $passes::write($parts(&self.0), cursor, writer);
            }

            #[inline]
            fn layout_read(at: ReadCursor<'_>) -> Fallible<Self> {
                <$layout>::layout_read(at).map($peel).map(Self::wrap)
            }

            fn layout_cmp(&self, other: &Self) -> Ordering {
                order::of_slices::<W>($passes::all($parts(&self.0)), $passes::all($parts(&other.0)))
            }
        }
    )+};
}

inside! {
    [] Vec<T> as Vec<W>, in_row::<T, W>, |row| row.into_iter().map(W::peel).collect(), via row;
    [] Box<[T]> as Vec<W>, in_row::<T, W>, |row| row.into_iter().map(W::peel).collect(), via row;
    [] Box<T> as Box<W>, in_box::<T, W>, |boxed| Box::new(W::peel(*boxed)), via row;
    [] Arc<[T]> as Vec<W>, in_row::<T, W>, |row| row.into_iter().map(W::peel).collect(), via row;
    [] Arc<T> as Box<W>, in_box::<T, W>, |boxed| Arc::new(W::peel(*boxed)), via row;
    [] Option<T> as Option<W>, in_option::<T, W>, |option| option.map(W::peel), via option;
    [const N: usize] [T; N] as [W; N], in_array::<T, W, N>, |array| array.map(W::peel), via array;
}

fn in_row<T, W: TransparentWrapper<T>>(row: &[T]) -> (&[W], Form) {
    (W::wrap_slice(row), Form::Slice)
}

fn in_box<T, W: TransparentWrapper<T>>(value: &T) -> (&[W], Form) {
    (W::wrap_slice(std::slice::from_ref(value)), Form::Boxed)
}

fn in_option<T, W: TransparentWrapper<T>>(option: &Option<T>) -> Option<&W> {
    option.as_ref().map(W::wrap_ref)
}

fn in_array<T, W: TransparentWrapper<T>, const N: usize>(array: &[T; N]) -> &[W; N] {
    W::wrap_slice(array).try_into().expect("wrapping keeps the length")
}

mod row {
    use super::{DeviceLayout, Form, Measure, Reach, WriteCursor, Writer};

    pub fn measure<'v, W: DeviceLayout>(row: (&'v [W], Form), pool: usize, to: &mut Measure<'v>) {
        to.row(row.0, pool, row.1);
    }

    pub fn prefetch<W: DeviceLayout>(row: (&[W], Form), reach: Reach) {
        crate::layout::types::sequence::prefetch_row(row.0, reach);
    }

    pub fn write<W: DeviceLayout>(row: (&[W], Form), cursor: WriteCursor<'_>, to: &mut Writer<'_>) {
        to.row(row.0, cursor, row.1);
    }

    pub fn all<W>(row: (&[W], Form)) -> &[W] {
        row.0
    }
}

mod option {
    use super::{DeviceLayout, Measure, Reach, WriteCursor, Writer};

    pub fn measure<'v, W: DeviceLayout>(value: Option<&'v W>, pool: usize, to: &mut Measure<'v>) {
        value.inspect(|value| value.layout_measure(pool, to));
    }

    pub fn prefetch<W: DeviceLayout>(value: Option<&W>, reach: Reach) {
        value.inspect(|value| value.layout_prefetch(reach));
    }

    pub fn write<W: DeviceLayout>(value: Option<&W>, cursor: WriteCursor<'_>, to: &mut Writer<'_>) {
        crate::layout::types::option::write(value, cursor, to);
    }

    pub fn all<W>(value: Option<&W>) -> &[W] {
        value.map_or(&[], std::slice::from_ref)
    }
}

mod array {
    use super::{DeviceLayout, Measure, Reach, WriteCursor, Writer};

    pub fn measure<'v, A: DeviceLayout>(array: &'v A, pool: usize, to: &mut Measure<'v>) {
        array.layout_measure(pool, to);
    }

    pub fn prefetch<A: DeviceLayout>(array: &A, reach: Reach) {
        array.layout_prefetch(reach);
    }

    pub fn write<A: DeviceLayout>(array: &A, cursor: WriteCursor<'_>, to: &mut Writer<'_>) {
        array.layout_write(cursor, to);
    }

    pub fn all<W, const N: usize>(array: &[W; N]) -> &[W] {
        array
    }
}
