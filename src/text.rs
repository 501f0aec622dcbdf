//! Makes text from the input safe to show.

/// Escapes whatever a terminal could act on or hide: control characters, line breaks and direction overrides.
pub(crate) fn harmless(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '"' | '\'' | '\\' => safe.push(character),
            '\t' => safe.push(' '),
            _ => safe.extend(character.escape_debug()),
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::harmless;

    #[test]
    fn only_what_a_terminal_acts_on_is_escaped() {
        assert_eq!(harmless(r#"BL @"größe\01", 'a'"#), r#"BL @"größe\01", 'a'"#);
        assert_eq!(harmless("a\x1b[2J\r\n\u{9b}\u{202e}"), r"a\u{1b}[2J\r\n\u{9b}\u{202e}");
    }
}
