//! The parts of the order of keys that several types share.
//!
//! It follows the layout and not the type's `Ord`, so that checks and kernels can work it out too.

use std::cmp::Ordering;

use super::DeviceLayout;

/// Item by item, and then the shorter first.
#[inline]
pub(crate) fn in_turn<I: Copy>(
    [mut first, mut second]: [impl Iterator<Item = I>; 2],
    order: impl Fn(I, I) -> Ordering,
) -> Ordering {
    loop {
        match (first.next(), second.next()) {
            (Some(one), Some(other)) => match order(one, other) {
                Ordering::Equal => {}
                unequal => return unequal,
            },
            (one, other) => return one.is_some().cmp(&other.is_some()),
        }
    }
}

#[inline]
pub(crate) fn of_slices<T: DeviceLayout>(first: &[T], second: &[T]) -> Ordering {
    let rows = || in_turn([first.iter(), second.iter()], T::layout_cmp);
    if T::SHAPE.child_pools > 0 { crate::schema::with_room_to_compare(rows) } else { rows() }
}
