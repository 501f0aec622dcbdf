//! The two small functions that say what one step did.
//!
//! Each takes the registers that the step reads as `MIRTV_INPUT`s, which may be anything, poison included. Then come
//! the definitions that the rule looked at, the old instruction or the new ones, and a `MIRTV_OUTPUT` of all that the
//! rest of the function could see. A phi gets a block for each of its inputs, and a branch one for each of its targets.
//! New code that cannot stand where it is put becomes a `MIRTV_FAULT`, which says why.

use std::collections::BTreeSet;

use mirtv_ir::{
    Block, BlockId, Function, Instruction, JumpTable, MemFlags, Name, Operand, Reg, RegFlags, Symbol, Type, VReg,
    VRegInfo,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::builder::{Change, is_pure};
use super::live::{is_reserved, physical_registers};
use super::{
    Editor, Place, blocks_named_by, defined_by, instruction, is_branch, is_def, is_indirect_branch, is_phi,
    is_symbolic, operand, physical, used_by,
};
use crate::types::{S1, Shape, s};

const INPUT: &str = "MIRTV_INPUT";
const OUTPUT: &str = "MIRTV_OUTPUT";
const FAULT: &str = "MIRTV_FAULT";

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
    extra: Vec<VRegInfo>,
    prologue: Vec<Instruction>,
    seen: Vec<Operand>,
    /// Where the step is, the blocks that it may go to or come from, and the jump tables that it goes through.
    block: BlockId,
    others: Vec<BlockId>,
    tables: Vec<usize>,
}

