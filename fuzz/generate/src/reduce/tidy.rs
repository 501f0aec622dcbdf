//! Clears away what an edit has left without a purpose.

use std::collections::HashSet;

use mirtv_ir::{BlockId, Cfg, Function, Instruction, MemFlags, Operand, Reg, RegFlags, RegOperand, VReg};

use super::edits::{forward, is_branch, is_phi};

fn registers(instruction: &Instruction, written: bool) -> impl Iterator<Item = VReg> + Clone {
    instruction.operands.iter().filter_map(move |operand| match *operand {
        Operand::Reg(RegOperand { reg: Reg::Virtual(register), flags, .. }) => {
            (flags.contains(RegFlags::DEF) == written).then_some(register)
        }
        _ => None,
    })
}

pub(super) fn results(instruction: &Instruction) -> impl Iterator<Item = VReg> + Clone {
    registers(instruction, true)
}

pub(super) fn uses(instruction: &Instruction) -> impl Iterator<Item = VReg> + Clone {
    registers(instruction, false)
}

pub(super) fn tidy(function: &mut Function, original: &Function) {
    remove_unreachable(function);
    while join_blocks(function).is_some() {
        remove_unreachable(function);
    }
    remove_dead(function, original);
    let named = function.instructions().flat_map(|found| &found.operands).filter_map(|operand| match operand {
        Operand::Reg(RegOperand { reg: Reg::Physical(name), .. }) => Some(name.clone()),
        _ => None,
    });
    let named: HashSet<_> = named.collect();
    // After allocation, a register may be read under the name of a part of it.
    if !function.vregs.is_empty() {
        function.blocks[0].live_ins.retain(|name| named.contains(name));
    }
}

/// An instruction that was dead already may be just what the failure needs, so it stays.
fn remove_dead(function: &mut Function, original: &Function) {
    let read: HashSet<_> = original.instructions().flat_map(uses).collect();
    let was_read = |result: VReg| read.contains(&result) || result.0 as usize >= original.vregs.len();
    let has_effect = |found: &Instruction| {
        let writes = found.memory.iter().any(|access| access.flags.contains(MemFlags::STORE));
        writes || is_branch(found) || found.opcode.contains("SIDE_EFFECTS")
    };
    loop {
        let live: HashSet<_> = function.instructions().flat_map(uses).collect();
        let is_dead = |it: &Instruction| results(it).any(was_read) && !results(it).any(|result| live.contains(&result));
        let count = function.instructions().count();
        function.blocks.iter_mut().for_each(|block| block.instructions.retain(|it| !is_dead(it) || has_effect(it)));
        if function.instructions().count() == count {
            return;
        }
    }
}

fn rename_blocks(function: &mut Function, new: impl Fn(BlockId) -> BlockId) {
    for block in &mut function.blocks {
        let operands = block.instructions.iter_mut().flat_map(|found| &mut found.operands);
        let named = operands.filter_map(|operand| if let Operand::Block(id) = operand { Some(id) } else { None });
        named.chain(&mut block.successors).for_each(|id| *id = new(*id));
    }
    function.jump_tables.iter_mut().flat_map(|table| &mut table.blocks).for_each(|id| *id = new(*id));
}

/// Also takes the edges that are gone out of the phis.
fn remove_unreachable(function: &mut Function) {
    let cfg = Cfg::new(function);
    let ids = (0..function.blocks.len() as u32).map(BlockId);
    for (id, block) in ids.clone().zip(&mut function.blocks) {
        let arrives = |edge: &&[Operand]| matches!(edge, [_, Operand::Block(from)] if cfg.is_reachable(*from) && cfg.predecessors(id).contains(from));
        for phi in block.instructions.iter_mut().filter(|found| is_phi(found) && !found.operands.is_empty()) {
            let edges: Vec<_> = phi.operands[1..].chunks(2).filter(arrives).flatten().cloned().collect();
            phi.operands.splice(1.., edges);
        }
    }
    let kept: Vec<_> = ids.clone().filter(|&id| cfg.is_reachable(id)).collect();
    rename_blocks(function, |id| BlockId(kept.binary_search(&id).unwrap_or(0) as u32));
    let blocks = ids.zip(std::mem::take(&mut function.blocks));
    function.blocks = blocks.filter_map(|(id, block)| cfg.is_reachable(id).then_some(block)).collect();
}

/// Moves one block into its only predecessor, of which it is the only successor.
fn join_blocks(function: &mut Function) -> Option<()> {
    let cfg = Cfg::new(function);
    let (first, second) = (1..function.blocks.len() as u32).map(BlockId).find_map(|second| {
        let &[first] = cfg.predecessors(second) else { return None };
        let block = function.block(second);
        let falls_through = !block.successors.is_empty() && !block.instructions.last().is_some_and(is_branch);
        let stays_in_place = first.0 + 1 == second.0;
        (cfg.successors(first) == [second] && (stays_in_place || !falls_through)).then_some((first, second))
    })?;
    let moved = std::mem::take(&mut function.blocks[second.0 as usize]);
    let (phis, rest): (Vec<_>, Vec<_>) = moved.instructions.into_iter().partition(is_phi);
    let block = &mut function.blocks[first.0 as usize];
    block.instructions.retain(|found| !is_branch(found));
    block.instructions.extend(rest);
    block.successors = moved.successors;
    rename_blocks(function, |id| if id == second { first } else { id });
    for (result, value) in phis.iter().filter_map(|phi| results(phi).zip(uses(phi)).next()) {
        forward(function, result, Reg::Virtual(value));
    }
    Some(())
}
