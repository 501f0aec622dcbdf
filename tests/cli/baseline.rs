//! `--baseline` and `--update-baseline`.

use std::fs;

use nix::sys::signal::Signal;
use serde_json::Value;

use crate::pipeline::{self, RIGHT};
use crate::results::report;
use crate::sandbox::*;

const GATE: &str = "--baseline=known";
const UPDATE: &str = "--update-baseline";
const HEADING: &str = "{\"format\":\"mirtv-baseline\",\"version\":2}\n";
const POISON: &str = "%2:_(s32) = nuw G_ADD %0, %1";

fn text(sandbox: &Sandbox) -> String {
    fs::read_to_string(sandbox.path("known")).unwrap()
}

/// One field of each entry.
fn listed(sandbox: &Sandbox, field: &str) -> Vec<Value> {
    let lines: Vec<Value> = text(sandbox).lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    lines.iter().filter(|line| line["verdict"].is_string()).map(|line| line[field].clone()).collect()
}

fn with_baseline(outputs: &[&str]) -> Sandbox {
    let sandbox = Sandbox::with_outputs(outputs);
    let run = sandbox.human(&[GATE, UPDATE]);
    assert_eq!(run.status, 0, "{run:?}");
    sandbox
}

#[test]
fn only_what_is_listed_is_accepted() {
    let sandbox = with_baseline(&[COMMUTED, WRONG, UNMODELLED]);
    let written = text(&sandbox);
    let first = r#"{"function":"f1","verdict":"refuted","kind":"value","reason":"the returned value differs"}"#;
    assert!(written.starts_with(&format!("{HEADING}{first}\n")), "{written}");
    for (outputs, status) in [
        ([COMMUTED, WRONG, UNMODELLED], 0),
        ([COMMUTED, COMMUTED, COMMUTED], 0),
        ([WRONG, WRONG, UNMODELLED], 1),
        ([COMMUTED, POISON, UNMODELLED], 1),
        ([COMMUTED, WRONG, WRONG], 1),
        ([UNMODELLED, WRONG, UNMODELLED], 3),
        ([COMMUTED, UNMODELLED, UNMODELLED], 3),
        ([COMMUTED, WRONG, UNREADABLE], 2),
    ] {
        sandbox.write("after.mir", file(&outputs));
        let run = sandbox.json(&[GATE]);
        sandbox.write("run.jsonl", &run.stdout);
        assert_eq!((run.status, report(&sandbox, &["run.jsonl", GATE]).status), (status, status), "{outputs:?}");
    }
    assert_eq!(text(&sandbox), written);
}

#[test]
fn reports_show_what_is_new_and_what_is_stale() {
    let sandbox = with_baseline(&[WRONG, WRONG, COMMUTED]);
    sandbox.write("after.mir", file(&[WRONG, COMMUTED, WRONG]));
    let run = sandbox.human(&[GATE]);
    assert!(run.stdout.contains("refuted  f2") && !run.stdout.contains("f0"), "{run:?}");
    assert!(run.stderr.contains("f1 is no longer refuted (value)"), "{run:?}");
    assert!(run.stderr.contains("1 known, 1 new, 1 stale"), "{run:?}");
    let run = sandbox.json(&[GATE, "--function=f0"]);
    assert!(run.column("known") == [true] && run.stderr.contains("0 stale"), "{run:?}");
    // What one baseline knew counts for nothing later.
    sandbox.write("run.jsonl", &run.stdout);
    assert_eq!(report(&sandbox, &["run.jsonl"]).status, 1);
    // An entry accepts one finding.
    sandbox.write("again.jsonl", &run.stdout);
    assert_eq!(report(&sandbox, &["run.jsonl", "again.jsonl", GATE]).status, 1);
}

