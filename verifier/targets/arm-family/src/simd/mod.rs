//! The integer lane operations and lane movements of Advanced SIMD, which AArch64 and 32-bit ARM share.
//!
//! The cumulative saturation flag is not modelled.

pub mod bitwise;
pub mod lanewise;
pub mod operations;
pub mod sizes;
pub mod structures;

use mirtv_machine::{Lane, Value};
use mirtv_term::Term;

/// How a register is divided. A scalar has one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub lanes: u32,
    pub bits: u32,
}

impl Shape {
    pub const fn scalar(bits: u32) -> Shape {
        Shape { lanes: 1, bits }
    }

    /// The lanes of `bits` bits that fill a register of `width`.
    pub const fn filling(width: u32, bits: u32) -> Shape {
        Shape { lanes: width / bits, bits }
    }

    pub const fn width(self) -> u32 {
        self.lanes * self.bits
    }
}

/// Half the difference, rounded down.
pub fn halving_sub<'a>(a: Term<'a>, b: Term<'a>, signed: bool) -> Term<'a> {
    let width = a.width();
    (a.extend(width + 1, signed) - b.extend(width + 1, signed)).extract(1, width)
}

/// The upper half of a lane, to which the top bit of the lower half is added if it `rounds`.
pub fn high_half(value: Term<'_>, rounds: bool) -> Term<'_> {
    let half = value.width() / 2;
    if rounds { value + value.like(1).shl_by(half - 1) } else { value }.extract(half, half)
}

/// Adds to `sum`, which saturates as `signed` says, an addend of the other signedness.
pub fn saturating_add_mixed<'a>(sum: Term<'a>, addend: Term<'a>, signed: bool) -> Term<'a> {
    let wide = sum.width() + 2;
    (sum.extend(wide, signed) + addend.extend(wide, !signed)).saturate(sum.width(), true, signed)
}

pub fn saturating_neg(value: Term<'_>) -> Term<'_> {
    value.like(0).saturating_sub(value, true)
}

/// Twice the signed product at twice the width, saturated.
pub fn doubling_mul<'a>(a: Term<'a>, b: Term<'a>) -> Term<'a> {
    let product = a.widening_mul(b, true);
    product.saturating_add(product, true)
}

/// `sum` plus the high half of twice `product`, which is twice as wide. Only the total saturates.
pub fn add_doubled_high<'a>(sum: Term<'a>, product: Term<'a>, rounds: bool) -> Term<'a> {
    let width = sum.width();
    let rounded = if rounds { product + product.like(1).shl_by(width - 2) } else { product };
    (sum.sext(width + 2) + rounded.extract(width - 1, width + 1).sext(width + 2)).saturate(width, true, true)
}

/// The product of two polynomials over GF(2), at twice the width.
pub fn polynomial_mul<'a>(a: Term<'a>, b: Term<'a>) -> Term<'a> {
    let (a, b) = if a.id() <= b.id() { (a, b) } else { (b, a) };
    let wide = a.zext(2 * a.width());
    (0..b.width()).fold(wide.like(0), |sum, at| sum ^ b.bit(at).select(wide.shl_by(at), wide.like(0)))
}

/// An unsigned amount of eight bits, which may pass the width.
pub fn shift_left<'a>(value: Term<'a>, amount: Term<'a>) -> Term<'a> {
    value.shl(amount.zext(value.width()))
}

pub fn shift_right<'a>(value: Term<'a>, amount: Term<'a>, signed: bool) -> Term<'a> {
    value.shr(amount.zext(value.width()), signed)
}

/// Adds the last bit that was shifted out, which cannot overflow. The amount is not zero.
pub fn rounding_shift_right<'a>(value: Term<'a>, amount: Term<'a>, signed: bool) -> Term<'a> {
    shift_right(value, amount, signed) + shift_right(value, amount.plus(-1), signed).bit(0).zext(value.width())
}

/// Shifts by the low byte of `by`, which is signed: to the right if it is negative.
pub fn shift_by_lane<'a>(value: Term<'a>, by: Term<'a>, signed: bool, rounds: bool, saturates: bool) -> Term<'a> {
    let amount = by.trunc(8);
    let left = match saturates {
        true => value.saturating_shl(amount.zext(value.width()), signed),
        false => shift_left(value, amount),
    };
    let right = if rounds { rounding_shift_right } else { shift_right }(value, -amount, signed);
    amount.sign().select(right, left)
}

/// Each bit of an immediate becomes a byte.
pub fn byte_mask(immediate: Term<'_>) -> Term<'_> {
    immediate.terms().concat(immediate.lanes(1).map(|bit| bit.repeat(8)))
}

/// Which lane of two vectors, side by side, goes to a given lane of a result that has so many lanes.
pub type Permutation = fn(u32, u32) -> u32;

/// The two halves of interleaving, de-interleaving and transposing.
pub const ZIP: [Permutation; 2] = [|at, count| at / 2 + at % 2 * count, |at, count| (at + count) / 2 + at % 2 * count];
pub const UNZIP: [Permutation; 2] = [|at, _| 2 * at, |at, _| 2 * at + 1];
pub const TRANSPOSE: [Permutation; 2] = [|at, count| (at & !1) + at % 2 * count, |at, count| (at | 1) + at % 2 * count];

/// A vector of `shape`, each lane of which is the lane of `source` that `pick` names.
pub fn gather(source: Value<'_>, shape: Shape, pick: impl Fn(u32) -> u32) -> Value<'_> {
    source.map(|all| all.terms().concat((0..shape.lanes).map(|at| all.lane(pick(at), shape.bits))))
}

/// Reverses the lanes of `bits` bits within each run of `container` bits.
pub fn reverse_within(vector: Value<'_>, container: u32, bits: u32) -> Value<'_> {
    gather(vector, Shape::filling(vector.width(), bits), |at| at ^ (container / bits - 1))
}

/// Turns structures of `members` lanes, as they lie in memory, into a vector for each member, side by side.
pub fn deinterleave(structures: Value<'_>, members: u32, bits: u32) -> Value<'_> {
    let all = Shape::filling(structures.width(), bits);
    let count = all.lanes / members;
    if members == 1 { structures } else { gather(structures, all, |at| at % count * members + at / count) }
}

/// The inverse of [`deinterleave`].
pub fn interleave(vectors: Value<'_>, members: u32, bits: u32) -> Value<'_> {
    if members == 1 { vectors } else { deinterleave(vectors, vectors.width() / bits / members, bits) }
}

/// For each byte of `indices`, that byte of `table`. Beyond the last it is the byte of `otherwise`, or zero.
pub fn look_up<'a>(table: Value<'a>, indices: Value<'a>, otherwise: Option<Value<'a>>) -> Value<'a> {
    let (table, otherwise) = (table.lanes(8), otherwise.unwrap_or_else(|| indices.bits.like(0).into()));
    let pairs = indices.lanes(8).into_iter().zip(otherwise.lanes(8));
    Value::concat(&pairs.map(|(index, otherwise)| entry(&table, index, otherwise).into()).collect::<Vec<_>>())
}

fn entry<'a>(table: &[Lane<'a>], index: Lane<'a>, otherwise: Lane<'a>) -> Lane<'a> {
    let pick = |part: fn(&Lane<'a>) -> Term<'a>| match index.bits.to_u64() {
        Some(at) => part(table.get(at as usize).unwrap_or(&otherwise)),
        None => index.bits.index_into(&table.iter().map(part).collect::<Vec<_>>(), part(&otherwise)),
    };
    Lane { bits: pick(|lane| lane.bits), poison: pick(|lane| lane.poison) | index.poison }
}
