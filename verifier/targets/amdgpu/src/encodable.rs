//! Which sources a vector ALU instruction can have.
//!
//! Scalar registers and literals reach the vector unit over the *constant bus*, which carries one value for each
//! instruction, and two from gfx10 on. An *inline constant* is part of the encoding, and needs no bus.

use mirtv_ir::{Operand, Reg, VReg};
use mirtv_machine::{Program, Step, Unit};
use smallvec::SmallVec;

use crate::chip::Chip;
use crate::operands::Layout;
use crate::registers::{VCC, is_scalar, is_scalar_class};

/// 0.5, 1, 2 and 4, which may also be negative, and then 1/(2π). As `f16`, `bf16`, `f32` and `f64`.
const HALVES: [u64; 5] = [0x3800, 0x3c00, 0x4000, 0x4400, 0x3118];
const BRAIN_FLOATS: [u64; 5] = [0x3f00, 0x3f80, 0x4000, 0x4080, 0x3e22];
const SINGLES: [u64; 5] = [0x3f00_0000, 0x3f80_0000, 0x4000_0000, 0x4080_0000, 0x3e22_f983];
const DOUBLES: [u64; 5] = [0x3fe0 << 48, 0x3ff0 << 48, 0x4000 << 48, 0x4010 << 48, 0x3fc4_5f30_6dc9_c882];

/// Where a source is, and how many bits of it are read.
pub(super) struct Source {
    /// `None` for `vcc`.
    pub index: Option<usize>,
    pub width: u32,
}

/// A value on the constant bus. The parts of one register count once.
#[derive(Clone, Copy, PartialEq)]
enum Carried {
    Virtual(VReg),
    Physical(Unit),
    Literal(i64),
}

fn is_inline_at(value: i64, width: u32, floats: [u64; 5]) -> bool {
    let (signed, bits) = (value << (64 - width) >> (64 - width), value as u64 & u64::MAX >> (64 - width));
    (-16..=64).contains(&signed) || floats[..4].contains(&(bits & !(1 << (width - 1)))) || bits == floats[4]
}

/// `has_halves` says that a 32-bit source may be a pair of 16-bit values.
pub(super) fn is_inline(value: i64, width: u32, has_halves: bool) -> bool {
    let is_half = |half: i64| is_inline_at(half, 16, HALVES) || is_inline_at(half, 16, BRAIN_FLOATS);
    match width {
        64 => is_inline_at(value, 64, DOUBLES),
        _ => is_inline_at(value, 32, SINGLES) || (width < 32 || has_halves) && is_half(value) && is_half(value >> 16),
    }
}

fn scalar_register(program: &Program, register: &Reg) -> Option<Carried> {
    match register {
        &Reg::Virtual(register) => {
            is_scalar_class(program.function.vreg(register).class.as_ref()?).then_some(Carried::Virtual(register))
        }
        Reg::Physical(name) => {
            program.model.register(name)?.units().next().filter(|&unit| is_scalar(unit)).map(Carried::Physical)
        }
        Reg::None => None,
    }
}

/// Notes a breach if the processor has no encoding for these sources. Nothing is known if none is named.
pub(super) fn check(cx: &Step, layout: Layout, sources: impl Iterator<Item = Source>) {
    let (chip, opcode) = (Chip::of(cx.program), cx.instruction.opcode.as_str());
    if chip.name.is_empty() || !opcode.starts_with("V_") || opcode.contains("PSEUDO") {
        return;
    }
    let has_halves = opcode.contains("16") || layout == Layout::Mixed;
    let mut bus = SmallVec::<[Carried; 4]>::new();
    // A truth table of eight bits has a field of its own.
    for Source { index, width } in sources.filter(|source| source.width != 8) {
        let carried = match index.and_then(|index| cx.instruction.operands.get(index)) {
            None => Some(Carried::Physical(VCC)),
            Some(Operand::Reg(source)) => scalar_register(cx.program, &source.reg),
            Some(&Operand::Imm(value)) => (!is_inline(value, width, has_halves)).then_some(Carried::Literal(value)),
            Some(_) => None,
        };
        bus.extend(carried.filter(|carried| !bus.contains(carried)));
    }
    let most_literals = match layout {
        Layout::Short => 1,
        Layout::Sdwa => 0,
        _ => usize::from(chip.generation >= 10),
    };
    let is_wide_shift = ["V_LSHLREV_B64", "V_LSHRREV_B64", "V_ASHRREV_I64"].iter().any(|stem| opcode.starts_with(stem));
    if bus.iter().filter(|carried| matches!(carried, Carried::Literal(_))).count() > most_literals {
        cx.breach("an instruction has a literal that its encoding has no room for");
    } else if bus.len() > if chip.generation >= 10 && !is_wide_shift { 2 } else { 1 } {
        cx.breach("an instruction reads more scalar values than the constant bus carries");
    }
}
