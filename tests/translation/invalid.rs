//! LLVM IR that is not valid, or that is not ready for selection.

use crate::folder::{AARCH64, Folder, module, outcome};

const OUTPUT: &str = "---\nname: f\nbody: |\n  bb.0:\n    RET_ReallyLR\n...\n";

/// The record of a function with this attribute and body, whose first line is 3, against one that only returns.
fn record(attribute: &str, body: &str) -> serde_json::Value {
    let (folder, body) = (Folder::new(), body.replace(';', "\n"));
    folder
        .write("input.ll", &module(AARCH64, &format!("define void @f(i32 %a) {attribute} {{\n{body}\nret void\n}}\n")));
    folder.write("output.mir", OUTPUT);
    folder.mirtv("verify", "input.ll output.mir").remove(0)
}

#[test]
fn invalid_ir_is_an_error_on_its_line() {
    let lines = [
        "%b = add i32 1, 2",
        "%a = add i32 1, 2",
        "%c = add float 1.0, 2.0",
        "%c = fadd i32 1, 2",
        "%c = zext i32 %a to i8",
        "%c = load i32, i32 %a",
        "%c = fadd float 0x3FB999999999999A, 1.0",
    ];
    for line in lines {
        let record = record("", &format!("%b = add i32 1, 2;{line}"));
        assert_eq!(outcome(&record), "error", "{line}: {record}");
        assert_eq!(record["location"]["line"], 4, "{line}: {record}");
    }
}

#[test]
fn a_stack_protector_that_is_promised_must_be_there() {
    let cases = [
        ("sspreq", "i32", "unsupported"),
        ("sspstrong", "{ i8, [1 x i32] }", "unsupported"),
        ("sspstrong", "i32", "proved"),
        ("ssp", "[8 x i8]", "unsupported"),
        ("ssp", "[7 x i8]", "proved"),
    ];
    for (attribute, ty, expected) in cases {
        assert_eq!(outcome(&record(attribute, &format!("%p = alloca {ty}"))), expected, "{attribute} {ty}");
    }
}
