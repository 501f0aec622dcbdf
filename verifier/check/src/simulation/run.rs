//! Running one instruction of one side.

use mirtv_ir::{BlockId, Instruction, Operand, Reg};
use mirtv_machine::{
    Fault, Located, Machine, Origin, Program, Result, Side, Slot, Step, Unit, Value, WaveAccess, is_marker, is_phi,
    name_of, register_operands, unsupported, virtual_register,
};
use mirtv_solver::Work;
use mirtv_term::Term;

use super::state::peel;
use super::{Fork, Guide, Location, Pc, Simulation, State, Thread};
use crate::claims::{Claim, Subject};
use crate::memory::Memory;
use crate::prove::{Path, Point};

/// Beyond this many terms, about half a gigabyte, a function is given up on.
const MOST_TERMS: u32 = 3_000_000;

/// Stops an instruction that would make an event only on some runs.
pub(super) const UNDECIDED: Fault = Fault::Stuck("a predicate is not decided");

/// What a predicated instruction leaves if it does not run.
pub(super) struct Skipped<'a> {
    pub condition: Term<'a>,
    pub path: Path,
    pub cells: Vec<(Location, Option<Slot<'a>>)>,
    pub memory: Memory<'a>,
}

/// The machine that one instruction runs on.
pub(super) struct Run<'r, 'p, 's, 'a> {
    pub simulation: &'r mut Simulation<'p, 's, 'a>,
    pub state: &'r mut State<'a>,
    pub guide: &'r mut dyn Guide<'a>,
    pub side: Side,
    pub program: &'p Program<'a>,
    pub instruction: &'a Instruction,
    pub skipped: Option<Skipped<'a>>,
    pub undecided: Option<Term<'a>>,
    /// What the instruction's latest event leaves in the registers that it does not keep.
    pub arrivals: Option<std::rc::Rc<super::events::Happening<'a>>>,
    /// The memory that its latest access reads, if that is not the current one.
    pub source: Option<Memory<'a>>,
    /// The latest addresses that the search has replaced, each with its replacement.
    pub redirected: [Option<[Term<'a>; 2]>; 2],
    /// While the header of a waterfall loop is run: each value that was read from the first lane, as a variable for
    /// it and this lane's own.
    pub first_reads: Option<Vec<(Term<'a>, Term<'a>)>>,
    /// Where `exec` is a register: the instruction runs only if this lane is active, or else whether it is or not.
    pub outside: Option<super::wave::Outside<'a>>,
    pub has_every_lane: bool,
    /// Why the instruction that has just run ends the proof.
    pub stuck: Option<&'static str>,
}

impl<'p, 's, 'a> Simulation<'p, 's, 'a> {
    /// Runs `work` on a side's machine. A state in which that fails can only be closed.
    fn run(
        &mut self,
        state: &mut State<'a>,
        side: Side,
        guide: &mut dyn Guide<'a>,
        work: impl FnOnce(&mut Run<'_, 'p, 's, 'a>) -> Result<()>,
    ) -> std::result::Result<(), Located> {
        let (program, known) = (&self.programs[side as usize], self.terms().count());
        let instruction = state.thread(side).instruction(program).unwrap_or(program.end);
        let (skipped, undecided, arrivals, source, redirected, first_reads, stuck) = Default::default();
        let mut run = Run {
            simulation: self,
            state,
            guide,
            side,
            program,
            instruction,
            skipped,
            undecided,
            arrivals,
            source,
            redirected,
            first_reads,
            outside: None,
            has_every_lane: false,
            stuck,
        };
        let result = match () {
            () if run.state.is_broken || run.state.is_scratch && side == Side::Before => {
                Err(Fault::Stuck("a move is out of turn"))
            }
            () if known > MOST_TERMS => Err(Fault::Stuck("out of memory")),
            () if run.simulation.prover.budget.is_spent() => Err(Fault::Stuck("timeout")),
            () => work(&mut run).and_then(|()| run.stuck.map_or(Ok(()), |why| Err(Fault::Stuck(why)))),
        };
        let line = run.instruction.line;
        run.state.path = run.skipped.map_or(run.state.path, |skipped| skipped.path);
        state.is_broken |= result.is_err();
        self.prover.budget.charge(Work::Instruction, 1);
        self.prover.budget.charge(Work::Term, self.terms().count() - known);
        result.map_err(|fault| Located { fault, side, line })
    }

    /// Runs a side's next instruction, or takes it over the end of its block.
    pub fn step(
        &mut self,
        state: &mut State<'a>,
        side: Side,
        guide: &mut dyn Guide<'a>,
    ) -> std::result::Result<(), Located> {
        let is_ready = state.is_ready(side);
        self.run(
            state,
            side,
            guide,
            |run| if is_ready { run.advance() } else { Err(Fault::Stuck("a move is out of turn")) },
        )
    }

    /// Takes a side's next branch or passes it, and claims that the path implies as much. If `reason` is one of the
    /// path's conditions, the claim is that the branch goes by that.
    pub fn decide(
        &mut self,
        state: &mut State<'a>,
        side: Side,
        takes: bool,
        reason: Option<Term<'a>>,
        guide: &mut dyn Guide<'a>,
    ) -> std::result::Result<(), Located> {
        self.run(state, side, guide, |run| {
            let is_waiting = run.state.ahead() == Some(side);
            let fork =
                run.thread().forks.pop_front().filter(|_| !is_waiting).ok_or(Fault::Stuck("a move is out of turn"))?;
            let condition = run.simulation.choices.resolve(fork.condition);
            if run.simulation.known(run.state.path, condition) != Some(takes) && !run.state.is_scratch {
                let (at, line) = (run.simulation.here(run.state), run.instruction.line);
                let subject = Subject::new("that a branch goes the same way", line);
                let wanted = if takes { condition } else { !condition };
                let reason = reason.filter(|&reason| run.simulation.known(run.state.path, reason) == Some(true));
                run.simulation.forbid(at, reason.map_or(!wanted, |reason| reason.differs(wanted)), subject);
            }
            if run.program.wave.is_some() && !run.simulation.follows_exec() {
                run.thread().lanes.passes(if takes { condition } else { !condition });
            }
            match (takes, fork.target) {
                (true, Some(target)) => return run.jump(target),
                (true, None) => run.thread().is_enabled = true,
                (false, None) => run.thread().at.index += 1,
                (false, Some(_)) => {}
            }
            Ok(())
        })
    }
}

impl<'a> Run<'_, '_, '_, 'a> {
    pub fn thread(&mut self) -> &mut Thread<'a> {
        &mut self.state.threads[self.side as usize]
    }

