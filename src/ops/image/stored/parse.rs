//! Reads a stored schema, which is not trusted, in time and memory linear in its length.

use std::collections::HashSet;
use std::fmt::Display;
use std::hash::Hash;

use super::codes::{self, FORMS, KEYS, LIMITS, SCALARS};
use super::types::{Head, StoredField, StoredSchema, StoredType, StoredVariant};
use crate::error::{Error, ErrorKind, Result};
use crate::schema::Scalar;

pub const MAX_SCHEMA_BYTES: usize = 1 << 20;
/// The most structs and enums.
const MAX_DEFINITIONS: usize = 4096;
/// The most types that may lie inside one another, either by value or with no name between them.
const MAX_NESTING: usize = 128;

pub fn parse(bytes: &[u8]) -> Result<StoredSchema<'_>> {
    if bytes.len() > MAX_SCHEMA_BYTES {
        return Err(too_large(bytes.len()));
    }
    let mut parser = Parser { rest: bytes, types: Vec::new(), defined: Vec::new() };
    let root: usize = parser.mention(1)?;
    let mut next: usize = 0;
    while let Some(&ty) = parser.defined.get(next) {
        parser.types[ty] = parser.definition()?;
        next += 1;
    }
    if !parser.rest.is_empty() {
        return Err(malformed("goes on after its last definition"));
    }
    let types: Vec<StoredType<'_>> = parser.types;
    let mut sizer = Sizer { types: &types, progress: vec![Progress::Unseen; types.len()] };
    let body_bytes: Vec<Option<usize>> =
        (0..types.len()).map(|ty| Ok(sizer.size(ty, 1)?.body_bytes)).collect::<Result<_>>()?;
    Ok(StoredSchema { types, root, body_bytes })
}

pub fn too_large(bytes: usize) -> Error {
    past_limit(format!("has {bytes} bytes, and the limit is {MAX_SCHEMA_BYTES}"))
}

fn too_deep() -> Error {
    past_limit(format!("nests types deeper than the limit of {MAX_NESTING} levels"))
}

fn past_limit(problem: String) -> Error {
    Error::refused(ErrorKind::Limit, format!("the image's schema {problem}"))
}

fn malformed(problem: impl Display) -> Error {
    Error::altered(format!("the image's schema {problem}"))
}

struct Parser<'b> {
    rest: &'b [u8],
    types: Vec<StoredType<'b>>,
    /// The structs and enums, by number. Each is `Unit` until its definition has been read.
    defined: Vec<usize>,
}

impl<'b> Parser<'b> {
    fn mention(&mut self, depth: usize) -> Result<usize> {
        if depth > MAX_NESTING {
            return Err(too_deep());
        }
        let ty: StoredType<'b> = match self.take(1)?[0] {
            codes::UNIT => StoredType::Unit,
            codes::SCALAR => StoredType::Scalar(self.one_of(&SCALARS, "scalar")?, None),
            codes::LIMITED => {
                StoredType::Scalar(self.integer()?, Some(self.one_of(&LIMITS, "limit")?))
            }
            codes::OPAQUE => StoredType::Opaque { size: self.size()?, align: self.size()? },
            codes::ARRAY => {
                StoredType::Array { len: self.size()?, element: self.mention(depth + 1)? }
            }
            codes::TEXT => {
                StoredType::Text { form: self.one_of(&FORMS, "descriptor")?, align: self.size()? }
            }
            codes::ROW => StoredType::Row {
                form: self.one_of(&FORMS, "descriptor")?,
                align: self.size()?,
                keyed: self.one_of(&KEYS, "kind of row")?,
                element: self.mention(depth + 1)?,
            },
            codes::DEFINED => return self.defined_type(),
            code => return Err(malformed(format!("has {code} where a type should start"))),
        };
        Ok(self.add(ty))
    }

    fn defined_type(&mut self) -> Result<usize> {
        let number: usize = self.count()?;
        if number == self.defined.len() {
            if number == MAX_DEFINITIONS {
                return Err(past_limit(format!(
                    "has more than the limit of {MAX_DEFINITIONS} structs and enums"
                )));
            }
            let ty: usize = self.add(StoredType::Unit);
            self.defined.push(ty);
        }
        (self.defined.get(number).copied())
            .ok_or_else(|| malformed(format!("mentions definition {number} out of turn")))
    }

    fn definition(&mut self) -> Result<StoredType<'b>> {
        let head = Head { name: self.name()?, size: self.size()?, align: self.size()? };
        match self.take(1)?[0] {
            codes::STRUCT => Ok(StoredType::Struct { head, fields: self.fields()? }),
            codes::ENUM => {
                let tag: Scalar = self.integer()?;
                let mut variants: Vec<StoredVariant<'b>> = Vec::new();
                for _ in 0..self.count()? {
                    variants.push(StoredVariant {
                        name: self.name()?,
                        tag: tag.decode(self.take(tag.size())?),
                        fields: self.fields()?,
                    });
                }
                require_unique(variants.iter().map(|variant| variant.name), "variant")?;
                require_unique(variants.iter().map(|variant| variant.tag), "tag")?;
                Ok(StoredType::Enum { head, tag, variants })
            }
            code => Err(malformed(format!("has {code} where a struct or an enum should start"))),
        }
    }

    fn fields(&mut self) -> Result<Vec<StoredField<'b>>> {
        let mut fields: Vec<StoredField<'b>> = Vec::new();
        for _ in 0..self.count()? {
            let name: &str = self.name()?;
            let ty: usize = match self.rest {
                [codes::LENGTH, rest @ ..] => {
                    self.rest = rest;
                    let length: Scalar = self.integer()?;
                    self.add(StoredType::Length(length))
                }
                _ => self.mention(1)?,
            };
            fields.push(StoredField { name, ty });
        }
        require_unique(fields.iter().map(|field| field.name), "field")?;
        Ok(fields)
    }

    fn add(&mut self, ty: StoredType<'b>) -> usize {
        self.types.push(ty);
        self.types.len() - 1
    }

    fn integer(&mut self) -> Result<Scalar> {
        self.one_of(&SCALARS[..10], "integer type")
    }

    fn one_of<T: Copy>(&mut self, list: &[T], noun: &str) -> Result<T> {
        let code: u8 = self.take(1)?[0];
        (list.get(usize::from(code)).copied())
            .ok_or_else(|| malformed(format!("has {code}, which stands for no {noun}")))
    }

    fn name(&mut self) -> Result<&'b str> {
        let len: usize = self.count()?;
        str::from_utf8(self.take(len)?).map_err(|_| malformed("has a name that is not UTF-8"))
    }

    fn count(&mut self) -> Result<usize> {
        Ok(bytemuck::pod_read_unaligned::<u32>(self.take(4)?) as usize)
    }

    fn size(&mut self) -> Result<usize> {
        self.take(8).map(bytemuck::pod_read_unaligned)
    }

    fn take(&mut self, bytes: usize) -> Result<&'b [u8]> {
        self.rest.split_off(..bytes).ok_or_else(|| malformed("ends too soon"))
    }
}

