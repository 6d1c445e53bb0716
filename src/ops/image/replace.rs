//! Replaces a file in one step, so that a kill or a full disk leaves the old one whole.

use std::fs::{self, File, Metadata, OpenOptions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::access;
use super::file::{io_error, require_regular};
use crate::error::Result;

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// A file that is removed unless it has been renamed.
struct TemporaryFile(PathBuf);

impl Drop for TemporaryFile {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

pub(super) fn replace(path: &Path, write: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    try_replace(path, write).map_err(|source| io_error("write", path, source))?
}

/// The outer error is the system's, and the inner one is `write`'s.
fn try_replace(path: &Path, write: impl FnOnce(&mut File) -> Result<()>) -> io::Result<Result<()>> {
    let old: Option<Metadata> = match fs::metadata(path) {
        Ok(old) => {
            require_regular(&old)?;
            access::require_writable(path, &old)?;
            Some(old)
        }
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let path: PathBuf = behind_links(path);
    let folder: &Path =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref());

    let unique: u64 = RandomState::new().hash_one(std::process::id());
    let name: PathBuf = folder.join(format!(".cunest-{unique:016x}.tmp"));
    let mut options: OpenOptions = File::options();
    // Nobody who cannot open the old file may open the new one, even before it has its permissions.
    #[cfg(unix)]
    if old.is_some() {
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    }
    let mut file: File = options.write(true).create_new(true).open(&name)?;
    let temporary = TemporaryFile(name);
    if let Err(error) = write(&mut file) {
        drop(file);
        return Ok(Err(error));
    }
    old.map_or(Ok(()), |old| access::inherit(&file, &path, &old))?;
    file.sync_all()?;
    drop(file);
    fs::rename(&temporary.0, &path)?;
    // The file is replaced whatever happens now, and some systems cannot sync a folder.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(Ok(()))
}

/// The file that writing to `path` would change, whether or not it exists yet.
fn behind_links(path: &Path) -> PathBuf {
    let mut path: PathBuf = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { break };
        path.pop();
        path.push(target);
    }
    path
}
