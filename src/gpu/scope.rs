//! Access to a GPU on one stream: its ordering, its temporaries, and the rules of capture.

use std::ffi::c_void;
use std::rc::Rc;
use std::sync::Arc;
use std::{fmt, ptr};

use bytemuck::Pod;
use cudarc::driver::{
    CudaSlice, CudaStream, DevicePtr, DevicePtrMut, DeviceRepr, LaunchConfig, result,
};

use super::holdings::{Holding, Holdings};
use super::library::{self, Kernel};
use super::span::{Lease, Span};
use crate::error::{Error, ErrorKind, Result};
use crate::memory::{Access, Block, Bound, Gpu, Heap, call, driver_error};

/// A source of memory that belongs to a scope's stream, and lasts as long as the source is borrowed.
pub(crate) trait Temporaries {
    /// The address of `bytes` that hold anything.
    fn take(&self, bytes: usize) -> Result<u64>;
}

/// A stream, and what the work on it may use.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    stream: &'a Arc<CudaStream>,
    pub(super) gpu: &'a Gpu,
    temporaries: Option<&'a dyn Temporaries>,
    /// What the graph holds, if the work is being captured for one of ours.
    pub(super) graph: Option<&'a Holdings>,
}

pub(super) trait Param {}
impl<P: DeviceRepr> Param for P {}

impl<'a> Scope<'a> {
    /// For work on `stream`, which may be capturing by hand, that needs no temporaries.
    pub(crate) fn on(heap: &'a Heap, stream: &'a Arc<CudaStream>) -> Result<Self> {
        let gpu: &Gpu = heap.card()?;
        gpu.check_context(stream)?;
        Ok(Self { stream, gpu, temporaries: None, graph: None })
    }

    /// The same, on the handle's own stream.
    pub(crate) fn of(heap: &'a Heap) -> Result<Self> {
        Self::on(heap, &heap.card()?.stream)
    }

    /// For work with temporaries. The stream must be capturing just if there is a `graph`.
    pub(crate) fn with(
        self,
        temporaries: &'a dyn Temporaries,
        graph: Option<&'a Holdings>,
    ) -> Result<Self> {
        let scope = Self { temporaries: Some(temporaries), graph, ..self };
        scope.check_capture().map(|()| scope)
    }

    /// Holds to the rule of [`Self::with`], since a capture may have begun or ended meanwhile.
    pub(crate) fn check_capture(&self) -> Result<()> {
        let reason: &str = match (self.graph, self.is_capturing()?) {
            // cudarc replays a graph from safe code, after the memory that it names may be gone.
            (None, true) => {
                "the stream is capturing a graph; use `Graph::capture`, and pass its `Capture` in place of the scratch"
            }
            // Kernels would run at once, on tables that the captured ones never filled.
            (Some(_), false) => "the capture was ended inside `Graph::capture`",
            _ => return Ok(()),
        };
        Err(Error::refused(ErrorKind::Capture, reason))
    }

    pub(crate) fn is_for_graph(&self) -> bool {
        self.graph.is_some()
    }

    pub(crate) fn is_capturing(&self) -> Result<bool> {
        self.gpu.bind()?.is_capturing(self.stream)
    }

    /// `what` needs the host, so a graph cannot replay it.
    pub(crate) fn refuse_capture(&self, what: &str) -> Result<()> {
        self.graph.map_or(Ok(()), |_| self.check_capture())?;
        self.gpu.bind()?.refuse_capture(self.stream, what)
    }

    /// Refuses an arena that the graph, if there is one, does not hold in this way.
    pub(crate) fn expect_held(&self, arena: impl FnOnce() -> Result<Holding>) -> Result<()> {
        self.graph.map_or(Ok(()), |graph| graph.expect_arena(&arena()?))
    }

    /// Whether temporaries of `other` are ready for this scope's work, and last for as long.
    pub(super) fn can_use(&self, other: &Scope<'_>) -> bool {
        self.is_own(other.stream) && self.graph.map(ptr::from_ref) == other.graph.map(ptr::from_ref)
    }

    fn is_own(&self, stream: &CudaStream) -> bool {
        self.stream.cu_stream() == stream.cu_stream() && self.gpu.check_context(stream).is_ok()
    }

