//! `--baseline`: the findings that are known already, and so fail nothing.
//!
//! The file is a heading and then one [`Entry`] on each line, all in JSON. An entry accepts one record, since a test
//! suite may check the same function of the same file more than once. Proofs have no entries: whatever is not listed
//! must be proved. The lines of its [`Coverage`] come last.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::coverage::{self, Coverage};
use super::results::check_version;
use super::scope::{Scope, relative};
use crate::finding::{Finding, MERGED, Record, Subject, UNCHECKED, Verdict};
use crate::pass_name::run_name;
use crate::status::Status;
use crate::{output, text};

const FORMAT: &str = "mirtv-baseline";
const VERSION: u32 = 2;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Entry {
    #[serde(flatten)]
    subject: Subject,
    verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<String>,
    /// For the reader only.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

impl Entry {
    /// One way of being unproved is as good as another, but for being skipped or merged: that takes other proofs away.
    fn accepts(&self, finding: &Finding) -> bool {
        let status = self.verdict.status();
        status == finding.verdict.status()
            && if status == Status::Unproved {
                (finding.verdict != Verdict::Skipped || self.verdict == Verdict::Skipped)
                    && (finding.kind.as_deref() != Some(MERGED) || self.kind == finding.kind)
            } else {
                self.kind == finding.kind
            }
    }

    fn describe(&self) -> String {
        let kind = self.kind.as_ref().map(|kind| format!(" ({kind})")).unwrap_or_default();
        format!("{} is no longer {}{kind}", self.subject.names().join(" "), self.verdict.name())
    }
}

/// llc's failures have a kind. Any other error means that nothing was checked, which must not pass unnoticed.
pub(super) fn can_list(finding: &Finding) -> bool {
    finding.verdict != Verdict::Proved && (finding.verdict != Verdict::Error || finding.kind.is_some())
}

pub(super) fn normal(subject: &Subject) -> Subject {
    Subject { file: subject.file.as_deref().map(relative), ..subject.clone() }
}

pub(super) struct Baseline {
    path: PathBuf,
    /// `--update-baseline` is given.
    pub is_updated: bool,
    /// The entries that have accepted no record yet.
    unused: BTreeMap<Subject, Vec<Entry>>,
    /// An entry for each record that can have one.
    found: Vec<Entry>,
    known: usize,
    seen: BTreeSet<Subject>,
    /// Where an error may have hidden a finding: a function of a pair, or anywhere in one of llc's inputs.
    failed: BTreeSet<Subject>,
    /// The files with an error that cannot be accepted, so that the run says nothing of their coverage.
    spoilt: BTreeSet<String>,
    /// What the file says was checked.
    promised: Coverage,
    covered: Coverage,
    /// The inputs on which llc fails, as the baseline allows.
    excused: BTreeSet<String>,
}

/// All that a baseline's file holds.
#[derive(Default)]
struct Contents {
    entries: Vec<Entry>,
    coverage: Coverage,
}

fn surroundings(subject: &Subject) -> Subject {
    match &subject.file {
        Some(file) => Subject { file: Some(file.clone()), ..Subject::default() },
        None => subject.clone(),
    }
}

impl Baseline {
    pub fn open(path: &Path, is_updated: bool) -> Result<Baseline> {
        let mut unused = BTreeMap::<_, Vec<_>>::new();
        let Contents { entries, coverage: promised } = read(path, is_updated)?;
        for entry in entries {
            unused.entry(entry.subject.clone()).or_default().push(entry);
        }
        if is_updated {
            output::check(path)?;
        }
        let (found, seen, failed, spoilt, covered, excused) = Default::default();
        Ok(Baseline {
            path: path.into(),
            is_updated,
            unused,
            found,
            known: 0,
            seen,
            failed,
            spoilt,
            promised,
            covered,
            excused,
        })
    }

    /// Gives whether the record is known.
    pub fn add(&mut self, Record { subject, finding, place, .. }: &Record) -> bool {
        let subject = normal(subject);
        self.failed.extend((finding.verdict == Verdict::Error).then(|| surroundings(&subject)));
        if finding.verdict == Verdict::Proved || can_list(finding) {
            self.seen.insert(subject.clone());
        }
        if finding.verdict != Verdict::Error && finding.kind.as_deref() != Some(UNCHECKED) {
            self.covered.add(&subject, &place.passes);
        }
        if !can_list(finding) {
            self.spoilt.extend(subject.file.clone().filter(|_| finding.verdict == Verdict::Error));
            return false;
        }
        let entries = self.unused.get_mut(&subject);
        let entry = entries.and_then(|all| Some(all.remove(all.iter().position(|entry| entry.accepts(finding))?)));
        let Finding { verdict, kind, reason, .. } = finding;
        let is_excused = *verdict == Verdict::Error && (entry.is_some() || self.is_updated);
        self.excused.extend(subject.file.clone().filter(|_| is_excused));
        self.found.push(Entry { subject, verdict: *verdict, kind: kind.clone(), reason: reason.clone() });
        self.known += usize::from(entry.is_some());
        entry.is_some()
    }

    /// Whether the run would have found this entry's finding, were it still there.
    fn covers(&self, scope: &Scope, Entry { subject, verdict, .. }: &Entry) -> bool {
        let is_in_scope = match (&subject.file, &subject.pass) {
            // llc's failures show whichever passes are checked.
            (Some(file), _) if *verdict == Verdict::Error => {
                return self.seen.contains(subject) || scope.has_file(file);
            }
            (Some(file), pass) => {
                let was_checked = |pass: &String| {
                    scope.lists(&pass.clone().into()) && scope.asks_for(&run_name(pass, subject.instance))
                };
                scope.has_file(file) && pass.as_ref().is_none_or(was_checked)
            }
            (None, _) => scope.every_function,
        };
        self.seen.contains(subject) || is_in_scope && !self.failed.contains(&surroundings(subject))
    }

    /// Why the run checks less than the baseline says, unless that is being accepted.
    pub fn lost_coverage(&self, scope: &Scope) -> Option<String> {
        let lost = self.promised.losses(scope, &self.path).filter(|_| !self.is_updated)?;
        Some(format!("{} covers passes that are no longer checked: {lost}", self.path.display()))
    }

    /// For a run that came to its end. Writes the file if that was asked for, and gives what there is to say.
    pub fn finish(self, scope: &Scope) -> Result<Vec<String>> {
        let stale = self.unused.values().flatten().filter(|entry| self.covers(scope, entry));
        let mut notes: Vec<_> = stale.map(|entry| format!("stale in the baseline: {}", entry.describe())).collect();
        let (known, new, stale) = (self.known, self.found.len() - self.known, notes.len());
        let excuse = |file| format!("{file} is not checked to its end, since llc fails on it as the baseline allows");
        notes.extend(self.excused.iter().map(excuse));
        let advice = match self.is_updated {
            true => self.update(scope).map(|()| "; the file is updated")?,
            false if new + stale > 0 => "; --update-baseline brings it up to date",
            false => "",
        };
        notes.push(format!("{}: {known} known, {new} new, {stale} stale{advice}", self.path.display()));
        Ok(notes)
    }

    fn update(&self, scope: &Scope) -> Result<()> {
        // Another shard may be at it too, so the file is read again, under a lock where the file system has them.
        let folder = std::path::absolute(&self.path)?.parent().and_then(|folder| File::open(folder).ok());
        let _ = folder.as_ref().map(File::lock);
        let Contents { mut entries, mut coverage } = read(&self.path, true)?;
        coverage.update(scope, &self.covered, &self.spoilt);
        entries.retain(|entry| !self.covers(scope, entry));
        entries.extend(self.found.iter().cloned());
        entries.sort();
        let mut text = format!("{}\n", json!({"format": FORMAT, "version": VERSION}));
        for entry in entries {
            text += &(serde_json::to_string(&entry)? + "\n");
        }
        for line in coverage.lines() {
            text += &(serde_json::to_string(&line)? + "\n");
        }
        output::write(&self.path, &text)
    }
}

fn read(path: &Path, may_be_new: bool) -> Result<Contents> {
    let name = path.display();
    let text = match text::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        read => read.with_context(|| format!("cannot read {name}"))?,
    };
    let mut lines = text.lines().zip(1..).filter(|line| !line.0.trim().is_empty());
    let Some((heading, number)) = lines.next() else {
        ensure!(may_be_new, "there is no baseline in {name}; --update-baseline makes one");
        return Ok(Contents::default());
    };
    let heading: Value = serde_json::from_str(heading).unwrap_or_default();
    ensure!(heading["format"] == FORMAT, "{name}:{number}: this is not a baseline of mirtv's");
    check_version(&heading, VERSION).with_context(|| format!("{name}:{number}"))?;
    let mut contents = Contents::default();
    for (line, number) in lines {
        contents.add(line).with_context(|| format!("{name}:{number}"))?;
    }
    // Version 1 has no lines of coverage, but the passes of its findings were certainly checked.
    if heading["version"] == 1 {
        let checked = contents.entries.iter().filter(|entry| entry.verdict != Verdict::Error);
        checked.for_each(|entry| contents.coverage.add(&entry.subject, &[]));
    }
    Ok(contents)
}

impl Contents {
    fn add(&mut self, line: &str) -> Result<()> {
        let value: Value =
            serde_json::from_str(line).map_err(|error| anyhow!("no JSON at column {}", error.column()))?;
        if value.get("checked").is_some() {
            let line = coverage::Line::deserialize(value)?;
            self.coverage.add_line(coverage::Line { file: relative(&line.file), ..line });
        } else {
            let entry = Entry::deserialize(value)?;
            ensure!(!entry.subject.names().is_empty(), "the entry names no file, function or rule");
            self.entries.push(Entry { subject: normal(&entry.subject), ..entry });
        }
        Ok(())
    }
}
