//! `mirtv reduce`, alone and under the real llvm-reduce.

use std::fs;
use std::process::Command;

use crate::pipeline::{sandbox, wrap_llc};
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
