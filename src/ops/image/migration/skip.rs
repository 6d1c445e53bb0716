//! Passes over the values of dropped fields.
//!
//! Parts of a known size are passed in one step, and any other part takes at least a byte. So the
//! time is bounded by the body's length, however many fields of no size a schema has.

use super::super::input::Input;
use super::super::stored::{StoredField, StoredSchema, StoredType};
use crate::error::Error;
use crate::layout::pass::Fallible;
use crate::schema::{MAX_DEPTH, Scalar};

#[derive(Clone, Copy, Debug)]
pub enum Part {
    Bytes(usize),
    /// A value of this stored type, whose size is not known ahead.
    Value(usize),
}

impl Part {
    pub fn of(stored: &StoredSchema<'_>, ty: usize) -> Self {
        stored.body_bytes[ty].map_or(Self::Value(ty), Self::Bytes)
    }

    /// Adds this to `parts`, joined to the last if both sizes are known.
    pub fn add_to(self, parts: &mut Vec<Self>) {
        match (parts.last_mut(), self) {
            (Some(Self::Bytes(sum)), Self::Bytes(bytes)) => *sum = sum.saturating_add(bytes),
            _ => parts.push(self),
        }
    }
}

#[derive(Debug)]
enum Outline {
    Parts(Vec<Part>),
    Array(Part, usize),
    Row(Part),
    /// Sorted by tag.
    Enum(Scalar, Vec<(i128, Vec<Part>)>),
}

/// How to find the end of a value of each stored type.
#[derive(Debug)]
pub struct Skipper(Vec<Outline>);

/// What is left of a value that has been entered.
enum Rest<'s> {
    Parts(&'s [Part]),
    Elements(Part, usize),
}

impl Skipper {
    pub fn new(stored: &StoredSchema<'_>) -> Self {
        let parts = |fields: &[StoredField<'_>]| -> Vec<Part> {
            let mut parts: Vec<Part> = Vec::new();
            fields.iter().for_each(|field| Part::of(stored, field.ty).add_to(&mut parts));
            parts
        };
        let outline = |ty: &StoredType<'_>| match *ty {
            StoredType::Array { element, len } => Outline::Array(Part::of(stored, element), len),
            StoredType::Row { element, .. } if !stored.has_no_size(element) => {
                Outline::Row(Part::of(stored, element))
            }
            StoredType::Row { .. } | StoredType::Text { .. } => Outline::Row(Part::Bytes(1)),
            StoredType::Struct { ref fields, .. } => Outline::Parts(parts(fields)),
            StoredType::Enum { tag, ref variants, .. } => {
                let mut variants: Vec<(i128, Vec<Part>)> =
                    variants.iter().map(|variant| (variant.tag, parts(&variant.fields))).collect();
                variants.sort_unstable_by_key(|(tag, _)| *tag);
                Outline::Enum(tag, variants)
            }
            _ => Outline::Parts(Vec::new()),
        };
        Self(stored.types.iter().map(outline).collect())
    }

    /// It keeps a stack of its own, since the file chooses how deep that gets.
    pub fn skip(&self, parts: &[Part], input: &mut Input<'_>) -> Fallible<()> {
        // Each has the number of rows that it lies in.
        let (mut current, mut outer): ((Rest<'_>, usize), Vec<(Rest<'_>, usize)>) =
            ((Rest::Parts(parts), 0), Vec::new());
        loop {
            let (rest, depth) = (&mut current.0, current.1);
            let part: Option<Part> = match rest {
                Rest::Parts(parts) => parts.split_off_first().copied(),
                Rest::Elements(_, 0) => None,
                Rest::Elements(Part::Bytes(bytes), len) => {
                    Some(Part::Bytes(bytes.saturating_mul(std::mem::take(len))))
                }
                Rest::Elements(element, len) => {
                    *len -= 1;
                    Some(*element)
                }
            };
            match part {
                Some(Part::Bytes(bytes)) => input.pass(bytes)?,
                Some(Part::Value(ty)) => {
                    outer.push(std::mem::replace(&mut current, self.enter(ty, depth, input)?));
                }
                None => match outer.pop() {
                    Some(rest) => current = rest,
                    None => return Ok(()),
                },
            }
        }
    }

    fn enter(&self, ty: usize, depth: usize, input: &mut Input<'_>) -> Fallible<(Rest<'_>, usize)> {
        match &self.0[ty] {
            Outline::Parts(parts) => Ok((Rest::Parts(parts), depth)),
            Outline::Array(item, len) => Ok((Rest::Elements(*item, *len), depth)),
            Outline::Row(_) if depth > MAX_DEPTH => {
                Err(Error::TooDeep { path: "(a dropped field)".to_owned(), limit: MAX_DEPTH }
                    .into())
            }
            Outline::Row(element) => {
                let len: usize = bytemuck::pod_read_unaligned(input.take(8)?);
                Ok((Rest::Elements(*element, len), depth + 1))
            }
            Outline::Enum(tag, variants) => {
                let tag: i128 = tag.decode(input.take(tag.size())?);
                match variants.binary_search_by_key(&tag, |(known, _)| *known) {
                    Ok(found) => Ok((Rest::Parts(&variants[found].1), depth)),
                    Err(_) => {
                        let reason = format!("{tag} is the tag of no variant, in a dropped field");
                        Err(Error::altered(reason).into())
                    }
                }
            }
        }
    }
}
