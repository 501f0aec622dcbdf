//! Barriers, hints, traps and system registers.

use mirtv_arm_family::barriers::{Numbered, unmodelled};
use mirtv_arm_family::operands::constant;
use mirtv_machine::{Check, Part, Register, Result, Step, Strength, Table, unsupported};

use crate::addresses::thread_pointer;
use crate::form::Rows;
use crate::registers::NZCV;

const UNSEEN: &str = "one thread cannot see its effect";
const UNKNOWN: &str = "the system chooses its result";

/// System registers, by their encodings.
const FLAGS: i64 = 0xda10;
const USUAL_THREAD_POINTER: i64 = 0xde82;
/// The features that put the thread pointer elsewhere. The first that is on decides.
const THREAD_POINTERS: [(&str, i64); 4] =
    [("tpidr-el3", 0xf682), ("tpidr-el2", 0xe682), ("tpidr-el1", 0xc684), ("tpidrro-el0", 0xde83)];

fn thread_register(cx: &Step) -> i64 {
    let chosen = THREAD_POINTERS.iter().find(|(feature, _)| cx.program.feature(feature) == Some(true));
    chosen.map_or(USUAL_THREAD_POINTER, |chosen| chosen.1)
}

/// Instructions with one immediate, each of which has an intrinsic of the same name.
const NUMBERED: [(&str, &str, Numbered); 4] = [
    ("DMB", "0..16", memory_barrier),
    ("DSB", "0..16", |cx, option| unmodelled(cx, format!("DSB {option}"))),
    ("ISB", "0..16", |cx, option| unmodelled(cx, format!("ISB {option}"))),
    ("HINT", "0..128", hint),
];

pub(super) fn add_opcodes(table: &mut Table) {
    for (name, form, meaning) in NUMBERED {
        table.unrun_row(name, form, UNSEEN, move |cx| meaning(cx, cx.imm(0)? as u64));
        table.add(format!("llvm.aarch64.{}", name.to_lowercase()), Check::Untestable(UNSEEN), move |cx| {
            constant(cx, 1).and_then(|number| meaning(cx, number))
        });
    }
    table.add("llvm.thread.pointer", Check::Untestable(UNKNOWN), |cx| cx.define_value(0, thread_pointer(cx)));
    table.unrun_row("MOVbaseTLS", "x =", UNKNOWN, |cx| cx.define(0, thread_pointer(cx)));
    table.row("CLREX", "0..16", |cx| cx.clear_monitor());
    table.add("llvm.aarch64.clrex", Check::Untestable(UNSEEN), |cx| cx.clear_monitor());
    for (name, rest) in
        [("PRFMui", "0..4096"), ("PRFUMi", "-256..256"), ("PRFMroW", "w 0..2 0..2"), ("PRFMroX", "x 0..2 0..2")]
    {
        table.row(name, format!("0..32 xsp {rest}"), |_| Ok(()));
    }
    for name in ["PRFMl", "G_AARCH64_PREFETCH", "llvm.aarch64.prefetch"] {
        table.add(name, Check::Untestable(UNSEEN), mirtv_generic::copies::nothing);
    }
    table.unrun_row("BRK", "0..65536", "it stops the program", breakpoint);
    table.add("MRS", format!("x = {FLAGS}"), read_system_register);
    table.add("MSR", format!("{FLAGS} x"), write_system_register);
}

/// The barriers of the inner shareable domain are the fences of the language.
fn memory_barrier(cx: &mut Step, option: u64) -> Result<()> {
    match option {
        0b1011 => cx.fence(Strength::all() - Strength::POLICY),
        0b1001 => cx.fence(Strength::ACQUIRE),
        _ => unmodelled(cx, format!("DMB {option}")),
    }
}

fn hint(cx: &mut Step, number: u64) -> Result<()> {
    match number {
        // NOP, and the marks on branch targets.
        0 | 32 | 34 | 36 | 38 => Ok(()),
        // Waiting, signalling and speculation barriers.
        1..=6 | 16..=20 | 22 => unmodelled(cx, format!("HINT {number}")),
        _ => crate::signing::hint(cx, number).unwrap_or_else(|| unsupported("a hint that may change registers")),
    }
}

/// The system gives some numbers the meanings of the generic traps.
fn breakpoint(cx: &mut Step) -> Result<()> {
    match cx.imm(0)? {
        1 => cx.trap("a trap"),
        0xf000 => cx.pause("a debug trap"),
        number @ 0x5500..=0x55ff => cx.trap(&format!("sanitizer trap {}", number as u8)),
        number => cx.pause(&format!("breakpoint {number}")),
    }
}

fn read_system_register(cx: &mut Step) -> Result<()> {
    let value = match cx.imm(1)? {
        number if number == thread_register(cx) => thread_pointer(cx),
        FLAGS => cx.read_unit(NZCV).zext(64).shl_by(28),
        _ => return cx.opaque(),
    };
    // Every `MRS` is said to define the flags, and none changes them.
    if cx.declares(NZCV) {
        let flags = cx.kept_of(&Register { parts: [Part { unit: Some(NZCV), low: 0, width: 4 }].into() });
        cx.define_unit_value(NZCV, flags)?;
    }
    cx.define(0, value)
}

fn write_system_register(cx: &mut Step) -> Result<()> {
    match cx.imm(0)? {
        number if number == thread_register(cx) => unsupported("a change of the thread pointer"),
        FLAGS => {
            let flags = cx.read(1, 64)?.extract(28, 4);
            cx.define_unit(NZCV, flags)
        }
        _ => cx.opaque(),
    }
}
