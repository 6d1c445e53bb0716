//! Writes an image: its body as it is given, and then what goes before the body.

use std::io::{self, Seek, Write};
use std::path::Path;

use xxhash_rust::xxh3::Xxh3Default;

use super::file::io_error;
use super::{header, stored};
use crate::error::Result;
use crate::layout::pass::{Extent, Fallible, Padding};
use crate::schema::Schema;

const BUFFER_BYTES: usize = 512 << 10;

/// Writes an image from the start of `out`, whose body `fill` gives. Errors call it `path`.
pub(super) fn write_image(
    schema: &Schema,
    (out, path): (&mut (impl Write + Seek), &Path),
    fill: impl FnOnce(&mut Output<'_>) -> Fallible<()>,
) -> Result<()> {
    let refused = |source: io::Error| io_error("write", path, source);
    let stored: Vec<u8> = stored::write(schema);
    out.write_all(&vec![0; header::front_bytes(schema, &stored)]).map_err(refused)?;
    let (extents, body_checksum) = write_body(schema, (out, path), fill)?;
    let len: u64 = out.stream_position().map_err(refused)?;
    let front: Vec<u8> = header::write((schema, &stored), &extents, (len, body_checksum));
    out.rewind().and_then(|()| out.write_all(&front)).map_err(refused)
}

/// Writes a body alone, and gives the pools that a build of its value would have, and its checksum.
pub(super) fn write_body(
    schema: &Schema,
    (out, path): (&mut dyn Write, &Path),
    fill: impl FnOnce(&mut Output<'_>) -> Fallible<()>,
) -> Result<(Vec<Extent>, u64)> {
    let extents: Vec<Extent> = vec![Extent::default(); schema.pools.len()];
    let mut output =
        Output { schema, extents, buffer: Vec::new(), hasher: Xxh3Default::new(), out, path };
    fill(&mut output).and_then(|()| output.flush()).map_err(|error| *error)?;
    Ok((output.extents, output.hasher.digest()))
}

pub(super) struct Output<'o> {
    schema: &'o Schema,
    /// The pools that a build of the value so far would have.
    extents: Vec<Extent>,
    buffer: Vec<u8>,
    hasher: Xxh3Default,
    out: &'o mut dyn Write,
    path: &'o Path,
}

impl Output<'_> {
    #[inline]
    pub fn put(&mut self, mut bytes: &[u8]) -> Fallible<()> {
        while let Some((now, later)) = bytes.split_at_checked(BUFFER_BYTES - self.buffer.len()) {
            self.buffer.extend_from_slice(now);
            self.flush()?;
            bytes = later;
        }
        self.buffer.extend_from_slice(bytes);
        Ok(())
    }

    /// Notes a row of `len` elements, which is not empty, or the root.
    #[inline]
    pub fn count(&mut self, pool: usize, len: usize) {
        let (extent, rows) = (&mut self.extents[pool], &self.schema.pools[pool]);
        extent.count += len;
        extent.bytes += Padding::of(rows, 0).apply(len * rows.stride);
        if rows.is_bare() {
            self.count(pool + 1, 1);
        }
    }

    fn flush(&mut self) -> Fallible<()> {
        self.hasher.update(&self.buffer);
        self.out.write_all(&self.buffer).map_err(|source| io_error("write", self.path, source))?;
        self.buffer.clear();
        Ok(())
    }
}
