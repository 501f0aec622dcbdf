//! That the output touches only bytes that it may, and that the alignments it states are true.
//!
//! It may read what the input accesses, the rest of the aligned blocks that those accesses lie in, and any object
//! whose size is known. It may write only what the input writes, and its own stack.

use mirtv_machine::Access;
use mirtv_term::Term;
use rustc_hash::FxHashMap;

use super::obligations::{Obligation, Subject};
use crate::prove::{Goal, Point, Prover};

/// Accesses up to this long are compared byte by byte.
const LONGEST: u64 = 4096;
/// How many of the input's accesses are offered to the solver as cover for one of the output's.
const MOST_COVERS: usize = 48;

/// The length of an access together with the rest of its aligned blocks.
fn readable_length(access: Access) -> Term {
    let spare = access.length.like(access.alignment.max(1) - 1);
    if access.length.is_const() { (access.length + spare) & !spare } else { access.length }
}

/// The input's accesses.
#[derive(Default)]
pub struct Footprint<'a> {
    pub all: Vec<(Point, Access<'a>)>,
    by_range: FxHashMap<(Term<'a>, Term<'a>), Vec<usize>>,
    /// By base and offset. Made only if some access has no twin.
    by_byte: Option<FxHashMap<(Term<'a>, u64), Vec<usize>>>,
    /// Whether an obligation has a variable of its own that stands for any byte of an access.
    pub has_probes: bool,
}

impl<'a> Footprint<'a> {
    pub fn new(all: Vec<(Point, Access<'a>)>) -> Self {
        let mut by_range: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (index, (_, access)) in all.iter().enumerate() {
            by_range.entry((access.address, access.length)).or_default().push(index);
        }
        Footprint { all, by_range, by_byte: None, has_probes: false }
    }

    /// Those of the input's accesses in `list` that surely happen if the output's does, the latest first.
    fn sure<'f>(
        &'f self,
        list: Option<&'f Vec<usize>>,
        at: Point,
        prover: &'f Prover,
    ) -> impl Iterator<Item = Access<'a>> + Clone {
        let list =
            list.map_or(&[][..], |list| &list[..list.partition_point(|&index| self.all[index].0.stage <= at.stage)]);
        list.iter()
            .rev()
            .map(|&index| self.all[index])
            .filter(move |(place, _)| prover.paths.begins_with(at.path, place.path))
            .map(|found| found.1)
    }

    fn index_bytes(&mut self) {
        self.by_byte.get_or_insert_with(|| {
            let mut by_byte: FxHashMap<_, Vec<_>> = FxHashMap::default();
            for (index, (_, access)) in self.all.iter().enumerate() {
                let (base, offset) = access.address.place();
                for byte in 0..readable_length(*access).to_u64().unwrap_or(0).min(LONGEST) {
                    by_byte.entry((base, (offset.to_i128() as u64).wrapping_add(byte))).or_default().push(index);
                }
            }
            by_byte
        });
    }

    /// Whether the input visibly touches every byte of the access, and whether it visibly implies its alignment.
    fn plainly_allows(&mut self, at: Point, access: Access<'a>, prover: &Prover) -> (bool, bool) {
        let aligns = |ours: Access<'a>| {
            let distance = access.address.distance_from(ours.address).unwrap_or(1);
            ours.alignment >= access.alignment && distance % i128::from(access.alignment.max(1)) == 0
        };
        if self
            .sure(self.by_range.get(&(access.address, access.length)), at, prover)
            .any(|ours| access.is_no_more_than(ours) && aligns(ours))
        {
            return (true, true);
        }
        self.index_bytes();
        let (base, offset) = access.address.place();
        let at_byte = |byte: u64| {
            let list = self
                .by_byte
                .as_ref()
                .and_then(|by_byte| by_byte.get(&(base, (offset.to_i128() as u64).wrapping_add(byte))));
            self.sure(list, at, prover)
        };
        let holds = |ours: Access<'a>, byte: Term<'a>| {
            let offset = byte.distance_from(ours.address).zip(ours.length.to_u64());
            offset.is_some_and(|(offset, length)| (0..length.into()).contains(&offset))
        };
        let allows = |byte: u64, ours: Access<'a>| {
            access.is_no_more_than(ours) && (!access.writes || holds(ours, access.address.advance(byte)))
        };
        let length = access.length.to_u64().filter(|&length| length <= LONGEST);
        (
            length.is_some_and(|length| (0..length).all(|byte| at_byte(byte).any(|ours| allows(byte, ours)))),
            at_byte(0).any(aligns),
        )
    }

    /// That any one byte of the access lies in something that allows it.
    fn coverage(&mut self, at: Point, access: Access<'a>, prover: &Prover<'_, 'a>) -> Goal<'a> {
        let (terms, paths) = (access.address.terms(), &prover.paths);
        let offset = terms.var(access.address.width());
        let byte = access.address + offset;
        self.has_probes = true;
        let usable = |(place, ours): &&(Point, Access<'a>)| {
            place.stage <= at.stage && access.is_no_more_than(*ours) && ours.address.width() == byte.width()
        };
        let mut covers: Vec<_> = self.all.iter().filter(usable).collect();
        covers.sort_by_key(|(place, _)| (place.path != at.path, at.stage - place.stage));
        let within = covers.into_iter().take(MOST_COVERS).map(|&(place, ours)| {
            let length = if access.writes { ours.length } else { readable_length(ours) };
            paths.beyond(place.path, paths.common(place.path, at.path)) & Access { length, ..ours }.contains(byte)
        });
        let object = prover.objects.summand(access.address).filter(|object| !access.writes || object.is_stack());
        let inside = object.and_then(|object| {
            Some((byte - object.start()).ult(byte.like(object.size.filter(|_| !object.may_be_null)?)))
        });
        Goal { holds: terms.any(within.chain(inside)), unless: !offset.ult(access.length), at }
    }

    /// What is left to prove of one of the output's accesses.
    pub fn obligations(
        &mut self,
        (at, access, line): (Point, Access<'a>, u32),
        prover: &Prover<'_, 'a>,
    ) -> Vec<Obligation<'a>> {
        let is_verbatim = access.address.terms().is_verbatim();
        let (touched, aligned) = if is_verbatim { (false, false) } else { self.plainly_allows(at, access, prover) };
        let mut left = Vec::new();
        if !aligned {
            let goal = Goal { holds: !access.is_misaligned(), unless: access.address.terms().truth(false), at };
            left.push(Obligation { goal, subject: Subject::new("that an access has its stated alignment", line) });
        }
        let owned = || {
            let (object, offset) = prover.objects.resolve(access.address)?;
            Some(
                object.holds(offset, access.length.to_u64()?)
                    && !object.may_be_null
                    && (!access.writes || object.is_stack()),
            )
        };
        if !touched && owned() != Some(true) {
            let goal = self.coverage(at, access, prover);
            left.push(Obligation {
                goal,
                subject: Subject::new("that an access stays within the input's bytes", line),
            });
        }
        left
    }
}
