//! The names of C's library that kernels use, which NVRTC has no headers for.

use std::collections::BTreeSet;

/// One definition to a line, which needs no other, under a line that names its header.
const DEFINITIONS: &str = include_str!("c_library.h");

/// The functions that NVRTC has, but not in `std`: by header, and by how many numbers of any type C++
/// lets them take.
const FUNCTIONS: [(&str, usize, &str); 7] = [
    (
        "math",
        1,
        "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs floor \
         lgamma llrint llround log log10 log1p log2 logb lrint lround nearbyint rint round sin sinh \
         sqrt tan tanh tgamma trunc",
    ),
    ("math", 2, "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder"),
    ("math", 0, "abs fma frexp ilogb isfinite isinf isnan ldexp modf nan remquo scalbn signbit"),
    ("stdio", 0, "printf"),
    ("stdlib", 0, "abs free labs llabs malloc"),
    ("string", 0, "memcpy memset"),
    ("time", 0, "clock"),
];

#[derive(Clone, Copy)]
struct Definition {
    /// `math` for `<math.h>` and `<cmath>`.
    header: &'static str,
    name: &'static str,
    line: &'static str,
    is_type: bool,
}

fn definitions() -> impl Iterator<Item = Definition> {
    let mut header: &str = "";
    DEFINITIONS.lines().filter_map(move |line| {
        header = header_named_by(line).unwrap_or(header);
        let rest: &str = line.strip_prefix("using ").or(line.strip_prefix("#define "))?;
        let name: &str = rest.split([' ', '(']).next()?;
        Some(Definition { header, name, line, is_type: line.starts_with("using") })
    })
}

fn header_named_by(line: &str) -> Option<&str> {
    line.strip_prefix("// <")?.strip_suffix(".h>")
}

/// Each function's header, count of numbers and name.
fn functions() -> impl Iterator<Item = (&'static str, usize, &'static str)> {
    FUNCTIONS.iter().flat_map(|&(header, numbers, names)| {
        names.split_whitespace().map(move |name| (header, numbers, name))
    })
}

/// What one source needs of C's library. Each method that adds a need says whether it is known and new.
#[derive(Default)]
pub(super) struct CLibrary {
    global: BTreeSet<&'static str>,
    in_std: BTreeSet<&'static str>,
    for_any_numbers: BTreeSet<&'static str>,
    /// Types that the source defines in another way, as `uint64_t` may be `unsigned long`.
    left_to_source: BTreeSet<&'static str>,
}

impl CLibrary {
    pub fn declare(&mut self, name: &str) -> bool {
        definitions().any(|it| it.name == name && self.global.insert(it.name))
    }

    pub fn declare_in_std(&mut self, name: &str) -> bool {
        let types = definitions().filter(|it| it.is_type).map(|it| it.name);
        let mut known = types.chain(functions().map(|(_, _, name)| name));
        known.any(|other| other == name && self.in_std.insert(other))
    }

    pub fn leave_to_source(&mut self, name: &str) -> bool {
        definitions().any(|it| it.name == name && self.left_to_source.insert(it.name))
    }

    /// As in `sqrt(2)` and `pow(2.0f, 0.5)`, which are worked out in `double`.
    pub fn take_any_numbers(&mut self, name: &str) -> bool {
        let name: &str = name.trim_start_matches("std::");
        functions().any(|(_, numbers, other)| {
            numbers > 0 && other == name && self.for_any_numbers.insert(other)
        })
    }

    /// What the source uses without including a header for it.
    pub fn prelude(&self) -> String {
        let mut text: String = self.global_lines(|it| self.global.contains(it.name));
        for (_, numbers, name) in functions().filter(|it| self.for_any_numbers.contains(it.2)) {
            text += &for_any_numbers(name, numbers);
        }
        text + &std_lines(|_, name| self.in_std.contains(name))
    }

    /// The names and texts of C's headers, in both spellings.
    pub fn headers(&self) -> impl Iterator<Item = (String, String)> {
        DEFINITIONS.lines().filter_map(header_named_by).flat_map(|header| {
            let has = |other: &str| other == header || (header, other) == ("inttypes", "stdint");
            let text: String =
                self.global_lines(|it| has(it.header)) + &std_lines(|other, _| has(other));
            [(format!("{header}.h"), text.clone()), (format!("c{header}"), text)]
        })
    }

    fn global_lines(&self, is_wanted: impl Fn(&Definition) -> bool) -> String {
        (definitions().filter(|it| is_wanted(it) && !self.left_to_source.contains(it.name)))
            .map(|Definition { name, line, .. }| format!("#ifndef {name}\n{line}\n#endif\n"))
            .collect()
    }
}

/// `is_wanted` takes a header and a name.
fn std_lines(is_wanted: impl Fn(&str, &str) -> bool) -> String {
    let types = (definitions().filter(|it| it.is_type && is_wanted(it.header, it.name)))
        .map(|it| (it.name, it.line.to_owned()));
    let functions = (functions().filter(|(header, _, name)| is_wanted(header, name)))
        .map(|(_, _, name)| (name, format!("using ::{name};")));
    (types.chain(functions))
        .map(|(name, line)| format!("#ifndef {name}\nnamespace std {{ {line} }}\n#endif\n"))
        .collect()
}

fn for_any_numbers(name: &str, numbers: usize) -> String {
    let each = |pattern: &str| -> String {
        let parts: Vec<String> =
            (0..numbers).map(|n| pattern.replace('#', &n.to_string())).collect();
        parts.join(", ")
    };
    format!(
        "template <{}, {}> __device__ auto {name}({}) {{ return {name}({}); }}\n",
        each("class _T#"),
        each("class = char[__is_class(_T#) ? -1 : 1]"),
        each("_T# __x#"),
        each("(double)__x#"),
    )
}
