//! Folding merges, unmerges, extensions and truncations against what defines their operands.

use mirtv_ir::{Instruction, Operand, Type};

use super::action::Kind::{Fold, Prepare};
use super::rule::{Family, Op, rule, samples};
use super::targets::neon::fills_registers;
use crate::edit::{Builder, Extension, Value};
use crate::target::Architecture::{AArch64, Arm};
use crate::types::{Shape, s};

const MERGES: &str = "G_MERGE_VALUES G_BUILD_VECTOR G_CONCAT_VECTORS";
const EXTENSIONS: &str = "G_ANYEXT G_ZEXT G_SEXT";
const CASTS: &str = "G_ANYEXT G_ZEXT G_SEXT G_TRUNC";

pub(super) const FAMILIES: &[Family] = &[Family {
    rules: &[
        rule("freeze-undef", Prepare, "G_IMPLICIT_DEF", freeze_undef),
        rule("drop-hint", Prepare, "G_ASSERT_ZEXT G_ASSERT_SEXT G_ASSERT_ALIGN G_CONSTANT_FOLD_BARRIER", drop_hint),
        rule("fold-cast-of-constant", Fold, CASTS, cast_of_constant),
        rule("fold-extension-of-truncation", Fold, EXTENSIONS, extension_of_truncation),
        rule("fold-cast-of-extension", Fold, CASTS, cast_of_extension),
        rule("fold-truncation-of-truncation", Fold, "G_TRUNC", truncation_of_truncation),
        rule("fold-truncation-of-merge", Fold, "G_TRUNC", truncation_of_merge),
        rule("fold-unmerge-of-merge", Fold, "G_UNMERGE_VALUES", unmerge_of_merge),
        rule("fold-unmerge-of-truncation", Fold, "G_UNMERGE_VALUES", unmerge_of_truncation),
        rule("fold-merge-of-unmerge", Fold, MERGES, merge_of_unmerge),
        rule("fold-freeze", Fold, "G_FREEZE", freeze_of_defined),
    ],
    samples: &[
        samples("G_IMPLICIT_DEF", "%r:_($0) = OP", &["s1|s24|s32|s128|p0|<3 x s8>|<4 x s32>"]),
        samples("G_ASSERT_ZEXT G_ASSERT_SEXT", "%r:_(s32) = OP %a:_(s32), $0", &["1|8"]),
        samples("G_ASSERT_ALIGN", "%r:_(p0) = OP %a:_(p0), 16", &[]),
        samples(
            EXTENSIONS,
            "%c:_($0) = G_CONSTANT $1\n%r:_($2) = OP %c",
            &["s1;i1 true|s8;i8 -3|s24;i24 5", "s32|s65"],
        ),
        samples(EXTENSIONS, "%t:_($1) = G_TRUNC %a:_($0)\n%r:_($2) = OP %t", &["s32|s64", "s1|s7|s16", "s24|s32|s64"]),
        samples(
            CASTS,
            "%c:_(s32) = G_ICMP intpred(ult), %a:_(s32), %b:_(s32)\n%t:_(s1) = G_TRUNC %c\n%r:_(s32) = G_ZEXT %t",
            &[],
        ),
        samples(
            EXTENSIONS,
            "%e:_(s32) = OP %a:_(s16)\n%r:_($1) = $0 %e",
            &["G_TRUNC;s8|G_TRUNC;s16|G_TRUNC;s24|G_ZEXT;s64|G_SEXT;s64|G_ANYEXT;s64"],
        ),
        samples(
            EXTENSIONS,
            "%c:_(s8) = G_CONSTANT i8 -3\n%v:_(<2 x s8>) = G_BUILD_VECTOR %c, %c\n%r:_(<2 x s32>) = OP %v",
            &[],
        ),
        samples(
            "G_SEXT G_ANYEXT",
            "%c:_(<4 x s1>) = G_ICMP intpred(ult), %a:_(<4 x s32>), %b:_(<4 x s32>)
            %d:_(<4 x s1>) = G_ICMP intpred(eq), %e:_(<4 x s16>), %f:_(<4 x s16>)
            %m:_(<4 x s1>) = G_OR %c, %d\n%r:_(<4 x s32>) = OP %m",
            &[],
        )
        .on(&[AArch64]),
        samples("G_TRUNC", "%t:_(s32) = OP %a:_(s64)\n%r:_(s8) = OP %t", &[]),
        samples(
            "G_TRUNC",
            "%m:_(s96) = G_MERGE_VALUES %a:_(s32), %b:_(s32), %c:_(s32)\n%r:_($0) = OP %m",
            &["s8|s32|s48|s64"],
        ),
        samples(
            "G_UNMERGE_VALUES",
            "%m:_(s96) = G_MERGE_VALUES $0\n$1 = OP %m",
            &[
                "%a:_(s32), %b:_(s32), %c:_(s32)|%a:_(s48), %b:_(s48)",
                "%r:_(s48), %q:_(s48)|%r:_(s32), %q:_(s32), %p:_(s32)",
            ],
        ),
        samples("G_UNMERGE_VALUES", "%t:_(s64) = G_TRUNC %a:_($0)\n%r:_(s32), %q:_(s32) = OP %t", &["s96|s80"]),
        samples("G_UNMERGE_VALUES", "%t:_(<2 x s8>) = G_TRUNC %a:_(<2 x s32>)\n%r:_(s8), %q:_(s8) = OP %t", &[]),
        samples("G_MERGE_VALUES", "%l:_(s32), %h:_(s32) = G_UNMERGE_VALUES %a:_(s64)\n%r:_(s64) = OP %l, %h", &[]),
        samples("G_FREEZE", "%f:_(s32) = OP %a:_(s32)\n%r:_(s32) = OP %f", &[]),
    ],
}];

