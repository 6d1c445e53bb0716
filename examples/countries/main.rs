//! Finds the country of each place, from countries → polygons → rings → points in one allocation.

pub mod map;
pub mod read;
pub mod world;

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;
use cunest::cudarc::driver::{CudaFunction, CudaStream, LaunchConfig, PushKernelArg};
use cunest::{Arena, Device, GpuMemory, Host, Managed, Pinned, Plan};
use cunest_example_support::{Chosen, MemoryFlag, Result, exit_with};
use rayon::prelude::*;

use world::{Country, Place};

/// Finds the country of each place.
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

/// Sets the country of each place.
pub fn locate(chosen: Chosen, countries: &[Country], places: Vec<Place>) -> Result<Vec<Place>> {
    match chosen {
        Chosen::Host => on_host(countries, places),
        Chosen::Device(stream) => on_gpu(Device::new(&stream)?, &stream, countries, &places),
        Chosen::Pinned(stream) => on_gpu(Pinned::new(&stream)?, &stream, countries, &places),
        Chosen::Managed(stream) => on_gpu(Managed::new(&stream)?, &stream, countries, &places),
    }
}

fn on_gpu(
    memory: impl GpuMemory,
    stream: &Arc<CudaStream>,
    countries: &[Country],
    places: &[Place],
) -> Result<Vec<Place>> {
    let kernel: CudaFunction = world::program().load(stream)?.kernel("locate")?;
    let blocks: u32 = places.len().div_ceil(128).max(1).try_into()?;
    let config =
        LaunchConfig { grid_dim: (blocks, 1, 1), block_dim: (128, 1, 1), shared_mem_bytes: 0 };
    let countries = Arena::build(memory.clone(), countries)?;
    let mut places = Arena::build(memory, places)?;
    // SAFETY: the kernel takes these two roots, stays inside them, and writes only the second.
    unsafe {
        stream
            .launch_builder(&kernel)
            .arg(&countries.on(stream)?)
            .arg(&places.on_mut(stream)?)
            .launch(config)
    }?;
    Ok(places.to_host()?)
}

fn on_host(countries: &[Country], mut places: Vec<Place>) -> Result<Vec<Place>> {
    let arena = Arena::build(Host::new(), countries)?;
    places.par_chunks_mut(1024).try_for_each(|places| {
        let countries = arena.view()?;
        places.iter_mut().for_each(|place| place.country = world::find(countries.root(), place.at));
        Ok::<(), cunest::Error>(())
    })?;
    Ok(places)
}
