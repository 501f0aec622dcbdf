//! From a solver's model of a symbolic run to the inputs of a concrete one.

use std::collections::BTreeMap;

use mirtv_check::prove::Prover;
use mirtv_check::simulation::{Meaning, Outcome};
use mirtv_machine::{Access, EventKind, Unit};
use mirtv_solver::Model;
use mirtv_term::{Evaluator, Term};
use rustc_hash::FxHashMap;

use super::runner::{LONGEST_RANGE, LOWEST_ADDRESS};
use super::witness::{Input, Witness, stack_top};

/// The variables that a concrete run has fixed values for, and what it asks of the input's addresses.
pub fn realistic<'a>(
    run: &Outcome<'a>,
    prover: &Prover<'_, 'a>,
    stack_pointer: Unit,
    stage: u32,
) -> (FxHashMap<Term<'a>, Term<'a>>, Vec<Term<'a>>) {
    let (terms, tops) = (prover.objects.terms(), run.gifts[0].units.iter().filter(|found| found.0 == stack_pointer));
    let mut fixed: FxHashMap<_, _> = tops.map(|&(_, top)| (top, terms.constant(stack_top(top.width())))).collect();
    for object in prover.objects.all() {
        let address = terms.constant(prover.objects.concrete_address(&object.key, object.address.width()));
        fixed.extend(
            object
                .address
                .placed_pieces()
                .last()
                .map(|(low, variable)| (variable, address.extract(low, variable.width()))),
        );
    }
    let accesses = run.accesses.iter().filter(|(at, _)| at.stage <= stage);
    let valid = accesses.map(|(at, Access { address, length, .. })| {
        let is_modest = terms.truth(length.is_const()) | length.ule(length.like(LONGEST_RANGE));
        prover.paths.guard(at.path).implies(address.like(LOWEST_ADDRESS).ule(*address) & is_modest)
    });
    (fixed, valid.collect())
}

/// The inputs along the path that the model takes. Where a loop was cut they are only a guess.
pub fn witness_of<'a>(model: &Model<'a>, run: &Outcome<'a>, prover: &Prover<'_, 'a>) -> Witness {
    let (mut witness, mut evaluator) = (Witness::default(), Evaluator::new(model));
    let known = |variable: Term<'a>| model.variables.get(&variable).cloned();
    let (mut memories, mut events, mut calls) = (FxHashMap::default(), 0, 0);
    for (place, gift) in run.gifts.iter().enumerate().filter(|(_, gift)| evaluator.holds(prover.paths.guard(gift.path)))
    {
        events += u32::from(gift.event.is_some());
        calls = if gift.event == Some(EventKind::Call) { events } else { calls };
        let results =
            gift.results.iter().enumerate().map(|(index, &result)| (Input::Result { event: events, index }, result));
        let units = gift.units.iter().filter(|_| place == 0 || gift.event.is_some());
        let units = units.map(|&(unit, variable)| (Input::Register { last_event: events, unit }, variable));
        witness.values.extend(results.chain(units).filter_map(|(input, variable)| Some((input, known(variable)?))));
        gift.memory.inspect(|&memory| _ = memories.entry(memory).or_insert(calls));
    }
    if let Some(wave) = &run.wave {
        let own = *witness.lane.insert(known(wave.lane).map_or(0, |lane| lane.low() as u32));
        let variables = wave.variables.borrow();
        let units: FxHashMap<_, _> = run.gifts[0].units.iter().map(|&(unit, variable)| (variable, unit)).collect();
        let elsewhere = variables.iter().filter_map(|(meaning, &copy)| match meaning {
            Meaning::Copy(variable, ..) => {
                Some((Input::Register { last_event: 0, unit: *units.get(variable)? }, known(copy)?))
            }
            _ => None,
        });
        // Another lane's values matter mostly as the first lane's.
        if let Some(values) = Some(elsewhere.collect::<BTreeMap<_, _>>()).filter(|values| !values.is_empty()) {
            (witness.lane, witness.peers) = (Some(own.max(1)), [(0, values)].into());
        }
    }
    let mut bytes: Vec<_> = model.bytes.iter().collect();
    bytes.sort_by_key(|((memory, _), _)| std::cmp::Reverse(memory.id()));
    for ((memory, address), &byte) in bytes {
        witness.bytes.insert((address.low() as u64, memories.get(memory).copied().unwrap_or(0)), byte);
    }
    let mut made: FxHashMap<u32, u32> = FxHashMap::default();
    for &(path, line, choice) in &run.choices {
        if evaluator.holds(prover.paths.guard(path)) {
            let nth = *made.entry(line).and_modify(|made| *made += 1).or_default();
            witness.values.extend(known(choice).map(|value| (Input::Choice { line, nth }, value)));
        }
    }
    let attempts = run.successes.iter().filter(|attempt| evaluator.holds(prover.paths.guard(attempt.0)));
    witness.values.extend(
        (0..).zip(attempts).filter_map(|(nth, attempt)| Some((Input::Failure { nth }, known(attempt.1)?.not()))),
    );
    witness
}
