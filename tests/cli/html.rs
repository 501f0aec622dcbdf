//! `--html`, and the page as Chromium reads it.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::results::report;
use crate::sandbox::*;

const HOSTILE: &str = "</title></style>\"'><img src=x onerror=alert(1)><script>alert(2)</script>&lt;\u{202e}";

fn page(sandbox: &Sandbox) -> String {
    fs::read_to_string(sandbox.path("page.html")).unwrap()
}

/// The page for these stored records.
fn page_of(sandbox: &Sandbox, records: &[Value]) -> String {
    sandbox.write("run.jsonl", records.iter().map(|record| format!("{record}\n")).collect::<String>());
    let run = report(sandbox, &["run.jsonl", "--html=page.html"]);
    assert!(run.stderr.is_empty(), "{run:?}");
    page(sandbox)
}

/// The document as the browser has built it, and whether the page's policy blocked anything.
fn browse(sandbox: &Sandbox) -> (String, bool) {
    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
        --disable-component-update --disable-sync --enable-logging=stderr --user-data-dir=browser --dump-dom";
    let mut chromium = Command::new("chromium");
    chromium.args(flags.split(' ')).args(nix::unistd::geteuid().is_root().then_some("--no-sandbox"));
    let run = Run::of(chromium.arg(sandbox.path("page.html")).current_dir(sandbox.path("")));
    assert!(run.stdout.contains("<h1>"), "{run:#?}");
    (run.stdout, run.stderr.contains("Content Security Policy"))
}

/// The text of each line of code that has this class.
fn lines(page: &str, class: &str) -> Vec<String> {
    let rows = page.split("<div class=\"line").skip(1).filter_map(|row| row.split_once("</div>")?.0.split_once('>'));
    let text = |row: &str| {
        let words = row.split('<').filter_map(|part| part.split_once('>')).flat_map(|part| part.1.split_whitespace());
        words.collect::<Vec<_>>().join(" ")
    };
    rows.filter(|row| row.0.contains(class)).map(|row| text(row.1)).collect()
}

#[test]
fn a_pipelines_page_has_its_passes_its_bodies_and_its_commands() {
    let sandbox = crate::pipeline::sandbox();
    let arguments = "pipeline wrong.ll --llc=llc-22 --html=page.html -- -global-isel -stop-after=regbankselect";
    assert_eq!(Run::of(&mut sandbox.mirtv(&arguments.split(' ').collect::<Vec<_>>())).status, 1);
    let (document, is_blocked) = browse(&sandbox);
    assert!(!is_blocked, "the policy does not allow the style sheet");
    for excerpt in [
        "<th class=\"name\">legalizer</th><td class=\"proved\">1</td><td class=\"refuted\">1</td>",
        "<h1>1 of 2 functions are whole; 1 of ",
        "llc's passes from LLVM IR to LLVM IR lie outside what is checked",
        "<span class=\"pass\">legalizer</span> <span class=\"refuted\">refuted</span></li>",
        "href=\"#refutation-1\"",
        "id=\"refutation-1\"",
        "-stop-before=legalizer -o before.mir\n",
        "\nmirtv verify before.mir after.mir --function=funnel\n",
    ] {
        assert!(document.contains(excerpt), "no {excerpt} in {document}");
    }
    let marked = lines(&document, "marked");
    assert!(marked[0].contains("G_FSHR") && marked[1].ends_with("poison first difference"), "{marked:?}");
}

#[test]
fn text_from_the_input_stays_text_and_no_script_would_run() {
    fn poison(value: &mut Value) {
        match value {
            Value::String(text) => *text = HOSTILE.into(),
            Value::Array(all) => all.iter_mut().for_each(poison),
            Value::Object(all) => all.iter_mut().filter(|field| field.0 != "verdict").for_each(|field| poison(field.1)),
            _ => {}
        }
    }
    let sandbox = Sandbox::with_outputs(&[WRONG, UNMODELLED, UNREADABLE]);
    let mut records = sandbox.json(&[]).records();
    records[0]["counterexample"]["notes"] = json!([""]);
    for record in &mut records {
        ["file", "pass", "rule", "types"].into_iter().for_each(|field| record[field] = json!(""));
        record["reproduce"] = json!([""]);
        poison(record);
    }
    let planted = "<script>document.body.remove()</script>";
    sandbox.write("page.html", page_of(&sandbox, &records) + planted);
    let (document, is_blocked) = browse(&sandbox);
    assert!(is_blocked && document.matches("<script").count() == 1, "{document}");
    assert!(!document.contains("<img") && !document.contains('\u{202e}'), "{document}");
    assert!(document.contains(r"&lt;script&gt;alert(2)&lt;/script&gt;&amp;lt;\u{202e}"), "{document}");
}

