//! Keeping a vector in whole NEON registers, where taking it lane by lane would be dear.

use num_bigint::BigUint;

use crate::edit::{Builder, Extension, Value};
use crate::legalize::Action;
use crate::legalize::action::Kind::{Custom, Widen};
use crate::legalize::rule::{Family, Op, rule, samples};
use crate::target::Architecture::AArch64;
use crate::types::{Shape, v};

const CONVERSION: &str = "%r:_($0) = OP %a:_($1)";

pub(super) const FAMILY: Family = Family {
    rules: &[
        rule("neon-resize-in-steps", Custom, "G_ANYEXT G_ZEXT G_SEXT G_TRUNC", resize_in_steps),
        rule("widen-built-lanes", Widen, "G_BUILD_VECTOR", widen_built_lanes),
    ],
    samples: &[
        samples("G_ANYEXT G_ZEXT G_SEXT", CONVERSION, &["<8 x s32>;<8 x s8>|<2 x s64>;<2 x s16>"]).on(&[AArch64]),
        samples("G_TRUNC", CONVERSION, &["<8 x s8>;<8 x s32>|<4 x s8>;<4 x s64>"]).on(&[AArch64]),
        samples("G_BUILD_VECTOR", "%r:_(<2 x $0>) = OP %a:_($0), %b:_($0)", &["s1|s8|s24"])
            .forcing(Action::Widen(0, v(2, 32))),
    ],
};

impl Builder<'_> {
    /// The bits of each lane of a constant vector.
    pub(crate) fn constant_lanes(&mut self, vector: Value) -> Option<Vec<BigUint>> {
        let (_, lanes) = self.computed_by(vector, "G_BUILD_VECTOR G_BUILD_VECTOR_TRUNC")?;
        let modulus = BigUint::from(1u8) << vector.ty.lane_bits();
        lanes.into_iter().map(|lane| Some(self.constant_of(lane)? % &modulus)).collect()
    }

    /// The constant that a scalar is, or that every lane of a vector is.
    pub(crate) fn uniform_constant(&mut self, value: Value) -> Option<BigUint> {
        let Some(mut lanes) = self.constant_lanes(value) else { return self.constant_of(value) };
        lanes.pop().filter(|last| lanes.iter().all(|lane| lane == last))
    }
}

/// The first step doubles or halves the lanes.
fn resize_in_steps(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x] = op.registers()?;
    let (bits, extension) = match Extension::of(op.opcode) {
        Some(extension) => (2 * x.ty.lane_bits(), extension),
        None => (x.ty.lane_bits() / 2, Extension::Any),
    };
    let middle = b.resize(x, bits, extension);
    b.define_resized(result, middle, extension)
}

fn widen_built_lanes(b: &mut Builder, op: &Op) -> Option<()> {
    let (result, wide) = (op.value(0)?, op.wanted(0)?);
    let lanes: Vec<_> = op.inputs().into_iter().map(|lane| b.resize(lane, wide.lane_bits(), Extension::Any)).collect();
    let built = b.merge(wide, &lanes);
    b.define_resized(result, built, Extension::Any)
}
