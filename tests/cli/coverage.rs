//! A gate notices when llc does less than it did for the baseline.

use std::fs;

use crate::pipeline::{RIGHT, sandbox, wrap_llc};
use crate::results::report;
use crate::sandbox::{Run, Sandbox};

const WHOLE: &str = "-stop-after=regbankselect";

/// A file that is always checked, and `suite/test.ll` with each of these flags. As under lit, llc runs in the test's
/// folder and gets an absolute path.
fn run_suite(sandbox: &Sandbox, run_lines: &[&str]) {
    let _ = fs::remove_dir_all(sandbox.path("results"));
    fs::create_dir_all(sandbox.path("suite")).unwrap();
    sandbox.write("suite/test.ll", RIGHT);
    let program = if sandbox.path("llc").exists() { "../llc" } else { "llc-22" };
    let llc = format!("$0 llc --mirtv-llc={program} --mirtv-results=../results -global-isel");
    sandbox.shell(&format!("cd suite; {llc} {WHOLE} < ../right.ll"));
    for flags in run_lines {
        sandbox.shell(&format!("cd suite; {llc} {flags} < test.ll"));
    }
}

fn gate(sandbox: &Sandbox) -> Run {
    report(sandbox, &["results", "--baseline=known"])
}

#[track_caller]
fn accept(sandbox: &Sandbox) {
    let runs = [report(sandbox, &["results", "--baseline=known", "--update-baseline"]), gate(sandbox)];
    assert!(runs.iter().all(|run| run.status == 0), "{runs:?}");
}

#[track_caller]
fn assert_lost(run: &Run, what: &str) {
    assert!(run.status == 2 && run.stderr.contains(what), "no `{what}` in {run:?}");
}

#[test]
fn a_compile_that_is_cut_short_does_not_hide_behind_another_of_its_file() {
    let sandbox = sandbox();
    run_suite(&sandbox, &[WHOLE, WHOLE]);
    accept(&sandbox);
    run_suite(&sandbox, &[WHOLE, "-stop-after=legalizer"]);
    assert_lost(&gate(&sandbox), "regbankselect (in 1 of 2 compiles) on suite/test.ll");
    accept(&sandbox);
}

#[test]
fn a_failure_of_llc_under_the_stand_in_fails_the_gate_only_if_it_is_new() {
    let (sandbox, refused) = (sandbox(), "-no-such-flag");
    wrap_llc(&sandbox, "case \"$*\" in *-O1*) kill -SEGV $$;; esac");
    run_suite(&sandbox, &[WHOLE, refused]);
    accept(&sandbox);
    for failing in [refused, "-O1"] {
        run_suite(&sandbox, &[failing, refused]);
        assert_lost(&gate(&sandbox), "regbankselect on suite/test.ll");
    }
    accept(&sandbox);
}

#[test]
fn a_pass_that_llc_lists_but_skips_is_not_covered() {
    let sandbox = sandbox();
    sandbox.write("a.ll", "target triple = \"aarch64\"\ndefine i32 @f(i32 %a) { %b = add i32 %a, 0\nret i32 %b }");
    let pass = "aarch64-prelegalizer-combiner";
    let run = |options: &str, flags: &str| {
        sandbox.shell(&format!("$0 pipeline a.ll --baseline=known {options} -- -global-isel {WHOLE} {flags}"))
    };
    let accept = |flags| assert_eq!(run("--llc=llc-22 --update-baseline", flags).status, 0);
    accept("");
    assert_eq!(run("--llc=llc-22", "-opt-bisect-limit=1000").status, 0);
    for flags in ["-opt-bisect-limit=0", "-opt-bisect-limit=0 -opt-bisect-verbose=0", &format!("-opt-disable={pass}")] {
        assert_lost(&run("--llc=llc-22", flags), pass);
    }
    accept("-opt-bisect-limit=0");
    assert_eq!(run("--llc=llc-22", "-opt-bisect-limit=0").status, 0);
}

#[test]
fn a_file_that_llc_cannot_read_hides_no_new_function() {
    let broken_mir = crate::sandbox::file(&[crate::sandbox::UNMODELLED]);
    for (file, old, new) in [
        ("bad.ll", "define void @f() { nonsense }\n", "define void @g() { ret void }\n".into()),
        ("bad.mir", &broken_mir, crate::sandbox::function("g", crate::sandbox::ADD)),
        ("quoted.ll", "define void @\"f(a)\"() { nonsense }\n", "define void @\"f(b)\"() { ret void }\n".into()),
        ("bad.bc", "BC\0", "more".into()),
    ] {
        let sandbox = sandbox();
        let run = |options: &str| {
            sandbox.shell(&format!("$0 pipeline right.ll {file} --llc=llc-22 --pass=legalizer --baseline=known {options} -- -global-isel")).status
        };
        sandbox.write(file, old);
        assert_eq!([run("--update-baseline"), run("")], [0, 0], "{file}");
        sandbox.write(file, format!("{old}{new}"));
        assert_eq!(run(""), 3, "{file}");
    }
}

#[test]
fn results_that_are_named_twice_count_once() {
    let sandbox = sandbox();
    run_suite(&sandbox, &[WHOLE, WHOLE]);
    accept(&sandbox);
    run_suite(&sandbox, &[WHOLE]);
    assert_lost(&report(&sandbox, &["results", "./results", "--baseline=known"]), "in 1 of 2 compiles");
}

