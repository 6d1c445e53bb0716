//! The crate's one error type.

mod kind;

use std::error::Error as _;
use std::path::PathBuf;
use std::{fmt, io};

pub use kind::ErrorKind;

/// `Result` with [`Error`] as its default error.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Everything that can go wrong in cunest. A `path` is a field path such as `Event.tracks.hits`.
///
/// [`kind`](Self::kind) says what can be done about it.
///
/// `Display` leaves out an underlying error, which `source` gives. `Debug` prints the same text and then
/// that error's, so that all of it is readable from `main`.
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum Error {
    /// `count` items of `item_bytes` each take the size past what an address can hold.
    #[non_exhaustive]
    SizeOverflow { path: String, count: u128, item_bytes: usize },
    /// An alignment is not a power of two, or is above `limit`.
    #[non_exhaustive]
    Alignment { path: String, align: usize, limit: usize },
    /// A row's length does not fit in its descriptor or length field.
    #[non_exhaustive]
    RowTooLong { path: String, len: usize, limit: usize },
    /// The arena ends at an address that a compact descriptor cannot hold.
    #[non_exhaustive]
    AddressTooHigh { path: String, address: u64 },
    /// Rows are nested more than `limit` deep.
    #[non_exhaustive]
    TooDeep { path: String, limit: usize },
    /// A type has more than `limit` field paths.
    #[non_exhaustive]
    TooManyPools { root: String, limit: usize },
    /// An adapter gave the writing pass another shape than it gave the measuring pass.
    #[non_exhaustive]
    Changed { path: String },
    /// Lengths, offsets or values do not add up.
    #[non_exhaustive]
    Lengths { path: String, reason: String },
    /// A field path does not lead to what the call needs.
    #[non_exhaustive]
    Path {
        path: String,
        reason: String,
        #[doc(hidden)]
        kind: ErrorKind,
    },
    /// The change that is number `change` of a patch, from 0, could not be made at `place`. `action`
    /// is the method that recorded it. [`kind`](Self::kind) tells the causes apart.
    #[non_exhaustive]
    Patch {
        change: usize,
        action: &'static str,
        place: String,
        reason: String,
        #[doc(hidden)]
        kind: ErrorKind,
    },
    /// An allocation of `requested` bytes failed, with `free` bytes free on the card (where that
    /// applies) and `held` bytes held by this memory handle.
    #[non_exhaustive]
    OutOfMemory { memory: &'static str, requested: usize, free: Option<usize>, held: usize },
    /// `requested` bytes beside the `live` ones would pass the handle's `budget`.
    #[non_exhaustive]
    OverBudget { requested: usize, live: usize, budget: usize },
    /// A kernel or a file left bytes that are no valid value. `index` counts the elements of the
    /// pool that holds them, in row order.
    #[non_exhaustive]
    Invalid { path: String, index: usize, reason: String },
    /// The guard bytes after row number `row`, of length `len`, were overwritten.
    #[non_exhaustive]
    Overrun { path: String, row: usize, len: usize },
    /// A kernel needed room for `needed` elements where there was room for `capacity`.
    #[non_exhaustive]
    Capacity { path: String, needed: usize, capacity: usize },
    /// Kernels made `refused` pushes into rows that were full or do not exist. Of those rows, number
    /// `row` was pushed to most, and needed a capacity of `needed`.
    #[non_exhaustive]
    RowFull { path: String, row: usize, needed: usize, refused: usize },
    /// A pool does not hold its rows end to end and in order, as CSR does.
    #[non_exhaustive]
    NotFlat { path: String, reason: String },
    /// The system refused to `action` a file.
    #[non_exhaustive]
    Io { action: &'static str, file: PathBuf, source: io::Error },
    /// The bytes do not start with an image's magic number.
    NotAnImage,
    /// An image has `len` bytes, and needs `needed`.
    #[non_exhaustive]
    CutShort { len: u64, needed: u64 },
    /// An image or a manifest is not as it was written.
    #[non_exhaustive]
    Altered { reason: String },
    /// An image or a manifest holds a type with another fingerprint than `root` has. For an image,
    /// `reason` says what differs, or what cannot be migrated.
    #[non_exhaustive]
    OtherType { root: String, expected: u128, found: u128, reason: Option<String> },
    /// An image has format `version`, and this release reads up to `supported`.
    #[non_exhaustive]
    NewerVersion { version: u32, supported: u32 },
    /// An Arrow column does not fit its field. `row` counts the rows of the batch or array.
    #[non_exhaustive]
    Column { column: String, row: Option<usize>, reason: String },
    /// An [`Adapter`](crate::Adapter) refused a value on the way back.
    #[non_exhaustive]
    Adapter { adapter: &'static str, source: Box<dyn std::error::Error + Send + Sync> },
    /// The arena holds no value: none was built yet, or a write failed part-way.
    NoValue,
    /// The host and the GPU both want managed memory that only one of them can have.
    #[non_exhaustive]
    Busy { reason: &'static str },
    /// The root cannot be passed to a kernel by value.
    #[non_exhaustive]
    RootByValue { reason: String },
    /// This memory, stream, driver or type cannot do what was asked. [`kind`](Self::kind) tells
    /// the causes apart.
    #[non_exhaustive]
    Unsupported {
        reason: String,
        #[doc(hidden)]
        kind: ErrorKind,
    },
    /// Two Rust items would get the same C++ name.
    #[non_exhaustive]
    NameClash { name: String, first: String, second: String },
    /// There is no CUDA driver, or no such card.
    #[non_exhaustive]
    NoGpu { reason: String },
    /// The NVRTC library was not found.
    NoNvrtc,
    /// A module has no kernel called `name`.
    #[non_exhaustive]
    NoKernel { name: String },
    /// A launch's `arguments` do not fit the parameters of `kernel`. Both are written as calls.
    #[non_exhaustive]
    WrongArguments { kernel: String, arguments: String, reason: String },
    /// NVRTC refused a kernel source.
    #[non_exhaustive]
    Compile { log: String },
    /// A module was not built against this header's `root` type.
    #[non_exhaustive]
    StaleModule { root: String, reason: String },
    /// A driver call returned the `CUresult` `code`, whose name is `name`.
    #[non_exhaustive]
    Driver { call: &'static str, code: u32, name: String },
}

impl Error {
    /// The cause, for a program to match on.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Path { kind, .. } | Self::Patch { kind, .. } | Self::Unsupported { kind, .. } => {
                *kind
            }
            Self::Driver { code, .. } => ErrorKind::of_driver_code(*code),
            Self::OutOfMemory { .. } | Self::OverBudget { .. } => ErrorKind::OutOfMemory,
            Self::Capacity { .. } | Self::RowFull { .. } => ErrorKind::Capacity,
            Self::SizeOverflow { .. }
            | Self::Alignment { .. }
            | Self::RowTooLong { .. }
            | Self::AddressTooHigh { .. }
            | Self::TooDeep { .. }
            | Self::TooManyPools { .. } => ErrorKind::Limit,
            Self::Changed { .. }
            | Self::Lengths { .. }
            | Self::Column { .. }
            | Self::NameClash { .. }
            | Self::NoKernel { .. } => ErrorKind::InvalidInput,
            Self::Invalid { .. }
            | Self::Overrun { .. }
            | Self::NotAnImage
            | Self::CutShort { .. }
            | Self::Altered { .. }
            | Self::Adapter { .. } => ErrorKind::InvalidData,
            Self::OtherType { .. }
            | Self::NewerVersion { .. }
            | Self::StaleModule { .. }
            | Self::WrongArguments { .. } => ErrorKind::Mismatch,
            Self::NoGpu { .. } | Self::NoNvrtc => ErrorKind::Unavailable,
            Self::NotFlat { .. } => ErrorKind::NotFlat,
            Self::NoValue => ErrorKind::NoValue,
            Self::Busy { .. } => ErrorKind::Busy,
            Self::RootByValue { .. } => ErrorKind::RootByValue,
            Self::Compile { .. } => ErrorKind::Compile,
            Self::Io { .. } => ErrorKind::Io,
        }
    }

    pub(crate) fn refused(kind: ErrorKind, reason: impl Into<String>) -> Self {
        Self::Unsupported { reason: reason.into(), kind }
    }

    pub(crate) fn unsupported(reason: impl Into<String>) -> Self {
        Self::refused(ErrorKind::Unsupported, reason)
    }

    pub(crate) fn wrong_path(path: impl Into<String>, reason: impl Into<String>) -> Self {
        Self::Path { path: path.into(), reason: reason.into(), kind: ErrorKind::InvalidInput }
    }

    pub(crate) fn altered(reason: impl Into<String>) -> Self {
        Self::Altered { reason: reason.into() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SizeOverflow { path, count, item_bytes } => {
                write!(f, "`{path}`: the size overflows with {count} items of {item_bytes} bytes")
            }
            Self::Alignment { path, align, limit } => {
                write!(f, "`{path}`: alignment {align} is not a power of two from 1 to {limit}")
            }
            Self::RowTooLong { path, len, limit } => {
                write!(
                    f,
                    "`{path}`: a row has length {len}, but its descriptor holds at most {limit}"
                )
            }
            Self::AddressTooHigh { path, address } => {
                write!(
                    f,
                    "`{path}`: address {address:#x} does not fit in a compact descriptor's 48 bits"
                )
            }
            Self::TooDeep { path, limit } => {
                write!(f, "`{path}`: nested deeper than the limit of {limit} levels")
            }
            Self::TooManyPools { root, limit } => {
                write!(f, "`{root}` needs more than the limit of {limit} pools")
            }
            Self::Changed { path } => {
                write!(f, "`{path}`: the value changed between measuring and writing")
            }
            Self::Lengths { path, reason } | Self::Path { path, reason, .. } => {
                write!(f, "`{path}`: {reason}")
            }
            Self::Patch { change, action, place, reason, .. } => {
                write!(f, "change {change} of the patch, `{action}` at `{place}`: {reason}")
            }
            Self::OutOfMemory { memory, requested, free, held } => {
                write!(f, "out of {memory} memory: asked for {requested} bytes")?;
                if let Some(free) = free {
                    write!(f, ", the card has {free} free")?;
                }
                write!(f, ", and this handle holds {held}")
            }
            Self::OverBudget { requested, live, budget } => write!(
                f,
                "over budget: asked for {requested} bytes with {live} live, and the budget is {budget}"
            ),
            Self::Invalid { path, index, reason } => {
                write!(f, "`{path}` at index {index} is invalid: {reason}")
            }
            Self::Overrun { path, row, len } => write!(
                f,
                "`{path}`: a kernel wrote past the end of row {row}, of length {len}, or before the start of the next"
            ),
            Self::Capacity { path, needed, capacity } => {
                write!(
                    f,
                    "`{path}`: needed room for {needed} elements, but the capacity is {capacity}"
                )
            }
            Self::RowFull { path, row, needed, refused } => write!(
                f,
                "`{path}`: row {row} needed a capacity of {needed}; pushes refused in all: {refused}"
            ),
            Self::NotFlat { path, reason } => write!(f, "`{path}` is not a CSR array: {reason}"),
            Self::Io { action, file, .. } => {
                write!(f, "could not {action} {}", file.display())
            }
            Self::NotAnImage => {
                f.write_str("this is not a cunest image: the magic number is wrong")
            }
            Self::CutShort { len, needed } => {
                write!(f, "the image is cut short: it has {len} bytes of {needed}")
            }
            Self::Altered { reason } => write!(f, "the data was altered: {reason}"),
            Self::OtherType { reason: Some(reason), .. } => {
                write!(f, "the data was made for another type: {reason}")
            }
            Self::OtherType { root, expected, found, reason: None } => write!(
                f,
                "the data was made for another type: its fingerprint is {found:032x}, and that of `{root}` is {expected:032x}"
            ),
            Self::NewerVersion { version, supported } => write!(
                f,
                "the image has format version {version}, and this release of cunest reads up to {supported}"
            ),
            Self::Column { column, row: Some(row), reason } => {
                write!(f, "column `{column}`, row {row}: {reason}")
            }
            Self::Column { column, row: None, reason } => write!(f, "column `{column}`: {reason}"),
            Self::Adapter { adapter, .. } => {
                write!(f, "adapter `{adapter}` refused a value")
            }
            Self::NoValue => f.write_str(
                "the arena holds no value, since none was built or a write failed; rebuild it",
            ),
            Self::Busy { reason } => {
                write!(f, "this card has no concurrent managed access, and {reason}")
            }
            Self::RootByValue { reason } => {
                write!(
                    f,
                    "the root cannot go by value: {reason}; make the parameter a pointer, and pass the arena, `ptr_on` or `ptr_on_mut`"
                )
            }
            Self::Unsupported { reason, .. } => f.write_str(reason),
            Self::NameClash { name, first, second } => write!(
                f,
                "`{first}` and `{second}` would both be `{name}` in C++; give one #[layout(rename = \"..\")]"
            ),
            Self::NoGpu { reason } => write!(f, "there is no GPU: {reason}"),
            Self::NoNvrtc => f.write_str(
                "NVRTC was not found; install it, and put its folder on the library path",
            ),
            Self::NoKernel { name } => write!(
                f,
                "the module has no kernel {name:?}; is it declared `extern \"C\" __global__`?"
            ),
            Self::WrongArguments { kernel, arguments, reason } => write!(
                f,
                "the arguments do not fit the kernel: {reason}\n  kernel: {kernel}\n  launch: {arguments}"
            ),
            Self::Compile { log } => write!(f, "the kernel source did not compile:\n{log}"),
            Self::StaleModule { root, reason } => {
                write!(f, "the module was not built for `{root}`: {reason}")
            }
            Self::Driver { call, code, name } => write!(f, "{call} failed with {name} ({code})"),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)?;
        let mut causes = std::iter::successors(self.source(), |&cause| cause.source());
        causes.try_for_each(|cause| write!(f, ": {cause}"))
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::Io { source, .. } => Some(source),
            Self::Adapter { source, .. } => Some(&**source),
            _ => None,
        }
    }
}
