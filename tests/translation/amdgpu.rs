//! The head of an AMDGPU compile: llc's own output is proved, and each edit of it that is wrong is not.

use crate::folder::Selected;

const GFX9: &str = "amdgcn-amd-amdhsa -mcpu=gfx900";
const GFX11: &str = "amdgcn-amd-amdhsa -mcpu=gfx1100";
const GRAPHICS: &str = "amdgcn-amd-amdpal -mcpu=gfx1030";

fn by_each_selector(target: &str, code: &str) {
    for flags in ["", " -global-isel=1"] {
        Selected::new(&format!("{target}{flags}"), code).is("proved");
    }
}

#[test]
fn a_callable_function_has_a_word_for_each_piece() {
    let code = "define signext i8 @f(<3 x i8> %v, <3 x half> %h, i64 inreg %s, i16 zeroext %z, ptr addrspace(1) %p) {;\
        store <3 x half> %h, ptr addrspace(1) %p;%q = getelementptr i64, ptr addrspace(1) %p, i16 %z;\
        store i64 %s, ptr addrspace(1) %q;%r = extractelement <3 x i8> %v, i32 2;ret i8 %r;}";
    [GFX9, GFX11].into_iter().for_each(|target| by_each_selector(target, code));
    Selected::new(GFX9, code)
        .edited_is("COPY $vgpr2", "COPY $vgpr3", "refuted value")
        .edited_is("V_BFE_I32", "V_BFE_U32", "refuted value")
        .edited_is("COPY $sgpr17", "COPY $sgpr16", "refuted memory")
        .edited_is("SI_RETURN", "SI_RETURN_TO_EPILOG", "unknown");
}

#[test]
fn what_does_not_fit_in_registers_is_on_the_stack() {
    let code = "define void @f(<16 x double> %v, ptr %p) {;%x = extractelement <16 x double> %v, i32 15;\
        store double %x, ptr %p;ret void;}";
    [GFX9, GFX11].into_iter().for_each(|target| by_each_selector(target, code));
    Selected::new(GFX11, code).edited_is("COPY $vgpr30", "COPY $vgpr29", "refuted memory");
    let copied = "define i32 @f(ptr addrspace(5) byval([3 x i32]) align 4 %p) {;\
        %q = getelementptr i32, ptr addrspace(5) %p, i32 2;%x = load i32, ptr addrspace(5) %q;ret i32 %x;}";
    by_each_selector(GFX9, copied);
    by_each_selector(
        GFX9,
        "define <33 x i32> @f(i32 %x) {;%v = insertelement <33 x i32> zeroinitializer, i32 %x, i32 32;ret <33 x i32> %v;}",
    );
}

#[test]
fn a_call_passes_on_the_inputs_of_the_dispatch() {
    let callee = "declare i32 @g(i32, <32 x i32>);";
    let body = "(ptr addrspace(1) %p) {;%r = call i32 @g(i32 7, <32 x i32> zeroinitializer);store i32 %r, ptr addrspace(1) %p;ret void;}";
    let [function, kernel] =
        ["", "amdgpu_kernel"].map(|convention| format!("{callee}define {convention} void @f{body}"));
    for target in [GFX9, GFX11] {
        by_each_selector(target, &function);
        by_each_selector(target, &kernel);
    }
    Selected::new(GFX9, &kernel)
        .edited_is("S_MOV_B32 20", "S_MOV_B32 21", "refuted effect")
        .edited_is(", implicit $sgpr6_sgpr7", "", "refuted effect")
        .edited_is("csr_amdgpu", "csr_amdgpu_si_gfx", "refuted effect");
}

#[test]
fn a_kernel_finds_its_inputs_where_the_hardware_puts_them() {
    let code = "define amdgpu_kernel void @f(i8 %b, ptr addrspace(1) noalias %p, ptr addrspace(4) byref(i32) %r) {;\
        %y = call i32 @llvm.amdgcn.workitem.id.y();%g = call i32 @llvm.amdgcn.workgroup.id.z();\
        %x = load i32, ptr addrspace(4) %r;%s = add i32 %x, %g;\
        %q = getelementptr i32, ptr addrspace(1) %p, i32 %y;store i32 %s, ptr addrspace(1) %q;ret void;}";
    [GFX9, GFX11, "amdgcn-- -mcpu=tahiti"].into_iter().for_each(|target| by_each_selector(target, code));
    Selected::new(GFX9, code)
        .edited_is("(p4), 8, 0", "(p4), 0, 0", "refuted memory")
        .edited_is("sgpr16", "sgpr18", "unsupported")
        .edited_is("explicitKernArgSize: 20", "explicitKernArgSize: 16", "unsupported")
        .edited_is("ieee:            true", "ieee: false", "unsupported");
}

