//! Operations on bits that take no notice of lanes. Like their generic counterparts, they work on whole registers.

use mirtv_machine::Value;
use mirtv_term::Term;

pub type Compute = for<'a> fn(&[Term<'a>]) -> Term<'a>;

pub const SELECT: Compute = |x| bit_select(x[0], x[1], x[2]);

/// Each with its number of inputs, and whether the first of them is the result's register.
pub const OPERATIONS: [(&str, usize, bool, Compute); 10] = [
    ("NOT", 1, false, |x| !x[0]),
    ("AND", 2, false, |x| x[0] & x[1]),
    ("BIC", 2, false, |x| x[0] & !x[1]),
    ("ORR", 2, false, |x| x[0] | x[1]),
    ("ORN", 2, false, |x| x[0] | !x[1]),
    ("EOR", 2, false, |x| x[0] ^ x[1]),
    ("BSP", 3, false, SELECT),
    ("BSL", 3, true, SELECT),
    ("BIT", 3, true, |x| bit_select(x[2], x[1], x[0])),
    ("BIF", 3, true, |x| bit_select(x[2], x[0], x[1])),
];

/// Each bit comes from `then` where the mask is set, and else from `otherwise`.
fn bit_select<'a>(mask: Term<'a>, then: Term<'a>, otherwise: Term<'a>) -> Term<'a> {
    mask & then | !mask & otherwise
}

/// A bit of the result is poison if that bit of any input is.
pub fn apply<'a>(compute: Compute, inputs: &[Value<'a>]) -> Value<'a> {
    let bits = compute(&inputs.iter().map(|input| input.bits).collect::<Vec<_>>());
    Value { bits, poison: inputs.iter().fold(bits.like(0), |all, input| all | input.poison) }
}
