//! Calls NVRTC. cudarc's safe wrapper takes no in-memory header and gives no cubin.

use std::ffi::{CString, c_char};

use cudarc::nvrtc::sys::{self, nvrtcProgram, nvrtcResult};

use crate::error::{Error, Result};

/// Without this, a missing library is a panic inside cudarc.
fn require_library() -> Result<()> {
    /// cudarc has no such function when the library is linked, and so is there.
    #[allow(dead_code, reason = "the glob import below hides it when cudarc has the function")]
    unsafe fn is_culib_present() -> bool {
        true
    }
    static PRESENT: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
        #[allow(unused_imports, clippy::wildcard_imports)]
        use cudarc::nvrtc::sys::*;
        // SAFETY: it loads NVIDIA's library, as any later call would.
        unsafe { is_culib_present() }
    });
    match *PRESENT {
        true => Ok(()),
        false => Err(Error::NoNvrtc),
    }
}

fn outcome(call: &'static str, code: nvrtcResult) -> Result<()> {
    match code {
        nvrtcResult::NVRTC_SUCCESS => Ok(()),
        _ => Err(Error::Compile { log: format!("{call} failed with {code:?}") }),
    }
}

/// The major and the minor version.
pub(super) fn version() -> Result<(i32, i32)> {
    require_library()?;
    let (mut major, mut minor): (i32, i32) = (0, 0);
    // SAFETY: both are writable.
    outcome("nvrtcVersion", unsafe { sys::nvrtcVersion(&mut major, &mut minor) })?;
    Ok((major, minor))
}

/// The compute capabilities that this NVRTC knows, such as 90.
pub(super) fn architectures() -> Result<Vec<i32>> {
    require_library()?;
    let mut count: i32 = 0;
    // SAFETY: `count` is writable.
    outcome("nvrtcGetNumSupportedArchs", unsafe { sys::nvrtcGetNumSupportedArchs(&mut count) })?;
    let mut known: Vec<i32> = vec![0; count as usize];
    // SAFETY: there is room for `count`.
    outcome("nvrtcGetSupportedArchs", unsafe { sys::nvrtcGetSupportedArchs(known.as_mut_ptr()) })?;
    Ok(known)
}

/// A source that has compiled.
pub(super) struct Compilation(nvrtcProgram);

type Size = unsafe fn(nvrtcProgram, *mut usize) -> nvrtcResult;
type Fetch = unsafe fn(nvrtcProgram, *mut c_char) -> nvrtcResult;

impl Compilation {
    pub fn ptx(&self) -> Result<String> {
        let ptx: Vec<u8> = self.product("nvrtcGetPTX", sys::nvrtcGetPTXSize, sys::nvrtcGetPTX)?;
        Ok(String::from_utf8_lossy(&ptx).trim_end_matches('\0').to_owned())
    }

    pub fn cubin(&self) -> Result<Vec<u8>> {
        self.product("nvrtcGetCUBIN", sys::nvrtcGetCUBINSize, sys::nvrtcGetCUBIN)
    }

    /// `size` and `fetch` are a pair of NVRTC's functions for one product.
    fn product(&self, call: &'static str, size: Size, fetch: Fetch) -> Result<Vec<u8>> {
        let mut len: usize = 0;
        // SAFETY: the program is alive, and `len` is writable.
        outcome(call, unsafe { size(self.0, &mut len) })?;
        let mut bytes: Vec<u8> = vec![0; len];
        // SAFETY: there is room for `len`.
        outcome(call, unsafe { fetch(self.0, bytes.as_mut_ptr().cast()) })?;
        Ok(bytes)
    }
}

impl Drop for Compilation {
    fn drop(&mut self) {
        // SAFETY: the program is ours, and is not used again.
        unsafe { sys::nvrtcDestroyProgram(&mut self.0) };
    }
}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::Compile {
        log: "the source, its name or an option holds a NUL byte".to_owned(),
    })
}

fn c_strings<'t>(texts: impl Iterator<Item = &'t String>) -> Result<Vec<CString>> {
    texts.map(|text| c_string(text)).collect()
}

fn pointers_to(strings: &[CString]) -> Vec<*const c_char> {
    strings.iter().map(|string| string.as_ptr()).collect()
}

/// `headers` are names and texts.
pub(super) fn compile(
    name: &str,
    source: &str,
    headers: &[(String, String)],
    options: &[String],
) -> Result<Compilation> {
    require_library()?;
    let (name, source) = (c_string(name)?, c_string(source)?);
    let header_names: Vec<CString> = c_strings(headers.iter().map(|(name, _)| name))?;
    let header_texts: Vec<CString> = c_strings(headers.iter().map(|(_, text)| text))?;
    let options: Vec<CString> = c_strings(options.iter())?;
    let pointers: Vec<*const c_char> = pointers_to(&options);

    let mut program: nvrtcProgram = std::ptr::null_mut();
    // SAFETY: every string is terminated, and there are as many headers as names.
    outcome("nvrtcCreateProgram", unsafe {
        sys::nvrtcCreateProgram(
            &mut program,
            source.as_ptr(),
            name.as_ptr(),
            headers.len() as i32,
            pointers_to(&header_texts).as_ptr(),
            pointers_to(&header_names).as_ptr(),
        )
    })?;
    let compilation = Compilation(program);
    // SAFETY: the program is alive, and the count is that of the options.
    let code: nvrtcResult =
        unsafe { sys::nvrtcCompileProgram(program, pointers.len() as i32, pointers.as_ptr()) };
    if code != nvrtcResult::NVRTC_SUCCESS {
        let log: Vec<u8> = compilation.product(
            "nvrtcGetProgramLog",
            sys::nvrtcGetProgramLogSize,
            sys::nvrtcGetProgramLog,
        )?;
        let log: String = String::from_utf8_lossy(&log).trim_end_matches(['\0', '\n']).to_owned();
        return Err(Error::Compile { log: if log.is_empty() { format!("{code:?}") } else { log } });
    }
    Ok(compilation)
}
