//! Float arithmetic that IEEE 754 defines exactly.

use super::fast_math::{
    FastMath, OTHER_ZERO, denormal_mode, either_sign, float_bits, liberty, liberty_key, map_floats,
};
use super::lanes::{Binary, map_lanes, same_types};
use super::{intrinsic, ir};
use crate::machine::{Result, Step, unsupported};
use crate::semantics::Table;
use crate::term::{Rounding, Term};

pub const ADD: (&str, Binary) = ("FADD", |a, b| a.fadd(b));
pub const SUBTRACT: (&str, Binary) = ("FSUB", |a, b| a.fsub(b));
pub const MULTIPLY: (&str, Binary) = ("FMUL", |a, b| a.fmul(b));
pub const DIVIDE: (&str, Binary) = ("FDIV", |a, b| a.fdiv(b));

/// Each opcode, the name of its intrinsic and C function, and how it rounds in the default environment.
pub(super) const ROUNDINGS: [(&str, &str, Rounding); 7] = [
    ("G_FCEIL", "ceil", Rounding::Up),
    ("G_FFLOOR", "floor", Rounding::Down),
    ("G_FRINT", "rint", Rounding::NearestEven),
    ("G_FNEARBYINT", "nearbyint", Rounding::NearestEven),
    ("G_INTRINSIC_ROUNDEVEN", "roundeven", Rounding::NearestEven),
    ("G_INTRINSIC_ROUND", "round", Rounding::NearestAway),
    ("G_INTRINSIC_TRUNC", "trunc", Rounding::TowardZero),
];

/// The minima and maxima that reductions and atomic updates have, each with whether it is a maximum.
pub(super) const EXTREMES: [(&str, bool, Nans); 4] = [
    ("FMIN", false, Nans::Loose),
    ("FMAX", true, Nans::Loose),
    ("FMINIMUM", false, Nans::Propagate),
    ("FMAXIMUM", true, Nans::Propagate),
];

const IGNORING: &str = "ignoring a signalling NaN";
const FUSING: &str = "fusing a product";

/// What a minimum or maximum does when one operand is a NaN.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nans {
    Propagate,
    /// It gives the other operand.
    Ignore,
    /// It ignores a quiet one, and gives a quiet NaN for a signalling one.
    IgnoreQuiet,
    /// It ignores a quiet one, and may ignore a signalling one. Of two zeros it may give either.
    Loose,
}

pub(super) fn add_opcodes(table: &mut Table) {
    table.add("G_FADD", ir("f=f,f", "fadd"), |cx| sum(cx, false));
    table.add("G_FSUB", ir("f=f,f", "fsub"), |cx| sum(cx, true));
    table.add("G_FMUL", ir("f=f,f", "fmul"), |cx| map_floats(cx, |cx, [a, b]| binary(cx, MULTIPLY.1, a, b)));
    table.add("G_FDIV", ir("f=f,f", "fdiv"), |cx| {
        map_floats(cx, |cx, [a, b]| {
            let divisor = FastMath::of(cx).loosen_zero(cx, b);
            binary(cx, DIVIDE.1, a, divisor)
        })
    });
    table.add("G_FMA", intrinsic("f=f,f,f", "fma"), |cx| map_floats(cx, |cx, [a, b, c]| fused(cx, a, b, c)));
    table.add("G_FMAD", ir("f=f,f,f", "fadd(fmul($1,$2),$3)"), |cx| {
        map_floats(cx, |cx, [a, b, c]| {
            let product = binary(cx, MULTIPLY.1, a, b);
            binary(cx, ADD.1, product, c)
        })
    });
    table.add("G_FSQRT", intrinsic("f=f", "sqrt"), |cx| map_floats(cx, |cx, [a]| cx.any_nan(a.fsqrt(), &[a])));
    for (opcode, name, rounding) in ROUNDINGS {
        table.add(opcode, intrinsic("f=f", name), move |cx| map_floats(cx, |cx, [a]| round(cx, a, rounding)));
    }
    table.add("G_FNEG", ir("f=f", "fneg"), |cx| map_floats(cx, |_, [a]| a.fneg()));
    table.add("G_FABS", intrinsic("f=f", "fabs"), |cx| map_floats(cx, |_, [a]| a.fabs()));
    table.add("G_FCOPYSIGN", intrinsic("f=f,f", "copysign"), copy_sign);
    table.add("G_FCANONICALIZE", intrinsic("f=f", "canonicalize"), canonicalize);
    for (name, greatest) in [("MIN", false), ("MAX", true)] {
        let kinds = [("IMUM", Nans::Propagate), ("IMUMNUM", Nans::Ignore), ("NUM_IEEE", Nans::IgnoreQuiet)];
        for (suffix, nans) in kinds.into_iter().chain([("NUM", Nans::Loose)]) {
            let check = intrinsic("f=f,f", format!("{name}{}", suffix.trim_end_matches("_IEEE")));
            table.add(format!("G_F{name}{suffix}"), check, move |cx| {
                map_floats(cx, |cx, [a, b]| extreme(cx, a, b, greatest, nans))
            });
        }
    }
}

