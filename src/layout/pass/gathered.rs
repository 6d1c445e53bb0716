//! Measures and writes rows whose elements do not lie side by side on the host.

use std::cmp::Ordering;
use std::ops::Range;

use super::measure::visits_for;
use super::trail::Turn;
use super::{Elements, Measure, Reach, WriteCursor, Writer};
use crate::layout::DeviceLayout;
use crate::schema::Form;

/// So many keys are sorted with no allocation.
const FEW_KEYS: usize = 16;
const DOUBLED_KEY: &str = "two keys of a map or a set differ only in what is not laid out";

/// One element of a row, by reference.
///
/// # Safety
/// `write` writes a `Laid` as [`DeviceLayout::layout_write`] would.
pub(crate) unsafe trait Item<'v>: Copy + Send + Sync + 'v {
    type Laid: DeviceLayout;

    fn measure(self, pool: usize, measure: &mut Measure<'v>);
    fn prefetch(self, reach: Reach);
    fn write(self, cursor: WriteCursor<'_>, writer: &mut Writer<'_>);
    /// By key.
    fn order(self, other: Self) -> Ordering;
    fn order_of_whole(self, other: Self) -> Ordering {
        self.order(other)
    }
}

// SAFETY: it is `layout_write`.
unsafe impl<'v, T: DeviceLayout> Item<'v> for &'v T {
    type Laid = T;

    #[inline(always)]
    fn measure(self, pool: usize, measure: &mut Measure<'v>) {
        self.layout_measure(pool, measure);
    }

    #[inline(always)]
    fn prefetch(self, reach: Reach) {
        self.layout_prefetch(reach);
    }

    #[inline(always)]
    fn write(self, cursor: WriteCursor<'_>, writer: &mut Writer<'_>) {
        self.layout_write(cursor, writer);
    }

    #[inline(always)]
    fn order(self, other: Self) -> Ordering {
        self.layout_cmp(other)
    }
}

/// A collection that is laid out as a row, by reference.
pub(crate) trait Collection<'v>: Copy + Send + Sync + 'v {
    type Item: Item<'v>;
    /// The row holds the items in the order of their keys, whatever order they come in.
    const IS_KEYED: bool;

    fn items(self) -> impl ExactSizeIterator<Item = Self::Item>;

    fn in_order(self) -> Vec<Self::Item> {
        let mut items: Vec<Self::Item> = self.items().collect();
        if Self::IS_KEYED {
            items.sort_unstable_by(|first, second| first.order(*second));
        }
        items
    }
}

type Laid<'v, C> = <<C as Collection<'v>>::Item as Item<'v>>::Laid;

/// The items of a row that is left to jobs of its own, in order.
struct Gathered<I> {
    items: Vec<I>,
    is_keyed: bool,
}

// SAFETY: `Writer::items` writes whole elements.
unsafe impl<'v, I: Item<'v>> Elements<'v> for Gathered<I> {
    fn measure(&self, range: Range<usize>, pool: usize, measure: &mut Measure<'v>) -> usize {
        let fills = |item: &I| {
            item.measure(pool, measure);
            measure.is_full()
        };
        self.items[range.clone()].iter().position(fills).map_or(range.len(), |last| last + 1)
    }

    fn write(&self, range: Range<usize>, cursor: WriteCursor<'_>, writer: &mut Writer<'_>) {
        if self.is_keyed {
            writer.expect_rising(&self.items[range.start.saturating_sub(1)..range.end]);
        }
        writer.items(self.items[range].iter().copied(), cursor);
    }
}

/// A collection standing in for a root `Vec`.
pub(crate) struct RootCollection<C>(pub C);

// SAFETY: the one element is a descriptor, which `Writer::collection` writes whole.
unsafe impl<'v, C: Collection<'v>> Elements<'v> for RootCollection<C> {
    fn measure(&self, _: Range<usize>, pool: usize, measure: &mut Measure<'v>) -> usize {
        measure.collection(self.0, pool);
        1
    }

    fn write(&self, _: Range<usize>, cursor: WriteCursor<'_>, writer: &mut Writer<'_>) {
        writer.collection(self.0, cursor);
    }
}

