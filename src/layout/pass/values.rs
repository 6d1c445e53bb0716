//! Measures and writes rows of ordinary Rust values.

use std::ops::Range;
use std::sync::Arc;

use super::copy::prefetch;
use super::measure::visits_for;
use super::trail::Turn;
use super::{Elements, Measure, Reach, WriteCursor, Writer};
use crate::layout::DeviceLayout;
use crate::schema::Form;

/// How many elements ahead each pass fetches rows.
const MEASURE_AHEAD: usize = 8;
const WRITE_AHEAD: usize = 24;
const HEAP_AHEAD_BYTES: usize = 2048;
/// How many elements a quick count takes between looks at the weight.
const QUICK_COUNT_ELEMENTS: usize = 32;

/// An adapter makes about this many bytes in the time that it takes to look at an element.
const BYTES_MADE_IN_A_VISIT: usize = 16;

/// The elements of a row.
pub(crate) struct Values<'v, T>(pub &'v [T]);

// SAFETY: `Writer::elements` writes whole elements.
unsafe impl<'v, T: DeviceLayout> Elements<'v> for Values<'v, T> {
    fn measure(&self, range: Range<usize>, pool: usize, measure: &mut Measure<'v>) -> usize {
        measure.elements_until_full(&self.0[range], pool)
    }

    fn write(&self, range: Range<usize>, cursor: WriteCursor<'_>, writer: &mut Writer<'_>) {
        writer.elements(&self.0[range], cursor);
    }

    fn address(&self) -> usize {
        self.0.as_ptr().addr()
    }

    fn verbatim(&self) -> Option<&'v [u8]> {
        verbatim(self.0)
    }
}

/// A borrowed slice standing in for a root `Vec` or `String`.
pub(crate) struct RootRow<'v, T>(pub &'v [T]);

// SAFETY: the one element is a descriptor, which `Writer::row` writes whole.
unsafe impl<'v, T: DeviceLayout> Elements<'v> for RootRow<'v, T> {
    fn measure(&self, _: Range<usize>, pool: usize, measure: &mut Measure<'v>) -> usize {
        measure.row(self.0, pool, Form::Slice);
        1
    }

    fn write(&self, _: Range<usize>, cursor: WriteCursor<'_>, writer: &mut Writer<'_>) {
        writer.row(self.0, cursor, Form::Slice);
    }
}

/// The elements' device bytes, if those are their host bytes.
#[inline(always)]
pub(super) fn verbatim<T: DeviceLayout>(elements: &[T]) -> Option<&[u8]> {
    if !T::SHAPE.verbatim || T::SHAPE.size == 0 {
        return None;
    }
    // SAFETY: every byte of a verbatim type is initialised, and none is in a cell.
    Some(unsafe { std::slice::from_raw_parts(elements.as_ptr().cast(), size_of_val(elements)) })
}

impl<'v> Measure<'v> {
    #[inline(always)]
    pub(crate) fn row<T: DeviceLayout>(&mut self, row: &'v [T], pool: usize, form: Form) {
        if let Some(quick_count) = &mut self.quick_count {
            return quick_count.add(pool, form, row.len());
        }
        let Some(first_child) = self.count(pool, form, row.len(), T::SHAPE.stride()) else {
            return self.leave_out(row, pool);
        };
        if T::SHAPE.child_pools > 0 && !row.is_empty() {
            self.inside(pool, row.len().saturating_mul(visits_for(T::SHAPE.stride())), |measure| {
                if measure.count_values_quickly(row, first_child) {
                    return;
                }
                prefetch_first(row, MEASURE_AHEAD, Reach::Descriptors);
                for (index, element) in row.iter().enumerate() {
                    prefetch_ahead(row, index);
                    element.layout_measure(first_child, measure);
                    if measure.is_overfull() {
                        let (len, address): (usize, usize) = (row.len(), row.as_ptr().addr());
                        return measure.note_turn(Turn { pool, len, address, index });
                    }
                }
            });
        }
    }

