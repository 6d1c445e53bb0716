//! Each error names its column, and its row if it has one.

use arrow_array::{
    Array, BinaryArray, Date32Array, DictionaryArray, Float64Array, Int32Array, Int64Array,
    NullArray, RunArray, StringArray, UnionArray,
};
use arrow_schema::UnionFields;
use cunest::arrow::Table;
use cunest::{DeviceLayout, Error, path};

use super::names::{Event, Muon};
use super::types::Charge;
use crate::columns::same::{assert_refused, built, refusal};
use cunest_test_support::arrays::{batch, field, fixed, ints, list, of, record};

fn null_message(column: &str, row: usize, ty: &str) -> String {
    format!("column `{column}`, row {row}: a null does not fit `{ty}`; use an `Option`")
}

#[test]
fn a_null_row_that_spans_values() {
    let columns = batch([("b", list(&[0, 2, 4, 6], ints(0..6), &[1]))]);
    let error = refusal(&Table::<Vec<i32>>::new(&columns));
    assert!(matches!(&error, Error::Column { column, row: Some(1), .. } if column == "b"));
    assert_eq!(error.to_string(), null_message("b", 1, "Vec<i32>"));
}

#[test]
fn an_inner_null_names_the_first_row_of_the_table_that_has_one() {
    let pt = ints([None, Some(1), Some(1), Some(1), None]);
    let charge = ints([None, Some(1), Some(1), None, Some(1)]);
    let muons = list(&[0, 1, 3, 3, 4, 5], record([("pt", pt), ("charge", charge)], &[]), &[]);
    let columns = batch([("muons", muons)]);
    assert_refused(&Table::<Event>::new(&columns), &null_message("muons.pt", 0, "i32"));
    let sliced = columns.slice(1, 4);
    assert_refused(&Table::<Event>::new(&sliced), &null_message("muons.charge", 2, "i32"));
    let several = [columns.slice(1, 2), sliced];
    assert_refused(&Table::<Event>::new(&several), &null_message("muons.charge", 4, "i32"));

    let many = [vec![columns.slice(1, 2); 30], vec![columns; 30]].concat();
    assert_refused(&Table::<Event>::new(&many), &null_message("muons.pt", 60, "i32"));

    let pairs = fixed(2, ints([Some(1), Some(1), Some(1), None]), &[]);
    assert_refused(&Table::<[i32; 2]>::new(&pairs), &null_message("(root)", 1, "i32"));
    assert_refused(&Table::<u8>::new(&NullArray::new(1)), &null_message("(root)", 0, "u8"));
    let long = ints((0..200_000).map(|row| (row != 70_001 && row != 190_000).then_some(row)));
    assert_refused(&Table::<i32>::new(&long), &null_message("(root)", 70_001, "i32"));
}

#[test]
fn wrong_types_even_with_no_rows() {
    let columns = |charge| batch([("pt", ints([1])), ("charge", charge)]).slice(0, 0);
    for (charge, found, hint) in [
        (of(Int64Array::from(vec![1])), "Int64", "; `cast_numbers` would convert it"),
        (of(Float64Array::from(vec![1.0])), "Float64", "; `cast_numbers` would convert it"),
        (of(StringArray::from(vec!["1"])), "Utf8", ""),
        (list(&[0, 1], ints([1]), &[]), "List(Int32)", ""),
    ] {
        let message =
            format!("column `charge`: its type is {found}, which does not fit `i32`{hint}");
        assert_refused(&Table::<Muon>::new(&columns(charge)), &message);
    }
    assert_refused(
        &Table::<[i32; 3]>::new(&fixed(2, ints([1, 2]), &[])),
        "column `(root)`: its type is FixedSizeList(2 x Int32), which does not fit `Array<i32, 3>`",
    );
    assert_refused(
        &Table::<Vec<i8>>::new(&StringArray::from(vec!["a"])),
        "column `(root)`: its type is Utf8, which does not fit `Vec<i8>`",
    );
    assert_refused(
        &Table::<f64>::new(&Date32Array::from(vec![1])).cast_numbers(),
        "column `(root)`: its type is Date32, which does not fit `f64`",
    );
    assert_refused(
        &Table::<i32>::new(&columns(ints([1]))),
        "column `(root)`: it is a struct, which does not fit `i32`",
    );
    let fields = UnionFields::try_new([0], [field("x", &ints([1]))]).unwrap();
    let union = of(UnionArray::try_new(fields, vec![0].into(), None, vec![ints([1])]).unwrap());
    let message =
        format!("column `(root)`: its type is {}, which does not fit `i32`", union.data_type());
    assert_refused(&Table::<i32>::new(&union), &message);
}

#[test]
fn missing_and_doubled_columns() {
    let one = || list(&[0, 1], ints([1]), &[]);
    for (columns, message) in [
        (batch([("jets", one())]), "`muons`: it is missing; there are `jets`"),
        (
            batch([("muons_pt", one()), ("jets", one())]),
            "`muons_charge`: it is missing; there are `muons_pt`",
        ),
        (
            batch([("muons", list(&[0, 1], record([("PT", ints([1]))], &[]), &[]))]),
            "`muons.pt`: it is missing; there are `PT`",
        ),
        (
            batch([("muons_pt", one()), ("muons.pt", one()), ("muons_charge", one())]),
            "`muons_pt`: two columns have this name",
        ),
    ] {
        assert_refused(&Table::<Event>::new(&columns), &format!("column {message}"));
    }
    let many = batch(["a"; 14].map(|name| (name, one())));
    let message =
        format!("column `pt`: it is missing; there are {} and 2 more", ["`a`"; 12].join(", "));
    assert_refused(&Table::<Muon>::new(&many), &message);
}

