//! Readies text for a CSV reader, which must be told the separator and knows no comments.

use std::collections::HashSet;

use super::fault::Fault;

/// Stands for any run of spaces and tabs.
pub const SPACES: u8 = b' ';
/// A tie goes to the later one.
const SEPARATORS: [u8; 5] = [SPACES, b'|', b',', b';', b'\t'];
const MARKS: [char; 4] = ['|', ',', ';', '\t'];
/// These would otherwise pass for comments.
pub const SPREADSHEET_ERRORS: [&str; 7] =
    ["#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"];

pub struct Lines {
    /// Without comments. Each line keeps its number.
    pub text: String,
    /// The one that the file declares, or else that most lines have.
    pub separator: u8,
    /// What starts the comment lines of this file.
    pub comment_marks: HashSet<char>,
}

impl Lines {
    pub fn of(text: &str) -> Result<Self, Fault> {
        let (mut kept, mut comment_marks) = (String::with_capacity(text.len()), HashSet::new());
        let (mut votes, mut declared): ([usize; 5], Option<u8>) = ([0; 5], None);
        // The line of a quote that is still open.
        let mut open: Option<usize> = None;
        for (line, number) in text.lines().zip(1..) {
            let start: usize = kept.len();
            if open.is_some() {
                copy_data(line, number, &mut open, &mut kept);
            } else if let Some(mark) = comment_mark(line) {
                comment_marks.insert(mark);
            } else if let (1, [b's', b'e', b'p', b'=', mark, ..]) = (number, line.as_bytes()) {
                declared = Some(*mark);
            } else {
                copy_data(line, number, &mut open, &mut kept);
                let own: Option<u8> =
                    (!kept[start..].trim().is_empty()).then(|| separator_of(&kept[start..]));
                (SEPARATORS.iter().zip(&mut votes))
                    .for_each(|(&separator, votes)| *votes += usize::from(own == Some(separator)));
            }
            // The CSV reader would give the row after an empty line that line's number.
            kept += if kept.len() == start { " \n" } else { "\n" };
        }
        if let Some(line) = open {
            return Err(Fault::new(line, "a quote is not closed"));
        }
        let commonest = SEPARATORS.into_iter().zip(votes).max_by_key(|&(_, votes)| votes);
        let separator: u8 = declared.or(commonest.map(|(mark, _)| mark)).unwrap_or(SPACES);
        Ok(Self { text: kept, separator, comment_marks })
    }
}

fn comment_mark(line: &str) -> Option<char> {
    // A spreadsheet puts quotes around a comment that holds a separator.
    let line: &str = line.trim_start().trim_start_matches('"');
    let is_error = || SPREADSHEET_ERRORS.iter().any(|error| line.starts_with(error));
    line.chars().next().filter(|first| matches!(first, '#' | '%') && !is_error())
}

/// Copies `line` up to any comment, or up to the dictionary in which NetworkX writes attributes.
fn copy_data(line: &str, number: usize, open: &mut Option<usize>, kept: &mut String) {
    // The letter before, and whether it closed a quote.
    let (mut before, mut has_closed): (char, bool) = ('\n', false);
    for (index, letter) in line.char_indices() {
        let starts_word: bool = before.is_whitespace() || MARKS.contains(&before);
        let (was_open, after): (bool, &str) = (open.is_some(), &line[index + letter.len_utf8()..]);
        match letter {
            '"' if was_open => *open = None,
            _ if was_open => {}
            '"' if starts_word || has_closed => {
                *open = Some(number);
                // In CSV a quote counts only as the first letter of its cell.
                let unpadded: &str = kept.trim_end_matches(' ');
                if unpadded.is_empty() || unpadded.ends_with(MARKS) || unpadded.ends_with('\n') {
                    kept.truncate(unpadded.len());
                }
            }
            '#' if before == ' ' && !after.starts_with(|next: char| next.is_ascii_digit()) => {
                return;
            }
            '#' | '%' if before.is_whitespace() && after.starts_with(' ') => return,
            '{' if starts_word && after.starts_with(['}', '\'', '"']) => return,
            _ => {}
        }
        kept.push(letter);
        (before, has_closed) = (letter, was_open && open.is_none());
    }
}

/// The first mark outside quotes, as later ones may be part of a further column.
pub fn separator_of(line: &str) -> u8 {
    let bare: String = line.split('"').step_by(2).collect::<Vec<&str>>().join("_");
    let bare: &str = bare.trim_end();
    // A comma and a space may be part of a name, as in `Doe, Jane;Roe, John`.
    let is_firm = |&(at, mark): &(usize, &str)| mark != "," || !bare[at + 1..].starts_with(' ');
    let marks = || bare.match_indices(MARKS);
    let Some((_, mark)) = marks().find(is_firm).or_else(|| marks().next()) else { return SPACES };
    let is_numbers = |cell: &str| -> bool {
        let words = || cell.split_whitespace();
        words().count() > 1 && words().all(|word| word.parse::<f64>().is_ok())
    };
    if bare.split(mark).take(2).any(is_numbers) { SPACES } else { mark.as_bytes()[0] }
}
