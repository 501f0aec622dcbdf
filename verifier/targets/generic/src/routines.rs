//! Calls of the runtime library, which mean the operation that they replace, and the compiler's own support routines.

use mirtv_ir::{Name, RegFlags};
use mirtv_machine::Passed::{self, Float, Int};
use mirtv_machine::{Breach, Check, Lane, Register, Result, Step, Table, Value, is_def, unsupported};
use mirtv_term::Term;

use crate::conversions::{convert, to_int};
use crate::division::divide;
use crate::float;
use crate::float_library::integer_power;
use crate::lanes::any_poison;
use crate::shifts::{Shift, shift};

const SHARED: Check = Check::Untestable("it shares its meaning with the opcode that it replaces");

/// How the names of support routines spell each type.
const INTEGERS: [(&str, u32); 3] = [("si", 32), ("di", 64), ("ti", 128)];
const FLOATS: [(&str, u32); 4] = [("hf", 16), ("sf", 32), ("df", 64), ("tf", 128)];

/// Adds a routine. `signature` gives its arguments and results from the type of a pointer.
pub fn add_routine<const N: usize, const R: usize>(
    table: &mut Table,
    name: impl Into<Name>,
    signature: impl Fn(Passed) -> ([Passed; N], [Passed; R]) + Send + Sync + 'static,
    meaning: impl for<'a> Fn(&mut Step<'_, 'a>, [Lane<'a>; N]) -> Result<[Lane<'a>; R]> + Send + Sync + 'static,
) {
    let name = name.into();
    table.add(format!("&{name}"), SHARED, move |cx| {
        let (arguments, results) = signature(Int(cx.program.model.isa.pointer_bits()));
        let (sources, destinations) = (registers(cx, &name, &arguments)?, registers(cx, &name, &results)?);
        let arguments = std::array::from_fn(|index| read(cx, &sources[index], arguments[index]));
        let results = meaning(cx, arguments)?;
        cx.clobber_as_routine()?;
        destinations.iter().zip(results).for_each(|(registers, result)| write(cx, registers, result));
        Ok(())
    });
}

/// Adds a routine with one result, which is poison if an argument is. Where only the operation would make poison, as
/// for a float that is out of range, the routine still returns some value.
pub fn add_pure_routine<const N: usize>(
    table: &mut Table,
    name: impl Into<Name>,
    arguments: [Passed; N],
    result: Passed,
    compute: impl for<'a> Fn(&mut Step<'_, 'a>, [Term<'a>; N]) -> Lane<'a> + Send + Sync + 'static,
) {
    add_routine(
        table,
        name,
        move |_| (arguments, [result]),
        move |cx, lanes| {
            let Lane { bits, poison } = compute(cx, lanes.map(|lane| lane.bits));
            let bits = if poison.is_zero() { bits } else { poison.select(cx.choose_about(bits, bits.width()), bits) };
            Ok([Lane { bits, poison: any_poison(&lanes) }])
        },
    );
}

fn registers<'a>(cx: &Step<'_, 'a>, routine: &str, values: &[Passed]) -> Result<Vec<Vec<&'a Register>>> {
    let Some(names) = cx.program.model.isa.abi().routine_registers(cx.program, routine, values) else {
        return unsupported(format!("the calling convention of {routine}"));
    };
    names.iter().map(|names| names.iter().map(|name| cx.program.register(name)).collect()).collect()
}

/// Whether the call says that it uses the register. If not, nothing keeps a value there.
fn is_passed(cx: &Step, register: &Register) -> bool {
    let uses = cx
        .program
        .physical(cx.instruction)
        .filter(|found| !is_def(found.0) && !found.0.flags.contains(RegFlags::UNDEF));
    cx.program.model.keeps_live(uses.map(|found| found.2), register)
}

fn read<'a>(cx: &mut Step<'_, 'a>, registers: &[&Register], (Int(bits) | Float(bits)): Passed) -> Lane<'a> {
    let part = |register: &&Register| match is_passed(cx, register) {
        true => cx.register_value(register),
        false => cx.choose(register.width()).into(),
    };
    let parts: Vec<_> = registers.iter().map(part).collect();
    Value::concat(&parts).extract(0, bits).as_lane()
}

/// compiler-rt takes the amount of a shift as an `int`, and libgcc as a whole register. Either may be linked.
fn check_whole_amount(cx: &mut Step, shifted: Passed) {
    let (program, word) = (cx.program, cx.program.model.isa.pointer_bits());
    let may_be_libgcc = word > 32 && !mirtv_ir::triple::is_apple(program.triple);
    let (true, Ok(passed)) = (may_be_libgcc, registers(cx, "a shift", &[shifted, Int(word)])) else { return };
    if !cx.register_value(passed[1][0]).bits.extract(32, word - 32).is_zero() {
        let rule = "libgcc reads the high half of a shift's amount, which may not be clear";
        program.note(Breach::doubt(cx.instruction, rule).about(""));
    }
}

