//! What mirtv says about one function, in the form that reports show and the cache stores.

use std::time::Duration;

use mirtv_passes::Rewrite;
use mirtv_verifier as verifier;
use serde::{Deserialize, Serialize};

use crate::body::Body;
use crate::certificates::Certificate;
use crate::pass_name::run_name;
use crate::source::Side;
use crate::status::Status;

/// What stands for the files' names in a finding about one of our own steps.
pub(crate) const STEP_SIDES: [&str; 2] = ["before the step", "after the step"];

/// The kind of a record that only says that a function could not be looked at.
pub(crate) const UNCHECKED: &str = "unchecked";

/// The kind of an unproved record that stands for several steps, because llc could not be stopped between them.
pub(crate) const MERGED: &str = "merged";

/// One function's finding, and what it cost.
#[derive(Clone)]
pub(crate) struct Record {
    pub subject: Subject,
    pub place: Place,
    pub finding: Finding,
    /// All the time spent on this function.
    pub elapsed: Duration,
    pub cost: Cost,
}

impl Record {
    /// For a finding that took no checking.
    pub fn instant(subject: Subject, finding: Finding) -> Record {
        Record { subject, place: Place::default(), finding, elapsed: Duration::ZERO, cost: Cost::default() }
    }

    /// The file and the line that a reader should look at.
    pub fn best_location(&self) -> Option<(&str, u32)> {
        let Record { subject, place, finding, .. } = self;
        let site =
            finding.counterexample.as_ref().and_then(|example| example.after.as_ref().or(example.before.as_ref()));
        // The sites of one of our own steps are in no file, and those of llc's passes in files that are not written.
        let own = finding.location.as_ref().or(site.filter(|_| subject.rule.is_none()).map(|site| &site.location));
        let best = own.filter(|_| subject.file.is_none()).or(place.source.as_ref());
        let file = subject.file.as_deref().or(subject.rule.as_deref().map(mirtv_passes::file_of));
        best.map(|found| (found.file.as_str(), found.line)).or(file.map(|file| (file, 1)))
    }

    /// Notes where the function starts, unless it is proved.
    pub fn found_at(mut self, side: Side) -> Record {
        self.place.source = (self.finding.verdict != Verdict::Proved).then(|| side.location(side.function.line));
        self
    }
}

/// Where a record lies, beyond what tells it from others.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Place {
    /// All the passes that it covers, in llc's order. The subject's is the last.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub passes: Vec<String>,
    /// Rises with the place of its pass in llc's pipeline.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub position: Option<usize>,
    /// Where the function starts in a file that the user gave.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Location>,
}

/// What a finding is about.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Subject {
    /// llc's input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// llc's name for one of its passes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pass: Option<String>,
    /// How often that pass has run before.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub instance: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    /// One of our own passes' rules.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub types: Option<String>,
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}

impl Subject {
    /// The pass as llc's `-stop-after` takes it.
    pub fn stage(&self) -> Option<String> {
        self.pass.as_ref().map(|pass| run_name(pass, self.instance))
    }

    /// All that it has, as a report's heading gives them.
    pub fn names(&self) -> Vec<String> {
        [&self.file, &self.function, &self.rule, &self.stage(), &self.types].into_iter().flatten().cloned().collect()
    }

    pub fn function(name: &str) -> Subject {
        Subject { function: Some(name.into()), ..Subject::default() }
    }

