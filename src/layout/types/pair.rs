//! The passes over two values that are laid out as a struct, but lie apart on the host.

use crate::layout::DeviceLayout;
use crate::layout::pass::{Measure, WriteCursor, Writer};
use crate::schema::{Composite, FieldPlace};

/// Every struct of just these two fields has a tuple's places.
#[inline(always)]
pub(crate) fn second<A: DeviceLayout, B: DeviceLayout>() -> FieldPlace {
    const { <(A, B)>::COMPOSITION.place(0, 1) }
}

#[inline(always)]
pub(super) fn measure<'v, A: DeviceLayout, B: DeviceLayout>(
    both: (&'v A, &'v B),
    pool: usize,
    measure: &mut Measure<'v>,
) {
    both.0.layout_measure(pool, measure);
    both.1.layout_measure(pool + second::<A, B>().pools_before, measure);
}

#[inline(always)]
pub(super) fn write<A: DeviceLayout, B: DeviceLayout>(
    both: (&A, &B),
    cursor: WriteCursor<'_>,
    writer: &mut Writer<'_>,
) {
    both.0.layout_write(cursor, writer);
    both.1.layout_write(cursor.field(second::<A, B>()), writer);
}