#[test]
fn a_required_group_size_bounds_the_work_items() {
    let code = "define amdgpu_kernel void @f(ptr addrspace(1) %p) !reqd_work_group_size !0 {;\
        %x = call i32 @llvm.amdgcn.workitem.id.x();%y = call i32 @llvm.amdgcn.workitem.id.y();%s = add i32 %x, %y;\
        %m = and i32 %s, 63;store i32 %m, ptr addrspace(1) %p;ret void;};!0 = !{i32 64, i32 1, i32 1}";
    Selected::new(GFX9, code).is("proved");
    Selected::new(&format!("{GFX9} -global-isel=1"), code)
        .through("-mcpu=gfx900 -global-isel=1", "legalizer", false)
        .is("proved");
}

#[test]
fn a_pixel_shader_has_registers_only_for_the_inputs_that_it_asks_for() {
    let code = "define amdgpu_ps { i32, float } @f(i32 inreg %s, <2 x float> %unused, <2 x float> %centre) {;\
        %y = extractelement <2 x float> %centre, i32 1;%a = insertvalue { i32, float } poison, i32 %s, 0;\
        %b = insertvalue { i32, float } %a, float %y, 1;ret { i32, float } %b;}";
    by_each_selector(GRAPHICS, code);
    Selected::new(GRAPHICS, code).edited_is("psInputAddr:     2", "psInputAddr: 3", "refuted value").edited_is(
        "psInputEnable:   2",
        "psInputEnable: 0",
        "unsupported",
    );
}

#[test]
fn a_variable_lies_where_the_module_has_put_it_in_lds() {
    let code = "@a = internal addrspace(3) global [8 x i32] poison;@b = internal addrspace(3) global [4 x i32] poison;\
        define amdgpu_kernel void @f(i32 %i) {;%p = getelementptr i32, ptr addrspace(3) @b, i32 %i;\
        store i32 1, ptr addrspace(3) %p;store i32 2, ptr addrspace(3) @a;ret void;}";
    by_each_selector(GFX9, code);
    by_each_selector("amdgcn-amd-amdhsa -mcpu=fiji", code);
    Selected::new(GFX9, code).edited_is(", 32, 0, implicit", ", 16, 0, implicit", "refuted memory").edited_is(
        "ldsSize:         48",
        "ldsSize: 32",
        "refuted malformed",
    );
}

const DIVERGENT: &str = "define i32 @f(i32 %n, ptr addrspace(1) %p) {;e:;%c = icmp ugt i32 %n, 3;br i1 %c, label %l, label %x;\
    l:;%i = phi i32 [0, %e], [%j, %l];%q = getelementptr i32, ptr addrspace(1) %p, i32 %i;\
    %v = load i32, ptr addrspace(1) %q;%z = icmp eq i32 %v, 9;%j = add i32 %i, 1;%d = icmp ult i32 %j, %n;\
    br i1 %d, label %l, label %x;x:;%t = phi i1 [false, %e], [%z, %l];%r = select i1 %t, i32 5, i32 %n;ret i32 %r;}";

#[test]
fn each_lane_takes_its_own_way_and_keeps_its_own_truth_values() {
    [GFX9, GFX11].into_iter().for_each(|target| by_each_selector(target, DIVERGENT));
    let selected = Selected::new(GFX9, DIVERGENT);
    selected.edited_is("V_CMP_EQ_U32", "V_CMP_NE_U32", "refuted value");
    selected.through("-mcpu=gfx900", "finalize-isel", true).is("proved");
    selected.through("-mcpu=gfx900", "si-i1-copies", false).is("proved");
}

#[test]
fn a_scalar_class_is_provisional_only_until_its_copies_are_fixed() {
    let code = "define i32 @f(ptr addrspace(1) %p) {;%x = load i32, ptr addrspace(1) %p;ret i32 %x;}";
    let selected = Selected::new(GFX9, code);
    assert!(selected.is("proved").0.read("after.mir").contains("sreg_64 = REG_SEQUENCE"));
    for (pass, from_ir) in [("finalize-isel", true), ("si-fix-sgpr-copies", false)] {
        selected.through("-mcpu=gfx900", pass, from_ir).is("proved");
        let classes = selected.0.read("after.mir").replace("class: vreg_64", "class: sreg_64");
        selected.0.write("after.mir", &classes);
        selected.edited_is("vreg_64 =", "sreg_64 =", "refuted value");
    }
}

#[test]
fn a_quotient_needs_every_step_of_the_macro() {
    for (ty, bits) in [("float", 32), ("double", 64)] {
        let code = format!("define {ty} @f({ty} %a, {ty} %b) {{;%q = fdiv {ty} %a, %b;ret {ty} %q;}}");
        Selected::new(GFX9, &code).is("proved").edited_is(
            &format!("V_FMA_F{bits}_e64 1,"),
            &format!("V_FMA_F{bits}_e64 0,"),
            "unknown",
        );
    }
}
