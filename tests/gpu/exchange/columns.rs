//! Arenas built from device buffers.

use cunest::flat::DeviceColumns;
use cunest::{Arena, DeviceLayout, Error, ErrorKind, GpuMemory, Pinned, path};
use fastrand::Rng;

use super::offsets;
use crate::jagged::fixture::{Fixture, Rows, seeded_rows};

#[derive(Debug, DeviceLayout, PartialEq)]
struct Event {
    id: u16,
    name: String,
    tracks: Vec<Track>,
    left_out: Vec<u8>,
}

#[derive(Debug, DeviceLayout, PartialEq)]
struct Track {
    charge: i8,
    #[layout(compact)]
    hits: Vec<f64>,
    #[layout(len(count: u8))]
    flags: Vec<u8>,
    left_out: u32,
}

fn events(count: u16) -> Vec<Event> {
    let rng = &mut Rng::with_seed(count.into());
    let track = |rng: &mut Rng| Track {
        charge: rng.i8(..),
        hits: (0..rng.usize(..9)).map(|_| rng.f64()).collect(),
        flags: (0..rng.usize(..3)).map(|_| rng.u8(..)).collect(),
        left_out: 0,
    };
    let event = |id| Event {
        id,
        name: "é".repeat(rng.usize(..3)),
        tracks: (0..rng.usize(..6)).map(|_| track(rng)).collect(),
        left_out: vec![],
    };
    (0..count).map(event).collect()
}

fn from_columns<M: GpuMemory>(rig: &Fixture, memory: M, events: &[Event]) -> Arena<Vec<Event>, M> {
    let tracks = || events.iter().flat_map(|event| &event.tracks);
    let ids = rig.upload(&Vec::from_iter(events.iter().map(|event| event.id)));
    let name_offsets = rig.upload(&offsets::<u32>(0, events.iter().map(|event| event.name.len())));
    let names = rig.upload(&Vec::from_iter(events.iter().flat_map(|event| event.name.bytes())));
    let track_offsets =
        rig.upload(&offsets::<i64>(0, events.iter().map(|event| event.tracks.len())));
    let charges = rig.upload(&Vec::from_iter(tracks().map(|track| track.charge)));
    let hit_offsets = rig.upload(&offsets::<i32>(0, tracks().map(|track| track.hits.len())));
    let hits = rig.upload(&Vec::from_iter(tracks().flat_map(|track| track.hits.clone())));
    let flag_offsets = rig.upload(&offsets::<u64>(0, tracks().map(|track| track.flags.len())));
    let flags = rig.upload(&Vec::from_iter(tracks().flat_map(|track| track.flags.clone())));
    let columns = DeviceColumns::<Vec<Event>>::new()
        .field(path!(Event.id), &ids)
        .offsets(path!(Event.name), &name_offsets)
        .values(path!(Event.name), &names)
        .offsets(path!(Event.tracks), &track_offsets)
        .field(path!(Event.tracks.charge), &charges)
        .offsets(path!(Event.tracks.hits), &hit_offsets)
        .values(path!(Event.tracks.hits), &hits)
        .offsets(path!(Event.tracks.flags), &flag_offsets)
        .values(path!(Event.tracks.flags), &flags);
    Arena::from_device_columns(memory, &columns).unwrap()
}

#[test]
fn nested_columns_give_the_value() {
    let Some(rig) = Fixture::new() else { return };
    for events in [0, 1, 7, 30_000].map(events) {
        let arena = from_columns(&rig, rig.device.clone(), &events);
        assert!(arena.to_host().unwrap() == events);
        assert!(arena.save_to_bytes().unwrap() == rig.arena(&events).save_to_bytes().unwrap());
        assert!(
            from_columns(&rig, Pinned::new(&rig.stream).unwrap(), &events).to_host().unwrap()
                == events
        );
    }
}

