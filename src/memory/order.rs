//! What is known of the work on a block.

use std::sync::{Arc, Weak};

use cudarc::driver::CudaStream;

use super::current::KeptStream;
use super::driver::{Bound, Gpu, refuse_per_thread};
use super::fence::Fence;
use crate::error::Result;

/// Past this many streams, the readers that have finished are forgotten.
const READERS_KEPT: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    /// A launch that only reads. It comes after the last writer.
    Read,
    /// Work that writes, by the holder of the block's `&mut`. It comes after everything.
    Write,
    /// A copy of ours that changes no byte. It comes after everything but open readers.
    Transfer,
}

/// Who has managed memory that the host and the GPU cannot use together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Turn {
    Host,
    Gpu,
    /// A hand-over was queued, and is not known to have happened.
    Unknown,
}

#[derive(Debug, Default)]
pub(super) struct Order {
    pub writer: Option<Fence>,
    /// At most one for each stream, all later than `writer`.
    pub readers: Vec<Fence>,
    /// The latest prefetch. It changes no byte, so only the free comes after it.
    pub prefetch: Option<Fence>,
    /// The streams of launch guards that are alive or were forgotten, and so have no fence.
    pub open_launches: Vec<KeptStream>,
    /// One of them writes. Another use can begin only if its guard was forgotten.
    pub open_writer: bool,
    pub open_host_uses: usize,
    /// The streams of launch guards that are known to have been forgotten.
    pub forgotten_launches: Vec<KeptStream>,
    /// Some other work has no fence, since recording one failed.
    pub unfenced: bool,
    /// Another library has been given the bytes, and may have queued any work on them.
    pub is_handed_over: bool,
    /// A graph that is not ours may replay a launch at any time.
    pub captured: bool,
    /// Alive while one of our graphs is capturing, which will order its own replays.
    pub own_capture: Weak<()>,
    /// Changes whenever a launch may have changed the bytes.
    pub epoch: u64,
    pub turn: Option<Turn>,
}

impl Order {
    pub fn for_managed(concurrent: bool) -> Self {
        Self { turn: (!concurrent).then_some(Turn::Host), ..Self::default() }
    }

    /// Whether work that was queued earlier has no fence.
    pub fn has_unfenced_work(&self) -> bool {
        self.unfenced || !self.forgotten_launches.is_empty()
    }

    pub fn has_unknown_work(&self) -> bool {
        !self.open_launches.is_empty() || self.has_unfenced_work() || self.captured
    }

    /// Accounts for guards that were forgotten, which the caller knows all open ones to be, and for
    /// the work of other libraries, which have let go of the bytes.
    pub fn reclaim(&mut self) {
        self.unfenced |= std::mem::take(&mut self.is_handed_over);
        self.forgotten_launches.append(&mut self.open_launches);
        self.open_host_uses = 0;
    }

    /// Fences the streams of forgotten guards where it can, so that the free need not wait for the
    /// whole context. Only the free may follow this.
    pub fn prepare_to_free(&mut self, gpu: &Arc<Gpu>, bound: &Bound<'_>) {
        self.reclaim();
        self.readers.extend(self.prefetch.take());
        self.forgotten_launches.retain(|stream| {
            let fence: Result<Fence> = refuse_per_thread(stream)
                .and_then(|()| bound.refuse_capture_noting(stream, "a fence"))
                .and_then(|()| Fence::after(gpu, bound, stream));
            fence.map(|fence| self.readers.push(fence)).is_err()
        });
    }

    /// The fences of all work so far, unless some has none.
    pub fn all_fences(&self) -> Option<Vec<Fence>> {
        (!self.has_unknown_work())
            .then(|| self.writer.iter().chain(&self.readers).cloned().collect())
    }

    pub fn is_idle(&self, bound: &Bound<'_>) -> bool {
        !self.has_unknown_work()
            && self
                .writer
                .iter()
                .chain(&self.readers)
                .chain(&self.prefetch)
                .all(|fence| fence.has_passed(bound))
    }

    pub fn wait_for_all(&mut self, bound: &Bound<'_>) -> Result<()> {
        if self.has_unknown_work() {
            bound.wait_for_everything()?;
        } else {
            self.writer.iter().chain(&self.readers).try_for_each(|fence| fence.wait(bound))?;
        }
        (self.writer, self.unfenced, self.open_writer) = (None, false, false);
        self.readers.clear();
        self.forgotten_launches.clear();
        Ok(())
    }

    pub fn add(&mut self, bound: &Bound<'_>, access: Access, stream: &CudaStream, fence: Fence) {
        if access == Access::Write {
            self.readers.clear();
            self.writer = Some(fence);
            return;
        }
        let crowded: bool = self.readers.len() >= READERS_KEPT;
        self.readers
            .retain(|reader| !(reader.is_on(stream) || crowded && reader.has_passed(bound)));
        self.readers.push(fence);
    }
}
