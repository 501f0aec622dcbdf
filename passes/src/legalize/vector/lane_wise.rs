//! Operations that treat each lane alone, and so can be done on fewer lanes at a time, or on more.

use mirtv_ir::Operand;

use super::lanes::piece_lengths;
use crate::edit::{Builder, Extension, Value, is_phi};
use crate::legalize::Action;
use crate::legalize::action::Kind::{Fewer, Lower, More};
use crate::legalize::rule::{Family, Op, rule, samples};
use crate::target::Architecture::{AArch64, Amdgpu};
use crate::types::{S32, Shape, s, v};

/// No operand makes these undefined, so they can be given any lanes to pad with.
macro_rules! harmless {
    () => {
        "G_IMPLICIT_DEF G_FREEZE G_PHI G_SELECT G_ICMP G_FCMP G_SCMP G_UCMP G_ADD G_SUB G_MUL G_UMULH G_SMULH G_AND G_OR
        G_XOR G_SHL G_LSHR G_ASHR G_ROTL G_ROTR G_FSHL G_FSHR G_SMIN G_SMAX G_UMIN G_UMAX G_ABS G_ABDS G_ABDU G_UADDO
        G_USUBO G_SADDO G_SSUBO G_UADDE G_USUBE G_SADDE G_SSUBE G_UMULO G_SMULO G_UADDSAT G_USUBSAT G_SADDSAT G_SSUBSAT
        G_USHLSAT G_SSHLSAT G_CTLZ G_CTTZ G_CTLZ_ZERO_UNDEF G_CTTZ_ZERO_UNDEF G_CTPOP G_BSWAP G_BITREVERSE G_SEXT_INREG
        G_UBFX G_SBFX G_ANYEXT G_ZEXT G_SEXT G_TRUNC G_TRUNC_SSAT_S G_TRUNC_SSAT_U G_TRUNC_USAT_U G_INTTOPTR G_PTRTOINT
        G_PTR_ADD G_PTRMASK G_ADDRSPACE_CAST G_FADD G_FSUB G_FMUL G_FDIV G_FREM G_FMA G_FMAD G_FSQRT G_FNEG G_FABS
        G_FCOPYSIGN G_FCANONICALIZE G_FMINNUM G_FMAXNUM G_FMINNUM_IEEE G_FMAXNUM_IEEE G_FMINIMUM G_FMAXIMUM
        G_FMINIMUMNUM G_FMAXIMUMNUM G_FCEIL G_FFLOOR G_FRINT G_FNEARBYINT G_INTRINSIC_TRUNC G_INTRINSIC_ROUND
        G_INTRINSIC_ROUNDEVEN G_INTRINSIC_LRINT G_INTRINSIC_LLRINT G_LROUND G_LLROUND G_INTRINSIC_FPTRUNC_ROUND G_FPEXT
        G_FPTRUNC G_FPTOSI G_FPTOUI G_FPTOSI_SAT G_FPTOUI_SAT G_SITOFP G_UITOFP G_IS_FPCLASS G_FLDEXP G_FFREXP G_FMODF
        G_FSIN G_FCOS G_FSINCOS G_FTAN G_FASIN G_FACOS G_FATAN G_FATAN2 G_FSINH G_FCOSH G_FTANH G_FPOW G_FPOWI G_FEXP
        G_FEXP2 G_FEXP10 G_FLOG G_FLOG2 G_FLOG10"
    };
}

const LANE_WISE: &str = concat!(harmless!(), " G_SDIV G_UDIV G_SREM G_UREM G_SDIVREM G_UDIVREM");
const WITH_TRUTHS: &str = "G_ICMP G_FCMP G_IS_FPCLASS G_SELECT G_UADDO G_USUBO G_SADDO G_SSUBO G_UMULO G_SMULO G_UADDE
    G_USUBE G_SADDE G_SSUBE";

