//! Addition and subtraction, and the forms of second operand that they share with other instructions.

use mirtv_arm_family::nzcv;
use mirtv_ir::{Instruction, Operand};
use mirtv_machine::{Program, Result, Step, Table, malformed, virtual_register};
use mirtv_term::Term;

use crate::form::Rows;
use crate::registers::NZCV;
use crate::{SIZES, addresses};

/// Decodes the operands from the third on.
pub(super) type Second = for<'s, 'a> fn(&mut Step<'s, 'a>) -> Result<Term<'a>>;

/// The emulator that Debian 12 has is older than the instruction.
pub(super) const TOO_NEW: &str = "QEMU 7.2 lacks it";

pub(super) fn add_opcodes(table: &mut Table) {
    for (size, r, width) in SIZES {
        for (name, subtracts, sets_flags) in
            [("ADD", false, false), ("ADDS", false, true), ("SUB", true, false), ("SUBS", true, true)]
        {
            let result = if sets_flags { r.to_string() } else { format!("{r}sp") };
            let from_word = "0..5|8..13|16..21|32..37|40..45|48..53";
            let mut forms: Vec<(&str, String, Second)> = vec![
                ("ri", format!("{result} = {r}sp 0..4096 0|12"), immediate),
                ("rr", format!("{r} = {r} {r}"), plain),
                ("rs", format!("{r} = {r} {r} {}", shifts(width, 3)), shifted),
            ];
            if width == 32 {
                forms.push(("rx", format!("{result} = wsp w {from_word}|24..29|56..61"), extended));
            } else {
                forms.push(("rx", format!("{result} = xsp w {from_word}"), extended));
                forms.push(("rx64", format!("{result} = xsp x 24..29|56..61"), extended));
            }
            for (suffix, form, second) in forms {
                table.row(format!("{name}{size}{suffix}"), form, move |cx| add(cx, second, subtracts, sets_flags));
            }
        }
        for (name, subtracts, sets_flags) in
            [("ADC", false, false), ("ADCS", false, true), ("SBC", true, false), ("SBCS", true, true)]
        {
            table.row(format!("{name}{size}r"), format!("{r} = {r} {r}"), move |cx| carry(cx, subtracts, sets_flags));
        }
        for (name, signed, most) in
            [("SMAX", true, true), ("SMIN", true, false), ("UMAX", false, true), ("UMIN", false, false)]
        {
            let range = if signed { "-128..128" } else { "0..256" };
            let forms: [(&str, String, Second); 2] =
                [("rr", r.into(), plain), ("ri", range.into(), |cx| Ok(cx.terms.int(cx.width(0)?, cx.imm(2)?)))];
            for (suffix, form, second) in forms {
                table.unrun_row(format!("{name}{size}{suffix}"), format!("{r} = {r} {form}"), TOO_NEW, move |cx| {
                    let (a, b) = (cx.bits(1)?, second(cx)?);
                    cx.define(0, if most { a.max(b, signed) } else { a.min(b, signed) })
                });
            }
        }
    }
}

/// The immediates that encode the first `kinds` of LSL, LSR, ASR and ROR, as a form gives them.
pub(super) fn shifts(width: u32, kinds: u32) -> String {
    (0..kinds).map(|kind| format!("{}..{}", 64 * kind, 64 * kind + width)).collect::<Vec<_>>().join("|")
}

pub(super) fn plain<'a>(cx: &mut Step<'_, 'a>) -> Result<Term<'a>> {
    cx.bits(2)
}

pub(super) fn shifted<'a>(cx: &mut Step<'_, 'a>) -> Result<Term<'a>> {
    let (value, shift) = (cx.bits(2)?, cx.imm(3)? as u32);
    let amount = shift % 64;
    Ok(match shift / 64 {
        0 => value.shl_by(amount),
        1 => value.lshr_by(amount),
        2 => value.ashr_by(amount),
        _ => value.rotate_right(value.like(amount)),
    })
}

