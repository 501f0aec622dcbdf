//! The run-time ABI's routines, and how any routine takes its arguments.

use crate::form::Rows;
use crate::operands::word;
use crate::passing::{has_hard_floats, is_soft};
use crate::registers::CPSR;
use mirtv_generic::conversions::{convert, to_int};
use mirtv_generic::division::divide;
use mirtv_generic::float;
use mirtv_generic::memory_ranges::{copy, fill};
use mirtv_generic::routines::{add_pure_routine, add_routine};
use mirtv_generic::shifts::{Shift, shift};
use mirtv_ir::{Name, Operand, Reg, Symbol, triple};
use mirtv_machine::Passed::{self, Float, Int};
use mirtv_machine::{Lane, Program, Result, Step, Table, register_operands};

const WORD: Passed = Int(32);
const LONG: Passed = Int(64);

/// How the names of the compiler's float routines begin that the run-time ABI has under other names.
const TWINNED: &str = "add sub mul div fix float extend trunc eq ne lt le gt ge unord";

/// libgcc makes such a routine an alias of the run-time ABI's, while compiler-rt may pass its floats in VFP registers.
fn depends_on_library(program: &Program, routine: &str) -> bool {
    let is_twinned = |name: &str| TWINNED.split(' ').any(|start| name.starts_with(start));
    routine.strip_prefix("__").is_some_and(is_twinned)
        && (routine.contains("sf") || routine.contains("df"))
        && !triple::is_mach_o(program.triple)
        && !program.triple.contains("windows")
}

/// Whether floats go in VFP registers. The run-time ABI's own routines never take them there. `None` if that depends on
/// the library, or if the triple says no and the calls say yes, as llc's `-float-abi` makes them, and that option is not
/// known.
fn uses_vfp(program: &Program, routine: &str) -> Option<bool> {
    if routine.starts_with("__aeabi_") || is_soft(program) {
        return Some(false);
    } else if has_hard_floats(program) {
        return (!depends_on_library(program, routine)).then_some(true);
    } else if program.platform.has_hard_floats.is_some() {
        return Some(false);
    }
    let is_routine = |operand: &Operand| matches!(operand, Operand::Symbol(callee) if matches!(&callee.symbol, Symbol::External(name) if name == routine));
    let calls = program.function.instructions().filter(|call| call.operands.iter().any(is_routine));
    let mut operands = calls.flat_map(register_operands);
    (!operands.any(|operand| matches!(&operand.reg, Reg::Physical(name) if name == "s0" || name == "d0")))
        .then_some(false)
}

/// Words go in `r0` to `r3`, and doublewords in an even pair of them, except on Apple's older systems.
pub(super) fn registers(program: &Program, routine: &str, values: &[Passed]) -> Option<Vec<Vec<Name>>> {
    let uses_vfp = uses_vfp(program, routine)?;
    let (mut words, mut singles) = (0u32, 0u32);
    let place = |value: &Passed| match *value {
        Float(bits @ (32 | 64)) if uses_vfp => {
            let count = bits / 32;
            singles = singles.next_multiple_of(count) + count;
            Some(vec![format!("{}{}", if count == 1 { 's' } else { 'd' }, singles / count - 1).into()])
        }
        Float(16) if uses_vfp => None,
        Int(bits @ ..=64) | Float(bits @ ..=64) => {
            let count = bits.div_ceil(32);
            let is_skipping = !words.is_multiple_of(count);
            words = words.next_multiple_of(count) + count;
            (words <= 4 && !(is_skipping && program.triple.contains("apple")))
                .then(|| (words - count..words).map(|number| format!("r{number}").into()).collect())
        }
        _ => None,
    };
    values.iter().map(place).collect()
}

