//! `mirtv compile` and `mirtv prove`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::sandbox::{ADD, Run, Sandbox, UNREADABLE, file, module};

const NARROW_SUM: &str = "%3:_(s7) = G_TRUNC %0\n    %4:_(s7) = nsw G_ADD %3, %3\n    %2:_(s32) = G_ZEXT %4";
const NO_RULE: &str = "%2:_(s32) = G_INTRINSIC intrinsic(@llvm.fptrunc.round), %0, 1";

fn compile(instructions: &[&str], flags: &[&str]) -> (Sandbox, Run) {
    let sandbox = Sandbox::new(file(instructions), "");
    let arguments = ["compile", "--passes", "legalize", "before.mir", "-o", "out.mir", "--format=json"];
    let run = Run::of(sandbox.mirtv(&arguments).args(flags));
    (sandbox, run)
}

#[test]
fn the_output_is_legal_well_formed_and_refines_the_input() {
    let (sandbox, run) = compile(&[ADD, NARROW_SUM], &[]);
    assert_eq!((run.status, run.column("verdict")), (0, vec!["proved".into(); 2]), "{}", run.stderr);
    let output = fs::read_to_string(sandbox.path("out.mir")).unwrap();
    assert!(!output.contains("s7") && !output.contains("nsw"), "{output}");
    // llc wants each function in the module, unless there is no module.
    sandbox.write("bodies.mir", output.replace(&module("aarch64"), ""));
    let llc = Command::new("llc-22")
        .args(["-mtriple=aarch64", "-run-pass=none", "-verify-machineinstrs", "-o", "-"])
        .arg(sandbox.path("bodies.mir"))
        .output();
    assert!(llc.unwrap().status.success());
    assert_eq!(Run::of(&mut sandbox.mirtv(&["verify", "before.mir", "out.mir"])).status, 0);
}

#[test]
fn a_function_with_no_rule_is_kept_and_marked() {
    let (sandbox, run) = compile(&[NO_RULE, NARROW_SUM], &[]);
    assert_eq!((run.status, run.column("verdict")), (3, vec!["unsupported".into(), "proved".into()]));
    let verified = Run::of(&mut sandbox.mirtv(&["verify", "before.mir", "out.mir", "--format=json"]));
    assert_eq!(verified.column("verdict"), ["skipped", "proved"]);
}

#[test]
fn an_unreadable_function_leaves_no_output() {
    let (sandbox, run) = compile(&[NARROW_SUM, UNREADABLE], &[]);
    assert_eq!((run.status, run.column("verdict")), (2, vec!["proved".into(), "error".into()]));
    assert!(!sandbox.path("out.mir").exists());
}

#[test]
fn the_trace_shows_each_step() {
    let (_, run) = compile(&[NARROW_SUM], &["--trace"]);
    assert!(run.stderr.contains("G_ADD s7, operand 0 to s32\n  - %4:_(s7) = nsw G_ADD %3, %3\n  + "), "{}", run.stderr);
    assert_eq!(run.records().len(), 1);
}

#[test]
fn a_pass_that_the_target_lacks_is_refused() {
    compile(&[ADD], &["--mtriple", "x86_64-linux"]).1.assert_refused("no passes for x86_64-linux");
}

fn prove(sandbox: &Sandbox, flags: &[&str]) -> Run {
    Run::of(sandbox.mirtv(&["prove", "--rule", "fold-truncation-of-*", "--format=json"]).args(flags))
}

#[test]
fn certificates_are_written_and_cvc5_confirms_them() {
    let sandbox = Sandbox::new("", "");
    let run = prove(&sandbox, &["--emit", "scripts", "--solver", "cvc5", "--timeout", "120"]);
    assert_eq!(run.status, 0, "{}", run.stdout);
    let records = run.records();
    assert!(records.iter().all(|record| record["certificate"] == "confirmed" && record["types"].is_string()));
    assert_eq!(fs::read_dir(sandbox.path("scripts")).unwrap().count(), records.len());
}

#[test]
fn a_certificate_knows_what_the_constant_pool_holds() {
    let flags = ["prove", "--rule=select-shuffle", "--solver=cvc5", "--timeout=120", "--format=json"];
    let run = Run::of(&mut Sandbox::new("", "").mirtv(&flags));
    assert_eq!(run.status, 0, "{}", run.stdout);
    assert!(run.column("certificate").contains(&"confirmed".into()));
}

#[test]
fn a_solver_that_complains_or_disagrees_fails_the_run() {
    let answers =
        [("echo '(error \"x\")'; echo unsat", 2), ("echo sat", 2), ("echo unsat; exit 1", 2), ("echo unknown", 0)];
    for (answer, status) in answers {
        let sandbox = Sandbox::new("", "");
        sandbox.write("solver", format!("#!/bin/sh\n{answer}\n"));
        fs::set_permissions(sandbox.path("solver"), fs::Permissions::from_mode(0o755)).unwrap();
        let run = prove(&sandbox, &["--solver", "./solver"]);
        assert_eq!(run.status, status, "{answer}: {}", run.stderr);
        assert!(run.column("certificate").iter().all(|fate| fate != "confirmed"));
    }
}

#[test]
fn a_pattern_that_matches_no_rule_is_refused() {
    Run::of(&mut Sandbox::new("", "").mirtv(&["prove", "--rule", "nothing-*"]))
        .assert_refused("no rule's name matches");
}

#[test]
fn every_rule_is_proved() {
    let run = Run::of(&mut Sandbox::new("", "").mirtv(&["prove", "--format=json", "--timeout", "600"]));
    let (proved, others): (Vec<_>, Vec<_>) =
        run.records().into_iter().partition(|record| record["verdict"] == "proved");
    assert_eq!((run.status, others), (0, Vec::new()), "{}", run.stderr);
    assert!(proved.len() >= 2000);
}
