//! Copies and scalar logic, which serve for lane masks as well as for numbers.

use mirtv_generic::lanes::Binary;
use mirtv_ir::{Operand, Reg};
use mirtv_machine::{Lane, Meaning, Origin, Result, Step, Table, Value, unsupported, virtual_register};

use crate::operands::Layout;
use crate::registers::{EXEC, SCC, class_width};
use crate::{NO_EMULATOR, checks};

const LOGIC: [(&str, Binary); 8] = [
    ("AND", |a, b| a & b),
    ("OR", |a, b| a | b),
    ("XOR", |a, b| a ^ b),
    ("ANDN2", |a, b| a & !b),
    ("ORN2", |a, b| a | !b),
    ("NAND", |a, b| !(a & b)),
    ("NOR", |a, b| !(a | b)),
    ("XNOR", |a, b| !(a ^ b)),
];

pub(super) fn add_opcodes(table: &mut Table) {
    table.wrap("COPY", copy);
    for name in ["REG_SEQUENCE", "INSERT_SUBREG"] {
        table.wrap(name, move_between_classes);
    }
    for (width, term) in [(32, ""), (32, "_term"), (64, ""), (64, "_term")] {
        table.add(format!("S_MOV_B{width}{term}"), checks::scalar(width, 1), move |cx| move_scalar(cx, width));
        for (name, compute) in LOGIC {
            table.add(format!("S_{name}_B{width}{term}"), checks::scalar(width, 2), move |cx| {
                let operands = [source(cx, 1, width)?, source(cx, 2, width)?];
                let result = logic(cx, name, compute, operands);
                define_with_scc(cx, result)
            });
            table.add(format!("S_{name}_SAVEEXEC_B{width}{term}"), NO_EMULATOR, move |cx| {
                let (mask, whole) = (source(cx, 1, width)?, cx.unit_value(EXEC));
                let exec = logic(cx, name, compute, [mask, whole.extract(0, width)]);
                define(cx, whole.extract(0, width))?;
                cx.define_unit_value(SCC, exec.as_lane().map(|bits| bits.nonzero()).into())?;
                cx.define_unit_value(EXEC, whole.insert(0, exec))
            });
        }
    }
    for width in [32, 64] {
        table.add(format!("S_WQM_B{width}"), checks::of("S_WQM_", "", Layout::Short), move |cx| {
            let mask = source(cx, 1, width)?;
            let quads = whole_quads(cx, mask);
            define_with_scc(cx, quads)
        });
    }
    for (mode, is_whole_wave) in [("WWM", true), ("WQM", false)] {
        table.add(format!("ENTER_STRICT_{mode}"), NO_EMULATOR, move |cx| enter_strict_mode(cx, is_whole_wave));
        table.add(format!("EXIT_STRICT_{mode}"), NO_EMULATOR, |cx| move_scalar(cx, cx.wave_size()));
    }
    table.add("S_MOV_B64_IMM_PSEUDO", NO_EMULATOR, |cx| move_scalar(cx, 64));
    for width in [32, 64] {
        table.add(format!("S_NOT_B{width}"), checks::scalar(width, 1), move |cx| {
            let value = source(cx, 1, width)?;
            let mask = (width == cx.wave_size()).then(|| cx.combine_masks(|a, _| !a, [value; 2])).flatten();
            define_with_scc(cx, mask.unwrap_or(Value { bits: !value.bits, ..value }))
        });
        table.add(format!("S_CSELECT_B{width}"), checks::scalar(width, 2), move |cx| {
            let (scc, then, otherwise) = (cx.unit_value(SCC), source(cx, 1, width)?, source(cx, 2, width)?);
            let chosen = Value::select(scc.bits, then, otherwise);
            define(cx, Value { poison: chosen.poison | scc.poison.repeat(width), ..chosen })
        });
    }
    table.add("G_AMDGPU_COPY_VCC_SCC", NO_EMULATOR, |cx| {
        let truth = cx.value(1)?.as_lane().map(|bits| bits.nonzero());
        cx.define_value(0, truth)
    });
    table.add("G_AMDGPU_COPY_SCC_VCC", NO_EMULATOR, |cx| {
        let (own, width) = (cx.mask_lane(1)?, cx.width(0)?);
        let any = Lane { bits: cx.in_any_lane(own.bits).zext(width), poison: cx.in_any_lane(own.poison) };
        cx.define_value(0, any)
    });
}

