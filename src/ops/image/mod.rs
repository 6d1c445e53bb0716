#![doc = include_str!("../../../docs/files.md")]

mod access;
mod decode;
pub(crate) mod default;
mod encode;
mod file;
mod header;
mod input;
mod load;
mod migration;
mod output;
mod replace;
mod sink;
mod stored;
mod streamed;

use std::io::Cursor;
use std::path::Path;

use crate::arena::Arena;
use crate::error::Result;
use crate::layout::{DeviceLayout, schema_of};
use crate::memory::Memory;
use crate::schema::Schema;
use file::{NO_FILE, io_error, open};
use input::Reader;
use load::OtherTypes;
use output::write_image;
use replace::replace;

pub use header::VERSION;

impl<T: DeviceLayout, M: Memory> Arena<T, M> {
    /// Waits for the arena's launches, checks what they left, and writes the value's
    /// [image](crate::image) to the file at `path`.
    ///
    /// The file is replaced in one step, once the new one is on the disk. It keeps its owner, group
    /// and permissions where the system permits, and a read-only file is refused. An arena in
    /// [`Device`](crate::Device) memory is streamed, in a bounded amount of host memory.
    ///
    /// # Errors
    /// Those of [`check`](Self::check), or [`Io`](crate::Error::Io). The old file is then still whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let (schema, path): (&Schema, &Path) = (self.raw.plan()?.schema, path.as_ref());
        let snapshot = self.raw.is_host_visible().then(|| self.raw.snapshot()).transpose()?;
        replace(path, |file| {
            write_image(schema, (file, path), |output| match &snapshot {
                Some(snapshot) => encode::encode(snapshot.bytes(), output),
                None => streamed::encode(&self.raw, output),
            })
        })
    }

    /// The bytes that [`save`](Self::save) would write. It waits as that does.
    ///
    /// # Errors
    /// Those of [`check`](Self::check).
    pub fn save_to_bytes(&self) -> Result<Vec<u8>> {
        encode::image_of(self.raw.snapshot()?.bytes())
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
        Self::from_file(memory, path.as_ref(), OtherTypes::Refused)
    }

    /// Like [`load`](Self::load), from the bytes of an image.
    ///
    /// # Errors
    /// As for [`load`](Self::load).
    pub fn load_from_bytes(memory: M, bytes: &[u8]) -> Result<Self> {
        Self::from_bytes(memory, bytes, OtherTypes::Refused)
    }

    /// Like [`load`](Self::load), but the file may have been saved by an earlier form of the type.
    /// Fields and variants are matched by name, as [the manual](crate::image#when-the-type-changes)
    /// says.
    ///
    /// # Errors
    /// Those of [`load`](Self::load). [`OtherType`](crate::Error::OtherType) names what cannot be
    /// converted, such as a stored field that the type lacks. The kind is
    /// [`Limit`](crate::ErrorKind::Limit) if the file's schema is too large or too deep.
    pub fn migrate(memory: M, path: impl AsRef<Path>) -> Result<Self> {
        Self::migrate_dropping(memory, path, &[])
    }

    /// Like [`migrate`](Self::migrate), but it leaves out the stored fields in `dropped` that the
    /// type lacks. Name each as the error does: `"Track.charge"`, or `"Shape.Line.width"` in a variant.
    ///
    /// # Errors
    /// As for [`migrate`](Self::migrate).
    pub fn migrate_dropping(memory: M, path: impl AsRef<Path>, dropped: &[&str]) -> Result<Self> {
        Self::from_file(memory, path.as_ref(), OtherTypes::Migrated { dropped })
    }

    /// Like [`migrate_dropping`](Self::migrate_dropping), from the bytes of an image.
    ///
    /// # Errors
    /// As for [`migrate`](Self::migrate).
    pub fn migrate_from_bytes(memory: M, bytes: &[u8], dropped: &[&str]) -> Result<Self> {
        Self::from_bytes(memory, bytes, OtherTypes::Migrated { dropped })
    }

    fn from_file(memory: M, path: &Path, others: OtherTypes<'_>) -> Result<Self> {
        let (mut file, len) = open(path).map_err(|source| io_error("read", path, source))?;
        Self::from_image(memory, Reader::new(&mut file, len, path), others)
    }

    fn from_bytes(memory: M, bytes: &[u8], others: OtherTypes<'_>) -> Result<Self> {
        let (mut cursor, len) = (Cursor::new(bytes), bytes.len() as u64);
        Self::from_image(memory, Reader::new(&mut cursor, len, NO_FILE.as_ref()), others)
    }

    fn from_image(memory: M, mut reader: Reader<'_>, others: OtherTypes<'_>) -> Result<Self> {
        let mut arena = Self::with_capacity(memory, 0)?;
        arena.raw.load(schema_of::<T>()?, &mut reader, others)?;
        Ok(arena)
    }
}
