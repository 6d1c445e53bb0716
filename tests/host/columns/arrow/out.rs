//! Arenas as record batches.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Debug;
use std::num::NonZero;
use std::time::Duration;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, RecordBatch};
use arrow_schema::DataType;
use cunest::arrow::Table;
use cunest::{Arena, DeviceLayout, Host, Options, Patch, place};
use cunest_example_support::parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use cunest_example_support::parquet::basic::Compression;
use cunest_test_support::examples::events::written;
use fastrand::Rng;

fn batch<T: DeviceLayout>(rows: &Vec<T>) -> cunest::Result<RecordBatch> {
    Arena::build(Host::new(), rows)?.to_record_batch()
}

fn read<T: DeviceLayout>(batches: &[RecordBatch]) -> Vec<T> {
    Arena::build(Host::new(), &Table::<T>::new(batches)).unwrap().to_host().unwrap()
}

#[track_caller]
fn reads_back<T: DeviceLayout + PartialEq + Debug>(rows: Vec<T>) {
    for options in [Options::new(), Options::new().guard_bytes(8)] {
        let batch =
            Arena::build(Host::with_options(options), &rows).unwrap().to_record_batch().unwrap();
        batch.columns().iter().for_each(|column| column.to_data().validate_full().unwrap());
        assert!(read::<T>(&[batch]) == rows);
    }
}

#[derive(Clone, Copy, Debug, DeviceLayout, PartialEq)]
enum Sign {
    Minus = -1,
    Plus = 7,
}

#[derive(Clone, Debug, DeviceLayout, PartialEq)]
struct Hit {
    point: [f32; 3],
    is_good: bool,
    sign: Option<Sign>,
}

#[derive(Clone, Debug, DeviceLayout, PartialEq)]
struct Event {
    #[layout(rename = "number")]
    id: u64,
    name: Option<String>,
    hits: Vec<Hit>,
    #[layout(compact)]
    compact: Vec<Vec<i16>>,
    #[layout(align = 64)]
    aligned: Vec<Option<f64>>,
    #[layout(len(count: u8))]
    counted: Vec<u8>,
    boxed: Option<Box<(NonZero<u8>, Vec<String>)>>,
    lanes: Option<[Vec<i8>; 2]>,
    map: BTreeMap<String, Vec<u32>>,
    set: HashSet<i64>,
    #[layout(pod)]
    opaque: [u16; 3],
    wide: i128,
    time: Duration,
}

fn some<T, C: FromIterator<T>>(rng: &mut Rng, mut item: impl FnMut(&mut Rng) -> T) -> C {
    (0..rng.usize(..4)).map(|_| item(rng)).collect()
}

fn event(rng: &mut Rng) -> Event {
    let text = |rng: &mut Rng| -> String { some(rng, |rng| rng.char('a'..='ж')) };
    let hit = |rng: &mut Rng| Hit {
        point: [rng.f32(), rng.f32(), rng.f32()],
        is_good: rng.bool(),
        sign: [None, Some(Sign::Minus), Some(Sign::Plus)][rng.usize(..3)],
    };
    Event {
        id: rng.u64(..),
        name: rng.bool().then(|| text(rng)),
        hits: some(rng, hit),
        compact: some(rng, |rng| some(rng, |rng| rng.i16(..))),
        aligned: some(rng, |rng| rng.bool().then(|| rng.f64())),
        counted: some(rng, |rng| rng.u8(..)),
        boxed: rng.bool().then(|| Box::new((NonZero::new(rng.u8(1..)).unwrap(), some(rng, text)))),
        lanes: rng.bool().then(|| [0; 2].map(|_| some(rng, |rng| rng.i8(..)))),
        map: some(rng, |rng| (text(rng), some(rng, |rng| rng.u32(..)))),
        set: some(rng, |rng| rng.i64(..)),
        opaque: [0; 3].map(|_| rng.u16(..)),
        wide: i128::from(rng.i64(..)) << 40,
        time: Duration::new(rng.u64(..1 << 40), rng.u32(..1_000_000_000)),
    }
}

