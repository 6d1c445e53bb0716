//! Arenas as kernel arguments.

use std::fmt;
use std::sync::Arc;

use bytemuck::TransparentWrapper;
use cudarc::driver::{DeviceRepr, LaunchArgs, PushKernelArg};

use super::raw::{MAX_ROOT_BYTES, RootBytes, RootCopy};
use super::{Arena, RawArena};
use crate::error::{Error, Result};
use crate::layout::DeviceLayout;
use crate::memory::{Access, GpuMemory, GpuUse, Stream, lock};

/// An arena as an argument for cudarc's `launch_builder(..).arg(..)`.
///
/// Making it orders the stream after the arena's earlier work. Dropping it marks where the launch
/// ends, so keep it until the launch is queued; a temporary in the same statement is enough.
///
/// # What the launch's `unsafe` promises
/// - The launch is on the stream that the argument was made for.
/// - The kernel's parameter has the root's type from the header, or is a pointer to it.
/// - The kernel stays inside the arena, and writes only if the argument is a `_mut` one.
/// - If the launch is captured in a graph by hand, the argument is made and dropped during the
///   capture. Replays are ordered after the build and after other launches, and none starts while
///   the host uses the arena or after it is rebuilt or dropped.
///
/// What the kernel writes inside the arena is not trusted, and is checked before the host uses it.
#[must_use = "pass it to `launch_builder(..).arg(..)`"]
pub struct LaunchArg<'a> {
    parameter: Parameter,
    /// `None` if whoever lent the argument holds the guard.
    _use: Option<GpuUse<'a>>,
}

enum Parameter {
    Root(Arc<RootBytes>),
    Address(u64),
}

impl<T: DeviceLayout, M: GpuMemory> Arena<T, M> {
    /// The root by value, for a kernel on `stream` that only reads.
    ///
    /// It does not wait, unless [`ptr_on_mut`](Self::ptr_on_mut) or a mutable view may have changed
    /// the root, which must then be read again.
    ///
    /// # Errors
    /// The root is over 4,096 bytes or only the GPU knows its lengths; the arena has no value; the
    /// stream is of another context; a view is alive on a card without concurrent managed access;
    /// or a driver call fails.
    pub fn on<'a>(&'a self, stream: &'a impl Stream) -> Result<LaunchArg<'a>> {
        let parameter = Parameter::Root(self.raw.root_by_value()?);
        self.raw.guarded(parameter, stream, Access::Read)
    }

    /// The root by value, for a kernel that writes to rows. The root's own fields are a copy, so
    /// writes to them are lost. It waits as [`on`](Self::on) does.
    ///
    /// # Errors
    /// As for [`on`](Self::on).
    pub fn on_mut<'a>(&'a mut self, stream: &'a impl Stream) -> Result<LaunchArg<'a>> {
        self.raw.block.reclaim();
        let parameter = Parameter::Root(self.raw.root_by_value()?);
        self.raw.guarded(parameter, stream, Access::Write)
    }

    /// A pointer to the root, for a kernel that only reads. It does not wait.
    ///
    /// # Errors
    /// As for [`on`](Self::on), but any root will do.
    pub fn ptr_on<'a>(&'a self, stream: &'a impl Stream) -> Result<LaunchArg<'a>> {
        let parameter = Parameter::Address(self.raw.base()?);
        self.raw.guarded(parameter, stream, Access::Read)
    }

    /// A pointer to the root, for a kernel that may write anything, the root's own fields too. It
    /// does not wait.
    ///
    /// # Errors
    /// As for [`ptr_on`](Self::ptr_on).
    pub fn ptr_on_mut<'a>(&'a mut self, stream: &'a impl Stream) -> Result<LaunchArg<'a>> {
        self.raw.block.reclaim();
        self.raw.forget_root();
        let parameter = Parameter::Address(self.raw.base()?);
        self.raw.guarded(parameter, stream, Access::Write)
    }
}

impl<E: DeviceLayout, M: GpuMemory> Arena<Vec<E>, M> {
    /// A pointer to the first element, for a kernel with parameters such as `(const A* a, int n)`
    /// that only reads. It waits as [`on`](Self::on) does.
    ///
    /// # Errors
    /// As for [`on`](Self::on).
    pub fn elements_on<'a>(&'a self, stream: &'a impl Stream) -> Result<LaunchArg<'a>> {
        self.on(stream).map(LaunchArg::first_word)
    }

