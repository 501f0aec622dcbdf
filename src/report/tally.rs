//! What a run comes to.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::{Duration, Instant};

use super::scope::Scope;
use crate::certificates::Certificate;
use crate::finding::{Record, Subject, UNCHECKED, Verdict};

pub(super) type Counts = BTreeMap<Verdict, usize>;

pub(super) struct Tally {
    /// What each record is about.
    pub noun: &'static str,
    pub start: Instant,
    /// What the records took, if they come from earlier runs.
    pub time_taken: Option<Duration>,
    pub is_interrupted: bool,
    /// Why the run fails as a whole, whatever its records say.
    pub faults: Vec<String>,
    /// The one of those that says why the run checked less than it was asked to.
    pub shortfall: Option<String>,
    /// What the run looked at. It is known at the end.
    pub scope: Scope,
    pub verdicts: Counts,
    /// How many records are more than a failure to get at a function.
    pub checks: usize,
    /// For each file, or else each function, whether it is for a target that the verifier does not have.
    pub is_foreign: BTreeMap<Option<String>, bool>,
    /// The runs of passes that have such a record.
    pub checked_runs: HashSet<String>,
    pub vacuous: usize,
    pub cached: usize,
    pub certificates: BTreeMap<Certificate, usize>,
    passes: Vec<Pass>,
    /// The functions that llc compiled, in the order in which they first came.
    pub chains: Vec<Chain>,
    chain_of: HashMap<(Option<String>, String), usize>,
    /// For each function that llc miscompiles, the first pass that does, unless the baseline knows.
    pub guilty: Vec<Subject>,
    refuted: HashSet<(Option<String>, Option<String>)>,
}

/// One of llc's passes, over all its runs.
pub(super) struct Pass {
    pub name: String,
    pub counts: Counts,
    /// On how many functions it is the first that is not proved.
    pub first_breaks: usize,
    position: usize,
}

/// One function's steps through llc's passes.
pub(super) struct Chain {
    pub file: String,
    pub function: String,
    pub steps: usize,
    /// The steps that are not proved, in order. With none, the function is whole.
    pub breaks: Vec<(String, Verdict)>,
}

impl Tally {
    pub fn new(noun: &'static str, start: Instant) -> Tally {
        let (faults, scope, verdicts, certificates, passes, chains, chain_of, guilty, refuted) = Default::default();
        Tally {
            noun,
            start,
            time_taken: None,
            is_interrupted: false,
            faults,
            shortfall: None,
            scope,
            verdicts,
            checks: 0,
            is_foreign: BTreeMap::new(),
            checked_runs: HashSet::new(),
            vacuous: 0,
            cached: 0,
            certificates,
            passes,
            chains,
            chain_of,
            guilty,
            refuted,
        }
    }

    pub fn seconds(&self) -> f64 {
        self.time_taken.unwrap_or_else(|| self.start.elapsed()).as_secs_f64()
    }

    pub fn total(&self) -> usize {
        self.verdicts.values().sum()
    }

    /// Why the records must not be taken for those of a good run.
    pub fn fault(&self) -> Option<&str> {
        if self.is_interrupted { Some("the run did not come to its end") } else { self.faults.first().map(|it| &**it) }
    }

    /// In llc's order.
    pub fn passes(&self) -> Vec<&Pass> {
        let mut passes: Vec<_> = self.passes.iter().collect();
        passes.sort_by_key(|pass| pass.position);
        passes
    }

    pub fn forget_passes(&mut self) {
        (self.passes, self.chains, self.chain_of, self.guilty) = Default::default();
    }

    /// Such as `2 of 3 functions are whole`, for a run of llc.
    pub fn wholeness(&self) -> Option<String> {
        let (whole, all) = (self.chains.iter().filter(|chain| chain.breaks.is_empty()).count(), self.chains.len());
        let functions = if all == 1 { "function is" } else { "functions are" };
        let limit = match () {
            () if self.is_interrupted => ", as far as the run came".into(),
            () if self.scope.asked.is_empty() => String::new(),
            () => format!(" in {}", Vec::from_iter(self.scope.asked.iter().map(ToString::to_string)).join(", ")),
        };
        (all > 0).then(|| format!("{whole} of {all} {functions} whole{limit}"))
    }

    /// What "whole" does not say, for a run of llc.
    pub fn caveat(&self) -> Option<&'static str> {
        (!self.chains.is_empty()).then_some("llc's passes from LLVM IR to LLVM IR lie outside what is checked")
    }

    /// Gives whether this is the first pass of llc's that is refuted on its function.
    pub fn is_first_guilty(&mut self, Record { subject, finding, .. }: &Record) -> bool {
        subject.pass.is_some()
            && finding.verdict == Verdict::Refuted
            && self.refuted.insert((subject.file.clone(), subject.function.clone()))
    }

    pub fn add(&mut self, record: &Record, is_first: bool) {
        let Record { subject, place, finding, cost, .. } = record;
        *self.verdicts.entry(finding.verdict).or_default() += 1;
        if finding.verdict != Verdict::Error && finding.kind.as_deref() != Some(UNCHECKED) {
            self.checks += 1;
            self.checked_runs.extend(subject.stage());
            let is_foreign = finding.verdict == Verdict::Unsupported
                && finding.reason.as_deref().is_some_and(mirtv_verifier::is_foreign);
            *self.is_foreign.entry(subject.file.clone().or(subject.function.clone())).or_default() |= is_foreign;
        }
        self.vacuous += usize::from(finding.vacuous);
        self.cached += usize::from(cost.cached);
        if let Some(certificate) = finding.certificate {
            *self.certificates.entry(certificate).or_default() += 1;
        }
        let Some(name) = &subject.pass else { return };
        let is_first_break = self.extend_chain(record);
        let index = self.passes.iter().position(|known| known.name == *name).unwrap_or_else(|| {
            self.passes.push(Pass { name: name.clone(), counts: Counts::new(), first_breaks: 0, position: usize::MAX });
            self.passes.len() - 1
        });
        let pass = &mut self.passes[index];
        *pass.counts.entry(finding.verdict).or_default() += 1;
        pass.first_breaks += usize::from(is_first_break);
        pass.position = pass.position.min(place.position.unwrap_or(usize::MAX));
        self.guilty.extend((is_first && !finding.known).then(|| subject.clone()));
    }

    /// Gives whether the chain first breaks here.
    fn extend_chain(&mut self, Record { subject, finding, .. }: &Record) -> bool {
        let Some(function) = &subject.function else { return false };
        let index = *self.chain_of.entry((subject.file.clone(), function.clone())).or_insert(self.chains.len());
        if index == self.chains.len() {
            let file = subject.file.clone().unwrap_or_default();
            self.chains.push(Chain { file, function: function.clone(), steps: 0, breaks: Vec::new() });
        }
        let (chain, is_broken) = (&mut self.chains[index], finding.verdict != Verdict::Proved);
        chain.steps += 1;
        chain.breaks.extend(subject.stage().filter(|_| is_broken).map(|stage| (stage, finding.verdict)));
        is_broken && chain.breaks.len() == 1
    }
}