impl Frame<'_, '_, '_> {
    fn new_register(&mut self, info: VRegInfo) -> VReg {
        self.extra.push(info);
        VReg((self.editor.function.vregs.len() + self.extra.len() - 1) as u32)
    }

    fn new_input(&mut self, ty: Type, may_be_poison: bool) -> Operand {
        let info = VRegInfo { ty: Some(ty), ..VRegInfo::default() };
        let register = self.new_register(info);
        self.prologue.push(input(register, may_be_poison));
        operand(register, RegFlags::empty())
    }

    /// Defines `register`, as the function does if it is undef or the rule has looked, and else as an input.
    fn provide(&mut self, register: VReg, change: &Change, provided: &mut FxHashSet<VReg>) {
        if !self.editor.index.is_mentioned(register) || !provided.insert(register) {
            return;
        }
        let (index, block) = (&self.editor.index, self.block);
        let is_undef = index.is_copy_of(register, "IMPLICIT_DEF");
        let is_consulted = |found: &Instruction| defined_by(found).any(|result| change.consulted.contains(&result));
        match index
            .definition(register)
            .map(|found| &found.1)
            .filter(|found| is_pure(found) && (is_undef || is_consulted(found)))
        {
            Some(definition) => {
                provided.extend(defined_by(definition));
                used_by(definition).for_each(|used| self.provide(used, change, provided));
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

    /// The physical registers that are `live`, those that the old instruction is there to set, and reserved ones.
    fn see_physical_registers(&mut self, old: &Instruction, change: &Change, live: &[Name]) {
        let target = self.editor.target();
        let all: Vec<Name> = target.all_registers().into_iter().map(Into::into).collect();
        let mut registers = (0..self.editor.function.vregs.len() as u32).map(VReg);
        let is_allocated = !all.is_empty() && registers.all(|register| is_symbolic(self.editor.function, register));
        let is_result =
            |flags: RegFlags| flags & (RegFlags::DEF | RegFlags::IMPLICIT | RegFlags::DEAD) == RegFlags::DEF;
        let results = physical_registers(old).filter(|found| is_result(found.1) && !is_allocated);
        let named = change.instructions().chain([old]).flat_map(physical_registers);
        let reserved = named.filter(|(name, flags)| flags.contains(RegFlags::DEF) && is_reserved(name));
        let names = results.chain(reserved).map(|found| found.0).chain(if is_allocated { &all } else { live });
        let names = BTreeSet::from_iter(names.map(Name::as_str).chain([target.stack_pointer()]));
        self.seen.extend(names.into_iter().map(|name| physical(name, RegFlags::IMPLICIT)));
    }

    /// `choices` pick among the blocks that a phi's values come from.
    fn joining(&self, middle: &[Instruction], on_edges: &[(BlockId, Instruction)], choices: &[Operand]) -> Vec<Block> {
        let mut blocks = vec![self.prologue.clone()];
        let jump = |to: usize| Operand::Block(BlockId(to as u32));
        for (from, choice) in self.others.iter().zip(choices) {
            let (edge, last) = (blocks.len(), blocks.len() + 1 == 2 * choices.len());
            if !last {
                blocks[edge - 1].push(instruction("G_BRCOND", [choice.clone(), jump(edge + 1)]));
            }
            let made = on_edges.iter().filter(|made| made.0 == *from).map(|made| made.1.clone());
            blocks.extend([made.chain([instruction("G_BR", [jump(2 * choices.len())])]).collect(), Vec::new()]);
        }
        let mut middle = self.retargeted(middle, |place| 1 + 2 * place);
        middle.sort_by_key(|made| !is_phi(made));
        blocks[2 * choices.len()].extend(middle.into_iter().chain([output(0, &self.seen)]));
        linked(blocks)
    }

    /// Block 1 is for going on to the next instruction. Each of the others stands for a block of the function.
    fn branching(&self, middle: &[Instruction]) -> Vec<Block> {
        let mut blocks = vec![[self.prologue.clone(), self.retargeted(middle, |place| 2 + place)].concat()];
        if self.others.is_empty() {
            blocks[0].push(output(0, &self.seen));
            return linked(blocks);
        }
        blocks.extend((0..=self.others.len()).map(|exit| vec![output(exit, &self.seen)]));
        let (mut blocks, real) = (linked(blocks), &*self.editor.function);
        if middle.iter().any(is_indirect_branch) {
            let exits = (2..).map(BlockId).zip(&self.others);
            for (exit, &other) in exits.filter(|found| real.block(self.block).successors.contains(found.1)) {
                blocks[0].successors.push(exit);
                let (ours, theirs) = (&mut blocks[exit.0 as usize], real.block(other));
                (ours.name, ours.address_taken) = (theirs.name.clone(), theirs.address_taken);
            }
        }
        blocks
    }

    /// The code with each block that it names replaced by the one for its place among the others.
    fn retargeted(&self, code: &[Instruction], block_for: fn(usize) -> usize) -> Vec<Instruction> {
        let mut code = code.to_vec();
        for operand in code.iter_mut().flat_map(|made| &mut made.operands) {
            if let Operand::Block(block) = operand {
                *block = BlockId(block_for(self.place_of(*block)) as u32);
            }
        }
        code
    }

    fn place_of(&self, block: BlockId) -> usize {
        self.others.iter().position(|&other| other == block).expect("every block that is named is among the others")
    }

    /// Finds the blocks that either side may go to, or come from.
    fn find_others(&mut self, old: &Instruction, made: &[Instruction]) {
        let (real, code) = (&*self.editor.function, || [old].into_iter().chain(made));
        let mut others: Vec<_> = code().flat_map(blocks_named_by).collect();
        if code().any(is_indirect_branch) {
            self.tables = code().flat_map(|found| &found.operands).filter_map(jump_table).collect();
            others.extend(self.tables.iter().flat_map(|&table| &real.jump_tables[table].blocks));
            others.extend(&real.block(self.block).successors);
        }
        let mut known = FxHashSet::default();
        self.others = others.into_iter().filter(|&other| known.insert(other)).collect();
    }

    /// Only the tables that the step branches through have entries. The rest keep their places.
    fn jump_tables(&self) -> Vec<JumpTable> {
        let tables = self.editor.function.jump_tables.iter().enumerate().map(|(place, real)| {
            let (mut table, entries) =
                (JumpTable::default(), real.blocks.iter().filter(|_| self.tables.contains(&place)));
            (table.number, table.blocks) =
                (real.number, entries.map(|&to| BlockId(2 + self.place_of(to) as u32)).collect());
            table
        });
        tables.collect()
    }

    fn function(&self, mut blocks: Vec<Block>, objects: usize) -> Function {
        let (real, mut made, mut numbers) = (&*self.editor.function, Function::default(), FxHashMap::default());
        (made.name, made.info) = (real.name.clone(), real.info.clone());
        (made.legalized, made.reg_bank_selected) = (real.legalized, real.reg_bank_selected);
        let instructions = blocks.iter_mut().flat_map(|block| &mut block.instructions);
        for operand in instructions.flat_map(|instruction| &mut instruction.operands) {
            match operand {
                Operand::Reg(mirtv_ir::RegOperand { reg: Reg::Virtual(register), .. }) => {
                    *register = *numbers.entry(*register).or_insert_with(|| {
                        let number = made.vregs.len();
                        let extra = || &self.extra[register.0 as usize - real.vregs.len()];
                        let info =
                            made.vregs.push_mut(real.vregs.get(register.0 as usize).unwrap_or_else(extra).clone());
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
                _ if jump_table(operand).is_some() => made.jump_tables = self.jump_tables(),
                _ => {}
            }
        }
        made.blocks = blocks;
        numbered(made)
    }
}

fn jump_table(operand: &Operand) -> Option<usize> {
    match operand {
        Operand::Symbol(found) if let Symbol::JumpTable(table) = found.symbol => Some(table as usize),
        _ => None,
    }
}

/// Blocks that lead to those that they name, and to the next unless they end.
fn linked(blocks: Vec<Vec<Instruction>>) -> Vec<Block> {
    let ends = |last: &Instruction| ["G_BR", "B", OUTPUT].contains(&last.opcode.as_str()) || is_indirect_branch(last);
    let link = |(number, mut instructions): (u32, Vec<Instruction>)| {
        let mut block = Block::default();
        // The objects that memory operands name have no bearing on a proof, and may have been left out.
        instructions.iter_mut().flat_map(|found| &mut found.memory).for_each(|access| *access = without_names(access));
        block.successors = instructions.iter().filter(|found| is_branch(found)).flat_map(blocks_named_by).collect();
        block.successors.extend((!instructions.last().is_some_and(ends)).then_some(BlockId(number + 1)));
        (block.number, block.instructions) = (number, instructions);
        block
    };
    (0..).zip(blocks).map(link).collect()
}

fn without_names(access: &mirtv_ir::MemOperand) -> mirtv_ir::MemOperand {
    let mut plain = mirtv_ir::MemOperand::default();
    (plain.flags, plain.ty, plain.alignment, plain.address_space) =
        (access.flags - MemFlags::ALIAS_INFO, access.ty, access.alignment, access.address_space);
    (plain.ordering, plain.failure_ordering) = (access.ordering, access.failure_ordering);
    (plain.sync_scope, plain.range) = (access.sync_scope.clone(), access.range.clone());
    plain
}

/// Has the phi, and the code that replaces it, define `next` in place of `result`. What is read on the way in is still
/// `result`, which is then the last iteration's.
fn rename_result<'i>(code: impl Iterator<Item = &'i mut Instruction>, result: VReg, next: VReg) {
    for found in code {
        let is_incoming = is_phi(found);
        for operand in found.operands.iter_mut().filter(|operand| is_def(operand) || !is_incoming) {
            if let Operand::Reg(named) = operand
                && named.reg == Reg::Virtual(result)
            {
                named.reg = Reg::Virtual(next);
            }
        }
    }
}

/// The functions before and after `change` replaces the instruction at `at`, after which `live` may be read.
pub(super) fn around(editor: &Editor, at: Place, change: &Change, live: &[Name]) -> [Function; 2] {
    let mut old = editor.function.block(at.0).instructions[at.1].clone();
    let fault = editor.misplacement(at, change).map(|why| Change {
        made: vec![instruction(FAULT, [Operand::Other(why.into())])],
        old_objects: change.old_objects,
        ..Change::default()
    });
    let change = fault.as_ref().unwrap_or(change);
    let (mut made, (extra, prologue, seen, others, tables)) = (change.made.clone(), Default::default());
    let mut frame = Frame { editor, extra, prologue, seen, block: at.0, others, tables };
    let mut provided: FxHashSet<_> = defined_by(&old).filter(|_| !is_phi(&old)).collect();
    let read = used_by(&old).chain(change.instructions().chain(&change.premises).flat_map(used_by));
    read.for_each(|used| frame.provide(used, change, &mut provided));
    frame.prologue.extend_from_slice(&change.premises);
    if !change.assumes_defined_memory {
        frame.poison_memory(&old);
    }
    let carried = defined_by(&old).find(|result| is_phi(&old) && provided.contains(result));
    if let Some(result) = carried {
        let next = frame.new_register(editor.function.vreg(result).clone());
        rename_result([&mut old].into_iter().chain(&mut made), result, next);
    }
    if fault.is_some() {
        made[0].operands.splice(..0, defined_by(&old).map(|result| operand(result, RegFlags::DEF)));
        made[0].defs = made[0].operands.len() - 1;
    }
    // A result is seen twice, since two uses of undef need not agree.
    frame
        .seen
        .extend(defined_by(&old).flat_map(|result| [result; 2]).map(|result| operand(result, RegFlags::IMPLICIT)));
    frame.see_physical_registers(&old, change, live);
    frame.find_others(&old, &made);
    let [before, after] = if is_phi(&old) {
        let choices: Vec<_> = (0..frame.others.len()).map(|_| frame.new_input(S1, false)).collect();
        [frame.joining(&[old], &[], &choices), frame.joining(&made, &change.on_edges, &choices)]
    } else {
        [frame.branching(&[old]), frame.branching(&made)]
    };
    [frame.function(before, change.old_objects), frame.function(after, editor.function.stack.len())]
}
