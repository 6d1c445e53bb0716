//! When the library's own kernels are loaded, and what they keep alive.

use std::io::Write;
use std::process::Command;

use cunest::{Arena, Device, DeviceLayout, Error, Scratch, path};
use cunest_standin::{Config, StandIn};
use cunest_test_support::need;
use cunest_test_support::patches::{Run, agree, world::Wide};

use crate::jagged::with_idle_kernels;

#[derive(Clone, Debug, DeviceLayout, PartialEq)]
struct Node {
    rank: f32,
    edges: Vec<u32>,
}

/// Enough that a kernel is worth its launch.
fn nodes() -> Vec<Node> {
    vec![Node { rank: 0.5, edges: vec![1] }; 50_000]
}

/// Makes a traversal on new handles, and says how many modules that loaded.
fn loaded_by_a_traversal(standin: &StandIn) -> usize {
    let device = Device::new(&standin.context().new_stream().unwrap()).unwrap();
    let (arena, scratch) =
        (Arena::build(device.clone(), &vec![vec![1]]).unwrap(), Scratch::new(device));
    standin.reset_counts();
    arena.traverse(path!([]), &scratch).unwrap().totals().unwrap();
    standin.calls("cuModuleLoadData")
}

#[test]
fn only_what_is_used_is_loaded_and_only_once_for_each_context() {
    let Some(standin) = with_idle_kernels(Config::default()) else { return };
    assert_eq!([0; 2].map(|_| loaded_by_a_traversal(&standin)), [2, 0]);
    standin.context().synchronize().unwrap();
    // This fails if the kernels keep their context alive.
    let standin = standin.with_new_context();
    assert_eq!(loaded_by_a_traversal(&standin), 2);
    standin.assert_clean();
}

#[test]
fn nothing_is_loaded_after_a_preload() {
    let Some(standin) = with_idle_kernels(Config::default()) else { return };
    cunest::preload_kernels(&standin.context().new_stream().unwrap()).unwrap();
    assert_eq!(standin.calls("cuModuleLoadData"), 22);
    assert_eq!(loaded_by_a_traversal(&standin), 0);
    standin.assert_clean();
}

#[test]
fn a_kernel_that_cannot_be_loaded_is_an_error_and_not_a_slow_path() {
    let Some(standin) = cunest_test_support::nvrtc().and_then(|()| StandIn::new(Config::default()))
    else {
        return;
    };
    let device = Device::new(&standin.context().new_stream().unwrap()).unwrap();
    let arena = Arena::build(device, &nodes()).unwrap();
    for outcome in [
        arena.try_clone().map(drop),
        arena.read_field(path!(Node.rank)).map(drop),
        arena.offsets::<u32>(path!(Node.edges)).map(drop),
    ] {
        assert!(
            matches!(outcome, Err(Error::Driver { call: "cuModuleGetFunction", .. })),
            "{outcome:?}"
        );
    }
    drop(arena);
    standin.assert_clean();
}

#[test]
fn without_nvrtc_copies_go_through_the_host_and_traversals_say_what_is_missing() {
    const NAME: &str =
        "library::without_nvrtc_copies_go_through_the_host_and_traversals_say_what_is_missing";
    // A process looks for NVRTC once, so this test runs itself again with no library path.
    if std::env::var_os("LD_LIBRARY_PATH").is_some() {
        let mut again = Command::new(std::env::current_exe().unwrap());
        let output = again.args(["--exact", NAME]).env_remove("LD_LIBRARY_PATH").output().unwrap();
        std::io::stderr().write_all(&output.stderr).unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        return assert!(report.contains("1 passed"), "{report}");
    }
    // SAFETY: it loads NVIDIA's library, if there is one.
    let is_absent = !unsafe { cunest::cudarc::nvrtc::sys::is_culib_present() };
    let absent =
        need("no-nvrtc", is_absent.then_some(()), "NVRTC is installed for the whole system");
    let Some(standin) = absent.and_then(|()| StandIn::new(Config::default())) else { return };

    let stream = standin.context().new_stream().unwrap();
    let (device, nodes) = (Device::new(&stream).unwrap(), nodes());
    let (mut arena, scratch) =
        (Arena::build(device.clone(), &nodes).unwrap(), Scratch::new(device));
    drop(arena.on_mut(&stream).unwrap());
    assert_eq!(arena.try_clone().unwrap().to_host().unwrap(), nodes);
    assert_eq!(arena.read_field(path!(Node.rank)).unwrap(), [0.5; 50_000]);
    assert_eq!(arena.offsets::<u32>(path!(Node.edges)).unwrap(), Vec::from_iter(0..=50_000));
    assert!(matches!(arena.traverse(path!(Node.edges), &scratch), Err(Error::NoNvrtc)));
    let run = Run { seed: 1, rounds: 100, ballast: 20_000, headroom: None };
    assert!(agree::<Wide, _>(arena.memory().clone(), run, None).moves > 0);
    assert!(matches!(cunest::preload_kernels(&stream), Err(Error::NoNvrtc)));
}
