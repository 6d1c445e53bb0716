//! The C++ that orders the structs and enums which keys are made of.

use super::names;
use super::spelling::{Spelling, bare_tag};
use crate::schema::{Field, Form, Keyed, Kind, Schema, TypeIndex};

/// For each struct and enum that a key of the schema holds.
pub(super) fn key_orders(spelling: &Spelling<'_>) -> String {
    let schema: &Schema = spelling.schema;
    let key_of = |keyed: Keyed, element: TypeIndex| match keyed {
        Keyed::Set => element,
        Keyed::Map => schema.types[element].kind.parts()[0],
    };
    let keys = schema.pools.iter().filter_map(|pool| Some(key_of(pool.keyed?, pool.element?)));
    let (mut pending, mut text): (Vec<TypeIndex>, String) = (keys.collect(), String::new());
    let mut seen: Vec<bool> = vec![false; schema.types.len()];
    while let Some(ty) = pending.pop() {
        if !std::mem::replace(&mut seen[ty], true) {
            pending.extend(schema.types[ty].kind.parts());
            text.extend(steps(schema, ty).map(|steps| specialisation(&spelling.of(ty), &steps)));
        }
    }
    text
}

fn specialisation(ty: &str, steps: &str) -> String {
    let guard: u128 = xxhash_rust::xxh3::xxh3_128(ty.as_bytes());
    format!(
        "\n#ifndef CUNEST_ORDER_{guard:032X}\n#define CUNEST_ORDER_{guard:032X}\n\
         template <class Late> struct cunest::detail::KeyOrder<{ty}, Late> {{\n  \
         static CUNEST_FN int of([[maybe_unused]] const {ty}& a, [[maybe_unused]] const {ty}& b) {{\n\
         {steps}    return 0;\n  }}\n}};\n#endif\n"
    )
}

/// Statements that return at the first difference, unless the library already orders the type.
fn steps(schema: &Schema, ty: TypeIndex) -> Option<String> {
    match &schema.types[ty].kind {
        Kind::Record { fields, .. } => Some(fields_in_turn(schema, fields, "", "    ")),
        Kind::Enum { variants, optional: false, .. } if bare_tag(&schema.types[ty]).is_none() => {
            let mut text: String = step("key_order<Late>(a.tag, b.tag)", "    ");
            for variant in variants {
                let (name, stem) = (names::member(variant.name), names::ascii(variant.name));
                let inner: String =
                    fields_in_turn(schema, &variant.fields, &format!("data.{name}."), "      ");
                if !inner.is_empty() {
                    text += &format!("    if (a.is_{stem}()) {{\n{inner}    }}\n");
                }
            }
            Some(text)
        }
        _ => None,
    }
}

fn fields_in_turn(schema: &Schema, fields: &[Field], prefix: &str, indent: &str) -> String {
    let member = |field: &Field| format!("{prefix}{}", names::member(field.name));
    let compare = |field: &Field| {
        let length: Option<&Field> = match schema.types[field.ty].kind {
            Kind::Row { form: Form::Counted { distance, .. }, .. } => {
                let offset: usize = field.place.offset.wrapping_add_signed(distance);
                fields
                    .iter()
                    .find(|other| other.host_name.is_empty() && other.place.offset == offset)
            }
            _ => None,
        };
        let call: String = match (member(field), length.map(member)) {
            (row, Some(len)) => format!("row_order<Late>(a.{row}, a.{len}, b.{row}, b.{len})"),
            (name, None) => format!("key_order<Late>(a.{name}, b.{name})"),
        };
        step(&call, indent)
    };
    let counts =
        |field: &&Field| !field.host_name.is_empty() && schema.types[field.ty].shape.size > 0;
    fields.iter().filter(counts).map(compare).collect()
}

fn step(call: &str, indent: &str) -> String {
    format!("{indent}if (const int order = {call}) return order;\n")
}
