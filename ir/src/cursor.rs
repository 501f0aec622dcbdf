//! The tokens that MIR and LLVM IR share, read straight from the text.

use num_bigint::{BigInt, BigUint};

use crate::Name;
use crate::error::{Fault, Result, excerpt};
use crate::limits::MAX_SCALAR_BITS;

/// A place in some text. It always rests on a token: reading one also skips the blanks and comments after it.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'t> {
    text: &'t str,
    at: usize,
    /// Where the last token ended.
    token_end: usize,
    /// A line break is a token in MIR and a blank in LLVM IR.
    skips_lines: bool,
}

const WORD_BYTES: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.' | b'$');
        byte += 1;
    }
    table
};

/// Whether a name may hold this byte without quotes.
#[inline]
pub(crate) fn is_word_byte(byte: u8) -> bool {
    WORD_BYTES[byte as usize]
}

#[inline]
pub(crate) fn is_number(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit())
}

impl<'t> Cursor<'t> {
    pub fn mir(text: &'t str, at: usize) -> Self {
        Self::new(text, at, false)
    }

    pub fn llvm(text: &'t str) -> Self {
        Self::new(text, 0, true)
    }

    fn new(text: &'t str, at: usize, skips_lines: bool) -> Self {
        let mut cursor = Cursor { text, at, token_end: at, skips_lines };
        cursor.advance(0);
        cursor
    }

    #[inline]
    pub fn at(&self) -> usize {
        self.at
    }

