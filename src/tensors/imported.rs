//! Another library's tensor, as a device buffer.

use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use cudarc::driver::{CudaStream, DevicePtr, DeviceSlice, LaunchArgs, PushKernelArg, SyncOnDrop};
use dlpark::ffi::{DLDataType, DLDataTypeCode, DLDevice, DLDeviceType};
use dlpark::{AllocationDeleter, Managed, ManagedTensorBase, TensorRef};

use super::element::Element;
use crate::error::{Error, ErrorKind, Result};
use crate::layout::{DeviceLayout, schema_of};
use crate::memory::{
    KeptStream, Stream, borrow_on, is_capturing, lock, refuse_per_thread, wait_for,
};

/// A CUDA tensor of another library, as a buffer of `E`s to read.
///
/// It is a source for [`DeviceCsr`](crate::flat::DeviceCsr), [`DeviceColumns`](crate::flat::DeviceColumns)
/// and cudarc's copies, and a reference to it is a kernel argument of type `const E*`. Dropping it
/// waits for its stream, and then gives the tensor back to its library.
pub struct Imported<E> {
    address: u64,
    len: usize,
    stream: KeptStream,
    /// `None` only while it is dropped.
    deleter: Option<AllocationDeleter>,
    element: PhantomData<fn() -> E>,
}

impl<E: DeviceLayout> Imported<E> {
    /// Takes a tensor that is ready on `stream`, as it is if you gave that stream to `__dlpack__`. It
    /// does not wait. The tensor's address and shape are believed.
    ///
    /// A tensor of numbers has one axis. An `E` that is an array, or a struct of one number type, takes
    /// further ones: `[f32; 3]` fits the shape `[n, 3]`.
    ///
    /// # Errors
    /// The kind [`Mismatch`](ErrorKind::Mismatch) for another number type or shape;
    /// [`NotFlat`](ErrorKind::NotFlat) if its elements are not end to end, or not aligned;
    /// [`WrongContext`](ErrorKind::WrongContext) if it is not on the stream's card; or
    /// [`InvalidInput`](ErrorKind::InvalidInput) if it is no valid tensor. The tensor is then given back.
    pub fn new<H: ManagedTensorBase>(tensor: Managed<H>, stream: &impl Stream) -> Result<Self> {
        let stream: &Arc<CudaStream> = stream.__cudarc();
        refuse_per_thread(stream)?;
        let described: TensorRef<'_> = tensor.validate().map_err(invalid)?;
        check_card(described.device(), stream.context().ordinal())?;
        let len: usize = count_elements::<E>(&described)?;
        let address: u64 =
            (described.data_ptr().addr() as u64).wrapping_add(described.byte_offset());
        if len > 0 && described.data_ptr().is_null() {
            return Err(invalid("it has elements, but no address"));
        }
        if len > 0 && !address.is_multiple_of(E::SHAPE.align as u64) {
            let (name, align) = (E::layout_name(), E::SHAPE.align);
            let reason: String =
                format!("the tensor starts at {address:#x}, but `{name}` is aligned to {align}");
            return Err(Error::refused(ErrorKind::NotFlat, reason));
        }
        let (stream, deleter) = (stream.clone().into(), Some(tensor.into_deleter()));
        Ok(Self { address, len, stream, deleter, element: PhantomData })
    }
}

impl<E> Imported<E> {
    /// The number of `E`s.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }
}

fn invalid(reason: impl fmt::Display) -> Error {
    Error::refused(ErrorKind::InvalidInput, format!("the tensor is not valid: {reason}"))
}

fn check_card(DLDevice { device_type, device_id }: DLDevice, card: usize) -> Result<()> {
    let place: String = match device_type {
        DLDeviceType::CUDAMANAGED => return Ok(()),
        DLDeviceType::CUDA if device_id.try_into() == Ok(card) => return Ok(()),
        DLDeviceType::CUDA => format!("on GPU {device_id}"),
        DLDeviceType::CPU | DLDeviceType::CUDAHOST => "in the host's memory".to_owned(),
        DLDeviceType(other) => format!("on a device of DLPack's type {other}"),
    };
    let reason: String =
        format!("the tensor is {place}, and the stream on GPU {card}; move the tensor there");
    Err(Error::refused(ErrorKind::WrongContext, reason))
}

