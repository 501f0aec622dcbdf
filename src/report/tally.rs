//! What a run comes to.

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, Instant};

use crate::certificates::Certificate;
use crate::finding::{Record, Subject, Verdict};

pub(super) type Counts = BTreeMap<Verdict, usize>;

pub(super) struct Tally {
    /// What each record is about.
    pub noun: &'static str,
    pub start: Instant,
    /// What the records took, if they come from earlier runs.
    pub time_taken: Option<Duration>,
    pub is_interrupted: bool,
    pub verdicts: Counts,
    pub vacuous: usize,
    pub cached: usize,
    pub certificates: BTreeMap<Certificate, usize>,
    /// In the order in which they first came.
    pub passes: Vec<(String, Counts)>,
    /// For each function that llc miscompiles, the first pass that does, unless the baseline knows.
    pub guilty: Vec<Subject>,
    refuted: HashSet<(Option<String>, Option<String>)>,
}

impl Tally {
    pub fn new(noun: &'static str, start: Instant) -> Tally {
        let (verdicts, certificates, passes, guilty, refuted) = Default::default();
        Tally {
            noun,
            start,
            time_taken: None,
            is_interrupted: false,
            verdicts,
            vacuous: 0,
            cached: 0,
            certificates,
            passes,
            guilty,
            refuted,
        }
    }

    pub fn seconds(&self) -> f64 {
        self.time_taken.unwrap_or_else(|| self.start.elapsed()).as_secs_f64()
    }

    /// Gives whether this is the first pass of llc's that is refuted on its function.
    pub fn is_first_guilty(&mut self, Record { subject, finding, .. }: &Record) -> bool {
        subject.pass.is_some()
            && finding.verdict == Verdict::Refuted
            && self.refuted.insert((subject.file.clone(), subject.function.clone()))
    }

    pub fn add(&mut self, Record { subject, finding, cost, .. }: &Record, is_first: bool) {
        *self.verdicts.entry(finding.verdict).or_default() += 1;
        self.vacuous += usize::from(finding.vacuous);
        self.cached += usize::from(cost.cached);
        if let Some(certificate) = finding.certificate {
            *self.certificates.entry(certificate).or_default() += 1;
        }
        let Some(pass) = &subject.pass else { return };
        let place = self.passes.iter().position(|known| known.0 == *pass).unwrap_or_else(|| {
            self.passes.push((pass.clone(), Counts::new()));
            self.passes.len() - 1
        });
        *self.passes[place].1.entry(finding.verdict).or_default() += 1;
        self.guilty.extend((is_first && !finding.known).then(|| subject.clone()));
    }
}
