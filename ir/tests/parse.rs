//! What the parser makes of functions.

mod common;

use common::{AARCH64, AMDGPU, ARM, functions, reprint, try_parse, with_body};
use mirtv_ir::{
    BlockId, File, Flags, Instruction, MemFlags, Operand, Ordering, Predicate, Scalar, StackId, Symbol, Type,
};

fn instruction(line: &str) -> Instruction {
    functions(&with_body(&format!("bb.0:\n{line}"))).remove(0).blocks.remove(0).instructions.remove(0)
}

#[test]
fn tables_are_indexed_in_the_order_that_llc_reads_them() {
    let function = &functions(AARCH64)[0];
    assert_eq!((function.name.as_str(), function.line), ("generic f", 20));
    assert_eq!(function.vregs[..3].iter().map(|vreg| vreg.name.as_str()).collect::<Vec<_>>(), ["7", "big", "1"]);
    let stack: Vec<_> = function.stack.iter().map(|object| (object.fixed, object.number, object.size)).collect();
    assert_eq!(stack, [(true, 0, 4), (false, 3, 16)]);
    assert_eq!(function.jump_tables[0].blocks, [BlockId(1), BlockId(2)]);
    assert_eq!(function.frame["hasCalls"], "true");
    assert!(function.blocks[1].address_taken);
    assert_eq!(function.blocks[2].name.as_deref(), Some("the end"));
}

#[test]
fn generic_operands() {
    let code = &functions(AARCH64)[0].blocks[0].instructions;
    assert_eq!(code[1].operands[1], Operand::Int { bits: 128, value: (u128::MAX - 1).into() });
    assert_eq!(AARCH64.lines().nth(code[1].line as usize - 1), Some("    %big:_(s128) = G_CONSTANT i128 -2"));
    assert_eq!(code[5].flags, Flags::NUW | Flags::INBOUNDS);
    let Operand::Symbol(global) = &code[9].operands[1] else { panic!("not a symbol") };
    assert_eq!((&global.symbol, global.offset), (&Symbol::Global("odd name".into()), -4));
    assert_eq!(code[11].operands[3], Operand::ShuffleMask(vec![Some(3), None]));
    assert_eq!(code[12].operands[1], Operand::Predicate(Predicate::Float(8 | 4 | 1)));
    assert_eq!(code[13].operands[1], Operand::Predicate(Predicate::Ule));

    let (load, store) = (&code[6].memory[0], &code[8].memory[0]);
    assert_eq!((load.flags, load.ordering), (MemFlags::LOAD | MemFlags::VOLATILE, Some(Ordering::Acquire)));
    assert_eq!(load.range, [(255u8.into(), 2u8.into())]);
    assert_eq!(
        (store.flags, &store.symbol),
        (MemFlags::STORE | MemFlags::ALIAS_INFO, &Some(Symbol::Stack(StackId(1))))
    );
}

#[test]
fn selected_operands() {
    let function = &functions(AARCH64)[1];
    assert_eq!(function.constants[0].value.as_ref().unwrap().bytes, [2, 1, 2, 1].map(Some));
    let code = &function.blocks[0].instructions;
    assert_eq!(code[0].operands, [Operand::Other("offset $w30, -16".into())]);
    assert_eq!(code[2].display(function).to_string(), "%1:gpr32 = COPY %const.sub_32");
    assert!(matches!(&code[4].operands[2..], [Operand::Flagged { .. }, Operand::Imm(0)]));
    assert!(matches!(&code[5].operands[5], Operand::Reg(register) if register.tied_def == Some(3)));
    assert_eq!(code[6..].iter().map(|it| it.bundled).collect::<Vec<_>>(), [false, true, true, false]);
}

#[test]
fn function_info_is_flattened() {
    let info = &functions(AMDGPU)[0].info;
    let values = ["mode.ieee", "argumentInfo.workItemIDX.mask", "wwmReservedRegs.1"].map(|key| info[key].as_str());
    assert_eq!(values, ["false", "1023", "$vgpr9"]);
}

#[test]
fn floats_keep_their_bits() {
    let cases: [(&str, u128); 9] = [
        ("half -1.5", 0xbe00),
        ("half 0x3E70000000000000", 1),
        ("half 0xH7C01", 0x7c01),
        ("bfloat 1.0", 0x3f80),
        ("float 0x7FF0000020000000", 0x7f80_0001),
        ("float 0x380FFFFFC0000000", 0x007f_ffff),
        ("float -0.000000e+00", 0x8000_0000),
        ("double 0.1", 0.1f64.to_bits().into()),
        ("fp128 0xL00000000000000013FFF000000000000", 0x3fff << 112 | 1),
    ];
    for (literal, bits) in cases {
        let parsed = instruction(&format!("OP {literal}"));
        assert!(matches!(parsed.operands[0], Operand::Float { value, .. } if value == bits), "{literal}: {parsed:x?}");
        assert_eq!(instruction(&parsed.display(&Default::default()).to_string()), parsed, "{literal}");
    }
}

#[test]
fn sizes_and_alignments_of_accesses() {
    let cases = [
        ("(s24)", Some(24), 4),
        ("(<3 x s32>), align 4", Some(96), 4),
        ("4 from %ir.p", Some(32), 4),
        ("(s64) from %ir.p + 4", Some(64), 4),
        ("(s8) from unknown-address + 8, align 8, basealign 32", Some(8), 8),
        ("(s32) from %ir.a-b - 2, basealign 16", Some(32), 2),
        ("unknown-size", None, 1),
    ];
    for (text, bits, alignment) in cases {
        let access = &instruction(&format!("OP :: (load {text})")).memory[0];
        assert_eq!((access.ty.map(Type::bits), access.alignment), (bits, alignment), "{text}");
    }
}

