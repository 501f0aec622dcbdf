//! Where the prologue and the epilogue are to go, in a function that has neither yet.
//!
//! The prologue will begin the block `savePoint`, and the epilogue will come before the terminators of the block
//! `restorePoint`. A path may pass both, in that order, or neither. All that needs the frame must lie between them.

use mirtv_ir::{BlockId, Instruction, MemFlags, MemOperand, Operand, RegFlags};
use mirtv_machine::frame::stack_operands;
use mirtv_machine::{Breach, Program, Register, Weight, has_mask, is_def};
use rustc_hash::FxHashSet;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Phase {
    Unsaved,
    Saved,
    Restored,
}

struct Points<'p, 'a> {
    program: &'p Program<'a>,
    save: Option<BlockId>,
    restore: Option<BlockId>,
    /// The callee-saved registers that the prologue will save.
    saved: Vec<&'a Register>,
    /// Those that it will set.
    frame_registers: Vec<&'a Register>,
    takes_addresses: bool,
    found: Vec<Breach>,
}

/// The block that `key` names, as `savePoint: '%bb.1'` or as a list of one `point`. `Err` for any other list.
fn point(program: &Program, key: &str) -> Result<Option<BlockId>, ()> {
    let stated = program.function.frame.iter().filter(|(name, value)| name.starts_with(key) && !value.is_empty());
    let stated: Vec<_> = stated.filter(|(_, value)| *value != "[]").collect();
    let [(name, value)] = stated[..] else { return if stated.is_empty() { Ok(None) } else { Err(()) } };
    let number = value.strip_prefix("%bb.").and_then(|rest| rest.split('.').next()?.parse().ok());
    let place = program.function.blocks.iter().position(|block| Some(block.number) == number);
    place.filter(|_| ["", ".0.point"].contains(&&name[key.len()..])).map(|place| Some(BlockId(place as u32))).ok_or(())
}

/// Until such an instruction, another thread or a device may use a local whose address it has been given.
fn may_synchronize(instruction: &Instruction) -> bool {
    instruction.memory.iter().any(|operand| operand.ordering.is_some() || operand.flags.contains(MemFlags::VOLATILE))
        || ["DMB", "DSB", "MEMBARRIER"].iter().any(|barrier| instruction.opcode.ends_with(barrier))
}

