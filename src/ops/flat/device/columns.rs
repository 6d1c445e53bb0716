//! Describes a value by arrays that are on the GPU.

use std::fmt;
use std::marker::PhantomData;

use cudarc::driver::DevicePtr;

use super::build::build;
use super::given::{Entry, Given, sort_by_pool};
use crate::arena::Arena;
use crate::error::Result;
use crate::layout::path::Path;
use crate::layout::types::sequence::Sequence;
use crate::layout::{DeviceLayout, schema_of};
use crate::memory::GpuMemory;
use crate::sources::columns::Length;

/// A `T` described by device buffers, as [`Columns`](crate::Columns) describes one by slices. Pass it
/// to [`Arena::from_device_columns`].
///
/// ```no_run
/// use cunest::{Arena, Device, DeviceLayout, flat::DeviceColumns, path};
///
/// #[derive(DeviceLayout)]
/// struct A { id: u32, b: Vec<f32> }
///
/// let stream = cunest::open_gpu(0)?.default_stream();
/// let (ids, offsets) = (stream.clone_htod(&[7u32, 8])?, stream.clone_htod(&[0i64, 1, 3])?);
/// let values = stream.clone_htod(&[0.5f32, 1.5, 2.5])?;
/// let columns = DeviceColumns::<Vec<A>>::new()
///     .field(path!(A.id), &ids)
///     .offsets(path!(A.b), &offsets)
///     .values(path!(A.b), &values);
/// let arena = Arena::from_device_columns(Device::new(&stream)?, &columns)?;
/// assert_eq!(arena.to_host()?[1].b, [1.5, 2.5]);
/// # Ok::<(), cunest::Error>(())
/// ```
///
/// Each array has one entry for each element of the pool that owns the field, and what is not given
/// is zero. No method here waits or fails.
#[must_use]
pub struct DeviceColumns<'v, T> {
    entries: Vec<Entry<'v>>,
    root: PhantomData<fn(T) -> T>,
}

impl<'v, T: DeviceLayout> DeviceColumns<'v, T> {
    /// Nothing given yet.
    pub fn new() -> Self {
        Self { entries: Vec::new(), root: PhantomData }
    }

    /// Where each row at `path` starts, and then where the last ends. They need not start at 0. The
    /// root's own rows need none.
    pub fn offsets<F: Sequence, L: Length>(
        self,
        path: Path<T::Element, F>,
        offsets: &'v impl DevicePtr<L>,
    ) -> Self {
        self.with(path, Given::offsets::<L>(), offsets)
    }

    /// The elements of all the rows at `path`, end to end. For a `String` they are its bytes.
    pub fn values<F: Sequence>(
        self,
        path: Path<T::Element, F>,
        values: &'v impl DevicePtr<F::Item>,
    ) -> Self {
        self.with(path, Given::values::<F::Item>(), values)
    }

    /// One value for each element, of a field that holds no rows.
    pub fn field<F: DeviceLayout>(
        self,
        path: Path<T::Element, F>,
        values: &'v impl DevicePtr<F>,
    ) -> Self {
        self.with(path, Given::field::<F>(), values)
    }

    fn with<F, E: 'static>(
        mut self,
        path: Path<T::Element, F>,
        given: Given,
        buffer: &'v dyn DevicePtr<E>,
    ) -> Self {
        self.entries.push(Entry { steps: path.steps, given, array: Box::new(buffer) });
        self
    }
}

impl<T: DeviceLayout, M: GpuMemory> Arena<T, M> {
    /// Copies `columns` into a new arena on the handle's stream, with no trip through the host. It
    /// waits for that, to learn whether the offsets were right.
    ///
    /// The values are treated as a kernel's output: the host checks text, `bool`s and the like before
    /// it reads them. The arena has no guards.
    ///
    /// # Errors
    /// [`Lengths`](crate::Error::Lengths) for offsets that fall, are negative or pass the values, or
    /// for arrays whose counts differ; [`RowTooLong`](crate::Error::RowTooLong);
    /// [`Path`](crate::Error::Path) for [a field that takes no such column](crate::flat#flat-data-on-the-gpu);
    /// a buffer of another context; too little memory; NVRTC is missing; or the stream is capturing.
    pub fn from_device_columns(memory: M, columns: &DeviceColumns<'_, T>) -> Result<Self> {
        let schema = schema_of::<T>()?;
        let (raw, _) =
            build(memory.__heap(), schema, &sort_by_pool(schema, &columns.entries)?, None)?;
        Ok(Self::from_raw(raw, memory))
    }
}

impl<T: DeviceLayout> Default for DeviceColumns<'_, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: DeviceLayout> fmt::Debug for DeviceColumns<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DeviceColumns<{}>({} given)", T::layout_name(), self.entries.len())
    }
}
