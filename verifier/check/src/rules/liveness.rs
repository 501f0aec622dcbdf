//! The flags and live-in lists that say which physical registers hold a value.
//!
//! They never change a value, so execution ignores them. Later passes trust them, so a wrong one is a fault all the
//! same. A register counts as live if any part of it is, as it does for LLVM's own verifier, unless a flag has ended
//! another part.

use mirtv_machine::frame::saved_register;
use std::ops::Range;

use mirtv_ir::{BlockId, Instruction, Name, Reg, RegFlags, RegOperand};
use mirtv_machine::outlining::LINK_REGISTER;
use mirtv_machine::{Breach, Part, Program, Register, Unit, Weight, has_mask, is_def, is_marker, register_operands};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// What last happened to a group of bits.
#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Live,
    Undefined,
    Killed,
    Dead,
    /// Written on this condition, by an instruction that does not say that it reads the old value.
    Mixed(u32),
    /// Cleared by a move that passes take for a copy of the bytes below.
    Cleared,
}

/// The state of each byte of each unit.
struct Liveness<'p, 'a> {
    program: &'p Program<'a>,
    bytes: Vec<Vec<State>>,
    /// Registers that are live throughout, whether or not the lists say so.
    ever_live: Vec<&'a Register>,
    reserved: Vec<&'a Register>,
    /// The registers that must not be marked `undef` while they hold a value.
    needed: &'p [&'a Register],
    /// The units whose last definition in this block is an `IMPLICIT_DEF`, so that nothing depends on their bits.
    blank: Vec<Unit>,
    /// Whether any byte may be [`State::Mixed`].
    has_mixed: bool,
    found: Vec<Breach>,
}

/// A condition on flags that have since changed.
const PAST_CONDITION: u32 = u32::MAX;

/// The reader may not depend on those bits, so this is only a doubt.
const CLEARED: &str = "the high half of a register is read after a move that does not say that it clears it";
const KILLED_EARLY: &str = "a register that a successor reads is marked `killed`";
const PARTLY_DEAD: &str = "a register is read after a part of it is marked `dead` or `killed`";
const RESTORED_DEAD: &str = "a register that the caller expects back is not live";
const DISOWNED: &str = "a register that is needed is marked `undef`";

/// The bytes of each unit that a register has.
fn spans(register: &Register) -> impl Iterator<Item = (Unit, Range<usize>)> + Clone {
    let span = |part: &Part| Some((part.unit?, part.low as usize / 8..(part.low + part.width).div_ceil(8) as usize));
    register.parts.iter().filter_map(span)
}

fn bytes_of(register: &Register) -> impl Iterator<Item = (Unit, usize)> + Clone {
    spans(register).flat_map(|(unit, bytes)| bytes.map(move |byte| (unit, byte)))
}

fn is_undef(operand: &RegOperand) -> bool {
    operand.flags.contains(RegFlags::UNDEF)
}

type Named<'a> = SmallVec<[(&'a RegOperand, &'a Register); 6]>;

/// An instruction's physical registers: those that it writes, and those that it reads.
fn physical<'a>(program: &Program<'a>, instruction: &'a Instruction) -> [Named<'a>; 2] {
    let mut named = [Named::new(), Named::new()];
    program.physical(instruction).for_each(|found| named[usize::from(!is_def(found.0))].push((found.0, found.2)));
    named
}

