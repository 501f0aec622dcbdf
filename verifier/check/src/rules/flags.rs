//! Flags that are not executed, and that later passes act on all the same.
//!
//! Such a flag is a licence for one value, whatever opcode computes it. The output may give it to a value that had it.
//! A value that is new may take the flags of those that it is made from, that it helps to make, or that it replaces,
//! but no liberty that the arithmetic which it replaces lacks.

use mirtv_ir::{Flags, Instruction, Name, Reg, RegFlags, RegOperand, VReg};
use mirtv_machine::free_bits::MAKE_POISON;
use mirtv_machine::{Breach, Program, is_def, is_phi, register_operands, source_block};
use mirtv_term::Term;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::simulation::Outcome;

/// They allow other results, and so can never be inferred.
const LIBERTIES: Flags = Flags::NSZ.union(Flags::ARCP).union(Flags::CONTRACT).union(Flags::AFN).union(Flags::REASSOC);
/// Passes read these on any opcode, and the other flags that make poison only on generic ones.
const FACTS: Flags = Flags::NSW.union(Flags::NNAN).union(Flags::NINF);

/// Copies in unreachable blocks may go round in a circle.
const LONGEST_CHAIN: usize = 16;

const FLOAT_ARITHMETIC: [&str; 7] = ["G_FADD", "G_FSUB", "G_FMUL", "G_FDIV", "G_FMA", "G_FSQRT", "G_FPOW"];

/// They pass a value on, and selection gives them the flags of the operation that they serve.
const MOVES: [&str; 5] = ["COPY", "EXTRACT_SUBREG", "INSERT_SUBREG", "REG_SEQUENCE", "SUBREG_TO_REG"];

/// The values that one side's run has computed, each with the line of its instruction.
type Values<'v, 'a> = &'v [(u32, Term<'a>)];

fn unchecked(program: &Program, instruction: &Instruction) -> Flags {
    let executed = || program.executed_flags.borrow().get(&instruction.line).copied().unwrap_or_default();
    match believed(program, instruction) {
        flags if flags.is_empty() => flags,
        flags if instruction.opcode.starts_with("G_") => flags & (LIBERTIES | (MAKE_POISON - executed())),
        flags => flags & (LIBERTIES | FACTS),
    }
}

/// What a new value may take from the values of the input that it serves or replaces.
#[derive(Clone, Copy, Default, PartialEq)]
struct Estate {
    given: Flags,
    denied: Flags,
    /// What one of the values that it serves does not claim of floats.
    unclaimed: Flags,
}

impl Estate {
    fn of(program: &Program, old: &Instruction) -> Estate {
        let is_arithmetic = FLOAT_ARITHMETIC.contains(&old.opcode.as_str());
        let denied = if is_arithmetic { LIBERTIES - old.flags } else { Flags::empty() };
        Estate { given: believed(program, old), denied, unclaimed: Flags::empty() }
    }

    fn with(self, other: Estate) -> Estate {
        Estate {
            given: self.given | other.given,
            denied: self.denied | other.denied,
            unclaimed: self.unclaimed | other.unclaimed,
        }
    }
}

fn is_move(instruction: &Instruction) -> bool {
    MOVES.contains(&instruction.opcode.as_str())
}

/// The instruction's flags, less those that mean nothing on its opcode.
fn believed(program: &Program, instruction: &Instruction) -> Flags {
    instruction.flags - program.model.isa.idle_flags(instruction)
}

/// The instructions that define the virtual registers which `user` reads.
fn sources<'a>(program: &Program<'a>, user: &'a Instruction) -> impl Iterator<Item = &'a Instruction> {
    register_operands(user).filter(|operand| !is_def(operand)).filter_map(|operand| match operand.reg {
        Reg::Virtual(register) => program.definition(register),
        _ => None,
    })
}

fn result(maker: &Instruction) -> Option<VReg> {
    register_operands(maker).find_map(|operand| match operand.reg {
        Reg::Virtual(register) if is_def(operand) => Some(register),
        _ => None,
    })
}

