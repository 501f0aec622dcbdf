//! Running a few lanes of a wave together, as the hardware does.
//!
//! Each lane is a [`Runner`]. The one that is compared owns the others, and all follow its program counter. Every
//! active lane executes each instruction. What it asks of the other lanes is a variable until they have all had their
//! turn, and what the first of them wrote to scalar registers then holds for all.

use mirtv_ir::{BlockId, Instruction, VReg};
use mirtv_machine::{Fault, Machine, MaskOp, Result, Storage, Unit, Value, Wave, WaveAccess, has_mask, is_phi};
use mirtv_term::{Term, substitute};
use rustc_hash::{FxHashMap, FxHashSet};

use super::runner::{Cell, Runner, number};

/// What a lane asks of the others, each of which asks the same with its own term.
#[derive(Clone, Copy)]
enum Question<'a> {
    Ballot,
    InLane(Option<Term<'a>>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Written {
    Slot(VReg),
    Unit(Unit),
}

pub struct LaneState<'a> {
    pub number: u32,
    /// Whether it runs only for the sake of the lane that is compared.
    pub is_peer: bool,
    /// The lanes that are active on entry, which are all that run.
    pub first_exec: u64,
    /// Whether another lane executes the instruction too.
    has_company: bool,
    /// Each with this lane's term, and the variable that stands for the answer.
    asked: Vec<(Question<'a>, Term<'a>, Term<'a>)>,
    /// What the instruction has written.
    pub written: Vec<Written>,
}

impl LaneState<'_> {
    pub fn new(number: u32, is_peer: bool, first_exec: u64) -> Self {
        LaneState { number, is_peer, first_exec, has_company: false, asked: Vec::new(), written: Vec::new() }
    }

    pub fn is_alone(&self) -> bool {
        self.first_exec.is_power_of_two()
    }
}

const OPEN_MASK: &str = "exec depends on an unspecified value";

/// `terms` has each active lane's number and term, the first lane first.
fn answer<'a>(question: Question<'a>, terms: &[(u32, Term<'a>)], width: u32) -> Term<'a> {
    let zero = terms[0].1.terms().zero(width);
    match question {
        Question::Ballot => terms.iter().fold(zero, |mask, &(lane, bit)| mask.insert(lane, bit)),
        Question::InLane(None) => terms[0].1,
        Question::InLane(Some(wanted)) => {
            terms.iter().fold(zero, |other, &(lane, term)| wanted.equals(wanted.like(lane)).select(term, other))
        }
    }
}

impl<'a> Runner<'_, 'a> {
    fn ask(&mut self, question: Question<'a>, term: Term<'a>, width: u32) -> Term<'a> {
        if !self.lane.has_company {
            return answer(question, &[(self.lane.number, term)], width);
        }
        let variable = term.terms().var(width);
        self.lane.asked.push((question, term, variable));
        variable
    }

    /// Puts the answers into what the instruction has written.
    fn complete(&mut self, answers: &FxHashMap<Term<'a>, Term<'a>>) {
        let fill = |value: &mut Value<'a>| {
            *value = Value { bits: substitute(value.bits, answers), poison: substitute(value.poison, answers) }
        };
        for &written in &self.lane.written {
            match written {
                Written::Slot(register) => {
                    self.slots[register.0 as usize].iter_mut().for_each(|held| fill(&mut held.0.value))
                }
                Written::Unit(unit) if let Cell::Known(value, _) = &mut self.units[unit] => fill(value),
                Written::Unit(_) => {}
            }
        }
        self.records
            .iter_mut()
            .flat_map(|records| records.iter_mut().rev().take(self.lane.written.len()))
            .flat_map(|record| &mut record.results)
            .for_each(fill);
        self.undefined = substitute(self.undefined, answers);
    }
}

impl<'a> WaveAccess<'a> for Runner<'_, 'a> {
    fn lane_number(&mut self, like: Term<'a>) -> Term<'a> {
        like.like(self.lane.number)
    }

    fn bit_of(&mut self, mask: Term<'a>) -> Term<'a> {
        mask.bit(self.lane.number)
    }

    fn ballot(&mut self, bit: Term<'a>, exec: Term<'a>) -> Term<'a> {
        self.ask(Question::Ballot, bit, exec.width()) & exec
    }

    fn in_lane(&mut self, value: Value<'a>, lane: Option<Term<'a>>) -> Value<'a> {
        let [bits, poison] =
            [value.bits, value.poison].map(|term| self.ask(Question::InLane(lane), term, term.width()));
        Value { bits, poison }
    }

    fn is_uniform(&mut self, _: Term<'a>) -> bool {
        !self.lane.has_company
    }

    fn rejoin(&mut self, mask: Term<'a>) -> Result<()> {
        let Some(wave) = &self.program.wave else { return Ok(()) };
        let exec = self.unit(wave.exec).bits;
        self.set_unit(wave.exec, (exec | mask.zext(exec.width())).into());
        Ok(())
    }
}

/// The lanes in order, for the length of one instruction.
struct Crew<'c, 'r, 'a> {
    wave: &'r Wave<'a>,
    lanes: Vec<&'c mut Runner<'r, 'a>>,
    /// The place of the lane that is compared.
    focus: usize,
}

