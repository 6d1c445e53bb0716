//! Columns as elements that a plan can cut and write.

use std::ops::Range;
use std::sync::Arc;

use super::offsets::{Bounds, Offsets};
use crate::error::Result;
use crate::layout::pass::{Elements, Measure, Spot, Values, Writer};
use crate::layout::{DeviceLayout, schema_of};
use crate::schema::{Form, Schema};

/// An array of values with its type erased.
pub(super) trait Data: Send + Sync {
    fn len(&self) -> usize;
    fn schema(&self) -> Result<&'static Schema>;
    fn as_elements(&self) -> Box<dyn Elements<'_> + '_>;

    /// Writes the values in `range`, which hold no rows, `step` bytes apart.
    ///
    /// # Safety
    /// Each such spot is writable for a value, and zero.
    unsafe fn scatter(&self, range: Range<usize>, spot: Spot, step: usize, writer: &mut Writer<'_>);
}

impl<T: DeviceLayout> Data for &[T] {
    fn len(&self) -> usize {
        <[T]>::len(self)
    }

    fn schema(&self) -> Result<&'static Schema> {
        schema_of::<T>()
    }

    fn as_elements(&self) -> Box<dyn Elements<'_> + '_> {
        Box::new(Values(self))
    }

    unsafe fn scatter(
        &self,
        range: Range<usize>,
        spot: Spot,
        step: usize,
        writer: &mut Writer<'_>,
    ) {
        for (index, value) in self[range].iter().enumerate() {
            // SAFETY: the caller's promise.
            unsafe { value.layout_write(spot.after(index * step), writer) }
        }
    }
}

/// The elements of one field path. Indices into all its arrays have been checked.
pub(super) struct Column<'v> {
    pub pool: usize,
    pub stride: usize,
    /// Whole elements. Then there are no `fields` and no `rows`.
    pub values: Option<Box<dyn Elements<'v> + 'v>>,
    /// Each with its offset in the element.
    pub fields: Vec<(usize, &'v dyn Data)>,
    /// In the order of their pools.
    pub rows: Vec<Rows<'v>>,
    /// No job writes this pool.
    pub blank: bool,
    /// The bytes that any range of elements holds follow from offsets alone.
    pub sums_up: bool,
}

pub(super) struct Rows<'v> {
    /// Of the descriptor, in the element.
    pub offset: usize,
    pub form: Form,
    pub offsets: Offsets<'v>,
    /// The rows lie end to end: no padding, no side pool, and no other field's rows between.
    pub adjacent: bool,
    pub column: Arc<Column<'v>>,
}

impl Rows<'_> {
    fn span(&self, owners: &Range<usize>) -> Range<usize> {
        self.offsets.at(owners.start)..self.offsets.at(owners.end)
    }
}

impl<'v> Column<'v> {
    /// Shows `add` the (column, elements) below `range`, for a column that `sums_up`.
    fn sum_up(&self, range: &Range<usize>, add: &mut impl FnMut(&Self, usize)) {
        for rows in &self.rows {
            let span: Range<usize> = rows.span(range);
            add(&rows.column, span.len());
            rows.column.sum_up(&span, add);
        }
    }

    fn measure(&self, range: Range<usize>, site: usize, measure: &mut Measure<'v>) -> usize {
        if let Some(values) = &self.values {
            return values.measure(range, site, measure);
        }
        if self.sums_up && !measure.is_splitting() {
            let taken: usize = self.longest_prefix(&range);
            self.sum_up(&(range.start..range.start + taken), &mut |column, elements| {
                measure.add(column.pool, elements, elements.saturating_mul(column.stride));
            });
            return taken;
        }
        for index in range.clone() {
            self.rows.iter().for_each(|rows| Self::measure_row(rows, index, measure));
            if measure.is_full() {
                return index + 1 - range.start;
            }
        }
        range.len()
    }

    /// The most elements whose rows do not fill a measure, and at least one.
    fn longest_prefix(&self, range: &Range<usize>) -> usize {
        let (mut fits, mut too_many): (usize, usize) = (1, range.len() + 1);
        while too_many - fits > 1 {
            let (middle, mut bytes): (usize, usize) = (fits.midpoint(too_many), 0);
            self.sum_up(&(range.start..range.start + middle), &mut |column, elements| {
                bytes = bytes.saturating_add(elements.saturating_mul(column.stride));
            });
            *(if bytes <= Measure::FULL_BYTES { &mut fits } else { &mut too_many }) = middle;
        }
        fits
    }