/// The immediate holds the signedness, the size to extend from and a left shift, in one, two and three bits.
fn extended<'a>(cx: &mut Step<'_, 'a>) -> Result<Term<'a>> {
    let (value, how) = (cx.bits(2)?, cx.imm(3)? as u32);
    let kept = value.trunc(value.width().min(8 << (how / 8 % 4)));
    Ok(kept.extend(cx.width(0)?, how >= 32).shl_by(how % 8))
}

fn immediate<'a>(cx: &mut Step<'_, 'a>) -> Result<Term<'a>> {
    let (width, shift) = (cx.width(0)?, cx.imm(3)? as u32);
    if shift != 0 && cx.symbol(1).is_ok() {
        return malformed("the offset from a stack object is shifted, which the layout of the frame ignores");
    }
    match cx.symbol(2) {
        Ok(_) => Ok(addresses::addend(cx, 2, shift)?.trunc(width)),
        Err(_) => Ok(cx.imm_bits(2, width)?.shl_by(shift)),
    }
}

/// Whether the result is compared with zero, or with what a pass may make zero of. Nothing else lets a pass act on `nsw`.
pub(super) fn is_tested_sum(program: &Program, sum: &Instruction) -> bool {
    let source = |user: &Instruction| program.definition(virtual_register(user.operands.get(user.defs)?)?);
    let is_test = |test: &&Instruction| match test.opcode.as_str() {
        "SUBSWri" | "SUBSXri" | "ADDSWri" | "ADDSXri" => matches!(test.operands.get(2), Some(Operand::Imm(0 | 1))),
        opcode => ["CBZ", "CBNZ", "TBZ", "TBNZ"].iter().any(|stem| opcode.starts_with(stem)),
    };
    let find = || {
        let tested = program.function.instructions().filter(is_test).filter_map(|test| {
            let mut chain = std::iter::successors(source(test), |copy| source(copy)).take(program.definitions.len());
            chain.find(|link| link.opcode != "COPY")
        });
        tested.map(|found| found.line).collect()
    };
    ["ADD", "SUB", "ADC", "SBC"].iter().any(|stem| sum.opcode.starts_with(stem))
        && program.tested_sums.get_or_init(find).contains(&sum.line)
}

fn add(cx: &mut Step, second: Second, subtracts: bool, sets_flags: bool) -> Result<()> {
    let (a, b) = (addresses::base(cx, 1)?, second(cx)?);
    if sets_flags {
        cx.define_unit(NZCV, if subtracts { a.flags_of_subtracting(b) } else { nzcv::of_adding(a, b) })?;
    }
    let result = if subtracts { a - b } else { a + b };
    cx.note_sum([a, b], subtracts);
    // The peephole optimiser takes a sum's flags for those of comparing it with zero, if it is promised not to overflow.
    if cx.has_flag(mirtv_ir::Flags::NSW) && !cx.program.has_generic_opcodes && !cx.program.allocated {
        let overflows = || (if subtracts { a.flags_of_subtracting(b) } else { nzcv::of_adding(a, b) }).bit(0);
        let is_poison = match cx.program.executes_promises {
            true => cx.flag_poison(mirtv_ir::Flags::NSW, overflows),
            false if !is_tested_sum(cx.program, cx.instruction) => cx.terms.truth(false),
            false => Some(cx.licence(cx.terms.apply("relying on nsw", 8, &[result])))
                .filter(|relies| !relies.is_zero())
                .map_or(cx.terms.truth(false), |relies| relies & overflows()),
        };
        if !is_poison.is_zero() {
            let value = cx.tainted(result).as_lane().poison_if(is_poison).into();
            return cx.define_slot(0, mirtv_machine::Slot { value, origin: mirtv_machine::Origin::ClearsRest });
        }
    }
    cx.define(0, result)
}

/// ADC and SBC. A subtraction adds the complement, so a clear carry flag is a borrow.
fn carry(cx: &mut Step, subtracts: bool, sets_flags: bool) -> Result<()> {
    let (a, b, carry) = (cx.bits(1)?, cx.bits(2)?, nzcv::satisfy(cx.read_unit(NZCV), nzcv::CARRY_SET));
    let (sum, flags) = nzcv::add_with_carry(a, if subtracts { !b } else { b }, carry);
    if sets_flags {
        cx.define_unit(NZCV, flags)?;
    }
    cx.define(0, sum)
}
