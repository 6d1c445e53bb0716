//! The types that a tensor's first axis can count.

use dlpark::ffi::{DLDataType, DLDataTypeCode};

use crate::schema::{Field, Kind, Scalar, Schema, TypeIndex};

/// Numbers of one type, end to end. Any bits are valid for them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Element {
    pub number: Scalar,
    /// The tensor's axes after the first.
    pub axes: Vec<usize>,
}

impl Element {
    pub const WHAT_FITS: &str =
        "a tensor holds only numbers, and arrays and structs of one number type";

    /// `None` for any other type.
    pub fn of(schema: &Schema, ty: TypeIndex) -> Option<Self> {
        let (item, len): (TypeIndex, usize) = match &schema.types[ty].kind {
            Kind::Scalar(Scalar::Bool | Scalar::Char) => return None,
            Kind::Scalar(number) => return Some(Self { number: *number, axes: Vec::new() }),
            Kind::Array { element, len } => (*element, *len),
            Kind::Record { fields, .. } => {
                let item: TypeIndex = fields.first()?.ty;
                let is_next = |(nth, field): (usize, &Field)| {
                    field.ty == item && field.place.offset == nth * schema.types[item].shape.size
                };
                fields.iter().enumerate().all(is_next).then_some((item, fields.len()))?
            }
            _ => return None,
        };
        let mut element: Self = Self::of(schema, item)?;
        // Only the outermost struct may end in padding.
        (element.bytes() == schema.types[item].shape.size).then_some(())?;
        // A struct that only gives its one field a name adds no axis.
        if len != 1 || matches!(schema.types[ty].kind, Kind::Array { .. }) {
            element.axes.insert(0, len);
        }
        Some(element)
    }

    pub fn bytes(&self) -> usize {
        self.axes.iter().product::<usize>() * self.number.size()
    }

    pub fn data_type(&self) -> DLDataType {
        let code: DLDataTypeCode = match self.number {
            Scalar::F16 | Scalar::F32 | Scalar::F64 => DLDataTypeCode::FLOAT,
            Scalar::Bf16 => DLDataTypeCode::BFLOAT,
            number if number.is_signed() => DLDataTypeCode::INT,
            _ => DLDataTypeCode::UINT,
        };
        DLDataType::scalar(code, 8 * self.number.size() as u8)
    }
}
