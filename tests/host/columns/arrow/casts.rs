//! What `cast_numbers` converts, and what it refuses.

use std::fmt::Debug;

use arrow_array::*;
use arrow_buffer::i256;
use cunest::DeviceLayout;
use cunest::arrow::Table;

use crate::columns::same::{assert_refused, built, refusal};
use cunest_test_support::arrays::{fixed, ints, of};

#[track_caller]
fn check<T: DeviceLayout + PartialEq + Debug>(array: ArrayRef, expected: &[T]) {
    assert_eq!(built(&Table::<T>::new(&array).cast_numbers()), expected);
}

fn doubles(values: &[f64]) -> ArrayRef {
    of(Float64Array::from(values.to_vec()))
}

fn decimals(digits: &[i128], scale: i8) -> ArrayRef {
    of(Decimal128Array::from(digits.to_vec()).with_precision_and_scale(38, scale).unwrap())
}

#[test]
fn integers_and_floats() {
    check(ints([-128, 127]), &[-128i8, 127]);
    check(ints([-1]), &[-1i128]);
    check(of(UInt64Array::from(vec![u64::MAX])), &[u128::from(u64::MAX)]);
    check(ints([-3, 16_777_217]), &[-3f32, 16_777_216.0]);
    check(ints([Some(16_777_217), None]), &[Some(16_777_217f64), None]);
    check(doubles(&[0.1, 1e300]), &[0.1f32, f32::INFINITY]);
    check(of(Float32Array::from(vec![0.5])), &[0.5f64]);
    check(fixed(2, ints([1, 2, 1000, 1000]), &[1]), &[Some([1u8, 2]), None]);
    check(ints([0, 1]), &[false, true]);
    check(of(BooleanArray::from(vec![true, false])), &[1i64, 0]);
}

#[cfg(feature = "half")]
#[test]
fn half_floats() {
    let values = [1.5, -2.0].map(half::f16::from_f32);
    check(of(Float16Array::from(values.to_vec())), &[1.5f32, -2.0]);
    check(doubles(&[1.5, -2.0]), &values);
    check(ints([3]), &[half::bf16::from_f32(3.0)]);
}

#[test]
fn whole_floats_fit_integers() {
    let gaps =
        Float64Array::new(vec![3.0, f64::NAN, -0.0].into(), Some(vec![true, false, true].into()));
    check(of(gaps), &[Some(3i32), None, Some(0)]);
    check(doubles(&[i64::MIN as f64]), &[i64::MIN]);
    check(doubles(&[i128::MIN as f64]), &[i128::MIN]);
    check(doubles(&[(1u128 << 127) as f64]), &[1u128 << 127]);
    check(of(Float32Array::from(vec![255.0])), &[255u8]);
}

#[test]
fn a_value_that_would_change_is_an_error_with_its_row() {
    #[track_caller]
    fn refuses<T: DeviceLayout>(value: f64) {
        let name = std::any::type_name::<T>();
        let message = format!("column `(root)`, row 1: {value:?} does not fit in `{name}`");
        assert_refused(&Table::<T>::new(&doubles(&[1.0, value])).cast_numbers(), &message);
    }
    [0.5, f64::NAN, f64::INFINITY, 2147483648.0, 1e300].into_iter().for_each(refuses::<i32>);
    [-1.0, u128::MAX as f64].into_iter().for_each(refuses::<u128>);
    refuses::<i64>(i64::MAX as f64);
    refuses::<i128>(i128::MAX as f64);
    refuses::<bool>(2.0);
}

#[test]
fn a_float_takes_the_value_of_a_decimal() {
    check(decimals(&[1234, -1], 2), &[12.34f64, -0.01]);
    check(decimals(&[1234], 2), &[12.34f32]);
    check(decimals(&[12], -3), &[12_000f64]);
    check(decimals(&[3, 10i128.pow(37)], 37), &[3e-37f64, 1.0]);
    check(decimals(&[1_100_000_000_000_000_000], 18), &[1.1f64]);
    check(of(Decimal32Array::from(vec![5]).with_precision_and_scale(5, 1).unwrap()), &[0.5f64]);
    let wide = Decimal256Array::from(vec![i256::from(-25)]).with_precision_and_scale(50, 1);
    check(of(wide.unwrap()), &[-2.5f64]);

    let batches = [decimals(&[1234], 2), decimals(&[123_400], 4), ints([7])];
    assert_eq!(built(&Table::<f64>::new(&batches).cast_numbers()), [12.34, 12.34, 7.0]);
}

#[test]
fn an_integer_is_never_rescaled() {
    check(decimals(&[-7], 0), &[-7i16]);
    assert_refused(
        &Table::<i64>::new(&decimals(&[1200], 2)).cast_numbers(),
        "column `(root)`: its type is Decimal128(38, 2), which does not fit `i64`",
    );
    let batches = [decimals(&[1200], 2), doubles(&[12.0])];
    let message = refusal(&Table::<i128>::new(&batches).cast_numbers()).to_string();
    assert!(message.ends_with("cast them to one unit"), "{message}");
}
