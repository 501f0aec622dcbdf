//! What mirtv says about one function, in the form that reports show and the cache stores.

use std::time::Duration;

use mirtv_verifier as verifier;
use serde::{Deserialize, Serialize};

use crate::source::{Source, SourcePair};
use crate::status::Status;

/// One function's finding, and what it cost.
pub(crate) struct Record {
    pub function: String,
    pub finding: Finding,
    /// All the time spent on this function.
    pub elapsed: Duration,
    pub cost: Cost,
}

#[derive(Default)]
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Where an error lies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counterexample: Option<Counterexample>,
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
        Finding { verdict, vacuous: false, kind: None, reason, location: None, counterexample: None }
    }

    pub fn error(reason: String, location: Option<Location>) -> Finding {
        Finding { location, ..Finding::new(Verdict::Error, Some(reason)) }
    }

    /// Joins the verifier's answer with the files' names and text.
    pub fn from_verdict(verdict: verifier::Verdict, sources: &SourcePair) -> Finding {
        use verifier::Verdict as Answer;
        match verdict {
            Answer::Proved { vacuous } => {
                Finding { vacuous: vacuous.is_some(), ..Finding::new(Verdict::Proved, vacuous) }
            }
            Answer::Refuted(refutation) => Finding::refuted(*refutation, sources),
            Answer::Bounded(reason) => Finding::new(Verdict::Bounded, Some(reason)),
            Answer::Unknown(reason) => Finding::new(Verdict::Unknown, Some(reason)),
            Answer::Unsupported(reason) => Finding::new(Verdict::Unsupported, Some(reason)),
            Answer::Skipped => Finding::new(Verdict::Skipped, Some("marked failedISel".into())),
            Answer::Error { reason, line } => Finding::error(reason, line.map(|line| sources.before.location(line))),
            other => Finding::error(format!("internal failure: no report for the verdict {other:?}"), None),
        }
    }

    fn refuted(refutation: verifier::Refutation, sources: &SourcePair) -> Finding {
        let verifier::Refutation { kind, reason, inputs, before, after, difference, notes, .. } = refutation;
        let counterexample = Counterexample {
            inputs: inputs.into_iter().map(|(name, value)| Input { name, value }).collect(),
            before: before.map(|site| Site::new(site, &sources.before)),
            after: after.map(|site| Site::new(site, &sources.after)),
            difference: difference.map(|it| Difference { what: it.what, expected: it.expected, actual: it.actual }),
            notes,
        };
        Finding {
            kind: Some(format!("{kind:?}").to_lowercase()),
            counterexample: Some(counterexample),
            ..Finding::new(Verdict::Refuted, Some(reason))
        }
    }
}

impl Site {
    fn new(site: verifier::Site, source: &Source) -> Site {
        let instruction = source.line(site.line).trim().to_owned();
        Site { location: source.location(site.line), instruction, value: site.value, visit: site.visit }
    }
}
