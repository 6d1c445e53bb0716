//! A stored schema, once it has been read.

use super::codes::StoredForm;
use crate::schema::{Keyed, Limit, Scalar};

/// No type in it holds itself but through a row, and names and tags are unique where they must be.
#[derive(Debug)]
pub struct StoredSchema<'b> {
    pub types: Vec<StoredType<'b>>,
    pub root: usize,
    /// For each type, the bytes that it takes in a body, unless its values differ in that.
    pub body_bytes: Vec<Option<usize>>,
}

#[derive(Debug)]
pub enum StoredType<'b> {
    Unit,
    Scalar(Scalar, Option<Limit>),
    Opaque {
        size: usize,
        align: usize,
    },
    Array {
        element: usize,
        len: usize,
    },
    Text {
        form: StoredForm,
        align: usize,
    },
    Row {
        element: usize,
        form: StoredForm,
        align: usize,
        keyed: Option<Keyed>,
    },
    /// The field that `#[layout(len(..))]` adds, which is not in the body.
    Length(Scalar),
    Struct {
        head: Head<'b>,
        fields: Vec<StoredField<'b>>,
    },
    Enum {
        head: Head<'b>,
        tag: Scalar,
        variants: Vec<StoredVariant<'b>>,
    },
}

/// What structs and enums both have.
#[derive(Clone, Copy, Debug)]
pub struct Head<'b> {
    pub name: &'b str,
    pub size: usize,
    pub align: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct StoredField<'b> {
    pub name: &'b str,
    pub ty: usize,
}

#[derive(Debug)]
pub struct StoredVariant<'b> {
    pub name: &'b str,
    pub tag: i128,
    pub fields: Vec<StoredField<'b>>,
}

impl StoredSchema<'_> {
    pub fn is_length(&self, field: &StoredField<'_>) -> bool {
        matches!(self.types[field.ty], StoredType::Length(_))
    }

    /// Whether an element of this type is stood for by one zero byte.
    pub fn has_no_size(&self, ty: usize) -> bool {
        self.body_bytes[ty] == Some(0)
    }
}
