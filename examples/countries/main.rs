//! Finds the country of each place, from countries → polygons → rings → points in one allocation.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use cunest::Plan;
use cunest_example_support::countries::world::{Country, Place};
use cunest_example_support::countries::{locate, map, read};
use cunest_example_support::{Chosen, MemoryFlag, Result, exit_with};

/// Finds the country of each place. Either file may be gzipped.
#[derive(Parser)]
struct Arguments {
    /// GeoJSON with a polygon or multipolygon for each country
    countries: PathBuf,
    /// GeoJSON with a point for each place
    places: PathBuf,
    /// Where to write `place_index,feature_index`: zero-based positions in the files, -1 for none
    #[arg(long)]
    csv: PathBuf,
    /// Where to draw a world map, with each pixel's country found in the same way
    #[arg(long)]
    png: Option<PathBuf>,
    #[command(flatten)]
    memory: MemoryFlag,
}

fn main() -> ExitCode {
    exit_with(run(&Arguments::parse()))
}

fn run(arguments: &Arguments) -> Result<()> {
    let chosen: Chosen = arguments.memory.choose()?;
    let countries: Vec<Country> = read::countries(&arguments.countries)?;
    let mut places: Vec<Place> = read::places(&arguments.places)?;
    println!("\n{}\n", Plan::of(&countries)?);

    let count: usize = places.len();
    places.extend(arguments.png.iter().flat_map(|_| map::pixels()));
    let located: Vec<Place> = locate(chosen, &countries, places)?;
    let (places, pixels) = located.split_at(count);

    let mut csv = String::from("place_index,feature_index\n");
    for (index, place) in places.iter().enumerate() {
        writeln!(csv, "{index},{}", place.country)?;
    }
    write(&arguments.csv, csv.as_bytes())?;
    if let Some(path) = &arguments.png {
        write(path, &map::draw(pixels, places)?)?;
    }
    let inside: usize = places.iter().filter(|place| place.country >= 0).count();
    println!("{inside} of {count} places lie in one of {} countries", countries.len());
    Ok(())
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    Ok(std::fs::write(path, bytes).map_err(|error| format!("{}: {error}", path.display()))?)
}