impl<'a> Liveness<'_, 'a> {
    fn set(&mut self, register: &Register, state: State) {
        spans(register).for_each(|(unit, bytes)| self.bytes[unit][bytes].fill(state));
    }

    /// Why `register` cannot be read, if it cannot.
    fn complaint(&self, register: &Register) -> Option<&'static str> {
        if spans(register).all(|(unit, bytes)| self.bytes[unit][bytes].iter().all(|&state| state == State::Live)) {
            return None;
        }
        let mut states = bytes_of(register).map(|(unit, byte)| {
            if self.program.model.units[unit].reserved { State::Live } else { self.bytes[unit][byte] }
        });
        if states.clone().any(|state| state == State::Cleared) {
            return Some(CLEARED);
        }
        let has = |wanted| states.clone().any(|state| state == wanted);
        if has(State::Live) && (has(State::Dead) || has(State::Killed)) {
            return Some(PARTLY_DEAD);
        }
        match states.next()? {
            _ if states.any(|state| state == State::Live) => None,
            State::Live | State::Cleared => None,
            State::Undefined => Some("a register is read that nothing has defined"),
            State::Killed => Some("a register is read after a use marked `killed`"),
            State::Dead => Some("a register is read after a definition marked `dead`"),
            State::Mixed(_) => Some("a register is read after a predicated definition that does not read it"),
        }
    }

    /// Notes a breach once for each register.
    fn complain(&mut self, line: u32, rule: &'static str, register: &Register) {
        let about = register.units().next().map(|unit| self.program.model.units[unit].name.clone()).unwrap_or_default();
        if !self.found.iter().any(|old| (old.rule, &old.about) == (rule, &about)) {
            self.found.push(Breach {
                line,
                weight: if [CLEARED, PARTLY_DEAD, KILLED_EARLY, RESTORED_DEAD].contains(&rule) {
                    Weight::Doubt
                } else {
                    Weight::Fault
                },
                rule,
                about,
            });
        }
    }

    /// Whether an `undef` flag that execution passes over disowns a value that is there and that the input uses.
    fn disowns_a_value(&self, instruction: &'a Instruction, uses: &[(&RegOperand, &Register)]) -> bool {
        let holds_a_value = |state| state == State::Live || state == State::Dead && !self.program.allocated;
        let marked =
            uses.iter().filter(|&&(it, register)| is_undef(it) && !self.program.disowns(instruction, it, register));
        marked.into_iter().any(|&(_, register)| {
            register.units().next().is_some()
                && bytes_of(register).all(|(unit, byte)| holds_a_value(self.bytes[unit][byte]))
                && register
                    .parts
                    .iter()
                    .filter(|part| part.unit.is_some())
                    .all(|part| self.needed.iter().flat_map(|needed| &needed.parts).any(|other| part.overlaps(other)))
                && uses.iter().all(|other| !other.1.overlaps(register) || is_undef(other.0))
        })
    }

    /// A return reads what the epilogue has restored, though it does not name that.
    fn check_restored(&mut self, exit: &'a Instruction) {
        let model = self.program.model;
        let saved = self.program.function.stack.iter().filter_map(saved_register);
        let needs_link = saved.into_iter().any(|name| name.strip_prefix('$') == Some(LINK_REGISTER))
            && super::saves::leaves_by_link(self.program, exit);
        let kept = self.program.kept_for_caller().iter().filter(|name| needs_link || *name != LINK_REGISTER);
        let is_tracked = |register: &&Register| !register.units().any(|unit| model.units[unit].reserved);
        for register in kept.filter_map(|name| model.register(name)).filter(is_tracked) {
            if bytes_of(register)
                .all(|(unit, byte)| matches!(self.bytes[unit][byte], State::Dead | State::Killed | State::Undefined))
                && !self.program.physical(exit).any(|found| is_def(found.0) && found.2.overlaps(register))
            {
                self.complain(exit.line, RESTORED_DEAD, register);
            }
        }
    }

    fn step(&mut self, instruction: &'a Instruction) {
        let [defs, uses] = physical(self.program, instruction);
        let predicate = self.program.model.isa.predicate(instruction);
        let read = uses.iter().filter(|found| !found.0.flags.intersects(RegFlags::UNDEF | RegFlags::DEBUG));
        // llc moves a wave's tuple a part at a time, and names the whole on each move. Only some of it need be live.
        let is_move_of_parts =
            self.program.wave.is_some() && !has_mask(instruction) && !self.program.model.is_return(instruction);
        let is_in_tuple = |(operand, part): (&RegOperand, &Register)| {
            let is_implicit = |it: &RegOperand| it.flags.contains(RegFlags::IMPLICIT);
            let mut others =
                uses.iter().filter(|other| is_implicit(other.0) != is_implicit(operand) && other.1.overlaps(part));
            let is_blank = bytes_of(part).all(|(unit, byte)| self.bytes[unit][byte] == State::Undefined);
            is_move_of_parts && others.any(|other| is_implicit(operand) || is_blank && other.1.width() > part.width())
        };
        let checked: Named = read.clone().copied().filter(|&found| !is_in_tuple(found)).collect();
        for (operand, register) in checked {
            // The instruction may run just when the definition did, or complete it.
            let completes = (operand.flags.contains(RegFlags::IMPLICIT) || operand.tied_def.is_some())
                && defs.iter().any(|found| found.1.overlaps(register));
            let is_excused = predicate.is_some_and(|own| {
                let is_met = |state| matches!(state, State::Mixed(written) if written == own || completes);
                bytes_of(register).any(|(unit, byte)| is_met(self.bytes[unit][byte]))
            });
            if let Some(rule) = self.complaint(register).filter(|_| !is_excused) {
                self.complain(instruction.line, rule, register);
            }
        }
        if self.program.has_prologue() && self.program.model.is_return(instruction) {
            self.check_restored(instruction);
        }
        // A call's meaning holds what it is passed against what the input's is.
        let model = self.program.model;
        let is_call = has_mask(instruction) && model.opcode(instruction).is_some();
        if self.disowns_a_value(instruction, &uses) && (!is_call || self.program.calls_routine(instruction)) {
            self.found.push(Breach::fault(instruction, DISOWNED));
        }
        read.filter(|found| found.0.flags.contains(RegFlags::KILLED))
            .for_each(|found| self.set(found.1, State::Killed));
        if has_mask(instruction) {
            for (bytes, kept) in self.bytes.iter_mut().zip(self.program.kept_by_call(instruction).unwrap_or_default()) {
                bytes.iter_mut().skip(kept.div_ceil(8) as usize).for_each(|state| *state = State::Undefined);
            }
        }
        let is_dead = |found: &&(&RegOperand, &Register)| found.0.flags.contains(RegFlags::DEAD);
        defs.iter().filter(is_dead).for_each(|found| self.set(found.1, State::Dead));
        for &(_, register) in defs.iter().filter(|found| !is_dead(found)) {
            let mixed = predicate.filter(|_| !uses.iter().any(|found| found.1.overlaps(register)));
            for part in &register.parts {
                // Its meaning loses the other half then.
                if let (Some(unit), 16, Some(_)) = (part.unit, part.width, &self.program.wave) {
                    let ended =
                        self.bytes[unit].iter_mut().filter(|state| matches!(state, State::Dead | State::Killed));
                    ended.for_each(|state| *state = State::Undefined);
                }
                let Some(unit) = part.unit.filter(|&unit| self.program.model.units[unit].partial_writes_clear) else {
                    continue;
                };
                let is_copy = self.program.model.isa.is_narrow_copy(instruction) && !self.blank.contains(&unit);
                self.blank.retain(|&other| other != unit);
                self.blank.extend((instruction.opcode == "IMPLICIT_DEF").then_some(unit));
                for state in &mut self.bytes[unit][part.width.div_ceil(8) as usize..] {
                    *state = if is_copy {
                        State::Cleared
                    } else if matches!(*state, State::Cleared | State::Dead | State::Killed) {
                        State::Undefined
                    } else {
                        *state
                    };
                }
            }
            self.has_mixed |= mixed.is_some();
            self.set(register, mixed.map_or(State::Live, State::Mixed));
        }
        // A chain of comparisons, each on the condition of the last, keeps that condition's meaning.
        let are_flags = |register: &Register| register.units().any(|unit| model.units[unit].is_flags());
        if self.has_mixed && predicate.is_none() && defs.iter().any(|found| are_flags(found.1)) {
            let mixed = self.bytes.iter_mut().flatten().filter(|state| matches!(state, State::Mixed(_)));
            mixed.for_each(|state| *state = State::Mixed(PAST_CONDITION));
        }
        // The runs in which a definition happened part here from those in which it did not.
        if let Some(parting) = predicate.filter(|_| self.program.model.isa.leaves_block(instruction)) {
            let is_settled =
                |state: &&mut State| matches!(**state, State::Mixed(written) if written | 1 == parting | 1);
            self.bytes.iter_mut().flatten().filter(is_settled).for_each(|state| *state = State::Live);
        }
        for place in 0..self.reserved.len() {
            self.set(self.reserved[place], State::Live);
        }
    }

    fn check_block(&mut self, id: BlockId) {
        let (program, block) = (self.program, self.program.function.block(id));
        let registers =
            |id: BlockId| program.function.block(id).live_ins.iter().filter_map(|name| program.model.register(name));
        self.bytes.iter_mut().for_each(|bytes| bytes.fill(State::Undefined));
        self.blank.clear();
        self.has_mixed = false;
        // A function reserves the registers that it names for its frame.
        let reserved = program.function.info.iter().filter(|(key, _)| key.ends_with("Reg"));
        for register in reserved.filter_map(|(_, name)| program.model.register(name.strip_prefix('$')?)) {
            self.set(register, State::Live);
        }
        let kept = program.kept_for_caller().iter().filter(|_| program.allocated && id == BlockId(0));
        let ever_live = self.ever_live.clone();
        let on_entry = kept.filter_map(|name| program.model.register(name)).chain(ever_live.iter().copied());
        registers(id).chain(on_entry).for_each(|register| self.set(register, State::Live));
        let mut line = program.function.line;
        for bundle in block.instructions.chunk_by(|_, next| next.bundled) {
            for instruction in bundle.iter().filter(|found| !is_marker(found) || found.opcode == "KILL") {
                line = instruction.line;
                self.step(instruction);
            }
            // Passes read a bundle's flags from its head.
            for (operand, _, register) in program.physical(&bundle[0]).filter(|_| bundle[0].opcode == "BUNDLE") {
                if operand.flags.contains(RegFlags::DEAD)
                    && !self.reserved.iter().any(|it| it.overlaps(register))
                    && !has_live_part(program, &bundle[0], register)
                {
                    self.set(register, State::Dead);
                }
            }
        }
        ever_live.iter().for_each(|register| self.set(register, State::Live));
        // The unwinder gives a landing pad the registers that no call keeps.
        let is_kept = |register: &Register| register.units().all(|unit| program.model.usually_kept[unit] > 0);
        // A live-in list says again what is live. llc leaves stale flags on branches, and on what nothing reads.
        let is_branch = |found: &&Instruction| program.model.isa.leaves_block(found);
        let branches = || block.instructions.iter().filter(is_branch).flat_map(|found| program.physical(found));
        for &next in program.cfg.successors(id) {
            for register in registers(next) {
                let mut killed = bytes_of(register).map(|(unit, byte)| self.bytes[unit][byte] == State::Killed);
                // A wave's lists name a whole tuple, and say in a mask which parts they mean.
                let is_killed = if program.wave.is_some() { killed.all(|it| it) } else { killed.any(|it| it) };
                if is_killed
                    && (!program.function.block(next).landing_pad || is_kept(register))
                    && !branches().any(|found| found.0.flags.contains(RegFlags::KILLED) && found.2.overlaps(register))
                    && may_read(program, next, register)
                {
                    self.complain(line, KILLED_EARLY, register);
                }
            }
        }
        let passed_on = program.cfg.successors(id).iter().flat_map(|&next| registers(next)).flat_map(bytes_of);
        for (unit, byte) in passed_on {
            if self.bytes[unit][byte] == State::Killed {
                self.bytes[unit][byte] = State::Live;
            }
        }
        let passed = |&next: &BlockId| {
            let is_passed = move |it: &&Register| !program.function.block(next).landing_pad || is_kept(it);
            registers(next).filter(is_passed).filter(move |it| !is_idle_link(program, next, it))
        };
        let expected = program.cfg.successors(id).iter().flat_map(passed);
        for register in expected {
            if let Some(rule) = self.complaint(register) {
                self.complain(line, rule, register);
            }
        }
    }
}

