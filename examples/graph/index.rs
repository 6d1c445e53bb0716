//! Finds the row numbers that pandas and R write in a table's first column.

use super::table::Row;

/// Whether the first column numbers the rows, from `start`.
pub fn counts<'t>(rows: impl Iterator<Item = &'t Row>, start: usize) -> bool {
    rows.zip(start..).all(|(row, number)| row.cell(0).parse() == Ok(number))
}

/// The edges of a path count their rows too, but each starts where the one before it ends.
pub fn has_index<'t>(rows: impl Iterator<Item = &'t Row> + Clone) -> bool {
    let mut pairs = rows.clone().zip(rows.clone().skip(1));
    (counts(rows.clone(), 0) || counts(rows, 1))
        && !pairs.all(|(row, next)| row.cell(1) == next.cell(0))
}

/// Whether the rows have an index for which `header` has no cell.
pub fn omits_index<'t>(header: &Row, mut rows: impl Iterator<Item = &'t Row> + Clone) -> bool {
    let width: usize = header.width() + 1;
    has_index(rows.clone())
        && rows.all(|row| row.width() == width && row.content(1) == row.content(2))
}
