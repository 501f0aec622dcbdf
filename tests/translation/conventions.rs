//! What llc selects for `conventions.ll` is proved, and is not once it has been edited.

use crate::folder::{AARCH64, Folder, module, outcome};

const FUNCTIONS: &str = include_str!("conventions.ll");

/// For an edit that need not be refuted, but must be read and must not be proved.
const UNPROVED: &str = "";
const VALUE: &str = "refuted value";
const MEMORY: &str = "refuted memory";
const EFFECT: &str = "refuted effect";
const UNDEFINED: &str = "refuted ub";

/// A function, some text in its output, what replaces that wherever it stands, and the outcome.
type Edit = (&'static str, &'static str, &'static str, &'static str);

/// These need not be proved, but must not be refuted.
const OPEN_ON_AARCH64: &[&str] = &["long_copy"];
const OPEN_ON_ARM: &[&str] =
    &["by_value", "call_by_value", "variadic", "guaranteed_tail_call", "acquire", "release", "exchange"];

#[rustfmt::skip]
const LINUX: &[Edit] = &[
    ("bit", "EORWrr", "ORRWrr", VALUE),
    ("narrow", "ANDWri %0, 7", "COPY %0", VALUE),
    ("odd", "%1, 3, 16", "%1, 3, 31", VALUE),
    ("wide", "$x1", "$x2", VALUE),
    ("widest", "$x2", "$x1", VALUE),
    ("call_wide", "$x1 = COPY %0", "$x1 = COPY $xzr", VALUE),
    ("call_wide", "@take_wide", "@take_floats", EFFECT),
    ("signed_result", "SBFMWri", "UBFMWri", VALUE),
    ("unsigned_result", "ANDWri %0, 15", "COPY %0", VALUE),
    ("call_extended", "$w0 = COPY %2", "$w0 = COPY %0", VALUE),
    ("aggregate", "$x1", "$x2", EFFECT),
    ("array", "$w2", "$w1", VALUE),
    ("back_filled", "$s2", "$s1", VALUE),
    ("call_floats", "FMOVSi 112", "FMOVSi 113", VALUE),
    ("homogeneous", "$s1 = COPY %1", "$s1 = COPY %2", VALUE),
    ("call_homogeneous", "$d4", "$d5", EFFECT),
    ("homogeneous_on_stack", "1, 0 :: (load (s64) from %fixed-stack.1, align 16)", "0, 0 :: (load (s64))", VALUE),
    ("vector", "SUBv4i32", "SUBv8i16", VALUE),
    ("promoted_vector", "SUBv4i16", "SUBv2i32", VALUE),
    ("call_vectors", "$q1", "$q2", EFFECT),
    ("by_value", "%fixed-stack.0, 5", "%fixed-stack.0, 4", VALUE),
    ("call_by_value", "LDRXui %0, 2", "LDRXui %0, 1", MEMORY),
    ("call_by_value", " 24, 0,", " 16, 0,", UNPROVED),
    ("returned_in_memory", "$x8", "$x1", UNDEFINED),
    ("call_returned_in_memory", "$x8", "$x1", EFFECT),
    ("on_stack", "%fixed-stack.0", "%fixed-stack.1", VALUE),
    ("narrow_on_stack", "offset: 8,", "offset: 24,", VALUE),
    ("call_on_stack", "STRWui %0, %1, 2", "STRWui %0, %1, 1", MEMORY),
    ("call_on_stack", " 16, 0,", " 8, 0,", UNPROVED),
    ("call_narrow_on_stack", "STRHHui %1, %2, 4", "STRHHui %1, %2, 1", MEMORY),
    ("variadic", "%19, 56", "%19, 48", UNPROVED),
    ("variadic", "STRXui %7,", "STRXui %6,", UNPROVED),
    ("call_variadic", "$d0 = COPY %1", "$d0 = FMOVD0", VALUE),
    ("call_fast", "$w0 = COPY %1", "$w0 = COPY $wzr", VALUE),
    ("guaranteed_tail_call", "@popping, 16", "@popping, 0", UNPROVED),
    ("tail_call", "$w1 = COPY %0", "$w1 = COPY %1", VALUE),
    ("indirect_call", "$x1", "$x2", EFFECT),
    ("sparse_switch", "%1, 100,", "%1, 101,", VALUE),
    ("dense_switch", "%2, 4,", "%2, 3,", VALUE),
    ("unwinding", "%7.sub_32", "%6.sub_32", VALUE),
    ("acquire", "LDARW %0 :: (load acquire", "LDRWui %0, 0 :: (load", EFFECT),
    ("release", "STLRW %1, %0 :: (store release", "STRWui %1, %0, 0 :: (store monotonic", EFFECT),
    ("barrier", "DMB 11", "DMB 9", EFFECT),
    ("exchange", "LDAXRW", "LDXRW", EFFECT),
    ("assembly", "%4:gpr32common = COPY %1", "%4:gpr32common = COPY %0", UNPROVED),
    ("assembly", "&\"sub", "&\"add", UNPROVED),
    ("short_copy", "STRHHui killed %3", "STRHHui %2", MEMORY),
    ("long_copy", "$x1 = COPY %1", "$x1 = COPY %0", UNPROVED),
    ("protected", "Bcc 1,", "Bcc 0,", UNPROVED),
    ("protected", "Bcc 1, %bb.2, implicit $nzcv", "", UNPROVED),
];

