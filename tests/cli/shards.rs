//! `--shard`, and how `mirtv report` merges shards.

use std::fs;

use serde_json::Value;

use crate::pipeline::{self, RIGHT};
use crate::results::report;
use crate::sandbox::*;

const SHARDS: [&str; 3] = ["1.jsonl", "2.jsonl", "3.jsonl"];

fn sandbox() -> Sandbox {
    Sandbox::with_outputs(&[COMMUTED, WRONG, UNMODELLED].repeat(5))
}

pub fn timeless(run: &Run) -> Vec<Value> {
    let mut records = run.records();
    records.iter_mut().for_each(|record| record["seconds"] = Value::Null);
    records
}

/// Leaves the shards in [`SHARDS`].
fn split(sandbox: &Sandbox, run: impl Fn(&[&str]) -> Run) -> [Run; 3] {
    [1, 2, 3].map(|number| {
        let shard = run(&["--no-cache", &format!("--shard={number}/3")]);
        sandbox.write(SHARDS[number - 1], &shard.stdout);
        shard
    })
}

#[track_caller]
fn assert_merged_equal_whole(sandbox: &Sandbox, run: impl Fn(&[&str]) -> Run) {
    let (whole, shards) = (run(&["--no-cache"]), split(sandbox, &run));
    assert!(shards.iter().filter(|shard| shard.records().len() > 2).count() > 1, "the work is not split: {shards:#?}");
    let merged = report(sandbox, &["3.jsonl", "1.jsonl", "2.jsonl", "--format=json"]);
    assert_eq!((merged.status, timeless(&merged)), (whole.status, timeless(&whole)), "{}", merged.stderr);
}

#[test]
fn three_shards_merged_equal_one_whole_run() {
    let sandbox = sandbox();
    assert_merged_equal_whole(&sandbox, |flags| sandbox.json(flags));
    for command in
        [&["compile", "--passes=legalize", "before.mir", "-o", "out.mir"][..], &["prove", "--rule=lower-*-zeros"]]
    {
        assert_merged_equal_whole(&sandbox, |flags| Run::of(sandbox.mirtv(command).arg("--format=json").args(flags)));
    }
}

#[test]
fn shards_of_a_pipeline_run_llc_on_their_own_files_and_merge_likewise() {
    let (sandbox, files) = (pipeline::sandbox(), ["wrong.ll", "right.ll", "a.ll", "b.ll"]);
    files[2..].iter().for_each(|name| sandbox.write(name, RIGHT));
    pipeline::wrap_llc(&sandbox, "echo \"$@\" >> runs");
    assert_merged_equal_whole(&sandbox, |flags| {
        sandbox.write("runs", "");
        let run = pipeline::pipeline(&sandbox, &[&files, flags].concat(), &["-stop-after=legalizer"]);
        let runs = fs::read_to_string(sandbox.path("runs")).unwrap();
        for file in files {
            assert_eq!(runs.contains(file), run.column("file").contains(&file.into()), "{file} in {runs}");
        }
        run
    });
}

#[test]
fn a_shard_whose_llc_is_cancelled_is_cut_off() {
    let sandbox = pipeline::sandbox();
    pipeline::wrap_llc(&sandbox, "case \"$*\" in *right.ll*) kill $$;; esac");
    let run = pipeline::pipeline(&sandbox, &["right.ll", "--shard=1/1"], &[]);
    assert!(run.status == 2 && run.stderr.contains("ended from outside"), "{run:?}");
    sandbox.write("1.jsonl", run.stdout);
    report(&sandbox, &["1.jsonl"]).assert_refused("shard 1/1 is cut off");
}

/// Machines with different releases or architectures must agree, so the split itself is part of the contract.
#[test]
fn a_function_keeps_its_shard_when_others_come_and_go() {
    let sandbox = sandbox();
    let own = || sandbox.json(&["--shard=2/3"]).column("function").into_iter().filter(|name| !name.is_null());
    let all: Vec<_> = own().collect();
    assert_eq!(all, ["f4", "f8", "f9", "f10", "f13"]);
    sandbox.write("before.mir", file(&[ADD; 15]).replace(&function("f0", ADD), ""));
    assert_eq!(own().collect::<Vec<_>>(), all);
}

#[test]
fn a_shard_that_is_missing_doubled_foreign_or_cut_off_is_noticed() {
    let sandbox = sandbox();
    let [first, second, _] = split(&sandbox, |flags| sandbox.json(flags)).map(|run| run.stdout);
    let lines: Vec<_> = second.split_inclusive('\n').collect();
    let refused = |second: &str, cause: &str| {
        sandbox.write("2.jsonl", second);
        report(&sandbox, &SHARDS).assert_refused(cause);
    };
    report(&sandbox, &SHARDS[..2]).assert_refused("shard 3/3 is missing");
    refused("", "2.jsonl is empty; shard 2/3 is missing");
    refused(&first, "2.jsonl:1: shard 1/3 is also at 1.jsonl:1");
    refused(&second[..second.len() - 5], "the line is cut off");
    for count in 1..lines.len() {
        refused(&lines[..count].concat(), &format!("2.jsonl:1: shard 2/3 is cut off after {} of", count - 1));
    }
    refused(&second.replace(lines[1], ""), "the shard wrote");
    refused(&lines[1..].concat(), "2.jsonl:1: this record belongs to no shard");
    refused(&sandbox.json(&["--shard=2/4"]).stdout, "shard 2/4 does not go with shard 1/3");
    refused(&sandbox.json(&["--shard=2/3", "--ignore-flags"]).stdout, "is of another run");
    sandbox.write("after.mir", file(&[COMMUTED; 15]));
    refused(&sandbox.json(&["--shard=2/3"]).stdout, "is of another run");
    sandbox.write("2.jsonl", "");
    report(&sandbox, &["2.jsonl"]).assert_refused("2.jsonl is empty");
}

#[test]
fn shards_may_share_a_file_and_be_looked_at_before_all_are_there() {
    let sandbox = sandbox();
    let shards = split(&sandbox, |flags| sandbox.json(flags)).map(|run| run.stdout);
    sandbox.write("all.jsonl", shards.concat());
    assert_eq!(report(&sandbox, &["all.jsonl", "--format=json"]).records().len(), 15);
    let partial = report(&sandbox, &["2.jsonl", "--partial", "--format=json"]);
    assert_eq!(partial.records().len(), shards[1].lines().count() - 2);
    assert!(partial.stderr.contains("warning: shard 1/3 is missing"), "{partial:?}");
}

#[test]
fn a_shard_must_be_one_of_its_count() {
    for shard in ["0/3", "4/3", "1/0", "1", "a/b", "1/99999999999"] {
        sandbox().json(&["--shard", shard]).assert_refused("expected K/N");
    }
}
