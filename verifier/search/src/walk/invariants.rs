//! Finding which locations are equal whenever a loop comes round.
//!
//! Locations are taken a word at a time. The first guess is that words which come in equal stay equal, and that none
//! changes. Each arrival that shows otherwise teaches a finer guess, until one holds.

use std::collections::{BTreeMap, BTreeSet};

use mirtv_check::simulation::choices::Choices;
use mirtv_check::simulation::{Field, Invariant, Location, Pc, Simulation, State};
use mirtv_ir::{BlockId, Instruction, MemFlags};
use mirtv_machine::{Origin, Program, Side, Value, has_mask, virtual_register};
use mirtv_term::Term;
use rustc_hash::{FxHashMap, FxHashSet};

use super::SIDES;
use super::hints::Hints;
use super::liveness::{Live, WORD};
use super::mending::Namesakes;
use super::views::{self, Views};
use crate::choices::hit;

/// A [`Field`] of at most [`WORD`] bits.
type Word = Field;

/// What each word holds. `None` if it is undefined, or the input has yet to choose it.
pub type Words<'a> = BTreeMap<Word, Option<Term<'a>>>;

/// By loop and header.
pub type Lessons = FxHashMap<(BlockId, [Pc; 2]), Lesson>;

/// A state at a header, with what it takes to look at it.
pub struct Scene<'x, 'h, 'p, 's, 'a> {
    pub programs: &'p [Program<'a>; 2],
    pub state: &'x State<'a>,
    pub simulation: &'x mut Simulation<'p, 's, 'a>,
    pub hints: &'x mut Hints<'h, 'a>,
}

#[derive(Default)]
pub struct Lesson {
    /// Words with different labels are not always equal.
    labels: FxHashMap<Word, u32>,
    last_label: u32,
    varying: FxHashSet<Word>,
    /// For a word that the input leaves undefined at first, the output's word that it goes with.
    partners: FxHashMap<Word, Word>,
    /// Locations that come in undefined, and do not stay so.
    defined: FxHashSet<(Side, Location)>,
    changes_memory: bool,
    poisons_memory: bool,
    /// The output's locations that may become poison.
    poisoned: FxHashSet<Location>,
    /// Where the input is generic, what it changes is read off the output's words and is in no group.
    views: Views,
}

/// Words that are taken to be equal, with the output's first.
struct Group<'a> {
    members: Vec<Word>,
    /// What they hold, if they are taken not to change.
    kept: Option<Term<'a>>,
}

pub struct Guess<'a> {
    groups: Vec<Group<'a>>,
    memory: Option<Term<'a>>,
    /// Locations that are taken to stay undefined.
    undefined: Vec<(Side, Location)>,
    /// The input's words that were undefined and have no partner.
    lonely: Vec<Word>,
    /// What each word holds at the start of an iteration.
    start: Words<'a>,
    /// Each part of the input that is read off the output, with the bits that it is read from.
    views: Vec<[Field; 2]>,
    /// The output's locations that are taken not to be poison, and whether memory is.
    clean: Vec<Location>,
    is_memory_clean: bool,
    /// The words of a generic input that are taken not to change.
    steady: Vec<(Word, Value<'a>)>,
}

pub fn words<'a>(state: &State<'a>, choices: &mut Choices<'a>) -> Words<'a> {
    let mut words = Words::new();
    for side in SIDES {
        for (&location, slot) in &state.thread(side).cells {
            let bits = choices.resolve(slot.value.bits);
            for field in views::fields(side, location, bits.width(), WORD) {
                let word = bits.extract(field.low, field.width);
                let is_known = slot.origin != Origin::Undef && !word.has_choice();
                words.insert(field, is_known.then_some(word));
            }
        }
    }
    words
}

impl<'a> Guess<'a> {
    pub fn begin(&mut self, start: &State<'a>, choices: &mut Choices<'a>) {
        if !self.lonely.is_empty() {
            self.start = words(start, choices);
        }
    }
}

