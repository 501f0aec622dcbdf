//! The ways of making a function smaller.

use std::collections::HashSet;

use mirtv_ir::{BlockId, Flags, Function, Instruction, Operand, Reg, RegFlags, RegOperand, Type, VReg, VRegInfo};

use super::registers::carrier;
use super::tidy::{results, tidy, uses};

/// How many earlier values of its type are tried in a result's place, besides the instruction's own operands.
const EARLIER_VALUES: usize = 2;

/// A block, and an instruction in it.
type Place = (usize, usize);

#[derive(Clone, Copy)]
pub(super) enum Edit {
    /// Returns straight after an instruction, with this result of it or with nothing.
    Return(Place, Option<VReg>),
    /// Takes a result from a new argument, which may be uniform.
    Argument(Place, VReg, bool),
    /// Reads the second value wherever the first is read.
    Forward(VReg, VReg),
    Delete(Place),
    /// Deletes all from the start of a call's frame to its end.
    DeleteCall(Place),
    /// Leaves a block by just this successor.
    Jump(usize, BlockId),
    DropFlag(Place, Flags),
}

fn instruction(opcode: &str, operands: Vec<Operand>, defs: usize) -> Instruction {
    let mut instruction = Instruction::default();
    (instruction.opcode, instruction.operands, instruction.defs) = (opcode.into(), operands, defs);
    instruction
}

fn operand(register: Reg, flags: RegFlags) -> Operand {
    Operand::Reg(RegOperand::new(register, flags))
}

fn unary(opcode: &str, to: Reg, from: Reg) -> Instruction {
    instruction(opcode, vec![operand(to, RegFlags::DEF), operand(from, RegFlags::empty())], 1)
}

fn fresh(function: &mut Function, ty: Type) -> Reg {
    let numbers = function.vregs.iter().filter_map(|known| known.name.parse::<u32>().ok());
    let mut info = VRegInfo::default();
    (info.name, info.ty) = (numbers.max().map_or(0, |last| last.saturating_add(1)).to_string().into(), Some(ty));
    function.vregs.push(info);
    Reg::Virtual(VReg(function.vregs.len() as u32 - 1))
}

fn is_frame_marker(instruction: &Instruction) -> bool {
    instruction.opcode.contains("ADJCALLSTACK")
}

pub(super) fn is_phi(instruction: &Instruction) -> bool {
    instruction.opcode == "G_PHI" || instruction.opcode == "PHI"
}

pub(super) fn is_branch(instruction: &Instruction) -> bool {
    let names_block = instruction.operands.iter().any(|operand| matches!(operand, Operand::Block(_)));
    names_block && !is_phi(instruction) || ["G_BRJT", "G_BRINDIRECT"].contains(&instruction.opcode.as_str())
}

/// The values with which AMDGPU's control flow keeps track of lanes. No other value can stand for one.
fn lane_masks(function: &Function) -> HashSet<VReg> {
    const KEEPERS: [&str; 5] = ["if", "else", "if.break", "loop", "end.cf"];
    let is_keeper = |operand: &Operand| matches!(operand, Operand::Intrinsic(name) if name.strip_prefix("llvm.amdgcn.").is_some_and(|it| KEEPERS.contains(&it)));
    let keepers = function
        .instructions()
        .filter(|it| it.opcode.starts_with("SI_") && is_branch(it) || it.operands.iter().any(is_keeper));
    let is_wide = |value: &VReg| function.vreg(*value).ty.is_none_or(|ty| ty.bits() > 1);
    let mut masks: HashSet<_> = keepers.flat_map(|it| results(it).chain(uses(it))).filter(is_wide).collect();
    for phi in function.blocks.iter().rev().flat_map(|block| &block.instructions).filter(|found| is_phi(found)) {
        if results(phi).any(|result| masks.contains(&result)) {
            masks.extend(uses(phi));
        }
    }
    masks
}

impl Edit {
    /// Those that may remove most come first.
    pub fn all(function: &Function) -> Vec<Edit> {
        let (mut early, mut late, masks) = (Vec::new(), Vec::new(), lane_masks(function));
        for (number, block) in function.blocks.iter().enumerate() {
            if block.successors.len() > 1 {
                early.extend(block.successors.iter().map(|&to| Edit::Jump(number, to)));
            }
            for (index, found) in block.instructions.iter().enumerate().filter(|found| !is_branch(found.1)) {
                let place = (number, index);
                late.extend(found.flags.iter().map(|flag| Edit::DropFlag(place, flag)));
                late.extend([Edit::Delete(place), Edit::DeleteCall(place)]);
                early.extend((!found.memory.is_empty()).then_some(Edit::Return(place, None)));
                for result in results(found).filter(|result| !masks.contains(result)) {
                    let is_alike = |other: &VReg| {
                        let (ours, theirs) = (function.vreg(result), function.vreg(*other));
                        *other != result && (&ours.ty, &ours.class) == (&theirs.ty, &theirs.class)
                    };
                    let earlier = block.instructions[..index].iter().rev().flat_map(results);
                    let others = uses(found).filter(is_alike).chain(earlier.filter(is_alike).take(EARLIER_VALUES));
                    late.extend(others.map(|other| Edit::Forward(result, other)));
                    late.extend([false, true].map(|uniform| Edit::Argument(place, result, uniform)));
                    early.push(Edit::Return(place, Some(result)));
                }
            }
        }
        early.extend(late.into_iter().rev());
        early
    }

