//! Fixes up the pointers in a copy of an arena.

use super::walk::{FoundRow, for_each_row};
use crate::error::Result;
use crate::layout::pass::Image;

/// Makes `copy`, which holds the bytes of the checked `image`, valid at the device address `base`.
pub(crate) fn relocate(image: &Image, copy: &mut [u8], base: u64) -> Result<()> {
    for_each_row(image, |FoundRow { elements, slot, .. }| {
        if elements.offset != 0 {
            // In a compact descriptor the address is the low bits, and the new one fits them too.
            let word: u64 = image.get::<u64>(slot).wrapping_sub(image.base).wrapping_add(base);
            copy[slot..slot + 8].copy_from_slice(&word.to_le_bytes());
        }
        Ok(())
    })
}
