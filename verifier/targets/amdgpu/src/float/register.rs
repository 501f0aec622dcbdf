//! What the mode register holds at each instruction, by data flow.
//!
//! Arithmetic takes its mode from here, so an instruction that sets the register does nothing in a run. That is not
//! enough where a changed mode *escapes* to code that is not modelled, such as a callee. Then each setting is an event.

use std::collections::BTreeMap;

use mirtv_ir::{BlockId, Instruction, MemFlags, Operand, Reg, RegFlags};
use mirtv_machine::{
    Breach, FloatModes, Program, Result, Step, Table, has_mask, is_def, register_operands, unsupported,
};

use crate::NO_EMULATOR;

/// The number of the mode register, in the low bits of the operand that names a field of a hardware register.
const MODE_REGISTER: i64 = 1;

/// Its low byte: two bits each for the rounding of binary32 and of the other formats, and then for their subnormal
/// numbers. The lower of those keeps operands, and the higher results.
pub(super) const SINGLE_ROUNDING: u32 = 0x03;
pub(super) const OTHER_ROUNDING: u32 = 0x0c;
const DENORMAL_KEYS: [&str; 4] = [
    "mode.fp32-input-denormals",
    "mode.fp32-output-denormals",
    "mode.fp64-fp16-input-denormals",
    "mode.fp64-fp16-output-denormals",
];
/// A value has the low byte, and then a byte for those of its bits that are not known, which are clear in the first.
const UNKNOWN_SHIFT: u32 = 8;
/// Any other bit of the register may have changed.
const LOST: u32 = 1 << 16;

const SETTERS: [&str; 6] = [
    "S_DENORM_MODE",
    "S_ROUND_MODE",
    "S_SETREG_B32",
    "S_SETREG_B32_mode",
    "S_SETREG_IMM32_B32",
    "S_SETREG_IMM32_B32_mode",
];

/// They are accurate only if they round towards zero.
const TRUNCATING: [&str; 3] = ["V_INTERP_P1LL_F16", "V_INTERP_P1LV_F16", "V_INTERP_P2_F16"];

pub(super) fn add_opcodes(table: &mut Table) {
    let refuse = || unsupported("a change of the floating-point mode");
    for name in ["G_SET_FPMODE", "G_RESET_FPMODE", "G_SET_FPENV", "G_RESET_FPENV", "G_SET_ROUNDING"] {
        table.add(name, NO_EMULATOR, move |_| refuse());
    }
    table.add("llvm.amdgcn.s.setreg", NO_EMULATOR, move |cx| {
        if cx.imm(1)? & 63 == MODE_REGISTER { refuse() } else { cx.opaque() }
    });
    for name in SETTERS {
        table.add(name, NO_EMULATOR, move |cx| match () {
            // Nothing keeps a generic opcode on its side of the change.
            _ if sets_mode(cx.instruction) && cx.program.has_generic_opcodes => refuse(),
            _ if !sets_mode(cx.instruction) || modes(cx.program).escapes => cx.opaque(),
            _ => {
                cx.ignore_operands_from(0);
                Ok(())
            }
        });
    }
}

/// A key that is left out is true, whatever the attributes and the calling convention say: llc reads it so.
fn on_entry(program: &Program) -> u32 {
    let is_kept = |key: &str| program.function.info.get(key).is_none_or(|value| value != "false");
    DENORMAL_KEYS.iter().zip(4..).map(|(key, bit)| u32::from(is_kept(key)) << bit).sum()
}

pub(crate) fn sets_mode(instruction: &Instruction) -> bool {
    SETTERS.contains(&instruction.opcode.as_str())
        && !matches!(instruction.operands.get(1), Some(Operand::Imm(field)) if field & 63 != MODE_REGISTER)
}

fn clobbers_mode(instruction: &Instruction) -> bool {
    instruction.opcode.starts_with("INLINEASM")
        && register_operands(instruction).any(|it| is_def(it) && it.reg == Reg::Physical("mode".into()))
}

/// The value of a source that is a number, or that the last of the `earlier` instructions to write it makes one.
fn constant(program: &Program, source: &Operand, earlier: &[Instruction]) -> Option<i64> {
    let source = match source {
        &Operand::Imm(value) => return Some(value),
        Operand::Reg(source) if source.sub.is_none() && !source.flags.contains(RegFlags::UNDEF) => &source.reg,
        _ => return None,
    };
    let writer = match source {
        &Reg::Virtual(register) => program.definition(register)?,
        Reg::Physical(name) => {
            let register = program.model.register(name)?;
            let writes = |it: &Instruction| program.physical(it).any(|own| is_def(own.0) && own.2.overlaps(register));
            earlier.iter().rfind(|it| has_mask(it) || it.opcode.contains("MOVREL") || writes(it))?
        }
        Reg::None => return None,
    };
    match (writer.opcode.as_str(), &writer.operands[..]) {
        ("S_MOV_B32", [Operand::Reg(result), Operand::Imm(value)]) if result.reg == *source => Some(*value),
        _ => None,
    }
}

