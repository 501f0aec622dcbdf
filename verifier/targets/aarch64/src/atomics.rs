//! Acquiring, releasing, exclusive and read-modify-write accesses.

use mirtv_generic::lanes::require;
use mirtv_generic::routines::add_routine;
use mirtv_ir::{Instruction, Operand, Reg};
use mirtv_machine::Passed::Int;
use mirtv_machine::{Breach, Lane, Origin, Program, Result, Step, Strength, Table, Value, malformed};
use mirtv_term::Term;

use crate::arithmetic::TOO_NEW;
use crate::form::Rows;
use crate::transfers::{Mode, SIGNED, Transfer, require_distinct};
use crate::{SHARED, SIZES, addresses, frames};

const PLAIN: Strength = Strength::empty();
const ACQUIRE: Strength = Strength::ACQUIRE.union(Strength::SEQUENTIAL);
const RELEASE: Strength = Strength::RELEASE;
const ORDERS: [(&str, Strength); 4] = [("", PLAIN), ("A", ACQUIRE), ("L", RELEASE), ("AL", ACQUIRE.union(RELEASE))];

/// The letter in the opcode, the register's word in a form, and the bytes moved.
const ACCESS_SIZES: [(char, char, u32); 4] = [('B', 'w', 1), ('H', 'w', 2), ('W', 'w', 4), ('X', 'x', 8)];

/// From the value in memory and the operand.
type Update = for<'a> fn(Term<'a>, Term<'a>) -> Term<'a>;

const UPDATES: [(&str, Update); 9] = [
    ("SWP", |_, new| new),
    ("LDADD", |old, operand| old + operand),
    ("LDCLR", |old, operand| old & !operand),
    ("LDEOR", |old, operand| old ^ operand),
    ("LDSET", |old, operand| old | operand),
    ("LDSMAX", |old, operand| old.max(operand, true)),
    ("LDSMIN", |old, operand| old.min(operand, true)),
    ("LDUMAX", |old, operand| old.max(operand, false)),
    ("LDUMIN", |old, operand| old.min(operand, false)),
];

/// How many of the first [`UPDATES`] have a routine.
const OUTLINED: usize = 5;

pub(super) fn add_opcodes(table: &mut Table) {
    add_ordered(table);
    add_routines(table);
    add_exclusive(table);
    add_exclusive_intrinsics(table);
    for (order, strength) in ORDERS {
        for (size, r, bytes) in ACCESS_SIZES {
            for (name, compute) in UPDATES {
                let form = format!("{r} = {r} p");
                table.row(format!("{name}{order}{size}"), form, move |cx| update(cx, bytes, strength, compute));
            }
            table.row(format!("CAS{order}{size}"), format!("{r} = {r}^0 {r} p"), move |cx| cas(cx, bytes, strength));
        }
        for (size, r, width) in SIZES {
            let form = format!("{r}{r} = {r}{r}^0 {r}{r} p");
            table.row(format!("CASP{order}{size}"), form, move |cx| cas(cx, width / 4, strength));
        }
    }
    for (_, r, bytes) in ACCESS_SIZES {
        let form = format!("{r} w = p {r} {r}");
        table.row(format!("CMP_SWAP_{}", 8 * bytes), form, move |cx| {
            // Its loop always acquires and releases. FastISel relies on that, and gives it no memory operand.
            let is_silent = cx.instruction.memory.is_empty();
            cmp_swap(cx, 1, bytes, if is_silent { ACQUIRE.union(RELEASE) } else { cx.stated_strength() })
        });
    }
    for (order, (_, strength)) in ["_MONOTONIC", "_ACQUIRE", "_RELEASE", ""].into_iter().zip(ORDERS) {
        table.row(format!("CMP_SWAP_128{order}"), "x x w = p x x x x", move |cx| cmp_swap(cx, 2, 8, strength));
    }
}

/// FastISel selects a releasing store, but leaves the ordering out of its memory operand.
pub(super) fn doubt(output: &Program) -> Option<&'static str> {
    let mut stores = output.function.instructions().filter(|found| found.opcode.starts_with("STLR"));
    let is_unstated = output.is_translation && stores.any(|store| store.memory.iter().any(|it| it.ordering.is_none()));
    is_unstated.then_some("a releasing store does not state its ordering")
}

