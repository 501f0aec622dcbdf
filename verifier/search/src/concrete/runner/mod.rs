//! Runs one function along one path, from event to event.

mod machine;

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use mirtv_ir::{BlockId, Flags, Instruction, Reg, Scalar, VReg};
use mirtv_machine::{
    Event, Fault, Machine, Objects, Origin, Program, Result, Side, Slot, Step, Unit, Value, Wave, is_phi,
    register_operands, virtual_register,
};
use mirtv_term::Term;
use mirtv_term::samples::rng_for;
use rustc_hash::{FxHashMap, FxHashSet};

use super::memory::Memory;
use super::wave::{LaneState, Written};
use super::witness::{Input, Witness, stack_top};

/// The longest copy or fill that is carried out.
pub const LONGEST_RANGE: u64 = 1 << 14;
/// No counterexample touches memory below this address, since a null pointer has no bytes.
pub const LOWEST_ADDRESS: u64 = 0x1000;

/// So near the stack pointer lie the frame and the arguments of calls.
const NEAR_TOP: u64 = 1 << 16;

/// What a unit holds.
#[derive(Clone)]
pub enum Cell<'a> {
    /// With the step that wrote it.
    Known(Value<'a>, u32),
    /// What the event with this number left there.
    Arrived(u32),
    Lost,
    /// This many low bits of the first, and the rest of the second.
    Mixed(Rc<(Cell<'a>, Cell<'a>)>, u32),
}

/// One execution of an instruction.
pub struct Record<'a> {
    pub instruction: &'a Instruction,
    pub block: BlockId,
    /// The steps whose results it used.
    pub uses: Vec<u32>,
    pub results: Vec<Value<'a>>,
    /// The flags that made it poison.
    pub broken_flags: Flags,
    /// The block that it sent control to, if it is a conditional branch.
    pub went_to: Option<BlockId>,
}

pub struct Happening<'a> {
    pub event: Event<'a>,
    pub units: Vec<Cell<'a>>,
    /// The last event before it that could change memory.
    pub memory_since: u32,
    pub step: u32,
}

