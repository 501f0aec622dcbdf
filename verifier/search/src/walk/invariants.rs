//! Finding which locations are equal whenever a loop comes round.
//!
//! Locations are taken a word at a time. The first guess is what the loop's code shows (`foresight`), or else that
//! words which come in equal stay equal and that none changes. Each arrival that shows otherwise teaches a finer guess,
//! until one holds.

use std::collections::{BTreeMap, BTreeSet};

use mirtv_check::simulation::choices::Choices;
use mirtv_check::simulation::{Field, Invariant, Location, Pc, Place, Simulation, State};
use mirtv_ir::BlockId;
use mirtv_machine::{Origin, Program, Side};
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
type Words<'a> = BTreeMap<Word, Option<Term<'a>>>;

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
    pub(super) labels: FxHashMap<Word, u32>,
    pub(super) last_label: u32,
    /// The labels are foreseen, and may tell apart words that are equal.
    pub(super) is_hasty: bool,
    pub(super) varying: FxHashSet<Word>,
    /// For a word that the input leaves undefined at first, the output's word that it goes with.
    partners: FxHashMap<Word, Word>,
    /// Such pairs that have come round apart.
    parted: FxHashSet<[Word; 2]>,
    /// Locations that come in undefined, and do not stay so.
    pub(super) defined: FxHashSet<(Side, Location)>,
    pub(super) changes_memory: bool,
    pub(super) poisons_memory: bool,
    /// The output's locations that may become poison.
    pub(super) poisoned: FxHashSet<Location>,
    /// Where the input is generic, what it changes is read off the output's words and is in no group.
    views: Views,
    /// On each side, if lanes leave the loop before the wave does, what they take with them.
    pub(super) leavers: [Option<Vec<(Place, u32)>>; 2],
}

/// Words that are taken to be equal, with the output's first.
struct Group<'a> {
    members: Vec<Word>,
    /// What they hold, if they are taken not to change.
    kept: Option<Term<'a>>,
}

#[derive(Default)]
pub struct Guess<'a> {
    /// Most locations are taken not to change at all, and are not looked at word by word.
    steady: Vec<(Side, Location, Term<'a>)>,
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
    /// How many sets of lanes wait on each side.
    pub(super) cohorts: [u8; 2],
}

