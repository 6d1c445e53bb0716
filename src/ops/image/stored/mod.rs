//! The schema that an image holds of its own type.

mod codes;
mod difference;
mod findings;
mod parse;
mod types;
mod write;

pub(super) use codes::StoredForm;
pub(super) use difference::difference;
pub(super) use findings::{Findings, Label, describe, describe_stored, value_fields};
pub(super) use parse::{MAX_SCHEMA_BYTES, parse, too_large};
pub(super) use types::{StoredField, StoredSchema, StoredType, StoredVariant};
pub(super) use write::write;
