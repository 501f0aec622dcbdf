//! `--budget`.

use crate::sandbox::*;

/// Each pair is equal. The first takes a small query, and no solver settles the second.
const EASY: [&str; 2] = [ADD, "%3:_(s32) = G_OR %0, %1\n    %4:_(s32) = G_AND %0, %1\n    %2:_(s32) = G_ADD %3, %4"];
const HARD: [&str; 2] = [
    "%2:_(s32) = G_UREM %0, %1",
    "%3:_(s1) = G_ICMP intpred(ult), %0(s32), %1
    %4:_(s32) = G_SUB %0, %1
    %5:_(s32) = G_UREM %4, %1
    %2:_(s32) = G_SELECT %3(s1), %0, %5",
];

#[test]
fn a_function_takes_the_same_course_whatever_runs_before_it_or_beside_it() {
    let [before, after] = [0, 1].map(|side| file(&[EASY[side], HARD[side]].repeat(2)));
    let sandbox = Sandbox::new(before, after);
    let course = |flags: &[&str]| {
        let records = sandbox.json(&[&["--budget=300", "--timings", "--no-cache"], flags].concat()).records();
        let course =
            |it: &serde_json::Value| format!("{} {} {}", it["verdict"], it["reason"], it["timings"]["solver_queries"]);
        records.iter().map(course).collect::<Vec<_>>()
    };
    let alone = course(&["--function=f0", "--function=f1", "--jobs=2"]);
    assert!(alone[0].contains("proved") && !alone[0].ends_with(" 0") && alone[1].contains("unknown"), "{alone:?}");
    assert_eq!(course(&["--jobs=1"]), [&alone[..], &alone].concat());
}

#[test]
fn running_out_is_never_cached() {
    let sandbox = Sandbox::new(file(&[HARD[0]]), file(&[HARD[1]]));
    for (flag, reason) in [("--budget=1", "out of budget"), ("--timeout=0.000001", "timeout")].repeat(2) {
        let run = sandbox.json(&[flag]);
        assert!(run.column("reason") == [reason] && run.column("cached")[0].is_null(), "{run:?}");
    }
}

/// The cache tells which limit a run had.
#[test]
fn a_gate_has_a_budget_unless_it_is_given_a_timeout() {
    for (plain, gated) in
        [(&["--budget=10000"][..], &[][..]), (&[], &["--timeout=10"]), (&["--budget=77"], &["--budget=77"])]
    {
        let sandbox = Sandbox::with_outputs(&[COMMUTED]);
        sandbox.json(plain);
        assert_eq!(
            sandbox.json(&[&["--baseline=known", "--update-baseline"], gated].concat()).column("cached"),
            [true]
        );
    }
    Sandbox::with_outputs(&[COMMUTED]).json(&["--budget=1", "--timeout=1"]).assert_refused("cannot be used with");
}
