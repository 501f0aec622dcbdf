//! A `.ll` file reads the same however it was saved, and a bad one gets an error with a place.

use mirtv_ir::{File, ParseError};

const SAMPLE: &str = include_str!("samples/varied.ll");

/// Each function's name and line, and all that was read of its blocks.
fn read(text: &str) -> Result<Vec<(String, u32, String)>, ParseError> {
    let file = File::parse_llvm_ir(text, None)?;
    let functions = file.functions.iter().map(|function| {
        let definition = function.parse(&file.module)?.definition.0.unwrap();
        Ok((function.name.to_string(), function.line, format!("{:?}", definition.blocks)))
    });
    functions.collect()
}

/// The instruction is on line 2, from column 3.
fn with_instruction(instruction: &str) -> String {
    format!("define void @f(i32 %a) {{\n  {instruction}\n  ret void\n}}\n")
}

#[test]
fn untidy_files_read_the_same() {
    let expected = read(SAMPLE).unwrap();
    assert_eq!(Vec::from_iter(expected.iter().map(|(name, line, _)| (&**name, *line))), [("één", 11), ("less", 38)]);
    let variants = [
        SAMPLE.replace('\n', "\r\n"),
        format!("\u{feff}{SAMPLE}"),
        format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n")),
        SAMPLE.trim_end().into(),
        SAMPLE.replace("\n  ", "\n\t"),
        SAMPLE.replace('\n', " ; } define\n"),
    ];
    for variant in variants {
        assert_eq!(read(&variant).unwrap(), expected, "{variant}");
    }
}

#[test]
fn errors_name_the_place_and_the_cause() {
    let line = with_instruction;
    let cases = [
        (" \n".into(), "1:1: the file is empty"),
        ("BC\u{1}\0".into(), "1:4: the file is binary"),
        ("declare void @f()".into(), "1:18: the file ends before any function is defined"),
        (
            line("").repeat(2),
            "1:1: this function's header is malformed or does not begin its line, or its name is taken",
        ),
        ("define void @f() {\n  fence seq_cst\n}\n".into(), "3:1: the last block has no terminator"),
        (line("%b add i32 %a, 1"), "2:6: expected `=`, found `add`"),
        (line("%b = add i32 %a 1"), "2:19: expected `,`, found `1`"),
        (line("%b = add i32 %a, 1, 2"), "2:23: expected `align` or metadata, found `2`"),
        (line("%b = zext i32 %a i64"), "2:20: expected `to`, found `i64`"),
        (line("%b = icmp bigger i32 %a, 1"), "2:13: expected a predicate, found `bigger`"),
        (line("%b = load i32, ptr null, align 3"), "2:34: expected a power of two, found `3`"),
        (line("%b = freeze <2 x i32> <i32 1>"), "2:31: expected `,`"),
        (line("call void @f(i32 1 i32 2)"), "2:22: expected `,` or `)`, found `i32`"),
        (line("call void @g()"), "2:14: a global whose declaration was not found"),
    ];
    for (text, expected) in cases {
        for text in [text.replace('\n', "\r\n"), format!("\u{feff}{text}"), text] {
            let message = read(&text).unwrap_err().to_string();
            assert!(message.starts_with(expected), "{message}\n{text}");
        }
    }
}

#[test]
fn what_a_later_llvm_may_have_is_unsupported_and_spares_the_other_functions() {
    let text = with_instruction("%b = frobnicate i32 %a") + "define void @g() {\n  ret void\n}\n";
    let file = File::parse_llvm_ir(&text, None).unwrap();
    let error = file.functions[0].parse(&file.module).unwrap_err();
    assert!(error.is_unsupported && error.to_string() == "2:8: the instruction `frobnicate`", "{error}");
    assert!(file.functions[1].parse(&file.module).is_ok());
}

#[test]
fn deep_types_and_constants_are_refused() {
    let ty = format!("{}i8{}", "[1 x ".repeat(50_000), "]".repeat(50_000));
    let constant = format!("{}1{}", "add (i32 1, i32 ".repeat(50_000), ")".repeat(50_000));
    for instruction in [format!("%b = alloca {ty}"), format!("%b = freeze i32 {constant}")] {
        assert_eq!(read(&with_instruction(&instruction)).unwrap_err().line, 2);
    }
}

#[test]
fn a_file_that_is_cut_off_gives_whole_functions_or_an_error() {
    let whole = read(SAMPLE).unwrap();
    for text in SAMPLE.char_indices().map(|(end, _)| &SAMPLE[..end]) {
        match read(text) {
            Ok(functions) => assert!(whole.starts_with(&functions), "{text}"),
            Err(error) => assert!(error.line as usize <= text.split('\n').count(), "{error}\n{text}"),
        }
    }
}

#[test]
fn a_file_that_lacks_a_character_is_read_or_refused_with_a_place() {
    for (at, character) in SAMPLE.char_indices() {
        let text = [&SAMPLE[..at], &SAMPLE[at + character.len_utf8()..]].concat();
        if let Err(error) = read(&text) {
            let line = text.split('\n').nth(error.line as usize - 1);
            assert!(line.is_some_and(|line| error.column as usize <= line.chars().count() + 1), "{error}\n{text}");
        }
    }
}
