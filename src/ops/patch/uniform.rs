//! Turns a patch into copies with no draft, if it does one thing to many places that hold no rows.
//!
//! No such change can affect the way to another, so all of them take each hop together. Whatever is
//! unusual, mistakes included, is left to the draft.

use std::borrow::Cow;
use std::convert::Infallible;
use std::ops::Range;

use super::changes::{Action, Changes, Pattern};
use super::garbage::LiveBytes;
use super::room::{Ready, Room, Shortage, SmallWrites};
use super::space::Space;
use super::stored::{Bounds, Stored, StoredRow, decode};
use super::target::Target;
use crate::arena::{RawArena, Writes};
use crate::error::Result;
use crate::gpu::{Copies, Piece, PieceList};
use crate::ops::repeats::{repeats, without};
use crate::recycle::{recycle, recycled};
use crate::schema::{Form, Hop, Schema};

/// Fewer changes gain too little.
const LEAST_CHANGES: usize = 32;

fn suits(schema: &Schema, Pattern { action, target, .. }: &Pattern) -> bool {
    let is_bare = |(hop, _): &(Hop, usize)| matches!(hop, Hop::Row { form: Form::Bare, .. });
    let is_flat: bool = match target.row {
        Some(form) => form != Form::Bare && schema.pools[target.way.pool].child_pools == 0,
        None => target.routes.is_empty(),
    };
    is_flat
        && matches!(action, Action::Set | Action::Push | Action::Extend)
        && !target.way.hops.iter().any(is_bare)
}

/// `None` if the patch is not of this kind.
pub(super) fn prepare<'p>(
    arena: &RawArena,
    changes: &'p Changes,
) -> Result<Option<Result<Ready<'p>, Shortage>>> {
    let ([pattern], schema) = (&changes.patterns[..], arena.plan()?.schema) else {
        return Ok(None);
    };
    let each: usize = pattern.target.way.indices();
    if changes.list.len() < LEAST_CHANGES
        || !suits(schema, pattern)
        || changes.indices.len() != each * changes.list.len()
    {
        return Ok(None);
    }
    let stored = Stored::new(arena.reader_for_patch()?);
    let mut walk = Walk { arena, stored, places: recycled(changes.list.len()), has_tails: false };
    walk.places.resize(changes.list.len(), 0);
    let mut nth: usize = 0;
    for &(hop, _) in &pattern.target.way.hops {
        let takes_index: bool = hop.takes_index();
        if !walk
            .hop(hop, |change| if takes_index { changes.indices[change * each + nth] } else { 0 })?
        {
            return Ok(None);
        }
        nth += usize::from(takes_index);
    }
    let overruled: Vec<usize> = repeats(&walk.places);
    if pattern.action != Action::Set && !overruled.is_empty() {
        return Ok(None);
    }
    walk.finish(changes, pattern, &overruled)
}

struct Walk<'a> {
    arena: &'a RawArena,
    stored: Stored<'a, 'static>,
    /// For each change, where the element that it has reached lies, plus the way into its arrays.
    places: Vec<usize>,
    has_tails: bool,
}

/// The bytes around a descriptor's start that hold it, as a distance back and a length.
#[inline(always)]
fn span_of(form: Form) -> (usize, usize) {
    let Form::Counted { length, distance } = form else { return (0, form.shape().size) };
    let back: usize = distance.min(0).unsigned_abs();
    (back, back + (distance + length.size() as isize).max(8) as usize)
}

