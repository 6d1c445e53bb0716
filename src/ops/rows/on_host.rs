//! Row operations in plain Rust, which also define what the kernels must give.

use std::ops::RangeBounds;

use rayon::prelude::*;

use super::number::{Number, Total, key_of, whole_key_of, widened};
use super::source::Source;
use crate::arena::Arena;
use crate::error::Result;
use crate::layout::DeviceLayout;
use crate::layout::pass::{ArenaBytes, ReadCursor, Row};
use crate::memory::Memory;
use crate::path;
use crate::schema::Route;
use crate::sources::columns::Columns;
use crate::validate::RowFault;

/// A longer row is sorted on every thread.
const LONG_ROW: usize = 1 << 16;

/// The elements of one row.
#[derive(Clone, Copy, Debug)]
pub(super) struct Line<'a> {
    first: ReadCursor<'a>,
    pub len: usize,
    stride: usize,
    /// Of the value that the path names, in each element.
    offset: usize,
}

impl<'a> Line<'a> {
    pub fn element(self, place: usize) -> ReadCursor<'a> {
        self.first.after(place * self.stride)
    }

    pub fn elements(self) -> impl Iterator<Item = ReadCursor<'a>> {
        (0..self.len).map(move |place| self.element(place))
    }

    pub fn numbers<N: Number>(self) -> impl Iterator<Item = N> {
        self.elements().map(move |element| element.after(self.offset).get())
    }

    pub fn sum<N: Number>(self) -> N::Sum {
        self.numbers::<N>().fold(Total::default(), Total::plus).get()
    }

    pub fn mean<N: Number>(self) -> N::Mean {
        let sum: f64 = self.numbers::<N>().fold(0.0, |sum, number| sum + number.__to_f64());
        N::Mean::__from_f64(sum / self.len as f64)
    }

    pub fn running_sum<N: Number>(self) -> impl Iterator<Item = N::Sum> {
        self.numbers::<N>().scan(Total::default(), |total, number| {
            *total = total.plus(number);
            Some(total.get())
        })
    }

    pub fn softmax<N: Number>(self) -> impl Iterator<Item = N> {
        let values = move || self.numbers::<N>().map(N::__to_f64);
        let greatest: f64 = values().fold(f64::NEG_INFINITY, f64::max);
        let sum: f64 = values().map(|value| (value - greatest).exp()).sum();
        values().map(move |value| N::__from_f64((value - greatest).exp() / sum))
    }

    /// Each number's key and place, which sort as the elements are to.
    fn items<N: Number>(
        self,
        descends: bool,
        key: impl Fn(N) -> u128,
    ) -> impl Iterator<Item = (u128, u32)> {
        let flip: u128 = if descends { u128::MAX } else { 0 };
        self.numbers::<N>().map(move |number| key(number) ^ flip).zip(0..)
    }

    pub fn place_of_first<N: Number>(self, descends: bool) -> Option<u32> {
        self.items(descends, key_of::<N>).min().map(|(_, place)| place)
    }

    pub fn first<N: Number>(self, descends: bool) -> Option<N> {
        Some(self.element(self.place_of_first::<N>(descends)? as usize).after(self.offset).get())
    }

    /// The places of the first `most` elements, once sorted.
    pub fn sorted<N: Number>(self, descends: bool, most: usize) -> impl Iterator<Item = u32> {
        first_places(self.items(descends, key_of::<N>).collect(), most)
    }

    /// The first `most` elements, once sorted.
    pub fn sorted_elements<N: Number>(
        self,
        descends: bool,
        most: usize,
    ) -> impl Iterator<Item = ReadCursor<'a>> {
        let is_plain: bool = self.stride == size_of::<N>();
        let key = |number: N| if is_plain { whole_key_of(number) } else { key_of(number) };
        let places = first_places(self.items(descends, key).collect(), most);
        places.map(move |place| self.element(place as usize))
    }

    pub fn within<N: Number>(
        self,
        range: impl RangeBounds<N>,
    ) -> impl Iterator<Item = ReadCursor<'a>> {
        let pairs = self.elements().zip(self.numbers::<N>());
        pairs.filter_map(move |(element, number)| range.contains(&number).then_some(element))
    }
}

/// The places of the `most` least items, in order.
fn first_places(mut items: Vec<(u128, u32)>, most: usize) -> impl Iterator<Item = u32> {
    if most < items.len() {
        items.select_nth_unstable(most);
        items.truncate(most);
    }
    if items.len() > LONG_ROW {
        items.par_sort_unstable()
    } else {
        items.sort_unstable()
    }
    items.into_iter().map(|(_, place)| place)
}

