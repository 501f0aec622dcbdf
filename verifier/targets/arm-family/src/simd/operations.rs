//! The integer operations on lanes that both architectures have. One that accumulates takes the old result first.

use mirtv_term::Term;

use super::lanewise::{Compute, Inputs};
use super::{
    add_doubled_high, doubling_mul, halving_sub, high_half, polynomial_mul, rounding_shift_right, saturating_neg,
    shift_by_lane, shift_left, shift_right,
};

pub const ADD: Compute = |_, x| x[0] + x[1];
pub const SUB: Compute = |_, x| x[0] - x[1];
pub const NEGATE: Compute = |_, x| -x[0];
pub const ABS: Compute = |_, x| x[0].abs();
pub const MUL: Compute = |_, x| x[0] * x[1];
pub const MUL_ADD: Compute = |_, x| x[0] + x[1] * x[2];
pub const MUL_SUB: Compute = |_, x| x[0] - x[1] * x[2];
pub const MIN: Compute = |_, x| x[0].min(x[1], x.signed);
pub const MAX: Compute = |_, x| x[0].max(x[1], x.signed);
pub const DISTANCE: Compute = |_, x| x[0].distance(x[1], x.signed);
pub const ADD_DISTANCE: Compute = |_, x| x[0] + x[1].distance(x[2], x.signed);
pub const HALVING_ADD: Compute = |_, x| x[0].average(x[1], x.signed, false);
pub const ROUNDING_HALVING_ADD: Compute = |_, x| x[0].average(x[1], x.signed, true);
pub const HALVING_SUB: Compute = |_, x| halving_sub(x[0], x[1], x.signed);
pub const LEADING_ZEROS: Compute = |_, x| x[0].leading_zeros();
pub const LEADING_SIGN_BITS: Compute = |_, x| x[0].leading_sign_bits();
pub const COUNT_ONES: Compute = |_, x| x[0].count_ones();
pub const EQUAL: Compute = |_, x| x[0].equals(x[1]).repeat(x.bits);
pub const SIGNED_AT_LEAST: Compute = |_, x| x[1].sle(x[0]).repeat(x.bits);
pub const SIGNED_GREATER: Compute = |_, x| x[1].slt(x[0]).repeat(x.bits);
pub const SIGNED_AT_MOST: Compute = |_, x| x[0].sle(x[1]).repeat(x.bits);
pub const SIGNED_LESS: Compute = |_, x| x[0].slt(x[1]).repeat(x.bits);
pub const UNSIGNED_AT_LEAST: Compute = |_, x| x[1].ule(x[0]).repeat(x.bits);
pub const UNSIGNED_GREATER: Compute = |_, x| x[1].ult(x[0]).repeat(x.bits);
pub const TEST_BITS: Compute = |_, x| (x[0] & x[1]).nonzero().repeat(x.bits);
pub const SATURATING_ADD: Compute = |_, x| x[0].saturating_add(x[1], x.signed);
pub const SATURATING_SUB: Compute = |_, x| x[0].saturating_sub(x[1], x.signed);
pub const SATURATING_NEGATE: Compute = |_, x| saturating_neg(x[0]);
pub const SATURATING_ABS: Compute = |_, x| x[0].sign().select(saturating_neg(x[0]), x[0]);
pub const DOUBLED_HIGH: Compute = |_, x| add_doubled_high(x[0].like(0), x[0].widening_mul(x[1], true), false);
pub const ROUNDED_DOUBLED_HIGH: Compute = |_, x| add_doubled_high(x[0].like(0), x[0].widening_mul(x[1], true), true);
pub const ADD_DOUBLED_HIGH: Compute = |_, x| add_doubled_high(x[0], x[1].widening_mul(x[2], true), true);
pub const SUB_DOUBLED_HIGH: Compute = |_, x| add_doubled_high(x[0], -x[1].widening_mul(x[2], true), true);
pub const ADD_LONG: Compute = |_, x| x.extended(0) + x.extended(1);
pub const SUB_LONG: Compute = |_, x| x.extended(0) - x.extended(1);
pub const ADD_WIDE: Compute = |_, x| x[0] + x.extended(1);
pub const SUB_WIDE: Compute = |_, x| x[0] - x.extended(1);
pub const DISTANCE_LONG: Compute = |_, x| x[0].distance(x[1], x.signed).zext(x.bits);
pub const ADD_DISTANCE_LONG: Compute = |_, x| x[0] + x[1].distance(x[2], x.signed).zext(x.bits);
pub const MUL_LONG: Compute = |_, x| x[0].widening_mul(x[1], x.signed);
pub const MUL_ADD_LONG: Compute = |_, x| x[0] + x[1].widening_mul(x[2], x.signed);
pub const MUL_SUB_LONG: Compute = |_, x| x[0] - x[1].widening_mul(x[2], x.signed);
pub const DOUBLED_LONG: Compute = |_, x| doubling_mul(x[0], x[1]);
pub const ADD_DOUBLED_LONG: Compute = |_, x| x[0].saturating_add(doubling_mul(x[1], x[2]), true);
pub const SUB_DOUBLED_LONG: Compute = |_, x| x[0].saturating_sub(doubling_mul(x[1], x[2]), true);
pub const NARROW: Compute = |_, x| x[0].trunc(x.bits);
pub const SATURATE: Compute = |_, x| x[0].saturate(x.bits, x.signed, x.signed);
pub const SATURATE_TO_UNSIGNED: Compute = |_, x| x[0].saturate(x.bits, true, false);
pub const HIGH_OF_SUM: Compute = |_, x| high_half(x[0] + x[1], false);
pub const HIGH_OF_DIFFERENCE: Compute = |_, x| high_half(x[0] - x[1], false);
pub const ROUNDED_HIGH_OF_SUM: Compute = |_, x| high_half(x[0] + x[1], true);
pub const ROUNDED_HIGH_OF_DIFFERENCE: Compute = |_, x| high_half(x[0] - x[1], true);
pub const DOT: Compute = |_, x| dot(x, x.signed, x.signed);
pub const DOT_UNSIGNED_BY_SIGNED: Compute = |_, x| dot(x, false, true);
pub const DOT_SIGNED_BY_UNSIGNED: Compute = |_, x| dot(x, true, false);
pub const MATRIX_PRODUCT: Compute = |_, x| matrix_product(x, x.signed, x.signed);
pub const MATRIX_UNSIGNED_BY_SIGNED: Compute = |_, x| matrix_product(x, false, true);
pub const POLYNOMIAL_MUL: Compute = |_, x| polynomial_mul(x[0], x[1]).trunc(x.bits);
pub const POLYNOMIAL_MUL_LONG: Compute = |_, x| polynomial_mul(x[0], x[1]);