/// Each four lanes of which the mask has any.
fn whole_quads<'a>(cx: &mut Step<'_, 'a>, mask: Value<'a>) -> Value<'a> {
    let quads = mask.map(|bits| cx.terms.concat(bits.lanes(4).map(|quad| quad.nonzero().repeat(4))));
    // So it shows that the mask's own lanes are among them.
    (mask.width() == cx.wave_size()).then(|| cx.combine_masks(|a, b| a | b, [mask, quads])).flatten().unwrap_or(quads)
}

/// Saves `exec`, and switches on every lane or every lane of an active quad.
fn enter_strict_mode(cx: &mut Step, is_whole_wave: bool) -> Result<()> {
    let (whole, size) = (cx.unit_value(EXEC), cx.wave_size());
    let old = whole.extract(0, size);
    cx.imm_in(1, -1..=-1)?;
    let new = if is_whole_wave { cx.terms.ones(size).into() } else { whole_quads(cx, old) };
    define(cx, old)?;
    cx.define_unit_value(SCC, new.as_lane().map(|bits| bits.nonzero()).into())?;
    cx.define_unit_value(EXEC, whole.insert(0, new))
}

fn is_scc(cx: &Step, index: usize) -> Result<bool> {
    Ok(matches!(&cx.reg(index)?.reg, Reg::Physical(name) if name == "scc"))
}

/// Bank mapping never leaves such a copy, but tests of selection have them.
fn is_mismatched(cx: &Step) -> Result<bool> {
    let class = virtual_register(cx.operand(0)?).and_then(|to| cx.program.function.vreg(to).class.as_deref());
    let cannot_hold =
        class.is_some_and(|class| class == "vgpr" || class_width(class).is_some_and(|width| width != cx.wave_size()));
    Ok(cx.narrow_mask(1).is_some() && cannot_hold)
}

/// `scc` is copied as 0 or 1, and set by any bit. Between a truth value and a scalar register of the wave's size, each
/// lane has its own bit.
fn copy(cx: &mut Step, plain: &Meaning) -> Result<()> {
    let (to, from, origin) = (cx.width(0)?, cx.width(1)?, cx.origin(1)?);
    let is_wide_mask = |index, width| Ok(width == cx.wave_size() && cx.is_scalar(index)?);
    let is_truth = |index| Ok(cx.narrow_mask(index).is_some() || cx.width(index)? == 1 && !cx.is_scalar(index)?);
    if origin != Origin::Undef && is_mismatched(cx)? {
        cx.refuse_as_premise("a copy of a lane mask into a register that cannot hold one")?;
    }
    if origin == Origin::Undef {
        cx.define_undef(0)
    } else if is_scc(cx, 0)? {
        let truth = cx.value(1)?.as_lane().map(|bits| bits.nonzero());
        cx.define_value(0, truth)
    } else if is_scc(cx, 1)? {
        let truth = cx.value(1)?.as_lane().map(|bit| bit.zext(to));
        cx.define_value(0, truth)
    } else if cx.narrow_mask(0).is_some() && cx.narrow_mask(1).is_some()
        || is_truth(0)? && is_wide_mask(1, from)?
        || is_truth(1)? && is_wide_mask(0, to)?
    {
        let mask = cx.mask(1)?;
        cx.define_whole_mask(0, mask)
    } else if to != from && [to, from].contains(&16) && [to, from].contains(&32) {
        // A 16-bit register is the low half of one of 32 bits.
        let value = cx.value(1)?;
        let high = cx.choose_about(value.bits, 16);
        cx.define_value(0, Value::concat(&[value.extract(0, 16), high.into()]).extract(0, to))
    } else {
        move_between_classes(cx, plain)
    }
}