fn require_unique<T: Copy + Display + Eq + Hash>(
    mut items: impl Iterator<Item = T>,
    noun: &str,
) -> Result<()> {
    let mut seen: HashSet<T> = HashSet::new();
    match items.find(|item| !seen.insert(*item)) {
        Some(item) => {
            Err(malformed(format!("has the {noun} `{}` twice", item.to_string().escape_debug())))
        }
        None => Ok(()),
    }
}

#[derive(Clone, Copy)]
struct Size {
    /// `None` if it depends on the value. It saturates, since no body is that long.
    body_bytes: Option<usize>,
    /// How many types lie inside one another by value, with this one.
    levels: usize,
}

#[derive(Clone, Copy)]
enum Progress {
    Unseen,
    Open,
    Done(Size),
}

struct Sizer<'s> {
    types: &'s [StoredType<'s>],
    progress: Vec<Progress>,
}

impl Sizer<'_> {
    fn size(&mut self, ty: usize, depth: usize) -> Result<Size> {
        match std::mem::replace(&mut self.progress[ty], Progress::Open) {
            Progress::Done(size) => return self.finish(ty, size),
            Progress::Open => return Err(malformed("has a type that holds itself by value")),
            Progress::Unseen if depth > MAX_NESTING => return Err(too_deep()),
            Progress::Unseen => {}
        }
        let (types, mut levels): (&[StoredType<'_>], usize) = (self.types, 1);
        let mut part = |ty: usize| -> Result<Option<usize>> {
            let size: Size = self.size(ty, depth + 1)?;
            levels = levels.max(size.levels + 1);
            Ok(size.body_bytes)
        };
        let body_bytes: Option<usize> = match types[ty] {
            StoredType::Unit | StoredType::Length(_) => Some(0),
            StoredType::Scalar(scalar, _) => Some(scalar.size()),
            StoredType::Opaque { size, .. } => Some(size),
            StoredType::Text { .. } | StoredType::Row { .. } => None,
            StoredType::Array { element, len } => {
                part(element)?.map(|bytes| bytes.saturating_mul(len)).or((len == 0).then_some(0))
            }
            StoredType::Struct { ref fields, .. } => {
                fields.iter().try_fold(Some(0), |sum: Option<usize>, field| {
                    Result::<_>::Ok(
                        sum.zip(part(field.ty)?).map(|(sum, bytes)| sum.saturating_add(bytes)),
                    )
                })?
            }
            StoredType::Enum { ref variants, .. } => {
                let mut fields = variants.iter().flat_map(|variant| &variant.fields);
                fields.try_for_each(|field| part(field.ty).map(drop))?;
                None
            }
        };
        self.finish(ty, Size { body_bytes, levels })
    }

    fn finish(&mut self, ty: usize, size: Size) -> Result<Size> {
        self.progress[ty] = Progress::Done(size);
        if size.levels > MAX_NESTING { Err(too_deep()) } else { Ok(size) }
    }
}
