//! Inputs are read however they were saved and never overwritten, and outputs go where their names lead.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::pipeline::{self, only};
use crate::results::report;
use crate::sandbox::*;

#[test]
fn no_output_overwrites_an_input_or_another_output() {
    let sandbox = Sandbox::with_outputs(&[WRONG]);
    let before = sandbox.read("before.mir");
    symlink("before.mir", sandbox.path("link")).unwrap();
    fs::hard_link(sandbox.path("before.mir"), sandbox.path("hard")).unwrap();
    sandbox.write("run.jsonl", sandbox.json(&[]).stdout);
    sandbox.write("flags", "-O1");
    crate::pipeline::wrap_llc(&sandbox, "");
    for line in [
        "verify before.mir after.mir --html ./before.mir",
        "verify before.mir after.mir --junit link",
        "verify before.mir after.mir --sarif hard",
        "compile before.mir --passes legalize -o link",
        "reduce before.mir -o before.mir",
        "pipeline . --html before.mir",
        "pipeline - --html before.mir < before.mir",
        "report . --html run.jsonl",
        "pipeline before.mir --llc llc-22 --junit flags -- @flags",
        "pipeline before.mir --llc ./llc --junit llc",
    ] {
        sandbox.shell(&format!("$0 {line}")).assert_refused("that would overwrite the input");
    }
    sandbox.human(&["--html=new", "--baseline=./new", "--update-baseline"]).assert_refused("given for two outputs");
    assert_eq!(sandbox.read("before.mir"), before);
}

#[test]
fn a_printed_command_works_for_any_name_and_spares_the_input() {
    let sandbox = pipeline::sandbox();
    for name in ["before.mir", "cafe\u{301} हिंदी.mir", "tab\tand\nline.mir"] {
        sandbox.shell("llc-22 -global-isel -stop-before=legalizer wrong.ll -o made");
        let text = format!("# notes\n{}", sandbox.read("made"));
        sandbox.write(name, &text);
        let run = Run::of(&mut sandbox.mirtv(&["pipeline", "--llc=llc-22", name, "--", "-run-pass=legalizer"]));
        let commands: Vec<_> = run.stdout.lines().filter(|line| line.starts_with("  llc-22")).collect();
        assert_eq!(commands.iter().map(|line| sandbox.shell(line).status).collect::<Vec<_>>(), [0, 0], "{run:?}");
        let outputs: Vec<_> = commands.iter().map(|line| line.rsplit(' ').next().unwrap()).collect();
        assert_eq!(Run::of(sandbox.mirtv(&["verify"]).args(outputs)).status, 1);
        assert_eq!(sandbox.read(name), text);
    }
}

#[test]
fn an_output_that_is_a_link_is_written_through() {
    let sandbox = Sandbox::with_outputs(&[WRONG]);
    fs::create_dir(sandbox.path("in")).unwrap();
    sandbox.write("in/old", "");
    sandbox.write("twin", "");
    fs::hard_link(sandbox.path("twin"), sandbox.path("hard")).unwrap();
    for (target, link) in [("old", "in/near"), ("in/near", "far"), ("in/new", "loose"), ("/proc/self/fd/1", "stream")] {
        symlink(target, sandbox.path(link)).unwrap();
    }
    sandbox.shell("$0 verify before.mir after.mir --baseline far --update-baseline --html loose --sarif hard --junit stream > out");
    assert!(["far", "in/near", "loose", "stream"].iter().all(|link| sandbox.path(link).is_symlink()));
    for (file, excerpt) in [("in/old", "refuted"), ("in/new", "DOCTYPE"), ("twin", "ruleId"), ("out", "<testsuites")] {
        assert!(sandbox.read(file).contains(excerpt), "{file}");
    }
    assert!(sandbox.read("out").starts_with("refuted  f0"));
}

#[test]
fn a_file_gives_the_same_result_however_it_was_saved() {
    let sandbox = Sandbox::with_outputs(&[WRONG]);
    let results = sandbox.json(&["--baseline=known", "--update-baseline"]).stdout;
    let (after, known) = (sandbox.read("after.mir"), sandbox.read("known"));
    let marked = |text: &str| format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"));
    let wide = |text: &str| marked(text).encode_utf16().flat_map(u16::to_le_bytes).collect();
    for save in [&(|text: &str| marked(text).into_bytes()) as &dyn Fn(&str) -> Vec<u8>, &wide] {
        for (name, text) in [("after.mir", &after), ("known", &known), ("run.jsonl", &results)] {
            sandbox.write(name, save(text));
        }
        let runs = [sandbox.human(&[]), sandbox.human(&["--baseline=known"]), report(&sandbox, &["run.jsonl"])];
        assert_eq!(runs.map(|run| run.status), [1, 0, 1]);
    }
    sandbox.write("after.mir", [b"# caf\xe9\n", after.as_bytes()].concat());
    assert_eq!(sandbox.human(&[]).status, 1);
}

#[test]
fn two_names_that_cannot_be_decoded_do_not_become_one() {
    let calling = |byte: u8| {
        file(&["%2:_(s32) = OP &\"?\""]).bytes().map(move |it| if it == b'?' { byte } else { it }).collect::<Vec<_>>()
    };
    let run = Sandbox::new(calling(0xe8), calling(0xe9)).json(&[]);
    assert_eq!(only(&run, "verdict", json!("error"))["location"]["line"], FIRST_LINE);
}

#[test]
fn an_editors_lock_does_not_stop_a_folder_and_a_lost_input_does() {
    let sandbox = pipeline::sandbox();
    fs::create_dir(sandbox.path("in")).unwrap();
    sandbox.write("in/f.ll", pipeline::WRONG);
    for link in ["in/.#f.ll", "in/notes.txt"] {
        symlink("nowhere", sandbox.path(link)).unwrap();
    }
    assert_eq!(pipeline::pipeline(&sandbox, &["in", "--pass=legalizer"], &[]).status, 1);
    symlink("nowhere", sandbox.path("in/lost.ll")).unwrap();
    pipeline::pipeline(&sandbox, &["in"], &[]).assert_refused("in/lost.ll");
}
