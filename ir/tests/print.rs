//! The printer, judged by the parser and by llc.

mod common;

use std::io::Write;
use std::process::{Command, Stdio};

use common::{AARCH64, SAMPLES, functions, reprint, try_parse, without_lines};
use mirtv_ir::{
    BlockId, Constant, Instruction, Operand, Reg, RegFlags, RegOperand, Scalar, Type, VReg, VRegInfo, print,
};

/// What llc prints once it has read `text`.
fn through_llc(text: &str) -> String {
    let mut llc = Command::new("llc-22")
        .args(["-x", "mir", "-run-pass=none", "-o", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("this test needs llc-22, from Debian's package llvm-22");
    llc.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let output = llc.wait_with_output().unwrap();
    assert!(output.status.success(), "{}\n{text}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn printing_keeps_the_data() {
    for sample in SAMPLES {
        assert_eq!(without_lines(functions(&reprint(sample))), without_lines(functions(sample)));
    }
}

#[test]
fn llc_reads_the_printed_text_as_it_reads_the_original() {
    for sample in SAMPLES {
        assert_eq!(through_llc(&reprint(sample)), through_llc(sample));
    }
}

#[test]
fn edits_are_printed() {
    let (file, mut edited) = try_parse(AARCH64).unwrap();
    let info = VRegInfo { ty: Some(Type::Scalar(Scalar::Bits(7))), ..VRegInfo::default() };
    let result = Reg::Virtual(VReg(edited[0].vregs.len() as u32));
    edited[0].vregs.push(info);
    let mut added = Instruction::default();
    (added.opcode, added.defs) = ("G_CONSTANT".into(), 1);
    added.operands =
        vec![Operand::Reg(RegOperand::new(result, RegFlags::DEF)), Operand::Int { bits: 7, value: 127u8.into() }];
    edited[0].blocks[1].instructions.push(added);
    edited[0].blocks[0].successors = vec![BlockId(2), BlockId(1)];
    edited[0].blocks[0].instructions[6].memory[0].range.clear();
    let constant = Constant {
        bytes: [vec![Some(200)], vec![None; 9]].concat(),
        addresses: vec![(2, mirtv_ir::Symbol::Global("table".into()), 2)],
    };
    edited[1].constants[0].value = Some(constant);
    let added = edited[1].pool_entry(&[1, 255, 0, 7], 4);
    assert_eq!(added as usize, edited[1].constants.len() - 1);
    assert_eq!(edited[1].pool_entry(&[1, 255, 0, 7], 2), added);
    assert_ne!(edited[1].pool_entry(&[1, 255, 0, 7], 8), added);

    let printed = print(&file, &edited);
    assert_eq!(functions(&printed)[1].constants, edited[1].constants);
    let read = through_llc(&printed);
    assert!(read.contains(":_(s7) = G_CONSTANT i7 -1") && !read.contains("!range"), "{read}");
    assert!(read.contains("successors: %bb.2(0x40000000), %bb.1(0x40000000)"), "{read}");
}
