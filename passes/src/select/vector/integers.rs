//! Integer operations on each lane.

use mirtv_ir::Predicate;
use num_bigint::BigUint;

use super::registers::{arrangement, bytes_of, filled, imm, is_register};
use super::{BINARY, EVERY_VECTOR, UNARY};
use crate::banks::aarch64::Bank;
use crate::edit::{Builder, Value};
use crate::legalize::Op;
use crate::select::Family;
use crate::select::emit::zero_register;
use crate::types::{S64, Shape, s};

const ANY_LANES: &str = "G_ADD G_SUB G_UADDSAT G_SADDSAT G_USUBSAT G_SSUBSAT";
const SHORT_LANES: &str = "G_SMIN G_SMAX G_UMIN G_UMAX G_ABDS G_ABDU";
const LOGIC: &str = "G_AND G_OR G_XOR";
const SHIFTS: &str = "G_SHL G_LSHR G_ASHR";
const REDUCTIONS: &str = "G_VECREDUCE_ADD G_VECREDUCE_SMIN G_VECREDUCE_SMAX G_VECREDUCE_UMIN G_VECREDUCE_UMAX";
const SHORT_VECTORS: &str = "<8 x s8>|<16 x s8>|<4 x s16>|<8 x s16>|<2 x s32>|<4 x s32>";

/// A template in which each lane of `%k` is `$0`.
macro_rules! with_constant {
    ($rest:literal) => {
        concat!("%c:gpr(s32) = G_CONSTANT i32 $0\n%k:fpr(<4 x s16>) = G_BUILD_VECTOR_TRUNC %c, %c, %c, %c\n", $rest)
    };
}

pub(super) const FAMILY: Family = Family {
    rules: &[
        ("select-vector-negation", "G_SUB", negation),
        ("select-vector-multiply-add", "G_ADD G_SUB", accumulated_product),
        ("select-vector-sum", ANY_LANES, plain),
        ("select-vector-order", SHORT_LANES, plain),
        ("select-vector-integer", "G_PTR_ADD G_MUL G_ABS G_CTLZ G_CTLZ_ZERO_UNDEF", plain),
        ("select-vector-long-product", "G_MUL", long_product),
        ("select-vector-logic", "G_AND G_OR G_XOR G_PTRMASK", logic),
        ("select-vector-select", "G_SELECT", choice),
        ("select-vector-shift", SHIFTS, shift),
        ("select-vector-comparison", "G_ICMP", compare),
        ("select-vector-reversal", "G_BSWAP G_BITREVERSE", reversal),
        ("select-population", "G_CTPOP", population),
        ("select-reduction", REDUCTIONS, reduction),
    ],
    samples: &[
        (ANY_LANES, BINARY, &[EVERY_VECTOR]),
        (SHORT_LANES, BINARY, &[SHORT_VECTORS]),
        (LOGIC, BINARY, &["<4 x s16>|<2 x s64>"]),
        (SHIFTS, BINARY, &[EVERY_VECTOR]),
        ("G_MUL", BINARY, &[EVERY_VECTOR]),
        ("G_ABS G_CTPOP G_BITREVERSE", UNARY, &[EVERY_VECTOR]),
        ("G_CTLZ G_CTLZ_ZERO_UNDEF", UNARY, &[SHORT_VECTORS]),
        ("G_BSWAP", UNARY, &["<4 x s16>|<4 x s32>|<2 x s64>"]),
        ("G_CTPOP", "%r:gpr($0) = OP %a:gpr($0)", &["s32|s64"]),
        ("G_PTR_ADD G_PTRMASK", "%r:fpr(<2 x p0>) = OP %a:fpr(<2 x p0>), %b:fpr(<2 x s64>)", &[]),
        ("G_SELECT", "%r:fpr($0) = OP %m:fpr($0), %a:fpr($0), %b:fpr($0)", &["<8 x s8>|<4 x s32>|<2 x s64>"]),
        (
            "G_ICMP",
            "%r:fpr($0) = OP intpred($1), %a:fpr($0), %b:fpr($0)",
            &["<8 x s8>|<4 x s32>|<2 x s64>", "eq|ne|ult|ule|ugt|uge|slt|sle|sgt|sge"],
        ),
        (
            "G_ICMP",
            with_constant!("%r:fpr(<4 x s16>) = OP intpred($1), %a:fpr(<4 x s16>), %k"),
            &["0", "eq|ne|slt|sle|sgt|sge"],
        ),
        ("G_SUB", with_constant!("%r:fpr(<4 x s16>) = OP %k, %a:fpr(<4 x s16>)"), &["0"]),
        (SHIFTS, with_constant!("%r:fpr(<4 x s16>) = OP %a:fpr(<4 x s16>), %k"), &["0|1|15|16"]),
        (
            "G_AND G_OR",
            with_constant!("%n:fpr(<4 x s16>) = G_XOR %a:fpr(<4 x s16>), %k\n%r:fpr(<4 x s16>) = OP $1"),
            &["-1", "%n, %b:fpr(<4 x s16>)|%b:fpr(<4 x s16>), %n"],
        ),
        ("G_XOR", with_constant!("%r:fpr(<4 x s16>) = OP %a:fpr(<4 x s16>), %k"), &["-1"]),
        ("G_ADD G_SUB", "%p:fpr($0) = G_MUL %a:fpr($0), %b:fpr($0)\n%r:fpr($0) = OP %c:fpr($0), %p", &[SHORT_VECTORS]),
        (REDUCTIONS, "%r:gpr(s32) = OP %a:fpr($0)", &[SHORT_VECTORS]),
        ("G_VECREDUCE_ADD", "%r:$0($1) = OP %a:fpr($2)", &["gpr|fpr", "s32;<4 x s32>|s64;<2 x s64>"]),
    ],
};

