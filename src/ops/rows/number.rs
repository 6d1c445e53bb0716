//! The number types that row operations take, and the one order that they sort in.

use std::fmt::Debug;
use std::ops::{Bound, RangeBounds};

use bytemuck::Pod;

use crate::layout::DeviceLayout;
use crate::schema::Scalar;

mod sealed {
    pub trait Sealed {}
}

/// An integer or a float of any width. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a number",
    note = "let the path end at the field to work on, as in `path!(Event.muons.pt)`"
)]
pub trait Number: DeviceLayout<Element = Self> + Pod + PartialOrd + Debug + sealed::Sealed {
    /// What its sums are: the type itself, or its like of 32 bits if it is narrower.
    type Sum: Number;
    /// What its means are: `f32` for floats of up to 32 bits, and otherwise `f64`.
    type Mean: Float;

    #[doc(hidden)]
    const SCALAR: Scalar;
    /// The least value and the greatest, NaN aside.
    #[doc(hidden)]
    const ENDS: [Self; 2];
    #[doc(hidden)]
    fn __to_f64(self) -> f64;
    #[doc(hidden)]
    fn __from_f64(value: f64) -> Self;
}

/// A [`Number`] that is a float.
pub trait Float: Number {}

/// A [`Number`] that is an integer.
pub trait Integer: Number {}

macro_rules! numbers {
    ($kind:ident, $ends:tt, $to:expr, $from:expr; $($ty:ty: $scalar:ident $sum:ident $mean:ident),+) => {
        $(numbers!(@one $kind, $ends, $to, $from; $ty: $scalar $sum $mean);)+
    };
    (@one $kind:ident, [$least:ident, $greatest:ident], $to:expr, $from:expr; $ty:ty: $scalar:ident $sum:ident $mean:ident) => {
        impl sealed::Sealed for $ty {}
        impl $kind for $ty {}
        impl Number for $ty {
            type Sum = $sum;
            type Mean = $mean;
            const SCALAR: Scalar = Scalar::$scalar;
            const ENDS: [Self; 2] = [Self::$least, Self::$greatest];

            #[inline]
            fn __to_f64(self) -> f64 {
                $to(self)
            }

            #[inline]
            fn __from_f64(value: f64) -> Self {
                $from(value)
            }
        }
    };
}
numbers!(Integer, [MIN, MAX], |value| value as f64, |value| value as Self;
    u8: U8 u32 f64, u16: U16 u32 f64, u32: U32 u32 f64, u64: U64 u64 f64, u128: U128 u128 f64,
    i8: I8 i32 f64, i16: I16 i32 f64, i32: I32 i32 f64, i64: I64 i64 f64, i128: I128 i128 f64,
    usize: U64 usize f64, isize: I64 isize f64);
numbers!(Float, [NEG_INFINITY, INFINITY], f64::from, |value| value as Self;
    f32: F32 f32 f32, f64: F64 f64 f64);
#[cfg(feature = "half")]
numbers!(Float, [NEG_INFINITY, INFINITY], f64::from, Self::from_f64;
    half::f16: F16 f32 f32, half::bf16: Bf16 f32 f32);

const fn is_float<N: Number>() -> bool {
    matches!(N::SCALAR, Scalar::F16 | Scalar::Bf16 | Scalar::F32 | Scalar::F64)
}

const fn sign_bit<N: Number>() -> u128 {
    1 << (8 * size_of::<N>() - 1)
}

const fn all_bits<N: Number>() -> u128 {
    u128::MAX >> (128 - 8 * size_of::<N>())
}

#[inline]
pub(super) fn bits_of<N: Number>(number: N) -> u128 {
    let mut bytes: [u8; 16] = [0; 16];
    bytes[..size_of::<N>()].copy_from_slice(bytemuck::bytes_of(&number));
    u128::from_le_bytes(bytes)
}

/// The number that has the low ones of `bits`.
#[inline]
fn of_bits<N: Number>(bits: u128) -> N {
    bytemuck::pod_read_unaligned(&bits.to_le_bytes()[..size_of::<N>()])
}

/// An integer's bits, with its sign carried up.
#[inline]
pub(super) fn widened<N: Number>(number: N) -> u128 {
    let sign: u128 = if N::SCALAR.is_signed() { sign_bit::<N>() } else { 0 };
    (bits_of(number) ^ sign).wrapping_sub(sign)
}

/// Keys are in the order of their numbers, as `key_of` in `number.cu` makes them.
#[inline]
pub(super) fn key_of<N: Number>(number: N) -> u128 {
    if is_float::<N>() && number.__to_f64().is_nan() { all_bits::<N>() } else { ordered(number) }
}

/// The same order, but NaNs with different bits have different keys, as for `WholeKey` in `number.cu`.
#[inline]
pub(super) fn whole_key_of<N: Number>(number: N) -> u128 {
    ordered(number).wrapping_sub(ordered(N::ENDS[0])) & all_bits::<N>()
}

/// Each number's own key, but with the NaNs that have a sign first.
#[inline]
fn ordered<N: Number>(number: N) -> u128 {
    let (bits, sign): (u128, u128) = (bits_of(number), sign_bit::<N>());
    match is_float::<N>() {
        true if bits & sign != 0 => bits ^ all_bits::<N>(),
        false if !N::SCALAR.is_signed() => bits,
        _ => bits ^ sign,
    }
}

/// The least and the greatest key of the numbers that `range` contains. If there are none, the first
/// is the greater.
pub(super) fn keys_in<N: Number>(range: &impl RangeBounds<N>) -> [u128; 2] {
    let (start, end) = (range.start_bound().cloned(), range.end_bound().cloned());
    if matches!((start, end), (Bound::Unbounded, Bound::Unbounded)) {
        return [0, u128::MAX];
    }
    // The keys of the numbers that equal it: none for a NaN, and two for a float's zero.
    let equal_to = |number: N| -> Option<[u128; 2]> {
        let value: f64 = number.__to_f64();
        let equals: [N; 2] =
            if value == 0.0 { [-0.0, 0.0].map(N::__from_f64) } else { [number; 2] };
        (!value.is_nan()).then(|| equals.map(key_of))
    };
    let least: Option<u128> = match start {
        Bound::Included(number) => equal_to(number).map(|[first, _]| first),
        Bound::Excluded(number) if number == N::ENDS[1] => None,
        Bound::Excluded(number) => equal_to(number).map(|[_, last]| last + 1),
        Bound::Unbounded => Some(key_of(N::ENDS[0])),
    };
    let greatest: Option<u128> = match end {
        Bound::Included(number) => equal_to(number).map(|[_, last]| last),
        Bound::Excluded(number) => equal_to(number).and_then(|[first, _]| first.checked_sub(1)),
        Bound::Unbounded => Some(key_of(N::ENDS[1])),
    };
    least.zip(greatest).map_or([1, 0], Into::into)
}

/// A sum on the host: of integers in 128 bits, or of floats in 64.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Total {
    integer: u128,
    real: f64,
}

impl Total {
    #[inline]
    pub fn plus<N: Number>(self, number: N) -> Self {
        match is_float::<N>() {
            true => Self { real: self.real + number.__to_f64(), ..self },
            false => Self { integer: self.integer.wrapping_add(widened(number)), ..self },
        }
    }

    #[inline]
    pub fn get<S: Number>(self) -> S {
        if is_float::<S>() { S::__from_f64(self.real) } else { of_bits(self.integer) }
    }
}
