//! Sorts maps and sets again, when the order of their keys has changed with their type.

use super::super::encode::image_of;
use super::conversion::{Case, Conversion, ConversionIndex, Elements, Step};
use crate::arena::RawArena;
use crate::error::Result;
use crate::layout::pass::ArenaBytes;
use crate::schema::Keyed;
use crate::validate::{Stretch, compare_keys, keyed_rows};

/// Whether keys that rose in the image may not rise once they are converted.
pub fn may_reorder_keys(conversions: &[Conversion<'_>]) -> bool {
    let key = |conversion: &Conversion<'_>| match *conversion {
        Conversion::Row { elements, keyed: Some(Keyed::Set), .. } => Some(elements.conversion),
        Conversion::Row { elements, keyed: Some(Keyed::Map), .. } => {
            match &conversions[elements.conversion] {
                Conversion::Struct(steps) => fields(steps).next().map(|(key, _)| key),
                _ => None,
            }
        }
        _ => None,
    };
    let mut pending: Vec<ConversionIndex> = conversions.iter().filter_map(key).collect();
    let mut is_seen: Vec<bool> = vec![false; conversions.len()];
    while let Some(index) = pending.pop() {
        if !std::mem::replace(&mut is_seen[index], true)
            && !keeps_order(&conversions[index], &mut pending)
        {
            return true;
        }
    }
    false
}

/// Whether `conversion` keeps the order of values if its `parts` do.
fn keeps_order(conversion: &Conversion<'_>, parts: &mut Vec<ConversionIndex>) -> bool {
    let mut keep_order = |steps: &[Step<'_>]| -> bool {
        parts.extend(fields(steps).map(|(part, _)| part));
        fields(steps).is_sorted_by_key(|(_, offset)| offset)
            && !steps.iter().any(|step| matches!(step, Step::Drop(_)))
    };
    match conversion {
        Conversion::Copy(_) | Conversion::Same(_) | Conversion::Number { .. } => true,
        Conversion::Array { item: part, .. }
        | Conversion::Row { elements: Elements { conversion: part, .. }, .. } => {
            parts.push(*part);
            true
        }
        Conversion::Struct(steps) => keep_order(steps),
        Conversion::Enum { cases, .. } => {
            let mut known = cases.iter().filter_map(|(_, case)| match case {
                Case::Known { tag, steps } => Some((tag, steps)),
                Case::Removed(_) => None,
            });
            known.clone().is_sorted_by_key(|(tag, _)| tag)
                && known.all(|(_, steps)| keep_order(steps))
        }
    }
}

/// The conversion and the new offset of each stored field that is kept.
fn fields(steps: &[Step<'_>]) -> impl Iterator<Item = (ConversionIndex, usize)> {
    steps.iter().filter_map(|step| match step {
        Step::Field { conversion, place, .. } => Some((*conversion, place.offset)),
        _ => None,
    })
}

/// The image of an arena that is valid but for the order of its keys, with those sorted.
pub fn sorted_image(arena: &RawArena) -> Result<Vec<u8>> {
    let (plan, base) = (arena.plan()?, arena.base()?);
    let mut bytes: Vec<u8> = arena.read_range(0..plan.size_bytes())?;
    let rows: Vec<Stretch> =
        ArenaBytes::lend(&bytes, base, plan.schema, plan.extents.clone(), keyed_rows)?;
    // The deepest come first, since a key may hold a set.
    for row in rows.into_iter().rev() {
        let stride: usize = plan.schema.pools[row.pool].stride;
        let mut starts: Vec<usize> = (0..row.len).map(|nth| row.offset + nth * stride).collect();
        ArenaBytes::lend(&bytes, base, plan.schema, plan.extents.clone(), |arena| {
            starts.sort_by(|&first, &second| compare_keys(arena, row.pool, [first, second]));
        });
        let sorted: Vec<u8> =
            starts.iter().flat_map(|&start| &bytes[start..start + stride]).copied().collect();
        bytes[row.offset..][..sorted.len()].copy_from_slice(&sorted);
    }
    ArenaBytes::lend(&bytes, base, plan.schema, plan.extents.clone(), image_of)
}
