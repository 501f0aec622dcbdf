//! What a trace spells otherwise than MIR does: register masks, the flags of inline assembly, and the numbers of
//! metadata and of labels. Each spelling is learnt at a place where both the trace and real MIR show the function.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::form::{bare, unquoted};

pub(super) struct Spelling {
    known: HashMap<String, String>,
    /// Whether the trace numbers metadata as the real MIR does.
    keeps_numbers: bool,
}

/// A line of a trace, with as many operands as MIR gives it. That states ties only if the opcode does not imply
/// them all.
fn with_operands_of_mir(line: &str) -> String {
    if line.starts_with("INLINEASM") {
        let flags = unquoted(line).find(|found| found.1 == b'[').map_or(line.len(), |found| found.0);
        return [line[..flags].trim_end(), ", ", &line[flags..]].concat();
    }
    let is_extra_tie = |operand: &str| operand.starts_with("implicit ") && operand.contains("(tied-def ");
    let states_ties = line.contains("STATEPOINT") || line.split(", ").any(is_extra_tie);
    let mut line = line.to_owned();
    while let Some(start) = line.find("(tied-def ").filter(|_| !states_ties)
        && let Some(length) = line[start..].find(')')
    {
        line.replace_range(start..=start + length, "");
    }
    line
}

/// The parts of a line that MIR may spell otherwise.
fn variables(line: &str) -> Vec<Range<usize>> {
    let (mut found, is_assembly) = (Vec::<Range<usize>>::new(), line.starts_with("INLINEASM"));
    for (at, byte) in unquoted(line).filter(|found| b"<![$".contains(&found.1)) {
        let rest = &line[at + 1..];
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        let length = match byte {
            b'<' if ["regmask", "mcsymbol", "0x"].iter().any(|word| rest.starts_with(word)) => {
                rest.find('>').map(|end| end + 1)
            }
            b'!' if digits > 0 => Some(digits),
            b'[' | b'$' if is_assembly && (byte == b'[' || digits > 0) => {
                rest.find("], ").or(rest.rfind(']')).map(|end| end + 1)
            }
            _ => None,
        };
        if let Some(length) = length.filter(|_| found.last().is_none_or(|last| last.end <= at)) {
            found.push(at..at + 1 + length);
        }
    }
    found
}

/// What describes an operand of inline assembly has a meaning only with its template.
fn key(line: &str, variable: &Range<usize>) -> String {
    let text = &line[variable.clone()];
    let template = if text.ends_with(']') { line.split(", [").next().unwrap_or_default() } else { "" };
    [template, text].concat()
}

impl Spelling {
    pub fn new(keeps_numbers: bool) -> Spelling {
        Spelling { known: HashMap::new(), keeps_numbers }
    }

    /// Gives `None` if the trace's lines are not the `real` ones, which are [`bare`].
    pub fn learn(&mut self, traced: &[Arc<str>], real: &[String]) -> Option<()> {
        let mut real = real.iter();
        for line in traced.iter().filter_map(|line| bare(&with_operands_of_mir(line))) {
            let Some(real) = real.next().filter(|real| self.learn_line(&line, real).is_some()) else {
                log::debug!("the trace has a line that the real MIR lacks: {line}");
                return None;
            };
            log::trace!("{line} is {real}");
        }
        real.next().is_none().then_some(())
    }

    fn learn_line(&mut self, line: &str, real: &str) -> Option<()> {
        let variables = variables(line);
        let start_of = |index: usize| variables.get(index).map_or(line.len(), |variable| variable.start);
        let mut rest = real.strip_prefix(&line[..start_of(0)])?;
        for (index, variable) in variables.iter().enumerate() {
            let (value, after) = match &line[variable.end..start_of(index + 1)] {
                "" => (rest, ""),
                fixed => rest.split_once(fixed)?,
            };
            if self.known.entry(key(line, variable)).or_insert_with(|| value.into()) != value {
                return None;
            }
            rest = after;
        }
        rest.is_empty().then_some(())
    }

    /// A line of the trace as MIR. `None` if it has something whose spelling is not known.
    pub fn respell(&self, line: &str) -> Option<String> {
        let line = with_operands_of_mir(line);
        let (mut text, mut copied) = (String::with_capacity(line.len()), 0);
        for variable in variables(&line) {
            let own = &line[variable.clone()];
            let stays = own.starts_with("<mcsymbol") || self.keeps_numbers && own.starts_with('!');
            let Some(value) = self.known.get(&key(&line, &variable)).map(String::as_str).or(stays.then_some(own))
            else {
                log::debug!("no real MIR shows how to spell {own}");
                return None;
            };
            text.extend([&line[copied..variable.start], value]);
            copied = variable.end;
        }
        Some(text + &line[copied..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_learnt_on_one_line_is_used_on_another() {
        let mut spelling = Spelling::new(false);
        let traced =
            ["BL @f, <regmask $fp and 9 more...>, implicit $sp", r#"INLINEASM &"a" [x] [y], $0:[def], def %0:gpr, !3"#];
        let real = ["BL @f, csr_all, implicit $sp", r#"INLINEASM &"a", 9, 10, def %0, !41"#];
        spelling.learn(&traced.map(Arc::from), &real.map(String::from)).unwrap();
        assert_eq!(spelling.respell("BL @g, <regmask $fp and 9 more...>").unwrap(), "BL @g, csr_all");
        let moved = spelling.respell(r#"INLINEASM &"a" [x] [y], $0:[def], def $w0, !3"#).unwrap();
        assert_eq!(moved, r#"INLINEASM &"a", 9, 10, def $w0, !41"#);
        assert_eq!(spelling.respell("%1 = LD %0 :: (load (s8), !range !4)"), None);
    }

    #[test]
    fn lines_that_differ_in_anything_else_teach_nothing() {
        let learn = |real: &[&str]| {
            let real: Vec<_> = real.iter().map(|line| (*line).to_owned()).collect();
            Spelling::new(true).learn(&["A !1, 2".into()], &real)
        };
        assert_eq!([learn(&["A !5, 2"]), learn(&["A !5, 3"]), learn(&["A !5, 2", "B"])], [Some(()), None, None]);
    }

    #[test]
    fn only_a_tie_that_the_opcode_does_not_imply_is_kept() {
        let predicated = "%2 = ADDrr %0, %1, 10, $cpsr, $noreg, implicit %0(tied-def 0)";
        assert_eq!(with_operands_of_mir(predicated), predicated);
        assert_eq!(with_operands_of_mir("%1 = MOVTi16 %0(tied-def 0), 7"), "%1 = MOVTi16 %0, 7");
    }
}
