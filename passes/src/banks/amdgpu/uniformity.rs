//! Which values are the same in every lane, and can be computed by the scalar unit.
//!
//! Every register starts out scalar, and stops being so for one of four reasons: its instruction has no scalar form, an
//! operand is not scalar, it is a phi where divergent ways meet, or it is read after a loop that lanes leave in
//! different iterations.

use mirtv_ir::{BlockId, Cfg, Function, Instruction, Operand, Reg, Region, VReg};
use rustc_hash::FxHashSet;

use super::operands::{Bank, gives_scalar, has_scalar_form};
use crate::edit::{defined_by, is_phi, name_of, used_by, virtual_register};

fn target_of(branch: &Instruction) -> Option<BlockId> {
    branch.operands.iter().find_map(|operand| if let Operand::Block(to) = operand { Some(*to) } else { None })
}

/// Gives the blocks of `regions`, and adds those of each loop that `SI_LOOP` closes to `divergent`.
fn loops(function: &Function, regions: &[Region], divergent: &mut Vec<FxHashSet<BlockId>>) -> FxHashSet<BlockId> {
    let mut all = FxHashSet::default();
    for region in regions {
        match region {
            Region::Block(block) => _ = all.insert(*block),
            Region::Loop(nest) => {
                let blocks = loops(function, &nest.body, divergent);
                let mut instructions = blocks.iter().flat_map(|&block| &function.block(block).instructions);
                let closes = |found: &Instruction| {
                    found.opcode == "SI_LOOP" && target_of(found).is_some_and(|to| nest.headers.contains(&to))
                };
                all.extend(&blocks);
                divergent.extend(instructions.any(closes).then(|| blocks.clone()));
            }
        }
    }
    all
}

/// The registers that differ between lanes because of the way that each lane has come.
fn divergent_by_control(function: &Function) -> Vec<VReg> {
    let (mut found, mut divergent) = (Vec::new(), Vec::new());
    let splits = function.instructions().filter(|found| ["SI_IF", "SI_ELSE"].contains(&found.opcode.as_str()));
    for join in splits.filter_map(target_of) {
        found.extend(function.block(join).instructions.iter().filter(|found| is_phi(found)).flat_map(defined_by));
    }
    loops(function, &Cfg::new(function).schedule(), &mut divergent);
    for blocks in divergent {
        let inside: FxHashSet<_> =
            blocks.iter().flat_map(|&block| &function.block(block).instructions).flat_map(defined_by).collect();
        let outside = (0..).map(BlockId).zip(&function.blocks).filter(|found| !blocks.contains(&found.0));
        found.extend(
            outside.flat_map(|found| &found.1.instructions).flat_map(used_by).filter(|used| inside.contains(used)),
        );
    }
    found
}

/// The phis that carry the masks of waiting lanes. They belong to the wave wherever they stand.
fn control_masks(function: &Function, definitions: &[Option<&Instruction>]) -> FxHashSet<VReg> {
    let reads_mask = |found: &&Instruction| {
        ["llvm.amdgcn.end.cf", "llvm.amdgcn.if.break", "SI_END_CF", "SI_LOOP", "SI_ELSE"].contains(&name_of(found))
    };
    let mut pending: Vec<_> =
        function.instructions().filter(reads_mask).filter_map(|found| used_by(found).last()).collect();
    let mut masks = FxHashSet::default();
    while let Some(mask) = pending.pop() {
        let carries = |found: &&Instruction| (is_phi(found) || found.opcode == "COPY") && masks.insert(mask);
        pending.extend(definitions[mask.0 as usize].filter(carries).into_iter().flat_map(used_by));
    }
    masks
}

/// For each virtual register, whether it can be scalar.
pub(super) fn scalars(function: &Function) -> Vec<bool> {
    let count = function.vregs.len();
    let (mut definitions, mut users) = (vec![None; count], vec![Vec::new(); count]);
    let mut pending = divergent_by_control(function);
    for instruction in function.instructions() {
        defined_by(instruction).for_each(|result| definitions[result.0 as usize] = Some(instruction));
        used_by(instruction).for_each(|used| users[used.0 as usize].push(instruction));
        let types: Vec<_> =
            instruction.operands.iter().filter_map(|operand| function.vreg(virtual_register(operand)?).ty).collect();
        let is_vector = |operand: &Operand| matches!(operand, Operand::Reg(read) if matches!(&read.reg, Reg::Physical(name) if name[1..].starts_with("gpr") && !name.starts_with('s')));
        if !has_scalar_form(instruction, &types) || instruction.operands.iter().any(is_vector) {
            pending.extend(defined_by(instruction));
        }
    }
    let given = |register: VReg| Bank::of(function, register);
    pending.extend(
        (0..count as u32).map(VReg).filter(|&register| given(register).is_some_and(|bank| bank != Bank::Scalar)),
    );
    let (masks, mut scalar) = (control_masks(function, &definitions), vec![true; count]);
    while let Some(register) = pending.pop() {
        let is_fixed = given(register) == Some(Bank::Scalar)
            || masks.contains(&register)
            || definitions[register.0 as usize].is_some_and(gives_scalar);
        if !is_fixed && std::mem::replace(&mut scalar[register.0 as usize], false) {
            // An instruction's results are computed together.
            let affected = users[register.0 as usize].iter().copied().chain(definitions[register.0 as usize]);
            pending.extend(affected.flat_map(defined_by));
        }
    }
    scalar
}
