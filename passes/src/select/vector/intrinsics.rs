//! The intrinsics under `llvm.aarch64.neon`, most of which are named after their instructions.

use mirtv_ir::{Operand, Type};

use super::floats::float_opcode;
use super::registers::{COUNTS, arrangement, bytes_of, imm, is_register, letter};
use crate::edit::{Builder, Value};
use crate::legalize::Op;
use crate::select::Family;
use crate::select::emit::part;
use crate::types::Shape;

/// Whose operands and result are alike, by how many operands they have.
const UNIFORM: [&str; 2] = [
    "abs|cls|sqabs|sqneg",
    "addp|sqdmulh|sqrdmulh|sabd|uabd|smin|umin|smax|umax|sminp|uminp|smaxp|umaxp|shadd|uhadd|srhadd|urhadd|shsub|uhsub
    |sqadd|uqadd|sqsub|uqsub|suqadd|usqadd|sshl|ushl|srshl|urshl|sqshl|uqshl|sqrshl|uqrshl",
];
const FLOAT: [&str; 2] = [
    "frecpe|frsqrte|fcvtas|fcvtau|fcvtms|fcvtmu|fcvtns|fcvtnu|fcvtps|fcvtpu|fcvtzs|fcvtzu",
    "fabd|faddp|fmax|fmin|fmaxnm|fminnm|fmaxp|fminp|fmaxnmp|fminnmp|fmulx|facge|facgt|frecps|frsqrts",
];
const PRODUCTS: &str = "smull|umull|sqdmull";
const PAIR_SUMS: &str = "saddlp|uaddlp";
const HIGH_HALVES: &str = "addhn|subhn|raddhn|rsubhn";
const NARROWING: &str = "sqxtn|uqxtn|sqxtun";
pub(in crate::select) const NARROWING_SHIFTS: &str = "rshrn|sqshrn|uqshrn|sqrshrn|uqrshrn|sqshrun|sqrshrun";

/// A template whose first choice is the intrinsic.
macro_rules! call {
    ($results:literal, $inputs:literal) => {
        concat!($results, " = OP intrinsic(@llvm.aarch64.neon.$0), ", $inputs)
    };
}
const CALL: &str = "G_INTRINSIC";
const OF_ONE: &str = call!("%r:fpr($1)", "%a:fpr($2)");
const OF_TWO: &str = call!("%r:fpr($1)", "%a:fpr($2), %b:fpr($2)");

