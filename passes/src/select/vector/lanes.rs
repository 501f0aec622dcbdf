//! Putting lanes into a register and taking them out. A scalar may be in either bank, and wider than its lane.

use mirtv_ir::{Operand, Type};

use super::registers::{arrangement, filled, imm, is_register};
use super::shuffles::{lane_bytes, sources};
use crate::banks::aarch64::Bank;
use crate::edit::{Builder, Value};
use crate::legalize::Op;
use crate::select::Family;
use crate::types::{Shape, s};

/// A vector, and a register for one of its lanes.
const ELEMENTS: &str = "<8 x s8>;gpr(s32)|<16 x s8>;gpr(s32)|<8 x s16>;gpr(s32)|<2 x s32>;gpr(s32)|<2 x s32>;fpr(s32)
    |<4 x s32>;gpr(s32)|<4 x s32>;fpr(s32)|<2 x s64>;gpr(s64)|<2 x s64>;fpr(s64)|<2 x p0>;gpr(p0)";
const HALVES: &str = "<2 x s32>;s32|<2 x s64>;s64|<2 x p0>;p0";

pub(super) const FAMILY: Family = Family {
    rules: &[
        ("select-build-vector", "G_BUILD_VECTOR G_BUILD_VECTOR_TRUNC G_MERGE_VALUES", build),
        ("select-insert-lane", "G_INSERT_VECTOR_ELT", insert),
        ("select-extract-lane", "G_EXTRACT_VECTOR_ELT", extract),
        ("select-unmerge-lanes", "G_UNMERGE_VALUES", unmerge),
        ("select-extended-lane", "G_SEXT G_ZEXT G_SEXT_INREG G_AND", extended_lane),
    ],
    samples: &[
        ("G_BUILD_VECTOR", "%r:fpr($0) = OP %a:$2($1), $3:$2($1)", &[HALVES, "gpr|fpr", "%a|%b"]),
        ("G_MERGE_VALUES", "%r:fpr($0) = OP %a:$2($1), %b:$3($1)", &["s64;s32|s128;s64", "gpr|fpr", "gpr|fpr"]),
        (
            "G_BUILD_VECTOR",
            "%r:fpr(<4 x s32>) = OP %a:$0(s32), %b:gpr(s32), %c:fpr(s32), $1",
            &["gpr|fpr", "%c|%d:gpr(s32)"],
        ),
        ("G_BUILD_VECTOR_TRUNC", "%r:fpr(<8 x $0>) = OP %a:gpr(s32), %a, %a, %b:gpr(s32), %a, %a, %a, %a", &["s8|s16"]),
        (
            "G_BUILD_VECTOR_TRUNC",
            "%i:gpr(s64) = G_CONSTANT i64 1\n%j:gpr(s64) = G_CONSTANT i64 3
            %x:gpr(s32) = G_EXTRACT_VECTOR_ELT %a:fpr($0), %i\n%y:gpr(s32) = G_EXTRACT_VECTOR_ELT %b:fpr($0), %j
            %z:gpr(s32) = G_EXTRACT_VECTOR_ELT %c:fpr($0), %i\n%u:gpr(s32) = G_IMPLICIT_DEF\n%f:gpr(s32) = G_FREEZE %u
            %r:fpr(<4 x s16>) = OP %x, %y, $1",
            &["<8 x s8>|<8 x s16>|<4 x s32>", "%z, %f|%f, %f|%e:gpr(s32), %f|%x, %f"],
        ),
        (
            "G_BUILD_VECTOR",
            "%w:fpr(s32), %x:fpr(s32), %y:fpr(s32), %z:fpr(s32) = G_UNMERGE_VALUES %a:fpr(<4 x s32>)\n%r:fpr(<2 x s32>) = OP $0",
            &["%w, %x|%y, %z|%z, %w|%y, %e:gpr(s32)"],
        ),
        (
            "G_INSERT_VECTOR_ELT",
            "%i:gpr(s64) = G_CONSTANT i64 $2\n%r:fpr($0) = OP %a:fpr($0), %e:$1, %i",
            &[ELEMENTS, "0|1|17"],
        ),
        ("G_EXTRACT_VECTOR_ELT", "%i:gpr(s64) = G_CONSTANT i64 $2\n%r:$1 = OP %a:fpr($0), %i", &[ELEMENTS, "0|1|17"]),
        ("G_UNMERGE_VALUES", "%r:$2($1), %q:$2($1) = OP %a:fpr($0)", &[HALVES, "gpr|fpr"]),
        (
            "G_UNMERGE_VALUES",
            "%r:$1, %q:$1 = OP %a:$0",
            &["fpr(s128);gpr(s64)|fpr(s128);fpr(s64)|fpr(s64);gpr(s32)|gpr(s64);fpr(s32)|fpr(<16 x s8>);fpr(<8 x s8>)"],
        ),
        (
            "G_EXTRACT_VECTOR_ELT",
            "%i:gpr(s64) = G_CONSTANT i64 1\n%e:gpr(s32) = OP %a:fpr($0), %i\n%m:gpr(s32) = G_CONSTANT i32 $1\n%r:gpr($2) = $3",
            &["<8 x s8>;255;s32;G_AND %e, %m|<8 x s16>;65535;s32;G_AND %e, %m|<16 x s8>;0;s32;G_SEXT_INREG %e, 8
            |<4 x s16>;0;s32;G_SEXT_INREG %e, 16|<4 x s32>;0;s64;G_SEXT %e|<2 x s32>;0;s64;G_ZEXT %e"],
        ),
    ],
};

/// What one lane of a new vector is.
#[derive(Clone, Copy, PartialEq)]
enum Lane {
    Any,
    Constant(u64),
    /// A vector, and the number of a lane.
    Of(Value, u32),
    Scalar,
}

impl Builder<'_> {
    pub(super) fn repeat_lane(&mut self, ty: Type, lane: Value) -> Value {
        if self.is_general(lane) {
            return self.neon(&format!("DUP{}gpr", arrangement(ty)), ty, [lane]);
        }
        let first = self.padded(lane, 128);
        self.neon(&format!("DUP{}lane", arrangement(ty)), ty, [first.into(), imm(0)])
    }

    /// Replaces a lane of `bits` bits in a Q register.
    pub(super) fn insert_lane(&mut self, vector: Value, (place, bits): (u32, u32), lane: Value) -> Value {
        let alike = self.lane_origin(lane).filter(|(from, _)| from.ty.lane_bits() == bits);
        if alike.is_none() && self.is_general(lane) {
            return self.neon(&format!("INSvi{bits}gpr"), vector.ty, [vector.into(), imm(place), lane.into()]);
        }
        let (from, at) = alike.unwrap_or((lane, 0));
        let from = self.padded(from, 128);
        self.neon(&format!("INSvi{bits}lane"), vector.ty, [vector.into(), imm(place), from.into(), imm(at)])
    }

    /// A lane of `bits` bits, zero-extended in a general register.
    pub(super) fn general_lane(&mut self, vector: Value, (place, bits): (u32, u32)) -> Value {
        let whole = self.padded(vector, 128);
        self.make((Bank::General, s(bits.max(32))), &format!("UMOVvi{bits}"), vec![whole.into(), imm(place)])
    }

    /// A lane in a general register of `size` bits, which are more than it has.
    pub(super) fn extended_lane(
        &mut self,
        vector: Value,
        (place, bits): (u32, u32),
        is_signed: bool,
        size: u32,
    ) -> Value {
        if is_signed {
            let whole = self.padded(vector, 128);
            return self.make(
                (Bank::General, s(size)),
                &format!("SMOVvi{bits}to{size}"),
                vec![whole.into(), imm(place)],
            );
        }
        let (word, low) = (self.general_lane(vector, (place, bits)), Operand::SubRegIndex("sub_32".into()));
        if size == 32 {
            word
        } else {
            self.make((Bank::General, s(size)), "SUBREG_TO_REG", vec![imm(0), word.into(), low])
        }
    }

    /// Defines `result` as a lane of `bits` bits.
    pub(super) fn deliver_lane(&mut self, result: Value, vector: Value, (place, bits): (u32, u32)) -> Option<()> {
        let lane = match place {
            0 if bits == result.bits() => self.low(vector, result.ty),
            _ if self.is_general(result) || bits < result.bits() => self.general_lane(vector, (place, bits)),
            _ => {
                let whole = self.padded(vector, 128);
                self.neon(&format!("DUPi{bits}"), result.ty, [whole.into(), imm(place)])
            }
        };
        self.deliver(result, lane)
    }

    /// A lane's number. One that is out of range gives poison, so any will do.
    fn place_in(&mut self, vector: Value, index: Value) -> Option<u32> {
        is_register(vector.ty).then_some(())?;
        u32::try_from(self.constant_of(index)? % vector.ty.lanes()).ok()
    }

    /// The vector that a scalar is a lane of, and which lane.
    fn lane_origin(&mut self, lane: Value) -> Option<(Value, u32)> {
        match self.computed_by(lane, "G_EXTRACT_VECTOR_ELT G_UNMERGE_VALUES")?.1[..] {
            [vector, index] => Some((vector, self.place_in(vector, index)?)),
            [vector] if is_register(vector.ty) && vector.ty.lane() == lane.ty => {
                Some((vector, self.definition(lane)?.1 as u32))
            }
            _ => None,
        }
    }

    /// Whether a value is unspecified, and nothing else could tell what it was taken to be.
    fn is_spare(&mut self, value: Value) -> bool {
        let frozen = self.made_of(value, "G_FREEZE");
        let is_own = self.is_only_use(value)
            && self
                .definition(value)
                .and_then(|found| self.value(&found.0.operands[0]))
                .is_some_and(|own| self.is_only_use(own));
        is_own && frozen.is_some_and(|[undef]| self.computed_by(undef, "G_IMPLICIT_DEF").is_some())
    }

    fn constant_lane(&mut self, lane: Value) -> Option<u64> {
        if self.computed_by(lane, "G_FCONSTANT").is_none() {
            return self.constant_of(lane)?.try_into().ok();
        }
        let &Operand::Float { value, .. } = self.definition(lane)?.0.operands.get(1)? else { return None };
        value.try_into().ok()
    }

    fn classify(&mut self, lane: Value, bits: u32) -> Lane {
        match self.lane_origin(lane) {
            Some((vector, at)) if vector.ty.lane_bits() >= bits || self.is_only_use(lane) => Lane::Of(vector, at),
            _ if self.is_spare(lane) => Lane::Any,
            _ => self.constant_lane(lane).map_or(Lane::Scalar, Lane::Constant),
        }
    }
}