fn add_ordered(table: &mut Table) {
    let ordered = |loads, bytes, strength| Transfer { strength, ..Transfer::new(loads, bytes) };
    for (size, r, bytes) in ACCESS_SIZES {
        let (weak, release) = (ordered(true, bytes, Strength::ACQUIRE), ordered(false, bytes, RELEASE));
        ordered(true, bytes, ACQUIRE).add_row(table, format!("LDAR{size}"), r, Mode::Base, "");
        weak.add_row(table, format!("LDAPR{size}"), r, Mode::Base, "");
        release.add_row(table, format!("STLR{size}"), r, Mode::Base, "");
        weak.add_row(table, format!("LDAPUR{size}i").replace('W', ""), r, Mode::Offset(1), "-256..256");
        release.add_row(table, format!("STLUR{size}i"), r, Mode::Offset(1), "-256..256");
    }
    for (size, r, width) in SIZES {
        for (name, loads, strength) in [("LDIAPP", true, Strength::ACQUIRE), ("STILP", false, RELEASE)] {
            let pair = Transfer { registers: 2, ..ordered(loads, width / 8, strength) };
            let form = pair.form(r, Mode::Base, "");
            table.unrun_row(format!("{name}{size}"), form, TOO_NEW, move |cx| pair.run(cx, Mode::Base));
        }
    }
    for (size, r, bytes) in SIGNED {
        let load = Transfer { signed: true, ..ordered(true, bytes, Strength::ACQUIRE) };
        load.add_row(table, format!("LDAPUR{size}i"), r, Mode::Offset(1), "-256..256");
    }
}

/// The routines that choose between an atomic instruction and a loop when the program runs.
fn add_routines(table: &mut Table) {
    for (order, (_, strength)) in ["relax", "acq", "rel", "acq_rel"].into_iter().zip(ORDERS) {
        for bytes in [1, 2, 4, 8, 16] {
            let (name, value) =
                (|verb: &str| format!("__aarch64_{verb}{bytes}_{order}").to_lowercase(), Int(8 * bytes));
            // Each gives back what its load or its swap has put in a register, and those clear the rest of a word.
            let bits = (8 * bytes).max(32);
            let signature = move |pointer| ([value, value, pointer], [Int(bits)]);
            add_routine(table, name("cas"), signature, move |cx, [expected, new, address]| {
                let old = cx.exchange(address, (expected.into(), new.into()), strength)?;
                Ok([old.zext(bits).into()])
            });
            for &(verb, compute) in UPDATES[..OUTLINED].iter().filter(|_| bytes <= 8) {
                let signature = move |pointer| ([value, pointer], [Int(bits)]);
                add_routine(table, name(verb), signature, move |cx, [operand, address]| {
                    Ok([modify(cx, address, operand, strength, compute)?.zext(bits).into()])
                });
            }
        }
    }
}

fn add_exclusive(table: &mut Table) {
    for (size, r, bytes) in ACCESS_SIZES {
        for (shape, count) in [('R', 1), ('P', 2)].into_iter().filter(|&(_, count)| count == 1 || bytes >= 4) {
            let moved = format!("{r} ").repeat(count);
            for (name, strength) in [("LDX", PLAIN), ("LDAX", ACQUIRE)] {
                table.row(format!("{name}{shape}{size}"), format!("{moved}= p"), move |cx| {
                    (1..count).try_for_each(|index| require_distinct(cx, 0, index))?;
                    let address = pointer(cx, count)?;
                    let loaded = cx.begin_update(address, bytes * count as u32, strength)?;
                    define_parts(cx, loaded, count)
                });
            }
            for (name, strength) in [("STX", PLAIN), ("STLX", RELEASE)] {
                table.row(format!("{name}{shape}{size}"), format!("w = {moved}p:exclusive"), move |cx| {
                    (1..count + 2).try_for_each(|index| require_distinct(cx, 0, index))?;
                    let (address, value) = (pointer(cx, count + 1)?, joined(cx, 1, count, bytes)?);
                    let stored = cx.store_exclusive(address, value, strength)?;
                    cx.define(0, (!stored).zext(32))
                });
            }
        }
    }
}

/// These move 64-bit values, of which the memory operand says how much is used.
fn add_exclusive_intrinsics(table: &mut Table) {
    for (shape, count) in [('r', 1), ('p', 2)] {
        for (name, strength) in [("ldx", PLAIN), ("ldax", ACQUIRE)] {
            table.add(format!("llvm.aarch64.{name}{shape}"), SHARED, move |cx| {
                let (address, bytes) = (frames::pointer(cx, count + 1)?, stated_bytes(cx, count, false)?);
                let loaded = cx.begin_update(address, bytes * count as u32, strength)?;
                define_parts(cx, loaded, count)
            });
        }
        for (name, strength) in [("stx", PLAIN), ("stlx", RELEASE)] {
            table.add(format!("llvm.aarch64.{name}{shape}"), SHARED, move |cx| {
                let (address, bytes) = (frames::pointer(cx, count + 2)?, stated_bytes(cx, count, true)?);
                (2..count + 2).try_for_each(|index| require(cx, cx.width(index)? == 64))?;
                let value = joined(cx, 2, count, bytes)?;
                let stored = cx.store_exclusive(address, value, strength)?;
                cx.define_value(0, (!stored).zext(32))
            });
        }
    }
}