fn events(count: usize) -> Vec<Event> {
    let rng = &mut Rng::with_seed(count as u64);
    (0..count).map(|_| event(rng)).collect()
}

#[test]
fn every_kind_of_field_reads_back() {
    [0, 1, 2, 63, 65, 40_000].into_iter().for_each(|count| reads_back(events(count)));
}

#[test]
fn a_batch_reads_back_through_parquet() {
    let file = written(&batch(&events(50)).unwrap(), Compression::SNAPPY);
    let reader = ParquetRecordBatchReader::try_new(file.reopen().unwrap(), 7).unwrap();
    assert_eq!(read::<Event>(&reader.map(Result::unwrap).collect::<Vec<_>>()), events(50));
}

#[test]
fn elements_that_are_no_structs_are_one_column() {
    let lists = batch(&vec![vec![1, 2], vec![], vec![3]]).unwrap();
    let lists = lists["values"].as_list::<i32>();
    assert_eq!(lists.value_offsets(), [0, 2, 2, 3]);
    assert_eq!(lists.values().as_primitive::<Int32Type>().values(), &[1, 2, 3]);

    reads_back(vec![1.5f64, -2.0]);
    reads_back(vec![Some("é".to_owned()), None]);
    reads_back(vec![Some((1u8, 2u16)), None]);
    reads_back(vec![(1u8, vec![true])]);
    reads_back(vec![Box::new((1u8, 2u8))]);
    reads_back(vec![[Sign::Plus, Sign::Minus]]);
    reads_back(vec![vec![(); 3], vec![]]);
    reads_back(vec![Duration::new(1, 2)]);
    reads_back(vec![BTreeMap::from([(None, 1u8), (Some(2u8), 3)])]);
    reads_back(vec![vec![7u8; 3_000_000], vec![1]]);
}

#[test]
fn columns_have_their_names_and_are_nullable_only_for_options() {
    let schema = batch(&events(1)).unwrap().schema();
    let field = |name| schema.field_with_name(name).unwrap();
    assert_eq!(
        (field("number").data_type(), field("number").is_nullable()),
        (&DataType::UInt64, false)
    );
    assert_eq!((field("name").data_type(), field("name").is_nullable()), (&DataType::Utf8, true));
    assert_eq!(field("opaque").data_type(), &DataType::FixedSizeBinary(6));
    assert!(matches!(field("map").data_type(), DataType::Map(..)));
}

#[test]
fn patched_rows_come_out_in_order() {
    let mut rows: Vec<Vec<i32>> = (0..50).map(|len| (0..len).collect()).collect();
    let mut arena = Arena::build(Host::new(), &rows).unwrap();
    let mut patch = Patch::new();
    (rows[3], rows[40]) = (vec![9; 70], vec![1]);
    patch.set(place!(<Vec<Vec<i32>>>[3]), &rows[3]);
    patch.set(place!(<Vec<Vec<i32>>>[40]), &rows[40]);
    arena.apply(&patch).unwrap();
    assert_eq!(read::<Vec<i32>>(&[arena.to_record_batch().unwrap()]), rows);
}

#[test]
fn what_arrow_cannot_hold_is_refused_by_name() {
    #[derive(DeviceLayout)]
    struct Holder<T> {
        items: Vec<T>,
    }
    #[derive(DeviceLayout)]
    struct Tree {
        kids: Vec<Tree>,
    }
    fn refusal<T: DeviceLayout>(item: T) -> String {
        batch(&vec![Holder { items: vec![item] }]).unwrap_err().to_string()
    }
    assert_eq!(refusal('a'), "column `items`: Arrow has no type for a `char`");
    assert!(refusal(Some(Some(1u8))).contains("one null for both"));
    assert!(refusal(Ok::<u8, u8>(1)).contains("an enum with fields"));
    assert!(refusal(u128::MAX).contains("more digits"));
    assert!(refusal(Tree { kids: vec![] }).contains("recursive"));
}
