//! Runs one function over all its paths at once, block by block, merging states where paths join.

use mirtv_ir::{BlockId, Instruction, Reg, Region};
use mirtv_machine::{
    Fault, Located, Machine, Program, Result, Slot, Step, Storage, Value, WaveAccess, is_def, is_marker, is_phi,
    register_operands, unsupported,
};
use mirtv_solver::Work;
use mirtv_term::{Term, Terms};

use super::memory::Memory;
use super::registers::{Arrivals, Registers};
use super::role::{Place, Role, State};
use super::select_among;
use super::wave::WaveState;
use crate::prove::{Path, Prover};

/// Beyond this many terms, about half a gigabyte, a function is given up on.
const MOST_TERMS: u32 = 3_000_000;

#[derive(Clone, Copy, Default)]
pub struct Settings {
    /// Runs each loop up to this many times, in place of cutting it.
    pub unroll: Option<u32>,
    pub ignore_output_flags: bool,
}

/// A state on its way into a block, with the values for that block's phis.
pub struct Edge<'a> {
    pub state: State<'a>,
    pub phis: Vec<Value<'a>>,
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
    /// How many bits of each unit the loop being run was taken to leave alone.
    pub(super) loop_keeps: Vec<u32>,
    /// Why the run cannot go on.
    pub(super) stuck: Option<&'static str>,
    pub(super) line: u32,
    pub(super) instruction: &'a Instruction,
    pub(super) wave: WaveState<'a>,
    pub(super) slots: Vec<Option<Slot<'a>>>,
    pub(super) visit: usize,
    pub(super) last_event: Option<usize>,
    /// The state if the predicated instruction being run is skipped.
    pub(super) skipped: Option<State<'a>>,
    /// The latest addresses that the role replaced.
    pub(super) redirected: [Option<(Term<'a>, Term<'a>)>; 2],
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
            loop_keeps: Vec::new(),
            stuck: None,
            line: function.line,
            instruction: program.end,
            wave: WaveState::default(),
            slots: vec![None; function.vregs.len()],
            visit: 0,
            last_event: None,
            skipped: None,
            redirected: [None; 2],
        };
        executor.start().map_err(|fault| Located { fault, side: program.side, line: executor.line })?;
        if let (Some(shared), mirtv_machine::Side::After) = (&arrivals.wave, program.side) {
            shared.wave_wide.replace(executor.wave.into_marks().into());
        }
        Ok(())
    }

    fn start(&mut self) -> Result<()> {
        if self.program.function.blocks.iter().any(|block| block.landing_pad) {
            return Err(Fault::Stuck("exception handling"));
        }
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

    /// Pays for going over so many terms or blocks, and gives up if time or memory does not allow that.
    pub(super) fn afford(&self, count: usize) -> Result<()> {
        self.prover.budget.charge(Work::Visit, count);
        match () {
            () if self.terms().count() as usize + count > MOST_TERMS as usize => Err(Fault::Stuck("out of memory")),
            () if self.prover.budget.is_spent() => Err(Fault::Stuck("timeout")),
            () => Ok(()),
        }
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

    pub(super) fn step(&mut self, block: BlockId, instruction: &'a Instruction) -> Step<'_, 'a> {
        (self.line, self.instruction) = (instruction.line, instruction);
        let (program, objects, ignore) = (self.program, self.prover.objects, self.settings.ignore_output_flags);
        Step::new(program, objects, self, (block, instruction), ignore)
    }

    fn block(&mut self, block: BlockId) -> Result<()> {
        let edges = std::mem::take(&mut self.incoming[block.0 as usize]);
        self.afford(edges.iter().map(|edge| 1 + edge.phis.len()).sum())?;
        let Some(mut values) = self.merge(edges) else { return Ok(()) };
        role!(self.join(&mut values));
        for (phi, value) in self.program.phis(block).zip(values) {
            self.line = phi.line;
            if let Some(Reg::Virtual(register)) =
                register_operands(phi).find(|operand| is_def(operand)).map(|operand| &operand.reg)
            {
                if self.program.storage(*register) != Storage::Vector {
                    [value.bits, value.poison].into_iter().for_each(|term| self.declare_uniform(term));
                }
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
            self.afford(0)?;
            self.state.path = self.prover.paths.extend(start, remaining);
            let previous = (!remaining.is_ones()).then(|| self.state.clone());
            let known = self.terms().count();
            let flow = self.step(block, instruction).run()?;
            self.prover.budget.charge(Work::Instruction, 1);
            self.prover.budget.charge(Work::Term, self.terms().count() - known);
            if let Some(why) = self.stuck.or(self.wave.stuck) {
                return Err(Fault::Stuck(why));
            } else if let Some(previous) = previous {
                if !flow.leaves && flow.leaves_if.is_none() && flow.branches.is_empty() && !is_marker(instruction) {
                    return unsupported("an instruction after a branch");
                }
                self.state = previous;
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
                return unsupported(mirtv_machine::name_of(unknown));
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
        for &(to, condition) in &exits {
            self.state.path = self.prover.paths.extend(start, condition);
            let phis = self.program.phis(to).map(|phi| self.step(to, phi).phi_input(block)).collect::<Result<_>>()?;
            self.incoming[to.0 as usize].push(Edge { state: self.state.clone(), phis });
        }
        // Leaving a loop forgets what going round it needs.
        exits.sort_by_key(|exit| !self.program.cfg.dominates(exit.0, block));
        exits.into_iter().try_for_each(|exit| self.steer(block, exit))
    }
}
