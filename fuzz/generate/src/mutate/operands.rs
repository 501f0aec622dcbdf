//! Changes to what an instruction reads.

use mirtv_ir::{BlockId, FloatFormat, Operand, Predicate, RegFlags, VReg};
use num_bigint::BigUint;

use super::{Mutator, is_free, reading, results, virtual_register};

const PREDICATES: [Predicate; 10] = {
    use Predicate::*;
    [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle]
};

impl Mutator<'_, '_> {
    /// Whether an instruction that cannot take just any value defines or reads the register.
    fn is_reserved(&self, register: VReg) -> bool {
        let particular = self.function.instructions().filter(|found| found.opcode.starts_with("G_") && !is_free(found));
        particular.flat_map(|found| &found.operands).any(|operand| virtual_register(operand) == Some(register))
    }

    /// One of the registers that the instruction reads, with its place among the operands.
    pub(super) fn input(&mut self) -> Option<(usize, VReg)> {
        let operands = self.instruction().operands.iter().enumerate().skip(self.instruction().defs);
        let inputs: Vec<_> = operands.filter_map(|(index, found)| Some((index, virtual_register(found)?))).collect();
        self.pick(&inputs).filter(|input| !self.is_reserved(input.1))
    }

    /// A register of the same type and bank that has been defined by the time operand `index` is read.
    pub(super) fn alike(&mut self, index: usize, model: VReg) -> Option<VReg> {
        let (user, place) = match self.instruction().operands.get(index + 1) {
            Some(&Operand::Block(from)) if self.instruction().opcode == "G_PHI" => (from, usize::MAX),
            _ => self.at,
        };
        let blocks = (0..).map(BlockId).zip(&self.function.blocks);
        let earlier = blocks
            .filter(|&(id, _)| id == user || self.cfg.is_reachable(user) && self.cfg.dominates(id, user))
            .flat_map(|(id, block)| block.instructions.iter().take(if id == user { place } else { usize::MAX }));
        let kind = |register| (self.function.vreg(register).ty, &self.function.vreg(register).class);
        let found: Vec<_> = earlier.flat_map(results).filter(|&other| kind(other) == kind(model)).collect();
        let other = self.pick(&found).filter(|&other| !self.is_reserved(other))?;
        self.keep_alive(other);
        Some(other)
    }

    pub(super) fn keep_alive(&mut self, register: VReg) {
        let instructions = self.function.blocks.iter_mut().flat_map(|block| &mut block.instructions);
        for operand in instructions.flat_map(|instruction| &mut instruction.operands) {
            if virtual_register(operand) == Some(register)
                && let Operand::Reg(operand) = operand
            {
                operand.flags -= RegFlags::KILLED | RegFlags::DEAD;
            }
        }
    }

    pub(super) fn replace_operand(&mut self) -> Option<()> {
        let (index, old) = self.input()?;
        let new = self.alike(index, old).filter(|&new| new != old)?;
        self.instruction_mut().operands[index] = reading(new);
        Some(())
    }

    pub(super) fn swap_operands(&mut self) -> Option<()> {
        let [(first, a), (second, b)] = [self.input()?, self.input()?];
        let [x, y] = [a, b].map(|register| self.function.vreg(register));
        (a != b && (x.ty, &x.class) == (y.ty, &y.class) && self.instruction().opcode != "G_PHI").then_some(())?;
        self.instruction_mut().operands.swap(first, second);
        Some(())
    }

    /// A value at an edge of its type, or near `old`.
    pub(super) fn integer(&mut self, bits: u32, old: &BigUint) -> BigUint {
        let one = || BigUint::from(1u8);
        let (ones, power) = ((one() << bits) - 1u8, one() << self.below(bits));
        let value = match self.below(10) {
            0 => old + 1u8,
            1 => old + &ones,
            2 => old ^ &ones,
            3 => old ^ power,
            4 => self.below(bits + 2).into(),
            5 => power,
            6 => power - 1u8,
            7 => &ones * power,
            8 => (&ones >> 1) + self.below(2),
            _ => &ones * self.below(3),
        };
        value & ones
    }

    fn float(&mut self, format: FloatFormat, old: u128) -> Option<u128> {
        let (bits, fraction) = match format {
            FloatFormat::Half => (16, 10),
            FloatFormat::Single => (32, 23),
            FloatFormat::Double => (64, 52),
            FloatFormat::Quad => (128, 112),
            _ => return None,
        };
        let sign = 1u128 << (bits - 1);
        let infinity = sign - (1 << fraction);
        let (one, nan, near) = (infinity >> 1 & infinity, infinity | 1 << (fraction - 1), old ^ 1 << self.below(bits));
        self.pick(&[old ^ sign, near, 0, sign, 1, one, one + (1 << fraction), infinity, infinity - 1, nan])
    }

    /// What the immediate at `index` may be, where that is known.
    fn immediate(&mut self, index: usize) -> Option<i64> {
        let width = |index| self.type_of(index).map(|ty| ty.bits());
        let (least, most) = match (self.instruction().opcode.as_str(), index) {
            ("G_SEXT_INREG" | "G_ASSERT_SEXT" | "G_ASSERT_ZEXT", 2) => (1, self.type_of(0)?.element().bits() - 1),
            ("G_EXTRACT", 2) if self.type_of(1)?.lanes() == 1 => (0, width(1)?.checked_sub(width(0)?)?),
            ("G_INSERT", 3) if self.type_of(1)?.lanes() == 1 => (0, width(1)?.checked_sub(width(2)?)?),
            ("G_IS_FPCLASS", 2) => (0, 1023),
            _ => return None,
        };
        Some((least + self.below(most.checked_sub(least)? + 1)).into())
    }

    pub(super) fn change_literal(&mut self) -> Option<()> {
        results(self.instruction()).all(|result| !self.is_reserved(result)).then_some(())?;
        let index = self.instruction().operands.iter().position(|operand| !matches!(operand, Operand::Reg(_)))?;
        let old = self.instruction().operands[index].clone();
        let new = match &old {
            &Operand::Int { bits, ref value } => Operand::Int { bits, value: self.integer(bits, value) },
            &Operand::Float { format, value } => Operand::Float { format, value: self.float(format, value)? },
            Operand::Imm(_) => Operand::Imm(self.immediate(index)?),
            Operand::Predicate(Predicate::Float(_)) => Operand::Predicate(Predicate::Float(self.below(16) as u8)),
            Operand::Predicate(_) => Operand::Predicate(self.pick(&PREDICATES)?),
            Operand::ShuffleMask(mask) => {
                let (mut mask, lanes) = (mask.clone(), 2 * self.type_of(1)?.lanes());
                let place = self.below(mask.len() as u32) as usize;
                *mask.get_mut(place)? = Some(self.below(lanes + 1)).filter(|&lane| lane < lanes);
                Operand::ShuffleMask(mask)
            }
            _ => return None,
        };
        (new != old).then(|| self.instruction_mut().operands[index] = new)
    }
}