    #[inline]
    pub fn rest(&self) -> &'t [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// The next byte, or 0 at the end.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.text.as_bytes().get(self.at).copied().unwrap_or(0)
    }

    #[inline]
    pub fn at_end(&self) -> bool {
        self.at == self.text.len()
    }

    #[inline]
    pub fn at_line_end(&self) -> bool {
        self.at_end() || self.peek() == b'\n'
    }

    /// Whether a line break lies between the last token and the next.
    pub fn on_new_line(&self) -> bool {
        self.text.as_bytes()[self.token_end..self.at].contains(&b'\n')
    }

    /// The text from `start` to the end of the last token.
    pub fn since(&self, start: usize) -> &'t str {
        self.text.get(start..self.token_end).unwrap_or("")
    }

    /// Passes a token of this length.
    #[inline]
    pub fn advance(&mut self, length: usize) {
        self.at += length;
        self.token_end = self.at;
        while self.peek() == b' ' {
            self.at += 1;
        }
        if matches!(self.peek(), b'\t' | b'\r' | b'\n' | b';' | b'/') {
            self.skip_blanks();
        }
    }

    fn skip_blanks(&mut self) {
        loop {
            match self.rest() {
                [b' ' | b'\t' | b'\r', ..] => self.at += 1,
                [b'\n', ..] if self.skips_lines => self.at += 1,
                [b';', ..] => self.skip_to_line_end(),
                [b'/', b'*', inside @ ..] => match memchr::memmem::find(inside, b"*/") {
                    Some(length) => self.at += length + 4,
                    None => return,
                },
                _ => return,
            }
        }
    }

    pub fn skip_to_line_end(&mut self) {
        self.at += memchr::memchr2(b'\n', b'\r', self.rest()).unwrap_or(self.rest().len());
    }

    /// Tokens are short and mostly differ in their first byte, so this loop beats a call of `memcmp`.
    #[inline(always)]
    pub fn starts_with(&self, token: &str) -> bool {
        let rest = self.rest();
        rest.len() >= token.len() && token.bytes().zip(rest).all(|(wanted, &found)| wanted == found)
    }

    #[inline(always)]
    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.starts_with(token);
        if found {
            self.advance(token.len());
        }
        found
    }

    #[inline(always)]
    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected_token(token)) }
    }

    #[cold]
    fn expected_token(&self, token: &str) -> Fault {
        self.expected(&format!("`{token}`"))
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Fault {
        let found = match self.text[self.at..].split_ascii_whitespace().next() {
            _ if self.at_end() => "no more text".into(),
            Some(token) if !self.at_line_end() => excerpt(token),
            _ => "the end of the line".into(),
        };
        Fault::new(self.at, format!("expected {what}, found {found}"))
    }

    /// As [`Cursor::expected`], at a place where a later release of LLVM may well have a new word.
    #[cold]
    pub fn expected_known(&self, what: &str) -> Fault {
        match self.peek_word() {
            word if word.starts_with(|first: char| first.is_ascii_lowercase()) => self.unknown(),
            _ => self.expected(what),
        }
    }

    /// For a next word that is in the right place, and means nothing to this reader.
    #[cold]
    pub fn unknown(&self) -> Fault {
        Fault::unsupported(self.at, format!("the syntax {} is not known", excerpt(self.peek_word())))
    }

    /// `belongs` must treat all bytes beyond ASCII alike.
    #[inline]
    fn peek_while(&self, belongs: impl Fn(u8) -> bool) -> &'t str {
        let rest = self.rest();
        let length = rest.iter().position(|&byte| !belongs(byte)).unwrap_or(rest.len());
        &self.text[self.at..self.at + length]
    }

    #[inline]
    pub fn take_while(&mut self, belongs: impl Fn(u8) -> bool) -> &'t str {
        let token = self.peek_while(belongs);
        self.advance(token.len());
        token
    }

    /// The next word, which is empty if something else comes next.
    #[inline]
    pub fn peek_word(&self) -> &'t str {
        self.peek_while(is_word_byte)
    }

    #[inline]
    pub fn word(&mut self, what: &str) -> Result<&'t str> {
        Some(self.take_while(is_word_byte)).filter(|word| !word.is_empty()).ok_or_else(|| self.expected(what))
    }

    #[inline]
    pub fn eat_word(&mut self, word: &str) -> bool {
        self.starts_with(word) && self.peek_word().len() == word.len() && self.eat(word)
    }

    /// Reads a word that `meaning` knows, and leaves any other.
    #[inline]
    pub fn keyword<T>(&mut self, meaning: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let word = self.peek_word();
        meaning(word).inspect(|_| self.advance(word.len()))
    }

    /// A decimal or hexadecimal integer.
    pub fn number<T: TryFrom<i128>>(&mut self) -> Result<T> {
        let start = *self;
        let sign = if self.eat("-") { -1 } else { 1 };
        let magnitude = if self.eat("0x") {
            u64::from_str_radix(self.take_while(|byte| byte.is_ascii_hexdigit()), 16)
        } else {
            self.take_while(|byte| byte.is_ascii_digit()).parse()
        };
        let value = magnitude.ok().and_then(|magnitude| T::try_from(sign * i128::from(magnitude)).ok());
        value.ok_or_else(|| start.expected("an integer in range"))
    }

    /// The value of an integer constant that is `bits` wide, in two's complement.
    pub fn wide_integer(&mut self, bits: u32) -> Result<BigUint> {
        let start = *self;
        let word = self.take_while(is_word_byte);
        let value = match word {
            "true" => Some(1),
            "false" => Some(0),
            _ => word.parse::<i128>().ok(),
        };
        if let (Some(value), 1..=128) = (value, bits) {
            return Ok((value as u128 & u128::MAX >> (128 - bits)).into());
        }
        let fits = word.len() <= MAX_SCALAR_BITS as usize / 3 && is_number(word.strip_prefix('-').unwrap_or(word));
        let value: BigInt = fits.then(|| word.parse().ok()).flatten().ok_or_else(|| start.expected("an integer"))?;
        Ok((value & ((BigInt::from(1) << bits) - 1u8)).into_parts().1)
    }

    /// What stands between the next byte, a quote, and its twin on the same line.
    fn quoted(&mut self) -> Result<&'t str> {
        let (quote, inside) = (self.peek(), &self.text[self.at + 1..]);
        let length = memchr::memchr2(quote, b'\n', inside.as_bytes())
            .filter(|&length| inside.as_bytes()[length] == quote)
            .ok_or_else(|| Fault::new(self.at, "this quote is never closed"))?;
        self.advance(length + 2);
        Ok(&inside[..length])
    }

    /// A string in double quotes, with its escapes resolved.
    pub fn string(&mut self) -> Result<Vec<u8>> {
        if self.peek() != b'"' {
            return Err(self.expected("a string"));
        }
        let (at, text) = (self.at, self.quoted()?);
        // It stands for bytes that could not be decoded, and so two strings might have become one.
        if text.contains(char::REPLACEMENT_CHARACTER) {
            return Err(Fault::new(at, "this string is not UTF-8: save the file as UTF-8"));
        }
        let mut rest = text.as_bytes();
        let mut bytes = Vec::with_capacity(rest.len());
        let digit = |byte: &u8| char::from(*byte).to_digit(16);
        while let Some(&first) = rest.first() {
            let (byte, length) = match (first, rest.get(1), rest.get(1).and_then(digit), rest.get(2).and_then(digit)) {
                (b'\\', Some(b'\\'), ..) => (first, 2),
                (b'\\', _, Some(high), Some(low)) => ((high * 16 + low) as u8, 3),
                _ => (first, 1),
            };
            bytes.push(byte);
            rest = &rest[length..];
        }
        Ok(bytes)
    }

    /// A word or a string. Bytes that are not UTF-8 are refused, since replacing them could make two names one.
    pub fn name(&mut self) -> Result<Name> {
        let at = self.at;
        if self.peek() != b'"' {
            return self.word("a name").map(Name::new);
        }
        str::from_utf8(&self.string()?).map(Name::new).map_err(|_| Fault::new(at, "this name is not UTF-8"))
    }

    /// Passes a word, a string, a character, or brackets with all that is inside them.
    pub fn skip_item(&mut self) -> Result<()> {
        let mut depth = 0usize;
        loop {
            match self.peek() {
                _ if self.at_line_end() => return Err(self.expected("a closing bracket")),
                b'"' | b'`' => _ = self.quoted()?,
                b'/' if self.starts_with("/*") => return Err(Fault::new(self.at, "this comment is never closed")),
                b'(' | b'[' | b'{' | b'<' => {
                    depth += 1;
                    self.advance(1);
                }
                b')' | b']' | b'}' | b'>' => {
                    depth = depth.checked_sub(1).ok_or_else(|| Fault::new(self.at, "this bracket closes nothing"))?;
                    self.advance(1);
                }
                byte if is_word_byte(byte) => _ = self.take_while(is_word_byte),
                byte if byte.is_ascii() => self.advance(1),
                _ => _ = self.take_while(|byte| !byte.is_ascii()),
            }
            if depth == 0 {
                return Ok(());
            }
        }
    }

    /// The text up to the end of the line or one of `stops`, outside brackets and strings.
    pub fn verbatim(&mut self, stops: &[u8]) -> Result<&'t str> {
        let start = self.at;
        while !self.at_line_end() && !stops.contains(&self.peek()) {
            self.skip_item()?;
        }
        Ok(self.since(start))
    }

    /// Items with commas between them, up to and including `close`.
    pub fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn parenthesized<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let value = inside(self)?;
        self.expect(")")?;
        Ok(value)
    }
}
