//! Tells which failures are probably the same fault.
//!
//! A *symptom* is known at once, and only the first function with each is reduced. The *cause* is what remains after
//! that, so several symptoms may turn out to have one.

use std::collections::BTreeSet;

use super::shrink::Fault;
use crate::finding::{Finding, Site, Verdict};

/// What most reduced functions have, whatever the fault: the first always, and the second around an operation.
const EVERYWHERE: &str = "COPY G_CONSTANT G_FCONSTANT G_BR RET_ReallyLR BX_RET tBX_RET SI_RETURN";
const PLUMBING: &str = "G_TRUNC G_ZEXT G_SEXT G_ANYEXT G_BITCAST G_MERGE_VALUES G_UNMERGE_VALUES G_BUILD_VECTOR \
    G_CONCAT_VECTORS G_PTR_ADD G_LOAD G_STORE G_GLOBAL_VALUE G_FRAME_INDEX G_IMPLICIT_DEF REG_SEQUENCE IMPLICIT_DEF";

/// The opcode of an instruction as llc prints it, or its intrinsic.
pub(crate) fn opcode(line: &str) -> Option<&str> {
    let intrinsic = line.split_once("intrinsic(@").and_then(|found| found.1.split(')').next());
    let operation = line.split_once(" = ").map_or(line, |found| found.1);
    let is_opcode =
        |word: &&str| word.contains(|letter: char| letter.is_ascii_uppercase()) && !word.contains(['%', '(', ':']);
    intrinsic.or_else(|| operation.split_whitespace().find(is_opcode))
}

/// Without what differs from one function to the next.
fn gist(finding: &Finding) -> String {
    let reason = finding.reason.as_deref().unwrap_or_default();
    let reason = reason.split(" (in function").next().unwrap_or_default();
    if kind(finding) == "hang" {
        return "llc does not end".into();
    }
    reason.chars().filter(|letter| !letter.is_ascii_digit()).collect()
}

fn kind(finding: &Finding) -> &str {
    // The verdict has this kind only if there was time to prove all the rest.
    if has_note(finding, "poison flags are removed") && !is_of_known_class(finding) {
        "flags"
    } else {
        finding.kind.as_deref().unwrap_or("error")
    }
}

fn has_note(finding: &Finding, words: &str) -> bool {
    finding.counterexample.iter().flat_map(|example| &example.notes).any(|note| note.contains(words))
}

fn is_of_known_class(finding: &Finding) -> bool {
    has_note(finding, "known class")
}

/// The opcode whose flag does not hold, unless the input breaks that flag too, so that the poison has only spread.
fn flagged(finding: &Finding) -> Option<&str> {
    let example = finding.counterexample.as_ref()?;
    let line = &example.after.as_ref()?.instruction;
    let was_poison =
        example.before.as_ref().and_then(|site| site.value.as_ref()).is_some_and(|value| value.contains('p'));
    opcode(line).filter(|opcode| !was_poison && line.contains(" = ") && !line.contains(&format!("= {opcode}")))
}

pub(crate) fn fails_alike(first: &Finding, second: &Finding) -> bool {
    // A wrong value is the same fault whether it is stored or returned.
    let class = |finding| if kind(finding) == "memory" { "value" } else { kind(finding) };
    first.verdict == second.verdict && class(first) == class(second) && evident(first) == evident(second)
}

/// The cause, if it shows without reduction.
fn evident(finding: &Finding) -> Option<String> {
    Some(match kind(finding) {
        "flags" => flagged(finding).unwrap_or("their poison spreads").into(),
        "ub" if gist(finding).contains("a poison address") => gist(finding),
        kind if kind == "malformed" || finding.verdict != Verdict::Refuted => gist(finding),
        _ => is_of_known_class(finding).then(|| "of a known class".into())?,
    })
}

pub(super) fn symptom(pass: &str, finding: &Finding) -> String {
    let site = |site: &Site| {
        let shape = if site.instruction.contains(" x ") { " of vectors" } else { "" };
        format!("{}{shape}", opcode(&site.instruction).unwrap_or_default())
    };
    let detail = evident(finding).unwrap_or_else(|| {
        let sites = finding.counterexample.iter().flat_map(|example| [&example.before, &example.after]).flatten();
        format!("at {}", sites.map(site).collect::<Vec<_>>().join(" and "))
    });
    format!("{pass}: {}: {detail}", kind(finding))
}

pub(super) fn cause(fault: &Fault) -> String {
    let opcodes: BTreeSet<_> =
        fault.before.cases.iter().flat_map(|case| case.body().lines()).filter_map(opcode).collect();
    let without = |lists: &[&str]| {
        let is_listed = |opcode: &str| lists.iter().flat_map(|list| list.split_whitespace()).any(|it| it == opcode);
        Some(opcodes.iter().copied().filter(|opcode| !is_listed(opcode)).collect::<Vec<_>>().join(" "))
            .filter(|it| !it.is_empty())
    };
    let detail =
        evident(&fault.finding).or_else(|| without(&[EVERYWHERE, PLUMBING])).or_else(|| without(&[EVERYWHERE]));
    format!("{}: {}: {}", fault.pass, kind(&fault.finding), detail.unwrap_or_default())
}
