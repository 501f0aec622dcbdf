//! The instructions that the outliner puts around the code that it moves.

use mirtv_ir::{Instruction, Operand, Reg};
use mirtv_machine::outlining::Linkage;

pub(super) fn of(instruction: &Instruction) -> Option<Linkage> {
    let is =
        |operand: &Operand, name: &str| matches!(operand, Operand::Reg(it) if it.reg == Reg::Physical(name.into()));
    let call = |opcode: &str, callee: &Operand| {
        Linkage::TailCall(Instruction { opcode: opcode.into(), operands: vec![callee.clone()], ..Default::default() })
    };
    Some(match (instruction.opcode.as_str(), &instruction.operands[..]) {
        ("BL", _) => Linkage::Call,
        ("TCRETURNdi", [callee, Operand::Imm(0), ..]) => call("BL", callee),
        (opcode, [callee, Operand::Imm(0), ..]) if opcode.starts_with("TCRETURNri") => call("BLR", callee),
        ("RET", [Operand::Reg(address), ..]) => Linkage::Return(address.reg.clone()),
        ("RET_ReallyLR", _) => Linkage::Return(Reg::Physical("lr".into())),
        (opcode, [updated, link, base, Operand::Imm(bytes @ -256..256)])
            if is(updated, "sp") && is(link, "lr") && is(base, "sp") =>
        {
            match opcode {
                "STRXpre" => Linkage::Push(bytes.checked_neg()?),
                "LDRXpost" => Linkage::Pop(*bytes),
                _ => return None,
            }
        }
        _ => return None,
    })
}
