//! `mirtv pipeline`, with the real llc 22 and with scripts that misbehave in its place.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::sandbox::{Run, Sandbox};

/// The legalizer gets `funnel` wrong.
pub const WRONG: &str = include_str!("../../examples/input.ll");
pub const RIGHT: &str = "target triple = \"aarch64-linux-gnu\"
define i8 @add(i8 %a, i8 %b) {
  %sum = add i8 %a, %b
  ret i8 %sum
}
";

/// SelectionDAG gives `negated` the wrong zero, and GlobalISel cannot legalize its load.
pub const NEGATED_FMA: &str = "target triple = \"aarch64-linux-gnu\"
define i8 @bystander(i8 %a) {
  ret i8 %a
}
define double @negated(double %a, double %b, double %c, ptr %p) {
  %lanes = load <3 x i99>, ptr %p
  %doubled = add <3 x i99> %lanes, %lanes
  %bits = bitcast <3 x i99> %doubled to i297
  %low = trunc i297 %bits to i8
  store i8 %low, ptr %p
  %sum = call double @llvm.fma.f64(double %a, double %b, double %c)
  %r = fneg double %sum
  ret double %r
}
";

pub fn sandbox() -> Sandbox {
    let sandbox = Sandbox::with_outputs(&[]);
    sandbox.write("wrong.ll", WRONG);
    sandbox.write("right.ll", RIGHT);
    sandbox
}

/// An llc that first does `prelude`.
pub fn wrap_llc(sandbox: &Sandbox, prelude: &str) {
    sandbox.write("llc", format!("#!/bin/sh\n{prelude}\nexec llc-22 \"$@\"\n"));
    fs::set_permissions(sandbox.path("llc"), fs::Permissions::from_mode(0o755)).unwrap();
}

pub fn command(sandbox: &Sandbox, arguments: &[&str], flags: &[&str]) -> Command {
    let llc = if sandbox.path("llc").exists() { "./llc" } else { "llc-22" };
    sandbox.mirtv(&[&["pipeline", "--format=json", "--llc", llc], arguments, &["--", "-global-isel"], flags].concat())
}

pub fn pipeline(sandbox: &Sandbox, arguments: &[&str], flags: &[&str]) -> Run {
    Run::of(&mut command(sandbox, arguments, flags))
}

#[track_caller]
pub fn only(run: &Run, field: &str, value: Value) -> Value {
    let found: Vec<_> = run.records().into_iter().filter(|record| record[field] == value).collect();
    assert_eq!(found.len(), 1, "{run:#?}");
    found[0].clone()
}

#[test]
fn the_commands_of_a_refuted_selection_reproduce_it_also_after_a_fallback() {
    let sandbox = sandbox();
    sandbox.write("fma.ll", NEGATED_FMA);
    for flag in ["-global-isel=false", "-global-isel-abort=0"] {
        let run = pipeline(&sandbox, &["fma.ll"], &[flag, "-stop-after=finalize-isel"]);
        let guilty = only(&run, "first_guilty", json!(true));
        assert_eq!(guilty["pass"], "aarch64-isel");
        for line in guilty["reproduce"].as_array().unwrap() {
            assert_eq!(sandbox.shell(line.as_str().unwrap()).status, 0);
        }
        assert_eq!(sandbox.json(&["--function=negated"]).column("counterexample"), [guilty["counterexample"].clone()]);
    }
    // What GlobalISel gave up on stands for its LLVM IR too.
    sandbox.shell("llc-22 fma.ll -global-isel -global-isel-abort=0 -stop-after=legalizer -o before.mir");
    assert!(sandbox.read("before.mir").contains("failedISel:      true"));
    assert_eq!(sandbox.json(&["--function=negated"]).column("kind"), ["value"]);
}

