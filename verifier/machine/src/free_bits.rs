//! The bits of generic registers that nothing determines, such as those above an any-extension.
//!
//! They are found by running each instruction that they reach once, on operands that are otherwise arbitrary.
//!
//! Where such bits stand in a register as they are, a pass may fold them to undef, and so each use chooses them afresh.
//! And llc's legalizer keeps `nuw` on a sum that it has widened with them. A function can then choose to overflow, so
//! that any output refines it, though the program that it stands for does nothing of the kind.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use mirtv_ir::{BlockId, Flags, Instruction, MemOperand, VReg};
use mirtv_term::{Op, Term, Terms};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    Access, Contents, Event, Machine, Objects, Origin, Program, Result, Slot, Step, Strength, Unit, Value, WaveAccess,
    blocks_of, has_mask, is_def, is_phi, virtual_results, virtual_sources,
};

pub const MAKE_POISON: Flags = Flags::NSW
    .union(Flags::NUW)
    .union(Flags::NUSW)
    .union(Flags::INBOUNDS)
    .union(Flags::EXACT)
    .union(Flags::DISJOINT)
    .union(Flags::NNEG)
    .union(Flags::SAMESIGN)
    .union(Flags::NNAN)
    .union(Flags::NINF);

/// After so many rounds, a phi whose free bits still spread counts as free throughout.
const PATIENT_ROUNDS: u32 = 3;

/// Some of the conditions on which an instruction's flags make poison, numbered in the order in which it tests them.
#[derive(Clone, Debug)]
pub enum FlagTests {
    All,
    Only(BTreeSet<u32>),
}

impl FlagTests {
    pub fn contains(&self, test: u32) -> bool {
        matches!(self, FlagTests::All) || matches!(self, FlagTests::Only(tests) if tests.contains(&test))
    }
}

#[derive(Default)]
pub struct FreeBits {
    /// Those that are undef, in each register that is read more than once.
    pub undef: FxHashMap<VReg, Vec<Range<u32>>>,
    /// By line, the tests of flags that the function can make fail.
    pub false_flags: BTreeMap<u32, FlagTests>,
    /// The function can make poison of a lane that it leaves undefined, and that spreads beyond the lane.
    pub spreads_poison: bool,
}

fn may_be_constant(instruction: &Instruction) -> bool {
    ["G_CONSTANT", "G_FCONSTANT", "G_BUILD_VECTOR", "COPY"].contains(&instruction.opcode.as_str())
}

fn makes_free_bits(instruction: &Instruction) -> bool {
    ["G_ANYEXT", "G_IMPLICIT_DEF", "IMPLICIT_DEF", "G_SHUFFLE_VECTOR", "G_EXTRACT_VECTOR_ELT", "G_INTRINSIC"]
        .contains(&instruction.opcode.as_str())
        || instruction.opcode.starts_with("G_VECREDUCE")
}

/// Whether it is a generic access that may leave the high bits of its result open.
pub fn reads_less(program: &Program, instruction: &Instruction) -> bool {
    let result = || program.function.vreg(virtual_results(instruction).next()?).ty;
    let is_narrower = |access: &MemOperand| access.ty.zip(result()).is_some_and(|(read, ty)| read.bits() < ty.bits());
    instruction.opcode.starts_with("G_") && instruction.memory.iter().any(is_narrower)
}

