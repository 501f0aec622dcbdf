//! The moves of the stack pointer that the two sides must make alike.
//!
//! A signal may write below the stack pointer at any time, so bytes that it has risen over are lost when it comes down
//! again. Such a move is an event that sees and changes memory. A prologue needs none, since nothing has risen yet.

use mirtv_ir::{Flags, Instruction, Operand};
use mirtv_term::Term;
use rustc_hash::FxHashSet;

use crate::{Event, EventKind, Program, Result, Step, has_mask, is_def};

impl Program<'_> {
    /// Whether the instruction may move the stack pointer. A call only says so.
    pub fn moves_stack_pointer(&self, instruction: &Instruction) -> bool {
        if instruction.opcode.starts_with("ADJCALLSTACK") {
            return self.moves_for_calls() && instruction.operands.first() != Some(&Operand::Imm(0));
        }
        let stack_pointer = self.model.isa.stack_pointer();
        let mut defined = self.physical(instruction).filter(|found| is_def(found.0));
        defined.any(|found| found.2.units().any(|unit| unit == stack_pointer)) && !has_mask(instruction)
    }
}

impl<'a> Step<'_, 'a> {
    /// The stack pointer, if the instruction may move it in a way that must be followed.
    pub(crate) fn watched_stack_pointer(&mut self) -> Option<Term<'a>> {
        let (program, instruction) = (self.program, self.instruction);
        let is_generic_move =
            ["G_DYN_STACKALLOC", "G_STACKRESTORE", "llvm.stackrestore"].contains(&crate::name_of(instruction));
        let is_watched = (is_generic_move || program.moves_stack_pointer(instruction))
            && program.wave.is_none()
            && !program.model.isa.is_return(instruction);
        is_watched.then(|| self.unit_value(program.model.isa.stack_pointer()).bits)
    }

    /// For after the instruction has run. A replay has no signals, and so makes no such event.
    pub(crate) fn show_stack_move(&mut self, old: Term<'a>) -> Result<()> {
        let new = self.unit_value(self.program.model.isa.stack_pointer());
        let is_quiet = match new.bits.distance_from(old) {
            _ if old.is_const() => true,
            Some(0) => true,
            Some(1..) => !self.instruction.flags.contains(Flags::FRAME_SETUP),
            Some(_) => self.follows_only_a_prologue(),
            None => self.is_move_of_new_frame(old, new.bits),
        };
        if !is_quiet {
            let event = Event::new(EventKind::Atomic, "a move of the stack pointer");
            self.event(event.arg("its old value", old).arg("its new value", new))?;
        }
        Ok(())
    }

    fn follows_only_a_prologue(&self) -> bool {
        let program = self.program;
        let may_rise =
            |found: &Instruction| !found.flags.contains(Flags::FRAME_SETUP) && program.moves_stack_pointer(found);
        let code = &program.function.block(self.block).instructions;
        let (mut work, mut seen) = (vec![self.block], FxHashSet::default());
        while let Some(block) = work.pop() {
            work.extend(program.cfg.predecessors(block).iter().filter(|&&from| seen.insert(from)));
        }
        let earlier = seen.into_iter().flat_map(|block| &program.function.block(block).instructions);
        !earlier.chain(&code[..code.element_offset(self.instruction).unwrap_or(0)]).any(may_rise)
    }

    /// Whether it realigns a frame that only the output has, or leaves for a place in that frame. The checker follows
    /// those itself.
    fn is_move_of_new_frame(&mut self, old: Term<'a>, new: Term<'a>) -> bool {
        if !self.objects.lays_out_frame() {
            return false;
        }
        let top = self.machine.unit_on_entry(self.program.model.isa.stack_pointer()).bits;
        new.distance_from(top).is_some()
            || old.distance_from(top).is_some() && self.objects.anchor(self.program, top) == Some(new)
    }
}
