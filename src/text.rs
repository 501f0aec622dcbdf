//! Text from the input: reading it, and making it safe to show.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use mirtv_ir::limits::MAX_FILE_BYTES;

/// UTF-8, or what a byte order mark says. A byte that fits neither becomes U+FFFD.
pub(crate) fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// A regular file that is too large is refused unread. A pipe has no size, so its reading is cut short.
pub(crate) fn read(path: &Path) -> io::Result<String> {
    let (limit, file, mut bytes) = (MAX_FILE_BYTES as u64, File::open(path)?, Vec::new());
    if file.metadata()?.len() > limit || file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(io::Error::other(format!("it is larger than the limit of {} MiB", limit >> 20)));
    }
    Ok(decode(&bytes))
}

/// Escapes whatever a terminal could act on or hide: control characters, line breaks and direction overrides.
pub(crate) fn harmless(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '"' | '\'' | '\\' => safe.push(character),
            '\t' => safe.push(' '),
            _ if is_visible(character) => safe.push(character),
            _ => safe.extend(character.escape_debug()),
        }
    }
    safe
}

/// Accents and vowel signs are, though by themselves `escape_debug` would escape them.
pub(crate) fn is_visible(character: char) -> bool {
    matches!(character, ' '..='~') || String::from_iter(['a', character]).escape_debug().count() == 2
}

#[cfg(test)]
mod tests {
    use super::harmless;

    #[test]
    fn only_what_a_terminal_acts_on_is_escaped() {
        assert_eq!(harmless(r#"BL @"größe\01", 'a'"#), r#"BL @"größe\01", 'a'"#);
        assert_eq!(harmless("cafe\u{301} हिंदी"), "cafe\u{301} हिंदी");
        assert_eq!(harmless("a\x1b[2J\r\n\u{9b}\u{202e}"), r"a\u{1b}[2J\r\n\u{9b}\u{202e}");
    }
}
