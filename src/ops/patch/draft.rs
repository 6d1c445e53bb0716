//! The host's copy of just the elements that a patch touches, on which its changes are tried.
//!
//! Elements are asked for as changes come to them, and fetched many at a time, if a change must see them.
//! Nothing here decides where a row will lie, so the arena is untouched until every change is known to work.

use std::collections::BTreeMap;
use std::ops::Range;

use super::garbage::{Dropped, LiveBytes};
use super::miss::Miss;
use super::stored::{Stored, StoredRow};
use crate::error::Result;
use crate::gpu::Piece;
use crate::schema::{Form, Hop, Way};

/// Room to start with, since a small patch would spend much of its time growing its lists.
const USUAL_BYTES: usize = 1000;
const USUAL_ELEMENTS: usize = 16;

#[derive(Debug, Default)]
pub(super) struct Element {
    /// Where its bytes start in the draft's.
    pub at: usize,
    is_awaited: bool,
    pub is_changed: bool,
    /// If it is never fetched, where it lies in the arena. It then has no bytes in the draft.
    pub unread_at: Option<usize>,
    /// What is set in such an element, in order: from the parcel's tops, to an offset in it.
    pub sets: Vec<Piece>,
    /// The rows that have been opened, by the offset of their descriptor, which is then out of date.
    pub rows: BTreeMap<usize, usize>,
}

#[derive(Debug)]
pub(super) struct Row {
    pub pool: usize,
    pub form: Form,
    pub stored: StoredRow,
    /// So many of the stored elements still start the row.
    pub kept: usize,
    /// Runs of new elements follow: the index of each one's first, and where its bytes are in the parcel.
    pub added: Vec<(usize, usize)>,
    pub len: usize,
    /// The elements that have been opened, by index. They overrule the others.
    pub open: BTreeMap<usize, usize>,
}

/// An element, and an offset in it.
pub(super) type Reached = (usize, usize);

#[derive(Debug)]
pub(super) struct Draft<'a, 'p> {
    pub stored: Stored<'a, 'p>,
    /// The counters come first.
    pub bytes: Vec<u8>,
    /// The root comes first.
    pub elements: Vec<Element>,
    pub rows: Vec<Row>,
    /// Parts of the arena to fetch, and where each goes in `bytes`.
    wanted: (Vec<Range<usize>>, Vec<usize>),
    awaited: Vec<usize>,
    /// For each pool, whether any change looks inside its elements.
    is_read: Vec<bool>,
    pub live: LiveBytes,
    pub dropped: Vec<Dropped>,
    /// Descriptors have been replaced or moved.
    pub is_reshaped: bool,
}

impl<'a, 'p> Draft<'a, 'p> {
    pub fn new(stored: Stored<'a, 'p>, root: Option<Vec<u8>>, is_read: Vec<bool>) -> Self {
        let (counters, root_range) = (stored.counters(), stored.plan().extents[0].range());
        let (rows, wanted, awaited, live, dropped) = Default::default();
        let (bytes, elements) =
            (Vec::with_capacity(USUAL_BYTES), Vec::with_capacity(USUAL_ELEMENTS));
        let mut draft = Self {
            stored,
            bytes,
            elements,
            rows,
            wanted,
            awaited,
            is_read,
            live,
            dropped,
            is_reshaped: false,
        };
        draft.want(counters);
        draft.add_element(root.as_deref().ok_or(root_range));
        draft
    }

    /// After the first fetch.
    pub fn counters(&self) -> &[u8] {
        &self.bytes[..self.stored.counters().len()]
    }

    /// For once the tails are known. A row that reaches into spare room is then found broken when
    /// a change opens it again.
    pub fn forget_rows_past_the_tails(&mut self) {
        let (rows, stored) = (&self.rows, &self.stored);
        let is_inside = |&Row { pool, stored: StoredRow { start, len, .. }, .. }: &Row| {
            let bytes: usize = len * stored.schema().pools[pool].stride;
            start.is_none_or(|start| start + bytes <= stored.tails[pool])
        };
        if !rows.iter().all(is_inside) {
            for element in &mut self.elements {
                element.rows.retain(|_, row| is_inside(&rows[*row]));
            }
        }
    }

    fn want(&mut self, range: Range<usize>) {
        self.wanted.1.push(self.bytes.len());
        self.bytes.resize(self.bytes.len() + range.len(), 0);
        self.wanted.0.push(range);
    }

