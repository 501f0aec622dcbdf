//! Checks that the obligations reach as far as the documentation says.

use std::collections::HashSet;

use mirtv_proofs::{Obligation, Validator, obligations};
use mirtv_verifier::{Options, Verdict, modelled_opcodes};

#[test]
fn each_structure_and_table_pseudo_of_arm_has_an_obligation() {
    let all = obligations(|rule| rule.starts_with("arm-"));
    let words: HashSet<_> = all.iter().flat_map(|found| &found.step.removed).flat_map(|old| old.split(' ')).collect();
    let pseudos = modelled_opcodes()
        .into_iter()
        .map(|opcode| opcode.name)
        .filter(|name| name.starts_with('V') && name.contains("Pseudo"));
    let (covered, missing): (Vec<_>, Vec<_>) = pseudos.partition(|name| words.contains(name.as_str()));
    assert!(!covered.is_empty() && missing.is_empty(), "no obligation for {missing:?}");
}

/// A rule that did not test its immediate would be wrong for some value, which the verifier must find.
#[test]
fn a_symbolic_step_is_refuted_without_its_assumptions() {
    let (mut validators, mut refuted) = (std::collections::HashMap::new(), HashSet::new());
    for Obligation { target, module, mut step, .. } in obligations(|rule| RULES.contains(&rule)) {
        let count = step.before.instructions().count();
        for block in step.before.blocks.iter_mut().chain(&mut step.after.blocks) {
            block.instructions.retain(|found| found.opcode != "MIRTV_ASSUME");
        }
        // A constant that passes one test and fails the next is left in a register.
        let is_folded = !step.added.iter().any(|new| new.contains("rr "));
        if is_folded && step.before.instructions().count() < count {
            let validator =
                validators.entry(target.clone()).or_insert_with(|| Validator::new(&target, Options::default()));
            let verdict = validator.check(&module, &step).verdict;
            assert!(matches!(verdict, Verdict::Refuted(_)), "{verdict:?} for {:?}", step.added);
            refuted.insert(step.rule);
        }
    }
    assert_eq!(refuted, HashSet::from(RULES));
}

/// Those that ask whether an immediate fits.
const RULES: [&str; 7] = [
    "arm-move-halves",
    "arm-move-two-immediates",
    "select-comparison",
    "select-constant",
    "select-load",
    "select-store",
    "select-sum",
];
