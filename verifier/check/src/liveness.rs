//! The flags and live-in lists that say which registers hold a value.
//!
//! They never change a value, so execution ignores them. Later passes trust them, so a wrong one is a fault all the
//! same. A register counts as live if any part of it is, as it does for LLVM's own verifier.

use mirtv_ir::{BlockId, Instruction, Reg, RegFlags, RegOperand};
use mirtv_machine::{Fault, Located, Program, Register, has_mask, is_def, is_marker, register_operands};
use rustc_hash::FxHashSet;

/// What last happened to a group of bits.
#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Live,
    Undefined,
    Killed,
    Dead,
    /// Written on this condition, by an instruction that does not say that it reads the old value.
    Mixed(u32),
}

/// The state of each byte of each unit.
struct Liveness<'p, 'a> {
    program: &'p Program<'a>,
    bytes: Vec<Vec<State>>,
    /// Whether to apply the rules that LLVM's own verifier lacks, which an input may break and still be sound.
    strict: bool,
    needed: &'p Needed<'a>,
}

/// What must not be marked `undef` while it holds a value.
#[derive(Default)]
struct Needed<'a> {
    registers: Vec<&'a Register>,
    /// But for these operands of these opcodes, where the input reads a virtual register that is `undef`. Any
    /// physical register may be given to that.
    spared: FxHashSet<(&'a str, usize)>,
}

fn bytes_of(register: &Register) -> impl Iterator<Item = (usize, usize)> {
    let parts =
        register.parts.iter().filter_map(|part| Some((part.unit?, part.low / 8..(part.low + part.width).div_ceil(8))));
    parts.flat_map(|(unit, bytes)| bytes.map(move |byte| (unit, byte as usize)))
}

fn is_undef(operand: &RegOperand) -> bool {
    operand.flags.contains(RegFlags::UNDEF)
}

/// An instruction's physical registers: those that it writes, and those that it reads.
fn physical<'a>(program: &Program<'a>, instruction: &'a Instruction) -> [Vec<(&'a RegOperand, &'a Register)>; 2] {
    let (defs, uses) = program.physical(instruction).map(|found| (found.0, found.2)).partition(|found| is_def(found.0));
    [defs, uses]
}

