//! A function goes through mirtv's own passes. No step may be refuted, nor the whole, and the passes must end.

use std::fmt;
use std::hash::BuildHasher;
use std::ops::ControlFlow;
use std::sync::{LazyLock, Mutex, PoisonError};

use arbitrary::Unstructured;
use mirtv_fuzz::Target;
use mirtv_ir::Function;
use mirtv_passes::{Compiler, Pass, Rewrite, Sample, Stop, Tamper};
use mirtv_verifier::{Input, Verdict};
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::subject::{Mutations, Subject, below, verifier_for};
use crate::{Case, Finding};

/// The passes take fewer on any function of a few operations, unless they go round in a circle.
const MOST_STEPS: usize = 20_000;
/// A function that took more is too large to be compared as a whole in the time allowed.
const MOST_STEPS_OF_A_WHOLE: usize = 150;

static SAMPLES: LazyLock<Vec<Vec<Sample>>> = LazyLock::new(mirtv_passes::samples_by_template);

/// Hashes of the pairs that have shown no fault. Most steps come up again and again.
static CLEARED: LazyLock<Mutex<FxHashSet<u64>>> = LazyLock::new(Mutex::default);

pub struct Pipeline {
    pub(crate) subject: Subject,
    /// What it is a mutant of. Some rules are only taken when a sample forces them, or are for opcodes that no generator
    /// makes.
    pub(crate) sample: Option<&'static Sample>,
}

/// What the passes did.
pub(crate) struct Run {
    pub steps: Vec<Rewrite>,
    /// `None` for a sample, whose inputs and results the passes cannot finish with.
    pub output: Option<Result<Function, Stop>>,
}

fn family(triple: &str) -> &str {
    if triple.starts_with("thumb") { "arm" } else { &triple[..3] }
}

impl Pipeline {
    pub(crate) fn generate(targets: &[Target], bytes: &mut Unstructured) -> Pipeline {
        let choice = below(bytes, 2 * targets.len());
        if let Some(&target) = targets.get(choice) {
            return Pipeline { subject: Subject::generate(target, bytes), sample: None };
        }
        let is_ours = |group: &&Vec<Sample>| family(&group[0].target().triple) == family(targets[0].triple());
        let groups: Vec<_> = SAMPLES.iter().filter(is_ours).collect();
        // Two bytes each, whatever the number of choices, so that what follows stays in its place.
        let [group, member] = bytes.arbitrary::<[u16; 2]>().unwrap_or_default().map(usize::from);
        let group = groups[group % groups.len()];
        let sample = &group[member % group.len()];
        let (module, mut function) = sample.parsed();
        let is_legal = function.legalized;
        function.legalized |= sample.pass() != Pass::Legalize;
        Mutations::take(bytes).apply(&mut function);
        function.legalized = is_legal;
        let (target, passes) = (sample.target().clone(), vec![sample.pass()]);
        Pipeline { subject: Subject { target, passes, module, function, file: None }, sample: Some(sample) }
    }

    /// One function of a file.
    ///
    /// # Panics
    ///
    /// If the file has no such function, or no triple that the passes know.
    pub fn parse(text: &str, index: usize) -> Pipeline {
        Pipeline { subject: Subject::parse(text, index), sample: None }
    }

    pub(crate) fn run(&self, tamper: Option<&Tamper>) -> Run {
        let Subject { target, passes, module, function, .. } = &self.subject;
        if let Some(sample) = self.sample {
            return Run { steps: sample.steps_on(module, function, tamper), output: None };
        }
        let (compiler, mut output, mut steps) = (Compiler::new(target).tampering(tamper), function.clone(), Vec::new());
        let mut observe = |step| {
            steps.push(step);
            if steps.len() < MOST_STEPS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        let end = passes.iter().try_for_each(|&pass| compiler.run(pass, module, &mut output, &mut observe));
        Run { steps, output: Some(end.map(|()| output)) }
    }

    /// What is wrong with a pair, if anything is found to be.
    fn fault_in(&self, pair: [&Function; 2]) -> Option<String> {
        let Subject { target, module, .. } = &self.subject;
        let [before, after] = pair.map(|function| function.display(module).to_string());
        let (key, cleared) = (FxBuildHasher.hash_one((target, &before, &after)), || {
            CLEARED.lock().unwrap_or_else(PoisonError::into_inner)
        });
        if cleared().contains(&key) {
            return None;
        }
        let why = match verifier_for(target).verify(Input::new(module, pair[0]), Input::new(module, pair[1])).verdict {
            Verdict::Refuted(refutation) => {
                let inputs = refutation.inputs.iter().map(|(name, value)| format!("\n  with {name} = {value}"));
                let difference = refutation.difference.iter();
                let difference =
                    difference.map(|it| format!("\n  {}: expected {}, got {}", it.what, it.expected, it.actual));
                format!("is refuted: {}{}", refutation.reason, inputs.chain(difference).collect::<String>())
            }
            Verdict::Error { reason, .. } => format!("starts from an ill-formed function: {reason}"),
            _ => {
                cleared().insert(key);
                return None;
            }
        };
        Some(format!("{why}\n{before}{after}"))
    }

    /// As [`Case::check`], with a fault planted in the passes.
    pub fn check_tampered(&self, tamper: Option<&Tamper>) -> Finding {
        let Run { steps, output } = self.run(tamper);
        if output == Some(Err(Stop::Interrupted)) {
            let last = steps[steps.len() - 12..].iter().map(|step| format!("\n  {}: {}", step.rule, step.types));
            return Err(format!("the passes do not end. Their last steps:{}", last.collect::<String>()));
        }
        for step in &steps {
            if let Some(fault) = self.fault_in([&step.before, &step.after]) {
                return Err(format!("{} on {} {fault}", step.rule, step.types));
            }
        }
        let cleared = format!("none of {} steps is refuted", steps.len());
        match output {
            Some(Ok(output)) if steps.len() <= MOST_STEPS_OF_A_WHOLE => {
                let fault = self.fault_in([&self.subject.function, &output]);
                fault.map_or(Ok(format!("{cleared}, nor is the whole")), |fault| Err(format!("the whole {fault}")))
            }
            Some(Err(Stop::Unsupported(what))) => Ok(format!("{cleared}, and no rule takes {what}")),
            _ => Ok(cleared),
        }
    }
}

impl fmt::Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Subject { target, passes, function, .. } = &self.subject;
        let passes: Vec<_> = passes.iter().map(|pass| pass.name()).collect();
        let origin = if self.sample.is_some() { "a rule's sample" } else { "a function" };
        writeln!(f, "# {origin} for {} on {}", passes.join(","), target.triple)?;
        f.write_str(&self.subject.print(std::slice::from_ref(function)))
    }
}

impl Case for Pipeline {
    fn check(&self) -> Finding {
        self.check_tampered(None)
    }
}
