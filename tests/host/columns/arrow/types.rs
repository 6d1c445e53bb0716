//! Each type of column that holds no other.

use arrow_array::types::{Int8Type, Int32Type};
use arrow_array::*;
use cunest::DeviceLayout;
use cunest::arrow::Table;

use crate::columns::same::assert_same;
use cunest_test_support::arrays::{ints, list, of};

/// The whole array, and slices that start inside a byte of its bitmaps.
#[track_caller]
fn assert_reads<T: DeviceLayout + Clone + PartialEq>(array: impl Array + 'static, expected: &[T]) {
    let array = of(array);
    for first in [0, 1, array.len() - 1] {
        let slice = array.slice(first, array.len() - first);
        assert_same(&Table::new(&slice), &expected[first..].to_vec());
    }
}

#[test]
fn numbers_alone_and_with_nulls() {
    macro_rules! check {
        ($($array:ident: $ty:ty),+) => {$(
            let values = [<$ty>::MIN, 1 as $ty, <$ty>::MAX];
            assert_reads($array::from(values.to_vec()), &values);
            let values = [Some(<$ty>::MAX), None, Some(<$ty>::MIN)];
            assert_reads($array::from(values.to_vec()), &values);
        )+};
    }
    check!(UInt8Array: u8, UInt16Array: u16, UInt32Array: u32, UInt64Array: u64);
    check!(Int8Array: i8, Int16Array: i16, Int32Array: i32, Int64Array: i64);
    check!(Float32Array: f32, Float64Array: f64, Decimal128Array: i128, Decimal64Array: i64);
    check!(Date32Array: i32, Date64Array: i64, Time32SecondArray: i32);
    check!(TimestampMicrosecondArray: i64, DurationSecondArray: i64);
}

#[cfg(feature = "half")]
#[test]
fn half_floats() {
    let values = [1.5, -2.0].map(half::f16::from_f32);
    let array = Float16Array::from(values.to_vec());
    assert_reads(array, &values);
}

#[test]
fn packed_bools() {
    let bools: Vec<bool> = (0..150).map(|bit| bit % 3 == 0 || bit % 7 == 0).collect();
    assert_reads(BooleanArray::from(bools.clone()), &bools);
    let some: Vec<_> = (0..150).map(|bit| (bit % 5 != 0).then_some(bools[bit])).collect();
    assert_reads(BooleanArray::from(some.clone()), &some);
}

#[test]
fn text_and_binary_in_every_layout() {
    let giant = "é".repeat(210_000);
    let words = vec![Some("x"), Some(""), None, Some("longer than a view holds"), Some(&*giant)];
    let bytes: Vec<Option<&[u8]>> = words.iter().map(|word| word.map(str::as_bytes)).collect();
    let strings: Vec<Option<String>> = words.iter().map(|word| word.map(String::from)).collect();
    let rows: Vec<Option<Vec<u8>>> = bytes.iter().map(|row| row.map(Vec::from)).collect();
    assert_reads(StringArray::from(words.clone()), &strings);
    assert_reads(LargeStringArray::from(words.clone()), &rows);
    assert_reads(StringViewArray::from(words), &strings);
    assert_reads(BinaryArray::from(bytes.clone()), &strings);
    assert_reads(LargeBinaryArray::from(bytes.clone()), &rows);
    assert_reads(BinaryViewArray::from(bytes), &rows);
}

#[test]
fn fixed_size_binary() {
    #[derive(DeviceLayout, Clone, PartialEq)]
    struct Key(#[layout(pod)] [u8; 3]);
    let keys = [*b"abc", *b"def"];
    let array = || FixedSizeBinaryArray::try_from_iter(keys.into_iter()).unwrap();
    assert_reads(array(), &keys);
    assert_reads(array(), &keys.map(Some));
    assert_reads(array(), &keys.map(Vec::from));
    assert_reads(array(), &keys.map(Key));
}

#[test]
fn null_columns() {
    assert_reads(NullArray::new(3), &[None::<String>, None, None]);
    let empty_lists = list(&[0, 0, 0], of(NullArray::new(0)), &[]);
    assert_same(&Table::<Vec<u8>>::new(&empty_lists), &vec![vec![], vec![]]);
}

#[test]
fn dictionaries_and_runs() {
    let keys = Int8Array::from(vec![Some(2), None, Some(0), Some(1), Some(2)]);
    let words = of(StringArray::from(vec![Some("a"), None, Some("ccc")]));
    let expected =
        [Some("ccc"), None, Some("a"), None, Some("ccc")].map(|word| word.map(String::from));
    assert_reads(DictionaryArray::<Int8Type>::new(keys, words), &expected);

    // The null among the values is never named.
    let rows = list(&[0, 2, 2, 3], ints([1, 2, 3]), &[1]);
    let by_key = DictionaryArray::new(UInt16Array::from(vec![2, 0, 0]), rows);
    assert_reads(by_key, &[vec![3], vec![1, 2], vec![1, 2]]);

    let runs =
        RunArray::<Int32Type>::try_new(&vec![2, 3, 5].into(), &ints([Some(7), None, Some(9)]));
    assert_reads(runs.unwrap(), &[Some(7), Some(7), None, Some(9), Some(9)]);
}

#[derive(DeviceLayout, Clone, Copy, Debug, PartialEq)]
#[repr(i16)]
pub enum Charge {
    Minus = -1,
    Plus = 1,
}

#[test]
fn enums_by_name_and_by_discriminant() {
    let expected = [Some(Charge::Plus), None, Some(Charge::Minus)];
    let names = [Some("Plus"), None, Some("Minus")];
    assert_reads(StringArray::from(names.to_vec()), &expected);
    assert_reads(DictionaryArray::<Int8Type>::from_iter(names), &expected);
    assert_reads(Int64Array::from(vec![Some(1), None, Some(-1)]), &expected);
}