    pub fn rule(name: &str, types: String) -> Subject {
        Subject { rule: Some(name.into()), types: Some(types), ..Subject::default() }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Cost {
    pub cached: bool,
    pub parsing: Duration,
    pub effort: verifier::Effort,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Verdict {
    Proved,
    Refuted,
    Bounded,
    Unknown,
    Unsupported,
    Skipped,
    Error,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Verdict::Proved => "proved",
            Verdict::Refuted => "refuted",
            Verdict::Bounded => "bounded",
            Verdict::Unknown => "unknown",
            Verdict::Unsupported => "unsupported",
            Verdict::Skipped => "skipped",
            Verdict::Error => "error",
        }
    }

    pub fn status(self) -> Status {
        match self {
            Verdict::Proved => Status::Success,
            Verdict::Refuted => Status::Refuted,
            Verdict::Error => Status::Error,
            Verdict::Bounded | Verdict::Unknown | Verdict::Unsupported | Verdict::Skipped => Status::Unproved,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Finding {
    pub verdict: Verdict,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub vacuous: bool,
    /// The baseline lists it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub known: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Where an error lies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counterexample: Option<Counterexample>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub certificate: Option<Certificate>,
    /// The commands, for a shell, that make the pair or that make llc fail.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reproduce: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Location {
    pub file: String,
    pub line: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<u32>,
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}:{}", self.file, self.line)?;
        self.column.map_or(Ok(()), |column| write!(f, ":{column}"))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Counterexample {
    pub inputs: Vec<Input>,
    pub before: Option<Site>,
    pub after: Option<Site>,
    pub difference: Option<Difference>,
    pub notes: Vec<String>,
    /// The input function and the output function, with what they computed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bodies: Option<[Body; 2]>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Input {
    pub name: String,
    pub value: String,
}

/// An instruction at which the two sides part.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Site {
    #[serde(flatten)]
    pub location: Location,
    pub instruction: String,
    pub value: Option<String>,
    pub visit: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Difference {
    pub what: String,
    pub expected: String,
    pub actual: String,
}

impl Finding {
    pub fn new(verdict: Verdict, reason: Option<String>) -> Finding {
        Finding {
            verdict,
            vacuous: false,
            known: false,
            kind: None,
            reason,
            location: None,
            counterexample: None,
            certificate: None,
            reproduce: Vec::new(),
        }
    }

    /// The verdict with its kind, such as `refuted/value`.
    pub fn class(&self) -> String {
        self.kind.iter().fold(self.verdict.name().into(), |verdict, kind| format!("{verdict}/{kind}"))
    }

    pub fn error(reason: String, location: Option<Location>) -> Finding {
        Finding { location, ..Finding::new(Verdict::Error, Some(reason)) }
    }

    /// Joins the verifier's answer with the files' names and text.
    pub fn from_verdict(verdict: verifier::Verdict, pair: [Side; 2]) -> Finding {
        let site = |side: usize, site| Site::new(site, pair[side]);
        let bodies = || Some(pair.map(|side| Body::of_text(side.file, side.function)));
        let mut finding = Finding::new_from(verdict, site, bodies, |line| line.map(|line| pair[0].location(line)));
        if let Some(example) = finding.counterexample.as_mut().filter(|_| pair[0].function.is_llvm_ir) {
            let source =
                example.before.as_ref().and_then(|site| pair[0].source.module().source_line(&site.instruction));
            example.notes.extend(source.map(|(file, line)| format!("That LLVM IR was compiled from {file}:{line}.")));
        }
        finding
    }

    /// The answer about one of our own steps, if any is to blame, with the place in the input that it was taken at.
    pub fn from_step(verdict: verifier::Verdict, culprit: Option<(&Rewrite, Option<Location>)>) -> Finding {
        let (step, place) = culprit.map_or((None, None), |(step, place)| (Some(step), place));
        let site = |side: usize, verifier::Site { line, value, visit, .. }| {
            let function = step.map(|step| [&step.before, &step.after][side]);
            let shown = function.and_then(|function| {
                Some(function.instructions().nth(line as usize - 1)?.display(function).to_string())
            });
            let location = Location { file: STEP_SIDES[side].into(), line, column: None };
            Site { location, instruction: shown.unwrap_or_default(), value, visit }
        };
        let bodies =
            || step.map(|step| [Body::of_step(STEP_SIDES[0], &step.before), Body::of_step(STEP_SIDES[1], &step.after)]);
        let mut finding = Finding { location: place, ..Finding::new_from(verdict, site, bodies, |_| None) };
        if let (Some(example), Some(step)) = (&mut finding.counterexample, step.filter(|step| !step.removed.is_empty()))
        {
            for (side, function) in [("before", &step.before), ("after", &step.after)] {
                let lines = function.instructions().filter(|found| !found.opcode.starts_with("MIRTV_"));
                example
                    .notes
                    .extend(lines.map(|found| format!("{side:6} {:2}  {}", found.line, found.display(function))));
            }
        }
        finding
    }

    fn new_from(
        verdict: verifier::Verdict,
        site: impl Fn(usize, verifier::Site) -> Site,
        bodies: impl Fn() -> Option<[Body; 2]>,
        locate: impl Fn(Option<u32>) -> Option<Location>,
    ) -> Finding {
        use verifier::Verdict as Answer;
        match verdict {
            Answer::Proved { vacuous } => {
                Finding { vacuous: vacuous.is_some(), ..Finding::new(Verdict::Proved, vacuous) }
            }
            Answer::Refuted(refutation) => Finding::refuted(*refutation, site, bodies()),
            Answer::Bounded(reason) => Finding::new(Verdict::Bounded, Some(reason)),
            Answer::Unknown(reason) => Finding::new(Verdict::Unknown, Some(reason)),
            Answer::Unsupported(reason) => Finding::new(Verdict::Unsupported, Some(reason)),
            Answer::Skipped => Finding::new(Verdict::Skipped, Some("marked failedISel".into())),
            Answer::Error { reason, line } => Finding::error(reason, locate(line)),
            other => Finding::error(format!("internal failure: no report for the verdict {other:?}"), None),
        }
    }

    fn refuted(
        refutation: verifier::Refutation,
        site: impl Fn(usize, verifier::Site) -> Site,
        mut bodies: Option<[Body; 2]>,
    ) -> Finding {
        let verifier::Refutation { kind, reason, inputs, before, after, difference, notes, executed, .. } = refutation;
        bodies.iter_mut().flatten().zip(executed).for_each(|(body, executed)| body.fill_in(executed));
        let counterexample = Counterexample {
            inputs: inputs.into_iter().map(|(name, value)| Input { name, value }).collect(),
            before: before.map(|found| site(0, found)),
            after: after.map(|found| site(1, found)),
            difference: difference.map(|it| Difference { what: it.what, expected: it.expected, actual: it.actual }),
            notes,
            bodies,
        };
        Finding {
            kind: Some(format!("{kind:?}").to_lowercase()),
            counterexample: Some(counterexample),
            ..Finding::new(Verdict::Refuted, Some(reason))
        }
    }
}

impl Site {
    fn new(site: verifier::Site, source: Side) -> Site {
        let instruction = source.line(site.line).trim().to_owned();
        Site { location: source.location(site.line), instruction, value: site.value, visit: site.visit }
    }
}
