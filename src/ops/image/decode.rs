//! Turns a body that is not trusted into an arena that is.
//!
//! Rows take their room in the order in which a build gives it to them, so the bytes are a build's.

use super::input::Input;
use super::sink::Sink;
use crate::build::Plan;
use crate::error::{Error, Result};
use crate::layout::pass::{Extent, Fallible, Padding};
use crate::schema::{
    Form, MAX_DEPTH, Pool, Schema, Segment, SegmentKind, check_bool, check_char, find_variant,
    length_entry,
};

/// On success, `sink` was given every byte of a valid arena that starts at the address `base`.
pub(super) fn decode(plan: &Plan, base: u64, input: Input<'_>, sink: impl Sink) -> Result<()> {
    Decoder::new(plan, base, input, sink).all().map_err(|error| *error)
}

/// Whether a descriptor of this form can describe a row of `len`.
#[inline(always)]
pub(super) fn check_length(form: Form, len: usize) -> Result<(), String> {
    match len > form.max_len() || matches!(form, Form::Boxed) && len != 1 {
        true => Err(format!("its descriptor cannot hold the length {len}")),
        false => Ok(()),
    }
}

/// The part of a pool that no row has taken, in bytes from the arena's start.
#[derive(Clone, Copy)]
struct Room {
    next: usize,
    end: usize,
    /// The elements so far.
    count: usize,
    stride: usize,
    padding: Padding,
    plain: bool,
}

/// The element that is being read.
#[derive(Clone, Copy)]
pub(super) struct Element<'s> {
    pub pool: &'s Pool,
    pub index: usize,
    /// The first pool that the descriptors lead to, in the part of it that is being read.
    pub first_child: usize,
}

pub(super) struct Decoder<'d, 'f, S> {
    pub schema: &'d Schema,
    plan: &'d Plan,
    base: u64,
    rooms: Vec<Room>,
    pub input: Input<'f>,
    pub sink: S,
    depth: usize,
}

impl<'d, 'f, S: Sink> Decoder<'d, 'f, S> {
    pub fn new(plan: &'d Plan, base: u64, input: Input<'f>, sink: S) -> Self {
        let schema: &Schema = plan.schema;
        let rooms: Vec<Room> = (schema.pools.iter().zip(&*plan.extents))
            .map(|(pool, extent)| Room {
                next: extent.offset,
                end: extent.range().end,
                count: 0,
                stride: pool.stride,
                padding: Padding::of(pool, 0),
                plain: pool.tree.is_plain() && !pool.is_text(),
            })
            .collect();
        Self { schema, plan, base, rooms, input, sink, depth: 0 }
    }

    fn all(&mut self) -> Fallible<()> {
        self.start()?;
        self.elements(0, 0, 1)?;
        self.require_end()?;
        self.require_full()
    }

    /// Writes the gaps between pools, and sets aside room for the root.
    pub fn start(&mut self) -> Fallible<()> {
        let ends = self.plan.extents.iter().map(|extent| extent.range().end);
        for (end, next) in ends.zip(&self.plan.extents[1..]) {
            self.sink.zero(end, next.offset - end)?;
        }
        self.take(0, 1).map(drop)
    }

    pub fn require_end(&mut self) -> Fallible<()> {
        match self.input.peek(1) {
            Ok(_) => Err(Error::altered("the body goes on after the value").into()),
            Err(_) => Ok(()),
        }
    }

    pub fn require_full(&self) -> Fallible<()> {
        match (self.rooms.iter().zip(&*self.plan.extents))
            .position(|(room, extent)| room.next != room.end || room.count != extent.count)
        {
            Some(pool) => Err(self.misfit(pool)),
            None => Ok(()),
        }
    }

    /// The pools that just hold the rows so far.
    pub fn extents_taken(&self) -> Vec<Extent> {
        let taken = |(room, extent): (&Room, &Extent)| {
            let bytes: usize = room.next - extent.offset;
            Extent { offset: 0, bytes, written: bytes, count: room.count }
        };
        self.rooms.iter().zip(&*self.plan.extents).map(taken).collect()
    }

    /// Goes into the row of `len` that `pool` has just set aside, and gives its first element.
    #[inline(always)]
    pub fn enter(&mut self, pool: usize, len: usize) -> Fallible<Element<'d>> {
        let (count, pool): (usize, &'d Pool) = (self.rooms[pool].count, &self.schema.pools[pool]);
        if self.depth > MAX_DEPTH && pool.child_pools > 0 {
            return Err(Error::TooDeep { path: pool.path.clone(), limit: MAX_DEPTH }.into());
        }
        self.depth += 1;
        Ok(Element { pool, index: count - len, first_child: pool.first_child })
    }

