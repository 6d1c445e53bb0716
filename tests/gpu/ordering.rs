//! Races that a slow kernel would expose.

use cunest::{Arena, GpuMemory};

use crate::rig::{Rig, filled};

on_each_kind!(
    staging_is_not_reused_early,
    a_free_does_not_race_a_reader,
    a_rebuild_does_not_race_a_reader,
    launches_on_other_streams_take_turns,
    a_forgotten_argument_still_orders_what_follows,
    the_default_stream_works_like_any_other,
);

fn staging_is_not_reused_early<M: GpuMemory>(rig: &Rig<M>) {
    // One wave, and then many.
    for rows in [100, 100_000] {
        let (ones, twos) = (filled(rows, 1), filled(rows, 2));
        let mut arena = Arena::build(rig.memory(), &twos).unwrap();
        arena.rebuild(&twos).unwrap();
        rig.stall(&rig.stream);
        arena.rebuild(&ones).unwrap();
        let between = rig.sum(&rig.stream, &arena);
        arena.rebuild(&twos).unwrap();
        let after = rig.sum(&rig.stream, &arena);
        assert_eq!([between.get(), after.get()], [10 * rows as i64, 20 * rows as i64]);
    }
}

fn a_free_does_not_race_a_reader<M: GpuMemory>(rig: &Rig<M>) {
    let (memory, reader) = (rig.memory(), rig.new_stream());
    // Pinning can wait for the card, so the handle gets its staging first.
    (0..2).for_each(|_| drop(Arena::build(memory.clone(), &filled(1000, 0)).unwrap()));
    let first = Arena::build(memory.clone(), &filled(1000, 1)).unwrap();
    rig.stall(&reader);
    let seen = rig.sum(&reader, &first);
    drop(first);
    let second = Arena::build(memory, &filled(1000, 2)).unwrap();
    assert_eq!([rig.sum(&rig.stream, &second).get(), seen.get()], [20_000, 10_000]);
}

fn a_rebuild_does_not_race_a_reader<M: GpuMemory>(rig: &Rig<M>) {
    let (slow, fast) = (rig.new_stream(), rig.new_stream());
    let mut arena = Arena::build(rig.memory(), &filled(1000, 0)).unwrap();
    arena.rebuild(&filled(1000, 1)).unwrap();
    rig.stall(&slow);
    let seen = [rig.sum(&slow, &arena), rig.sum(&fast, &arena)];
    arena.rebuild(&filled(1000, 2)).unwrap();
    assert_eq!(seen.map(|total| total.get()), [10_000; 2]);
}

fn launches_on_other_streams_take_turns<M: GpuMemory>(rig: &Rig<M>) {
    let [first, second, third] = [(); 3].map(|()| rig.new_stream());
    let mut arena = Arena::build(rig.memory(), &filled(1000, 0)).unwrap();
    rig.stall(&first);
    launch!(rig, first, "add", &arena.on_mut(&first).unwrap(), &1);
    rig.stall(&second);
    let seen = rig.sum(&second, &arena);
    launch!(rig, third, "add", &arena.on_mut(&third).unwrap(), &1);
    assert!(arena.to_host().unwrap() == filled(1000, 2));
    assert_eq!(seen.get(), 10_000);
}

fn a_forgotten_argument_still_orders_what_follows<M: GpuMemory>(rig: &Rig<M>) {
    let (writer, mut arena) =
        (rig.new_stream(), Arena::build(rig.memory(), &filled(1000, 0)).unwrap());
    rig.stall(&writer);
    let argument = arena.on_mut(&writer).unwrap();
    launch!(rig, writer, "add", &argument, &1);
    std::mem::forget(argument);
    assert_eq!(rig.sum(&rig.stream, &arena).get(), 10_000);
}

fn the_default_stream_works_like_any_other<M: GpuMemory>(rig: &Rig<M>) {
    let stream = rig.stream.context().default_stream();
    let memory = rig.memory_on(&stream, cunest::Options::new());
    let mut arena = Arena::build(memory, &filled(1000, 0)).unwrap();
    rig.stall(&stream);
    launch!(rig, stream, "add", &arena.on_mut(&stream).unwrap(), &1);
    launch!(rig, rig.stream, "add", &arena.on_mut(&rig.stream).unwrap(), &2);
    assert!(arena.to_host().unwrap() == filled(1000, 3));
}
