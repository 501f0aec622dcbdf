//! Shifts of several parts, and what is made of shifts.

use mirtv_ir::Predicate;

use super::parts::right_shift;
use crate::edit::Extension::{Any, Sign, Zero};
use crate::edit::{Builder, Extension, Value};
use crate::legalize::Action;
use crate::legalize::action::Kind::{Custom, Lower, Narrow};
use crate::legalize::rule::{Family, Op, rule, samples};
use crate::target::Architecture::{AArch64, Arm};
use crate::types::{S32, S64, Shape};

const SHIFTS: &str = "G_SHL G_LSHR G_ASHR";
const VARIABLE: &str = "%r:_($0) = OP %a:_($0), %n:_($1)";
const CONSTANT: &str = "%n:_(s32) = G_CONSTANT i32 $1\n%r:_($0) = OP %a:_($0), %n";

pub(super) const FAMILY: Family = Family {
    rules: &[
        rule("narrow-constant-shift", Narrow, SHIFTS, constant_shift),
        rule("narrow-shift", Narrow, SHIFTS, variable_shift),
        rule("lower-rotation-by-reversing", Lower, "G_ROTL", reverse_rotation),
        rule("lower-constant-funnel", Lower, "G_FSHL G_FSHR G_ROTL G_ROTR", constant_funnel),
        rule("neon-constant-funnel", Custom, "G_FSHL G_FSHR G_ROTL G_ROTR", constant_funnel),
        rule("lower-funnel", Lower, "G_FSHL G_FSHR G_ROTL G_ROTR", variable_funnel),
        rule("lower-sign-extension-in-register", Lower, "G_SEXT_INREG", sign_extension_in_register),
        rule("lower-bit-field", Lower, "G_UBFX G_SBFX", bit_field),
    ],
    samples: &[
        samples(
            "G_FSHL G_FSHR",
            "%c:_(s32) = G_CONSTANT i32 $0\n%n:_(<2 x s32>) = G_BUILD_VECTOR %c, %c
            %r:_(<2 x s32>) = OP %a:_(<2 x s32>), %b:_(<2 x s32>), %n",
            &["0|7|63"],
        )
        .forcing(Action::Custom),
        samples(SHIFTS, VARIABLE, &["s1;s1|s8;s8|s16;s32|s32;s64|s48;s48|s64;s64|s128;s128"]),
        samples(SHIFTS, VARIABLE, &["s72;s32"]).forcing(Action::Narrow(0, S32)),
        samples(SHIFTS, CONSTANT, &["s64;0|s64;1|s64;32|s64;63|s128;33|s128;64|s192;100"]),
        samples(SHIFTS, CONSTANT, &["s88", "5|32|70"]).forcing(Action::Narrow(0, S32)),
        samples("G_SHL", "%r:_(s8) = nuw nsw OP %a:_(s8), %n:_(s8)", &[]),
        samples("G_LSHR G_ASHR", "%r:_(s8) = exact OP %a:_(s8), %n:_(s8)", &[]),
        samples("G_ROTL G_ROTR", VARIABLE, &["s1;s1|s7;s7|s8;s8|s32;s4|s32;s32|s64;s64"]),
        samples("G_ROTL G_ROTR", CONSTANT, &["s24|s32", "0|5|37"]),
        samples("G_FSHL G_FSHR", "%r:_($0) = OP %a:_($0), %b:_($0), %n:_($0)", &["s1|s7|s16|s32"]),
        samples("G_FSHL G_FSHR", "%n:_(s64) = G_CONSTANT i64 $0\n%r:_(s64) = OP %a:_(s64), %b:_(s64), %n", &["7|64"]),
        samples("G_UBFX G_SBFX", "%r:_($0) = OP %a:_($0), %l:_(s32), %n:_(s32)", &["s8|s32"]).on(&[Arm]),
    ],
};

/// What a shift needs in the unused bits of its last part.
fn extension_of(op: &Op) -> Extension {
    match op.opcode {
        "G_SHL" => Any,
        "G_LSHR" => Zero,
        _ => Sign,
    }
}

/// Each part of the result is a window on the operand, or for a left shift on the operand above some zeros.
fn constant_shift(b: &mut Builder, op: &Op) -> Option<()> {
    let ([result, x, amount], part) = (op.registers()?, op.part_type(0)?);
    let amount = u32::try_from(b.constant_of(amount)?).ok().filter(|&amount| amount < x.bits())?;
    let parts = b.split_scalar(x, part, extension_of(op));
    if op.opcode != "G_SHL" {
        return b.define_field(result, &parts, amount, extension_of(op));
    }
    let (whole_parts, offset) = ((amount / part.bits()) as usize, amount % part.bits());
    let mut shifted: Vec<_> = (0..whole_parts).map(|_| b.constant(part, 0)).collect();
    shifted.push(b.shift_by("G_SHL", parts[0], offset));
    for place in 1..(parts.len() - whole_parts) as u32 {
        shifted.push(b.window(&parts, place * part.bits() - offset, Any)?);
    }
    b.define_from_parts(result, &shifted)
}

