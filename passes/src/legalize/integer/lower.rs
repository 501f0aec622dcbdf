//! Operations that come to a comparison and a choice.

use super::parts::less;
use crate::edit::Builder;
use crate::edit::Extension::Zero;
use crate::legalize::Action;
use crate::legalize::action::Kind::Lower;
use crate::legalize::rule::{Family, Op, rule, samples};
use crate::types::Shape;

pub(super) const FAMILY: Family = Family {
    rules: &[
        rule("lower-extreme", Lower, "G_SMIN G_SMAX G_UMIN G_UMAX", extreme),
        rule("lower-absolute", Lower, "G_ABS", absolute),
        rule("lower-distance", Lower, "G_ABDS G_ABDU", distance),
        rule("lower-three-way-compare", Lower, "G_SCMP G_UCMP", three_way_compare),
    ],
    samples: &[
        samples("G_ABS", "%r:_($0) = OP %a:_($0)", &["s1|s8|s32|s64|s128"]),
        samples("G_SMIN G_UMAX", "%r:_($0) = OP %a:_($0), %b:_($0)", &["s128|<2 x s64>"]).forcing(Action::Lower),
        samples("G_SCMP G_UCMP", "%r:_($0) = OP %a:_($1), %b:_($1)", &["s2|s32", "s8|s64"]),
    ],
};

fn extreme(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x, y] = op.registers()?;
    let is_less = b.compare(less(op.is_signed()), x, y);
    let chosen = if op.opcode.ends_with("MIN") { b.select(is_less, x, y) } else { b.select(is_less, y, x) };
    b.define(result, chosen)
}

/// |x| = (x + sign) ^ sign, where the sign is 0 or -1
fn absolute(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x] = op.registers()?;
    let sign = b.sign_fill(x);
    let sum = b.add(x, sign);
    let magnitude = b.xor(sum, sign);
    b.define(result, magnitude)
}

/// The greater less the lesser.
fn distance(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x, y] = op.registers()?;
    let (is_less, up, down) = (b.compare(less(op.opcode == "G_ABDS"), x, y), b.sub(y, x), b.sub(x, y));
    let distance = b.select(is_less, up, down);
    b.define(result, distance)
}

/// (x > y) - (x < y)
fn three_way_compare(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x, y] = op.registers()?;
    let [above, below] = [(y, x), (x, y)].map(|(x, y)| {
        let holds = b.compare(less(op.is_signed()), x, y);
        b.resize(holds, result.ty.lane_bits(), Zero)
    });
    let order = b.sub(above, below);
    b.define(result, order)
}
