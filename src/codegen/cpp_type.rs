//! The type of a kernel's parameter, as the compiler saw it or as a Rust type needs it.

use std::fmt;

use super::names;
use super::spelling;
use crate::schema::{Form, Kind, Scalar, Schema, Type, TypeIndex};

/// Each of the library's templates takes one type, so any type is some layers around a core.
#[derive(Clone, Debug)]
pub(crate) struct CppType {
    /// From the outside in.
    pub layers: Vec<Layer>,
    pub core: Core,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layer {
    Const,
    Pointer,
    Reference,
    /// `T[N]`.
    BuiltinArray(u64),
    Array(u64),
    Slice,
    CompactSlice,
    Box,
    Option,
    Traversal,
    Allocator,
    Appender,
}

#[derive(Clone, Debug)]
pub(crate) struct Core {
    pub name: String,
    /// For a number, the letter of `cunest::detail::Meaning`. Otherwise 0.
    meaning: u8,
    size: u64,
    /// For a type from a generated header. Otherwise 0.
    pub fingerprint: u128,
}

impl CppType {
    /// Takes one type from the numbers of `signature.cuh`: a letter for each layer, with a length
    /// after an array's; then `=`, the meaning, the size, the fingerprint's two halves, and the
    /// name, eight bytes at a time, up to a 0.
    pub(super) fn read(numbers: &mut &[u64]) -> Option<Self> {
        let mut next = || numbers.split_off_first().copied();
        let mut layers: Vec<Layer> = Vec::new();
        loop {
            layers.push(match u8::try_from(next()?).ok()? {
                b'c' => Layer::Const,
                b'*' => Layer::Pointer,
                b'&' => Layer::Reference,
                b'[' => Layer::BuiltinArray(next()?),
                b'A' => Layer::Array(next()?),
                b'S' => Layer::Slice,
                b'C' => Layer::CompactSlice,
                b'B' => Layer::Box,
                b'O' => Layer::Option,
                b'T' => Layer::Traversal,
                b'L' => Layer::Allocator,
                b'P' => Layer::Appender,
                b'=' => break,
                _ => return None,
            });
        }
        let (meaning, size) = (u8::try_from(next()?).ok()?, next()?);
        let fingerprint: u128 = u128::from(next()?) << 64 | u128::from(next()?);
        let words = std::iter::from_fn(next).take_while(|&word| word != 0);
        let bytes: Vec<u8> = words.flat_map(u64::to_le_bytes).filter(|&byte| byte != 0).collect();
        let text = String::from_utf8_lossy(&bytes);
        let name: String = match text.strip_suffix(']').unwrap_or(&text).trim() {
            "" => format!("cunest::{}128", char::from(meaning)),
            "__nv_bool" => "bool".to_owned(),
            name => name.to_owned(),
        };
        Some(Self { layers, core: Core { name, meaning, size, fingerprint } })
    }

    /// What a header makes of the type `index`.
    pub fn of(schema: &Schema, mut index: TypeIndex) -> Self {
        let mut layers: Vec<Layer> = Vec::new();
        let named = |name: &str, meaning: u8, size: usize| Core {
            name: name.trim_start_matches(':').to_owned(),
            meaning,
            size: size as u64,
            fingerprint: 0,
        };
        let core: Core = loop {
            let Type { kind, shape, name, .. } = &schema.types[index];
            let (layer, inner): (Layer, TypeIndex) = match *kind {
                Kind::Array { element, len } => (Layer::Array(len as u64), element),
                Kind::Row { element, form: Form::Slice, .. } => (Layer::Slice, element),
                Kind::Row { element, form: Form::Compact, .. } => (Layer::CompactSlice, element),
                Kind::Row { element, form: Form::Boxed, .. } => (Layer::Box, element),
                Kind::Row { element, .. } => (Layer::Pointer, element),
                Kind::Enum { ref variants, optional: true, .. } => {
                    (Layer::Option, variants[1].fields[0].ty)
                }
                _ if shape.size == 0 && layers.last() == Some(&Layer::Option) => {
                    break named("void", 0, 0);
                }
                Kind::Unit => break named("cunest::Unit", 0, 1),
                Kind::Opaque => {
                    let name: String = format!("cunest::Opaque<{}, {}>", shape.size, shape.align);
                    break named(&name, 0, shape.size);
                }
                Kind::Scalar(scalar) | Kind::Limited(scalar, _) => {
                    break named(spelling::scalar(scalar), meaning(scalar), shape.size);
                }
                Kind::Record { builtin: Some(builtin), .. } => break named(builtin, 0, shape.size),
                Kind::Record { .. } | Kind::Enum { .. } => {
                    let fingerprint: u128 = schema.type_fingerprint(index);
                    break Core { fingerprint, ..named(&names::of_type(name), 0, shape.stride()) };
                }
            };
            layers.push(layer);
            index = inner;
        };
        Self { layers, core }
    }

