//! Checks that the keys of each map and set rise, in the order that builds and kernels use too.

use std::cmp::Ordering;

use rayon::prelude::*;

use super::walk::{FoundRow, Stretch, Verdict, for_each_row};
use crate::error::Result;
use crate::layout::pass::ArenaBytes;
use crate::schema::{Field, Keyed, Kind, Scalar, TypeIndex};

/// About so many small maps are worth a thread.
const ROWS_IN_A_TASK: usize = 4096;

/// The arena must be valid in all else.
pub(super) fn check_keys(arena: &ArenaBytes) -> Result<()> {
    if !arena.schema.has_keys() {
        return Ok(());
    }
    let mut rows: Vec<Stretch> = Vec::new();
    for_each_row(arena, |FoundRow { elements: row, .. }| {
        rows.extend((row.len > 1 && arena.schema.pools[row.pool].keyed.is_some()).then_some(row));
        Ok(())
    })?;
    let rise = |rows: &[Stretch]| rows.iter().all(|&row| check_order(arena, row).is_ok());
    let all_rise: bool = match rows.len() {
        0..=ROWS_IN_A_TASK => rise(&rows),
        _ => rows.par_chunks(ROWS_IN_A_TASK).all(rise),
    };
    if all_rise { Ok(()) } else { for_each_row(arena, |row| check_order(arena, row.elements)) }
}

/// All that the row's elements hold must be valid.
pub(super) fn check_order(arena: &ArenaBytes, row: Stretch) -> Verdict {
    let pool = &arena.schema.pools[row.pool];
    let Some((keyed, element)) = pool.keyed.zip(pool.element) else { return Ok(()) };
    let key: TypeIndex = match (keyed, &arena.schema.types[element].kind) {
        (Keyed::Map, Kind::Record { fields, .. }) => fields[0].ty,
        _ => element,
    };
    (1..row.len).try_for_each(|index| {
        let both: [usize; 2] = [index - 1, index].map(|index| row.offset + index * pool.stride);
        match compare(arena, key, both, pool.first_child) {
            Ordering::Less => Ok(()),
            Ordering::Equal => Err(format!("key {index} is the same as the one before it")),
            Ordering::Greater => Err(format!("key {index} is less than the one before it")),
        }
    })
}

/// The order of two values of type `ty`, whose descriptors lead to the pools from `pool` on.
fn compare(arena: &ArenaBytes, ty: TypeIndex, both: [usize; 2], pool: usize) -> Ordering {
    let (schema, size) = (arena.schema, arena.schema.types[ty].shape.size);
    let number = |scalar: Scalar| both.map(|at| rank(scalar, arena.bytes(at, scalar.size())));
    let fields = |fields: &[Field]| {
        // A row's separate length has no name in Rust, and counts only as that row's end.
        first_unequal(fields.iter().filter(|field| !field.host_name.is_empty()).map(|field| {
            let both: [usize; 2] = both.map(|at| at + field.place.offset);
            compare(arena, field.ty, both, pool + field.place.pools_before)
        }))
    };
    let items = |element: TypeIndex, starts: [usize; 2], len: usize, pool: usize| {
        let stride: usize = schema.types[element].shape.size;
        let item = |nth: usize| compare(arena, element, starts.map(|at| at + nth * stride), pool);
        first_unequal((0..len).map(item))
    };
    match &schema.types[ty].kind {
        Kind::Unit => Ordering::Equal,
        Kind::Scalar(scalar) | Kind::Limited(scalar, _) => order_of(number(*scalar)),
        Kind::Opaque => order_of(both.map(|at| arena.bytes(at, size))),
        Kind::Array { element, len } => items(*element, both, *len, pool),
        Kind::Record { fields: own, .. } => fields(own),
        Kind::Enum { tag, variants, .. } => order_of(number(*tag)).then_with(|| {
            let tag: i128 = tag.decode(arena.bytes(both[0], tag.size()));
            let variant = variants.iter().find(|variant| variant.tag == tag);
            variant.map_or(Ordering::Equal, |variant| fields(&variant.fields))
        }),
        Kind::Row { element, form, text, .. } => {
            let rows: [(usize, usize); 2] =
                both.map(|at| match arena.descriptor(at, pool, *form) {
                    (address, Some(len @ 1..)) => (address.wrapping_sub(arena.base) as usize, len),
                    _ => (0, 0),
                });
            if *text {
                return order_of(rows.map(|(start, len)| arena.bytes(start, len)));
            }
            let (starts, shared) = (rows.map(|row| row.0), rows[0].1.min(rows[1].1));
            schema
                .descend_lightly(|| items(*element, starts, shared, schema.pools[pool].first_child))
                .then(order_of(rows.map(|row| row.1)))
        }
    }
}

fn order_of<T: Ord>([first, second]: [T; 2]) -> Ordering {
    first.cmp(&second)
}

fn first_unequal(mut orders: impl Iterator<Item = Ordering>) -> Ordering {
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

/// A number that rises as the scalar does. Floats go by IEEE 754's total order.
fn rank(scalar: Scalar, bytes: &[u8]) -> u128 {
    let (bits, sign): (u128, u128) = (scalar.decode(bytes) as u128, 1 << (8 * bytes.len() - 1));
    match scalar {
        Scalar::F16 | Scalar::Bf16 | Scalar::F32 | Scalar::F64 if bits & sign != 0 => {
            !bits & (sign - 1)
        }
        Scalar::F16 | Scalar::Bf16 | Scalar::F32 | Scalar::F64 => bits | sign,
        _ if scalar.is_signed() => bits ^ (1 << 127),
        _ => bits,
    }
}
