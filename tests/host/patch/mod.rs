//! Patches and `get` on the host.

mod costs;
mod errors;
mod places;

use cunest::{Arena, DeviceLayout, Host, Options, Patch};
use cunest_test_support::patches::world::{Bare, Wide};
use cunest_test_support::patches::{Run, agree};

type Rows = Vec<Vec<i32>>;

fn patch<T: DeviceLayout>(record: impl FnOnce(&mut Patch<T>)) -> Patch<T> {
    let mut patch = Patch::new();
    record(&mut patch);
    patch
}

/// The value after a patch, which must have left a valid arena.
fn patched<T: DeviceLayout>(value: &T, record: impl FnOnce(&mut Patch<T>)) -> T {
    let mut arena = Arena::build(Host::new(), value).unwrap();
    arena.apply(&patch(record)).unwrap();
    arena.check().unwrap();
    arena.to_host().unwrap()
}

#[test]
fn random_patches_agree_with_a_rust_value() {
    for seed in 0..4 {
        let run = Run { seed, rounds: 600, ..Run::default() };
        for seen in
            [agree::<Wide, _>(Host::new(), run, None), agree::<Bare, _>(Host::new(), run, None)]
        {
            assert!(seen.moves > 10 && seen.refusals > 10, "{seen:?}");
        }
    }
}

#[test]
fn they_agree_in_a_large_arena_and_with_guards() {
    agree::<Bare, _>(
        Host::new(),
        Run { seed: 10, rounds: 600, ballast: 20_000, headroom: None },
        None,
    );
    for seed in 0..100 {
        let guarded = Host::with_options(Options::new().guard_bytes(8));
        agree::<Bare, _>(guarded, Run { seed, rounds: 3, ballast: 2000, headroom: None }, None);
    }
}

#[test]
fn within_their_headroom_they_move_no_pool() {
    let run = Run { seed: 20, rounds: 2000, ballast: 0, headroom: Some(3.0) };
    assert_eq!(agree::<Bare, _>(Host::new(), run, None).moves, 0);
}

#[test]
fn elements_with_no_rows_agree_with_a_rust_value() {
    cunest_test_support::patches::plain::agree(cunest::Host::new(), 5000);
}
