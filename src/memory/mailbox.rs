//! A staging slot that one piece of work reads or writes where it lies, with no copy before or after.

use super::driver::Bound;
use super::heap::Heap;
use super::slot::Slot;
use crate::error::Result;

/// With two, a question need not wait for the work that was sent before it.
const SLOTS: usize = 2;

#[derive(Debug)]
pub(crate) struct Mailbox<'h> {
    slot: Slot,
    /// Its start as kernels see it, unless no pinned memory could be had.
    pub address: Option<u64>,
    heap: &'h Heap,
}

impl<'h> Mailbox<'h> {
    /// At least `bytes`, for work on the stream of `heap`, which is `Device` memory.
    pub fn new(heap: &'h Heap, bytes: usize) -> Result<Self> {
        let staging = heap.staging()?;
        staging.prepare(bytes, SLOTS)?;
        let slot: Slot = staging.take(bytes)?;
        Ok(Self { address: slot.address(&heap.card()?.bind()?)?, slot, heap })
    }

    /// Its start as the host sees it.
    pub fn start(&self) -> *mut u8 {
        self.slot.start()
    }

    pub fn put(&mut self, offset: usize, bytes: &[u8]) {
        self.slot.put(offset, bytes);
    }

    /// Runs `queue`, which queues the work that uses the mailbox. With `read`, it then waits for
    /// that work, and calls `read` while the mailbox is still ours.
    pub fn post(
        mut self,
        queue: impl FnOnce() -> Result<()>,
        read: Option<&mut dyn FnMut()>,
    ) -> Result<()> {
        let bound: Bound<'_> = self.heap.card()?.bind()?;
        self.slot.transfer(&bound, queue)?;
        if let Some(read) = read {
            self.slot.wait(&bound)?;
            read();
        }
        self.heap.staging().map(|staging| staging.give_back(self.slot))
    }
}
