//! `--sarif`: a result in SARIF 2.1.0 for each record that is not a proof.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::scope::relative;
use super::{Sink, Tally, baseline, human};
use crate::finding::{Record, Verdict};
use crate::output;
use crate::status::Status;
use crate::text::harmless;

/// With its colons encoded, no name can pass for a URL.
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub(super) struct Sarif {
    path: PathBuf,
    rules: BTreeSet<(Verdict, String)>,
    results: Vec<Value>,
}

impl Sarif {
    pub fn new(path: &Path) -> Result<Sarif> {
        output::check(path)?;
        Ok(Sarif { path: path.into(), rules: BTreeSet::new(), results: Vec::new() })
    }
}

impl Sink for Sarif {
    fn add(&mut self, record: &Record, _: bool) -> Result<()> {
        let Record { subject, finding, .. } = record;
        let level = match finding.verdict.status() {
            Status::Success => return Ok(()),
            _ if finding.known => "note",
            Status::Unproved => "warning",
            _ => "error",
        };
        let rule = harmless(&finding.class());
        let identity = serde_json::to_vec(&(baseline::normal(subject), &rule))?;
        let mut result = json!({
            "ruleId": rule,
            "level": level,
            "message": {"text": literal(human::plain(record).trim_end())},
            "locations": [location(record)],
            "partialFingerprints": {"mirtvSubject/v1": blake3::hash(&identity).to_string()},
        });
        if finding.known {
            result["suppressions"] = json!([{"kind": "external", "justification": "It is in the baseline."}]);
        }
        self.results.push(result);
        self.rules.insert((finding.verdict, rule));
        Ok(())
    }

    fn finish(&mut self, tally: &Tally) -> Result<()> {
        let rule =
            |(verdict, id): &(Verdict, String)| json!({"id": id, "shortDescription": {"text": meaning(*verdict)}});
        let rules: Vec<_> = self.rules.iter().map(rule).collect();
        let log = json!({
            "version": "2.1.0",
            "runs": [{
                "tool": {"driver": {"name": "mirtv", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
                "invocations": [{"executionSuccessful": tally.fault().is_none()}],
                "results": self.results,
            }],
        });
        output::write(&self.path, &format!("{log:#}\n"))
    }
}

fn meaning(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Proved => "The pass keeps what the function does",
        Verdict::Refuted => "The pass changes what the function does",
        Verdict::Bounded => "There is no counterexample within a bound, and no proof",
        Verdict::Unknown => "There is neither a proof nor a counterexample",
        Verdict::Unsupported => "An opcode or a construct has no model",
        Verdict::Skipped => "GlobalISel gave up on the function",
        Verdict::Error => "llc or mirtv failed",
    }
}

/// In a message, braces would make a placeholder and brackets a link.
fn literal(text: &str) -> String {
    text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]").replace('{', "{{").replace('}', "}}")
}

fn location(record: &Record) -> Value {
    let (subject, mut location) = (&record.subject, json!({}));
    if let Some((file, line)) = record.best_location() {
        let file = relative(file);
        let uri =
            format!("{}{}", if file.starts_with('/') { "file://" } else { "" }, utf8_percent_encode(&file, ENCODED));
        location["physicalLocation"] = json!({"artifactLocation": {"uri": uri}, "region": {"startLine": line.max(1)}});
    }
    if let Some(name) = subject.function.as_ref().or(subject.rule.as_ref()) {
        location["logicalLocations"] = json!([{"name": harmless(name), "kind": "function"}]);
    }
    location
}
