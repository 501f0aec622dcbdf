//! The two registers that say where a wave's scratch memory lies, and what a kernel's prologue must make of them.
//!
//! Until there is a prologue they are taken to be right on entry. So that the insertion of one is an ordinary step, its
//! input begins with a pseudo that sets them as `AMDGPUUsage` says.

use mirtv_ir::{Function, Instruction, Operand, Reg, RegFlags, RegOperand};
use mirtv_machine::{Program, Result, Step, Table, has_mask, unsupported};
use mirtv_term::Term;

use super::inputs::preloaded;
use super::stack::has_prologue;
use crate::NO_EMULATOR;
use crate::chip::Chip;
use crate::header::{self, WAVE_OFFSET};
use crate::rules::is_entry_point;

/// Says where scratch memory lies, to the instructions that take no descriptor.
pub const FLAT_SCRATCH: &str = "flat_scr";

/// `$flat_scr = AMDGPU_SET_UP_SCRATCH`, and likewise for the descriptor.
const SET_UP: &str = "AMDGPU_SET_UP_SCRATCH";
const DESCRIPTOR_INPUT: &str = "privateSegmentBuffer";
const FLAT_INPUT: &str = "flatScratchInit";

/// The operands of `S_SETREG` that name all of each half of [`FLAT_SCRATCH`], from gfx10.
const HALVES: [(i16, &str); 2] = [(20 | 31 << 11, "flat_scr_lo"), (21 | 31 << 11, "flat_scr_hi")];

pub(super) fn add_opcodes(table: &mut Table) {
    table.add(SET_UP, NO_EMULATOR, |cx| {
        let Reg::Physical(name) = &cx.reg(0)?.reg else { return unsupported(SET_UP) };
        set_up(cx, name)?.map_or_else(|| unsupported(SET_UP), |value| cx.define(0, value))
    });
    table.wrap("S_SETREG_B32", |cx, other| {
        let field = cx.imm(1)? as i16;
        let Some((_, half)) = HALVES.iter().find(|it| it.0 == field && Chip::of(cx.program).generation >= 10) else {
            return other(cx);
        };
        let (register, value) = (cx.program.register(half)?, cx.value(0)?);
        cx.set_result(register, value);
        Ok(())
    });
}

/// Whether the function is given all that its prologue needs. Other systems have it in tables of their own.
pub fn is_known(program: &Program) -> bool {
    let needed = if Chip::of(program).uses_flat_scratch() { FLAT_INPUT } else { DESCRIPTOR_INPUT };
    [needed, WAVE_OFFSET].iter().all(|key| header::input(program.function, key).is_some())
}

/// What a prologue must leave in the descriptor or in [`FLAT_SCRATCH`], if that is known.
fn set_up<'a>(cx: &mut Step<'_, 'a>, name: &str) -> Result<Option<Term<'a>>> {
    let (key, width) = if name == FLAT_SCRATCH { (FLAT_INPUT, 64) } else { (DESCRIPTOR_INPUT, 128) };
    let Some((given, offset)) = preloaded(cx, key, width)?.zip(preloaded(cx, WAVE_OFFSET, 32)?) else {
        return Ok(None);
    };
    let [low, high] = [0, 1].map(|word| given.lane(word, 32));
    let carry = low.add_overflows(offset, false).zext(32);
    Ok(Some(match Chip::of(cx.program).generation {
        // There it has the size of a lane's share, and then the wave's start in units of 256 bytes.
        ..9 if name == FLAT_SCRATCH => high.concat((low + offset).lshr_by(8)),
        _ => given.insert(0, (low + offset).concat(high + carry)),
    }))
}

/// How far an access strays if the register that says where scratch memory lies is not what it should be.
pub(super) fn displacement<'a>(cx: &mut Step<'_, 'a>, name: &str) -> Result<Term<'a>> {
    let (program, register) = (cx.program, cx.program.register(name)?);
    let is_entry = is_entry_point(program.calling_convention());
    if is_entry && program.function.stack.is_empty() && program.convention.reserved.is_empty() {
        return Ok(cx.terms.zero(32));
    }
    let now = cx.register_value(register).bits;
    let is_set_up = is_entry && (program.has_prologue() || program.placement.layout.is_some());
    let right = is_set_up.then(|| set_up(cx, name)).transpose()?.flatten();
    let right = right.unwrap_or_else(|| cx.entry_value(register));
    Ok(skew(cx, now, right))
}

/// An unknown distance that depends on a `setting`, and is zero for the `usual` one.
pub(super) fn skew<'a>(cx: &mut Step<'_, 'a>, setting: Term<'a>, usual: Term<'a>) -> Term<'a> {
    let none = cx.terms.zero(32);
    match setting == usual || cx.objects.is_concrete() {
        true => none,
        false => setting.equals(usual).select(none, cx.terms.apply("a skew of scratch memory", 32, &[setting])),
    }
}

/// `function` with the pseudos that stand for what the prologue of the `output` must do. `None` if it needs none.
pub fn spell_out(function: &Function, output: &Function) -> Option<Function> {
    let has_calls = function.instructions().any(has_mask);
    let is_due = !has_prologue(function) && has_prologue(output) && (has_calls || !function.stack.is_empty());
    let offset = header::input(function, WAVE_OFFSET).filter(|_| is_due)?;
    let descriptor = function.info.get("scratchRSrcReg").and_then(|name| name.strip_prefix('$'));
    let is_flat =
        |it: &Instruction| ["FLAT_", "SCRATCH_", "SI_SPILL_"].iter().any(|start| it.opcode.starts_with(start));
    let flat = (has_calls || function.instructions().any(is_flat)).then_some(FLAT_SCRATCH);
    let operand = |name: &str, flags| Operand::Reg(RegOperand::new(Reg::Physical(name.into()), flags));
    let pseudos = [(flat, FLAT_INPUT), (descriptor, DESCRIPTOR_INPUT)].into_iter().filter_map(|(name, key)| {
        let sources = [header::input(function, key)?, offset].map(|it| operand(it, RegFlags::IMPLICIT));
        let operands = [operand(name?, RegFlags::DEF)].into_iter().chain(sources).collect();
        Some(Instruction { opcode: SET_UP.into(), operands, defs: 1, line: function.line, ..Instruction::default() })
    });
    let mut spelt = function.clone();
    spelt.blocks.first_mut()?.instructions.splice(..0, pseudos);
    Some(spelt)
}