/// Calls `work` with the rows of `source`, once its arena has been checked.
pub(super) fn with_lines<R>(
    source: Source<'_>,
    work: impl FnOnce(&[Line<'_>]) -> Result<R>,
) -> Result<R> {
    let (snapshot, schema) = (source.arena.snapshot()?, source.schema);
    let arena: &ArenaBytes = snapshot.bytes();
    let mut lines: Vec<Line<'_>> =
        vec![Line { first: arena.root(), len: 1, stride: schema.pools[0].stride, offset: 0 }];
    for pool in schema.chain(source.pool) {
        let (owner, stride): (usize, usize) = (schema.pools[pool].owner, schema.pools[pool].stride);
        let route: &Route = &Route::of(schema, owner, pool)
            .ok_or_else(|| source.refusal("no element holds such a row"))?;
        let rows_of = |owner: Line<'_>, place: usize, nth: usize| {
            let at: usize = owner.element(place).offset;
            let descriptor = route.find(arena.bytes(at, owner.stride), nth);
            let row =
                descriptor.map(|offset| arena.first_value(pool).after(at + offset).row(route.form));
            let (first, len) = row.map_or((arena.root(), 0), |Row { first, len, .. }| (first, len));
            Line { first, len, stride, offset: source.offset }
        };
        let below = lines.into_par_iter().flat_map_iter(|owner| {
            (0..owner.len * route.rows)
                .map(move |row| rows_of(owner, row / route.rows, row % route.rows))
        });
        lines = below.collect();
        source.expect_at_most(
            lines.iter().map(|line| line.len).sum::<usize>().max(lines.len()) as u64
        )?;
    }
    work(&lines)
}

/// What an operation makes of each row, end to end, and how many each row gave.
#[derive(Debug)]
pub(super) struct Made<V> {
    lengths: Vec<usize>,
    values: Vec<V>,
}

impl<V: Send> Made<V> {
    pub fn of<'r, R: Sync, I: Iterator<Item = V>>(
        rows: &'r [R],
        make: impl Fn(&'r R) -> I + Sync,
    ) -> Self {
        let empty = || Self { lengths: Vec::new(), values: Vec::new() };
        let add = |mut made: Self, row: &'r R| {
            let before: usize = made.values.len();
            made.values.extend(make(row));
            made.lengths.push(made.values.len() - before);
            made
        };
        let mut whole: Self = empty();
        for mut part in rows.par_iter().fold(empty, add).collect::<Vec<Self>>() {
            whole.lengths.append(&mut part.lengths);
            whole.values.append(&mut part.values);
        }
        whole
    }
}

impl<V: DeviceLayout> Made<V> {
    pub fn store(self, result: &mut Arena<Vec<Vec<V>>, impl Memory>) -> Result<()> {
        let rows: Columns<'_, Vec<Vec<V>>> = Columns::new().lengths(path!([]), &self.lengths);
        result.rebuild(&rows.values(path!([]), &self.values))
    }
}

impl<'a> Made<ReadCursor<'a>> {
    /// Stores the elements, which are `E`s, with all that they hold.
    pub fn copy_to<E: DeviceLayout>(
        self,
        result: &mut Arena<Vec<Vec<E>>, impl Memory>,
    ) -> Result<()> {
        let read = |at: ReadCursor<'a>| at.arena.reading::<E, _>(|| E::layout_read(at));
        let values = self.values.into_par_iter().map(read).collect::<Result<Vec<E>, _>>();
        Made { lengths: self.lengths, values: values.map_err(|error| *error)? }.store(result)
    }

    pub fn masked(lines: &[Line<'a>], masks: &[Line<'_>]) -> Result<Self> {
        let pairs: Vec<(Line<'a>, Line<'_>)> =
            lines.iter().copied().zip(masks.iter().copied()).collect();
        let differs: Option<usize> = pairs.iter().position(|(line, mask)| line.len != mask.len);
        if let Some(row) = differs.or((lines.len() != masks.len()).then_some(pairs.len())) {
            return Err(RowFault::Mask.at(row));
        }
        Ok(Self::of(&pairs, |&(line, mask)| {
            line.elements()
                .zip(mask.numbers::<u8>())
                .filter(|&(_, keeps)| keeps != 0)
                .map(|kept| kept.0)
        }))
    }

    pub fn taken(source: Source<'_>, lines: &[Line<'a>], indices: Line<'_>) -> Result<Self> {
        let line = |(position, index): (usize, u32)| {
            lines.get(index as usize).ok_or_else(|| RowFault::Index.at(position))
        };
        let taken: Vec<&Line<'a>> =
            indices.numbers::<u32>().enumerate().map(line).collect::<Result<_>>()?;
        source.expect_at_most(taken.iter().map(|line| line.len as u64).sum())?;
        Ok(Self::of(&taken, |line| line.elements()))
    }

    pub fn grouped<N: Number>(line: Line<'a>, groups: usize) -> Result<Self> {
        let mut lengths: Vec<usize> = vec![0; groups];
        for (position, key) in line.numbers::<N>().map(widened).enumerate() {
            let length = usize::try_from(key).ok().and_then(|key| lengths.get_mut(key));
            *length.ok_or_else(|| RowFault::Key.at(position))? += 1;
        }
        let values = line.sorted::<N>(false, line.len).map(|place| line.element(place as usize));
        Ok(Self { lengths, values: values.collect() })
    }

    pub fn unpadded(lines: &[Line<'_>], dense: Line<'a>, width: usize) -> Result<Self> {
        if lines.len() * width != dense.len {
            return Err(RowFault::Dense.at(0));
        }
        let spans: Vec<(usize, usize)> = lines
            .iter()
            .enumerate()
            .map(|(row, line)| (row * width, line.len.min(width)))
            .collect();
        Ok(Self::of(&spans, |&(first, len)| {
            (first..first + len).map(move |place| dense.element(place))
        }))
    }
}
