//! Pools as cudarc's device buffers.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Range, RangeBounds};
use std::sync::Arc;

use cudarc::driver::{
    CudaStream, DevicePtr, DevicePtrMut, DeviceSlice, LaunchArgs, PushKernelArg, SyncOnDrop,
};

use crate::arena::Lent;
use crate::error::Result;
use crate::gpu::Span;
use crate::memory::borrow_on;
use crate::scratch::part_of;

/// A pool as a device buffer to read, from [`Arena::pool_on`](crate::Arena::pool_on).
///
/// A reference to it is a kernel argument of type `const E*`, for a launch on its stream. It is also
/// a source for cudarc's copies and libraries. Those may be on any stream of its context, but on
/// another than its own the host waits for both. Keep it until the work is queued, as a
/// [`LaunchArg`](crate::LaunchArg).
#[must_use]
pub struct PoolBuffer<'a, E> {
    span: Span<'a>,
    len: usize,
    element: PhantomData<&'a [E]>,
}

/// A [`PoolBuffer`] that can also be written, from [`Arena::pool_on_mut`](crate::Arena::pool_on_mut). It holds no descriptor,
/// and a kernel that is given it must write nothing outside it.
#[must_use]
pub struct PoolBufferMut<'a, E>(PoolBuffer<'a, E>, PhantomData<&'a mut [E]>);

impl<'a, E> PoolBuffer<'a, E> {
    /// The `len` elements that start `offset` bytes into `arena`.
    pub(crate) fn new(arena: &Lent<'a>, (offset, len): (usize, usize)) -> Self {
        let span: Span<'a> = arena.pools.bytes().part(offset..offset + len * size_of::<E>());
        Self { span, len, element: PhantomData }
    }

    /// The same elements, of an arena that was lent for writing.
    pub(crate) fn into_mut(self) -> PoolBufferMut<'a, E> {
        assert!(self.span.is_writable());
        PoolBufferMut(self, PhantomData)
    }

    fn shared(&self) -> &Self {
        self
    }

    fn part(&self, range: impl RangeBounds<usize>) -> Result<PoolBuffer<'_, E>> {
        let Range { start, end } = part_of(self.len, range)?;
        let span: Span<'_> = self.span.part(start * size_of::<E>()..end * size_of::<E>());
        Ok(PoolBuffer { span, len: end - start, element: PhantomData })
    }
}

#[cfg(feature = "nccl")]
impl<'a> PoolBuffer<'a, u8> {
    pub(crate) fn of_bytes(span: &Span<'a>) -> Self {
        Self { span: span.clone(), len: span.len(), element: PhantomData }
    }
}

impl<'a, E> PoolBufferMut<'a, E> {
    /// Like [`slice`](Self::slice), to write.
    ///
    /// # Errors
    /// As for `slice`.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<PoolBufferMut<'_, E>> {
        self.0.part(range).map(PoolBuffer::into_mut)
    }

    fn shared(&self) -> &PoolBuffer<'a, E> {
        &self.0
    }
}

macro_rules! readable {
    ($($buffer:ident),+) => {$(
        impl<E> $buffer<'_, E> {
            /// The number of elements.
            pub fn len(&self) -> usize {
                self.shared().len
            }

            /// Whether there are no elements.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// The elements in `range`, in place, to read.
            ///
            /// # Errors
            /// The kind [`NoSuchPlace`](crate::ErrorKind::NoSuchPlace) if the range is not within the buffer.
            pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<PoolBuffer<'_, E>> {
                self.shared().part(range)
            }
        }

        impl<E> DeviceSlice<E> for $buffer<'_, E> {
            fn len(&self) -> usize {
                self.shared().len
            }

            fn stream(&self) -> &Arc<CudaStream> {
                self.shared().span.stream()
            }
        }

        impl<E> DevicePtr<E> for $buffer<'_, E> {
            fn device_ptr<'s>(&'s self, stream: &'s CudaStream) -> (u64, SyncOnDrop<'s>) {
                (*self.shared().span.address(), borrow_on(self.stream(), stream))
            }
        }

        // SAFETY: the address is borrowed from the buffer for `'b`, which outlasts the launch.
        unsafe impl<'a, 'b: 'a, E> PushKernelArg<&'b $buffer<'_, E>> for LaunchArgs<'a> {
            fn arg(&mut self, buffer: &'b $buffer<'_, E>) -> &mut Self {
                self.arg(buffer.shared().span.address())
            }
        }

        impl<E> fmt::Debug for $buffer<'_, E> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let (address, len) = (self.shared().span.address(), self.len());
                write!(f, "{}({len} at {address:#x})", stringify!($buffer))
            }
        }
    )+};
}
readable!(PoolBuffer, PoolBufferMut);

impl<E> DevicePtrMut<E> for PoolBufferMut<'_, E> {
    fn device_ptr_mut<'s>(&'s mut self, stream: &'s CudaStream) -> (u64, SyncOnDrop<'s>) {
        self.0.device_ptr(stream)
    }
}

// SAFETY: the address is borrowed from the buffer for `'b`, which outlasts the launch.
unsafe impl<'a, 'b: 'a, E> PushKernelArg<&'b mut PoolBufferMut<'_, E>> for LaunchArgs<'a> {
    fn arg(&mut self, buffer: &'b mut PoolBufferMut<'_, E>) -> &mut Self {
        self.arg(buffer.0.span.address())
    }
}
