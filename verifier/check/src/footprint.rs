//! That the output touches only bytes that it may, and that what it promises of them is true.
//!
//! It may read what the input accesses, the rest of the aligned blocks that those accesses lie in, and any object
//! whose size is known. It may write only what the input writes, and its own stack. A call may free any
//! other byte, so the input's access must not lie before one.
//!
//! A load that is wider than the input's keeps that one's promises, which may be false of the *spare* bytes. That is
//! harmless only if nothing rests on their values, so the run must have taken them to hold anything.

use mirtv_ir::{MemFlags, StackObject};
use std::rc::Rc;

use mirtv_machine::{Access, Copying, Named, Object, Program};
use mirtv_term::Term;
use rustc_hash::FxHashMap;

use crate::claims::{Obligation, Subject};
use crate::prove::{Goal, Path, Point, Prover};

/// Accesses up to this long are compared byte by byte.
const LONGEST: u64 = 4096;
/// How many of the input's accesses are offered to the solver as cover for one of the output's.
const MOST_COVERS: usize = 48;

/// The length of an access together with the rest of its aligned blocks.
fn readable_length(access: Access) -> Term {
    let spare = access.length.like(access.alignment.max(1) - 1);
    if access.length.is_const() { (access.length + spare) & !spare } else { access.length }
}

/// Whether `byte` visibly lies in the access.
fn holds<'a>(access: Access<'a>, byte: Term<'a>) -> bool {
    let offset = byte.distance_from(access.address).zip(access.length.to_u64());
    offset.is_some_and(|(offset, length)| (0..length.into()).contains(&offset))
}

/// Whether two accesses visibly share no byte that matters to the second.
fn are_apart<'a>(first: Access<'a>, second: Access<'a>) -> bool {
    let matters = |byte: &u64| *byte >= u64::BITS.into() || second.ignored >> byte & 1 == 0;
    let length = second.length.to_u64().filter(|&length| length <= LONGEST);
    first.length.is_const()
        && second.address.distance_from(first.address).is_some()
        && length.is_some_and(|it| (0..it).filter(matters).all(|byte| !holds(first, second.address.advance(byte))))
}

