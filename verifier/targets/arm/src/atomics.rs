//! Exclusive and ordered accesses, compare-and-swap, barriers and the thread pointer.

use std::ops::Range;

use mirtv_arm_family::barriers::{Numbered, unmodelled};
use mirtv_arm_family::operands::constant;
use mirtv_generic::lanes::require;
use mirtv_ir::{BlockId, Instruction, Operand, Reg, RegFlags};
use mirtv_machine::{
    Breach, Check, Lane, Program, Result, Step, Strength, Table, Value, is_def, malformed, register_operands,
};

use crate::addresses::thread_pointer;
use crate::form::Rows;
use crate::operands::{require_apart, word};
use crate::registers::CPSR;
use crate::{SHARED, both};

/// What `__aeabi_read_tp` may change besides its result.
const LOST_FOR_THREAD_POINTER: [&str; 3] = ["r12", "lr", "cpsr"];

const USUAL_THREAD_REGISTER: i64 = 3;

const SIZES: [(&str, u32); 4] = [("B", 1), ("H", 2), ("", 4), ("D", 8)];
const ACQUIRE: Strength = Strength::ACQUIRE.union(Strength::SEQUENTIAL);
const UNSEEN: &str = "one thread cannot see its effect";
const UNKNOWN: &str = "the system chooses its result";

/// The stems of a load-exclusive and its store, and the strength of each.
const EXCLUSIVES: [(&str, &str, Strength, Strength); 2] =
    [("LDREX", "STREX", Strength::empty(), Strength::empty()), ("LDAEX", "STLEX", ACQUIRE, Strength::RELEASE)];

const BARRIERS: [(&str, Numbered); 3] = [
    ("DMB", memory_barrier),
    ("DSB", |cx, option| unmodelled(cx, format!("DSB {option}"))),
    ("ISB", |cx, option| unmodelled(cx, format!("ISB {option}"))),
];

pub(super) fn add_opcodes(table: &mut Table) {
    add_intrinsics(table);
    for name in ["HINT", "tHINT", "t2HINT"] {
        table.unrun_row(name, "0..256 pred", UNSEEN, |cx| hint(cx, cx.imm(0)? as u64));
    }
    for (prefix, r) in both("") {
        for (size, bytes) in SIZES {
            add_exclusive(table, (&prefix, size), r, bytes);
        }
        for &(size, bytes) in &SIZES[..3] {
            table.row(format!("{prefix}LDA{size}"), format!("{r} = p pred"), move |cx| {
                let loaded = pointer(cx, 1, false).and_then(|address| cx.load_value(address, bytes, ACQUIRE))?;
                cx.define_value(0, loaded.map(|bits| bits.zext(32)))
            });
            table.row(format!("{prefix}STL{size}"), format!("{r} p pred"), move |cx| {
                let (address, value) = (pointer(cx, 1, false)?, cx.value(0)?);
                cx.store_value(address, value.extract(0, 8 * bytes), Strength::RELEASE)
            });
        }
        add_system(table, &prefix, r);
    }
    table.row("CMP_SWAP_32", "r r = p r r", |cx| compare_and_swap(cx, 4));
    table.row("tCMP_SWAP_32", "t r<8 = p t t", |cx| compare_and_swap(cx, 4));
    for bytes in [1, 2] {
        for prefix in ["", "t"] {
            let (name, why) = (format!("{prefix}CMP_SWAP_{}", 8 * bytes), "llc's expansion overwrites a source");
            table.unrun_row(name, "r r = p r r", why, move |cx| compare_and_swap(cx, bytes));
        }
    }
    table.add("CMP_SWAP_64", Check::Untestable("its operands differ among releases"), |cx| {
        require_apart(cx, 0, 1..5)?;
        require_apart(cx, 1, 3..5)?;
        compare_and_swap(cx, 8)
    });
    // This routine keeps more registers than others do.
    table.add("&__aeabi_read_tp", Check::Untestable(UNKNOWN), |cx| {
        cx.clobber_as_call()?;
        cx.lose(&LOST_FOR_THREAD_POINTER)?;
        let pointer = usual_thread_pointer(cx)?;
        cx.set_result(cx.program.register("r0")?, pointer.into());
        Ok(())
    });
    for name in ["TPsoft", "tTPsoft"] {
        table.unrun_row(name, "", UNKNOWN, |cx| {
            cx.clobber_as_call()?;
            cx.lose(&LOST_FOR_THREAD_POINTER)?;
            cx.define_unit(0, usual_thread_pointer(cx)?)
        });
    }
    table.unrun_row("t2BTI", "", "it only marks a branch target", |_| Ok(()));
}

/// The last number in the name of the coprocessor's register that holds the thread pointer.
fn thread_register(cx: &Step) -> i64 {
    let has = |register: &str| cx.program.feature(&format!("read-tp-{register}")) == Some(true);
    [("tpidrurw", 2), ("tpidrprw", 4)].into_iter().find(|it| has(it.0)).map_or(USUAL_THREAD_REGISTER, |it| it.1)
}

