//! Making the input's choices, by matching its term against the output's where they have to be equal.

use mirtv_check::simulation::choices::Choices;
use mirtv_term::{FloatOp, MEMORY, Op, Term};

/// How many pairs of nodes one match looks at.
const MOST_STEPS: u32 = 2000;

/// How many nodes are looked at for choices to make zero.
const MOST_ZEROED: u32 = 24;

/// The low piece of a term, by which operands are told apart when their high bits are choices.
fn known_part(term: Term) -> Term {
    term.pieces().next().unwrap_or(term)
}

/// Makes choices in `ours` so that it might equal `theirs`, which has none.
pub fn aim<'a>(choices: &mut Choices<'a>, ours: Term<'a>, theirs: Term<'a>) {
    if ours.has_choice() && !theirs.has_choice() {
        let ours = choices.resolve(ours);
        unify(choices, ours, theirs, &mut { MOST_STEPS });
    }
}

/// As [`aim`], but makes no choice unless the two become the same term.
pub fn hit<'a>(choices: &mut Choices<'a>, ours: Term<'a>, theirs: Term<'a>) -> bool {
    let by_matching = |choices: &mut Choices<'a>| {
        aim(choices, ours, theirs);
        choices.resolve(ours) == theirs
    };
    // The output often has zeros where the input has anything, and the simplifier then gives it another shape.
    let by_zeros = |choices: &mut Choices<'a>| {
        let (ours, mut left) = (choices.resolve(ours), MOST_ZEROED);
        mirtv_term::walk([ours], |term| {
            if term.is_var() && term.has_choice() && term.width() != MEMORY {
                choices.make(term, 0, term.like(0));
            }
            left = left.saturating_sub(1);
            term.has_choice() && left > 0
        });
        choices.resolve(ours) == theirs
    };
    choices.try_making(by_matching) || ours.has_choice() && choices.try_making(by_zeros)
}

fn unify<'a>(choices: &mut Choices<'a>, ours: Term<'a>, theirs: Term<'a>, steps: &mut u32) {
    if !ours.has_choice() || ours.width() != theirs.width() || *steps == 0 {
        return;
    }
    *steps -= 1;
    let (whole, low) = ours.slice_origin();
    if whole.is_var() {
        return match choices.is_made(whole) {
            true => {
                let ours = choices.resolve(ours);
                unify(choices, ours, theirs, steps);
            }
            false => choices.make(whole, low, theirs),
        };
    }
    let alike = ours.op() == theirs.op() && ours.args().len() == theirs.args().len();
    match (ours.op(), ours.args()) {
        (Op::Concat, _) => {
            ours.placed_pieces().for_each(|(at, piece)| unify(choices, piece, theirs.extract(at, piece.width()), steps))
        }
        (Op::PickNan, &[_, wish, ref operands @ ..]) => {
            unify(choices, wish, theirs, steps);
            if alike {
                unify(choices, ours.arg(0), theirs.arg(0), steps);
                operands.iter().zip(&theirs.args()[2..]).for_each(|(&a, &b)| unify(choices, a, b, steps));
            }
        }
        (Op::Ite, &[condition, then, otherwise]) if !alike || !condition.has_choice() && condition != theirs.arg(0) => {
            if condition.has_choice() {
                let (sure, arm) = if then.has_choice() {
                    (!otherwise.equals(theirs), otherwise)
                } else {
                    (then.equals(theirs), then)
                };
                unify(choices, condition, if arm.has_choice() { condition.like(1) } else { sure }, steps);
            }
            unify(choices, then, theirs, steps);
            unify(choices, otherwise, theirs, steps);
        }
        (Op::Float(FloatOp::Add | FloatOp::Mul) | Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Eq, &[a, b])
            if alike =>
        {
            let (c, d) = (theirs.arg(0), theirs.arg(1));
            let resembles = |x: Term<'a>, y: Term<'a>| {
                let x = known_part(x);
                x.width() <= y.width() && !x.has_choice() && y.trunc(x.width()) == x
            };
            let crossed = (resembles(a, d) || resembles(b, c)) && !(resembles(a, c) || resembles(b, d));
            unify(choices, a, if crossed { d } else { c }, steps);
            unify(choices, b, if crossed { c } else { d }, steps);
        }
        (_, args) if alike => args.iter().zip(theirs.args()).for_each(|(&a, &b)| unify(choices, a, b, steps)),
        (Op::Not, &[a]) => unify(choices, a, !theirs, steps),
        (Op::Neg, &[a]) => unify(choices, a, -theirs, steps),
        (Op::Repeat, &[a]) => unify(choices, a, theirs.bit(0), steps),
        (op @ (Op::Add | Op::Xor | Op::And | Op::Or), &[a, b]) => {
            let (open, other) = if a.has_choice() { (a, b) } else { (b, a) };
            if other.has_choice() {
                unify(choices, other, if op == Op::And { other.like(-1) } else { other.like(0) }, steps);
            }
            let other = choices.resolve(other);
            let wanted = match op {
                Op::Add => theirs - other,
                Op::Xor => theirs ^ other,
                _ => theirs,
            };
            if !wanted.has_choice() {
                unify(choices, open, wanted, steps);
            }
        }
        _ => {}
    }
}

/// The innermost parts in which two terms first differ, for the log.
pub fn first_difference<'a>(mut ours: Term<'a>, mut theirs: Term<'a>) -> [Term<'a>; 2] {
    while (ours.op(), ours.args().len()) == (theirs.op(), theirs.args().len())
        && let Some((&a, &b)) = ours.args().iter().zip(theirs.args()).find(|(a, b)| a != b)
    {
        (ours, theirs) = (a, b);
    }
    [ours, theirs]
}
