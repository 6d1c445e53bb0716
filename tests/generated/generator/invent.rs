//! Invents families of types. Each holds earlier ones in any way, and any behind a pointer.

use fastrand::Rng;

use crate::model::{Arguments, Definition, Field, Leaf, Style, Ty, Variant};

pub const FAMILY_SIZE: usize = 4;

const fn leaf(rust: &'static str, word: &'static str, cpp: &'static str) -> Leaf {
    Leaf { rust, word, cpp }
}

const LENGTHS: &[Leaf] = &[
    leaf("u8", "u8", "unsigned char"),
    leaf("u16", "u16", "unsigned short"),
    leaf("u32", "u32", "unsigned"),
    leaf("u64", "u64", "unsigned long long"),
    leaf("usize", "u64", "unsigned long long"),
    leaf("i8", "i8", "signed char"),
    leaf("i16", "i16", "short"),
    leaf("i32", "i32", "int"),
    leaf("i64", "i64", "long long"),
    leaf("isize", "i64", "long long"),
];

const OTHER_LEAVES: &[Leaf] = &[
    leaf("u128", "u128", "cunest::u128"),
    leaf("i128", "i128", "cunest::i128"),
    leaf("f32", "f32", "float"),
    leaf("f64", "f64", "double"),
    leaf("bool", "bool", "bool"),
    leaf("char", "char", "char32_t"),
    leaf("UChar3", "uchar3", "uchar3"),
    leaf("Short4", "short4", "short4"),
    leaf("Int2", "int2", "int2"),
    leaf("Int4", "int4", "int4"),
    leaf("Float2", "float2", "float2"),
    leaf("Float3", "float3", "float3"),
    leaf("Float4", "float4", "float4"),
    leaf("Double2", "double2", "double2"),
    leaf("Double4", "double4", "cunest::double4"),
    #[cfg(feature = "half")]
    leaf("half::f16", "f16", "cunest::f16"),
    #[cfg(feature = "half")]
    leaf("half::bf16", "bf16", "cunest::bf16"),
    #[cfg(feature = "glam")]
    leaf("glam::Vec2", "Vec2", "float2"),
    #[cfg(feature = "glam")]
    leaf("glam::DVec4", "DVec4", "cunest::double4"),
    #[cfg(feature = "glam")]
    leaf("glam::Mat3", "Mat3", "float3[3]"),
];

/// In Rust and in C++.
const AWKWARD_NAMES: [(&str, &str); 6] = [
    ("class", "class_"),
    ("r#type", "type"),
    ("r#struct", "struct_"),
    ("größe", "gru00F6u00DFe"),
    ("threadIdx", "threadIdx"),
    ("T0", "T0"),
];

/// Each with the range of its first tag.
const ENUM_REPRS: [(Option<&str>, i64, i64); 9] = [
    (None, 0, 200),
    (None, -70_000, 70_000),
    (None, 1 << 40, 1 << 41),
    (Some("C"), -5, 5),
    (Some("align(16)"), 0, 9),
    (Some("u8"), 100, 200),
    (Some("i8"), -128, -1),
    (Some("u16"), 0, 60_000),
    (Some("i64"), i64::MIN, i64::MIN + 1),
];

/// The definitions, and for each a root that holds it.
pub fn family(rng: &mut Rng) -> (Vec<Definition>, Vec<Ty>) {
    let generic = std::array::from_fn(|_| rng.u8(..4) == 0);
    let mut inventor = Inventor { rng, generic, index: 0, has_parameters: false };
    (0..FAMILY_SIZE).map(|index| inventor.definition_and_root(index)).unzip()
}

struct Inventor<'r> {
    rng: &'r mut Rng,
    generic: [bool; FAMILY_SIZE],
    /// The definition in hand.
    index: usize,
    has_parameters: bool,
}

