//! The part of a baseline that says which passes were checked on which of llc's inputs.
//!
//! A proof has no entry, so without this a gate would go on passing once llc no longer ran a pass at all.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::scope::{Ran, Scope, place};
use crate::finding::Subject;

/// How many files a fault names.
const MOST_NAMED: usize = 3;

#[derive(Serialize, Deserialize)]
pub(super) struct Line {
    pub file: String,
    pub checked: BTreeSet<String>,
    /// The counts of [`Coverage`] that are above one.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub compiles: BTreeMap<String, usize>,
    /// The name leads to no file from the gate's folder, as that of a pipe does. So nothing can show that it is gone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub elsewhere: bool,
}

#[derive(Default)]
pub(super) struct Coverage {
    /// For each file, the passes that have a record, and how many of the file's compiles ran each.
    files: BTreeMap<String, BTreeMap<String, usize>>,
    /// By file and pass, the others that its records cover.
    sharers: BTreeMap<(String, String), BTreeSet<String>>,
    /// As [`Line::elsewhere`].
    elsewhere: BTreeSet<String>,
}

impl Coverage {
    fn add_run(&mut self, file: &str, run: &str, count: usize) {
        let known = self.files.entry(file.into()).or_default().entry(run.into()).or_default();
        *known = count.max(*known);
    }

    pub fn add_line(&mut self, Line { file, checked, compiles, elsewhere }: Line) {
        self.elsewhere.extend(elsewhere.then(|| file.clone()));
        checked.iter().for_each(|run| self.add_run(&file, run, compiles.get(run).copied().unwrap_or(1)));
    }

    pub fn add(&mut self, subject: &Subject, passes: &[String]) {
        if let (Some(file), Some(run)) = (&subject.file, subject.stage()) {
            self.add_run(file, &run, 1);
            self.sharers.entry((file.clone(), run)).or_default().extend(passes.iter().cloned());
        }
    }

    pub fn lines(self) -> impl Iterator<Item = Line> {
        self.files.into_iter().filter(|found| !found.1.is_empty()).map(move |(file, mut compiles)| {
            let checked = compiles.keys().cloned().collect();
            compiles.retain(|_, count| *count > 1);
            Line { elsewhere: self.elsewhere.contains(&file), file, checked, compiles }
        })
    }

    /// Where each file is now. Those outside the current folder are stored with their whole paths, which differ in
    /// another checkout. `None` if nothing shows where they have gone.
    fn places(&self, compiles: &BTreeMap<PathBuf, Ran>, baseline: &Path) -> Vec<Option<PathBuf>> {
        let in_place = |file: &String| match baseline.with_file_name(file).canonicalize() {
            Ok(beside) if !Path::new(file).exists() => beside,
            _ => place(file),
        };
        let outside = || self.files.keys().map(Path::new).filter(|file| file.is_absolute());
        let stays =
            self.files.keys().any(|file| Path::new(file).is_absolute() && compiles.contains_key(&in_place(file)));
        // The two roots that leave the longest common end of a stored path and a compiled one.
        let claimed: BTreeSet<_> = self.files.keys().map(in_place).collect();
        let mut by_name = BTreeMap::<_, Vec<&Path>>::new();
        for new in compiles.keys().filter(|new| !stays && !claimed.contains(*new)) {
            by_name.entry(new.file_name()).or_default().push(new);
        }
        let pairs =
            outside().flat_map(|old| by_name.get(&old.file_name()).into_iter().flatten().map(move |&new| (old, new)));
        let shared =
            |(old, new): (&Path, &Path)| old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count();
        let roots = pairs
            .max_by_key(|&pair| shared(pair))
            .and_then(|pair| pair.0.ancestors().zip(pair.1.ancestors()).nth(shared(pair)));
        let now = |file: &String| match roots {
            _ if stays || !Path::new(file).is_absolute() => Some(in_place(file)),
            Some((old, new)) => {
                Some(Path::new(file).strip_prefix(old).map_or_else(|_| in_place(file), |rest| new.join(rest)))
            }
            None => None,
        };
        self.files.keys().map(now).collect()
    }

    /// Says which passes llc runs less often than it did on the files that it compiled, however their paths are spelt.
    /// `baseline` is the file that this is from.
    pub fn losses(&self, scope: &Scope, baseline: &Path) -> Option<String> {
        let compiles = scope.by_file();
        let places = self.places(&compiles, baseline);
        let lost = self.files.iter().zip(places).filter_map(|((file, checked), place)| {
            let Some(ran) = place.as_ref().and_then(|place| compiles.get(place)) else {
                // That the files have moved is only a guess, so the old path counts too.
                let is_there = self.elsewhere.contains(file)
                    || place.is_none_or(|place| place.is_file())
                    || Path::new(file).is_file();
                let is_missed = scope.is_whole && is_there && checked.keys().any(|run| scope.asks_for(run));
                return is_missed.then(|| format!("every pass on {file}"));
            };
            let loss = |(run, &promised): (&String, &usize)| match ran.count(run) {
                count if count >= promised || !ran.asks_for(run) => None,
                0 => Some(run.clone()),
                count => Some(format!("{run} (in {} of {promised} compiles)", promised - count)),
            };
            let lost: Vec<_> = checked.iter().filter_map(loss).collect();
            (!lost.is_empty()).then(|| format!("{} on {file}", lost.join(", ")))
        });
        let lost: Vec<_> = lost.collect();
        let more = lost.len().saturating_sub(MOST_NAMED);
        let rest = if more > 0 { format!("; and others on {more} more files") } else { String::new() };
        (!lost.is_empty()).then(|| lost[..lost.len() - more].join("; ") + &rest)
    }

    /// Replaces what a run looked at with what it found, except in the `spared` files.
    pub fn update(&mut self, scope: &Scope, found: &Coverage, spared: &BTreeSet<String>) {
        let compiles = scope.by_file();
        for (file, checked) in self.files.iter_mut().filter(|it| !spared.contains(it.0)) {
            let is_gone =
                scope.is_whole && !compiles.is_empty() && !self.elsewhere.contains(file) && !place(file).is_file();
            if let Some(ran) = compiles.get(&place(file)) {
                checked.retain(|pass, _| !ran.asks_for(pass));
            } else if is_gone || scope.has_file(file) {
                checked.retain(|pass, _| !scope.asks_for(pass));
            }
        }
        for (file, checked) in found.files.iter().filter(|it| !spared.contains(it.0)) {
            // The results of the first release do not say what llc ran.
            let ran = compiles.get(&place(file));
            if place(file).is_file() {
                self.elsewhere.remove(file)
            } else {
                self.elsewhere.insert(file.clone())
            };
            for run in checked.keys() {
                // With `--pass`, only the pass that was asked for counts, and that need not be a record's last.
                let count = |run: &str| ran.map_or(1, |ran| ran.count(run));
                let sharers = found.sharers.get(&(file.clone(), run.clone())).filter(|_| count(run) == 0);
                for run in sharers.into_iter().flatten().chain([run]).filter(|run| count(run) > 0) {
                    self.add_run(file, run, count(run));
                }
            }
        }
    }
}
