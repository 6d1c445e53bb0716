//! How a memory handle behaves.

/// What memory holds when nothing was written to it: [`Scratch`](crate::Scratch) buffers, and the
/// numbers in rows that were built from lengths alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fill {
    /// Zeros.
    #[default]
    Zero,
    /// Bytes of `0xFF`, which read as NaN or -1, to show what a kernel forgot to write.
    Poison,
    /// Whatever was there, on [`Device`](crate::Device). Memory that the host can see gets zeros.
    Skip,
}

/// Settings for `with_options` on each kind of memory.
///
/// ```
/// use cunest::{Fill, Host, Options};
/// let debugging = Host::with_options(Options::new().guard_bytes(64).fill(Fill::Poison));
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    pub(crate) guard_bytes: u16,
    pub(crate) fill: Fill,
    pub(crate) budget: Option<usize>,
    pub(crate) oversubscribe: bool,
}

impl Options {
    /// No guards, zero fill, no budget and no oversubscription.
    pub fn new() -> Self {
        Self::default()
    }

    /// Puts at least `bytes` of guard after every row that the host writes. Each check of an arena
    /// then reports an overwritten guard as [`Error::Overrun`](crate::Error::Overrun).
    ///
    /// This is for debugging: builds wait for the GPU, and pools are no longer CSR arrays.
    pub fn guard_bytes(self, bytes: u16) -> Self {
        Self { guard_bytes: bytes, ..self }
    }

    /// Sets what unwritten memory holds.
    pub fn fill(self, fill: Fill) -> Self {
        Self { fill, ..self }
    }

    /// Refuses to let the handle's arenas and scratch take more than `bytes` together.
    pub fn budget(self, bytes: usize) -> Self {
        Self { budget: Some(bytes), ..self }
    }

    /// Lets [`Managed`](crate::Managed) allocate more than the card has free.
    pub fn oversubscribe(self, allowed: bool) -> Self {
        Self { oversubscribe: allowed, ..self }
    }
}
