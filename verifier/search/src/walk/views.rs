//! Reading what a generic input carries round a loop off the output's words.
//!
//! Passes keep phis in order, and widen them, widen their lanes, or split them. So the first guess goes by order. If it
//! fails on the way round, every place that fits on entry is a candidate, and each arrival rules some out.

use std::collections::{BTreeMap, BTreeSet};

use mirtv_check::prove::{Depth, Goal};
use mirtv_check::simulation::{Field, Location};
use mirtv_machine::{Program, Side, Value, virtual_register};
use rustc_hash::FxHashMap;

use super::invariants::Scene;
use super::liveness::WORD;

#[derive(Default)]
pub struct Views {
    /// For each part of the input, the output's bits that it may be, the likeliest first.
    candidates: FxHashMap<Field, Vec<Field>>,
    /// The guess by order has failed.
    is_thorough: bool,
}

/// `width` bits of a location, in steps of `step`.
pub fn fields(side: Side, location: Location, width: u32, step: u32) -> impl Iterator<Item = Field> {
    (0..width).step_by(step as usize).map(move |low| Field { side, location, low, width: step.min(width - low) })
}

/// How many bits of a location that is `width` wide are poison together.
fn lane_bits(program: &Program, location: Location, width: u32) -> u32 {
    match location {
        Location::Virtual(register) => {
            program.function.vreg(register).ty.map_or(width, |ty| ty.element().bits().min(width))
        }
        Location::Slot(_) => 8,
        _ => width,
    }
}

fn overlap(first: Field, second: Field) -> Option<Field> {
    let (low, end) = (first.low.max(second.low), (first.low + first.width).min(second.low + second.width));
    ((first.side, first.location) == (second.side, second.location) && low < end).then(|| Field {
        low,
        width: end - low,
        ..first
    })
}

impl<'a> Scene<'_, '_, '_, '_, 'a> {
    fn width(&self, side: Side, location: Location) -> u32 {
        self.state.thread(side).cells.get(&location).map_or(0, |slot| slot.value.width())
    }

