//! `mirtv prove`: every rule of our own passes, at every type that a target asks of it.

use std::collections::HashMap;
use std::time::Instant;

use anyhow::{Result, ensure};
use mirtv_proofs::{Obligation, Validator};
use wildmatch::WildMatch;

use crate::args::{CheckArgs, ReportArgs, TargetArgs};
use crate::finding::{Cost, Finding, Record, Subject, Verdict};
use crate::report::Reporter;
use crate::status::Status;
use crate::{panics, parallel};

#[derive(clap::Args)]
pub(crate) struct Prove {
    /// Prove only the rules whose names match, such as 'narrow-*'
    #[arg(long, value_name = "GLOB", default_value = "*")]
    rule: String,
    #[command(flatten)]
    check: CheckArgs,
    #[command(flatten)]
    report: ReportArgs,
}

impl Prove {
    pub fn run(self) -> Result<Status> {
        ensure!(self.check.dump_smt.is_none(), "--dump-smt is for verify; use --emit");
        let pattern = WildMatch::new(&self.rule);
        let rules: Vec<_> = mirtv_passes::rules().into_iter().filter(|rule| pattern.matches(rule)).collect();
        ensure!(!rules.is_empty(), "no rule's name matches {:?}", self.rule);
        let obligations = mirtv_proofs::obligations(|rule| pattern.matches(rule));
        let mut validators = HashMap::new();
        for Obligation { target, .. } in &obligations {
            let options = || self.check.options(&target.triple, &TargetArgs::default());
            validators.entry(target).or_insert_with(|| Validator::new(target, options()));
        }
        let mut reporter = Reporter::new(&self.report, obligations.len()).counting("obligation");
        let work = |obligation: &Obligation| prove(&validators[&obligation.target], obligation);
        parallel::for_each(&obligations, self.check.jobs, work, |event| {
            match event {
                parallel::Event::Next(record) => reporter.add(&record)?,
                parallel::Event::Progress(done) => reporter.progress(done),
            }
            Ok(())
        })?;
        for rule in rules.into_iter().filter(|rule| obligations.iter().all(|obligation| obligation.step.rule != *rule))
        {
            let finding = Finding::error("the rule fires on no sample".into(), None);
            reporter.add(&Record {
                subject: Subject::rule(rule, String::new()),
                finding,
                elapsed: Default::default(),
                cost: Cost::default(),
            })?;
        }
        Ok(reporter.finish()?)
    }
}

fn prove(validator: &Validator, Obligation { target, module, step, .. }: &Obligation) -> Record {
    let (start, mut cost) = (Instant::now(), Cost::default());
    let finding = match panics::catch(|| validator.check(module, step)) {
        Ok(outcome) => {
            cost.effort = outcome.effort;
            Finding::from_step(outcome.verdict, Some((step, None)))
        }
        Err(panic) => Finding::error(format!("internal failure: {panic}"), None),
    };
    let finding = match finding {
        Finding { vacuous: true, reason, .. } => {
            Finding::new(Verdict::Error, reason.map(|why| format!("the proof is vacuous: {why}")))
        }
        other => other,
    };
    let types = format!("{} on {}", step.types, target.triple.split('-').next().unwrap_or_default());
    Record { subject: Subject::rule(step.rule, types), finding, elapsed: start.elapsed(), cost }
}
