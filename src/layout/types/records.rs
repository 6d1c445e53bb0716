//! The standard library's structs and enums, laid out as if they derived the trait.

use std::cmp::Ordering;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::ops::{
    self, Bound, ControlFlow, Range, RangeBounds, RangeFrom, RangeFull, RangeTo, RangeToInclusive,
};

use cunest_derive::layout_of_foreign_type as layout_of;

use super::converted::seen_as;
use super::pair;
use crate::layout::DeviceLayout;
use crate::layout::pass::{Fallible, Measure, ReadCursor, WriteCursor, Writer};
use crate::schema::Shape;

macro_rules! foreign {
    ($($(#[$repr:meta])? pub $kind:ident $name:ident $(<$($parameter:ident),+>)? { $($body:tt)* })+) => {$(
        layout_of! {
            #[layout(crate = crate)] $(#[$repr])?
            pub $kind $name $(<$($parameter),+>)? { $($body)* }
        }
    )+};
}

foreign! {
    pub struct Range<T> { pub start: T, pub end: T }
    pub struct RangeFrom<T> { pub start: T }
    pub struct RangeTo<T> { pub end: T }
    pub struct RangeToInclusive<T> { pub end: T }
    pub struct RangeFull {}
    pub enum Bound<T> { Included(T), Excluded(T), Unbounded }
    pub enum ControlFlow<B, C> { Continue(C), Break(B) }
    pub enum Result<T, E> { Ok(T), Err(E) }
    pub enum IpAddr { V4(Ipv4Addr), V6(Ipv6Addr) }
    #[repr(i8)]
    pub enum Ordering { Less = -1, Equal = 0, Greater = 1 }
}

/// What a `std::ops::RangeInclusive`, whose fields are private, is laid out as.
#[derive(Debug, cunest_derive::DeviceLayout)]
#[layout(crate = crate)]
pub struct RangeInclusive<T> {
    pub start: T,
    pub end: T,
}

// SAFETY: every pass uses the places of the struct above, and the host's bytes are never copied.
unsafe impl<T: DeviceLayout> DeviceLayout for ops::RangeInclusive<T> {
    const SHAPE: Shape = <RangeInclusive<T>>::SHAPE.converted();
    type Element = Self;

    seen_as!(RangeInclusive<T>);

    #[inline]
    fn layout_measure<'v>(&'v self, pool: usize, measure: &mut Measure<'v>) {
        pair::measure((self.start(), self.end()), pool, measure);
    }

    #[inline]
    fn layout_write(&self, cursor: WriteCursor<'_>, writer: &mut Writer<'_>) {
        if matches!(self.end_bound(), Bound::Excluded(_)) {
            writer
                .refuse("a `RangeInclusive` was iterated to its end, and would no longer be empty");
        }
        pair::write((self.start(), self.end()), cursor, writer);
    }

    #[inline]
    fn layout_read(at: ReadCursor<'_>) -> Fallible<Self> {
        RangeInclusive::layout_read(at).map(|RangeInclusive { start, end }| start..=end)
    }

    fn layout_cmp(&self, other: &Self) -> Ordering {
        self.start().layout_cmp(other.start()).then_with(|| self.end().layout_cmp(other.end()))
    }
}
