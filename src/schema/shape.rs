//! C layout, worked out at compile time.

use super::Scalar;

/// What is known of a type's device form without following a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The size in bytes, which may be zero.
    pub size: usize,
    /// The alignment; 1 when the size is zero.
    pub align: usize,
    /// How many pools the type's own descriptors lead to.
    pub child_pools: usize,
    /// Writing the fields writes every byte.
    pub dense: bool,
    /// The host value's bytes are the device bytes, all of them initialised.
    pub verbatim: bool,
    /// Verbatim, and any bytes are a valid host value.
    pub plain: bool,
}

impl Shape {
    /// A type whose host bytes are its device bytes, whatever they hold.
    pub const fn plain(size: usize, align: usize) -> Self {
        let align: usize = if size == 0 { 1 } else { align };
        Self { size, align, child_pools: 0, dense: true, verbatim: true, plain: true }
    }

    /// The same device form for a host type with other bytes.
    pub const fn converted(self) -> Self {
        Self { verbatim: false, plain: false, ..self }
    }

    /// `len` of these in a row.
    pub const fn repeated(self, len: usize) -> Self {
        if len == 0 {
            Self::plain(0, 1)
        } else {
            Self { size: bounded(self.size.saturating_mul(len)), ..self }
        }
    }

    /// The bytes that an element takes in a pool: at least one, as in C++.
    #[inline]
    pub const fn stride(self) -> usize {
        if self.size == 0 { 1 } else { self.size }
    }
}

/// Where a field lies in its struct or enum.
#[derive(Clone, Copy, Debug)]
pub struct FieldPlace {
    /// Bytes from the start.
    pub offset: usize,
    /// How many pools the descriptors of the earlier fields lead to.
    pub pools_before: usize,
}

/// The layout of a struct, or of an enum as a tag followed by a union of structs.
#[derive(Clone, Copy, Debug)]
pub struct Composition {
    /// The tag's type; `None` for a struct.
    pub tag: Option<Scalar>,
    /// Each variant's tag.
    pub tags: &'static [i128],
    /// The whole type's shape.
    pub shape: Shape,
    variants: &'static [&'static [Shape]],
    payload: usize,
}

/// A struct, tuple or enum.
pub trait Composite: 'static {
    /// Where its fields lie.
    const COMPOSITION: Composition;
}

/// A derived type, which may have too many fields to work out each one's place from the start.
pub trait Placed {
    /// From [`Composition::places`].
    const PLACES: &'static [FieldPlace];
}

/// One of a type's places, as a constant that the compiler works out once.
#[derive(Debug)]
pub struct NthPlace<T, const N: usize>(std::marker::PhantomData<T>);

impl<T: Placed, const N: usize> NthPlace<T, N> {
    /// The place.
    pub const PLACE: FieldPlace = T::PLACES[N];
}

