//! The YAML of a function.
//!
//! Nearly all of a document is its body, which a YAML parser would copy and strip of its positions. So a document is
//! first cut at its top-level keys, and only the sections that need it go through the parser.

use std::borrow::Cow;
use std::ops::Range;

use rustc_hash::FxHashSet;
use saphyr_parser::{Event, Parser, ScalarStyle};

use crate::Name;
use crate::cursor::{Cursor, is_number, is_word_byte};
use crate::error::{Fault, Result, excerpt};
use crate::limits::MAX_NESTING;

/// The lines of `text` with their line breaks, each after its offset.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let ends = memchr::memchr_iter(b'\n', text.as_bytes()).map(|newline| newline + 1).chain([text.len()]);
    let lines = ends.scan(0, |start, end| Some((*start, &text[std::mem::replace(start, end)..end])));
    lines.filter(|(_, line)| !line.is_empty())
}

/// Whether a line holds nothing, or only a comment of YAML or MIR.
#[inline]
pub(crate) fn is_blank(line: &str) -> bool {
    matches!(line.trim_ascii_start().as_bytes(), [] | [b'#' | b';', ..])
}

/// A top-level key with its value.
pub(crate) struct Section<'t> {
    pub key: &'t str,
    /// From the start of the key's line.
    pub text: &'t str,
    /// The offset of `text` in the document.
    pub at: usize,
}

/// Cuts a document, given without its `---`, at its top-level keys.
pub(crate) fn sections(text: &str) -> impl Iterator<Item = Result<Section<'_>>> {
    let indentation = |line: &str| line.len() - line.trim_ascii_start().len();
    let margin = lines(text).find(|(_, line)| !is_blank(line)).map_or(0, |(_, line)| indentation(line));
    let starts_section = move |line: &str| {
        line.bytes().take(margin + 1).any(|byte| !byte.is_ascii_whitespace())
            && !is_blank(line)
            && !line.trim_ascii_start().starts_with(['-', ']', '}'])
    };
    let mut starts = lines(text).skip_while(|(_, line)| is_blank(line)).enumerate();
    let mut next = move || starts.find(|(index, (_, line))| *index == 0 || starts_section(line)).map(|found| found.1);
    let mut current = next();
    std::iter::from_fn(move || {
        let (at, line) = current?;
        current = next();
        let text = &text[at..current.map_or(text.len(), |(end, _)| end)];
        Some(match line.split_once(':').map(|(key, _)| key.trim_ascii().trim_matches(['"', '\''])) {
            Some(key)
                if !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)) =>
            {
                Ok(Section { key, text, at })
            }
            _ => {
                let message = format!("expected a key such as `name:` or `body:`, found {}", excerpt(line.trim()));
                Err(Fault::new(at + indentation(line), message))
            }
        })
    })
}

impl<'t> Section<'t> {
    /// What follows the colon on the key's line, and where the lines after it lie in the document.
    pub fn split(&self) -> (&'t str, Range<usize>) {
        let first = lines(self.text).next().map_or("", |(_, line)| line);
        let inline = first.split_once(':').map_or("", |(_, value)| value.trim_ascii());
        (inline, self.at + first.len()..self.at + self.text.len())
    }

    pub fn value(&self) -> Result<Node<'t>> {
        if let Some(node) = self.plain() {
            return Ok(node);
        }
        let root = self.tree()?;
        match root.value {
            Value::Map(mut entries) if entries.len() == 1 => Ok(entries.remove(0).1),
            _ => Err(Fault::new(self.at, format!("expected a space and a value after `{}:`", self.key))),
        }
    }

    /// A value that is one word, or a word for each of some keys. llc prints dozens of these for every function.
    fn plain(&self) -> Option<Node<'t>> {
        let mut lines = lines(self.text).map(|(at, line)| (self.at + at, line));
        let (at, first) = lines.next()?;
        if !self.split().0.is_empty() {
            return plain_entry(at, first).filter(|_| lines.next().is_none()).map(|entry| entry.1);
        }
        let entries = lines.map(|(at, line)| plain_entry(at + 2, line.strip_prefix("  ")?));
        let entries = entries.collect::<Option<Vec<_>>>().filter(|entries| !entries.is_empty())?;
        Some(Node { at, value: Value::Map(entries) })
    }

    fn tree(&self) -> Result<Node<'t>> {
        // The parser counts characters, not bytes.
        let offsets: Vec<usize> =
            if self.text.is_ascii() { Vec::new() } else { self.text.char_indices().map(|(at, _)| at).collect() };
        let offset = |index: usize| self.at + offsets.get(index).copied().unwrap_or(index);
        // The collections that are still open, each with its items so far.
        let mut open: Vec<(usize, Vec<Node>)> = Vec::new();
        for event in Parser::new_from_str(self.text) {
            let (event, span) = event.map_err(|error| {
                Fault::new(offset(error.marker().index()), format!("invalid YAML: {}", error.info().escape_debug()))
            })?;
            let at = offset(span.start.index());
            let node = match event {
                Event::Scalar(text, ScalarStyle::Plain, ..) if text == "~" => Node { at, value: Value::EMPTY },
                Event::Scalar(text, ..) => Node { at, value: Value::Text(text) },
                Event::SequenceStart(..) | Event::MappingStart(..) if open.len() == MAX_NESTING => {
                    return Err(Fault::new(at, format!("YAML nests deeper than the limit of {MAX_NESTING}")));
                }
                Event::SequenceStart(..) | Event::MappingStart(..) => {
                    open.push((at, Vec::new()));
                    continue;
                }
                Event::SequenceEnd | Event::MappingEnd => {
                    let (at, items) = open.pop().unwrap_or_default();
                    Node { at, value: if event == Event::MappingEnd { pair_up(items)? } else { Value::List(items) } }
                }
                Event::Alias(_) => return Err(Fault::new(at, "MIR has no YAML aliases")),
                _ => continue,
            };
            match open.last_mut() {
                Some((_, items)) => items.push(node),
                None => return Ok(node),
            }
        }
        Ok(Node { at: self.at, value: Value::EMPTY })
    }
}

