//! Sums and differences: their carries, their overflow and their saturation.

use mirtv_ir::Predicate;
use num_bigint::BigInt;

use super::parts::right_shift;
use crate::edit::Extension::{Any, Zero};
use crate::edit::{Builder, Value};
use crate::legalize::Action;
use crate::legalize::action::Kind::{Lower, Narrow, Widen};
use crate::legalize::rule::{Family, Op, rule, samples};
use crate::types::{S32, Shape};

const FLAGGED: &str = "G_UADDO G_USUBO G_SADDO G_SSUBO G_UADDE G_USUBE G_SADDE G_SSUBE";
const SATURATING: &str = "G_UADDSAT G_USUBSAT G_SADDSAT G_SSUBSAT";
const OVERFLOW: &str = "%r:_($0), %o:_(s1) = OP %a:_($0), %b:_($0)";
const CARRY: &str = "%r:_($0), %o:_(s1) = OP %a:_($0), %b:_($0), %c:_(s1)";
const BINARY: &str = "%r:_($0) = OP %a:_($0), %b:_($0)";

pub(super) const FAMILY: Family = Family {
    rules: &[
        rule("narrow-add", Narrow, "G_ADD G_SUB", narrow_add),
        rule("narrow-overflow", Narrow, FLAGGED, narrow_overflow),
        rule("widen-overflow", Widen, FLAGGED, widen_overflow),
        rule("lower-carry", Lower, "G_UADDO G_USUBO G_UADDE G_USUBE", lower_carry),
        rule("lower-signed-overflow", Lower, "G_SADDO G_SSUBO G_SADDE G_SSUBE", lower_signed_overflow),
        rule("lower-saturating", Lower, SATURATING, lower_saturating),
        rule("lower-saturating-shift", Lower, "G_USHLSAT G_SSHLSAT", lower_saturating_shift),
    ],
    samples: &[
        samples("G_ADD G_SUB", BINARY, &["s192"]),
        samples("G_ADD G_SUB", BINARY, &["s33|s88"]).forcing(Action::Narrow(0, S32)),
        samples("G_UADDO G_USUBO G_SADDO G_SSUBO", OVERFLOW, &["s1|s8|s31|s32|s64|s128"]),
        samples("G_UADDE G_USUBE G_SADDE G_SSUBE", CARRY, &["s1|s8|s32|s64|s128"]),
        samples("G_UADDO G_USUBO", OVERFLOW, &["s1|s7|s32"]).forcing(Action::Lower),
        samples("G_UADDE G_USUBE", CARRY, &["s1|s7|s32"]).forcing(Action::Lower),
        samples(SATURATING, BINARY, &["s1|s8|s32|s64"]),
        samples("G_USHLSAT G_SSHLSAT", BINARY, &["s8|s32"]),
    ],
};

/// The operands of any of the sums and differences.
struct Sum {
    subtracts: bool,
    x: Value,
    y: Value,
    /// An `s1`.
    carry: Option<Value>,
}

impl Sum {
    fn of(b: &mut Builder, op: &Op) -> Option<Sum> {
        let [x, y, ref carry @ ..] = op.inputs()[..] else { return None };
        let carry = carry.first().map(|&carry| b.resize(carry, 1, Any));
        (x.ty == y.ty).then_some(Sum { subtracts: op.opcode.contains("SUB"), x, y, carry })
    }

    /// With its carry, or if `is_signed` with its overflow.
    fn flagged(&self, b: &mut Builder, is_signed: bool) -> (Value, Value) {
        let (sign, verb) = (if is_signed { 'S' } else { 'U' }, if self.subtracts { "SUB" } else { "ADD" });
        match self.carry {
            Some(carry) => b.with_flag(&format!("G_{sign}{verb}E"), &[self.x, self.y, carry]),
            None => b.with_flag(&format!("G_{sign}{verb}O"), &[self.x, self.y]),
        }
    }

    fn wrapping(&self, b: &mut Builder) -> Value {
        let opcode = if self.subtracts { "G_SUB" } else { "G_ADD" };
        let partial = b.op(opcode, self.x.ty, [self.x, self.y]);
        let carry = self.carry.map(|carry| b.resize(carry, partial.ty.lane_bits(), Zero));
        carry.map_or(partial, |carry| b.op(opcode, partial.ty, [partial, carry]))
    }
}

