//! What is legal on AArch64's vectors.
//!
//! A longer vector is split into registers, and a shorter one is computed in wider lanes. A lane of a truth value is
//! all zeros or all ones, and as wide as what is compared or chosen. Vectors of 32 bits are only loaded, stored,
//! extended and truncated to. What these rows do not settle is done lane by lane.

use mirtv_ir::Type;

use super::groups::*;
use super::table::Row;
use crate::legalize::Action::{Custom, Lower, More, Narrow, Widen};
use crate::types::{Shape, v};

const LANES: &[u32] = &[8, 16, 32, 64];
const SHORT_LANES: &[u32] = &[8, 16, 32];
const FLOAT_LANES: &[u32] = &[32, 64];

/// Whether a vector is one register, or can be halved until it is.
pub(in crate::legalize) fn fills_registers(ty: Type) -> bool {
    ty.is_vector() && LANES.contains(&ty.lane_bits()) && ty.bits().is_power_of_two() && ty.bits() >= 64
}

pub(in crate::legalize) fn is_register(ty: Type) -> bool {
    fills_registers(ty) && ty.bits() <= 128
}

/// Whether a vector fits an S register exactly.
pub(in crate::legalize) fn is_word(ty: Type) -> bool {
    [v(4, 8), v(2, 16)].contains(&ty)
}

impl Row<'_> {
    /// Legal for a register with one of these sizes of lane. A longer vector of them is split.
    fn neon(self, index: usize, lanes: &[u32]) -> Self {
        let ty = self.ty(index);
        if lanes.contains(&ty.lane_bits()) { self.legal_if(is_register(ty)).split(index, 128) } else { self }
    }

    /// As [`Row::neon`], where an odd number of lanes may be padded to a register.
    fn padding(self, lanes: &[u32]) -> Self {
        let (ty, row) = (self.ty(0), self.neon(0, lanes));
        let long = ty.with_lanes(ty.lanes().next_power_of_two());
        row.when(long != ty && is_register(long) && lanes.contains(&ty.lane_bits()), More(0, long))
    }

    /// Widens lanes until they have a size that NEON knows, and fill a register.
    fn promote(self, index: usize) -> Self {
        let ty = self.ty(index);
        let wide = ty.with_lane_bits(ty.lane_bits().next_power_of_two().max(8).max(64 / ty.lanes()));
        self.when(ty.lanes().is_power_of_two() && wide.bits() > ty.bits() && fills_registers(wide), Widen(index, wide))
    }

    /// Gives operand `index` lanes as wide as those of `data`, which has one of `lanes`.
    fn matching(self, index: usize, data: usize, lanes: &[u32]) -> Self {
        let (own, ty) = (self.ty(index), self.ty(data));
        let alike = ty.with_lane_bits(ty.lane_bits());
        match own.bits().cmp(&ty.bits()) {
            _ if !fills_registers(ty) || !lanes.contains(&ty.lane_bits()) => self,
            std::cmp::Ordering::Less => self.then(Widen(index, alike)),
            std::cmp::Ordering::Greater => self.then(Narrow(index, alike)),
            std::cmp::Ordering::Equal => self.neon(data, lanes),
        }
    }

    /// One instruction doubles or halves lanes. `wide` is the operand that has the wider ones.
    fn resizing(self, wide: usize, lanes: &[u32]) -> Self {
        let (long, short) = (self.ty(wide), self.ty(1 - wide));
        let is_held = fills_registers(long) && (fills_registers(short) || is_word(short));
        match is_held && lanes.contains(&short.lane_bits()) {
            true if long.bits() == 2 * short.bits() => self.neon(wide, LANES),
            true => self.then(Custom),
            false => self,
        }
    }

    /// The result may be wider than the lanes.
    fn neon_reduction(self, lanes: &[u32]) -> Self {
        let is_held = is_register(self.ty(1)) && lanes.contains(&self.ty(1).lane_bits());
        let row = if is_held { self.widen(0, &[32, 64]) } else { self };
        row.neon(1, lanes)
    }

    /// For operations that come to a few others on whole registers.
    fn spelt_out(self) -> Self {
        let is_held = fills_registers(self.ty(0));
        self.promote(0).when(is_held, Lower)
    }
}

