//! Runs one function over all its paths at once, block by block, merging states where paths join.

use std::rc::Rc;

use mirtv_ir::{BlockId, Instruction, Reg, Region, VReg};

use super::memory::Memory;
use super::registers::{Arrivals, Location, Registers, Supply};
use super::select_among;
use crate::machine::{
    Access, Contents, Event, EventKind, Fault, Located, Machine, Object, Program, Result, Slot, Step, Strength, Value,
    is_def, is_marker, is_phi, register_operands, unsupported,
};
use crate::prove::{Path, Prover};
use crate::semantics::Unit;
use crate::term::{MEMORY, Term, Terms};

/// Beyond this many terms, about half a gigabyte, a function is given up on.
const MOST_TERMS: u32 = 3_000_000;

#[derive(Clone, Copy, Default)]
pub struct Settings {
    /// Runs each loop up to this many times, in place of cutting it.
    pub unroll: Option<u32>,
    pub ignore_target_flags: bool,
}

#[derive(Clone)]
pub struct State<'a> {
    pub path: Path,
    pub registers: Registers<'a>,
    pub memory: Memory<'a>,
    /// A memory for each stack object that the other side lacks, addressed by offset.
    pub private: Vec<(Rc<Object<'a>>, Memory<'a>)>,
    /// The atomic update that a store-exclusive would complete, and its address.
    pub update: Option<(usize, Term<'a>)>,
}

/// A state on its way into a block, with the values for that block's phis.
pub struct Edge<'a> {
    pub state: State<'a>,
    pub phis: Vec<Value<'a>>,
}

/// A value that a loop carries from one iteration to the next.
#[derive(Clone, Copy)]
pub struct Carried<'a> {
    pub value: Value<'a>,
    pub lane_bits: u32,
}

/// Where the executor is.
pub struct Place<'p, 's, 'a> {
    pub state: &'p mut State<'a>,
    pub prover: &'p mut Prover<'s, 'a>,
    pub arrivals: &'p Arrivals<'a>,
    /// How many blocks of the schedule came before this one.
    pub visit: usize,
    pub line: u32,
}

impl<'s, 'a> Place<'_, 's, 'a> {
    pub fn reborrow(&mut self) -> Place<'_, 's, 'a> {
        Place { state: self.state, prover: self.prover, ..*self }
    }
}

/// What differs between running the target and running the source.
pub trait Role<'a> {
    /// How many loops have been entered.
    fn epoch(&self) -> u32;

    fn choose(&mut self, at: Place<'_, '_, 'a>, width: u32, key: Option<Term<'a>>) -> Term<'a>;

    fn offer(&mut self, _key: Term<'a>, _value: Term<'a>) {}

    /// May replace a value that is about to be put in a register.
    fn define(&mut self, _at: Place<'_, '_, 'a>, value: Value<'a>) -> Value<'a> {
        value
    }

    /// May replace the values of a block's phis.
    fn join(&mut self, at: Place<'_, '_, 'a>, phis: &mut [Value<'a>]);

    fn undefined_if(&mut self, at: Place<'_, '_, 'a>, condition: Term<'a>, why: &'static str);

    /// Gives the address to use in place of the access's own.
    fn access(&mut self, at: Place<'_, '_, 'a>, access: Access<'a>) -> Term<'a>;

    /// The state's memory has just been made from `before` by writing this many bytes, if that is a constant.
    fn wrote(&mut self, at: Place<'_, '_, 'a>, before: Memory<'a>, bytes: Option<u64>);

    /// Gives the event's number among the target's milestones, and its results. Replaces the memory if need be.
    fn event(&mut self, at: Place<'_, '_, 'a>, event: Event<'a>) -> (Option<usize>, Vec<Term<'a>>);

    /// The update with this number writes `value` if `when` holds.
    fn amend(&mut self, at: Place<'_, '_, 'a>, update: usize, value: Value<'a>, when: Term<'a>, strength: Strength);

    /// May replace the conditions on which each successor is taken.
    fn leave_block(&mut self, at: Place<'_, '_, 'a>, exits: &mut Vec<(BlockId, Term<'a>)>);

    /// Turns the state on entry into the state at the start of any iteration. The loop keeps `kept` bits of each unit.
    fn enter_loop(&mut self, at: Place<'_, '_, 'a>, carried: &mut [Carried<'a>], kept: Vec<u32>) -> Option<usize>;

    /// The state is about to start another iteration of the loop that [`Role::enter_loop`] gave this number.
    fn repeat_loop(&mut self, at: Place<'_, '_, 'a>, number: usize, carried: Vec<Value<'a>>);

    /// Begins a loop that only retries a store-exclusive. Gives whether this side's loops are to be read that way.
    fn begin_retries(&mut self) -> bool {
        false
    }

    /// Ends such a loop, which would go round again on each of `repeats`.
    fn end_retries(&mut self, _at: Place<'_, '_, 'a>, _repeats: &[Path]) -> Result<()> {
        Ok(())
    }
}

