//! A few short copies whose bytes travel in their kernel's parameter, so that they need no staging.

use std::ops::Range;

use super::library::Kernel;
use super::params::{PACKET_BYTES, PACKET_PIECE_BYTES, PACKET_TEAM, Packet, grid};
use super::scope::Scope;
use crate::error::Result;

/// One bit for each says whether it starts a round.
const MOST_PIECES: usize = u64::BITS as usize;

impl Packet {
    /// Whether a packet can make so many pieces, whose sources and orders have `bytes` in all.
    pub(super) fn takes(count: usize, longest: usize, bytes: usize) -> bool {
        count <= MOST_PIECES && longest as u64 <= PACKET_PIECE_BYTES && bytes as u64 <= PACKET_BYTES
    }

    pub(super) fn put(&mut self, offset: usize, bytes: &[u8]) {
        bytemuck::bytes_of_mut(&mut self.words)[offset..][..bytes.len()].copy_from_slice(bytes);
    }

    /// # Safety
    /// It has the orders of `rounds` from `list` on. Their sources are offsets in the packet or else
    /// addresses that are ordered for `scope`, as are their targets from `base` on.
    pub(super) unsafe fn launch(
        &self,
        scope: &Scope<'_>,
        (list, rounds): (u64, impl Iterator<Item = Range<usize>>),
        base: u64,
    ) -> Result<()> {
        let (mut count, mut round_starts): (u64, u64) = (0, 0);
        for round in rounds.filter(|round| !round.is_empty()) {
            (count, round_starts) = (round.end as u64, round_starts | 1 << round.start);
        }
        // SAFETY: the caller's promise, and the one block has a team for each order.
        unsafe {
            scope.launch(
                Kernel::CopyPacket,
                grid(1, count.max(1) * PACKET_TEAM),
                [self, &list, &base, &round_starts],
            )
        }
    }
}
