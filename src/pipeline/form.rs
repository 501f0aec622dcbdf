//! A function's text in a form that can be compared, whether llc printed it or a trace gave it.

use std::collections::{BTreeMap, BTreeSet};

use mirtv_ir::{Documents, FunctionText};

/// Keys that only record what has run, follow from the rest, or are about debug information.
const BOOKKEEPING: &str = "name legalized regBankSelected selected tracksRegLiveness noPhis isSSA noVRegs hasFakeUses \
    failsVerification registers frameInfo.maxAlignment debugInstrRef tracksDebugUserValues callSites entry_values \
    debugValueSubstitutions machineMetadataNodes";

/// Those of them that no pass may take back.
const PHASES: [&str; 3] = ["legalized", "regBankSelected", "selected"];

const MAX_ALIGNMENT: &str = "frameInfo.maxAlignment";

/// Keys whose values are compared one by one.
const NESTED: [&str; 2] = ["frameInfo", "machineFunctionInfo"];

pub(super) struct Form {
    /// The header's values under keys such as `frameInfo.stackSize`, with no spaces.
    facts: BTreeMap<String, String>,
    phases: BTreeSet<&'static str>,
    /// The body's lines that have a meaning, each [`bare`].
    pub code: Vec<String>,
}

/// Each virtual register with its class and its type, and each line that ties operands: what [`bare`] leaves out.
fn annotations(function: &FunctionText) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for line in section(function, "body").lines().filter_map(without_debug_information) {
        for (at, _) in unquoted(&line).filter(|found| found.1 == b'%' && !line[found.0..].starts_with("%bb.")) {
            let rest = &line[at + 1..];
            let Some(span) = annotation(rest) else { continue };
            let name = rest[..span.start].split('.').next().unwrap_or_default();
            let parts = rest[span].split(['(', ')']).filter(|part| !part.is_empty());
            found.extend(parts.map(|part| format!("{name} {part}")));
        }
        found.extend(line.contains("(tied-def ").then_some(line));
    }
    found
}

/// Whether two functions differ in no more than debug information and branch probabilities.
pub(super) fn is_same([first, second]: [(&FunctionText, &Form); 2]) -> bool {
    first.1.is_like(second.1) && annotations(first.0) == annotations(second.0)
}

pub(super) fn is_bookkeeping(key: &str) -> bool {
    BOOKKEEPING.split_whitespace().any(|known| known == key)
}

/// Whether the frame claims less alignment than one of its objects has. It grows with them, so more is no news.
fn is_underaligned(function: &FunctionText) -> bool {
    let number = |text: &str| text.split([',', ' ', '\n']).find(|word| !word.is_empty())?.parse::<u64>().ok();
    let claimed = section(function, "frameInfo").split_once("maxAlignment:").and_then(|found| number(found.1));
    let needed = section(function, "stack").split(" alignment:").skip(1).filter_map(number).max();
    claimed.zip(needed).is_some_and(|(claimed, needed)| claimed < needed)
}

impl Form {
    pub fn of(function: &FunctionText) -> Form {
        let phases = PHASES.into_iter().filter(|key| section(function, key).trim_end().ends_with("true")).collect();
        let mut form = Form { facts: BTreeMap::new(), phases, code: Vec::new() };
        for (key, text) in function.sections() {
            let lines = text.lines().skip(1);
            match key {
                "body" => form.code = lines.filter_map(without_debug_information).filter_map(|it| bare(&it)).collect(),
                "stack" | "fixedStack" => form.add(key.into(), &stack_rows(text).concat()),
                _ if NESTED.contains(&key) => {
                    let mut inner = String::new();
                    for line in lines {
                        if !line.starts_with("   ") {
                            inner = format!("{key}.{}", line.split(':').next().unwrap_or_default().trim());
                        }
                        form.add(inner.clone(), line);
                    }
                }
                _ => form.add(key.into(), text),
            }
        }
        if is_underaligned(function) {
            form.facts.insert(MAX_ALIGNMENT.into(), "too small".into());
        }
        form
    }

    fn add(&mut self, key: String, text: &str) {
        if !is_bookkeeping(&key) {
            self.facts.entry(key).or_default().extend(text.split_whitespace());
        }
    }

    pub fn is_like(&self, later: &Form) -> bool {
        self.code == later.code && self.facts == later.facts && self.phases.is_subset(&later.phases)
    }

    pub fn has_failed(&self) -> bool {
        self.facts.get("failedISel").is_some_and(|text| text.ends_with("true"))
    }

    /// The keys of the header under which the two differ.
    pub fn differences<'f>(&'f self, later: &'f Form) -> BTreeSet<&'f str> {
        let keys = self.facts.keys().chain(later.facts.keys());
        let changed = keys.filter(|key| self.facts.get(*key) != later.facts.get(*key)).map(String::as_str);
        changed.chain(self.phases.difference(&later.phases).copied()).collect()
    }
}

/// A function's section of this name, or nothing.
pub(super) fn section<'f>(function: &'f FunctionText, key: &str) -> &'f str {
    function.sections().find(|section| section.0 == key).map_or("", |section| section.1)
}

/// The rows of `stack:` or `fixedStack:`, each on one line, without its braces and its debug information.
pub(super) fn stack_rows(section: &str) -> Vec<String> {
    let row = |text: &str| {
        let row = text.split_whitespace().collect::<Vec<_>>().join(" ");
        row.split(", debug-info-variable:").next().unwrap_or_default().trim_end_matches([' ', '}']).to_owned()
    };
    section.split("\n  - { ").skip(1).map(row).collect()
}