    fn measure_row(rows: &Rows<'v>, owner: usize, measure: &mut Measure<'v>) {
        let (column, mut left) = (&rows.column, rows.span(&(owner..owner + 1)));
        match measure.count(column.pool, rows.form, left.len(), column.stride) {
            None => measure.split_off(column.pool, left.len(), || {
                Box::new(ColumnRun { column: column.clone(), first: left.start })
            }),
            Some(_) if column.holds_no_rows() => {}
            Some(site) => {
                while !left.is_empty() && !measure.is_overfull() {
                    left.start += column.measure(left.clone(), site, measure);
                }
            }
        }
    }

    fn holds_no_rows(&self) -> bool {
        self.rows.is_empty() && (self.values.is_none() || self.sums_up)
    }

    /// # Safety
    /// Unless the column is blank, `spot` is writable for the strides of `range.len()` elements.
    unsafe fn write(&self, range: Range<usize>, spot: Spot, writer: &mut Writer<'_>) {
        if self.blank || range.is_empty() {
            return;
        }
        if let Some(values) = &self.values {
            // SAFETY: the caller's promise.
            return unsafe { values.write(range, spot, writer) };
        }
        // SAFETY: the caller's promise; each field lies within the element.
        unsafe {
            spot.to.write_bytes(0, range.len() * self.stride);
            for (offset, data) in &self.fields {
                data.scatter(range.clone(), spot.after(*offset), self.stride, writer);
            }
        }
        let slot = |rows: &Rows<'_>, owner: usize| Spot {
            site: rows.column.pool,
            ..spot.after((owner - range.start) * self.stride + rows.offset)
        };
        if !writer.is_placing() && self.rows.iter().all(|rows| rows.adjacent) {
            // SAFETY: each descriptor lies within its element.
            self.rows.iter().for_each(|rows| unsafe {
                self.write_adjacent(rows, &range, slot(rows, range.start), writer)
            });
            return;
        }
        for owner in range.clone() {
            for rows in &self.rows {
                let span: Range<usize> = rows.span(&(owner..owner + 1));
                // SAFETY: as above, and `describe` sets aside room for the row.
                unsafe {
                    if let Some(first) = writer.describe(
                        slot(rows, owner),
                        rows.form,
                        span.len(),
                        rows.column.stride,
                    ) {
                        rows.column.write(span, first, writer);
                    }
                }
            }
        }
    }

    /// # Safety
    /// `slot` is the first owner's descriptor, and all the owners are writable.
    unsafe fn write_adjacent(
        &self,
        rows: &Rows<'_>,
        owners: &Range<usize>,
        slot: Spot,
        writer: &mut Writer<'_>,
    ) {
        let (slots, bounds, stride) =
            ((slot, self.stride), owners.start..=owners.end, rows.column.stride);
        // SAFETY: the caller's promise, and `describe_adjacent` sets aside room for the rows.
        unsafe {
            let first: Option<Spot> = match &rows.offsets.bounds {
                Bounds::Narrow(all) => {
                    writer.describe_adjacent(slots, rows.form, &all[bounds], stride)
                }
                Bounds::Wide(all) => {
                    writer.describe_adjacent(slots, rows.form, &all[bounds], stride)
                }
            };
            if let Some(first) = first {
                rows.column.write(rows.span(owners), first, writer);
            }
        }
    }
}

/// A column's elements from `first` on.
pub(super) struct ColumnRun<'v> {
    pub column: Arc<Column<'v>>,
    pub first: usize,
}

// SAFETY: `Column::write` zeroes or writes whole elements. It skips a blank pool, which no job owns.
unsafe impl<'v> Elements<'v> for ColumnRun<'v> {
    fn measure(&self, range: Range<usize>, site: usize, measure: &mut Measure<'v>) -> usize {
        self.column.measure(self.first + range.start..self.first + range.end, site, measure)
    }

    unsafe fn write(&self, range: Range<usize>, spot: Spot, writer: &mut Writer<'_>) {
        // SAFETY: the caller's promise.
        unsafe { self.column.write(self.first + range.start..self.first + range.end, spot, writer) }
    }

    fn verbatim(&self) -> Option<&'v [u8]> {
        self.column.values.as_ref()?.verbatim()?.get(self.first * self.column.stride..)
    }

    fn holds_no_rows(&self) -> bool {
        self.column.holds_no_rows()
    }
}