/// The input's accesses.
pub struct Footprint<'b, 'a> {
    program: &'b Program<'a>,
    pub all: Vec<(Point, Access<'a>)>,
    /// Where memory may be freed, in order of stage: at calls and the like, and in loops.
    barriers: &'b [Point],
    by_range: FxHashMap<(Term<'a>, Term<'a>), Vec<usize>>,
    /// By base and offset. Made only if some access has no twin.
    by_byte: Option<FxHashMap<(Term<'a>, u64), Vec<usize>>>,
    /// Whether an obligation has a variable of its own that stands for any byte of an access.
    pub has_probes: bool,
}

/// What one of the input's accesses must show of one of the output's.
#[derive(Clone, Copy, PartialEq)]
enum Demand {
    /// Only that the bytes are touched.
    Bytes,
    /// That they may be touched at that time.
    Right,
    /// That, and all that the memory operands promise.
    Promises,
}

impl<'b, 'a> Footprint<'b, 'a> {
    pub fn new(program: &'b Program<'a>, all: Vec<(Point, Access<'a>)>, barriers: &'b [Point]) -> Self {
        let mut by_range: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (index, (_, access)) in all.iter().enumerate() {
            by_range.entry((access.address, access.length)).or_default().push(index);
        }
        Footprint { program, all, barriers, by_range, by_byte: None, has_probes: false }
    }

    fn meets(&self, demand: Demand, access: Access<'a>, by: Access<'a>, prover: &Prover<'_, 'a>) -> bool {
        // The checker follows a new frame of fixed size itself.
        let is_elsewhere = || {
            prover.objects.lays_out_frame() && !self.program.has_variable_frame()
                || by.object(prover.objects).is_some_and(|object| !object.is_stack())
                || by.is_outside_frame(self.program)
        };
        // One address may be reached from several objects, of which alias analysis believes different things.
        let is_akin = |ours| by.operands().all(|theirs| self.program.have_same_roots(ours, theirs));
        let access = Access { is_placed: access.is_placed && access.operands().all(is_akin), ..access };
        access.is_no_more_than(by)
            && (demand == Demand::Bytes || access.is_as_sheltered_as(by, is_elsewhere))
            && (demand != Demand::Promises
                || access.promises_no_more_than(by, |a, b| prover.objects.is_same_symbol(a, b))
                    && self.allows_marks(access.copying, by.copying))
    }

    /// Whether the output may copy bytes with these marks, where the input has touched them with `old`.
    fn allows_marks(&self, new: Copying, old: Copying) -> bool {
        let is_lasting = |object: &StackObject| object.fixed && object.offset >= 0 && object.immutable;
        let may_be_tail = || old.contains(Copying::TAIL) || self.program.function.stack.iter().all(is_lasting);
        // The step from LLVM IR has a rule of its own, since it spells out `byval` with inline copies.
        let may_call = !old.contains(Copying::INLINE) || self.program.is_translation;
        (!new.contains(Copying::TAIL) || may_be_tail()) && (!new.contains(Copying::CALLABLE) || may_call)
    }

    /// The barriers that may have freed what the input touched at `place`, by the time of `at`.
    fn between(&self, (place, access): (Point, Access), at: Point) -> &'b [Point] {
        let [from, to] = [place, at].map(|point| self.barriers.partition_point(|barrier| barrier.stage < point.stage));
        let is_timeless = access.is_lasting() && !access.writes && !access.has_passing_tags();
        if from >= to || is_timeless { &[] } else { &self.barriers[from..to] }
    }

    /// Those of the input's accesses in `list` that surely happen if the output's does, the latest first. The next
    /// one counts too if it is to a spill slot.
    fn sure<'f>(
        &'f self,
        list: Option<&'f Vec<usize>>,
        at: Point,
        prover: &'f Prover,
    ) -> impl Iterator<Item = Access<'a>> + Clone {
        let list = list.map_or(&[][..], Vec::as_slice);
        let (earlier, later) = list.split_at(list.partition_point(|&index| self.all[index].0.stage <= at.stage));
        let next = later.first().filter(|&&index| self.all[index].1.is_spill(self.program));
        (earlier.iter().rev().chain(next))
            .map(|&index| self.all[index])
            .filter(move |(place, _)| prover.paths.implies(at.path, place.path))
            .filter(move |&found| self.between(found, at).is_empty())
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

    /// The input's accesses whose aligned blocks visibly hold this byte of `access`.
    fn listed(&self, access: Access<'a>, byte: u64) -> Option<&Vec<usize>> {
        let (base, offset) = access.address.place();
        self.by_byte.as_ref()?.get(&(base, (offset.to_i128() as u64).wrapping_add(byte)))
    }

    /// Whether it does not matter what the access promises of this byte.
    fn is_spare(&self, access: Access<'a>, byte: u64) -> bool {
        let is_ignored = byte < u64::BITS.into() && access.ignored >> byte & 1 == 1;
        let mut near = self.listed(access, byte).into_iter().flatten();
        (is_ignored || access.promises_nothing())
            && !near.any(|&it| holds(self.all[it].1, access.address.advance(byte)))
    }

    /// Whether the input visibly touches every byte of the access, and whether it visibly implies its alignment.
    fn plainly_allows(
        &mut self,
        at: Point,
        access: Access<'a>,
        demand: Demand,
        prover: &Prover<'_, 'a>,
    ) -> (bool, bool) {
        let aligns = |ours: Access<'a>| {
            let ((offset, claimed), (our_offset, known)) = (access.best_aligned_byte(), ours.best_aligned_byte());
            let distance = access.address.distance_from(ours.address);
            let distance = distance.map_or(1, |it| it + i128::from(offset) - i128::from(our_offset));
            known >= claimed && distance % i128::from(claimed) == 0
        };
        if self
            .sure(self.by_range.get(&(access.address, access.length)), at, prover)
            .any(|ours| self.meets(demand, access, ours, prover) && aligns(ours))
        {
            return (true, true);
        }
        self.index_bytes();
        let at_byte = |byte: u64| self.sure(self.listed(access, byte), at, prover);
        let allows = |byte: u64, ours: Access<'a>| {
            // The rest of an aligned block may be read, but what is promised of an access is not promised of that.
            let may_read = || !access.writes && (demand != Demand::Promises || self.is_spare(access, byte));
            self.meets(demand, access, ours, prover) && (holds(ours, access.address.advance(byte)) || may_read())
        };
        let length = access.length.to_u64().filter(|&length| length <= LONGEST);
        (
            length.is_some_and(|length| (0..length).all(|byte| at_byte(byte).any(|ours| allows(byte, ours)))),
            at_byte(0).any(aligns),
        )
    }

    /// That any one byte of the access lies in something that allows it.
    fn coverage(&mut self, at: Point, access: Access<'a>, demand: Demand, prover: &Prover<'_, 'a>) -> Goal<'a> {
        let (terms, paths) = (access.address.terms(), &prover.paths);
        let offset = terms.var(access.address.width());
        let byte = access.address + offset;
        self.has_probes = true;
        let usable = |(place, ours): &&(Point, Access<'a>)| {
            place.stage <= at.stage
                && self.between((*place, *ours), at).len() <= MOST_COVERS
                && ours.address.width() == byte.width()
                && self.meets(demand, access, *ours, prover)
        };
        let mut covers: Vec<_> = self.all.iter().filter(usable).collect();
        covers.sort_by_key(|(place, _)| (place.path != at.path, at.stage - place.stage));
        let within = covers.iter().take(MOST_COVERS).map(|&&(place, ours)| {
            let length = if access.writes || demand == Demand::Promises { ours.length } else { readable_length(ours) };
            let happens = |place: &Point| paths.beyond(place.path, paths.common(place.path, at.path));
            let is_freed = terms.any(self.between((place, ours), at).iter().map(happens));
            let placement = access.placement(ours, byte, |a, b| prover.objects.is_same_symbol(a, b));
            let is_placed = terms.all(placement.filter(|_| demand == Demand::Promises));
            happens(&place) & !is_freed & Access { length, ..ours }.contains(byte) & is_placed
        });
        let object = prover.objects.summand(access.address).filter(|object| self.owns(object, access, demand, prover));
        let inside = object.and_then(|object| {
            Some((byte - object.start()).ult(byte.like(object.size.filter(|_| !object.may_be_null)?)))
        });
        Goal { holds: terms.any(within.chain(inside)), unless: !offset.ult(access.length), at }
    }

    /// Whether the access needs nothing but to lie within `object`.
    fn owns(&self, object: &Object, access: Access<'a>, demand: Demand, prover: &Prover<'_, 'a>) -> bool {
        let is_promised = || {
            let calls_in_place_of_inline =
                |(_, ours): &(Point, Access)| !self.allows_marks(access.copying & Copying::CALLABLE, ours.copying);
            if !access.copying.is_empty() && self.all.iter().any(calls_in_place_of_inline) {
                return false;
            } else if access.promises_only_its_object(object.constant) {
                return true;
            }
            let same = |a: Named, b: Named| prover.objects.is_same_symbol(a, b);
            let is_alike =
                |ours: &Access<'a>| prover.objects.summand(ours.address).is_some_and(|it| it.key == object.key);
            let alike = self.all.iter().map(|found| found.1).filter(is_alike);
            let (mut vouching, others): (Vec<_>, Vec<_>) =
                alike.partition(|&ours| access.promises_no_more_than(ours, same));
            vouching.retain(|&ours| access.placement(ours, access.address, same).is_none());
            // What one part of an object is promised of its type or its constancy says nothing of another, and what one
            // path promises says nothing of another that treats the bytes otherwise.
            if !access.operands().any(|it| it.flags.intersects(MemFlags::INVARIANT | MemFlags::ALIAS_INFO)) {
                return !vouching.is_empty();
            } else if !others.iter().all(|&ours| are_apart(ours, access)) {
                return false;
            }
            let is_vouched = |byte: u64| vouching.iter().any(|&ours| holds(ours, access.address.advance(byte)));
            let bytes = 0..access.length.to_u64().filter(|&length| length <= LONGEST).unwrap_or(0);
            bytes.clone().any(is_vouched)
                && bytes.into_iter().all(|byte| is_vouched(byte) || self.is_spare(access, byte))
        };
        demand != Demand::Bytes && (!access.writes || object.is_stack()) && (demand == Demand::Right || is_promised())
    }

    /// Whether the input's accesses, or the object that it lies in, visibly allow the access, and its alignment.
    fn needs_no_solver(
        &mut self,
        at: Point,
        access: Access<'a>,
        demand: Demand,
        prover: &Prover<'_, 'a>,
    ) -> (bool, bool) {
        let (touched, aligned) = self.plainly_allows(at, access, demand, prover);
        let is_owned = |(object, offset): (Rc<Object>, i128)| {
            access.length.to_u64().is_some_and(|length| object.holds(offset, length))
                && !object.may_be_null
                && self.owns(&object, access, demand, prover)
        };
        (touched || prover.objects.resolve(access.address).is_some_and(is_owned), aligned)
    }

    /// The bytes that a run would have to ignore for the load to be plainly allowed, if that would do.
    fn spare_bytes(&mut self, at: Point, load: Access<'a>, prover: &Prover<'_, 'a>) -> Option<u64> {
        let length = load.length.to_u64().filter(|_| !load.writes)?.min(u64::BITS.into());
        let mut is_allowed = |ignored| self.needs_no_solver(at, Access { ignored, ..load }, Demand::Promises, prover).0;
        is_allowed(u64::MAX).then(|| (0..length).map(|byte| 1u64 << byte).filter(|bit| !is_allowed(!bit)).sum())
    }

    /// What is left to prove of one of the accesses of `output`. With `is_constant` it reads bytes that are always
    /// there and that nothing writes, so only its alignment can be false.
    pub fn obligations(
        &mut self,
        (at, access, line): (Point, Access<'a>, u32),
        is_constant: bool,
        output: &Program<'a>,
        prover: &Prover<'_, 'a>,
    ) -> Vec<Obligation<'a>> {
        let (mut is_promised, aligned) = self.needs_no_solver(at, access, Demand::Promises, prover);
        is_promised |= is_constant;
        // A selector, a combiner or a GPU's pass that merges accesses names the whole by the pointer of one.
        let is_placed = !is_promised
            && (self.program.has_generic_opcodes || self.program.wave.is_some())
            && self
                .all
                .iter()
                .any(|&(place, ours)| access.is_placed_by(ours) && prover.paths.implies(at.path, place.path));
        let access = Access { is_placed, ..access };
        is_promised |= is_placed && self.needs_no_solver(at, access, Demand::Promises, prover).0;
        let mut left = Vec::new();
        if !aligned {
            let (offset, alignment) = access.best_aligned_byte();
            let inner = Access { address: access.address.advance(offset), alignment, ..access };
            let goal = Goal { holds: !inner.is_misaligned(), unless: access.address.terms().truth(false), at };
            left.push(Obligation { goal, subject: Subject::new("that an access has its stated alignment", line) });
        }
        let is_hoistable = |&index: &usize| self.all[index].1.may_be_hoisted();
        let has_twin =
            || self.by_range.get(&(access.address, access.length)).is_some_and(|it| it.iter().any(is_hoistable));
        let object = prover.objects.summand(access.address);
        if access.may_be_hoisted()
            && prover.objects.resolve(access.address).is_none()
            && (object.is_some() || !has_twin())
        {
            let is_inside = |object: Rc<Object<'a>>| {
                let last = access.length.like(object.size.unwrap_or(0)) - access.length;
                !last.ult(access.address - object.start()) & !last.sign()
            };
            let holds = object.map_or(access.address.terms().truth(false), is_inside);
            let goal = Goal { holds, unless: holds.like(0), at: Point::new(Path::ALWAYS, at.stage) };
            left.push(Obligation { goal, subject: Subject::new("that a load from a pool needs no guard", line) });
        }
        if !is_promised {
            if let Some(spare) = self.spare_bytes(at, access, prover) {
                *output.spare_bytes.borrow_mut().entry(line).or_default() |= spare;
            }
            let what = match self.needs_no_solver(at, access, Demand::Right, prover).0 {
                true => "that a memory operand promises no more than the input's",
                false => "that an access stays within the input's bytes",
            };
            let goal = self.coverage(at, access, Demand::Promises, prover);
            left.push(Obligation { goal, subject: Subject::new(what, line) });
        }
        left
    }

    /// With the sides the other way round: that the output makes one of the input's accesses too. Those of the output's
    /// that are to show it are used up, so that none stands for two.
    pub fn includes(&mut self, (at, access): (Point, Access<'a>), prover: &Prover<'_, 'a>) -> Option<Obligation<'a>> {
        let twins = self.by_range.get(&(access.address, access.length)).filter(|twins| !twins.is_empty());
        let mut candidates = twins.cloned().unwrap_or_else(|| self.by_range.values().flatten().copied().collect());
        let is_timely = |found: (Point, Access)| found.0.stage <= at.stage && self.between(found, at).is_empty();
        candidates.sort_by_key(|&index| (!is_timely(self.all[index]), index));
        let is_within = |inner: Point, outer: Point| prover.paths.implies(inner.path, outer.path);
        let mut taken = Vec::from_iter(candidates.iter().copied().find(|&index| is_within(at, self.all[index].0)));
        if taken.is_empty() {
            for index in candidates.into_iter().filter(|&index| is_within(self.all[index].0, at)) {
                if !taken.iter().any(|&other| is_within(self.all[index].0, self.all[other].0)) {
                    taken.push(index);
                }
            }
        }
        for &index in &taken {
            let range = (self.all[index].1.address, self.all[index].1.length);
            self.by_range.entry(range).and_modify(|list| list.retain(|&other| other != index));
        }
        taken.sort_unstable();
        let mut own = Footprint::new(self.program, taken.iter().map(|&index| self.all[index]).collect(), self.barriers);
        let is_plain = own.plainly_allows(at, access, Demand::Bytes, prover).0;
        let goal = (!is_plain).then(|| own.coverage(at, access, Demand::Bytes, prover))?;
        self.has_probes = true;
        Some(Obligation { goal, subject: Subject::new("that a copy or a fill is still made", 0) })
    }
}
