//! The public owner of a laid-out value.

use std::fmt;
use std::marker::PhantomData;

use super::known::Writes;
use super::lent::Lent;
use super::raw::RawArena;
use crate::build::{Plan, Planning, SourceOf};
use crate::error::Result;
use crate::gpu::Scope;
use crate::layout::DeviceLayout;
use crate::memory::{GpuMemory, Hint, Managed, Memory, Stream};

/// A `T` and all that it holds, in one allocation of the memory `M`.
///
/// ```
/// use cunest::{Arena, DeviceLayout, Host};
///
/// #[derive(DeviceLayout, Debug, PartialEq)]
/// struct A { id: u32, b: Vec<i32> }
///
/// let rows = vec![A { id: 1, b: vec![10, 20] }, A { id: 2, b: vec![] }];
/// let arena = Arena::build(Host::new(), &rows)?;
/// assert_eq!(arena.to_host()?, rows);
/// # Ok::<(), cunest::Error>(())
/// ```
///
/// Reading comes after every launch that may write the arena, on any stream. Writing, rebuilding and
/// freeing come after every launch that was given it. Dropping waits for that work, except on
/// [`Device`](crate::Device) with memory pools.
pub struct Arena<T, M> {
    pub(crate) raw: RawArena,
    memory: M,
    root: PhantomData<fn(T) -> T>,
}

impl<T: DeviceLayout, M: Memory> Arena<T, M> {
    /// Measures `value`, allocates once, and writes it, in parallel if it is large.
    ///
    /// It returns once `value` is no longer needed. On [`Device`](crate::Device) the last copies may
    /// still be queued then, and it waits for the stream only when its staging is all in use.
    ///
    /// # Errors
    /// Those of [`Plan::of`]; too little memory or budget; an adapter that changed its answer; or a
    /// failed driver call. Nothing is leaked, and the memory handle still works.
    pub fn build<S: SourceOf<T> + ?Sized>(memory: M, value: &S) -> Result<Self> {
        let mut arena = Self::with_capacity(memory, 0)?;
        arena.rebuild(value)?;
        Ok(arena)
    }

    /// An arena with no value yet, and room for [`rebuild`](Self::rebuild) to write `bytes`. It does
    /// not wait.
    ///
    /// # Errors
    /// Too little memory or budget, or a failed driver call.
    pub fn with_capacity(memory: M, bytes: usize) -> Result<Self> {
        let mut raw = RawArena::with_capacity(memory.__heap(), bytes)?;
        raw.asked_bytes = bytes;
        Ok(Self::from_raw(raw, memory))
    }

    /// `raw` must be in `memory`, and hold nothing or a plan for `T`.
    pub(crate) fn from_raw(raw: RawArena, memory: M) -> Self {
        Self { raw, memory, root: PhantomData }
    }

    /// Replaces the value with one of any shape, in the same allocation if it fits. If not, the
    /// capacity at least doubles, or grows to the exact size when memory is short.
    ///
    /// A pool keeps the room that [`reserve`](Self::reserve) or a capacity gave it, as a `Vec` does,
    /// unless `value` gives it another or memory is short.
    ///
    /// Memory that the host can see is written after waiting for the arena's launches. On
    /// [`Device`](crate::Device) the copies are queued behind them.
    ///
    /// # Errors
    /// As for [`build`](Self::build). After an error in measuring, too little memory, or a refusal
    /// to upload during a capture, the arena keeps its old value. After any other it
    /// [has none](Self::has_value) if the old one was already given up. Either way it can be rebuilt.
    pub fn rebuild<S: SourceOf<T> + ?Sized>(&mut self, value: &S) -> Result<()> {
        let guard_bytes: usize = self.memory.__heap().options.guard_bytes.into();
        self.raw.rebuild(value.__plan_as(Planning::with_guards(guard_bytes))?)
    }

    /// Waits for the arena's launches, checks what they left, and converts it to an owned value.
    ///
    /// # Errors
    /// Those of [`check`](Self::check), or an adapter refuses a value.
    pub fn to_host(&self) -> Result<T> {
        self.raw.snapshot()?.bytes().read_root().map_err(|error| *error)
    }

