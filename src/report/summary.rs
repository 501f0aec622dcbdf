//! The end of `--format human`: what a run comes to, on one screen however large the run.

use super::human::{BAD, FAINT, STRONG, paint, style};
use super::reasons::{self, Group};
use super::tally::{Chain, Counts, Pass, Tally};
use crate::finding::{Record, Subject, Verdict};
use crate::text::harmless;

/// Beyond so many rows, the passes that are proved throughout share one.
const MOST_PASSES: usize = 24;
const MOST_REASONS: usize = 8;
/// Beyond so many broken chains, only the table of passes says where they break.
const MOST_CHAINS: usize = 6;
/// How many passes a line names.
const MOST_NAMES: usize = 4;

/// `unproved` are the records that have not been shown.
pub(super) fn of(tally: &Tally, unproved: &[Record]) -> String {
    let lead = tally.wholeness().map(|lead| paint(STRONG, &lead) + "\n").unwrap_or_default();
    let caveat = tally.caveat().map(|caveat| paint(FAINT, caveat) + "\n").unwrap_or_default();
    let end = caveat + &totals(tally) + &blame(tally);
    let parts = [lead + &chains(&tally.chains), passes(tally), commonest(unproved), end];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

/// The first few, and how many more there are.
fn some(names: Vec<String>) -> String {
    let more = names.len().checked_sub(MOST_NAMES).filter(|&more| more > 1);
    let shown = names[..names.len() - more.unwrap_or(0)].join(", ");
    more.map_or(shown.clone(), |more| format!("{shown} and {more} more"))
}

fn chains(chains: &[Chain]) -> String {
    let broken: Vec<_> = chains.iter().filter(|chain| !chain.breaks.is_empty()).collect();
    let has_many_files = chains.iter().any(|chain| chain.file != chains[0].file);
    let line = |chain: &&Chain| {
        let file = if has_many_files { format!(" in {}", harmless(&chain.file)) } else { String::new() };
        let breaks = chain.breaks.iter().map(|(stage, verdict)| paint(style(*verdict), stage));
        format!("  {}{file} breaks at {}\n", harmless(&chain.function), some(breaks.collect()))
    };
    if broken.len() <= MOST_CHAINS { broken.iter().map(line).collect() } else { String::new() }
}

fn counts(counts: &Counts, vacuous: usize) -> String {
    let count = |(&verdict, count): (&Verdict, &usize)| {
        let text = paint(style(verdict), &format!("{count} {}", verdict.name()));
        if vacuous > 0 && verdict == Verdict::Proved { format!("{text} ({vacuous} vacuous)") } else { text }
    };
    counts.iter().map(count).collect::<Vec<_>>().join(", ")
}

/// A row for each of llc's passes.
fn passes(tally: &Tally) -> String {
    let all = tally.passes();
    let is_folded = |pass: &&Pass| all.len() > MOST_PASSES && pass.counts.keys().eq([&Verdict::Proved]);
    let (folded, shown): (Vec<&Pass>, Vec<&Pass>) = all.iter().copied().partition(is_folded);
    let lists_chains = !chains(&tally.chains).is_empty();
    let row = |pass: &&Pass| {
        let breaks = match pass.first_breaks {
            count if count > 0 && !lists_chains => paint(FAINT, &format!("  <- the first break of {count}")),
            _ => String::new(),
        };
        (harmless(&pass.name), counts(&pass.counts, 0) + &breaks)
    };
    let mut rows: Vec<_> = shown.iter().map(row).collect();
    if !folded.is_empty() {
        let proved = [(Verdict::Proved, folded.iter().flat_map(|pass| pass.counts.values()).sum())];
        rows.push((format!("{} other passes", folded.len()), counts(&proved.into(), 0)));
    }
    let width = rows.iter().map(|row| row.0.chars().count()).max().unwrap_or(0);
    rows.iter().map(|(name, counts)| format!("  {name:width$}  {counts}\n")).collect()
}

fn commonest(unproved: &[Record]) -> String {
    let groups = reasons::group(unproved);
    let width = groups.first().map_or(0, |group| group.records.len().to_string().len());
    let line = |Group { reason, records }: &Group| {
        let verdict = records[0].finding.verdict;
        let verdict = paint(style(verdict), &format!("{:11}", verdict.name()));
        format!("  {:width$} {verdict}  {}\n", records.len(), harmless(reason))
    };
    let mut text: String = groups.iter().take(MOST_REASONS).map(line).collect();
    if let Some(rarer) = groups.get(MOST_REASONS..).filter(|rarer| !rarer.is_empty()) {
        let count: usize = rarer.iter().map(|group| group.records.len()).sum();
        text += &format!("  {count:width$} for rarer reasons, which --html and --format json list\n");
    }
    text
}

pub(super) fn blame(tally: &Tally) -> String {
    let line = |subject: &Subject| {
        let [pass, function, file] =
            [subject.stage(), subject.function.clone(), subject.file.clone()].map(Option::unwrap_or_default);
        format!("first guilty pass: {}, on {} in {}\n", paint(BAD, &pass), paint(STRONG, &function), harmless(&file))
    };
    tally.guilty.iter().map(line).collect()
}

fn totals(tally: &Tally) -> String {
    let total = tally.total();
    let plural = if total == 1 { "" } else { "s" };
    let cached = if tally.cached > 0 { format!(", {} from the cache", tally.cached) } else { String::new() };
    let certificates: Vec<_> =
        tally.certificates.iter().map(|(fate, count)| format!("{count} {fate:?}").to_lowercase()).collect();
    let certificates =
        if certificates.is_empty() { String::new() } else { format!("\ncertificates: {}", certificates.join(", ")) };
    let (noun, seconds) = (tally.noun, tally.seconds());
    let counts = if total == 0 { String::new() } else { format!(": {}", counts(&tally.verdicts, tally.vacuous)) };
    let cut_short = if tally.is_interrupted { "interrupted after " } else { "" };
    format!("{cut_short}{total} {noun}{plural} in {seconds:.2} s{cached}{counts}{certificates}\n")
}