pub struct Executor<'p, 's, 'a, R> {
    pub(super) program: &'p Program<'a>,
    pub(super) prover: &'p mut Prover<'s, 'a>,
    pub(super) arrivals: &'p Arrivals<'a>,
    pub(super) role: &'p mut R,
    pub(super) settings: Settings,
    pub(super) state: State<'a>,
    pub(super) incoming: Vec<Vec<Edge<'a>>>,
    /// Virtual registers that live in [`State::registers`], since one definition does not decide their value.
    pub(super) mutable: Vec<bool>,
    /// The header of the retry loop being run, and the paths on which it would be entered again.
    pub(super) retrying: Option<(BlockId, Vec<Path>)>,
    pub(super) line: u32,
    slots: Vec<Option<Slot<'a>>>,
    visit: usize,
    last_event: Option<usize>,
    /// The state if the predicated instruction being run is skipped.
    skipped: Option<State<'a>>,
    /// The latest addresses that the role replaced.
    redirected: [Option<(Term<'a>, Term<'a>)>; 2],
}

/// The role and where it stands, borrowed apart.
macro_rules! role {
    ($executor:ident.$method:ident($($arg:expr),*)) => {{
        let (role, at) = $executor.place();
        role.$method(at, $($arg),*)
    }};
}
pub(super) use role;

