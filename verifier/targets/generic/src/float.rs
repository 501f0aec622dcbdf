//! Float arithmetic that IEEE 754 defines exactly.

use mirtv_machine::{Result, Step, Table, unsupported};
use mirtv_term::{Rounding, Term};

use crate::fast_math::{
    FastMath, OTHER_ZERO, denormal_mode, either_sign, float_bits, liberty, liberty_key, map_floats,
};
use crate::lanes::{Binary, map_lanes, same_types};
use crate::{intrinsic, ir};

pub const ADD: (&str, Binary) = ("FADD", |a, b| a.fadd(b));
pub const SUBTRACT: (&str, Binary) = ("FSUB", |a, b| a.fsub(b));
pub const MULTIPLY: (&str, Binary) = ("FMUL", |a, b| a.fmul(b));
pub const DIVIDE: (&str, Binary) = ("FDIV", |a, b| a.fdiv(b));

/// Each opcode, the name of its intrinsic and C function, and how it rounds in the default environment.
pub const ROUNDINGS: [(&str, &str, Rounding); 7] = [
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
    table.add("G_FADD", ir("f=f,f", "fadd"), |cx| sum(cx, false, exactly));
    table.add("G_FSUB", ir("f=f,f", "fsub"), |cx| sum(cx, true, exactly));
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
    settle_fusing(cx, [a, b, addend]);
    exactly(cx, &[a, b, addend], |x| x[0].fma(x[1], x[2]))
}

/// `a * b + addend`, where the product may or may not be rounded.
pub fn perhaps_fused<'a>(cx: &mut Step<'_, 'a>, [a, b, addend]: [Term<'a>; 3]) -> Term<'a> {
    let fuses = liberty(cx, FUSING, &[a.fma(b, addend)]);
    let product = binary(cx, MULTIPLY.1, a, b);
    let rounded = binary(cx, ADD.1, product, addend);
    fuses.select(exactly(cx, &[a, b, addend], |x| x[0].fma(x[1], x[2])), rounded)
}

/// Says that this product and sum are fused, where the other side may have the choice.
pub fn settle_fusing<'a>(cx: &mut Step<'_, 'a>, [a, b, addend]: [Term<'a>; 3]) {
    cx.settle(liberty_key(FUSING, &[a.fma(b, addend)]), cx.terms.truth(true));
}

/// For a selected sum of two floats: `rounded`, unless a pass has fused into it a product that `contract` lets it.
/// `is_product` knows the target's multiplications.
pub fn unless_fused<'a>(
    cx: &mut Step<'_, 'a>,
    rounded: Term<'a>,
    [a, b]: [Term<'a>; 2],
    is_product: fn(&str) -> bool,
) -> Term<'a> {
    let math = FastMath::of(cx);
    [(1, a, b), (2, b, a)].into_iter().fold(rounded, |otherwise, (index, product, addend)| {
        let factors = math.is_fusable(cx, index, is_product).then(|| product.as_product()).flatten();
        factors.map_or(otherwise, |[x, y]| {
            let fused = x.fma(y, addend);
            let fuses = cx.licence(liberty_key(FUSING, &[fused]));
            if fuses.is_zero() { otherwise } else { fuses.select(cx.any_nan(fused, &[x, y, addend]), otherwise) }
        })
    })
}

/// An operation on numbers, which leaves open which NaN it gives.
pub type Formula = for<'a> fn(&[Term<'a>]) -> Term<'a>;

fn exactly<'a>(cx: &mut Step<'_, 'a>, operands: &[Term<'a>], formula: Formula) -> Term<'a> {
    cx.any_nan(formula(operands), operands)
}

/// Under `contract`, either operand that is a product may be left unrounded. `evaluate` applies the target's modes.
pub fn sum<'s, 'a>(
    cx: &mut Step<'s, 'a>,
    subtracts: bool,
    evaluate: impl Fn(&mut Step<'s, 'a>, &[Term<'a>], Formula) -> Term<'a>,
) -> Result<()> {
    same_types(cx, 0, [1, 2])?;
    let math = FastMath::for_result(cx)?;
    let mut products = [math.factors(cx, 1)?, math.factors(cx, 2)?].map(|lanes| lanes.into_iter().flatten());
    map_floats(cx, |cx, [a, b]| {
        let b = if subtracts { b.fneg() } else { b };
        let left = products[0].next().map(|[x, y]| [x, y, b]);
        let right = products[1].next().map(|[x, y]| [if subtracts { x.fneg() } else { x }, y, a]);
        let plain = evaluate(cx, &[a, b], |x| x[0].fadd(x[1]));
        [left, right].into_iter().flatten().fold(plain, |otherwise, [x, y, addend]| {
            let fuses = liberty(cx, FUSING, &[x.fma(y, addend)]);
            fuses.select(evaluate(cx, &[x, y, addend], |x| x[0].fma(x[1], x[2])), otherwise)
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

fn canonicalize(cx: &mut Step) -> Result<()> {
    let mode = denormal_mode(cx.program, float_bits(cx, 0)?);
    if mode.is_some_and(|mode| mode != "preserve-sign") {
        return unsupported("G_FCANONICALIZE in this denormal mode");
    }
    map_floats(cx, |cx, [a]| {
        let flushed = if mode.is_some() { a.flushed() } else { a };
        cx.last_nan(flushed, &[a], true)
    })
}

/// Says that a machine's `result` takes neither liberty of [`Nans::Loose`]. `picked` is from [`Term::fextreme`].
pub fn settle_loose_extreme<'a>(cx: &mut Step<'_, 'a>, picked: Term<'a>, result: Term<'a>) {
    for key in [liberty_key(IGNORING, &[picked]), liberty_key(OTHER_ZERO, &[result])] {
        cx.settle(key, cx.terms.truth(false));
    }
}

/// Says whether a minimum or maximum ignores a signalling NaN, where [`Nans::Loose`] on the other side has the
/// choice. `picked` is from [`Term::fextreme`].
pub fn settle_extreme<'a>(cx: &mut Step<'_, 'a>, picked: Term<'a>, ignores_signalling: Term<'a>) {
    for picked in picked.as_half().filter(|_| picked.width() == 32).into_iter().chain([picked]) {
        cx.settle(liberty_key(IGNORING, &[picked]), ignores_signalling);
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
        Nans::IgnoreQuiet => cx.last_nan(number, &[a, b], true),
        Nans::Loose => {
            let result = cx.any_nan(number, &[a, b]);
            either_sign(cx, result, a.is_float_zero() & b.is_float_zero() & (a.sign() ^ b.sign()))
        }
        _ => cx.any_nan(number, &[a, b]),
    }
}
