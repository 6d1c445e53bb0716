use cunest::{Arena, Device, Error, Host};
use cunest_test_support::graph::graph;
use cunest_test_support::later::{self, DROPPED, Later};
use cunest_test_support::more_kinds;
use cunest_test_support::rig::{Card, Use};

use crate::flat::edits::Edits;

#[test]
fn a_save_streams_rows_that_a_kernel_has_scattered() {
    let scatter = "for (int i = 0; i < 20000; i++) { auto &a = root[i * 60], &b = root[i * 7919 % 20000 * 60 + 1]; auto row = a.edges; a.edges = b.edges; b.edges = row; }";
    let overlap = "root[1199999].edges = root[4].edges;";
    let Some(edits) = Edits::compile(&[scatter, overlap]) else { return };
    let Some(card) = Card::take(Use::WithoutCapture) else { return };
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("graph");
    let mut arena = Arena::build(Device::new(card.stream()).unwrap(), &graph(1_200_000)).unwrap();
    edits.run(&mut arena, &card, scatter);
    arena.save(&file).unwrap();
    let image = arena.save_to_bytes().unwrap();
    assert!(std::fs::read(&file).unwrap() == image);

    edits.run(&mut arena, &card, overlap);
    assert!(matches!(arena.save(&file), Err(Error::Invalid { index: 1_199_999, .. })));
    assert!(std::fs::read(&file).unwrap() == image);
}

#[test]
fn an_image_migrates_into_device_memory() {
    let Some(card) = Card::take(Use::WithoutCapture) else { return };
    let image = Arena::build(Host::new(), &more_kinds::value()).unwrap().save_to_bytes().unwrap();
    let memory = Device::new(card.stream()).unwrap();
    let arena = Arena::<Later, _>::migrate_from_bytes(memory, &image, DROPPED).unwrap();
    assert_eq!(arena.to_host().unwrap(), later::value());
}
