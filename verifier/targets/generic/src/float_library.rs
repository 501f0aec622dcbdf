//! The functions of the C maths library, by opcode and by name.
//!
//! Those that IEEE 754 does not fix, such as `sin`, are uninterpreted: all that is known is that the opcode and the
//! routine are the same function.

use mirtv_machine::Passed::{Float, Int};
use mirtv_machine::{Check, Lane, Result, Step, Strength, Table};
use mirtv_term::{Rounding, Term};

use crate::conversions::{ROUNDINGS_TO_INT, convert, round_to_int};
use crate::fast_math::{FastMath, map_floats};
use crate::float::{self, Nans, ROUNDINGS};
use crate::lanes::{each_lane, lane_bits, map_lanes, same_types, scalar};
use crate::routines::{add_pure_routine, add_routine};

const UNINTERPRETED: Check = Check::Untestable("it is an uninterpreted function");

type Real = fn(f64) -> f64;

/// Each with the host's version, which serves only to bound its value at a constant.
pub const UNARY: [(&str, Real); 15] = [
    ("sin", f64::sin),
    ("cos", f64::cos),
    ("tan", f64::tan),
    ("asin", f64::asin),
    ("acos", f64::acos),
    ("atan", f64::atan),
    ("sinh", f64::sinh),
    ("cosh", f64::cosh),
    ("tanh", f64::tanh),
    ("exp", f64::exp),
    ("exp2", f64::exp2),
    ("exp10", |x| 10f64.powf(x)),
    ("log", f64::ln),
    ("log2", f64::log2),
    ("log10", f64::log10),
];
const BINARY: [(&str, &str); 3] = [("G_FPOW", "pow"), ("G_FATAN2", "atan2"), ("G_FREM", "fmod")];

/// What the C library adds to a function's name for each size. An `Abi` refuses `l` where that is not binary128.
const SUFFIXES: [(&str, u32); 4] = [("f", 32), ("", 64), ("l", 128), ("f128", 128)];

const NEEDS_LIBRARY: Check = Check::Untestable("it compiles to a call of the C library, which the harness lacks");

const C_INT: u32 = 32;

pub(super) fn add_opcodes(table: &mut Table) {
    for (name, _) in UNARY {
        let opcode = format!("G_F{}", name.to_uppercase());
        table.add(opcode, UNINTERPRETED, move |cx| map_floats(cx, |cx, [a]| function(cx, name, &[a])));
    }
    for (opcode, name) in BINARY {
        table.add(opcode, UNINTERPRETED, move |cx| map_floats(cx, |cx, [a, b]| function(cx, name, &[a, b])));
    }
    table.add("G_FPOWI", UNINTERPRETED, raise_to_integer);
    table.add("G_FLDEXP", NEEDS_LIBRARY, |cx| {
        same_types(cx, 0, [1])?;
        let math = FastMath::for_result(cx)?;
        map_lanes(cx, |cx, [a, exponent]| {
            let result = scale(cx, a, exponent);
            math.relax(cx, result.into(), &[a])
        })
    });
    table.add("G_FSINCOS", UNINTERPRETED, |cx| split(cx, sine_and_cosine));
    table.add("G_FMODF", NEEDS_LIBRARY, |cx| split(cx, fraction_and_integer));
    table.add("G_FFREXP", NEEDS_LIBRARY, |cx| {
        same_types(cx, 0, [2])?;
        let (math, width) = (FastMath::for_result(cx)?, lane_bits(cx, 1)?);
        each_lane(cx, |cx, [a]| {
            let [fraction, exponent] = fraction_and_exponent(cx, a.bits);
            let fraction = math.relax(cx, a.map(|_| fraction), &[a.bits]);
            Ok([fraction, fraction.map(|_| exponent.sext(width))])
        })
    });
    for (suffix, bits) in SUFFIXES {
        add_pure_routines(table, suffix, bits);
        add_routines_with_two_results(table, suffix, bits);
    }
    for (suffix, bits) in &SUFFIXES[..2] {
        let float = Float(*bits);
        add_pure_routine(table, format!("__exp10{suffix}"), [float], float, |cx, [a]| {
            function(cx, "exp10", &[a]).into()
        });
        add_routine(
            table,
            format!("__sincos{suffix}_stret"),
            move |_| ([float], [float; 2]),
            |cx, [a]| Ok(sine_and_cosine(cx, a.bits).map(|bits| a.map(|_| bits))),
        );
    }
}

