//! Rows from keys and values in two buffers.

use std::fmt::Debug;

use cunest::cudarc::driver::DeviceRepr;
use cunest::jagged::Graph;
use cunest::rows::Integer;
use cunest::{Arena, Device, DeviceLayout, ErrorKind, GpuMemory, Memory, Pinned, Scratch, path};
use fastrand::Rng;

use crate::jagged::fixture::Fixture;

fn grouped<E: Clone>(rows: usize, keys: &[usize], values: &[E]) -> Vec<Vec<E>> {
    let mut grouped = vec![Vec::new(); rows];
    keys.iter().zip(values).for_each(|(&key, value)| grouped[key].push(value.clone()));
    grouped
}

/// Even keys, keys that crowd the first rows, and one key for all.
fn keys_of(rows: usize, count: usize) -> [Vec<usize>; 3] {
    let rng = &mut Rng::with_seed((rows + count) as u64);
    [1, 12, 0].map(|power| {
        Vec::from_iter(
            (0..count).map(|_| ((rng.f64().powi(power) * rows as f64) as usize).min(rows - 1)),
        )
    })
}

fn agrees<K, E>(
    rig: &Fixture,
    arena: &mut Arena<Vec<Vec<E>>, impl GpuMemory>,
    (rows, count): (usize, usize),
    value: fn(u32) -> E,
) where
    K: Integer + DeviceRepr + TryFrom<usize, Error: Debug>,
    E: DeviceLayout + DeviceRepr + Clone + PartialEq,
{
    let values = Vec::from_iter((0..count as u32).map(value));
    for keys in keys_of(rows, count) {
        let typed = Vec::from_iter(keys.iter().map(|&key| K::try_from(key).unwrap()));
        arena
            .rebuild_grouped(rows, &rig.upload(&typed), &rig.upload(&values), &rig.scratch)
            .unwrap();
        let wanted = grouped(rows, &keys, &values);
        assert!(arena.to_host().unwrap() == wanted, "{count} into {rows}");
        let flat =
            rig.stream.clone_dtoh(&arena.pool_bytes_on(path!([]), &rig.stream).unwrap()).unwrap();
        assert!(
            flat[size_of_val(&values[..])..].iter().all(|&byte| byte == 0),
            "{count} into {rows}"
        );
    }
}

fn empty<E: DeviceLayout>(rig: &Fixture) -> Arena<Vec<Vec<E>>, Device> {
    Arena::with_capacity(rig.device.clone(), 0).unwrap()
}

#[test]
fn any_number_of_values_is_grouped_stably_into_any_number_of_rows() {
    let Some(rig) = Fixture::new() else { return };
    let mut arena = empty(&rig);
    // Both ways to group, at the edges of a tile and of each digit.
    for shape in [
        (1, 0),
        (300, 0),
        (1, 5000),
        (256, 4097),
        (257, 4096),
        (257, 4097),
        (513, 30_000),
        (3000, 1),
        (1 << 18, 20_000),
        ((1 << 18) + 1, 9000),
        (7, 3),
    ] {
        agrees::<u32, u32>(&rig, &mut arena, shape, |nth| nth + 1);
    }
    arena.rebuild_grouped(0, &rig.upload::<u32>(&[]), &rig.upload(&[]), &rig.scratch).unwrap();
    assert!(arena.to_host().unwrap().is_empty());
}

#[test]
fn the_most_values_that_go_through_buckets_and_one_more() {
    let Some(rig) = Fixture::new() else { return };
    for count in [384 * 4096, 384 * 4096 + 1] {
        agrees::<u32, u32>(&rig, &mut empty(&rig), (1 << 17, count), |nth| nth);
    }
}

#[test]
fn keys_and_values_of_any_size_in_each_memory() {
    let Some(rig) = Fixture::new() else { return };
    let mut pinned = Arena::with_capacity(Pinned::new(&rig.stream).unwrap(), 0).unwrap();
    agrees::<i64, u64>(&rig, &mut empty(&rig), (300_000, 9000), |nth| u64::from(nth) << 31);
    for shape in [(200, 9000), (1000, 9000)] {
        agrees::<i64, [u8; 3]>(&rig, &mut empty(&rig), shape, |nth| {
            [nth as u8, (nth >> 8) as u8, 1]
        });
        agrees::<u16, [u64; 2]>(&rig, &mut empty(&rig), shape, |nth| [nth.into(), 2]);
        agrees::<i64, u64>(&rig, &mut pinned, shape, |nth| u64::from(nth) << 31);
    }
}

