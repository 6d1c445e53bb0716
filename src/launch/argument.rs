//! The traits of a checked launch's arguments, and their impls for values and tuples.

use std::ffi::c_void;
use std::sync::Arc;

use cudarc::driver::{CudaStream, SyncOnDrop};

use super::offer::{Offer, Passing};
use super::root::LaunchArg;
use crate::error::Result;
use crate::gpu::Span;
use crate::layout::pass::{WriteCursor, Writer};
use crate::layout::{DeviceLayout, schema_of};

/// One argument of [`Kernel::launch`](crate::Kernel::launch). The trait is sealed.
///
/// | Argument | Parameter |
/// |---|---|
/// | A number, or any `Copy` type with a [`DeviceLayout`] | That type |
/// | `&mut Arena<T, _>` | `T`, `T*` or `T&`; for a `Vec<E>`, also `E*` |
/// | `&Arena<T, _>` | The same, with `const` on what is pointed to: `Slice<const E>`, `const T*` |
/// | `&mut` of a [`Buffer`](crate::Buffer), a [`PoolBufferMut`](crate::flat::PoolBufferMut), or one of cudarc's slices and views | `E*` |
/// | `&` of those, or of a [`PoolBuffer`](crate::flat::PoolBuffer) or a [`BufferSlice`](crate::BufferSlice) | `const E*` |
/// | `&`[`Traversal`](crate::jagged::Traversal) | `Traversal<const E>`; from an editor, also `Traversal<E>` |
/// | `&`[`Allocator`](crate::jagged::Allocator), `&`[`Appender`](crate::jagged::Appender) | `Allocator<E>`, `Appender<E>` |
/// | A [`LaunchArg`], or `&` of one | What the call that made it says |
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a kernel's argument",
    note = "arenas, traversals and buffers go by one reference, as in `&mut arena` or `&**held`; a value must be `Copy`, and it or a buffer's element needs `DeviceLayout`"
)]
pub trait KernelArg: Argument {}

#[diagnostic::do_not_recommend]
impl<A: Argument> KernelArg for A {}

/// What seals [`KernelArg`].
///
/// # Safety
/// `__pass` gives the bytes of a parameter that `__offer` describes. The memory that they lead to is
/// ordered for the stream until the result is dropped.
pub unsafe trait Argument {
    fn __offer(&self) -> Result<Offer<'_>>;

    /// Called only once the offer has been found to fit.
    fn __pass<'a>(
        &'a mut self,
        stream: &'a Arc<CudaStream>,
        passing: Passing,
    ) -> Result<Passed<'a>>;
}

/// A parameter's bytes, and whatever must live until the launch is queued.
#[derive(Debug)]
pub enum Passed<'a> {
    /// Bytes inside the argument, which stays borrowed.
    Borrowed(*const c_void),
    Converted([u64; 32]),
    Large(Vec<u8>),
    Buffer {
        address: u64,
        _order: SyncOnDrop<'a>,
    },
    Arena(LaunchArg<'a>),
    Rows {
        bytes: *const c_void,
        _buffers: Buffers<'a>,
    },
}

/// The buffers of others that a traversal reads.
#[derive(Debug)]
pub struct Buffers<'a>(
    #[allow(dead_code, reason = "held to be dropped")] pub(super) [Option<Span<'a>>; 2],
);

impl Passed<'_> {
    pub(super) fn borrowing<T>(value: &T) -> Self {
        Self::Borrowed(std::ptr::from_ref(value).cast())
    }

    /// Valid until `self` is moved.
    #[inline]
    pub(super) fn bytes(&self) -> *const c_void {
        match self {
            Self::Borrowed(bytes) | Self::Rows { bytes, .. } => *bytes,
            Self::Converted(words) => words.as_ptr().cast(),
            Self::Large(bytes) => bytes.as_ptr().cast(),
            Self::Buffer { address, .. } => std::ptr::from_ref(address).cast(),
            Self::Arena(argument) => argument.bytes(),
        }
    }
}

// SAFETY: the bytes are the value's device form, and one with rows fits no parameter.
unsafe impl<T: DeviceLayout + Copy> Argument for T {
    fn __offer(&self) -> Result<Offer<'_>> {
        Ok(Offer::of_value::<T>())
    }

    fn __pass<'a>(&'a mut self, _: &'a Arc<CudaStream>, _: Passing) -> Result<Passed<'a>> {
        if T::SHAPE.verbatim && T::SHAPE.size > 0 {
            return Ok(Passed::borrowing(self));
        }
        let mut writer: Writer<'_> =
            Writer::new(schema_of::<T>()?, std::iter::empty(), 0, 0, false);
        let mut write = |bytes: &mut [u8]| {
            // SAFETY: the bytes are borrowed mutably, and not touched until the cursor is done with.
            let cursor: WriteCursor<'_> =
                unsafe { WriteCursor::new(bytes.as_mut_ptr(), bytes.len(), 0) };
            self.layout_write(cursor, &mut writer);
        };
        let mut words: [u64; 32] = [0; 32];
        if T::SHAPE.size <= size_of_val(&words) {
            write(bytemuck::bytes_of_mut(&mut words));
            return Ok(Passed::Converted(words));
        }
        let mut bytes: Vec<u8> = vec![0; T::SHAPE.size];
        write(&mut bytes);
        Ok(Passed::Large(bytes))
    }
}

/// All the arguments of [`Kernel::launch`](crate::Kernel::launch): a tuple of up to 32
/// [`KernelArg`]s, or one reference alone. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of a kernel's arguments",
    note = "give a tuple of up to 32, such as `(&mut arena, 3u32)`, `(3u32,)` or `()`, or one reference to an arena, buffer or traversal that a GPU can see"
)]
pub trait KernelArgs: Arguments {}

/// What seals [`KernelArgs`].
pub trait Arguments {
    fn __give(self, taker: impl Taker) -> Result<()>;
}

/// Takes the arguments as an array, so that all it keeps for them fits on the stack.
pub trait Taker {
    fn take<const N: usize>(self, arguments: [&mut dyn Argument; N]) -> Result<()>;
}

macro_rules! lone_references {
    ($($reference:ty),+) => {$(
        impl<'r, A> KernelArgs for $reference where $reference: KernelArg {}
        impl<'r, A> Arguments for $reference where $reference: KernelArg {
            fn __give(mut self, taker: impl Taker) -> Result<()> {
                taker.take([&mut self])
            }
        }
    )+};
}
lone_references!(&'r A, &'r mut A);

macro_rules! tuples {
    ($($name:ident)*) => {
        impl<$($name: KernelArg),*> KernelArgs for ($($name,)*) {}
        impl<$($name: KernelArg),*> Arguments for ($($name,)*) {
            #[allow(non_snake_case, reason = "each item is named after its type")]
            fn __give(self, taker: impl Taker) -> Result<()> {
                let ($(mut $name,)*) = self;
                taker.take([$(&mut $name),*])
            }
        }
        tuples!(@shorter $($name)*);
    };
    (@shorter) => {};
    (@shorter $first:ident $($rest:ident)*) => { tuples!($($rest)*); };
}
tuples!(A B C D E F G H I J K L M N O P Q R S T U V W X Y Z A1 B1 C1 D1 E1 F1);
