//! `--format human`. Styles are always written; the output stream drops them where they are unwanted.
//!
//! Every piece of text that may come from the input passes through [`harmless`].

use std::io::Write;

use anstyle::{AnsiColor, Style};
use anyhow::Result;

use super::tally::Tally;
use super::{Sink, summary};
use crate::finding::{Cost, Counterexample, Record, Site, Subject, Verdict};
use crate::status::Status;
use crate::text::harmless;

const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(super) const BAD: Style = AnsiColor::Red.on_default().bold();
const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
pub(super) const STRONG: Style = Style::new().bold();
pub(super) const FAINT: Style = Style::new().dimmed();

/// More steps than this that are not proved are grouped by their reasons.
const MOST_LISTED: usize = 10;

/// An instruction longer than this, such as a call, does not push the other one's value across the screen.
const MAX_ALIGNED_CHARACTERS: usize = 72;

pub(crate) fn error(message: &str) -> String {
    format!("{} {}", paint(BAD, "error:"), harmless(message))
}

pub(super) fn warning(message: &str) -> String {
    format!("{} {}", paint(DOUBTFUL, "warning:"), harmless(message))
}

pub(super) fn note(message: &str) -> String {
    format!("{} {}", paint(STRONG, "note:"), harmless(message))
}

/// Every record on standard output. Those that prove one of llc's passes are too many, and are only counted.
/// So are those that the baseline knows, which would bury the new ones. What llc's passes leave unproved comes last.
pub(super) struct Human {
    timings: bool,
    unproved: Vec<Record>,
}

impl Human {
    pub fn new(timings: bool) -> Human {
        Human { timings, unproved: Vec::new() }
    }
}

impl Sink for Human {
    fn add(&mut self, found: &Record, _: bool) -> Result<()> {
        let status = found.subject.pass.as_ref().map(|_| found.finding.verdict.status());
        match status {
            _ if self.timings => anstream::stdout().write_all(record(found, true).as_bytes())?,
            _ if found.finding.known => {}
            Some(Status::Success) => {}
            Some(Status::Unproved) => self.unproved.push(found.clone()),
            _ => anstream::stdout().write_all(record(found, false).as_bytes())?,
        }
        Ok(())
    }

    fn finish(&mut self, tally: &Tally) -> Result<()> {
        let mut text = String::new();
        if (1..=MOST_LISTED).contains(&self.unproved.len()) {
            text = self.unproved.drain(..).map(|found| record(&found, false)).collect::<String>() + "\n";
        }
        Ok(write!(anstream::stdout(), "{text}{}", summary::of(tally, &self.unproved))?)
    }
}

/// Refutations alone, on standard error.
pub(super) struct Refutations;

impl Sink for Refutations {
    fn add(&mut self, found: &Record, _: bool) -> Result<()> {
        if found.finding.verdict == Verdict::Refuted {
            anstream::stderr().write_all(record(found, false).as_bytes())?;
        }
        Ok(())
    }

    fn finish(&mut self, tally: &Tally) -> Result<()> {
        Ok(anstream::stderr().write_all(summary::blame(tally).as_bytes())?)
    }
}

/// A record with no styles, for a file.
pub(super) fn plain(found: &Record) -> String {
    anstream::adapter::strip_str(&record(found, false)).to_string()
}

fn record(record: &Record, timings: bool) -> String {
    let finding = &record.finding;
    let verdict = paint(style(finding.verdict), &format!("{:7}", finding.verdict.name()));
    let Subject { file, function, rule, types, .. } = &record.subject;
    let mut heading = vec![verdict];
    heading.extend(file.as_deref().map(harmless));
    heading.extend(
        function
            .iter()
            .chain(rule)
            .chain(&record.subject.stage())
            .map(|name| paint(STRONG, name))
            .chain(types.as_deref().map(harmless)),
    );
    heading.extend(finding.kind.as_ref().map(|kind| format!("({})", harmless(kind))));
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
    if matches!(finding.verdict, Verdict::Refuted | Verdict::Error) && !finding.reproduce.is_empty() {
        text.extend(finding.reproduce.iter().map(|command| format!("  {}\n", harmless(command))));
        text.push('\n');
    }
    text
}

/// One of our own steps, for `--trace`.
pub(crate) fn step(function: &str, step: &mirtv_passes::Rewrite, verdict: &mirtv_verifier::Verdict) -> String {
    let verdict = crate::finding::Finding::from_step(verdict.clone(), None).verdict;
    let heading =
        [paint(style(verdict), verdict.name()), harmless(function), paint(STRONG, step.rule), harmless(&step.types)];
    let lines = step.removed.iter().map(|line| ('-', line)).chain(step.added.iter().map(|line| ('+', line)));
    lines.fold(heading.join("  ") + "\n", |text, (sign, line)| text + &format!("  {sign} {}\n", harmless(line)))
}

fn paragraphs(example: &Counterexample) -> [Vec<String>; 4] {
    let inputs = example.inputs.iter().enumerate().map(|(index, input)| {
        harmless(&format!("{:4} {} = {}", if index == 0 { "with" } else { "" }, input.name, input.value))
    });
    let difference = example.difference.iter().map(|it| {
        format!("{}: expected {}, got {}", harmless(&it.what), paint(GOOD, &it.expected), paint(BAD, &it.actual))
    });
    let notes = example.notes.iter().map(|text| note(text));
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

pub(super) fn style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Proved => GOOD,
        Verdict::Refuted | Verdict::Error => BAD,
        Verdict::Bounded | Verdict::Unknown | Verdict::Unsupported | Verdict::Skipped => DOUBTFUL,
    }
}

pub(super) fn paint(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}", harmless(text))
}
