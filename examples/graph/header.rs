//! Tells a line of column names from an edge.

use super::index::omits_index;
use super::table::{Content, Row};

/// What the source's and the target's columns are called, as [`plain`] gives it.
const NAMES: [[&str; 2]; 8] = [
    ["from", "to"],
    ["source", "target"],
    ["source", "destination"],
    ["source", "dest"],
    ["src", "dst"],
    ["src", "dest"],
    ["origin", "destination"],
    ["origin", "dest"],
];

pub enum Verdict {
    Header,
    Edge,
    /// Its names appear on no other line, and nothing else speaks for a header.
    Unclear,
}

pub fn judge(row: &Row, below: &[Row]) -> Verdict {
    let below = || below.iter().filter(|other| !other.repeats(row));
    let names = || below().flat_map(|other| other.cells().take(2));
    let has_number: bool = row.cells().any(|cell| Content::of(cell).is_number());
    let heads_numbers = |column: usize| -> bool {
        let contents = || below().map(|other| other.content(column));
        !has_number && contents().any(Content::is_number) && !contents().any(|c| c == Content::Word)
    };
    // pandas calls columns `0` and `1` if they have no names, and gives its index none.
    let is_unnamed = |first: usize| row.cells().skip(first).take(2).eq(["0", "1"]);
    let heads_index: bool =
        row.cell(0).is_empty() && row.width() > 2 && (!has_number || is_unnamed(1));
    if named_columns(row).is_some() || heads_index || omits_index(row, below()) {
        return Verdict::Header;
    }
    if below().next().is_none() || names().any(|name| row.cells().take(2).any(|own| own == name)) {
        return Verdict::Edge;
    }
    // `node1,node2` is an edge where there is also a `node7`.
    let is_numbered: bool = numbered_columns(row).is_some_and(|[first, _]| {
        let stem = |name: &str| plain(name).trim_end_matches(char::is_numeric).to_owned();
        let own: String = stem(row.cell(first));
        !names().any(|name| stem(name) == own)
    });
    // A few columns are enough to tell, and a line may have any number.
    let mut further = 2..row.width().min(16);
    if is_numbered || heads_numbers(0) && heads_numbers(1) || further.any(heads_numbers) {
        return Verdict::Header;
    }
    let is_like_the_rest: bool =
        has_number && (!is_unnamed(0) || names().any(|name| Content::of(name).is_number()));
    if is_like_the_rest { Verdict::Edge } else { Verdict::Unclear }
}

/// The columns that `row` calls the source and the target, in any of the usual words.
pub fn named_columns(row: &Row) -> Option<[usize; 2]> {
    if row.cells().any(|cell| cell.parse::<i64>().is_ok()) {
        return None;
    }
    let without_ending = |cell: &str| -> String {
        let name: String = plain(cell);
        let ending = ["nodeid", "nid", "id", "node", "name"].iter();
        ending.filter_map(|ending| name.strip_suffix(ending)).next().unwrap_or(&name).to_owned()
    };
    let names: Vec<String> = row.cells().map(without_ending).collect();
    let find = |wanted: &str| names.iter().position(|name| name == wanted);
    NAMES.iter().find_map(|[source, target]| Some([find(source)?, find(target)?]))
}

/// Two neighbouring columns with names such as `node1` and `node2`.
pub fn numbered_columns(row: &Row) -> Option<[usize; 2]> {
    let names: Vec<String> = row.cells().map(plain).collect();
    let are_in_order = |&[first, second]: &[usize; 2]| -> bool {
        let stem: Option<&str> = names[first].strip_suffix('1');
        stem.is_some_and(|stem| stem.ends_with(char::is_alphabetic))
            && stem == names[second].strip_suffix('2')
    };
    (1..names.len()).flat_map(|right| [[right - 1, right], [right, right - 1]]).find(are_in_order)
}

/// In lower case, with only its letters and digits.
pub fn plain(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
