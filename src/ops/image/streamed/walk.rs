//! Checks an arena and writes its value in one walk, depth first.

use std::ops::Range;

use super::super::output::Output;
use super::claims::Claims;
use super::keys::check_paged_key;
use super::pages::Pages;
use super::scout::fetch_ahead;
use crate::arena::RawArena;
use crate::error::Error;
use crate::layout::pass::{Fallible, GUARD_BYTE};
use crate::schema::{
    Form, MAX_DEPTH, Pool, Schema, Segment, SegmentKind, check_bool, check_char, find_variant,
};
use crate::validate::{Stretch, Verdict, check_grid, locate_row};

const ROOT: Stretch = Stretch { pool: 0, offset: 0, len: 1 };

/// Waits for all work, and gives `output` the body. It finds all that a check of the arena would,
/// but some of that only once the whole body is out.
pub fn encode(arena: &RawArena, output: &mut Output<'_>) -> Fallible<()> {
    arena.check_overflow()?;
    let mut pages: Pages<'_> = Pages::new(arena)?;
    if let Some(guards) = arena.guards()? {
        guards.check_with(pages.plan.schema, |pool, bytes| is_guard(&mut pages, pool, bytes))?;
    }
    let (schema, claims) = (pages.plan.schema, Claims::new(pages.plan));
    output.count(ROOT.pool, ROOT.len);
    let mut walk =
        Walk { schema, pages, claims, output: Some(output), open: Vec::new(), seen: Vec::new() };
    loop {
        walk.seen = vec![0; schema.pools.len()];
        walk.elements(ROOT)?.expect("the root is no map's row");
        if !walk.claims.next_walk() {
            return Ok(());
        }
        walk.output = None;
    }
}

fn is_guard(pages: &mut Pages<'_>, pool: usize, mut bytes: Range<usize>) -> Fallible<bool> {
    while !bytes.is_empty() {
        let piece: &[u8] = pages.piece(pool, bytes.start, bytes.len())?;
        if piece.iter().any(|&byte| byte != GUARD_BYTE) {
            return Ok(false);
        }
        bytes.start += piece.len();
    }
    Ok(true)
}

struct Walk<'w, 'o> {
    schema: &'static Schema,
    pages: Pages<'w>,
    claims: Claims,
    /// Later walks have none. They look only for rows that overlap.
    output: Option<&'w mut Output<'o>>,
    /// What is left of each row that the walk is in, with the element that it is at.
    open: Vec<Stretch>,
    /// For each pool, the elements so far.
    seen: Vec<usize>,
}

/// The element that is being read.
#[derive(Clone, Copy)]
struct Element {
    pool: usize,
    index: usize,
}

impl Walk<'_, '_> {
    /// The outer error is from inside the elements. The verdict is on the order of their keys.
    fn elements(&mut self, row: Stretch) -> Fallible<Verdict> {
        let pool: &Pool = &self.schema.pools[row.pool];
        let depth: usize = self.open.len();
        if depth > MAX_DEPTH && pool.child_pools > 0 {
            return Err(Error::TooDeep { path: pool.path.clone(), limit: MAX_DEPTH }.into());
        }
        let has_keys: bool = pool.keyed.is_some() && self.output.is_some();
        if pool.tree.is_plain() && !has_keys {
            return self.copy(row.pool, row.offset, row.len * pool.stride).map(Ok);
        }
        let first: usize = self.seen[row.pool];
        self.seen[row.pool] += row.len;
        self.open.push(row);
        for nth in 0..row.len {
            let offset: usize = row.offset + nth * pool.stride;
            self.open[depth] = Stretch { offset, len: row.len - nth, ..row };
            let element = Element { pool: row.pool, index: first + nth };
            self.segments(&pool.tree.segments, offset, element)?;
            if has_keys
                && nth > 0
                && let Err(reason) = check_paged_key(&mut self.pages, row, nth)?
            {
                return Ok(Err(reason));
            }
        }
        self.open.pop();
        Ok(Ok(()))
    }

