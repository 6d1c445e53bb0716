//! Flat buffers, ours and cudarc's, as arguments of a checked launch.

use std::sync::Arc;

use cudarc::driver::{
    CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, DeviceSlice,
    UnifiedSlice, UnifiedView, UnifiedViewMut,
};

use super::argument::{Argument, Passed};
use super::buffer::{PoolBuffer, PoolBufferMut};
use super::offer::{Described, Home, Offer, Passing, Role};
use crate::error::Result;
use crate::layout::DeviceLayout;
use crate::memory::GpuMemory;
use crate::scratch::{Buffer, BufferSlice};
#[cfg(feature = "dlpack")]
use crate::tensors::Imported;

fn offer<'a, E: DeviceLayout>(holder: &'static str, writable: bool, place: Home<'a>) -> Offer<'a> {
    let shape = E::SHAPE;
    // A struct with padding is in a buffer only if it is `DeviceRepr`, which promises C's layout.
    let is_padded_alike: bool =
        !shape.dense && shape.child_pools == 0 && shape.size == size_of::<E>();
    let role: Role = match shape.size > 0 && (shape.verbatim || is_padded_alike) {
        true => Role::Elements,
        false => Role::HostElements,
    };
    Offer { holder, role, ty: Described::of::<E>(), writable, memory: Some(place) }
}

/// cudarc orders its buffers for any stream, when asked for their address.
fn of_cudarc<E>(buffer: &impl DeviceSlice<E>) -> Home<'_> {
    Home { stream: buffer.stream(), only_that_stream: false, address: None, claim: None }
}

fn of_ours<E>(buffer: &impl DevicePtr<E>) -> Home<'_> {
    let address: u64 = buffer.device_ptr(buffer.stream()).0;
    Home { only_that_stream: true, address: Some(address), ..of_cudarc(buffer) }
}

macro_rules! buffers {
    ($($place:ident: $name:ident $generics:tt $(+ $mutable:tt)?;)+) => {$(
        buffers!(@one $place $name $generics, [&], false, device_ptr);
        $(buffers!(@one $place $name $generics, [& $mutable], true, device_ptr_mut);)?
    )+};
    (@one $place:ident $name:ident [$($life:lifetime,)? E $(, $memory:ident)?], [$($reference:tt)+], $writable:literal, $address:ident) => {
        // SAFETY: cudarc's trait gives the address, and orders the memory until its guard is dropped.
        unsafe impl<E: DeviceLayout $(, $memory: GpuMemory)?> Argument
            for $($reference)+ $name<$($life,)? E $(, $memory)?>
        {
            fn __offer(&self) -> Result<Offer<'_>> {
                let holder: &str = match $writable {
                    true => concat!("&mut ", stringify!($name)),
                    false => concat!("&", stringify!($name)),
                };
                Ok(offer::<E>(holder, $writable, $place(&**self)))
            }

            fn __pass<'a>(&'a mut self, stream: &'a Arc<CudaStream>, _: Passing) -> Result<Passed<'a>> {
                let (address, _order) = (**self).$address(stream);
                Ok(Passed::Buffer { address, _order })
            }
        }
    };
}

buffers! {
    of_ours: Buffer['_, E, M] + mut;
    of_ours: BufferSlice['_, E, M];
    of_ours: PoolBuffer['_, E];
    of_ours: PoolBufferMut['_, E] + mut;
    of_cudarc: CudaSlice[E] + mut;
    of_cudarc: CudaView['_, E];
    of_cudarc: CudaViewMut['_, E] + mut;
    of_cudarc: UnifiedSlice[E] + mut;
    of_cudarc: UnifiedView['_, E];
    of_cudarc: UnifiedViewMut['_, E] + mut;
}

#[cfg(feature = "dlpack")]
buffers! {
    of_cudarc: Imported[E];
}
