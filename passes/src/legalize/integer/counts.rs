//! Counting bits, and reversing them.

use mirtv_ir::Predicate;
use num_bigint::BigInt;

use crate::edit::Extension::{Any, Zero};
use crate::edit::{Builder, Value};
use crate::legalize::Action;
use crate::legalize::action::Kind::{Lower, Narrow, Widen};
use crate::legalize::rule::{Family, Op, rule, samples};
use crate::target::Architecture::{AArch64, Amdgpu, Arm};
use crate::types::{S32, Shape, v};

const COUNTS: &str = "G_CTLZ G_CTTZ G_CTLZ_ZERO_UNDEF G_CTTZ_ZERO_UNDEF G_CTPOP";
const ZERO_COUNTS: &str = "G_CTLZ G_CTTZ G_CTLZ_ZERO_UNDEF G_CTTZ_ZERO_UNDEF";
const REVERSALS: &str = "G_BSWAP G_BITREVERSE";
const UNARY: &str = "%r:_($0) = OP %a:_($0)";

pub(super) const FAMILY: Family = Family {
    rules: &[
        rule("widen-count", Widen, COUNTS, |b, op| widen_count(b, op, op.wanted(1)?.lane_bits())),
        rule("narrow-zero-count", Narrow, ZERO_COUNTS, narrow_zero_count),
        rule("narrow-population", Narrow, "G_CTPOP", narrow_population),
        rule("lower-count-of-nonzero", Lower, "G_CTLZ_ZERO_UNDEF G_CTTZ_ZERO_UNDEF", lower_count_of_nonzero),
        rule("lower-count-by-testing-zero", Lower, "G_CTLZ G_CTTZ", lower_by_testing_zero),
        rule("lower-leading-zeros", Lower, "G_CTLZ", lower_leading_zeros),
        rule("lower-trailing-zeros", Lower, "G_CTTZ", lower_trailing_zeros),
        rule("lower-population", Lower, "G_CTPOP", lower_population),
        rule("widen-reversal", Widen, REVERSALS, widen_reversal),
        rule("narrow-reversal", Narrow, REVERSALS, narrow_reversal),
        rule("lower-reversal", Lower, REVERSALS, lower_reversal),
    ],
    samples: &[
        samples(ZERO_COUNTS, UNARY, &["s1|s8|s24|s32|s64|s128"]),
        samples("G_CTPOP", UNARY, &["s1|s8|s24|s32|s64|s128"]),
        samples(COUNTS, "%r:_($0) = OP %a:_($1)", &["s8;s32|s64;s32|s32;s64"]).on(&[AArch64]),
        samples(COUNTS, UNARY, &["s40"]).forcing(Action::Narrow(1, S32)),
        samples(COUNTS, UNARY, &["<2 x s8>"]).forcing(Action::Widen(1, v(2, 16))),
        samples("G_CTLZ", UNARY, &["s7|s16"]).forcing(Action::Lower),
        samples(REVERSALS, UNARY, &["s16|s32|s48|s64|s128"]),
        samples("G_BITREVERSE", UNARY, &["s1|s7|s65"]).on(&[Arm]),
        samples(REVERSALS, UNARY, &["s48|s80"]).forcing(Action::Narrow(0, S32)),
    ],
};

/// The form of a count of zeros that is poison for zero.
fn of_nonzero(op: &Op) -> &'static str {
    if op.opcode.starts_with("G_CTLZ") { "G_CTLZ_ZERO_UNDEF" } else { "G_CTTZ_ZERO_UNDEF" }
}

/// The new bits are taken off the count, shifted out, or hidden behind a one.
fn widen_count(b: &mut Builder, op: &Op, wide: u32) -> Option<()> {
    let [result, x] = op.registers()?;
    let bits = x.ty.lane_bits();
    let x = b.resize(x, wide, if matches!(op.opcode, "G_CTLZ" | "G_CTPOP") { Zero } else { Any });
    let (opcode, counted) = match op.opcode {
        "G_CTLZ_ZERO_UNDEF" => (op.opcode, b.shift_by("G_SHL", x, wide - bits)),
        "G_CTTZ" => (of_nonzero(op), b.op_imm("G_OR", x, BigInt::from(1) << bits)),
        _ => (op.opcode, x),
    };
    let count = b.op(opcode, x.ty, [counted]);
    let count = if op.opcode == "G_CTLZ" { b.op_imm("G_SUB", count, wide - bits) } else { count };
    b.define_resized(result, count, Zero)
}

/// The count of the first part that is not zero, plus the bits of those before it. A remainder is widened away first.
fn narrow_zero_count(b: &mut Builder, op: &Op) -> Option<()> {
    let ([result, x], part) = (op.registers()?, op.part_type(1)?);
    if !x.bits().is_multiple_of(part.bits()) {
        return widen_count(b, op, x.bits().next_multiple_of(part.bits()));
    }
    let mut parts = b.split_scalar(x, part, Any);
    if op.opcode.starts_with("G_CTTZ") {
        parts.reverse();
    }
    let (&last, earlier) = parts.split_first()?;
    let mut count = b.op(op.opcode, part, [last]);
    for &x in earlier {
        let (is_zero, beyond) = (b.compare_imm(Predicate::Eq, x, 0), b.op_imm("G_ADD", count, part.bits()));
        let within = b.op(of_nonzero(op), part, [x]);
        count = b.select(is_zero, beyond, within);
    }
    b.define_resized(result, count, Zero)
}

