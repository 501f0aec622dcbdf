//! From a solver's model of a symbolic run to the inputs of a concrete one.

use std::collections::BTreeMap;

use mirtv_check::prove::Prover;
use mirtv_check::symbolic::Meaning;
use mirtv_machine::{Access, EventKind, Unit};
use mirtv_solver::Model;
use mirtv_term::{Evaluator, Term};
use rustc_hash::FxHashMap;

use super::runner::{LONGEST_RANGE, LOWEST_ADDRESS};
use super::witness::{Input, Witness, stack_top};
use crate::lockstep::Lockstep;

/// The variables that a concrete run has fixed values for, and what it asks of the input's addresses.
pub fn realistic<'a>(
    run: &Lockstep<'a>,
    prover: &Prover<'_, 'a>,
    stack_pointer: Unit,
    stage: u32,
) -> (FxHashMap<Term<'a>, Term<'a>>, Vec<Term<'a>>) {
    let (terms, top) = (prover.objects.terms(), run.arrivals.on_entry(stack_pointer));
    let mut fixed = FxHashMap::from_iter([(top, terms.constant(stack_top(top.width())))]);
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
    let accesses = run.accesses_before.iter().filter(|(at, _)| at.stage <= stage);
    let valid = accesses.map(|(at, Access { address, length, .. })| {
        let is_modest = terms.truth(length.is_const()) | length.ule(length.like(LONGEST_RANGE));
        prover.paths.guard(at.path).implies(address.like(LOWEST_ADDRESS).ule(*address) & is_modest)
    });
    (fixed, valid.collect())
}

/// The inputs along the path that the model takes. Where a loop was cut they are only a guess.
pub fn witness_of<'a>(model: &Model<'a>, run: &Lockstep<'a>, prover: &Prover<'_, 'a>) -> Witness {
    let (mut witness, mut evaluator) = (Witness::default(), Evaluator::new(model));
    let known = |variable: Term<'a>| model.variables.get(&variable).cloned();
    let mut memories = FxHashMap::from_iter([(run.initial_memory, 0)]);
    let (mut numbers, mut events, mut calls) = (FxHashMap::from_iter([(None, 0)]), 0, 0);
    for (index, milestone) in run.trace.milestones.iter().enumerate() {
        if !evaluator.holds(prover.paths.guard(milestone.arrival.path)) {
            continue;
        } else if let Some(event) = &milestone.event {
            events += 1;
            numbers.insert(Some(index), events);
            calls = if event.kind == EventKind::Call { events } else { calls };
            let results = milestone.results.iter().enumerate();
            witness.values.extend(
                results.filter_map(|(index, &result)| Some((Input::Result { event: events, index }, known(result)?))),
            );
        }
        memories.entry(milestone.departure.memory.bits).or_insert(calls);
    }
    for (&(milestone, unit), &variable) in run.arrivals.values.borrow().iter() {
        witness.values.extend(
            numbers
                .get(&milestone)
                .and_then(|&last_event| Some((Input::Register { last_event, unit }, known(variable)?))),
        );
    }
    if let Some(wave) = &run.arrivals.wave {
        let own = *witness.lane.insert(known(wave.lane).map_or(0, |lane| lane.low() as u32));
        let (variables, arrivals) = (wave.variables.borrow(), run.arrivals.values.borrow());
        let inputs =
            arrivals.iter().filter(|found| found.0.0.is_none()).map(|(&(_, unit), &variable)| (variable, unit));
        let units: FxHashMap<_, _> = inputs.collect();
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
    for &(path, line, choice) in &run.trace.choices {
        if evaluator.holds(prover.paths.guard(path)) {
            let nth = *made.entry(line).and_modify(|made| *made += 1).or_default();
            witness.values.extend(known(choice).map(|value| (Input::Choice { line, nth }, value)));
        }
    }
    let attempts = run.trace.successes.iter().filter(|attempt| evaluator.holds(prover.paths.guard(attempt.0)));
    witness.values.extend(
        (0..).zip(attempts).filter_map(|(nth, attempt)| Some((Input::Failure { nth }, known(attempt.1)?.not()))),
    );
    witness
}