fn write<'a>(cx: &mut Step<'_, 'a>, registers: &[&Register], result: Lane<'a>) {
    let width = registers.iter().map(|register| register.width()).sum();
    let (value, mut at) = (Value::from(result.map(|bits| cx.any_extend(bits, width))), 0);
    for register in registers {
        cx.set_result(register, value.extract(at, register.width()));
        at += register.width();
    }
}

pub(super) fn add_opcodes(table: &mut Table) {
    for (mode, bits) in INTEGERS {
        add_integer_routines(table, mode, bits);
    }
    for (mode, bits) in FLOATS {
        add_conversions(table, mode, bits);
    }
    for (mode, bits) in &FLOATS[1..] {
        add_float_routines(table, mode, *bits);
    }
}

fn add_integer_routines(table: &mut Table, mode: &str, bits: u32) {
    let int = Int(bits);
    for (name, signed, part) in [("div", true, 0), ("udiv", false, 0), ("mod", true, 1), ("umod", false, 1)] {
        add_routine(
            table,
            format!("__{name}{mode}3"),
            move |_| ([int; 2], [int]),
            move |cx, [a, b]| Ok([divide(cx, a, b, signed)?[part]]),
        );
    }
    add_pure_routine(table, format!("__mul{mode}3"), [int; 2], int, |_, [a, b]| (a * b).into());
    let (logical, arithmetic) = (Shift::Right { signed: false }, Shift::Right { signed: true });
    for (name, kind) in [("ashl", Shift::Left), ("lshr", logical), ("ashr", arithmetic)] {
        add_pure_routine(table, format!("__{name}{mode}3"), [int, Int(32)], int, move |cx, [a, by]| {
            check_whole_amount(cx, int);
            shift(cx, kind, a, by)
        });
    }
    add_pure_routine(table, format!("__clz{mode}2"), [int], Int(32), |_, [a]| Lane {
        bits: a.leading_zeros().zext(32),
        poison: a.equals_zero(),
    });
}

fn add_conversions(table: &mut Table, mode: &str, bits: u32) {
    let float = Float(bits);
    for (other, width) in FLOATS.into_iter().filter(|&(_, width)| width != bits) {
        let name = format!("__{}{mode}{other}2", if width > bits { "extend" } else { "trunc" });
        add_pure_routine(table, name, [float], Float(width), move |cx, [a]| convert(cx, a, width).into());
    }
    for (integer, width) in INTEGERS {
        for (fix, from, signed) in [("fix", "float", true), ("fixuns", "floatun", false)] {
            add_pure_routine(table, format!("__{fix}{mode}{integer}"), [float], Int(width), move |_, [a]| {
                to_int(a, width, signed)
            });
            add_pure_routine(table, format!("__{from}{integer}{mode}"), [Int(width)], float, move |_, [a]| {
                a.int_to_float(bits, signed).into()
            });
        }
    }
}

fn add_float_routines(table: &mut Table, mode: &str, bits: u32) {
    let float = Float(bits);
    for (opcode, compute) in [float::ADD, float::SUBTRACT, float::MULTIPLY, float::DIVIDE] {
        let name = format!("__{}{mode}3", opcode[1..].to_lowercase());
        add_pure_routine(table, name, [float; 2], float, move |cx, [a, b]| float::binary(cx, compute, a, b).into());
    }
    add_pure_routine(table, format!("__powi{mode}2"), [float, Int(32)], float, |cx, [a, b]| {
        integer_power(cx, a, b).into()
    });
    // The outcomes (1 equal, 2 greater, 4 less, 8 unordered) that give zero, and those that give a negative number.
    // Where there are none, all that is promised of the other outcomes is that they do not give zero.
    let ordering = [("lt", 1, Some(4)), ("le", 1, Some(4)), ("gt", 1, Some(12)), ("ge", 1, Some(12))];
    for (name, zero, negative) in ordering.into_iter().chain([("eq", 1, None), ("ne", 1, None), ("unord", 7, None)]) {
        add_pure_routine(table, format!("__{name}{mode}2"), [float; 2], Int(32), move |cx, [a, b]| {
            let any = cx.choose_about(cx.terms.apply(name, 8, &[a, b]), 32);
            let (low, sign) = (any.trunc(31), negative.map_or(any.sign(), |outcomes| a.fcompare(b, outcomes)));
            a.fcompare(b, zero).select(any.like(0), low.max(low.like(1), false).concat(sign)).into()
        });
    }
}
