//! The public operations, each as the work for a GPU beside that for the host.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};

use rayon::prelude::*;

use super::number::{Float, Integer, Number, bits_of, keys_in};
use super::on_gpu::Request;
use super::on_host::{Line, Made, with_lines};
use super::output::{NewArena, Output};
use super::source::{RowWorkspace, Source};
use crate::arena::{Arena, RawArena};
use crate::error::Result;
use crate::gpu::{DeviceArray, Reduction, RowWork};
use crate::layout::path::Path;
use crate::layout::{DeviceLayout, schema_of};
use crate::memory::Memory;
use crate::schema::{Scalar, Step};

/// The direction of a sort.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    /// The least number first, and NaN last.
    Ascending,
    /// NaN first, and the least number last.
    Descending,
}

/// The rows of one path, with a `V` in each of their elements, from [`Arena::rows`].
///
/// Each operation gives an arena in memory `M`. On a GPU it queues its kernels on the workspace's
/// stream and does not wait, unless it says so. See [the manual](crate::rows) for the results, and
/// for the [errors](crate::rows#errors) that all of them share.
#[must_use]
pub struct Rows<'a, V, M, O = NewArena> {
    source: Source<'a>,
    memory: &'a M,
    workspace: &'a dyn RowWorkspace,
    output: O,
    value: PhantomData<fn() -> V>,
}

impl<T: DeviceLayout, M: Memory> Arena<T, M> {
    /// The rows at `path`, to sum, sort, filter and so on, with no kernel to write. If the path ends at
    /// a field, they are the rows that hold it, and operations look at that field. It does no work yet.
    ///
    /// # Errors
    /// The path leads to neither, or into a recursive type; or the arena has no value.
    pub fn rows<'a, F: DeviceLayout>(
        &'a self,
        path: Path<T::Element, F>,
        workspace: &'a impl RowWorkspace,
    ) -> Result<Rows<'a, F::Element, M>> {
        let (source, memory) = (Source::new(&self.raw, path.steps)?, self.memory());
        Ok(Rows { source, memory, workspace, output: NewArena, value: PhantomData })
    }
}

impl<'a, V, M> Rows<'a, V, M> {
    /// The rows at `steps` in an arena on a GPU, which lie in `values`.
    pub(crate) fn outside(
        (arena, steps, values): (&'a RawArena, &'static [Step], &'a dyn DeviceArray),
        memory: &'a M,
        workspace: &'a dyn RowWorkspace,
    ) -> Result<Self> {
        let mut source: Source<'a> = Source::new(arena, steps)?;
        source.outside = Some(values);
        Ok(Self { source, memory, workspace, output: NewArena, value: PhantomData })
    }

    /// Makes the next operation replace the value of `result`, and return `()`. Once that arena is
    /// large enough, the operation allocates nothing on a GPU, and can be captured in a graph.
    pub fn write_to<U>(self, result: &mut Arena<U, M>) -> Rows<'a, V, M, &mut Arena<U, M>> {
        let Self { source, memory, workspace, value, .. } = self;
        Rows { source, memory, workspace, output: result, value }
    }
}

