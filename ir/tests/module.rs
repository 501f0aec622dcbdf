//! What the parser makes of the embedded module.

mod common;

use mirtv_ir::{File, Global, GlobalKind};

/// The global `@g` of a module.
fn global(triple: &str, module: &str) -> Global {
    let text = format!("--- |\n  {}\n...\n{}", module.replace('\n', "\n  "), common::with_body("bb.0:"));
    File::parse_for(&text, Some(triple)).unwrap().module.globals["g"].clone()
}

/// In hexadecimal, with `..` for an undefined byte.
fn bytes(global: &Global) -> Option<String> {
    let byte = |byte: &Option<u8>| byte.map_or("..".into(), |byte| format!("{byte:02x}"));
    global.value.as_ref().map(|value| value.bytes.iter().map(byte).collect())
}

#[test]
fn constants_lie_as_the_target_lays_them_out() {
    let cases = [
        ("aarch64", "{ i8, i32 } { i8 1, i32 -2 }", "01......feffffff", 8),
        ("aarch64", "<{ i8, i16 }> <{ i8 1, i16 2 }>, align 16", "010200", 16),
        ("aarch64", r#"[4 x i8] c"a;\00\\", section "x, align 8""#, "613b005c", 1),
        ("aarch64", "[2 x half] [half 1.0,\n half undef]", "003c....", 2),
        ("aarch64", "<3 x i8> splat (i8 7)", "070707..", 4),
        ("aarch64", "i24 zeroinitializer", "000000..", 4),
        (
            "aarch64",
            "%outer { i1 true, %inner { i16 5 } }\n%outer = type { i1, %inner }\n%inner = type { i16 }",
            "01..0500",
            8,
        ),
        ("aarch64_be", "i32 1", "00000001", 4),
        ("armv7", "{ ptr, i64 } { ptr null, i64 1 }", "00000000........0100000000000000", 8),
        ("armv7", "{ i8, i64 } { i8 1, i64 2 }\ntarget datalayout = \"e-p:32:32\"", "01......0200000000000000", 4),
        ("amdgcn", "ptr addrspace(3) null", "00000000", 4),
    ];
    for (triple, definition, expected, alignment) in cases {
        let global = global(triple, &format!("@g = private constant {definition}"));
        assert_eq!((bytes(&global).as_deref(), global.alignment), (Some(expected), alignment), "{definition}");
        assert_eq!(global.size, Some(expected.len() as u64 / 2), "{definition}");
    }
}

#[test]
fn addresses_within_constants() {
    let element = "i8* bitcast (i32* getelementptr inbounds ([2 x { i8, i32 }], [2 x { i8, i32 }]* @h, i64 0, i64 1, i32 1) to i8*)";
    let value = global("aarch64", &format!("@g = constant [2 x i8*] [i8* @f, {element}]")).value.unwrap();
    assert_eq!(
        value.addresses,
        [(0, "f", 0), (8, "h", 12)].map(|(at, name, addend)| (at, mirtv_ir::Symbol::Global(name.into()), addend))
    );
}

#[test]
fn what_is_not_certain_is_left_unknown() {
    let deep = format!("constant {}i8{} zeroinitializer", "[1 x ".repeat(100_000), "]".repeat(100_000));
    let cases = [
        ("global i32 1", Some(4)),
        ("weak constant i32 1", Some(4)),
        ("external constant i32", Some(4)),
        ("constant [2 x i64] [i64 1, i64 ptrtoint (ptr @g to i64)]", Some(16)),
        ("constant <8 x i1> splat (i1 true)", Some(1)),
        ("constant [1000000000000 x i8] zeroinitializer", Some(1_000_000_000_000)),
        ("constant [18446744073709551615 x i64] zeroinitializer", None),
        ("external constant %t\n%t = type opaque", None),
        ("constant %t zeroinitializer\n%t = type { %t }", None),
        (&deep, None),
    ];
    for (index, (definition, size)) in cases.into_iter().enumerate() {
        let global = global("aarch64", &format!("@g = {definition}"));
        assert_eq!((global.value, global.size), (None, size), "case {index}");
    }
}

#[test]
fn qualifiers_of_variables() {
    let variable = global("amdgcn", "@g = extern_weak thread_local(localexec) addrspace(3) global i8, align 2");
    assert!(variable.may_be_null && variable.thread_local && !variable.constant);
    assert_eq!((variable.address_space, variable.alignment), (3, 2));
    assert_eq!(global("aarch64", "@g = alias i8, ptr @h").kind, GlobalKind::Alias);
}

#[test]
fn attributes_of_functions() {
    let module = "define amdgpu_ps float @g(i32 %a,\n ptr noalias %p) cold #1 align 8 {\n ret float 0.0\n}\n\
                  attributes #1 = { memory(argmem: read) \"target-cpu\"=\"gfx900\" }";
    let function = global("amdgcn", module);
    let attributes: Vec<_> = function.attributes.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect();
    assert_eq!(attributes, [("cold", ""), ("memory", "argmem: read"), ("target-cpu", "gfx900")]);
    assert_eq!((function.calling_convention.as_deref(), function.alignment), (Some("amdgpu_ps"), 8));
    assert!(function.has_noalias_parameter);
    assert!(!global("aarch64", "declare noalias ptr @g(i64 %noalias)").has_noalias_parameter);
}
