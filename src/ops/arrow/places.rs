//! Where the entries of one Arrow array lie in an arena, and copying their bytes out in parallel.

use std::ops::Range;

use arrow_buffer::{ArrowNativeType, Buffer};
use bytemuck::Pod;
use rayon::prelude::*;

use crate::error::Result;
use crate::layout::pass::ArenaBytes;
use crate::memory::zeroed_vec;

/// The elements of one task, which stay in the cache while each of their fields is copied.
const TASK_BYTES: usize = 128 << 10;

/// Entries that lie evenly spaced.
#[derive(Clone, Copy, Debug)]
struct Run {
    /// The number of its first entry.
    first: usize,
    /// That entry's offset in the arena. `None` for entries under a null, which lie nowhere.
    start: Option<usize>,
}

#[derive(Debug)]
pub(super) struct Places {
    runs: Vec<Run>,
    pub stride: usize,
    pub len: usize,
}

impl Places {
    pub fn root() -> Self {
        Self { runs: vec![Run { first: 0, start: Some(0) }], stride: 1, len: 1 }
    }

    fn push(&mut self, start: Option<usize>, len: usize) {
        let goes_on = |run: &Run| start == self.start_in(run, self.len);
        if len > 0 && !self.runs.last().is_some_and(goes_on) {
            self.runs.push(Run { first: self.len, start });
        }
        self.len += len;
    }

    fn start_in(&self, run: &Run, entry: usize) -> Option<usize> {
        run.start.map(|start| start + (entry - run.first) * self.stride)
    }

    /// The parts of runs that hold `entries`: each one's offset in the arena, and its entries.
    fn within(&self, entries: Range<usize>) -> impl Iterator<Item = (Option<usize>, Range<usize>)> {
        let later: usize = self.runs.partition_point(|run| run.first <= entries.start);
        (later.saturating_sub(1)..self.runs.len()).map_while(move |index| {
            let end: usize = self.runs.get(index + 1).map_or(self.len, |next| next.first);
            let part: Range<usize> =
                self.runs[index].first.max(entries.start)..end.min(entries.end);
            (!part.is_empty()).then(|| (self.start_in(&self.runs[index], part.start), part))
        })
    }

    #[inline]
    fn each(&self, entries: Range<usize>, mut visit: impl FnMut(Option<usize>)) {
        for (start, part) in self.within(entries) {
            (0..part.len()).for_each(|nth| visit(start.map(|start| start + nth * self.stride)));
        }
    }

    fn grain(&self) -> usize {
        (TASK_BYTES / self.stride.max(1)).max(256)
    }

    fn task(&self, number: usize) -> Range<usize> {
        number * self.grain()..self.len.min((number + 1) * self.grain())
    }

    /// The entries, `stride` apart, that these hold. `held` gives where an entry's start, and how many they are.
    pub fn inner(
        &self,
        stride: usize,
        held: impl Fn(Option<usize>) -> (Option<usize>, usize) + Sync,
    ) -> Self {
        let empty = || Self { runs: Vec::new(), stride, len: 0 };
        let parts = (0..self.len.div_ceil(self.grain())).into_par_iter().map(|number| {
            let mut part: Self = empty();
            self.each(self.task(number), |place| {
                let (start, len): (Option<usize>, usize) = held(place);
                part.push(start, len);
            });
            part
        });
        let mut whole: Self = empty();
        for part in parts.collect::<Vec<Self>>() {
            part.within(0..part.len).for_each(|(start, entries)| whole.push(start, entries.len()));
        }
        whole
    }

    /// Where each entry's row starts, and then where the last ends. `O` holds the sum of all lengths.
    pub fn offsets<O: ArrowNativeType + Pod>(
        &self,
        len_of: impl Fn(usize) -> usize + Sync,
    ) -> Result<Vec<O>> {
        let mut offsets: Vec<O> = zeroed_vec(self.len + 1)?;
        let tasks = offsets[1..].par_chunks_mut(self.grain()).enumerate();
        let totals = tasks.map(|(number, ends)| {
            let (mut total, mut ends): (usize, _) = (0, ends.iter_mut());
            self.each(self.task(number), |place| {
                total += place.map_or(0, &len_of);
                ends.next().into_iter().for_each(|end| *end = O::usize_as(total));
            });
            total
        });
        let mut starts: Vec<usize> = totals.collect();
        starts.iter_mut().fold(0, |sum, total| sum + std::mem::replace(total, sum));
        offsets[1..].par_chunks_mut(self.grain()).zip(starts).for_each(|(ends, start)| {
            ends.iter_mut().for_each(|end| *end = O::usize_as(start + end.as_usize()));
        });
        Ok(offsets)
    }

    /// The arena's bytes that hold `part` of every entry and nothing else, if there are such.
    pub fn end_to_end(&self, part: &Range<usize>) -> Option<Range<usize>> {
        let [Run { start: Some(start), .. }] = self.runs[..] else { return None };
        let first: usize = start + part.start;
        (part.len() == self.stride).then(|| first..first + self.len * self.stride)
    }

    /// For each range of an entry's bytes, that part of every entry, end to end. Absent ones are zeros.
    pub fn gather(&self, arena: &ArenaBytes, parts: &[Range<usize>]) -> Result<Vec<Buffer>> {
        // Words of 16 bytes are aligned for every number.
        let words = parts.iter().map(|part| zeroed_vec((self.len * part.len()).div_ceil(16)));
        let mut columns: Vec<Vec<i128>> = words.collect::<Result<_>>()?;
        let mut tasks: Vec<Vec<&mut [u8]>> = Vec::new();
        tasks.resize_with(self.len.div_ceil(self.grain()), Vec::new);
        for (column, part) in columns.iter_mut().zip(parts) {
            let pieces = bytemuck::cast_slice_mut(column).chunks_mut(self.grain() * part.len());
            tasks.iter_mut().zip(pieces).for_each(|(task, piece)| task.push(piece));
        }
        tasks.into_par_iter().enumerate().for_each(|(number, pieces)| {
            let entries: Range<usize> = self.task(number);
            for (piece, part) in pieces.into_iter().zip(parts) {
                for (start, run) in self.within(entries.clone()) {
                    let Some(start) = start else { continue };
                    let from: &[u8] =
                        arena.bytes(start + part.start, (run.len() - 1) * self.stride + part.len());
                    let to: &mut [u8] = &mut piece[(run.start - entries.start) * part.len()..];
                    pack(from, self.stride, &mut to[..run.len() * part.len()], part.len());
                }
            }
        });
        let buffer = |(column, part): (Vec<i128>, &Range<usize>)| {
            Buffer::from_vec(column).slice_with_length(0, self.len * part.len())
        };
        Ok(columns.into_iter().zip(parts).map(buffer).collect())
    }
}

/// Copies the first `width` bytes of every `stride`.
fn pack(from: &[u8], stride: usize, to: &mut [u8], width: usize) {
    #[inline(always)]
    fn each(from: &[u8], stride: usize, to: &mut [u8], width: usize) {
        for (index, to) in to.chunks_exact_mut(width).enumerate() {
            to.copy_from_slice(&from[index * stride..][..width]);
        }
    }
    match width {
        _ if width == stride => to.copy_from_slice(from),
        1 => each(from, stride, to, 1),
        2 => each(from, stride, to, 2),
        4 => each(from, stride, to, 4),
        8 => each(from, stride, to, 8),
        _ => each(from, stride, to, width),
    }
}