#[test]
fn the_values_in_a_loop_are_those_of_the_iteration_that_goes_wrong() {
    let counting = |last: u32| {
        let code = format!(
            "%2:_(s32) = G_CONSTANT i32 1
    %3:_(s32) = G_CONSTANT i32 {last}
  bb.1:
    %4:_(s32) = G_PHI %2, %bb.0, %5, %bb.1
    %5:_(s32) = G_ADD %4, %2
    %6:_(s1) = G_ICMP intpred(ult), %5, %3
    G_BRCOND %6, %bb.1
  bb.2:"
        );
        file(&[&code]).replace("$w0 = COPY %2", "$w0 = COPY %5")
    };
    let sandbox = Sandbox::new(counting(4), counting(6));
    let run = sandbox.json(&["--html=page.html"]);
    let rows = lines(&page(&sandbox), "");
    let sums: Vec<_> = rows.iter().filter(|row| row.contains("G_ADD")).collect();
    assert_eq!(sums, ["14 %5:_(s32) = G_ADD %4, %2 0x00000004 execution 3"; 2], "{run:?}");
}

#[test]
fn results_with_no_bodies_show_the_two_instructions() {
    let sandbox = Sandbox::with_outputs(&[WRONG]);
    let mut records = sandbox.json(&[]).records();
    records[0]["counterexample"].as_object_mut().unwrap().remove("bodies").unwrap();
    let rows = lines(&page_of(&sandbox, &records), "");
    assert!(rows.len() == 2 && rows[0].contains(ADD) && rows[1].contains(WRONG), "{rows:?}");
}

#[test]
fn a_long_run_keeps_every_marked_line_and_puts_the_commonest_reason_first() {
    let padded = |last| (3..1000).map(|n| format!("%{n}:_(s32) = COPY %0\n    ")).collect::<String>() + last;
    let sandbox = Sandbox::new(file(&[&padded(ADD)]), file(&[&padded(WRONG)]));
    let mut records = vec![sandbox.json(&[]).records().remove(0); 40];
    let unknown = |reason| json!({"function": "f", "verdict": "unknown", "reason": reason, "seconds": 0, "version": 1});
    records.extend(["a rare one", "a usual one", "a usual one"].map(unknown));
    let page = page_of(&sandbox, &records);
    assert_eq!(lines(&page, "marked").len(), 80);
    assert!(lines(&page, "").len() <= 60_000 && page.contains("Lines left out of this page: 625"));
    assert!(page.find("a usual one").unwrap() < page.find("a rare one").unwrap());
}

#[test]
fn what_a_baseline_accepts_is_marked() {
    let sandbox = Sandbox::with_outputs(&[WRONG, UNMODELLED, COMMUTED]);
    sandbox.json(&["--baseline=known", "--update-baseline"]);
    sandbox.write("after.mir", file(&[WRONG, UNMODELLED, WRONG]));
    sandbox.json(&["--baseline=known", "--html=page.html"]);
    let page = page(&sandbox);
    let is_marked = |name| page.contains(&format!(">{name}</b> <span class=\"badge known\">"));
    assert_eq!(["f0", "f1", "f2"].map(is_marked), [true, true, false], "{page}");
}

#[test]
fn a_page_that_cannot_be_written_is_refused_before_the_run() {
    let sandbox = Sandbox::with_outputs(&[COMMUTED]);
    sandbox.human(&["--html=none/page.html"]).assert_refused("cannot write none/page.html");
    sandbox.human(&["--html=."]).assert_refused("cannot write .");
}