fn add_pure_routines(table: &mut Table, suffix: &str, bits: u32) {
    let (float, named) = (Float(bits), |name: &str| format!("{name}{suffix}"));
    for (name, _) in UNARY {
        add_pure_routine(table, named(name), [float], float, move |cx, [a]| function(cx, name, &[a]).into());
    }
    for (_, name) in BINARY {
        add_pure_routine(table, named(name), [float; 2], float, move |cx, [a, b]| function(cx, name, &[a, b]).into());
    }
    for (_, name, rounding) in ROUNDINGS {
        add_pure_routine(table, named(name), [float], float, move |cx, [a]| float::round(cx, a, rounding).into());
    }
    for (_, name, rounding) in ROUNDINGS_TO_INT {
        let integer = move |word| if name.starts_with("ll") { Int(64) } else { word };
        add_routine(
            table,
            named(name),
            move |word| ([float], [integer(word)]),
            move |cx, [a]| {
                let width = if name.starts_with("ll") { 64 } else { cx.program.model.isa.pointer_bits() };
                Ok([a.map(|a| round_to_int(cx, a, width, rounding))])
            },
        );
    }
    for (name, greatest) in [("fmin", false), ("fmax", true)] {
        for (kind, nans) in [("", Nans::Loose), ("imum", Nans::Propagate), ("imum_num", Nans::Ignore)] {
            add_pure_routine(table, named(&format!("{name}{kind}")), [float; 2], float, move |cx, [a, b]| {
                float::extreme(cx, a, b, greatest, nans).into()
            });
        }
    }
    add_pure_routine(table, named("sqrt"), [float], float, |cx, [a]| cx.any_nan(a.fsqrt(), &[a]).into());
    add_pure_routine(table, named("fma"), [float; 3], float, |cx, [a, b, c]| float::fused(cx, a, b, c).into());
    add_pure_routine(table, named("ldexp"), [float, Int(C_INT)], float, |cx, [a, by]| scale(cx, a, by).into());
}

/// These give results through pointers.
fn add_routines_with_two_results(table: &mut Table, suffix: &str, bits: u32) {
    let float = Float(bits);
    add_routine(
        table,
        format!("sincos{suffix}"),
        move |word| ([float, word, word], []),
        move |cx, [a, first, second]| {
            let bytes = first.bits.like(bits / 8);
            let overlaps = first.bits.equals(second.bits) | first.bits.partly_overlaps(second.bits, bytes);
            cx.undefined_if(overlaps, "two results in one place, which the library writes in either order")?;
            for (address, result) in [first, second].into_iter().zip(sine_and_cosine(cx, a.bits)) {
                store_result(cx, address, a.map(|_| result))?;
            }
            Ok([])
        },
    );
    let splitters: [(&str, Splitter); 2] = [("modf", fraction_and_integer), ("frexp", fraction_and_exponent)];
    for (name, compute) in splitters {
        add_routine(
            table,
            format!("{name}{suffix}"),
            move |word| ([float, word], [float]),
            move |cx, [a, address]| {
                let [returned, stored] = compute(cx, a.bits).map(|bits| a.map(|_| bits));
                store_result(cx, address, stored).map(|()| [returned])
            },
        );
    }
}

/// The library counts on the alignment that C gives the type.
fn store_result<'a>(cx: &mut Step<'_, 'a>, address: Lane<'a>, result: Lane<'a>) -> Result<()> {
    let alignment = u64::from(result.bits.width() / 8).min(cx.program.module.data_layout.double_alignment());
    cx.undefined_if((address.bits & address.bits.like(alignment - 1)).nonzero(), "a misaligned place for a result")?;
    cx.store_value(address, result.into(), Strength::empty())
}

/// The library has nothing for binary16, so there a function means the binary32 one, rounded.
pub fn function<'a>(cx: &mut Step<'_, 'a>, name: &str, operands: &[Term<'a>]) -> Term<'a> {
    if operands[0].width() != 16 {
        return cx.terms.apply(name, operands[0].width(), operands);
    }
    let widened: Vec<_> = operands.iter().map(|&a| if a.width() == 16 { convert(cx, a, 32) } else { a }).collect();
    let result = function(cx, name, &widened);
    convert(cx, result, 16)
}

pub(super) fn integer_power<'a>(cx: &mut Step<'_, 'a>, base: Term<'a>, exponent: Term<'a>) -> Term<'a> {
    function(cx, "powi", &[base, exponent.sext(exponent.width().max(C_INT))])
}

/// The exponent is a scalar, even where the base is a vector.
fn raise_to_integer(cx: &mut Step) -> Result<()> {
    same_types(cx, 0, [1])?;
    let (math, exponent) = (FastMath::for_result(cx)?, scalar(cx, 2)?);
    map_lanes(cx, |cx, [a]| {
        let power = exponent.map(|exponent| integer_power(cx, a, exponent));
        math.relax(cx, power, &[a])
    })
}

