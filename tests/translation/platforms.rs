//! What one platform, processor or selector does in its own way.

use crate::folder::{AARCH64, Selected, outcome};

const ARM: &str = "armv7a-unknown-linux-gnueabi";
const FAST: &str = "aarch64-unknown-linux-gnu -O0 -global-isel=0";

#[test]
fn a_convention_that_is_not_stated_refutes_nothing() {
    let vectors = "define <4 x i32> @f(<4 x i32> %a, <4 x i32> %b) {; ret <4 x i32> %b; }";
    Selected::new("armv7a-unknown-linux-gnueabihf -mattr=+neon", vectors).is("proved").edited_is(
        "$q1",
        "$q2",
        "refuted value",
    );
    Selected::new("armv7a-unknown-linux-gnueabihf", "define <4 x i32> @f() {; ret <4 x i32> zeroinitializer; }")
        .is("unsupported");
    Selected::new("armv7a-linux-gnueabihf", "define float @f(float %a, float %b) {; ret float %b; }")
        .is("proved")
        .edited_is("COPY $r1", "COPY $s1", "refuted value");
}

#[test]
fn the_watch_aligns_its_stack_to_16_bytes() {
    let text = "define <4 x i32> @f([8 x double], float, <4 x i32> %a) {; ret <4 x i32> %a; }";
    Selected::new("armv7k-apple-watchos -mattr=+neon", text).is("proved");
}

#[test]
fn only_apples_own_systems_give_up_r9() {
    let text = "declare void @g(); define void @f() {; call void @g(); ret void; }";
    Selected::new("thumbv7s-apple-unknown", text).is("proved");
    Selected::new("thumbv7s-apple-ios", text).is("proved").edited_is("csr_ios", "csr_aapcs", "refuted effect");
}

#[test]
fn mach_o_reaches_only_what_others_may_define_through_a_pointer() {
    let target = "armv7-apple-ios -relocation-model=pic";
    let text = |global| format!("@x = {global}; define ptr @f() {{; ret ptr @x; }}");
    Selected::new(target, &text("global i32 0")).is("proved");
    for global in ["external global i32", "weak global i32 0", "external hidden global i32"] {
        Selected::new(target, &text(global)).is("proved").edited_is("_pcrel_ldr", "_pcrel", "refuted value");
    }
}

#[test]
fn an_old_processor_calls_routines_for_atomics_and_has_its_own_debug_trap() {
    let target = "armv4t-unknown-linux-gnueabi";
    Selected::new(target, "define void @f() {; fence seq_cst; ret void; }").is("unknown");
    Selected::new(target, "define void @f() {; call void @llvm.debugtrap(); ret void; }").is("proved").edited_is(
        "UDF 254",
        "UDF 1",
        "refuted effect",
    );
}

#[test]
fn fast_isel_may_leave_a_memory_operand_bare() {
    Selected::new(FAST, "define void @f(ptr %p) {; store atomic i32 1, ptr %p monotonic, align 4; ret void; }")
        .is("unknown");
    Selected::new(FAST, "define void @f(ptr %p) {; store atomic i32 1, ptr %p release, align 4; ret void; }")
        .is("unknown");
    Selected::new(FAST, "define i32 @f(ptr %p) {; %r = atomicrmw add ptr %p, i32 1 seq_cst; ret i32 %r; }")
        .is("proved")
        .as_a_whole_is("unknown");
    Selected::new(FAST, "define void @f() {; %p = alloca i32; store volatile i32 1, ptr %p; ret void; }").is("unknown");
}

#[test]
fn fast_isel_loads_a_constant_with_no_offset() {
    let text = "define double @f(double %a) {; %r = fadd double %a, 1.1; ret double %r; }";
    Selected::new("armv7a-unknown-linux-gnueabihf -O0", text).is("proved").edited_is(
        "%const.0, $noreg",
        "%const.0, 0",
        "proved",
    );
}

#[test]
fn fast_isel_names_routines_as_the_object_file_does() {
    let text = "define float @f(float %a) {; %r = call float @llvm.sin.f32(float %a); ret float %r; }";
    Selected::new(FAST, text).is("proved").edited_is("sinf", "_sinf", "refuted effect");
}

#[test]
fn fast_isel_drops_an_unused_alloca() {
    let text = "declare void @g(); define void @f(i32 %n) {; %p = alloca i8, i32 %n; call void @g(); ret void; }";
    Selected::new(FAST, text).is("unknown");
}

#[test]
fn a_returned_argument_is_kept_if_it_fills_its_register() {
    let text = "declare zeroext i16 @g(i16 returned zeroext); define i16 @f(i16 %x) {; \
        %r = call zeroext i16 @g(i16 zeroext %x); ret i16 %r; }";
    Selected::new(ARM, text).is("proved");
    let wide = "declare i128 @g(i128 returned); define i128 @f() {; %r = call i128 @g(i128 7); ret i128 %r; }";
    Selected::new(AARCH64, wide).is("proved");
}

