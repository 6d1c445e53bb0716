//! CSR arrays on the GPU, as rows to work on where they lie.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use cudarc::driver::DevicePtr;

use super::build::build;
use super::given::{Entry, Given, sort_by_pool};
use crate::arena::{Lent, RawArena};
use crate::error::Result;
use crate::gpu::{DeviceArray, Scope, Span};
use crate::launch::Traversal;
use crate::layout::{DeviceLayout, schema_of};
use crate::memory::GpuMemory;
use crate::ops::jagged::Workspace;
use crate::ops::rows::{RowWorkspace, Rows};
use crate::schema::Step;
use crate::sources::columns::Length;

/// The path and the pool of the inner rows of a `Vec<Vec<E>>`.
const STEPS: &[Step] = &[Step::Inner];
const POOL: usize = 2;

/// Offsets and values in device buffers, as rows for [row operations](crate::rows) and traversals.
///
/// The values are borrowed, and never copied. The offsets are checked once, and kept as 16 bytes for
/// each row. A [`Graph`](crate::jagged::Graph) cannot hold this, and it stays on the thread that made it.
///
/// ```no_run
/// use cunest::{Device, Scratch, flat::DeviceCsr};
///
/// let stream = cunest::open_gpu(0)?.default_stream();
/// let (offsets, values) = (stream.clone_htod(&[0i32, 1, 3])?, stream.clone_htod(&[0.5f32, 1.5, 2.5])?);
/// let device = Device::new(&stream)?;
/// let csr = DeviceCsr::new(device.clone(), &offsets, &values)?;
/// assert_eq!(csr.rows(&Scratch::new(device))?.sum()?.to_host()?, [0.5, 4.0]);
/// # Ok::<(), cunest::Error>(())
/// ```
pub struct DeviceCsr<'v, E, M> {
    /// A `Vec<Vec<E>>` whose inner rows lie in `values`, so the host must never read it.
    descriptors: RawArena,
    values: Spanned<'v>,
    rows: usize,
    memory: M,
    element: PhantomData<&'v [E]>,
}

/// The part of an array that some rows span.
struct Spanned<'v> {
    array: Box<dyn DeviceArray + 'v>,
    elements: Range<usize>,
    stride: usize,
}

impl DeviceArray for Spanned<'_> {
    fn count(&self) -> usize {
        self.elements.len()
    }

    fn lend<'s>(&'s self, scope: Scope<'s>) -> Result<Span<'s>> {
        Ok(self
            .array
            .lend(scope)?
            .part(self.elements.start * self.stride..self.elements.end * self.stride))
    }
}

impl<'v, E: DeviceLayout, M: GpuMemory> DeviceCsr<'v, E, M> {
    /// Checks `offsets` on the stream of `memory`, and waits for that. They say where each row starts
    /// and then where the last ends, and need not start at 0. Results will be in `memory` too.
    ///
    /// # Errors
    /// As for [`Arena::from_device_columns`](crate::Arena::from_device_columns).
    pub fn new<L: Length>(
        memory: M,
        offsets: &impl DevicePtr<L>,
        values: &'v impl DevicePtr<E>,
    ) -> Result<Self> {
        let (offsets, values): (&dyn DevicePtr<L>, &'v dyn DevicePtr<E>) = (offsets, values);
        let entries: [Entry<'_>; 2] = [
            Entry { steps: STEPS, given: Given::offsets::<L>(), array: Box::new(offsets) },
            Entry { steps: STEPS, given: Given::values::<E>(), array: Box::new(values) },
        ];
        let schema = schema_of::<Vec<Vec<E>>>()?;
        let (descriptors, spans) =
            build(memory.__heap(), schema, &sort_by_pool(schema, &entries)?, Some(POOL))?;
        let elements: Range<usize> = spans[POOL].clone();
        descriptors.flat_len_or(POOL, || Ok(elements.len()))?;
        let values = Spanned { array: Box::new(values), elements, stride: size_of::<E>() };
        Ok(Self { descriptors, values, rows: spans[1].len(), memory, element: PhantomData })
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.rows
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    /// The rows, to sum, sort, filter and so on, as from [`Arena::rows`](crate::Arena::rows). It does
    /// no work yet.
    ///
    /// # Errors
    /// As for `Arena::rows`.
    pub fn rows<'a>(&'a self, workspace: &'a impl RowWorkspace) -> Result<Rows<'a, E, M>> {
        Rows::outside((&self.descriptors, STEPS, &self.values), &self.memory, workspace)
    }

    /// The argument for a kernel's `cunest::Traversal<const E>`, as from
    /// [`Arena::traverse`](crate::Arena::traverse). It does not wait.
    ///
    /// # Errors
    /// As for `Arena::traverse`.
    pub fn traverse<'a>(&'a self, workspace: &'a impl Workspace) -> Result<Traversal<'a>> {
        self.traversal(None, workspace)
    }

    /// The same for the rows whose numbers are in `rows` alone, as from
    /// [`Arena::traverse_rows`](crate::Arena::traverse_rows).
    ///
    /// # Errors
    /// As for `Arena::traverse`.
    pub fn traverse_rows<'a>(
        &'a self,
        rows: &'a impl DevicePtr<u32>,
        workspace: &'a impl Workspace,
    ) -> Result<Traversal<'a>> {
        self.traversal(Some(rows), workspace)
    }

    fn traversal<'a>(
        &'a self,
        picks: Option<&'a dyn DevicePtr<u32>>,
        workspace: &'a impl Workspace,
    ) -> Result<Traversal<'a>> {
        let scope: Scope<'a> = workspace.__scope()?;
        let mut lent: Lent<'a> = self.descriptors.lend(scope)?;
        lent.pools = lent.pools.with_outside(POOL, self.values.lend(scope)?);
        let mut traversal: Traversal<'a> = Traversal::new(&lent, lent.pools.level(POOL)?, picks)?;
        traversal.values = Some(&self.values);
        Ok(traversal)
    }
}

impl<E: DeviceLayout, M> fmt::Debug for DeviceCsr<'_, E, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "DeviceCsr<{}>({} rows of {} values)",
            E::layout_name(),
            self.rows,
            self.values.count()
        )
    }
}
