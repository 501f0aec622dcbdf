//! `mirtv fuzz`, against an llc 22 whose first combiner has been given faults.

use std::fs;

use serde_json::Value;

use crate::pipeline::wrap_llc;
use crate::sandbox::{self, Run, Sandbox};

const PASS: &str = "aarch64-prelegalizer-combiner";

/// An llc that first does `prelude` with its input in `$in`, if it is to run [`PASS`].
fn faulty(prelude: &str) -> Sandbox {
    let sandbox = Sandbox::with_outputs(&[]);
    wrap_llc(&sandbox, &format!("case \"$*\" in *run-pass={PASS}*) in=$(cat); {prelude};; esac"));
    sandbox
}

fn miscompiling() -> Sandbox {
    faulty("echo \"$in\" | llc-22 \"$@\" | sed 's/= G_XOR/= G_OR/'; exit")
}

fn fuzz(sandbox: &Sandbox, out: &str, flags: &[&str]) -> Run {
    let usual = [
        "fuzz",
        "--llc=./llc",
        "--mtriple=aarch64",
        "--format=json",
        "--batch=50",
        "--pass-timeout=20",
        "--pass",
        PASS,
    ];
    Run::of(&mut sandbox.mirtv(&[&usual, flags, &["--out", out]].concat()))
}

fn state(sandbox: &Sandbox, out: &str) -> Value {
    serde_json::from_slice(&fs::read(sandbox.path(&format!("{out}/campaign.json"))).unwrap()).unwrap()
}

/// Mutants of one exclusive or.
fn mutating(sandbox: &Sandbox) -> &'static str {
    sandbox.write("seed.mir", sandbox::function("f", "%2:_(s32) = G_XOR %0, %1"));
    "--mutate=seed.mir"
}

#[test]
fn a_miscompile_is_reduced_and_run() {
    let sandbox = miscompiling();
    let run = fuzz(&sandbox, "out", &["--functions=100"]);
    assert_eq!(run.status, 1, "{run:#?}");
    let causes = state(&sandbox, "out")["causes"].clone();
    let mut groups = causes.as_object().unwrap().iter().filter(|found| found.0.ends_with(": value: G_XOR"));
    let group = groups.next().unwrap_or_else(|| panic!("{causes:#}")).1;
    assert!(group["instructions"].as_u64().unwrap() <= 10, "{group:#}");
    assert!(group["qemu"].as_str().unwrap().starts_with("confirmed"), "{group:#}");

    let file = |name: &str| format!("out/{}/{name}", group["folder"].as_str().unwrap());
    assert_eq!(Run::of(&mut sandbox.mirtv(&["verify", &file("before.mir"), &file("after.mir")])).status, 1);
    assert_eq!(Run::of(&mut sandbox.mirtv(&["report", &file("finding.jsonl")])).status, 1);
    assert!(fs::read_to_string(sandbox.path(&file("command"))).unwrap().contains(&format!("-run-pass={PASS} before")));
    let coverage = fs::read_to_string(sandbox.path("out/coverage.txt")).unwrap();
    assert!(coverage.split("not reached").next().unwrap().contains("G_XOR"), "{coverage}");
}

#[test]
fn restarts_and_shards_change_nothing() {
    let sandbox = miscompiling();
    let input = mutating(&sandbox);
    fuzz(&sandbox, "whole", &[input, "--functions=100"]);
    fuzz(&sandbox, "resumed", &[input, "--functions=50", "--jobs=1"]);
    assert_eq!(fuzz(&sandbox, "resumed", &[input, "--functions=100", "--jobs=1"]).status, 1);
    let (whole, resumed) = (state(&sandbox, "whole"), state(&sandbox, "resumed"));
    for field in ["functions", "verdicts", "causes", "opcodes"] {
        assert_eq!(whole[field], resumed[field], "{field}");
    }
    let refuted = |state: Value| state["verdicts"][PASS]["refuted"].as_u64().unwrap();
    let shards = ["1/2", "2/2"].map(|shard| {
        fuzz(&sandbox, &shard[..1], &[input, "--functions=100", "--shard", shard]);
        refuted(state(&sandbox, &shard[..1]))
    });
    assert_eq!(shards[0] + shards[1], refuted(whole));
    fuzz(&sandbox, "whole", &[input, "--seed=1"]).assert_refused("with seed `0`, not `1`");
}

#[test]
fn a_crash_is_kept_apart_and_costs_only_its_function() {
    let sandbox = faulty("case \"$in\" in *variant.7\\(*) kill -SEGV $$;; esac; echo \"$in\" | llc-22 \"$@\"; exit");
    let run = fuzz(&sandbox, "out", &[mutating(&sandbox), "--functions=50"]);
    assert_eq!(run.status, 0, "{run:#?}");
    let state = state(&sandbox, "out");
    assert_eq!(state["verdicts"][PASS]["crash"], 1, "{state:#}");
    assert!(state["verdicts"][PASS]["proved"].as_u64().unwrap() > 0);
    assert_eq!(fs::read_dir(sandbox.path("out/crashes")).unwrap().count(), 1);
    assert!(!sandbox.path("out/miscompiles").exists());
}

