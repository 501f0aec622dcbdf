//! A wave with `exec` as a register.
//!
//! The proof follows the wave's own way through the function, and watches one arbitrary lane, which need not be active.
//! Nothing is asked of how the code is structured. [`sets`](super::sets) gives each mask its term, and
//! [`cohorts`](super::cohorts) says what each lane holds. A vector instruction touches memory, and promises anything,
//! only if this lane is active. A branch goes by scalars alone, so every path is all lanes' alike.

use mirtv_ir::{BlockId, Instruction, Reg};
use mirtv_machine::frame::stack_operands;
use mirtv_machine::{
    Fault, Flow, Machine, MaskOp, Reach, Result, Side, Slot, Unit, Value, register_operands, virtual_register,
};
use mirtv_term::{Rewriter, Term};
use rustc_hash::FxHashSet;

use super::cohorts::{MOST_COHORTS, Part, is_vector};
use super::sets::{Set, Sets};
use crate::memory::Memory;
use crate::prove::{Path, Point};
use crate::simulation::run::Run;
use crate::simulation::{Location, Place, Simulation, State};

pub(in crate::simulation) struct Exact<'a> {
    pub(super) sets: Sets<'a>,
    /// The conditions by which cohorts have been selected.
    pub(super) guards: FxHashSet<Term<'a>>,
    /// The sets of whose masks the prover has been told.
    pub(super) named: FxHashSet<Set>,
    /// The lanes that are active on entry, of which there is at least one.
    pub(super) first: Set,
}

/// How things stand outside an instruction that runs only if this lane is active.
#[derive(Clone, Copy)]
pub(in crate::simulation) struct Outside<'a> {
    pub path: Path,
    memory: Memory<'a>,
    lanes: Set,
    /// The memory that an active lane has.
    narrowed: Memory<'a>,
}

/// What an event shows of the wave.
pub(in crate::simulation) struct Presence<'a> {
    pub exec: Value<'a>,
    /// What this lane holds in each vector unit, unless it is active.
    pub idle: Vec<(Unit, Value<'a>)>,
    pub is_active: Term<'a>,
    /// Where this lane's operands count: it is active, or none is, or the instruction reads every lane.
    pub path: Path,
}

impl<'a> Exact<'a> {
    pub(super) fn new(lane: Term<'a>) -> Self {
        Exact { sets: Sets::new(lane), guards: FxHashSet::default(), named: FxHashSet::default(), first: Set::NONE }
    }
}

impl<'a> Simulation<'_, '_, 'a> {
    /// Makes a cohort of the lanes that are not active on entry.
    pub(in crate::simulation) fn begin_exactly(&mut self, state: &mut State<'a>) {
        let first = self.lanes(state, Side::Before, None);
        let mask = self.mask_of(first);
        self.exact().first = first;
        self.prover.context.grant(Point::new(Path::ALWAYS, 0), mask.nonzero());
        for side in [Side::Before, Side::After] {
            let parts = self.take_parts(state, side, Set::ALL);
            self.regroup(state, side, parts, first);
        }
    }

    /// Makes `lanes` the active ones among `parts`. Gives whether some have been switched off, as the latest cohort.
    fn regroup(&mut self, state: &mut State<'a>, side: Side, parts: Vec<Part<'a>>, lanes: Set) -> bool {
        let others = self.sets().without(Set::ALL, lanes);
        let has_parked = parts.last().is_some_and(|active| self.sets().and(active.lanes, others) != Set::NONE);
        let [running, mut waiting]: [Vec<_>; 2] =
            [lanes, others].map(|care| parts.iter().filter_map(|part| self.exact().share(part, care)).collect());
        let active = self.unite(running, side, state.epoch);
        waiting.push(Part { lanes, ..active });
        self.put_parts(&mut state.threads[side as usize], waiting);
        has_parked
    }
}