/// Whether an instruction is one that its users may yet fold away.
pub(super) fn may_wait(instruction: &Instruction) -> bool {
    MERGES.split(' ').chain(["G_TRUNC", "G_UNMERGE_VALUES"]).any(|opcode| instruction.opcode == opcode)
}

/// Two uses of undef need not agree, so a rule could not use such an operand twice. From here on there is none.
fn freeze_undef(b: &mut Builder, op: &Op) -> Option<()> {
    let result = op.value(0)?;
    let any = b.any(result.ty);
    b.define(result, any)
}

fn drop_hint(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x] = op.registers()?;
    b.define(result, x)
}

fn cast_of_constant(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x] = op.registers()?;
    // A truncated constant is how one of an illegal type is handed on.
    (op.opcode != "G_TRUNC" || result.bits().is_multiple_of(32)).then_some(())?;
    let bits = if op.opcode == "G_TRUNC" { b.constant_of(x)? } else { b.uniform_constant(x)? };
    let is_negative = op.opcode != "G_ZEXT" && bits.bit(u64::from(x.ty.lane_bits()) - 1);
    let constant = b.constant(
        result.ty,
        num_bigint::BigInt::from(bits) - (num_bigint::BigInt::from(u8::from(is_negative)) << x.ty.lane_bits()),
    );
    b.define(result, constant)
}

/// Whether a scalar is visibly zero from bit `bits` up.
fn fits(b: &mut Builder, x: Value, bits: u32) -> bool {
    match b.computed_by(x, "G_ICMP G_FCMP G_AND").filter(|_| !x.ty.is_vector()) {
        Some(("G_AND", inputs)) => {
            inputs.last().and_then(|&mask| b.constant_of(mask)).is_some_and(|mask| mask.bits() <= bits.into())
        }
        found => found.is_some(),
    }
}

/// Whether each lane of a vector is visibly all zeros or all ones, looking through at most `depth` instructions.
fn is_mask(b: &mut Builder, x: Value, depth: u32) -> bool {
    let opcodes = "G_ICMP G_FCMP G_TRUNC G_SEXT G_AND G_OR G_XOR G_CONCAT_VECTORS";
    match b.computed_by(x, opcodes).filter(|_| b.truth_extension(x.ty) == Extension::Sign) {
        Some(("G_ICMP" | "G_FCMP", _)) => true,
        Some((_, inputs)) => depth > 0 && inputs.into_iter().all(|input| is_mask(b, input, depth - 1)),
        None => {
            x.ty.is_vector() && b.uniform_constant(x).is_some_and(|lane| lane.count_ones() == x.ty.lane_bits().into())
        }
    }
}

fn extension_of_truncation(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, narrow] = op.registers()?;
    let (&x, kept) = (b.computed_by(narrow, "G_TRUNC")?.1.first()?, narrow.ty.lane_bits());
    if x.ty.is_vector() && op.opcode != "G_ZEXT" && is_mask(b, x, 4) {
        return b.define_resized(result, x, Extension::Sign);
    }
    let is_clear = op.opcode == "G_ZEXT" && fits(b, x, kept);
    let wide = b.resize(x, result.ty.lane_bits(), if is_clear { Extension::Zero } else { Extension::Any });
    let extended = match op.opcode {
        "G_ZEXT" if !is_clear => {
            let mask = b.low_mask(result.ty, kept);
            b.and(wide, mask)
        }
        "G_SEXT" => b.op("G_SEXT_INREG", result.ty, [wide.into(), Operand::Imm(kept.into())]),
        _ => wide,
    };
    b.define(result, extended)
}

