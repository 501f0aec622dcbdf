//! Which functions are checked, their verdicts, and the exit status.

use std::fs;
use std::path::Path;

use crate::sandbox::*;

#[test]
fn the_status_follows_the_worst_verdict() {
    let table: [(&[&str], &[&str], i32, i32); 5] = [
        (&[COMMUTED], &["proved"], 0, 0),
        (&[UNMODELLED, COMMUTED], &["unsupported", "proved"], 3, 0),
        (&[UNMODELLED, UNREADABLE, COMMUTED], &["unsupported", "error", "proved"], 2, 2),
        (&[WRONG, UNMODELLED], &["refuted", "unsupported"], 1, 1),
        (&[WRONG, UNREADABLE], &["refuted", "error"], 1, 1),
    ];
    for (outputs, verdicts, status, lenient_status) in table {
        let sandbox = Sandbox::with_outputs(outputs);
        let run = sandbox.json(&[]);
        assert_eq!(run.column("verdict"), verdicts);
        assert_eq!((run.status, run.stderr.as_str()), (status, ""), "{verdicts:?}");
        assert_eq!(sandbox.human(&["--allow-unproved"]).status, lenient_status, "{verdicts:?}");
    }
}

#[test]
fn failed_selection_on_either_side_is_skipped() {
    let failed = file(&[WRONG]).replace("body:", "failedISel: true\nbody:");
    for sandbox in [Sandbox::new(file(&[ADD]), &failed), Sandbox::new(&failed, file(&[ADD]))] {
        let run = sandbox.json(&[]);
        assert_eq!(run.column("verdict"), ["skipped"]);
        assert_eq!(run.status, 3);
    }
}

#[test]
fn functions_are_paired_by_name() {
    let after = [module("aarch64"), function("extra", ADD), function("f1", WRONG), function("f0", COMMUTED)].concat();
    let run = Sandbox::new(file(&[ADD, ADD]), after).json(&[]);
    assert_eq!(run.column("function"), ["f0", "f1"]);
    assert_eq!(run.column("verdict"), ["proved", "refuted"]);
    assert!(run.stderr.contains("extra is only in after.mir"), "{run:?}");
}

#[test]
fn only_the_named_functions_are_checked() {
    let run = Sandbox::with_outputs(&[COMMUTED, WRONG, COMMUTED]).json(&["--function", "f2", "--function", "f0"]);
    assert_eq!(run.column("function"), ["f0", "f2"]);
    assert_eq!(run.status, 0);
}

#[test]
fn several_jobs_keep_the_order_of_the_file() {
    let run = Sandbox::with_outputs(&[WRONG, COMMUTED, UNREADABLE].repeat(20)).json(&["--jobs", "4", "--no-cache"]);
    assert_eq!(run.column("function"), (0..60).map(|index| format!("f{index}")).collect::<Vec<_>>());
    assert_eq!(run.column("verdict"), ["refuted", "proved", "error"].repeat(20));
}

#[test]
fn the_target_comes_from_either_file_or_the_flag() {
    let (bare, named) = (function("f0", ADD), file(&[COMMUTED]));
    assert_eq!(Sandbox::new(&bare, &named).json(&[]).status, 0);
    assert_eq!(Sandbox::new(&named, &bare).json(&[]).status, 0);
    assert_eq!(Sandbox::new(module("arm64-apple-ios") + &bare, &named).json(&[]).status, 3);
    assert_eq!(Sandbox::new(&bare, &bare).json(&["--mtriple", "aarch64", "--mattr", "-neon"]).status, 0);
    Sandbox::new(&bare, &bare).json(&[]).assert_refused("--mtriple");

    let mixed = Sandbox::new(module("armv7") + &bare, &named);
    mixed.json(&[]).assert_refused("different architectures");
    assert_eq!(mixed.json(&["--mtriple", "aarch64"]).status, 0);
}

#[test]
fn line_ends_marks_and_comments_change_nothing() {
    let plain = file(&[COMMUTED, WRONG]);
    for after in [
        plain.replace('\n', "\r\n"),
        format!("\u{feff}{plain}"),
        plain.replace("...\n", "# no end marker\n").replace("COPY $w1", "COPY $w1 ; the second argument"),
    ] {
        let run = Sandbox::new(file(&[ADD, ADD]), &after).json(&[]);
        assert_eq!(run.column("verdict"), ["proved", "refuted"], "{after:?}");
        let site = &run.records()[1]["counterexample"]["after"];
        assert_eq!(site["line"], FIRST_LINE + FUNCTION_LINES);
        assert_eq!(site["instruction"], WRONG);
    }
}