#[test]
fn names_for_what_is_no_field() {
    let columns = batch([("pt", ints([1]))]);
    let table = || Table::<Muon>::new(&columns);
    assert_refused(
        &table().column(path!(Muon), "x"),
        "`Muon`: only a field can be given a column's name",
    );
    let twice = table().column(path!(Muon.pt), "x").column(path!(Muon.pt), "y");
    assert_refused(&twice, "`Muon.pt`: this is given twice");
}

#[test]
fn parallel_lists_that_disagree() {
    let pt = list(&[0, 1, 3], ints(0..3), &[]);
    let with = |charge| batch([("muons_pt", pt.clone()), ("muons_charge", charge)]);
    assert_refused(
        &Table::<Event>::new(&with(list(&[0, 1, 2], ints(0..2), &[]))),
        "column `muons_charge`, row 1: this list has length 1, but that of `muons_pt` has 2",
    );
    assert_refused(
        &Table::<Event>::new(&with(list(&[0, 1, 3], ints(0..3), &[1]))),
        &null_message("muons_charge", 1, "Vec<Muon>"),
    );
    assert_refused(
        &Table::<Event>::new(&with(list(&[1, 2, 4], ints([None, Some(1), None, Some(1)]), &[]))),
        &null_message("muons_charge", 1, "i32"),
    );
    assert_refused(
        &Table::<Event>::new(&with(ints(0..2))),
        "column `muons_charge`: its type is Int32, but a part of `Vec<Muon>` must be a list that is not a view",
    );
    let half_null = batch([("pt", pt), ("charge", list(&[0, 1, 3], ints(0..3), &[1]))]);
    assert_refused(
        &Table::<Option<Vec<Muon>>>::new(&half_null),
        "column `charge`, row 1: it is null, but the columns beside it are not",
    );
}

#[test]
fn values_that_do_not_fit() {
    #[derive(DeviceLayout)]
    struct Short(#[layout(compact)] Vec<i32>);
    let at_row_1 = |reason| format!("column `(root)`, row 1: {reason}");
    assert_refused(
        &Table::<Short>::new(&list(&[0, 65_535, 131_071], ints(0..131_071), &[])),
        &at_row_1("a row has length 65536, but its descriptor holds at most 65535"),
    );
    assert_refused(
        &Table::<String>::new(&BinaryArray::from_vec(vec![b"a", b"\xFF"])),
        &at_row_1("these bytes are not UTF-8"),
    );
    assert_refused(
        &Table::<i8>::new(&ints([0, 128])).cast_numbers(),
        &at_row_1("128 does not fit in `i8`"),
    );
    assert_refused(
        &Table::<u128>::new(&ints([0, -1])).cast_numbers(),
        &at_row_1("-1 does not fit in `u128`"),
    );
    assert_refused(&Table::<Charge>::new(&ints([1, 0])), &at_row_1("0 is no variant of `Charge`"));
    assert_refused(
        &Table::<Charge>::new(&StringArray::from(vec!["Plus", "plus"])),
        &at_row_1("\"plus\" is no variant of `Charge`"),
    );
}

#[test]
fn a_type_that_wraps_itself_for_ever() {
    #[derive(DeviceLayout)]
    struct Endless(Option<Box<Endless>>);
    assert_refused(
        &Table::<Endless>::new(&ints([1])),
        "`(root)`: nested deeper than the limit of 512 levels",
    );
}

#[test]
fn nulls_behind_keys_and_runs() {
    let keys = || Int32Array::from(vec![0, 0]);
    let ends = Int32Array::from(vec![2]);
    let columns = [
        of(DictionaryArray::new(keys(), of(NullArray::new(1)))),
        of(DictionaryArray::new(Int32Array::new_null(2), ints(0..0))),
        of(RunArray::try_new(&ends, &NullArray::new(1)).unwrap()),
        of(DictionaryArray::new(keys(), of(RunArray::try_new(&ends, &ints([None])).unwrap()))),
    ];
    for column in columns {
        let error = refusal(&Table::<Box<i32>>::new(&column));
        assert_eq!(error.to_string(), null_message("(root)", 0, "Box<i32>"));
        assert_eq!(built(&Table::<Option<Box<i32>>>::new(&column)), [None, None]);
    }
}

#[test]
fn a_length_that_no_buffer_backs() {
    let (nulls, ends) = (of(NullArray::new(1 << 62)), Int64Array::from(vec![1 << 62]));
    let runs = of(RunArray::try_new(&ends, &ints([None])).unwrap());
    let keyed = of(DictionaryArray::new(Int32Array::from(vec![0]), runs.clone()));
    for column in [nulls, runs, keyed] {
        assert_eq!(
            refusal(&Table::<i32>::new(&column)).to_string(),
            "column `(root)`: it has 4611686018427387904 entries, which no memory here can hold"
        );
    }
}
