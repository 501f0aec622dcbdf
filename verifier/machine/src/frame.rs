//! Where stack objects lie, before a frame is laid out and after.
//!
//! Until a function has its prologue, the addresses of its objects and its stack pointer are its own choices. A
//! [`Placement`] makes them, so that they are the output's. `mirtv_check::rules` checks that the choice is allowed.

use mirtv_ir::{Flags, Function, Instruction, Name, Operand, RegFlags, StackId, StackObject, Symbol};
use mirtv_term::Term;
use rustc_hash::FxHashSet;

use crate::{Event, EventKind, Origin, Program, Register, Result, Step, has_mask, is_def};

#[derive(Clone, Debug, Default)]
pub struct Placement {
    /// For each of the input's stack objects, the output's that holds it. Fixed ones have none.
    pub homes: Vec<Option<StackId>>,
    /// The input's `alloca`s that the output's memory operands call by another name, each with that name.
    pub renamed: Vec<[Name; 2]>,
    /// How the output's frame lies, if the input has none yet.
    pub layout: Option<Layout>,
}

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// How far the prologue lowers the stack pointer.
    pub size: u64,
    /// What it then rounds the stack pointer down to a multiple of, if anything.
    pub realignment: Option<u64>,
    /// The offset of the lowest saved register. Small objects may lie in the gaps above it.
    pub saves_from: i64,
    /// Each call makes its own room for arguments.
    pub moves_for_calls: bool,
}

impl Layout {
    /// The stack pointer after the prologue. `top` is the one on entry.
    pub fn bottom(self, top: Term<'_>) -> Term<'_> {
        let lowered = top.plus(-i128::from(self.size));
        self.realignment.map_or(lowered, |alignment| lowered & !lowered.like(alignment - 1))
    }

    /// Whether the object keeps its distance from the stack pointer on entry. Any other moves down with a realignment.
    pub fn is_anchored(self, object: &StackObject) -> bool {
        self.realignment.is_none() || object.fixed || object.offset >= self.saves_from
    }

    pub fn address<'a>(self, object: &StackObject, top: Term<'a>) -> Term<'a> {
        match self.is_anchored(object) {
            true => top.plus(object.offset),
            false => self.bottom(top).plus(i128::from(self.size) + i128::from(object.offset)),
        }
    }
}

/// Whether two fixed objects share a byte.
pub fn overlap(first: &StackObject, second: &StackObject) -> bool {
    let end = |object: &StackObject| i128::from(object.offset) + i128::from(object.size);
    first.fixed && second.fixed && i128::from(first.offset) < end(second) && i128::from(second.offset) < end(first)
}

fn stated<'o>(object: &'o StackObject, key: &str) -> Option<&'o Name> {
    object.other_keys.0.iter().find(|found| found.0 == key && !found.1.is_empty()).map(|found| &found.1)
}

/// The register that a prologue saves in the object.
pub fn saved_register(object: &StackObject) -> Option<&Name> {
    stated(object, "callee-saved-register")
}

/// Whether an epilogue is said to give back the register that is saved there.
pub fn is_restored(object: &StackObject) -> bool {
    stated(object, "callee-saved-restored").is_none_or(|said| said != "false")
}

/// The object's place in the block of locals, which code may reach from one base register.
pub fn local_offset(object: &StackObject) -> Option<i64> {
    stated(object, "local-offset")?.parse().ok().filter(|_| !object.variable_sized)
}

/// The stack objects that are operands of the instruction.
pub fn stack_operands(instruction: &Instruction) -> impl Iterator<Item = StackId> {
    instruction.operands.iter().filter_map(|operand| match operand {
        Operand::Symbol(found) if let Symbol::Stack(id) = found.symbol => Some(id),
        _ => None,
    })
}

/// Those, and the ones that its memory operands name.
pub fn objects_named_by(instruction: &Instruction) -> impl Iterator<Item = StackId> {
    let named = instruction.memory.iter().filter_map(|access| match access.symbol {
        Some(Symbol::Stack(id)) => Some(id),
        _ => None,
    });
    stack_operands(instruction).chain(named)
}

/// A number in `frameInfo`.
pub fn frame_number(function: &Function, key: &str) -> Option<u64> {
    function.frame.get(key)?.parse().ok()
}

/// Whether llc has printed the function, with or without `-simplify-mir`. People do not type these keys.
pub fn is_printed(function: &Function) -> bool {
    function.frame.contains_key("stackSize")
        || function.frame.contains_key("maxAlignment")
            && ["hasFakeUses:", "tracksDebugUserValues:"].iter().any(|key| function.other_keys.0.contains(key))
}

/// Whether the function shows that its prologue has been inserted, which may save registers without using the stack.
pub fn has_prologue(function: &Function) -> bool {
    let flags = Flags::FRAME_SETUP | Flags::FRAME_DESTROY;
    function.frame.get("stackSize").is_some_and(|size| size != "0")
        || function.frame.get("isCalleeSavedInfoValid").is_some_and(|valid| valid == "true")
        || function.instructions().any(|instruction| instruction.flags.intersects(flags))
}

