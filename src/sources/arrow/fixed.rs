//! Columns whose values must all have one length.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_schema::DataType;

use super::bind::{Binder, Destination};
use super::check::{self, Check, Checked};
use super::leaves::Bytes;
use super::lists::{List, Strings, keyed};
use super::named::Named;
use super::parts::{Key, Repeated};
use crate::error::Result;
use crate::schema::{Kind, Type, TypeIndex};
use crate::sources::columns::tree::{Bounds, find_first};

impl<'v> Binder<'v> {
    /// A column of lists or of bytes as an array, or as something laid out like one.
    pub fn fixed(&mut self, column: &Named<'v>, to: Destination) -> Result<Option<Checked<'v>>> {
        let Some(list) = List::of(column) else { return Ok(self.fixed_bytes(column, to)) };
        let Some((item, len)) = self.items_of(to) else { return Ok(None) };
        if matches!(*column.array.data_type(), DataType::FixedSizeList(_, own) if own as usize != len)
        {
            return Ok(None);
        }
        let item = Destination { ty: item, ..to };
        let items: Checked<'v> = self.bind(&list.values, item)?;
        let shape: (usize, usize) = (len, self.ty(item).shape.size);
        Ok(Some(self.arrays(column, to, shape, list.bounds, items)))
    }

    fn fixed_bytes(&self, column: &Named<'v>, to: Destination) -> Option<Checked<'v>> {
        let ty: &Type = self.ty(to);
        let width: usize = match self.items_of(to) {
            Some((item, len)) => self.is_byte(item).then_some(len)?,
            None => matches!(ty.kind, Kind::Opaque).then_some(ty.shape.size)?,
        };
        if let Some(binary) = column.array.as_fixed_size_binary_opt() {
            let part = Bytes { bytes: binary.value_data(), width };
            return (binary.value_size() == width).then(|| Checked::new(part, None));
        }
        // Letters are no struct's fields.
        let Strings { bounds, bytes, .. } = Strings::of(column.array)
            .filter(|strings| !strings.is_text || matches!(ty.kind, Kind::Array { .. }))?;
        Some(self.arrays(column, to, (width, 1), bounds, bytes))
    }

    /// The rows of `items` that `bounds` marks, each of which must have `len` of `item_bytes`.
    fn arrays(
        &self,
        column: &Named<'v>,
        to: Destination,
        (len, item_bytes): (usize, usize),
        bounds: Bounds<'v>,
        items: Checked<'v>,
    ) -> Checked<'v> {
        let (items, fits): (Checked<'v>, Check<'v>) = match start_if_even(column, &bounds, len) {
            Some(0) => (items, None),
            Some(start) => (keyed(Key::Shift(start as isize), items), None),
            // The rows that differ may all be null, or outside the table.
            None => {
                let (lengths, ty): (Bounds<'v>, &'v Type) = (bounds.clone(), self.ty(to));
                let fits: Check<'v> = check::each(&column.name, move |row| {
                    let found: usize = lengths.row(row).len();
                    (found != len)
                        .then(|| format!("a row has length {found}, but `{}` needs {len}", ty.name))
                });
                let key = move |item: usize| -> usize { bounds.row(item / len).start + item % len };
                (keyed(Key::Each(Arc::new(key)), items), fits)
            }
        };
        let check: Check<'v> = check::in_rows(Bounds::fixed(len), items.check);
        Checked::new(Repeated::new(len, item_bytes, items.part), check).after(fits)
    }

    /// The type and number of an array's items, or of a struct's fields if they are like numbers.
    fn items_of(&self, to: Destination) -> Option<(TypeIndex, usize)> {
        match self.kind(to) {
            Kind::Array { element, len } => Some((*element, *len)),
            Kind::Record { fields, .. } => {
                let ty: TypeIndex = fields.first()?.ty;
                let are_alike: bool = matches!(self.schema.types[ty].kind, Kind::Scalar(_))
                    && fields.iter().all(|field| field.ty == ty);
                are_alike.then_some((ty, fields.len()))
            }
            _ => None,
        }
    }
}

/// Where the first row starts, if all have `len` items and lie end to end.
fn start_if_even(column: &Named<'_>, bounds: &Bounds<'_>, len: usize) -> Option<usize> {
    if matches!(column.array.data_type(), DataType::FixedSizeList(..)) {
        return Some(0);
    }
    let rows: Range<usize> = bounds.are_offsets().then_some(0..column.array.len())?;
    let uneven = |mut rows: Range<usize>| rows.find(|&row| bounds.row(row).len() != len);
    find_first(rows.clone(), uneven).is_none().then(|| bounds.span(rows).start)
}