#[test]
fn the_guilty_pass_is_named_and_its_commands_reproduce_it_whatever_the_file_is_called() {
    let (sandbox, name) = (sandbox(), "-x; $(touch planted) 'a\".ll");
    fs::create_dir(sandbox.path("in")).unwrap();
    sandbox.write(&format!("in/{name}"), WRONG);
    let run = pipeline(&sandbox, &["in"], &[]);
    let guilty = only(&run, "first_guilty", json!(true));
    assert_eq!((run.status, &guilty["pass"], &guilty["function"]), (1, &json!("legalizer"), &json!("funnel")));
    assert_eq!(guilty["file"], format!("in/{name}"));
    for line in guilty["reproduce"].as_array().unwrap() {
        assert!(
            Command::new("sh")
                .args(["-c", line.as_str().unwrap()])
                .current_dir(sandbox.path(""))
                .status()
                .unwrap()
                .success()
        );
    }
    assert_eq!(sandbox.json(&["--function=funnel"]).column("counterexample"), [guilty["counterexample"].clone()]);
    assert!(!sandbox.path("planted").exists());
}

#[test]
fn bitcode_and_mir_are_taken_from_where_they_stand() {
    let sandbox = sandbox();
    let make = |program: &str, arguments: &[&str]| {
        assert!(Command::new(program).args(arguments).current_dir(sandbox.path("")).status().unwrap().success());
    };
    make("llvm-as-22", &["wrong.ll"]);
    make("llc-22", &["-global-isel", "-stop-before=legalizer", "wrong.ll", "-o", "early.mir"]);
    make("llc-22", &["-global-isel", "-stop-after=legalizer", "wrong.ll", "-o", "late.mir"]);
    for (input, flags) in
        [("wrong.bc", &[][..]), ("early.mir", &[]), ("early.mir", &["-run-pass=legalizer,regbankselect"])]
    {
        assert_eq!(only(&pipeline(&sandbox, &[input], flags), "first_guilty", json!(true))["pass"], "legalizer");
    }
    let late = pipeline(&sandbox, &["late.mir"], &["-stop-after=instruction-select"]);
    assert!(late.status == 0 && late.column("pass").contains(&json!("regbankselect")), "{late:?}");
}

#[test]
fn an_input_that_names_no_target_has_the_one_that_llc_takes() {
    let sandbox = sandbox();
    sandbox.write("bare.ll", WRONG.split_once('\n').unwrap().1);
    let verdicts = |march| pipeline(&sandbox, &["bare.ll"], &[march, "-stop-after=legalizer"]).column("verdict");
    assert_eq!(verdicts("-march=aarch64"), ["proved", "proved", "proved", "refuted"]);
    sandbox.write("bare.ll", RIGHT.split_once('\n').unwrap().1);
    assert_eq!(verdicts("-march=riscv64"), ["unsupported"; 2]);
}

#[test]
fn pass_narrows_the_run_and_must_name_a_pass() {
    let sandbox = sandbox();
    let run = pipeline(&sandbox, &["wrong.ll", "--pass=regbankselect"], &[]);
    assert_eq!((run.status, run.column("pass")), (0, vec![json!("regbankselect"); 2]));
    pipeline(&sandbox, &["wrong.ll", "--pass=legaliser"], &[]).assert_refused("has no machine pass named legaliser");
    pipeline(&sandbox, &["wrong.ll", "--pass=arm-pseudo"], &[]).assert_refused("ran no machine pass named arm-pseudo");
}

