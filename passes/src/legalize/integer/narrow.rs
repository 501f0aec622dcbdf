//! Splitting the operations whose parts need little or nothing from each other.

use mirtv_ir::{Operand, Predicate};

use super::parts::extension_for;
use crate::edit::Extension::{Any, Sign};
use crate::edit::{Builder, Extension, Value};
use crate::legalize::Action;
use crate::legalize::action::Kind::Narrow;
use crate::legalize::rule::{Family, Op, rule, samples};
use crate::types::S32;

const EXTENSIONS: &str = "G_ANYEXT G_ZEXT G_SEXT";
const IN_WORDS: Action = Action::Narrow(0, S32);

pub(super) const FAMILY: Family = Family {
    rules: &[
        rule("narrow-undef", Narrow, "G_IMPLICIT_DEF", undef),
        rule("narrow-constant", Narrow, "G_CONSTANT", constant),
        rule("narrow-bitwise", Narrow, "G_AND G_OR G_XOR G_FREEZE", |b, op| part_by_part(b, op, 0)),
        rule("narrow-select", Narrow, "G_SELECT", |b, op| part_by_part(b, op, 1)),
        rule("narrow-phi", Narrow, "G_PHI", phi),
        rule("narrow-extension", Narrow, EXTENSIONS, extension),
        rule("narrow-truncation", Narrow, "G_TRUNC", truncation),
        rule("narrow-sign-extension-in-register", Narrow, "G_SEXT_INREG", sign_extension_in_register),
        rule("narrow-compare", Narrow, "G_ICMP", compare),
    ],
    samples: &[
        samples("G_IMPLICIT_DEF", "%r:_($0) = OP", &["s40|s88"]).forcing(IN_WORDS),
        samples("G_CONSTANT", "%r:_($0) = OP i$1 -81985529216486895", &["s88;88|p0;64"]).forcing(IN_WORDS),
        samples("G_AND G_OR G_XOR", "%r:_($0) = OP %a:_($0), %b:_($0)", &["s33|s88"]).forcing(IN_WORDS),
        samples("G_SELECT", "%r:_($0) = OP %c:_(s1), %a:_($0), %b:_($0)", &["s88|p0"]).forcing(IN_WORDS),
        samples(EXTENSIONS, "%r:_($1) = OP %a:_($0)", &["s1|s8|s32", "s48|s64|s128|s192"]),
        samples(EXTENSIONS, "%r:_($1) = OP %a:_($0)", &["s1;s8|s8;s16|s64;s128|s65;s192|s128;s192"]),
        samples(EXTENSIONS, "%r:_(s104) = OP %a:_($0)", &["s8|s40|s64|s100"]).forcing(IN_WORDS),
        samples("G_TRUNC", "%r:_($1) = OP %a:_($0)", &["s64|s88|s128|s192", "s1|s32|s48"]),
        samples(
            "G_SEXT_INREG",
            "%r:_($0) = OP %a:_($0), $1",
            &["s8;1|s24;9|s32;8|s64;8|s64;32|s64;40|s128;64|s192;65"],
        ),
        samples("G_SEXT_INREG", "%r:_(s88) = OP %a:_(s88), $0", &["1|64|70"]).forcing(IN_WORDS),
        samples("G_ICMP", "%r:_(s1) = OP intpred($0), %a:_($1), %b:_($1)", &["eq|ule|sgt", "s33|s88|p0"])
            .forcing(Action::Narrow(2, S32)),
    ],
};

fn undef(b: &mut Builder, op: &Op) -> Option<()> {
    let (result, part) = (op.value(0)?, op.part_type(0)?);
    let any = b.any(part);
    b.define_from_parts(result, &vec![any; result.bits().div_ceil(part.bits()) as usize])
}

fn constant(b: &mut Builder, op: &Op) -> Option<()> {
    let (result, part) = (op.value(0)?, op.part_type(0)?);
    let Operand::Int { value, .. } = op.instruction.operands.get(1)? else { return None };
    let starts = (0..result.bits()).step_by(part.bits() as usize);
    let parts: Vec<_> = starts.map(|start| b.constant(part, value >> start)).collect();
    b.define_from_parts(result, &parts)
}

/// The same operation on each part. The first `shared` inputs go to all of them whole.
fn part_by_part(b: &mut Builder, op: &Op, shared: usize) -> Option<()> {
    let (result, part, inputs) = (op.value(0)?, op.part_type(0)?, op.inputs());
    let (shared, own) = inputs.split_at_checked(shared).filter(|found| found.1.iter().all(|x| x.ty == result.ty))?;
    let split: Vec<_> = own.iter().map(|&x| b.split_scalar(x, part, Any)).collect();
    let parts: Vec<_> = (0..split.first()?.len())
        .map(|place| b.op(op.opcode, part, shared.iter().copied().chain(split.iter().map(|parts| parts[place]))))
        .collect();
    b.define_from_parts(result, &parts)
}