/// The clauses for an instruction's vectors, if it has any.
pub(super) fn table(row: Row) -> Row {
    let (result, first, second) = (row.ty(0), row.ty(1), row.ty(2));
    match row.op.opcode {
        "G_VECREDUCE_ADD" => row.neon_reduction(LANES),
        "G_VECREDUCE_SMIN" | "G_VECREDUCE_SMAX" | "G_VECREDUCE_UMIN" | "G_VECREDUCE_UMAX" if is_register(first) => {
            row.neon_reduction(SHORT_LANES)
        }
        "G_VECREDUCE_AND" | "G_VECREDUCE_OR" | "G_VECREDUCE_XOR" | "G_VECREDUCE_MUL" => row.split(1, 64),
        _ if !result.is_vector() => row,
        holders!() => row.promote(0).neon(0, LANES),
        logic!() | "G_ADD" | "G_SUB" | "G_MUL" | "G_ABS" => row.promote(0).padding(LANES),
        shifts!() if second == result => row.promote(0).padding(LANES),
        extremes!() | "G_ABDS" | "G_ABDU" => row.padding(SHORT_LANES).spelt_out(),
        "G_UADDSAT" | "G_USUBSAT" | "G_SADDSAT" | "G_SSUBSAT" => row.padding(LANES),
        "G_CTPOP" if result == first => row.padding(LANES),
        "G_CTLZ" | "G_CTLZ_ZERO_UNDEF" if result == first => row.neon(0, SHORT_LANES),
        "G_BSWAP" => row.neon(0, &LANES[1..]),
        "G_BITREVERSE" => row.neon(0, LANES),
        "G_SEXT_INREG" => row.spelt_out(),
        "G_FCOPYSIGN" => row.when(fills_registers(result) && second == result, Lower),
        high_products!() if result.lane_bits() < 64 => row.spelt_out(),
        rotations!() | funnels!() if fills_registers(result) => row.then(Custom).when(result.lane_bits() < 32, Lower),
        "G_ICMP" => row.promote(2).matching(0, 2, LANES),
        "G_FCMP" => row.matching(0, 2, FLOAT_LANES),
        "G_SELECT" if first.is_vector() => row.promote(0).matching(1, 0, LANES),
        "G_SELECT" => row.spelt_out(),
        extensions!() => row.resizing(0, LANES).promote(0),
        "G_TRUNC" => row.resizing(1, LANES),
        "G_TRUNC_SSAT_S" | "G_TRUNC_SSAT_U" | "G_TRUNC_USAT_U" | "G_FPTRUNC" | "G_FPEXT" => {
            let wide = usize::from(row.op.opcode != "G_FPEXT");
            let is_one_step = fills_registers(row.ty(1 - wide)) && row.ty(wide).bits() == 2 * row.ty(1 - wide).bits();
            if is_one_step { row.neon(wide, LANES) } else { row }
        }
        "G_PTR_ADD" | "G_PTRMASK" if second.bits() == result.bits() => row.neon(0, LANES),
        "G_INTTOPTR" | "G_PTRTOINT" if first.bits() == result.bits() => row.neon(0, LANES),
        float_arithmetic!() | float_roundings!() | float_signs!() | "G_FDIV" | "G_FMA" | "G_FSQRT" => {
            row.neon(0, FLOAT_LANES)
        }
        "G_INTRINSIC_ROUND" | "G_FMINNUM" | "G_FMAXNUM" | "G_FMINIMUM" | "G_FMAXIMUM" => row.neon(0, FLOAT_LANES),
        from_floats!() if result.bits() <= first.bits() => row.split(1, 128).matching(0, 1, FLOAT_LANES),
        to_floats!() if first.bits() <= result.bits() => row.matching(1, 0, FLOAT_LANES),
        saturating_from_floats!() if result == first => row.neon(0, FLOAT_LANES),
        loads!() | "G_STORE" if row.moves_whole_register() => {
            let has_remainder = result.bits() > 64 && !fills_registers(result);
            row.legal_if(is_word(result)).when(has_remainder, Custom).neon(0, LANES)
        }
        "G_BUILD_VECTOR" if is_word(result) => row.promote(0),
        _ => row,
    }
}
