//! One instruction being executed: choices, flags and undefined behaviour. Operands, memory and control flow are in
//! the files beside this one.

use std::cell::Cell;

use mirtv_ir::{BlockId, Flags, Instruction, Name, Operand, Reg, RegFlags, RegOperand};
use mirtv_term::{Op, Term, Terms};
use smallvec::SmallVec;

use crate::{Machine, Objects, Program, Result, Strength, Unit, Value, has_mask, unsupported};

/// The generic opcodes that the floating-point environment bears on, and those among the patterns that it does not.
const MAY_ROUND_OR_RAISE: &str = "G_F* G_STRICT_* G_SITOFP G_UITOFP G_SITOF G_UITOF G_LROUND G_LLROUND G_INTRINSIC_TRUNC \
    G_INTRINSIC G_INTRINSIC_ROUND* G_INTRINSIC_L* G_INTRINSIC_FP* G_VECREDUCE_F* G_VECREDUCE_SEQ_*";
const ONLY_MOVE_BITS: &str = "G_FABS G_FNEG G_FCOPYSIGN G_FCONSTANT G_FREEZE G_FRAME_INDEX G_FENCE G_FSHL G_FSHR";

/// Where control goes after an instruction.
#[derive(Default)]
pub struct Flow<'a> {
    /// The first branch whose condition holds is taken.
    pub branches: SmallVec<[(Term<'a>, BlockId); 2]>,
    /// Whether the function is left.
    pub leaves: bool,
    /// The condition on which it is left, if the instruction is predicated.
    pub leaves_if: Option<Term<'a>>,
}

pub struct Step<'s, 'a> {
    pub terms: &'a Terms<'a>,
    pub program: &'s Program<'a>,
    pub instruction: &'a Instruction,
    /// The block that holds the instruction.
    pub block: BlockId,
    pub objects: &'s Objects<'a>,
    pub(super) machine: &'s mut dyn Machine<'a>,
    pub(super) flow: Flow<'a>,
    /// Whether anything that was read as plain bits is poison.
    pub(super) taint: Term<'a>,
    /// The units that the instruction has written, in whole or in part.
    pub(super) written: SmallVec<[Unit; 4]>,
    /// A bit for each of the first operands that has been looked at.
    pub(super) read: Cell<u64>,
    /// The same, for the target flags of symbols.
    pub(super) read_flags: Cell<u64>,
    pub(super) policy: Cell<Strength>,
    pub(super) trusts_alignment: bool,
    /// The meaning has lost the registers that a call does not keep.
    pub(super) has_clobbered: bool,
    /// It writes memory atomically, or as volatile.
    pub(super) is_ordered: bool,
    pub(super) is_atomic: bool,
    /// It has claimed some bytes, and it has made an event.
    pub(super) has_touched: bool,
    pub(super) has_event: bool,
    /// What it has read from each register that it marks `undef`.
    pub(super) disowned: SmallVec<[(&'a Name, Term<'a>); 1]>,
    /// What it has read from each operand whose bits every use chooses afresh.
    pub(super) chosen: SmallVec<[(usize, Value<'a>); 1]>,
    honours_flags: bool,
    /// How many conditions of its flags have been tested.
    flag_tests: u32,
}

impl<'s, 'a> Step<'s, 'a> {
    pub fn new(
        program: &'s Program<'a>,
        objects: &'s Objects<'a>,
        machine: &'s mut dyn Machine<'a>,
        (block, instruction): (BlockId, &'a Instruction),
        ignore_output_flags: bool,
    ) -> Self {
        let honours_flags = !ignore_output_flags || program.side == super::Side::Before;
        let terms = objects.terms();
        let (flow, taint) = (Flow::default(), terms.truth(false));
        Step {
            terms,
            program,
            instruction,
            block,
            objects,
            machine,
            flow,
            taint,
            written: SmallVec::new(),
            read: Cell::new(0),
            read_flags: Cell::new(0),
            policy: Cell::default(),
            trusts_alignment: true,
            has_clobbered: false,
            is_ordered: false,
            is_atomic: false,
            has_touched: false,
            has_event: false,
            disowned: SmallVec::new(),
            chosen: SmallVec::new(),
            honours_flags,
            flag_tests: 0,
        }
    }

    /// Executes the instruction.
    pub fn run(mut self) -> Result<Flow<'a>> {
        let model = self.program.model;
        self.show_marks_of_call()?;
        let special = model.table.special_formats.filter(|_| self.program.has_special_formats);
        if (self.program.placement.layout.is_some() || !self.program.unsaved.is_empty())
            && model.is_return(self.instruction)
        {
            self.unwind_frame()?;
        }
        let stack_pointer = self.watched_stack_pointer();
        match model.opcode(self.instruction) {
            Some(_) if special.map_or(Ok(false), |run| run(&mut self))? => {}
            Some(opcode) if !self.instruction.operands.iter().any(is_spelt_out) && !self.is_strict() => {
                self.run_meaning(&*opcode.meaning)?;
                self.refuse_unread()?;
                self.doubt_unused_memory_operands();
                self.lose_virtual()?;
                self.lose_undeclared();
            }
            _ => self.opaque()?,
        }
        if has_mask(self.instruction) && !self.is_call() {
            return unsupported("a register mask on what is no call");
        }
        self.lose_unwritten();
        self.lose_killed_halves();
        if !self.flow.branches.is_empty() && self.program.expects_prologue() {
            self.program.branches.borrow_mut().insert(self.instruction.line);
        }
        stack_pointer.map_or(Ok(()), |old| self.show_stack_move(old))?;
        Ok(self.flow)
    }

    /// Gives the instruction the meaning of another opcode that has the same operands.
    pub fn run_as(&mut self, opcode: &str) -> Result<()> {
        match self.program.model.table.get(opcode) {
            Some(other) => (other.meaning)(self),
            None => self.opaque(),
        }
    }

    pub(crate) fn is_call(&self) -> bool {
        self.has_clobbered || self.flow.leaves || self.flow.leaves_if.is_some()
    }

    /// Whether it reads a floating-point environment that need not be the default one.
    fn is_strict(&self) -> bool {
        let controls = self.program.model.isa.float_controls(self.program);
        let is_among = |list: &str| list.split_whitespace().any(|it| mirtv_ir::fits(it, &self.instruction.opcode));
        let names_control = || self.program.physical(self.instruction).any(|it| controls.contains(&it.1.as_str()));
        self.program.is_strict
            && !controls.is_empty()
            && !has_mask(self.instruction)
            && (names_control()
                || self.program.model.isa.may_raise(self.instruction)
                || is_among(MAY_ROUND_OR_RAISE) && !is_among(ONLY_MOVE_BITS))
    }

    /// Says that the operands from `first` on have no bearing on what the instruction does.
    pub fn ignore_operands_from(&self, first: usize) {
        for read in [&self.read, &self.read_flags] {
            read.set(read.get() | u64::MAX << first.min(63));
        }
    }

    /// Passes take an instruction that has memory operands to do no more than those say.
    fn doubt_unused_memory_operands(&self) {
        let is_unchecked = self.has_event && !self.has_touched && !self.instruction.memory.is_empty();
        if is_unchecked && !self.is_call() && self.program.wave.is_none() {
            let rule = "an effect has memory operands that describe no access of its own";
            self.program.note(crate::Breach::doubt(self.instruction, rule).about(""));
        }
    }

    /// A meaning is written for the plain form of whatever it does not look at, which is a zero, no register or no flag.
    fn refuse_unread(&self) -> Result<()> {
        let says_something = |operand: &Operand| match operand {
            Operand::Reg(operand) => operand.reg != Reg::None && !operand.flags.contains(RegFlags::IMPLICIT),
            Operand::Imm(0) | Operand::Intrinsic(_) | Operand::RegMask(_) | Operand::CustomRegMask(_) => false,
            _ => true,
        };
        let has_flags = |operand: &Operand| matches!(operand, Operand::Symbol(it) if !it.target_flags.is_empty());
        let is_overlooked = |&(operand, index): &(&Operand, u32)| {
            self.read.get() >> index & 1 == 0 && says_something(operand)
                || self.read_flags.get() >> index & 1 == 0 && has_flags(operand)
        };
        match self.instruction.operands.iter().zip(0..u64::BITS).find(is_overlooked) {
            Some((_, index)) => unsupported(format!("operand {index} of {}", crate::name_of(self.instruction))),
            None => Ok(()),
        }
    }

    /// Does all that `body` does only if `condition`, a test on operands read as plain bits, holds.
    pub fn when(&mut self, condition: Term<'a>, body: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if condition.is_ones() {
            return body(self);
        }
        // A result that is tied to an operand is that operand if the instruction does not run.
        for (index, operand) in self.instruction.operands.iter().enumerate() {
            if let Operand::Reg(RegOperand { reg: Reg::Virtual(_), tied_def: Some(result), flags, .. }) = operand
                && flags.contains(RegFlags::IMPLICIT)
            {
                let kept = self.value(index)?;
                self.define_value(*result as usize, kept)?;
            }
        }
        self.undefined_if(self.taint, "a branch on poison")?;
        self.lose_unread_results();
        if !self.machine.begin_conditional(condition)? {
            // Nothing shows what it is.
            self.has_clobbered = true;
        } else {
            body(self)?;
            self.machine.end_conditional(self.flow.leaves);
            self.flow.branches.iter_mut().for_each(|branch| branch.0 = branch.0 & condition);
            self.flow.leaves_if = std::mem::take(&mut self.flow.leaves).then_some(condition);
        }
        Ok(())
    }

    /// An unspecified value, fixed from now on.
    pub fn choose(&mut self, width: u32) -> Term<'a> {
        self.machine.choose(width, None)
    }

    /// As [`Step::choose`]. Any term that is the same on both sides will do as `key`, and helps proofs to pair the
    /// two sides' choices.
    pub fn choose_about(&mut self, key: Term<'a>, width: u32) -> Term<'a> {
        self.machine.choose(width, Some(key))
    }

    /// For an instruction that settles what [`Step::choose_about`] leaves open on the other side.
    pub fn settle(&mut self, key: Term<'a>, value: Term<'a>) {
        self.machine.offer(key, value);
    }

    /// `bits` with unspecified bits above them.
    pub fn any_extend(&mut self, bits: Term<'a>, width: u32) -> Term<'a> {
        if width <= bits.width() {
            bits.trunc(width)
        } else {
            bits.concat(self.machine.choose_padding(width - bits.width(), bits))
        }
    }

    /// The result of a generic float operation: `result`, or if that is a NaN, any that LLVM allows.
    /// `operands` are in the result's format (see [`Term::nan_in_format`]).
    pub fn any_nan(&mut self, result: Term<'a>, operands: &[Term<'a>]) -> Term<'a> {
        let Some((key, negated)) = nan_key(result, operands) else { return result.with_nan(result, operands) };
        let wish = self.choose_about(key, result.width());
        result.with_nan(if negated { wish.fneg() } else { wish }, operands)
    }

    /// The result of a machine's float operation: `result`, or if that is a NaN, `nan`. That must be a NaN that
    /// [`Term::with_nan`] allows for `operands`, as it is on every target here.
    pub fn exact_nan(&mut self, result: Term<'a>, nan: Term<'a>, operands: &[Term<'a>]) -> Term<'a> {
        if let Some((key, negated)) = nan_key(result, operands) {
            self.settle(key, if negated { nan.fneg() } else { nan });
        }
        result.with_nan(nan, operands)
    }

    pub fn undefined_if(&mut self, condition: Term<'a>, why: &'static str) -> Result<()> {
        if condition.is_zero() { Ok(()) } else { self.machine.undefined_if(condition, why) }
    }

    pub fn has_flag(&self, flag: Flags) -> bool {
        self.instruction.flags.intersects(flag)
    }

    /// The poison that a flag makes: `broken` if the instruction has the flag, and otherwise false.
    pub fn flag_poison(&mut self, flag: Flags, broken: impl FnOnce() -> Term<'a>) -> Term<'a> {
        if !self.has_flag(flag) {
            return self.terms.truth(false);
        }
        *self.program.executed_flags.borrow_mut().entry(self.instruction.line).or_default() |= flag;
        self.flag_tests += 1;
        let is_dropped =
            self.program.unflagged.get(&self.instruction.line).is_some_and(|it| it.contains(self.flag_tests - 1));
        if !self.honours_flags {
            return self.terms.truth(false);
        } else if is_dropped {
            self.machine.note_dropped_test(broken());
            return self.terms.truth(false);
        }
        let broken = broken();
        self.machine.flag_fails_if(self.instruction.flags & flag, broken);
        broken
    }

    /// Says what the instruction's `nsw`, if it has that, is a promise about.
    pub fn note_sum(&mut self, [a, b]: [Term<'a>; 2], subtracts: bool) {
        if self.instruction.flags.contains(Flags::NSW) {
            let [a, b] = [a, b].map(|operand| operand.sext(operand.width() + 1));
            self.machine.note_exact_sum(if subtracts { a - b } else { a + b });
        }
    }

    /// Says that this instruction may have behaviours that its model lacks, so that a difference that involves it is
    /// `unknown` and not a refutation.
    pub fn approximate(&mut self, why: &'static str) {
        self.machine.approximate(why);
    }
}

/// A term that stands for the choice of NaN whatever the signs are, and whether the result is its negation.
fn nan_key<'a>(result: Term<'a>, operands: &[Term<'a>]) -> Option<(Term<'a>, bool)> {
    let picked = result.with_nan(result.terms().apply("nan", result.width(), &[]), operands);
    let (node, negated) = if picked.op() == Op::Xor { (picked.arg(0), true) } else { (picked, false) };
    (node.op() == Op::PickNan).then(|| (node.arg(0), negated))
}

/// An immediate that llc prints by its fields, which does not give all its bits.
fn is_spelt_out(operand: &mirtv_ir::Operand) -> bool {
    matches!(operand, mirtv_ir::Operand::Other(text) if text.starts_with('.'))
}