/// Defines the result part by part, each taking the carry of the one below, and gives the flag of the last.
fn chain(b: &mut Builder, op: &Op, is_signed: bool) -> Option<Value> {
    let (part, mut sum) = (op.part_type(0)?, Sum::of(b, op)?);
    let [xs, ys] = [sum.x, sum.y].map(|whole| b.split_scalar(whole, part, Any));
    let mut parts = Vec::new();
    for (&x, &y) in xs.iter().zip(&ys) {
        let (number, flag) = Sum { x, y, ..sum }.flagged(b, is_signed && parts.len() + 1 == xs.len());
        parts.push(number);
        sum.carry = Some(flag);
    }
    b.define_from_parts(op.value(0)?, &parts).and(sum.carry)
}

fn narrow_add(b: &mut Builder, op: &Op) -> Option<()> {
    chain(b, op, false).map(drop)
}

/// The last part's flag is the whole's only if that part is full.
fn narrow_overflow(b: &mut Builder, op: &Op) -> Option<()> {
    op.value(0)?.bits().is_multiple_of(op.part_type(0)?.bits()).then_some(())?;
    let flag = chain(b, op, op.is_signed())?;
    b.define_truth(op.value(1)?, flag)
}

/// Defines the result as the low bits of `exact`, and gives whether that changes the number.
pub(super) fn define_wrapped(b: &mut Builder, op: &Op, exact: Value) -> Option<Value> {
    let result = op.value(0)?;
    b.define_resized(result, exact, Any)?;
    let kept = b.resize(result, exact.ty.lane_bits(), op.signedness());
    Some(b.compare(Predicate::Ne, kept, exact))
}

/// With one more bit, the sum is exact.
fn widen_overflow(b: &mut Builder, op: &Op) -> Option<()> {
    let (bits, sum) = (op.wanted(0)?.lane_bits(), Sum::of(b, op)?);
    let [x, y] = [sum.x, sum.y].map(|x| b.resize(x, bits, op.signedness()));
    let exact = Sum { x, y, ..sum }.wrapping(b);
    let overflows = define_wrapped(b, op, exact)?;
    b.define_truth(op.value(1)?, overflows)
}

/// A sum carries if it is below an operand, and a difference if `x < y`. A carry that comes in breaks the tie.
fn lower_carry(b: &mut Builder, op: &Op) -> Option<()> {
    let sum = Sum::of(b, op)?;
    let number = sum.wrapping(b);
    let (lesser, greater) = if sum.subtracts { (sum.x, sum.y) } else { (number, sum.x) };
    let mut carries = b.compare(Predicate::Ult, lesser, greater);
    if let Some(carry) = sum.carry {
        let is_tied = b.compare(Predicate::Eq, lesser, greater);
        carries = b.select(is_tied, carry, carries);
    }
    b.define(op.value(0)?, number)?;
    b.define_truth(op.value(1)?, carries)
}

/// The result's sign differs from that of `x`, although `y` pulls the same way as `x`.
fn lower_signed_overflow(b: &mut Builder, op: &Op) -> Option<()> {
    let sum = Sum::of(b, op)?;
    let number = if sum.carry.is_some() { sum.flagged(b, false).0 } else { sum.wrapping(b) };
    let (turned, pulled) = (b.xor(number, sum.x), b.xor(if sum.subtracts { sum.x } else { number }, sum.y));
    let both = b.and(turned, pulled);
    let overflows = b.compare_imm(Predicate::Slt, both, 0);
    b.define(op.value(0)?, number)?;
    b.define_truth(op.value(1)?, overflows)
}

/// Defines the result as `number`, or if that `overflows` as the end of the range that it has passed.
fn define_saturated(b: &mut Builder, op: &Op, number: Value, overflows: Value) -> Option<()> {
    let limit = if op.is_signed() {
        let sign = b.sign_fill(op.value(1)?);
        b.op_imm("G_XOR", sign, (BigInt::from(1) << (number.ty.lane_bits() - 1)) - 1)
    } else {
        b.constant(number.ty, if op.opcode == "G_USUBSAT" { 0 } else { -1 })
    };
    let saturated = b.select(overflows, limit, number);
    b.define(op.value(0)?, saturated)
}

fn lower_saturating(b: &mut Builder, op: &Op) -> Option<()> {
    let (number, overflows) = Sum::of(b, op)?.flagged(b, op.is_signed());
    define_saturated(b, op, number, overflows)
}

/// A shift has overflowed if shifting back does not undo it.
fn lower_saturating_shift(b: &mut Builder, op: &Op) -> Option<()> {
    let [_, x, amount] = op.registers()?;
    let shifted = b.shl(x, amount);
    let back = b.op(right_shift(op.signedness()), x.ty, [shifted, amount]);
    let overflows = b.compare(Predicate::Ne, back, x);
    define_saturated(b, op, shifted, overflows)
}
