//! A wave, as one arbitrary lane sees it. Since the lane is arbitrary, what is proved of it holds of all.
//!
//! There are two ways to follow it, and the search picks one. In structured code the proof may take an active lane's own
//! way through the function, so that its bit of `exec` is always set (`divergence`, `waterfall`). In selected code it may
//! take the wave's way, with `exec` as a register (`exact`).
//!
//! The other lanes appear in two ways. A mask is a variable of which only this lane's bit is known. And another lane's
//! value is this lane's term over that lane's copy of each variable. Both sides share those variables, by what they are
//! made from.

mod cohorts;
mod divergence;
mod exact;
mod sets;
mod uniformity;
mod waterfall;

use std::cell::RefCell;

use mirtv_ir::{BlockId, Instruction};
use mirtv_machine::{
    Fault, Objects, Program, Reach, Result, Side, Storage, Unit, Value, Waterfall, WaveAccess, loops_of,
    virtual_register,
};
use mirtv_term::{Op, Rewriter, Term, Terms};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Location;
use super::run::Run;
use crate::prove::{Path, Point};
pub use cohorts::is_vector;
pub(super) use divergence::Lanes;
use exact::Exact;
pub(super) use exact::{Outside, Presence};
use uniformity::{EVERYWHERE, Uniformity};
pub(super) use uniformity::{Marks, is_uniform_by};

/// How many ballots are looked back on.
const RECENT: usize = 64;

