//! A graph, from a file as people and their tools save it.

use std::borrow::Cow;
use std::collections::HashMap;

pub use super::columns::Hints;
use super::fault::Fault;
use super::matrix_market::{self, Matrix};
use super::{columns, table::Table};
use crate::{Result, text};

const TWO_SIDES: &str = "each column numbers its own nodes, so the second's are called 1', 2', ..";

#[derive(Debug)]
enum Names {
    /// Each node is called by its place, counted from this number.
    Counted(u32),
    /// Nodes are placed in the order in which they are first named.
    Given(HashMap<String, u32>),
}

#[derive(Debug)]
pub struct Graph {
    names: Names,
    pub neighbours: Vec<Vec<u32>>,
    /// What was assumed about the file, for its user to check.
    pub notes: Vec<String>,
}

impl Graph {
    /// A few nodes have most of the edges.
    pub fn skewed(nodes: u32) -> Self {
        let mut random = fastrand::Rng::with_seed(1);
        let edges = |_| {
            let degree: f64 = (2.0 / (1.0 - random.f64()).powf(1.0 / 1.1)).min(nodes.into());
            (0..degree as usize).map(|_| random.u32(..nodes)).collect()
        };
        Self::new(Names::Counted(0), (0..nodes).map(edges).collect())
    }

    fn new(names: Names, neighbours: Vec<Vec<u32>>) -> Self {
        Self { names, neighbours, notes: Vec::new() }
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        Self::parse_with(bytes, &Hints::default())
    }

    pub fn parse_with(bytes: &[u8], hints: &Hints) -> Result<Self> {
        let text: String = text::decode(bytes)?;
        let describe = |fault: Fault| fault.describe(&text);
        let graph: Self = match matrix_market::read(&text) {
            Some(matrix) => Self::of_matrix(matrix.map_err(describe)?),
            None => {
                let (table, mut notes) = (Table::of(&text).map_err(describe)?, Vec::new());
                let edges = columns::edges(&table, hints, &mut notes).map_err(describe)?;
                let graph: Self = if is_bipartite(&text) {
                    notes.push(Fault::new(1, TWO_SIDES));
                    Self::of_two_sides(&edges)?
                } else {
                    Self::of_edges(&edges)?
                };
                Self { notes: notes.into_iter().map(describe).collect(), ..graph }
            }
        };
        if graph.neighbours.is_empty() { Err("there are no edges".into()) } else { Ok(graph) }
    }

    fn of_matrix(matrix: Matrix) -> Self {
        let mut graph: Self = Self::new(Names::Counted(1), matrix.rows);
        if matrix.is_symmetric {
            graph.make_undirected();
        }
        graph
    }

    fn of_edges(edges: &[[&str; 2]]) -> Result<Self> {
        // NumPy and pandas may write the node 1 as `1.0`, and R writes 100000 as `1e+05`.
        let are_whole: bool = edges.iter().flatten().all(|name| whole_number(name).is_some());
        let (mut places, mut neighbours) = (HashMap::<String, u32>::new(), Vec::new());
        for names in edges {
            let [from, to]: [Result<u32>; 2] = names.map(|name| {
                let name: Cow<'_, str> = match are_whole && name.parse::<i64>().is_err() {
                    true => whole_number(name).map_or(name.into(), |n| n.to_string().into()),
                    false => name.into(),
                };
                if let Some(&place) = places.get(&*name) {
                    return Ok(place);
                }
                let place: u32 = places.len().try_into().map_err(|_| "there are too many nodes")?;
                places.insert(name.into_owned(), place);
                Ok(place)
            });
            neighbours.resize(places.len(), Vec::new());
            neighbours[from? as usize].push(to?);
        }
        Ok(Self::new(Names::Given(places), neighbours))
    }

    fn of_two_sides(edges: &[[&str; 2]]) -> Result<Self> {
        let targets: Vec<String> = edges.iter().map(|[_, to]| format!("{to}'")).collect();
        let pairs = edges.iter().zip(&targets).map(|([from, _], to)| [*from, to.as_str()]);
        Self::of_edges(&pairs.collect::<Vec<[&str; 2]>>())
    }

    /// Gives each pair of joined nodes one edge each way, however often the file had them.
    pub fn make_undirected(&mut self) {
        let mut both_ways: Vec<Vec<u32>> = self.neighbours.clone();
        for (targets, from) in self.neighbours.iter().zip(0..) {
            targets.iter().for_each(|&to| both_ways[to as usize].push(from));
        }
        for targets in &mut both_ways {
            targets.sort_unstable();
            targets.dedup();
        }
        self.neighbours = both_ways;
    }

    pub fn node(&self, name: &str) -> Result<u32> {
        let place: Option<u32> = match &self.names {
            Names::Counted(first) => (name.parse::<u32>().ok())
                .and_then(|number| number.checked_sub(*first))
                .filter(|&place| (place as usize) < self.neighbours.len()),
            Names::Given(places) => {
                let as_number = || places.get(&whole_number(name)?.to_string());
                places.get(name).or_else(as_number).copied()
            }
        };
        Ok(place.ok_or_else(|| format!("the graph has no node {name:?}"))?)
    }
}

/// KONECT's files say so in their first comment.
fn is_bipartite(text: &str) -> bool {
    text.strip_prefix('%').and_then(|rest| rest.split_whitespace().next()) == Some("bip")
}

/// Only numbers that a double holds exactly.
fn whole_number(name: &str) -> Option<i64> {
    let number: f64 = name.parse().ok()?;
    let is_exact: bool = number.abs() < (1u64 << f64::MANTISSA_DIGITS) as f64;
    (is_exact && number.fract() == 0.0).then_some(number as i64)
}
