//! The sequences by which the chip carries out an operation of LLVM IR that it has no instruction for.
//!
//! No solver sees in time that one is right, so the operation is read as its sequence where the output seems to have that.
//! The output must then match it step by step, and a wrong guess can only lose a proof.

use mirtv_generic::conversions::to_int;
use mirtv_generic::lanes::{lane_bits, map_lanes};
use mirtv_ir::{Flags, Function, Instruction};
use mirtv_machine::{Lane, Result, Step, Table, name_of, virtual_register};
use mirtv_term::{FloatOp, Op, Rounding, Term};

use super::generic::apply;
use super::mode::{Compute, Flushing, Fpu, Mode};
use super::operations::{COS, Estimate, RCP, RSQ, SIN, SQRT};
use crate::NO_EMULATOR;

const WORD: f64 = (1u64 << 32) as f64;
const GREATER_OR_EQUAL: u8 = 3;

struct Expansion {
    /// The opcode that stands for it.
    name: &'static str,
    replaces: &'static str,
    /// The widths of the result's lanes, and of those of the last operand.
    widths: &'static [(u32, u32)],
    /// The operation must have these.
    flags: Flags,
    /// The beginning of an opcode that the output then has, with `#` for the narrower width.
    sign: &'static str,
    meaning: fn(&mut Step) -> Result<()>,
}

