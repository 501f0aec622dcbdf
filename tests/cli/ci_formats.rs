//! `--junit` and `--sarif`.

use std::fs;

use quick_xml::events::Event;
use serde_json::{Value, json};

use crate::results::report;
use crate::sandbox::*;

const BOTH: [&str; 2] = ["--junit=junit.xml", "--sarif=log.sarif"];

/// The name of each element, in order. Fails unless the XML is well-formed.
fn elements(sandbox: &Sandbox) -> (String, String) {
    let xml = fs::read_to_string(sandbox.path("junit.xml")).unwrap();
    let (mut reader, mut names) = (quick_xml::Reader::from_str(&xml), Vec::new());
    loop {
        match reader.read_event().unwrap() {
            Event::Start(tag) | Event::Empty(tag) => {
                assert!(tag.attributes().all(|attribute| attribute.is_ok()), "{xml}");
                names.push(tag.split(' ').next().unwrap().to_owned());
            }
            Event::Eof => return (names.join(" "), xml),
            _ => {}
        }
    }
}

fn results(sandbox: &Sandbox) -> Vec<Value> {
    let log: Value = serde_json::from_slice(&fs::read(sandbox.path("log.sarif")).unwrap()).unwrap();
    let (rules, results) = (&log["runs"][0]["tool"]["driver"]["rules"], log["runs"][0]["results"].as_array().unwrap());
    assert!(results.iter().all(|result| rules.as_array().unwrap().iter().any(|rule| rule["id"] == result["ruleId"])));
    results.clone()
}

fn levels(sandbox: &Sandbox) -> Vec<Value> {
    results(sandbox).iter().map(|result| result["level"].clone()).collect()
}

#[test]
fn a_case_fails_exactly_if_it_fails_the_run() {
    let sandbox = Sandbox::with_outputs(&[COMMUTED, WRONG, UNMODELLED, UNREADABLE]);
    assert_eq!(sandbox.human(&BOTH).status, 1);
    let (names, xml) = elements(&sandbox);
    assert_eq!(names, "testsuites testsuite testcase testcase failure testcase failure testcase error");
    assert!(xml.contains(r#"skipped="0" tests="4" failures="2" errors="1""#) && xml.contains("G_SUB %0, %1"), "{xml}");
    assert_eq!(levels(&sandbox), ["error", "warning", "error"]);
    let refutation = results(&sandbox).remove(0);
    assert_eq!(refutation["ruleId"], "refuted/value");
    let place = json!({"artifactLocation": {"uri": "after.mir"}, "region": {"startLine": FIRST_LINE + FUNCTION_LINES}});
    assert_eq!(refutation["locations"][0]["physicalLocation"], place);

    sandbox.human(&["--baseline=known", "--update-baseline", "--function=f1"]);
    assert_eq!(sandbox.human(&[&BOTH[..], &["--baseline=known", "--allow-unproved"]].concat()).status, 2);
    assert_eq!(elements(&sandbox).0, "testsuites testsuite testcase testcase skipped testcase skipped testcase error");
    assert_eq!(levels(&sandbox), ["note", "warning", "error"]);
}

#[test]
fn hostile_names_stay_text() {
    let (sandbox, name) = (Sandbox::new("", ""), "javascript:a \"/><b>]]>&x;\0\x1b[2J\u{ffff}[link](to){0}");
    let mut record = json!({"verdict": "refuted", "seconds": 0, "version": 1});
    ["file", "function", "pass", "kind", "reason"].iter().for_each(|&field| record[field] = name.into());
    sandbox.write("run.jsonl", record.to_string());
    let run = report(&sandbox, &["run.jsonl", BOTH[0], BOTH[1]]);
    let (names, xml) = elements(&sandbox);
    assert_eq!((run.status, names.as_str()), (1, "testsuites testsuite testcase failure"));
    assert!(!(run.stdout + &xml).contains(['\0', '\x1b', '\u{ffff}']) && !xml.contains("&x;") && !xml.contains("]]>"));
    let result = results(&sandbox).remove(0);
    let message = result["message"]["text"].as_str().unwrap();
    assert!(message.contains(r"\[link\](to){{0}}") && !message.contains("[link]"), "{message}");
    let uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].as_str().unwrap();
    assert!(uri.starts_with("javascript%3Aa%20%22/%3E%3Cb%3E"), "{uri}");
}

#[test]
fn a_file_that_cannot_be_written_is_refused_before_the_run() {
    for flag in ["--junit=none/out", "--sarif=none/out"] {
        Sandbox::with_outputs(&[COMMUTED]).human(&[flag]).assert_refused("cannot write none/out");
    }
}

#[test]
fn every_result_points_at_its_function() {
    let place = |sandbox: &Sandbox| {
        let place = &results(sandbox)[0]["locations"][0]["physicalLocation"];
        (place["artifactLocation"]["uri"].as_str().unwrap().to_owned(), place["region"]["startLine"].as_u64().unwrap())
    };
    let sandbox = Sandbox::with_outputs(&[COMMUTED, UNMODELLED]);
    sandbox.write("run.jsonl", sandbox.json(&BOTH).stdout);
    assert_eq!(place(&sandbox), ("before.mir".into(), 15));
    report(&sandbox, &["run.jsonl", BOTH[1]]);
    assert_eq!(place(&sandbox), ("before.mir".into(), 15));
    sandbox.write("bare.jsonl", "\n{\"function\":\"f\",\"verdict\":\"unknown\",\"seconds\":0,\"version\":1}");
    report(&sandbox, &["bare.jsonl", BOTH[1]]);
    assert_eq!(place(&sandbox), ("bare.jsonl".into(), 2));
    let sandbox = crate::pipeline::sandbox();
    crate::pipeline::pipeline(&sandbox, &["wrong.ll", BOTH[1]], &["-stop-after=legalizer"]);
    let line = sandbox.read("wrong.ll").lines().position(|line| line.contains("@funnel(")).unwrap() + 1;
    assert_eq!(place(&sandbox), ("wrong.ll".into(), line as u64));
}
