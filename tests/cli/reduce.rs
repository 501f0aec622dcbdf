//! `mirtv reduce`, alone and under the real llvm-reduce.

use std::fs;
use std::process::Command;

use crate::pipeline::{NEGATED_FMA, sandbox, wrap_llc};
use crate::sandbox::{Run, Sandbox};

/// The legalizer widens the `nuw` addition and keeps its flag.
const LARGE: &str = "target triple = \"aarch64-linux-gnu\"
declare i32 @other(i32)
define i32 @large(i8 %a, i8 %b, ptr %p, i1 %c) {
  %x = load i32, ptr %p
  %y = call i32 @other(i32 %x)
  br i1 %c, label %then, label %join
then:
  %sum = add nuw i8 %a, %b
  %wide = zext i8 %sum to i32
  %product = mul i32 %wide, %y
  store i32 %product, ptr %p
  br label %join
join:
  %z = phi i32 [ %y, %0 ], [ %product, %then ]
  ret i32 %z
}
";

fn reduce(sandbox: &Sandbox, arguments: &[&str]) -> Run {
    let usual = ["reduce", "--llc=llc-22", "--format=json"];
    Run::of(&mut sandbox.mirtv(&[&usual, arguments, &["--", "-global-isel"]].concat()))
}

#[test]
fn the_guilty_pass_gets_a_small_input() {
    let sandbox = sandbox();
    sandbox.write("large.ll", LARGE);
    let run = reduce(&sandbox, &["large.ll", "-o", "small.mir"]);
    assert_eq!((run.status, run.column("kind")), (0, vec!["flags".into()]), "{run:#?}");
    let small = fs::read_to_string(sandbox.path("small.mir")).unwrap();
    let body = small.split_once("\nbody:").unwrap().1;
    assert!(body.contains("nuw G_ADD") && body.matches(" = ").count() <= 8, "{body}");
    let again = ["pipeline", "small.mir", "--llc=llc-22", "--", "-run-pass=legalizer"];
    assert_eq!(Run::of(&mut sandbox.mirtv(&again)).status, 1);
}

#[test]
fn a_guilty_selector_gets_llvm_ir_that_llvm_reduce_has_shrunk() {
    let sandbox = sandbox();
    sandbox.write("fma.ll", NEGATED_FMA);
    let run = sandbox.shell("$0 reduce fma.ll --llc=llc-22 --format=json");
    assert_eq!((run.status, run.column("pass")), (0, vec!["aarch64-isel".into()]), "{run:#?}");
    let small = sandbox.read("reduced.ll");
    assert!(small.contains("fneg") && !small.contains("store") && !small.contains("bystander"), "{small}");
    for line in run.column("reproduce")[0].as_array().unwrap() {
        assert_eq!(sandbox.shell(line.as_str().unwrap()).status, 0);
    }
    assert_eq!(sandbox.json(&[]).column("counterexample"), run.column("counterexample"));
}

#[test]
fn without_llvm_reduce_a_guilty_selector_gets_its_one_function() {
    let sandbox = sandbox();
    wrap_llc(&sandbox, "");
    sandbox.write("reduced.ll", NEGATED_FMA);
    let reduce = |flags| sandbox.shell(&format!("$0 reduce reduced.ll --llc=./llc {flags}"));
    reduce("").assert_refused("that would overwrite the input");
    reduce("-o small.mir").assert_refused("give -o a name that ends in .ll");
    let run = reduce("-o small.ll -- -global-isel -global-isel-abort=0");
    assert!(run.status == 0 && run.stderr.contains("with llvm-reduce beside llc"), "{run:#?}");
    let small = sandbox.read("small.ll");
    assert!(small.contains("store") && !small.contains("bystander"), "{small}");
}

#[test]
fn a_guilty_ir_translator_gets_llvm_ir_too() {
    let sandbox = sandbox();
    wrap_llc(&sandbox, "llc-22 \"$@\" | sed s/G_ADD/G_SUB/; exit");
    let run = sandbox.shell("$0 reduce right.ll --llc=./llc --format=json -- -global-isel -stop-after=legalizer");
    assert_eq!((run.status, run.column("pass")), (0, vec!["irtranslator".into()]), "{run:#?}");
    assert!(sandbox.read("reduced.ll").contains("add i8 %a, %b"));
}

#[test]
fn only_the_failure_that_is_asked_for_counts() {
    let sandbox = sandbox();
    assert_eq!(reduce(&sandbox, &["wrong.ll", "--interesting", "--kind=poison"]).status, 0);
    assert_eq!(reduce(&sandbox, &["wrong.ll", "--interesting", "--kind=value", "--pass=legalizer"]).status, 1);
    reduce(&sandbox, &["right.ll"]).assert_refused("no pass fails in that way on right.ll");
}

#[test]
fn it_serves_llvm_reduce_as_a_test() {
    let sandbox = sandbox();
    sandbox.write("large.ll", LARGE);
    let words = "reduce --interesting --llc=llc-22 --pass=legalizer --kind=flags -- -global-isel".split(' ');
    let mut reducer = Command::new("llvm-reduce-22");
    reducer.args([
        "large.ll",
        "--delta-passes=instructions",
        "--max-pass-iterations=1",
        "--test",
        env!("CARGO_BIN_EXE_mirtv"),
    ]);
    let run = Run::of(reducer.args(words.map(|word| format!("--test-arg={word}"))).current_dir(sandbox.path("")));
    assert_eq!(run.status, 0, "{run:#?}");
    let small = fs::read_to_string(sandbox.path("reduced.ll")).unwrap();
    assert!(small.contains("add nuw i8") && !small.contains("load"), "{small}");
}

#[test]
fn a_crash_is_reduced_too() {
    let sandbox = sandbox();
    let crash = "case \"$*\" in *run-pass=legalizer*) in=$(cat); case \"$*$in\" in *large.mir*|*G_MUL*) kill -SEGV $$;; esac; \
                 echo \"$in\" | llc-22 \"$@\"; exit;; esac";
    wrap_llc(&sandbox, crash);
    sandbox.write("large.ll", LARGE);
    let mut llc = Command::new("llc-22");
    llc.args(["-global-isel", "-stop-before=legalizer", "large.ll", "-o", "large.mir"]);
    assert_eq!(Run::of(llc.current_dir(sandbox.path(""))).status, 0);
    let run = Run::of(&mut sandbox.mirtv(&["reduce", "large.mir", "--llc=./llc", "--", "-run-pass=legalizer"]));
    assert!(run.status == 0 && run.stdout.contains("(crash)"), "{run:#?}");
    let small = fs::read_to_string(sandbox.path("reduced.mir")).unwrap();
    let body = small.split_once("\nbody:").unwrap().1;
    assert!(body.contains("G_MUL") && body.matches(" = ").count() <= 6, "{body}");
}