/// A machine that holds only the registers with free bits. A variable is a choice if it stands for such bits.
struct Sketch<'p, 'a> {
    program: &'p Program<'a>,
    terms: &'a Terms<'a>,
    instruction: &'a Instruction,
    values: FxHashMap<VReg, Term<'a>>,
    constants: FxHashMap<VReg, Term<'a>>,
    /// Of the values in which free bits can make some lanes poison, other than by a flag.
    poison: FxHashMap<VReg, Term<'a>>,
    /// The physical registers that hold some, and whether the stack may.
    loose_units: Vec<Unit>,
    has_loose_stack: bool,
    /// The undef that the instruction has read or made.
    undef: FxHashSet<Term<'a>>,
    results: Vec<(VReg, Value<'a>)>,
    /// How many tests of flags it has made.
    tests: u32,
    found: FreeBits,
}

impl<'a> Sketch<'_, 'a> {
    fn free(&self, width: u32) -> Term<'a> {
        self.terms.marked_var(width, 0, true)
    }

    fn new_undef(&mut self, width: u32) -> Term<'a> {
        let any = self.free(width);
        self.undef.insert(any);
        any
    }

    /// Whether undef can make a term any value, whatever else is in it.
    fn is_undef(&self, term: Term<'a>) -> bool {
        match term.op() {
            Op::Concat => term.args().iter().all(|&piece| self.is_undef(piece)),
            Op::Add | Op::Xor | Op::Neg | Op::Not | Op::Extract(_) => term.args().iter().any(|&it| self.is_undef(it)),
            _ => self.undef.contains(&term),
        }
    }

    /// Sorts the parts of a term into the slices of undef that can make it any value, and the rest.
    fn sort(&self, term: Term<'a>, slices: &mut Vec<Term<'a>>, rest: &mut Vec<Term<'a>>) {
        match self.is_undef(term) {
            true if self.undef.contains(&term.slice_origin().0) => slices.push(term),
            false if term.op() != Op::Concat => rest.push(term),
            _ => term.args().iter().for_each(|&part| self.sort(part, slices, rest)),
        }
    }

    /// Undef that also shows in other bits of the results, as in a sign or a carry, is fixed by that.
    fn fix_repeated_undef(&mut self) {
        let (mut slices, mut fixed) = (Vec::new(), Vec::new());
        for (_, value) in &self.results {
            self.sort(value.bits, &mut slices, &mut fixed);
            fixed.push(value.poison);
        }
        // The copies of a lane that is all undef are undef.
        let spreads_lanes = ["G_SHUFFLE_VECTOR", "G_DUP"].contains(&self.instruction.opcode.as_str());
        let lane = self
            .results
            .first()
            .and_then(|result| self.program.function.vreg(result.0).ty)
            .map(|ty| ty.element().bits());
        slices.retain(|slice| !(spreads_lanes && lane.is_some_and(|bits| slice.width().is_multiple_of(bits))));
        slices.sort_by_key(|slice| (slice.slice_origin().0.id(), slice.slice_origin().1));
        let overlap = |&&[low, high]: &&[Term<'a>; 2]| {
            let [(whole, start), (other, next)] = [low, high].map(Term::slice_origin);
            whole == other && next < start + low.width()
        };
        fixed.extend(slices.array_windows().filter(overlap).map(|pair| pair[0]));
        mirtv_term::walk(fixed, |term| !self.undef.remove(&term) && term.has_choice() && !self.undef.is_empty());
    }

    fn keep_poison(&mut self, register: VReg, poison: Term<'a>) {
        let spoilt = |poison: Term<'a>| poison.pieces().filter(|it| it.has_choice()).map(Term::width).sum::<u32>();
        let sources = virtual_sources(self.instruction).filter_map(|source| self.poison.get(&source));
        // A lane that is taken out has been poison throughout from the start.
        let has_grown = (1..spoilt(poison)).contains(&sources.map(|&source| spoilt(source)).sum());
        let is_whole = spoilt(poison) == poison.width();
        self.found.spreads_poison |=
            has_grown && (is_whole || self.instruction.opcode == "G_BITCAST") && self.program.used[register.0 as usize];
        self.poison.extend((!is_whole).then_some((register, poison)));
    }

    fn keep_results(&mut self) {
        if self.instruction.opcode == "G_FREEZE" {
            self.undef.clear();
        } else if !self.undef.is_empty() {
            self.fix_repeated_undef();
        }
        for (register, Value { bits, poison }) in std::mem::take(&mut self.results) {
            if poison.has_choice() && !self.found.false_flags.contains_key(&self.instruction.line) {
                self.keep_poison(register, poison);
            }
            let is_settled = !self.program.redefined[register.0 as usize];
            if bits.has_choice() || self.poison.contains_key(&register) {
                let undef = bits.placed_pieces().filter(|&(_, piece)| is_settled && self.is_undef(piece));
                self.found.undef.insert(register, undef.map(|(at, piece)| at..at + piece.width()).collect());
                self.values.insert(register, bits);
            } else if bits.is_const() && is_settled {
                self.constants.insert(register, bits);
            }
        }
    }

    /// For an instruction that cannot be run by itself.
    fn spread_blindly(&mut self) {
        for result in virtual_results(self.instruction) {
            self.values.extend(self.program.slot_width(result).map(|width| (result, self.free(width))));
        }
        if self.instruction.flags.intersects(MAKE_POISON) {
            self.found.false_flags.insert(self.instruction.line, FlagTests::All);
        }
    }

    /// Notes free bits that go to the stack or to a physical register. Says whether the instruction may fetch some.
    fn pass_through_state(&mut self, is_reached: bool) -> bool {
        let (program, instruction) = (self.program, self.instruction);
        if has_mask(instruction) {
            self.loose_units.clear();
        } else if instruction.opcode == "COPY" {
            for (operand, _, register) in program.physical(instruction) {
                match is_def(operand) {
                    true if is_reached => self.loose_units.extend(register.units()),
                    true => self.loose_units.retain(|&unit| register.units().all(|own| own != unit)),
                    false => return register.units().any(|unit| self.loose_units.contains(&unit)),
                }
            }
        } else if let [access] = &instruction.memory[..]
            && (is_reached || self.has_loose_stack)
            && !program.function.stack.is_empty()
            && !program.is_outside_frame(access)
        {
            let stored = virtual_sources(instruction).next().and_then(|value| self.values.get(&value));
            let is_kept =
                |value: &Term| value.trunc(access.ty.map_or(u32::MAX, |ty| ty.bits()).min(value.width())).has_choice();
            self.has_loose_stack |= instruction.opcode == "G_STORE" && stored.is_some_and(is_kept);
            return self.has_loose_stack && instruction.opcode.ends_with("LOAD");
        }
        false
    }

    fn run(&mut self, objects: &Objects<'a>, block: BlockId, instruction: &'a Instruction) {
        let program = self.program;
        (self.instruction, self.tests) = (instruction, 0);
        self.undef.clear();
        self.results.clear();
        let is_reached = !is_phi(instruction) && virtual_sources(instruction).any(|it| self.values.contains_key(&it));
        let is_constant =
            may_be_constant(instruction) && virtual_sources(instruction).all(|it| self.constants.contains_key(&it));
        let is_due = match instruction.memory.is_empty() {
            true => is_reached || is_constant || makes_free_bits(instruction),
            false => reads_less(program, instruction),
        };
        if self.pass_through_state(is_reached) {
            return self.spread_blindly();
        } else if is_due && instruction.defs > 0 {
            let is_pure =
                instruction.opcode.starts_with("G_") || ["COPY", "IMPLICIT_DEF"].contains(&&*instruction.opcode);
            let meaning = program.model.opcode(instruction).filter(|_| is_pure).map(|opcode| &opcode.meaning);
            let ran = meaning.map(|run| run(&mut Step::new(program, objects, self, (block, instruction), false)));
            if !matches!(ran, Some(Ok(()))) {
                return if is_reached {
                    self.spread_blindly()
                };
            }
        }
        self.keep_results();
    }

    /// Gives a phi free bits from the lowest place in each lane where an operand has one. Says whether it has gained any.
    fn join(&mut self, phi: &Instruction, is_patient: bool) -> Option<bool> {
        let result = virtual_results(phi).next()?;
        let width = self.program.slot_width(result).ok()?;
        let each = self.program.function.vreg(result).ty.map_or(width, |ty| ty.element().bits()).min(width);
        let held = |register| self.values.get(&register).copied().filter(|value| value.width() == width);
        let sure = |value: Term<'a>, lane: u32| {
            let is_sure = |&bits: &u32| bits <= each && !value.extract(lane * each, bits).has_choice();
            [each, 64, 32, 16, 8, 1].into_iter().find(is_sure).filter(|&bits| is_patient || bits == each).unwrap_or(0)
        };
        let least = |lane| virtual_sources(phi).filter_map(held).map(|value| sure(value, lane)).min().unwrap_or(each);
        let old = |lane| held(result).map_or(each, |value| sure(value, lane));
        let has_gained = (0..width / each).any(|lane| least(lane) < old(lane));
        let lanes = (0..width / each)
            .map(|lane| least(lane).min(old(lane)))
            .flat_map(|sure| [(sure > 0).then(|| self.terms.var(sure)), (sure < each).then(|| self.free(each - sure))]);
        let joined = has_gained.then(|| self.terms.concat(lanes.flatten()));
        self.values.extend(joined.map(|value| (result, value)));
        let poison = virtual_sources(phi).find_map(|it| self.poison.get(&it).copied()).filter(|it| it.width() == width);
        let is_new = poison.is_some_and(|poison| self.poison.insert(result, poison).is_none());
        Some(has_gained || is_new)
    }
}