/// The offsets of the bytes of a line that lie outside its quoted strings.
pub(super) fn unquoted(line: &str) -> impl Iterator<Item = (usize, u8)> {
    let mut is_quoted = false;
    line.bytes().enumerate().filter(move |&(_, byte)| {
        is_quoted ^= byte == b'"';
        !is_quoted && byte != b'"'
    })
}

/// Such an instruction defines nothing, so only flags can come before its opcode.
fn is_debug_instruction(code: &str) -> bool {
    let opcode = code.split(' ').find(|word| !word.starts_with(|letter: char| letter.is_ascii_lowercase()));
    opcode.is_some_and(|opcode| opcode.starts_with("DBG_"))
}

/// A line of a trace without its comment. Real Machine IR has none beside code, but may have a `;` in a name.
pub(super) fn without_comment(line: &str) -> String {
    let Some((comment, _)) = unquoted(line).find(|found| found.1 == b';') else { return line.into() };
    [line[..comment].trim_end().trim_end_matches(" {"), if line.trim_end().ends_with(" {") { " {" } else { "" }]
        .concat()
}

/// A line of a body without its debug location. `None` if it has no meaning.
pub(super) fn without_debug_information(line: &str) -> Option<String> {
    let line = line.trim();
    let code = line.trim_end_matches(" {");
    if code.is_empty() || code.starts_with(';') || is_debug_instruction(code) {
        return None;
    }
    let starts = |at: usize, words: &[&str]| words.iter().any(|word| code[at..].starts_with(word));
    let mut spaces = unquoted(code).filter(|found| found.1 == b' ').map(|found| found.0);
    let (code, memory) = match spaces.find(|&at| starts(at, &[" debug-location ", " debug-instr-number "])) {
        Some(at) => (code[..at].trim_end_matches(','), spaces.find(|&at| starts(at, &[" :: "])).map(|at| &code[at..])),
        None => (code, None),
    };
    Some([code, memory.unwrap_or_default(), if line.ends_with(" {") { " {" } else { "" }].concat())
}

/// A line without what llc's two printers put in different places: classes, types, ties, probabilities and comments.
pub(super) fn bare(line: &str) -> Option<String> {
    let (mut text, mut copied) = (String::with_capacity(line.len()), 0);
    for (at, byte) in unquoted(line) {
        let end_of = |mark: &str| line[at..].find(mark).map(|length| at + length + mark.len());
        let dropped = match byte {
            _ if at < copied => None,
            b' ' if line[at..].starts_with(" /*") => end_of("*/").map(|end| at..end),
            b'(' if line[at..].starts_with("(tied-def ") => end_of(")").map(|end| at..end),
            b'%' => annotation(&line[at + 1..]).map(|span| at + 1 + span.start..at + 1 + span.end),
            _ => None,
        };
        if let Some(dropped) = dropped {
            text += &line[copied..dropped.start];
            copied = dropped.end;
        }
    }
    text += &line[copied..];
    // An empty list is printed only where llc would otherwise guess another.
    (text != "successors:").then_some(text)
}

/// Where the class and the type lie in text that follows a `%`, or a block's probability.
fn annotation(text: &str) -> Option<std::ops::Range<usize>> {
    let word_end = |from: usize| {
        let is_word = |letter: char| letter.is_ascii_alphanumeric() || "_.".contains(letter);
        text[from..].find(|letter| !is_word(letter)).map_or(text.len(), |length| from + length)
    };
    let start = word_end(0);
    let mut end = if text[start..].starts_with(':') { word_end(start + 1) } else { start };
    while text[end..].starts_with('(') {
        end += text[end..].find(')')? + 1;
    }
    (end > start).then_some(start..end)
}

/// Whether two documents of a function state the same outside their bodies.
pub fn have_same_header(documents: [&str; 2]) -> bool {
    let facts = |text: &str| Some(Form::of(Documents::split(text).ok()?.functions.first()?).facts);
    facts(documents[0]) == facts(documents[1])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clean(line: &str) -> Option<String> {
        bare(&without_debug_information(&without_comment(line))?)
    }

    #[test]
    fn both_of_llcs_printers_give_one_form() {
        let traced = "%1:gpr(s32) = LD %0.lo:gpr(p0)(tied-def 0), 14, debug-location !7 :: (load (s32)); a.c:1:2";
        let printed = "    %1:gpr(s32) = LD %0.lo, 14 /* CC::al */, debug-location !9 :: (load (s32))";
        assert_eq!([clean(traced), clean(printed)], ["%1 = LD %0.lo, 14 :: (load (s32))"; 2].map(|it| Some(it.into())));
        assert_eq!(clean("BUNDLE debug-location !3; a.c:1 {").as_deref(), Some("BUNDLE {"));
        assert_eq!(clean("DBG_VALUE %0, $noreg"), None);
    }

    #[test]
    fn a_quoted_name_is_kept() {
        let line = r#"BL @"a; %1:b debug-location c""#;
        assert_eq!(clean(line).as_deref(), Some(line));
        let line = r#"INLINEASM &"bl DBG_hook", 1"#;
        assert_eq!(clean(line).as_deref(), Some(line));
    }
}
