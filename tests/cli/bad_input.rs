//! Bad input ends with its cause and status 2.

use std::fs;

use crate::sandbox::*;

#[test]
fn a_missing_file_is_named() {
    let sandbox = Sandbox::with_outputs(&[ADD]);
    fs::remove_file(sandbox.path("after.mir")).unwrap();
    sandbox.json(&[]).assert_refused("cannot read after.mir: No such file");
}

#[test]
fn a_file_that_is_not_mir_is_named_on_either_side() {
    let contents: [&[u8]; 5] =
        [b"", b"# a comment\n", b"\x7fELF\xff\xfe\0\0", b"\0\0\0\0", b"define void @f() {\n  ret void\n}\n"];
    for bad in contents {
        Sandbox::new(bad, file(&[ADD])).json(&[]).assert_refused("before.mir");
        Sandbox::new(file(&[ADD]), bad).json(&[]).assert_refused("after.mir");
    }
}

#[test]
fn a_file_beyond_the_size_limit_is_refused() {
    let sandbox = Sandbox::with_outputs(&[ADD]);
    fs::File::create(sandbox.path("after.mir")).unwrap().set_len(1 << 36).unwrap();
    sandbox.json(&[]).assert_refused("limit");
}

#[test]
fn a_file_cut_within_an_instruction_gives_line_and_column() {
    let whole = file(&[COMMUTED, WRONG]);
    let run = Sandbox::new(file(&[ADD, ADD]), &whole[..whole.find(WRONG).unwrap() + "%2:_(s3".len()]).json(&[]);
    assert_eq!(run.status, 2);
    assert_eq!(run.column("verdict"), ["proved", "error"]);
    let location = &run.records()[1]["location"];
    assert_eq!(location["file"], "after.mir");
    assert_eq!(location["line"], FIRST_LINE + FUNCTION_LINES);
    assert!(location["column"].as_u64().unwrap() > 4);
}

#[test]
fn files_with_no_function_in_common_are_refused() {
    let run = Sandbox::new(file(&[ADD]), module("aarch64") + &function("g", ADD)).json(&[]);
    run.assert_refused("no function in common");
}

#[test]
fn two_functions_of_one_name_are_refused() {
    Sandbox::new(file(&[ADD]), file(&[ADD]) + &function("f0", WRONG))
        .json(&[])
        .assert_refused("already defined on line 5");
}

#[test]
fn a_function_missing_from_after_costs_no_other_its_verdict() {
    let run = Sandbox::new(file(&[ADD, ADD]), module("aarch64") + &function("f1", COMMUTED)).json(&[]);
    assert_eq!(run.column("verdict"), ["error", "proved"]);
    assert_eq!(run.records()[0]["reason"], "the function is missing from after.mir");
    assert_eq!(run.status, 2);
}

#[test]
fn bad_flags_are_named() {
    let sandbox = Sandbox::with_outputs(&[ADD]);
    for flag in ["--jobs=0", "--timeout=0", "--timeout=-1", "--timeout=nan", "--timeout=1e30", "--format=xml"] {
        sandbox.human(&[flag]).assert_refused(flag.split('=').next().unwrap());
    }
    sandbox.human(&["--function", "g"]).assert_refused("no function named g");
    sandbox.human(&["--dump-smt", "before.mir/smt"]).assert_refused("cannot create before.mir/smt");
}