#[test]
fn an_update_changes_only_what_the_run_covered() {
    let sandbox = with_baseline(&[WRONG; 11]);
    let all = listed(&sandbox, "function");
    assert_eq!(all[..4], ["f0", "f1", "f10", "f2"]);
    let dropped_by = |run: Run| {
        assert!(run.stderr.contains("the file is updated"), "{run:?}");
        all.iter().filter(|name| !listed(&sandbox, "function").contains(name)).cloned().collect::<Vec<_>>()
    };
    let written = text(&sandbox);
    // f9 cannot be read, f10 is gone, and the others are mended.
    sandbox.write("before.mir", file(&[ADD; 10]));
    sandbox.write("after.mir", file(&[&[COMMUTED; 9][..], &[UNREADABLE]].concat()));
    assert_eq!(dropped_by(sandbox.json(&[GATE, UPDATE, "--function=f3"])), ["f3"]);

    sandbox.write("known", &written);
    assert_eq!(dropped_by(sandbox.json(&[GATE, UPDATE, "--shard=2/3"])), ["f4", "f8"]);

    sandbox.write("whole.jsonl", sandbox.json(&[]).stdout);
    sandbox.write("shard.jsonl", sandbox.json(&["--shard=1/1"]).stdout);
    for (command, left) in [
        (&["report", "whole.jsonl"][..], &["f10", "f9"][..]),
        (&["report", "shard.jsonl"], &["f9"]),
        (&["verify", "before.mir", "after.mir"], &["f9"]),
    ] {
        sandbox.write("known", &written);
        assert_eq!(Run::of(sandbox.mirtv(command).args([GATE, UPDATE])).status, 2);
        assert_eq!(listed(&sandbox, "function"), left, "{command:?}");
    }
}

#[test]
fn a_pipeline_covers_the_files_and_passes_that_it_checked() {
    let sandbox = pipeline::sandbox();
    let run =
        |arguments: &[&str]| pipeline::pipeline(&sandbox, &[arguments, &[GATE]].concat(), &["-stop-after=legalizer"]);
    fs::create_dir(sandbox.path("in")).unwrap();
    sandbox.write("in/a.ll", pipeline::WRONG);
    sandbox.write("in/b.ll", RIGHT);
    assert_eq!(run(&["./in", "wrong.ll", UPDATE]).status, 0);
    assert_eq!(listed(&sandbox, "file"), ["in/a.ll", "wrong.ll"]);
    assert_eq!(run(&[sandbox.path("wrong.ll").to_str().unwrap()]).status, 0);

    sandbox.write("in/a.ll", RIGHT);
    assert_eq!(run(&["in", "--pass=irtranslator", UPDATE]).status, 0);
    assert_eq!(listed(&sandbox, "file"), ["in/a.ll", "wrong.ll"]);
    // llc's own failures can be accepted, but say nothing of what lies beyond them.
    sandbox.write("in/a.ll", "define");
    assert_eq!((run(&["in", UPDATE]).status, run(&["in"]).status), (0, 0));
    assert_eq!(listed(&sandbox, "verdict"), ["error", "refuted", "refuted"]);
    fs::remove_file(sandbox.path("in/a.ll")).unwrap();
    run(&["in", UPDATE]);
    assert_eq!(listed(&sandbox, "file"), ["wrong.ll"]);
}

#[test]
fn a_pass_that_is_no_longer_run_fails_the_gate_even_if_it_was_proved() {
    let sandbox = pipeline::sandbox();
    let run = |more: &[&str], stop| pipeline::pipeline(&sandbox, &[&["right.ll"], more].concat(), &[stop]);
    assert_eq!(run(&[GATE, UPDATE], "-stop-after=regbankselect").status, 0);
    let shorter = run(&[GATE, "--allow-unproved"], "-stop-after=legalizer");
    assert!(
        shorter.status == 2 && shorter.stderr.contains("no longer checked: regbankselect on right.ll"),
        "{shorter:?}"
    );
    for more in [&[][..], &["--shard=1/1"]] {
        sandbox.write("run.jsonl", run(more, "-stop-after=legalizer").stdout);
        assert_eq!(report(&sandbox, &["run.jsonl", GATE]).status, 2, "{more:?}");
    }
    assert_eq!(run(&[GATE, "--pass=legalizer"], "-stop-after=legalizer").status, 0);
    assert_eq!(
        [run(&[GATE, UPDATE], "-stop-after=legalizer"), run(&[GATE], "-stop-after=legalizer")].map(|it| it.status),
        [0; 2]
    );
}

