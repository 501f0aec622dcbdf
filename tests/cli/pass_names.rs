//! What `--pass` names is checked, or the run says that it was not.

use crate::pipeline::{pipeline, sandbox};
use crate::results::report;

#[test]
fn a_numbered_pass_selects_that_run_in_every_command() {
    let sandbox = sandbox();
    let status = |pass| pipeline(&sandbox, &["wrong.ll", "--pass=regbankselect", "--pass", pass], &[]).status;
    assert_eq!(["legalizer,0", "legalizer,1", "legalizer,x"].map(status), [1, 2, 2]);
    let llc =
        |pass| sandbox.shell(&format!("$0 llc --mirtv-llc=llc-22 --mirtv-pass={pass} -global-isel wrong.ll")).status;
    assert_eq!(["legalizer,0", "legalizer,x", ""].map(llc), [1, 2, 2]);
    let reduce = |pass| {
        sandbox.shell(&format!("$0 reduce wrong.ll --llc=llc-22 --interesting --pass={pass} -- -global-isel")).status
    };
    assert_eq!(["legalizer,0", "legalizer,1"].map(reduce), [0, 1]);

    sandbox.shell("llc-22 -global-isel -stop-before=legalizer wrong.ll -o a.mir");
    let twice = |pass| pipeline(&sandbox, &["a.mir", "--pass", pass], &["-run-pass=legalizer,legalizer"]).status;
    assert!(twice("legalizer,0") == 1 && twice("legalizer,1") != 1);
}

#[test]
fn a_pass_that_llc_skips_has_not_run() {
    let (sandbox, arguments) = (sandbox(), ["right.ll", "--pass=legalizer", "--pass=machine-cse"]);
    assert_eq!(pipeline(&sandbox, &arguments, &["-opt-bisect-limit=1000"]).status, 0);
    for flag in ["-opt-bisect-limit=0", "-opt-disable=machine-cse"] {
        let run = pipeline(&sandbox, &arguments, &[flag]);
        assert!(run.status == 2 && run.stderr.contains("nothing was checked of machine-cse"), "{run:?}");
        sandbox.write("shard.jsonl", pipeline(&sandbox, &[&arguments[..], &["--shard=1/1"]].concat(), &[flag]).stdout);
        assert_eq!(report(&sandbox, &["shard.jsonl"]).status, 2);
    }
}

#[test]
fn a_stop_that_changes_which_passes_run_is_not_used() {
    let sandbox = sandbox();
    let function = |name| format!("define i32 @{name}(i32 %a) {{ %b = add i32 %a, 0\nret i32 %b }}\n");
    sandbox.write("a.ll", format!("target triple = \"aarch64\"\n{}{}", function("f"), function("g")));
    let pass = "aarch64-prelegalizer-combiner";
    let said = sandbox.shell("llc-22 -global-isel -opt-bisect-limit=1000 a.ll").stderr;
    let line = said.lines().find(|line| line.ends_with(&format!("{pass} on function (g)"))).unwrap();
    let number: u32 = line.split(['(', ')']).nth(1).unwrap().parse().unwrap();
    let passes_of_g = |limit: u32| {
        let flags = [&format!("-opt-bisect-limit={limit}"), "-opt-bisect-verbose=0"];
        let records = pipeline(&sandbox, &["a.ll", "--pass", pass], &flags).records();
        Vec::from_iter(records.iter().filter(|it| it["function"] == "g").map(|it| it["pass"].clone()))
    };
    assert_eq!(passes_of_g(number), [pass]);
    // The step then reaches to where llc can stop.
    assert!(matches!(&passes_of_g(number - 1)[..], [last] if last != pass));
}

#[test]
fn a_function_of_copies_alone_does_not_make_its_file_look_selected() {
    let sandbox = sandbox();
    sandbox.write(
        "both.ll",
        sandbox.read("wrong.ll").replacen("define", "define i64 @same(i64 %a) { ret i64 %a }\ndefine", 1),
    );
    sandbox.shell("llc-22 -global-isel -stop-after=irtranslator both.ll -o both.mir");
    assert_eq!(pipeline(&sandbox, &["both.mir"], &["-stop-after=instruction-select"]).status, 1);
}
