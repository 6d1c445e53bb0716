use std::fmt::Debug;

use cunest::{Arena, Columns, DeviceLayout, Host, Options, path};

use cunest_test_support::every_kind::{self, EveryKind};
use cunest_test_support::forge::{as_version_1, body, repair};
use cunest_test_support::more_kinds::{self, MoreKinds};

pub const VERSION_1: &[u8] = include_bytes!("../../image/version-1.cunest");
pub const VERSION_2: &[u8] = include_bytes!("../../image/version-2.cunest");

pub fn image_of<T: DeviceLayout>(value: &T) -> Vec<u8> {
    Arena::build(Host::new(), value).unwrap().save_to_bytes().unwrap()
}

/// Also checks that the loaded arena has a build's bytes, by building over it in place.
fn round_trip<T: DeviceLayout + PartialEq + Debug>(value: &T) {
    let mut arena = Arena::<T, _>::load_from_bytes(Host::new(), &image_of(value)).unwrap();
    arena.check().unwrap();
    assert!(arena.to_host().unwrap() == *value);
    let loaded = arena.as_bytes().unwrap().to_vec();
    arena.rebuild(value).unwrap();
    assert!(*arena.as_bytes().unwrap() == loaded);
}

#[test]
fn the_committed_image_of_version_1_loads() {
    let arena = Arena::<EveryKind, _>::load_from_bytes(Host::new(), VERSION_1).unwrap();
    assert_eq!(arena.to_host().unwrap(), every_kind::value());
}

#[test]
fn the_committed_image_of_version_2_loads() {
    let arena = Arena::<MoreKinds, _>::load_from_bytes(Host::new(), VERSION_2).unwrap();
    assert_eq!(arena.to_host().unwrap(), more_kinds::value());
}

#[test]
fn saving_still_gives_the_committed_images() {
    assert!(image_of(&more_kinds::value()) == VERSION_2);
    assert!(as_version_1(&image_of(&every_kind::value())) == VERSION_1);
}

#[test]
fn the_bytes_are_as_documented() {
    #[derive(DeviceLayout)]
    struct A {
        id: u32,
        b: Vec<i32>,
    }
    let image = image_of(&vec![A { id: 1, b: vec![10, 20] }, A { id: 2, b: vec![] }]);
    assert_eq!(image[..16], *b"\x89CUNEST\n\x02\0\0\0\x03\0\0\0");
    assert_eq!(image[64..112], [1u64, 16, 2, 48, 2, 8].map(u64::to_le_bytes).concat());
    assert_eq!(body(&image), [2u32, 0, 1, 2, 0, 10, 20, 2, 0, 0].map(u32::to_le_bytes).concat());
    let mut repaired = image.clone();
    repaired[32..64].fill(0);
    repair(&mut repaired);
    assert_eq!(repaired, image);
}

#[test]
fn a_loaded_arena_has_the_bytes_of_a_build() {
    round_trip(&every_kind::value());
    round_trip(&vec![every_kind::value(), every_kind::value()]);
    round_trip(&());
    round_trip(&7u8);
    round_trip(&String::new());
    round_trip(&Vec::<Vec<u8>>::new());
    round_trip(&vec![Vec::<u8>::new(); 3]);
}

#[test]
fn over_aligned_pools_load_at_their_alignment() {
    #[derive(DeviceLayout, Debug, PartialEq)]
    struct Paged(#[layout(align = 8192)] Vec<u8>);
    round_trip(&vec![Paged(vec![1]), Paged(vec![]), Paged(vec![2; 9000])]);
}

#[test]
fn scalars_and_characters_may_straddle_the_chunks_of_a_large_image() {
    for lead in 0..4 {
        round_trip(&("x".repeat(lead) + &"𝄞".repeat(400_000)));
    }
    for lead in [1, 7] {
        let tail: Vec<(Option<char>, String)> = vec![(Some('é'), "€".into()); 10];
        for before in ((512 << 10) - 40..(512 << 10) - 8).step_by(5) {
            round_trip(&(vec![1u8; before], tail.clone(), vec![2u8; lead * 100_000]));
        }
    }
}

#[test]
fn guards_and_spare_capacity_leave_no_trace() {
    let guarded = Host::with_options(Options::new().guard_bytes(24));
    let arena = Arena::build(guarded.clone(), &every_kind::value()).unwrap();
    assert!(arena.save_to_bytes().unwrap() == image_of(&every_kind::value()));
    let loaded = Arena::<EveryKind, _>::load_from_bytes(guarded, VERSION_1).unwrap();
    assert_eq!(loaded.to_host().unwrap(), every_kind::value());

    let roomy = Columns::<Vec<Vec<i32>>>::new().lengths(path!([]), &[1, 2]).capacity(path!([]), 99);
    let image = Arena::build(Host::new(), &roomy).unwrap().save_to_bytes().unwrap();
    assert_eq!(image, image_of(&vec![vec![0], vec![0, 0]]));
}