/// Reads `key: word`, where the word may also be `''` or `[]`.
fn plain_entry(at: usize, line: &str) -> Option<(Name, Node<'_>)> {
    let is_plain = |word: &str| !word.is_empty() && !word.starts_with('-') && word.bytes().all(is_word_byte);
    let (key, rest) = line.split_at(line.bytes().position(|byte| byte == b':')?);
    let rest = rest.strip_prefix(": ").filter(|_| is_plain(key))?.trim_ascii_start();
    let value = match rest.trim_ascii_end() {
        "''" => Value::EMPTY,
        "[]" => Value::List(Vec::new()),
        word if is_plain(word) => Value::Text(word.into()),
        _ => return None,
    };
    Some((key.into(), Node { at: at + line.len() - rest.len(), value }))
}

fn pair_up(items: Vec<Node>) -> Result<Value> {
    let mut entries = Vec::with_capacity(items.len() / 2);
    let mut items = items.into_iter();
    while let (Some(key), Some(value)) = (items.next(), items.next()) {
        entries.push((Name::new(key.text()?), value));
    }
    Ok(Value::Map(entries))
}

pub(crate) struct Node<'t> {
    pub at: usize,
    value: Value<'t>,
}

enum Value<'t> {
    Text(Cow<'t, str>),
    List(Vec<Node<'t>>),
    Map(Vec<(Name, Node<'t>)>),
}

impl Value<'_> {
    const EMPTY: Self = Value::Text(Cow::Borrowed(""));
}

impl<'t> Node<'t> {
    pub fn text(&self) -> Result<&str> {
        match &self.value {
            Value::Text(text) => Ok(text),
            _ => Err(Fault::new(self.at, "expected a single value")),
        }
    }

    /// The text, unless it is empty or `default`.
    pub fn name_unless(&self, default: &str) -> Result<Option<Name>> {
        Ok(Some(self.text()?).filter(|text| !text.is_empty() && *text != default).map(Name::new))
    }

    pub fn list(&self) -> Result<&[Node<'t>]> {
        match &self.value {
            Value::List(items) => Ok(items),
            Value::Text(text) if text.is_empty() => Ok(&[]),
            _ => Err(Fault::new(self.at, "expected a list")),
        }
    }

    pub fn entries(&self) -> Result<&[(Name, Node<'t>)]> {
        match &self.value {
            Value::Map(entries) => Ok(entries),
            Value::Text(text) if text.is_empty() => Ok(&[]),
            _ => Err(Fault::new(self.at, "expected keys and values")),
        }
    }

    pub fn get(&self, key: &str) -> Result<Option<&Node<'t>>> {
        Ok(self.entries()?.iter().find(|entry| entry.0 == key).map(|entry| &entry.1))
    }

    pub fn require(&self, key: &str) -> Result<&Node<'t>> {
        self.get(key)?.ok_or_else(|| Fault::new(self.at, format!("the key `{key}` is missing")))
    }

    pub fn boolean(&self) -> Result<bool> {
        match self.text()?.to_ascii_lowercase().as_str() {
            "true" | "yes" | "y" | "on" => Ok(true),
            "false" | "no" | "n" | "off" => Ok(false),
            other => Err(Fault::new(self.at, format!("expected `true` or `false`, found {}", excerpt(other)))),
        }
    }

    pub fn number<T: TryFrom<i128>>(&self) -> Result<T> {
        self.read(|cursor| cursor.number())
    }

    /// Reads the whole text as a piece of MIR.
    pub fn read<T>(&self, read: impl FnOnce(&mut Cursor) -> Result<T>) -> Result<T> {
        let mut cursor = Cursor::mir(self.text()?, 0);
        let value = read(&mut cursor);
        let value = value.and_then(|value| if cursor.at_end() { Ok(value) } else { Err(cursor.expected("no more")) });
        value.map_err(|fault| Fault { at: self.at, ..fault })
    }

    /// As [`Node::entries`], where each key must be fit to be one part of a dotted path.
    pub fn distinct_entries(&self) -> Result<&[(Name, Node<'t>)]> {
        let (entries, mut seen) = (self.entries()?, FxHashSet::default());
        for (key, value) in entries {
            if key.contains('.') || is_number(key) {
                return Err(Fault::new(value.at, format!("expected a word as the key, found {}", excerpt(key))));
            } else if !seen.insert(key) {
                return Err(Fault::new(value.at, format!("the key {} is given twice", excerpt(key))));
            }
        }
        Ok(entries)
    }

    /// Adds every text under this node, with its path from `key` joined by dots.
    pub fn flatten(&self, key: &Name, into: &mut Vec<(Name, Name)>) -> Result<()> {
        let mut add =
            |part: &dyn std::fmt::Display, node: &Node| node.flatten(&smol_str::format_smolstr!("{key}.{part}"), into);
        match &self.value {
            Value::Text(text) => into.push((key.clone(), Name::new(text))),
            Value::List(items) => items.iter().enumerate().try_for_each(|(index, item)| add(&index, item))?,
            Value::Map(_) => self.distinct_entries()?.iter().try_for_each(|(part, value)| add(part, value))?,
        }
        Ok(())
    }
}