    #[inline(always)]
    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    /// Sets aside room for a row, pads it, and gives its offset.
    #[inline(always)]
    fn take(&mut self, pool: usize, len: usize) -> Fallible<usize> {
        let room: &mut Room = &mut self.rooms[pool];
        let (offset, bytes) = (room.next, len.saturating_mul(room.stride));
        let padded: usize = room.padding.apply(bytes);
        if padded > room.end - offset {
            return Err(self.misfit(pool));
        }
        (room.next, room.count) = (offset + padded, room.count + len);
        if padded != bytes {
            self.sink.zero(offset + bytes, padded - bytes)?;
        }
        Ok(offset)
    }

    /// Reads the row that `pool` has just set aside.
    #[inline(never)]
    fn elements(&mut self, pool: usize, offset: usize, len: usize) -> Fallible<()> {
        let first: Element<'d> = self.enter(pool, len)?;
        let (pool, stride): (&Pool, usize) = (first.pool, first.pool.stride);
        let segments: &[Segment] = &pool.tree.segments;
        let simple_rows: Option<usize> = match segments {
            [Segment { kind: SegmentKind::Row { pools_before, form: Form::Slice, .. }, .. }] => {
                Some(pool.first_child + pools_before)
            }
            _ => None,
        };
        let simple_rows = simple_rows
            .filter(|&rows| self.rooms[rows].plain && self.rooms[rows].padding.is_none());
        let mut index: usize = 0;
        while index < len {
            let element = Element { index: first.index + index, ..first };
            self.segments(segments, offset + index * stride, &element)?;
            index += 1;
            if let Some(rows) = simple_rows {
                index += self.rows_at_hand(rows, offset + index * stride, len - index)?;
            }
        }
        self.leave();
        Ok(())
    }

    /// Reads up to `most` elements that are each one plain, unpadded row, with its state in locals.
    /// It stops before a row that is not all at hand or does not fit, and says how many it read.
    fn rows_at_hand(&mut self, pool: usize, first: usize, most: usize) -> Fallible<usize> {
        let Room { mut next, end, mut count, stride, .. } = self.rooms[pool];
        let at_hand: &[u8] = self.input.peek(0)?;
        let (mut rest, mut done): (&[u8], usize) = (at_hand, 0);
        while let Some((len, after)) = rest.split_first_chunk::<8>().filter(|_| done < most) {
            let len: usize = usize::from_le_bytes(*len);
            let row = after.split_at_checked(len.saturating_mul(stride));
            let Some((row, after)) = row.filter(|(row, _)| row.len() <= end - next) else { break };
            let at: usize = first + done * Form::Slice.shape().size;
            self.sink.describe(at, Form::Slice, (self.base + next as u64, len))?;
            self.sink.put(next, row)?;
            (rest, done, next, count) = (after, done + 1, next + row.len(), count + len);
        }
        let used: usize = at_hand.len() - rest.len();
        self.input.skip(used);
        (self.rooms[pool].next, self.rooms[pool].count) = (next, count);
        Ok(done)
    }

    #[inline(always)]
    pub fn segments(
        &mut self,
        segments: &[Segment],
        mut at: usize,
        element: &Element<'_>,
    ) -> Fallible<()> {
        for segment in segments {
            match &segment.kind {
                SegmentKind::Plain => self.copy(at, segment.bytes)?,
                SegmentKind::Row { pools_before, form, .. } => {
                    self.row(element.first_child + pools_before, *form, at, (element, segment))?;
                }
                SegmentKind::Padding => self.sink.zero(at, segment.bytes)?,
                SegmentKind::Length => {}
                _ => self.rare_segment(segment, at, element)?,
            }
            at += segment.bytes;
        }
        Ok(())
    }