#[test]
fn a_maths_function_may_be_inline_in_one_block_and_called_in_another() {
    let text =
        "declare float @sqrtf(float); define float @f(float %x) {; %r = call float @sqrtf(float %x); ret float %r; }";
    Selected::new(AARCH64, text).is("proved").as_a_whole_is("unknown");
}

#[test]
fn contraction_may_skip_a_rounding_to_half() {
    let text = "define half @f(half %x, half %y, half %z) {; %a = fadd nnan ninf contract half %x, %y; \
        %b = fadd nnan ninf contract half %a, %z; ret half %b; }";
    Selected::new(&format!("{ARM} -mattr=+vfp4"), text).is("unknown");
}

#[test]
fn a_byval_may_be_all_in_registers_or_end_within_a_word() {
    let text = |ty| format!("define i8 @f(i32, ptr byval({ty}) align 4 %p) {{; %r = load i8, ptr %p; ret i8 %r; }}");
    Selected::new(ARM, &text("[2 x i32]")).is("proved").edited_is("$r1", "$r3", "unknown");
    Selected::new(ARM, &text("[19 x i8]")).is("proved");
}

#[test]
fn tailcc_pops_its_arguments_on_arm() {
    let callee = "declare tailcc void @g([4 x i32], i32);";
    let call = "call tailcc void @g([4 x i32] zeroinitializer, i32 1); ret void; }";
    Selected::new(ARM, &format!("{callee} define tailcc void @f() {{; tail {call}"))
        .is("proved")
        .edited_is("@g, -8", "@g, 0", "unknown");
    // llc 22 makes room for 4 bytes, and the callee owns 8.
    Selected::new(ARM, &format!("{callee} define void @f() {{; {call}")).is("refuted effect");
}

#[test]
fn a_routine_for_a_narrow_atomic_clears_the_rest_of_its_word() {
    let text = "define i1 @f(ptr %p, i8 %a) {; %r = cmpxchg ptr %p, i8 %a, i8 1 acq_rel acquire; \
        %s = extractvalue {i8, i1} %r, 1; ret i1 %s; }";
    Selected::new(&format!("{AARCH64} -mattr=+outline-atomics"), text).is("proved");
}

#[test]
fn the_count_of_an_alloca_has_no_sign() {
    let text = "declare void @g(ptr); define void @f() {; %a = alloca i8, i8 200; call void @g(ptr %a); ret void; }";
    Selected::new(AARCH64, text).is("proved");
}

#[test]
fn an_order_that_a_range_may_allow_is_not_refuted() {
    let text = |range| {
        format!(
            "define i64 @f(ptr %p, i64 {range} %i) {{; %q = getelementptr i64, ptr %p, i64 %i; store i64 0, ptr %q; \
            %r = load i64, ptr %p; ret i64 %r; }}"
        )
    };
    let (copy, load) = ("%1:gpr64 = COPY $x1", "%9:gpr64 = LDRXui $x0, 0 :: (load (s64) from %ir.p)");
    for (range, expected) in [("", "refuted value"), ("range(i64 1, 9)", "unknown")] {
        let selected = Selected::new(AARCH64, &text(range));
        let code = selected.0.read("after.mir");
        let late = code.lines().find(|line| line.contains("LDRXui")).unwrap();
        let result = late.trim().split(':').next().unwrap();
        let early =
            code.replace(late, &format!("    {result}:gpr64 = COPY %9")).replace(copy, &format!("{copy}\n    {load}"));
        selected.0.write("early.mir", &early);
        assert_eq!(outcome(&selected.0.mirtv("verify", "after.mir early.mir")[0]), expected);
    }
}

#[test]
fn a_frame_around_a_write_of_the_stack_pointer_is_not_refuted() {
    let text = "define void @f(i32 %a) nounwind {; call void @llvm.write_register.i32(metadata !0, i32 %a); ret void; }; \
        !0 = !{!\"sp\"}";
    let folder = Selected::new(ARM, text).0;
    assert_eq!(outcome(&folder.mirtv("pipeline", "input.ll --llc=llc-22 --pass=prologepilog")[0]), "unsupported");
}

#[test]
fn a_named_argument_in_the_last_register_is_no_save_area() {
    let text = "declare void @g(ptr); define void @f([7 x i64] %a, i64 %last, ...) {; %1 = alloca i64; \
        %2 = alloca [4 x i64]; store i64 %last, ptr %1; call void @llvm.va_start.p0(ptr %2); \
        call void @g(ptr %2); ret void; }";
    Selected::new(&format!("{AARCH64} -O0 -global-isel=1"), text).is("proved");
}

#[test]
fn a_callee_may_say_for_itself_that_its_result_is_noalias() {
    let text = "declare noalias ptr @g(); define void @f(ptr %p) {; %q = call ptr @g(); %a = load i8, ptr %p; \
        store i8 %a, ptr %q; %p1 = getelementptr i8, ptr %p, i64 1; %q1 = getelementptr i8, ptr %q, i64 1; \
        %b = load i8, ptr %p1; store i8 %b, ptr %q1; ret void; }";
    Selected::new(AARCH64, text).is("proved");
}
