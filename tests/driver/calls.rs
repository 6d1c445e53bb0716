//! Which calls a build, a launch and a read-back make.

use cunest::{Arena, Columns, Device, DeviceLayout, Fill, GpuMemory, Memory, Options, Pinned};
use cunest::{Scratch, path};
use cunest_standin::{Config, Kind};

use crate::rig::{MIB, Rig, Rows, blank, large, run, small};

on_each_kind!(
    an_arena_is_one_allocation_at_any_number_of_rows,
    values_of_any_size_round_trip_through_one_arena,
    a_kernels_changes_come_back_and_a_clone_stands_alone,
    nothing_at_all_asks_for_no_empty_allocation,
    a_warm_loop_allocates_nothing,
    unwritten_numbers_hold_the_fill,
    the_handle_counts_the_calls_that_the_driver_sees,
);

fn an_arena_is_one_allocation_at_any_number_of_rows<M: GpuMemory>(rig: &Rig<M>) {
    let (allocate, free) = match rig.kind() {
        Kind::Device if rig.config.memory_pools => ("cuMemAllocFromPoolAsync", "cuMemFreeAsync"),
        Kind::Device => ("cuMemAlloc", "cuMemFree"),
        Kind::Pinned => ("cuMemHostAlloc", "cuMemFreeHost"),
        _ => ("cuMemAllocManaged", "cuMemFree"),
    };
    for rows in [1, 10_000] {
        rig.standin.reset_counts();
        let arena = rig.build(&(0..rows).map(|row| vec![7; 1 + row % 100]).collect());
        assert_eq!([rig.standin.calls(allocate), rig.allocations()], [1, 1]);
        let usage = rig.standin.live(rig.kind());
        assert_eq!([usage.count, usage.bytes], [1, arena.size_bytes()]);
        drop(arena);
        assert_eq!(rig.standin.calls(free), 1);
    }
}

fn values_of_any_size_round_trip_through_one_arena<M: GpuMemory>(rig: &Rig<M>) {
    let (mut arena, mut back) = (Arena::with_capacity(rig.memory(), 0).unwrap(), Rows::new());
    let short_rows: Rows = (0..40_000).map(|row| vec![row; row as usize % 16]).collect();
    let one_giant_row = vec![vec![], (0..700_000).collect(), vec![1]];
    for rows in [small(1), large(10 * MIB, 0), vec![], short_rows, one_giant_row, vec![vec![]; 3]] {
        arena.rebuild(&rows).unwrap();
        arena.check().unwrap();
        arena.to_host_into(&mut back).unwrap();
        assert!(back == rows);
    }
}

fn a_kernels_changes_come_back_and_a_clone_stands_alone<M: GpuMemory>(rig: &Rig<M>) {
    let mut arena = rig.build(&small(1));
    rig.add(&rig.stream, &mut arena, 1);
    let mut clone = arena.try_clone().unwrap();
    assert_eq!(arena.to_host().unwrap(), small(2));
    drop(arena);
    rig.add(&rig.stream, &mut clone, 1);
    assert_eq!(clone.to_host().unwrap(), small(3));
}

fn nothing_at_all_asks_for_no_empty_allocation<M: GpuMemory>(rig: &Rig<M>) {
    #[derive(DeviceLayout, Debug, PartialEq)]
    struct Unit;

    drop(Arena::<Rows, M>::with_capacity(rig.memory(), 0).unwrap());
    assert!(Scratch::new(rig.memory()).buffer::<u32>(0).unwrap().is_empty());
    assert_eq!(rig.allocations(), 0);

    assert_eq!(Arena::build(rig.memory(), &Unit).unwrap().to_host().unwrap(), Unit);
    let arena = rig.build(&vec![]);
    rig.sum(&rig.stream, &arena);
    assert_eq!((rig.sums(), arena.to_host().unwrap()), (vec![0], vec![]));
}