pub const SHIFT_LEFT: Compute = |_, x| shift_left(x[0], x[1]);
pub const SIGNED_SHIFT_RIGHT: Compute = |_, x| shift_right(x[0], x[1], true);
pub const UNSIGNED_SHIFT_RIGHT: Compute = |_, x| shift_right(x[0], x[1], false);
pub const ROUNDING_SHIFT_RIGHT: Compute = |_, x| rounding_shift_right(x[0], x[1], x.signed);
pub const ADD_SHIFTED: Compute = |_, x| x[0] + shift_right(x[1], x[2], x.signed);
pub const ADD_ROUNDED_SHIFTED: Compute = |_, x| x[0] + rounding_shift_right(x[1], x[2], x.signed);
pub const INSERT_LEFT: Compute = |_, x| x[0] & !shift_left(x[0].like(-1), x[2]) | shift_left(x[1], x[2]);
pub const INSERT_RIGHT: Compute =
    |_, x| x[0] & !shift_right(x[0].like(-1), x[2], false) | shift_right(x[1], x[2], false);
pub const SATURATING_SHIFT_LEFT: Compute = |_, x| x[0].saturating_shl(x[1].zext(x.bits), x.signed);
pub const SHIFT_LEFT_TO_UNSIGNED: Compute =
    |_, x| x[0].sign().select(x[0].like(0), x[0].saturating_shl(x[1].zext(x.bits), false));
