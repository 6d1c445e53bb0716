//! Opens files, and words what the system refuses.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use crate::error::Error;

/// What errors call an image that is in no file.
pub(super) const NO_FILE: &str = "an image in memory";

/// The file at `path`, to read, and its length.
pub(super) fn open(path: &Path) -> io::Result<(File, u64)> {
    // A pipe has no length to check sizes against, and opening one can block for ever.
    require_regular(&fs::metadata(path)?)?;
    let file: File = File::open(path)?;
    let len: u64 = file.metadata()?.len();
    Ok((file, len))
}

pub(super) fn require_regular(metadata: &fs::Metadata) -> io::Result<()> {
    match metadata.is_file() {
        true => Ok(()),
        false => Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file")),
    }
}

pub(super) fn io_error(action: &'static str, path: &Path, source: io::Error) -> Error {
    Error::Io { action, file: path.to_owned(), source }
}
