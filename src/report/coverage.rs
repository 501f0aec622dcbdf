//! The part of a baseline that says which passes were checked on which of llc's inputs.
//!
//! A proof has no entry, so without this a gate would go on passing once llc no longer ran a pass at all.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::scope::{Scope, run_name};
use crate::finding::Subject;

/// How many files a fault names.
const MOST_NAMED: usize = 3;

#[derive(Serialize, Deserialize)]
pub(super) struct Line {
    pub file: String,
    pub checked: BTreeSet<String>,
}

/// For each file, the passes that have a record.
#[derive(Default)]
pub(super) struct Coverage(BTreeMap<String, BTreeSet<String>>);

impl Coverage {
    pub fn add_line(&mut self, Line { file, checked }: Line) {
        self.0.entry(file).or_default().extend(checked);
    }

    pub fn add(&mut self, subject: &Subject) {
        if let (Some(file), Some(pass)) = (&subject.file, &subject.pass) {
            self.0.entry(file.clone()).or_default().insert(run_name(pass, subject.instance));
        }
    }

    pub fn lines(self) -> impl Iterator<Item = Line> {
        self.0.into_iter().filter(|found| !found.1.is_empty()).map(|(file, checked)| Line { file, checked })
    }

    /// Says which passes llc no longer runs on the files that it compiled, however their paths are spelt. `baseline` is
    /// the file that this is from.
    pub fn losses(&self, scope: &Scope, baseline: &Path) -> Option<String> {
        let compiles = scope.by_file();
        let by_place = compiles.iter().filter_map(|(file, ran)| Some((fs::canonicalize(file).ok()?, ran)));
        let by_place: BTreeMap<_, _> = by_place.collect();
        let lost = self.0.iter().filter_map(|(file, checked)| {
            let place = || fs::canonicalize(file).or_else(|_| fs::canonicalize(baseline.with_file_name(file))).ok();
            let ran = compiles.get(file.as_str()).or_else(|| by_place.get(&place()?).copied())?;
            let lost: Vec<_> = checked.iter().filter(|run| ran.asks_for(run) && !ran.has(run)).collect();
            let lost: Vec<_> = lost.into_iter().map(String::as_str).collect();
            (!lost.is_empty()).then(|| format!("{} on {file}", lost.join(", ")))
        });
        let lost: Vec<_> = lost.collect();
        let more = lost.len().saturating_sub(MOST_NAMED);
        let rest = if more > 0 { format!("; and others on {more} more files") } else { String::new() };
        (!lost.is_empty()).then(|| lost[..lost.len() - more].join("; ") + &rest)
    }

    /// Replaces what a run looked at with what it found.
    pub fn update(&mut self, scope: &Scope, found: &Coverage) {
        let compiles = scope.by_file();
        for (file, checked) in &mut self.0 {
            if scope.has_file(file) || compiles.contains_key(file.as_str()) {
                checked.retain(|pass| !scope.asks_for(pass));
            }
        }
        for (file, checked) in &found.0 {
            self.add_line(Line { file: file.clone(), checked: checked.clone() });
        }
    }
}