/// Joins groups whose members are next to each other in the same locations.
fn classes(groups: &[Vec<Word>]) -> Vec<Vec<Field>> {
    let mut classes: Vec<Vec<Field>> = Vec::new();
    let mut by_end = FxHashMap::<Vec<(Side, Location, u32)>, usize>::default();
    let mut sorted: Vec<_> = groups.iter().collect();
    sorted.sort_by_key(|members| members[0]);
    for members in sorted {
        let places =
            |shift: u32| members.iter().map(|word| (word.side, word.location, word.low + shift)).collect::<Vec<_>>();
        let index = match by_end.remove(&places(0)) {
            Some(index) => {
                classes[index].iter_mut().for_each(|field| field.width += members[0].width);
                index
            }
            None => {
                classes.push(members.clone());
                classes.len() - 1
            }
        };
        by_end.insert(places(members[0].width), index);
    }
    classes
}

impl Lesson {
    /// What the code of a loop shows, so that most need no rehearsal. `blocks` are each side's. `fears_poison` takes it
    /// that all which may be poison is.
    pub fn foreseen(programs: &[Program; 2], blocks: [&[BlockId]; 2], state: &State, fears_poison: bool) -> Lesson {
        let mut lesson = Lesson::default();
        let code = || blocks[1].iter().flat_map(|&block| &programs[1].function.block(block).instructions);
        let may_be_poison = fears_poison && programs[1].has_generic_opcodes;
        let writes = |found: &Instruction| {
            found.memory.iter().any(|it| it.flags.contains(MemFlags::STORE) || it.ordering.is_some())
                || has_mask(found)
                || found.opcode.starts_with("LIFETIME_")
        };
        lesson.changes_memory = code().any(writes);
        lesson.poisons_memory = lesson.changes_memory && may_be_poison;
        for (program, blocks) in programs.iter().zip(blocks) {
            let (side, thread, written) = (program.side, state.thread(program.side), program.written_in(blocks).ok());
            let phis = program.phis(thread.at.block).filter_map(|phi| virtual_register(phi.operands.first()?));
            let mut changed: Vec<_> = phis.map(Location::Virtual).collect();
            changed.extend(written.iter().flat_map(|it| &it.redefined).map(|&register| Location::Virtual(register)));
            changed.extend(thread.cells.keys().filter(|location| match location {
                Location::Unit(unit) => written.as_ref().is_some_and(|it| it.kept[*unit] == 0),
                Location::Slot(_) => lesson.changes_memory,
                Location::Virtual(_) => false,
            }));
            for (location, slot) in changed.into_iter().filter_map(|it| Some((it, thread.cells.get(&it)?))) {
                lesson.poisoned.extend(
                    (may_be_poison && side == Side::After && !matches!(location, Location::Unit(_)))
                        .then_some(location),
                );
                for word in views::fields(side, location, slot.value.width(), WORD) {
                    lesson.varying.insert(word);
                    if programs[0].has_generic_opcodes {
                        lesson.last_label += 1;
                        lesson.labels.insert(word, lesson.last_label);
                    }
                }
            }
        }
        lesson
    }

