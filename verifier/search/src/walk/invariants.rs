//! Finding which locations are equal whenever a loop comes round.
//!
//! Locations are taken a word at a time. The first guess is that words which come in equal stay equal, and that none
//! changes. Each arrival that shows otherwise teaches a finer guess, until one holds.

use super::mending::Namesakes;
use crate::choices::hit;
use std::collections::BTreeMap;

use mirtv_check::simulation::choices::Choices;
use mirtv_check::simulation::{Field, Invariant, Location, Pc, State};
use mirtv_ir::BlockId;
use mirtv_machine::{Origin, Side};
use mirtv_term::Term;
use rustc_hash::{FxHashMap, FxHashSet};

use super::SIDES;
use super::liveness::{Live, WORD};

/// A [`Field`] of at most [`WORD`] bits.
type Word = Field;

/// What each word holds. `None` if it is undefined, or the input has yet to choose it.
pub type Words<'a> = BTreeMap<Word, Option<Term<'a>>>;

/// By loop and header.
pub type Lessons = FxHashMap<(BlockId, [Pc; 2]), Lesson>;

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
}

pub fn words<'a>(state: &State<'a>, choices: &mut Choices<'a>) -> Words<'a> {
    let mut words = Words::new();
    for side in SIDES {
        for (&location, slot) in &state.thread(side).cells {
            let bits = choices.resolve(slot.value.bits);
            for low in (0..bits.width()).step_by(WORD as usize) {
                let word = bits.extract(low, WORD.min(bits.width() - low));
                let is_known = slot.origin != Origin::Undef && !word.has_choice();
                words.insert(Field { side, location, low, width: word.width() }, is_known.then_some(word));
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
    /// Terms of an epoch below `epoch` are from before the loop.
    pub fn guess<'a>(
        &self,
        state: &State<'a>,
        words: &Words<'a>,
        live: [&Live; 2],
        epoch: u32,
        namesakes: &Namesakes,
    ) -> (Invariant, Guess<'a>) {
        let is_live = |word: &Word| {
            live[word.side as usize].get(&word.location).is_some_and(|mask| mask >> (word.low / WORD).min(63) & 1 == 1)
        };
        let (mut groups, mut dead, mut lonely) = (Vec::<Group>::new(), Vec::new(), Vec::new());
        let (mut by_key, mut group_of) = (FxHashMap::default(), FxHashMap::<Word, usize>::default());
        let mut undefined = Vec::new();
        let outputs_first = words
            .iter()
            .filter(|it| it.0.side == Side::After)
            .chain(words.iter().filter(|it| it.0.side == Side::Before));
        for (&word, &term) in outputs_first {
            let place = (word.side, word.location);
            if state.thread(word.side).cells[&word.location].origin == Origin::Undef && !self.defined.contains(&place) {
                undefined.push(place);
                continue;
            } else if !is_live(&word) {
                dead.push(vec![word]);
                continue;
            }
            let label = self.labels.get(&word).copied().unwrap_or(0);
            let index = match term {
                Some(term) => *by_key.entry((term, label)).or_insert(groups.len()),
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
            group.kept = group.kept.filter(|_| term.is_some() && !self.varying.contains(&word));
            group.members.push(word);
            group_of.insert(word, index);
        }
        let varying: Vec<_> =
            groups.iter().filter(|group| group.kept.is_none()).map(|group| group.members.clone()).collect();
        let memory =
            Some(state.thread(Side::After).memory.bits).filter(|bits| !self.changes_memory && bits.epoch() < epoch);
        let classes = [classes(&varying), classes(&dead)].concat();
        let invariant = Invariant { classes, changes_memory: memory.is_none(), ..Invariant::default() };
        (invariant, Guess { groups, memory, undefined, lonely, start: Words::new() })
    }

    /// Gives whether the guess does not hold of a state that has come to its header.
    pub fn learn<'a>(&mut self, guess: &Guess<'a>, state: &State<'a>, choices: &mut Choices<'a>) -> bool {
        let words = &words(state, choices);
        let mut has_learnt = guess.memory.is_some_and(|kept| kept != state.thread(Side::After).memory.bits);
        self.changes_memory |= has_learnt;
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
