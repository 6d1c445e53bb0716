//! The standard collections that are not slices. Each is laid out as a row.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::convert::identity;
use std::hash::{BuildHasher, Hash};

use super::entry::{EntryRef, MapEntry};
use crate::error::Error;
use crate::layout::codec::described;
use crate::layout::pass::{
    Collection, Fallible, Item, Items, Measure, ReadCursor, Row, WriteCursor, Writer,
};
use crate::layout::view::{MapView, MapViewMut, SetView, SliceView, SliceViewMut};
use crate::layout::{DeviceLayout, order};
use crate::schema::{Form, Keyed, Kind, Name, Registry, Shape, TypeIndex, with_room_to_compare};

macro_rules! collection {
    (impl[$($generics:tt)*] $ty:ty, of $element:ty, by $item:ty, $keyed:expr, $owned:expr; $($views:tt)*) => {
        impl<'v, $($generics)*> Collection<'v> for &'v $ty {
            type Item = $item;
            const IS_KEYED: bool = Option::<Keyed>::is_some(&$keyed);

            #[inline(always)]
            fn items(self) -> impl ExactSizeIterator<Item = $item> {
                self.iter().map(<$item>::from)
            }
        }

        // SAFETY: every pass uses the same form.
        unsafe impl<$($generics)*> DeviceLayout for $ty {
            const SHAPE: Shape = Form::Slice.shape();
            const ITEMS: Option<Items<Self>> = Some(Items {
                element: described::<$element>,
                is_text: false,
                pack: |row, packer| packer.collection(row),
            });
            type Element = $element;

            fn layout_describe(registry: &mut Registry) -> TypeIndex {
                registry.define::<Self>(Self::layout_name(), Self::SHAPE, |registry| Kind::Row {
                    element: <$element>::layout_describe(registry),
                    form: Form::Slice,
                    align: 1,
                    text: false,
                    keyed: $keyed,
                })
            }

            #[inline(always)]
            fn layout_measure<'v>(&'v self, pool: usize, measure: &mut Measure<'v>) {
                measure.collection(self, pool);
            }

            #[inline(always)]
            fn layout_write(&self, cursor: WriteCursor<'_>, writer: &mut Writer<'_>) {
                writer.collection(self, cursor);
            }

            fn layout_read(at: ReadCursor<'_>) -> Fallible<Self> {
                let elements: Vec<$element> = Vec::layout_read(at)?;
                let whole: Self = elements.into_iter().map($owned).collect();
                expect_all(at.row(Form::Slice), whole.len()).map(|()| whole)
            }

            fn layout_cmp(&self, other: &Self) -> Ordering {
                let both = [self, other].map(|collection| collection.in_order().into_iter());
                with_room_to_compare(|| order::in_turn(both, Item::order_of_whole))
            }

            $($views)*
        }
    };
}

macro_rules! lists {
    ($(impl[$($generics:tt)*] $ty:ty;)+) => {$(
        collection! {
            impl[$($generics)*] $ty, of T, by &'v T, None, identity;
            type View<'a> = SliceView<'a, T>;
            type ViewMut<'a> = SliceViewMut<'a, T>;

            fn layout_name() -> Name {
                <Vec<T>>::layout_name()
            }

            fn layout_view(at: ReadCursor<'_>) -> SliceView<'_, T> {
                <Vec<T>>::layout_view(at)
            }

            unsafe fn layout_view_mut(at: ReadCursor<'_>) -> SliceViewMut<'_, T> {
                // SAFETY: the caller's promise, and it is laid out as a `Vec` is.
                unsafe { <Vec<T>>::layout_view_mut(at) }
            }
        }
    )+};
}

macro_rules! sets {
    ($(impl[$($generics:tt)*] $ty:ty;)+) => {$(
        collection! {
            impl[$($generics)*] $ty, of K, by &'v K, Some(Keyed::Set), identity;
            type View<'a> = SetView<'a, K>;
            type ViewMut<'a> = SetView<'a, K>;

            fn layout_name() -> Name {
                Name::new("Set", [K::layout_name()])
            }

            fn layout_view(at: ReadCursor<'_>) -> SetView<'_, K> {
                SetView::new(<Vec<K>>::layout_view(at))
            }

            unsafe fn layout_view_mut(at: ReadCursor<'_>) -> SetView<'_, K> {
                Self::layout_view(at)
            }
        }
    )+};
}

macro_rules! maps {
    ($(impl[$($generics:tt)*] $ty:ty;)+) => {$(
        collection! {
            impl[$($generics)*] $ty, of MapEntry<K, V>, by EntryRef<'v, K, V>, Some(Keyed::Map),
            |entry| (entry.key, entry.value);
            type View<'a> = MapView<'a, K, V>;
            type ViewMut<'a> = MapViewMut<'a, K, V>;

            fn layout_name() -> Name {
                Name::new("Map", [K::layout_name(), V::layout_name()])
            }

            fn layout_view(at: ReadCursor<'_>) -> MapView<'_, K, V> {
                MapView::new(<Vec<MapEntry<K, V>>>::layout_view(at))
            }

            unsafe fn layout_view_mut(at: ReadCursor<'_>) -> MapViewMut<'_, K, V> {
                // SAFETY: the caller's promise covers every value.
                unsafe { MapViewMut::new(Self::layout_view(at)) }
            }
        }
    )+};
}

lists! {
    impl[T: DeviceLayout] VecDeque<T>;
    impl[T: DeviceLayout] LinkedList<T>;
    impl[T: DeviceLayout + Ord] BinaryHeap<T>;
}

sets! {
    impl[K: DeviceLayout + Ord] BTreeSet<K>;
    impl[K: DeviceLayout + Eq + Hash, S: BuildHasher + Default + Send + Sync + 'static] HashSet<K, S>;
}

maps! {
    impl[K: DeviceLayout + Ord, V: DeviceLayout] BTreeMap<K, V>;
    impl[K: DeviceLayout + Eq + Hash, V: DeviceLayout, S: BuildHasher + Default + Send + Sync + 'static] HashMap<K, V, S>;
}

/// Keys that are laid out differently can still be equal in Rust, and one would then be lost.
fn expect_all(row: Row<'_>, kept: usize) -> Fallible<()> {
    if kept == row.len {
        return Ok(());
    }
    let path: String = row.first.arena.schema.pools[row.pool].path.clone();
    let reason: String = format!("only {kept} of a row's {} keys differ in Rust", row.len);
    Err(Box::new(Error::Invalid { path, index: 0, reason }))
}
