//! Types that are written in one piece.

use std::marker::PhantomData;

use bytemuck::{Pod, TransparentWrapper};

use crate::layout::DeviceLayout;
use crate::layout::gate::Parameter;
use crate::layout::pass::{At, Fallible, Spot, Writer};
use crate::schema::{Kind, Name, Registry, Scalar, Shape, TypeIndex};

/// The items of a type whose host bytes are its device bytes, and whose view is its value.
macro_rules! leaf_items {
    ($read:expr) => {
        type Element = Self;
        type View<'a> = Self;
        type ViewMut<'a> = &'a mut Self;

        #[inline(always)]
        unsafe fn layout_write(
            &self,
            spot: $crate::layout::pass::Spot,
            _: &mut $crate::layout::pass::Writer<'_>,
        ) {
            // SAFETY: the spot has room for this type, whose size is the same on both sides.
            unsafe { spot.put(*self) }
        }

        #[inline(always)]
        fn layout_read(at: $crate::layout::pass::At<'_>) -> $crate::layout::pass::Fallible<Self> {
            Ok(Self::layout_view(at))
        }

        #[inline(always)]
        fn layout_view(at: $crate::layout::pass::At<'_>) -> Self {
            $read(at)
        }

        #[inline(always)]
        unsafe fn layout_view_mut(at: $crate::layout::pass::At<'_>) -> &mut Self {
            // SAFETY: the caller vouches that the value is checked and not shared.
            unsafe { at.place_mut() }
        }
    };
}
pub(crate) use leaf_items;

macro_rules! scalar {
    ($($ty:ty: $scalar:ident),+) => {$(scalar!($ty: $scalar, true, At::get);)+};
    ($ty:ty: $scalar:ident, $any_bits:literal, $read:expr) => {
        static_assertions::const_assert_eq!(size_of::<$ty>(), Scalar::$scalar.size());

        // SAFETY: the type has the scalar's size and no padding.
        unsafe impl DeviceLayout for $ty {
            const SHAPE: Shape = Shape { plain: $any_bits, ..Shape::plain(size_of::<$ty>(), size_of::<$ty>()) };

            leaf_items!($read);

            fn layout_name() -> Name {
                Name::new(Scalar::$scalar.name(), [])
            }

            fn layout_describe(registry: &mut Registry) -> TypeIndex {
                registry.define::<Self>(Self::layout_name(), Self::SHAPE, |_| Kind::Scalar(Scalar::$scalar))
            }
        }
    };
}

scalar!(u8: U8, u16: U16, u32: U32, u64: U64, u128: U128, usize: U64);
scalar!(i8: I8, i16: I16, i32: I32, i64: I64, i128: I128, isize: I64);
scalar!(f32: F32, f64: F64);
scalar!(bool: Bool, false, |at: At<'_>| at.get::<u8>() != 0);
scalar!(char: Char, false, |at: At<'_>| char::from_u32(at.get()).expect("the arena changed after it was checked"));
#[cfg(feature = "half")]
scalar!(half::f16: F16, half::bf16: Bf16);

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
            unsafe fn layout_write(&self, _: Spot, _: &mut Writer<'_>) {}

            #[inline(always)]
            fn layout_read(_: At<'_>) -> Fallible<Self> {
                Ok($value)
            }

            fn layout_view(_: At<'_>) {}

            unsafe fn layout_view_mut(_: At<'_>) {}
        }
    )+};
}

nothing! {
    impl[] () = (), "Unit";
    impl[] Parameter = Parameter, "Parameter";
    impl[T: ?Sized + Send + Sync + 'static] PhantomData<T> = PhantomData, "PhantomData";
}

/// What `#[layout(pod)]` needs of a field.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not `bytemuck::Pod`",
    label = "`#[layout(pod)]` needs a type that is valid for any bytes and has no padding",
    note = "derive `bytemuck::Pod` for it, or derive `DeviceLayout` and drop the attribute"
)]
pub trait PodField: Pod + Send + Sync {}
#[diagnostic::do_not_recommend]
impl<P: Pod + Send + Sync> PodField for P {}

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
    type ViewMut<'a> = &'a mut P;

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
    unsafe fn layout_write(&self, spot: Spot, _: &mut Writer<'_>) {
        // By reference, since a `P` can be larger than the stack.
        let bytes: &[u8] = bytemuck::bytes_of(&self.0);
        // SAFETY: the spot has room for a `P`.
        unsafe { spot.to.copy_from_nonoverlapping(bytes.as_ptr(), size_of::<P>()) }
    }

    #[inline(always)]
    fn layout_read(at: At<'_>) -> Fallible<Self> {
        Ok(Self(at.get()))
    }

    fn layout_view(at: At<'_>) -> P {
        at.get()
    }

    unsafe fn layout_view_mut(at: At<'_>) -> &mut P {
        // SAFETY: any bytes are a `P`, and the caller vouches that these are not shared.
        unsafe { at.place_mut() }
    }
}
