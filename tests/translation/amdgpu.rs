//! The head of an AMDGPU compile: llc's own output is proved, and each edit of it that is wrong is not.

use crate::folder::{Folder, Selected, outcome};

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
        .edited_is("S_MOV_B32 20", "S_MOV_B32 21", "refuted value")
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
        let selected = Selected::new(GFX9, &code);
        let [right, wrong] = [1, 0].map(|negates| format!("V_FMA_F{bits}_e64 {negates},"));
        selected.0.write("edited.mir", &selected.is("proved").0.read("after.mir").replacen(&right, &wrong, 1));
        assert_eq!(outcome(&selected.0.mirtv_within(500, "verify", "before.mir edited.mir")[0]), "unknown");
    }
}

#[test]
fn a_wide_conversion_needs_every_step_of_its_sequence() {
    let code = "define i64 @f(double %x) {;%n = fptosi double %x to i64;ret i64 %n;}";
    Selected::new(GFX9, code).is("proved").edited_is("V_CVT_I32_F64", "V_CVT_U32_F64", "refuted value");
    let code = "define double @f(i64 %n) {;%x = uitofp i64 %n to double;ret double %x;}";
    Selected::new(GFX9, code).is("proved").edited_is("S_MOV_B32 32", "S_MOV_B32 31", "refuted value");
}

#[test]
fn an_image_is_asked_only_for_the_components_that_are_used() {
    let code = "define amdgpu_ps float @f(<8 x i32> inreg %i, <4 x i32> inreg %s, half %u, half %v) {;\
        %t = call <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f16(i32 14, half %u, half %v, <8 x i32> %i, \
        <4 x i32> %s, i1 false, i32 0, i32 0);%a = extractelement <4 x float> %t, i32 0;\
        %b = extractelement <4 x float> %t, i32 2;%d = fsub float %a, %b;ret float %d;}";
    by_each_selector(GRAPHICS, code);
    Selected::new(GRAPHICS, code).edited_is(", 10, 1, ", ", 6, 1, ", "unknown").edited_is(
        "V_SUB_F32",
        "V_SUBREV_F32",
        "refuted value",
    );
}

#[test]
fn inline_assembly_keeps_the_bank_of_each_operand() {
    let code =
        r#"define i32 @f(i32 %x) {;%r = call i32 asm sideeffect "x", "=v,v,s,~{v[8:9]}"(i32 %x, i32 5);ret i32 %r;}"#;
    Selected::new(GFX9, code).is("proved").edited_is("vgpr8_vgpr9", "vgpr8", "unsupported");
}

#[test]
fn a_bfloat_sum_is_rounded_to_the_nearest() {
    let code = "define bfloat @f(bfloat %a, bfloat %b) {;%s = fadd bfloat %a, %b;ret bfloat %s;}";
    Selected::new(GFX9, code).is("proved").edited_is("S_MOV_B32 32767", "S_MOV_B32 0", "refuted value");
}

/// The lowering reads an operation as its sequence, so nothing else shows that the two are the same. Here both are
/// evaluated, on each power of two and its neighbours, and on numbers with random digits.
#[test]
fn each_exact_sequence_computes_its_operation() {
    let mut state = 1u64;
    let mut digits = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        state
    };
    let mut floats = |bits: u32, fraction: u32| {
        let bias = (1u64 << (bits - fraction - 2)) - 1;
        let exponents = (bias - 2..bias + 66).chain([0, 1]);
        let magnitudes = exponents.flat_map(|it| {
            [0, 1, 1 << (fraction - 1), digits(), !0].map(|low| it << fraction | low & !(!0 << fraction))
        });
        magnitudes.flat_map(|it| [it, it | 1 << (bits - 1)]).collect::<Vec<_>>()
    };
    let (singles, doubles) = (floats(32, 23), floats(64, 52));
    let longs: Vec<_> = doubles.iter().zip((0..64).cycle()).flat_map(|(it, by)| [it >> by, !(it >> by)]).collect();
    let mut rows =
        vec![("G_SITOFP", "IR_FROM_SIGNED", 64, 64, &longs), ("G_UITOFP", "IR_FROM_UNSIGNED", 64, 64, &longs)];
    for (bits, values) in [(32, &singles), (64, &doubles)] {
        rows.push(("G_FPTOSI", "IR_TO_SIGNED", bits, 64, values));
        rows.push(("G_FPTOUI", "IR_TO_UNSIGNED", bits, 64, values));
        rows.push(("G_INTRINSIC_ROUND", "IR_ROUND", bits, bits, values));
    }
    let (folder, mut files) = (Folder::new(), [String::new(), String::new()]);
    for (number, (operation, sequence, from, to, values)) in rows.iter().enumerate() {
        for (file, opcode) in files.iter_mut().zip([operation, sequence]) {
            *file += &format!("---\nname: f{number}\nbody: |\n  bb.0:\n");
            for (at, value) in values.iter().enumerate() {
                *file += &format!(
                    "    %x{at}:_(s{from}) = G_CONSTANT i{from} {value}\n    %y{at}:_(s{to}) = {opcode} %x{at}\n"
                );
                *file += &format!("    S_NOP 0, implicit %y{at}\n");
            }
            *file += "    S_ENDPGM 0\n...\n";
        }
    }
    folder.write("operations.mir", &files[0]);
    folder.write("sequences.mir", &files[1]);
    let records = folder.mirtv("verify", "operations.mir sequences.mir --mtriple=amdgcn --mcpu=gfx900");
    assert_eq!(records.iter().map(outcome).collect::<Vec<_>>(), vec!["proved"; rows.len()], "{records:?}");
}
