//! What there is to prove of the rules.

use std::sync::Arc;

use mirtv_ir::Module;
use mirtv_passes::{Rewrite, Sample, Tamper, Target};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::validator::text_of;

/// A rule that rewrites whole functions has no types to go through, and may fire on nearly every sample.
const MOST_WHOLE_FUNCTIONS: usize = 100;

/// A step that the real rule took on a sample.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Obligation {
    pub target: Target,
    pub module: Arc<Module>,
    pub step: Rewrite,
}

/// The different steps of the rules that are `wanted`, rule by rule.
pub fn obligations(wanted: impl Fn(&str) -> bool) -> Vec<Obligation> {
    tampered_obligations(wanted, None)
}

/// As [`obligations`], from [`mirtv_passes::samples_for_every_immediate`].
pub fn obligations_for_every_immediate(wanted: impl Fn(&str) -> bool) -> Vec<Obligation> {
    drawn_from(mirtv_passes::samples_for_every_immediate(), wanted, None)
}

#[doc(hidden)]
pub fn tampered_obligations(wanted: impl Fn(&str) -> bool, tamper: Option<&Tamper>) -> Vec<Obligation> {
    drawn_from(mirtv_passes::samples(), wanted, tamper)
}

fn drawn_from(samples: Vec<Sample>, wanted: impl Fn(&str) -> bool, tamper: Option<&Tamper>) -> Vec<Obligation> {
    let (mut all, mut seen, mut wholes) = (Vec::new(), FxHashSet::default(), FxHashMap::<_, usize>::default());
    for sample in samples {
        let ((module, steps), target) = (sample.tampered_steps(tamper), sample.target());
        let module = Arc::new(module);
        for step in steps.into_iter().filter(|step| wanted(step.rule)) {
            let count = wholes.entry(step.rule).or_default();
            if *count < MOST_WHOLE_FUNCTIONS && seen.insert((target.clone(), step.rule, text_of(&module, &step))) {
                *count += usize::from(step.removed.is_empty());
                all.push(Obligation { target: target.clone(), module: module.clone(), step });
            }
        }
    }
    all.sort_by_key(|obligation| obligation.step.rule);
    all
}
