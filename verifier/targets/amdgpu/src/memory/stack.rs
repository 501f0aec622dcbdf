//! The stack, which grows upwards. Without flat scratch instructions its pointer counts the bytes of the whole wave.

use mirtv_ir::{Function, Operand, Reg};
use mirtv_machine::frame::{frame_number, is_printed};
use mirtv_machine::{Program, Result, Step, Table, WaveStack, register_operands};
use mirtv_term::Term;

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
    knows_calls || !is_printed(function) && mirtv_machine::frame::has_prologue(function)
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
    // The hardware then gives each wave its scratch memory, and no descriptor is used.
    let is_architected =
        chip.generation >= 11 || ["gfx94", "gfx95", "gfx9-4"].iter().any(|it| chip.name.starts_with(it));
    let is_flat = is_architected || chip.has_feature("enable-flat-scratch");
    Some(WaveStack {
        pointer: program.model.register(named)?.units().next()?,
        shift: if is_flat { 0 } else { chip.wave_size().ilog2() },
        is_entry,
        needs_setup: is_entry && !is_architected,
    })
}

/// `function` with what llc has filled in by the time of `output`: entries that a typed function leaves out, and the
/// real registers in place of its placeholders. `None` if nothing is missing.
pub fn complete(function: &Function, output: &Function) -> Option<Function> {
    let real = |name: &str| {
        let (_, key) = PLACEHOLDERS.iter().find(|found| found.0 == name)?;
        let real = output.info.get(*key).filter(|&real| function.info.get(*key) != Some(real))?;
        Some(real.trim_start_matches('$')).filter(|&real| real != name)
    };
    let replacement = |reg: &Reg| if let Reg::Physical(name) = reg { real(name) } else { None };
    let is_argument = |key: &str| key.starts_with("argumentInfo");
    let lists_arguments = function.info.keys().any(|key| is_argument(key));
    let is_stated = |key: &str| function.info.contains_key(key) || lists_arguments && is_argument(key);
    let missing = output.info.iter().filter(|(key, _)| !is_stated(key));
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

/// Whether an operand is the register that is reserved for the descriptor of scratch memory.
pub(super) fn is_scratch_descriptor(cx: &Step, index: usize) -> Result<bool> {
    let Reg::Physical(name) = &cx.reg(index)?.reg else { return Ok(false) };
    let reserved = cx.program.function.info.get("scratchRSrcReg").map(|reserved| reserved.trim_start_matches('$'));
    Ok(name == "private_rsrc_reg" || Some(name.as_str()) == reserved)
}