    /// Terms of an epoch below `epoch` are from before the loop.
    pub fn guess<'a>(
        &mut self,
        scene: &mut Scene<'_, '_, '_, '_, 'a>,
        live: [&Live; 2],
        epoch: u32,
        namesakes: &Namesakes,
    ) -> (Invariant, Guess<'a>) {
        let (state, is_generic) = (scene.state, scene.programs[0].has_generic_opcodes);
        let words = &words(state, &mut scene.simulation.choices);
        let (mut viewed, exec) = (Vec::new(), scene.programs[0].wave.as_ref().map(|wave| Location::Unit(wave.exec)));
        let is_live = |word: &Word| {
            Some(word.location) == exec
                || live[word.side as usize]
                    .get(&word.location)
                    .is_some_and(|mask| mask >> (word.low / WORD).min(63) & 1 == 1)
        };
        let (mut groups, mut dead, mut lonely) = (Vec::<Group>::new(), Vec::new(), Vec::new());
        let (mut by_key, mut group_of) = (FxHashMap::default(), FxHashMap::<Word, usize>::default());
        let (mut undefined, mut steady) = (Vec::new(), Vec::new());
        let outputs_first = words
            .iter()
            .filter(|it| it.0.side == Side::After)
            .chain(words.iter().filter(|it| it.0.side == Side::Before));
        for (&word, &term) in outputs_first {
            let place = (word.side, word.location);
            if state.thread(word.side).cells[&word.location].origin == Origin::Undef && !self.defined.contains(&place) {
                undefined.push(place);
                continue;
            }
            let value = state.thread(word.side).cells[&word.location].value.extract(word.low, word.width);
            let is_steady = !self.varying.contains(&word) && value.bits.epoch().max(value.poison.epoch()) < epoch;
            if !is_live(&word) && !(is_steady && scene.hints.trace.is_some()) {
                dead.push(vec![word]);
                continue;
            } else if is_generic && word.side == Side::Before {
                if is_steady {
                    steady.push((word, value));
                } else {
                    viewed.push(word);
                }
                continue;
            }
            let label = self.labels.get(&word).copied().unwrap_or(0);
            let index = match term {
                Some(term) => *by_key.entry((term, label, is_steady)).or_insert(groups.len()),
                None if word.side == Side::After => groups.len(),
                None => {
                    let twin = || Some(Field { side: Side::After, location: namesakes.of(word.location)?, ..word });
                    let partner = self.partners.get(&word).copied().or_else(|| twin().filter(|_| label == 0));
                    let found = partner.and_then(|partner| group_of.get(&partner)).copied();
                    lonely.extend(found.is_none().then_some(word));
                    found.unwrap_or(groups.len())
                }
            };
            if index == groups.len() {
                groups.push(Group { members: Vec::new(), kept: term.filter(|term| term.epoch() < epoch) });
            }
            let group = &mut groups[index];
            group.kept = group.kept.filter(|_| term.is_some() && is_steady);
            group.members.push(word);
            group_of.insert(word, index);
        }
        let views = self.views.pick(scene, &viewed, &groups.iter().map(|it| &it.members[..]).collect::<Vec<_>>());
        for (_, theirs) in views.iter().map(|view| (view[0], view[1])) {
            let word = |word: &Word| word.location == theirs.location && word.low / WORD == theirs.low / WORD;
            groups.iter_mut().filter(|group| group.members.iter().any(word)).for_each(|group| group.kept = None);
        }
        let varying = groups.iter().filter(|group| group.kept.is_none()).map(|group| group.members.clone());
        let varying = views::attach(varying.collect(), &viewed, &views);
        let held = state.thread(Side::After).memory;
        let memory =
            Some(held.bits).filter(|bits| !self.changes_memory && bits.epoch().max(held.poison.epoch()) < epoch);
        let outputs = varying.iter().flatten().filter(|field| field.side == Side::After).map(|field| field.location);
        let (poisoned, clean): (BTreeSet<_>, BTreeSet<_>) = outputs.partition(|location| {
            self.poisoned.contains(location) || !state.thread(Side::After).cells[location].value.poison.is_zero()
        });
        let poisons = views::poisons(scene, &poisoned, &varying);
        let invariant = Invariant {
            classes: [classes(&varying), classes(&dead)].concat(),
            poisons: poisons
                .into_iter()
                .chain(
                    dead.iter()
                        .filter(|_| scene.programs[1].has_generic_opcodes)
                        .filter(|it| it[0].side == Side::After)
                        .cloned(),
                )
                .collect(),
            changes_memory: memory.is_none(),
            poisons_memory: self.poisons_memory || held.may_be_poison(),
        };
        let (clean, is_memory_clean) = (clean.into_iter().collect(), memory.is_none() && !invariant.poisons_memory);
        (
            invariant,
            Guess { groups, memory, undefined, lonely, start: Words::new(), views, clean, is_memory_clean, steady },
        )
    }

    /// Gives whether the guess does not hold of a state that has come to its header.
    pub fn learn<'a>(&mut self, guess: &Guess<'a>, scene: &mut Scene<'_, '_, '_, '_, 'a>) -> bool {
        let state = scene.state;
        let has_lost_a_view = self.views.learn(scene, &guess.views);
        if has_lost_a_view && self.views.start_afresh() {
            // Words that come in equal are taken to stay so after all, so that any of them may be the one.
            self.labels.clear();
            return true;
        }
        let choices = &mut scene.simulation.choices;
        let words = &words(state, choices);
        let mut has_learnt = guess.memory.is_some_and(|kept| kept != state.thread(Side::After).memory.bits);
        self.changes_memory |= has_learnt;
        has_learnt |= has_lost_a_view;
        if guess.is_memory_clean && state.thread(Side::After).memory.may_be_poison() {
            (self.poisons_memory, has_learnt) = (true, true);
        }
        for location in &guess.clean {
            if state.thread(Side::After).cells.get(location).is_some_and(|slot| !slot.value.poison.is_zero()) {
                has_learnt |= self.poisoned.insert(*location);
            }
        }
        for &(word, kept) in &guess.steady {
            let held = state
                .thread(Side::Before)
                .cells
                .get(&word.location)
                .map(|slot| slot.value.bits.extract(word.low, word.width));
            if held.map(|bits| choices.resolve(bits)) != Some(choices.resolve(kept.bits)) {
                has_learnt |= self.varying.insert(word);
            }
        }
        for &(side, location) in &guess.undefined {
            if state.thread(side).cells.get(&location).is_none_or(|slot| slot.origin != Origin::Undef) {
                self.defined.insert((side, location));
                has_learnt = true;
            }
        }
        for Group { members, kept } in &guess.groups {
            let held = |word: &Word| words.get(word).copied().flatten();
            let expected = kept.or(held(&members[0]));
            let mut is_free = |word: &Word| {
                let Some(slot) = state.thread(word.side).cells.get(&word.location) else { return false };
                let is_open = word.side == Side::Before && held(word).is_none();
                let mut fits = |expected| hit(choices, slot.value.bits.extract(word.low, word.width), expected);
                is_open && (slot.origin == Origin::Undef || expected.is_none_or(&mut fits))
            };
            let mut labels = FxHashMap::default();
            let others = &members[usize::from(kept.is_none())..];
            for word in others.iter().filter(|word| !is_free(word) && (expected.is_none() || held(word) != expected)) {
                let key = held(word).ok_or(*word);
                let label = *labels.entry(key).or_insert_with(|| {
                    self.last_label += 1;
                    self.last_label
                });
                self.labels.insert(*word, label);
                self.varying.insert(*word);
                self.partners.remove(word);
                has_learnt = true;
            }
        }
        for word in &guess.lonely {
            if !self.partners.contains_key(word)
                && let Some(partner) = guess.partner(word, words)
            {
                self.partners.insert(*word, partner);
                has_learnt = true;
            }
        }
        has_learnt
    }
}

