//! Finds the source and the target in each row of a table, or says why that is unclear.

use super::doubts;
use super::fault::Fault;
use super::header::{self, Verdict, named_columns, numbered_columns, plain};
use super::index::omits_index;
use super::lines::{SPACES, SPREADSHEET_ERRORS};
use super::table::{Row, Table};

/// What a user can say about a file that could be read in several ways.
#[derive(Debug, Default, clap::Args)]
pub struct Hints {
    /// The first line names the columns
    #[arg(long, conflicts_with = "no_header")]
    pub header: bool,
    /// The first line is an edge
    #[arg(long)]
    pub no_header: bool,
    /// The columns of the source and the target, counted from 1 [default: those that the header
    /// names so, or else the first two]
    #[arg(long, value_name = "SOURCE,TARGET", value_parser = two_columns)]
    pub columns: Option<[usize; 2]>,
}

fn two_columns(text: &str) -> Result<[usize; 2], &'static str> {
    let numbers: Vec<usize> =
        text.split(',').map(|part| part.trim().parse().unwrap_or(0)).collect();
    match numbers[..] {
        [source, target] if source.min(target) > 0 && source != target => Ok([source, target]),
        _ => Err("give two different numbers from 1 up, such as 2,3"),
    }
}

/// The names of each edge's two nodes. `notes` gets what was assumed.
pub fn edges<'t>(
    table: &'t Table,
    hints: &Hints,
    notes: &mut Vec<Fault>,
) -> Result<Vec<[&'t str; 2]>, Fault> {
    let (header, rows): (Option<&Row>, &[Row]) = split_header(table, hints, notes)?;
    let rows: Vec<&Row> =
        rows.iter().filter(|row| header.is_none_or(|header| !row.repeats(header))).collect();
    let Some(first) = rows.first() else { return Ok(Vec::new()) };
    let mut columns: [usize; 2] = match (hints.columns, header) {
        (Some(given), _) => given.map(|column| column.saturating_sub(1)),
        (None, Some(header)) => columns_under(header, &rows, notes)?,
        (None, None) => [0, 1],
    };
    let (mut edges, mut edge_rows): (Vec<[&str; 2]>, Vec<&Row>) = (Vec::new(), Vec::new());
    for &row in &rows {
        match (named_columns(row).filter(|_| !hints.no_header), header) {
            (Some(_), None) => {
                let line: usize = first.line;
                return Err(
                    row.fault(format!("line {line} is above this header, so it needs a `#`"))
                );
            }
            // Files that were joined each bring their header.
            (Some(named), Some(_)) => columns = hints.columns.map_or(named, |_| columns),
            (None, _) => {
                edges.push(names_in(row, columns, table)?);
                edge_rows.push(row);
            }
        }
    }
    doubts::check_irregular_rows(&edge_rows, &edges)?;
    if header.is_none() && hints.columns.is_none() {
        doubts::check_first_two_columns(&edge_rows, table.separator)?;
        let gap: Option<&&Row> = edge_rows.iter().find(|row| row.had_gap);
        notes.extend(gap.map(|row| row.fault("the empty cell is taken as spacing")));
    }
    if header.is_none() && !hints.no_header {
        notes.extend(doubts::note_on_sizes(first, &edges));
    }
    notes.extend(doubts::note_on_words(&edge_rows, &edges));
    notes.extend(doubts::note_on_spellings(&edge_rows, &edges));
    Ok(edges)
}

/// The header if there is one, and the rows after it. Titles above a header are left out.
fn split_header<'t>(
    table: &'t Table,
    hints: &Hints,
    notes: &mut Vec<Fault>,
) -> Result<(Option<&'t Row>, &'t [Row]), Fault> {
    let rows: &[Row] = &table.rows;
    let is_title = |row: &&Row| -> bool {
        (row.is_irregular || row.filled_cells().count() == 1) && !row.content(0).is_number()
    };
    let titles: usize = rows.iter().take_while(is_title).count();
    let Some((first, below)) = rows[titles..].split_first().filter(|_| !hints.no_header) else {
        return Ok((None, rows));
    };
    match if hints.header { Verdict::Header } else { header::judge(first, below) } {
        Verdict::Header => {
            notes
                .extend(rows[..titles].iter().map(|title| title.fault("this is taken as a title")));
            return Ok((Some(first), below));
        }
        Verdict::Edge => {}
        // Lists with spaces seldom have a header, and tables often do.
        Verdict::Unclear if table.separator == SPACES => notes.push(first.fault(
            "this is taken as an edge, but no other has its names; pass --header if it is a header",
        )),
        Verdict::Unclear => {
            return Err(first.fault(
                "no other line has these names, so this may be a header; pass --header or \
                 --no-header",
            ));
        }
    }
    Ok((None, rows))
}

fn columns_under(header: &Row, rows: &[&Row], notes: &mut Vec<Fault>) -> Result<[usize; 2], Fault> {
    let width: usize = header.width();
    let is_index = |name: &str| -> bool {
        ["", "index"].contains(&plain(name).as_str()) || name.starts_with("Unnamed: ")
    };
    let skipped: usize = header.cells().take_while(|name| is_index(name)).count();
    let skipped: usize = skipped.min(width.saturating_sub(2));
    let known: Option<[usize; 2]> = named_columns(header).or_else(|| numbered_columns(header));
    if known.is_none() && width > skipped + 2 && plain(header.cell(skipped)) == "id" {
        return Err(header.fault("`id` may be the edge's or a node's; pass --columns"));
    }
    let columns: [usize; 2] = known.unwrap_or([skipped, skipped + 1]);
    if named_columns(header).is_none() {
        let [source, target] = columns.map(|column| header.cell(column));
        let note: String =
            format!("this is taken as a header, for edges from `{source}` to `{target}`");
        notes.push(header.fault(note));
    }
    if omits_index(header, rows.iter().copied()) {
        notes.push(
            rows[0].fault("the first column is taken as an index that the header leaves out"),
        );
        return Ok(columns.map(|column| column + 1));
    }
    let has_more = |row: &&&Row| row.content(width) == row.content(columns[1]);
    match rows.iter().filter(|row| !row.cell(width).is_empty()).find(has_more) {
        None => Ok(columns),
        Some(row) => Err(row.fault(format!(
            "this has more columns than the header on line {}; quote any name that holds a \
             separator, or pass --columns",
            header.line
        ))),
    }
}

fn names_in<'t>(row: &'t Row, columns: [usize; 2], table: &Table) -> Result<[&'t str; 2], Fault> {
    let names: [&str; 2] = columns.map(|column| row.cell(column));
    for (name, column) in names.into_iter().zip(columns) {
        let reason: String = match name.chars().next() {
            None if row.filled_cells().count() == 1 => "expected 2 node names, found 1".into(),
            None => format!("column {} has no node name", column + 1),
            _ if SPREADSHEET_ERRORS.contains(&name) => "a cell holds a spreadsheet's error".into(),
            _ if name.contains('\u{fffd}') => "this is not UTF-8 text".into(),
            _ if name.contains(char::is_control) => "a name holds a control character".into(),
            Some(mark) if table.comment_marks.contains(&mark) => {
                format!("a name starts with `{mark}`, so the lines that do may not be comments")
            }
            _ => continue,
        };
        return Err(row.fault(reason));
    }
    Ok(names)
}