impl<'a> Run<'_, '_, '_, 'a> {
    pub(super) fn active(&mut self) -> Set {
        self.simulation.lanes(self.state, self.side, None)
    }

    /// Runs an instruction for the lanes that it reaches, and then deals with what it has done to `exec`.
    pub(in crate::simulation) fn run_exactly(
        &mut self,
        block: BlockId,
        instruction: &'a Instruction,
    ) -> Result<Flow<'a>> {
        let (simt, active) = (self.program.wave.as_ref().expect("it has lanes").simt, self.active());
        let reach = simt.reach(self.program, instruction);
        let gathered = matches!(reach, Reach::All | Reach::Neighbours).then(|| self.gather_lanes(instruction, active));
        (reach == Reach::Active).then(|| self.enter_lane());
        self.has_every_lane = gathered.is_some();
        let flow = self.execution(block, instruction).run();
        self.leave_lane();
        let mut flow = flow?;
        if let Some((parts, old)) = gathered {
            self.scatter_lanes(parts, old, reach);
        }
        let mut waits_at = None;
        if let (Some(op @ (MaskOp::Split | MaskOp::Repeat)), [(condition, to)]) =
            (simt.mask_op(instruction), &mut flow.branches[..])
        {
            let goes_on = self.simulation.sets().of_truth(if op == MaskOp::Split { !*condition } else { *condition });
            let lanes = self.simulation.sets().and(active, goes_on);
            self.simulation.set_lanes(&mut self.state.threads[self.side as usize], None, lanes);
            let any = self.simulation.mask_of(lanes).nonzero();
            let exit = self.program.cfg.successors(block).iter().copied().find(|other| other != to);
            (*condition, waits_at) = if op == MaskOp::Split { (!any, Some(*to)) } else { (any, exit) };
        }
        let now = self.active();
        if now != active {
            let phis = waits_at.map(|to| self.vector_phis(block, to)).transpose()?.unwrap_or_default();
            let parts = self.simulation.take_parts(self.state, self.side, active);
            if self.simulation.regroup(self.state, self.side, parts, now) {
                let cohort = self.thread().lanes.cohorts - 1;
                self.thread()
                    .cells
                    .extend(phis.into_iter().map(|(place, slot)| (Location::Waiting(cohort, place), slot)));
            }
        }
        match self.thread().lanes.cohorts < MOST_COHORTS {
            true => Ok(flow),
            false => Err(Fault::Stuck("too many sets of lanes are waiting")),
        }
    }

    /// What the lanes that go to wait at a block take from its phis.
    fn vector_phis(&mut self, from: BlockId, to: BlockId) -> Result<Vec<(Place, Slot<'a>)>> {
        let program = self.program;
        let results =
            program.phis(to).filter_map(|phi| Some((phi, Place::Virtual(virtual_register(phi.operands.first()?)?))));
        let vectors = results.filter(|found| is_vector(program, found.1));
        vectors.map(|(phi, place)| Ok((place, self.execution(to, phi).phi_input(from)?.into()))).collect()
    }

    /// From here on, nothing happens unless this lane is active.
    pub(in crate::simulation) fn enter_lane(&mut self) {
        let (path, memory, mut lanes) = (self.state.path, self.thread().memory, self.active());
        if self.simulation.is_occupied(path, lanes) == Some(false) {
            lanes = Set::NONE;
        }
        let exact = self.simulation.exact();
        let guard = exact.guard(lanes);
        let narrowed = Memory { bits: exact.narrow(memory.bits, lanes, &mut Rewriter::default()), ..memory };
        self.outside = Some(Outside { path, memory, lanes, narrowed });
        (self.state.path, self.thread().memory) = (self.simulation.prover.paths.extend(path, guard), narrowed);
    }

    /// Whether it is a vector instruction, and the path says that no lane is active.
    pub(in crate::simulation) fn runs_no_lane(&self) -> bool {
        self.outside.is_some_and(|outside| outside.lanes == Set::NONE)
    }

    /// Gives whether there was anything to leave.
    pub(in crate::simulation) fn leave_lane(&mut self) -> bool {
        let Some(Outside { path, memory, lanes, narrowed }) = self.outside.take() else { return false };
        let (guard, now) = (self.simulation.exact().guard(lanes), self.thread().memory);
        self.state.path = path;
        self.thread().memory = if now == narrowed { memory } else { Memory::select(guard, now, memory) };
        true
    }

    /// Gives the instruction's vector operands what each lane holds, active or not. Gives the parts as they were, and
    /// those operands' values.
    fn gather_lanes(&mut self, instruction: &'a Instruction, active: Set) -> (Vec<Part<'a>>, Part<'a>) {
        let program = self.program;
        let units = program.physical(instruction).flat_map(|found| found.2.units()).map(Place::Unit);
        let virtuals = register_operands(instruction).filter_map(|operand| match operand.reg {
            Reg::Virtual(register) => Some(Place::Virtual(register)),
            _ => None,
        });
        let named: Vec<_> = units.chain(virtuals).chain(stack_operands(instruction).map(Place::Slot)).collect();
        let parts = self.simulation.take_parts(self.state, self.side, active);
        let only_named = |part: &Part<'a>| {
            let cells = named.iter().filter_map(|place| Some((*place, *part.cells.get(place)?))).collect();
            Part { cells, ..*part }
        };
        let whole = self.simulation.unite(parts.iter().map(only_named).collect(), self.side, self.state.epoch);
        self.thread().cells.extend(whole.cells.iter().map(|(&place, &slot)| (place.into(), slot)));
        self.thread().lanes.cohorts = 0;
        (parts, whole)
    }

    /// Gives each of `parts` its share of what has been written since [`Run::gather_lanes`].
    fn scatter_lanes(&mut self, mut parts: Vec<Part<'a>>, old: Part<'a>, reach: Reach) {
        let (now, first_written) = (self.active(), if reach == Reach::All { 0 } else { parts.len() - 1 });
        for mut new in self.simulation.take_parts(self.state, self.side, Set::ALL) {
            let lost: Vec<_> = old.cells.keys().filter(|place| !new.cells.contains_key(place)).collect();
            new.cells.retain(|place, slot| old.cells.get(place) != Some(slot));
            parts.iter_mut().for_each(|part| part.cells.retain(|place, _| !lost.contains(&place)));
            for part in &mut parts[first_written..] {
                part.cells
                    .extend(self.simulation.exact().share(&new, part.lanes).into_iter().flat_map(|own| own.cells));
            }
        }
        self.simulation.put_parts(&mut self.state.threads[self.side as usize], parts);
        self.simulation.set_lanes(&mut self.state.threads[self.side as usize], None, now);
    }

    /// `leaves` says that the caller sees the inactive lanes too.
    pub(in crate::simulation) fn presence(&mut self, leaves: bool) -> Presence<'a> {
        let (path, active) = (self.state.path, self.active());
        let is_active = self.simulation.exact().guard(active);
        let counts = match self.simulation.is_occupied(path, active) {
            _ if self.has_every_lane => is_active.terms().truth(true),
            Some(true) => is_active,
            _ => is_active | self.simulation.mask_of(active).equals_zero(),
        };
        let mut idle = Vec::new();
        if leaves {
            let mut state = self.state.duplicate();
            let mut parts = self.simulation.take_parts(&mut state, self.side, active);
            parts.pop();
            let cells = self.simulation.unite(parts, self.side, state.epoch).cells;
            let units = self.simulation.entry.iter().filter(|found| is_vector(self.program, Place::Unit(found.0)));
            let held = |&(unit, like): &(Unit, Term)| {
                (unit, cells.get(&Place::Unit(unit)).map_or_else(|| self.fresh(like.width()).into(), |slot| slot.value))
            };
            idle.extend(units.map(held));
        }
        Presence { exec: self.whole_exec(), idle, is_active, path: self.simulation.prover.paths.extend(path, counts) }
    }

    pub(super) fn exact_bit(&mut self, mask: Term<'a>) -> Term<'a> {
        let (care, mask) =
            (self.outside.map_or(Set::ALL, |outside| outside.lanes), self.simulation.choices.resolve(mask));
        let sets = self.simulation.sets();
        let set = sets.of_mask(mask);
        let within = sets.within(set, care);
        sets.truth(within)
    }

    pub(super) fn exact_ballot(&mut self, bit: Term<'a>, exec: Term<'a>) -> Term<'a> {
        let bit = if bit.is_const() { bit } else { self.computed(bit.into()).bits };
        let sets = self.simulation.sets();
        let (holds, active) = (sets.of_truth(bit), sets.of_mask(exec));
        let both = sets.and(holds, active);
        self.simulation.mask_of(both)
    }

    pub(super) fn exact_logic(
        &mut self,
        compute: &dyn Fn(Term<'a>, Term<'a>) -> Term<'a>,
        masks: [Term<'a>; 2],
    ) -> Option<Term<'a>> {
        let sets = self.simulation.sets();
        let is_number = |mask: &Term| mask.is_const() && mask.signed_width() > 1;
        (!masks.iter().any(is_number) && masks.iter().any(|&mask| sets.is_mask(mask))).then_some(())?;
        let operands = masks.map(|mask| sets.of_mask(mask));
        let result = sets.combine(compute, operands);
        Some(self.simulation.mask_of(result))
    }

    /// `first` is what the first active lane has. If there is none, the read gives anything.
    pub(super) fn exact_first(&mut self, first: Term<'a>) -> Term<'a> {
        let (path, active) = (self.outside.map_or(self.state.path, |outside| outside.path), self.active());
        if self.simulation.is_occupied(path, active) == Some(true) {
            return first;
        }
        let stale = self.choose(first.width(), Some(first));
        self.uniform_choice(stale);
        self.simulation.mask_of(active).nonzero().select(first, stale)
    }
}