const UNARY: &str = "%r:_($0) = OP %a:_($0)";
const BINARY: &str = "%r:_($0) = OP %a:_($0), %b:_($0)";
const CONVERSION: &str = "%r:_($0) = OP %a:_($1)";
const SELECT: &str = "%r:_($0) = OP %c:_($1), %a:_($0), %b:_($0)";
const PHI: &str = "bb.0:
    G_BRCOND %c:_(s1), %bb.2
    bb.1:
    bb.2:
    %r:_($0) = OP %a:_($0), %bb.0, %b:_($0), %bb.1";

const HALVES: Action = Action::Fewer(0, v(2, 16));
const PADDED: Action = Action::More(0, v(4, 16));
const SCALARS: Action = Action::Fewer(0, S32);

pub(super) const FAMILY: Family = Family {
    rules: &[
        rule("fewer-truth-bits", Fewer, WITH_TRUTHS, one_bit_truths),
        rule("fewer-lanes", Fewer, LANE_WISE, fewer_lanes),
        rule("more-lanes", More, harmless!(), more_lanes),
        rule("lower-vector-select", Lower, "G_SELECT", select_by_mask),
    ],
    samples: &[
        samples("G_ADD G_XOR G_SHL G_SMIN", BINARY, &["<3 x s8>|<3 x s32>|<8 x s32>|<6 x s32>"]),
        samples("G_FREEZE", UNARY, &["<3 x s8>|<2 x p0>|<6 x s32>"]),
        samples("G_PHI", PHI, &["<3 x s8>|<2 x s64>|<6 x s32>"]),
        samples("G_SELECT", SELECT, &["<3 x s16>;<3 x s1>|<2 x s32>;s1|<2 x p0>;<2 x s1>"]),
        samples("G_ICMP", "%r:_(<3 x s1>) = OP intpred($0), %a:_($1), %b:_($1)", &["eq|slt", "<3 x s8>|<3 x s32>"]),
        samples("G_ICMP", "%r:_($0) = OP intpred(ult), %a:_($0), %b:_($0)", &["<3 x s16>|<2 x s32>"]),
        samples("G_FCMP", "%r:_($0) = OP floatpred(oeq), %a:_($0), %b:_($0)", &["<2 x s32>"]),
        samples("G_SELECT", SELECT, &["<2 x s32>;<2 x s32>"]),
        samples("G_UADDE", "%r:_($0), %o:_($0) = OP %a:_($0), %b:_($0), %c:_($0)", &["<2 x s32>"]),
        samples("G_ZEXT G_SEXT G_ANYEXT", CONVERSION, &["<4 x s32>;<4 x s8>|<2 x s16>;<2 x s1>"]),
        samples("G_TRUNC", CONVERSION, &["<4 x s8>;<4 x s32>|<2 x s1>;<2 x s64>"]),
        samples("G_PTR_ADD", "%r:_(<2 x p0>) = OP %a:_(<2 x p0>), %b:_(<2 x s64>)", &[]).on(&[AArch64, Amdgpu]),
        samples(
            "G_SUB G_MUL G_UMULH G_AND G_OR G_LSHR G_ASHR G_ROTL G_UMAX G_SADDSAT G_USHLSAT G_SDIV G_UREM G_FADD G_FMUL
            G_FDIV G_FCOPYSIGN G_FMINNUM G_FMAXIMUM G_FPOW G_FLDEXP",
            BINARY,
            &["<3 x s16>|<4 x s16>"],
        )
        .forcing(HALVES),
        samples("G_ADD G_SHL", "%r:_(<3 x s16>) = $0 OP %a:_(<3 x s16>), %b:_(<3 x s16>)", &["nsw|nuw"])
            .forcing(HALVES),
        samples("G_FADD", "%r:_(<2 x s32>) = $0 OP %a:_(<2 x s32>), %b:_(<2 x s32>)", &["nnan ninf|nsz|contract afn"])
            .forcing(SCALARS),
        samples(
            "G_CTLZ G_CTTZ_ZERO_UNDEF G_CTPOP G_BSWAP G_BITREVERSE G_ABS G_FNEG G_FABS G_FSQRT G_FFLOOR G_FCANONICALIZE
            G_FSIN G_FPTOSI G_FPTOUI_SAT G_UITOFP",
            UNARY,
            &["<3 x s16>|<4 x s16>"],
        )
        .forcing(HALVES),
        samples("G_FMA G_FSHL", "%r:_($0) = OP %a:_($0), %b:_($0), %c:_($0)", &["<2 x s32>"]).forcing(SCALARS),
        samples("G_FPEXT", CONVERSION, &["<2 x s32>;<2 x s16>"]).forcing(SCALARS),
        samples("G_FPTRUNC", CONVERSION, &["<2 x s32>;<2 x s64>"]).forcing(SCALARS),
        samples("G_ADDRSPACE_CAST", CONVERSION, &["<2 x p0>;<2 x p1>"]).forcing(Action::Fewer(0, s(64))).on(&[Amdgpu]),
        samples("G_SEXT_INREG", "%r:_($0) = OP %a:_($0), 5", &["<3 x s16>"]).forcing(HALVES),
        samples("G_IS_FPCLASS", "%r:_(<3 x s1>) = OP %a:_(<3 x s16>), 612", &[]).forcing(HALVES),
        samples("G_FCMP", "%r:_(<3 x s1>) = OP floatpred(ult), %a:_($0), %b:_($0)", &["<3 x s16>"]).forcing(HALVES),
        samples("G_FFREXP", "%r:_($0), %e:_($0) = OP %a:_($0)", &["<2 x s32>"]).forcing(SCALARS),
        samples("G_UADDO G_SSUBO G_UMULO", "%r:_($0), %o:_(<3 x s1>) = OP %a:_($0), %b:_($0)", &["<3 x s16>"])
            .forcing(HALVES),
        samples("G_IMPLICIT_DEF", "%r:_($0) = OP", &["<3 x s16>|<4 x s16>"]).forcing(HALVES),
        samples("G_IMPLICIT_DEF", "%r:_($0) = OP", &["<2 x s16>|<3 x s16>"]).forcing(PADDED),
        samples("G_AND G_OR G_XOR G_SMIN G_SMAX G_UMIN G_UMAX G_ADD G_SHL G_FADD", BINARY, &["<2 x s16>|<3 x s16>"])
            .forcing(PADDED),
        samples("G_SELECT", SELECT, &["<3 x s16>", "s1|<3 x s1>"]).forcing(PADDED),
        samples("G_PHI", PHI, &["<2 x s16>|<3 x s16>"]).forcing(PADDED),
        samples("G_SELECT", SELECT, &["<3 x s16>;<3 x s1>|<4 x s32>;s1|<2 x s64>;<2 x s32>|<2 x p0>;<2 x s1>"])
            .forcing(Action::Lower),
    ],
};