pub const SHIFT_BY_LANE: Compute = |_, x| shift_by_lane(x[0], x[1], x.signed, false, false);
pub const ROUNDING_SHIFT_BY_LANE: Compute = |_, x| shift_by_lane(x[0], x[1], x.signed, true, false);
pub const SATURATING_SHIFT_BY_LANE: Compute = |_, x| shift_by_lane(x[0], x[1], x.signed, false, true);
pub const SATURATING_ROUNDING_SHIFT_BY_LANE: Compute = |_, x| shift_by_lane(x[0], x[1], x.signed, true, true);
pub const SHIFT_LONG: Compute = |_, x| shift_left(x.extended(0), x[1]);
pub const SHIFT_NARROW: Compute = |_, x| shift_right(x[0], x[1], false).trunc(x.bits);
pub const ROUNDING_SHIFT_NARROW: Compute = |_, x| rounding_shift_right(x[0], x[1], false).trunc(x.bits);
pub const SHIFT_SATURATE: Compute = |_, x| shift_right(x[0], x[1], x.signed).saturate(x.bits, x.signed, x.signed);
pub const ROUNDING_SHIFT_SATURATE: Compute =
    |_, x| rounding_shift_right(x[0], x[1], x.signed).saturate(x.bits, x.signed, x.signed);
pub const SHIFT_TO_UNSIGNED: Compute = |_, x| shift_right(x[0], x[1], true).saturate(x.bits, true, false);
pub const ROUNDING_SHIFT_TO_UNSIGNED: Compute =
    |_, x| rounding_shift_right(x[0], x[1], true).saturate(x.bits, true, false);

pub const SUM: Compute = |_, x| sum(x, 0, x.bits);
pub const LEAST: Compute = |_, x| extreme(x, Term::min);
pub const GREATEST: Compute = |_, x| extreme(x, Term::max);
pub const ADD_SUM: Compute = |_, x| x[0] + sum(x, 1, x.bits);

/// Adds the products of two runs of bytes, each signed or not, to the first input.
fn dot<'a>(x: &Inputs<'a>, left_signed: bool, right_signed: bool) -> Term<'a> {
    add_products(x[0], (&x.runs[1], left_signed), (&x.runs[2], right_signed))
}

/// One entry of the product of two rows of eight bytes and two columns of eight.
fn matrix_product<'a>(x: &Inputs<'a>, left_signed: bool, right_signed: bool) -> Term<'a> {
    let (row, column) = (&x.runs[1][x.lane / 2 * 8..][..8], &x.runs[2][x.lane % 2 * 8..][..8]);
    add_products(x[0], (row, left_signed), (column, right_signed))
}

fn add_products<'a>(sum: Term<'a>, left: (&[Term<'a>], bool), right: (&[Term<'a>], bool)) -> Term<'a> {
    let bits = sum.width();
    left.0.iter().zip(right.0).fold(sum, |sum, (a, b)| sum + a.extend(bits, left.1) * b.extend(bits, right.1))
}

/// Adds up an input's run at a width of `bits`, from the lowest lane, as `G_VECREDUCE_ADD` does.
pub fn sum<'a>(x: &Inputs<'a>, input: usize, bits: u32) -> Term<'a> {
    x.runs[input].iter().fold(x[0].terms().zero(bits), |sum, lane| sum + lane.extend(bits, x.signed))
}

fn extreme<'a>(x: &Inputs<'a>, pick: fn(Term<'a>, Term<'a>, bool) -> Term<'a>) -> Term<'a> {
    x.runs[0][1..].iter().fold(x[0], |best, &lane| pick(best, lane, x.signed)).extend(x.bits, x.signed)
}
