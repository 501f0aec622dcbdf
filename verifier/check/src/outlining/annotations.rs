//! What the outliner drops from the code that it moves: memory operands, and all that a thunk's call says of registers.
//!
//! None of it changes what the machine does. So code that has just been outlined takes it from the input's instruction
//! in the same place, and the proof then holds the output to it. Code that both sides have outlined is read with care:
//! its accesses may be volatile, and its calls see every register that was passed in or set.

use mirtv_ir::{Function, Instruction, MemFlags, MemOperand, Operand, Reg, RegFlags, RegOperand};
use mirtv_machine::{Program, has_mask, is_def, register_operands};

use super::{Site, link, register};

pub(super) struct Annotations<'f> {
    /// The input, if its blocks are the output's.
    input: Option<&'f Function>,
    /// What is left of the input's block.
    rest: &'f [Instruction],
    pub doubt: Option<&'static str>,
}

fn explicit_registers(instruction: &Instruction) -> impl Iterator<Item = &Reg> {
    register_operands(instruction).filter(|it| !it.flags.contains(RegFlags::IMPLICIT)).map(|operand| &operand.reg)
}

pub(super) fn names_link(instruction: &Instruction) -> bool {
    explicit_registers(instruction).any(|reg| *reg == link())
}

impl<'f> Annotations<'f> {
    pub fn new(input: Option<&'f Function>) -> Self {
        Annotations { input, rest: &[], doubt: None }
    }

    pub fn enter(&mut self, block: usize) {
        self.rest = self.input.map_or(&[], |input| &input.blocks[block].instructions);
    }

    /// Goes past the first of the input's remaining instructions that `fits`.
    fn take(&mut self, fits: impl Fn(&Instruction) -> bool) -> Option<&'f Instruction> {
        let place = self.rest.iter().position(fits)?;
        let found = &self.rest[place];
        self.rest = &self.rest[place + 1..];
        Some(found)
    }

    /// Goes past the input's twin of an instruction, and gives it. What the outliner itself adds has none.
    pub fn pass(&mut self, instruction: &Instruction) -> Option<&'f Instruction> {
        if instruction.opcode == "CFI_INSTRUCTION" || names_link(instruction) && !has_mask(instruction) {
            return None;
        }
        self.take(|twin| {
            twin.opcode == instruction.opcode && explicit_registers(twin).eq(explicit_registers(instruction))
        })
    }

    /// Gives an outlined instruction its memory operands. With `is_new`, the input has it in place.
    pub fn restore(&mut self, instruction: &mut Instruction, is_new: bool) {
        let twin = self.pass(instruction);
        if is_new && self.input.is_none() {
            self.doubt = Some("outlined code has lost its memory operands");
        } else if is_new && instruction.memory.is_empty() {
            instruction.memory = twin.map_or_else(Vec::new, |twin| twin.memory.clone());
        } else if instruction.memory.is_empty() && !names_link(instruction) && !has_mask(instruction) {
            let flags = MemFlags::LOAD | MemFlags::STORE | MemFlags::VOLATILE;
            instruction.memory.push(MemOperand { flags, alignment: 1, ..MemOperand::default() });
        }
    }

    /// Gives a thunk's call a register mask and implicit operands. The thunk has `written` some registers before it.
    pub fn complete_call<'w>(
        &mut self,
        call: &mut Instruction,
        site: Site,
        written: impl Iterator<Item = &'w RegOperand>,
        program: &Program,
    ) {
        let is_annotation = |operand: &&Operand| match operand {
            Operand::Reg(operand) => operand.flags.contains(RegFlags::IMPLICIT),
            _ => matches!(operand, Operand::RegMask(_) | Operand::CustomRegMask(_)),
        };
        let twin = self.take(|twin| has_mask(twin) && !program.model.is_return(twin));
        if let Some(twin) = twin.filter(|_| site.is_new) {
            call.operands.extend(twin.operands.iter().filter(is_annotation).cloned());
            call.memory.clone_from(&twin.memory);
            return;
        }
        self.doubt = Some("a thunk does not say what its callee is passed");
        call.operands.push(Operand::CustomRegMask(program.model.isa.abi().callee_saved()));
        let written: Vec<_> = written.collect();
        let stated = register_operands(site.instruction).filter(|operand| operand.flags.contains(RegFlags::IMPLICIT));
        let (results, passed): (Vec<_>, Vec<_>) = stated.partition(|operand| is_def(operand));
        let results = results.into_iter().map(|result| &result.reg);
        let results = results.filter(|&reg| *reg == link() || written.iter().all(|it| it.reg != *reg));
        call.operands.extend(results.map(|reg| register(reg.clone(), RegFlags::IMPLICIT | RegFlags::DEF)));
        let seen = passed.iter().chain(&written).filter(|operand| operand.reg != link());
        call.operands.extend(seen.map(|operand| register(operand.reg.clone(), RegFlags::IMPLICIT)));
    }
}
