//! Writes elements and their rows into the room that a plan gave them, and never past it.

use super::{GUARD_BYTE, Padding, WriteCursor};
use crate::error::{Error, ErrorKind};
use crate::schema::{Form, LENGTH_ENTRY_BYTES, MAX_DEPTH, Schema, length_entry};

/// The room left in one pool: offsets `next..end`, of which offset `n` lies at `origin + n`.
#[derive(Clone, Copy, Debug)]
struct Window {
    next: usize,
    end: usize,
    origin: *mut u8,
    /// The device address of the pool's start.
    address: u64,
    padding: Padding,
    first_child: usize,
    /// The room lies in a cursor that `open` was given, which a blank pool's does not.
    has_memory: bool,
}

/// A row that the plan placed and that other jobs write.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PlacedRow {
    pub pool: usize,
    pub start: usize,
    pub len: usize,
}

/// The state of the writing pass.
#[derive(Debug)]
pub struct Writer<'p> {
    schema: &'static Schema,
    windows: Vec<Window>,
    /// While writing an element that was split: the rows that it is yet to describe.
    placed: Option<&'p [PlacedRow]>,
    depth: usize,
    pad_byte: u8,
    fill_byte: u8,
    streaming: bool,
    /// The first pool where writing disagreed with measuring.
    disagreement: Option<usize>,
    /// Why a value cannot be laid out after all.
    refusal: Option<&'static str>,
}

impl<'p> Writer<'p> {
    /// A writer with no room yet, for pools that start at `addresses`.
    pub(crate) fn new(
        schema: &'static Schema,
        addresses: impl Iterator<Item = u64>,
        guard_bytes: usize,
        fill_byte: u8,
        streaming: bool,
    ) -> Self {
        let windows: Vec<Window> = (schema.pools.iter().zip(addresses))
            .map(|(pool, address)| Window {
                next: 0,
                end: 0,
                origin: std::ptr::null_mut(),
                address,
                padding: Padding::of(pool, guard_bytes),
                first_child: pool.first_child,
                has_memory: false,
            })
            .collect();
        let pad_byte: u8 = if guard_bytes > 0 { GUARD_BYTE } else { 0 };
        Self {
            schema,
            windows,
            placed: None,
            depth: 0,
            pad_byte,
            fill_byte,
            streaming,
            disagreement: None,
            refusal: None,
        }
    }

    /// Notes that `pool` is taken up to `offset`, which is where its next empty row points.
    pub(crate) fn skip_to(&mut self, pool: usize, offset: usize) {
        let window: &mut Window = &mut self.windows[pool];
        window.next = window.next.max(offset);
        window.end = window.next;
    }

    /// Gives the writer `bytes` of `pool` from `start` on, which lie at `to`. In a blank pool they
    /// lie nowhere, and the rows there are only described.
    pub(crate) fn open(
        &mut self,
        pool: usize,
        start: usize,
        bytes: usize,
        to: Option<WriteCursor<'p>>,
    ) {
        let window: &mut Window = &mut self.windows[pool];
        (window.next, window.end) = (start, start + bytes);
        window.has_memory = to.is_some();
        window.origin = to.map_or(std::ptr::null_mut(), |to| to.pointer(bytes).wrapping_sub(start));
    }

    pub(crate) fn begin(&mut self, depth: usize, placed: Option<&'p [PlacedRow]>) {
        (self.depth, self.placed) = (depth, placed);
    }

    /// Takes back the room given in `pools`, and checks that it was filled exactly, so that no byte
    /// is left undefined.
    pub(crate) fn finish(&mut self, pools: impl Iterator<Item = usize>) -> Result<(), Error> {
        let undescribed: Option<usize> =
            self.placed.and_then(|rows| rows.first()).map(|row| row.pool);
        let mut unfilled: Option<usize> = None;
        for pool in pools {
            let window: &mut Window = &mut self.windows[pool];
            window.has_memory = false;
            unfilled = unfilled.or((window.next != window.end).then_some(pool));
        }
        if let Some(reason) = self.refusal {
            return Err(Error::refused(ErrorKind::InvalidInput, reason));
        }
        match self.disagreement.or(undescribed).or(unfilled) {
            None => Ok(()),
            Some(pool) => Err(Error::Changed { path: self.schema.pools[pool].path.clone() }),
        }
    }

