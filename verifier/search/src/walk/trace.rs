//! What the output has done lately, where it leads. The input takes its terms from that.

use std::collections::VecDeque;

use mirtv_check::claims::Claim;
use mirtv_check::memory::{Difference, Memory};
use mirtv_check::prove::{Depth, Goal, Point, Prover};
use mirtv_check::simulation::Pick;
use mirtv_check::simulation::choices::Choices;
use mirtv_machine::{Access, Program, Side, Value};
use mirtv_term::{MEMORY, Op, Term};
use rustc_hash::FxHashMap;

use super::Strategy;
use super::sweep::Sweeper;
use crate::choices::{aim, hit};

/// How many of the output's later accesses, or memories, are tried as the partner of one of the input's.
const LOOK_AHEAD: usize = 3;
/// How many are looked at for that.
const MOST_ACCESSES: usize = 64;
const MOST_WRITES: usize = 256;

/// How many bytes have been written, if that is a constant.
type Bytes = Option<u64>;

fn sum(first: Bytes, second: Bytes) -> Bytes {
    Some(first?.saturating_add(second?))
}

/// What the output has where the input may have a choice.
#[derive(Default)]
struct Offers<'a> {
    values: Vec<Term<'a>>,
    taken: usize,
}

pub struct Trace<'a> {
    strategy: Strategy,
    pointer_bits: u32,
    pub sweeper: Sweeper<'a>,
    /// By key and width.
    offers: FxHashMap<(Term<'a>, u32), Offers<'a>>,
    /// The output's accesses that have no partner yet.
    waiting: VecDeque<Access<'a>>,
    /// The side that has made the latest access, and what its instruction has written so far.
    latest: (Side, Bytes),
    /// The write that follows each of the output's memories.
    writes: FxHashMap<Memory<'a>, (Memory<'a>, Bytes)>,
    /// For a memory that is not the output's, the last one that was and what has been written since.
    unsynced: FxHashMap<Memory<'a>, (Memory<'a>, Bytes)>,
}

impl<'a> Trace<'a> {
    pub fn new(strategy: Strategy, after: &Program) -> Self {
        let (mut sweeper, pointer_bits) = (Sweeper::default(), after.model.isa.pointer_bits());
        sweeper.word = (after.is_translation && !after.has_generic_opcodes).then_some(pointer_bits);
        let (offers, waiting, writes, unsynced) = Default::default();
        Trace { strategy, pointer_bits, sweeper, offers, waiting, latest: (Side::After, Some(0)), writes, unsynced }
    }

    pub fn offer(&mut self, key: Term<'a>, value: Term<'a>) {
        self.offers.entry((key, value.width())).or_default().values.push(value);
    }

    pub fn choose(&mut self, width: u32, key: Option<Term<'a>>) -> Pick<'a> {
        let key = key.filter(|_| self.strategy.takes_offers || width == MEMORY);
        if let Some(Offers { values, taken }) = key.and_then(|key| self.offers.get_mut(&(key, width))) {
            let place = (*taken).min(values.len() - 1);
            *taken = place + 1;
            return Pick::Made(values[place]);
        }
        match key {
            _ if width == MEMORY => Pick::Unchanged,
            // A liberty that the output neither has nor settles is first tried as not taken.
            Some(key) if width == 1 && matches!(key.op(), Op::Apply(_)) => Pick::Made(key.terms().truth(false)),
            _ => Pick::Open,
        }
    }

    pub fn computed(&mut self, side: Side, value: Value<'a>, prover: &mut Prover<'_, 'a>) -> Option<Term<'a>> {
        if side == Side::After {
            self.sweeper.add(value.bits);
            return None;
        }
        let swept = Value { bits: self.sweeper.sweep(value.bits, prover), ..value };
        Some(self.sweeper.sweep_unless_poison(swept, prover).unwrap_or(swept.bits)).filter(|&bits| bits != value.bits)
    }

    /// For one of the input's accesses, an address of the output's that is the same here.
    pub fn accessed(
        &mut self,
        side: Side,
        access: Access<'a>,
        at: Point,
        prover: &mut Prover<'_, 'a>,
        choices: &mut Choices<'a>,
    ) -> Option<Term<'a>> {
        if (self.latest.0, side) == (Side::Before, Side::After) {
            self.waiting.clear();
        }
        self.latest = (side, if access.writes { sum(self.latest.1, access.length.to_u64()) } else { self.latest.1 });
        if side == Side::After {
            self.waiting.push_back(access);
            return None;
        }
        let Access { address, length, writes, .. } = access;
        let is_alike = |other: &Access<'a>| other.writes == writes && other.address.width() == address.width();
        let lies_in = |inner: &Access<'a>, start, length: Term| {
            inner.address.distance_from(start).is_some_and(|it| (0..length.to_u64().unwrap_or(1).into()).contains(&it))
        };
        let mut near = self.waiting.iter().take(MOST_ACCESSES);
        if let Some(place) = near.position(|other| is_alike(other) && lies_in(other, address, length)) {
            self.waiting.remove(place);
            return None;
        }
        let alike = self.waiting.iter().take(MOST_ACCESSES).enumerate().filter(|(_, other)| is_alike(other));
        let mut candidates = alike.take(LOOK_AHEAD).map(|(place, other)| (place, other.address));
        let is_open = self.strategy.makes_choices && address.has_choice();
        let (place, other) =
            candidates.clone().find(|other| is_open && hit(choices, address, other.1)).or_else(|| {
                candidates.find(|&(_, other)| {
                    let goal = Goal { holds: address.equals(other), unless: address.terms().truth(false), at };
                    self.sweeper.may_be_equal(address.into(), other) && prover.proves(goal, Depth::Local)
                })
            })?;
        self.waiting.remove(place);
        self.sweeper.share(other, prover);
        Some(other)
    }

