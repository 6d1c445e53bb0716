//! The numbers that stand for things in a stored schema. Files hold them, so they never change.

use crate::schema::{Form, Keyed, Limit, Scalar};

pub const UNIT: u8 = 0;
pub const SCALAR: u8 = 1;
pub const LIMITED: u8 = 2;
pub const OPAQUE: u8 = 3;
pub const ARRAY: u8 = 4;
pub const TEXT: u8 = 5;
pub const ROW: u8 = 6;
pub const DEFINED: u8 = 7;
pub const LENGTH: u8 = 8;

pub const STRUCT: u8 = 0;
pub const ENUM: u8 = 1;

/// In each of these lists, an item's code is its position.
pub const SCALARS: [Scalar; 16] = {
    use Scalar::*;
    [U8, U16, U32, U64, U128, I8, I16, I32, I64, I128, F16, Bf16, F32, F64, Bool, Char]
};
pub const LIMITS: [Limit; 2] = [Limit::NonZero, Limit::Nanoseconds];
pub const KEYS: [Option<Keyed>; 3] = [None, Some(Keyed::Set), Some(Keyed::Map)];
pub const FORMS: [StoredForm; 5] = {
    use StoredForm::*;
    [Slice, Compact, Boxed, Bare, Counted]
};

/// A [`Form`], less what the length field beside it says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StoredForm {
    Slice,
    Compact,
    Boxed,
    Bare,
    Counted,
}

impl From<Form> for StoredForm {
    fn from(form: Form) -> Self {
        match form {
            Form::Slice => Self::Slice,
            Form::Compact => Self::Compact,
            Form::Boxed => Self::Boxed,
            Form::Bare => Self::Bare,
            Form::Counted { .. } => Self::Counted,
        }
    }
}
