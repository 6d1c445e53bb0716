//! Cuts text into rows of cells.

use std::collections::HashSet;

use super::fault::Fault;
use super::lines::{Lines, SPACES, separator_of};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    Empty,
    Integer,
    Fraction,
    Word,
}

impl Content {
    pub fn of(cell: &str) -> Self {
        let is_fraction = || cell.replacen(',', ".", 1).parse::<f64>().is_ok_and(f64::is_finite);
        match cell {
            "" => Self::Empty,
            _ if cell.parse::<i128>().is_ok() => Self::Integer,
            _ if is_fraction() => Self::Fraction,
            _ => Self::Word,
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Integer | Self::Fraction)
    }
}

pub struct Row {
    pub line: usize,
    /// Joined by NUL, which the text does not hold, so that a row costs one allocation.
    cells: Box<str>,
    /// It lacks the file's separator and was cut at another, so it may be a title or a remark.
    pub is_irregular: bool,
    /// Empty cells between its first two values were dropped.
    pub had_gap: bool,
}

impl Row {
    pub fn cells(&self) -> impl Iterator<Item = &str> + Clone {
        self.cells.split('\0')
    }

    pub fn filled_cells(&self) -> impl Iterator<Item = &str> + Clone {
        self.cells().filter(|cell| !cell.is_empty())
    }

    /// Empty past the row's end.
    pub fn cell(&self, column: usize) -> &str {
        self.cells().nth(column).unwrap_or_default()
    }

    pub fn content(&self, column: usize) -> Content {
        Content::of(self.cell(column))
    }

    pub fn width(&self) -> usize {
        self.cells().count()
    }

    pub fn repeats(&self, other: &Self) -> bool {
        self.cells == other.cells
    }

    pub fn fault(&self, reason: impl Into<String>) -> Fault {
        Fault::new(self.line, reason)
    }
}

pub struct Table {
    /// None of them is empty.
    pub rows: Vec<Row>,
    pub separator: u8,
    /// The marks that start a comment line in this file.
    pub comment_marks: HashSet<char>,
}

impl Table {
    pub fn of(text: &str) -> Result<Self, Fault> {
        let Lines { text, separator, comment_marks } = Lines::of(text)?;
        let (mut rows, mut lines) = (split(&text, separator)?, text.lines().zip(1..));
        for row in rows.iter_mut().filter(|row| row.width() == 1) {
            if let Some((line, _)) = lines.find(|&(_, number)| number == row.line)
                && let Some(again) = split(line, separator_of(line))?.pop()
            {
                *row = Row { line: row.line, is_irregular: again.width() > 1, ..again };
            }
        }
        drop_gaps(&mut rows);
        Ok(Self { rows, separator, comment_marks })
    }
}

/// Drops the empty cells that only line things up: columns with nothing in them, and any empty cell
/// of a table that has no further columns.
fn drop_gaps(rows: &mut [Row]) {
    let has_only_names: bool = rows.iter().all(|row| row.filled_cells().count() <= 2);
    let mut is_used: Vec<bool> = vec![false; rows.iter().map(Row::width).max().unwrap_or(0)];
    for row in rows.iter() {
        row.cells().zip(&mut is_used).for_each(|(cell, is_used)| *is_used |= !cell.is_empty());
    }
    for row in rows.iter_mut().filter(|row| row.cells().any(str::is_empty)) {
        let second: Option<&str> = row.cells().skip_while(|cell| cell.is_empty()).nth(1);
        row.had_gap = second == Some("") && row.filled_cells().count() > 1;
        let kept = (row.cells().zip(&is_used))
            .filter(|&(cell, &is_used)| if has_only_names { !cell.is_empty() } else { is_used });
        row.cells = kept.map(|(cell, _)| cell).collect::<Vec<&str>>().join("\0").into();
    }
}

fn split(text: &str, separator: u8) -> Result<Vec<Row>, Fault> {
    let spaced: Option<String> = (separator == SPACES).then(|| text.replace('\t', " "));
    let mut reader = (csv::ReaderBuilder::new().has_headers(false).flexible(true))
        .delimiter(separator)
        .from_reader(spaced.as_deref().unwrap_or(text).as_bytes());
    let (mut rows, mut record): (Vec<Row>, _) = (Vec::new(), csv::StringRecord::new());
    loop {
        let line: usize = reader.position().line() as usize;
        if !reader.read_record(&mut record).map_err(|error| Fault::new(line, error.to_string()))? {
            return Ok(rows);
        }
        let cells = record.iter().map(str::trim);
        let cells: Vec<&str> =
            cells.filter(|cell| separator != SPACES || !cell.is_empty()).collect();
        if cells.iter().any(|cell| !cell.is_empty()) {
            rows.push(Row {
                line,
                cells: cells.join("\0").into(),
                is_irregular: false,
                had_gap: false,
            });
        }
    }
}
