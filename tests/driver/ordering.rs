//! Launches, host access, rebuilds and frees come in the order in which they were asked for.

use cunest::cudarc::driver::{LaunchConfig, PushKernelArg};
use cunest::{Arena, Device, DeviceLayout, Error, GpuMemory, Options, Pinned};
use cunest_standin::{Config, Kind, Launch, StandIn};

use crate::rig::{MIB, Rig, Rows, large, run, small};

on_each_kind!(
    launches_on_other_streams_take_turns,
    a_rebuild_comes_after_every_reader,
    a_free_comes_after_a_reader_on_another_stream,
    a_rebuild_leaves_earlier_launches_their_value,
    the_default_stream_alone_is_ordered,
    a_forgotten_argument_still_orders_what_follows,
    a_root_that_a_kernel_wrote_is_read_again,
    what_a_kernel_broke_is_an_error_until_a_rebuild,
    an_arena_can_be_dropped_on_a_fresh_thread,
    a_stream_that_cannot_serve_is_refused,
);

fn launches_on_other_streams_take_turns<M: GpuMemory>(rig: &Rig<M>) {
    let mut arena = rig.build(&small(0));
    for _ in 0..3 {
        rig.add(&rig.new_stream(), &mut arena, 1);
        rig.sum(&rig.new_stream(), &arena);
    }
    assert_eq!(rig.standin.blocking_waits(), 0);
    assert_eq!((arena.to_host().unwrap(), rig.sums()), (small(3), vec![10, 20, 30]));
}

fn a_rebuild_comes_after_every_reader<M: GpuMemory>(rig: &Rig<M>) {
    let mut arena = rig.build(&small(1));
    (0..20).for_each(|_| rig.sum(&rig.new_stream(), &arena));
    arena.rebuild(&small(2)).unwrap();
    rig.stream.synchronize().unwrap();
    assert_eq!(rig.sums(), [10; 20]);
}

fn a_free_comes_after_a_reader_on_another_stream<M: GpuMemory>(rig: &Rig<M>) {
    let first = rig.build(&small(1));
    let memory = first.memory().clone();
    rig.sum(&rig.new_stream(), &first);
    drop(first);
    let second = Arena::build(memory, &small(2)).unwrap();
    assert_eq!((second.to_host().unwrap(), rig.sums()), (small(2), vec![10]));
}

fn a_rebuild_leaves_earlier_launches_their_value<M: GpuMemory>(rig: &Rig<M>) {
    let mut arena = Arena::with_capacity(rig.memory(), 0).unwrap();
    // More rounds than there is staging for, and some that outgrow the allocation.
    for round in 1..=12 {
        arena.rebuild(&vec![vec![round; 10]; round as usize]).unwrap();
        rig.sum(&rig.stream, &arena);
    }
    assert_eq!(rig.sums(), (1..=12).map(|round| 10 * round * round).collect::<Vec<_>>());
}

fn the_default_stream_alone_is_ordered<M: GpuMemory>(rig: &Rig<M>) {
    let stream = rig.standin.context().default_stream();
    let mut arena = Arena::build((rig.new)(&stream, Options::new()).unwrap(), &small(1)).unwrap();
    rig.add(&stream, &mut arena, 1);
    assert_eq!(arena.to_host().unwrap(), small(2));
}

fn a_forgotten_argument_still_orders_what_follows<M: GpuMemory>(rig: &Rig<M>) {
    let (writer, mut arena) = (rig.new_stream(), rig.build(&small(0)));
    let add_and_forget = |arena: &mut Arena<Rows, M>| {
        let argument = arena.on_mut(&writer).unwrap();
        rig.add_with(&writer, &argument, 1);
        std::mem::forget(argument);
    };
    add_and_forget(&mut arena);
    rig.sum(&rig.stream, &arena);
    rig.stream.synchronize().unwrap();
    assert_eq!(rig.sums(), [10]);

    add_and_forget(&mut arena);
    match arena.to_host() {
        Err(Error::Busy { .. }) => assert!(!rig.config.concurrent_managed_access),
        outcome => assert_eq!(outcome.unwrap(), small(2)),
    }
    add_and_forget(&mut arena);
    arena.rebuild(&small(9)).unwrap();
    assert_eq!(arena.to_host().unwrap(), small(9));

    let argument = arena.on(&writer).unwrap();
    rig.sum_with(&writer, &argument);
    std::mem::forget(argument);
    drop(arena);
    assert_eq!(rig.sums(), [90]);
}

