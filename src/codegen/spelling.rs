//! How a schema's types are written in C++.

use std::any::TypeId;
use std::collections::HashMap;

use super::names;
use crate::schema::{Form, Keyed, Kind, Scalar, Schema, Type, TypeIndex, Variant};

pub(super) struct Spelling<'a> {
    pub schema: &'static Schema,
    /// Empty, or `::` and the namespace.
    pub scope: &'a str,
    /// The user's own C++ names, by Rust type.
    pub existing: &'a HashMap<TypeId, String>,
}

pub(super) fn scalar(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::U8 => "unsigned char",
        Scalar::U16 => "unsigned short",
        Scalar::U32 => "unsigned int",
        Scalar::U64 => "unsigned long long",
        Scalar::U128 => "::cunest::u128",
        Scalar::I8 => "signed char",
        Scalar::I16 => "short",
        Scalar::I32 => "int",
        Scalar::I64 => "long long",
        Scalar::I128 => "::cunest::i128",
        Scalar::F16 => "::cunest::f16",
        Scalar::Bf16 => "::cunest::bf16",
        Scalar::F32 => "float",
        Scalar::F64 => "double",
        Scalar::Bool => "bool",
        Scalar::Char => "char32_t",
    }
}

/// Whether the header declares the type under a name of its own.
pub(super) fn is_named(ty: &Type) -> bool {
    matches!(ty.kind, Kind::Record { builtin: None, .. } | Kind::Enum { optional: false, .. })
}

/// An enum that is nothing but its tag is a C++ enum.
pub(super) fn bare_tag(ty: &Type) -> Option<(Scalar, &[Variant])> {
    match &ty.kind {
        Kind::Enum { tag, variants, .. } if tag.size() == ty.shape.size => Some((*tag, variants)),
        _ => None,
    }
}

impl Spelling<'_> {
    pub fn existing_name(&self, ty: TypeIndex) -> Option<&str> {
        self.existing.get(&self.schema.types[ty].host_id).map(String::as_str)
    }

    /// A struct's or an enum's name, in full since a field may be named as a type is.
    pub fn path(&self, ty: TypeIndex) -> String {
        match self.existing_name(ty) {
            Some(existing) => format!("::{existing}"),
            None => format!("{}::{}", self.scope, names::of_type(&self.schema.types[ty].name)),
        }
    }

    /// A C function such as `norm` hides a type of its name, unless `struct` or `enum` comes first.
    fn unhidden_path(&self, index: TypeIndex) -> String {
        let ty: &Type = &self.schema.types[index];
        let may_be_hidden: bool = self.existing_name(index).is_none()
            && !ty.name.base.starts_with(|first: char| first.is_ascii_uppercase());
        let keyword: &str = match (may_be_hidden, bare_tag(ty)) {
            (false, _) => "",
            (true, Some(_)) => "enum ",
            (true, None) => "struct ",
        };
        format!("{keyword}{}", self.path(index))
    }

    pub fn of(&self, ty: TypeIndex) -> String {
        self.declaration(ty, "")
    }

    /// An array parameter would decay to a pointer, so a root array is wrapped.
    pub fn root(&self) -> String {
        match self.schema.types[self.schema.root].kind {
            Kind::Array { element, len } => format!("::cunest::Array<{}, {len}>", self.of(element)),
            _ => self.of(self.schema.root),
        }
    }

    /// The type followed by `declarator`, which is empty or starts with a space.
    pub fn declaration(&self, ty: TypeIndex, declarator: &str) -> String {
        let Type { kind, shape, .. } = &self.schema.types[ty];
        let text: String = match kind {
            Kind::Array { element, len } => {
                return self.declaration(*element, &format!("{declarator}[{len}]"));
            }
            Kind::Unit => "::cunest::Unit".to_owned(),
            Kind::Scalar(kind) | Kind::Limited(kind, _) => scalar(*kind).to_owned(),
            Kind::Opaque => format!("::cunest::Opaque<{}, {}>", shape.size, shape.align),
            Kind::Record { builtin: Some("double4"), .. } => "::cunest::double4".to_owned(),
            Kind::Record { builtin: Some(builtin), .. } => format!("::{builtin}"),
            Kind::Enum { variants, optional: true, .. } => match variants[1].fields[0].ty {
                value if self.schema.types[value].shape.size == 0 => {
                    "::cunest::Option<void>".to_owned()
                }
                value => format!("::cunest::Option<{}>", self.of(value)),
            },
            Kind::Record { .. } | Kind::Enum { .. } => self.unhidden_path(ty),
            Kind::Row { element, form, text, keyed, .. } => {
                let element: String = if *text { "char".to_owned() } else { self.of(*element) };
                match form {
                    _ if *keyed == Some(Keyed::Map) => format!("::cunest::Map<{element}>"),
                    _ if *keyed == Some(Keyed::Set) => format!("::cunest::Set<{element}>"),
                    Form::Slice if *text => "::cunest::String".to_owned(),
                    Form::Slice => format!("::cunest::Slice<{element}>"),
                    Form::Compact => format!("::cunest::CompactSlice<{element}>"),
                    Form::Boxed => format!("::cunest::Box<{element}>"),
                    Form::Bare | Form::Counted { .. } if element.ends_with(']') => {
                        format!("::cunest::Pointer<{element}>")
                    }
                    Form::Bare | Form::Counted { .. } => element + "*",
                }
            }
        };
        text + declarator
    }
}
