//! One allocation, which is freed only after all work that uses it.

use std::ptr;
use std::sync::{Arc, Mutex};

use super::driver::{Bound, Gpu, call, try_twice};
use super::fence::Fence;
use super::heap::{Heap, Kind};
use super::host_buffer::HostBuffer;
use super::lock::lock;
use super::managed::Room;
use super::order::Order;
use crate::error::{ErrorKind, Result};
use crate::schema::POOL_ALIGN;

/// Blocks that were dropped during a capture, which the wait before their free would have ruined.
static POSTPONED: Mutex<Vec<Block>> = Mutex::new(Vec::new());

/// Tries again to free the postponed blocks of `heap`'s context.
pub(super) fn free_postponed(heap: &Heap) {
    let Some(gpu) = &heap.gpu else { return };
    let context_of = |gpu: &Arc<Gpu>| gpu.stream.context().cu_ctx();
    let is_ours =
        |block: &mut Block| block.heap.gpu.as_ref().map(context_of) == Some(context_of(gpu));
    let blocks: Vec<Block> = lock(&POSTPONED).extract_if(.., is_ours).collect();
    drop(blocks);
}

#[derive(Debug)]
enum Storage {
    Nothing,
    Host(#[allow(dead_code, reason = "held to be dropped")] HostBuffer),
    Pooled,
    /// From `cuMemAlloc` or `cuMemAllocManaged`.
    Plain,
    Pinned,
}

#[derive(Debug)]
pub(crate) struct Block {
    /// Null if the host cannot see the memory.
    host: *mut u8,
    /// The start as kernels see it, which for `Host` is the host's address.
    address: u64,
    bytes: usize,
    storage: Storage,
    /// Managed memory for which the card had no room.
    pub(super) oversubscribes: bool,
    pub(super) order: Mutex<Order>,
    pub heap: Arc<Heap>,
}

// SAFETY: a block owns its bytes, and gives out only raw pointers to them.
unsafe impl Send for Block {}
// SAFETY: as for `Send`.
unsafe impl Sync for Block {}

impl Block {
    /// A block of no bytes, which asks nothing of the driver.
    pub fn empty(heap: &Arc<Heap>) -> Self {
        let order: Mutex<Order> = Mutex::default();
        Self {
            host: ptr::null_mut(),
            address: 0,
            bytes: 0,
            storage: Storage::Nothing,
            oversubscribes: false,
            order,
            heap: heap.clone(),
        }
    }

    /// Uninitialised memory that starts at a multiple of 256.
    pub fn new(heap: &Arc<Heap>, bytes: usize) -> Result<Self> {
        Self::of_kind(heap, heap.kind, bytes)
    }

    pub fn of_kind(heap: &Arc<Heap>, kind: Kind, bytes: usize) -> Result<Self> {
        let mut block = Self::empty(heap);
        if bytes > 0 {
            free_postponed(heap);
            heap.charge(bytes, || block.allocate(kind, bytes))?;
            block.bytes = bytes;
        }
        if !block.address.is_multiple_of(POOL_ALIGN as u64) {
            let address: u64 = block.address;
            return Err(crate::Error::unsupported(format!(
                "the driver gave {address:#x}, which is not aligned to 256"
            )));
        }
        Ok(block)
    }

    fn allocate(&mut self, kind: Kind, bytes: usize) -> Result<()> {
        let heap: Arc<Heap> = self.heap.clone();
        let Some(gpu) = &heap.gpu else {
            let buffer = HostBuffer::new(bytes)?;
            (self.host, self.address) = (buffer.start(), buffer.start().expose_provenance() as u64);
            self.storage = Storage::Host(buffer);
            return Ok(());
        };
        let bound: Bound<'_> = gpu.bind()?;
        bound.refuse_capture(&gpu.stream, "an allocation")?;
        if kind == Kind::Pinned {
            (self.host, self.storage) = (bound.allocate_pinned(bytes)?, Storage::Pinned);
            // SAFETY: the memory was allocated as mapped.
            return unsafe {
                call!(bound, cuMemHostGetDevicePointer_v2(&mut self.address, self.host.cast(), 0))
            };
        }
        if let Some(support) = heap.managed {
            // The live figure counts this block already.
            let room: Room = support.room(&bound, heap.stats().live_bytes - bytes)?;
            self.oversubscribes = bytes > room.for_prefetch;
            if bytes > room.available && !heap.options.oversubscribe {
                return Err(heap.out_of_memory(bytes));
            }
            (self.address, self.storage) = (support.allocate(&bound, bytes)?, Storage::Plain);
            self.host = ptr::with_exposed_provenance_mut(self.address as usize);
            self.order = Mutex::new(Order::for_managed(support.concurrent));
        } else if let Some(pool) = &heap.pool {
            (self.address, self.storage) = (pool.allocate(&bound, bytes)?, Storage::Pooled);
        } else {
            bound.count_allocation();
            // SAFETY: the address is writable.
            unsafe { call!(bound, cuMemAlloc_v2(&mut self.address, bytes)) }?;
            self.storage = Storage::Plain;
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.bytes
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    /// The start as the host sees it, if it can. Use it only under a [`HostUse`](super::uses::HostUse).
    pub fn host(&self) -> Option<*mut u8> {
        (!self.host.is_null()).then_some(self.host)
    }

    /// Whether dropping the block now would return without waiting for the GPU.
    pub fn frees_without_waiting(&self) -> bool {
        let (Some(gpu), false) = (&self.heap.gpu, matches!(self.storage, Storage::Pooled)) else {
            return true;
        };
        gpu.bind().is_ok_and(|bound| lock(&self.order).is_idle(&bound))
    }

    /// After an error the memory is leaked, since the GPU may still be using it.
    fn free(&self, bound: &Bound<'_>) -> Result<()> {
        let mut order = lock(&self.order);
        if let (Some(pool), Storage::Pooled) = (&self.heap.pool, &self.storage) {
            // SAFETY: either the fences cover every use, or the host has waited for them all.
            let free = |after: &[Fence]| unsafe {
                pool.free_after(bound, self.address, self.bytes, after)
            };
            if order.all_fences().is_some_and(|fences| free(&fences).is_ok()) {
                return Ok(());
            }
            bound.wait_for_everything()?;
            return try_twice(|| free(&[]));
        }
        order.wait_for_all(bound).or_else(|_| bound.wait_for_everything())?;
        match self.storage {
            // SAFETY: the memory is ours, and all its uses have ended.
            Storage::Pinned => unsafe { bound.free_pinned(self.host) },
            // SAFETY: as above; a free that failed freed nothing.
            _ => try_twice(|| unsafe { call!(bound, cuMemFree_v2(self.address)) }),
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let heap: Arc<Heap> = self.heap.clone();
        if let (Some(gpu), false) = (&heap.gpu, matches!(self.storage, Storage::Nothing))
            && let Ok(bound) = gpu.bind()
        {
            lock(&self.order).prepare_to_free(gpu, &bound);
            let waits_for_context: bool = lock(&self.order).has_unknown_work();
            // Another library's capture shows only when the driver refuses the wait.
            if (waits_for_context && bound.knows_of_capture())
                || self.free(&bound).is_err_and(|error| error.kind() == ErrorKind::Capture)
            {
                return lock(&POSTPONED).push(std::mem::replace(self, Self::empty(&heap)));
            }
            free_postponed(&heap);
        }
        heap.refund(self.bytes);
    }
}