impl<'a> WaveAccess<'a> for Sketch<'_, 'a> {}

impl<'a> Machine<'a> for Sketch<'_, 'a> {
    fn slot(&mut self, register: VReg) -> Option<Slot<'a>> {
        let width = self.program.slot_width(register).ok()?;
        let held = self.values.get(&register).or(self.constants.get(&register));
        let mut bits = held.copied().unwrap_or_else(|| self.terms.var(width));
        for undef in self.found.undef.get(&register).cloned().unwrap_or_default() {
            bits = bits.insert(undef.start, self.new_undef(undef.len() as u32));
        }
        Some(Value { bits, poison: self.poison.get(&register).copied().unwrap_or(bits.like(0)) }.into())
    }

    fn set_slot(&mut self, register: VReg, Slot { value, origin }: Slot<'a>) {
        let value = if origin == Origin::Undef { self.new_undef(value.width()).into() } else { value };
        self.results.push((register, value));
    }

    fn unit(&mut self, unit: Unit) -> Value<'a> {
        self.terms.var(self.program.model.units[unit].width).into()
    }

    fn set_unit(&mut self, _: Unit, _: Value<'a>) {}

    fn clobber(&mut self, _: Vec<u32>, _: bool) {}

    fn choose(&mut self, width: u32, _: Option<Term<'a>>) -> Term<'a> {
        if self.instruction.opcode == "G_SHUFFLE_VECTOR" { self.new_undef(width) } else { self.terms.var(width) }
    }

    fn choose_padding(&mut self, width: u32, _: Term<'a>) -> Term<'a> {
        let is_undef = ["G_ANYEXT", "G_LOAD"].contains(&self.instruction.opcode.as_str());
        if is_undef { self.new_undef(width) } else { self.free(width) }
    }

    fn undefined_if(&mut self, _: Term<'a>, _: &'static str) -> Result<()> {
        Ok(())
    }

    fn flag_fails_if(&mut self, _: Flags, condition: Term<'a>) {
        if condition.has_choice() {
            let known = self.found.false_flags.entry(self.instruction.line);
            if let FlagTests::Only(tests) = known.or_insert(FlagTests::Only(BTreeSet::new())) {
                tests.insert(self.tests);
            }
        }
        self.tests += 1;
    }

    fn access(&mut self, _: Access<'a>) -> Result<()> {
        Ok(())
    }

    fn read(&mut self, _: Term<'a>, bytes: u32) -> Result<Value<'a>> {
        Ok(self.terms.var(8 * bytes).into())
    }

    fn write(&mut self, _: Term<'a>, _: Value<'a>) -> Result<()> {
        Ok(())
    }

    fn write_range(&mut self, _: Term<'a>, _: Term<'a>, _: Contents<'a>) -> Result<()> {
        Ok(())
    }

    fn event(&mut self, event: Event<'a>) -> Result<Vec<Term<'a>>> {
        Ok(event.results.iter().map(|&width| self.terms.var(width)).collect())
    }

    fn complete_update(&mut self, _: Term<'a>, _: Value<'a>, _: Term<'a>, _: Strength, _: bool) -> Result<Term<'a>> {
        Ok(self.terms.var(1))
    }
}

/// Whether one value of a register may be read more than once.
pub fn is_read_again(program: &Program, register: VReg, users: &[&Instruction]) -> bool {
    let home = program.definitions[register.0 as usize].map(|(block, _)| &program.function.block(block).instructions);
    let is_far = |user: &&Instruction| home.is_none_or(|home| home.element_offset(user).is_none()) && !is_phi(user);
    users.len() > 1 || program.has_loops() && users.iter().any(is_far)
}

impl FreeBits {
    /// Of one side of a pair.
    pub fn of<'a>(program: &Program<'a>, [before, after]: [&Program<'a>; 2]) -> FreeBits {
        let is_source = |found: &Instruction| makes_free_bits(found) || reads_less(program, found);
        if !program.has_generic_opcodes || !program.function.instructions().any(is_source) {
            return FreeBits::default();
        }
        // A run leaves notes with its program, and these operands are no real run's.
        let (terms, notes) = (Terms::default(), program.breaches.take());
        let objects = Objects::new(&terms, before, after, false);
        let (values, loose_units, has_loose_stack, constants, poison, undef, results, found) = Default::default();
        let mut sketch = Sketch {
            program,
            terms: &terms,
            instruction: program.end,
            values,
            loose_units,
            has_loose_stack,
            constants,
            poison,
            undef,
            results,
            tests: 0,
            found,
        };
        let blocks = blocks_of(&program.schedule);
        for round in 0.. {
            for &block in &blocks {
                program.phis(block).for_each(|phi| _ = sketch.join(phi, round < PATIENT_ROUNDS));
                program.function.block(block).instructions.iter().for_each(|it| sketch.run(&objects, block, it));
            }
            let phis = blocks.iter().flat_map(|&block| program.phis(block));
            if phis.filter(|phi| sketch.join(phi, round < PATIENT_ROUNDS) == Some(true)).count() == 0 {
                break;
            }
        }
        program.breaches.replace(notes);
        let (mut found, users) = (sketch.found, program.users());
        found.undef.retain(|&register, undef| {
            !undef.is_empty() && program.wave.is_none() && is_read_again(program, register, &users[register.0 as usize])
        });
        found
    }
}
