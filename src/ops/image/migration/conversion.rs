//! How the values of stored types become those of a type's own.

use std::ops::Range;

use super::super::stored::Label;
use super::skip::{Part, Skipper};
use crate::schema::{ElementTree, FieldPlace, Form, Keyed, Limit, Scalar};

/// A position in [`Migration::conversions`].
pub type ConversionIndex = usize;

#[derive(Debug)]
pub struct Migration<'m> {
    /// One for each pair of a stored type and a type of the schema that meet.
    pub conversions: Vec<Conversion<'m>>,
    pub root: Elements,
    pub root_label: Label<'m>,
    pub defaults: Vec<DefaultValue>,
    pub skipper: Skipper,
    /// The fingerprint in the image.
    pub found: u128,
}

#[derive(Debug)]
pub enum Conversion<'m> {
    /// So many bytes, for which any value is valid.
    Copy(usize),
    /// A value that the body holds just as the new type would, and that has no fields.
    Same(ElementTree),
    Number {
        from: Scalar,
        to: Scalar,
        limit: Option<Limit>,
    },
    Array {
        item: ConversionIndex,
        len: usize,
        stride: usize,
    },
    Row {
        elements: Elements,
        form: Form,
        keyed: Option<Keyed>,
    },
    Struct(Vec<Step<'m>>),
    /// The cases are sorted by their stored tag.
    Enum {
        from: Scalar,
        to: Scalar,
        cases: Vec<(i128, Case<'m>)>,
    },
}

/// The elements of a row, or the root.
#[derive(Clone, Copy, Debug)]
pub struct Elements {
    pub conversion: ConversionIndex,
    /// The stored type has no size, so the body has a zero byte for each.
    pub had_no_size: bool,
    pub has_no_size: bool,
}

#[derive(Debug)]
pub enum Case<'m> {
    Known {
        tag: i128,
        steps: Vec<Step<'m>>,
    },
    /// The type has no such variant, which matters only if the value has one.
    Removed(Label<'m>),
}

/// Part of a struct or of a variant. Those that read the body are in its order.
#[derive(Debug)]
pub enum Step<'m> {
    /// An `Option`'s value has no label of its own.
    Field {
        conversion: ConversionIndex,
        place: FieldPlace,
        label: Option<Label<'m>>,
    },
    Drop(Vec<Part>),
    /// `value` is a position in [`Migration::defaults`].
    Default {
        value: usize,
        place: FieldPlace,
        label: Label<'m>,
    },
    Padding(Range<usize>),
}

/// What a new field starts as.
#[derive(Debug)]
pub struct DefaultValue {
    pub tree: ElementTree,
    /// As a body would hold it.
    pub bytes: Vec<u8>,
}
