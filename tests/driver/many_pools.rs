//! Values with many pools: how they are sent, and how the rows of their recursive types are found.

use cunest::cudarc::driver::{LaunchConfig, PushKernelArg};
use cunest::{Arena, Device, DeviceLayout, Scratch, path};
use cunest_standin::Config;
use cunest_test_support::wide::wide;

use crate::rig::run;

#[test]
fn a_warm_upload_takes_few_calls() {
    let Some(()) = cunest_test_support::nvrtc() else { return };
    run(Config::default(), Device::with_options, |rig| {
        let mut arena = Arena::build(rig.memory(), &wide(0, 2000)).unwrap();
        assert!(rig.standin.calls("cuMemcpyHtoDAsync") > 400);
        assert_eq!(rig.standin.calls("cuLaunchKernel"), 0, "a first build compiles nothing");
        for value in [wide(1, 2000), wide(2, 1500)] {
            rig.standin.reset_counts();
            arena.rebuild(&value).unwrap();
            let calls = ["cuMemcpyHtoDAsync", "cuLaunchKernel"].map(|c| rig.standin.calls(c));
            assert!(calls[0] + calls[1] < 20, "{calls:?}");
            assert!(arena.to_host().unwrap() == value);
        }
    });
}

#[test]
fn a_broken_row_or_a_cycle_in_a_tree_of_many_variants_is_an_error() {
    #[derive(DeviceLayout)]
    enum Tree {
        Leaf(Vec<i32>),
        A(Box<Tree>, Box<Tree>),
        B(Box<Tree>, Box<Tree>),
        C(Box<Tree>, Box<Tree>),
    }
    run(Config::default(), Device::with_options, |rig| {
        let leaf = || Box::new(Tree::Leaf(vec![1]));
        let value = vec![Tree::A(Box::new(Tree::A(leaf(), leaf())), leaf())];
        let breaks = [
            (1 << 40, "the row is not inside its pool"),
            (1, "the row is not inside its pool"),
            (0, "the rows from here on overlap"),
        ];
        for (distance, reason) in breaks {
            let mut arena = Arena::build(rig.memory(), &value).unwrap();
            let kernel = rig.standin.kernel(&[16], move |launch| {
                let inner: u64 = launch.read(launch.param::<[u64; 2]>(0)[0] + 8);
                launch.write(inner + 8, inner + distance);
            });
            let (root, config) =
                (arena.on_mut(&rig.stream).unwrap(), LaunchConfig::for_num_elems(1));
            // SAFETY: the kernel takes a slice, and the stand-in checks what it touches.
            unsafe { rig.stream.launch_builder(&kernel).arg(&root).launch(config) }.unwrap();
            drop(root);
            let scratch = Scratch::new(rig.memory());
            let error = arena.traverse(path!(Tree.**.(Tree::Leaf).0), &scratch).unwrap_err();
            assert!(
                error.to_string().contains("Tree") && error.to_string().ends_with(reason),
                "{error}"
            );
        }
    });
}
