//! The graph of types that a root holds.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::fmt;

use super::{Composition, FieldPlace, Form, Limit, Scalar, Shape};

/// A type's position in its schema.
pub type TypeIndex = usize;

/// A type's name and generic arguments, from which its C++ name is made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    pub(crate) base: String,
    pub(crate) arguments: Vec<Name>,
}

impl Name {
    /// `base<arguments>`.
    pub fn new<const N: usize>(base: &str, arguments: [Name; N]) -> Self {
        Self { base: base.to_owned(), arguments: arguments.into() }
    }

    /// A const argument.
    pub fn constant(value: impl fmt::Display) -> Self {
        Self::new(&value.to_string(), [])
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.base)?;
        for (index, argument) in self.arguments.iter().enumerate() {
            write!(f, "{}{argument}", if index == 0 { "<" } else { ", " })?;
        }
        f.write_str(if self.arguments.is_empty() { "" } else { ">" })
    }
}

#[derive(Debug)]
pub(crate) struct Type {
    pub name: Name,
    pub shape: Shape,
    pub kind: Kind,
    /// The identity and full name of the Rust type. Neither outlasts a compiler version.
    pub host_id: TypeId,
    pub host_name: &'static str,
    pub host_size: usize,
}

/// What a type is made of.
#[derive(Debug)]
#[allow(missing_docs)]
pub enum Kind {
    /// No bytes and no name of its own.
    Unit,
    Scalar(Scalar),
    Limited(Scalar, Limit),
    /// Bytes that cunest does not look into.
    Opaque,
    Array {
        element: TypeIndex,
        len: usize,
    },
    /// `builtin` is CUDA's name for the type, if it has one.
    Record {
        fields: Vec<Field>,
        builtin: Option<&'static str>,
    },
    /// `optional` marks `Option`, whose variants are `None` and `Some`.
    Enum {
        tag: Scalar,
        variants: Vec<Variant>,
        optional: bool,
    },
    /// `text` marks a row of bytes that is UTF-8.
    Row {
        element: TypeIndex,
        form: Form,
        align: usize,
        text: bool,
        keyed: Option<Keyed>,
    },
}

/// A row whose keys rise strictly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keyed {
    /// Its elements are the keys.
    Set,
    /// Its elements are records of a `key` and a `value`.
    Map,
}

/// A field of a struct or of a variant.
#[derive(Debug)]
pub struct Field {
    /// The name after any renaming; a position for a tuple's field.
    pub name: &'static str,
    /// The name in Rust; empty for a row's separate length, which Rust does not have.
    pub host_name: &'static str,
    /// The field's type.
    pub ty: TypeIndex,
    /// Its place from the start of the whole struct or enum.
    pub place: FieldPlace,
    /// Present if attributes lay the field out in another way than its Rust type would.
    pub wrapper: Option<Wrapper>,
    /// Present for `#[layout(default)]`. It is no part of the fingerprint.
    pub default: Option<MakeDefault>,
}

/// Gives a field's default as an image's body would hold it.
pub(crate) type MakeDefault = fn() -> crate::error::Result<Vec<u8>>;

impl Field {
    /// No name leads to a row's separate length, so safe code cannot write one.
    pub(crate) fn is_named(&self, name: &str) -> bool {
        self.host_name == name && !name.is_empty()
    }
}

/// How a field with attributes is written and read on its own.
#[derive(Debug)]
pub struct Wrapper {
    /// A `Codec` of the field's Rust type.
    pub(crate) codec: &'static (dyn Any + Send + Sync),
    pub(crate) is_adapter: bool,
}

// A codec holds only functions. Without these, no type that refers to a schema would be unwind safe.
impl std::panic::UnwindSafe for Wrapper {}
impl std::panic::RefUnwindSafe for Wrapper {}

/// A variant of an enum.
#[derive(Debug)]
pub struct Variant {
    /// The name after any renaming.
    pub name: &'static str,
    /// The name in Rust.
    pub host_name: &'static str,
    /// The discriminant.
    pub tag: i128,
    /// The fields.
    pub fields: Vec<Field>,
}

/// Collects each type once, which is what lets recursive types describe themselves.
#[derive(Debug, Default)]
pub struct Registry {
    types: Vec<Type>,
    known: HashMap<TypeId, TypeIndex>,
}

impl Registry {
    /// The index of `T`, calling `kind` only the first time.
    pub fn define<T: 'static>(
        &mut self,
        name: Name,
        shape: Shape,
        kind: fn(&mut Self) -> Kind,
    ) -> TypeIndex {
        let ty = Type {
            name,
            shape,
            kind: Kind::Unit,
            host_id: TypeId::of::<T>(),
            host_name: std::any::type_name::<T>(),
            host_size: size_of::<T>(),
        };
        self.insert(ty, kind)
    }

    fn insert(&mut self, ty: Type, kind: fn(&mut Self) -> Kind) -> TypeIndex {
        if let Some(&index) = self.known.get(&ty.host_id) {
            return index;
        }
        let index: TypeIndex = self.types.len();
        self.known.insert(ty.host_id, index);
        self.types.push(ty);
        self.types[index].kind = kind(self);
        index
    }

    pub(super) fn finish(self) -> Vec<Type> {
        self.types
    }
}

impl Kind {
    /// An enum, from each variant's name, name in Rust and fields.
    pub fn enumeration<const N: usize>(
        composition: &Composition,
        variants: [(&'static str, &'static str, Vec<Field>); N],
    ) -> Self {
        let variants: Vec<Variant> = (variants.into_iter().zip(composition.tags))
            .map(|((name, host_name, fields), &tag)| Variant { name, host_name, tag, fields })
            .collect();
        Self::Enum { tag: composition.tag.unwrap_or(Scalar::U8), variants, optional: false }
    }

    /// The types that this one names directly, by value or behind a descriptor.
    pub(crate) fn parts(&self) -> Vec<TypeIndex> {
        match self {
            Self::Unit | Self::Scalar(_) | Self::Limited(..) | Self::Opaque => Vec::new(),
            Self::Array { element, .. } | Self::Row { element, .. } => vec![*element],
            Self::Record { fields, .. } => fields.iter().map(|field| field.ty).collect(),
            Self::Enum { variants, .. } => {
                variants.iter().flat_map(|variant| &variant.fields).map(|field| field.ty).collect()
            }
        }
    }
}