/// What a word holds, as in [`Words`].
fn held<'a>(state: &State<'a>, word: Word, choices: &mut Choices<'a>) -> Option<Term<'a>> {
    let slot = state.thread(word.side).cells.get(&word.location).filter(|slot| slot.origin != Origin::Undef)?;
    let bits = Some(choices.resolve(slot.value.bits)).filter(|bits| word.low + word.width <= bits.width())?;
    Some(bits.extract(word.low, word.width)).filter(|bits| !bits.has_choice())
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
    /// Sorts the locations into those that are steady or undefined as a whole, and the words of the rest. The output's
    /// come first.
    fn sort<'a>(
        &self,
        scene: &mut Scene<'_, '_, '_, '_, 'a>,
        is_live: impl Fn(Word) -> bool,
        epoch: u32,
    ) -> (Guess<'a>, Vec<Word>) {
        let (mut guess, mut words) = (Guess::default(), Vec::new());
        let varying: FxHashSet<_> = self.varying.iter().map(|word| (word.side, word.location)).collect();
        for side in SIDES {
            for (&location, slot) in &scene.state.thread(side).cells {
                let bits = scene.simulation.choices.resolve(slot.value.bits);
                let own = || views::fields(side, location, bits.width(), WORD);
                let is_old = bits.epoch().max(slot.value.poison.epoch()) < epoch && slot.origin != Origin::Undef;
                // Where the input leads, it may have yet to choose, and the two may differ in what is dead.
                let is_plain = || scene.hints.trace.is_some() || !bits.has_choice() && own().all(&is_live);
                if slot.origin == Origin::Undef && !self.defined.contains(&(side, location)) {
                    guess.undefined.push((side, location));
                } else if is_old && !varying.contains(&(side, location)) && is_plain() {
                    guess.steady.push((side, location, bits));
                } else {
                    words.extend(own());
                }
            }
        }
        guess.steady.sort_by_key(|found| (found.0, found.1));
        words.sort_by_key(|&word| (word.side == Side::Before, word));
        (guess, words)
    }

    /// Puts each word into a group of `guess`.
    fn group<'a>(
        &self,
        guess: &mut Guess<'a>,
        words: &[Word],
        scene: &mut Scene<'_, '_, '_, '_, 'a>,
        epoch: u32,
        namesakes: &Namesakes,
    ) {
        let (mut by_key, mut group_of) = (FxHashMap::default(), FxHashMap::<Word, usize>::default());
        for &word in words {
            let (term, next) = (held(scene.state, word, &mut scene.simulation.choices), guess.groups.len());
            let poison = scene.state.thread(word.side).cells[&word.location].value.poison;
            let kept = term.filter(|term| !self.varying.contains(&word) && term.epoch().max(poison.epoch()) < epoch);
            let label = self.labels.get(&word).copied().unwrap_or(0);
            let index = match term {
                Some(term) => *by_key.entry((term, label, kept.is_some())).or_insert(next),
                None if word.side == Side::After => next,
                None => {
                    let twin = || Some(Field { side: Side::After, location: namesakes.of(word.location)?, ..word });
                    let partner =
                        self.partners.get(&word).copied().or_else(|| twin().filter(|_| label == 0 || self.is_hasty));
                    let found = partner.and_then(|partner| group_of.get(&partner)).copied();
                    guess.lonely.extend(found.is_none().then_some(word));
                    found.unwrap_or(next)
                }
            };
            if index == next {
                guess.groups.push(Group { members: Vec::new(), kept });
            }
            let group = &mut guess.groups[index];
            group.kept = group.kept.and(kept);
            group.members.push(word);
            group_of.insert(word, index);
        }
    }

    /// Terms of an epoch below `epoch` are from before the loop.
    pub fn guess<'a>(
        &mut self,
        scene: &mut Scene<'_, '_, '_, '_, 'a>,
        live: [&Live; 2],
        epoch: u32,
        namesakes: &Namesakes,
    ) -> (Invariant, Guess<'a>) {
        let (output, [before, after]) = (scene.state.thread(Side::After), scene.programs);
        let exec = before.wave.as_ref().map(|wave| Location::Unit(wave.exec));
        let is_live = |word: Word| {
            let mask = live[word.side as usize].get(&word.location);
            Some(word.location) == exec || mask.is_some_and(|mask| mask >> (word.low / WORD).min(63) & 1 == 1)
        };
        let (mut guess, words) = self.sort(scene, is_live, epoch);
        let (words, dead): (Vec<_>, Vec<_>) = words.into_iter().partition(|&word| is_live(word));
        let (viewed, words): (Vec<_>, Vec<_>) =
            words.into_iter().partition(|word| before.has_generic_opcodes && word.side == Side::Before);
        self.group(&mut guess, &words, scene, epoch, namesakes);
        guess.views = self.views.pick(scene, &viewed, &words);
        let seen: FxHashSet<_> = guess.views.iter().map(|view| (view[1].location, view[1].low / WORD)).collect();
        for group in &mut guess.groups {
            group.kept.take_if(|_| group.members.iter().any(|word| seen.contains(&(word.location, word.low / WORD))));
        }
        let varying = guess.groups.iter().filter(|group| group.kept.is_none()).map(|group| group.members.clone());
        let varying = views::attach(varying.collect(), &viewed, &guess.views);

        let outputs = varying.iter().flatten().filter(|field| field.side == Side::After && after.has_generic_opcodes);
        let is_poisoned = |it: &Location| self.poisoned.contains(it) || !output.cells[it].value.poison.is_zero();
        let (poisoned, clean): (BTreeSet<_>, BTreeSet<_>) = outputs.map(|field| field.location).partition(is_poisoned);
        let dead: Vec<_> = dead.into_iter().map(|word| vec![word]).collect();
        let mut poisons = views::poisons(scene, &poisoned, &varying, &guess.views);
        poisons.extend(dead.iter().filter(|it| it[0].side == Side::After && after.has_generic_opcodes).cloned());

        let memory = output.memory;
        let changes_memory = self.changes_memory || memory.bits.epoch().max(memory.poison.epoch()) >= epoch;
        let poisons_memory = self.poisons_memory || memory.may_be_poison();
        (guess.memory, guess.is_memory_clean) =
            ((!changes_memory).then_some(memory.bits), changes_memory && !poisons_memory);
        guess.cohorts = SIDES.map(|side| scene.state.thread(side).cohorts());
        guess.clean = clean.into_iter().collect();
        let classes = [classes(&varying), classes(&dead)].concat();
        (Invariant { classes, poisons, changes_memory, poisons_memory }, guess)
    }

    /// Gives whether the guess does not hold of a state that has come to its header.
    pub fn learn<'a>(&mut self, guess: &Guess<'a>, scene: &mut Scene<'_, '_, '_, '_, 'a>) -> bool {
        let has_lost_a_view = self.views.learn(scene, &guess.views);
        if has_lost_a_view && self.views.start_afresh() {
            // Words that come in equal are taken to stay so after all, so that any of them may be the one.
            self.labels.clear();
            return true;
        }
        let (state, choices) = (scene.state, &mut scene.simulation.choices);
        let has_split = self.learn_of_words(guess, state, choices);
        if has_split && std::mem::take(&mut self.is_hasty) {
            (self.labels, self.varying) = Default::default();
        }
        has_lost_a_view | has_split | self.learn_of_wholes(guess, state)
    }

    /// Of memory, of poison and of what is undefined.
    fn learn_of_wholes<'a>(&mut self, guess: &Guess<'a>, state: &State<'a>) -> bool {
        let output = state.thread(Side::After);
        let changes = guess.memory.is_some_and(|kept| kept != output.memory.bits);
        let poisons = guess.is_memory_clean && output.memory.may_be_poison();
        (self.changes_memory, self.poisons_memory) = (self.changes_memory || changes, self.poisons_memory || poisons);
        let known = self.poisoned.len() + self.defined.len();
        let is_poisoned =
            |location: &&Location| output.cells.get(location).is_some_and(|it| !it.value.poison.is_zero());
        self.poisoned.extend(guess.clean.iter().filter(is_poisoned));
        let is_defined = |(side, location): &&(Side, Location)| {
            state.thread(*side).cells.get(location).is_none_or(|slot| slot.origin != Origin::Undef)
        };
        self.defined.extend(guess.undefined.iter().filter(is_defined));
        changes || poisons || self.poisoned.len() + self.defined.len() > known
    }

    fn learn_of_words<'a>(&mut self, guess: &Guess<'a>, state: &State<'a>, choices: &mut Choices<'a>) -> bool {
        let mut changed = Vec::new();
        for &(side, location, kept) in &guess.steady {
            let (kept, slot) = (choices.resolve(kept), state.thread(side).cells.get(&location));
            if slot.is_none_or(|slot| choices.resolve(slot.value.bits) != kept) {
                let group = |word: Word| Group { members: vec![word], kept: Some(kept.extract(word.low, word.width)) };
                changed.extend(views::fields(side, location, kept.width(), WORD).map(group));
            }
        }
        let (mut labels, mut has_learnt) = (FxHashMap::default(), false);
        for Group { members, kept } in guess.groups.iter().chain(&changed) {
            let expected = kept.or_else(|| held(state, members[0], choices));
            for &word in &members[usize::from(kept.is_none())..] {
                let (now, slot) = (held(state, word, choices), state.thread(word.side).cells.get(&word.location));
                let is_free = slot.filter(|_| word.side == Side::Before && now.is_none()).is_some_and(|slot| {
                    let fits = |expected| hit(choices, slot.value.bits.extract(word.low, word.width), expected);
                    slot.origin == Origin::Undef || expected.is_none_or(fits)
                });
                if !is_free && (expected.is_none() || now != expected) {
                    log::trace!("{word:?} comes round as {now:.3?}, not {expected:.3?}");
                    let new = || {
                        self.last_label += 1;
                        self.last_label
                    };
                    self.labels.insert(word, *labels.entry(now.ok_or(word)).or_insert_with(new));
                    self.varying.insert(word);
                    self.parted.extend(self.partners.remove(&word).map(|partner| [word, partner]));
                    has_learnt = true;
                }
            }
        }
        let words = guess.words(state, choices);
        for word in &guess.lonely {
            if !self.partners.contains_key(word)
                && let Some(partner) =
                    guess.partner(word, &words).filter(|&partner| !self.parted.contains(&[*word, partner]))
            {
                self.partners.insert(*word, partner);
                has_learnt = true;
            }
        }
        has_learnt
    }
}

impl<'a> Guess<'a> {
    /// What the words of its groups hold, if some word needs a partner.
    fn words(&self, state: &State<'a>, choices: &mut Choices<'a>) -> Words<'a> {
        let all = self.groups.iter().filter(|_| !self.lonely.is_empty()).flat_map(|group| &group.members);
        all.map(|&word| (word, held(state, word, choices))).collect()
    }

    pub fn begin(&mut self, start: &State<'a>, choices: &mut Choices<'a>) {
        self.start = self.words(start, choices);
    }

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
