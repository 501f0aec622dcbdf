//! `--format human`. Styles are always written; the output stream drops them where they are unwanted.
//!
//! Every piece of text that may come from the input passes through [`harmless`].

use std::time::Duration;

use anstyle::{AnsiColor, Style};

use super::Tally;
use crate::finding::{Cost, Counterexample, Record, Site, Subject, Verdict};
use crate::text::harmless;

const GOOD: Style = AnsiColor::Green.on_default().bold();
const BAD: Style = AnsiColor::Red.on_default().bold();
const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
const STRONG: Style = Style::new().bold();
const FAINT: Style = Style::new().dimmed();

/// An instruction longer than this, such as a call, does not push the other one's value across the screen.
const MAX_ALIGNED_CHARACTERS: usize = 72;

pub(crate) fn error(message: &str) -> String {
    format!("{} {}", paint(BAD, "error:"), harmless(message))
}

pub(super) fn warning(message: &str) -> String {
    format!("{} {}", paint(DOUBTFUL, "warning:"), harmless(message))
}

pub(super) fn record(record: &Record, timings: bool) -> String {
    let finding = &record.finding;
    let verdict = paint(style(finding.verdict), &format!("{:7}", finding.verdict.name()));
    let Subject { function, rule, types } = &record.subject;
    let mut heading = vec![verdict];
    heading.extend(function.iter().chain(rule).map(|name| paint(STRONG, name)).chain(types.as_deref().map(harmless)));
    heading.extend(finding.kind.as_ref().map(|kind| format!("({kind})")));
    heading.extend(finding.reason.as_ref().map(|reason| match &finding.location {
        _ if finding.vacuous => warning(&format!("the proof is vacuous: {reason}")),
        Some(location) => harmless(&format!("{location}: {reason}")),
        None => harmless(reason),
    }));
    heading.extend(timings.then(|| paint(FAINT, &cost(&record.cost))));

    let mut text = heading.join("  ") + "\n";
    if let Some(example) = &finding.counterexample {
        for paragraph in paragraphs(example).iter().filter(|paragraph| !paragraph.is_empty()) {
            text += &format!("\n  {}\n", paragraph.join("\n  "));
        }
        text.push('\n');
    }
    text
}

/// One of our own steps, for `--trace`.
pub(crate) fn step(function: &str, step: &mirtv_passes::Step, verdict: &mirtv_verifier::Verdict) -> String {
    let verdict = crate::finding::Finding::from_step(verdict.clone(), None).verdict;
    let heading =
        [paint(style(verdict), verdict.name()), harmless(function), paint(STRONG, step.rule), harmless(&step.types)];
    let lines = step.removed.iter().map(|line| ('-', line)).chain(step.added.iter().map(|line| ('+', line)));
    lines.fold(heading.join("  ") + "\n", |text, (sign, line)| text + &format!("  {sign} {}\n", harmless(line)))
}

pub(super) fn summary(tally: &Tally, noun: &str, elapsed: Duration) -> String {
    let count = |(&verdict, count): (&Verdict, &usize)| {
        let text = paint(style(verdict), &format!("{count} {}", verdict.name()));
        match tally.vacuous {
            vacuous @ 1.. if verdict == Verdict::Proved => format!("{text} ({vacuous} vacuous)"),
            _ => text,
        }
    };
    let counts: Vec<String> = tally.verdicts.iter().map(count).collect();
    let total: usize = tally.verdicts.values().sum();
    let plural = if total == 1 { "" } else { "s" };
    let cached = if tally.cached > 0 { format!(", {} from the cache", tally.cached) } else { String::new() };
    let certificates: Vec<_> =
        tally.certificates.iter().map(|(fate, count)| format!("{count} {fate:?}").to_lowercase()).collect();
    let certificates =
        if certificates.is_empty() { String::new() } else { format!("\ncertificates: {}", certificates.join(", ")) };
    format!("{total} {noun}{plural} in {:.2} s{cached}: {}{certificates}", elapsed.as_secs_f64(), counts.join(", "))
}

fn paragraphs(example: &Counterexample) -> [Vec<String>; 4] {
    let inputs = example.inputs.iter().enumerate().map(|(index, input)| {
        harmless(&format!("{:4} {} = {}", if index == 0 { "with" } else { "" }, input.name, input.value))
    });
    let difference = example.difference.iter().map(|it| {
        format!("{}: expected {}, got {}", harmless(&it.what), paint(GOOD, &it.expected), paint(BAD, &it.actual))
    });
    let notes = example.notes.iter().map(|note| format!("{} {}", paint(STRONG, "note:"), harmless(note)));
    [inputs.collect(), sites(example), difference.collect(), notes.collect()]
}

/// The two instructions, with their places and values in columns.
fn sites(example: &Counterexample) -> Vec<String> {
    let place = |site: &Site| harmless(&site.location.to_string());
    let instruction = |site: &Site| harmless(&site.instruction);
    let width = |column: &dyn Fn(&Site) -> String| {
        example.before.iter().chain(&example.after).map(|site| column(site).chars().count()).max().unwrap_or(0)
    };
    let (places, instructions) = (width(&place), width(&instruction).min(MAX_ALIGNED_CHARACTERS));
    let row = |site: &Site, value_style: Style| {
        let mut row = format!("{FAINT}{:places$}{FAINT:#}  {:instructions$}", place(site), instruction(site));
        row.extend(site.value.as_ref().map(|value| format!("    {}", paint(value_style, value))));
        row.extend((site.visit > 1).then(|| format!("  (execution {})", site.visit)));
        row.trim_end().to_owned()
    };
    let marker = if example.difference.is_some() { "   <- first difference" } else { "" };
    let before = example.before.iter().map(|site| row(site, GOOD));
    before.chain(example.after.iter().map(|site| row(site, BAD) + marker)).collect()
}

fn cost(Cost { cached, parsing, effort }: &Cost) -> String {
    if *cached {
        return "[cached]".into();
    }
    format!(
        "[parsing {parsing:.1?}, building {:.1?}, testing {:.1?}, solving {:.1?}, queries {}]",
        effort.building, effort.testing, effort.solving, effort.solver_queries
    )
}

fn style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Proved => GOOD,
        Verdict::Refuted | Verdict::Error => BAD,
        Verdict::Bounded | Verdict::Unknown | Verdict::Unsupported | Verdict::Skipped => DOUBTFUL,
    }
}

fn paint(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}", harmless(text))
}
