//! States steps whose rightness depends on the function around them, and checks that the editor shows it.
//!
//! In `steps.mir`, `;-` marks the instruction that goes and `;+` those that come.

use mirtv_ir::File;
use mirtv_passes::{Compiler, Target};
use mirtv_proofs::Validator;
use mirtv_verifier::{Options, Verdict};

const CASES: &str = include_str!("steps.mir");

/// What is wrong with the verdict on a case, if it does not begin as the case's first comment says.
fn surprise(text: &str) -> Option<String> {
    let text = format!("---\n{text}");
    let expected = text.lines().find_map(|line| line.strip_prefix("# ")).unwrap();
    let marked = |mark| (1..).zip(text.lines()).filter(|line| line.1.ends_with(mark)).map(|line| line.0).collect();
    let [removed, added]: [Vec<u32>; 2] = [";-", ";+"].map(marked);
    let (file, target) = (File::parse(&text).unwrap(), Target::new("aarch64", None, None).unwrap());
    let function = file.functions[0].parse(&file.module).unwrap();
    let step = Compiler::new(&target).stated_step(&file.module, function, removed[0], &added).unwrap();
    let [before, after] = [&step.before, &step.after].map(|function| function.display(&file.module).to_string());
    let found = match Validator::new(&target, Options::default()).check(&file.module, &step).verdict {
        Verdict::Proved { vacuous: None } => "proved".into(),
        Verdict::Refuted(ref refutation) if let Some(difference) = &refutation.difference => {
            format!("refuted: {}", difference.what)
        }
        Verdict::Refuted(refutation) => format!("refuted: {}", refutation.reason),
        other => format!("{other:?}"),
    };
    (!found.starts_with(expected)).then(|| format!("expected {expected}, found {found}\n{before}{after}"))
}

#[test]
fn each_stated_step_gets_its_verdict() {
    let surprises: String = CASES.split("---\n").skip(1).filter_map(surprise).collect();
    assert!(surprises.is_empty(), "{surprises}");
}