/// A register in which many of the lanes are right already, and which those are.
fn foundation(b: &mut Builder, ty: Type, scalars: &[Value], lanes: &[Lane]) -> Option<(Value, Vec<bool>)> {
    let size = ty.lane_bits() / 8;
    let moved: Vec<_> =
        lanes.iter().map(|&lane| if let Lane::Of(from, at) = lane { Some((from, at)) } else { None }).collect();
    let constants: Vec<_> =
        lanes.iter().map(|&lane| if let Lane::Constant(bits) = lane { Some(bits) } else { None }).collect();
    let count_of = |scalar: Value| scalars.iter().filter(|&&other| other == scalar).count();
    let commonest = scalars.iter().copied().rev().max_by_key(|&scalar| count_of(scalar))?;
    let (moves, known) = (moved.iter().flatten().count(), constants.iter().flatten().count());
    Some(if known > 0 && known >= moves.max(count_of(commonest)) {
        let filler = *constants.iter().flatten().next()?;
        let bytes =
            constants.iter().flat_map(|lane| lane.unwrap_or(filler).to_le_bytes().into_iter().take(size as usize));
        (b.constant_vector(ty, &bytes.collect::<Vec<_>>()), constants.iter().map(Option::is_some).collect())
    } else if moves > 1 && moves >= count_of(commonest) && sources(&moved).len() <= 4 {
        let origins: Vec<_> = moved.iter().flat_map(|&lane| lane_bytes(lane, size)).collect();
        (b.gather(ty, &origins)?, moved.iter().map(Option::is_some).collect())
    } else if count_of(commonest) > 1 || b.is_general(scalars[0]) {
        (b.repeat_lane(ty, commonest), scalars.iter().map(|&scalar| scalar == commonest).collect())
    } else {
        (b.padded(scalars[0], 128), (0..scalars.len()).map(|place| place == 0).collect())
    })
}

