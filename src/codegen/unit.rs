//! Puts a source and its header together, in the order in which NVRTC reads them.

use std::collections::BTreeSet;

use super::header::Parts;
use super::lexing::{Directive, directives};
use super::macros::{is_switch, names_in};
use super::options::{Setting, settings};

/// The name under which a source can include its header.
pub(super) const HEADER_NAME: &str = "cunest.cuh";
/// What goes in front of the user's macros.
const FRONT_NAME: &str = "cunest_front.cuh";
/// The assertions on a user's own structs.
const CHECKS_NAME: &str = "cunest_checks.cuh";

/// With these in front of it, a header's `f16` and `bf16` are CUDA's own types.
const HALF_HEADERS: [&str; 2] = ["cuda_fp16.h", "cuda_bf16.h"];

/// All that NVRTC is given.
pub(super) struct Unit {
    pub text: String,
    /// Files that `text` can include, as names and texts.
    pub headers: Vec<(String, String)>,
    pub options: Vec<String>,
}

/// What a user gives.
pub(super) struct Input<'p> {
    pub source: &'p str,
    pub header: &'p Parts,
    pub options: &'p [String],
}

impl Input<'_> {
    /// Whether the header goes anywhere but in front of the source.
    fn places_header(&self) -> bool {
        let include: String = format!("#include {HEADER_NAME:?}");
        self.header.has_existing_types()
            || self.source.lines().any(|line| line.trim_start().starts_with(&include))
    }

    pub fn includes(&self, name: &str) -> bool {
        directives(self.source).iter().any(|directive| directive.included() == Some(name))
    }

    /// Whether the source includes CUDA's half floats too late for the header to see them.
    pub fn includes_halves_after_header(&self) -> bool {
        !self.places_header() && HALF_HEADERS.iter().any(|name| self.includes(name))
    }

    /// The header is read whole, where the source has it. `prelude` goes right before the source.
    pub fn in_place(&self, prelude: &str) -> Unit {
        let (source, include): (&str, String) = (self.source, format!("#include {HEADER_NAME:?}"));
        let text: String = match self.places_header() {
            true => format!("{prelude}#line 1\n{source}\n\n{include}\n"),
            false => format!("{include}\n{prelude}#line 1\n{source}\n"),
        };
        let headers: Vec<(String, String)> = vec![(HEADER_NAME.to_owned(), self.header.whole())];
        Unit { text, headers, options: self.options.to_vec() }
    }

    /// The header is read before any macro of the user's is defined, since NVRTC cannot set one aside.
    /// Only what needs the user's own structs is read later.
    pub fn header_first(&self, prelude: &str) -> Unit {
        let Parts { library, types, checks, .. } = self.header;
        let (option_lines, options): (String, Vec<String>) = self.options_as_directives();
        let source: String = format!("{option_lines}{prelude}#line 1\n{}\n", self.source);
        let (before, after): (String, String) = preparation(&source);
        let mut text: String = format!("{before}#include {FRONT_NAME:?}\n{after}{source}\n");
        let [front, in_place, last]: [String; 3] = if self.header.has_existing_types() {
            let late: BTreeSet<String> = names_in(&format!("{types}{checks}"));
            let at_risk: BTreeSet<String> = self.header.names_at_risk();
            text.extend(late.intersection(&at_risk).map(|name| format!("#undef {name}\n")));
            text += &format!("#include {HEADER_NAME:?}\n#include {CHECKS_NAME:?}\n");
            [library.clone(), types.clone(), checks.clone()]
        } else {
            [self.header.whole(), String::new(), String::new()]
        };
        let headers = [(FRONT_NAME, front), (HEADER_NAME, in_place), (CHECKS_NAME, last)];
        Unit { text, headers: headers.map(|(name, text)| (name.to_owned(), text)).into(), options }
    }

    /// Lines that do what the options of the preprocessor do, and the other options.
    fn options_as_directives(&self) -> (String, Vec<String>) {
        let (mut macros, mut includes, mut others): (String, String, Vec<String>) =
            Default::default();
        for (setting, spelt) in settings(self.options) {
            match setting {
                Setting::Define(definition) if !is_switch(macro_name(definition)) => {
                    let (head, body) = definition.split_once('=').unwrap_or((definition, "1"));
                    macros += &format!("#define {head} {}\n", body.lines().next().unwrap_or(""));
                }
                Setting::Undefine(name) if !is_switch(name) => {
                    macros += &format!("#undef {name}\n")
                }
                Setting::PreInclude(file) => includes += &format!("#include \"{file}\"\n"),
                _ => others.extend_from_slice(spelt),
            }
        }
        (macros + &includes, others)
    }
}

fn macro_name(definition: &str) -> &str {
    definition.split(['=', '(']).next().unwrap_or(definition)
}

/// What goes before and after a header that is read ahead of `source`, so that it is still steered by
/// the source's half floats and `CUNEST_` macros. The directives that lead to those are run early, and
/// their macros are then taken back.
fn preparation(source: &str) -> (String, String) {
    let is_ours = |name: &str| name.starts_with("CUNEST_");
    let is_half = |directive: &Directive| {
        directive.included().is_some_and(|name| HALF_HEADERS.contains(&name))
    };
    let mut leading: Vec<Directive> = directives(source);
    leading.truncate(leading.iter().take_while(|it| it.included() != Some(HEADER_NAME)).count());
    let last: Option<usize> = (leading.iter())
        .rposition(|it| is_half(it) || it.keyword() == "define" && is_ours(it.first_name()));
    let take_back = |name: &str| format!("#ifdef CUNEST_SET_{name}\n#undef {name}\n#endif\n");
    let (mut run, mut before, mut after): (String, String, String) = Default::default();
    let mut depth: usize = 0;
    for directive in &leading[..last.map_or(0, |last| last + 1)] {
        let name: &str = directive.first_name();
        match directive.keyword() {
            "if" | "ifdef" | "ifndef" => depth += 1,
            "endif" => depth = depth.saturating_sub(1),
            "elif" | "elifdef" | "elifndef" | "else" => {}
            "define" => {
                run += &format!("#define CUNEST_SET_{name}\n");
                *(if is_ours(name) { &mut after } else { &mut before }) += &take_back(name);
            }
            "undef" => {
                run += &take_back(name);
                continue;
            }
            _ if is_half(directive) => {}
            _ => continue,
        }
        run += &format!("{directive}\n");
    }
    (run + &"#endif\n".repeat(depth) + &before, after)
}