    fn segments(&mut self, segments: &[Segment], start: usize, element: Element) -> Fallible<()> {
        for segment in segments {
            let at: usize = start + segment.offset;
            let verdict: Verdict = match &segment.kind {
                SegmentKind::Padding | SegmentKind::Length => continue,
                SegmentKind::Plain => self.copy(element.pool, at, segment.bytes).map(Ok)?,
                SegmentKind::Filler => self.put(&[0]).map(Ok)?,
                SegmentKind::Bool => check_bool(self.scalar(element, at, 1)?[0]),
                SegmentKind::Char => {
                    check_char(bytemuck::pod_read_unaligned(self.scalar(element, at, 4)?))
                }
                SegmentKind::Limited(limit) => {
                    limit.check(self.scalar(element, at, segment.bytes)?)
                }
                SegmentKind::Row { pools_before, form, .. } => {
                    let pool: usize = self.schema.pools[element.pool].first_child + pools_before;
                    self.row((element.pool, at), pool, *form)?
                }
                SegmentKind::Choice { tag, variants } => {
                    match find_variant(variants, tag.decode(self.scalar(element, at, tag.size())?))
                    {
                        Ok(variant) => self.segments(&variant.segments, start, element).map(Ok)?,
                        Err(reason) => Err(reason),
                    }
                }
                SegmentKind::Repeat { count, stride, item } => (0..*count)
                    .try_for_each(|nth| self.segments(&item.segments, at + nth * stride, element))
                    .map(Ok)?,
            };
            verdict.map_err(|reason| self.invalid(element, segment, reason))?;
        }
        Ok(())
    }

    fn row(&mut self, at: (usize, usize), pool: usize, form: Form) -> Fallible<Verdict> {
        let (schema, extent) = (self.schema, self.pages.plan.extents[pool]);
        let rows: &Pool = &schema.pools[pool];
        let descriptor: (u64, Option<usize>) = self.pages.descriptor(at, pool, form)?;
        let located = locate_row(descriptor, form, (pool, rows.stride), (self.pages.base, extent));
        let row: Stretch = match located {
            Ok(row) => row,
            Err(reason) => return Ok(Err(reason)),
        };
        self.put(&row.len.to_le_bytes())?;
        if row.len == 0 {
            return Ok(Ok(()));
        }
        if let Err(reason) = check_grid(rows, extent, row) {
            return Ok(Err(reason));
        }
        if !self.claims.take(row) {
            return Ok(Err("the row overlaps another".to_owned()));
        }
        let has_output: bool = self.output.as_mut().map(|out| out.count(pool, row.len)).is_some();
        let is_read = |pool: &Pool| has_output || pool.child_pools > 0;
        if !is_read(rows) {
            return Ok(Ok(()));
        }
        if self.pages.is_astray(pool, row.offset) {
            let upcoming = [row].into_iter().chain(self.open.iter().rev().copied());
            fetch_ahead(&mut self.pages, upcoming.collect(), is_read)?;
        }
        if rows.is_text() { self.text(row) } else { schema.descend(|| self.elements(row)) }
    }

    fn text(&mut self, Stretch { pool, offset, len }: Stretch) -> Fallible<Verdict> {
        let mut done: usize = 0;
        while done < len {
            let mut valid: usize =
                valid_start(self.pages.piece(pool, offset + done, len - done)?);
            if valid == 0 {
                // The page may end inside a character, of which four bytes hold all.
                let mut bytes: Vec<u8> = Vec::new();
                for at in (done..len).take(4) {
                    bytes.extend(self.pages.piece(pool, offset + at, 1)?);
                }
                valid = valid_start(&bytes);
            }
            if valid == 0 {
                return Ok(Err(format!("the text is not UTF-8 from byte {done}")));
            }
            self.copy(pool, offset + done, valid)?;
            done += valid;
        }
        Ok(Ok(()))
    }

    /// Writes a scalar, and gives its bytes. It is aligned to its size, and so lies in one page.
    #[inline]
    fn scalar(&mut self, element: Element, at: usize, size: usize) -> Fallible<&[u8]> {
        let bytes: &[u8] = self.pages.piece(element.pool, at, size)?;
        self.output.as_mut().map_or(Ok(()), |output| output.put(bytes)).map(|()| bytes)
    }

    #[inline]
    fn copy(&mut self, pool: usize, offset: usize, len: usize) -> Fallible<()> {
        let Some(output) = &mut self.output else { return Ok(()) };
        let mut done: usize = 0;
        while done < len {
            let piece: &[u8] = self.pages.piece(pool, offset + done, len - done)?;
            output.put(piece)?;
            done += piece.len();
        }
        Ok(())
    }

    #[inline]
    fn put(&mut self, bytes: &[u8]) -> Fallible<()> {
        self.output.as_mut().map_or(Ok(()), |output| output.put(bytes))
    }

    #[cold]
    fn invalid(&self, element: Element, segment: &Segment, reason: String) -> Box<Error> {
        let pool: &Pool = &self.schema.pools[element.pool];
        let path: String =
            pool.path_of(&self.schema.types, &segment.label, segment.is_descriptor());
        Error::Invalid { path, index: element.index, reason }.into()
    }
}

/// How many of the first bytes are UTF-8.
fn valid_start(bytes: &[u8]) -> usize {
    str::from_utf8(bytes).map_or_else(|error| error.valid_up_to(), str::len)
}