/// Whether the instruction also defines some of the register, and does not call that `dead`.
fn has_live_part(program: &Program, instruction: &Instruction, register: &Register) -> bool {
    let mut operands = program.physical(instruction);
    operands.any(|(operand, _, other)| {
        is_def(operand) && !operand.flags.contains(RegFlags::DEAD) && other.overlaps(register)
    })
}

/// Whether some path from the start of a block reads the register before it writes all of it.
fn may_read(program: &Program, block: BlockId, register: &Register) -> bool {
    let (mut work, mut seen) = (vec![block], FxHashSet::default());
    while let Some(block) = work.pop() {
        let decisive = program.function.block(block).instructions.iter().find_map(|found| {
            let [defs, uses] = physical(program, found);
            let reads = uses
                .iter()
                .any(|it| it.1.overlaps(register) && !it.0.flags.intersects(RegFlags::UNDEF | RegFlags::DEBUG));
            (reads || program.model.keeps_live(defs.iter().map(|it| it.1), register)).then_some(reads)
        });
        match decisive {
            Some(true) => return true,
            Some(false) => {}
            None => work.extend(program.cfg.successors(block).iter().filter(|&&next| seen.insert(next))),
        }
    }
    false
}

/// Whether it is the link register, in a block that leaves without naming it. llc lists it there even if the return
/// address is popped straight into the program counter.
fn is_idle_link(program: &Program, block: BlockId, register: &Register) -> bool {
    let mut named = program.function.block(block).instructions.iter().flat_map(|found| program.physical(found));
    program.model.register(LINK_REGISTER).is_some_and(|link| link.overlaps(register))
        && program.cfg.successors(block).is_empty()
        && program
            .function
            .block(block)
            .instructions
            .last()
            .is_some_and(|last| last.opcode.ends_with("_RET") && program.physical(last).any(|it| is_def(it.0)))
        && !named.any(|found| found.2.overlaps(register))
}

