//! Checking that divergent branches and loops nest, and that each restores the lanes that it switched off.
//!
//! If they do, each lane runs exactly the blocks on its own way through the function, so a proof may follow one lane.

use mirtv_ir::{BlockId, Instruction, Operand, VReg};

use super::{MaskOp, Wave, inputs, virtual_register};
use crate::{Program, is_marker, is_phi};

/// A part of a function that some of the lanes that come to it sit out, wholly or for some iterations.
#[derive(Clone, Debug)]
pub struct Divergence {
    /// The block that ends by switching lanes off.
    pub branch: BlockId,
    /// The block where they wait.
    pub join: BlockId,
    /// If it is a loop, its header, and the phi there that collects the lanes that have left.
    pub repeats: Option<(BlockId, VReg)>,
    /// The blocks that the wave runs meanwhile.
    pub blocks: Vec<BlockId>,
    /// The waiting lanes.
    mask: VReg,
}

const ILL_NESTED: &str = "divergent control flow does not nest";

/// A phi's inputs, each with the block that it comes from.
pub(super) fn phi_inputs(phi: &Instruction) -> impl Iterator<Item = (&Operand, BlockId)> {
    inputs(phi)
        .chunks(2)
        .filter_map(|pair| if let [value, Operand::Block(from)] = pair { Some((value, *from)) } else { None })
}

fn origin(program: &Program, wave: &Wave, operand: Option<&Operand>) -> Option<VReg> {
    operand.and_then(virtual_register).map(|register| wave.origin(program, register))
}

/// The phi through which `mask` collects the lanes that leave a loop, starting from none.
fn collector(program: &Program, wave: &Wave, mask: VReg, (header, latch): (BlockId, BlockId)) -> Option<VReg> {
    let is = |register: VReg, op| program.definition(register).filter(|found| wave.simt.mask_op(found) == Some(op));
    let collected = origin(program, wave, inputs(is(mask, MaskOp::Break)?).get(1))?;
    let phi = program.definition(collected).filter(|phi| is_phi(phi))?;
    let fits = |(input, from)| {
        origin(program, wave, Some(input)).is_some_and(|input| {
            if from == latch { input == mask } else { is(input, MaskOp::Constant(false)).is_some() }
        })
    };
    (program.definitions[collected.0 as usize]?.0 == header && phi_inputs(phi).all(fits)).then_some(collected)
}

fn describe(program: &Program, wave: &Wave, branch: BlockId, instruction: &Instruction) -> Option<Divergence> {
    let &Operand::Block(to) = inputs(instruction).get(1)? else { return None };
    if wave.simt.mask_op(instruction) == Some(MaskOp::Split) {
        let mask =
            virtual_register(instruction.operands.first()?).filter(|mask| !program.redefined[mask.0 as usize])?;
        return Some(Divergence { branch, join: to, repeats: None, blocks: Vec::new(), mask });
    }
    let mask = origin(program, wave, inputs(instruction).first())?;
    let join = *program.cfg.successors(branch).iter().find(|&&other| other != to)?;
    let repeats = Some((to, collector(program, wave, mask, (to, branch))?));
    Some(Divergence { branch, join, repeats, blocks: Vec::new(), mask })
}

/// Closes the divergences that the joins at the start of `block` are for.
fn close(program: &Program, wave: &Wave, all: &[Divergence], block: BlockId, open: &mut Vec<usize>) -> Option<()> {
    let is_join = |instruction: &&Instruction| wave.simt.mask_op(instruction) == Some(MaskOp::Join);
    let instructions = program.function.block(block).instructions.iter();
    let mut instructions = instructions.filter(|found| !is_phi(found) && !is_marker(found)).peekable();
    while let Some(join) = instructions.next_if(is_join) {
        let closed = &all[open.pop()?];
        (closed.join == block && origin(program, wave, inputs(join).first()) == Some(closed.mask)).then_some(())?;
    }
    (!instructions.any(|later| is_join(&later)) && open.iter().all(|&index| all[index].join != block)).then_some(())
}

/// Follows every edge with the list of divergences that are open, which must not depend on the way.
fn walk(program: &Program, wave: &Wave, all: &mut [Divergence]) -> Option<()> {
    let mut on_entry: Vec<Option<Vec<usize>>> = vec![None; program.function.blocks.len()];
    let mut pending = vec![(BlockId(0), Vec::new())];
    while let Some((block, mut open)) = pending.pop() {
        if let Some(earlier) = on_entry.get_mut(block.0 as usize)?.replace(open.clone()) {
            (earlier == open).then_some(())?;
            continue;
        }
        close(program, wave, all, block, &mut open)?;
        open.iter().for_each(|&index| all[index].blocks.push(block));
        for (index, divergence) in all.iter().enumerate() {
            // Every lane that is still in a loop must be asked whether it leaves.
            let decides = [Some(divergence.branch), program.definitions[divergence.mask.0 as usize].map(|at| at.0)];
            (divergence.repeats.is_none() || !decides.contains(&Some(block)) || open.last() == Some(&index))
                .then_some(())?;
        }
        let mut here = (0..all.len()).filter(|&index| all[index].branch == block);
        open.extend(here.next().filter(|&index| all[index].repeats.is_none()));
        let successors = program.cfg.successors(block);
        (here.next().is_none() && (open.is_empty() || !successors.is_empty())).then_some(())?;
        for &to in successors {
            let enters =
                |&index: &usize| all[index].repeats.is_some_and(|found| found.0 == to) && all[index].branch != block;
            let waits = |divergence: &Divergence| divergence.repeats.is_some() && divergence.join == to;
            all.iter().all(|divergence| !waits(divergence) || divergence.branch == block).then_some(())?;
            pending.push((to, open.iter().copied().chain((0..all.len()).filter(enters)).collect()));
        }
    }
    Some(())
}

pub(super) fn divergences(program: &Program, wave: &Wave) -> Result<Vec<Divergence>, &'static str> {
    let (mut all, mut has_joins) = (Vec::new(), false);
    for (id, block) in
        (0..).map(BlockId).zip(&program.function.blocks).filter(|found| program.cfg.is_reachable(found.0))
    {
        for instruction in &block.instructions {
            match wave.simt.mask_op(instruction) {
                Some(MaskOp::Split | MaskOp::Repeat) => {
                    all.push(describe(program, wave, id, instruction).ok_or(ILL_NESTED)?)
                }
                Some(MaskOp::Join) => has_joins = true,
                _ => {}
            }
        }
    }
    if has_joins || !all.is_empty() {
        walk(program, wave, &mut all).ok_or(ILL_NESTED)?;
    }
    Ok(all)
}