#[test]
fn an_added_flag_is_refuted_unless_flags_are_ignored() {
    let sandbox = Sandbox::with_outputs(&["%2:_(s32) = nuw G_ADD %0, %1"]);
    assert_eq!(sandbox.json(&[]).column("kind"), ["flags"]);
    assert_eq!(sandbox.json(&["--ignore-flags"]).column("verdict"), ["proved"]);
}

#[test]
fn each_solver_query_is_dumped_even_after_a_cached_run() {
    // That (x | y) + (x & y) is x + y takes the solver to show.
    let sum = "%3:_(s32) = G_OR %0, %1\n    %4:_(s32) = G_AND %0, %1\n    %2:_(s32) = G_ADD %3, %4";
    let sandbox = Sandbox::with_outputs(&[sum]);
    assert_eq!(sandbox.json(&[]).status, 0);
    let queries = sandbox.json(&["--dump-smt", "smt", "--timings"]).records()[0]["timings"]["solver_queries"].clone();
    let read = |entry: std::io::Result<fs::DirEntry>| fs::read_to_string(entry.unwrap().path()).unwrap();
    let scripts: Vec<String> = fs::read_dir(sandbox.path("smt")).unwrap().map(read).collect();
    assert_eq!(queries, scripts.len());
    assert!(!scripts.is_empty() && scripts.iter().all(|script| script.contains("(check-sat")), "{scripts:?}");
}

#[test]
fn the_example_has_a_right_and_a_wrong_function() {
    let read = |name| fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(name)).unwrap();
    let run = Sandbox::new(read("before.mir"), read("after.mir")).json(&[]);
    assert_eq!(run.column("verdict"), ["proved", "refuted"], "{run:?}");
}

#[test]
fn functions_for_waves_of_different_sizes_are_not_compared() {
    let side = |lanes: u32, instruction: &str| {
        format!(
            "--- |\n  target triple = \"amdgcn-amd-amdpal\"\n  define void @f() #0 {{\n    ret void\n  }}\n  \
             attributes #0 = {{ \"target-cpu\"=\"gfx1100\" \"target-features\"=\"+wavefrontsize{lanes}\" }}\n...\n---\n\
             name: f\nbody: |\n  bb.0:\n    %0:_(s32) = COPY $vgpr0\n    %1:_(s32) = COPY $vgpr1\n    {instruction}\n    \
             $vgpr0 = COPY %2\n    SI_RETURN implicit $vgpr0\n...\n"
        )
    };
    for (lanes, verdict) in [(32, "proved"), (64, "unsupported")] {
        assert_eq!(Sandbox::new(side(32, ADD), side(lanes, COMMUTED)).json(&[]).column("verdict"), [verdict]);
    }
}

#[test]
fn what_the_module_says_of_a_function_or_a_constant_counts() {
    let verdict = |triple: &str, convention: &str, [register, value]: [&str; 2]| {
        let file = |register: &str, value: &str| {
            format!(
                "--- |\n  target triple = \"{triple}\"\n  @c = private constant i32 {value}\n  \
                 define {convention} void @f() {{ ret void }}\n...\n---\nname: f\nbody: |\n  bb.0:\n    \
                 ${register} = ADR @c\n    $w0 = LDRWui ${register}, 0 :: (load (s32))\n    RET_ReallyLR implicit $w0\n"
            )
        };
        Sandbox::new(file("x8", "1"), file(register, value)).json(&[]).column("verdict").remove(0)
    };
    assert_eq!(verdict("aarch64-linux-gnu", "", ["x18", "1"]), "proved");
    assert_eq!(verdict("aarch64-pc-windows-msvc", "", ["x18", "1"]), "refuted");
    assert_eq!(verdict("aarch64-linux-gnu", "preserve_mostcc", ["x9", "1"]), "refuted");
    assert_eq!(verdict("aarch64-linux-gnu", "cxx_fast_tlscc", ["x9", "1"]), "unsupported");
    assert_eq!(verdict("aarch64-linux-gnu", "", ["x8", "2"]), "unsupported");
}
