//! What calls and inline assembly are where the input is LLVM IR, which names no register mask and no register class.

use std::fmt::Write;

use mirtv_ir::{Operand, Reg, RegFlags, Symbol};

use crate::{Result, Step, is_def, unsupported};

/// The opcodes by which a function of LLVM IR calls and leaves.
pub const CALL: &str = "IR_CALL";
pub const TAIL_CALL: &str = "IR_TAIL_CALL";
pub const RETURN: &str = "IR_RETURN";

/// What a caller has to get right, apart from the arguments.
#[derive(Clone, Debug)]
pub struct Bargain {
    /// How many low bits of each unit it expects back.
    kept: Vec<u32>,
    /// How many bytes it has for arguments above the stack pointer.
    room: u64,
}

impl Bargain {
    /// How the output's falls short of this one, as what the call then is.
    pub fn shortfall(&self, output: &Bargain) -> Option<&'static str> {
        if self.kept.iter().zip(&output.kept).any(|(ours, theirs)| theirs > ours) {
            Some("the same, expected to keep a register that its convention does not")
        } else {
            (output.room < self.room).then_some("the same with too little room for its arguments")
        }
    }
}

/// The kinds of operand of inline assembly, in the low bits of the number that describes one.
pub mod assembly {
    use mirtv_ir::{Instruction, Operand};

    pub const USE: i64 = 1;
    pub const DEFINITION: i64 = 2;
    pub const EARLY_DEFINITION: i64 = 3;
    pub const CLOBBER: i64 = 4;
    pub const IMMEDIATE: i64 = 5;
    pub const MEMORY: i64 = 6;
    /// The bits of its second operand.
    pub const SIDE_EFFECTS: i64 = 1;
    pub const ALIGNS_STACK: i64 = 2;
    pub const LOADS: i64 = 8;
    pub const STORES: i64 = 16;
    pub const CONVERGENT: i64 = 32;
    pub const MAY_UNWIND: i64 = 64;

    /// Whether the instruction is inline assembly that states any of these bits.
    pub fn has_effect(instruction: &Instruction, effects: i64) -> bool {
        instruction.opcode.starts_with("INLINEASM")
            && matches!(instruction.operands.get(1), Some(Operand::Imm(stated)) if stated & effects != 0)
    }

    /// For one operand. A use may be tied to the definition with this place among the descriptions.
    pub fn description(kind: i64, tied_to: Option<usize>) -> i64 {
        kind | 1 << 3 | tied_to.map_or(0, |place| 1 << 31 | (place as i64) << 16)
    }
}

impl Step<'_, '_> {
    pub(crate) fn bargain(&self) -> Result<Bargain> {
        let block = self.program.function.block(self.block);
        let earlier = &block.instructions[..block.instructions.element_offset(self.instruction).unwrap_or(0)];
        let on_entry = || block.attributes.0.iter().find_map(|it| it.strip_prefix("call-frame-size ")?.parse().ok());
        let room = match earlier.iter().rfind(|found| found.opcode.starts_with("ADJCALLSTACK")) {
            // The layout of a frame is held against the input's own markers.
            _ if self.program.has_prologue() => u64::MAX,
            Some(marker)
                if let ("ADJCALLSTACKDOWN", [Operand::Imm(room), ..]) = (&*marker.opcode, &marker.operands[..]) =>
            {
                u64::try_from(*room).unwrap_or(0)
            }
            Some(_) => 0,
            None => on_entry().unwrap_or(0),
        };
        Ok(Bargain { kept: self.kept_for_allocator()?, room })
    }

