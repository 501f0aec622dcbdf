//! A run that checked nothing, or not all that it was to, fails and says why.

use crate::pipeline::{RIGHT, pipeline, sandbox, wrap_llc};
use crate::results::report;
use crate::sandbox::{COMMUTED, Run, Sandbox};

#[test]
fn a_run_with_nothing_to_check_fails_in_every_report() {
    let sandbox = sandbox();
    sandbox.write("empty.ll", "");
    let flags = ["--allow-unproved", "--junit=junit.xml", "--sarif=log.sarif", "--html=page.html"];
    pipeline(&sandbox, &[&["empty.ll"], &flags[..]].concat(), &[]).assert_refused("nothing was checked");
    assert!(sandbox.read("junit.xml").contains("errors=\"1\"") && sandbox.read("page.html").contains("The run fails"));
    assert!(sandbox.read("log.sarif").contains("\"executionSuccessful\": false"));
    pipeline(&sandbox, &["right.ll"], &["-stop-before=irtranslator"]).assert_refused("nothing was checked");
    assert_eq!(pipeline(&sandbox, &["empty.ll", "--shard=1/1"], &[]).status, 2);
    sandbox.write("bad.ll", "define");
    assert_eq!(pipeline(&sandbox, &["bad.ll", "--baseline=known", "--update-baseline"], &[]).status, 2);
}

#[test]
fn a_program_that_does_not_speak_as_llc_does_is_refused() {
    let sandbox = sandbox();
    wrap_llc(&sandbox, "exec 2>&1");
    pipeline(&sandbox, &["wrong.ll"], &[]).assert_refused("did not list its passes on standard error");
    let run = Run::of(&mut sandbox.mirtv(&["llc", "--mirtv-llc=./llc", "right.ll"]));
    run.assert_refused("did not list its passes");
    assert_eq!(Run::of(&mut sandbox.mirtv(&["pipeline", "wrong.ll", "--llc=opt-22"])).status, 2);
}

#[test]
fn a_pass_that_does_not_exist_or_never_runs_fails_shards_and_the_stand_in() {
    let sandbox = sandbox();
    sandbox.write("other.ll", RIGHT);
    let merged = |pass| {
        for shard in ["1", "2"] {
            let arguments = ["right.ll", "other.ll", "--pass=legalizer", pass, &format!("--shard={shard}/2")];
            sandbox.write(&format!("{shard}.jsonl"), pipeline(&sandbox, &arguments, &[]).stdout);
        }
        report(&sandbox, &["1.jsonl", "2.jsonl"])
    };
    assert_eq!(merged("--pass=regbankselect").status, 0);
    assert_eq!(merged("--pass=regbankselct").status, 2);
    let run = merged("--pass=arm-pseudo");
    assert!(run.status == 2 && run.stderr.contains("llc ran no machine pass named arm-pseudo"), "{run:?}");

    let llc = |pass| Run::of(&mut sandbox.mirtv(&["llc", "--mirtv-llc=llc-22", pass, "right.ll"]));
    llc("--mirtv-pass=legaliser").assert_refused("llc has no machine pass named legaliser");
    assert_eq!(llc("--mirtv-pass=arm-pseudo").status, 0);
}

#[test]
fn results_that_lack_some_of_their_run_are_refused_and_stay_so() {
    let sandbox = Sandbox::with_outputs(&[COMMUTED; 3]);
    let whole = sandbox.json(&[]).stdout;
    let lines: Vec<_> = whole.split_inclusive('\n').collect();
    sandbox.write("whole.jsonl", &whole);
    for (text, cause) in [
        (lines[..2].concat(), "part.jsonl:1: the run is cut off after 2 of its records"),
        (lines[1..].concat(), "part.jsonl:2: the run wrote 3 records, and 2 are here"),
        (lines[0].to_owned() + &whole, "the run wrote 3 records, and 4 are here"),
        (String::new(), "part.jsonl is empty"),
    ] {
        sandbox.write("part.jsonl", text);
        report(&sandbox, &["whole.jsonl", "part.jsonl"]).assert_refused(cause);
        let partial = report(&sandbox, &["whole.jsonl", "part.jsonl", "--partial", "--format=json"]);
        assert_eq!(partial.status, 0);
        sandbox.write("again.jsonl", partial.stdout);
        report(&sandbox, &["again.jsonl"]).assert_refused("cut off");
    }
}

