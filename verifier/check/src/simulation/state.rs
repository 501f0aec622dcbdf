//! Where the two sides are, and what they hold.

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use mirtv_ir::{BlockId, Instruction, StackId, StackObject, VReg};
use mirtv_machine::{Origin, Program, Result, Side, Slot, Unit, Value};
use mirtv_term::{Op, Term};
use rustc_hash::FxHashMap;

use super::choices::Choices;
use super::events::Happening;
use super::updates::Update;
use super::wave::Lanes;
use crate::memory::Memory;
use crate::prove::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Location {
    Virtual(VReg),
    Unit(Unit),
    /// A stack slot that no pointer reaches.
    Slot(StackId),
    /// The mask of some lanes that wait.
    Cohort(u8),
    /// What those hold.
    Waiting(u8, Place),
}

/// A [`Location`] that an instruction can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    Virtual(VReg),
    Unit(Unit),
    Slot(StackId),
}

impl Place {
    pub fn width(self, program: &Program) -> Option<u32> {
        match self {
            Place::Virtual(register) => program.slot_width(register).ok(),
            Place::Unit(unit) => Some(program.model.units.get(unit)?.width),
            Place::Slot(id) => u32::try_from(program.function.stack.get(id.0 as usize)?.size).ok()?.checked_mul(8),
        }
    }
}

impl From<Place> for Location {
    fn from(place: Place) -> Location {
        match place {
            Place::Virtual(register) => Location::Virtual(register),
            Place::Unit(unit) => Location::Unit(unit),
            Place::Slot(id) => Location::Slot(id),
        }
    }
}

impl Location {
    pub fn place(self) -> Option<Place> {
        match self {
            Location::Virtual(register) => Some(Place::Virtual(register)),
            Location::Unit(unit) => Some(Place::Unit(unit)),
            Location::Slot(id) => Some(Place::Slot(id)),
            Location::Waiting(_, place) => Some(place),
            Location::Cohort(_) => None,
        }
    }
}

/// The place of an instruction in its block, or the block's length for its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pc {
    pub block: BlockId,
    pub index: usize,
}

/// A branch that has yet to be taken or passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fork<'a> {
    pub condition: Term<'a>,
    /// `None` if it says whether the next instruction runs at all.
    pub target: Option<BlockId>,
}

#[derive(Clone)]
pub struct Thread<'a> {
    pub at: Pc,
    /// A location that is not here holds something unknown.
    pub cells: FxHashMap<Location, Slot<'a>>,
    pub memory: Memory<'a>,
    pub forks: VecDeque<Fork<'a>>,
    pub has_left: bool,
    /// How many blocks it has entered.
    pub jumps: u32,
    /// The next instruction's predicate is known to hold.
    pub(super) is_enabled: bool,
    pub(super) stage: u32,
    /// It has taken a step since the last header.
    pub has_moved: bool,
    /// It has gone back in a loop since the last header.
    pub(super) has_gone_round: bool,
    /// It has taken none since it came to its block.
    pub(super) has_entered: bool,
    pub(super) update: Option<Update<'a>>,
    pub(super) lanes: Lanes<'a>,
}

/// Only the checker can make one or change it.
pub struct State<'a> {
    pub(super) threads: [Thread<'a>; 2],
    /// Tells its simulation from any other.
    pub(super) owner: u32,
    pub(super) path: Path,
    /// That of the last header. Its new variables are marked with it.
    pub(super) epoch: u32,
    /// The events that one side has made and the other has not.
    pub(super) waiting: VecDeque<Rc<Happening<'a>>>,
    /// Variables that stand for the output's next choices, each with its key.
    pub(super) reserved: Vec<(Term<'a>, Term<'a>)>,
    /// The output may have made its frame, and may have given it up again.
    pub(super) has_frame: bool,
    pub(super) is_released: bool,
    /// The input has undefined behaviour for sure.
    pub(super) is_undefined: bool,
    /// A move has failed half way.
    pub(super) is_broken: bool,
    /// It is only for looking ahead, and nothing comes of it.
    pub(super) is_scratch: bool,
}