pub(super) const FAMILY: Family = Family {
    rules: &[
        ("select-neon-lane-wise", CALL, lane_wise),
        ("select-neon-across", CALL, across),
        ("select-neon-look-up", CALL, look_up),
        ("select-neon-structures", "G_INTRINSIC_W_SIDE_EFFECTS", transfer),
    ],
    samples: &[
        (CALL, OF_ONE, &[UNIFORM[0], "<4 x s16>;<4 x s16>"]),
        (CALL, OF_TWO, &[UNIFORM[1], "<4 x s16>;<4 x s16>"]),
        (CALL, OF_ONE, &[FLOAT[0], "<2 x s32>;<2 x s32>"]),
        (CALL, OF_TWO, &[FLOAT[1], "<2 x s32>;<2 x s32>"]),
        (CALL, OF_TWO, &[PRODUCTS, "<2 x s64>;<2 x s32>"]),
        (CALL, OF_ONE, &[PAIR_SUMS, "<8 x s16>;<16 x s8>"]),
        (CALL, OF_TWO, &[HIGH_HALVES, "<4 x s16>;<4 x s32>"]),
        (CALL, OF_ONE, &[NARROWING, "<8 x s8>;<8 x s16>"]),
        (CALL, call!("%r:fpr(<8 x s8>)", "%a:fpr(<8 x s16>), 3"), &[NARROWING_SHIFTS]),
        (
            CALL,
            concat!("%n:gpr(s32) = G_CONSTANT i32 $1\n", call!("%r:fpr(<4 x s16>)", "%a:fpr(<4 x s32>), %n")),
            &[NARROWING_SHIFTS, "1|16"],
        ),
        (
            CALL,
            call!("%r:gpr(s32)", "%a:fpr($1)"),
            &["saddv|uaddv|sminv|uminv|smaxv|umaxv", "<8 x s8>|<2 x s32>|<4 x s32>"],
        ),
        (CALL, call!("%r:fpr($1)", "%a:fpr(<16 x s8>), %i:fpr($1)"), &["tbl1", "<8 x s8>|<16 x s8>"]),
        (CALL, call!("%r:fpr($1)", "%a:fpr($1), %b:fpr($1), %i:fpr($1)"), &["tbl2|tbx1", "<16 x s8>"]),
        (CALL, call!("%r:fpr($1)", "%a:fpr($1), %b:fpr($1), %c:fpr($1), %a, %i:fpr($1)"), &["tbl4|tbx3", "<16 x s8>"]),
        (
            "G_INTRINSIC_W_SIDE_EFFECTS",
            "%x:fpr($0), %y:fpr($0) = OP intrinsic(@llvm.aarch64.neon.$2), %p:gpr(p0) :: (load ($1), align 1)",
            &["<8 x s8>;s128|<4 x s32>;s256|s64;s128", "ld2|ld1x2"],
        ),
        (
            "G_INTRINSIC_W_SIDE_EFFECTS",
            "%x:fpr($0), %y:fpr($0), %z:fpr($0) = OP intrinsic(@llvm.aarch64.neon.$2), %p:gpr(p0) :: (load ($1), align 1)",
            &["<4 x s16>;s192;ld3|<4 x s16>;s48;ld3r"],
        ),
        (
            "G_INTRINSIC_W_SIDE_EFFECTS",
            "OP intrinsic(@llvm.aarch64.neon.$2), %a:fpr($0), %b:fpr($0), %a, %c:fpr($0), %p:gpr(p0) :: (store ($1), align 1)",
            &["<8 x s8>;s256|<2 x s64>;s512", "st4|st1x4"],
        ),
        (
            "G_INTRINSIC_W_SIDE_EFFECTS",
            "%i:gpr(s64) = G_CONSTANT i64 1
            %x:fpr($0), %y:fpr($0) = OP intrinsic(@llvm.aarch64.neon.ld2lane), %a:fpr($0), %b:fpr($0), %i, %p:gpr(p0) $1
            OP intrinsic(@llvm.aarch64.neon.st2lane), %y, %x, %i, %q:gpr(p0) :: (store (s32), align 1)",
            &["<4 x s16>|<8 x s16>", ":: (load (s32), align 1)"],
        ),
    ],
};

fn short_name<'i>(op: &Op<'i>) -> Option<&'i str> {
    op.opcode.strip_prefix("llvm.aarch64.neon.")
}

fn lane_wise(b: &mut Builder, op: &Op) -> Option<()> {
    let (name, inputs) = (short_name(op)?, op.inputs());
    let result = op.value(0).filter(|result| result.ty.is_vector() && is_register(result.ty))?;
    let is_in = |lists: &[&str]| lists.iter().flat_map(|names| names.split('|')).any(|listed| listed.trim() == name);
    let (stem, own, from) = (name.to_uppercase(), arrangement(result.ty), arrangement(inputs.first()?.ty));
    // LLVM lists the floating-point controls among what these two read, though they have no use for them.
    let computed = if is_in(&["sqdmulh|sqrdmulh"]) {
        b.neon_float(&format!("{stem}{own}"), result.ty, &inputs)
    } else if is_in(&UNIFORM) || is_in(&[NARROWING]) {
        b.neon(&format!("{stem}{own}"), result.ty, inputs)
    } else if is_in(&[PRODUCTS, PAIR_SUMS, HIGH_HALVES]) {
        b.neon(&format!("{stem}{from}_{own}"), result.ty, inputs)
    } else if is_in(&[NARROWING_SHIFTS]) {
        let amount = u32::try_from(op.imm(3).or_else(|| b.number(op.value(3)?))?).ok()?;
        (1..=result.ty.lane_bits()).contains(&amount).then_some(())?;
        b.neon(&format!("{stem}{own}_shift"), result.ty, [op.value(2)?.into(), imm(amount)])
    } else {
        (is_in(&FLOAT) && own == from).then_some(())?;
        b.neon_float(&float_opcode(&stem, result.ty)?, result.ty, &inputs)
    };
    b.deliver(result, computed)
}

