//! The element tree: what each byte of an element is. Checks, files and relocation all walk it.

use std::sync::Arc;

use super::{Field, Form, Kind, Limit, Scalar, Type, TypeIndex};

/// An element, an array's item or an enum's variant, as segments. A clone shares them.
#[derive(Clone, Debug, Default)]
pub(crate) struct ElementTree {
    /// They cover all the bytes, in order.
    pub segments: Arc<[Segment]>,
    /// Those of them that hold a descriptor or can be invalid, so that a check passes over no others.
    pub checked: Arc<[Segment]>,
}

#[derive(Clone, Debug)]
pub(crate) struct Segment {
    /// Bytes from the start of the element, or of the array's item inside a `Repeat`.
    pub offset: usize,
    pub bytes: usize,
    pub kind: SegmentKind,
    /// The field path from the element, such as `.shape.Line.points`.
    pub label: String,
}

#[derive(Clone, Debug)]
#[repr(u8)]
pub(crate) enum SegmentKind {
    /// Numbers, for which any bytes are valid.
    Plain,
    Padding,
    /// A row's separate length field, which is read and written with that row's descriptor.
    Length,
    /// The one byte of an element of no size.
    Filler,
    Bool,
    Char,
    Limited(Limit),
    /// A descriptor of the row type `ty`. Its pool is the owner pool's `first_child + pools_before`.
    Row {
        pools_before: usize,
        form: Form,
        ty: TypeIndex,
    },
    /// A tag, and for each variant, sorted by tag, the bytes after it.
    Choice {
        tag: Scalar,
        variants: Vec<(i128, ElementTree)>,
    },
    Repeat {
        count: usize,
        stride: usize,
        item: ElementTree,
    },
}

impl ElementTree {
    pub fn of(types: &[Type], ty: TypeIndex) -> Self {
        Builder::tree(types, 0, |builder| match types[ty].shape.size {
            0 => builder.add(1, SegmentKind::Filler, ""),
            _ => builder.add_type(ty, 0, ""),
        })
    }

    /// Whether it is numbers alone, with no padding.
    #[inline]
    pub fn is_plain(&self) -> bool {
        matches!(*self.segments, [Segment { kind: SegmentKind::Plain, .. }])
    }

    /// Every descriptor's row type and label, in the order of their pools.
    pub(super) fn descriptors(&self) -> Vec<(usize, TypeIndex, &str)> {
        let mut found: Vec<(usize, TypeIndex, &str)> = Vec::new();
        for Segment { kind, label, .. } in &*self.checked {
            match kind {
                SegmentKind::Row { pools_before, ty, .. } => {
                    found.push((*pools_before, *ty, label))
                }
                SegmentKind::Repeat { item, .. } => found.extend(item.descriptors()),
                SegmentKind::Choice { variants, .. } => {
                    found.extend(variants.iter().flat_map(|(_, variant)| variant.descriptors()));
                }
                _ => {}
            }
        }
        found.sort_unstable();
        found
    }
}

impl Segment {
    /// The label of the first place in it where bytes of zero are no valid value.
    pub fn invalid_when_zero(&self) -> Option<&str> {
        let inner: &ElementTree = match &self.kind {
            SegmentKind::Row { form: Form::Boxed, .. } | SegmentKind::Limited(Limit::NonZero) => {
                return Some(&self.label);
            }
            SegmentKind::Repeat { item, .. } => item,
            SegmentKind::Choice { variants, .. } => match find_variant(variants, 0) {
                Ok(variant) => variant,
                Err(_) => return Some(&self.label),
            },
            _ => return None,
        };
        inner.checked.iter().find_map(Self::invalid_when_zero)
    }

    pub fn is_descriptor(&self) -> bool {
        matches!(self.kind, SegmentKind::Row { .. })
    }

    fn is_checked(&self) -> bool {
        use SegmentKind::{Filler, Length, Padding, Plain, Repeat};
        match &self.kind {
            Plain | Padding | Length | Filler => false,
            Repeat { item, .. } => !item.checked.is_empty(),
            _ => true,
        }
    }
}

/// The variant that has `tag`, or why there is none.
#[inline]
pub(crate) fn find_variant(
    variants: &[(i128, ElementTree)],
    tag: i128,
) -> Result<&ElementTree, String> {
    match variants.binary_search_by_key(&tag, |(known, _)| *known) {
        Ok(found) => Ok(&variants[found].1),
        Err(_) => Err(format!("{tag} is the tag of no variant")),
    }
}