fn from_csr(
    rig: &Fixture,
    offsets: &[i32],
    values: &[i32],
) -> cunest::Result<Arena<Rows, cunest::Device>> {
    let (offsets, values) = (rig.upload(offsets), rig.upload(values));
    let columns = DeviceColumns::new().offsets(path!([]), &offsets).values(path!([]), &values);
    Arena::from_device_columns(rig.device.clone(), &columns)
}

#[test]
fn offsets_may_span_a_part_of_the_values() {
    let Some(mut rig) = Fixture::new() else { return };
    for (seed, before, after) in [(1, 0, 0), (2, 5, 0), (3, 0, 5)] {
        let rows = seeded_rows(seed);
        let values = [vec![-7; before], rows.concat(), vec![-7; after]].concat();
        let arena = from_csr(&rig, &offsets(before, rows.iter().map(Vec::len)), &values).unwrap();
        assert!(arena.to_host().unwrap() == rows);
        rig.agrees(arena.traverse(path!([]), &rig.scratch), &rows);
        match arena.read_pool(path!([])) {
            Ok(pool) => assert!(pool == rows.concat()),
            Err(error) => assert!(before > 0 && error.kind() == ErrorKind::NotFlat, "{error}"),
        }
        rig.scratch.reset().unwrap();
    }
}

#[test]
fn wrong_offsets_are_errors_that_name_their_row() {
    let Some(rig) = Fixture::new() else { return };
    for (offsets, reason) in [
        (&[0, 2, 1, 0][..], "the offsets fall from 2 to 1 at row 1"),
        (&[0, 1, 4], "3 values are given, but the offsets run to 4 at row 1"),
        (&[0, i32::MAX, 3], "run to 2147483647 at row 0"),
        (&[-1, 2], "row 0 has the negative offset -1"),
        (&[4], "run to 4"),
        (&[], "one more offset than there are rows"),
    ] {
        let error = from_csr(&rig, offsets, &[1, 2, 3]).unwrap_err();
        assert!(
            matches!(error, Error::Lengths { .. }) && error.to_string().contains(reason),
            "{error}"
        );
    }
}

#[test]
fn columns_that_do_not_fit_the_type_are_errors() {
    let Some(rig) = Fixture::new() else { return };
    let (one_row, bytes, charges) =
        (rig.upload(&[0u32, 300]), rig.upload(&[255u8; 300]), rig.upload(&[1i8, 2]));
    let tracks = |columns: DeviceColumns<'_, Vec<Track>>| {
        Arena::from_device_columns(rig.device.clone(), &columns).unwrap_err()
    };
    let flags = || {
        DeviceColumns::new()
            .offsets(path!(Track.flags), &one_row)
            .values(path!(Track.flags), &bytes)
    };
    assert!(matches!(tracks(flags()), Error::RowTooLong { len: 300, limit: 255, .. }));
    assert!(matches!(tracks(flags().field(path!(Track.charge), &charges)), Error::Lengths { .. }));
    assert!(matches!(tracks(flags().values(path!(Track.flags), &bytes)), Error::Path { .. }));
    assert!(matches!(
        tracks(DeviceColumns::new().values(path!(Track.flags), &bytes)),
        Error::Lengths { .. }
    ));

    let text =
        DeviceColumns::<Vec<String>>::new().offsets(path!([]), &one_row).values(path!([]), &bytes);
    let arena = Arena::from_device_columns(rig.device.clone(), &text).unwrap();
    assert_eq!(arena.to_host().unwrap_err().kind(), ErrorKind::InvalidData);
}

#[cfg(feature = "arrow")]
#[test]
fn a_device_arena_becomes_the_hosts_record_batch() {
    let Some(rig) = Fixture::new() else { return };
    let events = events(60_000);
    let expected = Arena::build(cunest::Host::new(), &events).unwrap().to_record_batch().unwrap();
    assert!(from_columns(&rig, rig.device.clone(), &events).to_record_batch().unwrap() == expected);
}
