//! `NonZero` and `Duration`, whose integers cannot have every value.

use std::cmp::Ordering;
use std::num::NonZero;

use super::converted::converted;
use super::leaf::leaf_items;
use crate::layout::DeviceLayout;
use crate::layout::pass::{Fallible, ReadCursor, WriteCursor, Writer};
use crate::schema::{Kind, Limit, Name, Registry, Scalar, Shape, TypeIndex};

const CHANGED: &str = "the arena changed after it was checked";

macro_rules! non_zero {
    ($($ty:ty: $scalar:ident),+) => {$(
        // SAFETY: it has its integer's bytes, and a check has shown that those are not zero.
        unsafe impl DeviceLayout for NonZero<$ty> {
            const SHAPE: Shape = Shape { plain: false, ..<$ty>::SHAPE };

            leaf_items!(|at: ReadCursor<'_>| Self::new(at.get()).expect(CHANGED), Ord::cmp);

            fn layout_name() -> Name {
                Name::new("NonZero", [<$ty>::layout_name()])
            }

            fn layout_describe(registry: &mut Registry) -> TypeIndex {
                registry.define::<Self>(Self::layout_name(), Self::SHAPE, |_| {
                    Kind::Limited(Scalar::$scalar, Limit::NonZero)
                })
            }
        }
    )+};
}

non_zero!(u8: U8, u16: U16, u32: U32, u64: U64, u128: U128, usize: U64);
non_zero!(i8: I8, i16: I16, i32: I32, i64: I64, i128: I128, isize: I64);

/// What a `std::time::Duration` is laid out as.
#[derive(Debug, cunest_derive::DeviceLayout)]
#[layout(crate = crate)]
pub struct Duration {
    pub secs: u64,
    pub nanos: Nanoseconds,
}

converted! {
    std::time::Duration as Duration,
    |time| Duration { secs: time.as_secs(), nanos: Nanoseconds(time.subsec_nanos()) },
    |time| std::time::Duration::new(time.secs, time.nanos.0);
}

/// Less than a second. No view can change it.
#[derive(Debug)]
pub struct Nanoseconds(u32);

// SAFETY: every pass is that of a `u32`.
unsafe impl DeviceLayout for Nanoseconds {
    const SHAPE: Shape = u32::SHAPE.converted();
    type Element = Self;
    type View<'a> = u32;
    type ViewMut<'a> = u32;

    fn layout_name() -> Name {
        Name::new("Nanoseconds", [])
    }

    fn layout_describe(registry: &mut Registry) -> TypeIndex {
        registry.define::<Self>(Self::layout_name(), Self::SHAPE, |_| {
            Kind::Limited(Scalar::U32, Limit::Nanoseconds)
        })
    }

    #[inline(always)]
    fn layout_write(&self, cursor: WriteCursor<'_>, _: &mut Writer<'_>) {
        cursor.put(self.0);
    }

    #[inline(always)]
    fn layout_read(at: ReadCursor<'_>) -> Fallible<Self> {
        Ok(Self(at.get()))
    }

    fn layout_cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }

    fn layout_view(at: ReadCursor<'_>) -> u32 {
        at.get()
    }

    unsafe fn layout_view_mut(at: ReadCursor<'_>) -> u32 {
        at.get()
    }
}
