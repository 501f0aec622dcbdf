//! The condition flags of Arm's architectures: four bits, N, Z, C and V from bit 3 down.

use mirtv_term::{Bits, Op, Term};

/// The condition that reads the carry flag.
pub const CARRY_SET: u32 = 2;

fn flags_of<'a>(result: Term<'a>, carry: Term<'a>, overflow: Term<'a>) -> Term<'a> {
    result.terms().concat([overflow, carry, result.equals_zero(), result.sign()])
}

/// N and Z from `result`, with C and V clear.
pub fn of_result(result: Term<'_>) -> Term<'_> {
    let clear = result.terms().truth(false);
    flags_of(result, clear, clear)
}

/// The sum with a one-bit carry, and its flags.
pub fn add_with_carry<'a>(a: Term<'a>, b: Term<'a>, carry: Term<'a>) -> (Term<'a>, Term<'a>) {
    let (sum, carry, overflow) = a.add_with_carry(b, carry);
    (sum, flags_of(sum, carry, overflow))
}

/// The flags of `a + b`. Adding a constant compares with its negation, unless the constant is its own negation.
pub fn of_adding<'a>(a: Term<'a>, b: Term<'a>) -> Term<'a> {
    match b.value() {
        Some(constant) if !constant.is_zero() && *constant != Bits::sign_mask(b.width()) => a.flags_of_subtracting(-b),
        _ => flags_of(a + b, a.add_overflows(b, false), a.add_overflows(b, true)),
    }
}

/// Whether the flags meet a condition, given by its four-bit encoding. An odd one is the opposite of the one before,
/// except that the last two both always hold.
pub fn satisfy(flags: Term<'_>, condition: u32) -> Term<'_> {
    if condition >= 14 {
        return flags.terms().truth(true);
    }
    let holds = match (flags.op(), flags.args()) {
        (Op::Ite, &[first, then, otherwise]) => {
            return first.select(satisfy(then, condition), satisfy(otherwise, condition));
        }
        (Op::Flags, &[a, b]) => compare(a, b, condition / 2),
        _ => test_bits(flags, condition / 2),
    };
    if condition.is_multiple_of(2) { holds } else { !holds }
}

/// EQ, CS, MI, VS, HI, GE or GT of the flags of `a - b`.
fn compare<'a>(a: Term<'a>, b: Term<'a>, test: u32) -> Term<'a> {
    match test {
        0 => a.equals(b),
        1 => b.ule(a),
        2 => (a - b).sign(),
        3 => a.sub_overflows(b, true),
        4 => b.ult(a),
        5 => b.sle(a),
        _ => b.slt(a),
    }
}

/// EQ, CS, MI, VS, HI, GE or GT of any flags.
fn test_bits(flags: Term<'_>, test: u32) -> Term<'_> {
    let [negative, zero, carry, overflow] = [3, 2, 1, 0].map(|index| flags.bit(index));
    match test {
        0 => zero,
        1 => carry,
        2 => negative,
        3 => overflow,
        4 => carry & !zero,
        5 => negative.equals(overflow),
        _ => negative.equals(overflow) & !zero,
    }
}