    /// Ends the inlining, which cannot recurse.
    #[inline(never)]
    fn rare_segment(
        &mut self,
        segment: &Segment,
        at: usize,
        element: &Element<'_>,
    ) -> Fallible<()> {
        let verdict: Result<(), String> = match &segment.kind {
            SegmentKind::Repeat { count, stride, item } => {
                return (0..*count).try_for_each(|index| {
                    self.segments(&item.segments, at + index * stride, element)
                });
            }
            SegmentKind::Choice { tag, variants } => {
                let bytes: &[u8] = self.input.take(tag.size())?;
                self.sink.put(at, bytes)?;
                match find_variant(variants, tag.decode(bytes)) {
                    Ok(variant) => {
                        return self.segments(&variant.segments, at + tag.size(), element);
                    }
                    Err(reason) => Err(reason),
                }
            }
            kind => {
                let bytes: &[u8] = self.input.take(segment.bytes)?;
                self.sink.put(at, bytes)?;
                match (kind, bytes[0]) {
                    (SegmentKind::Bool, byte) => check_bool(byte),
                    (SegmentKind::Char, _) => check_char(bytemuck::pod_read_unaligned(bytes)),
                    (SegmentKind::Limited(limit), _) => limit.check(bytes),
                    (_, 0) => Ok(()),
                    (_, filler) => Err(format!("{filler} stands for an element of no size")),
                }
            }
        };
        verdict.map_err(|reason| self.invalid((element, segment), reason))
    }

    #[inline(always)]
    fn row(
        &mut self,
        pool: usize,
        form: Form,
        at: usize,
        place: (&Element<'_>, &Segment),
    ) -> Fallible<()> {
        let len: usize = bytemuck::pod_read_unaligned(self.input.take(8)?);
        // The usual form, as a constant, needs none of the tests of the others.
        let offset: usize = match form {
            Form::Slice => self.place_row(pool, Form::Slice, (at, len))?,
            _ => {
                check_length(form, len).map_err(|reason| self.invalid(place, reason))?;
                self.place_row(pool, form, (at, len))?
            }
        };
        let (Room { stride, plain, .. }, schema) = (self.rooms[pool], self.schema);
        if plain {
            self.copy(offset, len * stride)
        } else if len == 0 {
            Ok(())
        } else if schema.pools[pool].is_text() {
            self.text(offset, len, place)
        } else {
            schema.descend(|| self.elements(pool, offset, len))
        }
    }

    /// Sets aside room for a row of `len` elements, describes it at `at`, and gives its offset.
    #[inline(always)]
    pub fn place_row(
        &mut self,
        pool: usize,
        form: Form,
        (at, len): (usize, usize),
    ) -> Fallible<usize> {
        let offset: usize = self.take(pool, len)?;
        if matches!(form, Form::Bare) && len > 0 {
            let entry: usize = self.take(pool + 1, 1)?;
            self.sink.put(entry, &length_entry(offset - self.plan.extents[pool].offset, len))?;
        }
        self.sink.describe(at, form, (self.base + offset as u64, len))?;
        Ok(offset)
    }

    #[inline(always)]
    pub fn copy(&mut self, mut offset: usize, mut bytes: usize) -> Fallible<()> {
        loop {
            let at_hand: &[u8] = self.input.peek(bytes.min(1))?;
            let now: usize = at_hand.len().min(bytes);
            self.sink.put(offset, &at_hand[..now])?;
            self.input.skip(now);
            if now == bytes {
                return Ok(());
            }
            (offset, bytes) = (offset + now, bytes - now);
        }
    }

    fn text(&mut self, offset: usize, len: usize, place: (&Element<'_>, &Segment)) -> Fallible<()> {
        let mut done: usize = 0;
        while done < len {
            // Four bytes hold a whole character, so valid text always makes progress.
            let at_hand: &[u8] = self.input.peek((len - done).min(4))?;
            let piece: &[u8] = &at_hand[..at_hand.len().min(len - done)];
            let valid: usize =
                str::from_utf8(piece).map_or_else(|error| error.valid_up_to(), str::len);
            if valid == 0 {
                return Err(self.invalid(place, format!("the text is not UTF-8 from byte {done}")));
            }
            self.sink.put(offset + done, &piece[..valid])?;
            self.input.skip(valid);
            done += valid;
        }
        Ok(())
    }

    #[cold]
    fn misfit(&self, pool: usize) -> Box<Error> {
        let path: &str = &self.schema.pools[pool].path;
        Error::altered(format!("the rows of `{path}` do not add up to its size in the table"))
            .into()
    }

    #[cold]
    fn invalid(&self, (element, segment): (&Element<'_>, &Segment), reason: String) -> Box<Error> {
        let is_descriptor: bool = segment.is_descriptor();
        let path: String = element.pool.path_of(&self.schema.types, &segment.label, is_descriptor);
        Error::Invalid { path, index: element.index, reason }.into()
    }
}