impl<'a> Liveness<'_, 'a> {
    fn set(&mut self, register: &Register, state: State) {
        bytes_of(register).for_each(|(unit, byte)| self.bytes[unit][byte] = state);
    }

    /// Why `register` cannot be read, if it cannot.
    fn complaint(&self, register: &Register) -> Option<&'static str> {
        let mut states = bytes_of(register).map(|(unit, byte)| {
            if self.program.model.units[unit].reserved { State::Live } else { self.bytes[unit][byte] }
        });
        let first = states.next()?;
        match first {
            _ if states.any(|state| state == State::Live) => None,
            State::Live => None,
            State::Undefined => Some("a register is read that nothing has defined"),
            State::Killed => Some("a register is read after a use marked `killed`"),
            State::Dead => Some("a register is read after a definition marked `dead`"),
            State::Mixed(_) => Some("a register is read after a predicated definition that does not read it"),
        }
    }

    /// Whether an `undef` flag disowns a value that is there and that the input uses. An instruction that reads one
    /// register twice may not depend on it, as when it subtracts it from itself.
    fn disowns_a_value(&self, instruction: &Instruction, uses: &[(&RegOperand, &Register)]) -> bool {
        let holds_a_value = |state| state == State::Live || state == State::Dead && !self.program.allocated;
        let is_spared = |operand: &RegOperand| {
            let place = register_operands(instruction).position(|other| std::ptr::eq(other, operand));
            place.is_some_and(|place| self.needed.spared.contains(&(instruction.opcode.as_str(), place)))
        };
        uses.iter().filter(|found| is_undef(found.0) && !is_spared(found.0)).any(|&(_, register)| {
            register.units().next().is_some()
                && bytes_of(register).all(|(unit, byte)| holds_a_value(self.bytes[unit][byte]))
                && register.parts.iter().filter(|part| part.unit.is_some()).all(|part| {
                    self.needed.registers.iter().flat_map(|needed| &needed.parts).any(|other| part.overlaps(other))
                })
                && uses.iter().filter(|other| other.1.overlaps(register)).count() == 1
        })
    }

    fn step(&mut self, instruction: &'a Instruction) -> Option<&'static str> {
        let [defs, uses] = physical(self.program, instruction);
        let predicate = self.program.model.isa.predicate(instruction).filter(|_| self.strict);
        let read = uses.iter().filter(|found| !found.0.flags.intersects(RegFlags::UNDEF | RegFlags::DEBUG));
        // The instruction may run just when the definition did, or complete it.
        let is_excused = |register: &Register| {
            predicate.is_some()
                && bytes_of(register).any(|(unit, byte)| matches!(self.bytes[unit][byte], State::Mixed(_)))
        };
        let complaint = read.clone().filter(|found| !is_excused(found.1)).find_map(|found| self.complaint(found.1));
        let complaint = complaint
            .or(self.disowns_a_value(instruction, &uses).then_some("a register that is needed is marked `undef`"));
        read.filter(|found| found.0.flags.contains(RegFlags::KILLED))
            .for_each(|found| self.set(found.1, State::Killed));
        if has_mask(instruction) {
            for (bytes, kept) in self.bytes.iter_mut().zip(self.program.kept_by_call(instruction).unwrap_or_default()) {
                bytes.iter_mut().skip(kept.div_ceil(8) as usize).for_each(|state| *state = State::Undefined);
            }
        }
        let (dead, live): (Vec<_>, Vec<_>) = defs.into_iter().partition(|found| found.0.flags.contains(RegFlags::DEAD));
        dead.into_iter().for_each(|found| self.set(found.1, State::Dead));
        for (_, register) in live {
            let mixed = predicate.filter(|_| !uses.iter().any(|found| found.1.overlaps(register)));
            self.set(register, mixed.map_or(State::Live, State::Mixed));
        }
        // The runs in which a definition happened part here from those in which it did not.
        if let Some(parting) = predicate.filter(|_| self.program.model.isa.leaves_block(instruction)) {
            let is_settled =
                |state: &&mut State| matches!(**state, State::Mixed(written) if written | 1 == parting | 1);
            self.bytes.iter_mut().flatten().filter(is_settled).for_each(|state| *state = State::Live);
        }
        complaint
    }

    fn check_block(&mut self, id: BlockId) -> Option<(u32, &'static str)> {
        let (program, block) = (self.program, self.program.function.block(id));
        let registers =
            |id: BlockId| program.function.block(id).live_ins.iter().filter_map(|name| program.model.register(name));
        self.bytes.iter_mut().for_each(|bytes| bytes.fill(State::Undefined));
        // A function reserves the registers that it names for its frame.
        let reserved = program.function.info.iter().filter(|(key, _)| key.ends_with("Reg"));
        for register in reserved.filter_map(|(_, name)| program.model.register(name.strip_prefix('$')?)) {
            self.set(register, State::Live);
        }
        // What the caller expects back is live throughout, whether or not the lists say so.
        let kept = if program.allocated { program.model.isa.kept_for_caller(program) } else { Vec::new() };
        let kept = kept.iter().filter_map(|name| program.model.register(name));
        registers(id).chain(kept.clone()).for_each(|register| self.set(register, State::Live));
        let mut line = program.function.line;
        for instruction in
            block.instructions.iter().filter(|instruction| !is_marker(instruction) || instruction.opcode == "KILL")
        {
            line = instruction.line;
            if let Some(complaint) = self.step(instruction) {
                return Some((line, complaint));
            }
        }
        kept.for_each(|register| self.set(register, State::Live));
        // A live-in list says again what is live, so a `killed` does not reach beyond its block.
        self.bytes.iter_mut().flatten().filter(|state| **state == State::Killed).for_each(|state| *state = State::Live);
        let expected = program.cfg.successors(id).iter().flat_map(|&successor| registers(successor));
        expected.into_iter().find_map(|register| self.complaint(register)).map(|complaint| (line, complaint))
    }
}

/// The first use of a virtual register whose only definition is marked `dead`.
fn dead_but_used(program: &Program) -> Option<(u32, &'static str)> {
    let operands = || {
        program.function.instructions().filter(|instruction| !is_marker(instruction)).flat_map(|instruction| {
            register_operands(instruction).filter_map(|operand| match operand.reg {
                Reg::Virtual(register) if !program.redefined[register.0 as usize] => {
                    Some((instruction.line, register, operand))
                }
                _ => None,
            })
        })
    };
    let dead: FxHashSet<_> =
        operands().filter(|found| found.2.flags.contains(RegFlags::DEAD)).map(|found| found.1).collect();
    let used = operands().find(|(_, register, operand)| {
        !is_def(operand) && !operand.flags.contains(RegFlags::UNDEF) && dead.contains(register)
    });
    used.map(|found| (found.0, "a register is read after a definition marked `dead`"))
}

