//! Reading and writing an instruction's operands, which are numbered as LLVM numbers them: results first.
//!
//! There are two levels. [`Step::value`] and [`Step::define_value`] carry poison explicitly, for generic opcodes.
//! [`Step::read`] and [`Step::define`] deal in plain bits, for real instructions: whatever those define is poison if
//! anything that they have read is.

use mirtv_ir::{BlockId, Instruction, Name, Operand, Reg, RegOperand, Scalar, SymbolOperand, Type, VReg};
use mirtv_term::{Term, Terms};
use smallvec::SmallVec;

use crate::program::is_def;
use crate::{
    Breach, Lane, Machine, Origin, Register, Result, Slot, Step, Storage, Unit, Value, malformed, unsupported,
};

/// Copies in unreachable blocks may go round in a circle.
const LONGEST_CHAIN: usize = 16;

impl<'a> crate::Program<'a> {
    /// What makes the value in a virtual register, looking through copies of others.
    pub fn source(&self, operand: &Operand) -> Option<&'a Instruction> {
        let maker = |operand: &Operand| self.definition(crate::virtual_register(operand)?);
        let earlier = |copy: &&Instruction| maker(copy.operands.get(1).filter(|_| copy.opcode == "COPY")?);
        std::iter::successors(maker(operand), earlier).take(LONGEST_CHAIN).last()
    }

    /// The number in a register that a `G_CONSTANT` defines, perhaps through copies, if 64 signed bits hold it.
    pub fn constant(&self, operand: &Operand) -> Option<i64> {
        let first = self.source(operand)?;
        match first.operands.get(1).filter(|_| first.opcode == "G_CONSTANT")? {
            Operand::Int { bits: bits @ 1..=64, value } => {
                Some((u64::try_from(value).ok()? << (64 - bits)) as i64 >> (64 - bits))
            }
            _ => None,
        }
    }

    /// Whether an operand is an immediate that stands for every value. Only the small functions around a rewrite have
    /// those, as registers of a class that no target has.
    pub fn is_symbolic(&self, operand: &Operand) -> bool {
        matches!(operand, &Operand::Reg(RegOperand { reg: Reg::Virtual(register), .. })
            if self.function.vreg(register).class.as_deref() == Some("mirtv_immediate")
                && self.function.instructions().any(|instruction| instruction.opcode.starts_with("MIRTV_")))
    }
}

impl Register {
    /// Its value, given those of its units.
    pub fn read<'a>(&self, terms: &'a Terms<'a>, mut unit: impl FnMut(Unit) -> Value<'a>) -> Value<'a> {
        let parts = self.parts.iter().map(|part| match part.unit {
            Some(held) => unit(held).extract(part.low, part.width),
            None => terms.zero(part.width).into(),
        });
        Value::concat(&parts.collect::<SmallVec<[_; 4]>>())
    }
}