#[test]
fn values_need_only_their_own_alignment() {
    let Some(rig) = Fixture::new() else { return };
    let (bytes, keys) = (rig.upload(&Vec::from_iter(0..33u8)), rig.upload(&[1i64, 0]));
    let rest = bytes.slice(1..);
    // SAFETY: the view has 32 bytes, and any are valid.
    let values = unsafe { rest.transmute::<[u8; 16]>(2) }.unwrap();
    let mut arena = empty(&rig);
    arena.rebuild_grouped(2, &keys, &values, &rig.scratch).unwrap();
    assert!(arena.to_host().unwrap().concat().concat().into_iter().eq((17..33).chain(1..17)));
}

#[test]
fn a_key_with_no_row_is_an_error_of_every_read_until_the_next_value() {
    let Some(rig) = Fixture::new() else { return };
    let (mut arena, values) = (empty(&rig), rig.upload(&[5u64; 9000]));
    for (rows, bad) in [(0, 0), (200, 200), (200, -1), (1000, 1000), (1000, -1), (1000, 1 << 32)] {
        let mut keys = vec![0i64; 9000];
        (keys[4321], keys[4322], keys[8000]) = (bad, bad, bad);
        arena.rebuild_grouped(rows, &rig.upload(&keys), &values, &rig.scratch).unwrap();
        let message = format!(
            "`group` has no row for the key of element {}",
            if rows == 0 { 0 } else { 4321 }
        );
        for error in [arena.read_pool(path!([])).unwrap_err(), arena.to_host().unwrap_err()] {
            assert_eq!(
                (error.kind(), error.to_string()),
                (ErrorKind::NoSuchPlace, message.clone())
            );
        }
    }
    agrees::<i64, u64>(&rig, &mut arena, (1000, 10), u64::from);
}

#[test]
fn a_bad_key_that_nobody_saw_is_returned_once_after_later_groupings() {
    let Some(rig) = Fixture::new() else { return };
    let values = rig.upload(&[5u64; 3]);
    // The arena must grow for the second number of rows.
    for (later_rows, is_seen) in [(2, false), (1000, false), (2, true), (1000, true)] {
        let mut arena = empty(&rig);
        arena.rebuild_grouped(2, &rig.upload(&[0i64, 2, 1]), &values, &rig.scratch).unwrap();
        if is_seen {
            arena.check_overflow().unwrap_err();
        }
        for _ in 0..2 {
            arena
                .rebuild_grouped(later_rows, &rig.upload(&[1i64; 3]), &values, &rig.scratch)
                .unwrap();
        }
        let outcome = arena.check_overflow().map_err(|error| error.to_string());
        assert_eq!(
            outcome.err().as_deref(),
            (!is_seen).then_some("`group` has no row for the key of element 1")
        );
        assert!(arena.to_host().unwrap() == grouped(later_rows, &[1; 3], &[5; 3]));
    }
}

#[test]
fn a_loop_stops_allocating_and_is_replayed_in_a_graph() {
    let Some(rig) = Fixture::new() else { return };
    let stream = rig.stream.context().new_stream().unwrap();
    let device = Device::new(&stream).unwrap();
    let (buffers, mut scratch) = (Scratch::new(device.clone()), Scratch::new(device.clone()));
    let (mut keys, mut values) =
        (buffers.buffer::<u32>(9000).unwrap(), buffers.buffer::<u32>(9000).unwrap());
    let numbers = Vec::from_iter(0..9000u32);
    stream.memcpy_htod(&numbers, &mut values).unwrap();
    let (mut arena, mut allocations) =
        (Arena::with_capacity(device.clone(), 0).unwrap(), Vec::new());
    for rows in 600..610 {
        scratch.reset().unwrap();
        arena.rebuild_grouped(rows, &keys, &values, &scratch).unwrap();
        allocations.push(device.stats().driver_allocations);
    }
    assert_eq!(allocations[3], allocations[9]);
    assert_eq!(stream.clone_dtoh(&arena.pool_on(path!([]), &stream).unwrap()).unwrap(), numbers);

    let mut graph =
        Graph::capture(&stream, (arena, &mut keys, &values), |(arena, keys, values), capture| {
            let refusal = arena.rebuild_grouped(5000, &**keys, *values, capture).unwrap_err();
            assert_eq!(refusal.kind(), ErrorKind::Capture);
            arena.rebuild_grouped(700, &**keys, *values, capture)
        })
        .unwrap();
    for keys in keys_of(700, 9000) {
        let typed = Vec::from_iter(keys.iter().map(|&key| key as u32));
        stream.memcpy_htod(&typed, graph.resources_mut().1).unwrap();
        graph.replay().unwrap();
        assert!(graph.resources().0.to_host().unwrap() == grouped(700, &keys, &numbers));
    }
}
