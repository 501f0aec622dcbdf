//! Data processing: arithmetic, logic, moves and comparisons on a flexible operand.

use Operation::*;
use mirtv_arm_family::nzcv;
use mirtv_machine::{Result, Step, Table, Value};
use mirtv_term::Term;

use crate::form::{Rows, number, place_of};
use crate::operands::{carry, flags_of_result, holds, is_absent, unpredictable, word};
use crate::registers::CPSR;
use crate::shifter::Flexible::{self, *};
use crate::shifter::{SHIFTS, Shift, Shifted};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operation {
    And,
    Bic,
    Eor,
    Orr,
    Orn,
    Mov,
    Mvn,
    Add,
    Adc,
    Sub,
    Sbc,
    Rsb,
    Rsc,
}

/// Those that ARM, Thumb-2 and Thumb-1 all have.
const BINARY: [(&str, Operation); 9] = [
    ("AND", And),
    ("BIC", Bic),
    ("EOR", Eor),
    ("ORR", Orr),
    ("ADC", Adc),
    ("SBC", Sbc),
    ("ADD", Add),
    ("SUB", Sub),
    ("RSB", Rsb),
];

/// These keep only the flags.
const COMPARISONS: [(&str, Operation); 4] = [("TST", And), ("TEQ", Eor), ("CMP", Sub), ("CMN", Add)];

const MODIFIED: Flexible = Modified { thumb: false };
const MODIFIED_2: Flexible = Modified { thumb: true };

/// The suffix of an opcode, its last operands, and how they are read.
type Variant = (&'static str, &'static str, Flexible);

const ARM: [Variant; 4] = [
    ("ri", "modified", MODIFIED),
    ("rr", "r", Register),
    ("rsi", "r 1..256", PackedShift),
    ("rsr", "r r 1..5", PackedRegisterShift),
];
const THUMB_2: [Variant; 3] = [("ri", "modified2", MODIFIED_2), ("rr", "t", Register), ("rs", "t 1..256", PackedShift)];

pub(super) fn add_opcodes(table: &mut Table) {
    add_arm(table);
    add_thumb_2(table);
    add_thumb_1(table);
    add_conditional_moves(table);
}

/// CMN with a register has a `z` in its name.
fn comparison_name(name: &str, suffix: &str) -> String {
    format!("{name}{}{suffix}", if name == "CMN" && suffix != "ri" { "z" } else { "" })
}

fn add_arm(table: &mut Table) {
    for (suffix, last, flexible) in ARM {
        for (name, operation) in BINARY.into_iter().chain([("RSC", Rsc)]) {
            add(table, format!("{name}{suffix}"), &format!("r = r {last} pred cc"), operation, flexible);
        }
        for (name, operation) in COMPARISONS {
            add(table, comparison_name(name, suffix), &format!("r {last} pred"), operation, flexible);
        }
        for (name, operation) in [("MOV", Mov), ("MVN", Mvn)] {
            add(table, format!("{name}{}", &suffix[1..]), &format!("r = {last} pred cc"), operation, flexible);
        }
    }
    add(table, "MOVr_TC", "r<4 = r<4 pred cc", Mov, Register);
    add(table, "MOVi16", "r = 0..65536 pred", Mov, Scaled(1));
    add(table, "RRX", "r = r", Mov, Fixed(Shift::Rrx, 0));
    for (name, shift) in [("LSRs1", Shift::Lsr), ("ASRs1", Shift::Asr)] {
        for (prefix, form) in [("", "r = r"), ("t2", "t = t pred")] {
            let meaning = move |cx: &mut Step| run(cx, Mov, Fixed(shift, 1), 1, true);
            table.row(format!("{prefix}{name}"), form, meaning);
            for era in ["flag", "glue"] {
                let old = format!("{prefix}MOVsr{}_{era}", if shift == Shift::Lsr { 'l' } else { 'a' });
                table.unrun_row(old, form, "only older releases of LLVM have this name", meaning);
            }
        }
    }
}

