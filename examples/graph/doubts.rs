//! Signs that a table's edges are not what its writer meant: errors if strong, and else notes.

use std::collections::{HashMap, HashSet};

use unicode_normalization::UnicodeNormalization;

use super::fault::Fault;
use super::header::plain;
use super::index::{counts, has_index};
use super::lines::SPACES;
use super::table::{Content, Row};

/// A row with a separator of its own is an edge only if it has numbers or a known name.
pub fn check_irregular_rows(rows: &[&Row], edges: &[[&str; 2]]) -> Result<(), Fault> {
    let all = || rows.iter().zip(edges);
    let has_word = |names: &[&str; 2]| names.iter().any(|name| Content::of(name) == Content::Word);
    let mut doubtful = all().filter(|(row, names)| row.is_irregular && has_word(names)).peekable();
    if doubtful.peek().is_none() {
        return Ok(());
    }
    let known: HashSet<&str> =
        all().filter(|(row, _)| !row.is_irregular).flat_map(|(_, names)| *names).collect();
    let is_edge =
        |row: &Row, names: &[&str; 2]| row.width() == 2 && names.iter().any(|n| known.contains(n));
    match doubtful.find(|(row, names)| !is_edge(row, names)) {
        Some((row, _)) => {
            Err(row
                .fault("this lacks the other lines' separator; if it is no edge, it needs a `#`"))
        }
        None => Ok(()),
    }
}

/// With no header, a third column that could name a node may mean that the file is something else.
pub fn check_first_two_columns(rows: &[&Row], separator: u8) -> Result<(), Fault> {
    let first: &Row = rows[0];
    let third_is_like = |row: &Row, column: usize| row.content(2) == row.content(column);
    if let Some(other) = rows.iter().find(|row| row.width() != first.width())
        && rows.iter().any(|row| third_is_like(row, 1))
    {
        return Err(other.fault(format!(
            "this has {} columns, but line {} has {}; quote any name that holds a separator, or \
             pass --columns 1,2 if the rest are not nodes",
            other.width(),
            first.line,
            first.width()
        )));
    }
    if rows.len() < 2 {
        return Ok(());
    }
    let all = || rows.iter().copied();
    let is_indexed: bool =
        separator != SPACES && counts(all(), 0) || rows.len() > 2 && has_index(all());
    if is_indexed && rows.iter().all(|row| third_is_like(row, 1)) {
        return Err(first.fault(
            "the first column counts the lines, so it may be an index; pass --columns 2,3 or \
             --columns 1,2",
        ));
    }
    let is_relation = |row: &&Row| row.cell(1) == first.cell(1) && third_is_like(row, 0);
    if first.content(1) == Content::Word && rows.iter().all(is_relation) {
        return Err(first.fault(
            "the second column never changes, so it may be no node; pass --columns 1,3 or \
             --columns 1,2",
        ));
    }
    Ok(())
}

/// Some files start with their numbers of nodes and of edges.
pub fn note_on_sizes(first: &Row, edges: &[[&str; 2]]) -> Option<Fault> {
    let nodes: u64 = first.cell(0).parse().ok()?;
    let is_node = |name: &&str| name.parse().is_ok_and(|node: u64| node <= nodes);
    let fits: bool = first.cells().last()?.parse() == Ok(edges.len() - 1)
        && edges[1..].iter().flatten().all(is_node);
    fits.then(|| {
        first.fault("this is taken as an edge; pass --header if it counts the nodes and edges")
    })
}

pub fn note_on_words(rows: &[&Row], edges: &[[&str; 2]]) -> Option<Fault> {
    let is_word = |name: &&str| Content::of(name) == Content::Word;
    let first: usize = edges.iter().position(|names| names.iter().any(is_word))?;
    (edges.iter().flatten().copied().filter(is_word).count() <= edges.len())
        .then(|| rows[first].fault("a word is taken as a node, though many nodes are numbers"))
}

/// Names count letter for letter, so a slip in typing makes a new node.
pub fn note_on_spellings(rows: &[&Row], edges: &[[&str; 2]]) -> Option<Fault> {
    let (mut seen, mut spellings) = (HashSet::<&str>::new(), HashMap::<String, &str>::new());
    let names = rows.iter().zip(edges).flat_map(|(row, names)| names.map(|name| (row, name)));
    let mut words =
        names.filter(|(_, name)| Content::of(name) == Content::Word && seen.insert(name));
    words.find_map(|(row, name)| {
        let other: &str = spellings.insert(plain(&name.nfkc().collect::<String>()), name)?;
        Some(row.fault(format!("{name:?} and {other:?} are taken as different nodes")))
    })
}
