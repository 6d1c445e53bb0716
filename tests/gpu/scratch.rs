//! Scratch buffers in launches and in cudarc's copies.

use cunest::{Arena, Device, Fill, GpuMemory, Options, Pinned, Scratch};

use crate::rig::{Rig, fetch};

on_each_kind!(
    buffers_are_arguments_and_copy_ends,
    a_reset_is_ordered_on_the_stream,
    a_new_stream_waits_for_the_old,
    poison_shows_what_was_not_written,
);

fn buffers_are_arguments_and_copy_ends<M: GpuMemory>(rig: &Rig<M>) {
    let (stream, mut scratch) = (&rig.stream, Scratch::new(rig.memory()));
    let arena = Arena::build(rig.memory(), &vec![vec![0; 3], vec![], vec![0; 5]]).unwrap();
    for copier in [stream.clone(), rig.new_stream(), stream.clone()] {
        let mut lengths = scratch.buffer::<i32>(3).unwrap();
        launch!(rig, stream, "row_lengths", &arena.on(stream).unwrap(), &mut lengths);
        // The scratch must grow for this one, with `lengths` alive.
        let large = scratch.buffer::<i32>(100_000).unwrap();
        let mut sums = scratch.buffer::<i32>(3).unwrap();
        copier.memcpy_htod(&[10, 20, 30], &mut sums).unwrap();
        launch!(rig, stream, "accumulate", &lengths, &mut sums, &3);
        copier.memcpy_dtod(&sums, &mut lengths).unwrap();
        assert_eq!(fetch(&copier, &lengths), [13, 20, 35]);
        assert!(fetch(&copier, &large) == vec![0; 100_000]);
        scratch.reset().unwrap();
    }
}

fn a_reset_is_ordered_on_the_stream<M: GpuMemory>(rig: &Rig<M>) {
    let (stream, mut scratch) = (&rig.stream, Scratch::new(rig.memory()));
    let mut total = stream.alloc_zeros::<i32>(2).unwrap();
    let mut first = scratch.buffer::<i32>(2).unwrap();
    stream.memcpy_htod(&[5, 6], &mut first).unwrap();
    rig.stall(stream);
    launch!(rig, stream, "accumulate", &first, &mut total, &2);
    scratch.reset().unwrap();
    let second = scratch.buffer::<i32>(2).unwrap();
    assert_eq!([fetch(stream, &second), fetch(stream, &total)], [[0, 0], [5, 6]]);
}

fn a_new_stream_waits_for_the_old<M: GpuMemory>(rig: &Rig<M>) {
    let (old, new, mut scratch) = (&rig.stream, rig.new_stream(), Scratch::new(rig.memory()));
    let sevens = old.clone_htod(&[7; 2]).unwrap();
    let mut first = scratch.buffer::<i32>(2).unwrap();
    rig.stall(old);
    launch!(rig, old, "accumulate", &sevens, &mut first, &2);
    std::thread::spawn(move || {
        scratch.set_stream(&new).unwrap();
        scratch.reset().unwrap();
        let second = scratch.buffer::<i32>(2).unwrap();
        new.context().synchronize().unwrap();
        assert_eq!(fetch(&new, &second), [0, 0]);
    })
    .join()
    .unwrap();
}

fn poison_shows_what_was_not_written<M: GpuMemory>(rig: &Rig<M>) {
    let scratch = Scratch::new(rig.memory_on(&rig.stream, Options::new().fill(Fill::Poison)));
    assert!(fetch(&rig.stream, &scratch.buffer::<f32>(1).unwrap())[0].is_nan());
}

#[test]
fn a_pinned_buffer_is_the_host_end_of_a_copy() {
    let Some(rig) = Rig::new(Device::with_options) else { return };
    let stream = &rig.stream;
    let (host, card) = (Scratch::new(Pinned::new(stream).unwrap()), Scratch::new(rig.memory()));
    let (mut near, mut far) = (host.buffer::<i32>(2).unwrap(), card.buffer::<i32>(2).unwrap());
    near.as_mut_slice().unwrap().copy_from_slice(&[1, 2]);
    rig.stall(stream);
    stream.memcpy_htod(&near, &mut far).unwrap();
    launch!(rig, stream, "accumulate", &near, &mut far, &2);
    stream.memcpy_dtoh(&far, &mut near).unwrap();
    assert_eq!(near.as_slice().unwrap(), [2, 4]);
}
