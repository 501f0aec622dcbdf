//! The cache saves time and never changes a verdict.

use std::path::PathBuf;
use std::{fs, thread};

use walkdir::WalkDir;

use crate::sandbox::*;

fn hits(run: &Run) -> Vec<bool> {
    run.column("cached").iter().map(|cached| *cached == true).collect()
}

fn entries(sandbox: &Sandbox) -> Vec<PathBuf> {
    let paths = WalkDir::new(sandbox.path("cache")).into_iter().flatten().map(walkdir::DirEntry::into_path);
    paths.filter(|path| path.is_file()).collect()
}

#[test]
fn settled_verdicts_are_reused() {
    let sandbox = Sandbox::with_outputs(&[COMMUTED, WRONG, UNMODELLED, UNREADABLE]);
    let (first, second) = (sandbox.json(&[]), sandbox.json(&[]));
    assert_eq!(hits(&first), [false; 4]);
    assert_eq!(hits(&second), [true, true, true, false]);
    for field in ["verdict", "kind", "reason", "counterexample"] {
        assert_eq!(first.column(field), second.column(field));
    }
}

#[test]
fn no_cache_neither_writes_nor_reads() {
    let sandbox = Sandbox::with_outputs(&[COMMUTED]);
    sandbox.json(&["--no-cache"]);
    assert!(entries(&sandbox).is_empty());
    sandbox.json(&[]);
    assert_eq!(hits(&sandbox.json(&["--no-cache"])), [false]);
}

#[test]
fn a_change_to_a_function_or_a_module_is_a_miss() {
    for name in ["before.mir", "after.mir"] {
        let sandbox = Sandbox::with_outputs(&[ADD, ADD]);
        sandbox.json(&[]);
        sandbox.write(name, file(&[ADD, WRONG]));
        let run = sandbox.json(&[]);
        assert_eq!(hits(&run), [true, false]);
        assert_eq!(run.column("verdict"), ["proved", "refuted"]);
        sandbox.write(name, file(&[ADD, ADD]).replace("  target", "  @g = global i8 0\n  target"));
        assert_eq!(hits(&sandbox.json(&[])), [false, false]);
    }
}

#[test]
fn a_change_of_options_is_a_miss() {
    let sandbox = Sandbox::with_outputs(&[COMMUTED]);
    sandbox.json(&[]);
    for flag in [
        "--ignore-flags",
        "--mtriple=arm64",
        "--mcpu=cortex-a53",
        "--mattr=+lse",
        "--timeout=20",
        "--budget=10000",
        "--budget=9999",
    ] {
        assert_eq!(hits(&sandbox.json(&[flag])), [false], "{flag}");
    }
}

#[test]
fn a_moved_refutation_shows_its_new_place() {
    let sandbox = Sandbox::with_outputs(&[WRONG]);
    sandbox.json(&[]);
    sandbox.write("moved.mir", [module("aarch64"), function("g", ADD), function("f0", WRONG)].concat());
    let run = Run::of(&mut sandbox.mirtv(&["verify", "before.mir", "moved.mir", "--format=json"]));
    assert_eq!(hits(&run), [true]);
    let example = &run.records()[0]["counterexample"];
    assert_eq!(example["before"]["line"], FIRST_LINE);
    assert_eq!(example["after"]["line"], FIRST_LINE + FUNCTION_LINES);
    assert_eq!(example["after"]["file"], "moved.mir");
}

#[test]
fn a_damaged_entry_is_a_miss_and_is_replaced() {
    let other = Sandbox::with_outputs(&[COMMUTED]);
    other.json(&[]);
    let proof_of_another_pair = fs::read_to_string(&entries(&other)[0]).unwrap();

    let sandbox = Sandbox::with_outputs(&[WRONG]);
    sandbox.json(&[]);
    let path = entries(&sandbox).remove(0);
    let entry = fs::read_to_string(&path).unwrap();
    for damaged in ["", &entry[..entry.len() / 2], &entry.replace("refuted", "proved"), &proof_of_another_pair] {
        fs::write(&path, damaged).unwrap();
        let run = sandbox.json(&[]);
        assert_eq!((hits(&run), run.status), (vec![false], 1), "{damaged}");
        assert_eq!(hits(&sandbox.json(&[])), [true]);
    }
}

#[test]
fn an_unwritable_cache_fails_nothing() {
    let sandbox = Sandbox::with_outputs(&[COMMUTED]);
    sandbox.write("cache", "a file where the folder should be");
    let run = sandbox.json(&[]);
    assert_eq!((run.status, run.stderr.as_str()), (0, ""));
}

#[test]
fn concurrent_runs_share_one_cache() {
    let sandbox = Sandbox::with_outputs(&[COMMUTED, WRONG].repeat(10));
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(sandbox.json(&[]).column("verdict"), ["proved", "refuted"].repeat(10)));
        }
    });
    assert_eq!(entries(&sandbox).len(), 20);
    assert_eq!(hits(&sandbox.json(&[])), [true; 20]);
}

#[test]
fn the_cache_keeps_within_its_limit_and_keeps_something() {
    let sandbox = Sandbox::with_outputs(&[COMMUTED; 1200]);
    let run = |limit| Run::of(sandbox.verify(&["--jobs=1"]).env("MIRTV_CACHE_MEGABYTES", limit));
    assert_eq!(run("1").status, 0);
    assert!((200..=256).contains(&entries(&sandbox).len()), "{}", entries(&sandbox).len());
    run("1 GB").assert_refused("MIRTV_CACHE_MEGABYTES is no whole number");
}
