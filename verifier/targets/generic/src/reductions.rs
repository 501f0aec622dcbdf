//! Reductions of a vector to one value, which is poison if any lane is.

use mirtv_machine::{Check, Lane, Result, Step, Table};
use mirtv_term::Term;

use crate::arithmetic::{BITWISE, EXTREMES, WRAPPING};
use crate::fast_math::{FastMath, float_bits, liberty};
use crate::lanes::{any_poison, lane_bits, lane_count, require, scalar};
use crate::{SIGNS, float, intrinsic};

pub(super) fn add_opcodes(table: &mut Table) {
    let check = |types, name: &str| intrinsic(types, format!("vector.reduce.{name}"));
    let [add, _, multiply] = WRAPPING.map(|(name, combine, _)| (name, combine));
    for (name, combine) in [add, multiply].into_iter().chain(BITWISE) {
        table.add(format!("G_VECREDUCE_{name}"), check("e=v", name), move |cx| reduce_integers(cx, combine));
    }
    for ((sign, signed), (name, pick)) in SIGNS.into_iter().flat_map(|sign| EXTREMES.map(|extreme| (sign, extreme))) {
        table.add(format!("G_VECREDUCE_{sign}{name}"), check("e=v", &format!("{sign}{name}")), move |cx| {
            reduce_integers(cx, |a, b| pick(a, b, signed))
        });
    }
    for (name, combine) in [float::ADD, float::MULTIPLY] {
        table.add(format!("G_VECREDUCE_SEQ_{name}"), check("ef=ef,vf", name), move |cx| {
            require(cx, cx.width(1)? == cx.width(0)?)?;
            let start = scalar(cx, 1)?;
            let lanes = float_lanes(cx, 2)?;
            let result =
                lanes.into_iter().fold(start, |a, b| step(cx, a, b, |cx, a, b| float::binary(cx, combine, a, b)));
            cx.define_value(0, result)
        });
        table.add(format!("G_VECREDUCE_{name}"), Check::Untestable("its order is open"), move |cx| {
            let mut result = reduce_in_pairs(cx, |cx, a, b| float::binary(cx, combine, a, b))?;
            if lane_count(cx, 1)? > 2 {
                cx.approximate("a reduction in any order");
                let other = cx.terms.apply(name, result.bits.width(), &[cx.value(1)?.bits]);
                result.bits = liberty(cx, "another order", &[other]).select(other, result.bits);
            }
            cx.define_value(0, result)
        });
    }
    for (name, greatest, nans) in float::EXTREMES {
        table.add(format!("G_VECREDUCE_{name}"), check("ef=vf", name), move |cx| {
            let result = reduce_in_pairs(cx, |cx, a, b| float::extreme(cx, a, b, greatest, nans))?;
            cx.define_value(0, result)
        });
    }
}

/// A result that is wider than the lanes has unspecified high bits.
fn reduce_integers<'a>(cx: &mut Step<'_, 'a>, combine: impl Fn(Term<'a>, Term<'a>) -> Term<'a>) -> Result<()> {
    require(cx, lane_count(cx, 0)? == 1 && cx.width(0)? >= lane_bits(cx, 1)?)?;
    let lanes = cx.lanes(1)?;
    let bits = lanes[1..].iter().fold(lanes[0].bits, |all, lane| combine(all, lane.bits));
    let bits = cx.any_extend(bits, cx.width(0)?);
    cx.define_value(0, Lane { bits, poison: any_poison(&lanes) })
}

fn float_lanes<'a>(cx: &mut Step<'_, 'a>, index: usize) -> Result<Vec<Lane<'a>>> {
    require(cx, cx.width(0)? == float_bits(cx, index)?)?;
    cx.lanes(index)
}

fn step<'s, 'a>(
    cx: &mut Step<'s, 'a>,
    a: Lane<'a>,
    b: Lane<'a>,
    combine: impl Fn(&mut Step<'s, 'a>, Term<'a>, Term<'a>) -> Term<'a>,
) -> Lane<'a> {
    let result = Lane { bits: combine(cx, a.bits, b.bits), poison: a.poison | b.poison };
    FastMath::of(cx).relax(cx, result, &[a.bits, b.bits])
}

/// Combines neighbours, then their results, as pairwise instructions do.
fn reduce_in_pairs<'s, 'a>(
    cx: &mut Step<'s, 'a>,
    combine: impl Fn(&mut Step<'s, 'a>, Term<'a>, Term<'a>) -> Term<'a>,
) -> Result<Lane<'a>> {
    let mut lanes = float_lanes(cx, 1)?;
    while lanes.len() > 1 {
        lanes = lanes.chunks(2).map(|pair| pair.get(1).map_or(pair[0], |&b| step(cx, pair[0], b, &combine))).collect();
    }
    Ok(lanes[0])
}