/// A phi for each of the values that `convert` makes of an input, in the block that the input comes from.
pub(super) fn phis(
    b: &mut Builder,
    op: &Op,
    convert: impl Fn(&mut Builder, Value) -> Vec<Value>,
) -> Option<Vec<Value>> {
    let (ty, mut edges) = (op.value(0)?.ty, Vec::new());
    for pair in op.instruction.operands[1..].chunks(2) {
        let [x, Operand::Block(from)] = pair else { return None };
        let x = b.value(x).filter(|x| x.ty == ty)?;
        edges.push((b.on_edge(*from, |b| convert(b, x)), *from));
    }
    let inputs =
        |place: usize| edges.iter().flat_map(move |(values, from)| [values[place].into(), Operand::Block(*from)]);
    Some(edges.first()?.0.iter().enumerate().map(|(place, first)| b.op("G_PHI", first.ty, inputs(place))).collect())
}

fn phi(b: &mut Builder, op: &Op) -> Option<()> {
    let part = op.part_type(0)?;
    let parts = phis(b, op, |b, x| b.split_scalar(x, part, Any))?;
    b.define_from_parts(op.value(0)?, &parts)
}

/// Defines `result` as `parts`, and above them what `extension` gives.
fn define_extended(b: &mut Builder, result: Value, mut parts: Vec<Value>, extension: Extension) -> Option<()> {
    let top = *parts.last()?;
    let count = result.bits().div_ceil(top.bits()) as usize;
    if count > parts.len() {
        parts.resize(count, b.filler(top, extension));
    }
    b.define_from_parts(result, &parts)
}

/// An extension that only fills up the last part is how any value is split, and is left for the folds.
fn extension(b: &mut Builder, op: &Op) -> Option<()> {
    let ([result, x], part, extension) = (op.registers()?, op.part_type(0)?, Extension::of(op.opcode)?);
    (x.bits().next_multiple_of(part.bits()) != result.bits()).then_some(())?;
    let parts = b.split_scalar(x, part, extension);
    define_extended(b, result, parts, extension)
}

/// Likewise, one that drops no whole part is how any value is joined.
fn truncation(b: &mut Builder, op: &Op) -> Option<()> {
    let ([result, x], part) = (op.registers()?, op.part_type(1)?);
    (result.bits().next_multiple_of(part.bits()) < x.bits()).then_some(())?;
    let parts = b.split_scalar(x, part, Any);
    b.define_from_parts(result, &parts)
}

fn sign_extension_in_register(b: &mut Builder, op: &Op) -> Option<()> {
    let ([result, x], part, kept) = (op.registers()?, op.part_type(0)?, u32::try_from(op.imm(2)?).ok()?);
    let mut parts = b.split_scalar(x, part, Any);
    parts.truncate(kept.div_ceil(part.bits()) as usize);
    if let (Some(top), own @ 1..) = (parts.last_mut(), kept % part.bits()) {
        *top = b.op("G_SEXT_INREG", part, [(*top).into(), Operand::Imm(own.into())]);
    }
    define_extended(b, result, parts, Sign)
}

fn unsigned(predicate: Predicate) -> Predicate {
    match predicate {
        Predicate::Slt => Predicate::Ult,
        Predicate::Sle => Predicate::Ule,
        Predicate::Sgt => Predicate::Ugt,
        Predicate::Sge => Predicate::Uge,
        other => other,
    }
}

/// The highest parts that differ decide, and only the top one has a sign.
fn compare(b: &mut Builder, op: &Op) -> Option<()> {
    let ([result, x, y], part, predicate) = (op.registers()?, op.part_type(2)?, op.predicate()?);
    let [xs, ys] = [x, y].map(|whole| b.split_scalar(whole, part, extension_for(predicate)));
    let (count, pairs) = (xs.len(), xs.into_iter().zip(ys));
    if matches!(predicate, Predicate::Eq | Predicate::Ne) {
        let differences: Vec<_> = pairs.map(|(x, y)| b.xor(x, y)).collect();
        let any = differences.into_iter().reduce(|x, y| b.or(x, y))?;
        let holds = b.compare_imm(predicate, any, 0);
        return b.define_truth(result, holds);
    }
    let mut holds = None;
    for (place, (x, y)) in pairs.enumerate() {
        let here = b.compare(if place + 1 == count { predicate } else { unsigned(predicate) }, x, y);
        holds = Some(holds.map_or(here, |below| {
            let is_tied = b.compare(Predicate::Eq, x, y);
            b.select(is_tied, below, here)
        }));
    }
    b.define_truth(result, holds?)
}