fn count_elements<E: DeviceLayout>(tensor: &TensorRef<'_>) -> Result<usize> {
    let (schema, name) = (schema_of::<E>()?, E::layout_name());
    let is_dense = |element: &Element| E::SHAPE.plain && element.bytes() == size_of::<E>();
    let element: Element =
        (Element::of(schema, schema.root).filter(is_dense)).ok_or_else(|| {
            Error::unsupported(format!("{}, with no padding; `{name}` is none", Element::WHAT_FITS))
        })?;
    let mismatch = |reason: String| Error::refused(ErrorKind::Mismatch, reason);
    if tensor.dtype() != element.data_type() {
        let (found, needed) = (type_name(tensor.dtype()), type_name(element.data_type()));
        return Err(mismatch(format!("the tensor holds {found}, but `{name}` needs {needed}")));
    }
    let (shape, axes) = (tensor.shape(), element.axes.iter().map(|&axis| axis as i64));
    let Some((&len, _)) =
        shape.split_first().filter(|(_, inner)| axes.clone().eq(inner.iter().copied()))
    else {
        let needed: String = axes.map(|axis| format!(", {axis}")).collect();
        return Err(mismatch(format!(
            "the tensor's shape is {shape:?}, but `{name}` needs [n{needed}]"
        )));
    };
    // An axis of one element may have any stride.
    let strides = tensor.strides_or_compact().map_err(invalid)?;
    let is_packed = |axis: usize| {
        shape[axis] == 1 || strides[axis] == shape[axis + 1..].iter().product::<i64>()
    };
    if len > 0 && !(0..shape.len()).all(is_packed) {
        let reason: String =
            format!("the tensor's strides are {strides:?}; make it contiguous first");
        return Err(Error::refused(ErrorKind::NotFlat, reason));
    }
    Ok(len as usize)
}

/// As NumPy and PyTorch spell it.
fn type_name(DLDataType { code, bits, lanes }: DLDataType) -> String {
    let name: String = match code {
        DLDataTypeCode::INT => format!("int{bits}"),
        DLDataTypeCode::UINT => format!("uint{bits}"),
        DLDataTypeCode::FLOAT => format!("float{bits}"),
        DLDataTypeCode::BFLOAT => format!("bfloat{bits}"),
        DLDataTypeCode::COMPLEX => format!("complex{bits}"),
        DLDataTypeCode::BOOL => "bool".to_owned(),
        DLDataTypeCode(other) => format!("DLPack's type {other} of {bits} bits"),
    };
    if lanes == 1 { name } else { format!("{name}x{lanes}") }
}

impl<E> DeviceSlice<E> for Imported<E> {
    fn len(&self) -> usize {
        self.len
    }

    fn stream(&self) -> &Arc<CudaStream> {
        &self.stream
    }
}

impl<E> DevicePtr<E> for Imported<E> {
    fn device_ptr<'s>(&'s self, stream: &'s CudaStream) -> (u64, SyncOnDrop<'s>) {
        (self.address, borrow_on(&self.stream, stream))
    }
}

// SAFETY: the address is borrowed from the tensor for `'b`, which outlasts the launch.
unsafe impl<'a, 'b: 'a, E> PushKernelArg<&'b Imported<E>> for LaunchArgs<'a> {
    fn arg(&mut self, tensor: &'b Imported<E>) -> &mut Self {
        self.arg(&tensor.address)
    }
}

/// Tensors that were dropped while their stream was capturing, which a wait would have ruined.
static POSTPONED: Mutex<Vec<(KeptStream, AllocationDeleter)>> = Mutex::new(Vec::new());

impl<E> Drop for Imported<E> {
    fn drop(&mut self) {
        if is_capturing(&self.stream) {
            let own = self.deleter.take().map(|deleter| (Arc::clone(&self.stream).into(), deleter));
            return lock(&POSTPONED).extend(own);
        }
        // Its library may reuse the memory at once, so it is leaked if kernels may still read it.
        if wait_for(&self.stream).or_else(|_| wait_for(&self.stream)).is_err() {
            return std::mem::forget(self.deleter.take());
        }
        let is_done = |(stream, _): &mut (KeptStream, _)| ***stream == **self.stream;
        let earlier: Vec<_> = lock(&POSTPONED).extract_if(.., is_done).collect();
        drop(earlier);
    }
}

impl<E> fmt::Debug for Imported<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Imported({} at {:#x})", self.len, self.address)
    }
}
