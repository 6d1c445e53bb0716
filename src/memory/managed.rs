//! The driver calls that only managed memory needs.

use cudarc::driver::CudaStream;
use cudarc::driver::sys::{
    CUDA_VERSION, CUdevice_attribute as Attribute, CUmem_advise, CUmemAttach_flags, CUmemLocation,
    CUresult, CUstream,
};

use super::driver::{Bound, call};
use crate::error::{Error, ErrorKind, Result};

/// The first driver, and the first of cudarc's bindings, with the prefetch and advice calls used here.
const HINTS_SINCE: i32 = 12020;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Hint {
    /// The prefetch that nobody asked for. It never fails, and is left out if the card is too full.
    AfterBuild,
    PrefetchToDevice,
    PrefetchToHost,
    ReadMostly(bool),
}

/// What this card and driver can do with managed memory.
#[derive(Clone, Copy, Debug)]
pub(super) struct ManagedSupport {
    /// If not, the host faults on globally attached memory while any kernel runs.
    pub concurrent: bool,
    pub hints: bool,
    /// The card's memory is the system's too, as on a Jetson or a GH200. Its free figure leaves out
    /// the page cache, which the system gives up when asked.
    has_page_cache: bool,
}

/// Bytes of the card that managed memory can have.
pub(super) struct Room {
    pub available: usize,
    /// Less, if some of what the handle holds has yet to move there.
    pub for_prefetch: usize,
}

impl ManagedSupport {
    pub fn find(bound: &Bound<'_>) -> Result<Self> {
        if bound.attribute(Attribute::CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY)? == 0 {
            return Err(Error::refused(
                ErrorKind::Unavailable,
                "this card has no managed memory; use `Device` or `Pinned`",
            ));
        }
        let concurrent: bool =
            bound.attribute(Attribute::CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)? != 0;
        let mut version: i32 = 0;
        // SAFETY: `version` is writable.
        unsafe { call!(bound, cuDriverGetVersion(&mut version)) }?;
        let has_page_cache: bool = bound.attribute(Attribute::CU_DEVICE_ATTRIBUTE_INTEGRATED)? != 0
            || bound.attribute(
                Attribute::CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES,
            )? != 0;
        let hints: bool = concurrent && version.min(CUDA_VERSION as i32) >= HINTS_SINCE;
        Ok(Self { concurrent, hints, has_page_cache })
    }

    /// The room on the card for a handle that holds `held` bytes.
    pub fn room(self, bound: &Bound<'_>, held: usize) -> Result<Room> {
        let (free, total) = bound.free_and_total_bytes()?;
        let beside_held: usize = total.saturating_sub(held);
        let available: usize = if self.has_page_cache { beside_held.max(free) } else { free };
        Ok(Room { available, for_prefetch: available.min(beside_held) })
    }

    /// Memory that the host may write at once.
    pub fn allocate(self, bound: &Bound<'_>, bytes: usize) -> Result<u64> {
        let mut address: u64 = 0;
        bound.count_allocation();
        // SAFETY: `address` is writable.
        unsafe {
            call!(bound, cuMemAllocManaged(&mut address, bytes, attachment(!self.concurrent)))
        }?;
        Ok(address)
    }
}

fn attachment(to_host: bool) -> u32 {
    (if to_host {
        CUmemAttach_flags::CU_MEM_ATTACH_HOST
    } else {
        CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL
    }) as u32
}

/// Hands a whole allocation to the host, or to every stream, when `stream` gets there.
///
/// # Safety
/// `address` starts a managed allocation, which the losing side no longer uses by then.
pub(super) unsafe fn attach(
    bound: &Bound<'_>,
    address: u64,
    to_host: bool,
    stream: &CudaStream,
) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe {
        call!(bound, cuStreamAttachMemAsync(stream.cu_stream(), address, 0, attachment(to_host)))
    }
}

/// # Safety
/// The bytes are managed, and stay allocated until `stream` has passed this.
pub(super) unsafe fn give_hint(
    bound: &Bound<'_>,
    hint: Hint,
    address: u64,
    bytes: usize,
    stream: &CudaStream,
) -> Result<()> {
    const DEVICE: i32 = 1;
    const HOST: i32 = 2;
    let place: [i32; 2] = match hint {
        Hint::PrefetchToHost => [HOST, 0],
        _ => [DEVICE, stream.context().cu_device()],
    };
    // SAFETY: in every CUDA version the struct is a kind, of which these are two, and then an id.
    let location = unsafe { std::mem::transmute::<[i32; 2], CUmemLocation>(place) };
    let advice: Option<CUmem_advise> = match hint {
        Hint::ReadMostly(true) => Some(CUmem_advise::CU_MEM_ADVISE_SET_READ_MOSTLY),
        Hint::ReadMostly(false) => Some(CUmem_advise::CU_MEM_ADVISE_UNSET_READ_MOSTLY),
        Hint::AfterBuild | Hint::PrefetchToDevice | Hint::PrefetchToHost => None,
    };
    #[allow(unused_imports, clippy::wildcard_imports)]
    use cudarc::driver::sys::*;
    let call: &str = if advice.is_some() { "cuMemAdvise_v2" } else { "cuMemPrefetchAsync_v2" };
    let _mode = bound.relax_for(call);
    // SAFETY: the caller's promise.
    let code: CUresult = unsafe {
        match advice {
            Some(advice) => cuMemAdvise_v2(address, bytes, advice, location),
            None => cuMemPrefetchAsync_v2(address, bytes, location, 0, stream.cu_stream()),
        }
    };
    bound.outcome(call, code)
}

// These two let the crate build on older bindings, with which no hint is given.

#[allow(dead_code, non_snake_case, reason = "the glob import above hides it, if cudarc has it")]
unsafe fn cuMemAdvise_v2(_: u64, _: usize, _: CUmem_advise, _: CUmemLocation) -> CUresult {
    CUresult::CUDA_ERROR_NOT_SUPPORTED
}

#[allow(dead_code, non_snake_case, reason = "the glob import above hides it, if cudarc has it")]
unsafe fn cuMemPrefetchAsync_v2(
    _: u64,
    _: usize,
    _: CUmemLocation,
    _: u32,
    _: CUstream,
) -> CUresult {
    CUresult::CUDA_ERROR_NOT_SUPPORTED
}