/// What the routine of the library gives.
pub(super) fn usual_thread_pointer<'a>(cx: &Step<'_, 'a>) -> Result<mirtv_term::Term<'a>> {
    match thread_register(cx) {
        USUAL_THREAD_REGISTER => Ok(thread_pointer(cx)),
        _ => mirtv_machine::unsupported("the library's thread pointer, where the function asks for another"),
    }
}

fn add_system(table: &mut Table, prefix: &str, r: char) {
    let pred = if r == 't' { "pred" } else { "" };
    table.row(format!("{prefix}CLREX"), pred, |cx| cx.clear_monitor());
    for (name, meaning) in BARRIERS {
        table.unrun_row(format!("{prefix}{name}"), format!("0..16 {pred}"), UNSEEN, move |cx| {
            meaning(cx, cx.imm(0)? as u64)
        });
    }
    table.unrun_row(format!("{prefix}MRC"), "", UNKNOWN, |cx| {
        let operands = [15, 0, 13, 0, thread_register(cx), 14];
        let names_thread_pointer = (1..).zip(operands).all(|(index, value)| cx.imm(index) == Ok(value));
        if names_thread_pointer { cx.define(0, thread_pointer(cx)) } else { cx.opaque() }
    });
    table.unrun_row(format!("{prefix}MCR"), "", UNSEEN, |cx| match (cx.imm(0), cx.imm(3)) {
        (Ok(15), Ok(13)) => mirtv_machine::unsupported("a change of the thread pointer"),
        _ => cx.opaque(),
    });
}

/// The barrier of the inner shareable domain is the fence of the language. That of the whole system, which is all
/// that M-profile has, is stronger.
fn memory_barrier(cx: &mut Step, option: u64) -> Result<()> {
    match option {
        0b1011 => cx.fence(Strength::all() - Strength::POLICY),
        0b1111 => cx.fence(Strength::all()),
        _ => unmodelled(cx, format!("DMB {option}")),
    }
}

fn hint(cx: &mut Step, number: u64) -> Result<()> {
    match number {
        0 => Ok(()),
        // These sign and authenticate the return address, and so use registers.
        13 | 29 | 45 => cx.opaque(),
        _ => unmodelled(cx, format!("HINT {number}")),
    }
}

fn add_intrinsics(table: &mut Table) {
    for (name, meaning) in BARRIERS.into_iter().chain([("HINT", hint as Numbered)]) {
        table.add(format!("llvm.arm.{}", name.to_lowercase()), Check::Untestable(UNSEEN), move |cx| {
            constant(cx, 1).and_then(|number| meaning(cx, number))
        });
    }
    table.add("llvm.arm.clrex", SHARED, |cx| cx.clear_monitor());
    table.add("llvm.thread.pointer", Check::Untestable(UNKNOWN), |cx| cx.define_value(0, thread_pointer(cx)));
    for (load, store, acquires, releases) in EXCLUSIVES {
        for (suffix, count) in [("", 1), ("d", 2)] {
            table.add(format!("llvm.arm.{}{suffix}", load.to_lowercase()), SHARED, move |cx| {
                let (address, bytes) = (pointer(cx, count + 1, false)?, stated_bytes(cx, count, false)?);
                load_exclusive(cx, address, bytes, count, acquires)
            });
            table.add(format!("llvm.arm.{}{suffix}", store.to_lowercase()), SHARED, move |cx| {
                let (address, bytes) = (pointer(cx, count + 2, false)?, stated_bytes(cx, count, true)?);
                (2..count + 2).try_for_each(|index| require(cx, cx.width(index)? == 32))?;
                store_exclusive(cx, address, bytes, 2..count + 2, releases)
            });
        }
    }
}

/// The size of an intrinsic's access, which moves `count` registers.
fn stated_bytes(cx: &Step, count: usize, writes: bool) -> Result<u32> {
    match cx.memory_operand(writes).and_then(|operand| operand.ty).map(|ty| ty.bits()) {
        _ if count == 2 => Ok(8),
        Some(bits @ (8 | 16 | 32)) => Ok(bits / 8),
        _ => malformed("an exclusive access needs a memory operand of 1, 2 or 4 bytes"),
    }
}

/// The first `count` operands share what is loaded.
fn load_exclusive<'a>(
    cx: &mut Step<'_, 'a>,
    address: Lane<'a>,
    bytes: u32,
    count: usize,
    strength: Strength,
) -> Result<()> {
    let loaded = cx.begin_update(address, bytes, strength)?;
    let mut parts = loaded.lanes(8 * bytes / count as u32).enumerate();
    parts.try_for_each(|(index, part)| cx.define(index, part.zext(cx.width(index)?)))
}

fn store_exclusive<'a>(
    cx: &mut Step<'_, 'a>,
    address: Lane<'a>,
    bytes: u32,
    sources: Range<usize>,
    strength: Strength,
) -> Result<()> {
    let value = Value::concat(&sources.map(|index| cx.value(index)).collect::<Result<Vec<_>>>()?);
    let stored = cx.store_exclusive(address, value.extract(0, 8 * bytes), strength)?;
    cx.define(0, (!stored).zext(32))
}

