//! `mirtv llc`, alone and under the real lit and FileCheck.

use std::fs;
use std::process::Command;

use crate::pipeline::{RIGHT, WRONG, sandbox};
use crate::sandbox::Run;

const LLVM: &str = "/usr/lib/llvm-22";

/// As LLVM's own suite finds its tools, which is where `-Dllc=…` takes effect.
const LIT_CONFIG: &str = "import lit.formats, lit.llvm
config.name, config.suffixes, config.test_format = 'suite', ['.ll'], lit.formats.ShTest()
config.llvm_tools_dir = lit_config.params['tools']
config.environment['MIRTV_CACHE_DIR'] = 'cache'
lit.llvm.initialize(lit_config, config)
lit.llvm.llvm_config.add_tool_substitutions(['llc', 'FileCheck', 'not'], [config.llvm_tools_dir])
";

#[test]
fn its_output_and_status_are_llcs_own() {
    let sandbox = sandbox();
    for arguments in
        ["-global-isel right.ll -o -", "-global-isel -stop-after legalizer", "none.ll", "--version", "-no-such-flag"]
    {
        let words: Vec<_> = arguments.split(' ').collect();
        let mut real = Command::new("llc-22");
        real.args(&words).current_dir(sandbox.path(""));
        let ours = sandbox.mirtv(&[&["llc", "--mirtv-llc=llc-22"], &words[..]].concat());
        let [real, ours] =
            [real, ours].map(|mut llc| llc.stdin(fs::File::open(sandbox.path("right.ll")).unwrap()).output().unwrap());
        assert_eq!(real, ours, "{arguments}");
    }
}

#[test]
fn a_refutation_fails_the_run_but_leaves_llcs_output() {
    let sandbox = sandbox();
    let run = Run::of(&mut sandbox.mirtv(&[
        "llc",
        "--mirtv-llc=llc-22",
        "--mirtv-results=results",
        "-global-isel",
        "wrong.ll",
    ]));
    assert!(run.status == 1 && run.stderr.contains("first guilty pass: legalizer, on funnel in wrong.ll"), "{run:?}");
    assert!(fs::read_to_string(sandbox.path("wrong.s")).unwrap().contains("funnel:"));
    let results = fs::read_dir(sandbox.path("results")).unwrap().next().unwrap().unwrap().path();
    assert!(fs::read_to_string(results).unwrap().contains("\"verdict\":\"proved\""));
}

#[test]
fn a_file_on_standard_input_is_named() {
    let sandbox = sandbox();
    let path = sandbox.path("wrong.ll").canonicalize().unwrap();
    let mut llc = sandbox.mirtv(&["llc", "--mirtv-llc=llc-22", "-global-isel", "-stop-after=legalizer"]);
    let run = Run::of(llc.stdin(fs::File::open(&path).unwrap()));
    for excerpt in ["on funnel in", "-o before.mir <"] {
        assert!(run.stderr.contains(&format!("{excerpt} {}\n", path.display())), "{run:?}");
    }
}

#[test]
fn under_lit_only_the_miscompiled_test_changes_its_result() {
    let sandbox = sandbox();
    sandbox.write("lit.cfg", LIT_CONFIG);
    let run_line = "; RUN: llc -global-isel < %s 2>&1 | FileCheck %s --implicit-check-not=mirtv\n";
    sandbox.write("right.ll", format!("{run_line}; CHECK: add w0, w0, w1\n{RIGHT}"));
    sandbox.write("stale.ll", format!("{run_line}; CHECK: sub w0, w0, w1\n{RIGHT}"));
    sandbox.write("wrong.ll", format!("{run_line}; CHECK: funnel:\n{WRONG}"));
    sandbox.write("error.ll", "; RUN: not llc %s -o /dev/null 2>&1 | FileCheck %s\n; CHECK: error:\nnonsense");
    sandbox.write("fatal.ll", format!("; RUN: not llc -stop-after=no-such-pass %s\n{RIGHT}"));
    let failures = |flags: &[String]| {
        let mut lit = Command::new(format!("{LLVM}/bin/lit"));
        lit.arg(format!("-Dtools={LLVM}/bin")).args(flags).arg(sandbox.path(""));
        let run = Run::of(&mut lit);
        assert!(run.stdout.contains("Total Discovered Tests: 5"), "{run:#?}");
        let mut failed: Vec<_> =
            run.stdout.lines().filter_map(|line| Some(line.strip_prefix("FAIL: suite :: ")?[..8].to_owned())).collect();
        failed.sort();
        failed
    };
    assert_eq!(failures(&[]), ["stale.ll"]);
    let stand_in = format!("-Dllc={} llc --mirtv-llc={LLVM}/bin/llc", env!("CARGO_BIN_EXE_mirtv"));
    assert_eq!(failures(&[stand_in]), ["stale.ll", "wrong.ll"]);
}

#[test]
fn a_file_of_flags_a_pipe_and_an_input_that_llc_overwrites_are_checked_too() {
    let sandbox = sandbox();
    sandbox.write("flags", "-global-isel\nwrong.ll");
    sandbox.write("again.ll", WRONG);
    let llc = "$0 llc --mirtv-llc=llc-22";
    for line in [
        format!("{llc} @flags -o -"),
        format!("cat wrong.ll | {llc} -global-isel /dev/fd/3 -o - 3<&0 </dev/null"),
        format!("{llc} -global-isel again.ll -o again.ll"),
    ] {
        let run = sandbox.shell(&line);
        assert!(run.status == 1 && run.stderr.contains("first guilty pass: legalizer"), "{line}: {run:?}");
    }
}

#[test]
fn what_is_checked_is_what_llc_compiled() {
    let sandbox = sandbox();
    sandbox.write("again.ll", WRONG);
    let llc = "$0 llc --mirtv-llc=llc-22";
    for line in [
        format!("{llc} -global-isel /dev/fd/0 -o - < wrong.ll"),
        format!("echo -global-isel | {llc} @/dev/fd/0 wrong.ll -o -"),
        format!("{llc} -global-isel again.ll -o - -pass-remarks-output=again.ll"),
        format!("{llc} -global-isel wrong.ll -o - -print-pipeline-passes"),
        format!("{llc} -global-isel wrong.ll -o - -mattr=+neon -mattr=help"),
        "ln -s /dev/fd/0 link.ll; $0 pipeline --llc=llc-22 right.ll link.ll -- -global-isel < wrong.ll".into(),
    ] {
        let run = sandbox.shell(&line);
        assert!(run.status == 1 && format!("{run:?}").contains("first guilty pass: legalizer"), "{line}: {run:?}");
    }
    for flags in ["-mcpu=help", "-mattr=help", "--help", "-passes=machine-cse -print-pipeline-passes -x=mir"] {
        assert_eq!(sandbox.shell(&format!("{llc} -mtriple=aarch64 {flags} < /dev/null")).status, 0, "{flags}");
    }
}