/// The reserved registers, and what the caller expects back and the function has no other use for.
fn ever_live<'a>(program: &Program<'a>) -> Vec<&'a Register> {
    let mut is_written = vec![false; program.model.units.len()];
    let results = program.function.instructions().filter(|it| !has_mask(it)).flat_map(|it| program.physical(it));
    results.filter(|it| is_def(it.0)).flat_map(|it| it.2.units()).for_each(|unit| is_written[unit] = true);
    // Passes take a register that is said to be saved for theirs to use.
    let said = program.function.stack.iter().filter_map(saved_register).filter(|_| program.has_prologue());
    let saved = said.filter_map(|name| program.model.register(name.strip_prefix('$')?));
    saved.flat_map(|register| register.units()).for_each(|unit| is_written[unit] = true);
    let registers = |names: &[Name]| names.iter().filter_map(|name| program.model.register(name)).collect::<Vec<_>>();
    let mut kept = registers(if program.allocated { program.kept_for_caller() } else { &[] });
    kept.retain(|register| !register.units().any(|unit| is_written[unit]));
    kept.extend(reserved(program));
    kept
}

/// The registers that no flag says anything about: the platform's, and those that hold a frame.
fn reserved<'a>(program: &Program<'a>) -> Vec<&'a Register> {
    let of_frame = program.model.isa.frame_registers(program).into_iter().filter(|_| program.has_prologue());
    let names = of_frame.map(|found| found.name).chain(program.convention.reserved.iter().cloned());
    let for_whole_wave = program.function.info.iter().filter(|(key, _)| key.starts_with("wwmReservedRegs"));
    let names = names.chain(for_whole_wave.map(|(_, name)| name.trim_start_matches('$').into()));
    names.filter_map(|name| program.model.register(&name)).collect()
}