pub enum Stop<'a> {
    Event(Happening<'a>),
    Undefined(&'static str),
    Finished,
    /// The run can say nothing, for this reason.
    GaveUp(String),
}

pub struct Runner<'r, 'a> {
    pub(super) program: &'r Program<'a>,
    pub(super) objects: &'r Objects<'a>,
    witness: &'r RefCell<Witness>,
    ignore_output_flags: bool,
    pub memory: Memory<'r, 'a>,
    pub steps: u32,
    /// Every step, if they are being kept.
    pub records: Option<Vec<Record<'a>>>,
    /// When the input's choices lead to undefined behaviour.
    pub undefined: Term<'a>,
    /// Why a difference from here on would prove nothing.
    pub doubt: Option<&'static str>,
    pub(super) next: Option<(BlockId, usize)>,
    pub(super) slots: Vec<Option<(Slot<'a>, u32)>>,
    pub(super) units: Vec<Cell<'a>>,
    events: u32,
    pub(super) ready: VecDeque<Happening<'a>>,
    /// An atomic update that may yet be completed, and whether an attempt at that has failed.
    update: Option<(Happening<'a>, bool)>,
    exclusives: u32,
    choices: FxHashMap<u32, u32>,
    instruction: &'a Instruction,
    stopped_by: Option<&'static str>,
    pub(super) lane: LaneState<'a>,
    /// The wave's other lanes, in order.
    pub(super) peers: Vec<Runner<'r, 'a>>,
    /// The bytes that a lane of a wave has read.
    pub(super) loaded: FxHashSet<u64>,
    /// How far the run has got, whether or not this lane was active.
    advances: u32,
}

pub(super) fn number(term: Term, what: &'static str) -> Result<u64> {
    term.to_u64().ok_or(Fault::Stuck(what))
}

impl<'r, 'a> Runner<'r, 'a> {
    pub fn new(
        program: &'r Program<'a>,
        objects: &'r Objects<'a>,
        witness: &'r RefCell<Witness>,
        ignore_output_flags: bool,
    ) -> Self {
        let lanes = program.wave.as_ref().map_or_else(|| vec![0], |wave| witness.borrow_mut().lanes(wave.size));
        let mut runners = lanes.iter().map(|&lane| {
            let state = LaneState::new(lane, lane != lanes[0], lanes.iter().map(|lane| 1 << lane).sum());
            Runner::of_lane(program, objects, witness, ignore_output_flags, state)
        });
        let own = runners.next().expect("a wave has a lane");
        Runner { peers: runners.collect(), ..own }
    }

    fn of_lane(
        program: &'r Program<'a>,
        objects: &'r Objects<'a>,
        witness: &'r RefCell<Witness>,
        ignore_output_flags: bool,
        lane: LaneState<'a>,
    ) -> Self {
        let mut runner = Runner {
            program,
            objects,
            witness,
            ignore_output_flags,
            memory: Memory::new(program, objects, witness),
            steps: 0,
            records: None,
            undefined: objects.terms().truth(false),
            doubt: None,
            next: (!program.function.blocks.is_empty()).then_some((BlockId(0), 0)),
            slots: vec![None; program.function.vregs.len()],
            units: vec![Cell::Arrived(0); program.model.units.len()],
            events: 0,
            ready: VecDeque::new(),
            update: None,
            exclusives: 0,
            choices: FxHashMap::default(),
            instruction: program.end,
            stopped_by: None,
            lane,
            peers: Vec::new(),
            loaded: FxHashSet::default(),
            advances: 0,
        };
        if let Some(frame) = objects.wave_frame {
            if program.placement.layout.is_some() {
                runner.units[frame.pointer] = Cell::Known(frame.above.into(), 0);
            }
        } else if let Some(layout) = program.placement.layout {
            let (unit, top) = (program.model.isa.stack_pointer(), stack_top(program.model.isa.pointer_bits()));
            runner.units[unit] = Cell::Known(layout.bottom(objects.terms().constant(top)).into(), 0);
        }
        for (name, register) in &program.function.live_ins {
            let register = register.filter(|&register| program.definitions[register.0 as usize].is_none());
            if let (Some(register), Ok(physical)) = (register, program.register(name)) {
                let value = physical.read(objects.terms(), |unit| runner.unit(unit));
                runner.set_slot(register, value.into());
            }
        }
        runner
    }

    /// As many steps as the run has cost. A long copy counts as several.
    pub fn effort(&self) -> u32 {
        self.steps.max(self.advances / 2)
    }

    /// Runs until something happens, or `most_steps` have been taken in all.
    pub fn run(&mut self, most_steps: u32) -> Stop<'a> {
        loop {
            if let Some(happening) = self.ready.pop_front() {
                return Stop::Event(happening);
            }
            let Some((block, index)) = self.next else { return Stop::Finished };
            self.advances += 1;
            if self.effort() >= most_steps {
                return Stop::GaveUp("the run is too long".into());
            } else if let Err(fault) = self.advance(block, index) {
                return match (self.stopped_by, fault) {
                    (Some(why), _) => Stop::Undefined(why),
                    (_, Fault::Stuck(why)) => Stop::GaveUp(why.into()),
                    (_, Fault::Unsupported(why) | Fault::Malformed(why)) => Stop::GaveUp(why),
                };
            }
        }
    }

    pub(super) fn begin(&mut self, block: BlockId, instruction: &'a Instruction) -> Step<'_, 'a> {
        (self.instruction, self.steps) = (instruction, self.steps + 1);
        if let Some(records) = &mut self.records {
            records.push(Record {
                instruction,
                block,
                uses: Vec::new(),
                results: Vec::new(),
                broken_flags: Flags::empty(),
                went_to: None,
            });
        }
        let (program, objects, ignore) = (self.program, self.objects, self.ignore_output_flags);
        Step::new(program, objects, self, (block, instruction), ignore)
    }

    pub(super) fn record(&mut self, note: impl FnOnce(&mut Record<'a>)) {
        self.records.as_mut().and_then(|records| records.last_mut()).map(note);
    }

    /// The number of the step being taken.
    pub fn step(&self) -> u32 {
        self.steps.saturating_sub(1)
    }

    fn advance(&mut self, block: BlockId, index: usize) -> Result<()> {
        if let Some(wave) = &self.program.wave {
            return self.advance_wave(wave, block, index);
        }
        let Some(instruction) = self.program.function.block(block).instructions.get(index) else {
            return match self.program.fall_through(block) {
                Some(to) => self.enter(block, to),
                None => {
                    self.next = None;
                    self.begin(block, self.program.end).end()
                }
            };
        };
        self.next = Some((block, index + 1));
        if is_phi(instruction) {
            return Ok(());
        }
        let flow = self.begin(block, instruction).run()?;
        for &(condition, to) in &flow.branches {
            let taken = number(condition, "a branch depends on an unspecified value")? == 1;
            self.record(|record| record.went_to = Some(if taken { to } else { block }));
            if taken {
                return self.enter(block, to);
            }
        }
        if flow.leaves {
            self.next = None;
        }
        Ok(())
    }

    fn enter(&mut self, from: BlockId, to: BlockId) -> Result<()> {
        self.next = Some((to, 0));
        self.take_phis(from, to, |_| true)
    }

    /// Gives the `wanted` phis of a block their values.
    pub(super) fn take_phis(&mut self, from: BlockId, to: BlockId, wanted: impl Fn(VReg) -> bool) -> Result<()> {
        let mut results = Vec::new();
        for phi in
            self.program.phis(to).filter(|phi| phi.operands.first().and_then(virtual_register).is_none_or(&wanted))
        {
            let mut step = self.begin(to, phi);
            let (value, is_undef) = (step.phi_input(from)?, step.phi_takes_undef(from));
            // LangRef lets each use of such a phi choose afresh, so no counterexample may rest on their agreeing.
            let is_free = is_undef && self.program.side == Side::Before && self.program.wave.is_none();
            let slot = Slot { value, origin: if is_free { Origin::Undef } else { Origin::Computed } };
            self.record(|record| record.results.push(value));
            results.push((register_operands(phi).next().map(|result| &result.reg), slot, self.step()));
        }
        for (register, slot, step) in results {
            if let Some(Reg::Virtual(register)) = register {
                self.slots[register.0 as usize] = Some((slot, step));
                self.note_written(Written::Slot(*register));
            }
        }
        Ok(())
    }

    /// A wave's pointers arrive in halves. Gives the register that this one is joined into, if any.
    fn whole_of(&self, part: VReg) -> VReg {
        let merges = self.program.function.instructions().filter(|found| found.opcode == "G_MERGE_VALUES");
        let mut merges =
            merges.filter(|merge| merge.operands.iter().skip(1).any(|from| virtual_register(from) == Some(part)));
        let is_half = self.program.wave.is_some() && self.instruction.opcode == "COPY";
        is_half.then(|| virtual_register(&merges.next()?.operands[0])).flatten().unwrap_or(part)
    }

    /// Whether the instruction's result looks like an address. Where there are no types, some runs take it to be one.
    fn wants_pointer(&self, width: u32) -> bool {
        let typed = register_operands(self.instruction).next().and_then(|result| match result.reg {
            Reg::Virtual(register) => self.program.function.vreg(self.whole_of(register)).ty,
            _ => None,
        });
        let guess = || {
            (width == self.program.model.isa.pointer_bits() || self.program.wave.is_some())
                && self
                    .witness
                    .borrow()
                    .seed
                    .is_some_and(|seed| seed % 3 == 0 || seed % 3 == 1 && rng_for(seed, self.steps).bool())
        };
        typed.map_or_else(
            guess,
            |ty| matches!(ty.element(), Scalar::Pointer { bits, .. } if bits == width || self.program.wave.is_some()),
        )
    }

    fn input(&mut self, input: Input, width: u32) -> Term<'a> {
        let stated = match input {
            Input::Register { last_event: 0, unit } => self.program.takes_pointer_in(unit),
            _ => None,
        };
        // A number may be used as an address, so some runs go by what the code seems to do.
        let is_trusted = self.witness.borrow().seed.is_some_and(|seed| seed % 7 != 0);
        let pointer = stated.filter(|_| is_trusted).unwrap_or_else(|| self.wants_pointer(width));
        let value = self.outside(input, width, pointer);
        self.check_provenance(value);
        value
    }

    /// What the witness has for this lane.
    fn outside(&self, input: Input, width: u32, pointer: bool) -> Term<'a> {
        let is_scalar = |wave: &Wave| matches!(input, Input::Register { unit, .. } if wave.simt.is_scalar(unit));
        let mut witness = self.witness.borrow_mut();
        self.objects.terms().constant(match self.lane.is_peer && !self.program.wave.as_ref().is_some_and(is_scalar) {
            true => witness.value_in_peer(self.lane.number, input, width, pointer),
            false => witness.value(input, width, pointer),
        })
    }

    fn note_written(&mut self, written: Written) {
        self.lane.written.extend(self.program.wave.as_ref().map(|_| written));
    }

    fn check_provenance(&mut self, from_outside: Term<'a>) {
        let top = stack_top(self.program.model.isa.pointer_bits()).low() as u64;
        let is_hidden = |address: u64| {
            self.objects.is_in_new_frame(address)
                || self.program.wave.is_none() && address.abs_diff(top) < NEAR_TOP
                || self.objects.may_be_stack(address, from_outside.width())
                    && self.memory.is_hidden(from_outside.like(address))
        };
        // Objects begin at a page, and a small offset may carry a pointer from below into one.
        if from_outside
            .to_u64()
            .is_some_and(|address| is_hidden(address) || is_hidden((address | 0xfff).wrapping_add(1)))
        {
            self.doubt = Some("an input points into the function's own stack");
        }
    }

    /// The value in a cell, and the step that wrote it.
    pub fn open(&mut self, cell: &Cell<'a>, unit: Unit) -> (Value<'a>, Option<u32>) {
        let width = self.program.model.units[unit].width;
        match cell {
            Cell::Known(value, step) => (*value, Some(*step)),
            Cell::Arrived(_)
                if let Some(value) =
                    self.objects.wave_frame.filter(|it| it.pointer == unit).and_then(|it| it.on_entry) =>
            {
                (value.into(), None)
            }
            Cell::Arrived(_) if unit == self.program.model.isa.stack_pointer() => {
                (self.objects.terms().constant(stack_top(width)).into(), None)
            }
            Cell::Arrived(_) if self.program.wave.as_ref().is_some_and(|wave| wave.exec == unit) => {
                (self.objects.terms().int(width, self.lane.first_exec).into(), None)
            }
            Cell::Arrived(last_event) => {
                (self.input(Input::Register { last_event: *last_event, unit }, width).into(), None)
            }
            Cell::Lost => (self.choose(width, None).into(), None),
            Cell::Mixed(cells, kept) => {
                let (low, step) = self.open(&cells.0, unit);
                (self.open(&cells.1, unit).0.insert(0, low.extract(0, *kept)), step)
            }
        }
    }

    fn close_update(&mut self) {
        self.ready.extend(self.update.take().map(|update| update.0));
    }
}
