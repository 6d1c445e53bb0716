//! The bytes of an allocation.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::JUNK;
use crate::os::HostPages;

/// Allocations start this far into a page: aligned to 256 and to nothing greater.
pub(super) const SKEW: usize = 256;
const CHUNK: usize = 64 << 10;

pub(super) enum Contents {
    /// Device memory, as the chunks that have been written.
    Hidden(BTreeMap<usize, Vec<u8>>),
    Visible(HostPages),
}

impl Contents {
    pub(super) fn host_address(&self) -> Option<u64> {
        match self {
            Self::Hidden(_) => None,
            Self::Visible(pages) => Some(pages.base() + SKEW as u64),
        }
    }

    /// # Safety
    /// The range lies inside the allocation.
    pub(super) unsafe fn read(&mut self, offset: usize, len: usize) -> Vec<u8> {
        let mut bytes = vec![JUNK; len];
        match self {
            Self::Hidden(chunks) => {
                for (index, inside, outside) in pieces(offset, len) {
                    if let Some(chunk) = chunks.get(&index) {
                        bytes[outside].copy_from_slice(&chunk[inside]);
                    }
                }
            }
            // SAFETY: the range is mapped and accessible, and `bytes` is another allocation.
            Self::Visible(pages) => unsafe {
                open(pages, offset).copy_to_nonoverlapping(bytes.as_mut_ptr(), len)
            },
        }
        bytes
    }

    /// # Safety
    /// The range lies inside the allocation.
    pub(super) unsafe fn write(&mut self, offset: usize, bytes: &[u8]) {
        match self {
            Self::Hidden(chunks) => {
                for (index, inside, outside) in pieces(offset, bytes.len()) {
                    let chunk = chunks.entry(index).or_insert_with(|| vec![JUNK; CHUNK]);
                    chunk[inside].copy_from_slice(&bytes[outside]);
                }
            }
            // SAFETY: the range is mapped and accessible.
            Self::Visible(pages) => unsafe {
                open(pages, offset).copy_from(bytes.as_ptr(), bytes.len())
            },
        }
    }
}

/// Lifts any protection, which the driver puts back before it unlocks.
fn open(pages: &mut HostPages, offset: usize) -> *mut u8 {
    pages.set_accessible(true);
    (pages.base() + (SKEW + offset) as u64) as *mut u8
}

/// Splits a range by chunk: the chunk's index, the part's range in it, and its range in the whole.
fn pieces(offset: usize, len: usize) -> impl Iterator<Item = (usize, Range<usize>, Range<usize>)> {
    (offset / CHUNK..(offset + len).div_ceil(CHUNK)).map(move |index| {
        let base = index * CHUNK;
        let (start, end) = (offset.max(base), (offset + len).min(base + CHUNK));
        (index, start - base..end - base, start - offset..end - offset)
    })
}
