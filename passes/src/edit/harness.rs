//! The two small functions that say what one step did.
//!
//! Each takes the registers that the step reads as `MIRTV_INPUT`s, which may be anything, poison included. Then come
//! the definitions that the rule looked at, the old instruction or the new ones, and a `MIRTV_OUTPUT` of all that the
//! rest of the function could see. A phi gets a block for each of its inputs, and a branch one for each of its targets.

use mirtv_ir::{Block, BlockId, Function, Instruction, MemFlags, Operand, Reg, RegFlags, Symbol, Type, VReg, VRegInfo};
use rustc_hash::{FxHashMap, FxHashSet};

use super::builder::{Change, is_pure};
use super::{
    Editor, Place, defined_by, instruction, is_branch, is_def, is_phi, operand, physical, used_by, virtual_register,
};
use crate::types::{S1, Shape, s};

const INPUT: &str = "MIRTV_INPUT";
const OUTPUT: &str = "MIRTV_OUTPUT";

fn input(register: VReg, may_be_poison: bool) -> Instruction {
    instruction(INPUT, [operand(register, RegFlags::DEF), Operand::Imm(may_be_poison.into())])
}

/// `exit` tells the ways out apart.
fn output(exit: usize, seen: &[Operand]) -> Instruction {
    instruction(OUTPUT, [Operand::Imm(exit as i64)].into_iter().chain(seen.iter().cloned()))
}

/// Gives a sample an input for each register that it does not define, and an output of those that it does not use.
pub(crate) fn connect(function: &mut Function) {
    let defined: FxHashSet<_> = function.instructions().flat_map(defined_by).collect();
    let used: FxHashSet<_> = function.instructions().flat_map(used_by).collect();
    let registers = (0..function.vregs.len() as u32).map(VReg);
    let inputs =
        registers.clone().filter(|register| !defined.contains(register)).map(|register| input(register, false));
    function.blocks[0].instructions.splice(..0, inputs);
    let unused: Vec<_> = registers
        .filter(|register| !used.contains(register))
        .map(|register| operand(register, RegFlags::IMPLICIT))
        .collect();
    if let Some(last) = function.blocks.last_mut().filter(|last| last.successors.is_empty() && !unused.is_empty()) {
        last.instructions.push(output(0, &unused));
    }
}

/// Gives each instruction a line of its own.
pub(super) fn numbered(mut function: Function) -> Function {
    let instructions = function.blocks.iter_mut().flat_map(|block| &mut block.instructions);
    (1..).zip(instructions).for_each(|(line, instruction)| instruction.line = line);
    function
}

/// What the two functions have in common.
struct Frame<'f, 'e, 'o> {
    editor: &'f Editor<'e, 'o>,
    /// Registers that only the harness has, numbered after the function's.
    extra: Vec<Type>,
    prologue: Vec<Instruction>,
    seen: Vec<Operand>,
}

