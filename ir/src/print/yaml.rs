//! YAML values, in flow style.

use std::fmt::{self, Display, Formatter};

use super::{commas, is_word, show};
use crate::Name;
use crate::cursor::is_number;

pub(super) fn scalar(text: &str) -> impl Display {
    let escaped = |c: char| {
        show(move |f| match c {
            '"' | '\\' => write!(f, "\\{c}"),
            _ if c.is_control() => write!(f, "\\u{:04X}", u32::from(c)),
            _ => c.fmt(f),
        })
    };
    show(move |f| {
        if is_word(text) && !text.ends_with('-') {
            f.write_str(text)
        } else if !text.contains(char::is_control) {
            write!(f, "'{}'", text.replace('\'', "''"))
        } else {
            f.write_str("\"")?;
            text.chars().try_for_each(|c| escaped(c).fmt(f))?;
            f.write_str("\"")
        }
    })
}

/// The `key: value` pairs that these dotted keys were flattened from.
pub(super) fn pairs<'a>(flat: impl IntoIterator<Item = (&'a Name, &'a Name)>) -> Vec<String> {
    let mut leaves: Vec<Leaf> =
        flat.into_iter().map(|(key, value)| (key.split('.').collect(), value.as_str())).collect();
    // Shorter numbers first, so that item 10 of a list follows item 9.
    leaves.sort_by_cached_key(|leaf| {
        leaf.0.iter().map(|&part| (is_number(part).then_some(part.len()), part)).collect::<Vec<_>>()
    });
    children(&leaves, 0, false)
}

type Leaf<'a> = (Vec<&'a str>, &'a str);

/// Every leaf's path is longer than `depth`.
fn children(leaves: &[Leaf], depth: usize, in_list: bool) -> Vec<String> {
    let child = |group: &[Leaf]| {
        let value = show(|f| value(f, group, depth + 1));
        if in_list { value.to_string() } else { format!("{}: {value}", scalar(group[0].0[depth])) }
    };
    leaves.chunk_by(|a, b| a.0[depth] == b.0[depth]).map(child).collect()
}

fn value(f: &mut Formatter, leaves: &[Leaf], depth: usize) -> fmt::Result {
    match leaves[0].0.get(depth) {
        Some(key) if depth <= crate::limits::MAX_NESTING => {
            let [open, close] = if is_number(key) { ['[', ']'] } else { ['{', '}'] };
            write!(f, "{open} {} {close}", commas(&children(leaves, depth, is_number(key))))
        }
        _ => scalar(leaves[0].1).fmt(f),
    }
}