    /// Like `*value = self.to_host()?`, but reuses the `Vec`s and `String`s that `value` has. Only
    /// `to_host` shares a single large tree among threads.
    ///
    /// # Errors
    /// As for [`to_host`](Self::to_host). Only an adapter's error leaves `value` partly changed.
    pub fn to_host_into(&self, value: &mut T) -> Result<()> {
        let snapshot = self.raw.snapshot()?;
        let arena = snapshot.bytes();
        arena.reading::<T, _>(|| value.layout_read_into(arena.root())).map_err(|error| *error)
    }

    /// Waits for the arena's launches and checks its invariants, in time linear in its size: every
    /// row is aligned and inside its own pool, no rows overlap, and tags, `bool`s, `char`s and text
    /// are valid. Reading and viewing do this for you after a launch.
    ///
    /// # Errors
    /// [`Invalid`](crate::Error::Invalid) or [`TooDeep`](crate::Error::TooDeep) for what a kernel
    /// broke, [`Overrun`](crate::Error::Overrun) for a broken guard,
    /// [`Capacity`](crate::Error::Capacity) for rows that did not fit,
    /// [`NoValue`](crate::Error::NoValue), or a failed driver call.
    pub fn check(&self) -> Result<()> {
        self.raw.check_again();
        self.raw.snapshot().map(drop)
    }

    /// The bytes in use.
    pub fn size_bytes(&self) -> usize {
        self.raw.plan().map_or(0, Plan::size_bytes)
    }

    /// The bytes allocated.
    pub fn capacity_bytes(&self) -> usize {
        self.raw.capacity_bytes()
    }

    /// False if no value was built yet, or a write failed part-way.
    pub fn has_value(&self) -> bool {
        self.raw.has_value()
    }

    /// Where the value's pools lie.
    ///
    /// # Errors
    /// The arena has no value.
    pub fn plan(&self) -> Result<&Plan> {
        self.raw.plan()
    }

    /// The memory handle.
    pub fn memory(&self) -> &M {
        &self.memory
    }
}

impl<T, M: GpuMemory> Arena<T, M> {
    /// Lends the arena to a launch on `stream` that only reads.
    pub(crate) fn lend_on<'a>(&'a self, stream: &'a impl Stream) -> Result<Lent<'a>> {
        self.raw.lend(Scope::on(self.memory.__heap(), stream.__cudarc())?)
    }

    pub(crate) fn lend_mut_on<'a>(
        &'a mut self,
        stream: &'a impl Stream,
        writes: Writes,
    ) -> Result<Lent<'a>> {
        self.raw.lend_mut(Scope::on(self.memory.__heap(), stream.__cudarc())?, writes)
    }
}

/// These are hints. They are queued on the handle's stream and do not wait, and they do nothing
/// where the card lacks concurrent managed access or the driver is older than CUDA 12.2.
impl<T: DeviceLayout> Arena<T, Managed> {
    /// Starts moving the arena to the GPU, as a build does.
    ///
    /// # Errors
    /// A driver call fails.
    pub fn prefetch_to_device(&self) -> Result<()> {
        self.raw.hint(Hint::PrefetchToDevice)
    }

    /// Starts moving the arena to the host.
    ///
    /// # Errors
    /// A driver call fails.
    pub fn prefetch_to_host(&self) -> Result<()> {
        self.raw.hint(Hint::PrefetchToHost)
    }

    /// Lets both sides keep a copy of each page, which makes reads cheap and writes dear. It lasts
    /// until the arena is reallocated.
    ///
    /// # Errors
    /// A driver call fails.
    pub fn advise_read_mostly(&self, read_mostly: bool) -> Result<()> {
        self.raw.block.hint(Hint::ReadMostly(read_mostly), self.raw.block.len())
    }
}

impl<T: DeviceLayout, M: Memory> fmt::Debug for Arena<T, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Arena")
            .field("root", &format_args!("{}", T::layout_name()))
            .field("memory", &format_args!("{}", self.memory.__heap().kind.name()))
            .field("size_bytes", &self.size_bytes())
            .field("capacity_bytes", &self.capacity_bytes())
            .finish()
    }
}