    /// `None` for a class that holds both vector registers and accumulators.
    fn bank_in_wave(&self, index: usize) -> Result<Option<&'static str>> {
        let name = match &self.reg(index)?.reg {
            &Reg::Virtual(register) => self.program.function.vreg(register).class.as_deref(),
            Reg::Physical(name) => Some(name.as_str()),
            Reg::None => None,
        };
        Ok(match name.and_then(|name| name.get(..2)) {
            _ if self.is_scalar(index)? => Some("scalar"),
            Some("vg" | "vr") => Some("vector"),
            Some("ag" | "ar") => Some("accumulator"),
            _ => None,
        })
    }

    /// All that the constraints of inline assembly fix: its text and effects, and the kind, bank and tie of each
    /// operand. Also gives the places of the registers that it reads and writes, clobbers aside.
    pub(crate) fn describe_assembly(&self) -> Result<(String, Vec<usize>)> {
        let unknown = || unsupported("inline assembly with such operands");
        let [Operand::Symbol(text), Operand::Imm(effects), operands @ ..] = &self.instruction.operands[..] else {
            return unknown();
        };
        let Symbol::External(text) = &text.symbol else { return unknown() };
        let (mut name, mut places, mut clobbered) = (format!("INLINEASM {text:?} {effects}"), Vec::new(), Vec::new());
        let is_metadata = |rest: &[Operand]| matches!(rest, [Operand::Other(node)] if node.starts_with('!'));
        for (pair, place) in operands.chunks(2).zip((3..).step_by(2)).filter(|found| !is_metadata(found.0)) {
            let [Operand::Imm(description), operand] = pair else { return unknown() };
            let tie = (description >> 31 & 1 == 1).then_some(description >> 16 & 0x7fff);
            match (description & 0xffff ^ 1 << 3, operand) {
                (assembly::IMMEDIATE, Operand::Imm(value)) => _ = write!(name, " {value}"),
                (assembly::IMMEDIATE, Operand::Symbol(found)) if let Symbol::Global(global) = &found.symbol => {
                    _ = write!(name, " {:?}", (global, found.offset, &found.target_flags));
                }
                (assembly::MEMORY, Operand::Reg(operand)) if !is_def(operand) && tie.is_none() => {
                    name += " memory";
                    places.push(place);
                }
                (assembly::CLOBBER, Operand::Reg(operand)) if let Reg::Physical(register) = &operand.reg => {
                    let is_early = operand.flags.contains(RegFlags::DEF | RegFlags::EARLY_CLOBBER);
                    for part in self.program.register(register)?.parts.iter().filter(|_| is_early) {
                        let is_whole =
                            part.unit.is_some_and(|unit| self.program.model.units[unit].partial_writes_clear);
                        let words = if is_whole { 0..1 } else { part.low / 32..(part.low + part.width).div_ceil(32) };
                        clobbered.extend(words.filter_map(|word| Some((part.unit?, word))));
                    }
                }
                (kind @ assembly::USE..=assembly::EARLY_DEFINITION, Operand::Reg(operand)) => {
                    let is_general = match &operand.reg {
                        &Reg::Virtual(it) => self.program.function.vreg(it).class.as_ref().map(|it| it.contains("gpr")),
                        Reg::Physical(register) => Some(register.starts_with(['w', 'x', 'r', 'l', 'f'])),
                        Reg::None => None,
                    };
                    let is_tuple = match &operand.reg {
                        &Reg::Virtual(it) => self.program.function.vreg(it).class.as_ref().is_some_and(|class| {
                            !["gpr", "fpr", "spr", "dpr", "qpr", "hpr"].iter().any(|bank| class.contains(bank))
                        }),
                        Reg::Physical(register) => register.contains('_') && !register.starts_with('r'),
                        Reg::None => false,
                    };
                    let bank = match self.program.wave {
                        Some(_) => self.bank_in_wave(place)?,
                        None => is_general.filter(|_| !is_tuple).map(|it| if it { "general" } else { "float" }),
                    };
                    let shape = (is_def(operand), operand.flags.contains(RegFlags::EARLY_CLOBBER), operand.tied_def);
                    _ = write!(name, " {:?}", (kind, tie, shape, bank, self.width(place)?));
                    if let Reg::Physical(register) = &operand.reg
                        && !operand.flags.contains(RegFlags::RENAMABLE)
                    {
                        _ = write!(name, " ${register}");
                    }
                    places.push(place);
                }
                _ => return unknown(),
            }
        }
        clobbered.sort_unstable();
        clobbered.dedup();
        Ok((format!("{name} {clobbered:?}"), places))
    }
}
