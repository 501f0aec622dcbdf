//! Integer arithmetic, bitwise operations and bit counts.

use mirtv_ir::Flags;
use mirtv_machine::{Lane, Result, Step, Table, Value};
use mirtv_term::Term;

use crate::lanes::{Binary, Unary, lane_bits, map_lanes, map_uniform, require, same_types, spread_poison};
use crate::{SIGNS, extension, intrinsic, ir};

/// An operation that reads its operands as signed or not.
pub(super) type Signed = for<'a> fn(Term<'a>, Term<'a>, bool) -> Term<'a>;

/// Each with the test for its overflow.
pub(super) const WRAPPING: [(&str, Binary, Signed); 3] = [
    ("ADD", |a, b| a + b, |a, b, signed| a.add_overflows(b, signed)),
    ("SUB", |a, b| a - b, |a, b, signed| a.sub_overflows(b, signed)),
    ("MUL", |a, b| a * b, |a, b, signed| a.mul_overflows(b, signed)),
];

pub(super) const BITWISE: [(&str, Binary); 3] = [("AND", |a, b| a & b), ("OR", |a, b| a | b), ("XOR", |a, b| a ^ b)];

pub(super) const EXTREMES: [(&str, Signed); 2] =
    [("MIN", |a, b, signed| a.min(b, signed)), ("MAX", |a, b, signed| a.max(b, signed))];

pub(super) fn add_opcodes(table: &mut Table) {
    for (name, compute, overflows) in WRAPPING {
        table.add(format!("G_{name}"), ir("i=i,i", name.to_lowercase()), move |cx| {
            map_uniform(cx, |cx, [a, b]| {
                (name != "MUL").then(|| cx.note_sum([a, b], name == "SUB"));
                Lane { bits: compute(a, b), poison: wrap_poison(cx, |signed| overflows(a, b, signed)) }
            })
        });
    }
    for (name, compute) in BITWISE {
        table.add(format!("G_{name}"), ir("i=i,i", name.to_lowercase()), move |cx| bitwise(cx, compute, name == "OR"));
    }
    for (sign, signed) in SIGNS {
        add_signed(table, sign, signed);
    }
    table.add("G_ABS", ir("i=i", "@llvm.abs($1,false)"), |cx| map_uniform(cx, |_, [a]| a.abs()));
    table.add("G_BITREVERSE", intrinsic("i=i", "bitreverse"), |cx| map_uniform(cx, |_, [a]| a.reverse(1)));
    table.add("G_BSWAP", intrinsic("i=i", "bswap"), |cx| {
        require(cx, lane_bits(cx, 0)?.is_multiple_of(8))?;
        map_uniform(cx, |_, [a]| a.reverse(8))
    });
    table.add("G_CTPOP", intrinsic("i=i", "ctpop"), |cx| count_bits(cx, |a| a.count_ones(), false));
    let counts: [(&str, Unary); 2] = [("CTLZ", |a| a.leading_zeros()), ("CTTZ", |a| a.trailing_zeros())];
    for (name, count) in counts {
        for (suffix, zero_is_poison) in [("", false), ("_ZERO_UNDEF", true), ("_ZERO_POISON", true)] {
            let check = intrinsic("i=i", format!("{name}($1,{zero_is_poison})"));
            table.add(format!("G_{name}{suffix}"), check, move |cx| count_bits(cx, count, zero_is_poison));
        }
    }
}

fn add_signed(table: &mut Table, sign: char, signed: bool) {
    let mut add = |name: String, check, compute: Signed| {
        table.add(name, check, move |cx| map_uniform(cx, |_, [a, b]| compute(a, b, signed)));
    };
    for (name, compute) in EXTREMES {
        add(format!("G_{sign}{name}"), intrinsic("i=i,i", format!("{sign}{name}")), compute);
    }
    let both = format!("{0}($1),{0}($2)", extension(signed));
    let widened = |expression: String| ir("i=i,i", format!("trunc({expression})"));
    add(format!("G_{sign}MULH"), widened(format!("lshr(mul({both}),bits)")), |a, b, signed| a.mul_high(b, signed));
    add(format!("G_ABD{sign}"), widened(format!("@llvm.abs(sub({both}),false)")), |a, b, signed| a.distance(b, signed));
    add(format!("G_{sign}AVGFLOOR"), widened(format!("lshr(add({both}),1)")), |a, b, signed| {
        a.average(b, signed, false)
    });
    add(format!("G_{sign}AVGCEIL"), widened(format!("lshr(add(add({both}),1),1)")), |a, b, signed| {
        a.average(b, signed, true)
    });
}

/// The poison of `nuw` and `nsw`, given a test for unsigned or signed overflow.
pub(super) fn wrap_poison<'a>(cx: &mut Step<'_, 'a>, overflows: impl Fn(bool) -> Term<'a>) -> Term<'a> {
    cx.flag_poison(Flags::NUW, || overflows(false)) | cx.flag_poison(Flags::NSW, || overflows(true))
}

/// Works on whole vectors, as machines do.
fn bitwise(cx: &mut Step, compute: Binary, may_be_disjoint: bool) -> Result<()> {
    same_types(cx, 0, [1, 2])?;
    let (bits, a, b) = (lane_bits(cx, 0)?, cx.value(1)?, cx.value(2)?);
    let mut poison = spread_poison(a, bits).poison | spread_poison(b, bits).poison;
    if may_be_disjoint && cx.has_flag(Flags::DISJOINT) {
        let terms = cx.terms;
        let shared = (a.bits & b.bits).lanes(bits).map(|lane| cx.flag_poison(Flags::DISJOINT, || lane.nonzero()));
        poison = poison | terms.concat(shared.map(|lane| lane.repeat(bits)));
    }
    cx.define_value(0, Value { bits: compute(a.bits, b.bits), poison })
}

fn count_bits(cx: &mut Step, count: Unary, zero_is_poison: bool) -> Result<()> {
    let width = lane_bits(cx, 0)?;
    map_lanes(cx, |_, [a]| {
        let result = Lane::from(count(a).zext(width));
        if zero_is_poison { result.poison_if(a.equals_zero()) } else { result }
    })
}
