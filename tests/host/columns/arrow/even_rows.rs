//! Lists and binary of any length, read as arrays.

use arrow_array::{BinaryArray, BinaryViewArray, ListViewArray, StringArray};
use cunest::DeviceLayout;
use cunest::arrow::Table;

use crate::columns::same::{assert_refused, assert_same};
use cunest_test_support::arrays::{field, ints, list, of};

#[test]
fn lists_whose_rows_have_the_arrays_length() {
    #[derive(DeviceLayout, PartialEq)]
    struct Point(i32, i32);
    let pairs = list(&[0, 2, 4, 6], ints(0..6), &[]);
    assert_same(&Table::new(&pairs), &vec![[0, 1], [2, 3], [4, 5]]);
    assert_same(&Table::new(&pairs.slice(1, 2)), &vec![Point(2, 3), Point(4, 5)]);
    assert_same(&Table::new(&pairs.slice(3, 0)), &Vec::<[i32; 2]>::new());

    let rows = list(&[0i64, 2, 3], pairs, &[]);
    assert_same(&Table::new(&rows), &vec![vec![[0, 1], [2, 3]], vec![[4, 5]]]);
    assert_same(&Table::new(&rows.slice(0, 1)), &vec![[[0, 1], [2, 3]]]);

    let values = ints(0..4);
    let (starts, sizes) = (vec![2, 0, 1].into(), vec![2; 3].into());
    let views = ListViewArray::new(field("item", &values), starts, sizes, values, None);
    assert_same(&Table::new(&views), &vec![[2, 3], [0, 1], [1, 2]]);
}

#[test]
fn rows_that_are_not_read_may_have_any_length() {
    let gaps = list(&[1, 3, 3, 6, 8], ints(0..8), &[1, 2]);
    assert_same(&Table::new(&gaps), &vec![Some([1, 2]), None, None, Some([6, 7])]);

    let inner = list(&[0, 1, 3, 5, 5], ints(0..5), &[]);
    assert_same(&Table::new(&list(&[1, 3], inner, &[])), &vec![vec![[1, 2], [3, 4]]]);

    let words = of(StringArray::from(vec!["a", "bb", "unread", "c", ""]));
    let pair = |a: &str, b: &str| Some([a.to_owned(), b.to_owned()]);
    let pairs = list(&[0, 2, 3, 5], words, &[1]);
    assert_same(&Table::new(&pairs), &vec![pair("a", "bb"), None, pair("c", "")]);
    assert_same(&Table::new(&pairs.slice(2, 1)), &vec![pair("c", "")]);
}

#[test]
fn many_rows() {
    let offsets: Vec<i32> = (1..=70_001).map(|row| 3 * row).collect();
    let expected: Vec<[i32; 3]> =
        offsets[..70_000].iter().map(|&at| [at, at + 1, at + 2]).collect();
    assert_same(&Table::new(&list(&offsets, ints(0..210_003), &[])), &expected);
}

#[test]
fn binary_and_text() {
    #[derive(DeviceLayout, PartialEq)]
    struct Key(#[layout(pod)] [u8; 3]);
    let (rows, expected) = (vec![&b"abc"[..], b"def"], [*b"abc", *b"def"]);
    assert_same(&Table::new(&BinaryArray::from(rows.clone())), &expected.to_vec());
    assert_same(&Table::new(&BinaryViewArray::from(rows)), &Vec::from(expected.map(Key)));
    let codes = StringArray::from(vec![None, Some("EUR")]);
    assert_same(&Table::new(&codes), &vec![None, Some(*b"EUR")]);
}

#[test]
fn a_row_of_another_length_is_an_error_with_its_number() {
    let message = |found, ty| {
        format!("column `(root)`, row 1: a row has length {found}, but `Array<{ty}, 2>` needs 2")
    };
    // The lengths add up to those of even rows.
    let uneven = list(&[0, 2, 3, 6], ints(0..6), &[]);
    assert_refused(&Table::<[i32; 2]>::new(&uneven), &message(1, "i32"));
    let nested = list(&[0, 1, 1, 3], uneven, &[]).slice(1, 2);
    assert_refused(&Table::<Vec<[i32; 2]>>::new(&nested), &message(1, "i32"));
    assert_refused(&Table::<[u8; 2]>::new(&StringArray::from(vec!["ab", ""])), &message(0, "u8"));
    assert_refused(
        &Table::<Option<[i32; 2]>>::new(&list(&[0, 0, 2], ints([Some(1), None]), &[0])),
        "column `(root)`, row 1: a null does not fit `i32`; use an `Option`",
    );
}