    pub fn point(&self) -> Point {
        Point::new(self.state.path, self.state.thread(self.side).stage)
    }

    pub fn fresh(&self, width: u32) -> Term<'a> {
        self.simulation.terms().marked_var(width, self.state.epoch, false)
    }

    pub fn execution(&mut self, block: BlockId, instruction: &'a Instruction) -> Step<'_, 'a> {
        self.instruction = instruction;
        self.note_early_address();
        let (objects, ignore) = (self.simulation.prover.objects, self.simulation.ignore_output_flags);
        Step::new(self.program, objects, self, (block, instruction), ignore)
    }

    fn advance(&mut self) -> Result<()> {
        let (program, block) = (self.program, self.thread().at.block);
        self.thread().has_moved = true;
        if std::mem::take(&mut self.thread().has_entered) {
            self.enter(block);
            if let Some(body) = self.enter_waterfall(block)? {
                return self.jump(body);
            }
        }
        let Some(instruction) = self.thread().instruction(program) else {
            if let Some(next) = program.fall_through(block) {
                return self.jump(next);
            }
            let last = program.function.block(block).instructions.last();
            if last.is_some_and(|last| program.model.is_return(last))
                && program.function.blocks.len() > block.0 as usize + 1
            {
                return unsupported("a predicated return before a block that is not its successor");
            }
            self.thread().has_left = true;
            return self.execution(block, program.end).end();
        };
        self.refuse_unknown_branch(block, instruction)?;
        let flow = match self.simulation.follows_exec() {
            true => self.run_exactly(block, instruction),
            false => self.require_own_lane(instruction).and_then(|()| self.execution(block, instruction).run()),
        };
        let mut flow = match (flow, self.undecided) {
            (Err(UNDECIDED), Some(condition)) => {
                self.thread().forks.push_back(Fork { condition, target: None });
                return Ok(());
            }
            (flow, _) => flow?,
        };
        self.check_stack_pointer()?;
        flow.branches.retain(|branch| !self.repeats_waterfall(branch.1));
        // A predicated return has run only if its condition is known to hold.
        if flow.leaves_if.is_some() && !flow.branches.is_empty() {
            return unsupported("a predicated indirect branch");
        }
        let (always, thread) = (self.simulation.terms().truth(true), self.thread());
        (thread.at.index, thread.is_enabled) = (thread.at.index + 1, false);
        thread.forks.extend(flow.branches.into_iter().map(|(condition, to)| Fork { condition, target: Some(to) }));
        match thread.forks.back_mut() {
            // To take none of an indirect branch's ways is undefined.
            Some(last) if flow.leaves => last.condition = always,
            _ => thread.has_left = flow.leaves || flow.leaves_if.is_some(),
        }
        // There is nothing to decide about a branch that reads no register.
        match thread.forks.front() {
            Some(&Fork { condition, target: Some(target) })
                if condition.is_ones() && register_operands(instruction).all(|it| it.reg == Reg::None) =>
            {
                self.jump(target)
            }
            _ => Ok(()),
        }
    }

    /// An opcode with no model may be the branch to a successor that nothing else goes to.
    fn refuse_unknown_branch(&self, block: BlockId, instruction: &Instruction) -> Result<()> {
        let (program, code) = (self.program, &self.program.function.block(block).instructions);
        let is_last = || code[self.state.thread(self.side).at.index + 1..].iter().all(is_marker);
        let is_reached = |&next: &BlockId| {
            program.fall_through(block) == Some(next)
                || program.function.block(next).landing_pad
                || code.iter().any(|found| !is_phi(found) && found.operands.contains(&Operand::Block(next)))
        };
        match is_last()
            && program.model.opcode(instruction).is_none()
            && !program.cfg.successors(block).iter().all(is_reached)
        {
            true => unsupported(name_of(instruction)),
            false => Ok(()),
        }
    }

    /// Enters a block, and gives its phis their values all at once.
    fn jump(&mut self, to: BlockId) -> Result<()> {
        let (program, from) = (self.program, self.thread().at.block);
        let values = program.phis(to).map(|phi| self.execution(to, phi).phi_input(from));
        let mut values = values.collect::<Result<Vec<_>>>()?;
        self.steer(from, to, &mut values)?;
        for (phi, value) in program.phis(to).zip(values) {
            if let Some(Operand::Reg(result)) = phi.operands.first()
                && let Reg::Virtual(register) = result.reg
            {
                self.instruction = phi;
                let value = if self.guide.leader() == Side::Before { self.computed(value) } else { value };
                self.put(Location::Virtual(register), Some(value.into()));
            }
        }
        let index = program.function.block(to).instructions.iter().rposition(is_phi).map_or(0, |last| last + 1);
        let thread = self.thread();
        (thread.at, thread.jumps) = (Pc { block: to, index }, thread.jumps + 1);
        thread.has_entered = true;
        thread.has_gone_round |= program.cfg.dominates(to, from);
        thread.forks.clear();
        Ok(())
    }

    /// Begins a block. By now the ways into it have been joined, so its phis have values that are new.
    fn enter(&mut self, block: BlockId) {
        self.pass_header();
        let program = self.program;
        for phi in program.phis(block) {
            let Some(result) = phi.operands.first().and_then(virtual_register) else { continue };
            let Some(held) = self.thread().cells.get(&Location::Virtual(result)).copied() else { continue };
            if held.origin != Origin::Undef && (program.wave.is_some() || self.guide.leader() == Side::After) {
                self.instruction = phi;
                let value = self.simulation.resolve(held.value);
                let value = self.joined(result, value);
                self.set_slot(result, value.into());
            }
        }
    }

    /// Within a predicated instruction, what was selected by the same predicate is known.
    pub fn enabled(&self, term: Term<'a>) -> Term<'a> {
        let Some(&Skipped { condition, .. }) = self.skipped.as_ref() else { return term };
        peel(term, |other| (other == condition || other == !condition).then_some(other == condition))
    }

    /// What a location holds that has been forgotten.
    pub fn unknown(&self, width: u32) -> Value<'a> {
        let may_be_poison = self.program.has_generic_opcodes && self.side == Side::After;
        let bits = self.fresh(width);
        Value { bits, poison: if may_be_poison { self.fresh(width) } else { bits.like(0) } }
    }

    pub fn get(&mut self, location: Location, width: u32) -> Slot<'a> {
        let mut slot = self.thread().cells.get(&location).copied().unwrap_or_else(|| {
            let unknown = self.unknown(width).into();
            self.thread().cells.insert(location, unknown);
            unknown
        });
        slot.value = self.simulation.resolve(slot.value);
        slot.value.bits = self.enabled(slot.value.bits);
        slot
    }

    pub fn put(&mut self, location: Location, slot: Option<Slot<'a>>) {
        let cells = &mut self.thread().cells;
        let old = match slot {
            Some(slot) => cells.insert(location, slot),
            None => cells.remove(&location),
        };
        if let Some(skipped) = self.skipped.as_mut().filter(|it| it.cells.iter().all(|found| found.0 != location)) {
            skipped.cells.push((location, old));
        }
    }

    /// `value`, perhaps with the bits that the search prefers.
    pub fn computed(&mut self, value: Value<'a>) -> Value<'a> {
        if self.state.is_scratch {
            return value;
        }
        let value = self.simulation.resolve(value);
        let (simulation, line) = (&mut *self.simulation, self.instruction.line);
        let at = simulation.here(self.state);
        let bits = self
            .guide
            .computed(self.side, value, at, &mut simulation.prover, &mut simulation.choices)
            .filter(|bits| bits.width() == value.width());
        if let Some(bits) = bits {
            let is_excused = self.side == Side::Before && value.poison.signed_width() == 1;
            let when = if is_excused { !value.poison.bit(0) } else { bits.terms().truth(true) };
            let claim = Claim { ours: when.like(1).into(), theirs: value.bits.equals(bits).into(), when, at };
            simulation.claims.push((claim, Subject::new("that two values are equal", line)));
        }
        simulation.outcome.values[self.side as usize].push((line, bits.unwrap_or(value.bits)));
        Value { bits: bits.unwrap_or(value.bits), ..value }
    }

    /// As [`Run::computed`], for what is put in a register. A `scalar` one gets the first lane's value.
    pub fn defined(&mut self, value: Value<'a>, scalar: bool) -> Value<'a> {
        let value = if scalar { self.in_lane(value, None) } else { value };
        if let Some(outside) = self.outside {
            // What holds only if this lane is active says nothing of a scalar, nor of what is uniform.
            let inside = self.state.path;
            self.state.path = if scalar { outside.path } else { inside };
            let defined = self.computed(value);
            self.state.path = inside;
            return defined;
        }
        let was_uniform = self.program.wave.is_some() && self.is_uniform(value.bits);
        let defined = self.computed(value);
        // Where it is poison, it may have been given bits that are not uniform.
        if was_uniform && value.poison.is_zero() {
            self.declare_uniform(defined.bits);
        }
        defined
    }

    /// Loses all but the low `kept` bits of a unit, to `new` or else to chance.
    pub fn lose(&mut self, unit: Unit, kept: u32, new: Option<Term<'a>>) {
        let (location, width) = (Location::Unit(unit), self.program.model.units[unit].width);
        let old = self.thread().cells.get(&location).map(|slot| slot.value);
        // What is forgotten may be poison in generic code, and what is lost is not.
        let is_worth_it = new.is_some() || old.is_some() && (kept > 0 || self.program.has_generic_opcodes);
        let new = is_worth_it.then(|| Value::from(new.unwrap_or_else(|| self.fresh(width))));
        let slot = if kept == 0 { new } else { new.zip(old).map(|(new, old)| new.insert(0, old.extract(0, kept))) };
        self.put(location, slot.map(Slot::from));
    }

    /// Claims that `condition` is false where the output is now.
    pub fn forbid(&mut self, condition: Term<'a>, why: &'static str) {
        if !self.state.is_scratch {
            self.simulation.forbid(self.point(), condition, Subject::new(why, self.instruction.line));
        }
    }
}
