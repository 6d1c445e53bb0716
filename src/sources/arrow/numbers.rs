//! Columns of numbers and `bool`s, and enums with no fields.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, downcast_primitive_array};
use arrow_buffer::BooleanBuffer;
use arrow_schema::{DataType, IntervalUnit};

use super::check::{self, Check, Checked};
use super::leaves::{Bytes, Computed};
use super::lists::Strings;
use super::named::Named;
use crate::schema::{Name, Scalar, Variant};

pub(super) type Reader<'v, T> = Arc<dyn Fn(usize) -> T + Send + Sync + 'v>;

/// The number that a column of this type stores.
fn stored_as(data_type: &DataType) -> Option<Scalar> {
    use DataType as Arrow;
    Some(match data_type {
        Arrow::UInt8 => Scalar::U8,
        Arrow::UInt16 => Scalar::U16,
        Arrow::UInt32 => Scalar::U32,
        Arrow::UInt64 => Scalar::U64,
        Arrow::Int8 => Scalar::I8,
        Arrow::Int16 => Scalar::I16,
        Arrow::Int32 | Arrow::Date32 | Arrow::Time32(_) | Arrow::Decimal32(..) => Scalar::I32,
        Arrow::Interval(IntervalUnit::YearMonth) => Scalar::I32,
        Arrow::Int64 | Arrow::Date64 | Arrow::Time64(_) | Arrow::Decimal64(..) => Scalar::I64,
        Arrow::Timestamp(..) | Arrow::Duration(_) => Scalar::I64,
        Arrow::Decimal128(..) => Scalar::I128,
        Arrow::Float16 => Scalar::F16,
        Arrow::Float32 => Scalar::F32,
        Arrow::Float64 => Scalar::F64,
        _ => return None,
    })
}

fn stored_bytes(array: &dyn Array) -> Option<&[u8]> {
    downcast_primitive_array!(array => Some(array.values().inner().as_slice()), _ => None)
}

fn integers(array: &dyn Array) -> Option<Reader<'_, i128>> {
    stored_integers(array).filter(|_| array.data_type().is_integer())
}

/// What a column stores, whatever its unit or scale.
pub(super) fn stored_integers(array: &dyn Array) -> Option<Reader<'_, i128>> {
    let scalar: Scalar =
        stored_as(array.data_type()).filter(|_| !array.data_type().is_floating())?;
    let bytes: &[u8] = stored_bytes(array)?;
    Some(Arc::new(move |index| scalar.decode(&bytes[index * scalar.size()..])))
}

/// The keys of a dictionary.
pub(super) fn indices(array: &dyn Array) -> Option<Reader<'_, usize>> {
    let integer: Reader<'_, i128> = integers(array)?;
    Some(Arc::new(move |index| integer(index) as usize))
}

/// A column that already holds `scalar`.
pub(super) fn exact(array: &dyn Array, scalar: Scalar) -> Option<Checked<'_>> {
    if scalar == Scalar::Bool {
        let bits: &BooleanBuffer = array.as_boolean_opt()?.values();
        let value = |index: usize| i128::from(bits.value(index));
        return Some(Checked::new(Computed { width: 1, value }, None));
    }
    let bytes: &[u8] =
        stored_bytes(array).filter(|_| stored_as(array.data_type()) == Some(scalar))?;
    Some(Checked::new(Bytes { bytes, width: scalar.size() }, None))
}

/// A column of variants' names or discriminants.
pub(super) fn tags<'v>(
    column: &Named<'v>,
    (name, tag, variants): (&'v Name, Scalar, &'v [Variant]),
) -> Option<Checked<'v>> {
    if variants.iter().any(|variant| !variant.fields.is_empty()) {
        return None;
    }
    // The error is the value, as a message shows it.
    let read: Reader<'v, Result<i128, String>> = match integers(column.array) {
        Some(at) => {
            let mut known: Vec<i128> = variants.iter().map(|variant| variant.tag).collect();
            known.sort_unstable();
            Arc::new(move |index| match known.binary_search(&at(index)) {
                Ok(found) => Ok(known[found]),
                Err(_) => Err(at(index).to_string()),
            })
        }
        None => {
            let strings: Strings<'v> = Strings::of(column.array)?;
            let host_names = variants.iter().map(|variant| (variant.host_name, variant.tag));
            let names =
                host_names.chain(variants.iter().map(|variant| (variant.name, variant.tag)));
            let known: HashMap<&[u8], i128> =
                names.map(|(name, tag)| (name.as_bytes(), tag)).collect();
            Arc::new(move |index| {
                let text: &[u8] = (strings.at)(index);
                known
                    .get(text)
                    .copied()
                    .ok_or_else(|| format!("{:?}", String::from_utf8_lossy(text)))
            })
        }
    };
    let value: Reader<'v, Result<i128, String>> = read.clone();
    let check: Check<'v> = check::each(&column.name, move |index| {
        read(index).err().map(|value| format!("{value} is no variant of `{name}`"))
    });
    let value = move |index: usize| value(index).expect("the tags were checked");
    Some(Checked::new(Computed { width: tag.size(), value }, check))
}
