//! Arrow arrays of numbers, `bool`s and enums with no fields, from their bytes.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::types::{
    Decimal128Type, Float16Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type,
    Int64Type, UInt8Type, UInt16Type, UInt32Type, UInt64Type,
};
use arrow_array::{
    ArrayRef, ArrowPrimitiveType, BooleanArray, DictionaryArray, Float32Array, Int32Array,
    PrimitiveArray, StringArray,
};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow_schema::DECIMAL128_MAX_PRECISION;

use crate::schema::{Scalar, Variant};

fn primitive<T: ArrowPrimitiveType>(bytes: Buffer, nulls: Option<NullBuffer>) -> ArrayRef {
    Arc::new(PrimitiveArray::<T>::new(bytes.into(), nulls))
}

/// An error says why Arrow has no form for them.
pub(super) fn numbers(
    scalar: Scalar,
    bytes: Buffer,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef, String> {
    Ok(match scalar {
        Scalar::U8 => primitive::<UInt8Type>(bytes, nulls),
        Scalar::U16 => primitive::<UInt16Type>(bytes, nulls),
        Scalar::U32 => primitive::<UInt32Type>(bytes, nulls),
        Scalar::U64 => primitive::<UInt64Type>(bytes, nulls),
        Scalar::I8 => primitive::<Int8Type>(bytes, nulls),
        Scalar::I16 => primitive::<Int16Type>(bytes, nulls),
        Scalar::I32 => primitive::<Int32Type>(bytes, nulls),
        Scalar::I64 => primitive::<Int64Type>(bytes, nulls),
        Scalar::F16 => primitive::<Float16Type>(bytes, nulls),
        Scalar::F32 => primitive::<Float32Type>(bytes, nulls),
        Scalar::F64 => primitive::<Float64Type>(bytes, nulls),
        Scalar::Bool => Arc::new(BooleanArray::new(are_set(&bytes), nulls)),
        Scalar::Bf16 => {
            let widened = |&bits: &u16| f32::from_bits(u32::from(bits) << 16);
            Arc::new(Float32Array::new(bytes.typed_data().iter().map(widened).collect(), nulls))
        }
        Scalar::I128 | Scalar::U128 => decimals(scalar, bytes, nulls)?,
        Scalar::Char => return Err("Arrow has no type for a `char`".to_owned()),
    })
}

pub(super) fn are_set(bytes: &[u8]) -> BooleanBuffer {
    BooleanBuffer::collect_bool(bytes.len(), |index| bytes[index] != 0)
}

fn decimals(scalar: Scalar, bytes: Buffer, nulls: Option<NullBuffer>) -> Result<ArrayRef, String> {
    let size =
        |&bits: &i128| if scalar.is_signed() { bits.unsigned_abs() } else { bits.cast_unsigned() };
    let limit: u128 = 10u128.pow(DECIMAL128_MAX_PRECISION.into());
    if let Some(size) = bytes.typed_data().iter().map(size).find(|&size| size >= limit) {
        return Err(format!("{size} has more digits than Arrow's decimals of 128 bits"));
    }
    let array = PrimitiveArray::<Decimal128Type>::new(bytes.into(), nulls);
    let array = array.with_precision_and_scale(DECIMAL128_MAX_PRECISION, 0);
    Ok(Arc::new(array.map_err(|error| error.to_string())?))
}

/// The name of each tag's variant. An absent entry takes the first.
pub(super) fn names(
    (tag, variants): (Scalar, &[Variant]),
    bytes: &[u8],
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef, String> {
    let key_of: HashMap<i128, i32> = variants.iter().map(|variant| variant.tag).zip(0..).collect();
    let key = |bytes: &[u8]| key_of.get(&tag.decode(bytes)).copied().unwrap_or(0);
    let keys = Int32Array::new(bytes.chunks_exact(tag.size()).map(key).collect(), nulls);
    let names = StringArray::from_iter_values(variants.iter().map(|variant| variant.name));
    Ok(Arc::new(
        DictionaryArray::try_new(keys, Arc::new(names)).map_err(|error| error.to_string())?,
    ))
}
