//! Generic opcodes on floats whose format does not follow from their width, such as `bf16`.
//!
//! The usual meanings would take those for binary16 or binary128.

use mirtv_ir::{FloatFormat, Reg};
use mirtv_machine::{Lane, Result, Step, register_operands, unsupported};
use mirtv_term::Term;

use crate::fast_math::{FastMath, denormal_mode, float_bits};
use crate::lanes::{each_lane, map_lanes, require};

/// These only move bits, whatever they stand for.
const MOVES: &str = "G_ANYEXT G_BITCAST G_BUILD_VECTOR G_CONCAT_VECTORS G_CONSTANT G_CONSTANT_FOLD_BARRIER G_EXTRACT \
    G_EXTRACT_SUBVECTOR G_EXTRACT_VECTOR_ELT G_FCONSTANT G_FREEZE G_IMPLICIT_DEF G_INSERT G_INSERT_SUBVECTOR \
    G_INSERT_VECTOR_ELT G_LOAD G_MERGE_VALUES G_PHI G_SELECT G_SHUFFLE_VECTOR G_STORE G_TRUNC G_UNMERGE_VALUES G_DUP \
    G_AND G_OR G_XOR G_ZEXT G_SPLAT_VECTOR";

/// These look only at the sign, which is the top bit of a `bf16` too.
const SIGNS: &str = "G_FABS G_FCOPYSIGN G_FNEG";

/// Runs the instruction if the usual meaning does not apply to it, and says whether it did.
pub fn run(cx: &mut Step) -> Result<bool> {
    let (instruction, function) = (cx.instruction, cx.program.function);
    let format_of = |reg: &Reg| if let Reg::Virtual(reg) = reg { function.vreg(*reg).special_format } else { None };
    let formats = || register_operands(instruction).map(|operand| format_of(&operand.reg));
    let computes = instruction.opcode.starts_with("G_") || instruction.opcode.starts_with("IR_F");
    let Some(format) = formats().flatten().next().filter(|_| computes) else {
        return Ok(false);
    };
    // Fast-math flags speak of NaNs and infinities, which each format has elsewhere.
    let is_among = |list: &str| instruction.flags.is_empty() && list.split(' ').any(|name| name == instruction.opcode);
    if is_among(MOVES) || format == FloatFormat::BFloat && is_among(SIGNS) {
        Ok(false)
    } else if instruction.opcode == "G_FPEXT" && format == FloatFormat::BFloat && formats().next() == Some(None) {
        extend_bfloat(cx).map(|()| true)
    } else if instruction.opcode == "G_FPTRUNC" && format == FloatFormat::BFloat && formats().nth(1) == Some(None) {
        round_to_bfloat(cx).map(|()| true)
    } else {
        unsupported(format!("{} on floats of the format {format:?}", instruction.opcode))
    }
}

fn flushes(cx: &Step) -> bool {
    cx.program.function.info.get("mode.fp32-input-denormals").is_some_and(|value| value == "false")
        || denormal_mode(cx.program, 32).is_some()
}

fn round_to_bfloat(cx: &mut Step) -> Result<()> {
    if float_bits(cx, 1)? != 32 {
        return unsupported("G_FPTRUNC to a bf16 from more than 32 bits");
    }
    let math = FastMath::of(cx);
    each_lane(cx, |cx, [a]| {
        let poison = a.poison | math.poison(cx, &[a.bits]);
        Ok([Lane { bits: to_bfloat(cx, a.bits)?, poison }])
    })
}

/// To the nearest upper half, and on a tie to the even one. A NaN keeps its payload's top, and may be quieted.
pub fn to_bfloat<'a>(cx: &mut Step<'_, 'a>, single: Term<'a>) -> Result<Term<'a>> {
    if flushes(cx) {
        return unsupported("a conversion to bf16 where subnormals are flushed");
    }
    let rounded = (single + single.bit(16).zext(32).plus(0x7fff)).lane(1, 16);
    Ok(single.is_nan().select(upper_nan(cx.any_nan(single, &[single])), rounded))
}

/// The upper half of a NaN, which is quieted if nothing else is left of its payload.
fn upper_nan(nan: Term<'_>) -> Term<'_> {
    nan.extract(16, 7).nonzero().select(nan, nan.quieted()).lane(1, 16)
}

/// A `bf16` is the upper half of a binary32.
fn extend_bfloat(cx: &mut Step) -> Result<()> {
    let (to, math) = (float_bits(cx, 0)?, FastMath::of(cx));
    require(cx, to > 16)?;
    if to != 32 || flushes(cx) {
        return unsupported("G_FPEXT of a bf16 to more than 32 bits, or where subnormals are flushed");
    }
    map_lanes(cx, |cx, [a]| {
        let single = a.terms().concat([a.like(0), a]);
        let result = cx.any_nan(single, &[single]);
        math.relax(cx, result.into(), &[single])
    })
}