impl<'v> Measure<'v> {
    /// Sizes do not depend on order, so it sorts only a row that is split off.
    #[inline(always)]
    pub(crate) fn collection<C: Collection<'v>>(&mut self, collection: C, pool: usize) {
        let (len, shape) = (collection.items().len(), <Laid<'v, C>>::SHAPE);
        if let Some(quick_count) = &mut self.quick_count {
            return quick_count.add(pool, Form::Slice, len);
        }
        let Some(first_child) = self.count(pool, Form::Slice, len, shape.stride()) else {
            let gather = || Gathered { items: collection.in_order(), is_keyed: C::IS_KEYED };
            return self.split_off(pool, len, || Box::new(gather()));
        };
        if shape.child_pools == 0 || len == 0 {
            return;
        }
        self.inside(pool, len.saturating_mul(visits_for(shape.stride())), |measure| {
            let overfills = |(_, item): &(usize, C::Item)| {
                item.measure(first_child, measure);
                measure.is_overfull()
            };
            let Some((mut index, heavy)) = collection.items().enumerate().find(overfills) else {
                return;
            };
            if C::IS_KEYED {
                index = collection.items().filter(|item| item.order(heavy).is_lt()).count();
            }
            measure.note_turn(Turn { pool, len, address: 0, index });
        });
    }
}

impl Writer<'_> {
    #[inline]
    pub(crate) fn collection<'v, C: Collection<'v>>(
        &mut self,
        collection: C,
        cursor: WriteCursor<'_>,
    ) {
        let (len, shape) = (collection.items().len(), <Laid<'v, C>>::SHAPE);
        let bytes: usize = len.saturating_mul(shape.stride());
        let Some(first) = self.describe(cursor, Form::Slice, len, bytes).filter(|_| len > 0) else {
            return;
        };
        match shape.child_pools {
            0 => self.in_order(collection, len, first),
            _ => self.inside(cursor.pool(), |writer| writer.in_order(collection, len, first)),
        }
    }

    /// Writes every byte of the collection's `len` elements.
    #[inline]
    pub(super) fn in_order<'v, C: Collection<'v>>(
        &mut self,
        collection: C,
        len: usize,
        first: WriteCursor<'_>,
    ) {
        let mut items = collection.items();
        assert_eq!(items.len(), len);
        if !C::IS_KEYED {
            return self.items(items, first);
        }
        let Some(any) = items.next() else { return };
        let (mut few, mut many): ([C::Item; FEW_KEYS], Vec<C::Item>) =
            ([any; FEW_KEYS], Vec::new());
        let sorted: &mut [C::Item] = if len <= FEW_KEYS {
            few[1..].iter_mut().zip(items).for_each(|(slot, item)| *slot = item);
            &mut few[..len]
        } else {
            many.extend(std::iter::once(any).chain(items));
            &mut many[..len]
        };
        if <Laid<'v, C>>::SHAPE.child_pools > 0 {
            sorted.iter().take(FEW_KEYS).for_each(|item| item.prefetch(Reach::Everything));
        }
        if !rise(sorted) {
            sorted.sort_unstable_by(|first, second| first.order(*second));
            self.expect_rising(sorted);
        }
        self.items(sorted.iter().copied(), first);
    }

    fn expect_rising<'v, I: Item<'v>>(&mut self, items: &[I]) {
        if !rise(items) {
            self.refuse(DOUBLED_KEY);
        }
    }

    /// Writes every byte of as many elements as `items` says that it has.
    #[inline(always)]
    fn items<'v, I: Item<'v>>(
        &mut self,
        mut items: impl ExactSizeIterator<Item = I>,
        first: WriteCursor<'_>,
    ) {
        let (shape, stride) = (I::Laid::SHAPE, I::Laid::SHAPE.stride());
        for cursor in first.each(items.len(), stride, stride) {
            if !shape.dense || shape.size == 0 {
                cursor.fill(0, stride);
            }
            items.next().expect("a standard collection knows its length").write(cursor, self);
        }
    }
}

#[inline(always)]
fn rise<'v, I: Item<'v>>(items: &[I]) -> bool {
    items.is_sorted_by(|first, second| first.order(*second).is_lt())
}