/// For each of `count` values.
fn stated_bytes(cx: &Step, count: usize, writes: bool) -> Result<u32> {
    match cx.memory_operand(writes).and_then(|operand| operand.ty).map(|ty| ty.bits()) {
        _ if count == 2 => Ok(8),
        Some(bits @ (8 | 16 | 32 | 64)) => Ok(bits / 8),
        _ => malformed("an exclusive access needs a memory operand of 1, 2, 4 or 8 bytes"),
    }
}

fn pointer<'a>(cx: &mut Step<'_, 'a>, index: usize) -> Result<Lane<'a>> {
    let address = addresses::base(cx, index)?;
    Ok(cx.pointer(address))
}

/// The low `bytes` of each of `count` operands from `first` on, the lowest first.
fn joined<'a>(cx: &mut Step<'_, 'a>, first: usize, count: usize, bytes: u32) -> Result<Value<'a>> {
    let parts = (first..first + count).map(|index| Ok(cx.value(index)?.extract(0, 8 * bytes)));
    Ok(Value::concat(&parts.collect::<Result<Vec<_>>>()?))
}

/// Shares `loaded` among the first `count` operands, extending with zeros.
fn define_parts<'a>(cx: &mut Step<'_, 'a>, loaded: Term<'a>, count: usize) -> Result<()> {
    let mut parts = loaded.lanes(loaded.width() / count as u32).enumerate();
    parts.try_for_each(|(index, part)| cx.define(index, part.zext(cx.width(index)?)))
}

/// An instruction that throws away what it read does not acquire.
fn effective(cx: &Step, strength: Strength) -> Result<Strength> {
    let discards = matches!(&cx.reg(0)?.reg, Reg::Physical(name) if name == "wzr" || name == "xzr");
    let orders_loads = |found: &Instruction| {
        found.opcode == "DMB" && matches!(found.operands.first(), Some(Operand::Imm(option)) if option & 3 == 1)
    };
    if discards && cx.program.function.instructions().any(orders_loads) {
        cx.program.note(Breach::doubt(cx.instruction, "an update that drops its result is no load to a later fence"));
    }
    Ok(if discards { strength - ACQUIRE } else { strength })
}

fn update(cx: &mut Step, bytes: u32, strength: Strength, compute: Update) -> Result<()> {
    let (address, operand) = (pointer(cx, 2)?, joined(cx, 1, 1, bytes)?.as_lane());
    let old = modify(cx, address, operand, effective(cx, strength)?, compute)?;
    define_parts(cx, old, 1)
}

/// Gives what memory held.
fn modify<'a>(
    cx: &mut Step<'_, 'a>,
    address: Lane<'a>,
    operand: Lane<'a>,
    strength: Strength,
    compute: Update,
) -> Result<Term<'a>> {
    let old = cx.begin_update(address, operand.bits.width() / 8, strength)?;
    cx.finish_update(address.bits, operand.map(|operand| compute(old, operand)).into(), cx.terms.truth(true))?;
    Ok(old)
}

fn cas(cx: &mut Step, bytes: u32, strength: Strength) -> Result<()> {
    let (address, values) = (pointer(cx, 3)?, (joined(cx, 1, 1, bytes)?, joined(cx, 2, 1, bytes)?));
    let old = cx.exchange(address, values, effective(cx, strength)?)?;
    define_parts(cx, old, 1)
}

/// The pseudos whose values each take `count` registers of `bytes` bytes. A scratch register follows the result.
/// They become loops that compare, and that write their results before they have read all their operands.
fn cmp_swap(cx: &mut Step, count: usize, bytes: u32, strength: Strength) -> Result<()> {
    let address = pointer(cx, count + 1)?;
    let values = (joined(cx, count + 2, count, bytes)?, joined(cx, 2 * count + 2, count, bytes)?);
    let (old, scratch) = (cx.exchange(address, values, strength)?, cx.choose(32));
    cx.define_value(count, scratch)?;
    for result in 0..=count {
        (result + 1..3 * count + 2).try_for_each(|other| require_distinct(cx, result, other))?;
    }
    if cx
        .program
        .physical(cx.instruction)
        .take(cx.instruction.defs)
        .any(|it| mirtv_machine::is_def(it.0) && it.1.ends_with("zr"))
    {
        cx.breach("a result that the expansion reads back is in the zero register");
    }
    let flags = cx.choose(4);
    cx.set_register(cx.program.register("nzcv")?, flags.zext(32).shl_by(28).into(), Origin::Computed);
    define_parts(cx, old, count)
}
