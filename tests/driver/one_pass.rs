//! Rebuilds in one pass, in each kind of memory.

use cunest::{Device, ErrorKind, GpuMemory};
use cunest_standin::Config;
use cunest_test_support::one_pass::gives_the_bytes_of_a_measured_rebuild;

use crate::faults::for_each_call;
use crate::rig::{MIB, Rig, large, run, small};

on_each_kind!(the_bytes_are_those_of_a_measured_rebuild, it_comes_after_earlier_launches);

fn the_bytes_are_those_of_a_measured_rebuild<M: GpuMemory>(rig: &Rig<M>) {
    gives_the_bytes_of_a_measured_rebuild(rig.memory(), |arena| {
        let bytes = rig.stream.clone_dtoh(&arena.bytes_on(&rig.stream).unwrap()).unwrap();
        rig.stream.synchronize().map(|()| bytes).unwrap()
    });
}

fn it_comes_after_earlier_launches<M: GpuMemory>(rig: &Rig<M>) {
    let (mut arena, other) = (rig.build(&large(17 * MIB, 0)), rig.new_stream());
    rig.sum(&other, &arena);
    arena.rebuild_in_one_pass(&large(17 * MIB, 1)).unwrap();
    rig.sum(&other, &arena);
    // The kernel reads 1,000 values of each of 445 rows.
    assert_eq!(rig.sums(), [444 * 445 * 500, 445 * 446 * 500]);
}

#[test]
fn parts_leave_in_few_copies_and_each_byte_once() {
    run(Config::default(), Device::with_options, |rig| {
        let rows = large(17 * MIB, 0);
        let mut arena = rig.build(&rows);
        rig.standin.run_pending();
        rig.standin.reset_counts();
        let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        one_thread.install(|| arena.rebuild_in_one_pass(&rows)).unwrap();
        assert!(rig.standin.bytes_uploaded() <= arena.size_bytes());
        assert!(rig.standin.calls("cuMemcpyHtoDAsync") < 30);
        assert_eq!(rig.allocations(), 0);
    });
}

#[test]
fn a_rebuild_that_a_capture_refuses_keeps_the_value() {
    run(Config::default(), Device::with_options, |rig| {
        for (old, has_headroom) in [(large(17 * MIB, 0), false), (small(0), true)] {
            let (mut arena, new) = (rig.build(&old), small(1));
            if has_headroom {
                arena.reserve_headroom(1.5).unwrap();
            }
            rig.standin.claim_capture(true);
            assert_eq!(arena.rebuild(&new).unwrap_err().kind(), ErrorKind::Capture);
            assert_eq!(arena.rebuild_in_one_pass(&new).unwrap_err().kind(), ErrorKind::Capture);
            rig.standin.claim_capture(false);
            assert!(arena.to_host().unwrap() == old);
        }
    });
}

#[test]
fn a_failed_call_leaves_the_new_value_or_none() {
    run(Config::default(), Device::with_options, |rig| {
        let (old, new) = (large(17 * MIB, 0), large(3 * MIB, 1));
        for_each_call(rig, |rig, faulty| {
            let mut arena = rig.build(&old);
            match faulty.run(|| arena.rebuild_in_one_pass(&new)) {
                Some(()) => assert!(arena.to_host().unwrap() == new),
                None => assert!(!arena.has_value() || arena.to_host().unwrap() == old),
            }
            arena.rebuild_in_one_pass(&new).unwrap();
            assert!(arena.to_host().unwrap() == new);
        });
    });
}
