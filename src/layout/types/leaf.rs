//! Types that are written in one piece.

use std::marker::PhantomData;

use bytemuck::TransparentWrapper;

use crate::layout::DeviceLayout;
use crate::layout::field_check::{Parameter, PodField};
use crate::layout::pass::{Fallible, ReadCursor, WriteCursor, Writer};
use crate::schema::{Kind, Name, Registry, Scalar, Shape, TypeIndex};

/// The mutable view of a type whose device bytes start with a `$stored`, which is valid once checked.
macro_rules! changed_in_place {
    ($stored:ty) => {
        type ViewMut<'a> = &'a mut $stored;

        #[inline(always)]
        unsafe fn layout_view_mut(at: $crate::layout::pass::ReadCursor<'_>) -> &mut $stored {
            // SAFETY: the caller vouches that the value is checked and not shared.
            unsafe { at.place_mut() }
        }
    };
}
pub(crate) use changed_in_place;

/// The items of a type whose host bytes are its device bytes, and whose view is its value.
macro_rules! leaf_items {
    ($read:expr, $order:expr) => {
        type Element = Self;
        type View<'a> = Self;

        #[inline(always)]
        fn layout_cmp(&self, other: &Self) -> std::cmp::Ordering {
            $order(self, other)
        }

        #[inline(always)]
        fn layout_write(
            &self,
            cursor: $crate::layout::pass::WriteCursor<'_>,
            _: &mut $crate::layout::pass::Writer<'_>,
        ) {
            cursor.put(*self)
        }

        #[inline(always)]
        fn layout_read(
            at: $crate::layout::pass::ReadCursor<'_>,
        ) -> $crate::layout::pass::Fallible<Self> {
            Ok(Self::layout_view(at))
        }

        #[inline(always)]
        fn layout_view(at: $crate::layout::pass::ReadCursor<'_>) -> Self {
            $read(at)
        }

        $crate::layout::types::leaf::changed_in_place!(Self);
    };
}
pub(crate) use leaf_items;

macro_rules! scalar {
    ($($ty:ty: $scalar:ident),+; $order:ident) => {$(scalar!($ty: $scalar, true, ReadCursor::get, $order);)+};
    ($ty:ty: $scalar:ident, $any_bits:literal, $read:expr, $order:ident) => {
        static_assertions::const_assert_eq!(size_of::<$ty>(), Scalar::$scalar.size());

        // SAFETY: the type has the scalar's size and no padding.
        unsafe impl DeviceLayout for $ty {
            const SHAPE: Shape = Shape { plain: $any_bits, ..Shape::plain(size_of::<$ty>(), size_of::<$ty>()) };

            leaf_items!($read, <$ty>::$order);

            fn layout_name() -> Name {
                Name::new(Scalar::$scalar.name(), [])
            }

            fn layout_describe(registry: &mut Registry) -> TypeIndex {
                registry.define::<Self>(Self::layout_name(), Self::SHAPE, |_| Kind::Scalar(Scalar::$scalar))
            }
        }
    };
}

scalar!(u8: U8, u16: U16, u32: U32, u64: U64, u128: U128, usize: U64; cmp);
scalar!(i8: I8, i16: I16, i32: I32, i64: I64, i128: I128, isize: I64; cmp);
scalar!(f32: F32, f64: F64; total_cmp);
scalar!(bool: Bool, false, |at: ReadCursor<'_>| at.get::<u8>() != 0, cmp);
scalar!(char: Char, false, |at: ReadCursor<'_>| char::from_u32(at.get()).expect("the arena changed after it was checked"), cmp);
#[cfg(feature = "half")]
scalar!(half::f16: F16, half::bf16: Bf16; total_cmp);

macro_rules! nothing {
    ($(impl[$($generics:tt)*] $ty:ty = $value:expr, $name:literal;)+) => {$(
        // SAFETY: the type has no bytes and one value.
        unsafe impl<$($generics)*> DeviceLayout for $ty {
            const SHAPE: Shape = Shape::plain(0, 1);
            type Element = Self;
            type View<'a> = ();
            type ViewMut<'a> = ();

            fn layout_name() -> Name {
                Name::new($name, [])
            }

            fn layout_describe(registry: &mut Registry) -> TypeIndex {
                registry.define::<Self>(Self::layout_name(), Self::SHAPE, |_| Kind::Unit)
            }

            #[inline(always)]
            fn layout_write(&self, _: WriteCursor<'_>, _: &mut Writer<'_>) {}

            #[inline(always)]
            fn layout_read(_: ReadCursor<'_>) -> Fallible<Self> {
                Ok($value)
            }

            fn layout_cmp(&self, _: &Self) -> std::cmp::Ordering {
                std::cmp::Ordering::Equal
            }

            fn layout_view(_: ReadCursor<'_>) {}

            unsafe fn layout_view_mut(_: ReadCursor<'_>) {}
        }
    )+};
}

nothing! {
    impl[] () = (), "Unit";
    impl[] Parameter = Parameter, "Parameter";
    impl[T: ?Sized + Send + Sync + 'static] PhantomData<T> = PhantomData, "PhantomData";
}

/// A `#[layout(pod)]` field.
#[derive(Debug)]
#[repr(transparent)]
pub struct Opaque<P>(P);

// SAFETY: `repr(transparent)` over its one field.
unsafe impl<P> TransparentWrapper<P> for Opaque<P> {}

// SAFETY: a `Pod` type has no padding and is valid for any bytes.
unsafe impl<P: PodField> DeviceLayout for Opaque<P> {
    const SHAPE: Shape = Shape::plain(size_of::<P>(), align_of::<P>());
    type Element = P;
    type View<'a> = P;

    fn layout_name() -> Name {
        Name::new("Opaque", [Name::constant(size_of::<P>())])
    }

    fn layout_describe(registry: &mut Registry) -> TypeIndex {
        registry.define::<Self>(Self::layout_name(), Self::SHAPE, |_| match size_of::<P>() {
            0 => Kind::Unit,
            _ => Kind::Opaque,
        })
    }

    #[inline(always)]
    fn layout_write(&self, cursor: WriteCursor<'_>, _: &mut Writer<'_>) {
        // By reference, since a `P` can be larger than the stack.
        cursor.put_bytes(bytemuck::bytes_of(&self.0));
    }

    #[inline(always)]
    fn layout_read(at: ReadCursor<'_>) -> Fallible<Self> {
        Ok(Self(at.get()))
    }

    #[inline]
    fn layout_cmp(&self, other: &Self) -> std::cmp::Ordering {
        bytemuck::bytes_of(&self.0).cmp(bytemuck::bytes_of(&other.0))
    }

    fn layout_view(at: ReadCursor<'_>) -> P {
        at.get()
    }

    changed_in_place!(P);
}
