//! `mirtv report`.

use std::fs;

use crate::sandbox::{COMMUTED, Run, Sandbox, UNMODELLED, UNREADABLE, WRONG};

pub fn report(sandbox: &Sandbox, arguments: &[&str]) -> Run {
    Run::of(sandbox.mirtv(&["report"]).args(arguments))
}

#[test]
fn records_come_back_whole_and_with_their_status() {
    for outputs in [&[COMMUTED][..], &[UNMODELLED], &[UNREADABLE], &[COMMUTED, WRONG, UNREADABLE]] {
        let sandbox = Sandbox::with_outputs(outputs);
        let run = sandbox.json(&["--timings"]);
        sandbox.write("run.jsonl", &run.stdout);
        let again = report(&sandbox, &["run.jsonl", "--format=json", "--timings"]);
        assert_eq!((again.status, again.stdout), (run.status, run.stdout));
    }
}

#[test]
fn a_folder_from_the_stand_in_keeps_the_blame_of_each_run() {
    let sandbox = crate::pipeline::sandbox();
    for _ in 0..2 {
        let mut llc = sandbox.mirtv(&["llc", "--mirtv-llc=llc-22", "--mirtv-results=results", "-global-isel"]);
        Run::of(llc.stdin(fs::File::open(sandbox.path("wrong.ll")).unwrap()));
    }
    let run = report(&sandbox, &["results"]);
    assert_eq!((run.status, run.stdout.matches("first guilty pass: legalizer").count()), (1, 2), "{run:#?}");
}

#[test]
fn a_bad_line_is_refused_with_its_place_and_cause() {
    let sandbox = Sandbox::with_outputs(&[COMMUTED]);
    let good = sandbox.json(&[]).stdout;
    for (line, cause) in [
        (&good[..20], "the line is cut off"),
        ("proved  f0", "this is not what --format json writes"),
        ("[]", "there is no format `version`"),
        (r#"{"version":2}"#, "a newer mirtv wrote this, in version 2"),
        (r#"{"version":1,"seconds":0}"#, "missing field `verdict`"),
        (r#"{"version":1,"seconds":0,"verdict":"fine"}"#, "unknown variant `fine`"),
        (r#"{"version":1,"seconds":-1,"verdict":"proved"}"#, "-1 is no number of seconds"),
    ] {
        sandbox.write("run.jsonl", format!("{good}{line}"));
        report(&sandbox, &["run.jsonl"]).assert_refused(&format!("run.jsonl:2: {cause}"));
    }
    report(&sandbox, &["none.jsonl"]).assert_refused("cannot read none.jsonl");
    report(&sandbox, &["cache"]).assert_refused("cache has no .jsonl file");
}