#[test]
fn what_cannot_be_fuzzed_is_refused() {
    let sandbox = miscompiling();
    fuzz(&sandbox, "out", &["--pass=no-such-pass"]).assert_refused("llc has no pass no-such-pass");
    fuzz(&sandbox, "out", &["--", "-no-such-flag"]).assert_refused("no-such-flag");
    Run::of(&mut sandbox.mirtv(&["fuzz", "--mtriple=riscv64"])).assert_refused("no generator for riscv64");
    sandbox.write("undefined.mir", sandbox::file(&[sandbox::ADD]));
    fuzz(&sandbox, "out", &["--mutate=undefined.mir"]).assert_refused("llc rejected the input");
    fs::create_dir(sandbox.path("newer")).unwrap();
    sandbox.write("newer/campaign.json", r#"{"version": 2}"#);
    fuzz(&sandbox, "newer", &[]).assert_refused("a newer mirtv wrote this");
}

#[test]
fn a_campaign_resumes_only_with_the_limits_that_it_had() {
    let sandbox = miscompiling();
    let input = mutating(&sandbox);
    fuzz(&sandbox, "out", &[input, "--functions=50"]);
    for (flag, setting) in [("--ignore-flags", "ignore-flags"), ("--budget=1", "budget"), ("--timeout=1", "budget")] {
        fuzz(&sandbox, "out", &[input, flag]).assert_refused(&format!("is of a campaign with {setting} `"));
    }
}

#[test]
fn a_campaign_that_checked_nothing_fails() {
    let sandbox = faulty("echo 'error: no' >&2; exit 1");
    let run = fuzz(&sandbox, "out", &[mutating(&sandbox), "--functions=50"]);
    assert!(run.status == 2 && run.stderr.contains("nothing was checked"), "{run:?}");
}

#[test]
fn a_named_pass_that_changes_nothing_fails_beside_one_that_does() {
    let sandbox = faulty("echo \"$in\" | llc-22 \"$@\"; exit");
    let run = fuzz(&sandbox, "out", &[mutating(&sandbox), "--functions=50", "--pass=funclet-layout"]);
    assert!(run.status == 2 && run.stderr.contains("nothing was checked of funclet-layout:"), "{run:?}");
}

#[test]
fn no_report_overwrites_a_file_of_the_campaign() {
    let sandbox = miscompiling();
    let run = |more: &[&str]| fuzz(&sandbox, "out", &[&[mutating(&sandbox), "--functions=50"], more].concat());
    run(&["--html=out/campaign.json"]).assert_refused("would overwrite");
    run(&["--html=out/page.html"]);
    std::os::unix::fs::symlink("out/campaign.json", sandbox.path("link")).unwrap();
    for output in ["--html=out/campaign.json", "--sarif=link", "--junit=out/summary.txt"] {
        run(&[output]).assert_refused("would overwrite");
    }
    assert_eq!(state(&sandbox, "out")["batches"], 1);
}

#[test]
fn a_campaign_in_which_all_is_unsupported_has_checked_nothing() {
    let sandbox = faulty("echo \"$in\" | llc-22 \"$@\" | sed 's/RET_ReallyLR/NO_SUCH_OPCODE/'; exit");
    let run = fuzz(&sandbox, "out", &["--functions=50", mutating(&sandbox)]);
    assert!(state(&sandbox, "out")["verdicts"][PASS]["unsupported"].is_u64(), "{run:?}");
    run.assert_refused("nothing was checked");
}

#[test]
fn a_campaign_spares_the_file_that_it_mutates() {
    let sandbox = miscompiling();
    let found = fuzz(&sandbox, "first", &["--functions=50", mutating(&sandbox)]).records();
    for file in [format!("{}/before.mir", found[0]["file"].as_str().unwrap()), "summary.txt".into()] {
        let file = format!("out/{file}");
        let _ = fs::remove_dir_all(sandbox.path("out"));
        fs::create_dir_all(sandbox.path(&file).parent().unwrap()).unwrap();
        sandbox.write(&file, sandbox.read("seed.mir"));
        let run = fuzz(&sandbox, "out", &["--functions=50", "--mutate", &file]);
        assert!(run.status == 2 && run.stderr.contains("would overwrite the input"), "{run:?}");
        assert_eq!(sandbox.read(&file), sandbox.read("seed.mir"));
    }
}

#[test]
fn a_campaign_resumes_only_with_the_llc_that_it_had() {
    let sandbox = miscompiling();
    let flags = [mutating(&sandbox), "--functions=50"];
    fuzz(&sandbox, "out", &flags);
    wrap_llc(&sandbox, "");
    fuzz(&sandbox, "out", &flags).assert_refused("is of a campaign with llc `");
}

#[test]
fn a_campaign_runs_the_passes_and_the_architecture_that_were_asked_for() {
    let sandbox = miscompiling();
    fuzz(&sandbox, "out", &["--", "-run-pass=nonesuch"]).assert_refused("named with --pass");
    sandbox.shell("$0 fuzz --llc=llc-22 --mtriple=armv8a --pass=legalizer --functions=4 --batch=4 --out=v8");
    assert!(sandbox.read("v8/campaign.json").contains("-mtriple=armv8a-"));
}

#[test]
fn a_pass_that_changes_only_a_header_or_loses_a_function_fails_a_campaign() {
    for edit in ["/^name:/a exposesReturnsTwice: true", "/^name:/s/$/_lost/"] {
        let sandbox = faulty(&format!("echo \"$in\" | llc-22 \"$@\" | sed '{edit}'; exit"));
        let run = fuzz(&sandbox, "out", &[mutating(&sandbox), "--functions=10"]);
        assert!(run.status != 0 && !run.stdout.contains("\"proved\""), "{edit}: {run:?}");
    }
}
