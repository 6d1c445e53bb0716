//! Writes the value in a checked arena, and nothing of how that arena happens to hold it.

use std::io::{self, Seek, Write};

use xxhash_rust::xxh3::Xxh3Default;

use super::header::{self, Header};
use crate::layout::pass::{ArenaBytes, Extent, Padding};
use crate::schema::{ElementTree, Form, Pool, Schema, SegmentKind, find_variant};

const BUFFER_BYTES: usize = 512 << 10;

/// Writes the image of the checked `arena` from the start of `out`.
pub(super) fn encode(arena: &ArenaBytes, out: &mut (impl Write + Seek)) -> io::Result<()> {
    let schema: &Schema = arena.schema;
    out.write_all(&vec![0; header::front_bytes(schema)])?;
    let mut encoder = Encoder {
        arena,
        extents: vec![Extent::default(); schema.pools.len()],
        buffer: Vec::with_capacity(BUFFER_BYTES.min(arena.len())),
        hasher: Xxh3Default::new(),
        out,
    };
    encoder.elements(0, 0, 1)?;
    encoder.flush()?;
    let Encoder { extents, hasher, .. } = encoder;
    let header = Header { len: out.stream_position()?, body_checksum: hasher.digest() };
    out.rewind()?;
    out.write_all(&header::write(schema, &header, &extents))
}

struct Encoder<'e> {
    arena: &'e ArenaBytes,
    /// The pools that a build of the value so far would have.
    extents: Vec<Extent>,
    buffer: Vec<u8>,
    hasher: Xxh3Default,
    out: &'e mut dyn Write,
}

impl Encoder<'_> {
    #[inline]
    fn put(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while let Some((now, later)) = bytes.split_at_checked(BUFFER_BYTES - self.buffer.len()) {
            self.buffer.extend_from_slice(now);
            self.flush()?;
            bytes = later;
        }
        self.buffer.extend_from_slice(bytes);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.hasher.update(&self.buffer);
        self.out.write_all(&self.buffer)?;
        self.buffer.clear();
        Ok(())
    }

    #[inline]
    fn count(&mut self, pool: usize, len: usize) {
        let (extent, pool) = (&mut self.extents[pool], &self.arena.schema.pools[pool]);
        extent.count += len;
        extent.bytes += Padding::of(pool, 0).apply(len * pool.stride);
    }

    fn elements(&mut self, pool: usize, offset: usize, len: usize) -> io::Result<()> {
        self.count(pool, len);
        let arena: &ArenaBytes = self.arena;
        let Pool { ref tree, stride, first_child, .. } = arena.schema.pools[pool];
        if tree.is_plain() {
            return self.put(arena.bytes(offset, len * stride));
        }
        arena.schema.descend(|| {
            (0..len).try_for_each(|index| self.segments(tree, offset + index * stride, first_child))
        })
    }

    fn segments(&mut self, tree: &ElementTree, start: usize, first_child: usize) -> io::Result<()> {
        let arena: &ArenaBytes = self.arena;
        for segment in &*tree.segments {
            let at: usize = start + segment.offset;
            match &segment.kind {
                SegmentKind::Plain
                | SegmentKind::Bool
                | SegmentKind::Char
                | SegmentKind::Limited(_) => {
                    self.put(arena.bytes(at, segment.bytes))?;
                }
                SegmentKind::Padding | SegmentKind::Length => {}
                SegmentKind::Filler => self.put(&[0])?,
                SegmentKind::Row { pools_before, form, .. } => {
                    self.row(first_child + pools_before, *form, at)?
                }
                SegmentKind::Choice { tag, variants } => {
                    let bytes: &[u8] = arena.bytes(at, tag.size());
                    let variant: &ElementTree = find_variant(variants, tag.decode(bytes))
                        .expect("the arena changed after it was checked");
                    self.put(bytes)?;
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

    fn row(&mut self, pool: usize, form: Form, descriptor: usize) -> io::Result<()> {
        let (address, len) = self.arena.descriptor(descriptor, pool, form);
        let len: usize = len.unwrap_or(0);
        self.put(&len.to_le_bytes())?;
        if len == 0 {
            return Ok(());
        }
        if form == Form::Bare {
            self.count(pool + 1, 1);
        }
        self.elements(pool, address.wrapping_sub(self.arena.base) as usize, len)
    }
}
