//! The lanes that wait, where `exec` is a register.
//!
//! Each side's lanes are parted into the active ones and a stack of *cohorts*, which were switched off together. A
//! cohort has a mask and its own copy of the vector locations. Each lane is in exactly one part, and holds what that
//! part's copy says. What the other parts say of it means nothing. So an instruction just works on the active copy, and
//! only a write of `exec` has to select.

use mirtv_machine::{Origin, Program, Side, Slot, Storage, Value};
use mirtv_term::{Op, Rewriter, Term};
use rustc_hash::FxHashMap;

use super::sets::{Set, Sets};
use super::{Exact, Waves};
use crate::prove::{Path, Point};
use crate::simulation::{Location, Place, Simulation, State, Thread};

/// The depth of the stack at which a function is given up on.
pub(super) const MOST_COHORTS: u8 = 128;

type Cells<'a> = FxHashMap<Place, Slot<'a>>;

/// Some lanes, and what they hold.
pub(super) struct Part<'a> {
    pub lanes: Set,
    /// The path says that there are none.
    pub is_empty: bool,
    pub cells: Cells<'a>,
}

/// Whether each lane has its own of a place.
pub fn is_vector(program: &Program, place: Place) -> bool {
    program.wave.as_ref().is_some_and(|wave| match place {
        Place::Virtual(register) => wave.storage(register) == Storage::Vector,
        Place::Unit(unit) => !wave.simt.is_scalar(unit),
        Place::Slot(id) => !program.function.stack.get(id.0 as usize).is_some_and(|it| wave.simt.is_scalar_slot(it)),
    })
}