fn add_thumb_2(table: &mut Table) {
    for (suffix, last, flexible) in THUMB_2 {
        for (name, operation) in BINARY.into_iter().chain([("ORN", Orn)]) {
            let first = match operation {
                Add | Sub if suffix == "ri" => "t = r",
                Add | Sub => "r = r",
                _ => "t = t",
            };
            add(table, format!("t2{name}{suffix}"), &format!("{first} {last} pred cc"), operation, flexible);
        }
        for (name, operation) in COMPARISONS {
            let first = if matches!(operation, Add | Sub) { 'r' } else { 't' };
            let name = format!("t2{}", comparison_name(name, suffix));
            add(table, name, &format!("{first} {last} pred"), operation, flexible);
        }
        add(table, format!("t2MVN{}", &suffix[1..]), &format!("t = {last} pred cc"), Mvn, flexible);
    }
    for (name, operation) in [("ADD", Add), ("SUB", Sub)] {
        add(table, format!("t2{name}ri12"), "t = r 0..4096 pred", operation, Scaled(1));
        add(table, format!("t2{name}spImm"), "sp = sp modified2 pred cc", operation, MODIFIED_2);
        add(table, format!("t2{name}spImm12"), "sp = sp 0..4096 pred", operation, Scaled(1));
    }
    for (name, shift) in SHIFTS {
        add(table, format!("t2{name}ri"), &format!("t = t {} pred cc", amounts(shift)), Mov, ShiftBy(shift));
        add(table, format!("t2{name}rr"), "t = t t pred cc", Mov, ShiftByRegister(shift));
    }
    add(table, "t2MOVi", "t = modified2 pred cc", Mov, MODIFIED_2);
    add(table, "t2MOVi16", "t = 0..65536 pred", Mov, Scaled(1));
    add(table, "t2MOVr", "r = r pred cc", Mov, Register);
    add(table, "t2RRX", "t = t pred cc", Mov, Fixed(Shift::Rrx, 0));
}

fn amounts(shift: Shift) -> &'static str {
    match shift {
        Shift::Lsl => "0..32",
        Shift::Lsr | Shift::Asr => "1..33",
        Shift::Ror | Shift::Rrx => "1..32",
    }
}

fn add_thumb_1(table: &mut Table) {
    for (name, operation) in &BINARY[..6] {
        add(table, format!("t{name}"), "r<8 cc = r<8^0 r<8 pred", *operation, Register);
    }
    for (name, operation) in [("ADD", Add), ("SUB", Sub)] {
        add(table, format!("t{name}rr"), "r<8 cc = r<8 r<8 pred", operation, Register);
        add(table, format!("t{name}i3"), "r<8 cc = r<8 0..8 pred", operation, Scaled(1));
        add(table, format!("t{name}i8"), "r<8 cc = r<8^0 0..256 pred", operation, Scaled(1));
        add(table, format!("t{name}spi"), "sp = sp 0..128 pred", operation, Scaled(4));
    }
    for (name, shift) in &SHIFTS[..3] {
        let amounts = if *shift == Shift::Lsl { "1..32" } else { "1..33" };
        add(table, format!("t{name}ri"), &format!("r<8 cc = r<8 {amounts} pred"), Mov, ShiftBy(*shift));
        add(table, format!("t{name}rr"), "r<8 cc = r<8^0 r<8 pred", Mov, ShiftByRegister(*shift));
    }
    for (name, form, operation, flexible) in [
        ("tROR", "r<8 cc = r<8^0 r<8 pred", Mov, ShiftByRegister(Shift::Ror)),
        ("tRSB", "r<8 cc = r<8 pred", Rsb, Zero),
        ("tMVN", "r<8 cc = r<8 pred", Mvn, Register),
        ("tMOVi8", "r<8 cc = 0..256 pred", Mov, Scaled(1)),
        ("tMOVr", "r = r pred", Mov, Register),
        ("tADDhirr", "r = r^0 r pred", Add, Register),
        ("tADDspr", "sp = sp r pred", Add, Register),
        ("tADDrSP", "r = sp r^0 pred", Add, Register),
        ("tADDrSPi", "r<8 = sp 0..256 pred", Add, Scaled(4)),
        ("tCMPi8", "r<8 0..256 pred", Sub, Scaled(1)),
        ("tCMPr", "r<8 r<8 pred", Sub, Register),
        ("tCMNz", "r<8 r<8 pred", Add, Register),
        ("tTST", "r<8 r<8 pred", And, Register),
    ] {
        add(table, name, form, operation, flexible);
    }
    table.row("tMOVSr", "r<8 = r<8", |cx| run(cx, Mov, Register, 1, true));
    table.row("tCMPhir", "r r pred", |cx| match [0, 1].map(|index| number(cx, index)) {
        [Some(..8), Some(..8)] => unpredictable(cx),
        _ => run(cx, Sub, Register, 0, true),
    });
}

type Change = for<'a> fn(Term<'a>) -> Term<'a>;

const SELECTS: [(&str, Change); 4] =
    [("t2CSEL", |a| a), ("t2CSINC", |a| a.plus(1)), ("t2CSINV", |a| !a), ("t2CSNEG", |a| -a)];

