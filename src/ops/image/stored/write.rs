//! Writes a type's schema.
//!
//! It holds nothing that the fingerprint leaves out, so types with one fingerprint give the same bytes.

use std::collections::HashMap;

use super::codes::{self, FORMS, KEYS, LIMITS, SCALARS};
use super::findings::is_length;
use crate::schema::{Field, Kind, Schema, Type, TypeIndex};

pub fn write(schema: &Schema) -> Vec<u8> {
    let mut writer = Writer {
        types: &schema.types,
        numbers: HashMap::new(),
        defined: Vec::new(),
        bytes: Vec::new(),
    };
    writer.mention(schema.root);
    let mut next: usize = 0;
    while let Some(&ty) = writer.defined.get(next) {
        writer.define(ty);
        next += 1;
    }
    writer.bytes
}

/// Numbers structs and enums in order of first mention, and spells all else out in place.
struct Writer<'t> {
    types: &'t [Type],
    numbers: HashMap<TypeIndex, usize>,
    defined: Vec<TypeIndex>,
    bytes: Vec<u8>,
}

impl Writer<'_> {
    fn mention(&mut self, ty: TypeIndex) {
        let Type { kind, shape, .. } = &self.types[ty];
        match *kind {
            Kind::Unit => self.bytes.push(codes::UNIT),
            Kind::Scalar(scalar) => self.bytes.extend([codes::SCALAR, code(&SCALARS, scalar)]),
            Kind::Limited(scalar, limit) => {
                self.bytes.extend([codes::LIMITED, code(&SCALARS, scalar), code(&LIMITS, limit)]);
            }
            Kind::Opaque => {
                self.bytes.push(codes::OPAQUE);
                self.size(shape.size);
                self.size(shape.align);
            }
            Kind::Array { element, len } => {
                self.bytes.push(codes::ARRAY);
                self.size(len);
                self.mention(element);
            }
            Kind::Row { form, align, text: true, .. } => {
                self.bytes.extend([codes::TEXT, code(&FORMS, form.into())]);
                self.size(align);
            }
            Kind::Row { element, form, align, keyed, text: false } => {
                self.bytes.extend([codes::ROW, code(&FORMS, form.into())]);
                self.size(align);
                self.bytes.push(code(&KEYS, keyed));
                self.mention(element);
            }
            Kind::Record { .. } | Kind::Enum { .. } => {
                let number: usize = *self.numbers.entry(ty).or_insert_with(|| {
                    self.defined.push(ty);
                    self.defined.len() - 1
                });
                self.bytes.push(codes::DEFINED);
                self.count(number);
            }
        }
    }

    fn define(&mut self, ty: TypeIndex) {
        let Type { name, kind, shape, .. } = &self.types[ty];
        self.name(&name.to_string());
        self.size(shape.size);
        self.size(shape.align);
        match kind {
            Kind::Record { fields, .. } => {
                self.bytes.push(codes::STRUCT);
                self.fields(fields);
            }
            Kind::Enum { tag, variants, .. } => {
                self.bytes.extend([codes::ENUM, code(&SCALARS, *tag)]);
                self.count(variants.len());
                for variant in variants {
                    self.name(variant.name);
                    self.bytes.extend(&variant.tag.to_le_bytes()[..tag.size()]);
                    self.fields(&variant.fields);
                }
            }
            _ => unreachable!("only structs and enums are given a number"),
        }
    }

    fn fields(&mut self, fields: &[Field]) {
        self.count(fields.len());
        for field in fields {
            self.name(field.name);
            match self.types[field.ty].kind {
                Kind::Scalar(scalar) if is_length(self.types, fields, field) => {
                    self.bytes.extend([codes::LENGTH, code(&SCALARS, scalar)]);
                }
                _ => self.mention(field.ty),
            }
        }
    }

    fn name(&mut self, name: &str) {
        self.count(name.len());
        self.bytes.extend(name.as_bytes());
    }

    fn count(&mut self, count: usize) {
        self.bytes.extend((count as u32).to_le_bytes());
    }

    fn size(&mut self, size: usize) {
        self.bytes.extend(size.to_le_bytes());
    }
}

fn code<T: PartialEq>(list: &[T], item: T) -> u8 {
    list.iter().position(|known| *known == item).expect("each has a code") as u8
}