impl Inventor<'_> {
    fn one_in(&mut self, n: u8) -> bool {
        self.rng.u8(..n) == 0
    }

    fn definition_and_root(&mut self, index: usize) -> (Definition, Ty) {
        (self.index, self.has_parameters) = (index, self.generic[index]);
        let definition = if self.rng.u8(..5) < 2 { self.enumeration() } else { self.structure() };
        self.has_parameters = false;
        let instance = Ty::Named(index, self.arguments(index));
        (definition, if self.one_in(4) { instance } else { Ty::Vec(Box::new(instance)) })
    }

    fn definition(&mut self, repr: Option<&'static str>, variants: Vec<Variant>) -> Definition {
        let (generic, renamed) = (self.has_parameters, self.one_in(5));
        Definition { is_enum: false, generic, renamed, repr, variants }
    }

    fn structure(&mut self) -> Definition {
        let repr = [None, None, None, Some("C"), Some("align(32)")][self.rng.usize(..5)];
        let count = if self.one_in(10) { 0 } else { self.rng.usize(1..7) };
        let fields = self.fields(count, true);
        self.definition(repr, vec![Variant { tag: 0, explicit: false, fields }])
    }

    fn enumeration(&mut self) -> Definition {
        let (repr, least, most) = self.rng.choice(ENUM_REPRS).unwrap();
        let has_fields = self.has_parameters || !self.one_in(3);
        // Rust takes discriminants beside fields only with an integer `repr`.
        let may_be_explicit = !has_fields || repr.is_some_and(|repr| repr.starts_with(['u', 'i']));
        let mut variants: Vec<Variant> = Vec::new();
        for number in 0..self.rng.usize(1..5) {
            let explicit = may_be_explicit && self.rng.bool();
            let tag = match (variants.last(), explicit) {
                (None, false) => 0,
                (None, true) => self.rng.i64(least..=most),
                (Some(last), _) => last.tag + if explicit { self.rng.i64(1..9) } else { 1 },
            };
            let count = if has_fields { self.rng.usize(..4) } else { 0 };
            let mut fields = self.fields(count, number == 0);
            // Values stop growing by taking the first variant, so that one cannot hold itself.
            if number > 0 && count > 0 && self.one_in(4) {
                (fields[0].ty, fields[0].style) = (Ty::Box(Box::new(self.itself())), Style::Plain);
            }
            variants.push(Variant { tag, explicit, fields });
        }
        Definition { is_enum: true, ..self.definition(repr, variants) }
    }

    fn fields(&mut self, count: usize, uses_parameters: bool) -> Vec<Field> {
        let mut kinds: Vec<(Ty, Style)> = (0..count).map(|_| self.field()).collect();
        if uses_parameters && self.has_parameters {
            kinds.push((Ty::Array(Box::new(Ty::Parameter), None), Style::Plain));
        }
        let (positional, mut awkward) = (self.one_in(3), AWKWARD_NAMES.to_vec());
        self.rng.shuffle(&mut awkward);
        let field = |(position, (ty, style)): (usize, (Ty, Style))| {
            let (member, cpp) = match awkward.pop().filter(|_| self.one_in(4)) {
                _ if positional => (position.to_string(), format!("_{position}")),
                Some((rust, cpp)) => (rust.to_owned(), cpp.to_owned()),
                None => (format!("f{position}"), format!("f{position}")),
            };
            let renamed = !matches!(style, Style::Skip) && self.one_in(8);
            let cpp = if renamed { format!("renamed{position}") } else { cpp };
            Field { member, cpp, renamed, ty, style }
        };
        kinds.into_iter().enumerate().map(field).collect()
    }

    fn field(&mut self) -> (Ty, Style) {
        let style = match self.rng.u8(..22) {
            0 => return (Ty::Unit, Style::Skip),
            1 => return (Ty::Unit, if self.rng.bool() { Style::Address } else { Style::Set }),
            2 => return (Ty::Unit, Style::Pod),
            3 => Style::Align(1 << self.rng.u8(1..10)),
            4 => Style::Compact,
            5 => Style::Pointer,
            6 => Style::Len(*self.rng.choice(LENGTHS).unwrap(), self.rng.bool()),
            _ => return (self.ty(0), Style::Plain),
        };
        let (row, may_be_absent) = (self.row(0), !matches!(style, Style::Len(..) | Style::Pointer));
        (if may_be_absent && self.one_in(4) { Ty::Option(Box::new(row)) } else { row }, style)
    }

    fn ty(&mut self, depth: usize) -> Ty {
        let inner = |inventor: &mut Self| Box::new(inventor.ty(depth + 1));
        match self.rng.usize(if depth < 2 { 0 } else { 9 }..20) {
            0..=2 => self.row(depth),
            3 => Ty::Box(inner(self)),
            4 => Ty::Option(inner(self)),
            5 => Ty::Option(Box::new(Ty::Box(self.pointee(depth)))),
            6 => Ty::Array(inner(self), Some(self.rng.usize(..4))),
            7 => Ty::Tuple((0..self.rng.usize(1..4)).map(|_| *inner(self)).collect()),
            8..=10 if self.index > 0 && depth < 3 => {
                let earlier = self.rng.usize(..self.index);
                Ty::Named(earlier, self.arguments(earlier))
            }
            11 => self.rng.choice([Ty::Unit, Ty::Phantom]).unwrap(),
            12 | 13 if self.has_parameters => Ty::Parameter,
            _ => Ty::Leaf(self.rng.choice([LENGTHS, OTHER_LEAVES].concat()).unwrap()),
        }
    }

    fn row(&mut self, depth: usize) -> Ty {
        match self.rng.u8(..5) {
            0 => Ty::String,
            1 => Ty::BoxedSlice(self.pointee(depth)),
            _ => Ty::Vec(self.pointee(depth)),
        }
    }

    /// What lies behind a pointer that may be absent, and so can close a cycle.
    fn pointee(&mut self, depth: usize) -> Box<Ty> {
        let other = self.rng.usize(self.index..FAMILY_SIZE);
        let cyclic = match self.rng.u8(..3) {
            0 if !self.generic[other] => Ty::Named(other, None),
            0 if self.has_parameters => self.itself(),
            _ => return Box::new(self.ty(depth + 1)),
        };
        Box::new(match self.rng.u8(..8) {
            0 => Ty::Array(Box::new(cyclic), Some(2)),
            1 => Ty::Option(Box::new(cyclic)),
            2 => Ty::Tuple(vec![Ty::Leaf(LENGTHS[0]), cyclic]),
            _ => cyclic,
        })
    }

    fn itself(&self) -> Ty {
        Ty::Named(self.index, self.has_parameters.then(|| (Box::new(Ty::Parameter), None)))
    }

    fn arguments(&mut self, of: usize) -> Option<Arguments> {
        self.generic[of].then(|| (Box::new(self.ty(1)), Some(self.rng.usize(..4))))
    }
}
