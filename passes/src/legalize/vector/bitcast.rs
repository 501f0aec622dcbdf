//! The same bits in lanes of another size.

use crate::edit::Builder;
use crate::legalize::Action;
use crate::legalize::action::Kind::{Bitcast, Fold, Lower};
use crate::legalize::artifacts::gcd;
use crate::legalize::rule::{Family, Op, rule, samples};
use crate::types::{S64, Shape, s, v};

const LOGIC: &str = "G_AND G_OR G_XOR";
const BINARY: &str = "%r:_($0) = OP %a:_($0), %b:_($0)";
const SELECT: &str = "%r:_($0) = OP %c:_(s1), %a:_($0), %b:_($0)";

pub(super) const FAMILY: Family = Family {
    rules: &[
        rule("bitcast-bitwise", Bitcast, "G_AND G_OR G_XOR G_SELECT", bitwise),
        rule("fold-bitcast-of-bitcast", Fold, "G_BITCAST", bitcast_of_bitcast),
        rule("lower-bitcast", Lower, "G_BITCAST", lower_bitcast),
    ],
    samples: &[
        samples(LOGIC, BINARY, &["<8 x s8>|<2 x s32>"]).forcing(Action::Bitcast(0, S64)),
        samples(LOGIC, BINARY, &["<8 x s8>|s64"]).forcing(Action::Bitcast(0, v(2, 32))),
        samples("G_SELECT", SELECT, &["<8 x s8>|s64|p0"]).forcing(Action::Bitcast(0, v(2, 32))),
        samples(
            "G_BITCAST",
            "%m:_($1) = OP %a:_(<2 x s32>)\n%r:_($0) = OP %m",
            &["<2 x s32>|<4 x s16>", "s64|<8 x s8>"],
        )
        .forcing(Action::Fold),
        samples(
            "G_BITCAST",
            "%r:_($0) = OP %a:_($1)",
            &["s32;<4 x s8>|<4 x s8>;s32|s24;<3 x s8>|<4 x s1>;s4|s4;<4 x s1>|<2 x s16>;<4 x s8>|<3 x s16>;<2 x s24>
            |<2 x s32>;s64|s64;<2 x s32>"],
        ),
    ],
};

/// What treats all bits alike does not care where lanes end. A select must have one condition for all of them.
fn bitwise(b: &mut Builder, op: &Op) -> Option<()> {
    let (result, mut inputs) = (op.value(0)?, op.inputs());
    let ty = op.wanted(0).filter(|ty| ty.bits() == result.bits())?;
    let (conditions, data) = inputs.split_at_mut_checked(usize::from(op.opcode == "G_SELECT"))?;
    conditions.iter().all(|condition| !condition.ty.is_vector()).then_some(())?;
    data.iter_mut().for_each(|input| *input = b.repack(*input, ty));
    let computed = b.op(op.opcode, ty, inputs);
    let computed = b.cast(computed, result.ty);
    b.define(result, computed)
}

fn bitcast_of_bitcast(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, middle] = op.registers()?;
    let &x = b.computed_by(middle, "G_BITCAST")?.1.first()?;
    let cast = b.cast(x, result.ty);
    b.define(result, cast)
}

/// Lanes are cut into the largest pieces that both kinds are made of, and those are joined anew.
fn lower_bitcast(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x] = op.registers()?;
    (result.bits() == x.bits() && !result.ty.has_pointers() && !x.ty.has_pointers()).then_some(())?;
    let (lane, piece) = (result.ty.lane(), s(gcd(result.ty.lane_bits(), x.ty.lane_bits())));
    let pieces: Vec<_> = b.lanes(x).into_iter().flat_map(|old| b.unmerge(old, piece)).collect();
    let groups = pieces.chunks((lane.bits() / piece.bits()) as usize);
    let lanes: Vec<_> = groups.map(|group| b.merge(lane, group)).collect();
    b.define_lanes(result, &lanes)
}