#[test]
fn a_stand_in_that_was_killed_leaves_a_trace_of_that() {
    let sandbox = sandbox();
    let llc = |input| sandbox.mirtv(&["llc", "--mirtv-llc=./llc", "--mirtv-results=results", input]).output().unwrap();
    wrap_llc(&sandbox, "case \"$*\" in *wrong.ll*debug-pass*) kill -KILL $PPID; exit;; esac");
    llc("right.ll");
    assert_eq!(report(&sandbox, &["results", "--allow-unproved"]).status, 0);
    llc("wrong.ll");
    report(&sandbox, &["results", "--allow-unproved"]).assert_refused("is of a run that did not come to its end");
}

#[test]
fn a_stand_in_with_no_record_still_shows_that_coverage_is_lost() {
    let sandbox = sandbox();
    sandbox.shell("llc-22 -global-isel -stop-after=legalizer right.ll -o a.mir; cp a.mir b.mir");
    let llc = |folder: &str, pass: &str, input: &str| {
        sandbox.shell(&format!("$0 llc --mirtv-llc=llc-22 --mirtv-results={folder} -run-pass={pass} {input} -o -"))
    };
    for (folder, second) in [("old", "regbankselect"), ("new", "none")] {
        llc(folder, "regbankselect", "a.mir");
        llc(folder, second, "b.mir");
    }
    assert_eq!(sandbox.shell("$0 report old --baseline b.json --update-baseline").status, 0);
    let run = sandbox.shell("$0 report new --baseline b.json");
    assert!(run.status == 2 && format!("{run:?}").contains("regbankselect on b.mir"), "{run:?}");
}

#[test]
fn a_function_that_newly_falls_back_fails_the_gate() {
    let sandbox = sandbox();
    let run = |body: &str, options: &str| {
        let functions = format!(
            "define i8 @f(i8 %a) {{ %b = add i8 %a, 1\nret i8 %b }}\ndefine void @g(ptr %p) {{ {body}\nret void }}"
        );
        sandbox.write("a.ll", format!("target triple = \"aarch64\"\n{functions}"));
        let flags = "-global-isel -global-isel-abort=0 -mattr=+sve -stop-after=legalizer";
        sandbox.shell(&format!("$0 pipeline a.ll --llc=llc-22 {options} -- {flags}")).status
    };
    let scalable = "%v = load volatile <vscale x 4 x i32>, ptr %p";
    assert_eq!(run("", "--baseline b.json --update-baseline"), 0);
    assert_eq!([run(scalable, "--baseline b.json"), run(scalable, "--pass legalizer")], [3, 3]);
}

#[test]
fn only_an_end_that_llc_came_to_by_itself_is_a_finding() {
    let sandbox = sandbox();
    let accept = |end: &str| {
        wrap_llc(&sandbox, &format!("case \"$*\" in *wrong.ll*) {end};; esac"));
        pipeline(&sandbox, &["right.ll", "wrong.ll", "--pass=legalizer", "--baseline=known", "--update-baseline"], &[])
    };
    for end in ["exit 1", "exit 124", "ulimit -c 0; kill -XCPU $$", "exit 137"] {
        assert_eq!(accept(end).status, 2, "{end}");
        assert!(!sandbox.path("known").exists() || !sandbox.read("known").contains("\"error\""), "{end}");
    }
    for input in ["right.ll", "wrong.ll"] {
        sandbox.shell(&format!("$0 llc --mirtv-llc=./llc --mirtv-results=results {input}"));
    }
    report(&sandbox, &["results", "--allow-unproved"]).assert_refused("did not come to its end");
    assert_eq!(accept("exit 139").status, 0);
    assert!(sandbox.read("known").contains("\"kind\":\"crash\""));
}

