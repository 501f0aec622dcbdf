//! Errors, and how they find their line and column.

use std::fmt;

/// Why some text is not MIR. The line and column are those of the whole file, counted from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ParseError {
    pub line: u32,
    pub column: u32,
    /// Whatever this quotes from the input is shortened and has its control characters escaped.
    pub message: String,
    /// The text may well be right, and say something that this reader does not know.
    pub is_unsupported: bool,
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.line, self.column, self.message)
    }
}

impl std::error::Error for ParseError {}

/// An error at a byte offset. Lines are counted only for those that reach the user.
#[derive(Debug)]
pub(crate) struct Fault {
    pub at: usize,
    pub message: String,
    pub is_unsupported: bool,
}

pub(crate) type Result<T> = std::result::Result<T, Fault>;

impl Fault {
    #[cold]
    pub fn new(at: usize, message: impl Into<String>) -> Self {
        Fault { at, message: message.into(), is_unsupported: false }
    }

    #[cold]
    pub fn unsupported(at: usize, message: impl Into<String>) -> Self {
        Fault { is_unsupported: true, ..Fault::new(at, message) }
    }

    /// Places the fault in `text`, which starts on `first_line` of its file.
    pub fn locate(self, text: &str, first_line: u32) -> ParseError {
        let before = &text.as_bytes()[..self.at.min(text.len())];
        let line_start = memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1);
        ParseError {
            line: first_line + count_lines(before),
            column: String::from_utf8_lossy(&before[line_start..]).chars().count() as u32 + 1,
            message: self.message,
            is_unsupported: self.is_unsupported,
        }
    }
}

pub(crate) fn count_lines(text: &[u8]) -> u32 {
    memchr::memchr_iter(b'\n', text).count() as u32
}

/// Text from the input, made fit for a message.
pub(crate) fn excerpt(text: &str) -> String {
    const LENGTH: usize = 60;
    let shown: String = text.chars().take(LENGTH).collect();
    let rest = if shown.len() < text.len() { "…" } else { "" };
    format!("`{}{rest}`", shown.escape_debug())
}
