//! The card, the baselines' buffers, and the kernels that check each contender.

use std::sync::Arc;

use cunest::cudarc::driver::{
    CudaContext, CudaSlice, CudaStream, DevicePtr, LaunchConfig, PinnedHostSlice, PushKernelArg,
    result, sys,
};
use cunest::{Arena, GpuMemory, Header, LaunchArg, Module, Program};
use cunest_example_support::Result;

use crate::csr::Nested;
use crate::harness::median_of;
use crate::workloads::{Rows, Run};

pub struct Gpu {
    pub stream: Arc<CudaStream>,
    checksums: Module,
}

/// Pinned memory and device memory of one size, which a baseline reuses.
pub struct Buffers {
    pinned: PinnedHostSlice<u8>,
    /// `PinnedHostSlice` asks the driver for each borrow, which a baseline should not pay for.
    host: *mut [u8],
    _device: CudaSlice<u8>,
    pub address: u64,
}

impl Gpu {
    pub fn new(context: &Arc<CudaContext>) -> Result<Self> {
        // SAFETY: everything here runs on one stream. The baselines are spared cudarc's events.
        unsafe { context.disable_event_tracking() };
        let stream: Arc<CudaStream> = context.new_stream()?;
        let program = Program::new(Header::of::<Rows>().and::<Run>(), include_str!("checksums.cu"));
        Ok(Self { checksums: program.load(&stream)?, stream })
    }

    pub fn buffers(&self, bytes: usize) -> Result<Buffers> {
        // SAFETY: any bytes are `u8`s. The flags ask for ordinary cached memory.
        let mut pinned: PinnedHostSlice<u8> =
            unsafe { self.stream.context().alloc_pinned_with_flags(bytes, 0) }?;
        let host: &mut [u8] = pinned.as_mut_slice()?;
        host.iter_mut().zip(0usize..).for_each(|(byte, index)| *byte = (index % 251) as u8);
        let (host, device): (*mut [u8], CudaSlice<u8>) = (host, self.stream.alloc_zeros(bytes)?);
        let address: u64 = device.device_ptr(&self.stream).0;
        Ok(Buffers { pinned, host, _device: device, address })
    }

    /// Copies the first `bytes` to the device, and waits.
    pub fn upload(&self, buffers: &mut Buffers, bytes: usize) -> Result<()> {
        // SAFETY: both sides are as long, and the copy ends before this returns.
        unsafe {
            result::memcpy_htod_async(
                buffers.address,
                &buffers.host()[..bytes],
                self.stream.cu_stream(),
            )
        }?;
        Ok(self.stream.synchronize()?)
    }

    pub fn download(&self, buffers: &mut Buffers, bytes: usize) -> Result<()> {
        let address: u64 = buffers.address;
        // SAFETY: as for `upload`.
        unsafe {
            result::memcpy_dtoh_async(
                &mut buffers.host()[..bytes],
                address,
                self.stream.cu_stream(),
            )
        }?;
        Ok(self.stream.synchronize()?)
    }

    /// The median milliseconds that the stream takes over what `queue` gives it.
    pub fn median_kernel_ms(&self, mut queue: impl FnMut() -> Result<()>) -> Result<f64> {
        const BATCH: usize = 10;
        let timed = || self.stream.record_event(Some(sys::CUevent_flags::CU_EVENT_DEFAULT));
        median_of(|| {
            let start = timed()?;
            (0..BATCH).try_for_each(|_| queue())?;
            Ok(f64::from(start.elapsed_ms(&timed()?)?) / BATCH as f64)
        })
    }

    /// Runs the kernel of `value`'s type for `layout`, which takes `root` and `words`.
    pub fn checksum<V: Nested>(
        &self,
        value: &V,
        layout: &str,
        root: Option<&LaunchArg<'_>>,
        words: &[u64],
    ) -> Result<u64> {
        let kernel = self.checksums.kernel(&format!("{}_{layout}", V::KERNELS))?;
        let mut total: CudaSlice<u64> = self.stream.alloc_zeros(1)?;
        let mut launch = self.stream.launch_builder(&kernel);
        root.map(|root| launch.arg(root));
        words.iter().fold(&mut launch, |launch, word| launch.arg(word)).arg(&mut total);
        // SAFETY: each caller passes its kernel's parameters, and the kernels only read them.
        unsafe { launch.launch(LaunchConfig::for_num_elems(value.items().len() as u32)) }?;
        Ok(self.stream.clone_dtoh(&total)?[0])
    }

    pub fn arena_checksum<V: Nested>(
        &self,
        value: &V,
        arena: &Arena<V, impl GpuMemory>,
    ) -> Result<u64> {
        self.checksum(value, "arena", Some(&arena.on(&self.stream)?), &[])
    }

    pub fn csr_checksum<V: Nested>(
        &self,
        value: &V,
        arrays: impl Iterator<Item = u64>,
    ) -> Result<u64> {
        let words: Vec<u64> = [value.items().len() as u64].into_iter().chain(arrays).collect();
        self.checksum(value, "csr", None, &words)
    }
}

impl Buffers {
    pub fn host(&mut self) -> &mut [u8] {
        debug_assert_eq!(self.host.len(), self.pinned.len());
        // SAFETY: it is `pinned`'s memory, and every copy has ended before `self` is lent again.
        unsafe { &mut *self.host }
    }
}
