//! The top of the page: what the run comes to, by verdict, by pass, by function and by reason.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::{Shown, commands, refutation, subject};
use crate::finding::{Finding, Record, Verdict};
use crate::report::reasons::{self, Group};
use crate::report::tally::{Chain, Counts, Pass, Tally};
use crate::text::harmless;

/// The rarer reasons are folded away.
const COMMONEST: usize = 12;

pub(super) fn headline(tally: &Tally) -> String {
    let total = tally.total();
    let count = |verdict| tally.verdicts.get(&verdict).copied().unwrap_or(0);
    let all = format!("{total} {}{}", tally.noun, if total == 1 { "" } else { "s" });
    let checks = match (count(Verdict::Refuted), total - count(Verdict::Proved)) {
        _ if total == 0 => "Nothing was checked".into(),
        (0, 0) => format!("{total} of {all} proved"),
        (0, unproved) => format!("{unproved} of {all} unproved, none refuted"),
        (refuted, _) => format!("{refuted} of {all} refuted"),
    };
    tally.wholeness().map_or(checks.clone(), |whole| harmless(&format!("{whole}; {checks}")))
}

pub(super) fn header(tally: &Tally) -> Markup {
    html! {
        header {
            h1 { (headline(tally)) }
            @if tally.is_interrupted {
                p.warning { "The run was interrupted. These are its results up to then." }
            }
            @for fault in &tally.faults { p.error { "The run fails: " (Shown(fault)) "." } }
            p.totals {
                @for (verdict, count) in &tally.verdicts {
                    @let label = html! { b { (count) } " " (verdict.name()) };
                    @match verdict {
                        Verdict::Proved => span.proved {
                            (label) @if tally.vacuous > 0 { " (" (tally.vacuous) " vacuous)" }
                        }
                        Verdict::Refuted => a.refuted href="#refutations" { (label) }
                        _ => a.(verdict.name()) href="#reasons" { (label) }
                    }
                    " "
                }
                span.faint { (format!("{:.1} s", tally.seconds())) }
            }
            (bar(&tally.verdicts))
            @if let Some(caveat) = tally.caveat() { p.faint { (caveat) "." } }
        }
    }
}

/// Each verdict's share. It is drawn, since the policy allows no `style` attribute to give a width.
fn bar(counts: &Counts) -> Markup {
    let starts = counts.values().scan(0, |end, count| Some(std::mem::replace(end, *end + count)));
    html! {
        svg.bar viewBox={ "0 0 " (counts.values().sum::<usize>()) " 1" } preserveAspectRatio="none" aria-hidden="true" {
            @for ((verdict, count), start) in counts.iter().zip(starts) {
                rect.(verdict.name()) x=(start) width=(count) height="1" {}
            }
        }
    }
}

pub(super) fn passes(tally: &Tally, refuted: &[(Record, bool)]) -> Markup {
    let passes = tally.passes();
    let columns: BTreeSet<Verdict> = passes.iter().flat_map(|pass| pass.counts.keys().copied()).collect();
    let of_pass =
        |pass| refuted.iter().enumerate().filter(move |(_, found)| found.0.subject.pass.as_ref() == Some(pass));
    html! {
        @if !passes.is_empty() {
            section #passes {
                h2 { "Verdicts by pass" }
                table {
                    tr {
                        th { "Pass" }
                        @for verdict in &columns { th { (verdict.name()) } }
                        th { "first break" }
                        @if !refuted.is_empty() { th { "first guilty" } }
                        th {}
                    }
                    @for Pass { name: pass, counts, first_breaks, .. } in passes {
                        tr {
                            th.name { (Shown(pass)) }
                            @for verdict in &columns {
                                td.(verdict.name()) { @if let Some(count) = counts.get(verdict) { (count) } }
                            }
                            td { @if *first_breaks > 0 { (first_breaks) } }
                            @if !refuted.is_empty() {
                                @let guilty: Vec<_> = of_pass(pass).filter(|(_, found)| found.1).collect();
                                td.refuted {
                                    @if let Some((index, _)) = guilty.first() {
                                        a href={ "#" (refutation::anchor(*index)) } { (guilty.len()) }
                                    }
                                }
                            }
                            td { (bar(counts)) }
                        }
                    }
                }
            }
        }
    }
}

/// Each function with the passes that are not proved on it. The whole ones come last.
pub(super) fn chains(tally: &Tally) -> Markup {
    let mut chains: Vec<_> = tally.chains.iter().collect();
    chains.sort_by_key(|chain| chain.breaks.is_empty());
    html! {
        @if !chains.is_empty() {
            section #functions {
                h2 { "Where each function's chain of proofs breaks" }
                ul {
                    @for Chain { file, function, steps, breaks } in chains {
                        li {
                            b.name { (Shown(function)) } " " span.faint { (Shown(file)) } " "
                            @if breaks.is_empty() { span.proved { "whole" } ", " }
                            (steps - breaks.len()) " of " (steps) " steps proved"
                            @for (stage, verdict) in breaks {
                                ", " span.pass { (Shown(stage)) } " " span.(verdict.name()) { (verdict.name()) }
                            }
                        }
                    }
                }
            }
        }
    }
}

/// The records that are not refuted and not plainly proved, under their reasons, the commonest first.
pub(super) fn reasons(records: &[Record]) -> Markup {
    let groups = reasons::group(records);
    let (commonest, rarer) = groups.split_at(groups.len().min(COMMONEST));
    html! {
        @if !groups.is_empty() {
            section #reasons {
                h2 { "The commonest reasons" }
                @for group in commonest { (reason(group)) }
                @if !rarer.is_empty() {
                    details.more {
                        summary { "Rarer reasons: " (rarer.len()) }
                        @for group in rarer { (reason(group)) }
                    }
                }
            }
        }
    }
}

fn reason(Group { reason, records }: &Group) -> Markup {
    let Finding { verdict, vacuous, .. } = &records[0].finding;
    let label = if *vacuous { "vacuous" } else { verdict.name() };
    html! {
        details.reason {
            summary {
                b.count { (records.len()) } " "
                span.label.(label) { (label) } " "
                (Shown(reason))
            }
            ul {
                @for record in records {
                    @let finding = &record.finding;
                    li {
                        (subject(record))
                        @if let Some(own) = finding.reason.as_ref().filter(|own| *own != reason) { (Shown(own)) " " }
                        @if let Some(location) = &finding.location { "at " (Shown(&location.to_string())) }
                        @if *verdict == Verdict::Error { (commands(&finding.reproduce)) }
                    }
                }
            }
        }
    }
}