impl Frame<'_, '_, '_> {
    fn new_register(&mut self, ty: Type) -> VReg {
        self.extra.push(ty);
        VReg((self.editor.function.vregs.len() + self.extra.len() - 1) as u32)
    }

    fn new_input(&mut self, ty: Type, may_be_poison: bool) -> Operand {
        let register = self.new_register(ty);
        self.prologue.push(input(register, may_be_poison));
        operand(register, RegFlags::empty())
    }

    /// Defines `register`, as the function does if it is undef or the rule has looked, and else as an input.
    fn provide(&mut self, register: VReg, (block, change): (BlockId, &Change), provided: &mut FxHashSet<VReg>) {
        if register.0 as usize >= change.old_registers || !provided.insert(register) {
            return;
        }
        let index = &self.editor.index;
        let is_undef = index.is_copy_of(register, "IMPLICIT_DEF");
        let is_consulted = |found: &Instruction| defined_by(found).any(|result| change.consulted.contains(&result));
        match index
            .definition(register)
            .map(|found| &found.1)
            .filter(|found| is_pure(found) && (is_undef || is_consulted(found)))
        {
            Some(definition) => {
                provided.extend(defined_by(definition));
                used_by(definition).for_each(|used| self.provide(used, (block, change), provided));
                self.prologue.push(definition.clone());
                // Other users must go on seeing the bits that the rule has relied on.
                let shared = defined_by(definition).filter(|&result| !is_undef && !index.has_one_use_in(result, block));
                self.seen.extend(shared.map(|result| operand(result, RegFlags::IMPLICIT)));
            }
            None => self.prologue.push(input(register, true)),
        }
    }

    /// Earlier stores may have left poison in what a load may read.
    fn poison_memory(&mut self, load: &Instruction) {
        let address = load.operands.get(load.defs).filter(|_| load.opcode.ends_with("LOAD"));
        let ([access], Some(address)) = (&load.memory[..], address) else { return };
        let bytes =
            access.ty.map_or(1, |ty| ty.bits().div_ceil(8)).next_multiple_of(access.alignment.clamp(1, 64) as u32);
        let ty = s(8).with_lanes(bytes);
        let mut store = instruction("G_STORE", [self.new_input(ty, true), address.clone()]);
        let stored = store.memory.push_mut(Default::default());
        (stored.flags, stored.ty, stored.alignment, stored.address_space) =
            (MemFlags::STORE, Some(ty), 1, access.address_space);
        self.prologue.push(store);
    }

    /// The physical registers that later instructions of the block read before they write them.
    fn see_live_registers(&mut self, (block, place): Place) {
        let mut settled = vec![self.editor.target().stack_pointer()];
        self.seen.push(physical(settled[0], RegFlags::IMPLICIT));
        if self.editor.function.vregs.is_empty() {
            self.seen
                .extend(self.editor.target().all_registers().iter().map(|name| physical(name, RegFlags::IMPLICIT)));
        }
        for later in &self.editor.function.block(block).instructions[place + 1..] {
            for operand in later
                .operands
                .iter()
                .filter(|operand| !is_def(operand))
                .chain(later.operands.iter().filter(|operand| is_def(operand)))
            {
                if let Operand::Reg(mirtv_ir::RegOperand { reg: Reg::Physical(name), .. }) = operand
                    && !settled.contains(&name.as_str())
                {
                    settled.push(name);
                    self.seen.extend((!is_def(operand)).then(|| physical(name, RegFlags::IMPLICIT)));
                }
            }
            if later.operands.iter().any(|operand| matches!(operand, Operand::RegMask(_) | Operand::CustomRegMask(_))) {
                break;
            }
        }
    }

    /// `others` are the blocks that the old instruction names, and `choices` pick among a phi's.
    fn blocks(
        &self,
        middle: &[Instruction],
        on_edges: &[(BlockId, Instruction)],
        others: &[BlockId],
        choices: &[Operand],
    ) -> Vec<Vec<Instruction>> {
        let (mut blocks, mut middle) = (vec![self.prologue.clone()], middle.to_vec());
        let jump = |to: usize| Operand::Block(BlockId(to as u32));
        for (from, choice) in others.iter().zip(choices) {
            let (edge, last) = (blocks.len(), blocks.len() + 1 == 2 * choices.len());
            if !last {
                blocks[edge - 1].push(instruction("G_BRCOND", [choice.clone(), jump(edge + 1)]));
            }
            let made = on_edges.iter().filter(|made| made.0 == *from).map(|made| made.1.clone());
            blocks.extend([made.chain([instruction("G_BR", [jump(2 * choices.len())])]).collect(), Vec::new()]);
        }
        for operand in middle.iter_mut().flat_map(|made| &mut made.operands) {
            if let Operand::Block(block) = operand {
                let place = others.iter().position(|other| other == block).unwrap_or(others.len());
                *operand = jump(if choices.is_empty() { 2 + place } else { 1 + 2 * place });
            }
        }
        middle.sort_by_key(|made| !is_phi(made));
        let last = blocks.len() - 1;
        blocks[last].extend(middle);
        match choices.is_empty() && !others.is_empty() {
            true => blocks.extend((0..others.len() + 2).map(|exit| vec![output(exit, &self.seen)])),
            false => blocks[last].push(output(0, &self.seen)),
        }
        blocks
    }

    fn function(&self, mut blocks: Vec<Vec<Instruction>>, objects: usize) -> Function {
        let (real, mut made, mut numbers) = (&*self.editor.function, Function::default(), FxHashMap::default());
        (made.name, made.info) = (real.name.clone(), real.info.clone());
        (made.legalized, made.reg_bank_selected) = (real.legalized, real.reg_bank_selected);
        for operand in blocks.iter_mut().flatten().flat_map(|instruction| &mut instruction.operands) {
            match operand {
                Operand::Reg(mirtv_ir::RegOperand { reg: Reg::Virtual(register), .. }) => {
                    *register = *numbers.entry(*register).or_insert_with(|| {
                        let number = made.vregs.len();
                        let info = made
                            .vregs
                            .push_mut(real.vregs.get(register.0 as usize).cloned().unwrap_or_else(VRegInfo::default));
                        info.ty = (register.0 as usize)
                            .checked_sub(real.vregs.len())
                            .map(|extra| self.extra[extra])
                            .or(info.ty);
                        info.name = number.to_string().into();
                        VReg(number as u32)
                    });
                }
                Operand::Symbol(symbol) if matches!(symbol.symbol, Symbol::Stack(_)) => {
                    made.stack = real.stack[..objects].to_vec()
                }
                Operand::Symbol(symbol) if matches!(symbol.symbol, Symbol::Constant(_)) => {
                    made.constants.clone_from(&real.constants)
                }
                _ => {}
            }
        }
        for (number, mut instructions) in (0..).zip(blocks) {
            let mut block = Block::default();
            // The objects that memory operands name have no bearing on a proof, and may have been left out.
            instructions
                .iter_mut()
                .flat_map(|found| &mut found.memory)
                .for_each(|access| *access = without_names(access));
            let branches = instructions.iter().filter(|found| is_branch(found)).flat_map(|branch| &branch.operands);
            block.successors =
                branches.filter_map(|to| if let Operand::Block(to) = to { Some(*to) } else { None }).collect();
            let ends = instructions.last().is_some_and(|last| ["G_BR", "B", OUTPUT].contains(&last.opcode.as_str()));
            block.successors.extend((!ends).then_some(BlockId(number + 1)));
            (block.number, block.instructions) = (number, instructions);
            made.blocks.push(block);
        }
        numbered(made)
    }
}

