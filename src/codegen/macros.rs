//! Keeps a user's macros out of a header. The names at risk are read from the header's own text.

use std::collections::BTreeSet;

use super::lexing::without_comments_and_literals;

/// The preprocessor's own words, and the macros of C that a header uses.
const NEVER_HIDDEN: &str = "defined and and_eq bitand bitor compl not not_eq or or_eq xor xor_eq \
    offsetof stderr";

/// Whether a macro is there to steer the compiler, CUDA's headers or ours.
pub(super) fn is_switch(name: &str) -> bool {
    let is_compilers: bool = name.strip_prefix('_').is_some_and(|rest| {
        rest.starts_with(|next: char| next == '_' || next.is_ascii_uppercase())
    });
    is_compilers || name == "NDEBUG" || name.starts_with("CUNEST_") || name.starts_with("CUDA_")
}

/// The identifiers in `text` that a macro must not replace.
pub(super) fn names_in(text: &str) -> BTreeSet<String> {
    let code: String = without_comments_and_literals(text);
    let words: BTreeSet<&str> =
        code.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').collect();
    (words.into_iter())
        .filter(|word| word.starts_with(|first: char| !first.is_ascii_digit()))
        .filter(|word| !is_switch(word) && !NEVER_HIDDEN.split(' ').any(|other| other == *word))
        .map(str::to_owned)
        .collect()
}

/// `text`, with no macro called any of `names` while it lasts. NVRTC lacks the pragmas for that.
pub(super) fn shielded(text: &str, names: &BTreeSet<String>) -> String {
    let (mut hide, mut restore): (String, String) = Default::default();
    for name in names {
        hide += &format!("#pragma push_macro(\"{name}\")\n#undef {name}\n");
        restore += &format!("#pragma pop_macro(\"{name}\")\n");
    }
    format!(
        "// Your macros are set aside until the end of this file.\n\
         #ifndef __CUDACC_RTC__\n{hide}#endif\n\n{text}\n#ifndef __CUDACC_RTC__\n{restore}#endif\n"
    )
}
