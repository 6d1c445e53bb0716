//! Reads collisions from Parquet straight into an arena, and makes a jagged list of muon pairs.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use cunest_example_support::events::{find_pairs, pairs::Pair};
use cunest_example_support::{MemoryFlag, Result, exit_with};

/// Finds the pairs of opposite-charge muons whose mass is between 60 and 120.
#[derive(Parser)]
struct Arguments {
    /// Parquet with a list column `muons` of {pt, eta, phi, charge}, or with NanoAOD's list columns
    /// `Muon_pt`, `Muon_eta`, `Muon_phi` and `Muon_charge`. A file of muons alone may leave
    /// out the name `muons` or `Muon_`
    file: PathBuf,
    /// Saves the pairs as Parquet: a list column `pairs` of {first, second, mass}, with a row for each event
    #[arg(long, value_name = "FILE.parquet")]
    out: Option<PathBuf>,
    #[command(flatten)]
    memory: MemoryFlag,
}

fn main() -> ExitCode {
    exit_with(run(&Arguments::parse()))
}

fn run(arguments: &Arguments) -> Result<()> {
    let pairs: Vec<Vec<Pair>> =
        find_pairs(arguments.memory.choose()?, &arguments.file, arguments.out.as_deref())?;
    let found = || pairs.iter().enumerate().filter(|(_, pairs)| !pairs.is_empty());
    println!("read {} events", pairs.len());
    for (event, pairs) in found().take(3) {
        println!("event {event}: {pairs:?}");
    }
    println!("pairs: {} events: {}", pairs.iter().map(Vec::len).sum::<usize>(), found().count());
    Ok(())
}
