//! Operations that scalar instructions, vector instructions and intrinsics share.

use mirtv_term::Term;

/// The bits of a shift's amount that count, at the width of `value`.
fn amount<'a>(value: Term<'a>, by: Term<'a>) -> Term<'a> {
    by.trunc(value.width().ilog2()).zext(value.width())
}

pub(super) fn shift_left<'a>(value: Term<'a>, by: Term<'a>) -> Term<'a> {
    value.shl(amount(value, by))
}

pub(super) fn shift_right<'a>(value: Term<'a>, by: Term<'a>, signed: bool) -> Term<'a> {
    value.shr(amount(value, by), signed)
}

/// `size` bits from `low` upwards, extended. A field that passes the top bit ends there, and an empty one is zero.
pub(super) fn bit_field<'a>(value: Term<'a>, low: Term<'a>, size: Term<'a>, signed: bool) -> Term<'a> {
    let (shifted, size, width) = (shift_right(value, low, signed), size.zext(32), value.terms().int(32, value.width()));
    let field = shift_right(shift_left(shifted, width - size), width - size, signed);
    size.equals_zero().select(value.like(0), size.ule(width).select(field, shifted))
}

/// `size` ones from `low` upwards, in `width` bits.
pub(super) fn bit_mask<'a>(size: Term<'a>, low: Term<'a>, width: u32) -> Term<'a> {
    shift_left(shift_left(size.terms().int(width, 1), size).plus(-1), low)
}

/// `count` in 32 bits, or -1 if `value` is zero.
fn position<'a>(value: Term<'a>, count: Term<'a>) -> Term<'a> {
    value.equals_zero().select(value.terms().ones(32), count.zext(32))
}

/// How far the highest one is from the top.
pub(super) fn highest_one(value: Term<'_>) -> Term<'_> {
    position(value, value.leading_zeros())
}

pub(super) fn lowest_one(value: Term<'_>) -> Term<'_> {
    position(value, value.trailing_zeros())
}

/// How far from the top the first bit is that differs from the sign.
pub(super) fn highest_change(value: Term<'_>) -> Term<'_> {
    highest_one(value ^ value.sign().repeat(value.width()))
}

pub(super) fn median<'a>([a, b, c]: [Term<'a>; 3], signed: bool) -> Term<'a> {
    // Between constant bounds this is the clamp that a compiler began with.
    if b.is_const() && c.is_const() {
        return a.max(b.min(c, signed), signed).min(b.max(c, signed), signed);
    }
    a.min(b, signed).max(a.max(b, signed).min(c, signed), signed)
}

/// The sum or the difference with a carry or a borrow, and the one that it gives.
pub fn with_carry<'a>([a, b]: [Term<'a>; 2], carry: Term<'a>, subtracts: bool) -> (Term<'a>, Term<'a>) {
    let invert = |term: Term<'a>| if subtracts { !term } else { term };
    let (sum, carry, _) = a.add_with_carry(invert(b), invert(carry));
    (sum, invert(carry))
}

/// The product of the low 24 bits of each, in `width` bits.
pub(super) fn multiply_24<'a>(a: Term<'a>, b: Term<'a>, signed: bool, width: u32) -> Term<'a> {
    a.trunc(24).extend(width, signed) * b.trunc(24).extend(width, signed)
}

/// `a * b + c` in 64 bits, and bit 64 of the exact result.
pub(super) fn multiply_add_64<'a>([a, b, c]: [Term<'a>; 3], signed: bool) -> (Term<'a>, Term<'a>) {
    let product = a.widening_mul(b, signed);
    let carry = product.add_overflows(c, false);
    (product + c, if signed { product.sign() ^ c.sign() ^ carry } else { carry })
}

/// A sum that `exact` works out at whatever width it is asked for: in `width` bits, wrapped or else clamped.
pub(super) fn wrap_or_clamp<'a>(width: u32, signed: bool, clamp: bool, exact: impl Fn(u32) -> Term<'a>) -> Term<'a> {
    if clamp { exact(2 * width + 2).saturate(width, true, signed) } else { exact(width) }
}

/// Each byte of `selectors` picks a byte of `high:low`, the sign of one of their halves, zeros or ones.
pub(super) fn permute_bytes<'a>([high, low, selectors]: [Term<'a>; 3]) -> Term<'a> {
    let (terms, both) = (low.terms(), low.concat(high));
    let signs = both.lanes(16).map(|half| half.sign().repeat(8));
    let choices: Vec<_> = both.lanes(8).chain(signs).chain([terms.zero(8)]).collect();
    terms.concat(selectors.lanes(8).map(|selector| selector.index_into(&choices, terms.ones(8))))
}

/// Bit `4a + 2b + c` of `table`, for each bit of the operands.
pub(super) fn truth_table<'a>(operands: &[Term<'a>], table: Term<'a>, width: u32) -> Term<'a> {
    let Some((&first, rest)) = operands.split_first() else { return table.repeat(width) };
    let [clear, set] = [0, 1].map(|half| truth_table(rest, table.lane(half, table.width() / 2), width));
    if clear == set { set } else { first & set | !first & clear }
}

/// Both, clamped to half their width, side by side.
pub(super) fn pack_clamped<'a>([low, high]: [Term<'a>; 2], from_signed: bool, to_signed: bool) -> Term<'a> {
    let narrow = |value: Term<'a>| value.saturate(value.width() / 2, from_signed, to_signed);
    narrow(low).concat(narrow(high))
}

/// The mean of each pair of bytes, rounded up where the lowest bit of that byte of `rounding` is set.
pub(super) fn average_bytes<'a>([a, b, rounding]: [Term<'a>; 3]) -> Term<'a> {
    let mean = |at| (a.lane(at, 8).zext(9) + b.lane(at, 8).zext(9) + rounding.bit(8 * at).zext(9)).extract(1, 8);
    a.terms().concat((0..4).map(mean))
}

/// A sum of absolute differences.
#[derive(Clone, Copy)]
pub(super) struct Differences {
    lane: u32,
    /// How far left the sum is shifted.
    shift: u32,
    /// Whether a lane that is zero in the second operand is left out.
    masked: bool,
}

/// By mnemonic.
pub(super) const DIFFERENCES: [(&str, Differences); 5] = [
    ("SAD_U8", Differences { lane: 8, shift: 0, masked: false }),
    ("SAD_HI_U8", Differences { lane: 8, shift: 16, masked: false }),
    ("MSAD_U8", Differences { lane: 8, shift: 0, masked: true }),
    ("SAD_U16", Differences { lane: 16, shift: 0, masked: false }),
    ("SAD_U32", Differences { lane: 32, shift: 0, masked: false }),
];

impl Differences {
    pub fn add_to<'a>(self, [a, b, sum]: [Term<'a>; 3], clamp: bool) -> Term<'a> {
        let difference = |(a, b): (Term<'a>, Term<'a>)| {
            if self.masked { b.equals_zero().select(b, a.distance(b, false)) } else { a.distance(b, false) }
        };
        wrap_or_clamp(32, false, clamp, |width| {
            let differences = a.lanes(self.lane).zip(b.lanes(self.lane)).map(difference);
            differences.fold(sum.zext(width), |sum, next| sum + next.zext(width).shl_by(self.shift))
        })
    }
}