/// Shifts `x` by `amount` and brings in bits of `neighbour`. `rest` is the width less one less the amount: the
/// neighbour moves in two steps, so that an amount of zero does not shift it by the whole width.
fn shift_in(b: &mut Builder, is_left: bool, [x, neighbour]: [Value; 2], [amount, rest]: [Value; 2]) -> Value {
    let (forth, back) = if is_left { ("G_SHL", "G_LSHR") } else { ("G_LSHR", "G_SHL") };
    let (own, started) = (b.op(forth, x.ty, [x, amount]), b.shift_by(back, neighbour, 1));
    let brought = b.op(back, x.ty, [started, rest]);
    b.or(own, brought)
}

/// The low bits of the amount shift within parts. Each higher bit then moves whole parts, or does not.
fn variable_shift(b: &mut Builder, op: &Op) -> Option<()> {
    let ([result, x, amount], part, is_left) = (op.registers()?, op.part_type(0)?, op.opcode == "G_SHL");
    let size = Some(part.bits()).filter(|size| size.is_power_of_two() && x.bits().ilog2() < *size)?;
    let (mut parts, amount) = (b.split_scalar(x, part, extension_of(op)), b.resize(amount, size, Zero));
    let fill = b.filler(*parts.last()?, if op.opcode == "G_ASHR" { Sign } else { Zero });
    // From here on, bits move towards the first part.
    if is_left {
        parts.reverse();
    }
    let within = b.op_imm("G_AND", amount, size - 1);
    let rest = b.op_imm("G_XOR", within, size - 1);
    let mut moved: Vec<_> = parts.array_windows().map(|&pair| shift_in(b, is_left, pair, [within, rest])).collect();
    moved.push(b.op(op.opcode, part, [*parts.last()?, within]));
    for distance in (0..parts.len().next_power_of_two().ilog2()).map(|stage| 1 << stage) {
        let bit = b.op_imm("G_AND", amount, distance * size as usize);
        let moves = b.compare_imm(Predicate::Ne, bit, 0);
        let from = |place: usize| moved.get(place + distance).copied().unwrap_or(fill);
        moved = moved.iter().enumerate().map(|(place, &staying)| b.select(moves, from(place), staying)).collect();
    }
    if is_left {
        moved.reverse();
    }
    b.define_from_parts(result, &moved)
}

/// AArch64 rotates only to the right.
fn reverse_rotation(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x, amount] = op.registers()?;
    (b.target.architecture == AArch64 && [S32, S64].contains(&x.ty)).then_some(())?;
    let opposite = match b.constant_of(amount) {
        Some(amount) => b.constant(x.ty, (x.bits() - amount % x.bits()) % x.bits()),
        None => {
            let amount = b.resize(amount, x.bits(), Zero);
            b.subtract_from(0, amount)
        }
    };
    let rotated = b.op("G_ROTR", x.ty, [x, opposite]);
    b.define(result, rotated)
}

/// Whether it goes left, the high and the low half, and the amount. A rotation has one value for both halves.
fn funnel(op: &Op) -> Option<(bool, [Value; 2], Value)> {
    let (&[high, low, amount] | &[high @ low, amount]) = &op.inputs()[..] else { return None };
    Some((op.opcode.ends_with('L'), [high, low], amount))
}

fn constant_funnel(b: &mut Builder, op: &Op) -> Option<()> {
    let (result, (is_left, [high, low], amount)) = (op.value(0)?, funnel(op)?);
    let bits = result.ty.lane_bits();
    let amount = if bits == 1 { 0 } else { u32::try_from(b.uniform_constant(amount)? % bits).ok()? };
    if amount == 0 {
        return b.define(result, if is_left { high } else { low });
    }
    let up = if is_left { amount } else { bits - amount };
    let (above, below) = (b.shift_by("G_SHL", high, up), b.shift_by("G_LSHR", low, bits - up));
    let joined = b.or(above, below);
    b.define(result, joined)
}

fn variable_funnel(b: &mut Builder, op: &Op) -> Option<()> {
    let (result, (is_left, [high, low], amount)) = (op.value(0)?, funnel(op)?);
    let bits = result.ty.lane_bits();
    let amount = b.resize(amount, amount.ty.lane_bits().max(bits.ilog2() + 1), Zero);
    let amount =
        if bits.is_power_of_two() { b.op_imm("G_AND", amount, bits - 1) } else { b.op_imm("G_UREM", amount, bits) };
    let rest = b.subtract_from(bits - 1, amount);
    let joined = shift_in(b, is_left, if is_left { [high, low] } else { [low, high] }, [amount, rest]);
    b.define(result, joined)
}

/// Up until the sign is the top bit, and down again.
fn sign_extension_in_register(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x] = op.registers()?;
    let unused = x.ty.lane_bits().checked_sub(op.imm(2)?.try_into().ok()?)?;
    let raised = b.shift_by("G_SHL", x, unused);
    let extended = b.shift_by("G_ASHR", raised, unused);
    b.define(result, extended)
}

/// Down to bit 0, up until the field ends at the top bit, and down again.
fn bit_field(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x, low, size] = op.registers()?;
    let (right, bits) = (right_shift(op.signedness()), x.ty.lane_bits());
    let size = b.resize(size, size.ty.lane_bits().max(bits.ilog2() + 1), Zero);
    let (lowered, unused) = (b.op(right, x.ty, [x, low]), b.subtract_from(bits, size));
    let raised = b.shl(lowered, unused);
    let field = b.op(right, x.ty, [raised, unused]);
    b.define(result, field)
}