    fn elements_until_full<T: DeviceLayout>(&mut self, elements: &'v [T], pool: usize) -> usize {
        let mut counted: usize = 0;
        for block in elements.chunks(QUICK_COUNT_ELEMENTS) {
            if !self.count_values_quickly(block, pool) {
                break;
            }
            counted += block.len();
            if self.is_full() {
                return counted;
            }
        }
        for (index, element) in elements.iter().enumerate().skip(counted) {
            prefetch_ahead(elements, index);
            element.layout_measure(pool, self);
            if self.is_full() {
                return index + 1;
            }
        }
        elements.len()
    }

    #[inline(always)]
    fn count_values_quickly<T: DeviceLayout>(&mut self, elements: &'v [T], pool: usize) -> bool {
        self.count_quickly(
            pool,
            T::SHAPE.child_pools,
            #[inline(always)]
            |counter| {
                for element in elements {
                    element.layout_measure(0, counter);
                }
            },
        )
    }

    #[cold]
    #[inline(never)]
    fn leave_out<T: DeviceLayout>(&mut self, row: &'v [T], pool: usize) {
        self.split_off(pool, row.len(), || Box::new(Values(row)));
    }

    /// Measures a value that an adapter has just made.
    #[inline]
    pub(crate) fn temporary<T: DeviceLayout>(&mut self, value: T, pool: usize) {
        let kept: Arc<T>;
        let reference: &T = match &mut self.splits {
            None => &value,
            Some(splits) => {
                kept = Arc::new(value);
                splits.kept.push(kept.clone());
                &kept
            }
        };
        // SAFETY: only `split_off` holds on to what it is shown, and only while splitting. Then the
        // value is in `kept`, which outlives the rows that borrow from it.
        let reference: &'v T = unsafe { &*std::ptr::from_ref(reference) };
        let before: usize = self.weight;
        reference.layout_measure(pool, self);
        // Making the value took far longer than measuring it.
        self.visits = self.visits.saturating_add((self.weight - before) / BYTES_MADE_IN_A_VISIT);
    }
}

/// Most rows of a deep value are shorter than the distance that a pass looks ahead.
#[inline(always)]
fn prefetch_first<T: DeviceLayout>(elements: &[T], count: usize, reach: Reach) {
    // A tree's next rows are known too late, but mostly lie just ahead in the heap.
    let guess: *const u8 = elements.as_ptr().cast::<u8>().wrapping_add(HEAP_AHEAD_BYTES);
    [0, 64, 128].into_iter().for_each(|line| prefetch(guess.wrapping_add(line)));
    elements.iter().take(count).for_each(|element| element.layout_prefetch(reach));
}

#[inline(always)]
fn prefetch_ahead<T: DeviceLayout>(elements: &[T], index: usize) {
    if let Some(ahead) = elements.get(index + MEASURE_AHEAD) {
        ahead.layout_prefetch(Reach::Descriptors);
    }
}

impl Writer<'_> {
    #[inline(always)]
    pub(crate) fn row<T: DeviceLayout>(&mut self, row: &[T], cursor: WriteCursor<'_>, form: Form) {
        let bytes: usize =
            verbatim(row).map_or(row.len().saturating_mul(T::SHAPE.stride()), <[u8]>::len);
        let Some(first) = self.describe(cursor, form, row.len(), bytes) else { return };
        if T::SHAPE.child_pools == 0 {
            self.elements(row, first);
        } else if !row.is_empty() {
            self.inside(cursor.pool(), |writer| writer.elements(row, first));
        }
    }

    /// Writes every byte of `elements`, end to end.
    #[inline(always)]
    pub(crate) fn elements<T: DeviceLayout>(&mut self, elements: &[T], first: WriteCursor<'_>) {
        if let Some(bytes) = verbatim(elements) {
            return self.bytes(bytes, first);
        }
        let stride: usize = T::SHAPE.stride();
        if T::SHAPE.child_pools > 0 {
            prefetch_first(elements, WRITE_AHEAD, Reach::Everything);
        }
        for (index, cursor) in first.each(elements.len(), stride, stride).enumerate() {
            cursor.prefetch_onward();
            if T::SHAPE.child_pools > 0
                && let Some(ahead) = elements.get(index + WRITE_AHEAD)
            {
                ahead.layout_prefetch(Reach::Everything);
            }
            if !T::SHAPE.dense || T::SHAPE.size == 0 {
                cursor.fill(0, stride);
            }
            elements[index].layout_write(cursor, self);
        }
    }
}
