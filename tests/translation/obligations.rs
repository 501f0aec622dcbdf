//! What LLVM IR asks of a compiler besides the right values. Each output drops one such thing.

use crate::folder::{AARCH64, Folder, Pair, Selected, assert_outcomes, module, outcome};

fn pair(input: &str, output: &str, expected: &'static str) -> Pair {
    Pair { input: input.into(), output: output.into(), expected }
}

#[test]
fn only_the_c_library_is_taken_for_an_instruction() {
    let call =
        |name: &str| format!("define double @f(double %a) {{; %r = call double @{name}(double %a); ret double %r;}}");
    let shared = "declare double @fabs(double) memory(none)\ndeclare double @canonicalize(double) memory(none)\n";
    let pairs = [
        pair(&call("fabs"), "$d0 = FABSDr $d0; RET_ReallyLR implicit $d0", "proved"),
        pair(
            &call("canonicalize"),
            "$d0 = FMINNMDrr $d0, $d0, implicit $fpcr; RET_ReallyLR implicit $d0",
            "refuted effect",
        ),
    ];
    assert_outcomes(shared, &pairs);
}

#[test]
fn an_undefined_result_is_still_extended() {
    let output = "$w0 = MOVi32imm 4660; RET_ReallyLR implicit $w0";
    let pairs = [
        pair("define zeroext i8 @f() {; ret i8 undef;}", output, "refuted value"),
        pair("define zeroext i8 @f() {; ret i8 poison;}", output, "refuted value"),
        pair("define i8 @f() {; ret i8 undef;}", output, "proved"),
    ];
    assert_outcomes("", &pairs);
}

#[test]
fn a_volatile_copy_is_no_plain_load_and_store() {
    let copy = |is_volatile: bool| {
        let call = format!("call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr %b, i64 4, i1 {is_volatile})");
        format!("define void @f(ptr %a, ptr %b) {{; {call}; ret void;}}")
    };
    let output = "$w8 = LDRWui $x1, 0; STRWui $w8, $x0, 0; RET_ReallyLR";
    assert_outcomes("", &[pair(&copy(false), output, "proved"), pair(&copy(true), output, "unknown")]);
}

/// The outcome for llc's output on `compiled`, as the output for `claimed`.
fn outcome_for_another(claimed: &str, compiled: &str) -> String {
    let folder = Folder::new();
    folder.write("claimed.ll", &module(AARCH64, claimed));
    folder.write("compiled.ll", &module(AARCH64, compiled));
    folder.llvm("llc", "compiled.ll -stop-after=finalize-isel -o output.mir");
    outcome(&folder.mirtv("verify", "claimed.ll output.mir")[0])
}

#[test]
fn what_the_output_is_not_free_to_change_is_noticed() {
    let throwing = "@A = external global i8\n@B = external global i8\ndeclare void @g()\ndeclare i32 @P(...)\n\
        declare i32 @Q(...)\ndefine i32 @f() personality ptr @P {\ninvoke void @g() to label %a unwind label %b\n\
        a:\nret i32 0\nb:\n%l = landingpad {ptr, i32} catch ptr @A\nret i32 7\n}";
    let copying = "define void @f(ptr %a, ptr %b) {\n\
        call void @llvm.memcpy.inline.p0.p0.i64(ptr %a, ptr %b, i64 4096, i1 false)\nret void\n}";
    let trapping = "define void @f() {\ncall void @llvm.trap() \"trap-func-name\"=\"h\"\nret void\n}";
    let fenced = "define double @f(double %a, double %b) {\n%p = fmul contract double %a, %b\n\
        %q = call double @llvm.arithmetic.fence.f64(double %p)\n%r = fadd contract double %q, %b\nret double %r\n}";
    assert_eq!(outcome_for_another(throwing, throwing), "proved");
    for (claimed, old, new) in [
        (throwing, "catch ptr @A", "catch ptr @B"),
        (throwing, "personality ptr @P", "personality ptr @Q"),
        (copying, ".inline", ""),
        (trapping, "\"trap-func-name\"=\"h\"", ""),
        (fenced, "double %q, %b", "double %p, %b"),
    ] {
        assert_eq!(outcome_for_another(claimed, &claimed.replace(old, new)), "unsupported", "{old}");
    }
}

#[test]
fn a_sum_across_lanes_clears_the_rest_of_its_register() {
    let code = "define i32 @f(i32 %x) {;%n = call i32 @llvm.ctpop.i32(i32 %x);ret i32 %n;}";
    Selected::new(AARCH64, code).is("proved").edited_is("ADDVv8i8v", "UMAXVv8i8v", "refuted value");
}
