//! Tests that take seconds or gigabytes.

use cunest::cudarc::driver::PushKernelArg;
use cunest::{Arena, Device, Error, GpuMemory, Memory, Options, Scratch, path};

use crate::patch::agree_with_kernels;
use crate::rig::{GRID, Rig, SLACK_BYTES, Stream, Total, fetch, filled, free_bytes};
use cunest_test_support::kernels::basic::{Huge, Rows};
use cunest_test_support::patches::Run;
use cunest_test_support::patches::world::{Bare, Wide};
use cunest_test_support::rig::{Card, Use};
use cunest_test_support::rows::{Bench, value};

const STREAMS: usize = 8;

on_each_kind!(a_row_can_pass_32_bits, random_shapes_on_many_streams_leave_nothing_behind);

fn a_row_can_pass_32_bits<M: GpuMemory>(rig: &Rig<M>) {
    let mut value = Huge { big: vec![0; (1 << 32) + 1], tail: vec![22, 33] };
    value.big[1 << 32] = 11;
    let arena = Arena::build(rig.memory(), &value).unwrap();
    let mut seen = Total::new(&rig.stream);
    launch!(rig, rig.stream, "read_far_end", &arena.on(&rig.stream).unwrap(), &mut seen.0);
    assert_eq!(seen.get(), 11_22_33);
    assert!(arena.to_host().unwrap() == value);
}

#[test]
fn a_vast_row_is_worked_on_in_longer_chunks() {
    let Some(card) = Card::take(Use::Shared) else { return };
    let bench = Bench::new(Device::new(card.stream()).unwrap());
    let (mut row, high) = (vec![1u32; 17_000_001], [9, 8, 7, 6]);
    for (place, number) in [17_000_000, 0, 2304, 9_999_999].into_iter().zip(high) {
        row[place] = number;
    }
    let arena = bench.arena(&vec![row]);
    let rows = arena.rows(path!([]), &bench.0).unwrap();
    assert_eq!(value(rows.sum()), [17_000_001 + 8 + 7 + 6 + 5]);
    assert_eq!(value(rows.top_k::<u32>(4)), [high]);
    assert_eq!(value(rows.filter::<u32>(2..)), [[8, 7, 6, 9]]);
}

fn random_shapes_on_many_streams_leave_nothing_behind<M: GpuMemory>(rig: &Rig<M>) {
    let streams: Vec<Stream> = (0..STREAMS).map(|_| rig.new_stream()).collect();
    let free_after = |rounds: usize| {
        let shared = rig.memory();
        std::thread::scope(|scope| {
            for (index, stream) in streams.iter().enumerate() {
                let own = || rig.memory_on(stream, Options::new());
                let (memory, streams) =
                    (if index % 2 == 0 { shared.clone() } else { own() }, &streams);
                scope.spawn(move || run_rounds(rig, memory, streams, index, rounds / STREAMS));
            }
        });
        assert_eq!(shared.stats().live_bytes, 0);
        drop(shared);
        free_bytes(&rig.stream)
    };
    // The first rounds make the driver load kernels and set up its streams.
    let (before, after) = (free_after(400), free_after(10_000));
    assert!(after + SLACK_BYTES >= before, "{before} bytes were free, and now {after} are");
}

fn run_rounds<M: GpuMemory>(
    rig: &Rig<M>,
    memory: M,
    streams: &[Stream],
    index: usize,
    rounds: usize,
) {
    let (own, mut random) = (&streams[index], fastrand::Rng::with_seed(index as u64));
    let mut scratch = Scratch::new(memory.clone());
    scratch.set_stream(own).unwrap();
    let (mut arena, mut back) = (Arena::with_capacity(memory.clone(), 0).unwrap(), Rows::new());
    for round in 0..rounds {
        let most_rows = if round % 100 == 7 { 60_000 } else { 300 };
        let mut rows: Rows = (0..random.usize(..most_rows))
            .map(|_| (0..random.usize(..30)).map(|_| random.i32(-1000..1000)).collect())
            .collect();
        match random.u8(..50) {
            0 => arena = Arena::build(memory.clone(), &rows).unwrap(),
            _ => arena.rebuild(&rows).unwrap(),
        }
        let (other, amount) = (&streams[random.usize(..STREAMS)], random.i32(1..100));
        launch!(rig, other, "add", &arena.on_mut(other).unwrap(), &amount);
        let mut total = scratch.buffer::<i64>(1).unwrap();
        launch!(rig, own, "sum", &arena.on(own).unwrap(), &mut total);

        rows.iter_mut().flatten().for_each(|value| *value += amount);
        let expected: i64 = rows.iter().flatten().map(|&value| i64::from(value)).sum();
        assert_eq!(fetch(own, &total), [expected], "round {round} on stream {index}");
        arena.to_host_into(&mut back).unwrap();
        assert!(back == rows, "round {round} on stream {index}");
        scratch.reset().unwrap();
    }
}