impl<'p, 's, 'a, R: Role<'a>> Executor<'p, 's, 'a, R> {
    pub fn run(
        program: &'p Program<'a>,
        (prover, arrivals): (&'p mut Prover<'s, 'a>, &'p Arrivals<'a>),
        role: &'p mut R,
        memory: Memory<'a>,
        settings: Settings,
    ) -> std::result::Result<(), Located> {
        let function = program.function;
        let state =
            State { path: Path::ALWAYS, registers: Registers::at_entry(), memory, private: Vec::new(), update: None };
        let mut executor = Executor {
            program,
            prover,
            arrivals,
            role,
            settings,
            state,
            incoming: function.blocks.iter().map(|_| Vec::new()).collect(),
            mutable: program.redefined.clone(),
            retrying: None,
            line: function.line,
            slots: vec![None; function.vregs.len()],
            visit: 0,
            last_event: None,
            skipped: None,
            redirected: [None; 2],
        };
        executor.start().map_err(|fault| Located { fault, side: program.side, line: executor.line })
    }

    fn start(&mut self) -> Result<()> {
        if self.settings.unroll.is_some() {
            self.mark_values_that_leave_loops();
        }
        for (name, register) in &self.program.function.live_ins {
            if let Some(register) = register.filter(|&register| self.program.definitions[register.0 as usize].is_none())
            {
                let value = self.program.register(name)?.read(self.terms(), |unit| self.unit(unit));
                self.set_slot(register, value.into());
            }
        }
        if let Some(entry) = self.incoming.first_mut() {
            entry.push(Edge { state: self.state.clone(), phis: Vec::new() });
        }
        self.regions(&self.program.schedule)
    }

    pub(super) fn terms(&self) -> &'a Terms<'a> {
        self.arrivals.terms
    }

    pub(super) fn place(&mut self) -> (&mut R, Place<'_, 's, 'a>) {
        let (visit, line) = (self.visit, self.line);
        (self.role, Place { state: &mut self.state, prover: self.prover, arrivals: self.arrivals, visit, line })
    }

    pub(super) fn regions(&mut self, regions: &[Region]) -> Result<()> {
        regions.iter().try_for_each(|region| match region {
            Region::Block(block) => {
                self.visit += 1;
                self.block(*block)
            }
            Region::Loop(nest) => self.run_loop(nest),
        })
    }

    /// Makes the state the merge of `edges`, and gives their merged phi values. `None` if there is no edge.
    pub(super) fn merge(&mut self, mut edges: Vec<Edge<'a>>) -> Option<Vec<Value<'a>>> {
        if edges.len() <= 1 {
            let edge = edges.pop()?;
            self.state = edge.state;
            return Some(edge.phis);
        }
        let (path, conditions) = self.prover.paths.join(&edges.iter().map(|edge| edge.state.path).collect::<Vec<_>>());
        let arms = || conditions.iter().copied().zip(&edges);
        let mut private: Vec<_> = edges[0].state.private.clone();
        private.retain_mut(|(object, memory)| {
            let found = |edge: &Edge<'a>| Some(edge.state.private.iter().find(|held| held.0.key == object.key)?.1);
            let all: Option<Vec<_>> = arms().map(|(condition, edge)| Some((condition, found(edge)?))).collect();
            all.map(|all| *memory = select_among(all.into_iter(), Memory::select)).is_some()
        });
        self.state = State {
            path,
            registers: Registers::join(
                arms().map(|(condition, edge)| (condition, edge.state.registers.clone())).collect(),
            ),
            memory: select_among(arms().map(|(condition, edge)| (condition, edge.state.memory)), Memory::select),
            private,
            update: edges[0]
                .state
                .update
                .filter(|_| edges.iter().all(|edge| edge.state.update == edges[0].state.update)),
        };
        let phi = |index| {
            select_among(arms().map(|(condition, edge): (_, &Edge<'a>)| (condition, edge.phis[index])), Value::select)
        };
        Some((0..edges[0].phis.len()).map(phi).collect())
    }

    fn step(&mut self, block: BlockId, instruction: &'a Instruction) -> Step<'_, 'a> {
        self.line = instruction.line;
        let (program, objects, ignore) = (self.program, self.prover.objects, self.settings.ignore_target_flags);
        Step::new(program, objects, self, (block, instruction), ignore)
    }

    fn block(&mut self, block: BlockId) -> Result<()> {
        let edges = std::mem::take(&mut self.incoming[block.0 as usize]);
        let Some(mut values) = self.merge(edges) else { return Ok(()) };
        role!(self.join(&mut values));
        for (phi, value) in self.program.phis(block).zip(values) {
            self.line = phi.line;
            if let Some(Reg::Virtual(register)) =
                register_operands(phi).find(|operand| is_def(operand)).map(|operand| &operand.reg)
            {
                self.set_slot(*register, value.into());
            }
        }
        let (mut exits, mut remaining) = (Vec::<(BlockId, Term<'a>)>::new(), self.terms().truth(true));
        let mut add_exit = |to, condition| match exits.iter_mut().find(|exit| exit.0 == to) {
            Some(exit) => exit.1 = exit.1 | condition,
            None => exits.push((to, condition)),
        };
        let (start, mut ended) = (self.state.path, false);
        for instruction in
            self.program.function.block(block).instructions.iter().filter(|instruction| !is_phi(instruction))
        {
            if self.terms().count() > MOST_TERMS {
                return Err(Fault::Stuck("out of memory"));
            } else if self.prover.budget.is_spent() {
                return Err(Fault::Stuck("timeout"));
            }
            self.state.path = self.prover.paths.extend(start, remaining);
            let before = (!remaining.is_ones()).then(|| self.state.clone());
            let flow = self.step(block, instruction).run()?;
            if let Some(before) = before {
                if !flow.leaves && flow.leaves_if.is_none() && flow.branches.is_empty() && !is_marker(instruction) {
                    return unsupported("an instruction after a branch");
                }
                self.state = before;
            }
            for (condition, to) in flow.branches {
                add_exit(to, remaining & condition);
                remaining = remaining & !condition;
            }
            remaining = flow.leaves_if.map_or(remaining, |condition| remaining & !condition);
            ended = flow.leaves || remaining.is_zero();
            if ended {
                break;
            }
        }
        if !ended {
            self.state.path = self.prover.paths.extend(start, remaining);
            match self.program.fall_through(block) {
                Some(next) => add_exit(next, remaining),
                None => self.step(block, self.program.end).end()?,
            }
        }
        self.state.path = start;
        // An opcode with no model may be the branch to a successor that nothing else goes to.
        if self.program.cfg.successors(block).iter().any(|successor| exits.iter().all(|exit| exit.0 != *successor)) {
            let mut instructions = self.program.function.block(block).instructions.iter().rev();
            if let Some(unknown) = instructions.find(|last| !is_phi(last) && self.program.model.opcode(last).is_none())
            {
                return unsupported(crate::semantics::name_of(unknown));
            }
        }
        self.leave_block(block, exits)
    }

    fn leave_block(&mut self, block: BlockId, mut exits: Vec<(BlockId, Term<'a>)>) -> Result<()> {
        exits.retain(|exit| !exit.1.is_zero());
        exits.sort_by_key(|exit| exit.0);
        if let Some((header, repeats)) = &mut self.retrying
            && let Some(index) = exits.iter().position(|exit| exit.0 == *header)
        {
            repeats.push(self.prover.paths.extend(self.state.path, exits.remove(index).1));
            if let [only] = &mut exits[..] {
                only.1 = self.arrivals.terms.truth(true);
            }
        }
        role!(self.leave_block(&mut exits));
        let start = self.state.path;
        for (to, condition) in exits {
            self.state.path = self.prover.paths.extend(start, condition);
            let phis = self.program.phis(to).map(|phi| self.step(to, phi).phi_input(block)).collect::<Result<_>>()?;
            self.incoming[to.0 as usize].push(Edge { state: self.state.clone(), phis });
        }
        Ok(())
    }

    fn location(&self, register: VReg) -> Option<Location> {
        self.mutable[register.0 as usize]
            .then(|| Some(Location::Virtual(register, self.program.width(register).ok()?)))?
    }

    /// The private object that `address` points into, and the offset.
    fn private_place(&self, address: Term<'a>) -> Option<(Rc<Object<'a>>, Term<'a>)> {
        let object = self.prover.objects.summand(address).filter(|object| object.is_private())?;
        let offset = address - object.address;
        Some((object, offset))
    }

    /// The memory that holds `address`, and the address within it.
    fn memory_at(&mut self, address: Term<'a>) -> (&mut Memory<'a>, Term<'a>) {
        let Some((object, offset)) = self.private_place(address) else {
            let redirected = self.redirected.iter().flatten().find(|pair| pair.0 == address);
            return (&mut self.state.memory, redirected.map_or(address, |pair| pair.1));
        };
        let index = self.state.private.iter().position(|held| held.0.key == object.key).unwrap_or_else(|| {
            // What a loop or another path left there may be poison, and only the target need be taken at its worst.
            let unknown = || self.arrivals.terms.marked_var(MEMORY, self.role.epoch(), false);
            let stale = self.program.has_generic_opcodes && self.visit > 1;
            self.state.private.push((
                object,
                if stale { Memory { bits: unknown(), poison: unknown() } } else { Memory::defined(unknown()) },
            ));
            self.state.private.len() - 1
        });
        (&mut self.state.private[index].1, offset)
    }

    fn change_memory(
        &mut self,
        address: Term<'a>,
        bytes: Option<u64>,
        change: impl FnOnce(Memory<'a>, Term<'a>) -> Memory<'a>,
    ) {
        let before = self.state.memory;
        let (memory, address) = self.memory_at(address);
        *memory = change(*memory, address);
        if self.state.memory != before {
            role!(self.wrote(before, bytes));
        }
    }
}

impl<'a, R: Role<'a>> Machine<'a> for Executor<'_, '_, 'a, R> {
    fn slot(&mut self, register: VReg) -> Option<Slot<'a>> {
        match self.location(register) {
            Some(location) => {
                let (value, latest) =
                    (self.state.registers.read(location, self.arrivals), self.slots[register.0 as usize]);
                // Only a register with one definition is sure to have come from the latest one.
                Some(
                    latest
                        .filter(|_| !self.program.redefined[register.0 as usize])
                        .map_or(value.into(), |slot| Slot { value, ..slot }),
                )
            }
            None => self.slots[register.0 as usize],
        }
    }

    fn set_slot(&mut self, register: VReg, slot: Slot<'a>) {
        let mut value = role!(self.define(slot.value));
        if let Some(location) = self.location(register) {
            if slot.origin == crate::machine::Origin::Undef {
                value = self.choose(value.width(), None).into();
            }
            self.state.registers.write(location, value);
        }
        self.slots[register.0 as usize] = Some(Slot { value, ..slot });
    }

    fn unit(&mut self, unit: Unit) -> Value<'a> {
        self.state.registers.read(Location::Unit(unit), self.arrivals)
    }

    fn set_unit(&mut self, unit: Unit, value: Value<'a>) {
        let value = role!(self.define(value));
        self.state.registers.write(Location::Unit(unit), value);
    }

    fn clobber(&mut self, kept: Vec<u32>, by_event: bool) {
        let supply = self.last_event.filter(|_| by_event).map_or(Supply::Chance(self.program.side), Supply::Milestone);
        self.state.registers.lose(kept, supply, self.role.epoch());
    }

    fn choose(&mut self, width: u32, key: Option<Term<'a>>) -> Term<'a> {
        role!(self.choose(width, key))
    }

    fn offer(&mut self, key: Term<'a>, value: Term<'a>) {
        self.role.offer(key, value);
    }

    fn begin_conditional(&mut self, condition: Term<'a>) -> Result<bool> {
        let (condition, path) = (role!(self.define(condition.into())).bits, self.state.path);
        if !condition.is_zero() {
            self.skipped = Some(State { path: self.prover.paths.extend(path, !condition), ..self.state.clone() });
            self.state.path = self.prover.paths.extend(path, condition);
        }
        Ok(!condition.is_zero())
    }

    fn end_conditional(&mut self, leaves: bool) {
        let states = (!leaves).then(|| self.state.clone()).into_iter().chain(self.skipped.take());
        self.merge(states.map(|state| Edge { state, phis: Vec::new() }).collect());
    }

    fn undefined_if(&mut self, condition: Term<'a>, why: &'static str) -> Result<()> {
        role!(self.undefined_if(condition, why));
        Ok(())
    }

    fn access(&mut self, access: Access<'a>) -> Result<()> {
        if let Some((object, offset)) = self.private_place(access.address) {
            let size = offset.like(object.size.unwrap_or(0));
            let outside = size.ult(access.length) | (size - access.length).ult(offset);
            let misaligned = Access {
                address: if access.alignment <= object.alignment { offset } else { access.address },
                ..access
            };
            return self.undefined_if(
                outside | misaligned.is_misaligned(),
                "an access outside its stack object or its alignment",
            );
        }
        let address = role!(self.access(access));
        self.redirected = [Some((access.address, address)), self.redirected[0]];
        Ok(())
    }

    fn read(&mut self, address: Term<'a>, bytes: u32) -> Result<Value<'a>> {
        let (memory, address) = self.memory_at(address);
        Ok(memory.read(address, bytes))
    }

    fn write(&mut self, address: Term<'a>, value: Value<'a>) -> Result<()> {
        self.change_memory(address, Some((value.width() / 8).into()), |memory, address| memory.write(address, value));
        Ok(())
    }

    fn write_range(&mut self, address: Term<'a>, length: Term<'a>, contents: Contents<'a>) -> Result<()> {
        let (source, from) = match contents {
            Contents::Fill(byte) => {
                self.change_memory(address, length.to_u64(), |memory, address| memory.fill((address, length), byte));
                return Ok(());
            }
            Contents::CopyOf(from) => match length.to_u64().filter(|&bytes| (1..=4096).contains(&bytes)) {
                Some(bytes) if let Some(known) = self.prover.objects.constant_at(self.program, from, bytes as u32) => {
                    return self.write(address, known.into());
                }
                _ => {
                    let (memory, from) = self.memory_at(from);
                    (*memory, from)
                }
            },
            Contents::Unspecified => {
                self.redirected = [None; 2];
                (Memory::defined(self.choose(MEMORY, Some(address))), self.memory_at(address).1)
            }
        };
        self.change_memory(address, length.to_u64(), |memory, address| memory.copy((address, length), source, from));
        Ok(())
    }

    fn event(&mut self, event: Event<'a>) -> Result<Vec<Term<'a>>> {
        let address = (event.kind == EventKind::Update).then(|| event.args[0].1.bits);
        let (number, results) = role!(self.event(event));
        (self.last_event, self.state.update) = (number, number.zip(address));
        Ok(results)
    }

    fn complete_update(
        &mut self,
        address: Term<'a>,
        value: Value<'a>,
        when: Term<'a>,
        strength: Strength,
        exclusive: bool,
    ) -> Result<Term<'a>> {
        let Some((update, _)) = self.state.update.take().filter(|update| update.1 == address) else {
            return Ok(self.event(Event::lone_store_exclusive(address, value, when, strength))?[0]);
        };
        let written = if exclusive { when & self.choose(1, Some(address)) } else { when };
        role!(self.amend(update, value, written, strength));
        Ok(written)
    }
}
