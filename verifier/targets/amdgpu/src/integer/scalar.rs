//! The scalar ALU. Moves, bitwise operations and selections also work on lane masks, and are with the wave.

use mirtv_generic::lanes::{Binary, Unary};
use mirtv_machine::Table;
use mirtv_term::Term;

use super::SIGNS;
use super::bits::{bit_field, bit_mask, highest_change, highest_one, lowest_one, shift_left, shift_right, with_carry};
use crate::operands::{self, BARE};
use crate::registers::SCC;

const WORDS: &str = "i32=i32,i32";
const PAIRS: &str = "i64=i64,i64";

/// Adds an operation that leaves `scc` alone.
fn add<const N: usize>(
    table: &mut Table,
    name: &str,
    signature: &str,
    compute: impl for<'a> Fn([Term<'a>; N]) -> Term<'a> + Clone + Send + Sync + 'static,
) {
    operands::add(table, name, signature, BARE, move |_, op| Ok(compute(op.get())));
}

/// Adds an operation that gives its result and `scc`.
fn add_flagged<const N: usize>(
    table: &mut Table,
    name: &str,
    signature: &str,
    compute: impl for<'a> Fn([Term<'a>; N]) -> (Term<'a>, Term<'a>) + Clone + Send + Sync + 'static,
) {
    operands::add(table, name, signature, BARE, move |cx, op| {
        let (result, flag) = compute(op.get());
        cx.define_unit(SCC, flag).map(|()| result)
    });
}

/// Adds an operation after which `scc` says whether the result is not zero.
fn add_tested<const N: usize>(
    table: &mut Table,
    name: &str,
    signature: &str,
    compute: impl for<'a> Fn([Term<'a>; N]) -> Term<'a> + Clone + Send + Sync + 'static,
) {
    add_flagged(table, name, signature, move |sources| {
        let result = compute(sources);
        (result, result.nonzero())
    });
}

pub(super) fn add_opcodes(table: &mut Table) {
    add_sums(table);
    for (sign, signed) in SIGNS {
        add_signed(table, sign, signed);
    }
    for width in [32, 64] {
        add_shifts(table, width);
        add_counts(table, width);
    }
    add(table, "S_MUL_I32", WORDS, |[a, b]| a * b);
    add(table, "S_MUL_U64", PAIRS, |[a, b]| a * b);
    add(table, "S_MOVK_I32", "i32=k16", |[a]| a.sext(32));
    add(table, "S_MULK_I32", "i32=i32,k16", |[a, b]| a * b.sext(32));
    add_tested(table, "S_ABS_I32", "i32=i32", |[a]| a.abs());
    add_tested(table, "S_ABSDIFF_I32", WORDS, |[a, b]| (a - b).abs());
    for width in [8, 16] {
        add(table, &format!("S_SEXT_I32_I{width}"), "i32=i32", move |[a]| a.trunc(width).sext(32));
    }
    for (name, low, high) in [("LL", 0, 0), ("LH", 0, 1), ("HL", 1, 0), ("HH", 1, 1)] {
        add(table, &format!("S_PACK_{name}_B32_B16"), WORDS, move |[a, b]| a.lane(low, 16).concat(b.lane(high, 16)));
    }
}

fn add_sums(table: &mut Table) {
    add_flagged(table, "S_ADDK_I32", "i32=i32,k16", |[a, b]| (a + b.sext(32), a.add_overflows(b.sext(32), true)));
    for (name, subtracts) in [("S_ADDC_U32", false), ("S_SUBB_U32", true)] {
        operands::add(table, name, WORDS, BARE, move |cx, op| {
            let (result, carry) = with_carry(op.get(), cx.read_unit(SCC), subtracts);
            cx.define_unit(SCC, carry).map(|()| result)
        });
    }
    let wide: [(&str, Binary); 2] = [("ADD", |a, b| a + b), ("SUB", |a, b| a - b)];
    for (name, compute) in wide {
        add(table, &format!("S_{name}_U64"), PAIRS, move |[a, b]| compute(a, b));
        // What the expansion leaves in `scc` depends on the chip.
        operands::add(table, &format!("S_{name}_U64_PSEUDO"), PAIRS, BARE, move |cx, op| {
            let lost = cx.choose(1);
            cx.define_unit(SCC, lost).map(|()| compute(op.sources[0], op.sources[1]))
        });
    }
    for by in 1..=4 {
        add_flagged(table, &format!("S_LSHL{by}_ADD_U32"), WORDS, move |[a, b]| {
            (a.shl_by(by) + b, a.extract(32 - by, by).nonzero() | a.shl_by(by).add_overflows(b, false))
        });
    }
}

