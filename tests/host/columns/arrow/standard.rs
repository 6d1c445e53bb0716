//! Standard types that do not take every value: maps, sets, `NonZero` and `Duration`.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::num::{NonZero, Wrapping};
use std::time::Duration;

use arrow_array::builder::{Int32Builder, MapBuilder, StringBuilder};
use arrow_array::*;
use cunest::arrow::Table;
use cunest::{Arena, Host};

use crate::columns::same::{assert_refused, assert_same, built};
use cunest_test_support::arrays::{ints, list, of, record};

fn maps(rows: &[&[(&str, i32)]]) -> MapArray {
    let mut builder = MapBuilder::new(None, StringBuilder::new(), Int32Builder::new());
    for row in rows {
        for &(key, value) in *row {
            builder.keys().append_value(key);
            builder.values().append_value(value);
        }
        builder.append(true).unwrap();
    }
    builder.finish()
}

#[test]
fn maps_and_sets_whose_keys_rise() {
    let column = maps(&[&[("a", 2), ("b", 1)], &[]]);
    let entries = [("a".to_owned(), 2), ("b".to_owned(), 1)];
    assert_same(&Table::new(&column), &vec![BTreeMap::from(entries.clone()), BTreeMap::new()]);
    assert_same(&Table::new(&column), &vec![HashMap::from(entries), HashMap::new()]);

    let pairs = list(&[0, 2], record([("value", ints([9, 8])), ("key", ints([1, 2]))], &[]), &[]);
    assert_same(&Table::new(&pairs), &vec![BTreeMap::from([(1, 9), (2, 8)])]);
    let rows = list(&[0, 2, 3], ints([-1, 5, 0]), &[]);
    assert_same(&Table::new(&rows), &vec![BTreeSet::from([-1, 5]), BTreeSet::from([0])]);
}

#[test]
fn keys_that_fall_or_repeat_are_an_error() {
    let falling = maps(&[&[], &[("b", 1), ("a", 2)]]);
    let error = Arena::build(Host::new(), &Table::<HashMap<String, i32>>::new(&falling));
    let message = error.unwrap_err().to_string();
    assert!(message.contains("at index 1 is invalid: key 1 is less than"), "{message}");

    let doubled = list(&[0, 2], ints([1, 1]), &[]);
    let error = Arena::build(Host::new(), &Table::<BTreeSet<i32>>::new(&doubled));
    let message = error.unwrap_err().to_string();
    assert!(message.contains("key 1 is the same as"), "{message}");
}

#[test]
fn a_zero_does_not_fit_a_non_zero() {
    let expected = vec![NonZero::new(256), None, NonZero::new(-1)];
    assert_same(&Table::new(&ints([Some(256), None, Some(-1)])), &expected);
    let floats = Float32Array::from(vec![2.0, -0.0]);
    let cast = built(&Table::<NonZero<u8>>::new(&floats.slice(0, 1)).cast_numbers());
    assert_eq!(cast[0].get(), 2);

    let zero = "column `(root)`, row 1: a `NonZero` is zero";
    assert_refused(&Table::<NonZero<i32>>::new(&ints([1, 0])), zero);
    assert_refused(&Table::<Option<NonZero<i32>>>::new(&ints([None, Some(0)])), zero);
    assert_refused(&Table::<Vec<NonZero<i32>>>::new(&list(&[0, 0, 2], ints([1, 0]), &[])), zero);
    assert_refused(&Table::<NonZero<u8>>::new(&floats).cast_numbers(), zero);
    assert_refused(
        &Table::<NonZero<u8>>::new(&ints([256])).cast_numbers(),
        "column `(root)`, row 0: 256 does not fit in `u8`",
    );
    assert_refused(
        &Table::<NonZero<u8>>::new(&NullArray::new(1)),
        "column `(root)`, row 0: a null does not fit `NonZero<u8>`; use an `Option`",
    );
}

#[test]
fn durations_of_any_unit() {
    let batches = [
        of(DurationSecondArray::from(vec![Some(i64::MAX), None])),
        of(DurationMillisecondArray::from(vec![1_500])),
        of(DurationMicrosecondArray::from(vec![1_500_000])),
        of(DurationNanosecondArray::from(vec![1_500_000_000])),
    ];
    let (most, some) = (Duration::from_secs(i64::MAX as u64), Some(Duration::from_millis(1_500)));
    assert_same(&Table::new(&batches), &vec![Some(most), None, some, some, some]);
    assert_refused(
        &Table::<Duration>::new(&DurationSecondArray::from(vec![0, -1])),
        "column `(root)`, row 1: -1 does not fit in `Duration`",
    );
    assert_refused(
        &Table::<Duration>::new(&ints([1])),
        "column `(root)`: its type is Int32, which does not fit `Duration`",
    );
    let parts = record([("secs", ints([1])), ("nanos", ints([1_000_000_000]))], &[]);
    assert_refused(
        &Table::<Duration>::new(&parts).cast_numbers(),
        "column `nanos`, row 0: 1000000000 nanoseconds are a second or more",
    );
}

#[test]
fn other_standard_types_take_the_columns_of_their_layouts() {
    let rows = list(&[0, 2], ints([1, 2]), &[]);
    assert_same(&Table::new(&rows), &vec![VecDeque::from([Wrapping(1), Wrapping(2)])]);
    assert_same(
        &Table::new(&record([("end", ints([4])), ("start", ints([3]))], &[])),
        &vec![3..4; 1],
    );
    assert_refused(
        &Table::<Result<i32, i32>>::new(&ints([0])),
        "column `(root)`: its type is Int32, which does not fit `Result<i32, i32>`",
    );
}
