//! Hands a block to another library, whose work on it has no fences.

use cudarc::driver::CudaStream;

use super::block::Block;
use super::driver::Bound;
use super::lock::lock;
use crate::error::{Error, Result};

impl Block {
    /// Makes `stream`, or else the host, wait for all work on the block. Gives its start as they see it.
    ///
    /// The block's owner must not lend its bytes to the host until the other library is done. The free,
    /// or the next access that writes, then waits for the whole context.
    pub fn hand_over(&self, stream: Option<&CudaStream>) -> Result<u64> {
        if self.heap.takes_turns() {
            return Err(Error::unsupported(
                "this card has no concurrent managed access, which another library would not know; export from `Device` or `Pinned`",
            ));
        }
        let start: u64 = match stream {
            Some(stream) => self.hold_back(stream).map(|()| self.address())?,
            None => {
                let reason: &str = "the host cannot see `Device` memory; export it on a stream";
                let host: *mut u8 = self.host().ok_or_else(|| Error::unsupported(reason))?;
                self.host_use().map(|_| host.expose_provenance() as u64)?
            }
        };
        lock(&self.order).is_handed_over = true;
        Ok(start)
    }

    fn hold_back(&self, stream: &CudaStream) -> Result<()> {
        let gpu = self.heap.card()?;
        gpu.check_context(stream)?;
        let (bound, mut order): (Bound<'_>, _) = (gpu.bind()?, lock(&self.order));
        bound.refuse_capture(stream, "exporting a tensor")?;
        if order.has_unknown_work() {
            order.wait_for_all(&bound)?;
        }
        order
            .writer
            .iter()
            .chain(&order.readers)
            .try_for_each(|fence| fence.hold_back(&bound, stream))
    }
}
