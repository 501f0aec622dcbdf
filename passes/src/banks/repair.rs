//! Copies between banks.

use mirtv_ir::{Function, Instruction, Operand, RegFlags, VReg};

use crate::edit::{NewRegisters, instruction, is_branch, is_def, is_phi, operand, virtual_register};

pub(super) fn copy(to: VReg, from: VReg, line: u32) -> Instruction {
    let mut copy = instruction("COPY", [operand(to, RegFlags::DEF), operand(from, RegFlags::empty())]);
    copy.line = line;
    copy
}

/// Copies each operand for which `other_bank` names a bank into that bank. It gets the user, the operand's index and
/// its register. A phi's copies go at the ends of its predecessors.
pub(super) fn repair(
    function: &mut Function,
    other_bank: impl Fn(&Function, &Instruction, usize, VReg) -> Option<&'static str>,
) {
    let (mut new, mut on_edges) = (NewRegisters::of(function), Vec::new());
    for block in 0..function.blocks.len() {
        for mut user in std::mem::take(&mut function.blocks[block].instructions) {
            for index in 0..user.operands.len() {
                let used = virtual_register(&user.operands[index]).filter(|_| !is_def(&user.operands[index]));
                let Some((used, bank)) = used.and_then(|used| Some((used, other_bank(function, &user, index, used)?)))
                else {
                    continue;
                };
                let moved = new.add(function, function.vreg(used).ty, bank);
                user.operands[index] = operand(moved, RegFlags::empty());
                match user.operands.get(index + 1) {
                    Some(&Operand::Block(from)) if is_phi(&user) => on_edges.push((from, copy(moved, used, user.line))),
                    _ => function.blocks[block].instructions.push(copy(moved, used, user.line)),
                }
            }
            function.blocks[block].instructions.push(user);
        }
    }
    for (from, copy) in on_edges {
        let instructions = &mut function.blocks[from.0 as usize].instructions;
        instructions.insert(instructions.iter().position(is_branch).unwrap_or(instructions.len()), copy);
    }
    function.reg_bank_selected = true;
}
