//! Standard types that are laid out as another type is: wrappers, atomics and addresses.

use std::cmp::{Ordering, Reverse};
use std::net::{Ipv4Addr, Ipv6Addr};
use std::num::{Saturating, Wrapping};
use std::sync::atomic::{self, Ordering::Relaxed};

use crate::layout::DeviceLayout;
use crate::layout::pass::{Fallible, Items, Measure, Reach, ReadCursor, WriteCursor, Writer};
use crate::schema::Shape;

/// The items of a type whose name, description and views are those of `$layout`.
macro_rules! seen_as {
    ($layout:ty) => {
        type View<'a> = <$layout as DeviceLayout>::View<'a>;
        type ViewMut<'a> = <$layout as DeviceLayout>::ViewMut<'a>;

        fn layout_name() -> $crate::schema::Name {
            <$layout>::layout_name()
        }

        fn layout_describe(registry: &mut $crate::schema::Registry) -> $crate::schema::TypeIndex {
            <$layout>::layout_describe(registry)
        }

        #[inline]
        fn layout_view(at: ReadCursor<'_>) -> Self::View<'_> {
            <$layout>::layout_view(at)
        }

        #[inline]
        unsafe fn layout_view_mut(at: ReadCursor<'_>) -> Self::ViewMut<'_> {
            // SAFETY: the caller's promise, for the type that lies here.
            unsafe { <$layout>::layout_view_mut(at) }
        }
    };
}
pub(super) use seen_as;

/// For types that convert to and from a `$layout` with no rows.
macro_rules! converted {
    ($($ty:ty as $layout:ty, $to:expr, $from:expr;)+) => {$(
        static_assertions::const_assert_eq!(<$layout>::SHAPE.child_pools, 0);

        // SAFETY: every pass is that of the layout type, and the host's bytes are never copied.
        unsafe impl DeviceLayout for $ty {
            const SHAPE: Shape = <$layout>::SHAPE.converted();
            type Element = Self;

            $crate::layout::types::converted::seen_as!($layout);

            #[inline]
            fn layout_write(&self, cursor: WriteCursor<'_>, writer: &mut Writer<'_>) {
                let to: fn(&$ty) -> $layout = $to;
                to(self).layout_write(cursor, writer);
            }

            #[inline]
            fn layout_read(at: ReadCursor<'_>) -> Fallible<Self> {
                let from: fn($layout) -> $ty = $from;
                <$layout>::layout_read(at).map(from)
            }

            #[inline]
            fn layout_cmp(&self, other: &Self) -> Ordering {
                let to: fn(&$ty) -> $layout = $to;
                to(self).layout_cmp(&to(other))
            }
        }
    )+};
}
pub(super) use converted;

converted! {
    Ipv4Addr as [u8; 4], Ipv4Addr::octets, Ipv4Addr::from;
    Ipv6Addr as [u8; 16], Ipv6Addr::octets, Ipv6Addr::from;
}

macro_rules! atomics {
    ($($atomic:ident: $ty:ty),+) => {
        converted! { $(atomic::$atomic as $ty, |value| value.load(Relaxed), atomic::$atomic::new;)+ }
    };
}

atomics!(AtomicU8: u8, AtomicU16: u16, AtomicU32: u32, AtomicU64: u64, AtomicUsize: usize);
atomics!(AtomicI8: i8, AtomicI16: i16, AtomicI32: i32, AtomicI64: i64, AtomicIsize: isize);
atomics!(AtomicBool: bool);

macro_rules! wrappers {
    ($($wrapper:ident),+) => {$(
        // SAFETY: it is `repr(transparent)`, and every pass is that of the value inside.
        unsafe impl<T: DeviceLayout> DeviceLayout for $wrapper<T> {
            const SHAPE: Shape = T::SHAPE;
            const ITEMS: Option<Items<Self>> = match T::ITEMS {
                Some(Items { element, is_text, .. }) => Some(Items {
                    element,
                    is_text,
                    pack: |row, packer| (T::ITEMS.expect("it was matched").pack)(&row.0, packer),
                }),
                None => None,
            };
            type Element = T::Element;

            seen_as!(T);

            #[inline(always)]
            fn layout_measure<'v>(&'v self, pool: usize, measure: &mut Measure<'v>) {
                self.0.layout_measure(pool, measure);
            }

            #[inline(always)]
            fn layout_prefetch(&self, reach: Reach) {
                self.0.layout_prefetch(reach);
            }

            #[inline(always)]
            fn layout_write(&self, cursor: WriteCursor<'_>, writer: &mut Writer<'_>) {
                self.0.layout_write(cursor, writer);
            }

            #[inline]
            fn layout_read(at: ReadCursor<'_>) -> Fallible<Self> {
                T::layout_read(at).map($wrapper)
            }

            #[inline]
            fn layout_read_into(&mut self, at: ReadCursor<'_>) -> Fallible<()> {
                self.0.layout_read_into(at)
            }

            #[inline]
            fn layout_cmp(&self, other: &Self) -> Ordering {
                self.0.layout_cmp(&other.0)
            }
        }
    )+};
}

wrappers!(Wrapping, Saturating, Reverse);
