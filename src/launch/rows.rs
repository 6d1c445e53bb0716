//! The kernel arguments for work on jagged rows.

use std::fmt;

use cudarc::driver::{DevicePtr, LaunchArgs, LaunchConfig, PushKernelArg};

use crate::arena::Lent;
use crate::error::Result;
use crate::gpu::{self, DeviceArray, Level, Pools, Span, Tiles};

/// The argument for a kernel's parameter `cunest::Traversal<E>`, where `E` is the rows' element.
///
/// It serves any number of launches, for as long as no length changes. Like a
/// [`LaunchArg`](crate::LaunchArg), it marks the end of their use of the arena when it is dropped.
///
/// One from [`Arena::traverse`](crate::Arena::traverse) only reads, so its parameter is
/// `cunest::Traversal<const E>`.
///
/// # What the launch's `unsafe` promises
/// - If the launch is not [checked](crate::Kernel::launch): all that a
///   [`LaunchArg`](crate::LaunchArg) asks; the stream is the workspace's; the launch has one dimension
///   and whole warps; the kernel writes only if the traversal is from an
///   [`Editor`](crate::jagged::Editor); and a buffer that it borrows outlasts the kernel, as it does
///   unless you `mem::forget` the traversal.
/// - Every thread makes each call.
/// - No row at this path or above it has been moved or changed in length since it was made. Only
///   the threads that `for_each_row_by_warp` or `_by_block` gave a row may change that row.
#[must_use = "pass it to a launch"]
pub struct Traversal<'a> {
    pub(super) param: gpu::Traversal,
    pub(crate) tiles: Tiles<'a>,
    pub(crate) arena: Lent<'a>,
    /// The numbers of the only rows to visit.
    pub(super) picks: Option<&'a dyn DevicePtr<u32>>,
    /// The buffer that the rows lie in, if that is not the arena.
    pub(crate) values: Option<&'a dyn DeviceArray>,
}

/// How much a [`Traversal`] visits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Totals {
    /// The number of rows, empty ones too.
    pub rows: usize,
    /// The number of elements in them.
    pub elements: usize,
}

/// The argument for a kernel's parameter `cunest::Allocator<E>`, from
/// [`Editor::allocator`](crate::jagged::Editor::allocator).
///
/// The launch's `unsafe` promises what it does for a [`LaunchArg`](crate::LaunchArg), on the
/// workspace's stream.
#[must_use = "pass it to a launch"]
pub struct Allocator<'a> {
    pub(crate) param: gpu::PoolRoom,
    pub(crate) pools: Pools<'a>,
    pub(crate) pool: usize,
}

/// The argument for a kernel's parameter `cunest::Appender<E>`, from
/// [`Editor::appender`](crate::jagged::Editor::appender).
///
/// The launch's `unsafe` promises what it does for a [`LaunchArg`](crate::LaunchArg), on the
/// workspace's stream, and that nothing but this appender has changed its rows, or those above them,
/// since it was made.
#[must_use = "pass it to a launch"]
pub struct Appender<'a> {
    pub(crate) param: gpu::Appender,
    pub(crate) pools: Pools<'a>,
    pub(crate) pool: usize,
}

impl<'a> Traversal<'a> {
    /// Queues the scan of `level`, which is in `arena`, or of the rows of it that `picks` names.
    pub(crate) fn new(
        arena: &Lent<'a>,
        mut level: Level<'a>,
        picks: Option<&'a dyn DevicePtr<u32>>,
    ) -> Result<Self> {
        if let Some(picks) = picks {
            level = level.pick(arena.pools.scope().lend_buffer(picks)?);
        }
        let (tiles, param) = level.scan_to_traverse()?;
        let traversal = Self { param, tiles, arena: arena.clone(), picks, values: None };
        traversal.mark_picks_read();
        Ok(traversal)
    }

    /// Keeps the picks alive for the work queued so far, even if their guard is forgotten.
    pub(crate) fn mark_picks_read(&self) {
        if let Some(picks) = self.picks {
            drop(picks.device_ptr(self.arena.pools.scope().stream()));
        }
    }

    /// Lends the buffers that it borrows for one launch, so that their order does not rest on its drop.
    pub(super) fn lend_buffers(&self) -> Result<[Option<Span<'_>>; 2]> {
        let scope = self.arena.pools.scope();
        let picks: Option<Result<Span<'_>>> = self.picks.map(|picks| scope.lend_buffer(picks));
        Ok([picks.transpose()?, self.values.map(|values| values.lend(scope)).transpose()?])
    }

    /// A launch for `for_each` and `reduce_rows`. It always has at least one block.
    pub fn config(&self) -> LaunchConfig {
        self.tiles.config()
    }

    /// A launch for `for_each_row_by_warp`.
    pub fn config_by_warp(&self) -> LaunchConfig {
        self.tiles.config_by_warp()
    }

    /// A launch for `for_each_row_by_block`.
    pub fn config_by_block(&self) -> LaunchConfig {
        self.tiles.config_by_block()
    }

    /// Waits for the workspace's stream, and says how much the traversal visits.
    ///
    /// # Errors
    /// [`Invalid`](crate::Error::Invalid) if a kernel left a row outside its pool, which the
    /// traversal takes as empty; [`Path`](crate::Error::Path) if a picked row does not exist; those
    /// of [`check_overflow`](crate::Arena::check_overflow); or a graph is being captured.
    pub fn totals(&self) -> Result<Totals> {
        self.arena.check_overflow()?;
        self.tiles.totals().map(|(rows, elements)| Totals { rows, elements })
    }

    pub(super) fn pool(&self) -> (&Pools<'a>, usize) {
        (&self.arena.pools, self.tiles.level().pool())
    }
}

macro_rules! arguments {
    ($($name:ident: |$this:ident| $pool:expr;)+) => {$(
        // SAFETY: what is pushed is borrowed for `'b`, which outlasts the launch.
        unsafe impl<'a, 'b: 'a> PushKernelArg<&'b $name<'_>> for LaunchArgs<'a> {
            fn arg(&mut self, argument: &'b $name<'_>) -> &mut Self {
                self.arg(&argument.param)
            }
        }

        impl fmt::Debug for $name<'_> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let $this: &Self = self;
                let (pools, pool): (&Pools<'_>, usize) = $pool;
                write!(f, "{}({})", stringify!($name), pools.schema().pools[pool].path)
            }
        }
    )+};
}
arguments! {
    Traversal: |rows| rows.pool();
    Allocator: |rows| (&rows.pools, rows.pool);
    Appender: |rows| (&rows.pools, rows.pool);
}
