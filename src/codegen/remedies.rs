//! Makes up for what NVRTC lacks beside nvcc.
//!
//! A source is first compiled as it is, and gets a remedy only when NVRTC's log shows the need. So no
//! remedy can change a source that compiles without it, or take a name that the source defines.

use std::path::{Path, PathBuf};

use super::c_library::CLibrary;
use super::nvrtc::{self, Compilation};
use super::options::include_folders;
use super::unit::{HEADER_NAME, Input, Unit};
use super::{stand_ins, toolkit};
use crate::error::{Error, Result};

/// What NVRTC includes unasked. `-D` options reach into it.
const BUILT_IN_HEADER: &str = "__nv_nvrtc_builtin_header.h";
/// After "cannot", or "could not" if there is no folder to search.
const MISSING_FILE: &str = " open source file ";

/// Compiles `input`, followed by `signatures`.
pub(super) fn compile(file_name: &str, input: &Input<'_>, signatures: &str) -> Result<Compilation> {
    let mut remedies = Remedies::default();
    loop {
        let Unit { text, headers, options } = remedies.apply(file_name, input);
        match nvrtc::compile(file_name, &format!("{text}\n{signatures}"), &headers, &options) {
            Err(Error::Compile { log }) if remedies.add_for(&log, input) => {}
            Err(Error::Compile { log }) => {
                return Err(Error::Compile { log: remedies.explain(log) });
            }
            outcome => return outcome,
        }
    }
}

#[derive(Default)]
struct Remedies {
    header_first: bool,
    has_stand_ins: bool,
    /// The folders of the toolkit's headers, once they have been looked for.
    toolkit: Option<Vec<PathBuf>>,
    c_library: CLibrary,
}

impl Remedies {
    fn apply(&self, file_name: &str, input: &Input<'_>) -> Unit {
        let prelude: String = self.c_library.prelude();
        let mut unit: Unit =
            if self.header_first { input.header_first(&prelude) } else { input.in_place(&prelude) };
        if self.has_stand_ins {
            let folders: Vec<PathBuf> = include_folders(input.options).collect();
            let is_users = |name: &str| {
                let is_quoted: bool = input.source.contains(&format!("{name:?}"));
                folders.iter().any(|folder| folder.join(name).is_file())
                    || is_quoted && Path::new(file_name).with_file_name(name).is_file()
            };
            unit.headers.extend(stand_ins::all(&self.c_library, is_users));
        }
        let folders = self.toolkit.iter().flatten();
        unit.options.extend(folders.map(|folder| format!("--include-path={}", folder.display())));
        unit
    }

    /// False if there is nothing more to try.
    fn add_for(&mut self, log: &str, input: &Input<'_>) -> bool {
        let mut is_new: bool = false;
        let mut turn_on = |remedy: &mut bool| is_new |= !std::mem::replace(remedy, true);
        let is_in_header =
            |error: &str| [HEADER_NAME, BUILT_IN_HEADER].iter().any(|name| error.starts_with(name));
        if errors(log).any(is_in_header) || input.includes_halves_after_header() {
            turn_on(&mut self.header_first);
        }
        let missing: Option<&str> = quoted_after(log, MISSING_FILE).next();
        if missing.is_some() || input.includes(stand_ins::ALL_OF_CUB) {
            turn_on(&mut self.has_stand_ins);
        }
        if missing.is_some_and(|name| !stand_ins::has(name)) && self.toolkit.is_none() {
            self.toolkit = Some(toolkit::include_folders());
            is_new = true;
        }
        // Until then, a name may be missing only because of another error.
        is_new || self.add_c_names(log)
    }

    fn add_c_names(&mut self, log: &str) -> bool {
        type Add = fn(&mut CLibrary, &str) -> bool;
        const COMPLAINTS: [(&str, Add); 6] = [
            ("error: identifier ", CLibrary::declare),
            ("the global scope has no ", CLibrary::declare),
            ("namespace \"std\" has no member ", CLibrary::declare_in_std),
            ("invalid redeclaration of type name ", CLibrary::leave_to_source),
            ("more than one instance of overloaded function ", CLibrary::take_any_numbers),
            ("no instance of overloaded function ", CLibrary::take_any_numbers),
        ];
        let mut is_new: bool = false;
        for (complaint, add) in COMPLAINTS {
            quoted_after(log, complaint).for_each(|name| is_new |= add(&mut self.c_library, name));
        }
        is_new
    }

    /// Says what to do about a file that is missing.
    fn explain(&self, log: String) -> String {
        let Some((name, folders)) =
            quoted_after(&log, MISSING_FILE).next().zip(self.toolkit.as_ref())
        else {
            return log;
        };
        let state: String = match folders.first() {
            Some(folder) => {
                format!("it is not among the toolkit's headers in {}", folder.display())
            }
            None => "no CUDA toolkit's headers were found".to_owned(),
        };
        format!(
            "{log}\ncunest: `{name}` is missing, and {state}. Set CUDA_HOME to a toolkit that has it, or \
             give its folder with `Program::option(\"-I/the/folder\")`. NVRTC cannot read the host's \
             C++ library."
        )
    }
}

/// The lines of a log that report errors, without the source that they quote.
fn errors(log: &str) -> impl Iterator<Item = &str> {
    log.lines().filter(|line| !line.starts_with(' ') && line.contains("error"))
}

/// What is in quotes right after each `complaint`.
fn quoted_after<'l>(log: &'l str, complaint: &'l str) -> impl Iterator<Item = &'l str> {
    errors(log).filter_map(move |line| line.split_once(complaint)?.1.split('"').nth(1))
}

#[cfg(test)]
mod tests {
    #[test]
    fn with_no_toolkit_a_missing_header_says_what_to_set() {
        let remedies = super::Remedies { toolkit: Some(vec![]), ..Default::default() };
        let log = r#"kernel.cu(1): catastrophic error: cannot open source file "cuda_fp16.h""#;
        let advice =
            "`cuda_fp16.h` is missing, and no CUDA toolkit's headers were found. Set CUDA_HOME";
        assert!(remedies.explain(log.to_owned()).starts_with(&format!("{log}\ncunest: {advice}")));
    }
}
