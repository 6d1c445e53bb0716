//! Cuts C++ into names and directives, as far as that can be done without a preprocessor.

use std::fmt;

/// A line for the preprocessor, without its `#`.
pub(super) struct Directive(String);

impl Directive {
    /// Such as `define`.
    pub fn keyword(&self) -> &str {
        tokens(&self.0).next().unwrap_or("")
    }

    /// The name after the keyword.
    pub fn first_name(&self) -> &str {
        tokens(&self.0).nth(1).unwrap_or("")
    }

    /// The file, if this is an `#include`.
    pub fn included(&self) -> Option<&str> {
        self.0.trim_start().strip_prefix("include")?.split(['<', '>', '"']).nth(1)
    }
}

impl fmt::Display for Directive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.0)
    }
}

pub(super) fn directives(source: &str) -> Vec<Directive> {
    (without_comments(source, true).lines())
        .filter_map(|line| Some(Directive(line.trim_start().strip_prefix('#')?.to_owned())))
        .collect()
}

pub(super) fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || matches!(letter, '_' | ':')
}

/// Names with their `::`s, and single other characters.
pub(super) fn tokens(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        line = line.trim_start();
        let first: char = line.chars().next()?;
        let name_len: usize = line.find(|letter| !is_in_name(letter)).unwrap_or(line.len());
        let token: &str;
        (token, line) = line.split_at(name_len.max(first.len_utf8()));
        Some(token)
    })
}

/// Also joins the lines that end in a backslash.
pub(super) fn without_comments_and_literals(source: &str) -> String {
    without_comments(source, false)
}

fn without_comments(source: &str, keeps_literals: bool) -> String {
    let source: String = source.replace("\\\r\n", "").replace("\\\n", "");
    let (mut code, mut rest): (String, &str) = (String::new(), &source);
    while let Some(first) = rest.chars().next() {
        // A quote after a digit separates digits.
        let is_quote: bool =
            first == '"' || first == '\'' && !code.ends_with(|last: char| last.is_ascii_digit());
        let skipped: Option<usize> = if rest.starts_with("//") {
            rest.find('\n')
        } else if let Some(comment) = rest.strip_prefix("/*") {
            comment.find("*/").map(|len| len + 4)
        } else if is_quote {
            let mut escaped: bool = true;
            let is_end = |letter: char| {
                let ends: bool = !escaped && letter == first || letter == '\n';
                escaped = !escaped && letter == '\\';
                ends
            };
            rest.find(is_end).map(|len| len + usize::from(rest[len..].starts_with(first)))
        } else {
            code.push(first);
            rest = &rest[first.len_utf8()..];
            continue;
        };
        let text: &str;
        (text, rest) = rest.split_at(skipped.unwrap_or(rest.len()));
        code += if is_quote && keeps_literals { text } else { " " };
    }
    code
}