    fn value(&mut self, field: Field) -> Option<Value<'a>> {
        let whole = self.state.thread(field.side).cells.get(&field.location)?.value;
        let part = (field.low + field.width <= whole.width()).then(|| whole.extract(field.low, field.width))?;
        let choices = &mut self.simulation.choices;
        Some(Value { bits: choices.resolve(part.bits), poison: choices.resolve(part.poison) })
    }

    /// How well the output's bits match the input's.
    fn fit(&mut self, [ours, theirs]: [Field; 2]) -> Fit {
        let is_undefined = self
            .state
            .thread(Side::Before)
            .cells
            .get(&ours.location)
            .is_some_and(|it| it.origin == mirtv_machine::Origin::Undef);
        let (Some(ours), Some(theirs)) = (self.value(ours), self.value(theirs)) else { return Fit::No };
        let mut known = ours.bits.placed_pieces().filter(|(_, piece)| !piece.has_choice() && !is_undefined).peekable();
        match known.peek() {
            None => Fit::Anything,
            Some(_) if ours.bits == theirs.bits => Fit::Same,
            Some(_) => {
                let part = |value: Value<'a>, (low, piece): (u32, mirtv_term::Term)| value.extract(low, piece.width());
                let agrees = |place| self.hints.look_equal(part(ours, place), part(theirs, place).bits);
                if known.all(agrees) { Fit::Alike } else { Fit::No }
            }
        }
    }

    fn proves(&mut self, [ours, theirs]: [Field; 2]) -> bool {
        let (Some(ours), Some(theirs)) = (self.value(ours), self.value(theirs)) else { return false };
        let at = self.simulation.here(self.state);
        self.simulation
            .prover
            .proves(Goal { holds: ours.bits.equals(theirs.bits), unless: ours.poison.nonzero(), at }, Depth::Local)
    }

    /// A word of the input's, cut at the ends of its lanes.
    fn parts(&self, word: Field) -> impl Iterator<Item = Field> + use<> {
        let width = self.width(word.side, word.location);
        let lanes = fields(word.side, word.location, width, lane_bits(&self.programs[0], word.location, width));
        lanes.filter_map(move |lane| overlap(word, lane))
    }

    fn phis(&self, side: Side) -> Vec<Location> {
        let phis = self.programs[side as usize].phis(self.state.thread(side).at.block);
        let results = phis.filter_map(|phi| virtual_register(phi.operands.first()?)).map(Location::Virtual);
        results.filter(|&result| self.width(side, result) > 0).collect()
    }

    /// The ways in which one of the output's locations may hold the input's `parts` from the first on: as they lie, or
    /// with wider lanes.
    fn shapes(&self, parts: &[Field], theirs: Location) -> Vec<Vec<[Field; 2]>> {
        let (first, room) = (parts[0], self.width(Side::After, theirs));
        let whole = self.width(Side::Before, first.location);
        let (lane, stride) =
            (lane_bits(&self.programs[0], first.location, whole), lane_bits(&self.programs[1], theirs, room));
        let stride = if stride < room { stride } else { room / (whole / lane).next_power_of_two() };
        let shape = |stride: u32| {
            let place = |&part: &Field| {
                let low = (part.low - first.low) / lane * stride + (part.low - first.low) % lane;
                (low + part.width <= room && low % WORD + part.width <= WORD)
                    .then_some([part, Field { side: Side::After, location: theirs, low, ..part }])
            };
            parts.iter().map_while(place).collect::<Vec<_>>()
        };
        let strides = (lane < whole && stride > lane).then_some(stride).into_iter().chain([lane]);
        strides.map(shape).filter(|views| !views.is_empty()).collect()
    }

    /// Pairs the input's `parts` with the output's phis in order, and any other location with its namesake.
    fn by_order(&mut self, parts: &[Field]) -> Vec<[Field; 2]> {
        let (ours, theirs, mut next, mut views) = (self.phis(Side::Before), self.phis(Side::After), 0, Vec::new());
        for &phi in &ours {
            let own: Vec<_> = parts.iter().copied().filter(|part| part.location == phi).collect();
            let mut done = 0;
            while done < own.len() {
                let places = (next..theirs.len()).chain(0..next).filter(|&place| done == 0 || place == next);
                let shapes: Vec<_> = places
                    .flat_map(|place| self.shapes(&own[done..], theirs[place]).into_iter().map(move |it| (place, it)))
                    .collect();
                let Some((place, found)) =
                    shapes.into_iter().find(|(_, shape)| shape.iter().all(|&view| self.fit(view) != Fit::No))
                else {
                    break;
                };
                (done, next) = (done + found.len(), place + 1);
                views.extend(found);
            }
        }
        let others = parts
            .iter()
            .filter(|part| !ours.contains(&part.location))
            .map(|&part| [part, Field { side: Side::After, ..part }]);
        views.extend(others.filter(|&view| self.fit(view) != Fit::No));
        views
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    No,
    /// The input's bits are all choices, so anything would.
    Anything,
    Alike,
    Same,
}

impl Views {
    /// Gives whether that is new.
    pub fn start_afresh(&mut self) -> bool {
        if !self.is_thorough {
            self.candidates.clear();
        }
        !std::mem::replace(&mut self.is_thorough, true)
    }

    /// A view for each part of the input's `words` that has one. `outputs` are the words that it may be in.
    pub fn pick(&mut self, scene: &mut Scene, words: &[Field], outputs: &[Field]) -> Vec<[Field; 2]> {
        let parts: Vec<_> = words.iter().flat_map(|&word| scene.parts(word)).collect();
        if parts.iter().any(|part| !self.candidates.contains_key(part)) {
            let likely: FxHashMap<_, _> = scene.by_order(&parts).into_iter().map(Into::into).collect();
            let outputs = || outputs.iter().copied();
            for &part in &parts {
                let is_lane = part.width < WORD && scene.width(part.side, part.location) > part.width;
                let within = |word: Field| {
                    let lows =
                        (0..=word.width.saturating_sub(part.width)).step_by(if is_lane { 8 } else { WORD as usize });
                    lows.map(move |low| Field { low: word.low + low, width: part.width, ..word })
                };
                let first =
                    likely.get(&part).copied().filter(|&it| outputs().any(|word| overlap(word, it) == Some(it)));
                let find = || {
                    let all = outputs().filter(|_| self.is_thorough || first.is_none()).flat_map(within);
                    let mut fitting: Vec<_> =
                        all.filter(|&other| Some(other) != first && scene.fit([part, other]) != Fit::No).collect();
                    let phis = scene.phis(Side::After);
                    fitting.sort_by_key(|other| !phis.contains(&other.location));
                    first.into_iter().chain(fitting).collect()
                };
                self.candidates.entry(part).or_insert_with(find);
            }
        }
        let is_there = |view: &&Field| outputs.iter().any(|&word| overlap(word, **view) == Some(**view));
        parts.into_iter().filter_map(|part| Some([part, *self.candidates[&part].iter().find(is_there)?])).collect()
    }