    /// The same, for a kernel that writes.
    ///
    /// # Errors
    /// As for [`on`](Self::on).
    pub fn elements_on_mut<'a>(&'a mut self, stream: &'a impl Stream) -> Result<LaunchArg<'a>> {
        self.on_mut(stream).map(LaunchArg::first_word)
    }
}

impl LaunchArg<'_> {
    fn first_word(self) -> Self {
        let Parameter::Root(root) = &self.parameter else { return self };
        Self { parameter: Parameter::Address(bytemuck::pod_read_unaligned(&root[..8])), ..self }
    }
}

impl RawArena {
    fn guarded<'a>(
        &'a self,
        parameter: Parameter,
        stream: &'a impl Stream,
        access: Access,
    ) -> Result<LaunchArg<'a>> {
        Ok(LaunchArg { parameter, _use: Some(self.block.begin(stream.__cudarc(), access)?) })
    }

    /// The root by value, for a caller that holds a guard of the block. If need be, `read` gives so
    /// many of the arena's first bytes under that guard.
    pub fn unguarded_root(
        &self,
        read: impl FnOnce(usize) -> Result<Vec<u8>>,
    ) -> Result<LaunchArg<'_>> {
        Ok(LaunchArg { parameter: Parameter::Root(self.root_read_by(read)?), _use: None })
    }

    /// The root's address, for a caller that holds a guard of the block.
    pub fn unguarded_pointer(&self) -> Result<LaunchArg<'_>> {
        Ok(LaunchArg { parameter: Parameter::Address(self.base()?), _use: None })
    }

    /// Notes that the root's bytes may change.
    pub fn forget_root(&self) {
        let mut root = lock(&self.root);
        if matches!(*root, RootCopy::Known(_)) {
            *root = RootCopy::Stale;
        }
    }

    fn root_by_value(&self) -> Result<Arc<RootBytes>> {
        self.root_read_by(|bytes| self.read_range(0..bytes))
    }

    fn root_read_by(&self, read: impl FnOnce(usize) -> Result<Vec<u8>>) -> Result<Arc<RootBytes>> {
        let bytes: usize = self.plan()?.extents[0].bytes;
        if bytes > MAX_ROOT_BYTES {
            return Err(Error::RootByValue {
                reason: format!("it has {bytes} bytes, and the limit is {MAX_ROOT_BYTES}"),
            });
        }
        let mut root: RootCopy = lock(&self.root).clone();
        if matches!(root, RootCopy::Stale) {
            root = RootCopy::of(&read(bytes)?);
            if !self.block.is_captured() {
                *lock(&self.root) = root.clone();
            }
        }
        match root {
            RootCopy::Known(bytes) => Ok(bytes),
            RootCopy::Stale | RootCopy::OnGpuOnly => {
                Err(Error::RootByValue { reason: "only the GPU knows its lengths".to_owned() })
            }
        }
    }
}

/// Bytes of which the driver reads as many as the kernel's parameter has.
#[repr(transparent)]
struct Forwarded(RootBytes);

// SAFETY: `repr(transparent)` over its one field.
unsafe impl TransparentWrapper<RootBytes> for Forwarded {}
// SAFETY: plain bytes.
unsafe impl DeviceRepr for Forwarded {}

// SAFETY: what is pushed is borrowed from the guard for `'b`, which outlasts the launch.
unsafe impl<'a, 'b: 'a> PushKernelArg<&'b LaunchArg<'_>> for LaunchArgs<'a> {
    fn arg(&mut self, argument: &'b LaunchArg<'_>) -> &mut Self {
        match &argument.parameter {
            Parameter::Root(bytes) => self.arg(Forwarded::wrap_ref(&**bytes)),
            Parameter::Address(address) => self.arg(address),
        }
    }
}

impl fmt::Debug for LaunchArg<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.parameter {
            Parameter::Root(_) => f.write_str("LaunchArg(the root by value)"),
            Parameter::Address(address) => write!(f, "LaunchArg({address:#x})"),
        }
    }
}
