//! Rebuilds that write a value while they measure it.

use std::collections::HashMap;
use std::convert::Infallible;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cunest::{Adapter, Arena, Columns, DeviceLayout, Error, ErrorKind, Host, Options, Plan, path};
use cunest_test_support::one_pass::{batch, gives_the_bytes_of_a_measured_rebuild};
use rayon::prelude::*;

const ROWS: usize = 5000;
const LEN: usize = 4000;

/// Makes its row with a function of its number, and of how often it has been asked before.
struct Maker<'m>(usize, AtomicUsize, &'m (dyn Fn(usize, usize) -> Vec<u8> + Sync));

#[derive(DeviceLayout)]
struct Made(#[layout(with = Making)] Maker<'static>);

struct Making;

impl Adapter<Maker<'static>> for Making {
    type Layout = Vec<u8>;
    type Error = Infallible;

    fn to_layout(Maker(number, calls, make): &Maker<'static>) -> Vec<u8> {
        make(*number, calls.fetch_add(1, Relaxed))
    }

    /// Its number is then the row's length.
    fn from_layout(row: Vec<u8>) -> Result<Maker<'static>, Infallible> {
        Ok(Maker(row.len(), 0.into(), &|_, _| Vec::new()))
    }
}

fn made(make: &'static (dyn Fn(usize, usize) -> Vec<u8> + Sync)) -> Vec<Made> {
    (0..ROWS).map(|number| Made(Maker(number, 0.into(), make))).collect()
}

fn arena_of_made() -> Arena<Vec<Made>, Host> {
    Arena::build(Host::new(), &made(&|_, _| vec![1; LEN])).unwrap()
}

fn lengths(arena: &Arena<Vec<Made>, Host>) -> Vec<usize> {
    arena.check().unwrap();
    arena.to_host().unwrap().iter().map(|made| made.0.0).collect()
}