impl Walk<'_> {
    /// The `bytes` from `offset` on at each place, once for a run of equal places. The first fetch
    /// brings the counters too.
    #[inline(always)]
    fn fetch(&mut self, offset: usize, bytes: usize) -> Result<Vec<u8>> {
        let mut starts: Vec<usize> = recycled(self.places.len());
        starts.extend(self.places.iter().take_while(|_| bytes > 0).map(|place| place + offset));
        starts.dedup();
        let counters: Range<usize> = if self.has_tails { 0..0 } else { self.stored.counters() };
        let end: usize = starts.len() * bytes;
        let mut fetched: Vec<u8> = recycled(end + counters.len());
        self.stored.reader.append_each((&starts, bytes), counters, &mut fetched)?;
        recycle(starts);
        if !std::mem::replace(&mut self.has_tails, true) {
            self.arena.report_overflow(&fetched[end..])?;
            self.stored.learn_tails(&fetched[end..]);
        }
        Ok(fetched)
    }

    /// False if some change cannot take it.
    fn hop(&mut self, hop: Hop, index_of: impl Fn(usize) -> usize) -> Result<bool> {
        match hop {
            Hop::Item { len, stride } => {
                Ok(self.places.iter_mut().enumerate().all(|(change, place)| {
                    *place += index_of(change).min(len) * stride;
                    index_of(change) < len
                }))
            }
            Hop::Variant { offset, tag, value, .. } => {
                let (tags, runs) =
                    (self.fetch(offset, tag.size())?, self.places.chunk_by(usize::eq).count());
                Ok(tags.chunks(tag.size()).take(runs).all(|bytes| tag.decode(bytes) == value))
            }
            Hop::Row { offset, pool, form } => {
                let (back, bytes) = span_of(form);
                let (descriptors, mut change) = (self.fetch(offset - back, bytes)?, 0);
                let (first, stride) = (
                    self.stored.plan().extents[pool].offset,
                    self.stored.schema().pools[pool].stride,
                );
                for (run, descriptor) in
                    self.places.chunk_by_mut(usize::eq).zip(descriptors.chunks(bytes))
                {
                    let Ok(StoredRow { start: Some(start), len, .. }) =
                        self.stored.row(descriptor, back, pool, form)
                    else {
                        return Ok(false);
                    };
                    for place in run {
                        if index_of(change) >= len {
                            return Ok(false);
                        }
                        (*place, change) = (first + start + index_of(change) * stride, change + 1);
                    }
                }
                recycle(descriptors);
                Ok(true)
            }
        }
    }

    fn finish<'p>(
        mut self,
        changes: &'p Changes,
        pattern: &Pattern,
        overruled: &[usize],
    ) -> Result<Option<Result<Ready<'p>, Shortage>>> {
        let (Target { way, row, .. }, schema) = (&pattern.target, self.stored.schema());
        // This leaves no two equal, so each place gets its own descriptor.
        let mut counting: Vec<(usize, usize)> = recycled(self.places.len());
        for (to, from) in without(0..changes.list.len(), overruled).enumerate() {
            self.places[to] = self.places[from];
            counting.push((changes.list[from].values, changes.list[from].count));
        }
        self.places.truncate(counting.len());
        let descriptors: Vec<u8> = match row.map(span_of) {
            Some((0, 16)) => self.fetch(way.offset, 16)?,
            Some((back, bytes)) => self.fetch(way.offset - back, bytes)?,
            None => self.fetch(0, 0)?,
        };
        let mut work = Work {
            room: Room::new(self.arena, &self.stored),
            live: LiveBytes::of(self.arena, &self.stored),
            added: PieceList::with_capacity(counting.len()),
        };
        let rows =
            Rows { pattern, places: &self.places, values: &counting, descriptors: &descriptors };
        let is_reshaped: Option<bool> = match *row {
            // The usual form gets a loop of its own.
            Some(Form::Slice) => work.change_rows(Form::Slice, rows, self.stored.bounds(way.pool)),
            Some(form) => work.change_rows(form, rows, self.stored.bounds(way.pool)),
            None => {
                let bytes: usize = schema.types[way.ty].shape.size;
                let piece = |(&(from, _), place)| Piece { from, to: place + way.offset, bytes };
                work.added.extend(counting.iter().zip(&self.places).map(piece));
                Some(false)
            }
        };
        recycle(self.places);
        recycle(counting);
        recycle(descriptors);
        let writes: Writes = match (way.depth, is_reshaped) {
            (_, None) => return Ok(None),
            (0, Some(true)) => Writes::Everything,
            (0, Some(false)) => Writes::RootValues,
            (_, Some(true)) => Writes::Rows,
            (_, Some(false)) => Writes::Values,
        };
        let Work { room, live, added } = work;
        Ok(Some(room.finish().map(|(moves, small, slacks)| {
            let added =
                Copies { source: Some(Cow::Borrowed(&changes.parcel.tops[..])), pieces: added };
            Ready { rounds: vec![vec![moves, added, small]], writes, root: None, slacks, live }
        })))
    }
}

/// The rows that the changes have reached. Each list has an item for each.
#[derive(Clone, Copy)]
struct Rows<'r> {
    pattern: &'r Pattern,
    places: &'r [usize],
    /// Where the new elements start in the parcel, and how many they are.
    values: &'r [(usize, usize)],
    descriptors: &'r [u8],
}

struct Work<'a> {
    room: Room<'a>,
    live: LiveBytes,
    added: PieceList,
}

impl Work<'_> {
    /// Says whether any length changes, unless some change cannot be made.
    #[inline(always)]
    fn change_rows(&mut self, form: Form, rows: Rows<'_>, bounds: Bounds) -> Option<bool> {
        let (Pattern { action, target, .. }, (back, bytes)) = (rows.pattern, span_of(form));
        let (offset, pool, keeps) = (target.way.offset, target.way.pool, *action != Action::Set);
        let Room { spaces, moves, small, .. } = &mut self.room;
        *small = SmallWrites::with_capacity(rows.places.len() + 1, bytes);
        let (space, mut gained, mut lost): (&mut Space, usize, usize) = (&mut spaces[pool], 0, 0);
        let mut is_reshaped: bool = false;
        for ((&(from, count), place), descriptor) in
            rows.values.iter().zip(rows.places).zip(rows.descriptors.chunks_exact(bytes))
        {
            let row: StoredRow = bounds.row(decode(descriptor, back, form))?;
            let kept: usize = if keeps { row.len } else { 0 };
            let (mut start, len): (usize, usize) = (row.start.unwrap_or(0), kept + count);
            if len > form.max_len() {
                return None;
            }
            if len != row.len {
                (start, is_reshaped) = (space.resize(row, (kept, len), moves).0, true);
                gained = gained.saturating_add(space.row_bytes(len));
                lost = lost.saturating_add(space.row_bytes(row.len));
                let Ok(()) = form.encode::<Infallible>(
                    (bounds.address + start as u64, len),
                    #[inline(always)]
                    |distance, part| {
                        small.add((place + offset).wrapping_add_signed(distance), part);
                        Ok(())
                    },
                );
            }
            let to: usize = space.offset + start + kept * space.stride;
            self.added.push(Piece { from, to, bytes: count * space.stride });
        }
        self.live.0[pool] = self.live.0[pool].saturating_add(gained).saturating_sub(lost);
        Some(is_reshaped)
    }
}
