//! The elements of a map's row.

use std::cmp::Ordering;

use super::pair;
use crate::layout::DeviceLayout;
use crate::layout::pass::{Item, Measure, Reach, WriteCursor, Writer};

/// One element of the row that a `HashMap` or a `BTreeMap` is laid out as. [Paths](crate::path) go
/// through it, as in `path!(Document.weights.value)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, cunest_derive::DeviceLayout)]
#[layout(crate = crate)]
#[repr(C)]
pub struct MapEntry<K, V> {
    /// What the row is sorted by.
    pub key: K,
    /// What the key maps to.
    pub value: V,
}

pub(crate) struct EntryRef<'v, K, V>(&'v K, &'v V);

impl<'v, K, V> From<(&'v K, &'v V)> for EntryRef<'v, K, V> {
    #[inline(always)]
    fn from((key, value): (&'v K, &'v V)) -> Self {
        Self(key, value)
    }
}

impl<K, V> Copy for EntryRef<'_, K, V> {}
impl<K, V> Clone for EntryRef<'_, K, V> {
    fn clone(&self) -> Self {
        *self
    }
}

// SAFETY: both fields are written at an entry's own places.
unsafe impl<'v, K: DeviceLayout, V: DeviceLayout> Item<'v> for EntryRef<'v, K, V> {
    type Laid = MapEntry<K, V>;

    #[inline(always)]
    fn measure(self, pool: usize, measure: &mut Measure<'v>) {
        pair::measure((self.0, self.1), pool, measure);
    }

    #[inline(always)]
    fn prefetch(self, reach: Reach) {
        self.0.layout_prefetch(reach);
        self.1.layout_prefetch(reach);
    }

    #[inline(always)]
    fn write(self, cursor: WriteCursor<'_>, writer: &mut Writer<'_>) {
        pair::write((self.0, self.1), cursor, writer);
    }

    #[inline(always)]
    fn order(self, other: Self) -> Ordering {
        self.0.layout_cmp(other.0)
    }

    fn order_of_whole(self, other: Self) -> Ordering {
        self.order(other).then_with(|| self.1.layout_cmp(other.1))
    }
}