fn narrow_population(b: &mut Builder, op: &Op) -> Option<()> {
    let ([result, x], part) = (op.registers()?, op.part_type(1)?);
    let counts: Vec<_> = b.split_scalar(x, part, Zero).into_iter().map(|x| b.op("G_CTPOP", part, [x])).collect();
    let total = counts.into_iter().reduce(|x, y| b.add(x, y))?;
    b.define_resized(result, total, Zero)
}

fn lower_count_of_nonzero(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x] = op.registers()?;
    let count = b.op(op.opcode.strip_suffix("_ZERO_UNDEF")?, result.ty, [x]);
    b.define(result, count)
}

/// AMDGPU's instructions do not give the width for zero.
fn lower_by_testing_zero(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x] = op.registers().filter(|_| b.target.architecture == Amdgpu)?;
    let (is_zero, width) = (b.compare_imm(Predicate::Eq, x, 0), b.constant(result.ty, x.ty.lane_bits()));
    let count = b.op(of_nonzero(op), result.ty, [x]);
    let count = b.select(is_zero, width, count);
    b.define(result, count)
}

/// Once the highest one is copied into every bit below it, the zeros that remain are the leading ones.
fn lower_leading_zeros(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, mut x] = op.registers()?;
    for stage in 0..x.ty.lane_bits().next_power_of_two().ilog2() {
        let shifted = b.shift_by("G_LSHR", x, 1 << stage);
        x = b.or(x, shifted);
    }
    let zeros = b.op_imm("G_XOR", x, -1);
    let count = b.op("G_CTPOP", result.ty, [zeros]);
    b.define(result, count)
}

/// The leading zeros of the reverse, where that is one instruction. Elsewhere, the length of `!x & (x - 1)`.
fn lower_trailing_zeros(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x] = op.registers()?;
    let count = if b.target.architecture == AArch64 {
        let reversed = b.op("G_BITREVERSE", x.ty, [x]);
        b.op("G_CTLZ", x.ty, [reversed])
    } else {
        let (inverse, previous) = (b.op_imm("G_XOR", x, -1), b.op_imm("G_ADD", x, -1));
        let trailing = b.and(inverse, previous);
        let others = b.op("G_CTLZ", x.ty, [trailing]);
        b.subtract_from(x.ty.lane_bits(), others)
    };
    b.define_resized(result, count, Zero)
}

/// The even and the odd fields of `size` bits, both in the even places.
fn alternate_fields(b: &mut Builder, x: Value, size: u32) -> [Value; 2] {
    let places = (0..x.ty.lane_bits()).filter(|place| (place / size).is_multiple_of(2));
    let mask = b.constant(x.ty, places.map(|place| BigInt::from(1) << place).sum::<BigInt>());
    let shifted = b.shift_by("G_LSHR", x, size);
    [b.and(x, mask), b.and(shifted, mask)]
}

/// Adds neighbouring fields, which double in size until one is left.
fn lower_population(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, mut x] = op.registers()?;
    for stage in 0..x.ty.lane_bits().next_power_of_two().ilog2() {
        let [even, odd] = alternate_fields(b, x, 1 << stage);
        x = b.add(even, odd);
    }
    b.define_resized(result, x, Zero)
}

/// The new bits come out at the bottom.
fn widen_reversal(b: &mut Builder, op: &Op) -> Option<()> {
    let ([result, x], wide) = (op.registers()?, op.wanted(0)?.lane_bits());
    let padded = b.resize(x, wide, Any);
    let reversed = b.op(op.opcode, padded.ty, [padded]);
    let lowered = b.shift_by("G_LSHR", reversed, wide - x.ty.lane_bits());
    b.define_resized(result, lowered, Any)
}

fn narrow_reversal(b: &mut Builder, op: &Op) -> Option<()> {
    let ([result, x], part) = (op.registers()?, op.part_type(0)?);
    let parts: Vec<_> = b.split_scalar(x, part, Any).into_iter().rev().map(|x| b.op(op.opcode, part, [x])).collect();
    b.define_field(result, &parts, x.bits().next_multiple_of(part.bits()) - x.bits(), Any)
}

/// Swaps neighbouring fields of each size, from a byte or a bit up to half of the whole.
fn lower_reversal(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, mut x] = op.registers().filter(|[result, _]| result.ty.lane_bits().is_power_of_two())?;
    let (first, bits) = (if op.opcode == "G_BSWAP" { 3 } else { 0 }, x.ty.lane_bits());
    for size in (first..bits.ilog2()).map(|stage| 1 << stage) {
        let [even, odd] =
            if 2 * size == bits { [x, b.shift_by("G_LSHR", x, size)] } else { alternate_fields(b, x, size) };
        let raised = b.shift_by("G_SHL", even, size);
        x = b.or(raised, odd);
    }
    b.define(result, x)
}
