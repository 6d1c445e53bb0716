//! A handle's own pool of device memory, which allocates and frees in stream order.

use std::ptr;
use std::sync::{Arc, Mutex};

use cudarc::driver::sys::{self, CUmemPool_attribute as Attribute, CUmemoryPool, CUstream};

use super::driver::{Bound, Gpu, call, try_twice};
use super::fence::Fence;
use super::lock;
use crate::error::Result;

#[derive(Debug)]
pub(super) struct DevicePool {
    pool: CUmemoryPool,
    /// For frees that must wait on other streams, so that no stream of the user's is held up.
    /// Null until one does.
    freeing_stream: Mutex<CUstream>,
    gpu: Arc<Gpu>,
}

// SAFETY: the driver lets any thread use a pool or a stream.
unsafe impl Send for DevicePool {}
// SAFETY: as for `Send`.
unsafe impl Sync for DevicePool {}

impl DevicePool {
    pub fn new(gpu: &Arc<Gpu>, bound: Bound<'_>) -> Result<Self> {
        const PINNED_ALLOCATION: i32 = 1;
        const ON_A_DEVICE: i32 = 1;
        // The struct's Rust shape varies with cudarc's CUDA version. Its first four integers do not.
        let mut properties = std::mem::MaybeUninit::<sys::CUmemPoolProps>::zeroed();
        let head: [i32; 4] = [PINNED_ALLOCATION, 0, ON_A_DEVICE, gpu.stream.context().cu_device()];
        let mut pool: CUmemoryPool = ptr::null_mut();
        // SAFETY: the struct is longer than `head`, and zero is the default for the rest of it.
        unsafe {
            properties.as_mut_ptr().cast::<[i32; 4]>().write(head);
            call!(bound, cuMemPoolCreate(&mut pool, properties.as_ptr()))?;
        }
        let made = Self { pool, freeing_stream: Mutex::new(ptr::null_mut()), gpu: gpu.clone() };
        let (mut keep_all, mut never): (u64, i32) = (u64::MAX, 0);
        // SAFETY: each value has its attribute's type.
        unsafe {
            call!(
                bound,
                cuMemPoolSetAttribute(
                    pool,
                    Attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
                    (&raw mut keep_all).cast()
                )
            )?;
            // Otherwise an allocation could be made to wait for another stream's slow kernel.
            call!(
                bound,
                cuMemPoolSetAttribute(
                    pool,
                    Attribute::CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES,
                    (&raw mut never).cast()
                )
            )?;
        }
        Ok(made)
    }

    /// Memory that is ready for work queued later on the handle's stream.
    pub fn allocate(&self, bound: Bound<'_>, bytes: usize) -> Result<u64> {
        let mut address: u64 = 0;
        bound.count_allocation();
        // SAFETY: the pool and the stream are alive, and `address` is writable.
        unsafe {
            call!(
                bound,
                cuMemAllocFromPoolAsync(
                    &mut address,
                    bytes,
                    self.pool,
                    self.gpu.stream.cu_stream()
                )
            )
        }?;
        Ok(address)
    }

    /// Frees `address` once `fences` have passed, without waiting. After an error it is not freed.
    ///
    /// # Safety
    /// It came from `allocate`, and `fences` cover all its uses.
    pub unsafe fn free_after(
        &self,
        bound: Bound<'_>,
        address: u64,
        fences: &[Fence],
    ) -> Result<()> {
        let own = &self.gpu.stream;
        let stream: CUstream = if fences.iter().all(|fence| fence.is_on(own))
            && !bound.is_capturing(own)?
        {
            own.cu_stream()
        } else {
            let stream: CUstream = self.freeing_stream(bound)?;
            // SAFETY: that stream lives as long as the pool.
            fences.iter().try_for_each(|fence| unsafe { fence.hold_back_raw(bound, stream) })?;
            stream
        };
        // SAFETY: the stream is now behind every use.
        unsafe { call!(bound, cuMemFreeAsync(address, stream)) }
    }

    fn freeing_stream(&self, bound: Bound<'_>) -> Result<CUstream> {
        let mut stream = lock(&self.freeing_stream);
        if stream.is_null() {
            // SAFETY: the handle is writable.
            unsafe {
                call!(
                    bound,
                    cuStreamCreate(
                        &mut *stream,
                        sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32
                    )
                )
            }?;
        }
        Ok(*stream)
    }

    /// What the pool holds of the card, in use or not.
    pub fn reserved_bytes(&self, bound: Bound<'_>) -> Result<usize> {
        let mut bytes: usize = 0;
        // SAFETY: the attribute is a 64-bit integer.
        unsafe {
            call!(
                bound,
                cuMemPoolGetAttribute(
                    self.pool,
                    Attribute::CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT,
                    (&raw mut bytes).cast()
                )
            )
        }?;
        Ok(bytes)
    }

    /// Waits for the frees that are queued, and gives back all that is unused.
    pub fn trim(&self, bound: Bound<'_>) -> Result<()> {
        bound.wait_for_stream(&self.gpu.stream)?;
        let stream: CUstream = *lock(&self.freeing_stream);
        // SAFETY: the pool is alive, and so is the stream if there is one.
        unsafe {
            if !stream.is_null() {
                call!(bound, cuStreamSynchronize(stream))?;
            }
            call!(bound, cuMemPoolTrimTo(self.pool, 0))
        }
    }
}

impl Drop for DevicePool {
    fn drop(&mut self) {
        let Ok(bound) = try_twice(|| self.gpu.bind()) else { return };
        let stream: CUstream = *lock(&self.freeing_stream);
        if !stream.is_null() {
            // SAFETY: the stream is ours, and the driver lets its queued work finish.
            let _ = try_twice(|| unsafe { call!(bound, cuStreamDestroy_v2(stream)) });
        }
        // SAFETY: the pool is ours, and the driver keeps it until its queued frees are done.
        let _ = try_twice(|| unsafe { call!(bound, cuMemPoolDestroy(self.pool)) });
    }
}
