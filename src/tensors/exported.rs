//! Numbers in an arena, with a share of its memory.

use std::fmt;
use std::ptr;
use std::sync::Arc;

use cudarc::driver::CudaStream;
use dlpark::ffi::DLDevice;
use dlpark::metadata::Dynamic;
use dlpark::{Managed, ManagedTensorBase};

use super::element::Element;
use crate::arena::RawArena;
use crate::error::{Error, Result};
use crate::gpu::Column;
use crate::memory::{Block, Heap, Stream};

/// What keeps a tensor's bytes where they are. Neither can be changed while it is shared.
#[derive(Clone, Debug)]
pub(crate) enum Owner {
    Arena(Arc<RawArena>),
    Block(Arc<Block>),
}

impl Owner {
    fn heap(&self) -> &Heap {
        match self {
            Self::Arena(arena) => arena.heap(),
            Self::Block(block) => &block.heap,
        }
    }

    fn bytes(&self) -> usize {
        match self {
            Self::Arena(arena) => arena.plan().map_or(0, |plan| plan.size_bytes()),
            Self::Block(block) => block.len(),
        }
    }
}

/// Numbers that can be exported any number of times, from a [`Shared`](crate::dlpack::Shared) arena.
///
/// It owns a share of their memory, as each of its clones and exports does.
#[derive(Clone)]
pub struct Tensor {
    owner: Owner,
    /// Bytes from the start of the arena or the block.
    offset: usize,
    element: Element,
    shape: Vec<usize>,
    strides: Vec<usize>,
}

impl Tensor {
    /// `column` holds an `element` in each stretch, and nothing that any bits would not be valid for.
    pub(crate) fn new(owner: Owner, column: Column, element: Element) -> Self {
        let size: usize = element.number.size();
        assert!(column.width == element.bytes() && column.end() <= owner.bytes());
        assert!((column.offset | column.stride).is_multiple_of(size));
        let shape: Vec<usize> = [&[column.count], &element.axes[..]].concat();
        let inner = (1..shape.len()).map(|axis| shape[axis + 1..].iter().product());
        let strides: Vec<usize> = [column.stride / size].into_iter().chain(inner).collect();
        Self { owner, offset: column.offset, element, shape, strides }
    }

    /// The length of each axis. The first counts elements, and an array or a struct adds one.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The distance between neighbours on each axis, in numbers.
    pub fn strides(&self) -> &[usize] {
        &self.strides
    }

    /// The card whose streams can take it, or `None` in [`Host`](crate::Host) memory.
    pub fn card(&self) -> Option<usize> {
        self.owner.heap().card().ok().map(|gpu| gpu.stream.context().ordinal())
    }

    /// A CUDA tensor for a consumer that works on `stream`, which is made to wait for the arena's
    /// launches. The host does not wait.
    ///
    /// `H` is DLPack's versioned header or its legacy one, as in
    /// [`versioned::Dlpack`](dlpark::versioned::Dlpack) and [`legacy::Dlpack`](dlpark::legacy::Dlpack).
    /// For a stream of another library, use cudarc's `wrap_borrowed_stream`. It is not kept.
    ///
    /// # Errors
    /// The memory is `Host`, or of another context, or `Managed` on a card without concurrent managed
    /// access; the stream is capturing; or a driver call fails.
    pub fn export_on<H: ManagedTensorBase>(&self, stream: &impl Stream) -> Result<Managed<H>> {
        let stream: &CudaStream = stream.__cudarc();
        self.export(Some(stream), DLDevice::cuda(stream.context().ordinal() as i32))
    }

    /// A CPU tensor, for memory that the host can see. It waits for the arena's launches.
    ///
    /// # Errors
    /// The memory is `Device`, or `Managed` on a card without concurrent managed access; or a driver
    /// call fails.
    pub fn export_to_host<H: ManagedTensorBase>(&self) -> Result<Managed<H>> {
        self.export(None, DLDevice::CPU)
    }

    fn export<H: ManagedTensorBase>(
        &self,
        stream: Option<&CudaStream>,
        device: DLDevice,
    ) -> Result<Managed<H>> {
        let start: u64 = match &self.owner {
            Owner::Arena(arena) => arena.hand_over(stream),
            Owner::Block(block) => block.hand_over(stream),
        }?;
        let mut tensor = (Dynamic::new(self.shape(), self.strides()))
            .initialize_as::<H>(Box::new(self.owner.clone()))
            .map_err(|error| Error::unsupported(format!("DLPack cannot describe this: {error}")))?;
        // DLPack asks that a tensor with no elements has no address.
        let address: usize = if self.shape.contains(&0) { 0 } else { start as usize + self.offset };
        tensor.set_data(ptr::with_exposed_provenance_mut(address));
        tensor.set_device(device).set_dtype(self.element.data_type());
        // SAFETY: `new` checked that the numbers lie in the owner, which the tensor keeps. They may be
        // written, since any bits are valid and a shared arena lends no reference to them.
        Ok(unsafe { tensor.finish() })
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (number, memory) = (self.element.number.name(), self.owner.heap().kind.name());
        write!(f, "Tensor<{number}>({:?} in {memory} memory)", self.shape)
    }
}