pub(super) fn add_opcodes(table: &mut Table) {
    for (sign, signed) in [("", true), ("u", false)] {
        let quotient = format!("__aeabi_{sign}idiv");
        add_routine(table, quotient, |_| ([WORD; 2], [WORD]), move |cx, [a, b]| Ok([divide(cx, a, b, signed)?[0]]));
        for (size, int) in [('i', WORD), ('l', LONG)] {
            let name = format!("__aeabi_{sign}{size}divmod");
            add_routine(table, name, move |_| ([int; 2], [int; 2]), move |cx, [a, b]| divide(cx, a, b, signed));
        }
    }
    add_pure_routine(table, "__aeabi_lmul", [LONG; 2], LONG, |_, [a, b]| (a * b).into());
    let (logical, arithmetic) = (Shift::Right { signed: false }, Shift::Right { signed: true });
    for (name, kind) in [("llsl", Shift::Left), ("llsr", logical), ("lasr", arithmetic)] {
        let name = format!("__aeabi_{name}");
        add_pure_routine(table, name, [LONG, WORD], LONG, move |cx, [a, by]| shift(cx, kind, a, by));
    }
    for (letter, bits) in [('f', 32), ('d', 64)] {
        add_float_routines(table, letter, bits);
    }
    for (name, from, to) in [("f2d", 32, 64), ("d2f", 64, 32), ("h2f", 16, 32), ("f2h", 32, 16), ("d2h", 64, 16)] {
        let name = format!("__aeabi_{name}");
        add_pure_routine(table, name, [Float(from)], Float(to), move |cx, [a]| convert(cx, a, to).into());
    }
    // These take and give the bits of their floats as integers.
    for (name, from, to) in [("h2f", 16, 32), ("f2h", 32, 16), ("d2h", 64, 16)] {
        let name = format!("__gnu_{name}_ieee");
        add_pure_routine(table, name, [Int(from)], Int(to), move |cx, [a]| convert(cx, a, to).into());
    }
    for (suffix, alignment) in [("", 1), ("4", 4), ("8", 8)] {
        add_memory_routines(table, suffix, alignment);
    }
    table.unrun_row(
        "COPY_STRUCT_BYVAL_I32",
        "r r 0..2147483648 1..65537",
        "it becomes a loop before registers are allocated",
        copy_argument,
    );
}

/// The operands are the destination, the source, the size, and an alignment that both pointers must have.
fn copy_argument(cx: &mut Step) -> Result<()> {
    let (to, from, length) = (word(cx, 0)?, word(cx, 1)?, cx.imm_bits(2, 32)?);
    let (alignment, flags) = (cx.imm(3)? as u32, cx.choose(4));
    if cx.declares(CPSR) {
        cx.define_unit(CPSR, flags)?;
    }
    copy(cx, aligned(cx.pointer(to), alignment), aligned(cx.pointer(from), alignment), length.into(), false)
}

fn aligned(pointer: Lane<'_>, alignment: u32) -> Lane<'_> {
    pointer.poison_if((pointer.bits & pointer.bits.like(alignment - 1)).nonzero())
}

fn add_float_routines(table: &mut Table, letter: char, bits: u32) {
    let float = Float(bits);
    for (opcode, compute) in [float::ADD, float::SUBTRACT, float::MULTIPLY, float::DIVIDE] {
        let name = format!("__aeabi_{letter}{}", opcode[1..].to_lowercase());
        add_pure_routine(table, name, [float; 2], float, move |cx, [a, b]| float::binary(cx, compute, a, b).into());
    }
    // The outcomes that give one: 1 equal, 2 greater, 4 less, 8 unordered.
    for (name, outcomes) in [("eq", 1), ("gt", 2), ("ge", 3), ("lt", 4), ("le", 5), ("un", 8)] {
        add_pure_routine(table, format!("__aeabi_{letter}cmp{name}"), [float; 2], WORD, move |_, [a, b]| {
            a.fcompare(b, outcomes).zext(32).into()
        });
    }
    for (integer, width, signed) in [("i", 32, true), ("ui", 32, false), ("l", 64, true), ("ul", 64, false)] {
        add_pure_routine(table, format!("__aeabi_{letter}2{integer}z"), [float], Int(width), move |_, [a]| {
            to_int(a, width, signed)
        });
        add_pure_routine(table, format!("__aeabi_{integer}2{letter}"), [Int(width)], float, move |_, [a]| {
            a.int_to_float(bits, signed).into()
        });
    }
}

/// These return nothing, and `memset` takes its length before its byte. Those with a suffix rely on alignment.
fn add_memory_routines(table: &mut Table, suffix: &str, alignment: u32) {
    let name = |verb: &str| format!("__aeabi_mem{verb}{suffix}");
    for (verb, may_overlap) in [("cpy", false), ("move", true)] {
        add_routine(
            table,
            name(verb),
            |_| ([WORD; 3], []),
            move |cx, [to, from, length]| {
                copy(cx, aligned(to, alignment), aligned(from, alignment), length, may_overlap).map(|()| [])
            },
        );
    }
    add_routine(
        table,
        name("set"),
        |_| ([WORD, WORD, Int(8)], []),
        move |cx, [to, length, byte]| fill(cx, aligned(to, alignment), byte, length).map(|()| []),
    );
    add_routine(
        table,
        name("clr"),
        |_| ([WORD; 2], []),
        move |cx, [to, length]| fill(cx, aligned(to, alignment), cx.terms.zero(8).into(), length).map(|()| []),
    );
}