/// The registers that `program` reads and never marks `undef`. What is kept for the caller is left out, since returns
/// and saves read it so.
fn needed<'a>(program: &Program<'a>) -> Vec<&'a Register> {
    let uses = program.function.instructions().flat_map(|instruction| {
        let [_, uses] = physical(program, instruction);
        uses
    });
    let (undef, read): (Vec<_>, Vec<_>) = uses.partition(|found| is_undef(found.0));
    let kept = program.kept_for_caller().iter().filter_map(|name| program.model.register(name));
    let mut spared: Vec<_> = undef.into_iter().map(|found| found.1).chain(kept).collect();
    let mut registers: Vec<_> = read.into_iter().map(|found| found.1).collect();
    for list in [&mut spared, &mut registers] {
        list.sort_by_key(|register| std::ptr::from_ref(*register));
        list.dedup_by(|a, b| std::ptr::eq(*a, *b));
    }
    registers.retain(|read| !spared.iter().any(|other| other.overlaps(read)));
    registers
}

fn in_blocks<'a>(program: &Program<'a>, needed: &[&'a Register]) -> Vec<Breach> {
    let bytes =
        program.model.units.iter().map(|unit| vec![State::Undefined; unit.width.div_ceil(8) as usize]).collect();
    let mut liveness = Liveness {
        program,
        bytes,
        ever_live: ever_live(program),
        reserved: reserved(program),
        needed,
        blank: Vec::new(),
        has_mixed: false,
        found: Vec::new(),
    };
    let blocks =
        (0..program.function.blocks.len() as u32).map(BlockId).filter(|&block| program.cfg.is_reachable(block));
    blocks.for_each(|block| liveness.check_block(block));
    liveness.found
}

