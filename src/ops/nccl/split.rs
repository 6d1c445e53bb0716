//! Cuts the elements of a root `Vec` into parts of about the same number of bytes.

use std::ops::Range;

use crate::build::Plan;
use crate::error::Result;
use crate::layout::DeviceLayout;

/// The elements are measured once in so many stretches, and then only where a cut falls.
const STRETCHES: usize = 256;

/// Of the elements, with all that they hold.
fn bytes<E: DeviceLayout>(elements: &[E]) -> Result<u128> {
    Ok(Plan::of(elements)?.extents[1..].iter().map(|extent| extent.bytes as u128).sum())
}

/// So many consecutive `parts`. Each cut is at the element's edge that is nearest to an even share.
pub(super) fn evenly<E: DeviceLayout>(elements: &[E], parts: usize) -> Result<Vec<&[E]>> {
    let step: usize = elements.len().div_ceil(STRETCHES).max(1);
    let mut starts: Vec<u128> = vec![0];
    for stretch in elements.chunks(step) {
        starts.push(starts[starts.len() - 1] + bytes(stretch)?);
    }
    let mut cuts: Vec<usize> = vec![0];
    for part in 1..parts {
        let share: u128 = starts[starts.len() - 1] * part as u128 / parts as u128;
        let nth: usize = starts.partition_point(|&start| start <= share) - 1;
        let stretch: Range<usize> =
            elements.len().min(nth * step)..elements.len().min((nth + 1) * step);
        cuts.push(cut(elements, stretch, share - starts[nth])?.max(cuts[part - 1]));
    }
    cuts.push(elements.len());
    Ok(cuts.windows(2).map(|ends| &elements[ends[0]..ends[1]]).collect())
}

/// The edge in `stretch` that is nearest to so many bytes from its start.
fn cut<E: DeviceLayout>(
    elements: &[E],
    mut stretch: Range<usize>,
    mut wanted: u128,
) -> Result<usize> {
    while stretch.len() > 1 {
        let middle: usize = stretch.start.midpoint(stretch.end);
        match wanted.checked_sub(bytes(&elements[stretch.start..middle])?) {
            Some(rest) => (stretch.start, wanted) = (middle, rest),
            None => stretch.end = middle,
        }
    }
    Ok(if 2 * wanted > bytes(&elements[stretch.clone()])? { stretch.end } else { stretch.start })
}
