//! What an upload asks of a kernel, when a copy for each pool of each wave would be too many.

use super::heap::Heap;
use super::waves::WaveCopy;
use crate::error::Result;

pub(crate) trait Scatter: Sync {
    /// Makes the kernel ready, and says whether it is.
    fn load(&self, heap: &Heap) -> bool;

    /// The kernel's orders for `copies`, from a slot that kernels see at the address `slot`.
    fn list(&self, copies: &[WaveCopy], slot: u64) -> Vec<[u64; 2]>;

    /// Queues the kernel on the handle's stream.
    ///
    /// # Safety
    /// `count` orders from [`Self::list`] lie at the address `list`. They and their slot last until the
    /// work has ended, and their arena starts at `base` and is ordered for that stream to write.
    unsafe fn launch(&self, heap: &Heap, list: u64, count: usize, base: u64) -> Result<()>;
}
