//! Reducing a vector to one value.

use crate::edit::{Builder, Extension, Value};
use crate::legalize::Action;
use crate::legalize::action::Kind::{Fewer, Lower, Widen};
use crate::legalize::rule::{Family, Op, rule, samples};
use crate::types::{S32, v};

const INTEGER: &str = "G_VECREDUCE_ADD G_VECREDUCE_MUL G_VECREDUCE_AND G_VECREDUCE_OR G_VECREDUCE_XOR G_VECREDUCE_SMIN
    G_VECREDUCE_SMAX G_VECREDUCE_UMIN G_VECREDUCE_UMAX";
const FLOAT: &str =
    "G_VECREDUCE_FADD G_VECREDUCE_FMUL G_VECREDUCE_FMIN G_VECREDUCE_FMAX G_VECREDUCE_FMINIMUM G_VECREDUCE_FMAXIMUM";
const SEQUENTIAL: &str = "G_VECREDUCE_SEQ_FADD G_VECREDUCE_SEQ_FMUL";

const REDUCE: &str = "%r:_($0) = OP %a:_($1)";

pub(super) const FAMILY: Family = Family {
    rules: &[
        rule("fewer-reduction", Fewer, INTEGER, in_halves),
        rule("widen-reduction", Widen, INTEGER, widen_result),
        rule("lower-integer-reduction", Lower, INTEGER, in_order),
        rule("lower-sequential-reduction", Lower, SEQUENTIAL, in_order),
        rule("lower-float-reduction", Lower, FLOAT, in_pairs),
    ],
    samples: &[
        samples(INTEGER, REDUCE, &["s8;<4 x s8>"]).forcing(Action::Fewer(1, v(2, 8))),
        samples("G_VECREDUCE_ADD G_VECREDUCE_SMIN", REDUCE, &["s8;<8 x s8>"]).forcing(Action::Widen(0, S32)),
        samples(INTEGER, REDUCE, &["s1;<4 x s1>|s8;<3 x s8>|s32;<4 x s16>|s64;<2 x s64>"]).forcing(Action::Lower),
        samples(FLOAT, REDUCE, &["s16;<3 x s16>|s32;<4 x s32>|s64;<2 x s64>"]).forcing(Action::Lower),
        samples(SEQUENTIAL, "%r:_($0) = OP %s:_($0), %a:_($1)", &["s32;<3 x s32>|s64;<2 x s64>"])
            .forcing(Action::Lower),
    ],
};

/// The operation that a reduction repeats.
fn combine(b: &mut Builder, op: &Op, x: Value, y: Value) -> Value {
    let name = op.opcode.rsplit('_').next().unwrap_or_default();
    let suffix = if ["FMIN", "FMAX"].contains(&name) { "NUM" } else { "" };
    b.op(&format!("G_{name}{suffix}"), x.ty, [x, y])
}

/// The two halves are combined lane by lane, and then reduced.
fn in_halves(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, vector] = op.registers().filter(|[_, vector]| vector.ty.lanes() > 2)?;
    let halves = b.split_lanes(vector, Some(vector.ty.lanes()).filter(|lanes| lanes.is_multiple_of(2))? / 2);
    let combined = combine(b, op, halves[0], halves[1]);
    let reduced = b.op(op.opcode, result.ty, [combined]);
    b.define(result, reduced)
}

/// Bits of a result that lie above those of a lane are unspecified.
fn widen_result(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, vector] = op.registers()?;
    let reduced = b.op(op.opcode, op.wanted(0)?, [vector]);
    b.define_resized(result, reduced, Extension::Any)
}

/// From the first lane to the last, after the starting value if there is one.
fn in_order(b: &mut Builder, op: &Op) -> Option<()> {
    let (result, lanes) = (op.value(0)?, op.inputs().into_iter().flat_map(|input| b.lanes(input)).collect::<Vec<_>>());
    let reduced = lanes.into_iter().reduce(|all, lane| combine(b, op, all, lane))?;
    let reduced = b.resize(reduced, result.bits(), Extension::Any);
    b.define(result, reduced)
}

/// Neighbours first, and then their results, which keeps the chain of slow operations short.
fn in_pairs(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, vector] = op.registers()?;
    let mut lanes = b.lanes(vector);
    while lanes.len() > 1 {
        lanes = lanes.chunks(2).map(|pair| pair.get(1).map_or(pair[0], |&y| combine(b, op, pair[0], y))).collect();
    }
    b.define(result, *lanes.first()?)
}
