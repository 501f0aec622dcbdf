//! Untidy input changes nothing, and bad input gets an error with a place.

mod common;

use common::{AARCH64, SAMPLES, functions, try_parse, with_body, without_lines};
use mirtv_ir::{Cfg, File, print};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

#[test]
fn untidy_files_read_the_same() {
    for sample in SAMPLES {
        let (file, expected) = try_parse(sample).unwrap();
        let variants = [
            sample.replace('\n', "\r\n"),
            format!("\u{feff}{sample}"),
            sample.replace("...\n", ""),
            sample.replace("...\n", "").trim_end().to_string(),
            sample.replacen("...\n---\n", "", 1),
            sample.replace('\n', "  \n\n"),
            sample.replace("\n---\n", "\n# één\n--- # two\n").replace("\nbody: |", "\n# three\nbody: | # four"),
        ];
        for variant in variants {
            let (variant_file, found) = try_parse(&variant).unwrap();
            assert_eq!(without_lines(found), without_lines(expected.clone()), "{variant}");
            assert_eq!(variant_file.module.globals, file.module.globals, "{variant}");
        }
    }
}

#[test]
fn errors_name_the_place_and_the_cause() {
    let line = |text: &str| with_body(&format!("bb.0:\n{text}"));
    let cut_after = |text: &str| AARCH64[..AARCH64.find(text).unwrap() + text.len()].to_string();
    let cases = [
        (" \n".into(), "1:1: the file is empty"),
        ("BC\u{1}\0".into(), "1:4: the file is binary"),
        ("---\rname: f\r".into(), "1:4: a line ends in a carriage return alone"),
        ("define void @f() {\n".into(), "1:1: expected a key"),
        (cut_after("@callee"), "6:23: the file ends before any machine function"),
        (cut_after("tracksRegLiveness: true\n"), "22:1: the file is cut off"),
        (with_body("bb.0:").repeat(2), "7:1: the function `f` is already defined on line 2"),
        ("name: f\nname: g\n".into(), "2:1: this function already has the key `name`"),
        ("name: f\nlegalized: maybe\n".into(), "2:12: expected `true` or `false`"),
        ("name: f\nstack:\n  - { name: é, id: x }\n".into(), "3:20: expected an integer"),
        ("name: f\nstack: [ 1 }\n".into(), "2:12: invalid YAML"),
        ("name: f\nbody: |\n  bb.0:\n    %0:_(s8) = G_AD".into(), "4:20: the file is cut off"),
        ("name: f\nframeInfo:\n  a: 1\n  a: 2\n...\n".into(), "4:6: the key `a` is given twice"),
        ("name: f\nframeInfo:\n  a.2: 1\n...\n".into(), "3:8: expected a word as the key, found `a.2`"),
        (line("OP %4294967296"), "5:6: expected a register whose number has at most 32 bits"),
        (line("bb.0:"), "5:3: %bb.0 is defined twice"),
        (line("G_BR %bb.1"), "5:8: %bb.1 is not defined"),
        (line("OP %0(s8), %0(s9)"), "5:17: %0 already has the type s8"),
        (line("OP %0(s99999999)"), "5:9: 99999999 bits is wider than the limit"),
        (line("OP %0(<70000 x s8>)"), "5:10: a vector has from 1 to the limit"),
        (line("OP float 0x3FB999999999999A"), "5:12: expected a floating-point number"),
        (line("OP 1 \u{1b}[2J"), "5:8: expected `,` or the end of the instruction, found `\\u{1b}[2J`"),
        (line("OP :: (load (s8), !range !1)"), "5:28: `!1` is not defined as a range"),
        (line("BUNDLE {\nOP"), "5:10: this bundle is never closed"),
    ];
    for (text, expected) in cases {
        let message = try_parse(&text).unwrap_err().to_string();
        assert!(message.starts_with(expected), "{message}\n{text}");
    }
}

#[test]
fn deep_yaml_is_refused() {
    let error = try_parse(&format!("name: f\nframeInfo:\n  {}x\n...\n", "- ".repeat(10_000))).unwrap_err();
    assert!(error.message.contains("nests deeper than the limit"), "{error}");
}

#[test]
fn one_bad_function_spares_the_others() {
    let text = AARCH64.replace("i128 -2", "i128 two");
    let file = File::parse(&text).unwrap();
    assert!(file.functions[0].parse(&file.module).is_err());
    assert_eq!(file.functions[1].parse(&file.module).unwrap(), functions(AARCH64)[1]);
}

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "", "\n", " ", "é", "\"", "'", "`", "(", ")", "<", ">", "[", "]", "{", "}", ",", ":", ".", "-", "%", "$", "@", "!", "#",
    ";", "/*", "*/", "\\", "0", "65536", "4294967295", "9223372036854775808", "18446744073709551615", "\n---\n", "bb.1",
];

/// Replaces a few characters with a fragment, or with text from elsewhere in the file.
fn mutated() -> impl Strategy<Value = String> {
    let edit = (any::<Index>(), 0..6usize, select(FRAGMENTS), prop::option::weighted(0.3, any::<Index>()));
    (select(&SAMPLES[..]), prop::collection::vec(edit, 1..4)).prop_map(|(sample, edits)| {
        let mut text: Vec<char> = sample.chars().collect();
        for (place, length, fragment, source) in edits {
            let copy = |source: Index| sample.chars().skip(source.index(sample.len())).take(20).collect();
            let insertion: String = source.map_or(fragment.into(), copy);
            let start = place.index(text.len());
            text.splice(start..text.len().min(start + length), insertion.chars());
        }
        text.into_iter().collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn a_damaged_file_is_read_or_refused(text in mutated()) {
        match try_parse(&text) {
            Ok((file, functions)) => {
                functions.iter().for_each(|function| drop(Cfg::new(function).schedule()));
                prop_assert_eq!(print(&file, &functions).matches("\nbody: |\n").count(), functions.len());
            }
            Err(error) => {
                let line = text.split('\n').nth(error.line as usize - 1);
                prop_assert!(line.is_some_and(|line| error.column as usize <= line.chars().count() + 1), "{error}");
                prop_assert!(!error.message.contains(char::is_control), "{error}");
            }
        }
    }
}
