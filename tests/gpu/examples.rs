//! The examples, on each kind of a GPU's memory. They compile their own kernels.

use cunest::{Device, Pinned};
use cunest_example_support::graph::{edges::Graph, search};
use cunest_example_support::{Chosen, jagged, streams};
use cunest_test_support::examples;
use cunest_test_support::managed_allowed;
use cunest_test_support::rig::{Card, Use};

fn on_each_kind(usage: Use, test: impl FnOnce(&[Chosen])) {
    let Some(card) = Card::take(usage) else { return };
    let stream = || card.stream().clone();
    let mut kinds = vec![Chosen::Device(stream()), Chosen::Pinned(stream())];
    kinds.extend(managed_allowed().then(|| Chosen::Managed(stream())));
    test(&kinds);
}

#[test]
fn jagged_passes_its_own_check() {
    // Its baseline waits for the whole context.
    on_each_kind(Use::Alone, |kinds| {
        kinds.iter().for_each(|kind| jagged::run(kind.clone()).unwrap())
    });
}

#[test]
fn streams_passes_its_own_check_and_allocates_nothing_when_warm() {
    // Other tests would take the staging that it has warmed.
    on_each_kind(Use::Alone, |kinds| {
        for kind in kinds {
            assert_eq!(streams::worker(kind, 1, 10).unwrap().driver_allocations, 0);
        }
    });
}

#[test]
fn the_gpu_agrees_with_the_host() {
    let rows = &Graph::skewed(20_000).neighbours;
    let expected = search::on_host(rows, 0).unwrap();
    assert!(expected.iter().sum::<usize>() > 10_000);
    let Some(card) = Card::take(Use::Shared) else { return };
    let stream = card.stream().clone();
    assert_eq!(search::on_gpu(Device::new(&stream).unwrap(), &stream, rows, 0).unwrap(), expected);
    assert_eq!(search::on_gpu(Pinned::new(&stream).unwrap(), &stream, rows, 0).unwrap(), expected);
}

#[test]
fn every_feature_keeps_its_position() {
    on_each_kind(Use::Shared, examples::countries::every_feature_keeps_its_position);
}

#[test]
fn encodings_and_wrappers_do_not_matter() {
    on_each_kind(Use::Shared, examples::countries::encodings_and_wrappers_do_not_matter);
}

#[test]
fn real_places_are_in_the_countries_that_shapely_finds() {
    on_each_kind(
        Use::Shared,
        examples::countries::real_places_are_in_the_countries_that_shapely_finds,
    );
}

#[cfg(feature = "arrow")]
#[test]
fn real_collisions_have_151_pairs_in_137_events() {
    on_each_kind(Use::Shared, examples::events::real_collisions_have_151_pairs_in_137_events);
}

#[cfg(feature = "arrow")]
#[test]
fn a_large_list_of_structs_of_other_numbers() {
    on_each_kind(Use::Shared, examples::events::a_large_list_of_structs_of_other_numbers);
}

#[cfg(feature = "arrow")]
#[test]
fn no_events_and_no_pairs() {
    on_each_kind(Use::Shared, examples::events::no_events_and_no_pairs);
}

#[cfg(feature = "arrow")]
#[test]
fn saved_pairs_read_back() {
    on_each_kind(Use::Shared, examples::events::saved_pairs_read_back);
}