    pub fn apply(self, original: &Function, triple: &str) -> Option<Function> {
        let mut function = original.clone();
        match self {
            Edit::Return(place, value) => return_after(&mut function, place, value, triple)?,
            Edit::Argument(place, value, uniform) => take_argument(&mut function, place, value, uniform, triple)?,
            Edit::Forward(old, new) => forward(&mut function, old, Reg::Virtual(new)),
            Edit::Delete((block, index)) => {
                let block = &mut function.blocks[block];
                let is_exit = block.successors.is_empty() && index + 1 == block.instructions.len();
                let removed = block.instructions.remove(index);
                let is_read = function.instructions().flat_map(uses).any(|read| results(&removed).any(|it| it == read));
                (!is_exit && !is_read && !is_frame_marker(&removed)).then_some(())?;
                // What a copy to a physical register gave to a return or a call goes with it.
                let written = removed.operands[..removed.defs].iter().filter_map(register);
                let readers = function.blocks.iter_mut().flat_map(|block| &mut block.instructions);
                for reader in readers.filter(|_| removed.opcode == "COPY") {
                    reader
                        .operands
                        .retain(|it| !is_implicit_use(it) || written.clone().all(|reg| Some(reg) != register(it)));
                }
            }
            Edit::DeleteCall((block, start)) => {
                let instructions = &mut function.blocks[block].instructions;
                is_frame_marker(&instructions[start]).then_some(())?;
                let length = instructions[start + 1..].iter().position(is_frame_marker)?;
                let kept = instructions[start..start + length + 2].iter().filter(|it| results(it).next().is_some());
                instructions.splice(start..start + length + 2, kept.cloned().collect::<Vec<_>>());
            }
            Edit::Jump(block, to) => {
                let is_jump = |it: &&Instruction| {
                    is_branch(it) && matches!(it.operands[0], Operand::Block(_)) && it.opcode != "G_BRCOND"
                };
                let generic = || Some(instruction("G_BR", vec![Operand::Block(to)], 0)).filter(|_| !original.selected);
                let mut jump = generic()
                    .or_else(|| original.instructions().filter(is_jump).min_by_key(|it| it.operands.len()).cloned())?;
                jump.operands[0] = Operand::Block(to);
                let block = &mut function.blocks[block];
                block.instructions.retain(|found| !is_branch(found));
                block.instructions.push(jump);
                block.successors = vec![to];
            }
            Edit::DropFlag((block, index), flag) => function.blocks[block].instructions[index].flags -= flag,
        }
        tidy(&mut function, original);
        Some(function)
    }
}

fn register(operand: &Operand) -> Option<&Reg> {
    if let Operand::Reg(operand) = operand { Some(&operand.reg) } else { None }
}

fn is_implicit_use(operand: &Operand) -> bool {
    matches!(operand, Operand::Reg(it) if it.flags.contains(RegFlags::IMPLICIT) && !it.flags.contains(RegFlags::DEF))
}

pub(super) fn forward(function: &mut Function, old: VReg, new: Reg) {
    let instructions = function.blocks.iter_mut().flat_map(|block| &mut block.instructions);
    for operand in instructions.flat_map(|found| &mut found.operands) {
        if let Operand::Reg(operand) = operand {
            // A read that was the last may no longer be.
            operand.flags -= RegFlags::KILLED;
            if operand.reg == Reg::Virtual(old) && !operand.flags.contains(RegFlags::DEF) {
                operand.reg = new.clone();
            }
        }
    }
}

fn return_after(function: &mut Function, (block, index): Place, value: Option<VReg>, triple: &str) -> Option<()> {
    let mut exits = function.blocks.iter().filter_map(|block| block.instructions.last());
    let mut exit = exits.rfind(|last| last.opcode.contains("RET") && !last.opcode.contains("TC"))?.clone();
    exit.operands.retain(|operand| !is_implicit_use(operand));
    let mut ending = Vec::new();
    if let Some(value) = value {
        let (name, ty) = carrier(function, value, triple, None)?;
        let mut whole = Reg::Virtual(value);
        if Some(ty) != function.vreg(value).ty {
            whole = fresh(function, ty);
            ending.push(unary("G_ZEXT", whole.clone(), Reg::Virtual(value)));
        }
        ending.push(unary("COPY", Reg::Physical(name.clone()), whole));
        exit.operands.push(operand(Reg::Physical(name), RegFlags::IMPLICIT));
    }
    let block = &mut function.blocks[block];
    block.instructions.truncate(index + 1);
    block.instructions.extend(ending.into_iter().chain([exit]));
    block.successors.clear();
    Some(())
}

fn take_argument(function: &mut Function, place: Place, value: VReg, uniform: bool, triple: &str) -> Option<()> {
    let (name, ty) = carrier(function, value, triple, Some(uniform))?;
    let (own, argument) = (function.vreg(value).clone(), Reg::Physical(name.clone()));
    let new = fresh(function, own.ty?);
    function.vregs.last_mut()?.class = own.class;
    let arrival = if Some(ty) == own.ty {
        vec![unary("COPY", new.clone(), argument)]
    } else {
        let whole = fresh(function, ty);
        vec![unary("COPY", whole.clone(), argument), unary("G_TRUNC", new.clone(), whole)]
    };
    forward(function, value, new);
    if results(&function.blocks[place.0].instructions[place.1]).count() == 1 {
        function.blocks[place.0].instructions.remove(place.1);
    }
    function.blocks[0].instructions.splice(..0, arrival);
    function.blocks[0].live_ins.push(name);
    Some(())
}