    /// Writes the descriptor and the padding of a row of `len` elements in `bytes`. Gives the cursor
    /// of its elements, all of which the caller must write, unless they are not to be written here.
    #[inline(always)]
    pub(crate) fn describe(
        &mut self,
        cursor: WriteCursor<'_>,
        form: Form,
        len: usize,
        bytes: usize,
    ) -> Option<WriteCursor<'p>> {
        let pool: usize = cursor.pool();
        if self.placed.is_some() {
            cursor.put_descriptor(form, self.placed_address(pool, len)?, len);
            return None;
        }
        let Window { next: start, address, padding, .. } = self.windows[pool];
        let padded: usize = padding.apply(bytes);
        if len > form.max_len() {
            self.disagree(pool);
            return None;
        }
        let room: Option<WriteCursor<'p>> = self.take(pool, padded)?;
        if matches!(form, Form::Bare) && len > 0 {
            let entry: Option<WriteCursor<'p>> = self.take(pool + 1, LENGTH_ENTRY_BYTES)?;
            entry.expect("no side pool is blank").put(length_entry(start, len));
        }
        cursor.put_descriptor(form, address + start as u64, len);
        if padded == bytes {
            return room;
        }
        room?.after(bytes).fill(self.pad_byte, padded - bytes);
        Some(room?.only(bytes))
    }

    /// Like [`Self::describe`] for the rows between neighbouring `offsets`, which rise, in a pool with
    /// no padding or side pool. Their descriptors are `step` bytes apart.
    #[inline]
    pub(crate) fn describe_adjacent<O: Copy + Into<u64>>(
        &mut self,
        (cursor, step): (WriteCursor<'_>, usize),
        form: Form,
        offsets: &[O],
        stride: usize,
    ) -> Option<WriteCursor<'p>> {
        let (first, last): (u64, u64) = ((*offsets.first()?).into(), (*offsets.last()?).into());
        let Window { next: start, address, .. } = self.windows[cursor.pool()];
        let room: Option<WriteCursor<'p>> =
            self.take(cursor.pool(), ((last - first) as usize).saturating_mul(stride))?;
        let rows = offsets.iter().zip(&offsets[1..]).map(|(&from, &to)| -> (u64, usize) {
            let (from, to): (u64, u64) = (from.into(), to.into());
            (address + start as u64 + (from - first) * stride as u64, (to - from) as usize)
        });
        // A constant form takes the `match` and the checks out of the loop.
        if form == Form::Slice {
            for (cursor, (row, len)) in cursor.each(rows.len(), step, form.shape().size).zip(rows) {
                cursor.put_descriptor(Form::Slice, row, len);
            }
        } else {
            for (index, (row, len)) in rows.enumerate() {
                cursor.after(index * step).put_descriptor(form, row, len);
            }
        }
        room
    }

    pub(crate) fn schema(&self) -> &'static Schema {
        self.schema
    }

    pub(crate) fn is_placing(&self) -> bool {
        self.placed.is_some()
    }

    /// The byte for elements of `pool` that were given no value.
    pub(crate) fn fill_byte(&self, pool: usize) -> u8 {
        if self.fill_byte != 0 && self.schema.holds_any_bytes(pool) { self.fill_byte } else { 0 }
    }

    pub(crate) fn pad_byte(&self) -> u8 {
        self.pad_byte
    }

    /// Sets aside `bytes` of `pool`, unless there is no room, and gives their memory if it has any.
    #[inline(always)]
    fn take(&mut self, pool: usize, bytes: usize) -> Option<Option<WriteCursor<'p>>> {
        let window: &mut Window = &mut self.windows[pool];
        let start: usize = window.next;
        if bytes > window.end - start {
            self.disagree(pool);
            return None;
        }
        window.next = start + bytes;
        let (first, first_child) = (window.origin.wrapping_add(start), window.first_child);
        // SAFETY: these bytes lie in the room of the cursor that `open` was given, which lasts for `'p`.
        Some(window.has_memory.then(|| unsafe { WriteCursor::new(first, bytes, first_child) }))
    }

    /// Writes the elements of a row in `pool`, one level down.
    #[inline]
    pub(crate) fn inside(&mut self, pool: usize, elements: impl FnOnce(&mut Self)) {
        if self.depth >= MAX_DEPTH {
            return self.disagree(pool);
        }
        self.depth += 1;
        let schema: &Schema = self.schema;
        schema.descend_lightly(|| elements(self));
        self.depth -= 1;
    }

    /// Whoever made a streaming writer must fence after each job.
    #[inline(always)]
    pub(crate) fn bytes(&mut self, bytes: &[u8], to: WriteCursor<'_>) {
        to.put_row(bytes, self.streaming);
    }

    /// The address of the next placed row, if that is in `pool` and has `len` elements.
    #[cold]
    #[inline(never)]
    fn placed_address(&mut self, pool: usize, len: usize) -> Option<u64> {
        let is_expected = |(row, _): &(&PlacedRow, _)| row.pool == pool && row.len == len;
        let Some((row, rest)) = self.placed?.split_first().filter(is_expected) else {
            self.disagree(pool);
            return None;
        };
        self.placed = Some(rest);
        Some(self.windows[pool].address + row.start as u64)
    }

    /// Makes the build fail. The caller still writes all its bytes.
    #[cold]
    pub(crate) fn refuse(&mut self, reason: &'static str) {
        self.refusal = Some(reason);
    }

    #[cold]
    fn disagree(&mut self, pool: usize) {
        self.disagreement.get_or_insert(pool);
    }
}