    /// The same type inside `layer`.
    pub fn inside(mut self, layer: Layer) -> Self {
        self.layers.insert(0, layer);
        self
    }

    /// Whether a parameter of this type reads the bytes of an `argument` rightly, `const` aside.
    pub fn takes(&self, argument: &Self) -> bool {
        fn layout(ty: &CppType) -> impl Iterator<Item = Layer> {
            ty.layers.iter().filter_map(|&layer| match layer {
                Layer::Const => None,
                Layer::BuiltinArray(len) => Some(Layer::Array(len)),
                layer => Some(layer),
            })
        }
        layout(self).eq(layout(argument)) && self.core.takes(&argument.core)
    }

    pub fn is_void_pointer(&self) -> bool {
        matches!(self.layers[..], [Layer::Pointer] | [Layer::Pointer, Layer::Const])
            && self.core.name == "void"
    }
}

impl Core {
    fn takes(&self, argument: &Self) -> bool {
        let is_same: bool = match (argument.fingerprint, argument.meaning) {
            (1.., _) => self.fingerprint == argument.fingerprint,
            // Whether a plain `char` has a sign is the compiler's choice.
            (0, b'i' | b'u') if self.meaning == b'c' => true,
            (0, 1..) => self.meaning == argument.meaning,
            (0, 0) => match self.name.as_str() {
                "__half" => argument.name == "cunest::f16",
                "__nv_bfloat16" => argument.name == "cunest::bf16",
                "double4_16a" => argument.name == "double4",
                name => name.replace("ULL", "") == argument.name,
            },
        };
        is_same && self.size == argument.size
    }
}

fn meaning(scalar: Scalar) -> u8 {
    match scalar {
        Scalar::F16 | Scalar::Bf16 => 0,
        Scalar::F32 | Scalar::F64 => b'f',
        Scalar::Bool => b'b',
        _ if scalar.is_signed() => b'i',
        _ => b'u',
    }
}

impl fmt::Display for CppType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // C++ writes an array's length after all that is around the array.
        let (mut text, mut lengths): (String, String) = (self.core.name.clone(), String::new());
        for layer in self.layers.iter().rev() {
            let sign: char = if *layer == Layer::Pointer { '*' } else { '&' };
            text = match layer {
                Layer::Const if text.ends_with('*') => format!("{text} const"),
                Layer::Const => format!("const {text}"),
                Layer::Pointer | Layer::Reference if lengths.starts_with('[') => {
                    lengths.insert(0, ')');
                    format!("{text} ({sign}")
                }
                Layer::Pointer | Layer::Reference => format!("{text}{sign}"),
                Layer::BuiltinArray(len) => {
                    lengths.insert_str(0, &format!("[{len}]"));
                    text
                }
                Layer::Array(len) => {
                    format!("cunest::Array<{text}{}, {len}>", std::mem::take(&mut lengths))
                }
                template => format!("cunest::{template:?}<{text}{}>", std::mem::take(&mut lengths)),
            };
        }
        write!(f, "{text}{lengths}")
    }
}
