//! What is wrong with a line of a file.

const LETTERS_SHOWN: usize = 60;

pub struct Fault {
    /// Counted from 1.
    line: usize,
    reason: String,
}

impl Fault {
    pub fn new(line: usize, reason: impl Into<String>) -> Self {
        Self { line, reason: reason.into() }
    }

    /// The message, which quotes the line from `text`.
    pub fn describe(&self, text: &str) -> String {
        let line: &str = text.lines().nth(self.line - 1).unwrap_or_default();
        let start: String = line.chars().take(LETTERS_SHOWN).collect();
        format!("line {}: {}: {start:?}", self.line, self.reason)
    }
}
