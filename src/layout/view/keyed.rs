//! The views of maps and sets.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use super::containers::{SliceView, View, ViewMut};
use super::iter::Iter;
use crate::layout::pass::ReadCursor;
use crate::layout::types::entry::MapEntry;
use crate::layout::types::pair;
use crate::layout::{DeviceLayout, order};

/// What keys of type `K` can be looked up by: a `K`, a `str` if `K` is a string, or a slice if it is a `Vec`.
/// The trait is sealed.
#[diagnostic::on_unimplemented(
    note = "pass a `&{K}`, a `&str` or a slice, and no reference to one of those"
)]
pub trait Lookup<K> {
    /// How the key that lies there compares with this, unless an adapter refuses to read it.
    #[doc(hidden)]
    fn __order_of(&self, key: ReadCursor<'_>) -> Option<Ordering>;
}

impl<K: DeviceLayout> Lookup<K> for K {
    #[inline]
    fn __order_of(&self, key: ReadCursor<'_>) -> Option<Ordering> {
        key.arena.reading::<K, _>(|| K::layout_read(key).ok().map(|key| key.layout_cmp(self)))
    }
}

macro_rules! strings {
    ($($ty:ty),+) => {$(
        impl Lookup<$ty> for str {
            #[inline]
            fn __order_of(&self, key: ReadCursor<'_>) -> Option<Ordering> {
                Some(<$ty>::layout_view(key).cmp(self))
            }
        }
    )+};
}
strings!(String, Box<str>, Arc<str>, Cow<'static, str>);

impl<T: DeviceLayout> Lookup<Vec<T>> for [T] {
    #[inline]
    fn __order_of(&self, key: ReadCursor<'_>) -> Option<Ordering> {
        let order = |key: Vec<T>| order::of_slices::<T>(&key, self);
        key.arena.reading::<Vec<T>, _>(|| Vec::layout_read(key).ok().map(order))
    }
}

/// The element of `row` that starts with a key equal to `wanted`.
#[inline]
fn search<'a, E: DeviceLayout, K>(
    row: SliceView<'a, E>,
    wanted: &(impl Lookup<K> + ?Sized),
) -> Option<ReadCursor<'a>> {
    let (mut low, mut high): (usize, usize) = (0, row.len());
    while low < high {
        let middle: usize = low.midpoint(high);
        match wanted.__order_of(row.at(middle)?) {
            Some(Ordering::Less) => low = middle + 1,
            Some(Ordering::Greater) => high = middle,
            Some(Ordering::Equal) => return row.at(middle),
            None => break,
        }
    }
    // A key that cannot be read does not say which way to go.
    let mut rest = (low..high).filter_map(|index| row.at(index));
    rest.find(|&key| wanted.__order_of(key) == Some(Ordering::Equal))
}

/// A `HashSet` or a `BTreeSet`.
pub struct SetView<'a, K>(SliceView<'a, K>);

impl<'a, K: DeviceLayout> SetView<'a, K> {
    pub(crate) fn new(keys: SliceView<'a, K>) -> Self {
        Self(keys)
    }

    /// The number of keys.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no keys.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The keys, in their [order](derive@crate::DeviceLayout#maps-and-sets).
    pub fn iter(&self) -> Iter<'a, K> {
        self.0.iter()
    }

    /// The key that equals `key`, by binary search.
    pub fn find(&self, key: &(impl Lookup<K> + ?Sized)) -> Option<View<'a, K>> {
        search(self.0, key).map(K::layout_view)
    }

    /// Whether it has `key`.
    pub fn contains(&self, key: &(impl Lookup<K> + ?Sized)) -> bool {
        search(self.0, key).is_some()
    }
}

/// A `HashMap` or a `BTreeMap`.
pub struct MapView<'a, K, V>(SliceView<'a, MapEntry<K, V>>);

impl<'a, K: DeviceLayout, V: DeviceLayout> MapView<'a, K, V> {
    pub(crate) fn new(entries: SliceView<'a, MapEntry<K, V>>) -> Self {
        Self(entries)
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each key with its value, in the [order](derive@crate::DeviceLayout#maps-and-sets) of the keys.
    pub fn iter(&self) -> Iter<'a, (K, V)> {
        self.pairs().iter()
    }

    /// The value of `key`, by binary search.
    pub fn find(&self, key: &(impl Lookup<K> + ?Sized)) -> Option<View<'a, V>> {
        self.value_of(key).map(V::layout_view)
    }

    /// Whether it has `key`.
    pub fn contains(&self, key: &(impl Lookup<K> + ?Sized)) -> bool {
        search(self.0, key).is_some()
    }

    /// An entry has a tuple's places.
    fn pairs(&self) -> SliceView<'a, (K, V)> {
        SliceView::new(self.0.first, self.len(), <(K, V)>::SHAPE.stride())
    }

    fn value_of(&self, key: &(impl Lookup<K> + ?Sized)) -> Option<ReadCursor<'a>> {
        search(self.0, key).map(|entry| entry.field(pair::second::<K, V>()))
    }
}

/// A map whose values can be changed.
pub struct MapViewMut<'a, K, V>(MapView<'a, K, V>);

impl<'a, K: DeviceLayout, V: DeviceLayout> MapViewMut<'a, K, V> {
    /// # Safety
    /// As for `DeviceLayout::layout_view_mut`, for each value.
    pub(crate) unsafe fn new(map: MapView<'a, K, V>) -> Self {
        Self(map)
    }

    /// The same map, to read.
    pub fn as_view(&self) -> MapView<'_, K, V> {
        self.0
    }

    /// The value of `key`, by binary search.
    pub fn find_mut(&mut self, key: &(impl Lookup<K> + ?Sized)) -> Option<ViewMut<'_, V>> {
        // SAFETY: this view owns the values, and stays borrowed.
        self.0.value_of(key).map(|at| unsafe { V::layout_view_mut(at) })
    }

    /// Each key with its value, in the order of the keys.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (View<'_, K>, ViewMut<'_, V>)> {
        let entries: SliceView<'_, MapEntry<K, V>> = self.0.0;
        (0..entries.len()).filter_map(move |index| entries.at(index)).map(|at| {
            // SAFETY: as above, and each value is lent once. No key overlaps a value or its rows.
            (K::layout_view(at), unsafe { V::layout_view_mut(at.field(pair::second::<K, V>())) })
        })
    }
}

macro_rules! iterable {
    ($([$($parameter:ident),+] $view:ty => $item:ty;)+) => {$(
        impl<'a, $($parameter: DeviceLayout),+> IntoIterator for $view {
            type Item = View<'a, $item>;
            type IntoIter = Iter<'a, $item>;

            fn into_iter(self) -> Iter<'a, $item> {
                self.iter()
            }
        }
    )+};
}
iterable! {
    [K] SetView<'a, K> => K;
    [K] &SetView<'a, K> => K;
    [K, V] MapView<'a, K, V> => (K, V);
    [K, V] &MapView<'a, K, V> => (K, V);
}

macro_rules! shared {
    ($($view:ident<$($parameter:ident),+>),+) => {$(
        impl<$($parameter),+> Copy for $view<'_, $($parameter),+> {}
        impl<$($parameter),+> Clone for $view<'_, $($parameter),+> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<$($parameter),+> fmt::Debug for $view<'_, $($parameter),+> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($view)).field("len", &self.0.len).finish_non_exhaustive()
            }
        }
    )+};
}
shared!(SetView<K>, MapView<K, V>);

impl<K, V> fmt::Debug for MapViewMut<'_, K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MapViewMut").field("len", &self.0.0.len).finish_non_exhaustive()
    }
}
