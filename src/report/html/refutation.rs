//! Each refutation: its inputs, both bodies, and the commands that reproduce it.

use std::path::Path;

use maud::{Markup, html};

use super::{Shown, commands, listing, subject};
use crate::finding::{Counterexample, Record, STEP_SIDES};
use crate::llc::{input_argument, quoted};

/// This many start unfolded. A browser lays out nothing that is folded, which keeps a long page quick.
const UNFOLDED: usize = 3;
/// How many lines of code the page holds in all, unless that leaves a body fewer than a screen.
const MOST_LINES: usize = 60_000;

pub(super) fn anchor(index: usize) -> String {
    format!("refutation-{}", index + 1)
}

pub(super) fn all(refuted: &[(Record, bool)]) -> Markup {
    html! {
        @if !refuted.is_empty() {
            section #refutations {
                h2 { "Refutations" }
                p.faint { "A bar marks each line that the other side lacks. Grey lines did not run." }
                @for (index, (record, is_first)) in refuted.iter().enumerate() {
                    (one(record, *is_first, index, MOST_LINES / 2 / refuted.len()))
                }
            }
        }
    }
}

fn one(record: &Record, is_first: bool, index: usize, most_lines: usize) -> Markup {
    let finding = &record.finding;
    html! {
        details.refutation open[index < UNFOLDED] {
            summary {
                (subject(record))
                @if is_first { span.badge { "first guilty pass" } " " }
                span.why {
                    @if let Some(kind) = &finding.kind { span.refuted { (Shown(kind)) } ": " }
                    (Shown(finding.reason.as_deref().unwrap_or_default()))
                }
            }
            // A link to something that is folded unfolds it, so the anchor lies inside.
            div id=(anchor(index)) {
                @if let Some(location) = &finding.location { p { "At " (Shown(&location.to_string())) } }
                @if let Some(example) = &finding.counterexample { (counterexample(example, most_lines)) }
                (commands(&[&finding.reproduce[..], verify_command(record).as_slice()].concat()))
                a.faint href={ "#" (anchor(index)) } { "Link to this refutation" }
            }
        }
    }
}

fn counterexample(example: &Counterexample, most_lines: usize) -> Markup {
    html! {
        @if !example.inputs.is_empty() {
            p.inputs {
                "With "
                @for input in &example.inputs { code { (Shown(&input.name)) " = " b { (Shown(&input.value)) } } " " }
            }
        }
        @if let Some(difference) = &example.difference {
            p.difference {
                code { (Shown(&difference.what)) }
                ": expected " code.proved { (Shown(&difference.expected)) }
                ", got " code.refuted { (Shown(&difference.actual)) }
            }
        }
        (listing::side_by_side(example, most_lines))
        @for note in &example.notes { p.note { (Shown(note)) } }
    }
}

/// The pair of one of our own steps is in no file.
fn verify_command(Record { subject, finding, .. }: &Record) -> Option<String> {
    let function = subject.function.as_ref()?;
    let bodies =
        finding.counterexample.as_ref()?.bodies.as_ref().filter(|bodies| bodies[0].start.file != STEP_SIDES[0])?;
    let [before, after] =
        bodies.each_ref().map(|body| quoted(&input_argument(Path::new(&body.start.file)).to_string_lossy()));
    Some(format!("mirtv verify {before} {after} --function={}", quoted(function)))
}