    /// A step has turned one memory into another. For the input, gives a memory of the output's that is proved to
    /// refine the new one, and whether it makes a copy in pieces.
    pub fn wrote(
        &mut self,
        side: Side,
        [previous, now]: [Memory<'a>; 2],
        at: Point,
        prover: &mut Prover<'_, 'a>,
        choices: &mut Choices<'a>,
    ) -> Option<(Memory<'a>, bool)> {
        // What changes memory with no access, as the end of a lifetime does, may be of any size.
        let bytes = self.latest.1.replace(0).filter(|&bytes| bytes > 0);
        if previous == now || now.bits.is_var() {
            return None;
        } else if side == Side::After {
            self.writes.insert(previous, (now, bytes));
            return None;
        }
        let (synced, earlier) = self.unsynced.remove(&previous).unwrap_or((previous, Some(0)));
        let total = sum(earlier, bytes);
        let later = std::iter::successors(Some((synced, Some(0))), |&(memory, so_far)| {
            self.writes.get(&memory).map(|&(next, bytes)| (next, sum(so_far, bytes)))
        });
        // The output may write a byte twice, as it does to copy seven bytes, but not more often.
        let is_plausible = |(_, written): &(Memory<'a>, Bytes)| {
            total.zip(*written).is_none_or(|(total, written)| (total..total.saturating_mul(2)).contains(&written))
        };
        let candidates: Vec<_> = later.skip(1).take(MOST_WRITES).filter(is_plausible).take(LOOK_AHEAD).collect();
        for (theirs, _) in candidates {
            let apart = now.is_copied_in_pieces(theirs).map(|holds| Goal { holds, unless: holds.like(0), at });
            let in_pieces = apart.is_some_and(|goal| prover.proves(goal, Depth::Local));
            if in_pieces || self.refines(now, theirs, at, prover, choices) {
                prover.shared.extend([theirs.bits, theirs.poison]);
                return (now != theirs).then_some((theirs, in_pieces));
            }
        }
        self.unsynced.insert(now, (synced, total));
        None
    }

    fn refines(
        &mut self,
        ours: Memory<'a>,
        theirs: Memory<'a>,
        at: Point,
        prover: &mut Prover<'_, 'a>,
        choices: &mut Choices<'a>,
    ) -> bool {
        if ours == theirs {
            return true;
        }
        let ours = Memory { bits: choices.resolve(ours.bits), poison: choices.resolve(ours.poison) };
        let claim = |Difference { ours, theirs, when }| {
            if self.strategy.makes_choices {
                aim(choices, ours.bits, theirs.bits);
            }
            let ours = Value { bits: choices.resolve(ours.bits), poison: choices.resolve(ours.poison) };
            Claim { ours, theirs, when: when.unwrap_or(ours.bits.terms().truth(true)), at }
        };
        let claims: Vec<_> = ours.differences(theirs, self.pointer_bits, |_| false).into_iter().map(claim).collect();
        claims.iter().all(|claim| self.sweeper.may_be_equal(claim.ours, claim.theirs.bits))
            && claims.into_iter().flat_map(Claim::goals).all(|goal| prover.proves(goal, Depth::Local))
    }
}