#[test]
fn an_llc_with_no_default_target_still_tells_which_passes_it_has() {
    let sandbox = sandbox();
    wrap_llc(&sandbox, r#"case "$*" in *stop-before*|*-passes=*) set -- -mtriple=unknown "$@";; esac"#);
    let llc = Run::of(&mut sandbox.mirtv(&["llc", "--mirtv-llc=./llc", "--mirtv-pass=legaliser", "right.ll"]));
    llc.assert_refused("llc has no machine pass named legaliser");
}

#[test]
fn a_mistyped_target_does_not_pass_as_unproved() {
    let sandbox = Sandbox::with_outputs(&[COMMUTED]);
    assert_eq!(sandbox.json(&["--mtriple=aarch46"]).status, 3);
    let run = sandbox.json(&["--mtriple=aarch46", "--allow-unproved"]);
    assert!(run.status == 2 && run.stderr.contains("does not have the target"), "{run:?}");
}

#[test]
fn a_run_that_failed_is_no_partial_result() {
    let sandbox = sandbox();
    let run = pipeline(&sandbox, &["right.ll", "--pass=legalizer", "--pass=arm-pseudo"], &[]);
    sandbox.write("failed.jsonl", run.stdout);
    report(&sandbox, &["failed.jsonl", "--partial"]).assert_refused("llc ran no machine pass named arm-pseudo");
}

#[test]
fn a_whole_compile_for_a_foreign_target_does_not_pass_as_unproved() {
    let sandbox = sandbox();
    sandbox.write("plain.ll", "define i32 @f(i32 %a, i32 %b) {\n%c = add i32 %a, %b\nret i32 %c\n}\n");
    let status = |triple| {
        sandbox.shell(&format!("$0 pipeline plain.ll --llc=llc-22 --allow-unproved --mtriple={triple}")).status
    };
    assert_eq!(["aarch64", "x86_64", "aarch64_be"].map(status), [0, 2, 2]);
}

#[test]
fn an_empty_result_is_refused_beside_new_ones_whatever_its_name() {
    let sandbox = Sandbox::with_outputs(&[COMMUTED]);
    sandbox.write("run-arm.jsonl", sandbox.json(&[]).stdout);
    sandbox.write("run-amdgpu.jsonl", "");
    report(&sandbox, &["run-arm.jsonl", "run-amdgpu.jsonl"]).assert_refused("run-amdgpu.jsonl is empty");
    sandbox.write("shard.jsonl", sandbox.json(&["--shard=1/1"]).stdout);
    report(&sandbox, &["shard.jsonl", "run-amdgpu.jsonl"]).assert_refused("run-amdgpu.jsonl is empty");
}

#[test]
fn a_mistyped_flag_of_the_stand_in_leaves_a_trace() {
    let sandbox = sandbox();
    assert_eq!(sandbox.shell("$0 llc --mirtv-results=results --mirtv-timeot=1 right.ll").status, 2);
    report(&sandbox, &["results"]).assert_refused("did not come to its end");
}

#[test]
fn allocated_code_is_checked_without_optimisation_too() {
    let sandbox = sandbox();
    sandbox.write("late.mir", include_str!("../../findings/arm-cmpxchg-clobbers-flags.mir"));
    let run = |flags| {
        sandbox.shell(&format!("$0 pipeline late.mir --llc=llc-22 --mtriple=armv7-linux-gnueabihf -- -O0 {flags}"))
    };
    assert_eq!(run("").status, 1);
    for flags in [
        "-start-after=virtregrewriter",
        "-start-after=regallocfast,1",
        "-start-before=virtregrewriter -stop-after=virtregrewriter",
    ] {
        run(flags).assert_refused("has no such pass with these flags");
    }
}

/// A default compile of two functions, by an llc whose Machine IR goes through `sed` from the selector's on.
fn compile_with_edit(script: &str) -> Run {
    let sandbox = sandbox();
    let function =
        |name: &str| format!("define i32 @{name}(i32 %a, i32 %b) {{\n  %r = sub i32 %a, %b\n  ret i32 %r\n}}\n");
    sandbox
        .write("two.ll", format!("target triple = \"aarch64\"\n@v = global i32 5\n{}{}", function("f"), function("g")));
    sandbox.write("edit.sed", script);
    let edit = "*-stop-before=aarch64-isel*) ;; *-stop-*) llc-22 \"$@\" | sed -f edit.sed; exit;;";
    wrap_llc(&sandbox, &format!("case \"$*\" in {edit} esac"));
    Run::of(&mut sandbox.mirtv(&["pipeline", "--format=json", "--llc=./llc", "two.ll"]))
}

#[test]
fn a_selector_answers_for_what_it_does_to_the_module() {
    assert_eq!(compile_with_edit("").status, 0);
    for (script, status, reason) in [
        ("/^name: *g$/,/^\\.\\.\\.$/{s/^name: *g$/name: h/}", 3, "makes or removes the function"),
        ("s/= sub i32/= add i32/; s/SUBW/ADDW/", 1, "the returned value differs"),
        ("s/global i32 5/global i32 9/", 3, "a change of global.definition"),
        ("s/^  @v = /  module asm \"udf 0\"\\n&/", 3, "a change of module.asm"),
    ] {
        let run = compile_with_edit(script);
        assert!(run.status == status && run.stdout.contains(reason), "{script}: {run:?}");
    }
}