impl<'r, 'a> Crew<'_, 'r, 'a> {
    /// The places of the active lanes. What would go on in any other lane is not known.
    fn active(&mut self) -> Result<Vec<usize>> {
        let runner = &mut self.lanes[self.focus];
        let exec = runner.open(&runner.units[self.wave.exec].clone(), self.wave.exec).0.extract(0, self.wave.size);
        let bits = number(exec.bits | exec.poison, OPEN_MASK)?;
        let active: Vec<_> =
            (0..self.lanes.len()).filter(|&place| bits >> self.lanes[place].lane.number & 1 == 1).collect();
        let is_known = exec.poison.is_zero() && active.len() == bits.count_ones() as usize;
        is_known.then_some(active).ok_or(Fault::Stuck("a lane is switched on that was off on entry"))
    }

    /// Has the lanes at `places` do the same thing. Gives what each returns, and the answers that those may need.
    fn together<T>(
        &mut self,
        places: &[usize],
        act: impl Fn(&mut Runner<'r, 'a>) -> Result<T>,
    ) -> Result<(Vec<T>, FxHashMap<Term<'a>, Term<'a>>)> {
        let mut results = Vec::new();
        for &place in places {
            let runner = &mut *self.lanes[place];
            (runner.lane.has_company, runner.lane.asked, runner.lane.written) =
                (places.len() > 1, Vec::new(), Vec::new());
            results.push(act(runner)?);
        }
        let (first, mut answers) = (&self.lanes[places[0]].lane.asked, FxHashMap::default());
        let widths =
            |place: &usize| self.lanes[*place].lane.asked.iter().map(|asked| (asked.1.width(), asked.2.width()));
        if !places.iter().all(|place| widths(place).eq(widths(&places[0]))) {
            return Err(Fault::Stuck("the lanes ask different things of each other"));
        }
        for (index, &(question, _, variable)) in first.iter().enumerate() {
            let lanes = || places.iter().map(|&place| &self.lanes[place].lane);
            let terms: Vec<_> = lanes().map(|lane| (lane.number, substitute(lane.asked[index].1, &answers))).collect();
            let question = match question {
                Question::InLane(lane) => Question::InLane(lane.map(|lane| substitute(lane, &answers))),
                other => other,
            };
            let found = answer(question, &terms, variable.width());
            answers.extend(lanes().map(|lane| (lane.asked[index].2, found)));
        }
        for &place in places.iter().filter(|_| !answers.is_empty()) {
            self.lanes[place].complete(&answers);
        }
        let written = std::mem::take(&mut self.lanes[places[0]].lane.written);
        self.share(places[0], &written);
        Ok((results, answers))
    }

    /// Gives every lane what the one at `leader` has in those of `written` that are scalar.
    fn share(&mut self, leader: usize, written: &[Written]) {
        for (place, &written) in (0..self.lanes.len())
            .filter(|&place| place != leader)
            .flat_map(|place| written.iter().map(move |w| (place, w)))
        {
            let step = self.lanes[place].step();
            match written {
                Written::Slot(register) if self.wave.storage(register) != Storage::Vector => {
                    let held = self.lanes[leader].slots[register.0 as usize];
                    self.lanes[place].slots[register.0 as usize] = held.map(|held| (held.0, step));
                }
                Written::Unit(unit) if self.wave.simt.is_scalar(unit) => {
                    self.lanes[place].units[unit] = match &self.lanes[leader].units[unit] {
                        Cell::Known(value, _) => Cell::Known(*value, step),
                        other => other.clone(),
                    };
                }
                _ => {}
            }
        }
    }

    /// Takes the wave to a block. The lanes that wait there have taken their own phis' inputs already.
    fn enter(&mut self, from: BlockId, to: BlockId) -> Result<()> {
        let (wave, active) = (self.wave, self.active()?);
        let places = if active.is_empty() { vec![self.focus] } else { active.clone() };
        let is_written = |register| !active.is_empty() || wave.storage(register) != Storage::Vector;
        self.together(&places, |runner| runner.take_phis(from, to, is_written))?;
        self.lanes[self.focus].next = Some((to, 0));
        Ok(())
    }

    /// Switches lanes off, to wait at `to`.
    fn set_aside(&mut self, places: &[usize], from: BlockId, to: BlockId) -> Result<()> {
        if !places.is_empty() {
            let wave = self.wave;
            self.together(places, |runner| {
                runner.take_phis(from, to, |register| wave.storage(register) == Storage::Vector)
            })?;
            let off: u64 = places.iter().map(|&place| 1 << self.lanes[place].lane.number).sum();
            let runner = &mut *self.lanes[self.focus];
            let exec = runner.open(&runner.units[wave.exec].clone(), wave.exec).0.bits;
            runner.units[wave.exec] = Cell::Known((exec & !exec.like(off)).into(), runner.step());
            self.share(self.focus, &[Written::Unit(wave.exec)]);
        }
        Ok(())
    }

    fn execute(&mut self, block: BlockId, instruction: &'a Instruction) -> Result<()> {
        let (program, active) = (self.lanes[self.focus].program, self.active()?);
        let op = self.wave.simt.mask_op(instruction);
        let is_for_lanes = !self.wave.defines_scalar(program, instruction).unwrap_or(instruction.memory.is_empty());
        if active.is_empty() && is_for_lanes {
            return Ok(());
        } else if active.is_empty() && (has_mask(instruction) || !instruction.memory.is_empty()) {
            return Err(Fault::Stuck("the wave has an effect with no lane active"));
        }
        let places = if active.is_empty() { vec![self.focus] } else { active.clone() };
        let (flows, answers) = self.together(&places, |runner| runner.begin(block, instruction).run())?;
        if has_mask(instruction) {
            self.share(places[0], &(0..program.model.units.len()).map(Written::Unit).collect::<Vec<_>>());
        }
        if flows[0].leaves {
            if !places.contains(&self.focus) {
                self.together(&[self.focus], |runner| runner.begin(block, instruction).run())?;
            }
            self.lanes[self.focus].next = None;
        }
        let Some(&(_, to)) = flows[0].branches.first() else { return Ok(()) };
        let mut taking = Vec::new();
        for (&place, flow) in places.iter().zip(&flows) {
            let &[(condition, _)] = &flow.branches[..] else { return Err(Fault::Stuck("a wave's indirect branch")) };
            taking.extend(
                (number(substitute(condition, &answers), "a branch depends on an unspecified value")? == 1)
                    .then_some(place),
            );
        }
        let (going, staying): (Vec<_>, Vec<_>) = active.iter().partition(|place| taking.contains(place));
        let is_taken = match op {
            Some(MaskOp::Split) => self.set_aside(&going, block, to).map(|()| staying.is_empty())?,
            Some(MaskOp::Repeat) => {
                let exit = program.cfg.successors(block).iter().find(|&&other| other != to);
                self.set_aside(&staying, block, *exit.unwrap_or(&to)).map(|()| !going.is_empty())?
            }
            _ => taking.first() == places.first(),
        };
        if places.contains(&self.focus) {
            self.lanes[self.focus].record(|record| record.went_to = Some(if is_taken { to } else { block }));
        }
        if is_taken { self.enter(block, to) } else { Ok(()) }
    }

    fn advance(&mut self, block: BlockId, index: usize) -> Result<()> {
        let program = self.lanes[self.focus].program;
        match (program.function.block(block).instructions.get(index), program.fall_through(block)) {
            (Some(instruction), _) => {
                self.lanes[self.focus].next = Some((block, index + 1));
                if is_phi(instruction) { Ok(()) } else { self.execute(block, instruction) }
            }
            (None, Some(to)) => self.enter(block, to),
            (None, None) => {
                self.lanes[self.focus].next = None;
                self.together(&[self.focus], |runner| runner.begin(block, program.end).end()).map(drop)
            }
        }
    }
}