#[test]
fn a_known_failure_of_llc_does_not_hide_the_rest_of_its_file() {
    let sandbox = pipeline::sandbox();
    let failing = "define <vscale x 2 x i64> @sve(<vscale x 2 x i64> %a) { ret <vscale x 2 x i64> %a }\n";
    let run = |more: &[&str]| pipeline::pipeline(&sandbox, &[&["right.ll", "odd.ll", GATE], more].concat(), &[]);
    sandbox.write("odd.ll", format!("{RIGHT}{failing}"));
    let first = run(&[UPDATE]);
    assert!(first.status == 0 && first.stderr.contains("odd.ll is not checked to its end"), "{first:?}");
    assert_eq!(pipeline::only(&first, "kind", "unchecked".into())["function"], "add");
    sandbox.write("odd.ll", format!("{RIGHT}{failing}define void @new() {{ ret void }}"));
    assert_eq!(run(&[]).status, 3);
}

#[test]
fn a_mistyped_flag_or_a_full_disk_is_no_finding() {
    let sandbox = pipeline::sandbox();
    for flag in ["-global-isle", "-stop-after=legaliser", "-O7", "-mtriple=aarch46"] {
        pipeline::pipeline(&sandbox, &["right.ll", GATE, UPDATE], &[flag])
            .assert_refused("with these flags on any input");
    }
    // A limit on the size of files stands in for the disk.
    let full = "trap '' XFSZ; ulimit -f 8; $0 pipeline right.ll --llc=llc-22 --baseline=known --update-baseline";
    sandbox.shell(full).assert_refused("cannot write a temporary file");
    assert!(!sandbox.path("known").exists());
}

#[test]
fn an_interrupted_shard_leaves_the_baseline_alone_and_counts_as_cut_off() {
    let sandbox = pipeline::sandbox();
    let written =
        format!("{HEADING}{}\n", r#"{"file":"wrong.ll","pass":"legalizer","function":"g","verdict":"unknown"}"#);
    sandbox.write("known", &written);
    let arguments = ["--shard=1/1", "--junit=junit.xml", GATE, UPDATE];
    let run = pipeline::interrupted(&sandbox, &arguments, Signal::SIGTERM).0;
    assert_eq!(run.status, 143);
    sandbox.write("shard.jsonl", run.stdout);
    report(&sandbox, &["shard.jsonl", GATE, UPDATE]).assert_refused("shard 1/1 is cut off");
    assert_eq!(text(&sandbox), written);
    assert!(fs::read_to_string(sandbox.path("junit.xml")).unwrap().contains("did not come to its end"));
}

#[test]
fn a_bad_baseline_is_refused_and_never_overwritten() {
    let sandbox = Sandbox::with_outputs(&[WRONG]);
    sandbox.json(&[GATE]).assert_refused("there is no baseline in known; --update-baseline makes one");
    sandbox.json(&[UPDATE]).assert_refused("--baseline");
    sandbox.json(&["--baseline=none/known", UPDATE]).assert_refused("cannot write none/known");
    for (contents, cause) in [
        ("notes".into(), "known:1: this is not a baseline"),
        (HEADING.replace('2', "3"), "known:1: a newer mirtv wrote this, in version 3"),
        (format!("{HEADING}\n<<<<<<< ours"), "known:3: no JSON at column 1"),
        (format!("{HEADING}{{\"function\":\"f0\"}}"), "known:2: missing field `verdict`"),
        (format!("{HEADING}{{\"verdict\":\"unknown\"}}"), "known:2: the entry names no"),
    ] {
        sandbox.write("known", &contents);
        sandbox.json(&[GATE, UPDATE]).assert_refused(cause);
        assert_eq!(text(&sandbox), contents);
    }
}