impl<'a> Exact<'a> {
    /// Whether this lane is in a set, as a condition that [`Exact::narrow`] will know.
    pub(super) fn guard(&mut self, set: Set) -> Term<'a> {
        let truth = self.sets.truth(set);
        self.guards.extend([truth, !truth]);
        truth
    }

    /// `term` without the selections by cohort that are decided in the lanes of `care`.
    pub(super) fn narrow(&mut self, term: Term<'a>, care: Set, done: &mut Rewriter<'a>) -> Term<'a> {
        done.rewrite(term, &mut |node| match node.op() {
            _ if self.guards.contains(&node) => {
                let set = self.sets.of_truth(node);
                let within = self.sets.within(set, care);
                Some(if [Set::NONE, Set::ALL].contains(&within) { self.sets.truth(within) } else { node })
            }
            Op::Ite | Op::Concat | Op::Repeat | Op::Extract(_) => None,
            Op::Not | Op::And if node.width() == 1 => None,
            _ => Some(node),
        })
    }

    fn are_alike(&mut self, [a, b]: [Term<'a>; 2], care: Set, done: &mut Rewriter<'a>) -> bool {
        a == b || care != Set::ALL && self.narrow(a, care, done) == self.narrow(b, care, done)
    }

    /// Gives a part each of the `model`'s terms that is the same as its own in its `possible` lanes.
    fn imitate(&mut self, part: &mut Part<'a>, model: &Cells<'a>, possible: Set) {
        let (care, mut done) = (self.sets.and(part.lanes, possible), Rewriter::default());
        if part.is_empty || care == Set::NONE {
            return part.cells.clone_from(model);
        }
        for (place, own) in part.cells.iter_mut().filter(|it| care != part.lanes && it.1.origin != Origin::Undef) {
            let other = model.get(place).filter(|other| other.origin != Origin::Undef);
            if let Some(other) = other.filter(|it| self.are_alike([own.value.bits, it.value.bits], care, &mut done)) {
                own.value.bits = other.value.bits;
            }
        }
    }

    /// Those of a part's lanes that are in `care`.
    pub(super) fn share(&mut self, part: &Part<'a>, care: Set) -> Option<Part<'a>> {
        let lanes = Some(self.sets.and(part.lanes, care)).filter(|&lanes| lanes != Set::NONE)?;
        let (mut cells, mut done) = (part.cells.clone(), Rewriter::default());
        for slot in cells.values_mut().filter(|_| lanes != part.lanes) {
            slot.value.bits = self.narrow(slot.value.bits, lanes, &mut done);
        }
        Some(Part { lanes, is_empty: part.is_empty, cells })
    }
}

impl<'a> Simulation<'_, '_, 'a> {
    pub(super) fn exact(&mut self) -> &mut Exact<'a> {
        self.waves.as_mut().and_then(|waves| waves.exact.as_mut()).expect("only asked where exec is a register")
    }

    pub(super) fn sets(&mut self) -> &mut Sets<'a> {
        &mut self.exact().sets
    }

    pub fn follows_exec(&self) -> bool {
        matches!(self.waves, Some(Waves { exact: Some(_), .. }))
    }

    /// The one term for the whole mask of a set.
    pub(super) fn mask_of(&mut self, set: Set) -> Term<'a> {
        let mask = self.sets().mask(set);
        if !mask.is_const() && self.exact().named.insert(set) {
            let has_this_lane = self.sets().truth(set);
            self.prover.context.grant(Point::new(Path::ALWAYS, 0), has_this_lane.implies(mask.nonzero()));
        }
        self.waves.iter_mut().for_each(|waves| waves.mark_everywhere(mask));
        mask
    }

    /// Where the mask of a cohort is, or else that of the active lanes, and how wide that location is.
    fn mask_location(&self, cohort: Option<u8>) -> (Location, u32) {
        let (program, wave) = (&self.programs[0], self.programs[0].wave.as_ref().expect("it has lanes"));
        cohort.map_or((Location::Unit(wave.exec), program.model.units[wave.exec].width), |it| {
            (Location::Cohort(it), wave.size)
        })
    }

    /// The lanes of a cohort, or else the active ones.
    pub(super) fn lanes(&mut self, state: &mut State<'a>, side: Side, cohort: Option<u8>) -> Set {
        let ((location, width), size) = (self.mask_location(cohort), self.mask_location(Some(0)).1);
        let forgotten = || Value::from(self.terms().marked_var(width, state.epoch, false)).into();
        let held = state.threads[side as usize].cells.entry(location).or_insert_with(forgotten).value.bits;
        let mask = self.choices.resolve(held).trunc(size);
        self.sets().of_mask(mask)
    }

    pub(super) fn set_lanes(&mut self, thread: &mut Thread<'a>, cohort: Option<u8>, lanes: Set) {
        let (location, mask) = (self.mask_location(cohort).0, Value::from(self.mask_of(lanes)));
        let whole = thread.cells.get(&location).map_or(mask, |old| old.value.insert(0, mask));
        thread.cells.insert(location, whole.into());
    }

    /// Whether a set has any lane, if the path says.
    pub(super) fn is_occupied(&mut self, path: Path, lanes: Set) -> Option<bool> {
        let mask = self.mask_of(lanes);
        (lanes == self.exact().first).then_some(true).or_else(|| self.known(path, mask.nonzero()))
    }

    /// Takes each cohort out of a thread, and then the active lanes, which are said to be `active`.
    pub(super) fn take_parts(&mut self, state: &mut State<'a>, side: Side, active: Set) -> Vec<Part<'a>> {
        let cohorts = 0..state.thread(side).lanes.cohorts;
        let sets: Vec<_> = cohorts.map(|cohort| self.lanes(state, side, Some(cohort))).chain([active]).collect();
        let mut parts: Vec<_> = (sets.into_iter())
            .map(|lanes| Part {
                lanes,
                is_empty: self.is_occupied(state.path, lanes) == Some(false),
                cells: Cells::default(),
            })
            .collect();
        let (program, last) = (&self.programs[side as usize], parts.len() - 1);
        state.threads[side as usize].cells.retain(|&location, &mut slot| {
            let (part, place) = match (location, location.place()) {
                (Location::Waiting(cohort, place), _) => (usize::from(cohort), place),
                (_, Some(place)) if is_vector(program, place) => (last, place),
                (_, place) => return place.is_some(),
            };
            parts[part].cells.insert(
                place,
                Slot { value: Value { bits: self.choices.resolve(slot.value.bits), ..slot.value }, ..slot },
            );
            false
        });
        parts
    }

    /// The opposite of [`Simulation::take_parts`].
    pub(super) fn put_parts(&mut self, thread: &mut Thread<'a>, parts: Vec<Part<'a>>) {
        thread.lanes.cohorts = parts.len() as u8 - 1;
        for (number, part) in (0..).zip(parts) {
            let cohort = Some(number).filter(|&number| number < thread.lanes.cohorts);
            self.set_lanes(thread, cohort, part.lanes);
            let location = |place: Place| cohort.map_or(place.into(), |cohort| Location::Waiting(cohort, place));
            thread.cells.extend(part.cells.into_iter().map(|(place, slot)| (location(place), slot)));
        }
    }

    fn all_parts(&mut self, state: &mut State<'a>, side: Side) -> Vec<Part<'a>> {
        let active = self.lanes(state, side, None);
        self.take_parts(state, side, active)
    }

    /// One part for all the lanes of some. What one has forgotten is anything in its lanes.
    pub(super) fn unite(&mut self, mut parts: Vec<Part<'a>>, side: Side, epoch: u32) -> Part<'a> {
        let lanes = parts.iter().fold(Set::NONE, |all, part| self.sets().or(all, part.lanes));
        let is_empty = parts.iter().all(|part| part.is_empty);
        parts.retain(|part| is_empty || !part.is_empty);
        let (terms, mut cells) = (self.terms(), parts.pop().map(|last| last.cells).unwrap_or_default());
        for part in parts.into_iter().rev() {
            let guard = self.exact().guard(part.lanes);
            let mut places: Vec<_> = cells.keys().chain(part.cells.keys()).copied().collect();
            places.sort();
            places.dedup();
            for place in places {
                let arms = [part.cells.get(&place), cells.get(&place)].map(Option::<&Slot>::copied);
                let Some(like) = arms[0].or(arms[1]).filter(|_| arms[0] != arms[1]) else { continue };
                let [then, otherwise] = arms.map(|arm| match arm {
                    Some(slot) if slot.origin != Origin::Undef => slot.value,
                    _ => terms.marked_var(like.value.width(), epoch, arm.is_some() && side == Side::Before).into(),
                });
                cells.insert(place, Value::select(guard, then, otherwise).into());
            }
        }
        Part { lanes, is_empty, cells }
    }

    /// Adds a cohort that has no lanes, which may therefore hold anything.
    pub fn add_cohort(
        &mut self,
        state: &mut State<'a>,
        side: Side,
        cells: impl IntoIterator<Item = (Place, Term<'a>)>,
    ) {
        if self.follows_exec() && state.thread(side).lanes.cohorts < MOST_COHORTS {
            let mut parts = self.all_parts(state, side);
            let program = &self.programs[side as usize];
            let fits = |&(place, bits): &(Place, Term)| {
                is_vector(program, place) && place.width(program) == Some(bits.width())
            };
            let cells = cells.into_iter().filter(fits).map(|(place, bits)| (place, Value::from(bits).into())).collect();
            parts.insert(parts.len() - 1, Part { lanes: Set::NONE, is_empty: true, cells });
            self.put_parts(&mut state.threads[side as usize], parts);
        }
    }

    /// Makes one of the latest cohorts, so that `count` are left.
    pub fn fold_cohorts(&mut self, state: &mut State<'a>, side: Side, count: u8) {
        if self.follows_exec() && (1..state.thread(side).lanes.cohorts).contains(&count) {
            let mut parts = self.all_parts(state, side);
            let latest = parts.drain(usize::from(count) - 1..parts.len() - 1).collect();
            let one = self.unite(latest, side, state.epoch);
            parts.insert(parts.len() - 1, one);
            self.put_parts(&mut state.threads[side as usize], parts);
        }
    }

    /// The lanes that are not in any mask which `path` says to be empty, since it has left `common`.
    fn possible_lanes(&mut self, path: Path, common: Path) -> Set {
        let conditions: Vec<_> = self.prover.paths.conditions(path, common).collect();
        let sets = self.sets();
        conditions.into_iter().fold(Set::ALL, |left, condition| match sets.emptied_by(condition) {
            Some(none) => sets.without(left, none),
            None => left,
        })
    }

    /// Gives states that are to be joined the same number of cohorts. Where a state holds the same as another in all
    /// the lanes that it can have, it takes the other's term. So it leaves no trace that the wave has skipped a block.
    pub(in crate::simulation) fn match_cohorts(&mut self, states: &mut [State<'a>]) {
        let common = states.iter().fold(states[0].path, |common, state| self.prover.paths.common(common, state.path));
        let possible: Vec<_> = states.iter().map(|state| self.possible_lanes(state.path, common)).collect();
        let mut order: Vec<_> = (0..states.len()).collect();
        order.sort_by_key(|&index| possible[index] != Set::ALL);
        for side in [Side::Before, Side::After] {
            let mut all: Vec<_> = states.iter_mut().map(|state| self.all_parts(state, side)).collect();
            let count = all.iter().map(Vec::len).max().unwrap_or(0);
            for parts in &mut all {
                while parts.len() < count {
                    parts.insert(parts.len() - 1, Part { lanes: Set::NONE, is_empty: true, cells: Cells::default() });
                }
            }
            for place in 0..count {
                let column = || order.iter().map(|&index| &all[index][place]);
                let model = column().find(|part| !part.is_empty).or(column().find(|part| !part.cells.is_empty()));
                let model = model.map(|part| part.cells.clone()).unwrap_or_default();
                for (parts, &possible) in all.iter_mut().zip(&possible) {
                    self.exact().imitate(&mut parts[place], &model, possible);
                }
            }
            let memory = states[order[0]].thread(side).memory;
            for ((state, parts), &possible) in states.iter_mut().zip(all).zip(&possible) {
                let thread = &mut state.threads[side as usize];
                if self.exact().are_alike([thread.memory.bits, memory.bits], possible, &mut Rewriter::default()) {
                    thread.memory.bits = memory.bits;
                }
                self.put_parts(thread, parts);
            }
        }
    }

    /// Gives each mask of a state the one term for its set.
    pub(in crate::simulation) fn name_cohorts(&mut self, state: &mut State<'a>) {
        for side in [Side::Before, Side::After] {
            for cohort in (0..state.thread(side).lanes.cohorts).map(Some).chain([None]) {
                let lanes = self.lanes(state, side, cohort);
                self.set_lanes(&mut state.threads[side as usize], cohort, lanes);
            }
        }
    }

    /// At a header: the masks that are its own variables still part the lanes, as they do at each arrival.
    pub(in crate::simulation) fn part_lanes(&mut self, state: &mut State<'a>) {
        let (size, mut defined) = (self.mask_location(Some(0)).1, Vec::new());
        for thread in &state.threads {
            let cohorts = (0..thread.lanes.cohorts).map(Some).chain([None]);
            let held = |cohort| Some(thread.cells.get(&self.mask_location(cohort).0)?.value.bits.trunc(size));
            let Some(masks) = cohorts.map(held).collect::<Option<Vec<_>>>() else { continue };
            let is_new = |mask: &Term<'a>| mask.epoch() == state.epoch && !defined.contains(mask);
            let (new, old): (Vec<_>, Vec<_>) = masks.into_iter().partition(is_new);
            let sets = self.sets();
            let mut left = old.into_iter().fold(Set::ALL, |left, mask| {
                let taken = sets.of_mask(mask);
                sets.without(left, taken)
            });
            for (place, &mask) in new.iter().enumerate() {
                let own = if place + 1 == new.len() { Set::ALL } else { sets.of_mask(mask) };
                let own = sets.and(own, left);
                sets.define(mask, own);
                left = sets.without(left, own);
            }
            defined.extend(new);
        }
        self.name_cohorts(state);
    }
}
