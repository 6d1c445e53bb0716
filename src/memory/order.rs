//! Orders the uses of a block: across streams, and between the GPU and the host.

use std::marker::PhantomData;
use std::sync::{Arc, Weak};

use cudarc::driver::CudaStream;

use super::driver::{Bound, try_twice};
use super::fence::Fence;
use super::{Block, lock, managed};
use crate::error::{Error, Result};

/// Past this many streams, the readers that have finished are forgotten.
const READERS_KEPT: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    /// A launch that only reads. It comes after the last writer.
    Read,
    /// Work that writes, by the holder of the block's `&mut`. It comes after everything.
    Write,
    /// A copy or hint of ours that changes no byte. It comes after everything but open readers.
    Transfer,
}

/// Who has managed memory that the host and the GPU cannot use together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Turn {
    Host,
    Gpu,
    /// A hand-over was queued, and is not known to have happened.
    Unknown,
}

#[derive(Debug, Default)]
pub(super) struct Order {
    writer: Option<Fence>,
    /// At most one for each stream, all later than `writer`.
    readers: Vec<Fence>,
    /// Launch guards that are alive or were forgotten, and so have no fence.
    open_launches: usize,
    /// One of them writes. Another use can begin only if its guard was forgotten.
    open_writer: bool,
    open_host_uses: usize,
    /// Some work has no fence: its guard was forgotten, or recording one failed.
    unfenced: bool,
    /// A graph that is not ours may replay a launch at any time.
    captured: bool,
    /// Alive while one of our graphs is capturing, which will order its own replays.
    own_capture: Weak<()>,
    /// Changes whenever a launch may have changed the bytes.
    epoch: u64,
    /// How many uses may have written.
    writes: u64,
    turn: Option<Turn>,
}

impl Order {
    pub fn for_managed(concurrent: bool) -> Self {
        Self { turn: (!concurrent).then_some(Turn::Host), ..Self::default() }
    }

    fn has_unknown_work(&self) -> bool {
        self.open_launches > 0 || self.unfenced || self.captured
    }

    /// The fences of all work so far, unless some has none.
    pub fn all_fences(&self) -> Option<Vec<Fence>> {
        (!self.has_unknown_work())
            .then(|| self.writer.iter().chain(&self.readers).cloned().collect())
    }

    pub fn is_idle(&self, bound: Bound<'_>) -> bool {
        !self.has_unknown_work()
            && self.writer.iter().chain(&self.readers).all(|fence| fence.has_passed(bound))
    }

    pub fn wait_for_all(&mut self, bound: Bound<'_>) -> Result<()> {
        if self.has_unknown_work() {
            bound.wait_for_everything()?;
        } else {
            self.writer.iter().chain(&self.readers).try_for_each(|fence| fence.wait(bound))?;
        }
        (self.writer, self.unfenced, self.open_writer) = (None, false, false);
        self.readers.clear();
        Ok(())
    }

    fn add(&mut self, bound: Bound<'_>, access: Access, stream: &CudaStream, fence: Fence) {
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

/// Work that is being queued on a stream. Dropping it marks the end of that work.
#[derive(Debug)]
pub(crate) struct GpuUse<'b> {
    block: &'b Block,
    stream: &'b Arc<CudaStream>,
    access: Access,
    /// The stream is capturing, so nothing runs now and no event can be recorded.
    capturing: bool,
    /// A fence that is already known to follow all the work.
    end: Option<Fence>,
    /// The per-thread stream would be another stream on another thread.
    this_thread_only: PhantomData<*const ()>,
}

/// The host's access to a block.
#[derive(Debug)]
pub(crate) struct HostUse<'b>(&'b Block);

impl Block {
    /// Makes `stream` wait for the work that this must follow. The host waits only for work that
    /// has no fence.
    pub fn begin<'b>(&'b self, stream: &'b Arc<CudaStream>, access: Access) -> Result<GpuUse<'b>> {
        let gpu = self.heap.card()?;
        gpu.check_context(stream)?;
        let (bound, mut order) = (gpu.bind()?, lock(&self.order));
        let capturing: bool = bound.is_capturing(stream)?;
        if order.turn.is_some() && order.open_host_uses > 0 {
            return Err(Error::Busy { reason: "a view of this arena is still alive" });
        }
        if capturing {
            if access == Access::Transfer || order.turn.is_some() {
                bound.refuse_capture(stream, "moving an arena between the host and the GPU")?;
            }
            order.captured |= order.own_capture.strong_count() == 0;
        } else {
            let follows_unknown_work: bool = match access {
                Access::Read => false,
                Access::Transfer => order.captured,
                Access::Write => order.has_unknown_work(),
            };
            if order.unfenced || order.open_writer || follows_unknown_work {
                order.wait_for_all(bound)?;
            }
            let readers = order.readers.iter().filter(|_| access != Access::Read);
            order
                .writer
                .iter()
                .chain(readers)
                .try_for_each(|fence| fence.hold_back(bound, stream))?;
            if matches!(order.turn, Some(Turn::Host | Turn::Unknown)) {
                (order.turn, order.unfenced) = (Some(Turn::Unknown), true);
                // SAFETY: the block is managed, and the host has no use of it.
                unsafe { managed::attach(bound, self.address(), false, stream) }?;
                order.writer = Some(Fence::after(gpu, bound, stream)?);
                (order.turn, order.unfenced) = (Some(Turn::Gpu), false);
            }
        }
        if access != Access::Transfer {
            order.open_launches += 1;
            order.open_writer |= access == Access::Write;
            order.epoch += 1;
        }
        order.writes += u64::from(access == Access::Write);
        Ok(GpuUse {
            block: self,
            stream,
            access,
            capturing,
            end: None,
            this_thread_only: PhantomData,
        })
    }

