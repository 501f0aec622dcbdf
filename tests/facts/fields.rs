//! Changes to the keys above a function's body. They are found in llc's text, so none depends on mirtv's parser.

use std::ops::Range;

use crate::change::Change;
use crate::change::Direction::{self, Altered, Raised, Stated, Weakened};

/// Keys that only give names.
const NAMES: &[&str] = &["name", "id"];

/// Another value for each key that is no number, truth value or register.
const OTHER_VALUES: &[(&str, &str)] = &[
    ("type", "spill-slot"),
    ("type", "default"),
    ("stack-id", "noalloc"),
    ("value", "float 2.5"),
    ("stackProtector", "'%stack.0'"),
    ("functionContext", "'%stack.0'"),
    ("scavengeFI", "'%stack.0'"),
    ("callee-saved-register", "'$d9'"),
    ("preferred-register", "'%0'"),
    ("preferred-register", "''"),
    ("virtual-reg", "'%1'"),
    ("virtual-reg", "''"),
    ("debug-info-variable", "'!0'"),
    ("debug-info-expression", "'!DIExpression()'"),
    ("debug-info-location", "'!0'"),
    ("vgprForAGPRCopy", "'$vgpr9'"),
    ("sgprForEXECCopy", "'$sgpr20_sgpr21'"),
    ("longBranchReservedReg", "'$sgpr20_sgpr21'"),
];

/// Keys that llc leaves out of the samples: the fact, the line before which it may stand, and its text.
const ABSENT: &[(&str, &str, &str)] = &[
    ("function.calleeSavedRegisters", "\nframeInfo:", "\ncalleeSavedRegisters: [ ]"),
    ("function.unheardOf", "\nframeInfo:", "\nunheardOf: true"),
    ("frameInfo.unheardOf", "\n  stackSize:", "\n  unheardOf: true"),
];

struct Field<'t> {
    /// The key at the margin that it stands under, or is.
    section: &'t str,
    key: &'t str,
    value: Range<usize>,
}

/// Each key with a plain value, in a list or a map of either style.
fn fields(text: &str) -> Vec<Field<'_>> {
    let header = text.find("\nname:").unwrap()..text.find("\nbody:").unwrap();
    let (mut found, mut section) = (Vec::new(), "");
    for (colon, _) in text.match_indices(':').filter(|(at, _)| header.contains(at)) {
        let start = text[..colon].rfind([' ', '\n']).unwrap() + 1;
        let key = &text[start..colon];
        if text[..start].ends_with('\n') {
            section = key;
        }
        let rest = text[colon + 1..].trim_start_matches(' ');
        let value = rest[..rest.find([',', '}', '\n']).unwrap()].trim_end();
        let at = text.len() - rest.len();
        if !value.is_empty() && !value.starts_with(['[', '{']) {
            found.push(Field { section, key, value: at..at + value.len() });
        }
    }
    found
}

impl Field<'_> {
    fn fact(&self, value: &str) -> String {
        match (self.section, self.key) {
            ("stack" | "fixedStack", "type") if value != "variable-sized" => "stack.spill-slot".into(),
            ("stack" | "fixedStack", key) => format!("stack.{key}"),
            ("liveins", "virtual-reg") => "function.live-in-copy".into(),
            ("registers", key) => format!("register.{key}"),
            ("constants", "alignment") => "constants.alignment".into(),
            ("frameInfo" | "machineFunctionInfo", key) => format!("{}.{key}", self.section),
            (section, _) => format!("function.{section}"),
        }
    }

    fn other_values(&self, value: &str) -> Vec<(Direction, String)> {
        let listed = OTHER_VALUES.iter().filter(|(key, other)| *key == self.key && *other != value);
        let direction = match value {
            "''" => Stated,
            "spill-slot" => Weakened,
            _ => Altered,
        };
        match (value, value.parse::<i64>()) {
            ("false", _) => vec![(Raised, "true".into())],
            ("true", _) => vec![(Weakened, "false".into())],
            // So llc says that it has not worked the number out.
            ("4294967295", _) => vec![(Stated, "0".into())],
            (_, Ok(0 | 1)) => vec![(Raised, "16".into())],
            (_, Ok(number @ 1..)) => vec![(Raised, (number * 2).to_string()), (Weakened, (number / 2).to_string())],
            (_, Ok(number)) => vec![(Altered, (number / 2).to_string()), (Altered, (number * 2).to_string())],
            _ if value.starts_with("'$") && value.ends_with("_reg'") => vec![(Stated, "'$sgpr40'".into())],
            _ if value.starts_with("'$") => vec![(Altered, other_register(value))],
            _ => listed.map(|&(_, other)| (if other == "''" { Weakened } else { direction }, other.into())).collect(),
        }
    }

    /// Whether `other` names a virtual register that is a copy of the live-in on this field's line, or free to become one.
    fn would_be_true(&self, text: &str, other: &str) -> bool {
        let live_in = text[..self.value.start].rsplit('\'').nth(1).unwrap_or_default();
        let (result, source) = (format!("{}:", other.trim_matches('\'')), format!("= COPY {live_in}"));
        let is_copy = text.lines().any(|line| line.trim().starts_with(&result) && line.ends_with(&source));
        let is_free = !text.contains(&result) && !text.contains(other);
        self.key == "virtual-reg" && (is_copy || is_free)
    }
}

/// `'$sgpr4_sgpr5'` becomes `'$sgpr12_sgpr13'`.
fn other_register(quoted: &str) -> String {
    let next = |name: &str| {
        let letters = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
        name[letters.len()..].parse().map_or("r9".into(), |number: u32| format!("{letters}{}", number ^ 8))
    };
    format!("'${}'", quoted.trim_matches(['\'', '$']).split('_').map(next).collect::<Vec<_>>().join("_"))
}

pub fn changes(text: &str) -> Vec<Change> {
    let mut changes = Vec::new();
    // The classes of registers are changed with the operands, since each is stated twice.
    for field in fields(text).iter().filter(|field| !NAMES.contains(&field.key) && field.key != "class") {
        let value = &text[field.value.clone()];
        let others = field.other_values(value);
        assert!(!others.is_empty(), "OTHER_VALUES needs a row for `{}: {value}`", field.key);
        for (direction, other) in others.into_iter().filter(|(_, other)| !field.would_be_true(text, other)) {
            let changed = [&text[..field.value.start], &other, &text[field.value.end..]].concat();
            changes.push(Change::of_text(field.fact(&other), direction, field.key, changed));
        }
    }
    for (fact, next, line) in ABSENT {
        changes.push(Change::of_text(*fact, Stated, fact, text.replacen(next, &format!("{line}{next}"), 1)));
    }
    changes
}
