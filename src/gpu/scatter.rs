//! Sends a wave of an upload to many pools with one launch, which reads the wave over the bus.

use super::library::Kernel;
use super::piece_list::{MOST_PIECE_BYTES, Order, Piece};
use super::scope::Scope;
use crate::error::Result;
use crate::memory::{Heap, Scatter, WaveCopy};

/// The bus is fastest on whole lines, and the kernel on words of 16 bytes.
const LINE_BYTES: usize = 128;
const WORD_BYTES: usize = 16;

#[derive(Debug)]
pub(crate) struct ScatterKernel;

impl Scatter for ScatterKernel {
    fn load(&self, heap: &Heap) -> bool {
        // A build never depends on the compiler, whatever is wrong with that.
        Scope::of(heap).and_then(|scope| scope.load(&[Kernel::CopyPieces])).is_ok()
    }

    fn list(&self, copies: &[WaveCopy], slot: u64) -> Vec<Order> {
        let parts = |WaveCopy { range, slot_offset }: &WaveCopy| {
            let head: usize = range.len().min(range.start.wrapping_neg() % LINE_BYTES);
            let tail: usize = range.len() - (range.len() - head) % WORD_BYTES;
            let (from, to) = (slot as usize + slot_offset, range.start);
            [0..head, head..tail, tail..range.len()].map(|part| Piece {
                from: from + part.start,
                to: to + part.start,
                bytes: part.len(),
            })
        };
        copies.iter().flat_map(parts).flat_map(Piece::cut).map(Piece::order).collect()
    }

    unsafe fn launch(&self, heap: &Heap, list: u64, count: usize, base: u64) -> Result<()> {
        // SAFETY: the caller's promise, and the orders cover just the bytes of its copies.
        unsafe { Scope::of(heap)?.launch_orders(list, (count, MOST_PIECE_BYTES), base) }
    }
}