#[inline(always)]
pub(crate) fn check_bool(byte: u8) -> Result<(), String> {
    if byte <= 1 { Ok(()) } else { Err(format!("{byte} is not a bool")) }
}

#[inline(always)]
pub(crate) fn check_char(code: u32) -> Result<(), String> {
    char::from_u32(code).map(drop).ok_or_else(|| format!("{code:#x} is not a char"))
}

struct Builder<'t> {
    types: &'t [Type],
    segments: Vec<Segment>,
    /// Where the next segment starts.
    offset: usize,
}

impl<'t> Builder<'t> {
    fn tree(types: &'t [Type], offset: usize, fill: impl FnOnce(&mut Self)) -> ElementTree {
        let mut builder = Self { types, segments: Vec::new(), offset };
        fill(&mut builder);
        let checked = builder.segments.iter().filter(|segment| segment.is_checked()).cloned();
        ElementTree { checked: checked.collect(), segments: builder.segments.into() }
    }

    fn add(&mut self, bytes: usize, kind: SegmentKind, label: &str) {
        let offset: usize = self.offset;
        match (self.segments.last_mut().map(|last| (&last.kind, &mut last.bytes)), &kind) {
            _ if bytes == 0 => {}
            (Some((SegmentKind::Plain, joined)), SegmentKind::Plain)
            | (Some((SegmentKind::Padding, joined)), SegmentKind::Padding) => *joined += bytes,
            _ => self.segments.push(Segment { offset, bytes, kind, label: label.to_owned() }),
        }
        self.offset += bytes;
    }

    fn pad_to(&mut self, offset: usize) {
        self.add(offset - self.offset, SegmentKind::Padding, "");
    }

    fn add_type(&mut self, ty: TypeIndex, pools_before: usize, label: &str) {
        let (types, start): (&[Type], usize) = (self.types, self.offset);
        let Type { kind, shape, .. } = &types[ty];
        let kind: SegmentKind = match kind {
            Kind::Scalar(Scalar::Bool) => SegmentKind::Bool,
            Kind::Scalar(Scalar::Char) => SegmentKind::Char,
            Kind::Limited(_, limit) => SegmentKind::Limited(*limit),
            Kind::Unit | Kind::Scalar(_) | Kind::Opaque => SegmentKind::Plain,
            Kind::Row { form, .. } => SegmentKind::Row { pools_before, form: *form, ty },
            Kind::Record { fields, .. } => {
                let name = |field: &Field| format!("{label}.{}", field.name);
                self.add_fields(fields, start, pools_before, &name);
                return self.pad_to(start + shape.size);
            }
            &Kind::Array { element, len: count } => {
                match Self::tree(types, 0, |item| item.add_type(element, pools_before, label)) {
                    item if item.is_plain() => SegmentKind::Plain,
                    item => SegmentKind::Repeat { count, stride: types[element].shape.size, item },
                }
            }
            Kind::Enum { tag, variants, optional } => {
                let mut choices: Vec<(i128, ElementTree)> = Vec::new();
                for variant in variants {
                    let name = |field: &Field| match optional {
                        true => label.to_owned(),
                        false => format!("{label}.{}.{}", variant.name, field.name),
                    };
                    let tree: ElementTree = Self::tree(types, start + tag.size(), |payload| {
                        payload.add_fields(&variant.fields, start, pools_before, &name);
                        payload.pad_to(start + shape.size);
                    });
                    choices.push((variant.tag, tree));
                }
                choices.sort_by_key(|(tag, _)| *tag);
                SegmentKind::Choice { tag: *tag, variants: choices }
            }
        };
        self.add(shape.size, kind, label);
    }

    /// The fields of a struct or an enum that lies at `start`, with the padding before each.
    fn add_fields(
        &mut self,
        fields: &[Field],
        start: usize,
        pools_before: usize,
        name: &dyn Fn(&Field) -> String,
    ) {
        let types: &[Type] = self.types;
        let length_of = |field: &Field| match types[field.ty].kind {
            Kind::Row { form: Form::Counted { distance, .. }, .. } => {
                Some(field.place.offset.wrapping_add_signed(distance))
            }
            _ => None,
        };
        let lengths: Vec<usize> = fields.iter().filter_map(length_of).collect();
        for field in fields.iter().filter(|field| types[field.ty].shape.size > 0) {
            self.pad_to(start + field.place.offset);
            if lengths.contains(&field.place.offset) {
                self.add(types[field.ty].shape.size, SegmentKind::Length, "");
            } else {
                self.add_type(field.ty, pools_before + field.place.pools_before, &name(field));
            }
        }
    }
}
