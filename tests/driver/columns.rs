//! What building from flat data uploads, counted by the stand-in driver.

use cunest::{Arena, Columns, Device, Managed, Memory, Pinned, Source, path};
use cunest_standin::{Config, StandIn};

/// The root, its padding up to the first pool, and that pool's padding up to the next.
const ROOT_AND_PADDING: usize = 512;

/// Builds on the device, and gives the value read back and the bytes that were uploaded.
fn uploaded<S: Source>(flat: &S) -> Option<(S::Root, usize)> {
    let standin = StandIn::new(Config::default())?;
    let stream = standin.context().new_stream().unwrap();
    let arena = Arena::build(Device::new(&stream).unwrap(), flat).unwrap();
    arena.check().unwrap();
    let outcome = (arena.to_host().unwrap(), standin.bytes_uploaded());
    drop((arena, stream));
    standin.assert_clean();
    Some(outcome)
}

#[test]
fn lengths_alone_upload_no_values() {
    for lengths in [vec![2, 0, 3], vec![1_000_000, 0, 1], vec![100; 20_000]] {
        let flat = Columns::<Vec<Vec<i32>>>::new().lengths(path!([]), &lengths);
        let Some((rows, bytes)) = uploaded(&flat) else { return };
        assert!(rows.iter().zip(&lengths).all(|(row, &len)| *row == vec![0; len]));
        assert_eq!(rows.len(), lengths.len());
        // The root, its padding and the descriptors lie before the values.
        let values = cunest::Plan::of(&flat).unwrap().pools().last().unwrap();
        assert!((16 * lengths.len()..=values.offset).contains(&bytes), "{bytes} bytes");
    }
}

#[test]
fn a_pool_of_zeros_between_two_others_is_not_uploaded() {
    type Row = (Vec<u8>, Vec<u8>, Vec<u8>);
    let flat = Columns::<Row>::new()
        .values(path!(Row.0), &[1])
        .lengths(path!(Row.1), &[300_000])
        .values(path!(Row.2), &[2]);
    let Some((row, bytes)) = uploaded(&flat) else { return };
    assert!(row == (vec![1], vec![0; 300_000], vec![2]));
    assert!(bytes <= ROOT_AND_PADDING + 256, "{bytes} bytes");
}

#[test]
fn only_what_sliced_offsets_span_is_uploaded() {
    let values: Vec<i32> = (0..100_000).collect();
    let flat = Columns::<Vec<Vec<i32>>>::new()
        .offsets(path!([]), &[50_000, 50_001, 50_003])
        .values(path!([]), &values);
    let Some((rows, bytes)) = uploaded(&flat) else { return };
    assert_eq!(rows, [vec![50_000], vec![50_001, 50_002]]);
    assert!(bytes <= ROOT_AND_PADDING + 3 * 4, "{bytes} bytes");
}

#[cfg(feature = "arrow")]
#[test]
fn only_the_slice_of_an_arrow_array_is_uploaded() {
    use arrow_array::{ListArray, types::Int32Type};
    let rows = (0..10_000).map(|row| (row != 3).then_some([Some(row)]));
    let sliced = ListArray::from_iter_primitive::<Int32Type, _, _>(rows).slice(3, 2);
    let table = cunest::arrow::Table::<Option<Vec<i32>>>::new(&sliced);
    let Some((rows, bytes)) = uploaded(&table) else { return };
    assert_eq!(rows, [None, Some(vec![4])]);
    assert!(bytes <= ROOT_AND_PADDING + 4, "{bytes} bytes");
}

#[test]
fn filled_rows_reach_each_kind_of_memory() {
    fn check(memory: impl Memory) {
        let lengths = [&[7; 5000][..], &[0, 700_000, 3]].concat();
        let flat = Columns::<Vec<Vec<usize>>>::new()
            .lengths(path!([]), &lengths)
            .rows_with(path!([]), |row, elements| *elements.last_mut().unwrap() = row + 1);
        let mut arena = Arena::build(memory, &flat).unwrap();
        // The second upload goes through the pinned ring.
        arena.rebuild(&flat).unwrap();
        let rows = arena.to_host().unwrap();
        assert!(rows.iter().map(Vec::len).eq(lengths.iter().copied()));
        for (row, elements) in rows.iter().enumerate().filter(|(_, row)| !row.is_empty()) {
            assert!(elements.split_last() == Some((&(row + 1), &vec![0; elements.len() - 1])));
        }
    }
    let Some(standin) = StandIn::new(Config::default()) else { return };
    let stream = standin.context().new_stream().unwrap();
    check(Device::new(&stream).unwrap());
    check(Pinned::new(&stream).unwrap());
    check(Managed::new(&stream).unwrap());
    drop(stream);
    standin.assert_clean();
}

#[test]
fn bad_offsets_make_no_driver_call() {
    let Some(standin) = StandIn::new(Config::default()) else { return };
    let device = Device::new(&standin.context().new_stream().unwrap()).unwrap();
    let mut arena = Arena::build(device, &vec![vec![1u8]]).unwrap();
    standin.reset_counts();
    let flat = Columns::new().offsets(path!([]), &[0, 2]).values(path!([]), &[1]);
    let message = arena.rebuild(&flat).unwrap_err().to_string();
    assert_eq!(message, "`Vec<u8>[]`: 1 values are given, but the offsets run to 2");
    assert_eq!(standin.total_calls(), 0);
    assert_eq!(arena.to_host().unwrap(), [[1]]);
}

#[cfg(feature = "arrow")]
#[test]
fn a_large_column_keeps_the_download_and_outlives_the_arena() {
    fn shares<T: cunest::DeviceLayout>(rows: Vec<T>) -> Option<bool> {
        let standin = StandIn::new(Config::default())?;
        let arena =
            Arena::build(Device::new(&standin.context().default_stream()).unwrap(), &rows).unwrap();
        let (batch, bytes) = (arena.to_record_batch().unwrap(), arena.size_bytes());
        drop(arena);
        standin.assert_clean();
        assert!(
            batch == Arena::build(cunest::Host::new(), &rows).unwrap().to_record_batch().unwrap()
        );
        Some(batch.get_array_memory_size() >= bytes)
    }
    let lengths = || (0..100i32).map(|len| 0..len);
    let Some(floats) =
        shares(lengths().map(|row| row.map(|x| [x as f32, 0.5]).collect::<Vec<_>>()).collect())
    else {
        return;
    };
    assert!(floats);
    assert_eq!(
        shares(lengths().map(|row| row.map(|x| (i128::from(x),)).collect::<Vec<_>>()).collect()),
        Some(true)
    );
    assert_eq!(shares(lengths().map(|row| "é".repeat(row.len())).collect()), Some(true));
    assert_eq!(
        shares(lengths().map(|row| row.map(|x| (x, 1u8)).collect::<Vec<_>>()).collect()),
        Some(false)
    );
    assert_eq!(shares(vec![vec![7u8]; 1000]), Some(false));
}