fn add_signed(table: &mut Table, sign: char, signed: bool) {
    let name = |operation| format!("S_{operation}_{sign}32");
    add_flagged(table, &name("ADD"), WORDS, move |[a, b]| (a + b, a.add_overflows(b, signed)));
    add_flagged(table, &name("SUB"), WORDS, move |[a, b]| (a - b, a.sub_overflows(b, signed)));
    add_flagged(table, &name("MIN"), WORDS, move |[a, b]| (a.min(b, signed), a.less(b, signed)));
    add_flagged(table, &name("MAX"), WORDS, move |[a, b]| (a.max(b, signed), !a.less(b, signed)));
    add(table, &name("MUL_HI"), WORDS, move |[a, b]| a.mul_high(b, signed));
    // It promises that its operands are extended. One expansion multiplies their low words, and the other all of them.
    operands::add(table, &format!("S_MUL_{sign}64_{sign}32_PSEUDO"), PAIRS, BARE, move |cx, op| {
        let [a, b] = op.get();
        let [is_first_whole, is_second_whole] = [a, b].map(|it| it.trunc(32).extend(64, signed).equals(it));
        let (narrow, is_wide) =
            (a.trunc(32).widening_mul(b.trunc(32), signed), !(is_first_whole & is_second_whole) & cx.choose(1));
        Ok(is_wide.select(a * b, narrow))
    });
}

fn add_shifts(table: &mut Table, width: u32) {
    let signature = &format!("i{width}=i{width},i32");
    add_tested(table, &format!("S_LSHL_B{width}"), signature, |[a, by]| shift_left(a, by));
    add_tested(table, &format!("S_LSHR_B{width}"), signature, |[a, by]| shift_right(a, by, false));
    add_tested(table, &format!("S_ASHR_I{width}"), signature, |[a, by]| shift_right(a, by, true));
    for (sign, signed) in SIGNS {
        add_tested(table, &format!("S_BFE_{sign}{width}"), signature, move |[a, field]| {
            bit_field(a, field, field.extract(16, 7), signed)
        });
    }
    add(table, &format!("S_BFM_B{width}"), &format!("i{width}=i32,i32"), move |[size, low]| bit_mask(size, low, width));
    add(table, &format!("S_BREV_B{width}"), &format!("i{width}=i{width}"), |[a]| a.reverse(1));
    let signature = &format!("i{width}=i32,i{width}");
    add(table, &format!("S_BITSET0_B{width}"), signature, |[place, a]| a & !shift_left(a.like(1), place));
    add(table, &format!("S_BITSET1_B{width}"), signature, |[place, a]| a | shift_left(a.like(1), place));
}

fn add_counts(table: &mut Table, width: u32) {
    let signature = &format!("i32=i{width}");
    add_tested(table, &format!("S_BCNT0_I32_B{width}"), signature, |[a]| (!a).count_ones().trunc(32));
    add_tested(table, &format!("S_BCNT1_I32_B{width}"), signature, |[a]| a.count_ones().trunc(32));
    let searches: [(&str, Unary); 3] = [("FF0", |a| lowest_one(!a)), ("FF1", lowest_one), ("FLBIT", highest_one)];
    for (name, search) in searches {
        add(table, &format!("S_{name}_I32_B{width}"), signature, move |[a]| search(a));
    }
    add(table, if width == 32 { "S_FLBIT_I32" } else { "S_FLBIT_I32_I64" }, signature, |[a]| highest_change(a));
}