impl<'a> Guess<'a> {
    /// The output's word that comes round as `word` does, if the two begin alike.
    fn partner(&self, word: &Word, words: &Words<'a>) -> Option<Word> {
        let (ours, own) = (words.get(word).copied()??, self.start.get(word).copied()??);
        let leaders = self
            .groups
            .iter()
            .filter(|group| group.members.iter().all(|it| it.side == Side::After) || group.kept.is_none());
        let leaders = leaders
            .map(|group| group.members[0])
            .filter(|other| other.side == Side::After && other.width == word.width);
        let mut candidates =
            leaders.filter_map(|other| Some((other, words.get(&other).copied()??, self.start.get(&other).copied()??)));
        candidates
            .find(|&(_, theirs, start)| ours != own && is_alike(ours, theirs, [own, start], 12))
            .map(|found| found.0)
    }
}

/// Whether two terms are the same, but that one has `own[0]` as an arm of selections where the other has `own[1]`.
fn is_alike<'a>(ours: Term<'a>, theirs: Term<'a>, own: [Term<'a>; 2], depth: u32) -> bool {
    let are_selections = ours.op() == mirtv_term::Op::Ite && theirs.op() == ours.op() && ours.arg(0) == theirs.arg(0);
    ours == theirs
        || [ours, theirs] == own
        || depth > 0
            && are_selections
            && [1, 2].into_iter().all(|arm| is_alike(ours.arg(arm), theirs.arg(arm), own, depth - 1))
}