/// The units that either function names, or that its convention looks at.
pub(super) fn units(programs: &[Program; 2]) -> impl Iterator<Item = Unit> {
    let model = programs[0].model;
    let mut is_seen: Vec<_> = model.units.iter().map(|unit| unit.reserved).collect();
    is_seen[model.isa.stack_pointer()] = true;
    programs[0].wave.iter().for_each(|wave| is_seen[wave.exec] = true);
    for program in programs {
        let operands = program.function.instructions().flat_map(|instruction| program.physical(instruction));
        let listed = program.function.live_ins.iter().map(|found| &found.0);
        let names = program.kept_for_caller().iter().chain(&program.convention.reserved).chain(listed);
        let registers = operands.map(|found| found.2).chain(names.filter_map(|name| model.register(name)));
        registers.flat_map(|register| register.units()).for_each(|unit| is_seen[unit] = true);
    }
    (0..is_seen.len()).filter(move |&unit| is_seen[unit])
}

/// `term` without the selections at its top whose conditions are `known`.
pub fn peel<'a>(term: Term<'a>, known: impl Fn(Term<'a>) -> Option<bool> + Copy) -> Term<'a> {
    match term.op() {
        Op::Ite if let Some(holds) = known(term.arg(0)) => peel(term.arg(if holds { 1 } else { 2 }), known),
        Op::Concat if term.args().iter().any(|piece| piece.op() == Op::Ite) => {
            term.terms().concat(term.args().iter().map(|&piece| peel(piece, known)))
        }
        _ => term,
    }
}

impl<'a> Thread<'a> {
    pub(super) fn at_entry(
        program: &Program<'a>,
        entry: &[(Unit, Term<'a>)],
        memory: Memory<'a>,
        slots: &[StackId],
    ) -> Result<Self> {
        let terms = memory.bits.terms();
        let mut cells: FxHashMap<_, _> =
            entry.iter().map(|&(unit, bits)| (Location::Unit(unit), Slot::from(Value::from(bits)))).collect();
        for register in (0..).map(VReg).zip(&program.redefined).filter(|found| *found.1).map(|found| found.0) {
            let value = terms.zero(program.slot_width(register)?).into();
            cells.insert(Location::Virtual(register), Slot { value, origin: Origin::Undef });
        }
        for (name, register) in &program.function.live_ins {
            if let Some(register) = register.filter(|&register| program.definitions[register.0 as usize].is_none()) {
                let value = program.register(name)?.read(terms, |unit| cells[&Location::Unit(unit)].value);
                cells.insert(Location::Virtual(register), value.into());
            }
        }
        let is_new = |object: &&StackObject| program.side == Side::After && !object.spill_slot && !object.fixed;
        for (id, object) in (0..).map(StackId).zip(&program.function.stack).filter(|found| is_new(&found.1)) {
            if slots.contains(&id) {
                cells.insert(Location::Slot(id), Value::from(terms.var(8 * object.size as u32)).into());
            }
        }
        let (at, forks) = (Pc { block: BlockId(0), index: 0 }, VecDeque::new());
        Ok(Thread {
            at,
            cells,
            memory,
            forks,
            has_left: false,
            jumps: 0,
            is_enabled: false,
            stage: 0,
            has_moved: true,
            has_gone_round: false,
            has_entered: true,
            update: None,
            lanes: Lanes::default(),
        })
    }

    /// `None` at the end of a block.
    pub fn instruction(&self, program: &Program<'a>) -> Option<&'a Instruction> {
        program.function.blocks.get(self.at.block.0 as usize)?.instructions.get(self.at.index)
    }

    /// How many sets of lanes are waiting.
    pub fn cohorts(&self) -> u8 {
        self.lanes.cohorts
    }

    pub(super) fn line(&self, program: &Program<'a>) -> u32 {
        self.instruction(program).map_or(program.function.line, |instruction| instruction.line)
    }

    pub(super) fn position(&self) -> (Pc, &VecDeque<Fork<'a>>, [bool; 3]) {
        (self.at, &self.forks, [self.has_left, self.is_enabled, self.has_entered])
    }

    fn can_join(&self, other: &Self) -> bool {
        let event = |thread: &Self| thread.update.map(|update| update.stages);
        self.position() == other.position() && event(self) == event(other) && self.lanes.can_join(&other.lanes)
    }

    /// A location that some arm has forgotten is forgotten.
    fn join(arms: &[(Term<'a>, &Thread<'a>)], mut choose: impl FnMut(u32) -> Term<'a>) -> Thread<'a> {
        let (&(_, last), others) = arms.split_last().expect("a join has an arm");
        let mut joined = last.clone();
        joined.cells.retain(|location, slot| {
            let mut value_of = |slot: Slot<'a>| match slot.origin {
                Origin::Undef => choose(slot.value.width()).into(),
                _ => slot.value,
            };
            for &(condition, arm) in others.iter().rev() {
                let Some(&other) = arm.cells.get(location) else { return false };
                if other != *slot {
                    let origin = if other.origin == slot.origin { other.origin } else { Origin::Computed };
                    *slot = Slot { value: Value::select(condition, value_of(other), value_of(*slot)), origin };
                }
            }
            true
        });
        for &(condition, arm) in others.iter().rev() {
            joined.memory = Memory::select(condition, arm.memory, joined.memory);
            joined.stage = joined.stage.max(arm.stage);
            joined.has_moved &= arm.has_moved;
            joined.has_gone_round |= arm.has_gone_round;
            joined.lanes.join(condition, &arm.lanes);
            if let (Some(update), Some(other)) = (&mut joined.update, arm.update) {
                update.join(condition, other);
            }
        }
        joined
    }
}

impl<'a> State<'a> {
    pub(super) fn new(owner: u32, threads: [Thread<'a>; 2]) -> Self {
        let (waiting, reserved, has_frame, is_released, is_undefined, is_broken, is_scratch) = Default::default();
        State {
            threads,
            owner,
            path: Path::ALWAYS,
            epoch: 0,
            waiting,
            reserved,
            has_frame,
            is_released,
            is_undefined,
            is_broken,
            is_scratch,
        }
    }

    pub fn thread(&self, side: Side) -> &Thread<'a> {
        &self.threads[side as usize]
    }

    pub fn path(&self) -> Path {
        self.path
    }

    pub fn epoch(&self) -> u32 {
        self.epoch
    }

    /// The side that has made an event which the other has yet to make.
    pub fn ahead(&self) -> Option<Side> {
        self.waiting.front().map(|happening| happening.side)
    }

    /// Whether a side can take a step.
    pub fn is_ready(&self, side: Side) -> bool {
        let thread = self.thread(side);
        thread.forks.is_empty() && !thread.has_left && self.ahead() != Some(side) && !self.is_broken
    }

    /// Whether both sides have left alike, or the input is undefined and has done nothing that the output has not.
    pub fn is_over(&self) -> bool {
        let have_left = self.threads.iter().all(|thread| thread.has_left) && self.waiting.is_empty();
        !self.is_broken && (have_left || self.is_undefined && self.ahead() != Some(Side::Before))
    }

    /// Knowing less is always safe.
    pub fn forget(&mut self, side: Side, mut keeps: impl FnMut(Location) -> bool) {
        let cells = &mut self.threads[side as usize].cells;
        cells.retain(|&location, _| keeps(location));
        // Each split copies all the room that there is.
        cells.shrink_to(2 * cells.len());
    }

    /// A copy in which the output may be run, to see where it goes.
    pub fn scratch(&self) -> State<'a> {
        State { is_scratch: true, ..self.duplicate() }
    }

    pub(super) fn duplicate(&self) -> State<'a> {
        State { threads: self.threads.clone(), waiting: self.waiting.clone(), reserved: self.reserved.clone(), ..*self }
    }

    pub fn can_join(&self, other: &State<'a>) -> bool {
        let stages = |state: &State| state.waiting.iter().map(|happening| happening.stage).collect::<BTreeSet<_>>();
        !(self.is_broken || self.is_scratch)
            && self.owner == other.owner
            && self.threads.iter().zip(&other.threads).all(|(ours, theirs)| ours.can_join(theirs))
            && stages(self) == stages(other)
    }

    /// Each of `conditions` tells one of the states from the others.
    pub(super) fn join(
        mut states: Vec<State<'a>>,
        path: Path,
        conditions: &[Term<'a>],
        choices: &mut Choices<'a>,
    ) -> Self {
        let (terms, epoch) = (conditions[0].terms(), states.iter().map(|state| state.epoch).max().unwrap_or(0));
        for slot in states.iter_mut().flat_map(|state| state.threads[0].cells.values_mut()) {
            slot.value.bits = choices.resolve(slot.value.bits);
        }
        let threads = [0, 1].map(|side| {
            let arms: Vec<_> =
                conditions.iter().zip(&states).map(|(&holds, state)| (holds, &state.threads[side])).collect();
            Thread::join(&arms, |width| terms.marked_var(width, epoch, side == Side::Before as usize))
        });
        State {
            path,
            epoch,
            waiting: states[0].waiting.clone(),
            has_frame: states.iter().any(|state| state.has_frame),
            is_released: states.iter().any(|state| state.is_released),
            is_undefined: states.iter().all(|state| state.is_undefined),
            ..State::new(states[0].owner, threads)
        }
    }
}
