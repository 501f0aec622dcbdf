//! The top of the page: what the run comes to, by verdict, by pass and by reason.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};

use super::{Shown, commands, refutation, subject};
use crate::finding::{Finding, Record, Verdict};
use crate::report::tally::{Counts, Tally};

/// The rarer reasons are folded away.
const COMMONEST: usize = 12;

pub(super) fn headline(tally: &Tally) -> String {
    let total: usize = tally.verdicts.values().sum();
    let count = |verdict| tally.verdicts.get(&verdict).copied().unwrap_or(0);
    let all = format!("{total} {}{}", tally.noun, if total == 1 { "" } else { "s" });
    match (count(Verdict::Refuted), total - count(Verdict::Proved)) {
        _ if total == 0 => "Nothing was checked".into(),
        (0, 0) => format!("{total} of {all} proved"),
        (0, unproved) => format!("{unproved} of {all} unproved, none refuted"),
        (refuted, _) => format!("{refuted} of {all} refuted"),
    }
}

pub(super) fn header(tally: &Tally) -> Markup {
    html! {
        header {
            h1 { (headline(tally)) }
            @if tally.is_interrupted {
                p.warning { "The run was interrupted. These are its results up to then." }
            }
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
    let columns: BTreeSet<Verdict> = tally.passes.iter().flat_map(|row| row.1.keys().copied()).collect();
    let of_pass =
        |pass| refuted.iter().enumerate().filter(move |(_, found)| found.0.subject.pass.as_ref() == Some(pass));
    html! {
        @if !tally.passes.is_empty() {
            section #passes {
                h2 { "Verdicts by pass" }
                table {
                    tr {
                        th { "Pass" }
                        @for verdict in &columns { th { (verdict.name()) } }
                        @if !refuted.is_empty() { th { "first guilty" } }
                        th {}
                    }
                    @for (pass, counts) in &tally.passes {
                        tr {
                            th.name { (Shown(pass)) }
                            @for verdict in &columns {
                                td.(verdict.name()) { @if let Some(count) = counts.get(verdict) { (count) } }
                            }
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

/// The records that are not refuted and not plainly proved, under their reasons, the commonest first.
pub(super) fn reasons(records: &[Record]) -> Markup {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for record in records {
        groups.entry((record.finding.verdict, &record.finding.reason)).or_default().push(record);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_key(|group| Reverse(group.len()));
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

fn reason(records: &[&Record]) -> Markup {
    let Finding { verdict, vacuous, reason, .. } = &records[0].finding;
    let label = if *vacuous { "vacuous" } else { verdict.name() };
    html! {
        details.reason {
            summary {
                b.count { (records.len()) } " "
                span.label.(label) { (label) } " "
                (Shown(reason.as_deref().unwrap_or_default()))
            }
            ul {
                @for record in records {
                    @let finding = &record.finding;
                    li {
                        (subject(record))
                        @if let Some(location) = &finding.location { "at " (Shown(&location.to_string())) }
                        @if *verdict == Verdict::Error { (commands(&finding.reproduce)) }
                    }
                }
            }
        }
    }
}
