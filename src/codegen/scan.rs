//! Guesses from a source's text which kernels it declares, so that one compilation can also give
//! their signatures. A wrong guess costs only time: the compiler has the last word.

use super::lexing::{is_in_name, tokens, without_comments_and_literals};

/// The line of C++ that leaves the signature of the kernel `name` in a module.
pub(super) fn signature_line(name: &str) -> String {
    format!("CUNEST_SIGNATURE({name});\n")
}

/// A line for each kernel that is no template, inside copies of the source's `#if`s.
pub(super) fn signature_lines(source: &str) -> String {
    let code: String = without_comments_and_literals(source);
    let mut scanner = Scanner { kernel_words: vec!["__global__"], ..Scanner::default() };
    for line in code.lines() {
        match line.trim_start().strip_prefix('#') {
            Some(directive) => scanner.directive(directive),
            None => tokens(line).for_each(|token| scanner.token(token)),
        }
    }
    scanner.lines
}

#[derive(Default)]
struct Scanner<'s> {
    /// `__global__`, and the macros that stand for it.
    kernel_words: Vec<&'s str>,
    /// For each open brace, its namespace's name if it has one.
    scopes: Vec<Option<&'s str>>,
    /// The tokens since the last `;` or brace.
    declaration: Vec<&'s str>,
    lines: String,
}

impl<'s> Scanner<'s> {
    fn directive(&mut self, directive: &'s str) {
        match tokens(directive).collect::<Vec<_>>()[..] {
            ["if" | "ifdef" | "ifndef" | "elif" | "else" | "endif", ..] => {
                self.lines += &format!("#{directive}\n");
            }
            ["define", name, first, ref rest @ ..] if first != "(" => {
                let is_kernel_word: bool =
                    rest.iter().chain([&first]).any(|word| self.kernel_words.contains(word));
                self.kernel_words.extend(is_kernel_word.then_some(name));
            }
            _ => {}
        }
    }

    fn token(&mut self, token: &'s str) {
        match token {
            "{" => {
                if let Some(name) = self.kernel_name() {
                    let path: Vec<&str> =
                        self.scopes.iter().flatten().copied().chain([name]).collect();
                    self.lines += &signature_line(&path.join("::"));
                }
                self.scopes.push(match self.declaration[..] {
                    [.., "namespace", name] => Some(name),
                    _ => None,
                });
            }
            "}" => drop(self.scopes.pop()),
            ";" => {}
            _ => return self.declaration.push(token),
        }
        self.declaration.clear();
    }

    /// The last name before a `(` that is not inside other parentheses.
    fn kernel_name(&self) -> Option<&'s str> {
        let words: &[&'s str] = &self.declaration;
        if words.contains(&"template") || !words.iter().any(|word| self.kernel_words.contains(word))
        {
            return None;
        }
        let (mut depth, mut name): (usize, Option<&str>) = (0, None);
        for pair in words.windows(2) {
            if pair[1] == "(" && depth == 0 && !pair[0].starts_with("__") {
                name = Some(pair[0]);
            }
            depth =
                (depth + usize::from(pair[1] == "(")).saturating_sub(usize::from(pair[1] == ")"));
        }
        name.filter(|name| name.starts_with(is_in_name))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn kernels_are_seen_through_comments_namespaces_and_attributes() {
        let source = r#"
            // __global__ void in_a_comment() {}
            /* { */ const char* text = "\" __global__ void in_a_string() {"; char brace = '{';
            #define KERNEL extern "C" \
                __global__
            extern "C" { __global__ void __launch_bounds__(1'024, f(2)) first(int (*a)[2]) { { } } }
            namespace a::b { namespace { void __global__
                second() {} } KERNEL void third(); }
            template <class T> __global__ void generic(T) {}
            #ifdef WIDE // why
            KERNEL void a::b::third() {}
            #endif"#;
        let lines = super::signature_lines(source).replace("CUNEST_SIGNATURE", "");
        assert_eq!(lines, "(first);\n(a::b::second);\n#ifdef WIDE  \n(a::b::third);\n#endif\n");
    }
}