fn without_names(access: &mirtv_ir::MemOperand) -> mirtv_ir::MemOperand {
    let mut plain = mirtv_ir::MemOperand::default();
    (plain.flags, plain.ty, plain.alignment, plain.address_space) =
        (access.flags - MemFlags::ALIAS_INFO, access.ty, access.alignment, access.address_space);
    (plain.ordering, plain.failure_ordering) = (access.ordering, access.failure_ordering);
    (plain.sync_scope, plain.range) = (access.sync_scope.clone(), access.range.clone());
    plain
}

/// The functions before and after `change` replaces the instruction at `at`.
pub(super) fn around(editor: &Editor, at: Place, change: &Change) -> [Function; 2] {
    let old = &editor.function.block(at.0).instructions[at.1];
    let mut frame = Frame { editor, extra: Vec::new(), prologue: Vec::new(), seen: Vec::new() };
    let new = change.made.iter().chain(change.on_edges.iter().map(|found| &found.1));
    // A phi may read its own result, which is then the last iteration's.
    let mut provided: FxHashSet<_> = defined_by(old).filter(|_| !is_phi(old)).collect();
    used_by(old).chain(new.flat_map(used_by)).for_each(|used| frame.provide(used, (at.0, change), &mut provided));
    if !change.assumes_defined_memory {
        frame.poison_memory(old);
    }
    let (mut old, mut made) = (old.clone(), change.made.clone());
    let carried = defined_by(&old).find(|result| is_phi(&old) && provided.contains(result));
    if let Some(result) = carried {
        let next = frame.new_register(editor.function.vreg(result).ty.unwrap_or(S1));
        let definitions =
            [&mut old].into_iter().chain(&mut made).flat_map(|found| &mut found.operands).filter(|found| is_def(found));
        definitions
            .filter(|found| virtual_register(found) == Some(result))
            .for_each(|found| *found = operand(next, RegFlags::DEF));
    }
    // A result is seen twice, since two uses of undef need not agree.
    frame
        .seen
        .extend(defined_by(&old).flat_map(|result| [result; 2]).map(|result| operand(result, RegFlags::IMPLICIT)));
    frame.see_live_registers(at);
    let mut others = Vec::new();
    for operand in &old.operands {
        if let Operand::Block(block) = operand {
            others.extend((!others.contains(block)).then_some(*block));
        }
    }
    let choices: Vec<_> = others.iter().filter(|_| is_phi(&old)).map(|_| frame.new_input(S1, false)).collect();
    let before = frame.blocks(std::slice::from_ref(&old), &[], &others, &choices);
    let after = frame.blocks(&made, &change.on_edges, &others, &choices);
    [frame.function(before, change.old_objects), frame.function(after, editor.function.stack.len())]
}