    fn span(
        &self,
        address: u64,
        bytes: usize,
        is_writable: bool,
        lease: Option<Lease<'a>>,
    ) -> Span<'a> {
        Span { address, bytes, stream: self.stream, is_writable, _lease: lease.map(Rc::new) }
    }

    fn lease(&self, block: &'a Block, access: Access) -> Result<Span<'a>> {
        let lease = Lease::Block(block.begin(self.stream, access)?);
        Ok(self.span(block.address(), block.len(), access == Access::Write, Some(lease)))
    }

    /// Lends `block` to launches that only read.
    pub(crate) fn lend(&self, block: &'a Block) -> Result<Span<'a>> {
        self.lease(block, Access::Read)
    }

    /// Lends `block` to a copy or a kernel of ours, which is known to change no byte.
    pub(crate) fn lend_to_copy(&self, block: &'a Block) -> Result<Span<'a>> {
        self.lease(block, Access::Transfer)
    }

    /// Lends `block` to work that writes. The block comes back shared, for what else it can say.
    pub(crate) fn lend_mut(&self, block: &'a mut Block) -> Result<(Span<'a>, &'a Block)> {
        block.reclaim();
        Ok((self.lease(block, Access::Write)?, block))
    }

    /// Lends a buffer of cudarc's, or any like it, whose address and length are believed.
    pub(crate) fn lend_buffer<E>(
        &self,
        buffer: &'a (impl DevicePtr<E> + ?Sized),
    ) -> Result<Span<'a>> {
        self.gpu.check_context(buffer.stream())?;
        self.graph.map_or(Ok(()), |graph| graph.expect_stream(buffer.stream()))?;
        let ((address, guard), bytes) = (buffer.device_ptr(self.stream), buffer.num_bytes());
        self.graph.map_or(Ok(()), |graph| graph.expect_buffer(address, bytes))?;
        Ok(self.span(address, bytes, false, Some(Lease::Foreign(guard))))
    }

    /// A new buffer of cudarc's, which `write` is to fill.
    pub(crate) fn new_buffer<E: DeviceRepr + Pod, R>(
        &self,
        len: usize,
        write: impl FnOnce(&Span<'_>) -> Result<R>,
    ) -> Result<(CudaSlice<E>, R)> {
        // SAFETY: whatever the memory holds is a valid `E`.
        let mut buffer: CudaSlice<E> = unsafe { self.stream.alloc(len) }?;
        let (address, guard) = buffer.device_ptr_mut(self.stream);
        let scope: Scope<'_> = *self;
        let written: R =
            write(&scope.span(address, len * size_of::<E>(), true, Some(Lease::Foreign(guard))))?;
        Ok((buffer, written))
    }

    /// Temporary memory for `count` items, which holds anything.
    pub(super) fn take(&self, count: u64, item_bytes: u64) -> Result<Span<'a>> {
        let temporaries: &dyn Temporaries = self.temporaries.expect("this work has a workspace");
        let bytes: usize = count.saturating_mul(item_bytes) as usize;
        // Kernels read an address of 0 as "no table", so even an empty one gets a place.
        Ok(self.span(temporaries.take(bytes.max(1))?, bytes, true, None))
    }

    /// The address of `span`, which must be this scope's and have `bytes`.
    pub(super) fn readable(&self, span: &Span<'_>, bytes: usize) -> u64 {
        assert!(self.is_own(span.stream) && bytes <= span.bytes);
        span.address
    }

    /// The same, for work that writes.
    pub(super) fn writable(&self, span: &Span<'_>, bytes: usize) -> u64 {
        assert!(span.is_writable);
        self.readable(span, bytes)
    }

    pub(crate) fn fill(&self, to: &Span<'_>, byte: u8) -> Result<()> {
        // SAFETY: `writable` shows that the bytes are allocated, and ordered for this stream to write.
        unsafe { self.gpu.bind()?.fill(self.writable(to, to.bytes), byte, to.bytes, self.stream) }
    }

    /// Copies all of `from` to the start of `to`.
    pub(crate) fn copy(&self, from: &Span<'_>, to: &Span<'_>) -> Result<()> {
        let (bytes, stream) = (from.bytes, self.stream.cu_stream());
        let (from, to): (u64, u64) = (self.readable(from, bytes), self.writable(to, bytes));
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: both have the bytes, and are ordered for this stream.
        unsafe { call!(self.gpu.bind()?, cuMemcpyDtoDAsync_v2(to, from, bytes, stream)) }
    }

    /// Fills `to` from `offset` in a block of another context. A fence cannot be recorded there, so
    /// the host does the ordering, and waits for the copy.
    pub(crate) fn copy_across(&self, block: &Block, offset: usize, to: &Span<'_>) -> Result<()> {
        assert!(offset + to.bytes <= block.len());
        let (from, theirs) =
            (block.address() + offset as u64, block.heap.card()?.stream.context().cu_ctx());
        let (bytes, to, ours) =
            (to.bytes, self.writable(to, to.bytes), self.stream.context().cu_ctx());
        let (_idle, bound) = (block.host_use()?, self.gpu.bind()?);
        // SAFETY: both have the bytes, and the block is borrowed until the copy has ended.
        unsafe {
            call!(bound, cuMemcpyPeerAsync(to, ours, from, theirs, bytes, self.stream.cu_stream()))
        }?;
        bound.wait_for_stream(self.stream).or_else(|_| bound.wait_for_copy(self.stream))
    }

    /// Waits for the stream, and gives what it left in `from`.
    pub(crate) fn fetch<V: Pod>(&self, from: &Span<'_>) -> Result<Vec<V>> {
        let mut values: Vec<V> = vec![V::zeroed(); from.bytes / size_of::<V>()];
        let (to, bytes) = (values.as_mut_ptr().cast(), size_of_val(&values[..]));
        let (from, stream) = (self.readable(from, bytes), self.stream.cu_stream());
        // SAFETY: both have the bytes, and any are a valid `V`.
        self.copy_with_host("reading back", |bound| unsafe {
            if bytes == 0 {
                Ok(())
            } else {
                call!(bound, cuMemcpyDtoHAsync_v2(to, from, bytes, stream))
            }
        })?;
        Ok(values)
    }

    /// A temporary that holds `values`. It waits for the stream.
    pub(super) fn store<V: Pod>(&self, values: &[V]) -> Result<Span<'a>> {
        let to: Span<'a> = self.take(values.len() as u64, size_of::<V>() as u64)?;
        let (from, stream) = (values.as_ptr().cast(), self.stream.cu_stream());
        if to.bytes > 0 {
            // SAFETY: both have the bytes, and the temporary belongs to this stream.
            self.copy_with_host("a copy from the host", |bound| unsafe {
                call!(bound, cuMemcpyHtoDAsync_v2(to.address, from, to.bytes, stream))
            })?;
        }
        Ok(to)
    }

    /// Runs `queue`, which queues a copy that borrows host memory, and waits for that copy.
    pub(super) fn copy_with_host(
        &self,
        what: &str,
        queue: impl FnOnce(&Bound<'_>) -> Result<()>,
    ) -> Result<()> {
        self.refuse_capture(what)?;
        let bound: Bound<'_> = self.gpu.bind()?;
        queue(&bound)?;
        bound.wait_for_copy(self.stream)
    }

    pub(crate) fn stream(&self) -> &'a Arc<CudaStream> {
        self.stream
    }

    /// Makes `kernels` ready together, so that work does not fail between two of its launches.
    pub(super) fn load(&self, kernels: &[Kernel]) -> Result<()> {
        library::load(self.gpu, kernels)
    }

    /// The same, for work that has a way through the host. False if there is no NVRTC.
    pub(super) fn try_load(&self, kernels: &[Kernel]) -> Result<bool> {
        match self.load(kernels) {
            Err(Error::NoNvrtc) => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    /// # Safety
    /// `params` are the kernel's, and all that they point to is ordered for this stream.
    pub(super) unsafe fn launch<const N: usize>(
        &self,
        kernel: Kernel,
        LaunchConfig { grid_dim, block_dim, .. }: LaunchConfig,
        params: [&dyn Param; N],
    ) -> Result<()> {
        let mut params: [*mut c_void; N] =
            params.map(|param| ptr::from_ref(param).cast_mut().cast());
        let (function, _bound) = (kernel.function(self.gpu)?, self.gpu.bind()?);
        // SAFETY: the caller's promise, and the function is loaded in the stream's context.
        unsafe {
            result::launch_kernel(
                function,
                grid_dim,
                block_dim,
                0,
                self.stream.cu_stream(),
                &mut params,
            )
        }
        .map_err(|error| driver_error("cuLaunchKernel", error.0))
    }
}

impl fmt::Debug for Scope<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").field("stream", &self.stream.cu_stream()).finish_non_exhaustive()
    }
}