fn has_neon_operand(b: &Builder, op: &Op) -> bool {
    op.values.iter().flatten().any(|&value| !b.is_general(value))
}

/// The lanes that the foundation lacks are inserted one by one.
fn build(b: &mut Builder, op: &Op) -> Option<()> {
    let (result, scalars) = (op.value(0).filter(|_| has_neon_operand(b, op))?, op.inputs());
    let ty = if result.ty.is_vector() { result.ty } else { filled(result.bits(), scalars.first()?.bits()) };
    let bits = Some(ty).filter(|&ty| is_register(ty))?.lane_bits();
    let lanes: Vec<_> = scalars.iter().map(|&scalar| b.classify(scalar, bits)).collect();
    let (mut vector, are_right) = foundation(b, ty, &scalars, &lanes)?;
    for place in (0..scalars.len()).filter(|&place| !are_right[place] && lanes[place] != Lane::Any) {
        let whole = b.padded(vector, 128);
        vector = b.insert_lane(whole, (place as u32, bits), scalars[place]);
    }
    let vector = if lanes.contains(&Lane::Any) { b.without_poison(vector) } else { vector };
    b.deliver_low(result, vector)
}

fn insert(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, vector, lane, index] = op.registers()?;
    let (place, whole) = (b.place_in(vector, index)?, b.padded(vector, 128));
    let written = b.insert_lane(whole, (place, vector.ty.lane_bits()), lane);
    b.deliver_low(result, written)
}

