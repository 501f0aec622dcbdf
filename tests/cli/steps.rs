//! Every step of a compile has a record, at a cost that does not grow with the number of passes.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::pipeline::{RIGHT, WRONG, only, pipeline, sandbox, wrap_llc};
use crate::sandbox::{Run, Sandbox};

/// Has a loop, a switch, a call, inline assembly, a constant and a stack object.
const VARIED: &str = "int other(int, char *);
int NAME(int n, double d, int *p) {
    char buffer[40];
    if (!p) return 0;
    int sum = other(n, buffer);
    __asm__ volatile(\"// %0\" : \"+r\"(sum));
    for (int i = 0; i < n; i++) sum += p[i];
    switch (n) { case 0: return sum; case 1: return other(sum, 0); case 2: return d * 1.2345; case 3: return 7 * sum; }
    return 1;
}
";

/// Makes `c.ll` of so many copies of [`VARIED`].
fn compile(sandbox: &Sandbox, copies: usize, flags: &str) {
    sandbox.write("c.c", (0..copies).map(|copy| VARIED.replace("NAME", &format!("f{copy}"))).collect::<String>());
    let run = sandbox.shell(&format!("clang-22 -target aarch64-linux-gnu -S -emit-llvm c.c {flags}"));
    assert_eq!(run.status, 0, "{run:?}");
}

/// With SelectionDAG.
fn default_compile(sandbox: &Sandbox, arguments: &[&str], flags: &[&str]) -> Run {
    pipeline(sandbox, &[arguments, &["--budget=20", "--no-cache"]].concat(), &[&["-global-isel=false"], flags].concat())
}

/// Each record's function, pass and verdict.
fn steps(run: &Run) -> Vec<[Value; 4]> {
    run.records().iter().map(|it| ["function", "pass", "instance", "verdict"].map(|key| it[key].clone())).collect()
}

fn verdict_of(run: &Run, pass: &str) -> Value {
    only(run, "pass", json!(pass))["verdict"].clone()
}

#[test]
fn a_compile_has_its_records_in_order_from_the_selector_on() {
    let sandbox = sandbox();
    compile(&sandbox, 1, "-O2");
    let run = pipeline(&sandbox, &["c.ll", "--budget=2000"], &["-global-isel=false"]);
    assert_eq!(run.column("pass")[0], "aarch64-isel");
    for pass in ["aarch64-isel", "shrink-wrap", "prologepilog"] {
        assert_eq!(verdict_of(&run, pass), "proved", "{pass}");
    }
    let coalescer = only(&run, "pass", json!("register-coalescer"));
    let passes = coalescer["passes"].as_array().unwrap();
    assert_eq!(passes[passes.len() - 2..], ["liveintervals", "register-coalescer"]);
    assert!(run.column("position").iter().map(Value::as_u64).is_sorted());
}

#[test]
fn the_outliner_has_a_record_for_what_it_changes_and_for_what_it_makes() {
    let sandbox = sandbox();
    compile(&sandbox, 3, "-Oz");
    let run = default_compile(&sandbox, &["c.ll"], &[]);
    let outlined: Vec<_> = steps(&run).into_iter().filter(|step| step[1] == "machine-outliner").collect();
    let has = |name: &str| outlined.iter().any(|step| step[0] == name && step[3] == "proved");
    assert!(has("f0") && has("OUTLINED_FUNCTION_0"), "{outlined:?}");
}

#[test]
fn a_fault_in_an_outlined_function_is_its_callers_and_names_its_line() {
    let sandbox = sandbox();
    let function =
        |n| format!("void f{n}(int *p, int a) {{ p[0] = a + 77; p[1] = a * a; p[2] = a - 9; p[3] = a | 64; }}\n");
    sandbox.write("c.c", (0..3).map(function).collect::<String>());
    sandbox.shell("clang-22 -target aarch64-linux-gnu -S -emit-llvm -Oz c.c");
    sandbox
        .shell("llc-22 c.ll -stop-before=machine-outliner -o a.mir; llc-22 c.ll -stop-after=machine-outliner -o b.mir");
    sandbox.write("wrong.mir", sandbox.read("b.mir").replace(", 77, 0", ", 78, 0"));
    let verify = |files: &str| sandbox.shell(&format!("$0 verify {files} --format=json"));
    let right = verify("a.mir b.mir");
    assert!(right.status == 0 && !right.stderr.contains("is only in"), "{right:?}");

    // The callers' text is the same, so only the callee's can keep the cached proofs from serving.
    let wrong = verify("a.mir wrong.mir");
    assert_eq!(wrong.column("verdict"), ["refuted"; 3]);
    let site = &wrong.records()[0]["counterexample"]["after"];
    let line = sandbox.read("wrong.mir").lines().nth(site["line"].as_u64().unwrap() as usize - 1).map(str::to_owned);
    assert!(line.is_some_and(|line| line.contains("STPWi") && site["instruction"] == line.trim()), "{site}");

    assert_eq!(verify("b.mir wrong.mir").column("verdict"), ["refuted"; 4]);
    assert_eq!(verify("b.mir b.mir").column("verdict"), ["proved"; 4]);
}

#[test]
fn merged_stack_objects_are_proved_under_their_new_names() {
    let sandbox = sandbox();
    let scopes = "{ int a[2] = {n, n}; g(a); } { long b[9]; b[0] = n; g(b); }";
    sandbox.write("c.c", format!("void g(void *); void f(int n) {{ {scopes} }}"));
    sandbox.shell("clang-22 -target aarch64-linux-gnu -S -emit-llvm -O2 c.c");
    assert_eq!(verdict_of(&default_compile(&sandbox, &["c.ll"], &[]), "stack-coloring"), "proved");
}

#[test]
fn the_new_pass_manager_has_its_steps_too() {
    let sandbox = sandbox();
    sandbox.write("k.ll", "define i32 @f(i32 %a) {\n%b = mul i32 %a, 77\nret i32 %b\n}");
    let run =
        sandbox.shell("$0 pipeline k.ll --llc=llc-22 --format=json --mtriple=amdgcn --mcpu=gfx900 -- -enable-new-pm");
    assert_eq!(verdict_of(&run, "amdgpu-isel"), "proved");
    assert_eq!(verdict_of(&run, "post-ra-pseudos"), "proved");
}

#[test]
fn the_trace_saves_runs_of_llc_and_changes_no_record() {
    let sandbox = sandbox();
    compile(&sandbox, 1, "-O2");
    let run = |flags: &[&str]| {
        sandbox.write("runs", "");
        (steps(&default_compile(&sandbox, &["c.ll"], flags)), sandbox.read("runs").lines().count())
    };
    wrap_llc(&sandbox, "echo \"$@\" >> runs");
    let (traced, runs) = run(&[]);
    assert!(runs <= 14 && traced.len() > 20, "{runs} runs for {traced:?}");
    wrap_llc(&sandbox, "echo \"$@\" >> runs; case \"$*\" in *print-changed*) exit;; esac");
    let (untraced, runs) = run(&[]);
    assert!(runs > 40, "{runs}");
    assert_eq!(traced, untraced);
}

#[test]
fn a_trace_that_lies_neither_hides_a_fault_nor_makes_one() {
    let sandbox = sandbox();
    let edit = "sed 's/G_ADD\\|ADDWrr/G_SUB/'";
    let late = "*stop-after=regbankselect*|*stop-after=localizer*|*stop-before=instruction-select*";
    let plain = "*print-changed*) exec llc-22 \"$@\";;";
    wrap_llc(&sandbox, &format!("case \"$*\" in {plain} {late}) llc-22 \"$@\" | {edit}; exit;; esac"));
    let run = pipeline(&sandbox, &["right.ll"], &["-stop-before=instruction-select"]);
    assert_eq!(verdict_of(&run, "regbankselect"), "refuted");

    let edit = "sed '/(legalizer)/,/End machine/s/G_ADD/G_SUB/'";
    wrap_llc(&sandbox, &format!("case \"$*\" in *print-changed*) llc-22 \"$@\" 2>&1 | {edit} >&2; exit;; esac"));
    let run = pipeline(&sandbox, &["right.ll"], &["-stop-after=instruction-select"]);
    assert_eq!((run.status, verdict_of(&run, "legalizer")), (0, json!("proved")));
}

#[test]
fn a_large_module_is_traced_in_pieces_and_debug_information_changes_no_verdict() {
    let sandbox = sandbox();
    wrap_llc(&sandbox, "echo \"$@\" >> runs");
    let unproved = |flags| {
        compile(&sandbox, 45, flags);
        sandbox.write("runs", "");
        let mut steps = steps(&default_compile(&sandbox, &["c.ll"], &[]));
        steps.retain(|step| step[3] != "proved");
        steps
    };
    assert_eq!(unproved("-O1 -g0"), unproved("-O1 -g"));
    let runs = sandbox.read("runs");
    let traces: Vec<_> = runs.lines().filter(|run| run.contains("-print-changed")).collect();
    assert!(traces.len() > 1 && traces.iter().all(|run| !run.contains("c.ll")), "{traces:#?}");
}

#[test]
fn a_function_with_an_odd_name_or_none_costs_no_other_its_verdicts() {
    let sandbox = sandbox();
    let guilty = |text: String| {
        sandbox.write("odd.ll", text);
        let run = pipeline(&sandbox, &["odd.ll"], &["-stop-after=regbankselect"]);
        assert!(!run.column("verdict").contains(&json!("error")), "{run:?}");
        only(&run, "first_guilty", json!(true))["function"].clone()
    };
    assert_eq!(guilty(WRONG.replace("@funnel", "@0")), "0");
    assert_eq!(guilty(WRONG.replace("@funnel", "@\"a,\\0A: b\"")), "a,\n: b");
    assert_eq!(guilty(format!("{WRONG}define void @0() {{ ret void }}\ndefine void @1() {{ ret void }}")), "funnel");
}

#[test]
fn a_compile_that_starts_late_counts_a_passs_runs_as_llc_does() {
    let sandbox = sandbox();
    compile(&sandbox, 1, "-O2");
    sandbox.shell("llc-22 c.ll -stop-after=machinelicm -o late.mir");
    sandbox.write("late.mir", sandbox.read("late.mir").replace("    RET_", "    $x9 = COPY $xzr\n    RET_"));
    let run = default_compile(&sandbox, &["late.mir", "--pass=machine-cp"], &["-start-after=machinelicm"]);
    assert_eq!(run.column("instance").iter().map(Value::as_u64).collect::<BTreeSet<_>>(), [Some(1)].into());
}

#[test]
fn the_summary_leads_with_whole_functions_and_fits_on_a_screen() {
    let sandbox = sandbox();
    let summary = |input: &str| sandbox.shell(&format!("$0 pipeline --llc=llc-22 {input}")).stdout;
    compile(&sandbox, 12, "-O2");
    let large = summary("--budget=1 c.ll");
    let lines: Vec<_> = large.lines().collect();
    assert!(lines[0] == "0 of 12 functions are whole" && lines.len() < 40, "{large}");
    assert!(lines[2].contains("aarch64-isel") && lines[2].ends_with("the first break of 12"), "{large}");
    assert!(large.contains("\nllc's passes from LLVM IR to LLVM IR lie outside what is checked\n"), "{large}");

    sandbox.write("in.ll", format!("{RIGHT}{}", WRONG.split_once('\n').unwrap().1));
    sandbox.shell("llc-22 -global-isel -stop-after=irtranslator in.ll -o in.mir");
    let small = summary("in.mir -- -stop-after=regbankselect");
    assert!(small.contains("2 of 3 functions are whole\n  funnel breaks at legalizer\n"), "{small}");
}

#[test]
fn a_compile_that_starts_late_has_a_record_for_its_first_pass_of_any_kind() {
    let sandbox = sandbox();
    compile(&sandbox, 3, "-Oz -fno-jump-tables");
    sandbox.shell("llc-22 c.ll -stop-before=machine-outliner -o late.mir");
    let run = default_compile(&sandbox, &["late.mir"], &["-start-before=machine-outliner"]);
    assert!(run.column("pass").contains(&json!("machine-outliner")) && run.status == 0, "{run:?}");

    // llc cannot stop before the pass that follows this one.
    sandbox.shell("llc-22 right.ll -stop-after=virtregrewriter -o allocated.mir");
    let run = sandbox.shell("$0 pipeline allocated.mir --llc=llc-22 --format=json");
    assert_eq!((run.status, verdict_of(&run, "aarch64-expand-pseudo")), (0, json!("proved")));
}

#[test]
fn a_change_that_no_trace_shows_is_put_down_to_the_pass_that_made_it() {
    let sandbox = sandbox();
    let arguments = "i64, ".repeat(8);
    let function = format!("define i64 @f({arguments}i64 %a) {{ ret i64 %a }}");
    sandbox.write("stack.ll", format!("target triple = \"aarch64\"\n{function}"));
    edit_after(&sandbox, "Register Rewriter", "/^fixedStack:/,/^stack:/s/offset: 0,/offset: 8,/");
    let run = default_compile(&sandbox, &["stack.ll", "--jobs=1"], &[]);
    assert_eq!(verdict_of(&run, "virtregrewriter"), "refuted");
}

#[test]
fn a_list_of_passes_may_insert_the_waits() {
    let sandbox = sandbox();
    sandbox.write("k.ll", "define i32 @f(ptr addrspace(1) %p) {\n%a = load i32, ptr addrspace(1) %p\nret i32 %a\n}");
    sandbox.shell("llc-22 k.ll -mtriple=amdgcn -mcpu=gfx900 -stop-before=si-insert-waitcnts -o late.mir");
    let passes = "-passes=si-insert-waitcnts,dead-mi-elimination";
    let run = sandbox.shell(&format!("$0 pipeline late.mir --llc=llc-22 --format=json --mcpu=gfx900 -- {passes}"));
    assert_eq!(run.column("verdict"), ["proved"]);
}

/// An llc whose output goes through `sed` once the pass of this title has run.
fn edit_after(sandbox: &Sandbox, title: &str, edit: &str) {
    let run = format!("llc-22 \"$@\" >out 2>err; cat err >&2; grep -q '{title}' err && exec sed '{edit}' out");
    wrap_llc(sandbox, &format!("{run}; exec cat out"));
}

#[test]
fn a_pass_that_inserts_no_wait_at_all_is_blamed() {
    let sandbox = sandbox();
    let body = "%a = load i32, ptr addrspace(1) %p\n%b = add i32 %a, 1\nstore i32 %b, ptr addrspace(1) %p\nret void";
    sandbox.write("k.ll", format!("define amdgpu_cs void @k(ptr addrspace(1) %p) {{\n{body}\n}}"));
    sandbox.shell("llc-22 k.ll -mtriple=amdgcn -mcpu=gfx900 -stop-before=si-insert-waitcnts -o late.mir");
    let check = || pipeline(&sandbox, &["late.mir", "--jobs=1", "--mcpu=gfx900"], &["-run-pass=si-insert-waitcnts"]);
    assert_eq!(verdict_of(&check(), "si-insert-waitcnts"), "proved");
    wrap_llc(&sandbox, "llc-22 \"$@\" >out || exit; exec sed /S_WAITCNT/d out");
    assert_eq!(verdict_of(&check(), "si-insert-waitcnts"), "refuted");
}

#[test]
fn a_pass_that_only_undoes_a_phase_has_a_record() {
    let sandbox = sandbox();
    edit_after(&sandbox, "Machine Common Subexpression", "s/^selected: *true/selected: false/");
    let run = pipeline(&sandbox, &["right.ll", "--jobs=1"], &["-stop-after=machine-cse"]);
    assert_eq!((run.status, verdict_of(&run, "machine-cse")), (3, json!("unsupported")));
}

#[test]
fn a_semicolon_in_the_name_of_a_stack_object_hides_nothing() {
    let sandbox = sandbox();
    let body = "%\"x;y\" = alloca [4 x i32]\ncall void @u(ptr %\"x;y\")\n%r = load i32, ptr %\"x;y\"\nret i32 %r";
    sandbox
        .write("odd.ll", format!("target triple = \"aarch64\"\ndeclare void @u(ptr)\ndefine i32 @f() {{\n{body}\n}}"));
    assert_eq!(pipeline(&sandbox, &["odd.ll"], &["-global-isel=false"]).status, 0);
    edit_after(&sandbox, "Machine Common Subexpression", "s/LDRWui %stack.0.x;y, 0/LDRWui %stack.0.x;y, 1/");
    let run = pipeline(&sandbox, &["odd.ll", "--jobs=1", "--pass=machine-cse"], &["-global-isel=false"]);
    assert_eq!(verdict_of(&run, "machine-cse"), "refuted");
}

#[test]
fn a_crash_in_the_second_run_of_a_pass_leaves_the_passes_before_it_checked() {
    let sandbox = sandbox();
    compile(&sandbox, 1, "-O2");
    let title = "Machine Copy Propagation Pass";
    let crash = format!("printf \"Stack dump:\\n2.\\tRunning pass '{title}' on function '@f0'\\n\" >&2; kill -ABRT $$");
    let has_run_twice = format!("grep -q f0 c.ll && [ -n \"$has_input\" ] && [ $(grep -c '^ *{title}' err) -gt 1 ]");
    let run = "case \"$*\" in *c.ll*) has_input=1;; esac; llc-22 \"$@\" >out 2>err; cat err >&2";
    wrap_llc(&sandbox, &format!("{run}; if {has_run_twice}; then {crash}; fi; exec cat out"));
    let run = pipeline(&sandbox, &["c.ll", "--jobs=1"], &["-global-isel=false"]);
    let crash = only(&run, "kind", json!("crash"));
    assert_eq!((&crash["pass"], &crash["instance"]), (&json!("machine-cp"), &json!(1)));
    assert_eq!(verdict_of(&run, "prologepilog"), "proved");
}

#[test]
fn an_exported_function_is_checked_itself_whatever_its_name() {
    let sandbox = sandbox();
    sandbox.write("named.ll", RIGHT.replace("@add", "@OUTLINED_FUNCTION_0"));
    let run = default_compile(&sandbox, &["named.ll"], &[]);
    assert!(run.status == 3 && !run.column("verdict").contains(&json!("proved")), "{run:?}");
}

#[test]
fn machine_ir_from_before_selection_is_compiled_from_its_llvm_ir() {
    let sandbox = sandbox();
    sandbox.shell("llc-22 right.ll -stop-before=aarch64-isel -o early.mir");
    let run = default_compile(&sandbox, &["early.mir"], &[]);
    assert_eq!((run.status, verdict_of(&run, "aarch64-isel")), (0, json!("proved")));
    let run = default_compile(&sandbox, &["early.mir"], &["-run-pass=finalize-isel"]);
    assert!(run.status == 3 && run.stdout.contains("from before selection"), "{run:?}");
}

#[test]
fn each_step_of_a_compile_has_a_certificate_that_cvc5_confirms() {
    let sandbox = sandbox();
    compile(&sandbox, 1, "-O1");
    let run =
        pipeline(&sandbox, &["c.ll", "--emit=scripts", "--solver=cvc5", "--timeout=120"], &["-global-isel=false"]);
    let certificates: Vec<_> = run.column("certificate").into_iter().filter(|fate| !fate.is_null()).collect();
    assert!(run.status == 0 && certificates.len() > 15 && certificates.iter().all(|it| it == "confirmed"), "{run:?}");
    assert_eq!(std::fs::read_dir(sandbox.path("scripts")).unwrap().count(), certificates.len());
}

#[test]
fn a_compile_that_signs_return_addresses_is_whole_and_a_wrong_signature_is_not() {
    let sandbox = sandbox();
    for flags in ["standard -fpatchable-function-entry=2", "pac-ret+leaf+b-key -march=armv8.3-a", "pac-ret"] {
        compile(&sandbox, 1, &format!("-O2 -mbranch-protection={flags}"));
        let run = pipeline(&sandbox, &["c.ll", "--budget=2000"], &["-global-isel=false"]);
        assert_eq!(run.status, 0, "{flags}: {run:?}");
    }
    sandbox.shell("llc-22 c.ll -stop-before=prologepilog -o a.mir; llc-22 c.ll -stop-after=aarch64-ptrauth -o b.mir");
    for edit in ["", "/AUTIASP/d", "s/AUTIASP/AUTIBSP/", "s/AUTIASP/PACIASP/", "/IASP\\|negate_ra/d", "/negate_ra/d"] {
        let run = sandbox.shell(&format!("sed '{edit}' b.mir >c.mir; $0 verify --budget=500 a.mir c.mir"));
        assert_eq!(run.status == 0, edit.is_empty(), "{edit}: {run:?}");
    }
}

#[test]
fn no_step_is_proved_of_a_compile_that_stopping_has_changed() {
    let sandbox = sandbox();
    let caller = "define i8 @caller(i8 %a) {\n%r = call i8 @add(i8 %a, i8 %a)\n%s = mul i8 %r, %a\nret i8 %s\n}";
    for name in ["@add", "@\"caf\\C3\\A9\""] {
        sandbox.write("calls.ll", format!("{RIGHT}{caller}").replace("@add", name));
        let run = default_compile(&sandbox, &["calls.ll", "--pass=prologepilog"], &["-enable-ipra"]);
        assert_eq!((run.status, &only(&run, "function", json!("caller"))["verdict"]), (3, &json!("unsupported")));
    }
    let run = pipeline(&sandbox, &["right.ll", "--pass=machine-cp"], &["-global-isel=false", "-tail-dup-limit=1"]);
    assert!(run.records()[0]["passes"].as_array().unwrap().contains(&json!("aarch64-isel")), "{run:?}");
}

#[test]
fn an_analysis_that_ends_a_compile_is_a_part_of_its_last_step() {
    let sandbox = sandbox();
    edit_after(&sandbox, "Live Interval Analysis", "s/ADDW/SUBW/");
    let run =
        default_compile(&sandbox, &["right.ll", "--jobs=1"], &["-early-live-intervals", "-stop-after=liveintervals"]);
    assert_eq!(run.status, 1, "{run:?}");
}

#[test]
fn an_input_among_llcs_flags_is_refused() {
    sandbox().shell("$0 pipeline - --llc=llc-22 -- right.ll < wrong.ll").assert_refused("llc's flags name an input");
}

#[test]
fn an_entry_for_one_pass_does_not_accept_a_whole_compile() {
    let sandbox = sandbox();
    sandbox.write("gpu.ll", "target triple = \"amdgcn-amd-amdhsa\"\ndefine i32 @f(i32 %a) {\nret i32 %a\n}");
    let gate = |rest: &str| {
        let flags = "-mcpu=gfx1250 -stop-after=si-insert-waitcnts";
        sandbox.shell(&format!("$0 pipeline gpu.ll --llc=llc-22 --baseline=known {rest} {flags}")).status
    };
    assert_eq!([gate("--update-baseline --"), gate("--"), gate("-- -tail-dup-limit=5")], [0, 0, 3]);
}

#[test]
fn a_function_that_was_given_up_before_the_compile_is_skipped() {
    let sandbox = sandbox();
    sandbox.write(
        "two.ll",
        format!("{RIGHT}define <vscale x 4 x i32> @wide(<vscale x 4 x i32> %a) {{\nret <vscale x 4 x i32> %a\n}}"),
    );
    sandbox.shell("llc-22 two.ll -mattr=+sve -global-isel -global-isel-abort=0 -stop-after=irtranslator -o two.mir");
    let run =
        sandbox.shell("$0 pipeline two.mir --llc=llc-22 --format=json -- -run-pass=legalizer -global-isel-abort=0");
    assert_eq!((run.status, &only(&run, "function", json!("wide"))["verdict"]), (3, &json!("skipped")));
}

#[test]
fn the_last_list_of_passes_is_one_step_from_machine_ir() {
    let sandbox = sandbox();
    sandbox.shell("llc-22 right.ll -stop-after=aarch64-isel -o selected.mir");
    wrap_llc(&sandbox, r#"case "$*" in *-passes=dead*) llc-22 "$@" | sed s/ADDW/SUBW/; exit;; esac"#);
    let flags = "-passes=machine-cse -passes=dead-mi-elimination,finalize-isel";
    let run = sandbox.shell(&format!("$0 pipeline selected.mir --llc=./llc --format=json -- {flags}"));
    let record = only(&run, "verdict", json!("refuted"));
    assert_eq!(record["pass"], "dead-mi-elimination,finalize-isel");
    assert!(record["counterexample"]["before"]["instruction"].as_str().unwrap().contains("ADDW"), "{record}");
}

#[test]
fn a_function_that_is_given_up_does_not_hide_a_foreign_target() {
    let sandbox = sandbox();
    sandbox.shell("llc-22 right.ll -global-isel -stop-after=irtranslator -o before.mir");
    sandbox.shell("sed 's/failedISel: .*/failedISel: true/' before.mir > after.mir");
    let status =
        |triple| sandbox.shell(&format!("$0 verify before.mir after.mir --allow-unproved --mtriple={triple}")).status;
    assert_eq!([status("aarch64"), status("aarch65")], [0, 2]);
}