    /// From bytes that the host has, or from a part of the arena.
    fn add_element(&mut self, source: Result<&[u8], Range<usize>>) -> usize {
        let at: usize = self.bytes.len().next_multiple_of(16);
        self.bytes.resize(at, 0);
        self.awaited.extend(source.is_err().then_some(self.elements.len()));
        self.elements.push(Element { at, is_awaited: source.is_err(), ..Element::default() });
        match source {
            Ok(bytes) => self.bytes.extend_from_slice(bytes),
            Err(range) => self.want(range),
        }
        self.elements.len() - 1
    }

    fn add_unread_element(&mut self, start: usize) -> usize {
        self.elements.push(Element { unread_at: Some(start), ..Element::default() });
        self.elements.len() - 1
    }

    pub fn fetch(&mut self) -> Result<()> {
        let (ranges, places) = &mut self.wanted;
        self.stored.reader.fetch(ranges, |index, part| {
            self.bytes[places[index]..][..part.len()].copy_from_slice(part);
            places[index] += part.len();
        })?;
        ranges.clear();
        places.clear();
        self.awaited.drain(..).for_each(|element| self.elements[element].is_awaited = false);
        Ok(())
    }

    /// The bytes from the start of `element` on.
    pub fn bytes_of(&self, element: usize) -> Result<&[u8], Miss> {
        let Element { at, is_awaited, .. } = self.elements[element];
        if is_awaited { Err(Miss::Awaited) } else { Ok(&self.bytes[at..]) }
    }

    pub fn follow(&mut self, way: &Way, indices: &[usize]) -> Result<Reached, Miss> {
        let (mut element, mut shift, mut indices) = (0, 0, indices.iter().copied());
        for &(hop, step) in &way.hops {
            let index: usize =
                if hop.takes_index() { indices.next().unwrap_or(usize::MAX) } else { 0 };
            let within = |len: usize| {
                if index < len { Ok(index) } else { Err(Miss::Index { step, index, len }) }
            };
            match hop {
                Hop::Item { len, stride } => shift += within(len)? * stride,
                Hop::Variant { offset, ty, tag, value } => {
                    let tag: i128 = tag.decode(&self.bytes_of(element)?[shift + offset..]);
                    if tag != value {
                        return Err(Miss::Variant { step, ty, tag });
                    }
                }
                Hop::Row { offset, pool, form } => {
                    let row: usize = self.open_row((element, shift + offset), pool, form)?;
                    (element, shift) = (self.open_element(row, within(self.rows[row].len)?), 0);
                }
            }
        }
        self.bytes_of(element).map(|_| (element, shift + way.offset))
    }

    pub fn open_row(
        &mut self,
        (element, offset): Reached,
        pool: usize,
        form: Form,
    ) -> Result<usize, Miss> {
        if let Some(&row) = self.elements[element].rows.get(&offset) {
            return Ok(row);
        }
        let stored: StoredRow =
            self.stored.row(self.bytes_of(element)?, offset, pool, form).map_err(Miss::Failed)?;
        let (added, open) = Default::default();
        self.elements[element].rows.insert(offset, self.rows.len());
        self.rows.push(Row { pool, form, stored, kept: stored.len, added, len: stored.len, open });
        Ok(self.rows.len() - 1)
    }

    pub fn open_element(&mut self, row: usize, index: usize) -> usize {
        let Row { pool, stored, kept, ref added, ref open, .. } = self.rows[row];
        if let Some(&element) = open.get(&index) {
            return element;
        }
        let stride: usize = self.stored.schema().pools[pool].stride;
        let source: Result<Vec<u8>, Range<usize>> = match stored.start.filter(|_| index < kept) {
            Some(start) => self.stored.find(pool, start + index * stride, stride).map(Vec::from),
            None => {
                let (first, at) = added[added.partition_point(|run| run.0 <= index) - 1];
                Ok(self.stored.new.tops[at + (index - first) * stride..][..stride].to_vec())
            }
        };
        let element: usize = match source {
            Err(range) if !self.is_read[pool] => self.add_unread_element(range.start),
            _ => self.add_element(source.as_deref().map_err(Range::clone)),
        };
        self.rows[row].open.insert(index, element);
        element
    }
}