#[test]
fn a_loss_is_seen_in_another_checkout() {
    let sandbox = sandbox();
    sandbox.shell("mkdir build first second; cp right.ll first; cp right.ll second");
    let gate = |folder: &str, rest: &str| {
        let file = sandbox.path(folder).join("right.ll");
        let flags = "--llc=llc-22 --allow-unproved --baseline=known";
        sandbox.shell(&format!("cd build; $0 pipeline '{}' {flags} {rest} -global-isel", file.display()))
    };
    assert_eq!(gate("first", &format!("--update-baseline -- {WHOLE}")).status, 0);
    assert_eq!(gate("second", &format!("-- {WHOLE}")).status, 0);
    assert_lost(&gate("second", "-- -stop-after=legalizer"), "regbankselect");
}

#[test]
fn a_suite_that_stops_before_a_file_has_lost_it() {
    let sandbox = sandbox();
    run_suite(&sandbox, &[WHOLE]);
    accept(&sandbox);
    run_suite(&sandbox, &[]);
    assert_lost(&gate(&sandbox), "every pass on suite/test.ll");
    assert_eq!(report(&sandbox, &["results", "--baseline=known", "--partial"]).status, 0);
    // An update forgets only a file that is gone.
    assert_eq!(report(&sandbox, &["results", "--baseline=known", "--update-baseline"]).status, 0);
    assert_lost(&gate(&sandbox), "every pass on suite/test.ll");
    fs::remove_file(sandbox.path("suite/test.ll")).unwrap();
    accept(&sandbox);
    assert!(!sandbox.read("known").contains("suite/test.ll"));
}

#[test]
fn a_compile_that_asks_for_one_pass_excuses_no_other_loss() {
    let sandbox = sandbox();
    run_suite(&sandbox, &[WHOLE]);
    accept(&sandbox);
    run_suite(&sandbox, &[]);
    sandbox.shell(&format!(
        "$0 llc --mirtv-llc=llc-22 --mirtv-results=results --mirtv-pass=legalizer -global-isel {WHOLE} right.ll"
    ));
    assert_lost(&gate(&sandbox), "every pass on suite/test.ll");
}

#[test]
fn a_file_that_is_left_out_is_missed_in_another_checkout() {
    let sandbox = sandbox();
    sandbox.shell("mkdir build first; cp right.ll first/a.ll; cp right.ll first/b.ll");
    let gate = |folder: &str, names: &str, flags: &str| {
        let (llc, folder) =
            (format!("$0 llc --mirtv-llc=llc-22 --mirtv-results=results -global-isel {WHOLE}"), sandbox.path(folder));
        let suite = format!(
            "for name in {names}; do {llc} '{}'/$name.ll -o out; done; cat ../right.ll | {llc} -o out",
            folder.display()
        );
        sandbox.shell(&format!(
            "cd build; rm -rf results; {suite}; $0 report results --baseline=known --allow-unproved {flags}"
        ))
    };
    assert_eq!(gate("first", "a b", "--update-baseline").status, 0);
    sandbox.shell("mv first second");
    assert_eq!(gate("second", "a b", "").status, 0);
    assert_lost(&gate("second", "a", ""), "first/b.ll");
}

#[test]
fn results_with_no_compile_cover_no_file() {
    let sandbox = sandbox();
    run_suite(&sandbox, &[WHOLE]);
    accept(&sandbox);
    sandbox.shell(&format!(
        "llc-22 -global-isel {WHOLE} right.ll -o a.mir; $0 verify a.mir a.mir --format=json > pair.jsonl"
    ));
    assert_lost(&report(&sandbox, &["pair.jsonl", "--baseline=known"]), "every pass on");
}

#[test]
fn an_update_keeps_the_coverage_that_its_run_did_not_ask_about() {
    let sandbox = sandbox();
    run_suite(&sandbox, &[WHOLE]);
    accept(&sandbox);
    run_suite(&sandbox, &[&format!("{WHOLE} --mirtv-pass=legalizer")]);
    accept(&sandbox);
    run_suite(&sandbox, &["-stop-after=legalizer"]);
    assert_lost(&gate(&sandbox), "regbankselect");
}

#[test]
fn a_pass_that_shares_a_record_is_covered_if_it_is_asked_for() {
    let sandbox = sandbox();
    let asked = "--mirtv-pass=liveintervals";
    run_suite(&sandbox, &[&format!("{asked} -stop-after=register-coalescer")]);
    accept(&sandbox);
    run_suite(&sandbox, &[&format!("{asked} -stop-after=finalize-isel")]);
    assert_lost(&gate(&sandbox), "liveintervals");
}

#[test]
fn another_folder_with_a_file_of_the_same_name_is_not_the_covered_one() {
    let sandbox = sandbox();
    sandbox.shell("mkdir build a b; cp right.ll a/one.ll; cp right.ll a/two.ll; cp right.ll b/one.ll");
    let gate = |folder: &str, flags: &str| {
        let llc = format!("$0 llc --mirtv-llc=llc-22 --mirtv-results={folder} -global-isel {WHOLE} -o out");
        let suite = format!("for file in '{}'/*; do {llc} \"$file\"; done", sandbox.path(folder).display());
        sandbox.shell(&format!("cd build; {suite}; $0 report {folder} --baseline=known {flags}"))
    };
    assert_eq!(gate("a", "--update-baseline").status, 0);
    assert_lost(&gate("b", ""), "a/two.ll");
}
