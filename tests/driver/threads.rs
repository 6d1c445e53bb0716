//! Builds among other threads, rayon tasks and adapters that misbehave: none may hang.

use std::convert::Infallible;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use cunest::{Adapter, Arena, DeviceLayout, Error, GpuMemory};
use cunest_standin::Kind;
use rayon::prelude::*;

use crate::rig::{MIB, Rig, large, small};

on_each_kind!(
    eight_threads_share_a_handle,
    eight_threads_read_one_arena,
    builds_start_inside_rayon_tasks,
    an_adapter_can_call_rayon,
    an_adapter_can_panic_part_way,
);

/// Runs `test` in a pool with more threads than waves are packed at once. A hang ends the process.
fn in_a_pool(test: impl FnOnce() + Send) {
    let (_running, ended) = channel::<()>();
    let name = std::thread::current().name().map(str::to_owned);
    std::thread::spawn(move || {
        if ended.recv_timeout(Duration::from_secs(120)) == Err(RecvTimeoutError::Timeout) {
            let message = format!("{name:?} hangs\n");
            // The harness would capture `eprintln!`.
            let _ = std::io::Write::write_all(&mut std::io::stderr(), message.as_bytes());
            std::process::abort();
        }
    });
    rayon::ThreadPoolBuilder::new().num_threads(6).build().unwrap().install(test);
}

fn on_eight_threads(work: impl Fn(i32) + Sync) {
    let work = &work;
    in_a_pool(|| {
        std::thread::scope(|scope| (0..8).for_each(|n| drop(scope.spawn(move || work(n)))));
    });
}

/// On `Device`, enough for several waves.
fn value_bytes<M: GpuMemory>(rig: &Rig<M>) -> usize {
    if rig.kind() == Kind::Device { 7 * MIB } else { MIB }
}

fn build_and_read<M: GpuMemory>(rig: &Rig<M>, memory: &M, seed: i32) {
    let (rows, stream) = (large(value_bytes(rig), seed), rig.new_stream());
    let mut arena = Arena::build(memory.clone(), &rows).unwrap();
    assert!(arena.to_host().unwrap() == rows);
    arena.rebuild(&small(seed)).unwrap();
    rig.add(&stream, &mut arena, 1);
    assert_eq!(arena.to_host().unwrap(), small(seed + 1));
}

fn eight_threads_share_a_handle<M: GpuMemory>(rig: &Rig<M>) {
    let memory = rig.memory();
    on_eight_threads(|seed| build_and_read(rig, &memory, seed));
    assert_eq!(memory.stats().live_bytes, 0);
    assert!(rig.standin.live(Kind::Pinned).peak_bytes <= 64 * MIB);
}

fn eight_threads_read_one_arena<M: GpuMemory>(rig: &Rig<M>) {
    let mut arena = rig.build(&small(1));
    on_eight_threads(|_| {
        let stream = rig.new_stream();
        (0..10).for_each(|_| rig.sum(&stream, &arena));
        if rig.config.concurrent_managed_access || rig.kind() != Kind::Managed {
            assert_eq!(arena.to_host().unwrap(), small(1));
        }
    });
    arena.rebuild(&small(2)).unwrap();
    assert_eq!(rig.sums(), [10; 80]);
}

fn builds_start_inside_rayon_tasks<M: GpuMemory>(rig: &Rig<M>) {
    let memory = rig.memory();
    in_a_pool(|| (0..8).into_par_iter().for_each(|seed| build_and_read(rig, &memory, seed)));
}

#[derive(Clone, DeviceLayout, PartialEq)]
struct Row {
    #[layout(with = Troublesome)]
    id: i32,
    values: Vec<i32>,
}

/// It has no rows, so it runs only while writing.
struct Troublesome;

impl Adapter<i32> for Troublesome {
    type Layout = i32;
    type Error = Infallible;

    fn to_layout(id: &i32) -> i32 {
        if *id < 0 {
            std::panic::resume_unwind(Box::new("a negative id"));
        }
        (0..16).into_par_iter().with_max_len(1).map(|_| *id).max().unwrap()
    }

    fn from_layout(id: i32) -> Result<i32, Infallible> {
        Ok(id)
    }
}

fn adapted_rows<M: GpuMemory>(rig: &Rig<M>) -> Vec<Row> {
    large(value_bytes(rig), 0).into_iter().map(|values| Row { id: values[0], values }).collect()
}

fn an_adapter_can_call_rayon<M: GpuMemory>(rig: &Rig<M>) {
    let (memory, rows) = (rig.memory(), adapted_rows(rig));
    let build =
        |_| assert!(Arena::build(memory.clone(), &rows).unwrap().to_host().unwrap() == rows);
    in_a_pool(|| (0..4).into_par_iter().for_each(build));
}

fn an_adapter_can_panic_part_way<M: GpuMemory>(rig: &Rig<M>) {
    let good = adapted_rows(rig);
    let mut arena = Arena::build(rig.memory(), &good).unwrap();
    in_a_pool(|| {
        for index in [0, good.len() / 2, good.len() - 1] {
            let mut bad = good.clone();
            bad[index].id = -1;
            let panic = catch_unwind(AssertUnwindSafe(|| arena.rebuild(&bad))).unwrap_err();
            assert_eq!(panic.downcast_ref(), Some(&"a negative id"));
            assert!(matches!(arena.on(&rig.stream), Err(Error::NoValue)));
            arena.rebuild(&good).unwrap();
            assert!(arena.to_host().unwrap() == good);
        }
    });
}