/// The register after an instruction that sets it.
fn set(program: &Program, old: u32, instruction: &Instruction, earlier: &[Instruction]) -> u32 {
    let (low, width, value) = match (instruction.opcode.as_str(), &instruction.operands[..]) {
        ("S_ROUND_MODE", &[Operand::Imm(value), ..]) => (0, 4, Some(value)),
        ("S_DENORM_MODE", &[Operand::Imm(value), ..]) => (4, 4, Some(value)),
        (_, [source, Operand::Imm(field), ..]) => {
            (field >> 6 & 31, (field >> 11 & 31) + 1, constant(program, source, earlier))
        }
        _ => return old | LOST,
    };
    if low + width > 8 {
        return old | LOST;
    }
    let mask = ((1 << width) - 1) << low;
    old & !(mask | mask << UNKNOWN_SHIFT) | value.map_or(mask << UNKNOWN_SHIFT, |value| (value as u32) << low & mask)
}

fn join(ours: u32, theirs: u32) -> u32 {
    ours & theirs & 0xff | (ours | theirs) & !0xff | ((ours ^ theirs) & 0xff) << UNKNOWN_SHIFT
}

fn is_known(mode: u32, bits: u32) -> bool {
    mode & (LOST | bits << UNKNOWN_SHIFT) == 0
}

fn truncates(instruction: &Instruction) -> bool {
    TRUNCATING.contains(&instruction.opcode.as_str())
}

/// Whether the mode may matter to it in a way that its meaning does not show.
fn lets_escape(program: &Program, instruction: &Instruction) -> bool {
    let opcode = instruction.opcode.as_str();
    let names_mode = register_operands(instruction).any(|operand| operand.reg == Reg::Physical("mode".into()));
    let is_update = instruction.memory.iter().any(|access| access.flags.contains(MemFlags::LOAD | MemFlags::STORE));
    has_mask(instruction)
        || program.model.is_return(instruction) && !opcode.starts_with("S_ENDPGM")
        || ["INLINEASM", "S_GETREG", "S_SETPC", "V_INTERP", "SI_CS_CHAIN"].iter().any(|start| opcode.starts_with(start))
        || is_update
        || opcode.contains("ATOMIC")
        || opcode.starts_with("DS_") && opcode.contains("_F")
        || names_mode && program.model.opcode(instruction).is_none()
}

fn follow(program: &Program) -> FloatModes {
    let (function, usual) = (program.function, on_entry(program));
    if !function.instructions().any(|it| sets_mode(it) || clobbers_mode(it)) {
        return FloatModes::default();
    }
    let (mut on_entry, mut work) = (BTreeMap::from([(BlockId(0), usual)]), vec![BlockId(0)]);
    let mut found = FloatModes::default();
    while let Some(block) = work.pop() {
        let (code, mut mode, mut leaving) = (&function.block(block).instructions, on_entry[&block], Vec::new());
        for (place, instruction) in code.iter().enumerate() {
            found.by_line.insert(instruction.line, mode);
            let is_as_needed = mode == usual || truncates(instruction) && mode == usual | OTHER_ROUNDING;
            found.escapes |= !is_as_needed && lets_escape(program, instruction);
            mode = if sets_mode(instruction) { set(program, mode, instruction, &code[..place]) } else { mode };
            mode |= if clobbers_mode(instruction) { LOST } else { 0 };
            let targets = instruction.operands.iter();
            leaving.extend(
                targets.filter_map(|it| if let Operand::Block(next) = it { Some((*next, mode)) } else { None }),
            );
        }
        let successors = program.cfg.successors(block);
        let ends_wave = code.last().is_some_and(|last| last.opcode.starts_with("S_ENDPGM"));
        // The other bits may turn on a trap.
        found.escapes |= mode & LOST != 0 || mode != usual && successors.is_empty() && !ends_wave;
        for (next, mode) in leaving.into_iter().chain(successors.iter().map(|&next| (next, mode))) {
            let joined = on_entry.get(&next).map_or(mode, |&known| join(known, mode));
            if on_entry.insert(next, joined) != Some(joined) {
                work.push(next);
            }
        }
    }
    found
}

fn modes<'p>(program: &'p Program) -> &'p FloatModes {
    program.float_modes.get_or_init(|| follow(program))
}

fn at(program: &Program, instruction: &Instruction) -> u32 {
    modes(program).by_line.get(&instruction.line).copied().unwrap_or_else(|| on_entry(program))
}

/// The register's low byte as the instruction runs, which must round to the nearest in the fields of `rounding`.
pub(super) fn current(cx: &Step, rounding: u32) -> Result<u32> {
    match at(cx.program, cx.instruction) {
        mode if !is_known(mode, 0xf0 | rounding) => unsupported("a floating-point mode that is not known"),
        mode if mode & rounding != 0 => unsupported("a rounding mode other than to the nearest"),
        mode => Ok(mode),
    }
}

/// Whether some instruction needs another mode than the function's.
pub(crate) fn needs_setting(program: &Program) -> bool {
    program.function.instructions().any(truncates)
}

/// Where it does not have that.
pub(crate) fn breaches(program: &Program) -> Vec<Breach> {
    let blocks = (0..).map(BlockId).zip(&program.function.blocks).filter(|block| program.cfg.is_reachable(block.0));
    let code = blocks.flat_map(|block| &block.1.instructions).filter(|instruction| truncates(instruction));
    let rule = "a 16-bit interpolation does not round towards zero";
    let breach = |instruction| match at(program, instruction) {
        mode if !is_known(mode, OTHER_ROUNDING) => Some(Breach::doubt(instruction, rule)),
        mode => (mode & OTHER_ROUNDING != OTHER_ROUNDING).then(|| Breach::fault(instruction, rule)),
    };
    code.filter_map(breach).collect()
}