/// Queues `body` with the root's address.
fn scribble<T: DeviceLayout, M: GpuMemory>(
    rig: &Rig<M>,
    arena: &mut Arena<T, M>,
    body: fn(&Launch, u64),
) {
    let kernel = rig.standin.kernel(&[8], move |launch| body(launch, launch.param(0)));
    let (stream, config) = (rig.new_stream(), LaunchConfig::for_num_elems(1));
    let root = arena.ptr_on_mut(&stream).unwrap();
    // SAFETY: the kernel takes an address, and the stand-in checks each access.
    unsafe { stream.launch_builder(&kernel).arg(&root).launch(config) }.unwrap();
    // Dropping the kernel would unload it before it has run.
    std::mem::forget(kernel);
}

fn a_root_that_a_kernel_wrote_is_read_again<M: GpuMemory>(rig: &Rig<M>) {
    let mut arena = rig.build(&small(1));
    scribble(rig, &mut arena, |launch, root| launch.write(root + 8, 1u64));
    rig.sum(&rig.stream, &arena);
    assert_eq!((rig.sums(), arena.to_host().unwrap()), (vec![3], vec![vec![1; 3]]));
}

fn what_a_kernel_broke_is_an_error_until_a_rebuild<M: GpuMemory>(rig: &Rig<M>) {
    let mut arena = rig.build(&small(1));
    arena.check().unwrap();
    scribble(rig, &mut arena, |launch, root| launch.write(root + 256 + 2 * 16 + 8, 8u64));
    for error in [arena.to_host().unwrap_err(), arena.check().unwrap_err()] {
        assert!(matches!(error, Error::Invalid { index: 2, .. }), "{error}");
    }
    arena.rebuild(&small(2)).unwrap();
    assert_eq!(arena.to_host().unwrap(), small(2));
}

fn an_arena_can_be_dropped_on_a_fresh_thread<M: GpuMemory>(rig: &Rig<M>) {
    let arena = rig.build(&small(1));
    rig.sum(&rig.new_stream(), &arena);
    std::thread::spawn(move || drop(arena)).join().unwrap();
    assert_eq!(rig.sums(), [10]);
}

fn a_stream_that_cannot_serve_is_refused<M: GpuMemory>(rig: &Rig<M>) {
    let foreign = StandIn::new(Config::default()).unwrap().context().default_stream();
    let message = rig.build(&small(1)).on(&foreign).unwrap_err().to_string();
    assert!(message.ends_with("use `copy_to`"), "{message}");
    let per_thread = rig.standin.context().per_thread_stream();
    let message = (rig.new)(&per_thread, Options::new()).unwrap_err().to_string();
    assert!(message.starts_with("the per-thread stream is another stream"), "{message}");
}

#[test]
fn a_device_build_returns_while_the_last_kernel_runs() {
    run(Config::default(), Device::with_options, |rig| {
        let mut arena = rig.build(&large(2 * MIB, 0));
        arena.rebuild(&large(2 * MIB, 1)).unwrap();
        arena.rebuild(&small(1)).unwrap();
        rig.standin.run_pending();
        rig.standin.reset_counts();
        rig.sum(&rig.stream, &arena);
        arena.rebuild(&large(2 * MIB, 2)).unwrap();
        assert_eq!(rig.standin.blocking_waits(), 0);
        assert!(arena.to_host().unwrap() == large(2 * MIB, 2));
        assert_eq!(rig.sums(), [10]);
    });
}

#[test]
fn dropping_a_device_arena_holds_up_neither_the_host_nor_its_stream() {
    run(Config::default(), Device::with_options, |rig| {
        let arena = rig.build(&small(1));
        let _memory = arena.memory().clone();
        rig.sum(&rig.new_stream(), &arena);
        drop(arena);
        assert_eq!([rig.standin.blocking_waits(), rig.standin.live(Kind::Device).count], [0, 0]);
        rig.stream.synchronize().unwrap();
        assert_eq!(rig.standin.pending(), 2, "the kernel and the free");
    });
}

#[test]
fn a_view_waits_for_its_own_arena_alone() {
    run(Config::default(), Pinned::with_options, |rig| {
        let (mut ours, mut theirs) = (rig.build(&small(1)), rig.build(&small(1)));
        rig.add(&rig.new_stream(), &mut theirs, 1);
        rig.add(&rig.stream, &mut ours, 1);
        assert_eq!(ours.view().unwrap().get(0).unwrap().as_slice(), [2; 3]);
        assert_eq!(rig.standin.pending(), 1);
    });
}