/// What a variable that belongs to the wave stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Meaning<'a> {
    /// The lanes of an `exec` in which a truth value holds.
    Ballot(Term<'a>, Term<'a>),
    /// The same, seen from a lane in which it does.
    Following(Term<'a>, Term<'a>),
    /// The number of the first lane of an `exec`.
    First(Term<'a>),
    /// A variable in the lane with this number, under an `exec`. That tells a loop's variable as it is in one iteration
    /// from what it is once each lane has left in its own.
    Copy(Term<'a>, Term<'a>, Term<'a>),
}

/// What the two sides share.
pub struct WaveTerms<'a> {
    /// The number of the lane that is followed.
    pub lane: Term<'a>,
    pub variables: RefCell<FxHashMap<Meaning<'a>, Term<'a>>>,
    /// That lane's bit of each mask.
    bits: RefCell<FxHashMap<Term<'a>, Term<'a>>>,
    /// Each mask that a ballot has made, with its `exec` and its truth value, in order.
    ballots: RefCell<Vec<(Term<'a>, Term<'a>, Term<'a>)>>,
}

/// What a simulation knows of a wave, whatever the state.
pub(super) struct Waves<'a> {
    pub terms: WaveTerms<'a>,
    /// The input may use the output's marks. Its own may hold only where it is not poison.
    uniformity: [Uniformity<'a>; 2],
    /// The values of `exec` that the prover knows not to be empty.
    occupied: FxHashSet<Term<'a>>,
    /// Each side's loops, by header.
    loops: [FxHashMap<BlockId, Shape<'a>>; 2],
    /// Where `exec` is a register.
    exact: Option<Exact<'a>>,
}

enum Shape<'a> {
    Plain,
    /// `None` if it is of no known kind.
    Waterfall(Option<std::rc::Rc<Waterfall<'a>>>),
}

impl<'a> Waves<'a> {
    pub fn of(terms: &'a Terms<'a>, programs: &[Program<'a>; 2], follows_exec: bool) -> Option<Self> {
        let (variables, bits, ballots) = Default::default();
        let terms = WaveTerms { lane: terms.var(programs[0].wave.as_ref()?.size.ilog2()), variables, bits, ballots };
        let may_follow =
            follows_exec && programs.iter().all(|program| program.wave.as_ref().is_some_and(|it| it.is_exact));
        let exact = may_follow.then(|| Exact::new(terms.lane));
        let loops = programs.each_ref().map(|program| {
            let shape = |nest| match &program.wave {
                Some(wave) if wave.is_waterfall(program, nest) => {
                    Shape::Waterfall(wave.waterfall(program, nest).map(Into::into))
                }
                _ => Shape::Plain,
            };
            let loops = loops_of(&program.schedule).into_iter().filter(|_| !may_follow);
            loops.flat_map(|nest| nest.headers.iter().map(move |&header| (header, shape(nest)))).collect()
        });
        Some(Waves { terms, uniformity: Default::default(), occupied: FxHashSet::default(), loops, exact })
    }

    pub fn is_spent(&self) -> bool {
        self.exact.as_ref().is_some_and(|exact| exact.sets.is_spent())
    }

    /// What is proved on the wave's path is taken to hold in every lane, so that path must be every lane's.
    pub fn may_split(&mut self, condition: Term<'a>, objects: &Objects<'a>) -> bool {
        let given = self.uniformity[Side::After as usize].marks.clone();
        self.exact.is_none() || self.uniformity[Side::Before as usize].holds(condition, &[EVERYWHERE], &given, objects)
    }

    fn mark_everywhere(&mut self, term: Term<'a>) {
        self.uniformity.iter_mut().for_each(|side| side.mark(term, &[EVERYWHERE]));
    }
}

impl<'a> WaveTerms<'a> {
    fn variable(&self, meaning: Meaning<'a>, width: u32) -> Term<'a> {
        let epoch = match meaning {
            Meaning::First(exec) => exec.epoch(),
            Meaning::Ballot(a, b) | Meaning::Following(a, b) => a.epoch().max(b.epoch()),
            Meaning::Copy(a, b, exec) => a.epoch().max(b.epoch()).max(exec.epoch()),
        };
        *self.variables.borrow_mut().entry(meaning).or_insert_with(|| self.lane.terms().marked_var(width, epoch, false))
    }

    fn set_bit(&self, mask: Term<'a>, bit: Term<'a>) {
        self.bits.borrow_mut().insert(mask, bit);
    }

    fn bit_of(&self, mask: Term<'a>) -> Term<'a> {
        if let Some(&known) = self.bits.borrow().get(&mask) {
            return known;
        }
        let bit = match (mask.op(), mask.args()) {
            _ if mask.signed_width() == 1 => return mask.bit(0),
            (Op::Ite, &[condition, a, b]) => condition.select(self.bit_of(a), self.bit_of(b)),
            (op @ (Op::Not | Op::And | Op::Or | Op::Xor), args) => {
                mask.terms().build(op, 1, &args.iter().map(|&arg| self.bit_of(arg)).collect::<Vec<_>>())
            }
            _ => mask.lshr(self.lane.zext(mask.width())).bit(0),
        };
        self.set_bit(mask, bit);
        bit
    }
}

impl<'a> Run<'_, '_, '_, 'a> {
    fn waves(&mut self) -> &mut Waves<'a> {
        self.simulation.waves.as_mut().expect("only a target with waves asks about lanes")
    }

    fn shared(&self) -> &WaveTerms<'a> {
        &self.simulation.waves.as_ref().expect("only a target with waves asks about lanes").terms
    }

    fn exec_unit(&self) -> Unit {
        self.program.wave.as_ref().map_or(0, |wave| wave.exec)
    }

    fn wave_size(&self) -> u32 {
        1 << self.shared().lane.width()
    }

    /// All of the unit that holds `exec`, as control flow has left it. That takes no account of kills.
    fn whole_exec(&mut self) -> Value<'a> {
        self.get(Location::Unit(self.exec_unit()), self.program.model.units[self.exec_unit()].width).value
    }

    fn put_exec(&mut self, whole: Value<'a>) {
        self.put(Location::Unit(self.exec_unit()), Some(whole.into()));
    }

    fn steered_exec(&mut self) -> Term<'a> {
        self.whole_exec().bits.trunc(self.wave_size())
    }

    /// A value of which nothing is known but that the lanes agree on it.
    fn any_scalar(&mut self, width: u32) -> Term<'a> {
        let fresh = self.fresh(width);
        self.declare_uniform(fresh);
        fresh
    }

    /// A mask of which nothing is known but this lane's part.
    fn mask_with(&mut self, own: Value<'a>) -> Value<'a> {
        let [bits, poison] = [own.bits, own.poison].map(|bit| {
            let mask = self.any_scalar(self.wave_size());
            self.shared().set_bit(mask, bit);
            mask
        });
        if own.poison.is_zero() { bits.into() } else { Value { bits, poison } }
    }

    fn own_part(&self, mask: Value<'a>) -> Value<'a> {
        Value { bits: self.shared().bit_of(mask.bits), poison: self.shared().bit_of(mask.poison) }
    }

    /// An active lane's own way says nothing of the other lanes' registers. That will do for a virtual register that is
    /// written once, since the lanes which did not write it hold nothing there, until a waterfall loop parts them.
    pub(super) fn require_own_lane(&mut self, instruction: &Instruction) -> Result<()> {
        let (program, is_parted) = (self.program, self.thread().lanes.waterfall.is_some());
        let is_reused = program.allocated || program.has_left_ssa;
        let reach =
            program.wave.as_ref().filter(|_| is_parted || is_reused).map(|it| it.simt.reach(program, instruction));
        let is_selected = self.simulation.programs.iter().all(|it| !it.has_generic_opcodes);
        match reach {
            Some(Reach::All) if is_reused => Err(Fault::Stuck("an instruction ignores exec, and exec is not followed")),
            Some(Reach::Neighbours) if is_parted && is_selected => {
                Err(Fault::Stuck("a waterfall loop reads waiting lanes"))
            }
            _ => Ok(()),
        }
    }

    /// What reading a unit gives, if it holds `value`.
    pub(super) fn read_in_wave(&mut self, unit: Unit, mut value: Value<'a>) -> Value<'a> {
        let Some(wave) = self.program.wave.as_ref().filter(|wave| wave.simt.is_scalar(unit)) else { return value };
        if unit == wave.exec && self.first_reads.is_none() && !self.simulation.follows_exec() {
            // Lanes that are killed leave `exec` unseen, so no two reads of it are known to agree.
            value = if wave.kills_lanes { self.any_scalar(value.width()).into() } else { value };
            let exec = value.bits.trunc(wave.size);
            self.shared().set_bit(exec, exec.terms().truth(true));
            if exec.slice_origin().0.is_var() && self.waves().occupied.insert(exec) {
                self.simulation.prover.context.grant(Point::new(Path::ALWAYS, 0), exec.nonzero());
            }
        }
        [value.bits, value.poison].into_iter().for_each(|term| self.declare_uniform(term));
        value
    }

    /// What writing `value` leaves in a unit. `None` if it keeps what it has.
    pub(super) fn write_in_wave(&mut self, unit: Unit, value: Value<'a>) -> Option<Value<'a>> {
        let Some(wave) = self.program.wave.as_ref().filter(|wave| wave.simt.is_scalar(unit)) else {
            return Some(value);
        };
        if unit != wave.exec || self.simulation.follows_exec() {
            return Some(self.in_lane(value, None));
        }
        let now = self.whole_exec();
        if self.thread().lanes.waterfall.is_none() && value.extract(0, wave.size) != now.extract(0, wave.size) {
            self.stuck = Some("exec is changed by what is neither structured control flow nor a waterfall loop");
        } else if !wave.kills_lanes && value.insert(0, now.extract(0, wave.size)) != now {
            // Where lanes are killed, nothing is known of what a read gives anyway.
            self.stuck = Some("the high half of exec is changed in a wave of 32 lanes");
        }
        self.first_reads.is_some().then(|| self.in_lane(value, None))
    }

    /// A choice that the output makes for a scalar register is made once for the wave.
    pub(super) fn note_choice(&mut self, choice: Term<'a>) {
        let is_scalar = |wave: &mirtv_machine::Wave| wave.defines_scalar(self.program, self.instruction) == Some(true);
        if self.program.wave.as_ref().is_some_and(is_scalar) {
            self.declare_uniform(choice);
        }
    }

    /// A ballot whose result is a number has to be the output's very variable, so an equal truth value is looked for.
    fn as_in_output(&mut self, bit: Term<'a>, exec: Term<'a>) -> Term<'a> {
        let result = self.instruction.operands.first().and_then(virtual_register);
        let is_number = result.is_some_and(|result| self.program.storage(result) == Storage::Scalar);
        let is_new = !self.shared().variables.borrow().contains_key(&Meaning::Ballot(bit, exec));
        if !(self.side == Side::Before && is_number && is_new) {
            return bit;
        }
        let ballots = self.shared().ballots.borrow();
        let alike = ballots.iter().rev().filter(|made| made.1 == exec && made.0.is_var()).take(RECENT);
        let candidates: Vec<_> = alike.map(|made| made.2).collect();
        drop(ballots);
        candidates.into_iter().find(|&other| self.simulation.prover.is_valid(bit.equals(other))).unwrap_or(bit)
    }

    /// Says that a choice is made once for the whole wave.
    fn uniform_choice(&mut self, choice: Term<'a>) {
        if choice.has_choice() {
            let marks = self.waves().uniformity[Side::After as usize].marks.clone();
            self.simulation.choices.keep_uniform(choice, &marks);
        }
        if choice.has_choice() || self.side == Side::After {
            self.declare_uniform(choice);
        }
    }

    /// `term` over the variables of the lane with this number.
    fn moved_to(&mut self, term: Term<'a>, lane: Term<'a>) -> Term<'a> {
        // Where `exec` is a register, a variable is one value in each lane whichever are active.
        let exec = if self.simulation.follows_exec() { lane } else { self.steered_exec() };
        let moved = Rewriter::default().rewrite(term, &mut |node| {
            if self.is_uniform(node) {
                return Some(node);
            }
            let there = match node {
                _ if !node.is_var() => return None,
                _ if node == self.shared().lane => lane,
                // The input may choose alike in every lane, and is then held to that.
                _ if node.has_choice() => {
                    self.uniform_choice(node);
                    node
                }
                _ => self.shared().variable(Meaning::Copy(node, lane, exec), node.width()),
            };
            self.declare_uniform(there);
            Some(there)
        });
        self.declare_uniform(moved);
        moved
    }
}

impl<'a> WaveAccess<'a> for Run<'_, '_, '_, 'a> {
    fn lane_number(&mut self, like: Term<'a>) -> Term<'a> {
        self.shared().lane.zext(like.width())
    }

    fn bit_of(&mut self, mask: Term<'a>) -> Term<'a> {
        if self.simulation.follows_exec() { self.exact_bit(mask) } else { self.shared().bit_of(mask) }
    }

    fn combine_masks(
        &mut self,
        compute: &dyn Fn(Term<'a>, Term<'a>) -> Term<'a>,
        masks: [Term<'a>; 2],
    ) -> Option<Term<'a>> {
        self.simulation.follows_exec().then(|| self.exact_logic(compute, masks))?
    }

    fn has_every_lane(&self) -> bool {
        self.has_every_lane
    }

    fn ballot(&mut self, bit: Term<'a>, exec: Term<'a>) -> Term<'a> {
        if self.simulation.follows_exec() {
            return self.exact_ballot(bit, exec);
        }
        let was_uniform = self.is_uniform(bit);
        let bit = if bit.is_const() { bit } else { self.computed(bit.into()).bits };
        let mask = if was_uniform {
            bit.select(exec, exec.like(0))
        } else {
            let bit = self.as_in_output(bit, exec);
            let mask = self.shared().variable(Meaning::Ballot(bit, exec), exec.width());
            self.shared().set_bit(mask, bit & self.shared().bit_of(exec));
            mask
        };
        self.declare_uniform(mask);
        self.shared().ballots.borrow_mut().push((mask, exec, bit));
        mask
    }

    fn company(&mut self) -> Option<Term<'a>> {
        self.program.wave.is_some().then(|| self.steered_exec())
    }

    fn neighbours(&mut self) -> Option<Term<'a>> {
        match self.state.thread(self.side).lanes.waterfall {
            Some(entered) if self.first_reads.is_none() => Some(entered.exec.bits.trunc(self.wave_size())),
            _ => self.company(),
        }
    }

    fn is_within(&mut self, mask: Term<'a>, exec: Term<'a>) -> bool {
        self.shared().ballots.borrow().iter().rev().take(RECENT).any(|made| (made.0, made.1) == (mask, exec))
    }

    fn in_lane(&mut self, value: Value<'a>, lane: Option<Term<'a>>) -> Value<'a> {
        if self.is_uniform(value.bits) && self.is_uniform(value.poison) {
            return value;
        }
        let value = self.computed(value);
        if self.first_reads.is_some() {
            return self.in_lane_of_waterfall(value, lane.is_none());
        }
        let lane = lane.unwrap_or_else(|| {
            let exec = self.whole_exec();
            let exec = self.read_in_wave(self.exec_unit(), exec).bits;
            self.shared().variable(Meaning::First(exec.trunc(self.wave_size())), self.shared().lane.width())
        });
        Value { bits: self.moved_to(value.bits, lane), poison: self.moved_to(value.poison, lane) }
    }

    fn if_any_lane(&mut self, first: Term<'a>) -> Term<'a> {
        if self.simulation.follows_exec() { self.exact_first(first) } else { first }
    }

    fn is_uniform(&mut self, term: Term<'a>) -> bool {
        let Some(Waves { uniformity, .. }) = &mut self.simulation.waves else { return true };
        let (given, scopes) =
            (uniformity[Side::After as usize].marks.clone(), self.state.thread(self.side).lanes.scopes());
        uniformity[self.side as usize].holds(term, &scopes, &given, self.simulation.prover.objects)
    }

    fn declare_uniform(&mut self, term: Term<'a>) {
        if let Some(waves) = &mut self.simulation.waves {
            waves.uniformity[self.side as usize].mark(term, &self.state.thread(self.side).lanes.scopes());
        }
    }

    fn rejoin(&mut self, mask: Term<'a>) -> Result<()> {
        if self.simulation.follows_exec() {
            let (active, waiting) = (self.active(), self.simulation.sets().of_mask(mask));
            let all = self.simulation.sets().or(active, waiting);
            self.simulation.set_lanes(&mut self.state.threads[self.side as usize], None, all);
            return Ok(());
        }
        // Which lanes rejoin where has been checked beforehand.
        let problem = self.program.wave.as_ref().and_then(|wave| wave.divergences.as_ref().err());
        problem.map_or(Ok(()), |why| Err(Fault::Stuck(why)))
    }
}