/// A doubleword is one pair in ARM, and two registers in Thumb-2. Only Thumb-2's plain words have an offset.
fn add_exclusive(table: &mut Table, (prefix, size): (&str, &str), r: char, bytes: u32) {
    let (moved, count) = match (bytes, r) {
        (8, 't') => ("t t".into(), 2),
        (8, _) => ("rr".into(), 1),
        _ => (r.to_string(), 1),
    };
    for (load, store, acquires, releases) in EXCLUSIVES {
        let has_offset = (r, bytes, load) == ('t', 4, "LDREX");
        let rest = if has_offset { "0..256 pred" } else { "pred" };
        table.row(format!("{prefix}{load}{size}"), format!("{moved} = p {rest}"), move |cx| {
            require_apart(cx, 0, 1..count)?;
            let address = pointer(cx, count, has_offset)?;
            load_exclusive(cx, address, bytes, count, acquires)
        });
        table.row(format!("{prefix}{store}{size}"), format!("{r} = {moved} p:exclusive {rest}"), move |cx| {
            require_apart(cx, 0, 1..count + 2)?;
            let address = pointer(cx, count + 1, has_offset)?;
            store_exclusive(cx, address, bytes, 1..count + 1, releases)
        });
    }
}

fn pointer<'a>(cx: &mut Step<'_, 'a>, index: usize, has_offset: bool) -> Result<Lane<'a>> {
    let address = word(cx, index)?.plus(if has_offset { 4 * cx.imm(index + 1)? } else { 0 });
    Ok(cx.pointer(address))
}

/// The results are the old value and a scratch register; the sources are the address, the expected value and the new.
/// Where the address and the scratch register are one pair, the address is its low half and is kept. Fences are
/// instructions of their own, and the flags are kept unless the instruction says otherwise.
fn compare_and_swap(cx: &mut Step, bytes: u32) -> Result<()> {
    let (holder, expected, new) = (cx.bits(2)?, cx.value(3)?, cx.value(4)?);
    if [expected, new].iter().any(|value| value.width() != 8 * bytes.max(4)) {
        return malformed("a compare-and-swap has operands of the wrong size");
    }
    if holder.width() == 64 {
        cx.note_tie(1, 2);
    }
    let (address, values) = (holder.trunc(32), (expected.extract(0, 8 * bytes), new.extract(0, 8 * bytes)));
    let (old, scratch) = (cx.exchange(cx.pointer(address), values, Strength::empty())?, cx.choose(32));
    cx.define(1, if holder.width() == 64 { address.concat(scratch) } else { scratch })?;
    if cx.declares(CPSR) {
        let flags = cx.choose(4);
        cx.define_unit(CPSR, flags)?;
    }
    cx.define(0, old.zext(expected.width()))
}

pub(super) fn is_compare_and_swap(instruction: &Instruction) -> bool {
    instruction.opcode.trim_start_matches('t').starts_with("CMP_SWAP_")
}

/// The expansion of a narrow one extends the expected value where it is, so nothing else may read that register.
fn narrows_in_place(program: &Program, swap: &Instruction) -> Option<Breach> {
    let Operand::Reg(expected) = swap.operands.get(3).filter(|_| swap.opcode.ends_with(['8', '6']))? else {
        return None;
    };
    let reads =
        |found: &Instruction| register_operands(found).filter(|it| !is_def(it) && it.reg == expected.reg).count();
    let is_shared = match expected.reg {
        Reg::Virtual(_) => program.function.instructions().map(reads).sum::<usize>() > 1,
        _ => reads(swap) > 1 || !expected.flags.intersects(RegFlags::KILLED | RegFlags::UNDEF),
    };
    is_shared.then(|| Breach::doubt(swap, "the expected value of a narrow compare-and-swap is read again"))
}

/// The loop that a compare-and-swap becomes sets the flags, so nothing may expect them to outlive it. This is a rule
/// and not part of the meaning, so that the expansion is still refuted where its input already has the fault.
pub(super) fn breaches<'a>(program: &Program<'a>) -> Vec<Breach> {
    let flags = |instruction: &'a Instruction| {
        let named = program.physical(instruction).filter(|(.., register)| register.units().eq([CPSR]));
        named.map(|(operand, ..)| operand).filter(|operand| !operand.flags.contains(RegFlags::UNDEF))
    };
    let expects_flags = |&next: &BlockId| program.function.block(next).live_ins.iter().any(|name| name == "cpsr");
    let mut found = Vec::new();
    for (id, block) in (0..).map(BlockId).zip(&program.function.blocks) {
        for (place, swap) in block.instructions.iter().enumerate().filter(|(_, it)| is_compare_and_swap(it)) {
            let are_needed = match block.instructions[place..].iter().find(|later| flags(later).next().is_some()) {
                Some(later) => flags(later).any(|operand| !is_def(operand)),
                None => program.cfg.successors(id).iter().any(expects_flags),
            };
            found.extend(narrows_in_place(program, swap));
            found.extend(are_needed.then(|| Breach::fault(swap, "the flags are live across a compare-and-swap")));
        }
    }
    found
}
