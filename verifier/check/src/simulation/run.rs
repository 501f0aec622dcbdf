//! Running one instruction of one side.

use mirtv_ir::{BlockId, Instruction, Operand, Reg, VReg};
use mirtv_machine::{
    Access, Completion, Contents, Event, Fault, Located, Machine, Origin, Program, Result, Side, Slot, Step, Strength,
    Unit, Value, WaveAccess, has_mask, is_marker, is_phi, name_of, register_operands, unsupported, virtual_register,
};
use mirtv_solver::Work;
use mirtv_term::{MEMORY, Term};

use super::state::peel;
use super::{Fork, Guide, Location, Pc, Pick, Simulation, State, Thread};
use crate::claims::{Claim, Subject};
use crate::memory::Memory;
use crate::prove::{Assumed, Path, Point};

/// Beyond this many terms, about half a gigabyte, a function is given up on.
const MOST_TERMS: u32 = 3_000_000;

/// Stops an instruction that would make an event only on some runs.
const UNDECIDED: Fault = Fault::Stuck("a predicate is not decided");

/// What a predicated instruction leaves if it does not run.
pub(super) struct Skipped<'a> {
    condition: Term<'a>,
    path: Path,
    cells: Vec<(Location, Option<Slot<'a>>)>,
    memory: Memory<'a>,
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
    undecided: Option<Term<'a>>,
    /// What the instruction's latest event leaves in the registers that it does not keep.
    pub arrivals: Option<std::rc::Rc<super::events::Happening<'a>>>,
    /// The memory that its latest access reads, if that is not the current one.
    source: Option<Memory<'a>>,
    /// The latest addresses that the search has replaced, each with its replacement.
    redirected: [Option<[Term<'a>; 2]>; 2],
    /// While the header of a waterfall loop is run: each value that was read from the first lane, as a variable for
    /// it and this lane's own.
    pub first_reads: Option<Vec<(Term<'a>, Term<'a>)>>,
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
            if run.program.wave.is_some() {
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
            self.thread().has_left = true;
            return self.execution(block, program.end).end();
        };
        self.refuse_unknown_branch(block, instruction)?;
        let mut flow = match (self.execution(block, instruction).run(), self.undecided) {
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
    fn enabled(&self, term: Term<'a>) -> Term<'a> {
        let Some(&Skipped { condition, .. }) = self.skipped.as_ref() else { return term };
        peel(term, |other| (other == condition || other == !condition).then_some(other == condition))
    }

    /// What a location holds that has been forgotten.
    fn unknown(&self, width: u32) -> Value<'a> {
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
    fn defined(&mut self, value: Value<'a>, scalar: bool) -> Value<'a> {
        let value = if scalar { self.in_lane(value, None) } else { value };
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

    /// The address that the search prefers to the input's.
    fn redirect(&mut self, access: Access<'a>) -> Term<'a> {
        if self.guide.leader() == Side::Before || self.state.is_scratch {
            return access.address;
        }
        let mut address = self.computed(access.address.into()).bits;
        let (at, simulation) = (self.simulation.here(self.state), &mut *self.simulation);
        let other = self.guide.accessed(
            self.side,
            Access { address, ..access },
            at,
            &mut simulation.prover,
            &mut simulation.choices,
        );
        if let Some(other) = other.filter(|other| other.width() == address.width()) {
            simulation.forbid(
                at,
                address.differs(other),
                Subject::new("that two values are equal", self.instruction.line),
            );
            address = other;
        }
        self.redirected = [Some([access.address, address]), self.redirected[0]];
        address
    }

    fn redirected(&self, address: Term<'a>) -> Term<'a> {
        self.redirected.iter().flatten().find(|pair| pair[0] == address).map_or(address, |pair| pair[1])
    }

    /// Lets later loads of a selector's output look past a write.
    fn note_change(&mut self, access: Option<Access<'a>>, previous: Memory<'a>) {
        let is_selected = self.side == Side::After && self.program.is_translation && !self.program.has_generic_opcodes;
        if let Some(access) = access.filter(|_| is_selected && !self.state.is_scratch && self.skipped.is_none()) {
            let (at, new) = (self.point(), self.thread().memory);
            self.simulation.accesses.change(at, access, [previous, new]);
        }
    }

    fn memory(&mut self) -> Memory<'a> {
        let memory = self.thread().memory;
        Memory { bits: self.enabled(memory.bits), ..memory }
    }
}

impl<'a> Machine<'a> for Run<'_, '_, '_, 'a> {
    fn slot(&mut self, register: VReg) -> Option<Slot<'a>> {
        let (location, program) = (Location::Virtual(register), self.program);
        let is_listed = || program.function.live_ins.iter().any(|found| found.1 == Some(register));
        match self.thread().cells.get(&location) {
            Some(slot) => Some(slot.value.width()),
            None if program.definitions[register.0 as usize].is_some() || is_listed() => {
                program.slot_width(register).ok()
            }
            None => None,
        }
        .map(|width| self.get(location, width))
    }

    fn set_slot(&mut self, register: VReg, Slot { value, origin }: Slot<'a>) {
        // Only a register with one definition is sure to have come from this one.
        let is_sure = origin == Origin::Undef || !self.program.redefined[register.0 as usize];
        let slot = Slot {
            value: self.defined(value, self.is_whole_scalar(register)),
            origin: if is_sure { origin } else { Origin::Computed },
        };
        self.put(Location::Virtual(register), Some(slot));
    }

    fn unit(&mut self, unit: Unit) -> Value<'a> {
        let value = self.get(Location::Unit(unit), self.program.model.units[unit].width).value;
        self.read_in_wave(unit, value)
    }

    fn unit_on_entry(&mut self, unit: Unit) -> Value<'a> {
        let known = self.simulation.entry.iter().find(|found| found.0 == unit);
        known.map_or_else(|| self.fresh(self.program.model.units[unit].width), |found| found.1).into()
    }

    fn set_unit(&mut self, unit: Unit, value: Value<'a>) {
        if let Some(value) = self.write_in_wave(unit, value) {
            let value = self.defined(value, false);
            self.put(Location::Unit(unit), Some(value.into()));
        }
    }

    fn clobber(&mut self, kept: Vec<u32>, by_event: bool) {
        let arrivals = self.arrivals.clone().filter(|_| by_event);
        for (unit, &kept) in
            kept.iter().enumerate().filter(|&(unit, &kept)| kept < self.program.model.units[unit].width)
        {
            let left = arrivals.as_ref().and_then(|happening| happening.left_in(unit));
            // A pseudo names the few registers that it loses, and what it expands to may leave anything there.
            let is_chosen = self.side == Side::Before && !by_event && !has_mask(self.instruction);
            let new = left.or_else(|| is_chosen.then(|| self.choose(self.program.model.units[unit].width, None)));
            self.lose(unit, kept, new);
        }
    }

    fn choose(&mut self, width: u32, key: Option<Term<'a>>) -> Term<'a> {
        let key = key.map(|key| self.simulation.choices.resolve(key));
        if self.side == Side::After {
            let place = self.state.reserved.iter().position(|found| Some(found.0) == key && found.1.width() == width);
            let choice = place.map_or_else(
                || self.simulation.terms().marked_var(width, self.state.epoch, false),
                |place| self.state.reserved.remove(place).1,
            );
            key.inspect(|&key| self.offer(key, choice));
            self.note_choice(choice);
            let made = (self.state.path, self.instruction.line, choice);
            self.simulation.outcome.choices.extend((width != MEMORY && !self.state.is_scratch).then_some(made));
            return choice;
        }
        match (self.guide.choose(self.instruction, width, key), key) {
            (Pick::Made(term), _)
                if term.width() == width && term.epoch() <= self.state.epoch && !term.has_choice() =>
            {
                term
            }
            (Pick::Unchanged, _) if width == MEMORY => self.memory().bits,
            (Pick::Shared, Some(key)) => {
                let choice = self.fresh(width);
                self.state.reserved.push((key, choice));
                choice
            }
            _ => self.simulation.terms().marked_var(width, self.state.epoch, true),
        }
    }

    fn offer(&mut self, key: Term<'a>, value: Term<'a>) {
        if self.side == Side::After && !self.state.is_scratch {
            self.guide.offer(key, value);
        }
    }

    fn begin_conditional(&mut self, condition: Term<'a>) -> Result<bool> {
        let (instruction, path) = (self.instruction, self.state.path);
        if let Some(holds) = self.thread().is_enabled.then_some(true).or(self.simulation.known(path, condition)) {
            return Ok(holds);
        }
        let is_event = |access: &mirtv_ir::MemOperand| {
            access.ordering.is_some() || access.flags.contains(mirtv_ir::MemFlags::VOLATILE)
        };
        if has_mask(instruction)
            || self.program.model.is_return(instruction)
            || instruction.memory.iter().any(is_event)
            || self.program.moves_stack_pointer(instruction)
        {
            self.undecided = Some(condition);
            return Err(UNDECIDED);
        }
        self.skipped = Some(Skipped { condition, path, cells: Vec::new(), memory: self.thread().memory });
        self.state.path = self.simulation.prover.paths.extend(path, condition);
        Ok(true)
    }

    fn end_conditional(&mut self, _: bool) {
        let Some(Skipped { condition, path, cells, memory }) = self.skipped.take() else { return };
        self.state.path = path;
        self.thread().memory = Memory::select(condition, self.thread().memory, memory);
        for (location, old) in cells {
            let new = self.thread().cells.get(&location).copied();
            let old = old.or_else(|| Some(self.unknown(new?.value.width()).into()));
            let both = new.zip(old).map(|(new, old)| {
                let [new, old] = [new, old].map(|slot| match slot.origin {
                    Origin::Undef => self.choose(slot.value.width(), None).into(),
                    _ => slot.value,
                });
                self.computed(Value::select(condition, new, old)).into()
            });
            self.put(location, both);
        }
    }

    fn undefined_if(&mut self, condition: Term<'a>, why: &'static str) -> Result<()> {
        if self.side == Side::After {
            self.forbid(condition, why);
        } else if self.first_reads.is_none() {
            // The header of a waterfall loop is no run of the input's, which therefore assumes nothing from it.
            self.state.is_undefined |= condition.is_ones() && self.skipped.is_none();
            let at = self.point();
            self.simulation.prover.context.assume(at, Assumed::True(!condition));
        }
        Ok(())
    }

    fn access(&mut self, access: Access<'a>) -> Result<()> {
        self.refuse_if_rehearsing()?;
        self.source = None;
        if self.touch_slots(access)? {
            return Ok(());
        }
        let access = Access { address: self.redirect(access), ..access };
        let (at, line, memory) = (self.point(), self.instruction.line, self.memory());
        let is_argument = self.simulation.frames.is_constant_argument(access);
        self.source = (!access.writes && (is_argument || access.is_invariant())).then_some(self.simulation.initial);
        if self.side == Side::Before {
            self.simulation.prover.context.assume(at, Assumed::Valid(access));
            let bytes = access.length.to_u64().filter(|&bytes| !access.writes && self.source.is_none() && bytes <= 64);
            self.simulation.accesses.promise(at, access, self.source.unwrap_or(memory));
            if let Some(bytes) = bytes.filter(|_| self.guide.leader() == Side::Before) {
                self.source = self.simulation.reread(at, memory, access.address, bytes as u32);
            }
        }
        if !(self.state.is_scratch || is_argument && self.side == Side::After) {
            self.simulation.accesses.made[self.side as usize].push((at, access, line));
        }
        Ok(())
    }

    fn read(&mut self, address: Term<'a>, bytes: u32) -> Result<Value<'a>> {
        if let Some(value) = self.read_slots(address, bytes) {
            return Ok(value);
        }
        let (at, memory, address) = (self.point(), self.source.unwrap_or(self.memory()), self.redirected(address));
        Ok(match (self.side, self.guide.leader()) {
            (Side::After, Side::Before) => self.simulation.read_as_input(at, memory, address, bytes),
            (Side::After, Side::After) => self.simulation.read_first(at, memory, address, bytes),
            (Side::Before, Side::After) => {
                self.simulation.read_as_output(at, memory, address, bytes, self.source.is_some())
            }
            (Side::Before, Side::Before) => memory.read(address, bytes),
        })
    }

    fn write(&mut self, address: Term<'a>, value: Value<'a>) -> Result<()> {
        if !self.write_slots(address, value) {
            self.simulation.outcome.observes |= self.side == Side::Before;
            let (previous, length) = (self.memory(), address.like(value.width() / 8));
            self.thread().memory = previous.write(self.redirected(address), value);
            let latest = self.simulation.accesses.made[1].last().map(|found| found.1);
            self.note_change(latest.filter(|it| it.writes && (it.address, it.length) == (address, length)), previous);
        }
        Ok(())
    }

    fn write_range(&mut self, address: Term<'a>, length: Term<'a>, contents: Contents<'a>) -> Result<()> {
        let (at, memory, address) = (self.point(), self.memory(), self.redirected(address));
        let (memory, bytes) = (
            self.simulation.before_range(self.side, at, memory),
            length.to_u64().filter(|bytes| (1..=4096).contains(bytes)).map(|it| it as u32),
        );
        let objects = self.simulation.prover.objects;
        let is_slot = |run: &Self, address| {
            run.simulation.frames.slots_at(run.side, address, bytes.unwrap_or(1)).is_some()
                || run.indexed_slot(address).is_some()
        };
        self.thread().memory = match (contents, bytes) {
            (Contents::Unspecified, Some(bytes)) if is_slot(self, address) => {
                let any = self.choose(8 * bytes, Some(address));
                return self.write(address, any.into());
            }
            (Contents::CopyOf(from), Some(bytes))
                if let Some(known) = objects.constant_at(self.program, from, bytes) =>
            {
                return self.write(address, known.into());
            }
            (Contents::CopyOf(from), Some(bytes)) if is_slot(self, from) || is_slot(self, address) => {
                let value = self.read(from, bytes)?;
                return self.write(address, value);
            }
            (Contents::CopyOf(from), Some(bytes))
                if self.side == Side::Before
                    && let Some(value) = self.simulation.copied_by_output(memory, self.redirected(from), bytes) =>
            {
                memory.write(address, value)
            }
            (Contents::Fill(byte), Some(bytes)) if is_slot(self, address) => {
                return self.write(address, Value::concat(&vec![byte; bytes as usize]));
            }
            (Contents::CopyOf(from), _) if is_slot(self, from) => return unsupported("a copy from a spill slot"),
            _ if is_slot(self, address) => return unsupported("a copy into a spill slot"),
            (Contents::Fill(byte), _) => memory.fill((address, length), byte),
            (Contents::CopyOf(from), _) => memory.copy((address, length), memory, self.redirected(from)),
            (Contents::Unspecified, _) => {
                memory.copy((address, length), Memory::defined(self.choose(MEMORY, Some(address))), address)
            }
        };
        if matches!(contents, Contents::Unspecified) {
            self.note_change(Some(Access::unnamed_write(address, length)), memory);
        }
        self.simulation.outcome.observes |= self.side == Side::Before;
        Ok(())
    }

    fn event(&mut self, event: Event<'a>) -> Result<Vec<Term<'a>>> {
        self.refuse_if_rehearsing()?;
        if self.skipped.is_some() { unsupported("a predicated instruction with an effect") } else { self.happen(event) }
    }

    fn abandon_update(&mut self) -> Result<()> {
        self.abandon()
    }

    fn stack_top(&mut self) -> Option<Term<'a>> {
        Some(self.unit(self.program.model.isa.stack_pointer()).bits)
    }

    fn complete_update(
        &mut self,
        address: Term<'a>,
        value: Value<'a>,
        when: Term<'a>,
        strength: Strength,
        exclusive: bool,
    ) -> Result<Term<'a>> {
        self.complete(address, Completion { value, writes: when, succeeds: when.like(1), strength }, exclusive)
    }
}