/// A flag of a generic instruction speaks of lanes of this size.
fn lane_bits(program: &Program, maker: &Instruction) -> Option<u32> {
    let ty = program.function.vreg(result(maker)?).ty.filter(|_| maker.opcode.starts_with("G_"))?;
    Some(ty.element().bits())
}

fn name<'a>(program: &Program<'a>, maker: &Instruction) -> Option<&'a Name> {
    result(maker).map(|register| &program.function.vreg(register).name)
}

/// The block of LLVM IR that it comes from.
fn place<'a>(program: &Program<'a>, maker: &Instruction) -> Option<&'a str> {
    let (block, _) = program.definitions[result(maker)?.0 as usize]?;
    source_block(program.function.block(block))
}

/// How many operands read its results, or copies of them.
fn users(program: &Program, maker: &Instruction) -> usize {
    let is_maker = |source: &Instruction| {
        let chain = std::iter::successors(Some(source), |copy| sources(program, copy).next().filter(|_| is_move(copy)));
        chain.take(LONGEST_CHAIN).any(|link| std::ptr::eq(link, maker))
    };
    let readers = program.function.instructions().filter(|user| !is_move(user) || result(user).is_none());
    readers.flat_map(|user| sources(program, user)).filter(|source| is_maker(source)).count()
}

/// Whether it has an effect or a result that [`sources`] cannot lead back to.
fn is_end(program: &Program, instruction: &Instruction) -> bool {
    let mut results = register_operands(instruction).filter(|it| is_def(it) && !it.flags.contains(RegFlags::DEAD));
    let is_lost = |result: &RegOperand| !matches!(result.reg, Reg::Virtual(it) if program.definition(it).is_some());
    instruction.defs == 0 || results.any(is_lost)
}

/// The lines whose poison a `G_FREEZE` stops. Selection drops that, so `nsw` would let the uses of such a value
/// disagree. Those of a comparison's result cannot.
fn frozen(program: &Program) -> FxHashSet<u32> {
    let mut work: Vec<_> = program.function.instructions().filter(|found| found.opcode == "G_FREEZE").collect();
    let mut lines = FxHashSet::default();
    while let Some(user) = work.pop() {
        let passes_on = |source: &&Instruction| !source.opcode.ends_with("CMP") && source.memory.is_empty();
        work.extend(sources(program, user).filter(passes_on).filter(|source| lines.insert(source.line)));
    }
    lines
}

/// Each value with its instruction. One that writes part of a register has computed only that part.
fn results<'a>(program: &Program<'a>, values: Values<'_, 'a>) -> impl Iterator<Item = (&'a Instruction, Term<'a>)> {
    let by_line: FxHashMap<_, _> = program.function.instructions().map(|found| (found.line, found)).collect();
    let written_part = |instruction: &Instruction, value: Term<'a>| {
        let result = register_operands(instruction).next().filter(|first| is_def(first))?;
        let Reg::Virtual(register) = result.reg else {
            let [part] = program.physical(instruction).next()?.2.parts[..] else { return None };
            let unit = &program.model.units[part.unit.filter(|_| program.wave.is_none())?];
            let is_shared = !unit.partial_writes_clear && unit.width == value.width();
            return is_shared.then(|| value.extract(part.low, part.width));
        };
        let class = program.function.vreg(register).class.as_deref();
        let (low, width) = program.model.isa.sub_register(result.sub.as_ref()?, class)?;
        (low + width <= value.width()).then(|| value.extract(low, width))
    };
    let wholes = values.iter().filter_map(move |&(line, value)| {
        let instruction = *by_line.get(&line)?;
        Some((instruction, written_part(instruction, value).unwrap_or(value)))
    });
    // A wave's physical registers are written a word at a time.
    wholes.flat_map(move |(instruction, value)| {
        let has_words = program.wave.is_some() && !program.has_generic_opcodes && value.width() == 64;
        [value]
            .into_iter()
            .chain(has_words.then(|| value.lanes(32)).into_iter().flatten())
            .map(move |it| (instruction, it))
    })
}

