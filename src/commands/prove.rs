//! `mirtv prove`: every rule of our own passes, at every type that a target asks of it.

use std::collections::HashMap;
use std::time::Instant;

use anyhow::{Result, ensure};
use mirtv_proofs::{Obligation, Validator};
use wildmatch::WildMatch;

use crate::args::{CheckArgs, ReportArgs, ShardArgs, TargetArgs};
use crate::cache::hash_parts;
use crate::certificates::Certifier;
use crate::finding::{Cost, Finding, Record, Subject, Verdict};
use crate::panics;
use crate::report::{Reporter, Run};
use crate::status::Status;

const EXAMPLES: &str = "Examples:
  mirtv prove                                     every rule
  mirtv prove --rule 'narrow-*' --emit queries    some rules, with their queries as SMT-LIB";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Prove {
    /// Prove only the rules whose names match, such as 'narrow-*'
    #[arg(long, value_name = "GLOB", default_value = "*")]
    rule: String,
    /// Prove every encodable logical mask, bit field, shifted operand and vector constant, in place of a sample of them
    #[arg(long)]
    every_immediate: bool,
    #[command(flatten)]
    check: CheckArgs,
    #[command(flatten)]
    shard: ShardArgs,
    #[command(flatten)]
    report: ReportArgs,
}

impl Prove {
    pub fn run(self) -> Result<Status> {
        ensure!(self.check.dump_smt.is_none(), "--dump-smt is for verify; use --emit");
        let pattern = WildMatch::new(&self.rule);
        let mut rules: Vec<_> = mirtv_passes::rules().into_iter().filter(|rule| pattern.matches(rule)).collect();
        ensure!(!rules.is_empty(), "no rule's name matches {:?}", self.rule);
        // The obligations come in this order.
        rules.sort_unstable();
        let run = Run { noun: "obligation", shard: self.shard.shard, ..Run::default() };
        let mut reporter = Reporter::new(&self.report, run)?;
        let settings = (self.every_immediate, self.check.options("", &TargetArgs::default()));
        let describe = |_: &_| Ok(hash_parts(&["prove", &format!("{settings:?}")]));
        reporter.share(&mut rules, |rule| rule.to_string(), describe)?;
        let wanted = |rule: &str| rules.binary_search(&rule).is_ok();
        let obligations = match self.every_immediate {
            true => mirtv_proofs::obligations_for_every_immediate(wanted),
            false => mirtv_proofs::obligations(wanted),
        };
        let mut validators = HashMap::new();
        for Obligation { target, .. } in &obligations {
            let options = || self.check.options(&target.triple, &TargetArgs::default());
            validators.entry(target).or_insert_with(|| Validator::new(target, options()));
        }
        let certifier = Certifier::new(&self.check.certificates, self.check.timeout())?;
        let work = |&(number, obligation): &(usize, &Obligation)| {
            let validator = &validators[&obligation.target];
            let record = prove(validator, obligation);
            let Some(certifier) = certifier.as_ref().filter(|_| record.finding.verdict == Verdict::Proved) else {
                return Ok(record);
            };
            let name = format!("{}-{number:04}", obligation.step.rule);
            let script = panics::catch(|| validator.certificate(&obligation.module, &obligation.step))
                .map_err(anyhow::Error::msg)?;
            let about = record.subject.types.as_deref().unwrap_or_default();
            let finding = certifier.certify(record.finding, &name, about, script)?;
            anyhow::Ok(Record { finding, ..record })
        };
        let by_rule = obligations.chunk_by(|a, b| a.step.rule == b.step.rule);
        let numbered: Vec<_> = by_rule.flat_map(|rule| (1..).zip(rule)).collect();
        reporter.run(&numbered, self.check.jobs, work, |reporter, record| reporter.add(&record))?;
        for rule in rules.into_iter().filter(|rule| obligations.iter().all(|obligation| obligation.step.rule != *rule))
        {
            let finding = Finding::error("the rule fires on no sample".into(), None);
            reporter.add(&Record::instant(Subject::rule(rule, String::new()), finding))?;
        }
        reporter.finish()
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
    Record { elapsed: start.elapsed(), cost, ..Record::instant(Subject::rule(step.rule, types), finding) }
}
