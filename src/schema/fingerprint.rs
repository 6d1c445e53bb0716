//! A hash of a type's names and layout that outlasts compiler versions.
//!
//! Files hold it, so the text that is hashed must never change for a type that exists today.

use std::collections::HashMap;

use super::{Field, Form, Keyed, Kind, Type, TypeIndex};

pub(super) fn of(types: &[Type], root: TypeIndex) -> u128 {
    let mut text = Text { types, numbers: HashMap::new(), named: Vec::new() };
    let mut whole: String = text.mention(root);
    let mut next: usize = 0;
    while let Some(&ty) = text.named.get(next) {
        let Type { name, shape, .. } = &types[ty];
        whole += &format!("\n#{next} {name} {} {} {}", shape.size, shape.align, text.body(ty));
        next += 1;
    }
    xxhash_rust::xxh3::xxh3_128(whole.as_bytes())
}

/// Numbers structs and enums in order of first mention, and spells all else out in place.
struct Text<'a> {
    types: &'a [Type],
    numbers: HashMap<TypeIndex, usize>,
    named: Vec<TypeIndex>,
}

impl Text<'_> {
    fn mention(&mut self, ty: TypeIndex) -> String {
        if !matches!(self.types[ty].kind, Kind::Record { .. } | Kind::Enum { .. }) {
            return self.body(ty);
        }
        let number: usize = *self.numbers.entry(ty).or_insert_with(|| {
            self.named.push(ty);
            self.named.len() - 1
        });
        format!("#{number}")
    }

    fn body(&mut self, ty: TypeIndex) -> String {
        let Type { kind, shape, .. } = &self.types[ty];
        match kind {
            Kind::Unit => "unit".to_owned(),
            Kind::Scalar(scalar) => scalar.name().to_owned(),
            Kind::Limited(scalar, limit) => format!("{}({})", limit.name(), scalar.name()),
            Kind::Opaque => format!("opaque({} {})", shape.size, shape.align),
            Kind::Array { element, len } => format!("array({} {len})", self.mention(*element)),
            Kind::Record { fields, .. } => self.fields(fields),
            Kind::Enum { tag, variants, .. } => {
                let variants: String = variants
                    .iter()
                    .map(|variant| {
                        format!(" {}={}{}", variant.name, variant.tag, self.fields(&variant.fields))
                    })
                    .collect();
                format!("enum({}{variants})", tag.name())
            }
            Kind::Row { element, form, align, text, keyed } => {
                let form: String = match form {
                    Form::Slice => "slice".to_owned(),
                    Form::Compact => "compact".to_owned(),
                    Form::Boxed => "box".to_owned(),
                    Form::Bare => "bare".to_owned(),
                    Form::Counted { length, distance } => {
                        format!("counted:{}:{distance}", length.name())
                    }
                };
                let element: String =
                    if *text { "text".to_owned() } else { self.mention(*element) };
                let kind: &str = match keyed {
                    None => "row",
                    Some(Keyed::Set) => "set",
                    Some(Keyed::Map) => "map",
                };
                format!("{kind}({form} {align} {element})")
            }
        }
    }

    fn fields(&mut self, fields: &[Field]) -> String {
        let list: String = fields
            .iter()
            .map(|field| {
                format!("{}@{}:{};", field.name, field.place.offset, self.mention(field.ty))
            })
            .collect();
        format!("{{{list}}}")
    }
}
