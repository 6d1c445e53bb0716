//! The examples, on the host.

mod countries;
mod edge_lists;
#[cfg(feature = "arrow")]
mod events;
mod graph;

use cunest::{Header, Program};
use cunest_example_support::countries::world;
use cunest_example_support::{Chosen, jagged, streams};
use cunest_test_support::nvrtc;

#[test]
fn the_kernels_compile() {
    let Some(()) = nvrtc() else { return };
    for (program, kernel) in [
        (Program::new(Header::of::<Vec<jagged::A>>(), jagged::KERNEL), "add_id"),
        (world::program(), "locate"),
        (streams::stages::program(), "add_steps"),
    ] {
        assert!(program.to_ptx(80).unwrap().contains(&format!(".entry {kernel}")));
    }
}

#[test]
fn jagged_passes_its_own_check() {
    jagged::run(Chosen::Host).unwrap();
}

#[test]
fn streams_passes_its_own_check_and_allocates_nothing_when_warm() {
    assert_eq!(streams::worker(&Chosen::Host, 1, 10).unwrap().driver_allocations, 0);
}
