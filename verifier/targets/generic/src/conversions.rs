//! Conversions between floats of different sizes, and between floats and integers.

use mirtv_ir::Flags;
use mirtv_machine::{Check, Lane, Result, Step, Table, unsupported};
use mirtv_term::{Bits, Rounding, Term};

use crate::fast_math::{FastMath, float_bits};
use crate::lanes::{lane_bits, map_lanes, require};
use crate::{SIGNS, intrinsic, ir};

/// Each opcode, the name of its intrinsic and C function, and how it rounds.
pub(super) const ROUNDINGS_TO_INT: [(&str, &str, Rounding); 4] = [
    ("G_LROUND", "lround", Rounding::NearestAway),
    ("G_LLROUND", "llround", Rounding::NearestAway),
    ("G_INTRINSIC_LRINT", "lrint", Rounding::NearestEven),
    ("G_INTRINSIC_LLRINT", "llrint", Rounding::NearestEven),
];

const GREATER: u8 = 2;
const GREATER_OR_EQUAL: u8 = 3;
const LESS: u8 = 4;

pub(super) fn add_opcodes(table: &mut Table) {
    table.add("G_FPEXT", ir("F=f", "fpext"), |cx| resize(cx, true, Rounding::NearestEven));
    table.add("G_FPTRUNC", ir("f=F", "fptrunc"), |cx| resize(cx, false, Rounding::NearestEven));
    table.add("G_INTRINSIC_FPTRUNC_ROUND", Check::Untestable("no target that QEMU runs selects it"), |cx| {
        let modes = [Rounding::TowardZero, Rounding::NearestEven, Rounding::Up, Rounding::Down];
        match usize::try_from(cx.imm(2)?).ok().and_then(|mode| modes.get(mode)) {
            Some(&rounding) => resize(cx, false, rounding),
            None => unsupported("G_INTRINSIC_FPTRUNC_ROUND in this rounding mode"),
        }
    });
    for (sign, signed) in SIGNS {
        table.add(format!("G_{sign}ITOFP"), ir("f=i", format!("{sign}itofp").to_lowercase()), move |cx| {
            let width = int_bits(cx, 1).and(float_bits(cx, 0))?;
            map_lanes(cx, |cx, [a]| Lane {
                bits: a.int_to_float(width, signed),
                poison: cx.flag_poison(Flags::NNEG, || a.sign()),
            })
        });
        table.add(format!("G_FPTO{sign}I"), ir("i=f", format!("fpto{sign}i").to_lowercase()), move |cx| {
            let width = float_bits(cx, 1).and(int_bits(cx, 0))?;
            map_lanes(cx, |_, [a]| to_int(a, width, signed))
        });
        table.add(format!("G_FPTO{sign}I_SAT"), intrinsic("i=f", format!("fpto{sign}i.sat")), move |cx| {
            let width = float_bits(cx, 1).and(int_bits(cx, 0))?;
            map_lanes(cx, |_, [a]| {
                let wide = a.float_to_int(register_bits(width), signed);
                if wide.width() == width { wide } else { wide.saturate(width, signed, signed) }
            })
        });
    }
    for (opcode, name, rounding) in ROUNDINGS_TO_INT {
        table.add(opcode, intrinsic("i=f", name), move |cx| {
            let width = float_bits(cx, 1).and(int_bits(cx, 0))?;
            map_lanes(cx, |cx, [a]| round_to_int(cx, a, width, rounding))
        });
    }
}

fn int_bits(cx: &Step, index: usize) -> Result<u32> {
    let bits = lane_bits(cx, index)?;
    if bits <= 128 { Ok(bits) } else { unsupported("conversions between floats and integers of over 128 bits") }
}

/// The width at which a machine converts to an integer of `width` bits.
fn register_bits(width: u32) -> u32 {
    width.next_power_of_two().max(32)
}

pub fn convert<'a>(cx: &mut Step<'_, 'a>, value: Term<'a>, width: u32) -> Term<'a> {
    let (result, operands) = (value.fconvert(width), [value.nan_in_format(width)]);
    if width == 16 { cx.last_nan(result, &operands, false) } else { cx.any_nan(result, &operands) }
}

fn resize(cx: &mut Step, widens: bool, rounding: Rounding) -> Result<()> {
    let (to, from, math) = (float_bits(cx, 0)?, float_bits(cx, 1)?, FastMath::of(cx));
    require(cx, if widens { to > from } else { to < from })?;
    map_lanes(cx, |cx, [a]| {
        let result = redirect(convert(cx, a, to), a, rounding);
        math.relax(cx, result.into(), &[a])
    })
}

/// Moves the float that is nearest to `exact` to its neighbour, if a directed rounding would have gone the other way.
pub fn redirect<'a>(nearest: Term<'a>, exact: Term<'a>, rounding: Rounding) -> Term<'a> {
    let outwards = match rounding {
        Rounding::NearestEven | Rounding::NearestAway => return nearest,
        Rounding::TowardZero => exact.terms().truth(false),
        Rounding::Up => !exact.sign(),
        Rounding::Down => exact.sign(),
    };
    let went = |outcome| nearest.fconvert(exact.width()).fabs().fcompare(exact.fabs(), outcome).zext(nearest.width());
    outwards.select(nearest + went(LESS), nearest - went(GREATER))
}

/// Rounds towards zero. Poison if that does not fit, or for a NaN.
pub fn to_int(value: Term<'_>, width: u32, signed: bool) -> Lane<'_> {
    Lane { bits: value.float_to_int(register_bits(width), signed).trunc(width), poison: !fits(value, width, signed) }
}

/// Whether the integral part of a float is within the range of an integer type.
fn fits(value: Term<'_>, width: u32, signed: bool) -> Term<'_> {
    let (format, exponent) = (value.format(), width - u32::from(signed));
    let is_finite = exponent as i32 <= format.bias();
    let power = Bits::new(value.width(), (exponent + format.bias() as u32).into()).shl(format.fraction_bits);
    let limit = value.terms().constant(if is_finite { power } else { format.infinity() });
    let above_least = match format.fraction_bits.checked_sub(exponent) {
        _ if !signed => value.fcompare(value.float_like(-1.0), GREATER),
        // The format has room for the limit plus one, which is the first magnitude that does not fit.
        Some(unit) => value.fcompare((limit + limit.like(1).shl_by(unit)).fneg(), GREATER),
        None => value.fcompare(limit.fneg(), if is_finite { GREATER_OR_EQUAL } else { GREATER }),
    };
    above_least & value.fcompare(limit, LESS)
}

/// A result that does not fit is unspecified, but not poison.
pub(super) fn round_to_int<'a>(cx: &mut Step<'_, 'a>, value: Term<'a>, width: u32, rounding: Rounding) -> Term<'a> {
    let Lane { bits, poison } = to_int(value.fround(rounding), width, true);
    if poison.is_zero() { bits } else { poison.select(cx.choose_about(bits, width), bits) }
}
