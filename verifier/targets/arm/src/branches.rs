//! Branches, calls, returns and IT blocks.

use mirtv_arm_family::operands::constant;
use mirtv_generic::control::{DEBUG_TRAP, TRAP};
use mirtv_ir::{Instruction, Operand, Reg};
use mirtv_machine::{Check, Origin, Result, Step, Table, has_mask, is_def, is_marker, unsupported};

use crate::LEAVES;
use crate::form::Rows;
use crate::operands::{ALWAYS, holds, overwrite, word};
use crate::registers::LR;

/// Each with its form, and the place of the callee in it.
type Call = (&'static str, &'static str, usize);

const CALLS: [Call; 14] = [
    ("BL", "symbol", 0),
    ("BL_pred", "symbol pred", 0),
    ("BLX", "r", 0),
    ("BLX_noip", "r", 0),
    ("BLX_pred", "r pred", 0),
    ("BLX_pred_noip", "r pred", 0),
    ("BX_CALL", "r", 0),
    ("BMOVPCRX_CALL", "r", 0),
    ("BMOVPCB_CALL", "symbol", 0),
    ("tBL", "pred symbol", 2),
    ("tBLXi", "pred symbol", 2),
    ("tBLXr", "pred r", 2),
    ("tBLXr_noip", "pred r", 2),
    ("tBX_CALL", "r", 0),
];

const TAIL_CALLS: [(&str, &str); 9] = [
    ("TCRETURNdi", "symbol"),
    ("TCRETURNri", "r"),
    ("TCRETURNrinotr12", "r"),
    ("TAILJMPd", "symbol"),
    ("TAILJMPr", "r"),
    ("TAILJMPr4", "r"),
    ("tTAILJMPd", "symbol pred"),
    ("tTAILJMPdND", "symbol pred"),
    ("tTAILJMPr", "r"),
];

pub(super) fn add_opcodes(table: &mut Table) {
    for (name, form) in [("B", "label"), ("tB", "label pred"), ("t2B", "label pred")] {
        table.row(name, form, |cx| cx.jump(cx.target_block(0)?));
    }
    // It is a BL, whether or not it says that it writes `lr`.
    table.unrun_row("tBfar", "label pred", "it leaves an address of the snippet in a register", |cx| {
        overwrite(cx, "lr")?;
        cx.jump(cx.target_block(0)?)
    });
    for name in ["Bcc", "tBcc", "t2Bcc"] {
        table.row(name, "label cond", |cx| holds(cx, 1).and_then(|holds| cx.branch_if(holds, cx.target_block(0)?)));
    }
    for (name, on_zero) in [("tCBZ", true), ("tCBNZ", false)] {
        table.row(name, "r<8 label", move |cx| {
            let is_zero = word(cx, 0)?.equals_zero();
            cx.branch_if(if on_zero { is_zero } else { !is_zero }, cx.target_block(1)?)
        });
    }
    for (name, form) in [("BX", "r"), ("MOVPCRX", "r"), ("tBRIND", "r pred")] {
        table.unrun_row(name, form, LEAVES, |cx| word(cx, 0).and_then(|to| cx.jump_to_address(cx.pointer(to))));
    }
    for name in ["BX_RET", "MOVPCLR", "tBX_RET"] {
        table.unrun_row(name, "pred", LEAVES, |cx| {
            let address = cx.read_unit(LR);
            cx.ret(Some(cx.pointer(address)))
        });
    }
    // Thumb-1 cannot pop `lr`, so it may return through another register. `lr` is then free, as after a pop of `pc`.
    table.unrun_row("tBX", "r pred", LEAVES, |cx| {
        if !cx.program.cfg.successors(cx.block).is_empty() {
            return unsupported("a tBX that may be no return");
        }
        let address = cx.value(0)?;
        cx.set_register(cx.program.register("lr")?, address, Origin::Computed);
        cx.ret(Some(address.as_lane()))
    });
    for (name, form, callee) in CALLS {
        table.unrun_row(name, form, LEAVES, move |cx| cx.branch_with_link(callee, "lr"));
    }
    // A pseudo writes only what it says that it does.
    table.unrun_row("t2CALL_BTI", "pred symbol", LEAVES, |cx| cx.call(2, 32, false));
    for (name, form) in TAIL_CALLS {
        table.unrun_row(name, form, LEAVES, tail_call);
    }
    table.add("llvm.returnaddress", Check::Untestable("the caller chooses its result"), |cx| {
        if cx.imm(2)? != 0 {
            return unsupported("the return address of another frame");
        }
        let address = cx.entry_value(cx.program.register("lr")?);
        cx.define_value(0, address)
    });
    for name in ["TRAP", "tTRAP"] {
        table.unrun_row(name, "", LEAVES, |cx| cx.trap(TRAP));
    }
    for (name, form) in [("BKPT", "0..65536"), ("tBKPT", "0..256")] {
        table.unrun_row(name, form, LEAVES, |cx| match cx.imm(0)? {
            0 => cx.pause(DEBUG_TRAP),
            number => cx.pause(&format!("breakpoint {number}")),
        });
    }
    for (name, form) in [("UDF", "0..65536"), ("tUDF", "0..256"), ("t2UDF", "0..65536")] {
        table.unrun_row(name, form, LEAVES, |cx| undefined(cx, cx.imm(0)? as u64));
    }
    table.add("llvm.arm.undefined", Check::Untestable(LEAVES), |cx| constant(cx, 1).and_then(|it| undefined(cx, it)));
    table.unrun_row("t2IT", "0..15 1..16", "it is tested with every predicated instruction", if_then);
}

