//! An arena's bytes where the host can read them: in place, or downloaded.

use std::sync::Arc;

use super::raw::{Contents, RawArena};
use crate::error::Result;
use crate::layout::pass::ArenaBytes;
use crate::memory::{HostBuffer, HostUse, lock};
use crate::validate;

#[derive(Debug)]
#[allow(dead_code, reason = "held to be dropped")]
enum Holder<'a> {
    InPlace(HostUse<'a>),
    Downloaded(Arc<HostBuffer>),
}

#[derive(Debug)]
pub(crate) struct Snapshot<'a> {
    /// It points into `_holder`, so it is only ever lent.
    arena: ArenaBytes,
    _holder: Holder<'a>,
}

impl Snapshot<'_> {
    pub fn bytes(&self) -> &ArenaBytes {
        &self.arena
    }

    /// A share of all its bytes, if they are a copy.
    #[cfg(feature = "arrow")]
    pub fn download(&self) -> Option<arrow_buffer::Buffer> {
        let Holder::Downloaded(copy) = &self._holder else { return None };
        let start = std::ptr::NonNull::new(copy.start())?;
        // SAFETY: the share keeps the bytes alive. The download set them all, and nothing writes them again.
        Some(unsafe {
            arrow_buffer::Buffer::from_custom_allocation(start, copy.len(), copy.clone())
        })
    }
}

impl RawArena {
    /// Waits for all work, and gives bytes that hold a valid value.
    pub fn snapshot(&self) -> Result<Snapshot<'_>> {
        let epoch: Option<u64> = self.block.epoch();
        let (snapshot, Contents { plan, guards, .. }) =
            (self.unchecked_snapshot()?, self.contents()?);
        let arena: &ArenaBytes = snapshot.bytes();
        if epoch.is_none() || epoch != lock(&self.known).valid_at || epoch != self.block.epoch() {
            if let Some(offset) = plan.counters {
                lock(&self.known)
                    .report_overflow(plan, arena.bytes(offset, plan.size_bytes() - offset))?;
            }
            guards.as_ref().map_or(Ok(()), |guards| guards.check(arena))?;
            validate::check(arena)?;
            lock(&self.known).valid_at = epoch;
        }
        Ok(snapshot)
    }

    /// For a new value that is valid unless its keys are out of order. It is lost if they are.
    pub fn check_keys(&mut self) -> Result<()> {
        if !self.plan()?.schema.has_keys() {
            return Ok(());
        }
        self.check_again();
        self.snapshot().map(drop).inspect_err(|_| self.lose_value())
    }

    /// Waits for all work, and gives the bytes whatever they hold.
    pub fn unchecked_snapshot(&self) -> Result<Snapshot<'_>> {
        let Contents { plan, shift, .. } = self.contents()?;
        let (start, holder): (*mut u8, Holder<'_>) = match self.block.host() {
            Some(host) => (host.wrapping_add(*shift), Holder::InPlace(self.block.host_use()?)),
            None => {
                let mut buffer = HostBuffer::new(plan.size_bytes())?;
                self.block.read(*shift, buffer.as_uninit())?;
                (buffer.start(), Holder::Downloaded(buffer.into()))
            }
        };
        // SAFETY: contents are initialised, and the holder keeps them alive. The borrow of `self`
        // rules out writers on the host, and launches that write.
        let arena = unsafe {
            ArenaBytes::new(
                start,
                plan.size_bytes(),
                self.base()?,
                plan.schema,
                plan.extents.clone(),
            )
        };
        Ok(Snapshot { arena, _holder: holder })
    }
}
