//! Passes an operand through a new operation on its way.

use mirtv_ir::{Instruction, Operand, Predicate, Reg, RegFlags, RegOperand, Scalar, Type, VReg, VRegInfo};
use num_bigint::BigUint;

use super::families::{BINARY, COUNTS, EXTENSIONS, SHIFTS, UNARY};
use super::{Mutator, reading};

fn with_bits(ty: Type, bits: u32) -> Type {
    let element = Scalar::Bits(bits);
    if let Type::Vector { lanes, .. } = ty { Type::Vector { lanes, element } } else { Type::Scalar(element) }
}

impl Mutator<'_, '_> {
    /// Puts an instruction before the one that is being changed.
    fn emit(&mut self, opcode: &str, ty: Type, operands: impl IntoIterator<Item = Operand>) -> VReg {
        let numbers = self.function.vregs.iter().filter_map(|info| info.name.parse::<u64>().ok());
        let (mut info, result) = (VRegInfo::default(), VReg(self.function.vregs.len() as u32));
        (info.name, info.ty) = (numbers.max().map_or(0, |last| last.saturating_add(1)).to_string().into(), Some(ty));
        self.function.vregs.push(info);

        let mut made = Instruction::default();
        (made.opcode, made.defs, made.line) = (opcode.into(), 1, self.instruction().line);
        made.operands.push(Operand::Reg(RegOperand::new(Reg::Virtual(result), RegFlags::DEF)));
        made.operands.extend(operands);
        self.function.blocks[self.at.0.0 as usize].instructions.insert(self.at.1, made);
        self.at.1 += 1;
        result
    }

    fn constant(&mut self, ty: Type, value: BigUint) -> VReg {
        let bits = ty.element().bits();
        let lane = self.emit("G_CONSTANT", Type::Scalar(ty.element()), [Operand::Int { bits, value }]);
        let is_scalar = matches!(ty, Type::Scalar(_));
        if is_scalar { lane } else { self.emit("G_BUILD_VECTOR", ty, vec![reading(lane); ty.lanes() as usize]) }
    }

    /// A second operand: a value that is at hand, or a constant.
    fn partner(&mut self, (index, x): (usize, VReg), ty: Type) -> VReg {
        let known = if self.below(2) == 1 { self.alike(index, x) } else { None };
        known.unwrap_or_else(|| {
            let value = self.integer(ty.element().bits(), &BigUint::ZERO);
            self.constant(ty, value)
        })
    }

    pub(super) fn insert_operation(&mut self) -> Option<()> {
        let input @ (index, x) = self.input().filter(|_| self.instruction().opcode != "G_PHI")?;
        let ty = self.type_of(index).filter(|ty| !matches!(ty, Type::Scalable { .. }))?;
        let Scalar::Bits(bits) = ty.element() else { return None };
        self.keep_alive(x);
        let new = match self.below(8) {
            0 => self.emit("G_FREEZE", ty, [reading(x)]),
            1 => {
                let family = self.pick(&[COUNTS, UNARY])?;
                let opcode = self.member_of(family)?;
                self.emit(opcode, ty, [reading(x)])
            }
            2 => {
                let (opcode, amount) = (self.member_of(SHIFTS)?, self.below(bits));
                let amount = self.constant(ty, amount.into());
                self.emit(opcode, ty, [x, amount].map(reading))
            }
            3 if bits > 1 => {
                let narrow = self.pick(&[8, 16, 32, 1, bits - 1]).filter(|&narrow| narrow < bits)?;
                let (opcode, low) =
                    (self.member_of(EXTENSIONS)?, self.emit("G_TRUNC", with_bits(ty, narrow), [reading(x)]));
                self.emit(opcode, ty, [reading(low)])
            }
            4 => {
                let predicate = self.pick(&[Predicate::Eq, Predicate::Ult, Predicate::Slt, Predicate::Sge])?;
                let [bound, other] = [(); 2].map(|()| self.partner(input, ty));
                let operands = [Operand::Predicate(predicate), reading(x), reading(bound)];
                let holds = self.emit("G_ICMP", with_bits(ty, 1), operands);
                self.emit("G_SELECT", ty, [holds, x, other].map(reading))
            }
            _ => {
                let (opcode, y) = (self.member_of(BINARY)?, self.partner(input, ty));
                self.emit(opcode, ty, [x, y].map(reading))
            }
        };
        self.instruction_mut().operands[index] = reading(new);
        Some(())
    }
}