pub fn binary<'a>(cx: &mut Step<'_, 'a>, compute: Binary, a: Term<'a>, b: Term<'a>) -> Term<'a> {
    cx.any_nan(compute(a, b), &[a, b])
}

pub(super) fn round<'a>(cx: &mut Step<'_, 'a>, value: Term<'a>, rounding: Rounding) -> Term<'a> {
    cx.any_nan(value.fround(rounding), &[value])
}

pub(super) fn fused<'a>(cx: &mut Step<'_, 'a>, a: Term<'a>, b: Term<'a>, addend: Term<'a>) -> Term<'a> {
    let result = a.fma(b, addend);
    cx.settle(liberty_key(FUSING, &[result]), cx.terms.truth(true));
    cx.any_nan(result, &[a, b, addend])
}

/// Under `contract`, either operand that is a product may be left unrounded.
fn sum(cx: &mut Step, subtracts: bool) -> Result<()> {
    same_types(cx, 0, [1, 2])?;
    let math = FastMath::for_result(cx)?;
    let mut products = [math.factors(cx, 1)?, math.factors(cx, 2)?].map(|lanes| lanes.into_iter().flatten());
    map_floats(cx, |cx, [a, b]| {
        let b = if subtracts { b.fneg() } else { b };
        let left = products[0].next().map(|[x, y]| [x, y, b]);
        let right = products[1].next().map(|[x, y]| [if subtracts { x.fneg() } else { x }, y, a]);
        let plain = binary(cx, ADD.1, a, b);
        [left, right].into_iter().flatten().fold(plain, |otherwise, [x, y, addend]| {
            let result = x.fma(y, addend);
            liberty(cx, FUSING, &[result]).select(cx.any_nan(result, &[x, y, addend]), otherwise)
        })
    })
}

/// The sign may come from a float of another size.
fn copy_sign(cx: &mut Step) -> Result<()> {
    same_types(cx, 0, [1])?;
    float_bits(cx, 2)?;
    let math = FastMath::for_result(cx)?;
    map_lanes(cx, |cx, [magnitude, sign]| {
        let result = magnitude.copy_sign(math.loosen_zero(cx, sign));
        math.relax(cx, result.into(), &[magnitude, sign])
    })
}

/// As [`Step::any_nan`], for the few operations that may not pass a signalling NaN on.
fn any_quiet_nan<'a>(cx: &mut Step<'_, 'a>, result: Term<'a>, operands: &[Term<'a>]) -> Term<'a> {
    let wish = cx.choose_about(liberty_key("a quiet NaN", &[result]), result.width());
    cx.exact_nan(result, wish.quieted(), operands)
}

fn canonicalize(cx: &mut Step) -> Result<()> {
    let mode = denormal_mode(cx.program, float_bits(cx, 0)?);
    if mode.is_some_and(|mode| mode != "preserve-sign") {
        return unsupported("G_FCANONICALIZE in this denormal mode");
    }
    map_floats(cx, |cx, [a]| {
        let flushed = if mode.is_some() { a.is_subnormal().select(a.like(0).copy_sign(a), a) } else { a };
        any_quiet_nan(cx, flushed, &[a])
    })
}

/// Says that a machine's `result` takes neither liberty of [`Nans::Loose`]. `picked` is from [`Term::fextreme`].
pub fn settle_loose_extreme<'a>(cx: &mut Step<'_, 'a>, picked: Term<'a>, result: Term<'a>) {
    for key in [liberty_key(IGNORING, &[picked]), liberty_key(OTHER_ZERO, &[result])] {
        cx.settle(key, cx.terms.truth(false));
    }
}

/// The lesser or the greater of two floats, where -0 is less than +0.
pub fn extreme<'a>(cx: &mut Step<'_, 'a>, a: Term<'a>, b: Term<'a>, greatest: bool, nans: Nans) -> Term<'a> {
    let picked = a.fextreme(b, greatest);
    let ignores_signalling = match nans {
        Nans::Propagate => return cx.any_nan(picked, &[a, b]),
        Nans::Loose => liberty(cx, IGNORING, &[picked]),
        _ => cx.terms.truth(nans == Nans::Ignore),
    };
    let number = a.fextreme_number(b, greatest, ignores_signalling);
    match nans {
        Nans::IgnoreQuiet => any_quiet_nan(cx, number, &[a, b]),
        Nans::Loose => {
            let result = cx.any_nan(number, &[a, b]);
            either_sign(cx, result, a.is_float_zero() & b.is_float_zero() & (a.sign() ^ b.sign()))
        }
        _ => cx.any_nan(number, &[a, b]),
    }
}