    /// A pool's memory is ready in the order of the handle's stream. This makes a first use on
    /// another stream come after that.
    pub fn fence_allocation(&self) -> Result<()> {
        self.begin(&self.heap.card()?.stream, Access::Write).map(drop)
    }

    /// Waits for all work on the block, and keeps it the host's while the result lives.
    pub fn host_use(&self) -> Result<HostUse<'_>> {
        let mut order = lock(&self.order);
        if let Some(gpu) = &self.heap.gpu {
            if order.turn.is_some() && order.open_launches > 0 {
                return Err(Error::Busy {
                    reason: "a launch argument of this arena is still alive",
                });
            }
            if order.writer.is_some() || !order.readers.is_empty() || order.has_unknown_work() {
                let bound: Bound<'_> = gpu.bind()?;
                if order.has_unknown_work() {
                    // Waiting for the whole context would ruin a capture.
                    bound.refuse_capture(&gpu.stream, "the host's access to an arena")?;
                }
                order.wait_for_all(bound)?;
            }
            if matches!(order.turn, Some(Turn::Gpu | Turn::Unknown)) {
                let bound: Bound<'_> = gpu.bind()?;
                (order.turn, order.unfenced) = (Some(Turn::Unknown), true);
                // SAFETY: the block is managed, and the GPU's work on it has ended.
                unsafe { managed::attach(bound, self.address(), true, &gpu.stream) }?;
                bound.wait_for_stream(&gpu.stream)?;
                (order.turn, order.unfenced) = (Some(Turn::Host), false);
            }
        }
        order.open_host_uses += 1;
        Ok(HostUse(self))
    }

    /// Accounts for guards that were forgotten, which `&mut self` shows all open ones to be.
    pub fn reclaim(&mut self) {
        let mut order = lock(&self.order);
        order.unfenced |= order.open_launches > 0;
        (order.open_launches, order.open_host_uses) = (0, 0);
    }

    /// Makes the next wait cover the whole context.
    pub fn expect_unfenced_work(&self) {
        lock(&self.order).unfenced = true;
    }

    /// A number that stays the same for as long as no launch can have changed the bytes.
    pub fn epoch(&self) -> Option<u64> {
        let order = lock(&self.order);
        (order.open_launches == 0 && !order.captured).then_some(order.epoch)
    }

    /// Whether a graph that is not ours can change the bytes unseen.
    pub fn is_captured(&self) -> bool {
        lock(&self.order).captured
    }

    /// A number that stays the same until a use that may write begins.
    pub fn writes(&self) -> Option<u64> {
        let order = lock(&self.order);
        (!order.captured).then_some(order.writes)
    }

    /// While `token` lives, the caller vouches that each replay of what is captured is wrapped in
    /// `begin`. Unlike a flag, that ends even if the block has been moved out of the caller's reach.
    pub fn join_own_capture(&self, token: &Arc<()>) {
        lock(&self.order).own_capture = Arc::downgrade(token);
    }
}

impl GpuUse<'_> {
    /// Ends the use at `fence`, which is on its stream and after all its work.
    pub(super) fn end_at(mut self, fence: Fence) {
        self.end = Some(fence);
    }
}

impl Drop for GpuUse<'_> {
    fn drop(&mut self) {
        let (Some(gpu), mut order) = (&self.block.heap.gpu, lock(&self.block.order)) else {
            return;
        };
        if self.access != Access::Transfer {
            order.open_launches -= 1;
            order.open_writer &= self.access != Access::Write;
            order.epoch += 1;
        }
        if self.capturing {
            return;
        }
        let recorded: Result<()> = try_twice(|| gpu.bind()).and_then(|bound| {
            if self.end.is_none() && self.access != Access::Transfer {
                // A capture may have begun since. An event recorded in it could never be waited for.
                bound.refuse_capture(self.stream, "a fence")?;
            }
            let fence: Fence =
                self.end.take().map_or_else(|| Fence::after(gpu, bound, self.stream), Ok)?;
            order.add(bound, self.access, self.stream, fence);
            Ok(())
        });
        order.unfenced |= recorded.is_err();
    }
}

impl Drop for HostUse<'_> {
    fn drop(&mut self) {
        lock(&self.0.order).open_host_uses -= 1;
    }
}
