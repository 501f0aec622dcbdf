//! Instructions and operands.

use std::fmt::{self, Display, Formatter};

use num_bigint::{BigInt, BigUint};

use super::{commas, is_word, memory, name, offset, show};
use crate::keywords::{FLAGS, FLOAT_FORMATS, FLOAT_PREDICATES, INT_PREDICATES, REG_FLAGS, SPECIAL_TYPES};
use crate::{BlockId, Function, Instruction, Name, Operand, Predicate, Reg, RegFlags, RegOperand};
use crate::{Symbol, VReg, float};

pub(super) struct Printer<'a> {
    pub function: &'a Function,
    /// By virtual register: whether its uses carry its class and type too.
    pub described_at_uses: &'a [bool],
}

impl Printer<'_> {
    pub fn instruction(&self, f: &mut Formatter, instruction: &Instruction) -> fmt::Result {
        let (results, operands) = instruction.operands.split_at(instruction.defs);
        if !results.is_empty() {
            write!(f, "{} = ", commas(results.iter().map(|result| show(|f| self.operand(f, result, true)))))?;
        }
        let flags = instruction.flags;
        FLAGS.0.iter().filter(|entry| flags.contains(entry.1)).try_for_each(|entry| write!(f, "{} ", entry.0))?;
        f.write_str(&instruction.opcode)?;
        if !operands.is_empty() {
            write!(f, " {}", commas(operands.iter().map(|operand| show(|f| self.operand(f, operand, false)))))?;
        }
        if !instruction.trailer.0.is_empty() {
            write!(f, "{} {}", if operands.is_empty() { "" } else { "," }, instruction.trailer.0)?;
        }
        if !instruction.memory.is_empty() {
            let accesses = instruction.memory.iter().map(|access| show(|f| memory::operand(f, self.function, access)));
            write!(f, " :: {}", commas(accesses))?;
        }
        Ok(())
    }

    fn operand(&self, f: &mut Formatter, operand: &Operand, is_result: bool) -> fmt::Result {
        match operand {
            Operand::Reg(register) => self.register(f, register, is_result),
            Operand::Imm(value) => value.fmt(f),
            Operand::Int { bits: 1, value } => write!(f, "i1 {}", value.bit(0)),
            Operand::Int { bits, value } => write!(f, "i{bits} {}", signed(value, *bits)),
            Operand::Float { format, value } => {
                write!(f, "{} {}", FLOAT_FORMATS.word(*format), float::literal(*format, *value))
            }
            Operand::Block(block) => block_reference(self.function, *block).fmt(f),
            Operand::Symbol(operand) => {
                target_flags(f, &operand.target_flags)?;
                write!(f, "{}{}", symbol(self.function, &operand.symbol), offset(operand.offset))
            }
            Operand::SubRegIndex(index) => write!(f, "%subreg.{index}"),
            Operand::CustomRegMask(kept) => {
                write!(f, "CustomRegMask({})", commas(kept.iter().map(|register| format!("${register}"))))
            }
            Operand::Intrinsic(intrinsic) => write!(f, "intrinsic(@{})", name(intrinsic)),
            Operand::Predicate(Predicate::Float(outcomes)) => {
                write!(f, "floatpred({})", FLOAT_PREDICATES[usize::from(outcomes & 15)])
            }
            Operand::Predicate(predicate) => write!(f, "intpred({})", INT_PREDICATES.word(*predicate)),
            Operand::ShuffleMask(mask) => {
                let lanes = mask.iter().map(|lane| lane.map_or("undef".into(), |lane| lane.to_string()));
                write!(f, "shufflemask({})", commas(lanes))
            }
            Operand::Flagged { target_flags: flags, operand } => {
                target_flags(f, flags)?;
                self.operand(f, operand, is_result)
            }
            Operand::RegMask(text) | Operand::Other(text) => f.write_str(text),
        }
    }

    fn register(&self, f: &mut Formatter, operand: &RegOperand, is_result: bool) -> fmt::Result {
        let mut flags = operand.flags;
        if is_result && !flags.contains(RegFlags::IMPLICIT) {
            flags.remove(RegFlags::DEF);
        }
        for &(word, flag) in REG_FLAGS.0 {
            if flags.contains(flag) {
                flags.remove(flag);
                write!(f, "{word} ")?;
            }
        }
        match &operand.reg {
            Reg::None => f.write_str("$noreg")?,
            Reg::Physical(register) => write!(f, "${register}")?,
            Reg::Virtual(vreg) => vreg_name(self.function, *vreg).fmt(f)?,
        }
        operand.sub.iter().try_for_each(|sub| write!(f, ".{sub}"))?;
        if let Reg::Virtual(vreg) = operand.reg
            && (operand.flags.contains(RegFlags::DEF) || self.described_at_uses.get(vreg.0 as usize) == Some(&true))
        {
            let info = self.function.vreg(vreg);
            info.class.as_deref().or(info.ty.map(|_| "_")).iter().try_for_each(|class| write!(f, ":{class}"))?;
            match (info.ty, info.special_format) {
                (Some(ty), Some(format)) => {
                    write!(f, "({})", ty.to_string().replace(&ty.element().to_string(), SPECIAL_TYPES.word(format)))?;
                }
                (ty, _) => ty.iter().try_for_each(|ty| write!(f, "({ty})"))?,
            }
        }
        operand.tied_def.iter().try_for_each(|index| write!(f, "(tied-def {index})"))
    }
}

fn signed(value: &BigUint, bits: u32) -> BigInt {
    let is_negative = bits > 0 && value.bit(u64::from(bits) - 1);
    BigInt::from(value.clone()) - (BigInt::from(u8::from(is_negative)) << bits)
}

fn target_flags(f: &mut Formatter, flags: &[Name]) -> fmt::Result {
    if flags.is_empty() { Ok(()) } else { write!(f, "target-flags({}) ", commas(flags)) }
}

/// A register that a program added without a name gets one from its index.
pub(super) fn vreg_name(function: &Function, vreg: VReg) -> impl Display {
    show(move |f| match function.vreg(vreg).name.as_str() {
        "" => write!(f, "%unnamed-{}", vreg.0),
        name => write!(f, "%{name}"),
    })
}

pub(super) fn block_reference(function: &Function, block: BlockId) -> impl Display {
    show(move |f| write!(f, "%bb.{}", function.block(block).number))
}

pub(super) fn symbol(function: &Function, symbol: &Symbol) -> impl Display {
    show(move |f| match symbol {
        Symbol::Global(global) => write!(f, "@{}", name(global)),
        Symbol::External(external) => write!(f, "&{}", name(external)),
        Symbol::Mc(label) => write!(f, "<mcsymbol {}>", name(label)),
        Symbol::Stack(id) => {
            let object = &function.stack[id.0 as usize];
            write!(f, "%{}stack.{}", if object.fixed { "fixed-" } else { "" }, object.number)?;
            object.name.iter().filter(|name| is_word(name)).try_for_each(|name| write!(f, ".{name}"))
        }
        Symbol::Constant(index) => write!(f, "%const.{}", function.constants[*index as usize].number),
        Symbol::JumpTable(index) => write!(f, "%jump-table.{}", function.jump_tables[*index as usize].number),
        Symbol::BlockAddress { function, block } => {
            write!(f, "blockaddress(@{}, %ir-block.{})", name(function), name(block))
        }
        Symbol::TargetIndex(index) => write!(f, "target-index({})", name(index)),
    })
}
