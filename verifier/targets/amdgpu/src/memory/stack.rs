//! The stack, which grows upwards. Without flat scratch instructions its pointer counts the bytes of the whole wave.

use mirtv_ir::{Flags, Function, Instruction, Operand, Reg};
use mirtv_machine::frame::{frame_number, is_printed};
use mirtv_machine::{Program, Result, Step, Table, WaveStack, has_mask, is_marker, register_operands, unsupported};
use mirtv_term::Term;

use super::setup::{self, skew};
use super::transfer::word;
use crate::NO_EMULATOR;
use crate::chip::Chip;

/// Registers that stand for others until selection ends, each with the key that then names the real one.
const PLACEHOLDERS: [(&str, &str); 3] =
    [("sp_reg", "stackPtrOffsetReg"), ("fp_reg", "frameOffsetReg"), ("private_rsrc_reg", "scratchRSrcReg")];

pub(super) fn add_opcodes(table: &mut Table) {
    table.add("G_AMDGPU_WAVE_ADDRESS", NO_EMULATOR, |cx| {
        let offset = cx.read(1, 32)?;
        cx.define(0, per_lane(cx, offset))
    });
    // llc 22 gives the stack pointer itself, which counts for the wave, as the address that each lane has.
    for opcode in ["G_DYN_STACKALLOC", "G_STACKSAVE", "G_STACKRESTORE"] {
        table.wrap(opcode, |cx, _| cx.opaque());
    }
}

/// llc says that the saved registers are known as soon as the scalar ones are. Only the prologue's pass works out how
/// much room the calls take.
pub fn has_prologue(function: &Function) -> bool {
    let knows_calls = frame_number(function, "maxCallFrameSize").is_some_and(|size| size != u32::MAX.into());
    let makes_frame = |it: &Instruction| it.flags.contains(Flags::FRAME_SETUP) && !it.opcode.starts_with("SI_SPILL");
    knows_calls
        || function.instructions().filter(|it| !is_marker(it)).any(makes_frame)
        || !is_printed(function) && mirtv_machine::frame::has_prologue(function)
}

pub fn of(program: &Program) -> Option<WaveStack> {
    // A function of a chain has rules of its own for the inactive lanes.
    let named = program
        .function
        .info
        .get("stackPtrOffsetReg")
        .filter(|_| !program.calling_convention().contains("chain"))?
        .strip_prefix('$')?;
    let (chip, is_entry) = (Chip::of(program), crate::rules::is_entry_point(program.calling_convention()));
    Some(WaveStack {
        pointer: program.model.register(named)?.units().next()?,
        shift: if chip.uses_flat_scratch() { 0 } else { chip.wave_size().ilog2() },
        is_entry,
        needs_setup: is_entry && !chip.has_architected_scratch() && !setup::is_known(program),
    })
}

fn is_chosen_late(key: &str) -> bool {
    key.starts_with("argumentInfo")
        || key.ends_with("Reg")
        || key.ends_with("Copy")
        || key.starts_with("wwmReservedRegs")
}

/// Whether a register among those `listed` carries an argument or a result, of the function or of a call in it.
fn is_passed(function: &Function, listed: &str) -> bool {
    let exits = function.instructions().filter(|it| has_mask(it) || it.opcode.starts_with("SI_RETURN"));
    let at_exits = exits.flat_map(register_operands).filter_map(|it| match &it.reg {
        Reg::Physical(name) => Some(name),
        _ => None,
    });
    let mut passed = function.live_ins.iter().map(|it| &it.0).chain(at_exits).flat_map(|name| name.split('_'));
    passed.any(|name| listed.split(['$', '_', ',', ' ', '\'']).any(|word| word == name))
}

