//! Loading the shim, and mapping pages.

use std::ffi::{CStr, CString, c_void};
use std::fs::{self, File};
use std::io::Write;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::ffi::OsStrExt;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::UNIX_EPOCH;

use super::Shim;
use crate::JUNK;

/// A multiple of every page size in use.
const GRANULE: usize = 64 << 10;
const JUNK_TILE_BYTES: usize = 4 << 20;
const READ_WRITE: i32 = libc::PROT_READ | libc::PROT_WRITE;

/// Loads the shim for good and points it at `table`.
pub(crate) fn load_shim<T>(shim: Shim, table: &'static T) -> bool {
    let code: &[u8] = match shim {
        Shim::Driver => include_bytes!(concat!(env!("OUT_DIR"), "/shim.so")),
        Shim::Nccl => include_bytes!(concat!(env!("OUT_DIR"), "/nccl_shim.so")),
    };
    let nanos = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    let path = std::env::temp_dir()
        .join(format!("cunest-standin-{shim:?}-{}-{nanos}.so", std::process::id()));
    File::create_new(&path)
        .and_then(|mut file| file.write_all(code))
        .unwrap_or_else(|error| panic!("cannot write {}: {error}", path.display()));
    let c_path = CString::new(path.as_os_str().as_bytes()).expect("a path holds no NUL");
    // SAFETY: the file is our shim, which runs nothing when loaded.
    let library = unsafe { libc::dlopen(c_path.as_ptr(), libc::RTLD_NOW) };
    // A file left behind harms nothing.
    let _ = fs::remove_file(&path);
    if library.is_null() {
        // SAFETY: after a failed `dlopen`, `dlerror` gives a C string.
        let reason = unsafe { CStr::from_ptr(libc::dlerror()) };
        panic!("cannot load the stand-in driver: {reason:?}");
    }
    // SAFETY: the library is open, and the name is a C string.
    let install = unsafe { libc::dlsym(library, c"cunest_standin_install".as_ptr()) };
    assert!(!install.is_null(), "the shim exports its installer");
    // SAFETY: this is the signature that the shim gives the symbol.
    let install = unsafe { std::mem::transmute::<*mut c_void, extern "C" fn(&'static T)>(install) };
    install(table);
    true
}

/// Reserves, for good, addresses below 2^47 that fault when touched.
pub(crate) fn reserve_addresses(len: usize) -> Option<u64> {
    // The hint keeps addresses low where the kernel would otherwise use 48 bits.
    static HINT: AtomicUsize = AtomicUsize::new(0x2000_0000_0000);
    let len = padded(len)?;
    let hint = HINT.fetch_add(len, Ordering::Relaxed);
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: without `MAP_FIXED`, no existing mapping is replaced.
    let base = unsafe { libc::mmap(hint as *mut c_void, len, libc::PROT_NONE, flags, -1, 0) };
    (base != libc::MAP_FAILED && base as usize + len <= 1 << 47).then_some(base as u64)
}

/// Rounds up to whole pages, with a gap so that an overrun never lands in a neighbour.
fn padded(len: usize) -> Option<usize> {
    (len < 1 << 44).then(|| len.next_multiple_of(GRANULE) + GRANULE)
}

/// Mapping this file copy-on-write gives junk that costs nothing until it is touched.
static JUNK_TILE: LazyLock<File> = LazyLock::new(|| {
    // SAFETY: the name is a C string.
    let fd = unsafe { libc::memfd_create(c"junk".as_ptr(), libc::MFD_CLOEXEC) };
    assert!(fd >= 0, "memfd_create: {}", std::io::Error::last_os_error());
    // SAFETY: the descriptor is open, and nothing else owns it.
    let mut file = unsafe { File::from_raw_fd(fd) };
    file.write_all(&vec![JUNK; JUNK_TILE_BYTES]).expect("the junk tile fits in memory");
    file
});

/// Host memory that starts as junk. Its addresses fault for good once it is dropped.
pub(crate) struct HostPages {
    base: u64,
    len: usize,
    accessible: bool,
}

impl HostPages {
    pub(crate) fn new(len: usize) -> Option<Self> {
        let base = reserve_addresses(len)?;
        let len = len.next_multiple_of(GRANULE);
        let pages = Self { base, len, accessible: true };
        let flags = libc::MAP_PRIVATE | libc::MAP_FIXED | libc::MAP_NORESERVE;
        for offset in (0..len).step_by(JUNK_TILE_BYTES) {
            let start = (base + offset as u64) as *mut c_void;
            let part = JUNK_TILE_BYTES.min(len - offset);
            // SAFETY: the range lies inside the reservation made above.
            let mapped =
                unsafe { libc::mmap(start, part, READ_WRITE, flags, JUNK_TILE.as_raw_fd(), 0) };
            if mapped == libc::MAP_FAILED {
                return None;
            }
        }
        Some(pages)
    }

    pub(crate) fn base(&self) -> u64 {
        self.base
    }

    pub(crate) fn is_accessible(&self) -> bool {
        self.accessible
    }

    pub(crate) fn set_accessible(&mut self, accessible: bool) {
        if accessible != self.accessible {
            let protection = if accessible { READ_WRITE } else { libc::PROT_NONE };
            // SAFETY: the range is this value's own mapping.
            let status = unsafe { libc::mprotect(self.base as *mut c_void, self.len, protection) };
            assert_eq!(status, 0, "mprotect: {}", std::io::Error::last_os_error());
            self.accessible = accessible;
        }
    }
}

impl Drop for HostPages {
    fn drop(&mut self) {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_FIXED;
        // SAFETY: the range is this value's own mapping.
        unsafe { libc::mmap(self.base as *mut c_void, self.len, libc::PROT_NONE, flags, -1, 0) };
    }
}