impl<'a> Points<'_, 'a> {
    fn complain(&mut self, line: u32, weight: Weight, rule: &'static str) {
        self.found.push(Breach { line, weight, rule, about: "".into() });
    }

    /// How many of a block's instructions come before its terminators.
    fn body_length(&self, id: BlockId) -> usize {
        let (program, code) = (self.program, &self.program.function.block(id).instructions);
        let is_terminator = |found: &Instruction| {
            let names_block = found.operands.iter().any(|it| matches!(it, Operand::Block(_)));
            let branches = names_block || program.branches.borrow().contains(&found.line);
            program.model.is_return(found) || branches && found.opcode != "INLINEASM_BR"
        };
        code.iter().rposition(|found| !is_terminator(found)).map_or(0, |last| last + 1)
    }

    /// Why an instruction must lie between the points, if it must.
    fn need(&self, instruction: &'a Instruction, phase: Phase) -> Option<(Weight, &'static str)> {
        let (program, isa) = (self.program, &self.program.model.isa);
        let is_return = isa.is_return(instruction);
        // What a return reads for the caller's sake is the epilogue's to give back.
        let operands = program.physical(instruction).filter(|(operand, name, _)| match is_return {
            true => !operand.flags.contains(RegFlags::IMPLICIT) && *name != "lr",
            false => is_def(operand) || !operand.flags.contains(RegFlags::UNDEF),
        });
        let among = |list: &[&Register], register: &Register| list.iter().any(|listed| listed.overlaps(register));
        let mut saved = operands.clone().filter(|found| among(&self.saved, found.2)).peekable();
        if has_mask(instruction) && !is_return {
            Some((Weight::Fault, "a call lies outside the save and restore points"))
        } else if stack_operands(instruction).next().is_some() {
            Some((Weight::Fault, "a stack object is used outside the save and restore points"))
        } else if saved.peek().is_some() {
            // Until it is saved, a register that is only read holds what it would have held.
            let is_wrong = phase == Phase::Restored || saved.any(|found| is_def(found.0));
            let weight = if is_wrong { Weight::Fault } else { Weight::Doubt };
            Some((weight, "a callee-saved register is used outside the save and restore points"))
        } else if operands.clone().any(|(.., register)| {
            among(&self.frame_registers, register) || register.units().any(|unit| unit == isa.stack_pointer())
        }) {
            Some((Weight::Doubt, "the stack or frame pointer is used outside the save and restore points"))
        } else if phase == Phase::Restored && self.takes_addresses && !is_return {
            Some((self.reach(instruction)?, "an access after the restore point may lie in the frame"))
        } else {
            None
        }
    }

    /// How sure it is that an instruction touches the frame. `None` if it does not.
    fn reach(&self, instruction: &Instruction) -> Option<Weight> {
        let program = self.program;
        let is_inside = |operand: &MemOperand| program.is_inside_frame(operand);
        let may_reach = match instruction.memory.is_empty() {
            _ if may_synchronize(instruction) => true,
            true => {
                program.undescribed.borrow().contains(&instruction.line) || program.model.opcode(instruction).is_none()
            }
            false => !instruction.memory.iter().all(|operand| program.is_outside_frame(operand)),
        };
        may_reach.then(|| if instruction.memory.iter().any(is_inside) { Weight::Fault } else { Weight::Doubt })
    }

    /// Whether one of the registers may be lost in the prologue or the epilogue.
    fn has_scratch(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> bool {
        let (program, abi) = (self.program, self.program.model.isa.abi());
        let signs = ["sign-return-address", "ptrauth-returns"]
            .iter()
            .any(|it| program.attribute(it).is_some_and(|it| it != "none"));
        let is_busy = signs || program.probes_stack();
        let when_busy = abi.veneer_registers().iter().copied().chain(abi.flags_register()).filter(|_| is_busy);
        let scratch = when_busy.chain(abi.frame_scratch(program).iter().copied());
        let scratch: Vec<_> = scratch.filter_map(|name| program.model.register(name)).collect();
        let mut registers = names.into_iter().filter_map(|name| program.model.register(name.as_ref()));
        registers.any(|register| scratch.iter().any(|it| it.overlaps(register)))
    }

    /// Gives the phases in which the block unwinds, and in which it ends.
    fn check_block(&mut self, id: BlockId, mut phase: Phase) -> [Phase; 2] {
        let (program, code) = (self.program, &self.program.function.block(id).instructions);
        let line = |place: usize| code.get(place).or(code.last()).map_or(program.function.line, |found| found.line);
        // Code that never returns owes its caller nothing.
        let goes_on = !program.cfg.successors(id).is_empty() || code.iter().any(|it| program.model.is_return(it));
        let least = if goes_on { Weight::Fault } else { Weight::Doubt };
        if self.save == Some(id) && self.has_scratch(&program.function.block(id).live_ins) {
            self.complain(line(0), Weight::Doubt, "the prologue may overwrite what is live at the save point");
        }
        if self.restore == Some(id) {
            let later = program.cfg.successors(id).iter().flat_map(|&next| &program.function.block(next).live_ins);
            let read = code[self.body_length(id)..].iter().flat_map(|found| program.physical(found));
            if self.has_scratch(later) || self.has_scratch(read.map(|operand| operand.1)) {
                self.complain(line(code.len()), Weight::Doubt, "the epilogue may overwrite what is live at its point");
            }
        }
        if self.save == Some(id) {
            match std::mem::replace(&mut phase, Phase::Saved) {
                Phase::Unsaved => {}
                Phase::Saved => self.complain(line(0), Weight::Fault, "the save point is passed twice"),
                Phase::Restored => self.complain(line(0), Weight::Doubt, "the save point is in a loop"),
            }
        }
        let (in_body, restores_at) = (phase, (self.restore == Some(id) && goes_on).then(|| self.body_length(id)));
        for place in 0..=code.len() {
            if restores_at == Some(place) && std::mem::replace(&mut phase, Phase::Restored) != Phase::Saved {
                self.complain(line(place), Weight::Fault, "the restore point is reached with nothing saved");
            }
            let Some(instruction) = code.get(place) else { break };
            if phase == Phase::Unsaved && program.model.is_return(instruction) && program.bytes_to_pop() != Some(0) {
                let weight = if program.bytes_to_pop().is_some() { Weight::Fault } else { Weight::Doubt };
                self.complain(instruction.line, weight, "a return has no epilogue to pop its arguments");
            }
            if phase != Phase::Saved {
                let need = self.need(instruction, phase);
                need.inspect(|&(weight, rule)| self.complain(instruction.line, weight.max(least), rule));
            } else if program.model.is_return(instruction) {
                self.complain(instruction.line, Weight::Fault, "a return comes before the restore point");
            }
        }
        [in_body, phase]
    }
}

