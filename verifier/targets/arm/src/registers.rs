//! ARM's registers, their classes and the masks of its calling conventions.

use mirtv_ir::Name;
use mirtv_machine::{Part, RegisterFile, Unit};

pub(super) const STATIC_BASE: Unit = 9;
pub(super) const SP: Unit = 13;
pub(super) const LR: Unit = 14;
pub(super) const PC: Unit = 15;
/// The first of the 32 D registers. S registers are halves of them, and Q registers pairs.
pub(super) const D0: Unit = 16;
/// Four bits: N, Z, C and V from bit 3 down. The Q and GE flags are not modelled.
pub(super) const CPSR: Unit = 48;
/// The flags of a floating-point comparison, laid out as [`CPSR`].
pub(super) const FPSCR_NZCV: Unit = 49;

pub(crate) fn general(number: usize) -> String {
    match number {
        SP => "sp".into(),
        LR => "lr".into(),
        PC => "pc".into(),
        _ => format!("r{number}"),
    }
}

/// LLVM's name for `count` D registers, `step` apart. Where they make whole Q registers, it is made of those.
pub(crate) fn doubles(first: usize, count: usize, step: usize) -> String {
    let names: Vec<String> = match step == 1 && first.is_multiple_of(2) && count.is_multiple_of(2) {
        true => (0..count / 2).map(|member| format!("q{}", first / 2 + member)).collect(),
        false => (0..count).map(|member| format!("d{}", first + step * member)).collect(),
    };
    names.join("_")
}

pub(super) fn callee_saved() -> impl Iterator<Item = Name> {
    (4..=11).chain([LR]).map(general).chain((8..16).map(|number| format!("d{number}"))).map(Name::from)
}

pub(super) fn file() -> RegisterFile {
    let mut file = RegisterFile::default();
    let part = |unit, low, width| Part { unit, low, width };
    for number in 0..16 {
        file.add_unit(general(number), 32, false);
    }
    for number in (0..SP).step_by(2) {
        file.add_tuple(&[general(number), general(number + 1)]);
    }
    for number in 0..32 {
        file.add_unit(format!("d{number}"), 64, false);
        file.add(format!("s{number}"), [part(Some(D0 + number / 2), 32 * (number as u32 % 2), 32)]);
    }
    for (count, step) in [(2, 1), (3, 1), (4, 1), (8, 1), (2, 2), (3, 2), (4, 2)] {
        for first in (0..32 - step * (count - 1)).step_by(if count == 8 { 2 } else { 1 }) {
            let members = (0..count).map(|member| part(Some(D0 + first + step * member), 0, 64));
            file.add(doubles(first, count, step), members);
        }
    }
    for (name, unit) in [("cpsr", CPSR), ("fpscr_nzcv", FPSCR_NZCV)] {
        file.add_unit(name, 4, false);
        file.add(name, [part(None, 0, 28), part(Some(unit), 0, 4)]);
    }
    let controls = file.add_unit("fpscr_rm", 28, false);
    file.add("fpscr", [part(Some(controls), 0, 28), part(Some(FPSCR_NZCV), 0, 4)]);
    // Each instruction carries its own condition, and an IT block is over by the time that a call or a return arrives.
    file.add("itstate", [part(None, 0, 8)]);
    file.add("zr", [part(None, 0, 32)]);
    for unit in [SP, PC, controls] {
        file.units[unit].reserved = true;
        file.units[unit].outlives_calls = true;
    }
    // Some conventions reserve it, which MIR does not print.
    file.units[STATIC_BASE].reserved = true;
    file.masks = masks();
    file
}

fn masks() -> Vec<(Name, Vec<Name>)> {
    let mut masks = vec![("csr_noregs".into(), Vec::new())];
    for (system, lost) in [("aapcs", ""), ("ios", "r9")] {
        for (variant, also_lost, kept) in
            [("", "", None), ("_thisreturn", "", Some("r0")), ("_swifterror", "r8", None), ("_swifttail", "r10", None)]
        {
            let registers = callee_saved().filter(|name| name != lost && name != also_lost).chain(kept.map(Name::from));
            masks.push((format!("csr_{system}{variant}").into(), registers.collect()));
        }
    }
    masks
}

/// Classes that TableGen makes from others begin with the name of the class that they narrow.
pub(super) fn class_width(class: &str) -> Option<u32> {
    let base = class.split('_').next()?;
    Some(match base {
        "gprpair" | "gprpairnosp" | "dpr" => 64,
        "spr" | "hpr" | "ccr" => 32,
        "qpr" | "mqpr" | "dpair" | "dpairspc" => 128,
        "dtriple" | "dtriplespc" => 192,
        "qqpr" | "mqqpr" | "dquad" | "dquadspc" => 256,
        "qqqqpr" | "mqqqqpr" => 512,
        _ if base.contains("gpr") => 32,
        _ => return None,
    })
}

/// The members of a spaced tuple are numbered as if the gaps were there, but its value has none.
pub(super) fn sub_register(name: &str, class: Option<&str>) -> Option<(u32, u32)> {
    let (kind, number) = name.split_once('_')?;
    let number: u32 = number.parse().ok().filter(|&number| number < 16)?;
    let width = match kind {
        "gsub" | "ssub" => 32,
        "dsub" => 64,
        "qsub" => 128,
        "qqsub" => 256,
        _ => return None,
    };
    let low = number * width;
    match class.is_some_and(|class| class.contains("spc")) {
        true => (width <= 64 && low % 128 < 64).then_some((low / 128 * 64 + low % 64, width)),
        false => Some((low, width)),
    }
}
