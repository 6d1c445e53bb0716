//! Words for where and how a stored schema and a type disagree.

use std::fmt;

use super::codes::StoredForm;
use super::types::{StoredSchema, StoredType};
use crate::schema::{Field, Form, Keyed, Kind, Limit, Name, Scalar, Type, TypeIndex};

/// A message lists no more than this, and the search ends at the next.
const MOST_LISTED: usize = 8;

#[derive(Debug, Default)]
pub struct Findings(Vec<String>);

impl Findings {
    pub fn add(&mut self, finding: impl FnOnce() -> String) {
        if !self.is_full() {
            let finding: String = finding();
            if !self.0.contains(&finding) {
                self.0.push(finding);
            }
        }
    }

    pub fn is_full(&self) -> bool {
        self.0.len() > MOST_LISTED
    }

    /// All of them in one text, if there are any.
    pub fn text(mut self) -> Option<String> {
        if self.is_full() {
            self.0[MOST_LISTED] = "and more".to_owned();
        }
        (!self.0.is_empty()).then(|| self.0.join("; "))
    }
}

/// A type, or a variant or a field of one, as in `Shape.Line.points`.
#[derive(Clone, Copy, Debug)]
pub struct Label<'n> {
    owner: &'n Name,
    variant: Option<&'n str>,
    field: Option<&'n str>,
}

impl<'n> Label<'n> {
    pub fn of(ty: &'n Type) -> Self {
        Self { owner: &ty.name, variant: None, field: None }
    }

    pub fn variant(self, name: &'n str) -> Self {
        Self { variant: Some(name), ..self }
    }

    pub fn field(self, name: &'n str) -> Self {
        Self { field: Some(name), ..self }
    }
}

impl fmt::Display for Label<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.owner)?;
        let mut names = [self.variant, self.field].into_iter().flatten();
        names.try_for_each(|name| write!(f, ".{}", name.escape_debug()))
    }
}

/// Whether `field` is the separate length of a row among `fields`.
pub fn is_length(types: &[Type], fields: &[Field], field: &Field) -> bool {
    let counts = |row: &Field| match types[row.ty].kind {
        Kind::Row { form: Form::Counted { distance, .. }, .. } => {
            row.place.offset.wrapping_add_signed(distance) == field.place.offset
        }
        _ => false,
    };
    field.host_name.is_empty() && types[field.ty].shape.size > 0 && fields.iter().any(counts)
}

/// The fields that a body holds.
pub fn value_fields<'f>(types: &[Type], fields: &'f [Field]) -> Vec<&'f Field> {
    fields.iter().filter(|field| !is_length(types, fields, field)).collect()
}

/// What a type is, without its parts. It reads the same as [`describe_stored`] for the same type.
pub fn describe(types: &[Type], ty: TypeIndex) -> String {
    let Type { name, kind, shape, .. } = &types[ty];
    match *kind {
        Kind::Unit => "`()`".to_owned(),
        Kind::Scalar(scalar) => number(scalar, None),
        Kind::Limited(scalar, limit) => number(scalar, Some(limit)),
        Kind::Opaque => pod(shape.size, shape.align),
        Kind::Array { len, .. } => format!("an array of {len}"),
        Kind::Row { form, align, text: true, .. } => row("a string", form.into(), align),
        Kind::Row { form, align, keyed, .. } => row(noun(keyed), form.into(), align),
        Kind::Record { .. } => format!("the struct `{name}`"),
        Kind::Enum { .. } => format!("the enum `{name}`"),
    }
}

pub fn describe_stored(stored: &StoredSchema<'_>, ty: usize) -> String {
    match stored.types[ty] {
        StoredType::Unit => "`()`".to_owned(),
        StoredType::Scalar(scalar, limit) => number(scalar, limit),
        StoredType::Length(scalar) => number(scalar, None),
        StoredType::Opaque { size, align } => pod(size, align),
        StoredType::Array { len, .. } => format!("an array of {len}"),
        StoredType::Text { form, align } => row("a string", form, align),
        StoredType::Row { form, align, keyed, .. } => row(noun(keyed), form, align),
        StoredType::Struct { head, .. } => format!("the struct `{}`", head.name.escape_debug()),
        StoredType::Enum { head, .. } => format!("the enum `{}`", head.name.escape_debug()),
    }
}

fn number(scalar: Scalar, limit: Option<Limit>) -> String {
    match limit {
        None => format!("`{}`", scalar.name()),
        Some(Limit::NonZero) => format!("`NonZero<{}>`", scalar.name()),
        Some(Limit::Nanoseconds) => format!("nanoseconds in `{}`", scalar.name()),
    }
}

fn pod(size: usize, align: usize) -> String {
    format!("a `pod` of {size} bytes aligned to {align}")
}

fn noun(keyed: Option<Keyed>) -> &'static str {
    match keyed {
        None => "a row",
        Some(Keyed::Set) => "a set",
        Some(Keyed::Map) => "a map",
    }
}

fn row(noun: &str, form: StoredForm, align: usize) -> String {
    let row: String = match form {
        StoredForm::Slice => noun.to_owned(),
        StoredForm::Boxed => "a box".to_owned(),
        StoredForm::Compact => format!("{noun} with `compact`"),
        StoredForm::Bare => format!("{noun} with `pointer`"),
        StoredForm::Counted => format!("{noun} with `len`"),
    };
    if align == 1 { row } else { format!("{row} aligned to {align}") }
}