    /// Rules out what a state that has come to its header shows to be wrong. Gives whether one of the `views` is.
    pub fn learn(&mut self, scene: &mut Scene, views: &[[Field; 2]]) -> bool {
        let mut has_learnt = false;
        for &[part, view] in views {
            let Some(candidates) = self.candidates.get_mut(&part) else { continue };
            let mut fits: Vec<_> = candidates.iter().map(|&other| scene.fit([part, other])).collect();
            let best = fits.iter().copied().max().unwrap_or(Fit::No);
            // Samples know nothing of the path.
            if best == Fit::No && scene.proves([part, view]) {
                continue;
            }
            fits.reverse();
            candidates.retain(|_| fits.pop() == Some(best) && best != Fit::No);
            has_learnt |= !candidates.contains(&view);
        }
        has_learnt
    }
}

/// Cuts the `groups` of words where views begin and end, and adds the input's `words` to them.
pub fn attach(groups: Vec<Vec<Field>>, words: &[Field], views: &[[Field; 2]]) -> Vec<Vec<Field>> {
    let mut by_word = FxHashMap::<_, Vec<_>>::default();
    views.iter().for_each(|view| by_word.entry((view[1].location, view[1].low / WORD)).or_default().push(*view));
    let mut cut = Vec::new();
    for members in groups {
        let outputs = members.iter().filter(|word| word.side == Side::After);
        let inside: Vec<_> =
            outputs.filter_map(|word| by_word.get(&(word.location, word.low / WORD))).flatten().collect();
        let ends = inside.iter().flat_map(|view| [view[1].low % WORD, view[1].low % WORD + view[1].width]);
        let ends: Vec<_> = ends.chain([0, members[0].width]).collect::<BTreeSet<_>>().into_iter().collect();
        for &[low, end] in ends.array_windows() {
            let own = members.iter().map(|&word| Field { low: word.low + low, width: end - low, ..word });
            let seen = inside.iter().filter_map(|&&[ours, theirs]| {
                let skipped = low.checked_sub(theirs.low % WORD).filter(|&skipped| skipped < theirs.width)?;
                Some(Field { low: ours.low + skipped, width: end - low, ..ours })
            });
            cut.push(own.chain(seen).collect());
        }
    }
    // What has no view may be anything.
    for &word in words {
        let mut seen: Vec<_> = views.iter().filter_map(|view| overlap(word, view[0])).collect();
        seen.sort();
        let mut low = word.low;
        for next in seen.into_iter().chain([Field { low: word.low + word.width, width: 0, ..word }]) {
            cut.extend((next.low > low).then(|| vec![Field { low, width: next.low - low, ..word }]));
            low = next.low + next.width;
        }
    }
    cut
}

/// Each lane of the output's `poisoned` locations that is in one of the `classes`, with the input's views of it.
pub fn poisons(
    scene: &Scene,
    poisoned: &BTreeSet<Location>,
    classes: &[Vec<Field>],
    views: &[[Field; 2]],
) -> Vec<Vec<Field>> {
    let lanes_of = |field: Field| {
        let width = scene.width(field.side, field.location);
        let lanes = fields(
            field.side,
            field.location,
            width,
            lane_bits(&scene.programs[field.side as usize], field.location, width),
        );
        let is_poisoned = field.side == Side::After && poisoned.contains(&field.location);
        lanes.filter(move |_| is_poisoned).filter_map(move |lane| Some((lane, overlap(field, lane)?)))
    };
    let mut lanes: BTreeMap<_, _> =
        classes.iter().flatten().flat_map(|&field| lanes_of(field)).map(|(lane, _)| (lane, vec![lane])).collect();
    for &[ours, theirs] in views {
        for (lane, part) in lanes_of(theirs) {
            lanes
                .entry(lane)
                .and_modify(|all| all.push(Field { low: ours.low + part.low - theirs.low, width: part.width, ..ours }));
        }
    }
    lanes.into_values().collect()
}