type Splitter = for<'s, 'a> fn(&mut Step<'s, 'a>, Term<'a>) -> [Term<'a>; 2];

/// Defines two floats from one.
fn split(cx: &mut Step, compute: Splitter) -> Result<()> {
    same_types(cx, 0, [1, 2])?;
    let math = FastMath::for_result(cx)?;
    each_lane(cx, |cx, [a]| Ok(compute(cx, a.bits).map(|bits| math.relax(cx, a.map(|_| bits), &[a.bits]))))
}

fn sine_and_cosine<'a>(cx: &mut Step<'_, 'a>, angle: Term<'a>) -> [Term<'a>; 2] {
    ["sin", "cos"].map(|name| function(cx, name, &[angle]))
}

fn fraction_and_integer<'a>(cx: &mut Step<'_, 'a>, value: Term<'a>) -> [Term<'a>; 2] {
    let integer = value.fround(Rounding::TowardZero);
    let fraction = value.is_infinite().select(value.like(0), value.fsub(integer)).copy_sign(value);
    [fraction, integer].map(|part| cx.any_nan(part, &[value]))
}

/// Whether the value has no exponent to speak of.
fn is_special(value: Term<'_>) -> Term<'_> {
    value.is_float_zero() | value.is_infinite() | value.is_nan()
}

/// A float in the next wider format, where it is never subnormal, and its exponent field there.
fn widen(value: Term<'_>) -> Option<(Term<'_>, Term<'_>)> {
    let wide = (value.width() < 128).then(|| value.fconvert(2 * value.width()))?;
    Some((wide, wide.extract(wide.format().fraction_bits, wide.format().exponent_bits)))
}

/// `value` times a power of two, rounded once.
pub fn scale<'a>(cx: &mut Step<'_, 'a>, value: Term<'a>, by: Term<'a>) -> Term<'a> {
    cx.any_nan(scaled(value, by), &[value])
}

/// As [`scale`], but it leaves open which NaN it gives.
pub fn scaled<'a>(value: Term<'a>, by: Term<'a>) -> Term<'a> {
    let (by, format) = (by.sext(by.width().max(C_INT)), value.format());
    if let Some(power) = by.value().filter(|_| by.width() <= 64).map(|by| by.to_i128())
        && power.abs() < format.bias().into()
    {
        return value.fmul(value.like(power + i128::from(format.bias())).shl_by(format.fraction_bits));
    }
    let Some((wide, exponent)) = widen(value) else { return value.terms().apply("ldexp", value.width(), &[value, by]) };
    // Beyond this every finite value overflows or vanishes, and up to it none leaves the wider format.
    let limit = by.like(3 * format.bias());
    let exponent = exponent + by.min(limit, true).max(-limit, true).trunc(exponent.width());
    let scaled = wide.insert(wide.format().fraction_bits, exponent).fconvert(value.width());
    is_special(value).select(value, scaled)
}

/// A fraction from a half up to one, and the power of two that scales it back. Zeros, infinities and NaNs stay as they
/// are, with an exponent of zero.
pub fn normalized(value: Term<'_>) -> [Term<'_>; 2] {
    let terms = value.terms();
    let Some((wide, exponent)) = widen(value) else {
        return [("frexp", value.width()), ("the exponent of frexp", C_INT)]
            .map(|(name, bits)| terms.apply(name, bits, &[value]));
    };
    let (half, is_special) = (wide.format().bias() - 1, is_special(value));
    let fraction = wide.insert(wide.format().fraction_bits, exponent.like(half)).fconvert(value.width());
    [is_special.select(value, fraction), is_special.select(terms.zero(C_INT), exponent.zext(C_INT).plus(-half))]
}

/// The `exponent` that [`normalized`] gives for `value`, but unspecified for an infinity or a NaN.
pub fn loose_exponent<'a>(cx: &mut Step<'_, 'a>, value: Term<'a>, exponent: Term<'a>) -> Term<'a> {
    (value.is_infinite() | value.is_nan()).select(cx.choose_about(exponent, C_INT), exponent)
}

fn fraction_and_exponent<'a>(cx: &mut Step<'_, 'a>, value: Term<'a>) -> [Term<'a>; 2] {
    let [fraction, exponent] = normalized(value);
    let exponent = loose_exponent(cx, value, exponent);
    [cx.any_nan(fraction, &[value]), exponent]
}
