//! The moves of the stack pointer that the two sides must make alike.
//!
//! A signal may write below the stack pointer at any time, so bytes that it has risen over are lost when it comes down
//! again. Such a move is an event that sees and changes memory. A prologue needs none, since nothing has risen yet.

use crate::outlining::STACK;
use mirtv_ir::{Flags, Instruction, Operand, RegFlags, RegOperand};
use mirtv_term::Term;
use rustc_hash::FxHashSet;

use crate::{Breach, Event, EventKind, Program, Register, Result, Step, has_mask, is_def};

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
    /// Whether the frame was laid out before the pass, so that no address shows which object it lies in.
    pub(crate) fn keeps_laid_out_frame(&self) -> bool {
        self.program.has_prologue() && !self.objects.lays_out_frame()
    }

    /// Below where a signal may write during an access at `address`. A push or a pop covers its own bytes.
    pub(crate) fn stack_top_for(&mut self, address: Term<'a>) -> Option<Term<'a>> {
        let (program, instruction) = (self.program, self.instruction);
        let top = if program.wave.is_some() { None } else { self.machine.stack_top() }?;
        let stack_pointer = program.model.isa.stack_pointer();
        let is_base = |(operand, _, register): (&RegOperand, _, &Register)| {
            !operand.flags.contains(RegFlags::IMPLICIT) && register.units().any(|unit| unit == stack_pointer)
        };
        if program.model.isa.abi().checks_stack_alignment() && program.physical(instruction).any(is_base) {
            self.require_aligned_stack();
        }
        let is_below = || address.width() == top.width() && address.distance_from(top).is_some_and(|it| it < 0);
        Some(if program.moves_stack_pointer(instruction) && is_below() {
            address
        } else {
            top.plus(self.pushed_link())
        })
    }

    /// An atomic or volatile access may hand a local to another thread or a device, or take it back. So the frame must
    /// be there at the time.
    pub(crate) fn with_frame(&mut self, event: Event<'a>) -> Event<'a> {
        let program = self.program;
        let is_fixed = self.keeps_laid_out_frame() && program.wave.is_none();
        if !is_fixed || self.objects.is_concrete() || !program.has_locals() {
            return event;
        }
        let pointer = self.unit_value(program.model.isa.stack_pointer()).bits;
        event.arg("the stack pointer", pointer.plus(self.pushed_link()))
    }

    /// How many bytes outlined code has taken for the link register. Any other access to them is as bad as one below.
    fn pushed_link(&self) -> i64 {
        let code = &self.program.function.block(self.block).instructions;
        let place = code.element_offset(self.instruction).filter(|_| self.program.is_inlined).unwrap_or(0);
        let moves = code[..place].iter().filter(|found| found.opcode == STACK);
        moves.map(|found| if let Some(&Operand::Imm(bytes)) = found.operands.last() { -bytes } else { 0 }).sum()
    }

    pub(crate) fn require_aligned_stack(&mut self) {
        let (program, unit) = (self.program, self.program.model.isa.stack_pointer());
        if program.has_prologue() && program.wave.is_none() {
            let low = program.stack_alignment().ilog2();
            let moved = self.unit_value(unit).bits.trunc(low) - self.machine.unit_on_entry(unit).bits.trunc(low);
            if moved.is_const() && !moved.is_zero() {
                program.note(Breach::fault(self.instruction, "the stack pointer is not aligned").about(""));
            }
        }
    }

    /// The stack pointer, if the instruction may move it in a way that must be followed.
    pub(crate) fn watched_stack_pointer(&mut self) -> Option<Term<'a>> {
        let (program, instruction) = (self.program, self.instruction);
        let is_generic_move =
            ["G_DYN_STACKALLOC", "G_STACKRESTORE", "llvm.stackrestore"].contains(&crate::name_of(instruction));
        let is_watched = (is_generic_move || program.moves_stack_pointer(instruction))
            && program.wave.is_none()
            // Outlined code only ever goes down and comes back.
            && instruction.opcode != STACK
            && !program.model.is_return(instruction);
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
        let may_rise = |found: &Instruction| {
            !found.flags.contains(Flags::FRAME_SETUP)
                && found.opcode != STACK
                && (program.moves_stack_pointer(found)
                    || program.hidden_write(found) == Some(program.model.isa.stack_pointer()))
        };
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