/// `function` with what llc has filled in by the time of `output`: entries that a typed function leaves out, and the
/// real registers in place of its placeholders. `None` if nothing is missing.
pub fn complete(function: &Function, output: &Function) -> Option<Function> {
    let real = |name: &str| {
        let (_, key) = PLACEHOLDERS.iter().find(|found| found.0 == name)?;
        let real = output.info.get(*key).filter(|&real| function.info.get(*key) != Some(real))?;
        // A callee looks for the stack pointer in one place.
        let is_astray = name == "sp_reg" && real != "$sgpr32" && output.instructions().any(has_mask);
        Some(real.trim_start_matches('$')).filter(|&real| real != name && !is_astray)
    };
    let replacement = |reg: &Reg| if let Reg::Physical(name) = reg { real(name) } else { None };
    let is_argument = |key: &str| key.starts_with("argumentInfo");
    let lists_arguments = function.info.keys().any(|key| is_argument(key));
    let is_stated = |key: &str| function.info.contains_key(key) || lists_arguments && is_argument(key);
    // What llc leaves out of its own print has its default. For a key of the mode that is true.
    let is_default = |key: &str, value: &str| key.starts_with("mode.") && value == "true";
    let is_open = |key: &str, value: &str| !is_printed(function) || is_default(key, value) || is_chosen_late(key);
    let may_adopt = |key: &str, value: &str| !key.starts_with("wwmReservedRegs") || !is_passed(function, value);
    let missing =
        output.info.iter().filter(|(key, value)| !is_stated(key) && is_open(key, value) && may_adopt(key, value));
    let is_settled = function.instructions().flat_map(register_operands).all(|it| replacement(&it.reg).is_none());
    if is_settled && missing.clone().next().is_none() {
        return None;
    }
    let mut settled = function.clone();
    settled.info.extend(missing.map(|(key, value)| (key.clone(), value.clone())));
    let instructions = settled.blocks.iter_mut().flat_map(|block| &mut block.instructions);
    for operand in instructions.flat_map(|instruction| &mut instruction.operands) {
        if let Operand::Reg(operand) = operand
            && let Some(name) = replacement(&operand.reg)
        {
            operand.reg = Reg::Physical(name.into());
        }
    }
    for (placeholder, key) in PLACEHOLDERS {
        settled.info.extend(real(placeholder).map(|name| (key.into(), format!("${name}").into())));
    }
    Some(settled)
}

/// One lane's share of an offset into the wave's scratch memory.
pub fn per_lane<'a>(cx: &Step<'_, 'a>, offset: Term<'a>) -> Term<'a> {
    offset.lshr_by(cx.wave_size().ilog2())
}

/// As [`per_lane`], for the scalar offset in operand `index` of a buffer access. The lanes take turns word by word, so
/// an offset that is no whole number of turns leads into another lane's memory. The stack pointer is such a number on
/// entry, and so is the frame pointer.
pub(super) fn scalar_offset<'a>(cx: &mut Step<'_, 'a>, index: usize) -> Result<Term<'a>> {
    let offset = word(cx, index)?;
    let (base, added) = offset.base_and_offset();
    let (program, keys) = (cx.program, PLACEHOLDERS[..2].iter());
    let names = keys.map(|(placeholder, key)| {
        program.function.info.get(*key).map_or(*placeholder, |it| it.trim_start_matches('$'))
    });
    let is_pointer = names.filter_map(|name| program.model.register(name)).any(|it| cx.entry_value(it) == base);
    let rest = if is_pointer { cx.terms.constant(added) } else { offset }.trunc((4 * cx.wave_size()).ilog2());
    if rest.is_const() && !rest.is_zero() {
        return unsupported("a scalar offset into scratch memory that does not divide among the lanes");
    }
    Ok(per_lane(cx, offset) + skew(cx, rest, rest.like(0)))
}

/// The name of an operand, if it is the register that is reserved for the descriptor of scratch memory.
pub(super) fn scratch_descriptor<'a>(cx: &Step<'_, 'a>, index: usize) -> Result<Option<&'a str>> {
    let Reg::Physical(name) = &cx.reg(index)?.reg else { return Ok(None) };
    let reserved = cx.program.function.info.get("scratchRSrcReg").map(|reserved| reserved.trim_start_matches('$'));
    Ok(Some(name.as_str()).filter(|&name| name == "private_rsrc_reg" || Some(name) == reserved))
}
