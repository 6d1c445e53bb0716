//! Refuses columns that would put numbers of different units into one field.
//!
//! A field takes the integer that Arrow stores, so milliseconds in one batch and microseconds in
//! the next would make one instant two numbers.

use std::collections::HashSet;

use arrow_schema::{DataType, TimeUnit};

use crate::error::{Error, Result};
use crate::schema::TypeIndex;

/// A column of numbers, and the field that takes them.
pub(super) struct NumberColumn<'v> {
    pub name: String,
    pub data_type: &'v DataType,
    /// The fields that lead there, each with its struct. A recursive type's levels count as one.
    pub fields: Vec<(TypeIndex, &'static str)>,
}

/// All that decides whether two columns clash.
type Use<'c> = (&'c [(TypeIndex, &'static str)], &'c DataType);

impl NumberColumn<'_> {
    fn usage(&self) -> Use<'_> {
        (&self.fields, self.data_type)
    }
}

/// `chunks` has each chunk's columns. `first_row` gives the first row of the table that reads a
/// value from a chunk's column, since a column that is empty or all null may have any unit.
pub(super) fn check(
    chunks: &[Vec<NumberColumn<'_>>],
    first_row: impl Fn(usize, usize) -> Result<Option<usize>>,
) -> Result<()> {
    let has_unit = |usage: &Use<'_>| !is_plain(usage.1);
    let all = chunks.iter().flatten().map(NumberColumn::usage);
    let with_unit: HashSet<Use<'_>> = all.clone().filter(has_unit).collect();
    if !all.into_iter().any(|one| with_unit.iter().any(|&other| clash(one, other))) {
        return Ok(());
    }
    let mut read: Vec<(&NumberColumn<'_>, usize)> = Vec::new();
    for (chunk, columns) in chunks.iter().enumerate() {
        for (index, column) in columns.iter().enumerate() {
            if read.iter().any(|(known, _)| known.usage() == column.usage()) {
                continue;
            }
            let Some(row) = first_row(chunk, index)? else { continue };
            if let Some((other, other_row)) =
                read.iter().find(|(other, _)| clash(other.usage(), column.usage()))
            {
                let reason: String = format!(
                    "its type is {}, but `{}` gives the same field {} in row {other_row}; cast them to one unit",
                    column.data_type, other.name, other.data_type
                );
                return Err(Error::Column { column: column.name.clone(), row: Some(row), reason });
            }
            read.push((column, row));
        }
    }
    Ok(())
}

/// A fixed-size list fills all the fields of a struct, so one path may be the start of the other.
fn clash((fields, data_type): Use<'_>, (other_fields, other_type): Use<'_>) -> bool {
    fields.iter().zip(other_fields).all(|(field, other)| field == other)
        && !(agrees(data_type, other_type) || agrees(other_type, data_type))
}

/// Whether a number means the same in both types. Each pair is listed in one order only.
fn agrees(one: &DataType, other: &DataType) -> bool {
    use DataType::{Date64, Timestamp};
    // With any time zone the number counts from 1970 in UTC. With none it reads a local clock.
    let is_utc =
        |zone: &str| ["UTC", "Etc/UTC", "GMT", "Z", "+00:00", "+0000", "+00"].contains(&zone);
    match (one, other) {
        (Timestamp(unit, Some(_)), Timestamp(other, Some(_))) => unit == other,
        (Timestamp(unit, None), Timestamp(other, Some(zone))) => unit == other && is_utc(zone),
        (Date64, Timestamp(TimeUnit::Millisecond, zone)) => zone.as_deref().is_none_or(is_utc),
        // A plain number claims no unit of time.
        _ if is_plain(one) => scale(other).is_none_or(|scale| scale == 0),
        _ => one == other || scale(one).is_some_and(|own| scale(other) == Some(own)),
    }
}

fn is_plain(data_type: &DataType) -> bool {
    data_type.is_integer() || data_type.is_floating() || *data_type == DataType::Boolean
}

pub(super) fn scale(data_type: &DataType) -> Option<i8> {
    use DataType::{Decimal32, Decimal64, Decimal128, Decimal256};
    match data_type {
        Decimal32(_, scale) | Decimal64(_, scale) | Decimal128(_, scale) | Decimal256(_, scale) => {
            Some(*scale)
        }
        _ => None,
    }
}
