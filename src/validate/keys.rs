//! Checks that the keys of each map and set rise, in the order that builds and kernels use too.

use std::cmp::Ordering;

use rayon::prelude::*;

use super::walk::{FoundRow, Stretch, Verdict, for_each_row};
use crate::error::Result;
use crate::layout::pass::ArenaBytes;
use crate::schema::{Field, Form, Keyed, Kind, Scalar, Schema, TypeIndex};

/// About so many small maps are worth a thread.
const ROWS_IN_A_TASK: usize = 4096;

/// The bytes of an arena whose keys are valid, wherever those bytes are.
pub(crate) trait KeyBytes {
    fn schema(&self) -> &Schema;
    fn integer(&self, at: usize, scalar: Scalar) -> i128;
    /// The offset and the length of the row whose descriptor lies at `at`.
    fn row(&self, at: usize, pool: usize, form: Form) -> (usize, usize);
    /// The order of the bytes at two offsets, each with its length.
    fn compare_bytes(&self, both: [(usize, usize); 2]) -> Ordering;
}

impl KeyBytes for ArenaBytes {
    fn schema(&self) -> &Schema {
        self.schema
    }

    fn integer(&self, at: usize, scalar: Scalar) -> i128 {
        scalar.decode(self.bytes(at, scalar.size()))
    }

    fn row(&self, at: usize, pool: usize, form: Form) -> (usize, usize) {
        match self.descriptor(at, pool, form) {
            (address, Some(len @ 1..)) => (address.wrapping_sub(self.base) as usize, len),
            _ => (0, 0),
        }
    }

    fn compare_bytes(&self, both: [(usize, usize); 2]) -> Ordering {
        order_of(both.map(|(start, len)| self.bytes(start, len)))
    }
}

/// The arena must be valid in all else.
pub(super) fn check_keys(arena: &ArenaBytes) -> Result<()> {
    if !arena.schema.has_keys() {
        return Ok(());
    }
    let rows: Vec<Stretch> = keyed_rows(arena)?;
    let rise = |rows: &[Stretch]| rows.iter().all(|&row| check_order(arena, row).is_ok());
    let all_rise: bool = match rows.len() {
        0..=ROWS_IN_A_TASK => rise(&rows),
        _ => rows.par_chunks(ROWS_IN_A_TASK).all(rise),
    };
    if all_rise { Ok(()) } else { for_each_row(arena, |row| check_order(arena, row.elements)) }
}

/// The maps and sets that have several keys, level by level.
pub(crate) fn keyed_rows(arena: &ArenaBytes) -> Result<Vec<Stretch>> {
    let mut rows: Vec<Stretch> = Vec::new();
    for_each_row(arena, |FoundRow { elements: row, .. }| {
        rows.extend((row.len > 1 && arena.schema.pools[row.pool].keyed.is_some()).then_some(row));
        Ok(())
    })?;
    Ok(rows)
}

/// All that the row's elements hold must be valid.
pub(super) fn check_order(arena: &ArenaBytes, row: Stretch) -> Verdict {
    match arena.schema.pools[row.pool].keyed {
        Some(_) => (1..row.len).try_for_each(|index| check_key(arena, row, index)),
        None => Ok(()),
    }
}

/// Whether key `index` of a map or a set follows the one before it.
pub(crate) fn check_key(arena: &impl KeyBytes, row: Stretch, index: usize) -> Verdict {
    let stride: usize = arena.schema().pools[row.pool].stride;
    let both: [usize; 2] = [index - 1, index].map(|index| row.offset + index * stride);
    match compare_keys(arena, row.pool, both) {
        Ordering::Less => Ok(()),
        Ordering::Equal => Err(format!("key {index} is the same as the one before it")),
        Ordering::Greater => Err(format!("key {index} is less than the one before it")),
    }
}

/// The order of two elements of a pool of maps or sets.
pub(crate) fn compare_keys(arena: &impl KeyBytes, pool: usize, both: [usize; 2]) -> Ordering {
    let (types, pool) = (&arena.schema().types, &arena.schema().pools[pool]);
    let element: TypeIndex = pool.element.expect("only a side pool has no type");
    let key: TypeIndex = match (pool.keyed, &types[element].kind) {
        (Some(Keyed::Map), Kind::Record { fields, .. }) => fields[0].ty,
        _ => element,
    };
    compare(arena, key, both, pool.first_child)
}

/// The order of two values of type `ty`, whose descriptors lead to the pools from `pool` on.
fn compare(arena: &impl KeyBytes, ty: TypeIndex, both: [usize; 2], pool: usize) -> Ordering {
    let (schema, size) = (arena.schema(), arena.schema().types[ty].shape.size);
    let number = |scalar: Scalar| both.map(|at| rank(scalar, arena.integer(at, scalar)));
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
        Kind::Opaque => arena.compare_bytes(both.map(|at| (at, size))),
        Kind::Array { element, len } => items(*element, both, *len, pool),
        Kind::Record { fields: own, .. } => fields(own),
        Kind::Enum { tag, variants, .. } => order_of(number(*tag)).then_with(|| {
            let tag: i128 = arena.integer(both[0], *tag);
            let variant = variants.iter().find(|variant| variant.tag == tag);
            variant.map_or(Ordering::Equal, |variant| fields(&variant.fields))
        }),
        Kind::Row { element, form, text, .. } => {
            let rows: [(usize, usize); 2] = both.map(|at| arena.row(at, pool, *form));
            if *text {
                return arena.compare_bytes(rows);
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
fn rank(scalar: Scalar, bits: i128) -> u128 {
    let (bits, sign): (u128, u128) = (bits as u128, 1 << (8 * scalar.size() - 1));
    match scalar {
        Scalar::F16 | Scalar::Bf16 | Scalar::F32 | Scalar::F64 if bits & sign != 0 => {
            !bits & (sign - 1)
        }
        Scalar::F16 | Scalar::Bf16 | Scalar::F32 | Scalar::F64 => bits | sign,
        _ if scalar.is_signed() => bits ^ (1 << 127),
        _ => bits,
    }
}
