//! How the two sides of one run have used memory, apart from which bytes they touched and what those held.

use mirtv_machine::Access;
use rustc_hash::FxHashMap;

use crate::Kind;

/// How far below the stack pointer an access is taken to be on the stack.
const STACK_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub struct Visit<'a> {
    pub access: Access<'a>,
    pub start: u64,
    pub length: u64,
    /// The last event before it that could change memory.
    pub last_event: u32,
    pub step: u32,
}

pub struct Misconduct {
    pub kind: Kind,
    pub reason: &'static str,
    pub address: u64,
    /// What the input does with the byte, and what the output does.
    pub seen: [&'static str; 2],
    pub steps: [Option<u32>; 2],
}

impl Visit<'_> {
    fn bytes(self) -> impl Iterator<Item = u64> {
        (0..self.length).map(move |offset| self.start.wrapping_add(offset))
    }

    pub fn covers(self, address: u64) -> bool {
        address.wrapping_sub(self.start) < self.length
    }

    fn is_below_stack(self, address: u64) -> bool {
        self.access
            .top
            .and_then(|top| top.to_u64()?.checked_sub(address))
            .is_some_and(|gap| (1..STACK_BYTES).contains(&gap))
    }
}

/// What all of one side's visits of a byte come to.
#[derive(Clone, Copy, Default)]
struct Use {
    last_event: u32,
    is_written: bool,
    is_lasting: bool,
    is_invariant: bool,
    is_below_stack: bool,
}

fn uses(visits: &[Visit]) -> FxHashMap<u64, Use> {
    let mut all = FxHashMap::<_, Use>::default();
    for visit in visits {
        let (is_lasting, is_invariant) = (visit.access.is_lasting(), visit.access.is_invariant());
        for address in visit.bytes() {
            let known = all.entry(address).or_default();
            known.last_event = visit.last_event;
            known.is_written |= visit.access.writes;
            known.is_lasting |= is_lasting;
            known.is_invariant |= is_invariant;
            known.is_below_stack |= visit.is_below_stack(address);
        }
    }
    all
}

/// `is_object` says whether a byte lies in a global or a stack object, which no call frees. `is_exposed` says whether
/// one lies in a frame that only the output has, out of the shelter of a stack pointer.
pub fn first_misconduct(
    [before, after]: [&[Visit]; 2],
    is_object: impl Fn(u64) -> bool,
    is_exposed: impl Fn(u64, u64) -> bool,
) -> Option<Misconduct> {
    let is_plain = |visit: &Visit| {
        visit.last_event == 0
            && !visit.access.is_invariant()
            && !visit.is_below_stack(visit.start)
            && !visit.access.copying.contains(mirtv_machine::Copying::CALLED)
    };
    if before.iter().chain(after).all(is_plain) {
        return None;
    }
    let (ours, theirs) = (uses(before), uses(after));
    let of_output = |visit: &Visit, address: u64| {
        let is_exposed = visit.access.top.and_then(|top| top.to_u64()).is_some_and(|top| is_exposed(address, top));
        let old = ours.get(&address).copied().or(is_exposed.then(Use::default))?;
        let (reason, seen) = if visit.is_below_stack(address) && !old.is_below_stack {
            ("the output uses a byte below the stack pointer, where a signal may write", ["above it", "below it"])
        } else if visit.access.is_invariant() && !old.is_invariant && old.is_written {
            ("the output marks a byte as `invariant` that is written", ["written", "invariant"])
        } else if visit.last_event > old.last_event && !old.is_lasting && !is_object(address) {
            ("the output touches a byte after a call that may have freed it", ["not touched again", "touched"])
        } else {
            return None;
        };
        Some(Misconduct { kind: Kind::Ub, reason, address, seen, steps: [None, Some(visit.step)] })
    };
    let of_input = |visit: &Visit, address: u64| {
        let is_dropped = theirs.get(&address).is_none_or(|new| visit.access.writes && !new.is_written);
        let (reason, seen) = ("the output drops a copy or a fill that must be made", ["touched", "not touched"]);
        is_dropped.then_some(Misconduct { kind: Kind::Memory, reason, address, seen, steps: [Some(visit.step), None] })
    };
    let mut kept = before.iter().filter(|visit| visit.access.copying.contains(mirtv_machine::Copying::CALLED));
    (after.iter().find_map(|visit| visit.bytes().find_map(|address| of_output(visit, address))))
        .or_else(|| kept.find_map(|visit| visit.bytes().find_map(|address| of_input(visit, address))))
}