#[test]
fn more_than_the_card_has_is_an_error_and_a_trim_gives_all_back() {
    let Some(rig) = Rig::new(Device::with_options) else { return };
    let memory = rig.memory();
    let mut arena = Arena::build(memory.clone(), &filled(3, 1)).unwrap();
    let error = arena.reserve_bytes(1 << 40).unwrap_err();
    let Error::OutOfMemory { requested, free: Some(_), held, .. } = error else {
        panic!("{error}")
    };
    assert_eq!((requested, held), (1 << 40, arena.capacity_bytes()));
    assert_eq!(rig.sum(&rig.stream, &arena).get(), 30);
    drop(arena);

    memory.trim().unwrap();
    let before = free_bytes(&rig.stream);
    drop(Scratch::with_capacity(memory.clone(), 1 << 30).unwrap());
    memory.trim().unwrap();
    assert!(free_bytes(&rig.stream) + SLACK_BYTES >= before);
}

/// Half the threads make a handle for each arena, and drop it with the arena's free still queued.
fn churn(rig: &Rig<Device>, kept: Option<Device>, rounds: usize) {
    let streams: Vec<Stream> = (0..STREAMS).map(|_| rig.new_stream()).collect();
    let (add, rows, expected) = (rig.kernel("add"), filled(2, 1), filled(2, 2));
    let work = |index: usize| {
        let own = &streams[index];
        for other in streams.iter().cycle().skip(index).take(rounds / STREAMS) {
            let shared = kept.clone().filter(|_| index.is_multiple_of(2));
            let memory = shared.unwrap_or_else(|| Device::new(own).unwrap());
            let mut arena = Arena::build(memory, &rows).unwrap();
            let root = arena.on_mut(other).unwrap();
            // SAFETY: the kernel takes this root and a number.
            unsafe { other.launch_builder(&add).arg(&root).arg(&1).launch(GRID) }.unwrap();
            drop(root);
            own.synchronize().unwrap();
            assert_eq!(arena.to_host().unwrap(), expected);
        }
    };
    std::thread::scope(|scope| (0..STREAMS).for_each(|index| _ = scope.spawn(move || work(index))));
}

#[test]
fn handles_churn_on_many_threads_with_no_stall() {
    let Some(rig) = Rig::new(Device::with_options) else { return };
    churn(&rig, Some(rig.memory()), 200_000);
}

#[test]
fn handles_churn_with_none_kept_so_that_the_pool_is_often_emptied() {
    let Some(rig) = Rig::new(Device::with_options) else { return };
    churn(&rig, None, 4000);
}

#[test]
fn a_hundred_thousand_random_patches_agree_with_a_rust_value() {
    let run = |seed: u64| {
        let (ballast, headroom) =
            [(9000, None), (0, None), (0, Some(1.0)), (9000, None)][seed as usize % 4];
        let run = Run { seed, rounds: 12_500, ballast, headroom };
        match seed {
            1 => agree_with_kernels::<Bare, _>(Device::new, run),
            _ => agree_with_kernels::<Wide, _>(Device::new, run),
        }
        .inspect(|seen| assert!(seen.allocations > 100, "{seen:?}"));
    };
    std::thread::scope(|scope| (0..8).for_each(|seed| _ = scope.spawn(move || run(seed))));
}
