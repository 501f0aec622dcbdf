//! Small random changes to any function, which leave it valid but seldom leave it the same.
//!
//! Only generic instructions change, since nothing here knows what a target's own instructions accept.

mod families;
mod insert;
mod operands;

use arbitrary::Unstructured;
use mirtv_ir::{BlockId, Cfg, Function, Instruction, Operand, Reg, RegFlags, RegOperand, Type, VReg};

/// Most kinds of change suit only some instructions, so several draws may be needed.
const ATTEMPTS: u32 = 32;

/// Changes one opcode, flag, predicate, constant, immediate or operand, or inserts an operation. False if it found
/// nothing to change.
///
/// A function that has been legalized keeps its opcodes and gains no instructions, so that it stays legal.
pub fn mutate(function: &mut Function, bytes: &mut Unstructured) -> bool {
    let blocks = (0..).map(BlockId).zip(&function.blocks);
    let places = blocks.flat_map(|(id, block)| (0..block.instructions.len()).map(move |place| (id, place)));
    let places: Vec<_> = places.filter(|&(id, place)| is_free(&function.block(id).instructions[place])).collect();
    let mut mutator = Mutator { cfg: Cfg::new(function), function, bytes, at: (BlockId(0), 0) };
    (0..ATTEMPTS).any(|_| mutator.attempt(&places).is_some())
}

/// Whether any values of the right types will do as its operands.
fn is_free(instruction: &Instruction) -> bool {
    const PARTICULAR: [&str; 7] =
        ["G_INTRINSIC_W", "G_INTRINSIC_CONV", "G_SI_", "G_BRJT", "G_BRINDIRECT", "G_STACKRESTORE", "G_MEMCPY_INLINE"];
    let opcode = &instruction.opcode;
    opcode.starts_with("G_") && opcode != "G_INTRINSIC" && !PARTICULAR.iter().any(|start| opcode.starts_with(start))
}

fn virtual_register(operand: &Operand) -> Option<VReg> {
    if let Operand::Reg(RegOperand { reg: Reg::Virtual(register), .. }) = operand { Some(*register) } else { None }
}

fn reading(register: VReg) -> Operand {
    Operand::Reg(RegOperand::new(Reg::Virtual(register), RegFlags::empty()))
}

fn results(instruction: &Instruction) -> impl Iterator<Item = VReg> {
    instruction.operands[..instruction.defs].iter().filter_map(virtual_register)
}

struct Mutator<'m, 'b> {
    function: &'m mut Function,
    bytes: &'m mut Unstructured<'b>,
    cfg: Cfg,
    /// The instruction that is being changed.
    at: (BlockId, usize),
}

impl Mutator<'_, '_> {
    fn attempt(&mut self, places: &[(BlockId, usize)]) -> Option<()> {
        self.at = self.pick(places)?;
        match self.below(8) {
            0 | 1 => self.change_literal(),
            2 => self.replace_operand(),
            3 => self.swap_operands(),
            4 => self.toggle_flag(),
            5 => self.may_become_a_call().then(|| self.change_opcode())?,
            _ => self.may_become_a_call().then(|| self.insert_operation())?,
        }
    }

    fn below(&mut self, bound: u32) -> u32 {
        self.bytes.int_in_range(0..=bound.saturating_sub(1)).unwrap_or(0)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> Option<T> {
        choices.get(self.below(choices.len() as u32) as usize).copied()
    }

    fn instruction(&self) -> &Instruction {
        &self.function.block(self.at.0).instructions[self.at.1]
    }

    fn instruction_mut(&mut self) -> &mut Instruction {
        &mut self.function.blocks[self.at.0.0 as usize].instructions[self.at.1]
    }

    fn type_of(&self, index: usize) -> Option<Type> {
        self.function.vreg(virtual_register(self.instruction().operands.get(index)?)?).ty
    }

    /// An operation may be legalized into a library call, which must not come in the middle of another call, or while
    /// arguments or results wait in their registers.
    fn may_become_a_call(&self) -> bool {
        let (earlier, later) = self.function.block(self.at.0).instructions.split_at(self.at.1);
        let is_physical = |operand: &Operand| matches!(operand, Operand::Reg(RegOperand { reg: Reg::Physical(_), .. }));
        let names_one = |found: &&Instruction| found.operands.iter().any(is_physical);
        let copies = |found: Option<&Instruction>, side: usize| {
            found.is_some_and(|found| found.opcode == "COPY" && found.operands.get(side).is_some_and(is_physical))
        };
        !self.function.legalized
            && earlier.iter().filter(|found| found.opcode.starts_with("ADJCALLSTACK")).count() % 2 == 0
            && !copies(earlier.iter().rfind(names_one), 0)
            && !copies(later.iter().find(names_one), 1)
    }
}