/// The most room that a marker asks for around a call.
pub(crate) fn largest_call_frame(function: &Function) -> u64 {
    let markers = function.instructions().filter(|found| found.opcode == "ADJCALLSTACKDOWN");
    let room = |marker: &Instruction| match marker.operands.first() {
        Some(&Operand::Imm(bytes)) => u64::try_from(bytes).ok(),
        _ => None,
    };
    markers.filter_map(room).max().unwrap_or(0)
}

impl<'a> Program<'a> {
    pub fn has_prologue(&self) -> bool {
        self.is_framed
    }

    /// Whether the function is between register allocation and the prologue's insertion.
    pub fn awaits_prologue(&self) -> bool {
        self.allocated
            && !self.has_prologue()
            && (is_printed(self.function)
                || self.function.tracks_reg_liveness
                    && self.wave.is_none()
                    && self.function.instructions().any(|it| self.model.is_return(it)))
    }

    /// Whether a prologue is still to come. Old releases of llc do not say so, and then it counts only if one is needed.
    pub fn expects_prologue(&self) -> bool {
        let is_needed = || !self.function.stack.is_empty() || !self.is_leaf() || !self.saved_registers().is_empty();
        let is_said = self.function.frame.contains_key("isCalleeSavedInfoValid");
        !self.has_prologue() && self.wave.is_none() && (!self.allocated || !self.is_typed && (is_said || is_needed()))
    }

    /// The callee-saved registers that the function writes, but for those that carry a result.
    pub fn saved_registers(&self) -> Vec<&'a Register> {
        let (isa, code) = (&self.model.isa, || self.function.instructions());
        let operands = |found| self.physical(found);
        let written: FxHashSet<_> =
            code().flat_map(operands).filter(|it| is_def(it.0)).flat_map(|it| it.2.units()).collect();
        // What a tail call lists are arguments.
        let is_tail_call = |found: &Instruction| has_mask(found) || found.opcode.starts_with("TCRETURN");
        let results = code().filter(|found| isa.is_return(found) && !is_tail_call(found)).flat_map(operands);
        let results = results.filter(|(operand, name, _)| operand.flags.contains(RegFlags::IMPLICIT) && *name != "lr");
        let exempt: FxHashSet<_> = results.flat_map(|it| it.2.units()).chain([isa.stack_pointer()]).collect();
        let kept = self.kept_for_caller().iter().filter_map(|name| self.model.register(name));
        kept.filter(|kept| kept.units().any(|unit| written.contains(&unit)))
            .filter(|kept| !kept.units().any(|unit| exempt.contains(&unit)))
            .collect()
    }

    pub fn stack_alignment(&self) -> u64 {
        self.model.isa.abi().stack_alignment(self)
    }

    /// Whether each call makes its own room for arguments, as it must below an allocation of variable size.
    pub fn moves_for_calls(&self) -> bool {
        self.placement.layout.is_some_and(|layout| layout.moves_for_calls)
            || self.wave.is_none() && self.has_variable_frame()
            || self.largest_call_frame > 0
                && self.largest_call_frame > self.model.isa.abi().largest_reserved_call_frame(self)
    }
}

impl Step<'_, '_> {
    /// Makes `room` for a call's arguments, or gives it back. The callee has `popped` so many bytes.
    pub fn adjust_call_frame(&mut self, makes: bool, room: u64, popped: u64) -> Result<()> {
        if room > 0 && self.program.moves_for_calls() {
            let unit = self.program.model.isa.stack_pointer();
            let bytes = i128::from(room.next_multiple_of(self.program.stack_alignment()));
            let moved = self.unit_value(unit).bits.plus(if makes { -bytes } else { bytes });
            self.machine.set_unit(unit, moved.into());
            self.lose_flags_in_moving()?;
        }
        // The frame is made from these amounts, so they count until it is. LLVM IR only asks for enough room.
        if (room > 0 && !self.program.is_translation || popped > 0) && self.program.placement.layout.is_none() {
            let name = format!("{} by {room} and {popped} bytes", self.instruction.opcode);
            self.event(Event::new(EventKind::Volatile, name))?;
        }
        Ok(())
    }

    /// A move of the stack pointer may become a loop that probes, or Thumb-1's arithmetic.
    fn lose_flags_in_moving(&mut self) -> Result<()> {
        let (program, abi) = (self.program, self.program.model.isa.abi());
        let is_lost = |flags: &&str| program.probes_stack() || abi.frame_scratch(program).contains(flags);
        if let Some(flags) = abi.flags_register().filter(is_lost) {
            let register = program.register(flags)?;
            let any = self.choose(register.width());
            self.set_register(register, any.into(), Origin::Computed);
        }
        Ok(())
    }

    /// Does what the epilogue will: gives back what the caller expects, but for registers that carry results.
    pub(crate) fn unwind_frame(&mut self) -> Result<()> {
        let program = self.program;
        for name in if program.placement.layout.is_some() { program.kept_for_caller() } else { &program.unsaved } {
            let register = program.register(name)?;
            let mut uses = program.physical(self.instruction).filter(|found| !is_def(found.0));
            let is_stack_pointer = register.units().any(|unit| unit == program.model.isa.stack_pointer());
            if is_stack_pointer || !uses.any(|found| found.2.overlaps(register)) {
                let value = self.entry_value(register);
                self.set_register(register, value.into(), Origin::ClearsRest);
            }
        }
        Ok(())
    }
}