fn extract(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, vector, index] = op.registers()?;
    let place = b.place_in(vector, index)?;
    b.deliver_lane(result, vector, (place, vector.ty.lane_bits()))
}

fn unmerge(b: &mut Builder, op: &Op) -> Option<()> {
    let whole = op.inputs().pop().filter(|whole| [64, 128].contains(&whole.bits()) && has_neon_operand(b, op))?;
    let whole = if op.value(0)?.ty.is_vector() { b.without_poison(whole) } else { b.in_neon(whole) };
    (0..).zip(op.results()).try_for_each(|(place, part)| b.deliver_lane(part, whole, (place, part.bits())))
}

/// SMOV and UMOV extend the lane that they take.
fn extended_lane(b: &mut Builder, op: &Op) -> Option<()> {
    let (result, x) = (op.value(0).filter(|result| !result.ty.is_vector())?, op.value(1)?);
    let (vector, place) = b.lane_origin(x)?;
    let kept = match op.opcode {
        "G_SEXT_INREG" => op.imm(2)? as u32,
        "G_AND" => u64::try_from(b.constant_of(op.value(2)?)?)
            .ok()?
            .checked_add(1)
            .filter(|one| one.is_power_of_two())?
            .ilog2(),
        _ => x.bits(),
    };
    let bits = vector.ty.lane_bits();
    (kept == bits && bits < result.bits() && result.bits() <= 64).then_some(())?;
    let extended = b.extended_lane(vector, (place, bits), op.opcode.starts_with("G_SEXT"), result.bits());
    b.deliver(result, extended)
}