impl<'r, 'a> Runner<'r, 'a> {
    pub(super) fn advance_wave(&mut self, wave: &'r Wave<'a>, block: BlockId, index: usize) -> Result<()> {
        let mut peers = std::mem::take(&mut self.peers);
        let focus = peers.partition_point(|peer| peer.lane.number < self.lane.number);
        let mut lanes: Vec<_> = peers.iter_mut().collect();
        lanes.insert(focus, self);
        let result = Crew { wave, lanes, focus }.advance(block, index);
        // The input's undefined behaviour in any lane excuses everything. The output's is found in the lane compared.
        for peer in &mut peers {
            peer.ready.clear();
            self.doubt = self.doubt.or(peer.doubt);
            self.undefined = self.undefined | std::mem::replace(&mut peer.undefined, self.undefined.like(0));
        }
        self.peers = peers;
        if self.undefined.is_ones() && result.is_ok() {
            return self.undefined_if(self.undefined, "what its lanes do together");
        }
        result
    }

    /// Whether one lane has written a byte that another has read, or has left something else in.
    pub fn has_race(&mut self) -> bool {
        let loaded: FxHashSet<u64> =
            self.peers.iter().flat_map(|peer| &peer.loaded).chain(&self.loaded).copied().collect();
        let mut lanes: Vec<_> =
            std::iter::once(&mut self.memory).chain(self.peers.iter_mut().map(|peer| &mut peer.memory)).collect();
        let touched: Vec<_> = lanes.iter().map(|memory| memory.touched.clone()).collect();
        let objects = self.objects;
        (0..lanes.len()).any(|writer| {
            touched[writer].iter().filter(|byte| byte.1.0).any(|(&address, _)| {
                let is_own = objects.resolve(lanes[writer].pointer(address)).is_some_and(|found| found.0.is_stack());
                let mut left = |lane: usize| {
                    let last_event = lanes[lane].last_event;
                    lanes[lane].read(address, 1, last_event, false)[0].value
                };
                let mut others =
                    (0..touched.len()).filter(|&other| other != writer && touched[other].contains_key(&address));
                !is_own && others.any(|other| loaded.contains(&address) || left(other) != left(writer))
            })
        })
    }
}
