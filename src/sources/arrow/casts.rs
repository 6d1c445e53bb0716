//! Converts a column of numbers to a field of another number type.

use std::fmt::{Debug, Display};
use std::sync::Arc;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal256Type, Float16Type, Float32Type, Float64Type};

use super::check::{self, Check, Checked};
use super::leaves::Computed;
use super::named::Named;
use super::numbers::{Reader, stored_integers};
use super::units::scale;
use crate::schema::{Limit, Scalar};

/// `None` if the column holds no numbers that `scalar` can stand for.
pub(super) fn cast<'v>(column: &Named<'v>, scalar: Scalar) -> Option<Checked<'v>> {
    let array: &'v dyn Array = column.array;
    match scalar {
        Scalar::F64 => Some(rounded(reals(array)?, scalar, |real| real.to_bits().into())),
        // Rounding a large integer to `f64` first could give another result.
        Scalar::F32 => Some(match integers(array) {
            Some(at) => rounded(at, scalar, |integer| (integer as f32).to_bits().into()),
            None => rounded(reals(array)?, scalar, |real| (real as f32).to_bits().into()),
        }),
        #[cfg(feature = "half")]
        Scalar::F16 => {
            Some(rounded(reals(array)?, scalar, |real| half::f16::from_f64(real).to_bits().into()))
        }
        #[cfg(feature = "half")]
        Scalar::Bf16 => {
            Some(rounded(reals(array)?, scalar, |real| half::bf16::from_f64(real).to_bits().into()))
        }
        #[cfg(not(feature = "half"))]
        Scalar::F16 | Scalar::Bf16 => None,
        Scalar::Char => None,
        _ => Some(match integers(array) {
            Some(at) => unchanged(column, at, scalar, from_integer),
            None => unchanged(column, floats(array)?, scalar, from_float),
        }),
    }
}

/// Checks a column whose values are known to fit `scalar` against the field's further `limit`.
pub(super) fn within<'v>(column: &Named<'v>, scalar: Scalar, limit: Limit) -> Check<'v> {
    let array: &'v dyn Array = column.array;
    let at: Reader<'v, i128> =
        stored_integers(array).or_else(|| integers(array)).unwrap_or_else(|| {
            let at: Reader<'v, f64> = floats(array).expect("nothing else fits an integer");
            Arc::new(move |index| at(index) as i128)
        });
    check::each(&column.name, move |index| {
        limit.check(&at(index).to_le_bytes()[..scalar.size()]).err()
    })
}

fn rounded<'v, N: 'v>(
    at: Reader<'v, N>,
    scalar: Scalar,
    bits: impl Fn(N) -> i128 + Send + Sync + 'v,
) -> Checked<'v> {
    Checked::new(Computed { width: scalar.size(), value: move |index| bits(at(index)) }, None)
}

/// `bits` gives `None` for a number that `scalar` cannot hold.
fn unchanged<'v, N: Debug + 'v>(
    column: &Named<'v>,
    at: Reader<'v, N>,
    scalar: Scalar,
    bits: impl Fn(N, Scalar) -> Option<i128> + Copy + Send + Sync + 'v,
) -> Checked<'v> {
    let checked: Reader<'v, N> = at.clone();
    let check: Check<'v> = check::each(&column.name, move |index| {
        (bits(checked(index), scalar).is_none())
            .then(|| format!("{:?} does not fit in `{}`", checked(index), scalar.name()))
    });
    let value = move |index: usize| bits(at(index), scalar).expect("the numbers were checked");
    Checked::new(Computed { width: scalar.size(), value }, check)
}

fn from_integer(number: i128, scalar: Scalar) -> Option<i128> {
    let fits: bool = match scalar {
        Scalar::Bool => matches!(number, 0 | 1),
        _ => (number >= 0 || scalar.is_signed()) && scalar.decode(&number.to_le_bytes()) == number,
    };
    fits.then_some(number)
}

fn from_float(number: f64, scalar: Scalar) -> Option<i128> {
    const PAST_I128: f64 = (1u128 << 127) as f64;
    match number {
        _ if number.fract() != 0.0 => None,
        _ if (-PAST_I128..PAST_I128).contains(&number) => from_integer(number as i128, scalar),
        _ => (scalar == Scalar::U128 && (0.0..2.0 * PAST_I128).contains(&number))
            .then_some(number as u128 as i128),
    }
}

/// The values of a column that can hold only whole numbers, with no unit.
fn integers(array: &dyn Array) -> Option<Reader<'_, i128>> {
    if let Some(bits) = array.as_boolean_opt() {
        return Some(Arc::new(|index| bits.value(index).into()));
    }
    let is_plain: bool = array.data_type().is_integer() || scale(array.data_type()) == Some(0);
    stored_integers(array).filter(|_| is_plain)
}

fn floats(array: &dyn Array) -> Option<Reader<'_, f64>> {
    if let Some(array) = array.as_primitive_opt::<Float16Type>() {
        return Some(Arc::new(|index| array.value(index).to_f64()));
    }
    if let Some(array) = array.as_primitive_opt::<Float32Type>() {
        return Some(Arc::new(|index| array.value(index).into()));
    }
    let array = array.as_primitive_opt::<Float64Type>()?;
    Some(Arc::new(|index| array.value(index)))
}

/// The nearest `f64` to each value of any column of numbers.
fn reals(array: &dyn Array) -> Option<Reader<'_, f64>> {
    if let Some(at) = integers(array) {
        return Some(Arc::new(move |index| at(index) as f64));
    }
    let Some(scale) = scale(array.data_type()) else { return floats(array) };
    if let Some(array) = array.as_primitive_opt::<Decimal256Type>() {
        return Some(Arc::new(move |index| parse_decimal(array.value(index), scale)));
    }
    let at: Reader<'_, i128> = stored_integers(array)?;
    // A division rounds once, so it is right whenever both of its numbers are exact.
    let exact_divisor: Option<f64> =
        (0..=22).contains(&scale).then(|| 10u128.pow(scale as u32) as f64);
    Some(Arc::new(move |index| match (at(index), exact_divisor) {
        (digits, Some(divisor)) if digits.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS => {
            digits as i64 as f64 / divisor
        }
        (digits, _) => parse_decimal(digits, scale),
    }))
}

fn parse_decimal(digits: impl Display, scale: i8) -> f64 {
    format!("{digits}e{}", -i32::from(scale)).parse().expect("this is how a float is written")
}
