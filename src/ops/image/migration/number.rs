//! Numbers that become wider ones.

use crate::schema::Scalar;

/// Whether every value of `from` is exactly a value of `to`.
pub fn widens(from: Scalar, to: Scalar) -> bool {
    use Scalar::{Bf16, Bool, Char, F16, F32, F64};
    match (from, to) {
        _ if from == to => true,
        (Bool | Char, _) | (_, Bool | Char | F16 | Bf16) => false,
        (_, F32 | F64) => from.size() < to.size(),
        (F16 | Bf16 | F32 | F64, _) => false,
        _ => from.size() < to.size() && (to.is_signed() || !from.is_signed()),
    }
}

/// The `from` in `bytes` as a `to`, which starts the result. `from` must widen to it.
pub fn widen(from: Scalar, to: Scalar, bytes: &[u8]) -> [u8; 16] {
    let bits: i128 = from.decode(bytes);
    let float = || -> f64 {
        match from {
            Scalar::F16 => from_half(bits as u16),
            Scalar::Bf16 => f32::from_bits((bits as u32) << 16).into(),
            Scalar::F32 => f32::from_bits(bits as u32).into(),
            _ => bits as f64,
        }
    };
    match to {
        Scalar::F32 => (float() as f32).to_bits().into(),
        Scalar::F64 => float().to_bits().into(),
        _ => bits,
    }
    .to_le_bytes()
}

/// A file can hold an `f16` even if this build has no `half` feature.
fn from_half(bits: u16) -> f64 {
    let (exponent, fraction): (u16, f64) = (bits >> 10 & 0x1F, (bits & 0x3FF).into());
    let least: f64 = 1.0 / f64::from(1 << 24);
    let magnitude: f64 = match exponent {
        0 => fraction * least,
        0x1F if fraction == 0.0 => f64::INFINITY,
        0x1F => f64::NAN,
        _ => (1024.0 + fraction) * least * f64::from(1 << (exponent - 1)),
    };
    if bits >> 15 == 0 { magnitude } else { -magnitude }
}
