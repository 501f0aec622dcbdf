//! The fuzz targets' checks on seeded bytes, and on the inputs that once showed a fault.

use std::fs;
use std::process::Command;

use mirtv_checks::{Case, Check, Pipeline, Reach};
use mirtv_ir::{File, Instruction};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn config(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(10);
    ProptestConfig { cases, rng_seed, failure_persistence: None, max_shrink_iters: 0, ..ProptestConfig::default() }
}

fn bytes() -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(any::<u8>(), 0..200)
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn aarch64(bytes in bytes()) {
        Check::AArch64.assert(&bytes);
    }

    #[test]
    fn amdgpu(bytes in bytes()) {
        Check::Amdgpu.assert(&bytes);
    }

    #[test]
    fn arm(bytes in bytes()) {
        Check::Arm.assert(&bytes);
    }

    #[test]
    fn soundness(bytes in bytes()) {
        Check::Soundness.assert(&bytes);
    }
}

proptest! {
    #![proptest_config(config(500))]

    #[test]
    fn parser(first in 0x70..0xc0u8, rest in bytes()) {
        Check::Parser.assert(&[vec![first], rest].concat());
    }

    #[test]
    fn simplifier(bytes in bytes()) {
        Check::Simplifier.assert(&bytes);
    }
}

#[test]
fn functions_that_once_showed_a_fault_show_none() {
    for entry in fs::read_dir("tests/found").unwrap() {
        let text = fs::read_to_string(entry.unwrap().path()).unwrap();
        for (index, function) in File::parse(&text).unwrap().functions.iter().enumerate() {
            let finding = Pipeline::parse(&text, index).check();
            finding.unwrap_or_else(|fault| panic!("{}: {fault}", function.name));
        }
    }
}

#[test]
fn each_pipeline_check_finds_a_planted_fault() {
    let or_for_and = |rule: &str, made: &mut Vec<Instruction>| {
        let masks = made.iter_mut().filter(|found| rule == "fold-extension-of-truncation" && found.opcode == "G_AND");
        masks.for_each(|mask| mask.opcode = "G_OR".into());
    };
    for check in [Check::AArch64, Check::Amdgpu, Check::Arm] {
        let fault = |seed| check.pipeline(&[seed]).unwrap().check_tampered(Some(&or_for_and)).err();
        let fault = (0..=255).find_map(fault).unwrap();
        assert!(fault.starts_with("fold-extension-of-truncation") && fault.contains("is refuted"), "{fault}");
    }
}

#[test]
fn edited_outputs_are_sometimes_proved_and_sometimes_not() {
    for wanted in ["is proved", "is not proved"] {
        let is_wanted = |seed| Check::Soundness.case(&[seed]).check().unwrap().contains(wanted);
        assert!((0..=255).any(is_wanted), "{wanted}");
    }
}

#[test]
fn a_report_sorts_rules_into_reached_and_missed() {
    let mut reach = Reach::default();
    reach.add(&Pipeline::parse(include_str!("found/amdgpu.mir"), 0));
    let report = reach.to_string();
    let line_with = |word: &str| report.lines().find(|line| line.split(' ').any(|found| found == word)).unwrap().trim();
    for reached in ["widen-extension", "G_SEXT", "odd-above-64"] {
        assert!(line_with(reached).starts_with("reached:"), "{reached}");
    }
    for missed in ["arm-table", "G_FADD", "v4s32"] {
        assert!(line_with(missed).starts_with("missed:"), "{missed}");
    }
}

#[test]
fn the_command_explains_an_artifact_and_reports_on_a_corpus() {
    let root = tempfile::tempdir().unwrap();
    let run = |arguments: &[&str]| {
        let output =
            Command::new(env!("CARGO_BIN_EXE_mirtv-checks")).args(arguments).current_dir(&root).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        (output.status.code().unwrap(), out, err)
    };
    for folder in ["arm", "other"] {
        fs::create_dir(root.path().join(folder)).unwrap();
        fs::write(root.path().join(folder).join("crash"), "abcd").unwrap();
    }
    let (status, mir, verdict) = run(&["explain", "arm/crash"]);
    assert!(status == 0 && File::parse(&mir).is_ok() && verdict.starts_with("no fault: none of"), "{mir}{verdict}");
    assert!(run(&["reach", "arm"]).1.starts_with("1 cases\n"));
    for (arguments, complaint) in [
        (&["explain", "other/crash"][..], "is not named after a target"),
        (&["explain", "arm/gone"], "arm/gone: No such file"),
        (&["reach"], "usage:"),
    ] {
        let (status, _, message) = run(arguments);
        assert!(status == 2 && message.contains(complaint), "{message}");
    }
}