/// A value is the same in a virtual register and in the low part of a wider physical one.
fn without_padding(value: Term<'_>) -> Term<'_> {
    let half = value.width() / 2;
    if half >= 8 && value.width().is_power_of_two() && value.extract(half, half).is_zero() {
        without_padding(value.trunc(half))
    } else {
        value
    }
}

/// Which instructions of the two sides compute the same value.
struct Matches<'p, 'a> {
    before: &'p Program<'a>,
    after: &'p Program<'a>,
    /// By the line of an instruction of the output, those of the input.
    makers: FxHashMap<u32, Vec<&'a Instruction>>,
    /// The lines of the input whose values the output has.
    surviving: FxHashSet<u32>,
    /// By side and line, the exact values of the sums that have `nsw`.
    sums: [FxHashMap<u32, Vec<Term<'a>>>; 2],
    /// As [`frozen`] gives them, of the input.
    frozen: FxHashSet<u32>,
    /// The same, of the output.
    still_frozen: FxHashSet<u32>,
}

impl<'p, 'a> Matches<'p, 'a> {
    fn new(outcome: &Outcome<'a>, [before, after]: &'p [Program<'a>; 2]) -> Self {
        let [old, new] = &outcome.values;
        let mut by_value = FxHashMap::<Term, Vec<&Instruction>>::default();
        let is_telling = |(maker, value): &(&Instruction, Term)| !value.is_const() || maker.flags.contains(Flags::NSW);
        for (maker, value) in results(before, old).filter(is_telling) {
            by_value.entry(without_padding(value)).or_default().push(maker);
        }
        let mut makers = FxHashMap::<u32, Vec<&Instruction>>::default();
        for (instruction, value) in results(after, new) {
            makers
                .entry(instruction.line)
                .or_default()
                .extend(by_value.get(&without_padding(value)).into_iter().flatten());
        }
        let surviving = makers.values().flatten().map(|maker| maker.line).collect();
        let sums = outcome.sums.each_ref().map(|noted| {
            let mut by_line = FxHashMap::<_, Vec<_>>::default();
            noted.iter().for_each(|&(line, sum)| by_line.entry(line).or_default().push(sum));
            by_line
        });
        Matches { before, after, makers, surviving, sums, frozen: frozen(before), still_frozen: frozen(after) }
    }

    fn makers(&self, instruction: &Instruction) -> &[&'a Instruction] {
        self.makers.get(&instruction.line).map_or(&[], Vec::as_slice)
    }

    /// Whether two sums have one result and other operands, so that one may overflow where the other does not.
    fn is_other_sum(&self, maker: &Instruction, instruction: &Instruction) -> bool {
        let sums = self.sums[0].get(&maker.line).zip(self.sums[1].get(&instruction.line));
        sums.is_some_and(|(old, new)| !new.iter().any(|sum| old.contains(sum)))
    }

    /// The flags that the input gives to the value of one of the output's instructions. Where several compute it with
    /// different flags, only those count that all have, or that the instruction's own forerunner has.
    fn had(&self, instruction: &Instruction) -> Flags {
        let (makers, isa) = (self.makers(instruction), &self.before.model.isa);
        let dormant = isa.dormant_flags(self.after, instruction);
        // A flag that no pass could act on may have been merged in.
        let flags = |maker: &&Instruction| {
            let is_void = self.is_other_sum(maker, instruction) || self.frozen.contains(&maker.line);
            let void = if is_void { Flags::NSW } else { Flags::empty() };
            let is_thawed = self.frozen.contains(&maker.line) && !self.still_frozen.contains(&instruction.line);
            let void = if is_thawed && instruction.opcode.starts_with("G_") { MAKE_POISON } else { void };
            let lanes = lane_bits(self.before, maker).zip(lane_bits(self.after, instruction));
            let void = if lanes.is_some_and(|(ours, theirs)| ours != theirs) { MAKE_POISON } else { void };
            believed(self.before, maker) - ((isa.dormant_flags(self.before, maker) | void) - dormant)
        };
        let any = makers.iter().map(flags).collect::<Flags>();
        if result(instruction).is_none() || makers.iter().all(|maker| flags(maker) == any) {
            return any;
        }
        let is_maker = |source: &Instruction| makers.iter().any(|maker| std::ptr::eq(*maker, source));
        let passes_on = |maker: &Instruction| sources(self.before, maker).any(is_maker) || is_phi(maker);
        let common = |is_meant: &dyn Fn(&Instruction) -> bool| {
            let meant = makers.iter().filter(|maker| is_meant(maker));
            meant.map(flags).reduce(|all, own| all & own).unwrap_or_default()
        };
        let is_original = |maker: &Instruction| {
            let fetches = is_move(maker) || !maker.memory.is_empty();
            !passes_on(maker) && (!fetches || std::ptr::eq(maker, makers[0]))
        };
        let is_namesake = |maker: &Instruction| name(self.before, maker) == name(self.after, instruction);
        let has_namesake = !self.before.is_translation && makers.iter().any(|maker| is_namesake(maker));
        let is_forerunner = |maker: &Instruction| match has_namesake {
            true => is_namesake(maker),
            false => is_original(maker) && place(self.before, maker) == place(self.after, instruction),
        };
        let own = common(&is_forerunner);
        let is_kept = |maker: &Instruction| {
            self.after.function.instructions().any(|found| name(self.after, found) == name(self.before, maker))
        };
        let merged =
            makers.iter().filter(|maker| flags(maker).contains(own) && (is_forerunner(maker) || !is_kept(maker)));
        let has_no_other_users =
            || users(self.after, instruction) <= merged.map(|maker| users(self.before, maker)).sum();
        let shared = common(&is_original) | any & dormant;
        if shared.contains(own) || self.before.is_translation || has_no_other_users() { shared | own } else { shared }
    }

    fn is_new(&self, instruction: &Instruction) -> bool {
        is_move(instruction) || self.makers(instruction).iter().all(|maker| is_move(maker))
    }

    fn is_gone(&self, old: &Instruction) -> bool {
        !self.surviving.contains(&old.line)
    }

    /// The fast-math flags of what has been fused into one of the `makers`, as a product is into a sum.
    fn fused_into(&self, makers: &[&'a Instruction]) -> Flags {
        let fused = makers.iter().flat_map(|maker| sources(self.before, maker)).filter(|it| self.is_gone(it));
        let denied: Flags = makers.iter().map(|maker| Estate::of(self.before, maker).denied).collect();
        fused.map(|source| source.flags).collect::<Flags>() - Flags::NSW - denied
    }

    /// By line, what each of the input's instructions leaves, with all that is gone and helped to make its value.
    fn estates(&self) -> FxHashMap<u32, Estate> {
        let mut estates = FxHashMap::<u32, Estate>::default();
        for old in self.before.function.instructions() {
            let gone = sources(self.before, old).filter(|source| self.is_gone(source));
            let of_source = |source: &Instruction| {
                estates.get(&source.line).copied().unwrap_or_else(|| Estate::of(self.before, source))
            };
            let estate = gone.map(of_source).fold(Estate::of(self.before, old), Estate::with);
            estates.insert(old.line, estate);
        }
        estates
    }

    /// By line, what each new value inherits from the old ones that it helps to make. Where it is not known which those
    /// are, as in a store or a physical register, any that is gone and serves no other may be meant.
    fn served(&self) -> FxHashMap<u32, Estate> {
        let estates = self.estates();
        let ends = self.before.function.instructions().filter(|old| self.is_gone(old) && is_end(self.before, old));
        let loose = Estate { given: ends.map(|old| estates[&old.line].given).collect(), ..Estate::default() };
        let left = |root: &Instruction| match self.makers(root) {
            [] if is_end(self.after, root) => loose,
            makers => makers.iter().map(|maker| estates[&maker.line]).fold(Estate::default(), Estate::with),
        };
        let own = |root: &Instruction| match left(root) {
            estate if self.is_new(root) && !is_end(self.after, root) => estate,
            estate => Estate { unclaimed: (Flags::NNAN | Flags::NINF) - estate.given, ..estate },
        };
        let mut work: Vec<_> = self.after.function.instructions().map(|root| (root, own(root))).collect();
        let mut served: FxHashMap<_, _> = work.iter().map(|(root, estate)| (root.line, *estate)).collect();
        while let Some((user, estate)) = work.pop() {
            for source in sources(self.after, user).filter(|source| self.is_new(source)) {
                let known = served.entry(source.line).or_default();
                if known.with(estate) != *known {
                    *known = known.with(estate);
                    work.push((source, estate));
                }
            }
        }
        served
    }
}

/// Where a run takes some flags to make no poison, the output's may only be those that the input has on the same values.
pub fn newly_false<'a>(outcome: &Outcome<'a>, after: &Program<'a>) -> Option<Breach> {
    let mut blur = outcome.dropped_tests[1].first().map(|_| outcome.blur_choices())?;
    let [old, new] = [0, 1].map(|side| {
        let mut results = FxHashMap::<_, Vec<_>>::default();
        outcome.values[side].iter().for_each(|&(line, value)| results.entry(line).or_default().push(value));
        let tests = outcome.dropped_tests[side].iter().filter(|(_, condition)| !condition.is_zero());
        let each =
            tests.flat_map(|&(line, test)| results.get(&line).into_iter().flatten().map(move |&it| (line, [test, it])));
        each.map(|(line, terms)| (line, terms.map(&mut blur))).collect::<Vec<_>>()
    });
    let old: FxHashSet<_> = old.into_iter().map(|(_, terms)| terms).collect();
    let (line, _) = new.into_iter().find(|(_, terms)| !old.contains(terms))?;
    Some(Breach { line, ..Breach::doubt(after.end, "a flag may be false where the input's false ones are not") })
}

/// Each instruction of the output that has gained such a flag. Two values are taken to be the same if they are one term.
pub fn gained<'a>(outcome: &Outcome<'a>, programs: &[Program<'a>; 2]) -> Vec<Breach> {
    let [before, after] = programs;
    let implied = before.implied_flags();
    let wanted = |instruction: &Instruction| unchecked(after, instruction) - implied;
    if after.function.instructions().all(|instruction| wanted(instruction).is_empty()) {
        return Vec::new();
    }
    let matches = Matches::new(outcome, programs);
    let served = matches.served();
    let breach = |instruction: &'a Instruction| {
        let makers = matches.makers(instruction);
        let has_twin = makers.iter().any(|maker| maker.opcode == instruction.opcode);
        let inherited = if is_move(instruction) && after.has_generic_opcodes {
            Flags::empty()
        } else if matches.is_new(instruction) {
            let fed: Flags = sources(after, instruction).map(|source| matches.had(source)).collect();
            let fed = if is_move(instruction) { fed } else { fed & LIBERTIES };
            let Estate { given, denied, unclaimed } = served[&instruction.line];
            // A combiner trusts such a claim at every use of the value.
            let given = if instruction.opcode.starts_with("G_") { given - unclaimed } else { given };
            let inherited = (fed | given) - if is_move(instruction) { Flags::empty() } else { denied };
            // Selection spreads one operation's flags over its instructions. Later on, a new sum may well overflow.
            if before.has_generic_opcodes || is_move(instruction) { inherited } else { inherited - Flags::NSW }
        } else if has_twin {
            Flags::empty()
        } else {
            matches.fused_into(makers)
        };
        match wanted(instruction) - matches.had(instruction) - inherited {
            gained if gained.is_empty() => None,
            gained if has_twin && gained.intersects(LIBERTIES) => {
                Some(Breach::fault(instruction, "an instruction gains a fast-math flag"))
            }
            _ => Some(Breach::doubt(instruction, "an instruction gains a flag that later passes believe")),
        }
    };
    let has_run = |instruction: &&Instruction| matches.makers.contains_key(&instruction.line);
    after.function.instructions().filter(|it| !wanted(it).is_empty()).filter(has_run).filter_map(breach).collect()
}