/// SelectionDAG leaves divergent values in scalar classes, for a later pass to move. Until then they are each lane's own.
fn move_between_classes(cx: &mut Step, plain: &Meaning) -> Result<()> {
    let is_selected = virtual_register(cx.operand(0)?).is_some_and(|to| cx.program.function.vreg(to).ty.is_none());
    if is_selected && cx.is_scalar(0)? {
        for index in 1..cx.instruction.operands.len() {
            let is_vector = matches!(cx.operand(index)?, Operand::Reg(_)) && !cx.is_scalar(index)?;
            if is_vector && cx.origin(index)? != Origin::Undef {
                let value = cx.value(index)?;
                if !cx.is_uniform(value.bits) {
                    cx.refuse_as_premise("a copy into a scalar class of a value that may be divergent")?;
                }
            }
        }
    }
    plain(cx)
}

/// A scalar operand: an immediate, a number, or a lane mask of any type.
pub(crate) fn source<'a>(cx: &mut Step<'_, 'a>, index: usize, width: u32) -> Result<Value<'a>> {
    let value = match cx.operand(index)? {
        Operand::Reg(_) if cx.width(index)? == 1 => cx.mask(index)?,
        Operand::Reg(_) => cx.value(index)?,
        Operand::Symbol(_) => {
            let flag = cx.target_flags(index)?.join(" ");
            match (flag.as_str(), width) {
                ("amdgpu-abs32-lo", 32) => cx.symbol_address(index, 64)?.trunc(32),
                ("amdgpu-abs32-hi", 32) => cx.symbol_address(index, 64)?.extract(32, 32),
                ("amdgpu-abs64", 64) | ("", _) => cx.symbol_address(index, width)?,
                _ => return unsupported(format!("a scalar operand with {flag}")),
            }
            .into()
        }
        _ => cx.terms.int(width, cx.imm(index)?).into(),
    };
    if value.width() == width { Ok(value) } else { unsupported(format!("{} of another size", cx.instruction.opcode)) }
}

fn define<'a>(cx: &mut Step<'_, 'a>, value: Value<'a>) -> Result<()> {
    match cx.width(0)? {
        1 if value.width() == cx.wave_size() => cx.define_whole_mask(0, value),
        width @ 1..32 => cx.define_value(0, value.extract(0, width)),
        _ => cx.define_value(0, value),
    }
}

fn move_scalar(cx: &mut Step, width: u32) -> Result<()> {
    let value = source(cx, 1, width)?;
    define(cx, value)
}

/// Each bit keeps its own poison, since it may be another lane's. Clearing the inactive lanes of a mask is a ballot.
fn logic<'a>(cx: &mut Step<'_, 'a>, name: &str, compute: Binary, [a, b]: [Value<'a>; 2]) -> Value<'a> {
    if a.width() != cx.wave_size() {
        return Value { bits: compute(a.bits, b.bits), poison: a.poison | b.poison };
    } else if let Some(mask) = cx.combine_masks(compute, [a, b]) {
        return mask;
    }
    let exec = cx.exec();
    let is_exec = |index| {
        cx.program
            .wave
            .as_ref()
            .zip(cx.operand(index).ok())
            .is_some_and(|(wave, operand)| wave.is_exec(cx.program, operand))
    };
    match name {
        "AND" if is_exec(1) || is_exec(2) => {
            let own = cx.lane_of(if is_exec(2) { a } else { b });
            cx.ballot_of(own)
        }
        "ANDN2" if is_exec(2) => Value { bits: a.bits & !exec, poison: a.poison & !exec },
        _ => {
            let result = Value { bits: compute(a.bits, b.bits), poison: a.poison | b.poison };
            let keeps_zeros = compute(exec.like(0), exec.like(0)).is_zero() && result.poison.is_zero();
            if keeps_zeros && cx.is_ballot(a.bits) && cx.is_ballot(b.bits) {
                let own = cx.lane_bit(result.bits);
                return cx.ballot(own).into();
            }
            result
        }
    }
}

/// LLVM leaves `scc` off these instructions when it merges lane masks of type `s1`, and adds it later.
fn define_with_scc<'a>(cx: &mut Step<'_, 'a>, result: Value<'a>) -> Result<()> {
    define(cx, result)?;
    let scc = cx.program.register("scc")?;
    cx.set_result(scc, result.as_lane().map(|bits| bits.nonzero()).into());
    Ok(())
}