/// Most of these do what is right for Linux.
#[rustfmt::skip]
const APPLE: &[Edit] = &[
    ("widest", "COPY $x2", "COPY $x3", VALUE),
    ("signed_result", "SBFMWri %0, 0, 7", "COPY %0", VALUE),
    ("call_extended", "$w1 = COPY %3", "$w1 = COPY %1", VALUE),
    ("on_stack", "offset: 4,", "offset: 8,", VALUE),
    ("narrow_on_stack", "offset: 2,", "offset: 8,", VALUE),
    ("call_on_stack", " 8, 0,", " 4, 0,", UNPROVED),
    ("call_narrow_on_stack", "STRBBui %0, %2, 0", "STRBBui %0, %2, 1", MEMORY),
    ("variadic", "%fixed-stack.0, 0, 0", "%fixed-stack.0, 8, 0", UNPROVED),
    ("call_variadic", "STRDui %1, %4, 0 :: (store (s64) into stack)", "$d0 = COPY %1", MEMORY),
];

#[rustfmt::skip]
const HARD_FLOAT: &[Edit] = &[
    ("wide", "$r2", "$r1", VALUE),
    ("call_wide", "$r2", "$r1", EFFECT),
    ("signed_result", "SXTB", "UXTB", VALUE),
    ("call_extended", "$r1 = COPY %3", "$r1 = COPY %1", VALUE),
    ("back_filled", "$s1", "$s4", VALUE),
    ("call_floats", "$s1", "$s4", EFFECT),
    ("homogeneous_on_stack", "%fixed-stack.1", "%fixed-stack.0", VALUE),
    ("vector", "$q1", "$q2", VALUE),
    ("call_returned_in_memory", "$r1 = COPY %0", "$r1 = COPY %1", VALUE),
    ("on_stack", "%fixed-stack.0", "%fixed-stack.1", VALUE),
    ("call_on_stack", "STACKDOWN 24,", "STACKDOWN 20,", UNPROVED),
    ("call_variadic", "$r3 = COPY %3", "$r3 = COPY %2", VALUE),
    ("tail_call", "$r1 = COPY %0", "$r1 = COPY %1", VALUE),
    ("unwinding", "%2:gpr = COPY %7", "%2:gpr = COPY %6", VALUE),
];

#[rustfmt::skip]
const SOFT_FLOAT: &[Edit] = &[
    ("back_filled", "offset: 0,", "offset: 8,", VALUE),
    ("call_floats", "STRi12 %0, %3", "STRi12 %1, %3", MEMORY),
    ("homogeneous_on_stack", "%fixed-stack.1", "%fixed-stack.0", VALUE),
    ("vector", "VMOVDRR %2, %3", "VMOVDRR %3, %2", VALUE),
];

#[track_caller]
fn edited(output: &str, &(function, old, new, _): &Edit) -> String {
    let is_named = |document: &&str| document.split_whitespace().take(2).eq(["name:", function]);
    let document = output.split("\n---\n").find(is_named).expect(function);
    assert!(document.contains(old), "no `{old}` in {document}");
    output.replace(document, &document.replace(old, new))
}

fn check(triple: &str, selector: &str, open: &[&str], edits: &[Edit]) {
    let (folder, mut faults) = (Folder::new(), Vec::new());
    folder.write("input.ll", &module(triple, FUNCTIONS));
    for side in ["before", "after"] {
        folder.llvm("llc", &format!("input.ll -mattr=+neon -stop-{side}={selector} -o {side}.mir"));
    }
    let is_open = |outcome: &str| ["bounded", "unknown", "unsupported"].contains(&outcome.split(' ').next().unwrap());
    let records = folder.mirtv("verify", "before.mir after.mir");
    assert_eq!(records.len(), FUNCTIONS.matches("\ndefine ").count());
    for record in records {
        let may_be_open = open.iter().any(|name| record["function"] == *name);
        if !(outcome(&record) == "proved" || may_be_open && is_open(&outcome(&record))) {
            faults.push(record.to_string());
        }
    }
    for edit @ &(function, .., expected) in edits {
        folder.write("edited.mir", &edited(&folder.read("after.mir"), edit));
        let record = &folder.mirtv("verify", &format!("before.mir edited.mir --function={function}"))[0];
        let is_expected = match expected {
            UNPROVED => record["verdict"] == "refuted" || is_open(&outcome(record)),
            _ => outcome(record) == expected,
        };
        if !is_expected {
            faults.push(format!("{edit:?} is {}: {}", outcome(record), record["reason"]));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn aarch64_on_linux() {
    check(AARCH64, "aarch64-isel", OPEN_ON_AARCH64, LINUX);
}

#[test]
fn aarch64_on_apple_systems() {
    check("arm64-apple-macosx", "aarch64-isel", OPEN_ON_AARCH64, APPLE);
}

#[test]
fn arm_with_hard_floats() {
    check("armv7a-unknown-linux-gnueabihf", "arm-isel", OPEN_ON_ARM, HARD_FLOAT);
}

#[test]
fn arm_with_soft_floats() {
    check("armv7a-unknown-linux-gnueabi", "arm-isel", OPEN_ON_ARM, SOFT_FLOAT);
}
