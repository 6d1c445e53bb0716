//! Copying rows, which is where a build spends its time.

use std::mem::MaybeUninit;
use std::ptr;

use rayon::prelude::*;

use super::masked::copy_masked;

pub(crate) const HUGE_PAGE: usize = 2 << 20;
/// About this much of an arena is worth a task of its own.
pub(super) const GRAIN_BYTES: usize = 256 << 10;
/// Rows from this size up may bypass the cache.
const STREAMING_BYTES: usize = 1024;

/// Copies `from` to `to`, of the same length. It is quicker than `memcpy` on short rows.
#[inline(always)]
pub(crate) fn copy_bytes(from: &[u8], to: &mut [MaybeUninit<u8>]) {
    assert!(from.len() == to.len());
    // SAFETY: the two are as long as each other, and one is borrowed exclusively.
    unsafe { copy_row(from.as_ptr(), to.as_mut_ptr().cast(), from.len(), false) }
}

/// Like [`copy_bytes`], on every thread if it is long.
pub(crate) fn copy_in_parallel(from: &[u8], to: &mut [MaybeUninit<u8>]) {
    assert_eq!(from.len(), to.len());
    if from.len() < 2 * GRAIN_BYTES {
        return copy_bytes(from, to);
    }
    let chunks = from.par_chunks(GRAIN_BYTES).zip(to.par_chunks_mut(GRAIN_BYTES));
    chunks.for_each(|(from, to)| copy_bytes(from, to));
}

/// Copies `bytes` bytes. With `streaming`, call [`finish_streaming`] before anyone reads them.
///
/// # Safety
/// As for [`ptr::copy_nonoverlapping`] on bytes.
#[inline(always)]
pub(crate) unsafe fn copy_row(from: *const u8, to: *mut u8, bytes: usize, streaming: bool) {
    // SAFETY: each branch stays within the first `bytes` bytes of both buffers.
    unsafe {
        if bytes > 64 {
            match streaming && bytes >= STREAMING_BYTES {
                true => copy_streaming(from, to, bytes),
                false => ptr::copy_nonoverlapping(from, to, bytes),
            }
        } else if !copy_masked(from, to, bytes) {
            copy_short(from, to, bytes);
        }
    }
}

/// # Safety
/// As for [`copy_row`], and `bytes <= 64`.
#[inline(always)]
unsafe fn copy_short(from: *const u8, to: *mut u8, bytes: usize) {
    // SAFETY: each branch stays within the first `bytes` bytes of both buffers.
    unsafe {
        if bytes >= 16 {
            copy_in_four::<16>(from, to, bytes);
        } else if bytes >= 4 {
            copy_in_four::<4>(from, to, bytes);
        } else if bytes > 0 {
            copy_in_four::<1>(from, to, bytes);
        }
    }
}

/// Four moves that overlap as needed. Row lengths are unpredictable, so redundant moves cost less
/// than the branches that would spare them.
///
/// # Safety
/// As for [`copy_row`], and `WIDTH <= bytes <= 4 * WIDTH`.
#[inline(always)]
unsafe fn copy_in_four<const WIDTH: usize>(from: *const u8, to: *mut u8, bytes: usize) {
    let last: usize = bytes - WIDTH;
    for offset in [0, WIDTH.min(last), (2 * WIDTH).min(last), last] {
        // SAFETY: `offset + WIDTH <= bytes`.
        unsafe { ptr::copy_nonoverlapping(from.add(offset), to.add(offset), WIDTH) };
    }
}

/// Writes whole cache lines without first reading them.
///
/// # Safety
/// As for [`copy_row`], and `bytes >= 64`.
#[cfg(target_arch = "x86_64")]
unsafe fn copy_streaming(from: *const u8, to: *mut u8, bytes: usize) {
    use std::arch::x86_64::{_mm_loadu_si128, _mm_stream_si128};
    let head: usize = to.addr().wrapping_neg() % 64;
    let tail: usize = head + (bytes - head) / 64 * 64;
    // SAFETY: the three parts tile `0..bytes`, `to + head` is 64-aligned, and x86-64 has SSE2.
    unsafe {
        ptr::copy_nonoverlapping(from, to, head);
        for line in (head..tail).step_by(64) {
            prefetch(from.wrapping_add(line + 1024));
            for part in [line, line + 16, line + 32, line + 48] {
                _mm_stream_si128(to.add(part).cast(), _mm_loadu_si128(from.add(part).cast()));
            }
        }
        ptr::copy_nonoverlapping(from.add(tail), to.add(tail), bytes - tail);
    }
}

#[cfg(not(target_arch = "x86_64"))]
use ptr::copy_nonoverlapping as copy_streaming;

/// Orders this thread's streaming stores before whatever it does next.
#[inline]
pub(crate) fn finish_streaming() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: x86-64 has SSE.
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
}

/// Touches each huge page of memory that is about to be written, on every thread. Otherwise one
/// writer would clear them all, or several would fault on the same one and each clear it.
pub(crate) fn fault_in(memory: &mut [MaybeUninit<u8>]) {
    if memory.len() >= 4 * HUGE_PAGE {
        memory.par_chunks_mut(HUGE_PAGE).for_each(|page| page[0] = MaybeUninit::new(0));
    }
}

/// Which rows a pass reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Only those whose elements hold descriptors.
    Descriptors,
    /// All of them.
    Everything,
}

/// A hint to fetch the cache line at `address`, which need not be valid.
#[inline(always)]
pub(crate) fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and x86-64 has SSE.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

#[cfg(test)]
mod tests {
    #[test]
    fn copies_exactly_the_row_at_every_length_and_misalignment() {
        let source: Vec<u8> = (0..1300).map(|i| (i % 251) as u8).collect();
        for bytes in (0..140).chain(1020..1100) {
            for start in 0..65 {
                let mut target = vec![0xFF; 1300];
                // SAFETY: both buffers hold more than `start + bytes`.
                unsafe {
                    super::copy_row(source.as_ptr(), target.as_mut_ptr().add(start), bytes, true)
                };
                super::finish_streaming();
                let mut expected = vec![0xFF; 1300];
                expected[start..start + bytes].copy_from_slice(&source[..bytes]);
                assert_eq!(target, expected, "{bytes} bytes at {start}");
                if bytes <= 64 {
                    target.fill(0xFF);
                    // SAFETY: as above.
                    unsafe {
                        super::copy_short(source.as_ptr(), target.as_mut_ptr().add(start), bytes)
                    };
                    assert_eq!(target, expected, "{bytes} bytes at {start}, with no masks");
                }
            }
        }
    }
}
