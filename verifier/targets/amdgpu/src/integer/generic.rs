//! AMDGPU's own generic opcodes and intrinsics on integers. Most are an instruction under another name.

use mirtv_generic::lanes::{
    Boolean, Unary, any_poison, each_lane, first_input, lane_bits, map_lanes, map_uniform, require, same_types,
};
use mirtv_ir::Operand;
use mirtv_machine::{Lane, Result, Step, Table};
use mirtv_term::Term;

use super::bits::{
    DIFFERENCES, average_bytes, bit_field, highest_change, highest_one, lowest_one, median, multiply_24,
    multiply_add_64, pack_clamped, permute_bytes, truth_table,
};
use super::compare::RELATIONS;
use crate::NO_EMULATOR;

pub(super) fn add_opcodes(table: &mut Table) {
    let searches: [(&str, Unary); 3] =
        [("G_AMDGPU_FFBH_U32", highest_one), ("G_AMDGPU_FFBL_B32", lowest_one), ("llvm.amdgcn.sffbh", highest_change)];
    for (name, search) in searches {
        table.add(name, NO_EMULATOR, move |cx| {
            let width = lane_bits(cx, 0)?;
            map_lanes(cx, |_, [value]| search(value).sext(width))
        });
    }
    for (letter, signed) in [('U', false), ('S', true)] {
        table.add(format!("G_AMDGPU_{letter}MED3"), NO_EMULATOR, move |cx| {
            map_uniform(cx, |_, all| median(all, signed))
        });
        table.add(format!("llvm.amdgcn.{}bfe", letter.to_ascii_lowercase()), NO_EMULATOR, move |cx| {
            same_types(cx, 0, [2])?;
            require(cx, matches!(cx.width(0)?, 32 | 64) && cx.width(3)? == 32 && cx.width(4)? == 32)?;
            // The size counts modulo the width, as in the vector instruction and in LLVM's constant folding.
            map_lanes(cx, |_, [value, low, size]| bit_field(value, low, size.trunc(value.width().ilog2()), signed))
        });
    }
    for (sign, signed) in super::SIGNS {
        add_signed(table, sign, signed);
    }
    add_words(table, "G_AMDGPU_CVT_PK_I16_I32", |both| pack_clamped(both, true, true));
    add_words(table, "llvm.amdgcn.perm", permute_bytes);
    add_words(table, "llvm.amdgcn.lerp", average_bytes);
    add_words(table, "llvm.amdgcn.alignbyte", |[high, low, by]| low.funnel_right(high, by.shl_by(3)));
    for (name, differences) in DIFFERENCES.into_iter().filter(|&(name, _)| name != "SAD_U32") {
        let name = format!("llvm.amdgcn.{}", name.to_lowercase().replace('_', "."));
        add_words(table, &name, move |words| differences.add_to(words, false));
    }
    table.add("llvm.amdgcn.bitop3", NO_EMULATOR, |cx| {
        let entries = cx.terms.int(8, cx.imm(5)?);
        map_uniform(cx, |_, all: [_; 3]| truth_table(&all, entries, all[0].width()))
    });
    table.add("llvm.amdgcn.icmp", NO_EMULATOR, compare_lanes);
}

fn add_signed(table: &mut Table, sign: char, signed: bool) {
    let letter = sign.to_ascii_lowercase();
    table.add(format!("G_AMDGPU_MAD_{sign}64_{sign}32"), NO_EMULATOR, move |cx| {
        require(cx, [cx.width(2)?, cx.width(3)?, cx.width(4)?, lane_bits(cx, 0)?] == [32, 32, 64, 64])?;
        let flag = Boolean::of_operand(cx, 1)?;
        each_lane(cx, |_, lanes: [Lane; 3]| {
            let (sum, carry) = multiply_add_64(lanes.map(|lane| lane.bits), signed);
            Ok([sum, flag.write(carry)].map(|bits| Lane { bits, poison: any_poison(&lanes) }))
        })
    });
    table.add(format!("G_AMDGPU_S_MUL_{sign}64_{sign}32"), NO_EMULATOR, move |cx| {
        require(cx, lane_bits(cx, 0)? == 64)?;
        // It promises that its operands are extended already, so it may become a product of 32 bits or of 64.
        map_uniform(cx, |_, factors @ [a, b]| {
            let [first, second] = factors.map(|factor| factor.differs(factor.trunc(32).extend(64, signed)));
            Lane { bits: a.trunc(32).widening_mul(b.trunc(32), signed), poison: first | second }
        })
    });
    table.add(format!("llvm.amdgcn.mul.{letter}24"), NO_EMULATOR, move |cx| {
        let width = cx.width(0)?;
        define_from_words(cx, [2, 3], |[a, b]| multiply_24(a, b, signed, width))
    });
    add_words(table, &format!("llvm.amdgcn.mulhi.{letter}24"), move |[a, b]| multiply_24(a, b, signed, 64).lane(1, 32));
    add_words(table, &format!("llvm.amdgcn.cvt.pk.{letter}16"), move |both| pack_clamped(both, signed, signed));
}

/// Adds an operation on 32-bit inputs.
fn add_words<const N: usize>(
    table: &mut Table,
    name: &str,
    compute: impl for<'a> Fn([Term<'a>; N]) -> Term<'a> + Send + Sync + 'static,
) {
    table.add(name, NO_EMULATOR, move |cx| {
        let first = first_input(cx);
        define_from_words(cx, std::array::from_fn(|at| first + at), &compute)
    });
}

/// Defines the result from 32-bit operands, whatever their lanes. It is poison if any part of them is.
pub(super) fn define_from_words<'a, const N: usize>(
    cx: &mut Step<'_, 'a>,
    indices: [usize; N],
    compute: impl FnOnce([Term<'a>; N]) -> Term<'a>,
) -> Result<()> {
    let mut words = [cx.terms.zero(32); N];
    for (word, index) in words.iter_mut().zip(indices) {
        *word = cx.read(index, 32)?;
    }
    cx.define_value(0, cx.tainted(compute(words)))
}

/// A mask of the active lanes in which a comparison holds. The predicate is an `icmp`'s number: from 32 come the
/// equalities, four unsigned orders and four signed ones. With any other the result is poison.
fn compare_lanes(cx: &mut Step) -> Result<()> {
    same_types(cx, 2, [3])?;
    require(cx, matches!(cx.operand(4)?, Operand::Imm(_)))?;
    let (relation, signed) = match cx.imm(4)? {
        number @ 32..38 => (number - 32, false),
        number @ 38..42 => (number - 36, true),
        _ => return cx.define_value(0, Lane { bits: cx.terms.zero(cx.width(0)?), poison: cx.terms.truth(true) }),
    };
    let holds = RELATIONS[relation as usize].1(cx.bits(2)?, cx.bits(3)?, signed);
    let mask = cx.ballot(holds).zext(cx.width(0)?);
    cx.define_value(0, cx.tainted(mask))
}