/// A handler sees the number, and may go on. 254 is the debug trap of processors that have no `BKPT`.
fn undefined(cx: &mut Step, number: u64) -> Result<()> {
    if number == 254 { cx.pause(DEBUG_TRAP) } else { cx.pause(&format!("undefined instruction {number}")) }
}

/// A call writes the link register. The routine that finds the thread pointer may change a few more.
pub(super) fn required_writes(instruction: &Instruction) -> &'static [&'static str] {
    match instruction.opcode.as_str() {
        "TPsoft" | "tTPsoft" => &["r0", "r12", "lr", "cpsr"],
        opcode if opcode == "t2CALL_BTI" || CALLS.iter().any(|&(name, ..)| name == opcode) => &["lr"],
        _ => &[],
    }
}

/// The immediate of a pseudo is how far the epilogue moves the stack pointer, which shows once there is one.
fn tail_call(cx: &mut Step) -> Result<()> {
    if let Some(&Operand::Imm(distance)) = cx.instruction.operands.get(1)
        && cx.instruction.opcode.starts_with("TCRETURN")
        && (!cx.program.allocated || cx.program.awaits_prologue())
    {
        cx.move_arguments(distance)?;
    }
    cx.ignore_operands_from(1);
    cx.call(0, 32, true)
}

/// The condition of an instruction that is predicated on the flags.
pub(super) fn condition_of(instruction: &Instruction) -> Option<u32> {
    let condition = instruction.operands.windows(2).find_map(|pair| match pair {
        [Operand::Imm(condition), Operand::Reg(flags)]
            if !is_def(flags) && flags.reg == Reg::Physical("cpsr".into()) =>
        {
            u32::try_from(*condition).ok().filter(|_| !flags.flags.contains(mirtv_ir::RegFlags::IMPLICIT))
        }
        _ => None,
    });
    condition.filter(|&condition| condition != ALWAYS)
}

/// How many instructions follow in its block, if it is an `IT`.
pub(super) fn governed(instruction: &Instruction) -> Option<usize> {
    match (instruction.opcode.as_str(), instruction.operands.get(1)) {
        ("t2IT", Some(Operand::Imm(mask))) => Some(4usize.saturating_sub(mask.trailing_zeros() as usize)),
        _ => None,
    }
}

/// Parts of the opcodes that have a condition and cannot be in an IT block: branches that encode it, and pseudos.
const UNGOVERNABLE: [&str; 5] = ["cc", "CC", "seudo", "MQIA", "VBSP"];

/// The instructions of the block carry their own conditions, so all that is left is that those agree with it. Above
/// the lowest set bit of the mask, each bit says whether one more instruction has the opposite condition.
fn if_then(cx: &mut Step) -> Result<()> {
    let (first, mask) = (cx.imm(0)? as u32, cx.imm(1)? as u32);
    let block = cx.program.function.block(cx.block).instructions.iter();
    let mut rest = block.skip_while(|&other| !std::ptr::eq(other, cx.instruction)).skip(1).filter(|i| !is_marker(i));
    for bit in (mask.trailing_zeros() + 1..=4).rev() {
        let Some(next) = rest.next().filter(|next| condition_of(next).unwrap_or(ALWAYS) == first ^ (mask >> bit & 1))
        else {
            return cx.unencodable("an IT block disagrees with the conditions of its instructions");
        };
        if UNGOVERNABLE.iter().any(|part| next.opcode.contains(part)) {
            return cx.unencodable(format!("{} is in an IT block", next.opcode));
        }
        let names_block = next.operands.iter().any(|operand| matches!(operand, Operand::Block(_)));
        if bit > mask.trailing_zeros() + 1 && (names_block || has_mask(next) || cx.program.model.is_return(next)) {
            return cx.unencodable("a branch is not the last instruction of its IT block");
        }
    }
    if first == ALWAYS { unsupported("an IT block with no condition") } else { Ok(()) }
}
