#![doc = include_str!("../../../docs/files.md")]

mod access;
mod decode;
mod encode;
mod file;
mod header;
mod input;
mod replace;
mod sink;

use std::io::{Cursor, Read};
use std::path::Path;

use crate::arena::{Arena, RawArena};
use crate::build::Plan;
use crate::error::Result;
use crate::layout::pass::fault_in;
use crate::layout::{DeviceLayout, schema_of};
use crate::memory::Memory;
use crate::schema::Schema;
use file::{io_error, open};
use header::Header;
use input::Reader;
use sink::{InPlace, Paged};

pub use header::VERSION;

/// What errors call an image that is in no file.
const NO_FILE: &str = "an image in memory";

impl<T: DeviceLayout, M: Memory> Arena<T, M> {
    /// Waits for the arena's launches, checks what they left, and writes the value's
    /// [image](crate::image) to the file at `path`.
    ///
    /// The file is replaced in one step, once the new one is on the disk. It keeps its owner, group
    /// and permissions where the system permits, and a read-only file is refused. An arena in
    /// [`Device`](crate::Device) memory is downloaded whole first.
    ///
    /// # Errors
    /// Those of [`check`](Self::check), or [`Io`](crate::Error::Io). The old file is then still whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let (snapshot, path) = (self.raw.snapshot()?, path.as_ref());
        replace::replace(path, |file| encode::encode(snapshot.bytes(), file))
            .map_err(|source| io_error("write", path, source))
    }

    /// The bytes that [`save`](Self::save) would write. It waits as that does.
    ///
    /// # Errors
    /// Those of [`check`](Self::check).
    pub fn save_to_bytes(&self) -> Result<Vec<u8>> {
        let snapshot = self.raw.snapshot()?;
        let mut bytes: Cursor<Vec<u8>> = Cursor::default();
        encode::encode(snapshot.bytes(), &mut bytes)
            .map_err(|source| io_error("write", NO_FILE.as_ref(), source))?;
        Ok(bytes.into_inner())
    }

    /// Streams the [image](crate::image) at `path` into one allocation of `memory`, and checks all
    /// of it. The arena is laid out as a build of the value would be, with no guards. On
    /// [`Device`](crate::Device) it waits for its copies.
    ///
    /// # Errors
    /// [`NotAnImage`](crate::Error::NotAnImage), [`CutShort`](crate::Error::CutShort),
    /// [`Altered`](crate::Error::Altered), [`OtherType`](crate::Error::OtherType) or
    /// [`NewerVersion`](crate::Error::NewerVersion); [`Invalid`](crate::Error::Invalid) or
    /// [`TooDeep`](crate::Error::TooDeep) if the checksums hold but the value does not; [`Io`](crate::Error::Io);
    /// too little memory or budget; or a failed driver call. Nothing is leaked.
    pub fn load(memory: M, path: impl AsRef<Path>) -> Result<Self> {
        let path: &Path = path.as_ref();
        let (file, len) = open(path).map_err(|source| io_error("read", path, source))?;
        Self::load_from(memory, file, len, path)
    }

    /// Like [`load`](Self::load), from the bytes of an image.
    ///
    /// # Errors
    /// As for [`load`](Self::load).
    pub fn load_from_bytes(memory: M, bytes: &[u8]) -> Result<Self> {
        Self::load_from(memory, bytes, bytes.len() as u64, NO_FILE.as_ref())
    }

    fn load_from(memory: M, mut reader: impl Read + Send, len: u64, path: &Path) -> Result<Self> {
        let mut arena = Self::with_capacity(memory, 0)?;
        arena.raw.load(schema_of::<T>()?, Reader::new(&mut reader, len, path))?;
        Ok(arena)
    }
}

impl RawArena {
    fn load(&mut self, schema: &'static Schema, mut reader: Reader<'_>) -> Result<()> {
        let (header, plan): (Header, Plan) = header::read(schema, &mut reader)?;
        let (block, shift) = self.make_room(&plan)?;
        let (base, size): (u64, usize) = (block.address() + shift as u64, plan.size_bytes());
        // A forged table must not make a small file touch much memory.
        let is_filled_by_file: bool = size as u64 / 4 <= reader.len;
        reader.stream(header.body_checksum, |input| match block.host() {
            Some(_) => block.overwrite(shift..shift + size, |bytes| {
                if is_filled_by_file {
                    fault_in(bytes);
                }
                decode::decode(&plan, base, input, InPlace(bytes))
            }),
            None => decode::decode(&plan, base, input, Paged::new(block, shift, &plan)),
        })?;
        self.adopt_written(&plan, shift)?;
        self.check_keys()
    }
}