pub fn breaches(program: &Program) -> Vec<Breach> {
    match program.function.tracks_reg_liveness {
        true => in_blocks(program, &[]),
        false => Vec::new(),
    }
}

/// Some passes believe the lists and flags whether or not a function says that they hold.
pub fn newly_untracked(before: &Program, after: &Program) -> Option<Breach> {
    let is_dropped = before.function.tracks_reg_liveness && !after.function.tracks_reg_liveness;
    let first = is_dropped.then(|| in_blocks(after, &[]))?.into_iter().next()?;
    Some(Breach { weight: Weight::Doubt, ..first })
}

/// Where the output marks a register `undef` that the input needs. An `undef` virtual register may be given any
/// physical one, so each that is gone from an opcode excuses one such place on it.
pub fn newly_disowned<'a>(before: &Program<'a>, after: &Program<'a>) -> Vec<Breach> {
    let marks = |it: &'a Instruction| {
        after.physical(it).any(|(op, _, whole)| is_undef(op) && !is_def(op) && !after.disowns(it, op, whole))
    };
    if !after.function.tracks_reg_liveness || !after.function.instructions().any(marks) {
        return Vec::new();
    }
    let mut excuses = FxHashMap::<&str, i64>::default();
    for (program, sign) in [(before, 1), (after, -1)] {
        let is_unset = |it: &RegOperand| is_undef(it) && !is_def(it) && matches!(it.reg, Reg::Virtual(_));
        let unset = program.function.instructions().filter(|it| register_operands(it).any(is_unset));
        unset.for_each(|instruction| *excuses.entry(&instruction.opcode).or_default() += sign);
    }
    let mut found = in_blocks(after, &needed(before));
    found.retain(|breach| {
        let left = excuses.get_mut(breach.about.as_str());
        breach.rule == DISOWNED && left.is_none_or(|left| std::mem::replace(left, *left - 1) <= 0)
    });
    // The flag may stand for an `IMPLICIT_DEF` that is gone.
    let blanks = |program: &Program<'a>| {
        program
            .function
            .instructions()
            .filter(|it| it.opcode == "IMPLICIT_DEF" && program.physical(it).next().is_some())
            .count()
    };
    if !found.is_empty() && blanks(after) < blanks(before) {
        found.iter_mut().for_each(|breach| breach.weight = Weight::Doubt);
    }
    found
}
