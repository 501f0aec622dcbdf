//! Instructions that double or halve their lanes.

use super::CONVERSION;
use super::integers::vectors;
use super::registers::{arrangement, imm};
use crate::edit::{Builder, Value};
use crate::legalize::Op;
use crate::select::Family;
use crate::types::Shape;

const EXTENSIONS: &str = "G_ANYEXT G_ZEXT G_SEXT";
const SATURATING: &str = "G_TRUNC_SSAT_S G_TRUNC_SSAT_U G_TRUNC_USAT_U";
const LONGER: &str = "<8 x s16>;<8 x s8>|<4 x s32>;<4 x s16>|<2 x s64>;<2 x s32>";
const FROM_WORDS: &str = "<4 x s16>;<4 x s8>|<2 x s32>;<2 x s16>";
const NARROW: &str = "%r:fpr($1) = OP %a:fpr($0)";

pub(super) const FAMILY: Family = Family {
    rules: &[
        ("select-vector-extension", EXTENSIONS, extend),
        ("select-long-arithmetic", "G_ADD G_SUB G_MUL", long),
        ("select-wide-arithmetic", "G_ADD G_SUB", wide),
        ("select-narrowing-shift", "G_TRUNC", shift_and_narrow),
        ("select-vector-truncation", "G_TRUNC", narrow),
        ("select-saturating-truncation", SATURATING, narrow),
    ],
    samples: &[
        (EXTENSIONS, CONVERSION, &[LONGER]),
        (EXTENSIONS, CONVERSION, &[FROM_WORDS]),
        ("G_TRUNC", NARROW, &[LONGER]),
        ("G_TRUNC", NARROW, &[FROM_WORDS]),
        (SATURATING, NARROW, &[LONGER]),
        (
            "G_ADD G_SUB G_MUL",
            "%x:fpr($0) = $2 %a:fpr($1)\n%y:fpr($0) = $2 %b:fpr($1)\n%r:fpr($0) = OP %x, %y",
            &[LONGER, "G_ZEXT|G_SEXT"],
        ),
        (
            "G_ADD G_SUB",
            "%x:fpr($0) = $2 %a:fpr($1)\n%b:fpr($0) = COPY %c:fpr($0)\n%r:fpr($0) = OP $3",
            &[LONGER, "G_ZEXT|G_SEXT", "%x, %b|%b, %x"],
        ),
        (
            "G_ADD G_SUB G_MUL",
            "%l:fpr(<8 x s8>), %h:fpr(<8 x s8>) = G_UNMERGE_VALUES %a:fpr(<16 x s8>)
            %k:fpr(<8 x s8>), %g:fpr(<8 x s8>) = G_UNMERGE_VALUES %b:fpr(<16 x s8>)
            %x:fpr(<8 x s16>) = G_ZEXT $0\n%y:fpr(<8 x s16>) = $1 %g\n%r:fpr(<8 x s16>) = OP %x, %y",
            &["%l|%h", "G_ZEXT|G_SEXT"],
        ),
        (
            "G_LSHR G_ASHR",
            "%c:gpr(s64) = G_CONSTANT i64 $0\n%n:fpr(<2 x s64>) = G_BUILD_VECTOR %c, %c
            %x:fpr(<2 x s64>) = OP %a:fpr(<2 x s64>), %n\n%r:fpr(<2 x s32>) = G_TRUNC %x",
            &["1|32|33"],
        ),
    ],
};

impl Builder<'_> {
    /// `S` or `U`, and the D register that a vector is the extension of.
    fn extended(&mut self, vector: Value) -> Option<(char, Value)> {
        let (opcode, mut inputs) = self.computed_by(vector, "G_SEXT G_ZEXT")?;
        Some((if opcode == "G_SEXT" { 'S' } else { 'U' }, inputs.pop().filter(|narrow| narrow.bits() == 64)?))
    }

    /// The narrow operands of a lengthening instruction: the Q registers that they are the upper halves of, if all are.
    fn narrow_operands<const N: usize>(&mut self, halves: [Value; N]) -> [Value; N] {
        let wholes = halves.map(|half| self.half_of(half).filter(|(whole, _)| whole.ty.element() == half.ty.element()));
        let are_upper = wholes.iter().all(|whole| whole.is_some_and(|(_, is_upper)| is_upper));
        std::array::from_fn(|at| match wholes[at] {
            Some((whole, _)) if are_upper => whole,
            Some((whole, false)) => self.low(whole, halves[at].ty),
            _ => halves[at],
        })
    }
}

/// A lengthening shift by nothing.
fn extend(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x] = vectors(op).filter(|[result, x]| result.bits() == 2 * x.bits())?;
    let (padded, sign) = (b.padded(x, 64), if op.opcode == "G_SEXT" { 'S' } else { 'U' });
    let ([x], ty) = (b.narrow_operands([padded]), result.ty.with_lanes(padded.ty.lanes()));
    let long = b.neon(&format!("{sign}SHLL{}_shift", arrangement(x.ty)), ty, [x.into(), imm(0)]);
    b.deliver_low(result, long)
}

/// Both operands are extended in the same way.
fn long(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x, y] = vectors(op)?;
    let ((sign, x), (other, y)) = (b.extended(x)?, b.extended(y)?);
    (sign == other).then_some(())?;
    let ([x, y], stem) = (b.narrow_operands([x, y]), op.opcode.strip_prefix("G_")?);
    let long = b.neon(&format!("{sign}{stem}L{}_{}", arrangement(x.ty), arrangement(result.ty)), result.ty, [x, y]);
    b.deliver(result, long)
}

/// One operand is extended.
fn wide(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x, y] = vectors(op)?;
    let (x, (sign, y)) = match b.extended(y) {
        Some(narrow) => (x, narrow),
        None => (y, b.extended(x).filter(|_| op.opcode == "G_ADD")?),
    };
    let ([y], stem) = (b.narrow_operands([y]), op.opcode.strip_prefix("G_")?);
    let wide = b.neon(&format!("{sign}{stem}W{}_{}", arrangement(y.ty), arrangement(result.ty)), result.ty, [x, y]);
    b.deliver(result, wide)
}

fn narrow(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x] = op.registers().filter(|[result, x]| result.ty.is_vector() && x.bits() == 2 * result.bits())?;
    let stem = match op.opcode {
        "G_TRUNC_SSAT_S" => "SQXTN",
        "G_TRUNC_SSAT_U" => "SQXTUN",
        "G_TRUNC_USAT_U" => "UQXTN",
        _ => "XTN",
    };
    let x = b.padded(x, 128);
    let ty = result.ty.with_lanes(x.ty.lanes());
    let narrow = b.neon(&format!("{stem}{}", arrangement(ty)), ty, [x]);
    b.deliver_low(result, narrow)
}

/// A right shift by no more than half a lane brings in nothing that the truncation keeps.
fn shift_and_narrow(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, shifted] = vectors(op).filter(|[_, shifted]| shifted.bits() == 128)?;
    let [x, amounts] = b.made_of(shifted, "G_LSHR G_ASHR")?;
    let amount = b.uniform_amount(amounts).filter(|&amount| amount <= result.ty.lane_bits())?;
    let narrow = b.neon(&format!("SHRN{}_shift", arrangement(result.ty)), result.ty, [x.into(), imm(amount)]);
    b.deliver(result, narrow)
}