fn add_conditional_moves(table: &mut Table) {
    let mut add = |name: String, r: char, last: &str, operation, flexible| {
        let form = format!("{r} = {r}^0 {last} cond");
        let condition = place_of(&form, "cond").expect("the form has one");
        table.row(name, form, move |cx| conditional_move(cx, operation, flexible, condition));
    };
    for (prefix, r, variants) in [("", 'r', &ARM[..]), ("t2", 't', &THUMB_2[..2])] {
        for &(suffix, last, flexible) in variants {
            add(format!("{prefix}MOVCC{}", &suffix[1..]), r, last, Mov, flexible);
        }
        add(format!("{prefix}MVNCCi"), r, variants[0].1, Mvn, variants[0].2);
        add(format!("{prefix}MOVCCi16"), r, "0..65536", Mov, Scaled(1));
        add(format!("{prefix}MOVCCi32imm"), r, "-2147483648..4294967296", Mov, Whole);
    }
    for (name, shift) in SHIFTS {
        add(format!("t2MOVCC{}", name.to_lowercase()), 't', &format!("t {}", amounts(shift)), Mov, ShiftBy(shift));
    }
    table.unrun_row("tMOVCCr_pseudo", "r = r r cond", "it becomes a branch before registers are allocated", |cx| {
        conditional_move(cx, Mov, Register, 3)
    });
    for (name, change) in SELECTS {
        table.unrun_row(name, "t = tz tz 0..14", "only M-profile has it", move |cx| select(cx, change));
    }
}

/// Gives its first source if the condition holds, and otherwise the second with a `change`.
fn select(cx: &mut Step, change: Change) -> Result<()> {
    let holds = holds(cx, 3)?;
    let (first, second) = (cx.value(1)?.as_lane(), cx.value(2)?.as_lane());
    let chosen = Value::select(holds, first.into(), second.map(change).into());
    cx.define_value(0, Value { bits: chosen.bits, poison: chosen.poison | cx.tainted(chosen.bits).poison })
}

/// An instruction with no result always sets the flags, and any other does if its `cc` says so.
fn add(table: &mut Table, name: impl Into<mirtv_ir::Name>, form: &str, operation: Operation, flexible: Flexible) {
    let (results, cc) = (place_of(form, "=").unwrap_or(0), place_of(form, "cc"));
    table.row(name, form, move |cx| {
        let sets_flags = results == 0 || cc.is_some_and(|cc| !is_absent(cx, cc));
        run(cx, operation, flexible, results, sets_flags)
    });
}

fn run(cx: &mut Step, operation: Operation, flexible: Flexible, results: usize, sets_flags: bool) -> Result<()> {
    let is_unary = matches!(operation, Mov | Mvn);
    let second = flexible.read(cx, results + usize::from(!is_unary), sets_flags)?;
    let first = if is_unary { second.value } else { word(cx, results)? };
    let carry = if matches!(operation, Adc | Sbc | Rsc) { carry(cx) } else { cx.terms.truth(false) };
    let result = operation.result(first, second.value, carry);
    if sets_flags {
        let flags = operation.flags(cx, result, (first, second), carry);
        cx.define_unit(CPSR, flags)?;
    }
    if results == 0 { Ok(()) } else { cx.define(0, result) }
}

impl Operation {
    fn result<'a>(self, a: Term<'a>, b: Term<'a>, carry: Term<'a>) -> Term<'a> {
        match self {
            And => a & b,
            Bic => a & !b,
            Eor => a ^ b,
            Orr => a | b,
            Orn => a | !b,
            Mov => b,
            Mvn => !b,
            Add => a + b,
            Sub => a - b,
            Rsb => b - a,
            Adc | Sbc | Rsc => self.carrying(a, b, carry).0,
        }
    }

    fn carrying<'a>(self, a: Term<'a>, b: Term<'a>, carry: Term<'a>) -> (Term<'a>, Term<'a>) {
        match self {
            Sbc => nzcv::add_with_carry(a, !b, carry),
            Rsc => nzcv::add_with_carry(b, !a, carry),
            _ => nzcv::add_with_carry(a, b, carry),
        }
    }

    fn flags<'a>(
        self,
        cx: &mut Step<'_, 'a>,
        result: Term<'a>,
        (a, b): (Term<'a>, Shifted<'a>),
        carry: Term<'a>,
    ) -> Term<'a> {
        match self {
            Add => nzcv::of_adding(a, b.value),
            Sub => a.flags_of_subtracting(b.value),
            Rsb => b.value.flags_of_subtracting(a),
            Adc | Sbc | Rsc => self.carrying(a, b.value, carry).1,
            _ => flags_of_result(cx, result, b.carry),
        }
    }
}

/// The value that is not chosen passes on no poison.
fn conditional_move(cx: &mut Step, operation: Operation, flexible: Flexible, condition: usize) -> Result<()> {
    let holds = holds(cx, condition)?;
    let kept = cx.value(1)?;
    let kept = Value { bits: kept.bits, poison: kept.poison | cx.tainted(kept.bits).poison };
    let moved = flexible.read(cx, 2, false)?.value;
    let moved = cx.tainted(if operation == Mvn { !moved } else { moved });
    cx.define_value(0, Value::select(holds, moved, kept))
}
