//! What earlier releases stored opens whole. Each folder in `tests/stored` was written by the commit that it is named for.

use serde_json::Value;

use crate::pipeline::{pipeline, sandbox};
use crate::results::report;
use crate::sandbox::{Run, Sandbox};

fn with_stored() -> Sandbox {
    let sandbox = sandbox();
    assert_eq!(sandbox.shell(concat!("cp -r '", env!("CARGO_MANIFEST_DIR"), "'/tests/stored/f9ff3c6/* .")).status, 0);
    sandbox
}

#[test]
fn results_and_shards_come_back_with_every_field() {
    let sandbox = with_stored();
    let stored: Vec<Value> =
        sandbox.read("results.jsonl").lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    for results in ["results.jsonl", "shards"] {
        let run = report(&sandbox, &[results, "--format=json"]);
        assert_eq!((run.status, run.records().len()), (1, stored.len()), "{run:?}");
        for (old, new) in stored.iter().zip(run.records()) {
            let mut fields =
                old.as_object().unwrap().iter().filter(|field| !["seconds", "known"].contains(&&**field.0));
            assert!(fields.all(|(key, value)| new[key] == *value), "{old} became {new}");
        }
        assert_eq!(report(&sandbox, &[results, "--baseline=baseline.json"]).status, 0);
    }
    assert_eq!(report(&sandbox, &["stand-in"]).status, 0);
}

#[test]
fn a_baseline_still_gates_and_an_update_keeps_its_entries() {
    let sandbox = with_stored();
    let entry = sandbox.read("baseline.json").lines().nth(1).unwrap().to_owned();
    let run = |more: &[&str], stop| {
        pipeline(&sandbox, &[&["wrong.ll", "right.ll", "--baseline=baseline.json"], more].concat(), &[stop]).status
    };
    let stop = "-stop-after=regbankselect";
    assert_eq!(run(&["--allow-unproved"], "-stop-before=legalizer"), 2);
    assert_eq!([run(&[], stop), run(&["--update-baseline"], stop), run(&[], stop)], [0; 3]);
    assert!(sandbox.read("baseline.json").contains(&entry));
}

#[test]
fn a_campaign_resumes_with_what_it_had_found() {
    let sandbox = with_stored();
    let state = || serde_json::from_str::<Value>(&sandbox.read("campaign/campaign.json")).unwrap();
    let old = state();
    let line = "fuzz --llc llc-22 --mtriple aarch64 --pass legalizer --batch 20 --functions 60 --pass-timeout 20 --out campaign";
    let run = Run::of(&mut sandbox.mirtv(&line.split(' ').collect::<Vec<_>>()));
    let new = state();
    assert_eq!((run.status, &new["batches"]), (1, &3.into()), "{run:?}");
    for (cause, group) in old["causes"].as_object().unwrap() {
        assert_eq!(new["causes"][cause]["folder"], group["folder"]);
        let finding = format!("campaign/{}/finding.jsonl", group["folder"].as_str().unwrap());
        assert_eq!(report(&sandbox, &[&finding]).status, 1);
    }
}

#[test]
fn empty_results_of_the_stand_in_alone_have_checked_nothing() {
    let sandbox = with_stored();
    for flag in ["--allow-unproved", "--partial", "--baseline=baseline.json"] {
        report(&sandbox, &["stand-in/run-3nLp7C.jsonl", flag]).assert_refused("nothing was checked");
    }
}