/// A result that is wider than the lanes is extended as the name says.
fn across(b: &mut Builder, op: &Op) -> Option<()> {
    let ([result, x], (sign, name)) = (op.registers()?, short_name(op)?.split_at_checked(1)?);
    let reduced = match (sign, name) {
        ("s" | "u", "addv") => b.across("ADD", x)?,
        ("s" | "u", "minv" | "maxv") => b.across(&[sign, &name[..3]].concat().to_uppercase(), x)?,
        _ => return None,
    };
    let bits = x.ty.lane_bits();
    if bits == result.bits() {
        return b.deliver_low(result, reduced);
    }
    let extended = b.extended_lane(reduced, (0, bits), sign == "s", result.bits());
    b.deliver(result, extended)
}

/// TBL, and TBX, whose first operand is what an index out of range leaves.
fn look_up(b: &mut Builder, op: &Op) -> Option<()> {
    let (result, inputs, stem) = (op.value(0)?, op.inputs(), short_name(op)?.get(..3)?);
    let (old, rest) = inputs.split_at_checked(["tbl", "tbx"].iter().position(|&own| own == stem)?)?;
    let (&indices, table) = rest.split_last()?;
    let opcode = format!("{}{}{}", stem.to_uppercase(), bytes_of(result.ty), COUNTS.get(table.len().checked_sub(1)?)?);
    let table = b.list(table, 128);
    let found = b.neon(&opcode, result.ty, old.iter().copied().chain([table, indices]));
    b.deliver(result, found)
}

/// The instruction for `ld2`, `st1x3`, `ld4r`, `st2lane` and their like, on `count` registers.
fn transfer_opcode(name: &str, ty: Type, count: usize) -> Option<String> {
    let (way, rest) = name.split_at_checked(2).filter(|(way, _)| ["ld", "st"].contains(way))?;
    let (way, word) = (way.to_uppercase(), COUNTS.get(count.checked_sub(1)?)?);
    let shape = format!("v{}{}", ty.lanes(), letter(ty.lane_bits()));
    Some(match rest.strip_prefix(&count.to_string()) {
        // With one lane to a register there is nothing to interleave.
        Some("") if ty.is_vector() => format!("{way}{count}{word}{shape}"),
        Some("") => format!("{way}1{word}{shape}"),
        Some("r") => format!("{way}{count}R{shape}"),
        Some("lane") => format!("{way}{count}i{}", ty.lane_bits()),
        _ => (rest == format!("1x{count}")).then(|| format!("{way}1{word}{shape}"))?,
    })
}

/// Loads and stores of structures. Those of one lane work on Q registers.
fn transfer(b: &mut Builder, op: &Op) -> Option<()> {
    let (name, results, mut inputs) = (short_name(op)?, op.results(), op.inputs());
    let address = inputs.pop()?;
    let index = if name.ends_with("lane") { Some(u32::try_from(b.constant_of(inputs.pop()?)?).ok()?) } else { None };
    let members: &[Value] = if results.is_empty() { &inputs } else { &results };
    let ty = Some(members.first()?.ty).filter(|&ty| is_register(ty) && index.is_none_or(|index| index < ty.lanes()))?;
    let (opcode, bits) = (transfer_opcode(name, ty, members.len())?, if index.is_some() { 128 } else { ty.bits() });
    let read = (!inputs.is_empty()).then(|| Operand::from(b.list(&inputs, bits)));
    let (address, loaded) =
        (b.in_general(address), (!results.is_empty()).then(|| b.list_register(bits, results.len())));
    let operands = [loaded.map(Value::result), read, index.map(imm), Some(address.into())];
    b.emit(&opcode, operands.into_iter().flatten()).memory.clone_from(&op.instruction.memory);
    results.into_iter().enumerate().try_for_each(|(place, result)| {
        let whole = ty.with_lanes(bits / ty.lane_bits());
        let member = b.neon("COPY", whole, [part(loaded?, &format!("{}sub{place}", letter(bits)))]);
        b.deliver_low(result, member)
    })
}
