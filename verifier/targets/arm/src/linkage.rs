//! The instructions that the outliner puts around the code that it moves.

use mirtv_ir::{Instruction, Operand, Reg, RegFlags, RegOperand};
use mirtv_machine::outlining::Linkage;

use crate::operands::ALWAYS;

pub(super) fn of(instruction: &Instruction) -> Option<Linkage> {
    let is =
        |operand: &Operand, name: &str| matches!(operand, Operand::Reg(it) if it.reg == Reg::Physical(name.into()));
    let call = |opcode: &str, callee: &Operand| {
        let always = [Operand::Imm(ALWAYS.into()), Operand::Reg(RegOperand::new(Reg::None, RegFlags::empty()))];
        let operands = always.into_iter().filter(|_| opcode.starts_with('t')).chain([callee.clone()]).collect();
        Linkage::TailCall(Instruction { opcode: opcode.into(), operands, ..Default::default() })
    };
    let is_link = |link, updated, base| is(link, "lr") && is(updated, "sp") && is(base, "sp");
    // A number before `$noreg` or the flags is a condition.
    let is_plain = |pair: &[Operand]| match pair {
        [Operand::Imm(condition), Operand::Reg(flags)] if !flags.flags.contains(RegFlags::IMPLICIT) => {
            *condition == ALWAYS.into() && flags.reg == Reg::None
        }
        _ => true,
    };
    Some(match (instruction.opcode.as_str(), &instruction.operands[..]) {
        _ if !instruction.operands.windows(2).all(is_plain) => return None,
        ("BL" | "tBL", _) => Linkage::Call,
        ("TAILJMPd", [callee, ..]) => call("BL", callee),
        ("TAILJMPr", [callee, ..]) => call("BLX", callee),
        ("tTAILJMPd" | "tTAILJMPdND", [callee, ..]) => call("tBL", callee),
        ("tTAILJMPr", [callee, ..]) => call("tBLXr", callee),
        ("BX_RET" | "MOVPCLR" | "tBX_RET", _) => Linkage::Return(Reg::Physical("lr".into())),
        ("t2STR_PRE" | "STR_PRE_IMM", [updated, link, base, Operand::Imm(bytes @ -255..0), ..])
            if is_link(link, updated, base) =>
        {
            Linkage::Push(bytes.checked_neg()?)
        }
        ("t2LDR_POST", [link, updated, base, Operand::Imm(bytes @ 0..256), ..])
        | (
            "LDR_POST_IMM",
            [link, updated, base, Operand::Reg(RegOperand { reg: Reg::None, .. }), Operand::Imm(bytes @ 0..256), ..],
        ) if is_link(link, updated, base) => Linkage::Pop(*bytes),
        _ => return None,
    })
}