fn cast_of_extension(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, middle] = op.registers()?;
    let (inner, inputs) = b.computed_by(middle, EXTENSIONS)?;
    let (inner, &x) = (Extension::of(inner)?, inputs.first()?);
    let agrees = match (inner, op.opcode) {
        _ if result.bits() <= x.bits() => true,
        (Extension::Any, "G_ANYEXT" | "G_TRUNC") => b.is_only_use(middle),
        (Extension::Any, _) | (Extension::Sign, "G_ZEXT") => false,
        _ => true,
    };
    // A truncated extension is how one to an illegal type is handed on, so the fold must not make one that is widened.
    let (bits, widest) = (result.ty.lane_bits(), if b.target.architecture == Arm { 32 } else { 64 });
    (op.opcode != "G_TRUNC" || result.bits() <= x.bits() || bits == 32 || bits.is_multiple_of(widest)).then_some(())?;
    // Extending in steps is how a table gets from one legal type to another.
    (agrees && (op.opcode == "G_TRUNC" || !x.ty.is_vector() && !middle.bits().is_multiple_of(32))).then_some(())?;
    let resized = b.resize(x, result.ty.lane_bits(), inner);
    b.define(result, resized)
}

fn truncation_of_truncation(b: &mut Builder, op: &Op) -> Option<()> {
    // Truncating in steps is how a table gets from one legal vector to another.
    let [result, middle] = op.registers().filter(|[_, middle]| !fills_registers(middle.ty))?;
    let &x = b.computed_by(middle, "G_TRUNC")?.1.first()?;
    let low = b.op("G_TRUNC", result.ty, [x]);
    b.define(result, low)
}

fn truncation_of_merge(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, whole] = op.registers()?;
    let (_, parts) = b.computed_by(whole, "G_MERGE_VALUES").filter(|_| !whole.ty.has_pointers())?;
    let size = parts.first().filter(|part| !part.ty.has_pointers())?.bits();
    let needed = parts.get(..result.bits().div_ceil(size) as usize).filter(|needed| needed.len() < parts.len())?;
    let low = b.merge(s(size * needed.len() as u32), needed);
    let low = b.resize(low, result.bits(), Extension::Any);
    b.define(result, low)
}

pub(super) fn gcd(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// The largest piece that both types are made of.
fn common_piece(whole: Type, a: Type, b: Type) -> Option<Type> {
    match whole.is_vector() {
        _ if a == b => Some(a),
        true => (a.element() == whole.element() && b.element() == a.element())
            .then(|| a.with_lanes(gcd(a.lanes(), b.lanes()))),
        false => [a, b].iter().all(|ty| *ty == s(ty.bits())).then(|| s(gcd(a.bits(), b.bits()))),
    }
}

fn unmerge_of_merge(b: &mut Builder, op: &Op) -> Option<()> {
    let (results, &whole) = (op.results(), op.inputs().first()?);
    let (_, parts) = b.computed_by(whole, MERGES)?;
    let wanted = results.first()?.ty;
    let piece = common_piece(whole.ty, wanted, parts.first()?.ty)?;
    // Pieces of an odd size would only be widened again.
    (whole.ty.is_vector() || [wanted, parts[0].ty].contains(&piece) || piece.bits().is_multiple_of(16)).then_some(())?;
    let pieces: Vec<_> = parts.into_iter().flat_map(|part| b.unmerge(part, piece)).collect();
    let groups = pieces.chunks((wanted.bits() / piece.bits()) as usize);
    (groups.len() == results.len()).then_some(())?;
    results.into_iter().zip(groups).try_for_each(|(result, group)| {
        let joined = b.merge(wanted, group);
        b.define(result, joined)
    })
}

fn unmerge_of_truncation(b: &mut Builder, op: &Op) -> Option<()> {
    let (results, &narrow) = (op.results(), op.inputs().first()?);
    let (&x, wanted) = (b.computed_by(narrow, "G_TRUNC")?.1.first()?, results.first()?.ty);
    let parts = match narrow.ty.is_vector() {
        true if wanted.element() == narrow.ty.element() => b.unmerge(x, x.ty.with_lanes(wanted.lanes())),
        false if wanted == s(wanted.bits()) && x.bits().is_multiple_of(wanted.bits()) => b.unmerge(x, wanted),
        false if wanted == s(wanted.bits()) => {
            (0..results.len() as u32).map(|place| b.shift_by("G_LSHR", x, place * wanted.bits())).collect()
        }
        _ => return None,
    };
    results.into_iter().zip(parts).try_for_each(|(result, part)| {
        let low = b.resize(part, wanted.lane_bits(), Extension::Any);
        b.define(result, low)
    })
}

fn merge_of_unmerge(b: &mut Builder, op: &Op) -> Option<()> {
    let (result, parts) = (op.value(0)?, op.inputs());
    let (unmerge, _) = b.definition(*parts.first()?).filter(|found| found.0.opcode == "G_UNMERGE_VALUES")?;
    let in_order = parts.into_iter().enumerate().all(|(place, part)| b.definition(part) == Some((unmerge, place)));
    let whole = b.value(unmerge.operands.last()?).filter(|_| in_order)?;
    b.define(result, whole)
}

fn freeze_of_defined(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x] = op.registers()?;
    b.computed_by(x, "G_FREEZE G_CONSTANT G_FCONSTANT")?;
    b.define(result, x)
}