#[test]
fn a_fallback_a_crash_a_hang_and_a_refusal_are_told_apart() {
    let sandbox = sandbox();
    let illegal =
        "define <3 x i99> @odd(ptr %p) {\n%a = load <3 x i99>, ptr %p\n%b = udiv <3 x i99> %a, %a\nret <3 x i99> %b\n}";
    sandbox.write("odd.ll", format!("{RIGHT}{illegal}"));
    let fallback = only(&pipeline(&sandbox, &["odd.ll"], &["-global-isel-abort=0"]), "kind", json!("fallback"));
    assert_eq!((&fallback["verdict"], &fallback["function"]), (&json!("skipped"), &json!("odd")));
    let crash = only(&pipeline(&sandbox, &["odd.ll"], &["-global-isel-abort=1"]), "kind", json!("crash"));
    assert_eq!(
        (&crash["verdict"], &crash["pass"], &crash["function"]),
        (&json!("error"), &fallback["pass"], &json!("odd"))
    );
    assert!(crash["reason"].as_str().unwrap().contains("LLVM ERROR: unable to"), "{crash}");
    sandbox.write("bad.ll", "define");
    let refusal = only(&pipeline(&sandbox, &["bad.ll"], &[]), "kind", json!("rejected"));
    assert!(refusal["reason"].as_str().unwrap().contains("bad.ll:1:"), "{refusal}");
    wrap_llc(&sandbox, "case \"$*\" in *right.ll*) sleep 600 & echo $! > pid; wait;; esac");
    let run = pipeline(&sandbox, &["right.ll", "--llc-timeout=3"], &[]);
    assert_eq!((run.status, run.column("kind")), (2, vec![json!("hang"), json!("unchecked")]));
    assert_ends(&fs::read_to_string(sandbox.path("pid")).unwrap());
}

#[test]
fn flags_are_read_as_llc_reads_them() {
    let sandbox = sandbox();
    sandbox.write("flags", "-stop-after 'legalizer' -o never");
    let run = pipeline(&sandbox, &["wrong.ll"], &["-pass-remarks-missed", "gisel", "-regalloc", "greedy", "@flags"]);
    assert_eq!((run.status, run.column("pass").pop()), (1, Some(json!("legalizer"))), "{run:?}");
    assert!(!sandbox.path("never").exists());
}

#[test]
fn a_missing_llc_or_input_is_explained() {
    let sandbox = sandbox();
    Run::of(sandbox.mirtv(&["pipeline", "right.ll"]).env("PATH", sandbox.path(""))).assert_refused("--llc PROGRAM");
    Run::of(&mut sandbox.mirtv(&["pipeline", "right.ll", "--llc=./none"])).assert_refused("--llc PROGRAM");
    pipeline(&sandbox, &["none.ll"], &[]).assert_refused("none.ll");
}

/// A killed process whose parent is gone too may be left as a zombie.
#[track_caller]
fn assert_ends(process: &str) {
    let status = || fs::read_to_string(Path::new("/proc").join(process.trim()).join("status")).unwrap_or_default();
    let has_ended = |_| {
        std::thread::sleep(std::time::Duration::from_millis(20));
        !status().lines().any(|line| line.starts_with("State:") && !line.contains("zombie"))
    };
    assert!((0..1000).any(has_ended), "{}", status());
}

/// Runs on both files, and sends a signal once `wrong.ll` is done. Also gives the id of a process that llc started.
pub fn interrupted(sandbox: &Sandbox, arguments: &[&str], signal: Signal) -> (Run, String) {
    // Only the check of a function asks for this snapshot.
    wrap_llc(sandbox, "case \"$*\" in *right.ll*stop-after=prologepilog*) sleep 600 & echo $! > pid; wait;; esac");
    let mut command = command(sandbox, &[&["wrong.ll", "right.ll", "--jobs=1"], arguments].concat(), &[]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let started = loop {
        assert!(child.try_wait().unwrap().is_none(), "the run did not wait for llc");
        match fs::read_to_string(sandbox.path("pid")) {
            Ok(started) if started.ends_with('\n') => break started,
            _ => std::thread::sleep(std::time::Duration::from_millis(20)),
        }
    };
    kill(Pid::from_raw(child.id() as i32), signal).unwrap();
    (Run::from(child.wait_with_output().unwrap()), started)
}

#[test]
fn an_interruption_keeps_the_results_so_far_and_ends_all_that_llc_started() {
    let sandbox = sandbox();
    let (run, started) = interrupted(&sandbox, &[], Signal::SIGINT);
    assert!(run.status == 130 && run.stdout.contains("\"first_guilty\":true"), "{run:?}");
    assert_ends(&started);
    sandbox.write("run.jsonl", run.stdout);
    crate::results::report(&sandbox, &["run.jsonl"]).assert_refused("run.jsonl:1: the run is cut off");
}
