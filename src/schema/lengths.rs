//! Checks that each row with a separate length has a length field to itself.
//!
//! Such a row writes outside its own bytes. The derive puts it in the right place, but safe code can
//! name its hidden type and put it anywhere.

use super::{Field, Form, Kind, Type, TypeIndex};
use crate::error::{Error, Result};

pub(super) fn check(types: &[Type], root: TypeIndex) -> Result<()> {
    let alone = |ty: TypeIndex| match types[ty].kind {
        Kind::Row { form: Form::Counted { .. }, .. } => Err(stray(&types[ty])),
        _ => Ok(()),
    };
    alone(root)?;
    types.iter().try_for_each(|ty| match &ty.kind {
        Kind::Unit | Kind::Scalar(_) | Kind::Limited(..) | Kind::Opaque => Ok(()),
        Kind::Array { element, .. } | Kind::Row { element, .. } => alone(*element),
        Kind::Record { fields, .. } => among(types, fields),
        Kind::Enum { variants, .. } => {
            variants.iter().try_for_each(|variant| among(types, &variant.fields))
        }
    })
}

fn among(types: &[Type], fields: &[Field]) -> Result<()> {
    let mut unclaimed: Vec<&Field> =
        fields.iter().filter(|field| field.host_name.is_empty()).collect();
    for row in fields {
        let Kind::Row { form: Form::Counted { length, distance }, .. } = types[row.ty].kind else {
            continue;
        };
        let is_its_length = |field: &&Field| {
            Some(field.place.offset) == row.place.offset.checked_add_signed(distance)
                && matches!(types[field.ty].kind, Kind::Scalar(scalar) if scalar == length)
        };
        let found: Option<usize> = unclaimed.iter().position(is_its_length);
        unclaimed.swap_remove(found.ok_or_else(|| stray(&types[row.ty]))?);
    }
    Ok(())
}

fn stray(row: &Type) -> Error {
    Error::unsupported(format!(
        "a `{}` has no length field of its own; only `#[layout(len(..))]` can give it one",
        row.name
    ))
}