/// The first read of what a `dead` definition gave a virtual register that has other definitions.
fn dead_but_reaching(program: &Program) -> Option<(u32, &'static str)> {
    let read_after = |register: &Reg, block: BlockId, place: usize| {
        let (mut work, mut seen) = (vec![(block, place + 1)], FxHashSet::default());
        'paths: while let Some((block, from)) = work.pop() {
            for instruction in program.function.block(block).instructions[from..].iter().filter(|it| !is_marker(it)) {
                let mentions = || register_operands(instruction).filter(|operand| operand.reg == *register);
                if mentions().any(|operand| !is_def(operand) && !is_undef(operand)) {
                    return Some(instruction.line);
                } else if mentions().any(is_def) {
                    continue 'paths;
                }
            }
            work.extend(program.cfg.successors(block).iter().filter(|&&next| seen.insert(next)).map(|&next| (next, 0)));
        }
        None
    };
    let blocks = (0..).map(BlockId).zip(&program.function.blocks);
    let mut places = blocks.flat_map(|(id, block)| block.instructions.iter().enumerate().map(move |found| (id, found)));
    let line = places.find_map(|(block, (place, instruction))| {
        let dead = register_operands(instruction).filter(|it| it.flags.contains(RegFlags::DEAD) && it.sub.is_none());
        dead.filter(|it| matches!(it.reg, Reg::Virtual(register) if program.redefined[register.0 as usize]))
            .find_map(|it| read_after(&it.reg, block, place))
    });
    line.map(|line| (line, "a register is read after a definition marked `dead`"))
}

/// The first member of a bundle that writes a register of which the bundle's head says nothing.
fn undeclared_clobber(program: &Program) -> Option<(u32, &'static str)> {
    let mut declared = None;
    let undeclared = program.function.instructions().find(|instruction| {
        if !instruction.bundled {
            declared = (instruction.opcode == "BUNDLE").then(|| physical(program, instruction));
            return false;
        }
        let Some([declared, _]) = declared.as_ref().filter(|[defs, _]| !defs.is_empty()) else { return false };
        let [defs, _] = physical(program, instruction);
        defs.iter().any(|def| def.1.units().next().is_some() && !declared.iter().any(|head| head.1.overlaps(def.1)))
    });
    undeclared.map(|instruction| (instruction.line, "a bundle writes a register without saying so"))
}

/// The registers that `program` reads and never marks `undef`. What is kept for the caller is left out, since returns
/// and saves read it so.
fn needed<'a>(program: &Program<'a>) -> Needed<'a> {
    let uses = program.function.instructions().flat_map(|instruction| {
        let [_, uses] = physical(program, instruction);
        uses
    });
    let (undef, read): (Vec<_>, Vec<_>) = uses.partition(|found| is_undef(found.0));
    let kept = program.model.isa.kept_for_caller(program);
    let kept = kept.iter().filter_map(|name| program.model.register(name));
    let mut spared: Vec<_> = undef.into_iter().map(|found| found.1).chain(kept).collect();
    let mut registers: Vec<_> = read.into_iter().map(|found| found.1).collect();
    for list in [&mut spared, &mut registers] {
        list.sort_by_key(|register| std::ptr::from_ref(*register));
        list.dedup_by(|a, b| std::ptr::eq(*a, *b));
    }
    registers.retain(|read| !spared.iter().any(|other| other.overlaps(read)));
    let unset = |instruction: &'a Instruction| {
        let is_unset =
            |operand: &RegOperand| is_undef(operand) && !is_def(operand) && matches!(operand.reg, Reg::Virtual(_));
        let places = register_operands(instruction).enumerate().filter(move |found| is_unset(found.1));
        places.map(|found| (instruction.opcode.as_str(), found.0))
    };
    Needed { registers, spared: program.function.instructions().flat_map(unset).collect() }
}

fn first_complaint<'a>(program: &Program<'a>, strict: bool, needed: &Needed<'a>) -> Option<(u32, &'static str)> {
    let bytes =
        program.model.units.iter().map(|unit| vec![State::Undefined; unit.width.div_ceil(8) as usize]).collect();
    let mut liveness = Liveness { program, bytes, strict, needed };
    let mut blocks =
        (0..program.function.blocks.len() as u32).map(BlockId).filter(|&block| program.cfg.is_reachable(block));
    let in_blocks = blocks.find_map(|block| liveness.check_block(block)).or_else(|| dead_but_used(program));
    in_blocks.or_else(|| dead_but_reaching(program)).or_else(|| strict.then(|| undeclared_clobber(program)).flatten())
}

/// Blames the output for its liveness, unless the input's was no better.
pub fn check([before, after]: &[Program; 2]) -> Result<(), Located> {
    let blame = |(line, why): (u32, &str)| Err(Located { fault: Fault::Malformed(why.into()), side: after.side, line });
    if let Some(complaint) = after.model.isa.broken_rule(before.function, after.function) {
        return blame(complaint);
    } else if !after.function.tracks_reg_liveness {
        return Ok(());
    }
    let has_undef = after.function.instructions().flat_map(register_operands).any(is_undef);
    let needed = if has_undef { needed(before) } else { Needed::default() };
    for strict in [true, false] {
        match first_complaint(after, strict, &needed) {
            Some(complaint) if first_complaint(before, strict, &Needed::default()).is_none() => {
                return blame(complaint);
            }
            Some(_) => {}
            None => break,
        }
    }
    Ok(())
}