/// With no save point, the prologue goes in the first block.
fn entry_in_loop(program: &Program) -> Option<Breach> {
    let is_reentered = !program.function.blocks.is_empty() && !program.cfg.predecessors(BlockId(0)).is_empty();
    let rule = "the first block is in a loop before there is a prologue";
    (is_reentered && (program.expects_prologue() || !program.is_leaf())).then(|| Breach::in_header(program, rule))
}

pub fn breaches(program: &Program) -> Vec<Breach> {
    let function = program.function;
    let (save, restore) = match [point(program, "savePoint"), point(program, "restorePoint")] {
        _ if program.has_prologue() => return Vec::new(),
        [Ok(None), Ok(None)] => return Vec::from_iter(entry_in_loop(program)),
        [Ok(save @ Some(_)), Ok(restore)]
            if program.allocated && program.wave.is_none() && super::placement::special_duty(program).is_none() =>
        {
            (save, restore)
        }
        _ => {
            let rule = "these save and restore points";
            return vec![Breach { line: function.line, weight: Weight::Unmodelled, rule, about: "".into() }];
        }
    };
    let frame_registers = program.model.isa.frame_registers(program);
    let mut taken = function.instructions().filter(|found| found.memory.is_empty()).flat_map(stack_operands);
    let mut points = Points {
        program,
        save,
        restore,
        saved: program.saved_registers(),
        frame_registers: frame_registers.iter().filter_map(|found| program.model.register(&found.name)).collect(),
        takes_addresses: program.frame_says("isFrameAddressTaken")
            || function.stack.iter().any(|object| object.variable_sized)
            || taken.next().is_some(),
        found: Vec::new(),
    };
    // An epilogue takes the amount that it pops from the end of its own block.
    let others = (0..).map(BlockId).zip(&function.blocks).filter(|found| Some(found.0) != restore);
    for exit in others.filter_map(|found| found.1.instructions.last()).filter(|it| it.opcode.starts_with("TCRETURN")) {
        if exit.operands.get(1) != Some(&Operand::Imm(0)) || program.bytes_to_pop() != Some(0) {
            points.complain(
                exit.line,
                Weight::Doubt,
                "a tail call that moves the stack lies outside the restore point",
            );
        }
    }
    let mut work = vec![(BlockId(0), Phase::Unsaved)];
    let mut seen = FxHashSet::from_iter(work.clone());
    while let Some((block, phase)) = work.pop() {
        let [unwinding, ending] = points.check_block(block, phase);
        let enter = |&next: &BlockId| (next, if function.block(next).landing_pad { unwinding } else { ending });
        work.extend(program.cfg.successors(block).iter().map(enter).filter(|&next| seen.insert(next)));
    }
    points.found
}
