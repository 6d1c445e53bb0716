//! Errors grouped by what a caller can do about them.

/// The cause of an [`Error`](crate::Error), from [`Error::kind`](crate::Error::kind). Match on this
/// to decide what to do, and on the error's own variant for the figures.
///
/// ```
/// use cunest::{Arena, ErrorKind, Host, Options};
///
/// let small = Host::with_options(Options::new().budget(100));
/// let error = Arena::build(small, &vec![0u8; 1000]).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::OutOfMemory);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The card, the host or the handle's budget has too little room. Free something, or ask for less.
    OutOfMemory,
    /// Rows did not fit in their pool, or it has no spare room at all. Give it more, and run again.
    Capacity,
    /// A size, length, depth or alignment is past what cunest can lay out.
    Limit,
    /// An argument is wrong: a path, lengths, a column, a name, or a value that changed during a build.
    InvalidInput,
    /// An index or a range is out of bounds.
    NoSuchPlace,
    /// An enum holds another variant than a place names, or an option is `None`.
    WrongVariant,
    /// A kernel, a file or a sender left bytes that are no valid value.
    InvalidData,
    /// A file, a module, a kernel, a tensor or another rank was made for other types, or by a later release.
    Mismatch,
    /// A pool is not a CSR array. [`compacted`](crate::Arena::compacted) often makes it one.
    NotFlat,
    /// The arena holds no value. Rebuild it.
    NoValue,
    /// The host and the GPU both want the arena. Drop the view or the launch argument first.
    Busy,
    /// The root cannot go to a kernel by value. Pass a pointer to it.
    RootByValue,
    /// The memory and the stream belong to different contexts. Copy the arena to the stream's.
    WrongContext,
    /// The stream is not the one that an argument belongs to, or is of a kind that the call cannot use.
    WrongStream,
    /// The call cannot be part of a graph, or the capture itself was ended or lost.
    Capture,
    /// Captured work uses memory that the graph does not hold. Add it to the graph's resources.
    NotHeld,
    /// A graph's resources have moved since its capture. Capture it again.
    StaleGraph,
    /// This machine lacks a driver, a card, NVRTC or a kind of memory.
    Unavailable,
    /// This memory or type cannot do what was asked. The message says what can.
    Unsupported,
    /// A kernel's source did not compile.
    Compile,
    /// The system refused to read or write a file.
    Io,
    /// A kernel faulted or the context is gone, so every later call on that context fails too.
    ContextLost,
    /// Any other failure of the driver.
    Driver,
    /// Another rank could not do its part of a transfer. The message has its error.
    Peer,
}

impl ErrorKind {
    /// The kind of a `CUresult`, by number since cudarc's names vary with the CUDA version.
    pub(super) fn of_driver_code(code: u32) -> Self {
        match code {
            2 => Self::OutOfMemory,
            // A stub library, a driver that is too old, or no card.
            34..=36 | 100 => Self::Unavailable,
            // Bad memory, a wild address, a timeout, a destroyed context, a failed assertion, traps.
            214 | 700 | 702 | 709 | 710 | 714..=719 => Self::ContextLost,
            900..=908 => Self::Capture,
            _ => Self::Driver,
        }
    }
}