/// An instruction's registers, if its result is a vector in a D or a Q register.
pub(super) fn vectors<const N: usize>(op: &Op) -> Option<[Value; N]> {
    op.registers::<N>().filter(|all| all[0].ty.is_vector() && is_register(all[0].ty))
}

impl Builder<'_> {
    /// An instruction in the arrangement of its first input.
    pub(super) fn lane_wise(&mut self, stem: &str, inputs: &[Value]) -> Value {
        self.neon(&format!("{stem}{}", arrangement(inputs[0].ty)), inputs[0].ty, inputs.iter().copied())
    }

    /// One that is known by its bytes, whatever the lanes are.
    pub(super) fn byte_wise(&mut self, stem: &str, inputs: &[Value]) -> Value {
        self.neon(&format!("{stem}{}", bytes_of(inputs[0].ty)), inputs[0].ty, inputs.iter().copied())
    }

    pub(super) fn is_zeros(&mut self, vector: Value) -> bool {
        self.uniform_constant(vector) == Some(BigUint::ZERO)
    }

    fn is_ones(&mut self, vector: Value) -> bool {
        self.uniform_constant(vector).is_some_and(|lane| lane.count_ones() == vector.ty.lane_bits().into())
    }

    /// The amount by which every lane is shifted, if that is known and in range.
    pub(super) fn uniform_amount(&mut self, amounts: Value) -> Option<u32> {
        u32::try_from(self.uniform_constant(amounts)?)
            .ok()
            .filter(|amount| (1..amounts.ty.lane_bits()).contains(amount))
    }
}

/// Those that have an instruction of their own.
fn plain(b: &mut Builder, op: &Op) -> Option<()> {
    let result = op.value(0).filter(|result| result.ty.is_vector() && is_register(result.ty))?;
    let is_short = result.ty.lane_bits() < 64;
    let stem = match op.opcode.strip_prefix("G_")? {
        "ADD" | "PTR_ADD" => "ADD",
        "UADDSAT" => "UQADD",
        "SADDSAT" => "SQADD",
        "USUBSAT" => "UQSUB",
        "SSUBSAT" => "SQSUB",
        own @ ("SUB" | "ABS") => own,
        _ if !is_short => return None,
        "ABDS" => "SABD",
        "ABDU" => "UABD",
        "CTLZ" | "CTLZ_ZERO_UNDEF" => "CLZ",
        own => own,
    };
    let computed = b.lane_wise(stem, &op.inputs());
    b.deliver(result, computed)
}

fn negation(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, _, x] = vectors(op).filter(|&[_, zeros, _]| b.is_zeros(zeros))?;
    let negated = b.lane_wise("NEG", &[x]);
    b.deliver(result, negated)
}

/// MLA and MLS
fn accumulated_product(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x, y] = vectors(op).filter(|[result, _, _]| result.ty.lane_bits() < 64)?;
    let (stem, orders) = if op.opcode == "G_ADD" { ("MLA", &[(x, y), (y, x)][..]) } else { ("MLS", &[(x, y)][..]) };
    let inputs = orders.iter().find_map(|&(sum, product)| {
        b.is_only_use(product).then_some(())?;
        b.made_of(product, "G_MUL").map(|[x, y]| [sum, x, y])
    })?;
    let accumulated = b.lane_wise(stem, &inputs);
    b.deliver(result, accumulated)
}

/// Only general registers can multiply 64 bits.
fn long_product(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x, y] = vectors(op).filter(|[result, _, _]| result.ty.lane_bits() == 64)?;
    let [low, high] = [0, 1].map(|place| {
        let [x, y] = [x, y].map(|factor| b.general_lane(factor, (place, 64)));
        b.make((Bank::General, S64), "MADDXrrr", vec![x.into(), y.into(), zero_register(64)])
    });
    let lows = b.repeat_lane(result.ty, low);
    let both = b.insert_lane(lows, (1, 64), high);
    b.deliver(result, both)
}

/// An inverted operand is folded in.
fn logic(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x, y] = vectors(op)?;
    let mut inverted = |value| {
        let [inner, ones] = b.made_of(value, "G_XOR")?;
        b.is_ones(ones).then_some(inner)
    };
    let complemented = inverted(y).map(|y| [x, y]).or_else(|| inverted(x).map(|x| [y, x]));
    let computed = match (op.opcode, complemented) {
        ("G_XOR", _) if b.is_ones(y) => b.byte_wise("NOT", &[x]),
        ("G_XOR", _) => b.byte_wise("EOR", &[x, y]),
        ("G_OR", Some(inputs)) => b.byte_wise("ORN", &inputs),
        ("G_OR", None) => b.byte_wise("ORR", &[x, y]),
        (_, Some(inputs)) => b.byte_wise("BIC", &inputs),
        (_, None) => b.byte_wise("AND", &[x, y]),
    };
    b.deliver(result, computed)
}

