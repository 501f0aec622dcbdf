//! Products, their high halves and their overflow, and remainders.

use mirtv_ir::Predicate;

use super::carries::define_wrapped;
use crate::edit::Extension::{Any, Zero};
use crate::edit::{Builder, Value};
use crate::legalize::Action;
use crate::legalize::action::Kind::{Lower, Narrow, Widen};
use crate::legalize::rule::{Family, Op, rule, samples};
use crate::target::Architecture::AArch64;
use crate::types::{S32, Shape};

const BINARY: &str = "%r:_($0) = OP %a:_($0), %b:_($0)";

pub(super) const FAMILY: Family = Family {
    rules: &[
        rule("narrow-multiply", Narrow, "G_MUL G_UMULH", narrow_multiply),
        rule("widen-high-product", Widen, "G_UMULH G_SMULH", |b, op| high_product(b, op, op.wanted(0)?.lane_bits())),
        rule("lower-high-product", Lower, "G_UMULH G_SMULH", |b, op| {
            high_product(b, op, 2 * op.value(0)?.ty.lane_bits())
        }),
        rule("widen-product-overflow", Widen, "G_UMULO G_SMULO", widen_overflow),
        rule("lower-product-overflow", Lower, "G_UMULO G_SMULO", lower_overflow),
        rule("lower-remainder", Lower, "G_SREM G_UREM G_SDIVREM G_UDIVREM", lower_remainder),
    ],
    samples: &[
        samples("G_MUL", BINARY, &["s192"]).on(&[AArch64]),
        samples("G_MUL G_UMULH", BINARY, &["s48|s88"]).forcing(Action::Narrow(0, S32)),
        samples("G_UMULH G_SMULH", BINARY, &["s8|s16|s24|s32|s64"]),
        samples("G_UMULH", BINARY, &["s128"]).on(&[AArch64]),
        samples("G_UMULO G_SMULO", "%r:_($0), %o:_(s1) = OP %a:_($0), %b:_($0)", &["s1|s8|s16|s24|s32|s64"]),
        samples("G_SDIVREM G_UDIVREM", "%q:_($0), %r:_($0) = OP %a:_($0), %b:_($0)", &["s32|s64"]),
    ],
};

/// The low `count` parts of a product, by long multiplication. A column sums the low halves of its own products, the
/// high halves of the previous column's, and that column's carries.
fn long_product(b: &mut Builder, xs: &[Value], ys: &[Value], count: usize) -> Option<Vec<Value>> {
    let factors = |column: usize| {
        xs.iter().enumerate().filter_map(move |(place, &x)| Some([x, *ys.get(column.checked_sub(place)?)?]))
    };
    let (part, mut parts, mut carried) = (xs.first()?.ty, Vec::new(), None);
    for column in 0..count {
        let mut terms: Vec<_> = factors(column).map(|pair| b.op("G_MUL", part, pair)).collect();
        terms.extend(column.checked_sub(1).into_iter().flat_map(factors).map(|pair| b.op("G_UMULH", part, pair)));
        terms.extend(carried.take());
        parts.push(terms.into_iter().reduce(|total, term| {
            if column + 1 == count {
                return b.add(total, term);
            }
            let (total, carry) = b.with_flag("G_UADDO", &[total, term]);
            let carry = b.resize(carry, part.bits(), Zero);
            carried = Some(carried.map_or(carry, |earlier| b.add(earlier, carry)));
            total
        })?);
    }
    Some(parts)
}

fn narrow_multiply(b: &mut Builder, op: &Op) -> Option<()> {
    let ([result, x, y], part) = (op.registers()?, op.part_type(0)?);
    let (low, extension) = if op.opcode == "G_MUL" { (0, Any) } else { (result.bits(), Zero) };
    let [xs, ys] = [x, y].map(|whole| b.split_scalar(whole, part, extension));
    let parts = long_product(b, &xs, &ys, (low + result.bits()).div_ceil(part.bits()) as usize)?;
    b.define_field(result, &parts, low, Zero)
}

/// The upper half of the exact product if `wide` bits hold it. If not, one factor is raised to the top, which raises
/// that half into the wide type's own.
fn high_product(b: &mut Builder, op: &Op, wide: u32) -> Option<()> {
    let [result, x, y] = op.registers()?;
    let (bits, [x, y]) = (result.ty.lane_bits(), [x, y].map(|x| b.resize(x, wide, op.signedness())));
    let high = if wide >= 2 * bits {
        let exact = b.mul(x, y);
        b.shift_by("G_LSHR", exact, bits)
    } else {
        let raised = b.shift_by("G_SHL", x, wide - bits);
        b.op(op.opcode, x.ty, [raised, y])
    };
    b.define_resized(result, high, Any)
}

/// It overflows if the wide product does not fit the result, or has itself overflowed.
fn widen_overflow(b: &mut Builder, op: &Op) -> Option<()> {
    let ([result, flag, x, y], wide) = (op.registers()?, op.wanted(0)?.lane_bits());
    let [x, y] = [x, y].map(|x| b.resize(x, wide, op.signedness()));
    let overflows = if wide >= 2 * result.ty.lane_bits() {
        let exact = b.mul(x, y);
        define_wrapped(b, op, exact)?
    } else {
        let (product, is_inexact) = b.with_flag(op.opcode, &[x, y]);
        let is_cut = define_wrapped(b, op, product)?;
        b.or(is_inexact, is_cut)
    };
    b.define_truth(flag, overflows)
}

/// It overflows unless the high half only extends the low one.
fn lower_overflow(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, flag, x, y] = op.registers()?;
    let (low, high) = (b.mul(x, y), b.op(if op.is_signed() { "G_SMULH" } else { "G_UMULH" }, x.ty, [x, y]));
    let expected = b.filler(low, op.signedness());
    let overflows = b.compare(Predicate::Ne, high, expected);
    b.define(result, low)?;
    b.define_truth(flag, overflows)
}

/// x rem y = x - (x div y) * y
fn lower_remainder(b: &mut Builder, op: &Op) -> Option<()> {
    let [x, y] = op.inputs()[..] else { return None };
    let quotient = b.op(if op.is_signed() { "G_SDIV" } else { "G_UDIV" }, x.ty, [x, y]);
    let product = b.mul(quotient, y);
    let remainder = b.sub(x, product);
    op.results().into_iter().rev().zip([remainder, quotient]).try_for_each(|(result, value)| b.define(result, value))
}
