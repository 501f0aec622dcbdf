//! Comparisons and selection.

use mirtv_ir::{Flags, Operand, Predicate};
use mirtv_machine::{Lane, Result, Step, Table, Value, malformed, unsupported};
use mirtv_term::{FloatFormat, Term};

use crate::fast_math::{FastMath, denormal_mode, float_bits};
use crate::lanes::{
    Binary, Boolean, conditions, each_lane, lane_bits, lane_count, map_lanes, poison_if, require, same_types,
};
use crate::{SIGNS, intrinsic, ir};

pub(super) fn add_opcodes(table: &mut Table) {
    table.add("G_ICMP", ir("b=?,i,i", "icmp"), compare_integers);
    table.add("G_FCMP", ir("b=?,f,f", "fcmp"), compare_floats);
    table.add("G_IS_FPCLASS", intrinsic("b=f,#", "is.fpclass"), |cx| {
        if denormal_mode(cx.program, float_bits(cx, 1)?).is_some() && cx.program.wave.is_none() {
            return unsupported("a test of a float's class, where comparisons may flush subnormal numbers");
        }
        let (classes, boolean) = (cx.imm_below(2, 1 << 10)?, Boolean::of_operand(cx, 0)?);
        map_lanes(cx, |_, [a]| boolean.write(is_in_classes(a, classes)))
    });
    table.add("G_SELECT", ir("i=b,i,i", "select"), select);
    for (sign, signed) in SIGNS {
        table.add(format!("G_{sign}CMP"), intrinsic("w=i,i", format!("{sign}cmp")), move |cx| {
            let width = lane_bits(cx, 0)?;
            same_types(cx, 1, [2])?;
            require(cx, width >= 2)?;
            map_lanes(cx, |_, [a, b]| a.differs(b).concat(a.less(b, signed).repeat(width - 1)))
        });
    }
}

fn compare_integers(cx: &mut Step) -> Result<()> {
    let holds: Binary = match cx.operand(1)? {
        Operand::Predicate(Predicate::Eq) => |a, b| a.equals(b),
        Operand::Predicate(Predicate::Ne) => |a, b| a.differs(b),
        Operand::Predicate(Predicate::Ult) => |a, b| a.ult(b),
        Operand::Predicate(Predicate::Ule) => |a, b| a.ule(b),
        Operand::Predicate(Predicate::Ugt) => |a, b| b.ult(a),
        Operand::Predicate(Predicate::Uge) => |a, b| b.ule(a),
        Operand::Predicate(Predicate::Slt) => |a, b| a.slt(b),
        Operand::Predicate(Predicate::Sle) => |a, b| a.sle(b),
        Operand::Predicate(Predicate::Sgt) => |a, b| b.slt(a),
        Operand::Predicate(Predicate::Sge) => |a, b| b.sle(a),
        // LLVM's own verifier lets this pass.
        _ => {
            cx.refuse_as_premise("G_ICMP with a float predicate")?;
            return malformed("G_ICMP has no integer predicate");
        }
    };
    same_types(cx, 2, [3])?;
    let boolean = Boolean::of_operand(cx, 0)?;
    map_lanes(cx, |cx, [a, b]| Lane {
        bits: boolean.write(holds(a, b)),
        poison: cx.flag_poison(Flags::SAMESIGN, || a.sign() ^ b.sign()),
    })
}

fn compare_floats(cx: &mut Step) -> Result<()> {
    let &Operand::Predicate(Predicate::Float(outcomes)) = cx.operand(1)? else {
        return malformed("G_FCMP has no float predicate");
    };
    same_types(cx, 2, [3])?;
    float_bits(cx, 2)?;
    let (boolean, math) = (Boolean::of_operand(cx, 0)?, FastMath::of(cx));
    map_lanes(cx, |cx, [a, b]| Lane { bits: boolean.write(a.fcompare(b, outcomes)), poison: math.poison(cx, &[a, b]) })
}

/// The bits of `classes` are signalling NaN, quiet NaN, and then the kinds of number from -∞ up to +∞.
pub fn is_in_classes(value: Term<'_>, classes: u32) -> Term<'_> {
    let (terms, has) = (value.terms(), |bit: usize| value.terms().truth(classes >> bit & 1 != 0));
    let (nan, infinite, subnormal, zero) =
        (value.is_nan(), value.is_infinite(), value.is_subnormal(), value.is_float_zero());
    let kinds = [infinite, !(nan | infinite | subnormal | zero), subnormal, zero];
    let numbers = kinds.iter().enumerate().map(|(at, &kind)| kind & value.sign().select(has(2 + at), has(9 - at)));
    nan & value.bit(value.format().fraction_bits - 1).select(has(1), has(0)) | terms.any(numbers)
}

/// The operand that is not chosen may be poison. Fast-math flags speak only of the one that is.
fn select(cx: &mut Step) -> Result<()> {
    same_types(cx, 0, [2, 3])?;
    let bits = lane_bits(cx, 0)?;
    let math = FastMath::of_flags(cx).filter(|_| FloatFormat::of_width(bits).is_some());
    if lane_count(cx, 1)? > 1 {
        let boolean = Boolean::of_operand(cx, 1)?;
        return each_lane(cx, |cx, [condition, then, otherwise]| {
            let condition = boolean.read(condition);
            let chosen = Lane::select(condition.bits, then, otherwise).poison_if(condition.poison);
            Ok([math.map_or(chosen, |math| math.relax(cx, chosen, &[]))])
        });
    }
    let condition = conditions(cx, 1)?[0];
    let chosen = poison_if(Value::select(condition.bits, cx.value(2)?, cx.value(3)?), condition.poison);
    let Some(math) = math else { return cx.define_value(0, chosen) };
    let lanes: Vec<_> = chosen.lanes(bits).into_iter().map(|lane| math.relax(cx, lane, &[])).collect();
    cx.define_lanes(0, lanes)
}
