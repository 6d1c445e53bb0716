//! Writes the value in a checked arena, and nothing of how that arena happens to hold it.

use std::io::Cursor;

use super::file::NO_FILE;
use super::output::{Output, write_body, write_image};
use crate::error::Result;
use crate::layout::pass::{ArenaBytes, Fallible};
use crate::schema::{ElementTree, Form, Pool, SegmentKind, find_variant};

/// Gives `output` the body of the checked `arena`.
pub(super) fn encode(arena: &ArenaBytes, output: &mut Output<'_>) -> Fallible<()> {
    Encoder { arena, output }.elements(0, 0, 1)
}

pub(super) fn image_of(arena: &ArenaBytes) -> Result<Vec<u8>> {
    let mut bytes: Cursor<Vec<u8>> = Cursor::default();
    write_image(arena.schema, (&mut bytes, NO_FILE.as_ref()), |output| encode(arena, output))?;
    Ok(bytes.into_inner())
}

pub(super) fn body_of(arena: &ArenaBytes) -> Result<Vec<u8>> {
    let mut bytes: Vec<u8> = Vec::new();
    write_body(arena.schema, (&mut bytes, NO_FILE.as_ref()), |output| encode(arena, output))?;
    Ok(bytes)
}

struct Encoder<'e, 'o> {
    arena: &'e ArenaBytes,
    output: &'e mut Output<'o>,
}

impl Encoder<'_, '_> {
    fn elements(&mut self, pool: usize, offset: usize, len: usize) -> Fallible<()> {
        self.output.count(pool, len);
        let arena: &ArenaBytes = self.arena;
        let Pool { ref tree, stride, first_child, .. } = arena.schema.pools[pool];
        if tree.is_plain() {
            return self.output.put(arena.bytes(offset, len * stride));
        }
        arena.schema.descend(|| {
            (0..len).try_for_each(|index| self.segments(tree, offset + index * stride, first_child))
        })
    }

    fn segments(&mut self, tree: &ElementTree, start: usize, first_child: usize) -> Fallible<()> {
        let arena: &ArenaBytes = self.arena;
        for segment in &*tree.segments {
            let at: usize = start + segment.offset;
            match &segment.kind {
                SegmentKind::Plain
                | SegmentKind::Bool
                | SegmentKind::Char
                | SegmentKind::Limited(_) => {
                    self.output.put(arena.bytes(at, segment.bytes))?;
                }
                SegmentKind::Padding | SegmentKind::Length => {}
                SegmentKind::Filler => self.output.put(&[0])?,
                SegmentKind::Row { pools_before, form, .. } => {
                    self.row(first_child + pools_before, *form, at)?
                }
                SegmentKind::Choice { tag, variants } => {
                    let bytes: &[u8] = arena.bytes(at, tag.size());
                    let variant: &ElementTree = find_variant(variants, tag.decode(bytes))
                        .expect("the arena changed after it was checked");
                    self.output.put(bytes)?;
                    self.segments(variant, start, first_child)?;
                }
                SegmentKind::Repeat { count, stride, item } => {
                    for index in 0..*count {
                        self.segments(item, at + index * stride, first_child)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn row(&mut self, pool: usize, form: Form, descriptor: usize) -> Fallible<()> {
        let (address, len) = self.arena.descriptor(descriptor, pool, form);
        let len: usize = len.unwrap_or(0);
        self.output.put(&len.to_le_bytes())?;
        if len == 0 {
            return Ok(());
        }
        self.elements(pool, address.wrapping_sub(self.arena.base) as usize, len)
    }
}
