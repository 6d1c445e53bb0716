//! Reads the NVRTC options that bear on the preprocessor.

use std::path::PathBuf;

/// One of the options of a program.
#[derive(Debug, PartialEq)]
pub(super) enum Setting<'o> {
    /// `NAME`, `NAME=body` or `NAME(x)=body`.
    Define(&'o str),
    Undefine(&'o str),
    PreInclude(&'o str),
    IncludeFolder(&'o str),
    Other,
}

/// Each option, with the one or two strings that spell it.
pub(super) fn settings(mut options: &[String]) -> impl Iterator<Item = (Setting<'_>, &[String])> {
    type Make = for<'o> fn(&'o str) -> Setting<'o>;
    const KNOWN: [([&str; 2], Make); 4] = [
        (["--define-macro", "-D"], |value| Setting::Define(value)),
        (["--undefine-macro", "-U"], |value| Setting::Undefine(value)),
        (["--pre-include", "-include"], |value| Setting::PreInclude(value)),
        (["--include-path", "-I"], |value| Setting::IncludeFolder(value)),
    ];
    std::iter::from_fn(move || {
        let option: &str = options.first()?.trim_start();
        let known: Option<(&str, Make)> = KNOWN.iter().find_map(|(names, make)| {
            Some((names.iter().find_map(|name| option.strip_prefix(name))?, *make))
        });
        let (setting, len): (Setting<'_>, usize) = match (known, options.get(1)) {
            (Some(("", make)), Some(value)) => (make(value), 2),
            (Some((value, make)), _) => (make(value.trim_start_matches(['=', ' '])), 1),
            (None, _) => (Setting::Other, 1),
        };
        Some((setting, options.split_off(..len)?))
    })
}

pub(super) fn include_folders(options: &[String]) -> impl Iterator<Item = PathBuf> {
    settings(options).filter_map(|(setting, _)| match setting {
        Setting::IncludeFolder(folder) => Some(PathBuf::from(folder.trim_matches('"'))),
        _ => None,
    })
}
