//! Finds what a test needs, or says that the test is skipped.
//!
//! `CUNEST_REQUIRE` turns skips into failures. It is `all`, or a list such as `nvrtc,cxx` from
//! `gpu`, `nvrtc`, `toolkit`, `nvcc`, `nccl`, `cxx`, `gdb`, `rustc`, `data`, `root` and `xattr`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

fn say_skipped(reason: &str) {
    let test: String = std::thread::current().name().unwrap_or("a test").to_owned();
    // The test harness captures `eprintln!`, and would show it only for a failure.
    let _ = std::io::stderr().write_all(format!("SKIPPED {test}: {reason}\n").as_bytes());
}

/// Gives `found`. If that is nothing, the test is skipped for `reason`, or fails if `what` is required.
pub fn need<T>(what: &str, found: Option<T>, reason: &str) -> Option<T> {
    if found.is_none() {
        let required: String = std::env::var("CUNEST_REQUIRE").unwrap_or_default();
        let is_required: bool =
            required.split(',').any(|name| [what, "all"].contains(&name.trim()));
        assert!(!is_required, "CUNEST_REQUIRE asks for {what}, but {reason}");
        say_skipped(reason);
    }
    found
}

/// Whether managed memory may be allocated on a real GPU, where it can hang a shared card.
pub fn managed_allowed() -> bool {
    let allowed: bool = std::env::var("CUNEST_TEST_MANAGED").is_ok_and(|value| value == "1");
    if !allowed {
        say_skipped("managed memory runs on a real GPU only with CUNEST_TEST_MANAGED=1");
    }
    allowed
}

pub fn nvrtc() -> Option<()> {
    // SAFETY: it loads NVIDIA's library, as any later call would.
    static PRESENT: LazyLock<bool> =
        LazyLock::new(|| unsafe { cunest::cudarc::nvrtc::sys::is_culib_present() });
    need("nvrtc", PRESENT.then_some(()), "NVRTC is not on the library path")
}

/// The oldest and the newest compute capability that both cunest and this NVRTC support.
pub fn nvrtc_cards() -> Option<[u32; 2]> {
    use cunest::cudarc::nvrtc::sys;
    nvrtc()?;
    let mut count: i32 = 0;
    // SAFETY: `count` is writable.
    unsafe { sys::nvrtcGetNumSupportedArchs(&mut count) }.result().unwrap();
    let mut known: Vec<i32> = vec![0; count as usize];
    // SAFETY: there is room for `count`.
    unsafe { sys::nvrtcGetSupportedArchs(known.as_mut_ptr()) }.result().unwrap();
    Some([*known.iter().min()?.max(&60) as u32, *known.iter().max()? as u32])
}

/// The major and the minor version.
pub fn nvrtc_version() -> Option<(i32, i32)> {
    nvrtc()?;
    let (mut major, mut minor): (i32, i32) = (0, 0);
    // SAFETY: both are writable.
    unsafe { cunest::cudarc::nvrtc::sys::nvrtcVersion(&mut major, &mut minor) }.result().unwrap();
    Some((major, minor))
}

/// NVRTC, and the headers of a toolkit for it to read.
pub fn toolkit() -> Option<()> {
    static PRESENT: LazyLock<bool> = LazyLock::new(|| {
        let program = cunest::Program::new(cunest::Header::of::<u8>(), "#include <cuda_fp16.h>");
        !program.to_ptx(80).is_err_and(|error| error.to_string().contains("no CUDA toolkit"))
    });
    nvrtc()?;
    need("toolkit", PRESENT.then_some(()), "no toolkit's headers were found; set CUDA_HOME")
}

fn compiler(what: &str, variable: &str, default: &str) -> Option<Command> {
    let program: String = std::env::var(variable).unwrap_or_else(|_| default.to_owned());
    let runs: bool = Command::new(&program)
        .arg("--version")
        .output()
        .is_ok_and(|output| output.status.success());
    need(
        what,
        runs.then(|| Command::new(&program)),
        &format!("`{program}` does not run; set {variable}"),
    )
}

/// `$CXX`, or `g++`.
pub fn cxx() -> Option<Command> {
    compiler("cxx", "CXX", "g++")
}

/// `$NVCC`, or `nvcc`.
pub fn nvcc() -> Option<Command> {
    compiler("nvcc", "NVCC", "nvcc")
}

/// The debugger that the watchdog tries first.
pub fn gdb() -> Option<()> {
    need("gdb", Command::new("gdb").arg("--version").output().ok().map(drop), "`gdb` does not run")
}

/// A file of real data in the folder `$CUNEST_DATA`, which is not part of the project.
pub fn data(name: &str) -> Option<PathBuf> {
    let file: Option<PathBuf> =
        std::env::var_os("CUNEST_DATA").map(|folder| Path::new(&folder).join(name));
    need(
        "data",
        file.filter(|file| file.exists()),
        &format!("CUNEST_DATA names no folder with {name}"),
    )
}