impl Composition {
    /// A struct with the one variant's fields, aligned to at least `align`.
    pub const fn record(fields: &'static [&'static [Shape]; 1], align: usize) -> Self {
        let mut shape: Shape = c_struct(fields[0]);
        if shape.size != 0 && align > shape.align {
            shape.dense &= shape.size.is_multiple_of(align);
            shape.size = shape.size.next_multiple_of(align);
            shape.align = align;
        }
        Self { tag: None, tags: &[], shape: shape.converted(), variants: fields, payload: 0 }
    }

    /// An enum, whose tag has the first of `tag_types` that holds all `tags`, or else the last.
    pub const fn choice(
        tag_types: &[Scalar],
        tags: &'static [i128],
        variants: &'static [&'static [Shape]],
        align: usize,
    ) -> Self {
        let tag: Scalar = first_that_holds(tag_types, tags);
        let (mut union_size, mut union_align, mut child_pools, mut index) = (0, 1, 0, 0);
        while index < variants.len() {
            let variant: Shape = c_struct(variants[index]);
            union_size = max(union_size, variant.size);
            union_align = max(union_align, variant.align);
            child_pools += variant.child_pools;
            index += 1;
        }
        let payload: usize = tag.size().next_multiple_of(union_align);
        let align: usize = max(max(tag.size(), union_align), align);
        let size: usize = (payload + union_size).next_multiple_of(align);
        let shape = Shape {
            size,
            align,
            child_pools,
            dense: size == tag.size(),
            verbatim: false,
            plain: false,
        };
        Self { tag: Some(tag), tags, shape, variants, payload }
    }

    /// Where a variant's field lies. A struct is variant 0.
    pub const fn place(&self, variant: usize, field: usize) -> FieldPlace {
        let (mut pools_before, mut earlier) = (0, 0);
        while earlier < variant {
            pools_before += c_struct(self.variants[earlier]).child_pools;
            earlier += 1;
        }
        let fields: &[Shape] = self.variants[variant];
        let (mut offset, mut index) = (0usize, 0);
        while index < field {
            offset = offset.next_multiple_of(fields[index].align) + fields[index].size;
            pools_before += fields[index].child_pools;
            index += 1;
        }
        FieldPlace {
            offset: self.payload + offset.next_multiple_of(fields[field].align),
            pools_before,
        }
    }

    /// How two variants compare as keys: as their tags do.
    #[inline]
    pub fn order(&self, first: usize, second: usize) -> std::cmp::Ordering {
        let (first, second): (i128, i128) = (self.tags[first], self.tags[second]);
        if self.tag == Some(Scalar::U128) {
            (first as u128).cmp(&(second as u128))
        } else {
            first.cmp(&second)
        }
    }

    /// Where all `N` fields lie, variant after variant.
    pub const fn places<const N: usize>(&self) -> [FieldPlace; N] {
        let mut places: [FieldPlace; N] = [FieldPlace { offset: 0, pools_before: 0 }; N];
        let (mut pools_before, mut variant, mut done) = (0, 0, 0);
        while variant < self.variants.len() {
            let (fields, mut offset, mut index) = (self.variants[variant], 0usize, 0);
            while index < fields.len() {
                offset = offset.next_multiple_of(fields[index].align);
                places[done + index] = FieldPlace { offset: self.payload + offset, pools_before };
                offset += fields[index].size;
                pools_before += fields[index].child_pools;
                index += 1;
            }
            (variant, done) = (variant + 1, done + index);
        }
        places
    }

    /// A struct's shape, marked as copyable if the host happens to lay it out the same way.
    /// `host_offsets` must be the offsets of all its fields.
    pub const fn shape_given_host(&self, host_size: usize, host_offsets: &[usize]) -> Shape {
        let fields: &[Shape] = self.variants[0];
        let mut verbatim: bool = self.shape.dense && self.shape.size == host_size;
        let (mut plain, mut offset, mut index) = (true, 0, 0);
        while index < fields.len() {
            let field: Shape = fields[index];
            verbatim &= field.verbatim && (field.size == 0 || host_offsets[index] == offset);
            plain &= field.plain;
            offset += field.size;
            index += 1;
        }
        Shape { verbatim, plain: verbatim && plain, ..self.shape }
    }
}

const fn c_struct(fields: &[Shape]) -> Shape {
    let mut shape: Shape = Shape::plain(0, 1).converted();
    let mut index: usize = 0;
    while index < fields.len() {
        let field: Shape = fields[index];
        shape.dense &= field.dense && shape.size.is_multiple_of(field.align);
        shape.size = bounded(shape.size.next_multiple_of(field.align) + field.size);
        shape.align = max(shape.align, field.align);
        shape.child_pools += field.child_pools;
        index += 1;
    }
    shape.dense &= shape.size.is_multiple_of(shape.align);
    shape.size = shape.size.next_multiple_of(shape.align);
    shape
}

/// An adapter can make a type far larger than rustc sees it, and in a release build even constants
/// wrap. Below this bound no sum of two sizes and their padding can.
const fn bounded(size: usize) -> usize {
    assert!(size < 1 << 61, "this type's device layout is too large for any memory");
    size
}

const fn first_that_holds(types: &[Scalar], tags: &[i128]) -> Scalar {
    let (mut choice, mut index) = (0, 0);
    while choice + 1 < types.len() && index < tags.len() {
        let values: i128 = 1 << (8 * types[choice].size());
        let least: i128 = if types[choice].is_signed() { -values / 2 } else { 0 };
        if least <= tags[index] && tags[index] < least + values {
            index += 1;
        } else {
            (choice, index) = (choice + 1, 0);
        }
    }
    types[choice]
}

const fn max(a: usize, b: usize) -> usize {
    if a > b { a } else { b }
}

#[cfg(test)]
mod tests {
    use super::{Composition, Shape};

    #[test]
    #[should_panic(expected = "this type's device layout is too large for any memory")]
    fn an_array_whose_size_would_wrap_is_refused() {
        Shape::plain(8, 8).repeated((1 << 61) + 1);
    }

    #[test]
    #[should_panic(expected = "this type's device layout is too large for any memory")]
    fn a_struct_whose_size_would_wrap_is_refused() {
        const FIELDS: &[&[Shape]; 1] = &[&[Shape::plain(1 << 60, 1); 16]];
        Composition::record(FIELDS, 1);
    }
}