impl<'a, V, M: Memory, O> Rows<'a, V, M, O> {
    fn run<U: DeviceLayout>(
        self,
        (work, number, other): (RowWork, Option<Scalar>, Option<Source<'_>>),
        on_host: impl FnOnce(&[Line<'_>], &mut Arena<U, M>) -> Result<()>,
    ) -> Result<O::Value>
    where
        O: Output<U, M>,
    {
        let Self { source, memory, workspace, output, .. } = self;
        output.__fill(memory, |result| match source.scope(workspace)? {
            Some(scope) => Request { work, number, source, other }.run(
                scope,
                &mut result.raw,
                schema_of::<U>()?,
            ),
            None => with_lines(source, |lines| on_host(lines, result)),
        })
    }

    /// The length of each row.
    pub fn count(self) -> Result<O::Value>
    where
        O: Output<Vec<u32>, M>,
    {
        self.run((RowWork::Count, None, None), |lines, result| {
            result.rebuild(&Vec::from_iter(lines.iter().map(|line| line.len as u32)))
        })
    }

    /// The elements of each row for which `mask`, whose rows have the same lengths, is true.
    pub fn filter_by<E: DeviceLayout>(self, mask: Rows<'_, bool, M>) -> Result<O::Value>
    where
        O: Output<Vec<Vec<E>>, M>,
    {
        self.source.expect_elements::<E>()?;
        mask.source.expect_values::<bool>()?;
        self.run((RowWork::Mask, None, Some(mask.source)), |lines, result| {
            with_lines(mask.source, |masks| Made::masked(lines, masks)?.copy_to(result))
        })
    }

    /// The rows whose numbers are in `indices`, in that order. A number may repeat. Outside a graph
    /// it waits, to learn how much room they need.
    pub fn take_rows<E: DeviceLayout>(self, indices: &Arena<Vec<u32>, M>) -> Result<O::Value>
    where
        O: Output<Vec<Vec<E>>, M>,
    {
        self.source.expect_elements::<E>()?;
        let (source, indices) = (self.source, Source::new(&indices.raw, &[])?);
        self.run((RowWork::Take, None, Some(indices)), |lines, result| {
            with_lines(indices, |indices| Made::taken(source, lines, indices[0])?.copy_to(result))
        })
    }

    /// The way back from [`pad`](Self::pad): each row of `dense`, which has `width` values for each
    /// of these rows, cut to the length of its row here. A row that `pad` cut stays at `width`.
    pub fn unpad<N: Number>(self, dense: &Arena<Vec<N>, M>, width: usize) -> Result<O::Value>
    where
        O: Output<Vec<Vec<N>>, M>,
    {
        self.source.expect_at_most(width as u64)?;
        let dense = Source::new(&dense.raw, &[])?;
        self.run((RowWork::Unpad(width), None, Some(dense)), |lines, result| {
            with_lines(dense, |dense| Made::unpadded(lines, dense[0], width)?.copy_to(result))
        })
    }
}

impl<N: Number, M: Memory, O> Rows<'_, N, M, O> {
    fn run_on_numbers<U: DeviceLayout>(
        self,
        work: RowWork,
        on_host: impl FnOnce(&[Line<'_>], &mut Arena<U, M>) -> Result<()>,
    ) -> Result<O::Value>
    where
        O: Output<U, M>,
    {
        self.source.expect_values::<N>()?;
        self.run((work, Some(N::SCALAR), None), on_host)
    }

    fn reduce<R: Number>(
        self,
        reduction: Reduction,
        reduce: impl Fn(Line<'_>) -> R + Sync,
    ) -> Result<O::Value>
    where
        O: Output<Vec<R>, M>,
    {
        self.run_on_numbers(RowWork::Reduce(reduction), |lines, result| {
            result.rebuild(&lines.par_iter().map(|&line| reduce(line)).collect::<Vec<R>>())
        })
    }

    fn first(self, descends: bool) -> Result<O::Value>
    where
        O: Output<Vec<N>, M>,
    {
        let empty: N = N::ENDS[usize::from(!descends)];
        let reduction = Reduction::First { descends, empty: bits_of(empty) };
        self.reduce(reduction, |line| line.first(descends).unwrap_or(empty))
    }

    fn place_of_first(self, descends: bool) -> Result<O::Value>
    where
        O: Output<Vec<u32>, M>,
    {
        let reduction = Reduction::PlaceOfFirst { descends };
        self.reduce(reduction, |line| line.place_of_first::<N>(descends).unwrap_or(u32::MAX))
    }

    fn first_elements<E: DeviceLayout>(self, descends: bool, most: usize) -> Result<O::Value>
    where
        O: Output<Vec<Vec<E>>, M>,
    {
        self.source.expect_elements::<E>()?;
        self.run_on_numbers(
            RowWork::Sort { descends, most, gives_places: false },
            |lines, result| {
                Made::of(lines, |line| line.sorted_elements::<N>(descends, most)).copy_to(result)
            },
        )
    }

    /// The sum of each row. Integers wrap, and an empty row gives 0.
    pub fn sum(self) -> Result<O::Value>
    where
        O: Output<Vec<N::Sum>, M>,
    {
        self.reduce(Reduction::Sum, |line| line.sum::<N>())
    }

    /// The mean of each row. An empty one gives NaN.
    pub fn mean(self) -> Result<O::Value>
    where
        O: Output<Vec<N::Mean>, M>,
    {
        self.reduce(Reduction::Mean, |line| line.mean::<N>())
    }

    /// The least number of each row. An empty one gives the type's greatest, which for a float is infinity.
    pub fn min(self) -> Result<O::Value>
    where
        O: Output<Vec<N>, M>,
    {
        self.first(false)
    }

    /// The greatest number of each row, or NaN if it has one. An empty one gives the type's least.
    pub fn max(self) -> Result<O::Value>
    where
        O: Output<Vec<N>, M>,
    {
        self.first(true)
    }

    /// The first place of each row's [`min`](Self::min). An empty row gives `u32::MAX`.
    pub fn argmin(self) -> Result<O::Value>
    where
        O: Output<Vec<u32>, M>,
    {
        self.place_of_first(false)
    }

    /// The first place of each row's [`max`](Self::max). An empty row gives `u32::MAX`.
    pub fn argmax(self) -> Result<O::Value>
    where
        O: Output<Vec<u32>, M>,
    {
        self.place_of_first(true)
    }

    /// For each number, its sum with those before it in its row.
    pub fn running_sum(self) -> Result<O::Value>
    where
        O: Output<Vec<Vec<N::Sum>>, M>,
    {
        self.run_on_numbers(RowWork::RunningSum, |lines, result| {
            Made::of(lines, |line| line.running_sum::<N>()).store(result)
        })
    }

    /// For each number, e to its power, divided by the sum of those over its row.
    pub fn softmax(self) -> Result<O::Value>
    where
        N: Float,
        O: Output<Vec<Vec<N>>, M>,
    {
        self.run_on_numbers(RowWork::Softmax, |lines, result| {
            Made::of(lines, |line| line.softmax::<N>()).store(result)
        })
    }

    /// The elements of each row in the order of their numbers. Equal ones keep their order.
    pub fn sort<E: DeviceLayout>(self, order: Order) -> Result<O::Value>
    where
        O: Output<Vec<Vec<E>>, M>,
    {
        self.first_elements(order == Order::Descending, usize::MAX)
    }

    /// For each row, the places of its elements in the order that [`sort`](Self::sort) would give.
    pub fn argsort(self, order: Order) -> Result<O::Value>
    where
        O: Output<Vec<Vec<u32>>, M>,
    {
        let (descends, most): (bool, usize) = (order == Order::Descending, usize::MAX);
        self.run_on_numbers(
            RowWork::Sort { descends, most, gives_places: true },
            |lines, result| Made::of(lines, |line| line.sorted::<N>(descends, most)).store(result),
        )
    }

    /// The first `k` elements of each row's descending [`sort`](Self::sort), or all if it has fewer.
    pub fn top_k<E: DeviceLayout>(self, k: usize) -> Result<O::Value>
    where
        O: Output<Vec<Vec<E>>, M>,
    {
        self.first_elements(true, k)
    }

    /// The first `k` elements of each row's ascending [`sort`](Self::sort), or all if it has fewer.
    pub fn bottom_k<E: DeviceLayout>(self, k: usize) -> Result<O::Value>
    where
        O: Output<Vec<Vec<E>>, M>,
    {
        self.first_elements(false, k)
    }

    /// The elements of each row whose number `range` [contains](RangeBounds::contains), in their order.
    pub fn filter<E: DeviceLayout>(self, range: impl RangeBounds<N>) -> Result<O::Value>
    where
        O: Output<Vec<Vec<E>>, M>,
    {
        self.source.expect_elements::<E>()?;
        let range: (Bound<N>, Bound<N>) =
            (range.start_bound().cloned(), range.end_bound().cloned());
        self.run_on_numbers(RowWork::Filter(keys_in(&range)), |lines, result| {
            Made::of(lines, |line| line.within(range)).copy_to(result)
        })
    }

    /// `row_count` rows, each with the elements whose number is that row's, in their order. The source
    /// must be one row, as that of a `Vec` at the root is.
    pub fn group<E: DeviceLayout>(self, row_count: usize) -> Result<O::Value>
    where
        N: Integer,
        O: Output<Vec<Vec<E>>, M>,
    {
        self.source.expect_elements::<E>()?;
        self.source.expect_one_row()?;
        self.source.expect_at_most(row_count as u64)?;
        self.run_on_numbers(RowWork::Group(row_count), |lines, result| {
            Made::grouped::<N>(lines[0], row_count)?.copy_to(result)
        })
    }

    /// A matrix with `width` numbers for each row, row after row. A shorter row is followed by `fill`,
    /// and a longer one is cut.
    pub fn pad(self, width: usize, fill: N) -> Result<O::Value>
    where
        O: Output<Vec<N>, M>,
    {
        let source: Source<'_> = self.source;
        source.expect_at_most(width as u64)?;
        self.run_on_numbers(RowWork::Pad { width, fill: bits_of(fill) }, |lines, result| {
            source.expect_at_most((lines.len() * width) as u64)?;
            let padded = lines
                .par_iter()
                .flat_map_iter(|line| line.numbers().chain(std::iter::repeat(fill)).take(width));
            result.rebuild(&padded.collect::<Vec<N>>())
        })
    }
}

impl<V, M> Copy for Rows<'_, V, M> {}
impl<V, M> Clone for Rows<'_, V, M> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<V, M, O> fmt::Debug for Rows<'_, V, M, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Rows({})", self.source.path())
    }
}
