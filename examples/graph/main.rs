//! Breadth-first search over a graph whose nodes have very different numbers of edges.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use cunest::{Device, Managed, Pinned};
use cunest_example_support::graph::edges::{Graph, Hints};
use cunest_example_support::graph::search;
use cunest_example_support::{Chosen, MemoryFlag, Result, exit_with};

/// Counts the nodes at each distance from one node of a graph.
#[derive(Parser)]
struct Arguments {
    /// A Matrix Market file, or an edge on each line, with spaces, tabs, commas or semicolons
    /// between its columns and `#` or `%` before comments. It may be gzipped [default: a skewed
    /// graph that is made up]
    edges: Option<PathBuf>,
    /// The node to start from [default: the first that the file names, or a matrix's node 1]
    #[arg(long, allow_hyphen_values = true)]
    from: Option<String>,
    /// Follow each edge both ways
    #[arg(long)]
    undirected: bool,
    #[command(flatten)]
    hints: Hints,
    #[command(flatten)]
    memory: MemoryFlag,
}

fn main() -> ExitCode {
    exit_with(run(&Arguments::parse()))
}

fn run(arguments: &Arguments) -> Result<()> {
    let mut graph: Graph = match &arguments.edges {
        None => Graph::skewed(200_000),
        Some(file) => (std::fs::read(file).map_err(Into::into))
            .and_then(|bytes| Graph::parse_with(&bytes, &arguments.hints))
            .map_err(|error| format!("{}: {error}", file.display()))?,
    };
    graph.notes.iter().for_each(|note| eprintln!("note: {note}"));
    if arguments.undirected {
        graph.make_undirected();
    }
    let start: u32 = arguments.from.as_deref().map_or(Ok(0), |name| graph.node(name))?;
    let degrees = || graph.neighbours.iter().map(Vec::len);
    let (nodes, edges): (usize, usize) = (degrees().len(), degrees().sum());
    println!("{nodes} nodes, {edges} edges, at most {} from one", degrees().max().unwrap_or(0));

    let rows: &[Vec<u32>] = &graph.neighbours;
    let levels: Vec<usize> = match arguments.memory.choose()? {
        Chosen::Host => search::on_host(rows, start)?,
        Chosen::Device(stream) => search::on_gpu(Device::new(&stream)?, &stream, rows, start)?,
        Chosen::Pinned(stream) => search::on_gpu(Pinned::new(&stream)?, &stream, rows, start)?,
        Chosen::Managed(stream) => search::on_gpu(Managed::new(&stream)?, &stream, rows, start)?,
    };
    println!("levels: {}", levels.iter().map(usize::to_string).collect::<Vec<String>>().join(" "));
    println!("reached {} of {nodes} nodes", levels.iter().sum::<usize>());
    Ok(())
}