impl<'s, 'a> Step<'s, 'a> {
    pub fn operand(&self, index: usize) -> Result<&'a Operand> {
        self.read.set(self.read.get() | 1 << index.min(63));
        self.instruction
            .operands
            .get(index)
            .map_or_else(|| malformed(format!("{} lacks an operand", self.instruction.opcode)), Ok)
    }

    fn expected<T>(&self, index: usize, what: &str) -> Result<T> {
        malformed(format!("operand {index} of {} is not {what}", self.instruction.opcode))
    }

    /// How many operands there are before the implicit ones.
    pub fn explicit_operands(&self) -> usize {
        let implicit = |operand: &&Operand| matches!(operand, Operand::Reg(reg) if reg.flags.contains(mirtv_ir::RegFlags::IMPLICIT));
        self.instruction.operands.len() - self.instruction.operands.iter().rev().take_while(implicit).count()
    }

    pub fn reg(&self, index: usize) -> Result<&'a RegOperand> {
        if let Operand::Reg(reg) = self.operand(index)? { Ok(reg) } else { self.expected(index, "a register") }
    }

    pub fn imm(&self, index: usize) -> Result<i64> {
        match self.operand(index)? {
            Operand::Imm(value) => Ok(*value),
            Operand::Flagged { operand, .. } if let Operand::Imm(value) = **operand => Ok(value),
            Operand::Int { bits, value } if *bits <= 64 => {
                Ok(mirtv_term::Bits::from_big(*bits, value.clone()).to_i128() as i64)
            }
            _ => self.expected(index, "an immediate"),
        }
    }

    pub fn is_symbolic(&self, index: usize) -> bool {
        self.instruction.operands.get(index).is_some_and(|operand| self.program.is_symbolic(operand))
    }

    /// An immediate, which may be symbolic, truncated or sign-extended to `width` bits.
    pub fn imm_bits(&mut self, index: usize, width: u32) -> Result<Term<'a>> {
        if !self.is_symbolic(index) {
            return Ok(self.terms.int(width, self.imm(index)?));
        }
        let number = self.value(index)?.as_lane();
        self.undefined_if(number.poison, "an immediate that is poison")?;
        Ok(number.bits.sext(width))
    }

    /// An immediate that must lie in `range` to be encoded.
    pub fn imm_in(&self, index: usize, range: impl std::ops::RangeBounds<i64>) -> Result<i64> {
        Some(self.imm(index)?)
            .filter(|value| range.contains(value))
            .map_or_else(|| self.expected(index, "in range"), Ok)
    }

    /// An immediate below `limit`, such as a lane number.
    pub fn imm_below(&self, index: usize, limit: u32) -> Result<u32> {
        Ok(self.imm_in(index, 0..i64::from(limit))? as u32)
    }

    pub fn target_block(&self, index: usize) -> Result<BlockId> {
        if let Operand::Block(block) = self.operand(index)? { Ok(*block) } else { self.expected(index, "a block") }
    }

    pub fn symbol(&self, index: usize) -> Result<&'a SymbolOperand> {
        if let Operand::Symbol(symbol) = self.operand(index)? { Ok(symbol) } else { self.expected(index, "a symbol") }
    }

    /// The target flags of a symbol. An instruction that has some is refused unless its meaning asks for them.
    pub fn target_flags(&self, index: usize) -> Result<&'a [Name]> {
        self.read_flags.set(self.read_flags.get() | 1 << index.min(63));
        Ok(&self.symbol(index)?.target_flags)
    }

    /// The address of a symbol with its offset, whatever its target flags say.
    pub fn symbol_address(&self, index: usize, width: u32) -> Result<Term<'a>> {
        let operand = self.symbol(index)?;
        Ok(self.objects.address(self.program, &operand.symbol, width)?.plus(operand.offset))
    }

    /// Where the sub-register `name` lies in the register of `operand`: its lowest bit and its width.
    pub fn sub_register(&self, operand: &RegOperand, name: &str) -> Result<(u32, u32)> {
        match self.program.model.isa.sub_register(name, self.class_of(operand)) {
            Some((low, width)) if low + width <= self.whole_width(operand)? => Ok((low, width)),
            Some(_) => malformed(format!("{} uses {name} of a register that has none", self.instruction.opcode)),
            None => unsupported(format!("sub-register {name}")),
        }
    }

    fn class_of(&self, operand: &RegOperand) -> Option<&'a str> {
        let Reg::Virtual(register) = operand.reg else { return None };
        self.program.function.vreg(register).class.as_deref()
    }

    /// What the rest of `whole` holds when only its sub-register `name` is given a value, from `origin`.
    pub fn around_part(&mut self, whole: &RegOperand, name: &str, origin: Origin) -> Result<Term<'a>> {
        let (width, cleared) =
            (self.whole_width(whole)?, self.program.model.isa.cleared_by(name, self.class_of(whole)));
        Ok(match cleared.filter(|_| origin == Origin::ClearsRest) {
            Some(bits) if bits >= width => self.terms.zero(width),
            Some(bits) => Value::from(self.choose(width)).insert(0, self.terms.zero(bits).into()).bits,
            None => self.choose(width),
        })
    }

    /// What is left of the `old` value of `whole` when its sub-register `name` is written. A copy may come to nothing
    /// or to a move, and so may or may not clear what a real write does.
    pub fn left_around(&mut self, old: Value<'a>, whole: &RegOperand, name: &str, origin: Origin) -> Value<'a> {
        let Some(bits) = self.program.model.isa.cleared_by(name, self.class_of(whole)) else { return old };
        let low = old.extract(0, bits.min(old.width()));
        let kept = if origin == Origin::ClearsRest { self.terms.zero(low.width()) } else { self.choose(low.width()) };
        let left = old.insert(0, Value { bits: low.bits & kept, ..low });
        // No move is of less than a word.
        let is_narrow = self.sub_register(whole, name).is_ok_and(|(_, width)| width < 32);
        if is_narrow && origin != Origin::ClearsRest && old.width() >= 32 {
            left.insert(0, self.choose(32).into())
        } else {
            left
        }
    }

    fn whole_width(&self, operand: &RegOperand) -> Result<u32> {
        match &operand.reg {
            Reg::Virtual(register) => self.program.width(*register),
            Reg::Physical(name) => Ok(self.program.register(name)?.width()),
            Reg::None => malformed(format!("{} needs a register where it has $noreg", self.instruction.opcode)),
        }
    }

    /// The size of a register operand.
    pub fn width(&self, index: usize) -> Result<u32> {
        let operand = self.reg(index)?;
        operand.sub.as_ref().map_or_else(|| self.whole_width(operand), |name| Ok(self.sub_register(operand, name)?.1))
    }

    /// The type of a register operand. One that has none counts as a scalar of its size.
    pub fn ty(&self, index: usize) -> Result<Type> {
        let (operand, width) = (self.reg(index)?, self.width(index)?);
        let stated =
            if let Reg::Virtual(register) = operand.reg { self.program.function.vreg(register).ty } else { None };
        Ok(stated.filter(|ty| ty.bits() == width).unwrap_or(Type::Scalar(Scalar::Bits(width))))
    }

    /// How a register operand was defined. A physical register counts as an input, unless generic code has set it.
    pub fn origin(&mut self, index: usize) -> Result<Origin> {
        Ok(match self.reg(index)?.reg {
            Reg::Virtual(register) => self.machine.slot(register).map_or(Origin::Undef, |slot| slot.origin),
            _ if self.program.has_generic_opcodes && self.is_set_here(index) => Origin::Computed,
            _ => Origin::Input,
        })
    }

    /// Whether a physical operand may hold what the function has put there, and not what its caller or a callee has.
    fn is_set_here(&self, index: usize) -> bool {
        let (program, block) = (self.program, self.program.function.block(self.block));
        let Ok(RegOperand { reg: Reg::Physical(name), .. }) = self.reg(index) else { return false };
        let Some(register) = program.model.register(name) else { return false };
        let sets = |found: &&'a Instruction| program.physical(found).any(|it| is_def(it.0) && it.2.overlaps(register));
        match block.instructions[..block.instructions.element_offset(self.instruction).unwrap_or(0)].iter().rfind(sets)
        {
            Some(last) => !crate::has_mask(last) && last.opcode != crate::translation::CALL,
            None => {
                self.block != BlockId(0) && program.function.instructions().any(|it| it.opcode == "COPY" && sets(&it))
            }
        }
    }

    pub fn register_value(&mut self, register: &Register) -> Value<'a> {
        register.read(self.terms, |unit| self.machine.unit(unit))
    }

    /// What an undefined register of this name gives. A wave's proof cannot make the choice later, once it is in a mask.
    fn undefined_value(&mut self, name: &str, width: u32) -> Term<'a> {
        match self.program.is_after_selection && self.program.wave.is_some() && width > 1 {
            true => self.choose_about(self.terms.apply(name, width, &[]), width),
            false => self.choose(width),
        }
    }

    pub(super) fn held_value(&mut self, register: VReg) -> Result<Value<'a>> {
        match self.machine.slot(register) {
            Some(slot) if slot.origin != Origin::Undef => Ok(slot.value),
            _ => {
                let any = self
                    .undefined_value(&self.program.function.vreg(register).name, self.program.slot_width(register)?)
                    .into();
                // An instruction that runs in each lane may find something else in each.
                let wave = self.program.wave.as_ref();
                let runs_once =
                    wave.is_some_and(|wave| wave.defines_scalar(self.program, self.instruction) != Some(false));
                let is_scalar =
                    runs_once && self.program.storage(register) == Storage::Scalar && !self.may_turn_vector(register);
                Ok(if is_scalar { self.machine.in_lane(any, None) } else { any })
            }
        }
    }

    /// What a register held when the function was entered.
    pub fn entry_value(&mut self, register: &Register) -> Term<'a> {
        register.read(self.terms, |unit| self.machine.unit_on_entry(unit)).bits
    }

    pub fn virtual_value(&mut self, register: VReg) -> Result<Value<'a>> {
        let held = self.held_value(register)?;
        Ok(if self.program.is_narrow_mask(register) { self.lane_of(held).into() } else { held })
    }

    /// What a virtual register that is no operand holds, if the machine still knows.
    pub fn known_value(&mut self, register: VReg) -> Option<Value<'a>> {
        self.machine.slot(register).filter(|slot| slot.origin != Origin::Undef).map(|slot| slot.value)
    }

    pub fn value(&mut self, index: usize) -> Result<Value<'a>> {
        let operand = self.reg(index)?;
        let whole = match &operand.reg {
            Reg::Virtual(register) if operand.flags.contains(mirtv_ir::RegFlags::UNDEF) => {
                self.choose(self.program.width(*register)?).into()
            }
            Reg::Virtual(register) => self.use_of(index, *register)?,
            Reg::Physical(name) => {
                let register = self.program.register(name)?;
                let held = self.register_value(register);
                let is_undef = operand.flags.contains(mirtv_ir::RegFlags::UNDEF);
                match self.disowned.iter().find(|read| is_undef && read.0 == name) {
                    Some(read) => read.1.into(),
                    None if self.program.disowns(self.instruction, operand, register) => {
                        let any = self.but_for_implicit_reads(register, held.bits);
                        self.disowned.push((name, any));
                        any.into()
                    }
                    None => held,
                }
            }
            Reg::None => return self.expected(index, "a register"),
        };
        let Some(name) = &operand.sub else { return Ok(whole) };
        let (low, width) = self.sub_register(operand, name)?;
        Ok(whole.extract(low, width))
    }

    /// The lanes that the operand's type gives it: one for a scalar.
    pub fn lanes(&mut self, index: usize) -> Result<Vec<Lane<'a>>> {
        let bits = self.ty(index)?.element().bits();
        Ok(self.value(index)?.lanes(bits))
    }

    /// The bits of a value, noting its poison for whatever [`Step::define`] writes.
    pub fn bits_of(&mut self, value: Value<'a>) -> Term<'a> {
        if !value.poison.is_zero() {
            self.taint = self.taint | value.poison.nonzero();
        }
        value.bits
    }

    /// `bits`, poison if anything that was read as plain bits is.
    pub fn tainted(&self, bits: Term<'a>) -> Value<'a> {
        Lane { bits, poison: self.taint }.into()
    }

    /// The bits of a register operand, which must be `width` wide.
    pub fn read(&mut self, index: usize, width: u32) -> Result<Term<'a>> {
        let value = self.value(index)?;
        if value.width() == width {
            Ok(self.bits_of(value))
        } else {
            self.expected(index, &format!("{width} bits wide"))
        }
    }

    /// The bits of a register operand, whatever its width.
    pub fn bits(&mut self, index: usize) -> Result<Term<'a>> {
        let value = self.value(index)?;
        Ok(self.bits_of(value))
    }

    /// Any value for a register that holds `held`, but in the parts of it that implicit operands read.
    fn but_for_implicit_reads(&mut self, register: &Register, held: Term<'a>) -> Term<'a> {
        let (mut value, mut at) = (self.choose_about(held, held.width()), 0);
        for own in &register.parts {
            let read = self.program.implicit_reads(self.instruction).flat_map(|other| &other.parts);
            for part in read.filter(|part| part.overlaps(own)) {
                let (low, high) = (part.low.max(own.low), (part.low + part.width).min(own.low + own.width));
                value = value.insert(at + low - own.low, held.extract(at + low - own.low, high - low));
            }
            at += own.width;
        }
        value
    }

    /// A register that the instruction reads without an explicit operand, such as the flags.
    pub fn read_unit(&mut self, unit: Unit) -> Term<'a> {
        let (program, value) = (self.program, self.unit_value(unit));
        let mut read = program.physical(self.instruction).filter(|it| !is_def(it.0)).flat_map(|it| it.2.units());
        let are_flags = program.wave.is_none() && program.model.units[unit].is_flags();
        if are_flags && !read.any(|other| other == unit) {
            program.note(Breach::doubt(self.instruction, "an instruction reads the flags and does not say so"));
        }
        self.bits_of(value)
    }

    pub fn unit_value(&mut self, unit: Unit) -> Value<'a> {
        self.machine.unit(unit)
    }

    /// Writes a register that the instruction lists among its implicit definitions.
    pub fn define_unit(&mut self, unit: Unit, bits: Term<'a>) -> Result<()> {
        self.define_unit_value(unit, self.tainted(bits))
    }

    pub fn define_unit_value(&mut self, unit: Unit, value: Value<'a>) -> Result<()> {
        if !self.declares(unit) {
            let name = &self.program.model.units[unit].name;
            return malformed(format!("{} writes ${name} without saying so", self.instruction.opcode));
        }
        self.written.push(unit);
        self.machine.set_unit(unit, value);
        Ok(())
    }

    /// Whether the instruction says that it writes some of `unit`.
    pub fn declares(&self, unit: Unit) -> bool {
        let mut results = self.program.physical(self.instruction).filter(|found| is_def(found.0));
        results.any(|found| found.2.units().any(|other| other == unit))
    }

    /// Writes a physical register. What becomes of the rest of each unit depends on the target and on `origin`.
    pub fn set_register(&mut self, register: &Register, value: Value<'a>, origin: Origin) {
        let mut at = 0;
        for part in &register.parts {
            let piece = value.extract(at, part.width);
            at += part.width;
            let Some(unit) = part.unit else { continue };
            let info = &self.program.model.units[unit];
            let whole = match origin {
                _ if part.width == info.width => piece,
                _ if !info.partial_writes_clear => self.machine.unit(unit).insert(part.low, piece),
                Origin::ClearsRest => piece.map(|term| term.zext(info.width)),
                _ => Value::concat(&[piece, self.choose(info.width - part.width).into()]),
            };
            self.written.push(unit);
            self.machine.set_unit(unit, whole);
        }
    }

    /// Writes a register operand, which must have the value's width.
    pub fn define_slot(&mut self, index: usize, Slot { value, origin }: Slot<'a>) -> Result<()> {
        let operand = self.reg(index)?;
        if !is_def(operand) || self.width(index)? != value.width() {
            return self.expected(index, &format!("a result of {} bits", value.width()));
        }
        match (&operand.reg, &operand.sub) {
            (Reg::Physical(name), None) => {
                let value =
                    if origin == Origin::Undef { self.undefined_value(name, value.width()).into() } else { value };
                self.set_register(self.program.register(name)?, value, origin);
            }
            (&Reg::Virtual(register), None) => {
                let value = if self.program.is_narrow_mask(register) { self.spread(value.as_lane()) } else { value };
                self.machine.set_slot(register, Slot { value, origin });
            }
            (&Reg::Virtual(register), Some(name)) => {
                let value = if origin == Origin::Undef { self.choose(value.width()).into() } else { value };
                let is_first = |other: &Operand| !matches!(other, Operand::Reg(other) if other.reg == operand.reg && is_def(other));
                let is_first = self.instruction.operands[..index].iter().all(is_first);
                let rest = match operand.flags.contains(mirtv_ir::RegFlags::UNDEF) && is_first {
                    true => self.around_part(operand, name, origin)?.into(),
                    false if self.origin(index)? == Origin::Undef => self.virtual_value(register)?,
                    false => self.virtual_value(register).map(|old| self.left_around(old, operand, name, origin))?,
                };
                let whole = rest.insert(self.sub_register(operand, name)?.0, value);
                self.machine.set_slot(register, whole.into());
            }
            _ => return unsupported("a sub-register of a physical register"),
        }
        Ok(())
    }

    pub fn define_value(&mut self, index: usize, value: impl Into<Value<'a>>) -> Result<()> {
        self.define_slot(index, value.into().into())
    }

    pub fn define_lanes(&mut self, index: usize, lanes: impl IntoIterator<Item = Lane<'a>>) -> Result<()> {
        let parts: SmallVec<[Value<'a>; 4]> = lanes.into_iter().map(Value::from).collect();
        if parts.is_empty() {
            self.expected(index, "a result")
        } else {
            self.define_value(index, Value::concat(&parts))
        }
    }

    pub fn define_undef(&mut self, index: usize) -> Result<()> {
        self.define_slot(index, Slot { value: self.terms.zero(self.width(index)?).into(), origin: Origin::Undef })
    }

    /// Writes the result of a real instruction.
    pub fn define(&mut self, index: usize, bits: Term<'a>) -> Result<()> {
        self.define_slot(index, Slot { value: self.tainted(bits), origin: Origin::ClearsRest })
    }

    /// The value that a phi takes on coming from the block `from`.
    pub fn phi_input(&mut self, from: BlockId) -> Result<Value<'a>> {
        let Reg::Virtual(result) = self.reg(0)?.reg else { return self.expected(0, "a virtual register") };
        let place = self.instruction.operands.iter().position(|operand| *operand == Operand::Block(from));
        let Some(place) = place else { return malformed("a phi has no value for one of its block's predecessors") };
        if self.program.storage(result) == Storage::Mask {
            return self.mask(place - 1);
        } else if self.width(place - 1)? != self.width(0)? && self.origin(place - 1)? == Origin::Undef {
            return Ok(self.choose(self.width(0)?).into());
        }
        // SelectionDAG joins each lane's own truth values with lane masks.
        match (self.width(place - 1)?, self.width(0)?, self.wave_size()) {
            (given, 1, size @ 2..) if given == size => return self.mask_lane(place - 1).map(Value::from),
            (1, wanted, size @ 2..) if wanted == size => return self.mask(place - 1),
            _ => {}
        }
        let mut value = self.value(place - 1)?;
        if !value.poison.is_zero() {
            let lanes = value.lanes(self.ty(place - 1)?.element().bits());
            value.poison = self.terms.concat(lanes.into_iter().map(|lane| Value::from(lane).poison));
        }
        match (value.width(), self.width(0)?) {
            (given, wanted) if given == wanted => Ok(value),
            // AMDGPU has no scalar registers of 16 bits, and a later pass converts between the two.
            (16, 32) | (32, 16) if self.program.wave.is_some() => unsupported("a phi between half and whole registers"),
            _ => malformed("a phi joins values of different sizes"),
        }
    }

    /// For the few things that a meaning needs from the machine itself.
    pub(super) fn machine(&mut self) -> &mut dyn Machine<'a> {
        self.machine
    }
}