fn on_threads<R: Send>(threads: usize, work: impl FnOnce() -> R + Send) -> R {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

#[test]
fn the_bytes_are_those_of_a_measured_rebuild_with_any_threads_and_guards() {
    for (threads, guard_bytes) in [(1, 0), (2, 8), (7, 0)] {
        let memory = Host::with_options(Options::new().guard_bytes(guard_bytes));
        on_threads(threads, || {
            gives_the_bytes_of_a_measured_rebuild(memory, |arena| {
                arena.as_bytes().unwrap().to_vec()
            })
        });
    }
}

#[test]
fn early_rows_are_written_before_late_ones_are_measured_and_none_is_written_twice() {
    static CALLS: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    let value = made(&|number, _| {
        CALLS.lock().unwrap().push(number);
        vec![2; LEN]
    });
    let mut arena = arena_of_made();
    on_threads(1, || arena.rebuild_in_one_pass(&value)).unwrap();
    let calls = CALLS.lock().unwrap();
    let last_of_early = calls.iter().rposition(|&number| number == 1000).unwrap();
    assert!(last_of_early < calls.iter().position(|&number| number == 2000).unwrap());
    assert!(value[1000..].iter().all(|made| made.0.1.load(Relaxed) == 2));
    assert_eq!(arena.pool_bytes(path!(Made.0)).unwrap()[..], vec![2; ROWS * LEN]);
}

#[test]
fn an_adapter_that_uses_every_thread_does_not_stall_it() {
    let value = made(&|_, _| (0..4).into_par_iter().flat_map_iter(|_| [3; LEN / 4]).collect());
    let mut arena = arena_of_made();
    on_threads(4, || arena.rebuild_in_one_pass(&value)).unwrap();
    assert_eq!(lengths(&arena), [LEN; ROWS]);
}

#[test]
fn a_changed_answer_or_a_panic_leaves_no_value_and_the_arena_can_be_rebuilt() {
    let mut arena = arena_of_made();
    let changing = made(&|number, calls| vec![1; LEN - usize::from(number == 3000 && calls > 0)]);
    assert!(matches!(arena.rebuild_in_one_pass(&changing), Err(Error::Changed { .. })));
    assert!(!arena.has_value());
    for calls_before in [0, 1] {
        static FAILS_AT: AtomicUsize = AtomicUsize::new(0);
        FAILS_AT.store(calls_before, Relaxed);
        arena.rebuild_in_one_pass(&made(&|_, _| vec![1; LEN])).unwrap();
        let failing = made(&|number, calls| {
            assert!(number != 3000 || calls != FAILS_AT.load(Relaxed), "the adapter's own");
            vec![1; LEN]
        });
        assert!(catch_unwind(AssertUnwindSafe(|| arena.rebuild_in_one_pass(&failing))).is_err());
        assert!(!arena.has_value());
    }
}

#[test]
fn parts_that_a_changed_answer_has_moved_are_written_again() {
    // The one large row is measured in passing, and again for the jobs that write it.
    let value = made(&|number, calls| match (number, calls) {
        (1000, 0) => vec![9; 600_000],
        (1000, _) => vec![9; 599_000],
        _ => vec![number as u8; LEN - 200],
    });
    let mut arena = arena_of_made();
    on_threads(1, || arena.rebuild_in_one_pass(&value)).unwrap();
    let mut wanted = [LEN - 200; ROWS];
    wanted[1000] = 599_000;
    assert_eq!(lengths(&arena), wanted);
    let (pool, end) = (arena.pool_bytes(path!(Made.0)).unwrap(), wanted.iter().sum::<usize>());
    assert!(pool[end - 1] == (ROWS - 1) as u8 && pool[end..].iter().all(|&byte| byte == 0));
}

#[test]
fn a_large_map_keeps_the_order_of_its_keys() {
    let map = |first: u32| {
        HashMap::<u32, Vec<u8>>::from_iter((first..5000).map(|key| (key, vec![key as u8; LEN])))
    };
    let mut arena = Arena::build(Host::new(), &map(0)).unwrap();
    arena.rebuild_in_one_pass(&map(70)).unwrap();
    arena.check().unwrap();
    assert!(arena.to_host().unwrap() == map(70));
}

#[test]
fn an_error_in_measuring_is_that_of_a_rebuild() {
    let mut value = batch(1, 5000, usize::MAX);
    let mut arena = Arena::build(Host::new(), &value).unwrap();
    value.events[4000].name = "a".repeat(70_000);
    let error = arena.rebuild_in_one_pass(&value).unwrap_err();
    assert_eq!(error.to_string(), Plan::of(&value).unwrap_err().to_string());
    assert!(!arena.has_value());
}

#[test]
fn columns_that_do_not_add_up_leave_the_old_value() {
    let rows = vec![vec![5u8; LEN]; ROWS];
    let mut arena = Arena::build(Host::new(), &rows).unwrap();
    let columns = Columns::<Vec<Vec<u8>>>::new().lengths(path!([]), &[2i32, -1]);
    let error = arena.rebuild_in_one_pass(&columns).unwrap_err();
    assert_eq!(error.to_string(), Plan::of(&columns).unwrap_err().to_string());
    assert!(arena.to_host().unwrap() == rows);
}

#[test]
fn the_margin_is_given_up_when_memory_is_short_and_when_asked() {
    let value = vec![vec![1u8; 1000]; 1000];
    let tight = Plan::of(&value).unwrap().size_bytes();
    let within = |bytes| {
        let mut arena = Arena::with_capacity(Host::with_options(Options::new().budget(bytes)), 0)?;
        arena.rebuild_in_one_pass(&value).map(|()| arena)
    };
    assert_eq!(within(tight + 4096).unwrap().size_bytes(), tight);
    assert_eq!(within(tight / 2).unwrap_err().kind(), ErrorKind::OutOfMemory);
    let mut arena = within(10 * tight).unwrap();
    assert!(arena.size_bytes() > tight + tight / 17);
    arena.shrink_to_fit().unwrap();
    assert_eq!((arena.capacity_bytes(), arena.to_host().unwrap()), (tight, value));

    arena.rebuild_in_one_pass(&vec![vec![1u8; 1000]]).unwrap();
    assert_eq!(arena.size_bytes(), tight);
    arena.shrink_to_fit().unwrap();
    assert_eq!(arena.capacity_bytes(), 512 + 1000);
}

#[test]
fn slices_of_references_and_columns_serve_too_and_room_outlasts_them() {
    let rows = vec![vec![5u8; LEN]; ROWS];
    let mut arena = Arena::build(Host::new(), &rows).unwrap();
    let references = Vec::from_iter(rows.iter().skip(9));
    arena.rebuild_in_one_pass(&references[..]).unwrap();
    assert!(arena.to_host().unwrap() == rows[9..]);

    let columns = Columns::<Vec<Vec<u8>>>::new().lengths(path!([]), &[2usize, 0]);
    arena.rebuild_in_one_pass(&columns.capacity(path!([]), 1000)).unwrap();
    assert_eq!(arena.to_host().unwrap(), [vec![0, 0], vec![]]);
    arena.rebuild_in_one_pass(&vec![vec![1]; 50]).unwrap();
    assert_eq!(arena.plan().unwrap().pools().last().unwrap().spare, 950);
}
