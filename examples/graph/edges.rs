//! Reads an edge list as people and spreadsheets save it.

use std::collections::HashMap;

use cunest_example_support::Result;

/// The names that the two columns have in a header line, in lower case and without punctuation.
const HEADERS: [[&str; 2]; 10] = [
    ["source", "target"],
    ["source", "destination"],
    ["src", "dst"],
    ["src", "dest"],
    ["from", "to"],
    ["fromnodeid", "tonodeid"],
    ["srcnid", "dstnid"],
    ["node1", "node2"],
    ["id1", "id2"],
    ["start", "end"],
];

#[derive(Debug, Default)]
pub struct Graph {
    /// Nodes are numbered in the order in which they are first named.
    numbers: HashMap<String, u32>,
    pub neighbours: Vec<Vec<u32>>,
}

impl Graph {
    /// A few nodes have most of the edges.
    pub fn skewed(nodes: u32) -> Self {
        let mut random = fastrand::Rng::with_seed(1);
        let edges = |_| {
            let degree: f64 = (2.0 / (1.0 - random.f64()).powf(1.0 / 1.1)).min(nodes.into());
            (0..degree as usize).map(|_| random.u32(..nodes)).collect()
        };
        let numbers = (0..nodes).map(|node| (node.to_string(), node)).collect();
        Self { numbers, neighbours: (0..nodes).map(edges).collect() }
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let (mut graph, text) = (Self::default(), decode(bytes)?);
        for (line, number) in text.split('\n').zip(1..) {
            let line: &str = line.trim_start_matches('\u{feff}');
            let fault = |reason: &str| format!("line {number}: {reason}: {:?}", excerpt(line));
            match &names(line).map_err(fault)?[..] {
                [] => {}
                [first, ..] if graph.numbers.is_empty() && first.starts_with("sep=") => {}
                [from, to] if graph.numbers.is_empty() && is_header([from, to]) => {
                    eprintln!("line {number} is taken as a header");
                }
                [from, to] => {
                    let (from, to): (u32, u32) = (graph.add(from)?, graph.add(to)?);
                    graph.neighbours[from as usize].push(to);
                }
                found => {
                    let reason: String = format!("expected 2 node names, found {}", found.len());
                    return Err(fault(&reason).into());
                }
            }
        }
        if graph.numbers.is_empty() { Err("there are no edges".into()) } else { Ok(graph) }
    }

    pub fn node(&self, name: &str) -> Result<u32> {
        Ok(*self.numbers.get(name).ok_or_else(|| format!("the graph has no node {name:?}"))?)
    }

    fn add(&mut self, name: &str) -> Result<u32> {
        if let Some(&number) = self.numbers.get(name) {
            return Ok(number);
        }
        let number: u32 =
            self.neighbours.len().try_into().map_err(|_| "there are too many nodes")?;
        self.numbers.insert(name.to_owned(), number);
        self.neighbours.push(Vec::new());
        Ok(number)
    }
}

/// UTF-8, or UTF-16 after its byte order mark, with every line ended by `\n`.
fn decode(bytes: &[u8]) -> Result<String> {
    let wide = |unit: fn([u8; 2]) -> u16| -> Result<String> {
        let (units, rest) = bytes.as_chunks::<2>();
        let units: Vec<u16> = units.iter().copied().map(unit).collect();
        let text: Option<String> = String::from_utf16(&units).ok().filter(|_| rest.is_empty());
        Ok(text.ok_or("the file starts as UTF-16, but is not")?)
    };
    let text: String = match bytes {
        [0xFF, 0xFE, ..] => wide(u16::from_le_bytes)?,
        [0xFE, 0xFF, ..] => wide(u16::from_be_bytes)?,
        // Bytes of another encoding do no harm in a comment. `names` refuses them in a name.
        _ => String::from_utf8_lossy(bytes).into_owned(),
    };
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// The names on a line. A name in double quotes may hold separators, and so may one with spaces if
/// a tab, comma or semicolon is what parts it from the other.
fn names(line: &str) -> std::result::Result<Vec<String>, &'static str> {
    let is_comma = |letter: char| matches!(letter, ',' | ';' | '\t');
    // The words of each cell.
    let (mut cells, mut rest): (Vec<Vec<String>>, &str) = (vec![Vec::new()], line);
    while let Some(letter) = rest.chars().next().filter(|&letter| letter != '#') {
        let after: &str = &rest[letter.len_utf8()..];
        if is_comma(letter) || letter.is_whitespace() {
            cells.extend(is_comma(letter).then(Vec::new));
            rest = after;
            continue;
        }
        let end: Option<usize> =
            rest.find(|letter: char| is_comma(letter) || letter.is_whitespace());
        let (word, left): (String, &str) = match letter {
            '"' => unquote(after)?,
            _ => (rest[..end.unwrap_or(rest.len())].to_owned(), &rest[end.unwrap_or(rest.len())..]),
        };
        // A spreadsheet puts quotes around a comment that holds a separator.
        if word.starts_with('#') && rest.len() == line.trim_start().len() {
            break;
        }
        if word.contains(|letter: char| letter == '\u{fffd}' || letter.is_control()) {
            return Err("this is not UTF-8 text");
        }
        cells
            .last_mut()
            .into_iter()
            .filter(|_| !word.is_empty())
            .for_each(|cell| cell.push(word.clone()));
        rest = left;
    }
    cells.retain(|words| !words.is_empty());
    let all_numbers = || cells.iter().flatten().all(|word| word.parse::<f64>().is_ok());
    Ok(match cells.len() == 2 && !all_numbers() {
        true => cells.iter().map(|words| words.join(" ")).collect(),
        false => cells.concat(),
    })
}

/// The text up to the closing quote, where two quotes stand for one, and what follows it.
fn unquote(mut rest: &str) -> std::result::Result<(String, &str), &'static str> {
    let mut name: String = String::new();
    loop {
        let (part, after) = rest.split_once('"').ok_or("a quote is not closed")?;
        name += part;
        let Some(more) = after.strip_prefix('"') else {
            return Ok((name.trim().to_owned(), after));
        };
        name.push('"');
        rest = more;
    }
}

fn is_header(names: [&String; 2]) -> bool {
    let plain: [String; 2] = names.map(|name| name.to_lowercase().replace([' ', '_', '-'], ""));
    HEADERS.iter().any(|header| *header == plain)
}

fn excerpt(line: &str) -> String {
    line.chars().take(60).collect()
}