#[test]
fn a_range_may_be_machine_metadata_or_lost_by_llc() {
    let text = with_body("bb.0:\nOP :: (load (s8), !range !4), (load (s8), !range <0x55d0>)")
        .replace("body:", "machineMetadataNodes:\n  - '!4 = !{i8 1, i8 3}'\nbody:");
    let memory = &functions(&text)[0].blocks[0].instructions[0].memory;
    assert_eq!(memory[0].range, [(1u8.into(), 3u8.into())]);
    assert!(memory[1].range.is_empty() && memory[1].flags.contains(MemFlags::UNKNOWN_RANGE));
}

#[test]
fn omitted_successors_are_inferred() {
    let successors = |text: &str| -> Vec<Vec<u32>> {
        functions(text)[0].blocks.iter().map(|block| block.successors.iter().map(|id| id.0).collect()).collect()
    };
    assert_eq!(successors(ARM), [vec![1], vec![1, 2], vec![]]);
    let body = "bb.0:\nG_BR %bb.2\nDBG_VALUE 0\nbb.1:\nsuccessors:\nbb.2:\n%0:_(s8) = G_PHI %0, %bb.0\nbb.3:";
    assert_eq!(successors(&with_body(body)), [vec![2], vec![], vec![3], vec![]]);
}

#[test]
fn spellings_of_other_releases() {
    let function = &functions(&with_body("bb.0:\n%1:_(i16), %2:_ = G_UNMERGE_VALUES %0(f32)"))[0];
    let types: Vec<_> = function.vregs.iter().map(|vreg| vreg.ty).collect();
    assert_eq!(types, [16, 16, 32].map(|bits| Some(Type::Scalar(Scalar::Bits(bits)))));
}

#[test]
fn the_triple_gives_pointers_their_sizes() {
    let text = with_body("bb.0:\nOP %0(p0), %1(p3), %2(p7)");
    for (triple, sizes) in [("aarch64", [64, 64, 64]), ("thumbv7m-none-eabi", [32; 3]), ("amdgcn--", [64, 32, 160])] {
        let file = File::parse_for(&text, Some(triple)).unwrap();
        let vregs = file.functions[0].parse(&file.module).unwrap().vregs;
        assert_eq!(vregs.iter().map(|vreg| vreg.ty.unwrap().bits()).collect::<Vec<_>>(), sizes);
        assert_eq!(file.module.triple.as_deref(), Some(triple));
    }
}

#[test]
fn a_temporary_symbol_may_have_no_name() {
    let label = instruction("EH_LABEL <mcsymbol >");
    assert!(matches!(&label.operands[0], Operand::Symbol(it) if it.symbol == Symbol::Mc("".into())));
    assert_eq!(instruction(&label.display(&Default::default()).to_string()), label);
}

#[test]
fn the_float_literals_of_llvm_23() {
    for (literal, bits) in [
        ("float 1.000000e-01", 0x3dcc_cccd_u128),
        ("float 1.401300e-45", 1),
        ("half 9.997550e-02", 0x2e66),
        ("bfloat 1.000980e-01", 0x3dcd),
        ("float 0x1.8p1", 0x4040_0000),
        ("double f0x400921FB54442D18", 0x4009_21fb_5444_2d18),
        ("fp128 f0x40000000000000000000000000000001", 1 << 126 | 1),
        ("x86_fp80 1.000000e+00", 0x3fff_8000_0000_0000_0000),
        ("float -inf", 0xff80_0000),
        ("double +qnan", 0x7ff8 << 48),
        ("half +nan(0x1)", 0x7e01),
        ("float -snan(0x3)", 0xff80_0003),
    ] {
        let function = &functions(&with_body(&format!("bb.0:\nOP {literal}")))[0];
        let found = &function.blocks[0].instructions[0].operands[0];
        assert!(matches!(found, Operand::Float { value, .. } if *value == bits), "{literal}: {found:x?}");
    }
}

#[test]
fn the_other_syntax_of_llvm_23_is_printed_as_it_was_read() {
    for line in [
        "%1:_(<2 x bf16>) = lr-split COPY $s0",
        "S_WAITCNT .Vmcnt_0_Lgkmcnt_0",
        "INLINEASM &\"a b\", sideeffect attdialect, regdef:GPR32, def $w0, reguse tiedto:$0, $w0, mem:m, $x1",
    ] {
        let printed = reprint(&with_body(&format!("bb.0:\n{line}")));
        assert!(printed.contains(line), "{printed}");
    }
}

#[test]
fn syntax_that_is_not_known_is_unsupported_and_broken_syntax_is_not() {
    let line = |text: &str| with_body(&format!("bb.0:\n{text}"));
    let is_unsupported = |text: &String| try_parse(text).unwrap_err().is_unsupported;
    for text in [
        line("%0:gpr = novel COPY $w0"),
        line("novel %0:gpr = COPY $w0"),
        line("OP novel $w0"),
        line("OP novel(1)"),
        line("OP $w0, novel !1"),
        line("%0:_(f8e5m2) = COPY $b0"),
        line("OP :: (novel load (s8))"),
        line("OP :: (load (s8), !novel !1)"),
        with_body("bb.0 (novel):\nOP"),
        "name: f\nnovel: true\n...\n".into(),
        "name: f\nframeInfo:\n  novel: 8\n...\n".into(),
        "name: f\nstack:\n  - { id: 0, novel: x }\n...\n".into(),
    ] {
        assert!(is_unsupported(&text), "{text}");
    }
    assert!(![line("OP ?"), line("%0:_(s) = OP"), line("%0 = = OP")].iter().any(is_unsupported));
    assert!(try_parse("name: f\nnovel: false\n...\n").is_ok());
}
