//! Removing the copies and the dead code that steps leave behind.

use mirtv_ir::{Function, Instruction, MemFlags, Operand, Reg, VReg};

use super::builder::is_pure;
use super::{Editor, defined_by, is_def, is_phi, used_by, virtual_register};
use crate::Stop;

pub(crate) const CLEAN_UP: &str = "clean-up";

/// The result and the operand of a copy between registers that are alike.
fn plain_copy(function: &Function, copy: &Instruction) -> Option<(VReg, VReg)> {
    let ("COPY", [Operand::Reg(to), Operand::Reg(from)]) = (copy.opcode.as_str(), &copy.operands[..]) else {
        return None;
    };
    let (&Reg::Virtual(result), &Reg::Virtual(original), None, None) = (&to.reg, &from.reg, &to.sub, &from.sub) else {
        return None;
    };
    let [ours, theirs] =
        [result, original].map(|register| (function.vreg(register).ty, &function.vreg(register).class));
    (ours == theirs && result != original).then_some((result, original))
}

/// Gives whether there are any.
pub(crate) fn forward_copies(function: &mut Function) -> bool {
    let mut originals = vec![None; function.vregs.len()];
    for (result, original) in function.instructions().filter_map(|copy| plain_copy(function, copy)) {
        originals[result.0 as usize] = Some(original);
    }
    let operands =
        function.blocks.iter_mut().flat_map(|block| &mut block.instructions).flat_map(|found| &mut found.operands);
    for operand in operands.filter(|operand| !is_def(operand)) {
        if let Operand::Reg(mirtv_ir::RegOperand { reg: Reg::Virtual(register), .. }) = operand {
            let chain = std::iter::successors(Some(*register), |copy| originals[copy.0 as usize]);
            *register = chain.take(originals.len()).last().unwrap_or(*register);
        }
    }
    originals.iter().any(Option::is_some)
}

fn is_removable(instruction: &Instruction) -> bool {
    let is_plain =
        |access: &mirtv_ir::MemOperand| !access.flags.contains(MemFlags::VOLATILE) && access.ordering.is_none();
    let is_load = ["G_LOAD", "G_ZEXTLOAD", "G_SEXTLOAD"].contains(&instruction.opcode.as_str());
    let copies_in = instruction.opcode == "COPY" && defined_by(instruction).next().is_some();
    is_pure(instruction) || is_phi(instruction) || copies_in || is_load && instruction.memory.iter().all(is_plain)
}

/// Gives whether there was any.
fn remove_dead_code(function: &mut Function) -> bool {
    let (mut live, mut definitions) = (vec![false; function.vregs.len()], vec![Vec::new(); function.vregs.len()]);
    for instruction in function.instructions() {
        defined_by(instruction).for_each(|result| definitions[result.0 as usize].push(instruction));
    }
    let mut pending: Vec<_> = function.instructions().filter(|found| !is_removable(found)).flat_map(used_by).collect();
    while let Some(VReg(register)) = pending.pop() {
        if !std::mem::replace(&mut live[register as usize], true) {
            pending.extend(definitions[register as usize].iter().flat_map(|definition| used_by(definition)));
        }
    }
    let count = function.instructions().count();
    let is_dead = |found: &Instruction| is_removable(found) && defined_by(found).all(|result| !live[result.0 as usize]);
    for block in &mut function.blocks {
        block.instructions.retain(|found| !is_dead(found));
        let debug = block
            .instructions
            .iter_mut()
            .filter(|found| found.opcode.starts_with("DBG_"))
            .flat_map(|found| &mut found.operands);
        for operand in debug.filter(|operand| virtual_register(operand).is_some_and(|gone| !live[gone.0 as usize])) {
            *operand = Operand::Reg(mirtv_ir::RegOperand::new(Reg::None, mirtv_ir::RegFlags::empty()));
        }
    }
    function.instructions().count() < count
}

impl Editor<'_, '_> {
    pub fn clean_up(&mut self) -> Result<bool, Stop> {
        self.rewrite_whole(CLEAN_UP, |function| {
            let has_copies = forward_copies(function);
            remove_dead_code(function) || has_copies
        })
    }
}