fn a_warm_loop_allocates_nothing<M: GpuMemory>(rig: &Rig<M>) {
    let (memory, other) = (rig.memory(), rig.new_stream());
    let mut arena = Arena::with_capacity(memory.clone(), 0).unwrap();
    let (mut scratch, mut back) = (Scratch::new(memory), Rows::new());
    let mut round = |round: usize| {
        arena.rebuild(&vec![vec![1; round % 5]; round % 4]).unwrap();
        rig.add(&other, &mut arena, 1);
        (0..3).for_each(|_| _ = scratch.buffer::<u8>(2000 * (round % 20)).unwrap());
        scratch.reset().unwrap();
        arena.to_host_into(&mut back).unwrap();
        assert_eq!(back, vec![vec![2; round % 5]; round % 4]);
    };
    (0..40).for_each(&mut round);
    rig.standin.reset_counts();
    (0..1000).for_each(round);
    assert_eq!([rig.allocations(), rig.standin.calls("cuEventCreate")], [0, 0]);
    assert_eq!(rig.standin.calls("cuCtxSynchronize"), 0);
}

fn unwritten_numbers_hold_the_fill<M: GpuMemory>(rig: &Rig<M>) {
    let skipped = if rig.kind() == Kind::Device { 7 } else { 0 };
    for (fill, expected) in [(Fill::Zero, 0), (Fill::Poison, -1), (Fill::Skip, skipped)] {
        let memory = rig.memory_with(Options::new().fill(fill));
        let mut arena = Arena::build(memory, &small(7)).unwrap();
        arena.rebuild(&Columns::<Rows>::new().lengths(path!([]), &[3, 0, 7])).unwrap();
        assert_eq!(arena.to_host().unwrap(), small(expected), "{fill:?}");
    }
}

fn the_handle_counts_the_calls_that_the_driver_sees<M: GpuMemory>(rig: &Rig<M>) {
    let mut arena = rig.build(&small(1));
    arena.rebuild(&large(3 * MIB, 0)).unwrap();
    arena.to_host().unwrap();
    let stats = arena.memory().stats();
    assert_eq!(stats.driver_allocations, rig.allocations() as u64);
    assert_eq!(stats.driver_calls, rig.standin.total_calls() as u64);
}

#[test]
fn a_small_device_rebuild_is_one_copy_and_no_wait() {
    run(Config::default(), Device::with_options, |rig| {
        let mut arena = rig.build(&small(1));
        arena.rebuild(&small(2)).unwrap();
        rig.standin.run_pending();
        rig.standin.reset_counts();
        arena.rebuild(&small(3)).unwrap();
        assert_eq!([rig.standin.pending(), rig.standin.blocking_waits()], [1, 0]);
        assert_eq!(rig.standin.bytes_uploaded(), arena.size_bytes());
    });
}

#[test]
fn lengths_alone_upload_no_values() {
    run(Config::default(), Device::with_options, |rig| {
        let arena = Arena::build(rig.memory(), &blank(MIB)).unwrap();
        assert!(rig.standin.bytes_uploaded() <= 512);
        assert!(arena.to_host().unwrap() == [vec![0; (MIB - 512) / 4]]);
    });
}

#[test]
fn pinned_memory_is_used_in_place() {
    run(Config::default(), Pinned::with_options, |rig| {
        let mut arena = rig.build(&small(1));
        arena.view_mut().unwrap().get_mut(2).unwrap()[6] = 100;
        rig.add(&rig.stream, &mut arena, 1);
        assert_eq!(arena.view().unwrap().get(2).unwrap().as_slice(), [2, 2, 2, 2, 2, 2, 101]);
        assert_eq!([rig.standin.bytes_uploaded(), rig.standin.bytes_downloaded()], [0, 0]);
    });
}

#[test]
fn the_applications_pool_is_left_alone() {
    run(Config::default(), Device::with_options, |rig| {
        let arena = rig.build(&small(1));
        arena.memory().trim().unwrap();
        assert_eq!(rig.standin.live_pools(), 1);
        drop(arena);
        for call in ["cuDeviceGetDefaultMemPool", "cuDeviceGetMemPool", "cuMemAllocAsync"] {
            assert_eq!(rig.standin.calls(call), 0, "{call}");
        }
    });
}
