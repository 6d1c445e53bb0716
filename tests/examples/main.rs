//! The examples `jagged`, `countries` and `streams`, on each kind of memory that is there.

#[allow(dead_code, reason = "its `main` is not called")]
#[path = "../../examples/countries/main.rs"]
mod countries;
#[allow(dead_code, reason = "its `main` is not called")]
#[path = "../../examples/jagged/main.rs"]
mod jagged;
#[allow(dead_code, reason = "its `main` is not called")]
#[path = "../../examples/streams/main.rs"]
mod streams;

mod geojson_files;

use cunest::{Header, Program};
use cunest_example_support::Chosen;
use cunest_test_support::{data, gpu, managed_allowed, nvrtc};

fn kinds() -> Vec<Chosen> {
    let mut kinds = vec![Chosen::Host];
    if let Some(stream) = gpu() {
        kinds.extend([Chosen::Device(stream.clone()), Chosen::Pinned(stream.clone())]);
        kinds.extend(managed_allowed().then_some(Chosen::Managed(stream)));
    }
    kinds
}

#[test]
fn the_kernels_compile() {
    let Some(()) = nvrtc() else { return };
    for (program, kernel) in [
        (Program::new(Header::of::<Vec<jagged::A>>(), jagged::KERNEL), "add_id"),
        (countries::world::program(), "locate"),
        (streams::stages::program(), "add_steps"),
    ] {
        assert!(program.to_ptx(80).unwrap().contains(&format!(".entry {kernel}")));
    }
}

#[test]
fn jagged_passes_its_own_check() {
    kinds().into_iter().for_each(|kind| jagged::run(kind).unwrap());
}

#[test]
fn streams_passes_its_own_check_and_allocates_nothing_when_warm() {
    for kind in kinds() {
        assert_eq!(streams::worker(&kind, 1, 10).unwrap().driver_allocations, 0);
    }
}

#[test]
fn real_places_are_in_the_countries_that_shapely_finds() {
    let Some(places) = data("ne_10m_populated_places_simple.geojson") else { return };
    let Some(outlines) = data("ne_50m_admin_0_countries.geojson") else { return };
    let Some(answers) = data("expected/pip_10m_places_in_50m.csv") else { return };
    let answers = std::fs::read_to_string(answers).unwrap();
    let country = |line: &str| line.split(',').nth(1).unwrap().parse().unwrap();
    let expected: Vec<i32> = answers.lines().skip(1).map(country).collect();
    let outlines = countries::read::countries(&outlines).unwrap();
    for kind in kinds() {
        let places = countries::read::places(&places).unwrap();
        let found = countries::locate(kind, &outlines, places).unwrap();
        assert!(found.iter().map(|place| place.country).eq(expected.iter().copied()));
    }
}