/// Both choices are frozen, since a mask does not keep poison out.
fn choice(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, mask, x, y] =
        vectors(op).filter(|[result, mask, _, _]| mask.ty == result.ty.with_lane_bits(result.ty.lane_bits()))?;
    let [x, y] = [x, y].map(|arm| b.without_poison(arm));
    let chosen = b.byte_wise("BSP", &[mask, x, y]);
    b.deliver(result, chosen)
}

/// A shift by a register goes right where the amount is negative.
fn shift(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x, amounts] = vectors(op)?;
    let sign = if op.opcode == "G_ASHR" { 'S' } else { 'U' };
    let shifted = match b.uniform_amount(amounts) {
        Some(amount) => {
            let stem = if op.opcode == "G_SHL" { "SHL".into() } else { format!("{sign}SHR") };
            b.neon(&format!("{stem}{}_shift", arrangement(x.ty)), x.ty, [x.into(), imm(amount)])
        }
        None => {
            let amounts = if op.opcode == "G_SHL" { amounts } else { b.lane_wise("NEG", &[amounts]) };
            b.lane_wise(&format!("{sign}SHL"), &[x, amounts])
        }
    };
    b.deliver(result, shifted)
}

fn compare(b: &mut Builder, op: &Op) -> Option<()> {
    let ([result, x, y], predicate) = (vectors(op)?, op.predicate()?);
    let (stem, inputs, with_zero) = match predicate {
        Predicate::Eq | Predicate::Ne => ("CMEQ", [x, y], Some("CMEQ")),
        Predicate::Sgt => ("CMGT", [x, y], Some("CMGT")),
        Predicate::Sge => ("CMGE", [x, y], Some("CMGE")),
        Predicate::Slt => ("CMGT", [y, x], Some("CMLT")),
        Predicate::Sle => ("CMGE", [y, x], Some("CMLE")),
        Predicate::Ugt => ("CMHI", [x, y], None),
        Predicate::Uge => ("CMHS", [x, y], None),
        Predicate::Ult => ("CMHI", [y, x], None),
        Predicate::Ule => ("CMHS", [y, x], None),
        Predicate::Float(_) => return None,
    };
    let holds = match with_zero.filter(|_| b.is_zeros(y)) {
        Some(stem) => b.neon(&format!("{stem}{}rz", arrangement(x.ty)), result.ty, [x]),
        None => b.lane_wise(stem, &inputs),
    };
    let holds = if predicate == Predicate::Ne { b.byte_wise("NOT", &[holds]) } else { holds };
    b.deliver(result, holds)
}

/// The bits of each byte, and then the bytes of each lane.
fn reversal(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, mut x] = vectors(op)?;
    if op.opcode == "G_BITREVERSE" {
        x = b.byte_wise("RBIT", &[x]);
    }
    if x.ty.lane_bits() > 8 {
        x = b.byte_wise(&format!("REV{}", x.ty.lane_bits()), &[x]);
    }
    b.deliver(result, x)
}

/// The ones of each byte are counted, and neighbours added until a lane is full.
fn population(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x] = op.registers().filter(|[result, x]| result.ty == x.ty && x.bits() >= 32)?;
    let x = match x.bits() {
        32 => b.repeat_lane(filled(64, 32), x),
        _ => b.in_neon(x),
    };
    let mut counts = b.neon(&format!("CNT{}", bytes_of(x.ty)), filled(x.bits(), 8), [x]);
    while counts.ty.lane_bits() < x.ty.lane_bits() {
        let wider = filled(x.bits(), 2 * counts.ty.lane_bits());
        counts = b.neon(&format!("UADDLP{}_{}", arrangement(counts.ty), arrangement(wider)), wider, [counts]);
    }
    b.deliver_low(result, counts)
}

impl Builder<'_> {
    /// Applies `ADD`, `SMIN` or their like across a vector. The result is the first lane of what is given.
    pub(super) fn across(&mut self, stem: &str, x: Value) -> Option<Value> {
        Some(match (x.ty.lanes(), x.ty.lane_bits()) {
            _ if !x.ty.is_vector() || !is_register(x.ty) => return None,
            (2, 64) if stem == "ADD" => self.neon("ADDPv2i64p", S64, [x]),
            (2, 64) => return None,
            (2, _) => self.lane_wise(&format!("{stem}P"), &[x, x]),
            (_, bits) => self.neon(&format!("{stem}V{}v", arrangement(x.ty)), s(bits), [x]),
        })
    }
}

fn reduction(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, x] = op.registers()?;
    let reduced = b.across(op.opcode.strip_prefix("G_VECREDUCE_")?, x)?;
    b.deliver_lane(result, reduced, (0, x.ty.lane_bits()))
}
