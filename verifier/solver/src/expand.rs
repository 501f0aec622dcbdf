//! The operations that SMT-LIB lacks, in terms of those that it has.

use mirtv_term::{FloatFormat, FloatOp, Op, Term};

/// `None` if SMT-LIB has the operation.
pub fn expand(term: Term) -> Option<Term> {
    match term.op() {
        Op::Flags => Some(term.flag_bits()),
        Op::PickNan => Some(term.picked_nan()),
        Op::Float(FloatOp::ToInt { signed }) => Some(float_to_int(term.arg(0), term.width(), signed)),
        _ => None,
    }
}

/// An integer at a width from which Z3 converts it to a float correctly. It mishandles a bit or two.
pub fn convertible(integer: Term, signed: bool) -> Term {
    integer.extend(integer.width().max(8), signed)
}

/// Worked out on the float's fields, since SMT-LIB's own conversion is unspecified out of range.
fn float_to_int(float: Term, width: u32, signed: bool) -> Term {
    let FloatFormat { exponent_bits, fraction_bits } = float.format();
    let room = (width + fraction_bits + 1).max(exponent_bits + 2);
    let exponent = float.extract(fraction_bits, exponent_bits).zext(room).plus(-float.format().bias());
    let significand = float.trunc(fraction_bits).concat(float.terms().truth(true)).zext(room);
    let magnitude = exponent.sign().select(exponent.like(0), significand.shl(exponent).lshr_by(fraction_bits));
    let huge = !exponent.slt(exponent.like(width)) | float.is_infinite();
    let magnitude = huge.select(magnitude.like(1).shl_by(width), magnitude);
    let value = float.sign().select(-magnitude, magnitude).saturate(width, true, signed);
    float.is_nan().select(value.like(0), value)
}
