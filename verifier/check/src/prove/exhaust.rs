//! Deciding whether a violation survives every way of making the input's choices, without quantifiers.
//!
//! It finds inputs that beat every way tried so far, then a way of choosing that answers those inputs, and tries that
//! next. A way is worth more if it names a value of the output's than if it is a constant, since then it answers many
//! inputs at once.

use mirtv_solver::{Answer, Budget, Model, Patience, satisfy};
use mirtv_term::{Bits, Evaluator, Op, Rewriter, Term, substitute, walk};
use rustc_hash::FxHashMap;

const MOST_ROUNDS: usize = 24;
/// A lone choice of up to this many bits is simply tried at every value.
const FEW_BITS: u32 = 8;

/// `formula` as it stands under the model, with only the choices left open.
fn with_inputs<'a>(formula: Term<'a>, model: &Model<'a>) -> Term<'a> {
    let mut evaluator = Evaluator::new(model);
    Rewriter::default().rewrite(formula, &mut |term| match term.width() {
        _ if term.has_choice() => None,
        0 => Some(term),
        _ => Some(term.terms().constant(evaluator.value(term))),
    })
}

/// Slices of the output's values that a choice of this width might be.
fn slices<'a>(values: &[(u32, Term<'a>)], width: u32) -> Vec<Term<'a>> {
    let pieces = values.iter().rev().take(64).flat_map(|&(_, value)| value.pieces().chain([value]));
    let mut found = Vec::new();
    for piece in pieces.filter(|piece| piece.width() >= width && !piece.is_const()) {
        for slice in piece.lanes(width).take(16).chain([piece.extract(piece.width() - width, width)]) {
            found.extend((!found.contains(&slice)).then_some(slice));
        }
    }
    found
}

/// Unsatisfiable if for all inputs some choice avoids the violation. Otherwise, if it can, gives a formula whose
/// models are inputs for which no choice does.
pub fn for_every_choice<'a>(
    violation: Term<'a>,
    targets_values: &[(u32, Term<'a>)],
    budget: &Budget,
) -> Answer<Term<'a>> {
    let (terms, mut choices) = (violation.terms(), Vec::new());
    walk([violation], |term| {
        choices.extend((term.has_choice() && matches!(term.op(), Op::Var(_))).then_some(term));
        term.has_choice()
    });
    let mut unbeaten = substitute(violation, &choices.iter().map(|&choice| (choice, choice.like(0))).collect());
    if let [choice] = choices[..]
        && choice.width() <= FEW_BITS
    {
        let at = |value| substitute(violation, &FxHashMap::from_iter([(choice, choice.like(value))]));
        unbeaten = terms.all((0..1u32 << choice.width()).map(at));
    }
    for _ in 0..MOST_ROUNDS {
        let patience = Patience::For(budget.left() / 4);
        let inputs = match satisfy(unbeaten, patience, budget) {
            Answer::Satisfiable(inputs) => inputs,
            Answer::Unsatisfiable => return Answer::Unsatisfiable,
            Answer::Unknown => break,
        };
        let answered = !with_inputs(violation, &inputs);
        let answer = match satisfy(answered, patience, budget) {
            Answer::Satisfiable(answer) => answer,
            Answer::Unsatisfiable => {
                let pinned =
                    inputs.variables.iter().map(|(&variable, value)| variable.equals(terms.constant(value.clone())));
                return Answer::Satisfiable(unbeaten & terms.all(pinned));
            }
            Answer::Unknown => break,
        };
        let (mut at_inputs, mut way) = (Evaluator::new(&inputs), FxHashMap::default());
        let mut values: FxHashMap<_, _> = choices
            .iter()
            .map(|&choice| {
                (
                    choice,
                    terms
                        .constant(answer.variables.get(&choice).cloned().unwrap_or_else(|| Bits::zero(choice.width()))),
                )
            })
            .collect();
        let constants = values.clone();
        for &choice in &choices {
            let works = |slice: &Term<'a>| {
                let mut tried = values.clone();
                tried.insert(choice, terms.constant(at_inputs.value(*slice)));
                substitute(answered, &tried).is_ones()
            };
            let named = slices(targets_values, choice.width()).into_iter().find(works);
            values.extend(named.map(|slice| (choice, terms.constant(at_inputs.value(slice)))));
            way.insert(choice, named.unwrap_or(values[&choice]));
        }
        unbeaten = unbeaten & substitute(violation, &way) & substitute(violation, &constants);
    }
    Answer::Unknown
}
