//! The shape of a waterfall loop, which runs a body once for each distinct value of something that has to be scalar.

use mirtv_ir::{BlockId, Instruction, Loop, Operand, Reg, RegOperand};

use super::{MaskOp, Wave};
use crate::{Program, blocks_of, is_def, is_marker, is_phi, register_operands};

pub struct Waterfall<'a> {
    /// The header first, and the latch last.
    pub blocks: Vec<BlockId>,
    pub body: BlockId,
    pub latch: BlockId,
    pub exit: BlockId,
    /// The instructions that strike lanes off.
    pub closing: &'a [Instruction],
}

impl<'a> Wave<'a> {
    /// Whether the loop goes round while any lane is active.
    pub fn is_waterfall(&self, program: &Program, nest: &Loop) -> bool {
        let closes = |found: &Instruction| self.simt.mask_op(found) == Some(MaskOp::Waterfall);
        matches!(nest.body.last(), Some(&mirtv_ir::Region::Block(latch)) if program.function.block(latch).instructions.iter().any(closes))
    }

    /// `None` if its shape is not the usual one.
    pub fn waterfall(&self, program: &Program<'a>, nest: &Loop) -> Option<Waterfall<'a>> {
        let (function, blocks) = (program.function, blocks_of(&nest.body));
        let (&[header], &latch) = (&nest.headers[..], blocks.last()?) else { return None };
        let exit = *program.cfg.successors(latch).iter().find(|to| !blocks.contains(to))?;
        let &[body] = program.cfg.successors(header) else { return None };
        let writes_exec = |instruction: &Instruction| {
            register_operands(instruction).filter(|operand| is_def(operand)).any(|operand| match &operand.reg {
                Reg::Physical(name) => {
                    program.model.register(name).is_none_or(|found| found.units().any(|unit| unit == self.exec))
                }
                _ => false,
            })
        };
        let last = &function.block(latch).instructions;
        let branch = last.iter().position(|found| self.simt.mask_op(found) == Some(MaskOp::Waterfall))?;
        let start = last.iter().position(writes_exec).filter(|&start| start < branch)?;
        let closing = &last[start..branch];
        let is_from_body = |operand: &RegOperand| match operand.reg {
            Reg::Virtual(used) => program.definitions[used.0 as usize].is_none_or(|at| blocks[1..].contains(&at.0)),
            Reg::Physical(ref name) => !is_def(operand) && !name.starts_with(&*program.model.units[self.exec].name),
            Reg::None => false,
        };
        let stays_inside = |&block: &BlockId| {
            program.cfg.successors(block).iter().all(|to| blocks[1..].contains(to))
                && (block == header || !function.block(block).instructions.iter().any(writes_exec))
        };
        let restores = function.block(exit).instructions.iter().find(|found| !is_marker(found))?;
        // A proof takes it that every waiting lane runs all of the header. It runs many times in each, so it may
        // write no vector unit.
        let mut once_narrowed =
            function.block(header).instructions.iter().skip_while(|found| !writes_exec(found)).skip(1);
        let repeated = program.written_in(&[header]).ok()?.kept;
        let fits = blocks[..blocks.len() - 1].iter().all(stays_inside)
            && once_narrowed.all(|found| !register_operands(found).any(is_def))
            && repeated.iter().enumerate().all(|(unit, &kept)| kept > 0 || self.simt.is_scalar(unit))
            && program.written_in(&blocks).ok()?.redefined.is_empty()
            && program.cfg.successors(latch).len() == 2
            && program.cfg.predecessors(exit) == [latch]
            && last[branch].operands.first() == Some(&Operand::Block(header))
            && closing.iter().all(|found| writes_exec(found) && !register_operands(found).any(is_from_body))
            && !last[branch..].iter().any(writes_exec)
            && !is_phi(restores)
            && self.simt.mask_op(restores) == Some(MaskOp::Copy)
            && self.is_exec(program, &restores.operands[0])
            && register_operands(restores).skip(1).all(|from| matches!(from.reg, Reg::Virtual(_)));
        (fits && header != latch).then_some(Waterfall { blocks, body, latch, exit, closing })
    }
}
