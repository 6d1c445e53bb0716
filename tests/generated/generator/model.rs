//! Type definitions as data. What this says of C++ follows the manual, not the library's code.

/// A type with no parts that the walk looks into.
#[derive(Clone, Copy, PartialEq)]
pub struct Leaf {
    pub rust: &'static str,
    /// As a generic argument in a C++ name.
    pub word: &'static str,
    pub cpp: &'static str,
}

#[derive(Clone, PartialEq)]
pub enum Ty {
    Leaf(Leaf),
    Unit,
    Phantom,
    String,
    Vec(Box<Ty>),
    BoxedSlice(Box<Ty>),
    Box(Box<Ty>),
    Option(Box<Ty>),
    /// With no length, it is the const parameter `N`.
    Array(Box<Ty>, Option<usize>),
    Tuple(Vec<Ty>),
    /// The type parameter `P`.
    Parameter,
    /// A definition of the family, with its arguments if it is generic.
    Named(usize, Option<Arguments>),
}

pub type Arguments = (Box<Ty>, Option<usize>);

pub enum Style {
    Plain,
    Skip,
    /// `Ipv4Addr` through an adapter.
    Address,
    /// `BTreeSet<u16>` through an adapter.
    Set,
    Pod,
    Align(usize),
    Compact,
    Pointer,
    /// The length's type, and whether it goes after the pointer.
    Len(Leaf, bool),
}

pub struct Field {
    /// In Rust: a name or a position.
    pub member: String,
    pub cpp: String,
    pub renamed: bool,
    pub ty: Ty,
    pub style: Style,
}

pub struct Variant {
    pub tag: i64,
    pub explicit: bool,
    pub fields: Vec<Field>,
}

/// A struct is one variant. It is called `T{index}`, or `R{index}` in C++ if it is renamed.
pub struct Definition {
    pub is_enum: bool,
    pub generic: bool,
    pub renamed: bool,
    pub repr: Option<&'static str>,
    pub variants: Vec<Variant>,
}

fn length(len: Option<usize>) -> String {
    len.map_or("N".to_owned(), |len| len.to_string())
}

impl Ty {
    pub fn rust(&self) -> String {
        match self {
            Self::Leaf(leaf) => leaf.rust.to_owned(),
            Self::Unit => "()".to_owned(),
            Self::Phantom => "PhantomData<std::fs::File>".to_owned(),
            Self::String => "String".to_owned(),
            Self::Vec(item) => format!("Vec<{}>", item.rust()),
            Self::BoxedSlice(item) => format!("Box<[{}]>", item.rust()),
            Self::Box(item) => format!("Box<{}>", item.rust()),
            Self::Option(item) => format!("Option<{}>", item.rust()),
            Self::Array(item, len) => format!("[{}; {}]", item.rust(), length(*len)),
            Self::Tuple(items) => {
                format!("({})", items.iter().map(|item| item.rust() + ",").collect::<String>())
            }
            Self::Parameter => "P".to_owned(),
            Self::Named(index, None) => format!("T{index}"),
            Self::Named(index, Some((ty, len))) => {
                format!("T{index}<{}, {}>", ty.rust(), length(*len))
            }
        }
    }

    /// The type as part of a C++ name.
    pub fn word(&self, family: &[Definition]) -> String {
        let of = |ty: &Ty| ty.word(family);
        match self {
            Self::Leaf(leaf) => leaf.word.to_owned(),
            Self::Unit => "Unit".to_owned(),
            Self::Phantom => "PhantomData".to_owned(),
            Self::String => "String".to_owned(),
            Self::Vec(item) | Self::BoxedSlice(item) => format!("Vec_{}", of(item)),
            Self::Box(item) => format!("Box_{}", of(item)),
            Self::Option(item) => format!("Option_{}", of(item)),
            Self::Array(item, len) => format!("Array_{}_{}", of(item), length(*len)),
            Self::Tuple(items) => {
                let words: Vec<String> = items.iter().map(of).collect();
                format!("Tuple{}_{}", items.len(), words.join("_"))
            }
            Self::Parameter => unreachable!("only instances have names"),
            Self::Named(index, arguments) => {
                let suffix =
                    arguments.iter().map(|(ty, len)| format!("_{}_{}", of(ty), length(*len)));
                let letter = if family[*index].renamed { "R" } else { "T" };
                format!("{letter}{index}{}", suffix.collect::<String>())
            }
        }
    }

    /// The type with `P` and `N` replaced.
    pub fn given(&self, arguments: &Option<Arguments>) -> Self {
        let Some((parameter, n)) = arguments else { return self.clone() };
        let of = |ty: &Ty| Box::new(ty.given(arguments));
        match self {
            Self::Vec(item) => Self::Vec(of(item)),
            Self::BoxedSlice(item) => Self::BoxedSlice(of(item)),
            Self::Box(item) => Self::Box(of(item)),
            Self::Option(item) => Self::Option(of(item)),
            Self::Array(item, len) => Self::Array(of(item), len.or(*n)),
            Self::Tuple(items) => Self::Tuple(items.iter().map(|item| *of(item)).collect()),
            Self::Parameter => (**parameter).clone(),
            Self::Named(index, Some((ty, len))) => Self::Named(*index, Some((of(ty), len.or(*n)))),
            _ => self.clone(),
        }
    }

    pub fn has_no_bytes(&self, family: &[Definition]) -> bool {
        match self {
            Self::Unit | Self::Phantom | Self::Array(_, Some(0)) => true,
            Self::Array(item, _) => item.has_no_bytes(family),
            Self::Tuple(items) => items.iter().all(|item| item.has_no_bytes(family)),
            Self::Named(index, arguments) if !family[*index].is_enum => {
                let fields = &family[*index].variants[0].fields;
                fields.iter().all(|field| field.has_no_bytes(family, arguments))
            }
            _ => false,
        }
    }
}

impl Field {
    pub fn has_no_bytes(&self, family: &[Definition], arguments: &Option<Arguments>) -> bool {
        match self.style {
            Style::Skip => true,
            Style::Plain => self.ty.given(arguments).has_no_bytes(family),
            _ => false,
        }
    }
}