/// The lanes that all of the vector operands have, and the number that is asked for.
fn lane_counts(op: &Op) -> Option<(u32, u32)> {
    let (index, ty) = op.action.change()?;
    let lanes = op.value(index)?.ty.lanes();
    let agree = op.results().iter().all(|result| result.ty.lanes() == lanes)
        && op.inputs().iter().all(|input| [1, lanes].contains(&input.ty.lanes()));
    (agree && lanes > 1).then_some((lanes, ty.lanes()))
}

/// Does the operation once for each of `lengths`, on the pieces that `reshape` makes of each vector input, and gives
/// the pieces of each result. Scalar inputs are shared.
fn in_pieces(
    b: &mut Builder,
    op: &Op,
    lengths: &[u32],
    reshape: impl Fn(&mut Builder, Value) -> Vec<Value>,
) -> Vec<Vec<Value>> {
    let mut pieces = vec![Vec::new(); op.values.len()];
    for (index, value) in op.values.iter().enumerate() {
        let Some(value) = value.filter(|value| value.ty.is_vector()) else { continue };
        pieces[index] = match op.instruction.operands.get(index + 1) {
            _ if index < op.instruction.defs => {
                lengths.iter().map(|&lanes| b.register(value.ty.with_lanes(lanes))).collect()
            }
            Some(&Operand::Block(from)) if is_phi(op.instruction) => b.on_edge(from, |b| reshape(b, value)),
            _ => reshape(b, value),
        };
    }
    for place in 0..lengths.len() {
        b.repeat(op, |index, whole| pieces[index].get(place).copied().unwrap_or(whole));
    }
    pieces
}

