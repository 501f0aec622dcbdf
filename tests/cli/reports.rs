//! What is printed, for people and for programs.

use std::io;

use serde_json::Value;

use crate::sandbox::*;

fn number(text: &Value) -> u32 {
    u64::from_str_radix(text.as_str().unwrap().strip_prefix("0x").unwrap(), 16).unwrap() as u32
}

#[test]
fn a_json_counterexample_adds_up() {
    let record = Sandbox::with_outputs(&[WRONG]).json(&[]).records().remove(0);
    assert_eq!((&record["version"], &record["kind"]), (&1.into(), &"value".into()));
    assert!(record["seconds"].is_f64() && record["reason"].is_string() && record["timings"].is_null(), "{record}");

    let example = &record["counterexample"];
    let input = |register: &str| {
        let inputs = example["inputs"].as_array().unwrap();
        let found = inputs.iter().find(|input| input["name"].as_str().unwrap().ends_with(register));
        found.map_or(0, |input| number(&input["value"]))
    };
    assert_eq!(number(&example["difference"]["expected"]), input("0").wrapping_add(input("1")));
    assert_eq!(number(&example["difference"]["actual"]), input("0").wrapping_sub(input("1")));
    assert_eq!(example["before"]["file"], "before.mir");
    assert_eq!(example["before"]["line"], FIRST_LINE);
    assert_eq!(example["before"]["instruction"], ADD);
}

#[test]
fn a_human_report_shows_both_instructions_and_a_summary() {
    let run = Sandbox::with_outputs(&[WRONG, COMMUTED, UNREADABLE]).human(&[]);
    for excerpt in [
        "refuted  f0  (value)  ",
        "\n  with $",
        &format!("\n  before.mir:10  {ADD}    0x"),
        &format!("\n  after.mir:10   {WRONG}    0x"),
        ": expected 0x",
        "\nproved   f1\n",
        "\nerror    f2  after.mir:30:",
        "\n3 functions in ",
        ": 1 proved, 1 refuted, 1 error\n",
    ] {
        assert!(run.stdout.contains(excerpt), "no {excerpt:?} in\n{}", run.stdout);
    }
}

#[test]
fn a_vacuous_proof_carries_a_warning() {
    let by_zero = "%3:_(s32) = G_CONSTANT i32 0\n    %2:_(s32) = G_UDIV %0, %3";
    let sandbox = Sandbox::new(file(&[by_zero, ADD]), file(&[ADD, ADD]));
    assert_eq!(sandbox.json(&[]).column("vacuous"), [true.into(), Value::Null]);
    let run = sandbox.human(&[]);
    assert!(run.stdout.contains("warning:") && run.stdout.contains("2 proved (1 vacuous)"), "{run:?}");
    assert_eq!(run.status, 0);
}

#[test]
fn colour_is_off_in_a_pipe_unless_asked_for() {
    let sandbox = Sandbox::with_outputs(&[WRONG]);
    assert!(!sandbox.human(&[]).stdout.contains('\x1b'));
    assert!(sandbox.human(&["--color", "always"]).stdout.contains("\x1b[31m"));
    assert!(!sandbox.json(&["--color", "always"]).stdout.contains('\x1b'));
}

#[test]
fn escapes_in_the_input_do_not_reach_the_terminal() {
    let sandbox = Sandbox::with_outputs(&[&format!("{WRONG} ; \x1b[2J")]);
    let report = sandbox.human(&["--color", "always"]).stdout;
    assert!(report.contains(r"; \u{1b}[2J") && !report.contains("\x1b[2J"), "{report:?}");
    sandbox.human(&["--color", "always", "--function", "\x1b[2J"]).assert_refused(r"\u{1b}[2J");
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let sandbox = Sandbox::with_outputs(&[COMMUTED; 8]);
    for format in ["human", "json"] {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        let run = Run::of(sandbox.verify(&["--format", format]).stdout(writer));
        assert_eq!((run.status, run.stderr.as_str()), (141, ""));
    }
}

#[test]
fn the_version_names_the_solver() {
    let run = Run::of(&mut Sandbox::with_outputs(&[]).mirtv(&["--version"]));
    assert!(run.stdout.contains("Z3") && run.stdout.contains(&mirtv_verifier::solver_version()), "{run:?}");
}

#[test]
fn opcodes_says_how_each_model_is_checked() {
    let sandbox = Sandbox::with_outputs(&[COMMUTED]);
    let records = Run::of(&mut sandbox.mirtv(&["opcodes", "aarch64", "--format=json"])).records();
    let check =
        |opcode: &str| records.iter().find(|record| record["opcode"] == opcode).map(|record| record["check"].clone());
    assert_eq!(
        ["ADDWri", "G_ADD", "COPY"].map(check),
        ["qemu", "selectiondag", "none"].map(|check| Some(check.into()))
    );
    assert!(records.iter().all(|record| record["architecture"] == "aarch64"));
    let records = Run::of(&mut sandbox.mirtv(&["opcodes", "amdgcn", "--format=json"])).records();
    for (opcode, check) in [("V_ADD_U32_e64", "pseudocode"), ("V_RCP_F32_e64", "none"), ("G_FCMP", "none")] {
        assert!(records.iter().any(|record| record["opcode"] == opcode && record["check"] == check), "{opcode}");
    }
    Run::of(&mut sandbox.mirtv(&["opcodes", "vax"])).assert_refused("no architecture");
}
