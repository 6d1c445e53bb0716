//! Builds an arena from flat arrays: lengths, offsets and values, iterators and closures.

mod data;
mod fill;
mod given;
mod offsets;
mod resolve;
pub(crate) mod tree;

use std::fmt;
use std::marker::PhantomData;

pub use offsets::Length;
pub(crate) use offsets::integer_of;

use crate::build::{PlannedValue, Planning, Source};
use crate::error::Result;
use crate::layout::path::Path;
use crate::layout::types::sequence::Sequence;
use crate::layout::{DeviceLayout, schema_of};
use data::Array;
use fill::Closure;
use given::{Entry, Given};
use offsets::Offsets;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/flat-data.md")]
struct Manual;

/// A `T` described one field path at a time, with no nested `Vec`s. Build an arena from it.
///
/// What is not given is zero: numbers are 0, options `None` and rows empty. A pool with lengths and
/// no values is filled where it lives, so nothing is uploaded for it.
///
/// ```
/// use cunest::{Arena, Columns, DeviceLayout, Host, path};
///
/// let zeroed = Columns::<Vec<Vec<i32>>>::new().lengths(path!([]), &[2, 0, 3]);
/// assert_eq!(Arena::build(Host::new(), &zeroed)?.to_host()?, [vec![0, 0], vec![], vec![0, 0, 0]]);
///
/// #[derive(DeviceLayout, Debug, PartialEq)]
/// struct A { id: u32, b: Vec<f32> }
///
/// let csr = Columns::<Vec<A>>::new()
///     .field(path!(A.id), &[7, 8])
///     .offsets(path!(A.b), &[0u32, 1, 3])
///     .values(path!(A.b), &[0.5, 1.5, 2.5]);
/// assert_eq!(Arena::build(Host::new(), &csr)?.to_host()?[1], A { id: 8, b: vec![1.5, 2.5] });
/// # Ok::<(), cunest::Error>(())
/// ```
///
/// Each array has one entry for each element of the pool that owns the field, in row order. A root
/// `Vec` takes its length from them. Paths cannot lead through an `Option`, an enum, an array or a
/// `Box`; give [`values`](Self::values) for the pool above instead. What is given for a field is
/// stored as it is: that field's own [`Adapter`](crate::Adapter) does not run.
///
/// No method here waits or fails. Mistakes are reported by the build, before anything is allocated,
/// as [`Error::Lengths`](crate::Error::Lengths), [`Error::Path`](crate::Error::Path),
/// [`Error::RowTooLong`](crate::Error::RowTooLong) or [`Error::SizeOverflow`](crate::Error::SizeOverflow).
#[must_use]
pub struct Columns<'v, T> {
    entries: Vec<Entry<'v>>,
    root: PhantomData<fn(T) -> T>,
}

impl<'v, T: DeviceLayout> Columns<'v, T> {
    /// Nothing given yet.
    pub fn new() -> Self {
        Self { entries: Vec::new(), root: PhantomData }
    }

    /// The length of each row at `path`. What is given for their elements must add up exactly.
    pub fn lengths<F: Sequence, L: Length>(self, path: Path<T::Element, F>, lengths: &[L]) -> Self {
        self.with(path, Given::Offsets(Offsets::from_lengths(lengths)))
    }

    /// Where each row at `path` starts, and then where the last ends, as in CSR and Arrow. They need
    /// not start at 0, and only the elements that they span are read.
    pub fn offsets<F: Sequence, L: Length>(
        self,
        path: Path<T::Element, F>,
        offsets: &'v [L],
    ) -> Self {
        self.with(path, Given::Offsets(Offsets::borrowed(offsets)))
    }

    /// The elements of all the rows at `path`, end to end. For a `String` they are its bytes,
    /// and each row must be UTF-8.
    pub fn values<F: Sequence>(self, path: Path<T::Element, F>, values: &'v [F::Item]) -> Self {
        self.with(path, Given::Values(Box::new(Array::Borrowed(values))))
    }

    /// The rows at `path`, from an iterator of iterators. They are run now, on this thread, and
    /// gathered into one array of lengths and one of values.
    ///
    /// ```
    /// # use cunest::{Arena, Columns, Host, path};
    /// let ranges = Columns::<Vec<Vec<u32>>>::new().rows(path!([]), (0..3).map(|row| 0..row));
    /// assert_eq!(Arena::build(Host::new(), &ranges)?.to_host()?, [vec![], vec![0], vec![0, 1]]);
    /// # Ok::<(), cunest::Error>(())
    /// ```
    pub fn rows<F: Sequence>(
        self,
        path: Path<T::Element, F>,
        rows: impl IntoIterator<Item: IntoIterator<Item = F::Item>>,
    ) -> Self {
        let mut values: Vec<F::Item> = Vec::new();
        let ends = rows.into_iter().map(|row| {
            values.extend(row);
            values.len() as u64
        });
        let offsets = Offsets::from_sums(std::iter::once(0).chain(ends).collect());
        self.with(path, Given::Offsets(offsets))
            .with(path, Given::Values(Box::new(Array::Owned(values))))
    }

    /// Has `fill` write the rows at `path`, whose [`lengths`](Self::lengths) or
    /// [`offsets`](Self::offsets) must be given too. It gets a row's number, and its elements at
    /// their defaults. They must hold no rows of their own, and must not be text.
    ///
    /// Each build calls it once for each row that is not empty, on any thread and in any order,
    /// after the arena is allocated. Rows pass through one small buffer for each thread; only those
    /// above 96 KiB are filled first, and kept on the host until the build ends. It may use rayon.
    ///
    /// ```
    /// # use cunest::{Arena, Columns, Host, path};
    /// let numbered = Columns::<Vec<Vec<usize>>>::new()
    ///     .lengths(path!([]), &[2, 0, 1])
    ///     .rows_with(path!([]), |row, elements| elements.fill(row));
    /// assert_eq!(Arena::build(Host::new(), &numbered)?.to_host()?, [vec![0, 0], vec![], vec![2]]);
    /// # Ok::<(), cunest::Error>(())
    /// ```
    pub fn rows_with<F: Sequence<Item: Default>>(
        self,
        path: Path<T::Element, F>,
        fill: impl Fn(usize, &mut [F::Item]) + Send + Sync + 'v,
    ) -> Self {
        self.with(path, Given::Fill(Box::new(Closure(fill, PhantomData))))
    }

    /// One value for each element, of a field that holds no rows.
    pub fn field<F: DeviceLayout>(self, path: Path<T::Element, F>, values: &'v [F]) -> Self {
        self.with(path, Given::Field(Box::new(Array::Borrowed(values))))
    }

    /// Makes the pool at `path` large enough for `elements` in all, for rows that kernels make.
    pub fn capacity<F>(self, path: Path<T::Element, F>, elements: usize) -> Self {
        self.with(path, Given::Capacity(elements))
    }

    fn with<F>(mut self, path: Path<T::Element, F>, given: Given<'v>) -> Self {
        self.entries.push(Entry { steps: path.steps.to_vec(), given });
        self
    }
}

impl<T: DeviceLayout> Source for Columns<'_, T> {
    type Root = T;

    fn __plan(&self, planning: Planning<'_>) -> Result<PlannedValue<'_>> {
        resolve::plan(schema_of::<T>()?, &self.entries, planning.guard_bytes)
    }

    fn __can_write_ahead(&self) -> bool {
        false
    }
}

impl<T: DeviceLayout> Default for Columns<'_, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: DeviceLayout> fmt::Debug for Columns<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Columns<{}>({} given)", T::layout_name(), self.entries.len())
    }
}