/// Except on AMDGPU, true is all ones in a lane but 1 in a scalar. So truth values are cut to a bit before a split
/// that leaves a scalar.
fn one_bit_truths(b: &mut Builder, op: &Op) -> Option<()> {
    lane_counts(op).filter(|&(lanes, count)| piece_lengths(lanes, count).any(|length| length == 1))?;
    let places: &[usize] = if ["G_ICMP", "G_FCMP", "G_IS_FPCLASS"].contains(&op.opcode) { &[0] } else { &[1, 4] };
    let mut bits = vec![None; op.values.len()];
    for &index in places {
        let truth = op.value(index).filter(|truth| truth.ty.is_vector() && truth.ty.lane_bits() > 1);
        let Some(truth) = truth else { continue };
        let is_result = index < op.instruction.defs;
        let bit = if is_result { b.register(truth.ty.with_lane_bits(1)) } else { b.resize(truth, 1, Extension::Any) };
        bits[index] = Some(bit);
    }
    bits.iter().flatten().next()?;
    b.repeat(op, |index, value| bits[index].unwrap_or(value));
    let extension = if b.target.architecture == Amdgpu { Extension::Zero } else { Extension::Sign };
    op.results().into_iter().zip(bits).filter_map(|(result, bit)| Some((result, bit?))).try_for_each(|(result, bit)| {
        let truth = b.resize(bit, result.ty.lane_bits(), extension);
        b.define(result, truth)
    })
}

/// op(x ++ y) = op(x) ++ op(y)
fn fewer_lanes(b: &mut Builder, op: &Op) -> Option<()> {
    let (lanes, count) = lane_counts(op).filter(|(lanes, count)| count < lanes)?;
    let lengths: Vec<_> = piece_lengths(lanes, count).collect();
    let mut pieces = in_pieces(b, op, &lengths, |b, vector| b.split_lanes(vector, count));
    // Folding hands the pieces on to other rules, which count on there being no undef.
    if op.opcode == "G_IMPLICIT_DEF" {
        pieces[0].iter_mut().for_each(|piece| *piece = b.freeze(*piece));
    }
    op.results().into_iter().zip(pieces).try_for_each(|(result, pieces)| b.define_lanes(result, &pieces))
}

/// op(x) is the first lanes of op(x ++ anything).
fn more_lanes(b: &mut Builder, op: &Op) -> Option<()> {
    let (lanes, count) = lane_counts(op).filter(|(lanes, count)| count > lanes)?;
    let padded = in_pieces(b, op, &[count], |b, vector| vec![b.with_lane_count(vector, count)]);
    op.results().into_iter().zip(padded).try_for_each(|(result, padded)| {
        let first = b.with_lane_count(*padded.first()?, lanes);
        b.define(result, first)
    })
}

/// c ? x : y = y ^ ((x ^ y) & mask). Both are frozen, since a mask does not keep poison out.
fn select_by_mask(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, condition, x, y] = op.registers::<4>().filter(|[result, ..]| result.ty.is_vector())?;
    let ty = result.ty.with_lane_bits(result.ty.lane_bits());
    let truth = b.resize(condition, 1, Extension::Any);
    let mask = b.resize(truth, ty.lane_bits(), Extension::Sign);
    let mask = b.merge(ty, &vec![mask; (ty.lanes() / mask.ty.lanes()) as usize]);
    let [x, y] = [x, y].map(|arm| {
        let bits = b.cast(arm, ty);
        b.freeze(bits)
    });
    let difference = b.xor(x, y);
    let change = b.and(difference, mask);
    let chosen = b.xor(y, change);
    let chosen = b.cast(chosen, result.ty);
    b.define(result, chosen)
}