const fn exact(
    [name, replaces, sign]: [&'static str; 3],
    widths: &'static [(u32, u32)],
    meaning: fn(&mut Step) -> Result<()>,
) -> Expansion {
    Expansion { name, replaces, widths, flags: Flags::empty(), sign, meaning }
}

/// `afn` allows any approximation of the function.
const fn rough(names: [&'static str; 3], meaning: fn(&mut Step) -> Result<()>) -> Expansion {
    Expansion { flags: Flags::AFN, ..exact(names, &[(16, 16), (32, 32)], meaning) }
}

const WIDE: &[(u32, u32)] = &[(32, 32), (64, 64)];
const TO_LONG: &[(u32, u32)] = &[(64, 32), (64, 64)];

/// The first that fits is taken.
#[rustfmt::skip]
const EXPANSIONS: [Expansion; 12] = [
    rough(["IR_ROUGH_INVERSE_ROOT", "G_FDIV", "V_RSQ_F#"], |cx| floats(cx, "f=ff", |fpu, x| fpu.over_root(x[0], x[1]))),
    rough(["IR_ROUGH_QUOTIENT", "G_FDIV", "V_RCP_F#"], |cx| floats(cx, "f=ff", |fpu, x| fpu.rough_quotient(x[0], x[1]))),
    rough(["IR_ROUGH_ROOT", "G_FSQRT", "V_SQRT_F#"], |cx| floats(cx, "f=f", |fpu, x| fpu.estimate(&SQRT, x[0]))),
    rough(["IR_ROUGH_SINE", "G_FSIN", "V_SIN_F#"], |cx| floats(cx, "f=f", |fpu, x| fpu.of_turns(&SIN, x[0]))),
    rough(["IR_ROUGH_COSINE", "G_FCOS", "V_COS_F#"], |cx| floats(cx, "f=f", |fpu, x| fpu.of_turns(&COS, x[0]))),
    exact(["IR_QUOTIENT", "G_FDIV", "V_DIV_FMAS_F#"], WIDE, |cx| floats(cx, "f=ff", |fpu, x| fpu.quotient(x[0], x[1]))),
    exact(["IR_RECIPROCAL", "llvm.amdgcn.rcp", ""], WIDE, |cx| floats(cx, "f=f", |fpu, x| fpu.reciprocal(x[0]))),
    exact(["IR_ROUND", "G_INTRINSIC_ROUND", "V_TRUNC_F#"], WIDE, |cx| floats(cx, "f=f", |fpu, x| fpu.round_away(x[0]))),
    exact(["IR_TO_SIGNED", "G_FPTOSI", "V_FLOOR_F#"], TO_LONG, |cx| to_long(cx, true)),
    exact(["IR_TO_UNSIGNED", "G_FPTOUI", "V_FLOOR_F#"], TO_LONG, |cx| to_long(cx, false)),
    exact(["IR_FROM_SIGNED", "G_SITOFP", "V_LDEXP_F#"], &[(64, 64)], |cx| from_long(cx, true)),
    exact(["IR_FROM_UNSIGNED", "G_UITOFP", "V_LDEXP_F#"], &[(64, 64)], |cx| from_long(cx, false)),
];

pub(super) fn add_opcodes(table: &mut Table) {
    EXPANSIONS.iter().for_each(|expansion| table.add(expansion.name, NO_EMULATOR, expansion.meaning));
}

/// Has a function of LLVM IR take each sequence that the `output` seems to have.
pub fn choose(function: &mut Function, output: &Function) {
    if output.instructions().any(|found| found.opcode.starts_with("G_")) {
        return;
    }
    let Function { blocks, vregs, .. } = function;
    let fits = |expansion: &Expansion, found: &Instruction| {
        let is_plain =
            |operand| virtual_register(operand).is_none_or(|it| vregs[it.0 as usize].special_format.is_none());
        let width = |operand: Option<&_>| Some(vregs[virtual_register(operand?)?.0 as usize].ty?.element().bits());
        let widths = width(found.operands.first()).zip(width(found.operands.last()));
        let has_sign = |(to, from): (u32, u32)| {
            let sign = expansion.sign.replace('#', &to.min(from).to_string());
            output.instructions().any(|other| other.opcode.starts_with(&sign))
        };
        name_of(found) == expansion.replaces
            && found.flags.contains(expansion.flags)
            && found.operands.iter().all(is_plain)
            && widths.is_some_and(|widths| expansion.widths.contains(&widths) && has_sign(widths))
    };
    for found in blocks.iter_mut().flat_map(|block| &mut block.instructions) {
        if let Some(expansion) = EXPANSIONS.iter().find(|expansion| fits(expansion, found)) {
            found.operands.retain(|operand| virtual_register(operand).is_some());
            found.opcode = expansion.name.into();
        }
    }
}

fn floats(cx: &mut Step, form: &str, compute: Compute) -> Result<()> {
    apply(cx, Mode::of(cx)?, form, compute)
}

/// The high word is the floor of the whole number over 2^32, and the low one what is left. Each step is exact, except
/// that binary32 cannot hold what is left of a negative number. So that is converted without its sign.
fn to_long(cx: &mut Step, signed: bool) -> Result<()> {
    let (mode, bits) = (Mode::of(cx)?, lane_bits(cx, 1)?);
    map_lanes(cx, |cx, [value]| {
        let mut fpu = Fpu { cx, mode, bits };
        let whole = fpu.whole_part(value);
        let drops_sign = signed && bits == 32;
        let number = if drops_sign { whole.fabs() } else { whole };
        let scaled = fpu.multiply(number, number.float_like(WORD.recip()));
        let high = fpu.round(scaled, Rounding::Down);
        let low = fpu.fma(&[high, number.float_like(-WORD), number]);
        let long = low.float_to_int(32, false).concat(high.float_to_int(32, signed && !drops_sign));
        let sign = whole.sign().repeat(64);
        Lane { bits: if drops_sign { (long ^ sign) - sign } else { long }, ..to_int(value, 64, signed) }
    })
}

/// Binary64 holds each word exactly, so only their sum is rounded.
fn from_long(cx: &mut Step, signed: bool) -> Result<()> {
    let mode = Mode::of(cx)?;
    map_lanes(cx, |cx, [long]| {
        let poison = cx.flag_poison(Flags::NNEG, || long.sign());
        let mut fpu = Fpu { cx, mode, bits: 64 };
        let high = fpu.scale(&[long.lane(1, 32).int_to_float(64, signed), long.terms().int(32, 32)]);
        Lane { bits: fpu.add(high, long.lane(0, 32).int_to_float(64, false)), poison }
    })
}

impl<'a> Fpu<'_, '_, 'a> {
    fn whole_part(&mut self, value: Term<'a>) -> Term<'a> {
        let number = if value.op() == Op::PickNan { value.arg(0) } else { value };
        let is_whole = matches!(number.op(), Op::Float(FloatOp::Round(_)));
        if is_whole { value } else { self.round(value, Rounding::TowardZero) }
    }

    /// Both the fraction and the last sum are exact.
    fn round_away(&mut self, value: Term<'a>) -> Term<'a> {
        let whole = self.whole_part(value);
        let fraction = self.add(value, whole.fneg()).fabs();
        let is_far = fraction.fcompare(value.float_like(0.5), GREATER_OR_EQUAL);
        self.add(whole, is_far.select(value.float_like(1.0), value.like(0)).copy_sign(value.sign()))
    }

    /// The true reciprocal of a constant is as good an estimate as the chip's.
    fn reciprocal(&mut self, value: Term<'a>) -> Term<'a> {
        match value.is_const() {
            true => self.evaluate(&[value.float_like(1.0), value], |x| x[0].fdiv(x[1])),
            false => self.estimate(&RCP, value),
        }
    }

    fn rough_quotient(&mut self, numerator: Term<'a>, denominator: Term<'a>) -> Term<'a> {
        let one = numerator.float_like(1.0);
        match numerator {
            _ if numerator == one => self.reciprocal(denominator),
            _ if numerator == one.fneg() => self.reciprocal(denominator.fneg()),
            _ => {
                let reciprocal = self.reciprocal(denominator);
                self.multiply(numerator, reciprocal)
            }
        }
    }

    fn over_root(&mut self, numerator: Term<'a>, denominator: Term<'a>) -> Term<'a> {
        let root = Some(denominator).filter(|it| it.op() == Op::PickNan && it.arg(0).op() == Op::Float(FloatOp::Sqrt));
        match root.filter(|_| numerator == numerator.float_like(1.0)) {
            Some(root) => self.estimate(&RSQ, root.arg(0).arg(0)),
            None => self.rough_quotient(numerator, denominator),
        }
    }

    /// The instructions take an angle in turns, and before gfx9 only a small one.
    fn of_turns(&mut self, function: &Estimate, radians: Term<'a>) -> Term<'a> {
        let turns = self.multiply(radians, radians.float_like(std::f64::consts::TAU.recip()));
        let turns = if self.mode.generation < 9 { self.fraction(turns) } else { turns };
        self.estimate(function, turns)
    }

    /// AMD's macro for a correctly rounded quotient. The operands are scaled so that no step overflows or underflows, and
    /// Newton's method refines first the reciprocal and then the quotient.
    fn quotient(&mut self, numerator: Term<'a>, denominator: Term<'a>) -> Term<'a> {
        let [below, _] = self.division_scale(&[denominator, denominator, numerator]);
        let [above, is_scaled] = self.division_scale(&[numerator, denominator, numerator]);
        // gfx6 gets that flag wrong for binary64, and llc's other way to it is not followed.
        let is_usable = self.mode.generation > 6 || self.bits < 64;
        let is_scaled =
            if is_usable { is_scaled } else { self.unknown("whether a quotient is scaled", 1, &[above, below]) };
        let (reciprocal, mut exact) = (self.estimate(&RCP, below), self.with(Flushing::NONE));
        let step = |x: &[Term<'a>]| if x.len() == 2 { exact.multiply(x[0], x[1]) } else { exact.fma(x) };
        let [remainder, reciprocal, quotient] = refine([above, below, reciprocal], step);
        let rounded = self.unknown("amdgcn.div.fmas", self.bits, &[remainder, reciprocal, quotient, is_scaled]);
        self.unknown("amdgcn.div.fixup", self.bits, &[rounded, denominator, numerator])
    }
}

/// The operands of the last fused multiply-add of a division. `step` gives a product, with its addend if there is one.
fn refine<'a>(
    [numerator, denominator, mut reciprocal]: [Term<'a>; 3],
    mut step: impl FnMut(&[Term<'a>]) -> Term<'a>,
) -> [Term<'a>; 3] {
    let (negated, one) = (denominator.fneg(), numerator.float_like(1.0));
    for _ in 0..numerator.width() / 32 {
        let error = step(&[negated, reciprocal, one]);
        reciprocal = step(&[error, reciprocal, reciprocal]);
    }
    let mut quotient = step(&[numerator, reciprocal]);
    let mut remainder = step(&[negated, quotient, numerator]);
    if numerator.width() == 32 {
        quotient = step(&[remainder, reciprocal, quotient]);
        remainder = step(&[negated, quotient, numerator]);
    }
    [remainder, reciprocal, quotient]
}

#[cfg(test)]
mod tests {
    use mirtv_term::Terms;

    use super::*;

    /// The manuals allow `V_RCP_F32` one unit in the last place, and `V_RCP_F64` 2^29. Scaling is left out.
    #[test]
    fn the_macro_rounds_correctly_from_any_estimate_within_its_bound() {
        let terms = Terms::default();
        let mut state = 1u64;
        for (bits, fraction, error) in [(32, 23, 1i64), (64, 52, 1 << 29)] {
            for _ in 0..4000 {
                let [a, b] = [0; 2].map(|_| {
                    state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
                    terms.zero(bits).float_like(1.0) | terms.int(bits, state >> (64 - fraction))
                });
                for off in [-error, 0, error] {
                    let estimate = a.float_like(1.0).fdiv(b).plus(off);
                    let [x, y, z] = refine([a, b, estimate], |x| match *x {
                        [x, y, z] => x.fma(y, z),
                        _ => x[0].fmul(x[1]),
                    });
                    assert_eq!(x.fma(y, z), a.fdiv(b), "{a:?} / {b:?}");
                }
            }
        }
    }
}
