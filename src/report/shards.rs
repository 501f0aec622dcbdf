//! The two lines that enclose a shard's records, and putting shards together again.

use std::collections::BTreeMap;
use std::io::{self, Write};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::json::{End, VERSION};
use super::results::{Results, Stored};
use super::scope::Scope;
use crate::finding::Subject;
use crate::shard::Shard;

/// How many missing shards are named.
const MOST_NAMED: usize = 20;

#[derive(Serialize, Deserialize)]
#[serde(tag = "marker", rename_all = "lowercase")]
pub(super) enum Marker {
    Begin(Part),
    /// Only a shard that did all its work has one. The scope is that of the whole run, as far as this shard can tell.
    End {
        records: usize,
        scope: Scope,
    },
}

/// What a shard sets out to do.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Part {
    pub shard: Shard,
    /// A hash of the inputs and settings, which all shards of a run agree on.
    pub run: String,
    /// The names of this shard's files, functions or rules, each with its place in the whole run.
    pub work: BTreeMap<String, usize>,
}

impl Marker {
    pub fn print(&self) -> Result<()> {
        #[derive(Serialize)]
        struct Line<'m> {
            #[serde(flatten)]
            marker: &'m Marker,
            version: u32,
        }
        Ok(writeln!(io::stdout(), "{}", serde_json::to_string(&Line { marker: self, version: VERSION })?)?)
    }
}

impl Part {
    fn place_of(&self, subject: &Subject) -> Option<usize> {
        self.work.get(subject.file.as_ref().or(subject.function.as_ref()).or(subject.rule.as_ref())?).copied()
    }
}

/// Takes the lines of several files, and notes whatever keeps them from being whole runs, or all shards of one.
#[derive(Default)]
pub(super) struct Merger {
    /// Each with its place in the whole run.
    records: Vec<(usize, Stored)>,
    failures: Vec<String>,
    /// What is no fault among results of the first release, and whether any are newer.
    tolerated: Vec<String>,
    has_newer: bool,
    scope: Scope,
    /// Each with where it begins.
    parts: Vec<(Part, String)>,
    /// How many records the last part has so far, if it has not ended.
    open: Option<usize>,
    /// For a run that is no shard and has not ended: where it begins, and how many records it has so far.
    open_run: Option<(String, usize)>,
    /// The files that have records outside any shard. That is a fault only beside a shard.
    strays: Vec<String>,
    has_stray: bool,
    faults: Vec<String>,
}

impl Merger {
    pub fn marker(&mut self, marker: Marker, at: String) {
        match marker {
            Marker::Begin(part) => {
                self.cut_off();
                self.faults.extend(self.misfit(&part).map(|why| format!("{at}: shard {} {why}", part.shard)));
                self.parts.push((part, at));
                self.open = Some(0);
            }
            Marker::End { records, scope } => match self.open.take() {
                Some(found) if found == records => self.scope.join(scope),
                Some(found) => {
                    self.faults.push(format!("{at}: the shard wrote {records} records, and {found} are here"))
                }
                None => self.faults.push(format!("{at}: a shard ends that never began")),
            },
        }
    }

    fn misfit(&self, part: &Part) -> Option<String> {
        let (first, there) = self.parts.first()?;
        if first.shard.count != part.shard.count {
            Some(format!("does not go with shard {} at {there}", first.shard))
        } else if first.run != part.run {
            Some(format!("is of another run than {there}: the inputs, the flags or the versions differ"))
        } else {
            let twin = self.parts.iter().find(|earlier| earlier.0.shard == part.shard)?;
            Some(format!("is also at {}", twin.1))
        }
    }

    pub fn record(&mut self, stored: Stored, at: impl FnOnce() -> String) {
        let place = self.open.as_mut().and_then(|count| {
            *count += 1;
            self.parts.last()?.0.place_of(&stored.record.subject)
        });
        if place.is_none() && !std::mem::replace(&mut self.has_stray, true) {
            self.strays.push(format!("{}: this record belongs to no shard", at()));
        }
        self.records.push((place.unwrap_or(usize::MAX), stored));
    }

    /// Takes what a record says of its run. One that says nothing stands for itself.
    pub fn follow_run(&mut self, has_more: bool, end: Option<End>, at: impl Fn() -> String) {
        if has_more || end.is_some() {
            self.has_newer = true;
            self.open_run.get_or_insert_with(|| (at(), 0)).1 += 1;
        }
        if let Some(End { records, scope, fault: own }) = end
            && let Some((_, found)) = self.open_run.take()
        {
            let fault = || format!("{}: the run wrote {records} records, and {found} are here", at());
            self.faults.extend((found != records).then(fault));
            self.failures.extend(own.map(|own| format!("{}: {own}", at())));
            self.scope.join(scope.unwrap_or_default());
        }
    }

    pub fn fault_unless_all_are_old(&mut self, fault: String) {
        self.tolerated.push(fault);
    }

    pub fn add_scope(&mut self, scope: Scope) {
        self.has_newer = true;
        self.scope.join(scope);
    }

    pub fn fault(&mut self, fault: String) {
        self.faults.push(fault);
    }

    pub fn end_file(&mut self) {
        self.cut_off();
        self.has_stray = false;
        let cut_off = |(at, count)| format!("{at}: the run is cut off after {count} of its records");
        self.faults.extend(self.open_run.take().map(cut_off));
    }

    fn cut_off(&mut self) {
        if let (Some(count), Some((part, at))) = (self.open.take(), self.parts.last()) {
            self.faults.push(format!("{at}: shard {} is cut off after {count} of its records", part.shard));
        }
    }

    pub fn finish(mut self) -> Results {
        if self.has_newer || !self.parts.is_empty() {
            self.faults.append(&mut self.tolerated);
        }
        if let Some(count) = self.parts.first().map(|first| first.0.shard.count) {
            self.faults.append(&mut self.strays);
            let is_missing = |shard: &Shard| self.parts.iter().all(|found| found.0.shard != *shard);
            let mut missing = (1..=count).map(|number| Shard { number, count }).filter(is_missing);
            self.faults.extend(missing.by_ref().take(MOST_NAMED).map(|shard| format!("shard {shard} is missing")));
            self.faults.extend(missing.next().map(|_| "more shards are missing".into()));
        }
        self.records.sort_by_key(|found| found.0);
        let scope = if self.faults.is_empty() { self.scope } else { Scope::default() };
        Results {
            records: self.records.into_iter().map(|found| found.1).collect(),
            scope,
            faults: self.faults,
            failures: self.failures,
        }
    }
}
