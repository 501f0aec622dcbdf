//! A function under construction.

use mirtv_ir::code::{Definition, Local, Ty};
use mirtv_ir::{
    Block, BlockId, Flags, FloatFormat, Function, Instruction, Layout, Module, Name, Operand, Predicate, Reg, RegFlags,
    RegOperand, Scalar, Shape, StackId, StackObject, Symbol, SymbolOperand, Type, VReg, VRegInfo,
};
use mirtv_machine::{Input, Program, Result, malformed, unsupported};
use num_bigint::BigUint;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Lowered;
use crate::entry::Entry;
use crate::hints::Hints;
use crate::pointers::Pointers;

/// A value of the LLVM IR.
pub struct Named {
    pub ty: Ty,
    pub registers: Vec<VReg>,
    /// Where it is first used, until its definition has been seen.
    pub wanted_on: Option<u32>,
}

pub struct Builder<'b> {
    pub definition: &'b Definition,
    pub module: &'b Module,
    /// For what the target and the function's attributes say. It has no code.
    pub target: &'b Program<'b>,
    pub hints: &'b Hints<'b>,
    pub pointers: Pointers<'b>,
    pub function: Function,
    pub values: FxHashMap<Local, Named>,
    pub labels: FxHashMap<&'b Local, BlockId>,
    /// The block that instructions are added to, and the line that they come from.
    pub block: BlockId,
    pub line: u32,
    pub entry: Entry,
    /// The object of each `alloca` of fixed size.
    pub objects: FxHashMap<Local, StackId>,
    /// Where a stack protector has put its guard.
    pub guard: Option<StackId>,
    /// The results of loads that are not of whole bytes.
    pub odd_loads: FxHashSet<VReg>,
    pub doubt: Option<&'static str>,
}

pub fn read(register: VReg) -> Operand {
    Operand::Reg(RegOperand::new(Reg::Virtual(register), RegFlags::empty()))
}

pub fn physical(name: &str, flags: RegFlags) -> Operand {
    Operand::Reg(RegOperand::new(Reg::Physical(name.into()), flags))
}

pub fn symbol(symbol: Symbol) -> Operand {
    Operand::Symbol(SymbolOperand::new(symbol).into())
}

pub fn scalar(bits: u32) -> Type {
    Type::Scalar(Scalar::Bits(bits))
}

/// As many lanes as `ty` has, of another kind.
pub fn with_element(ty: Type, element: Scalar) -> Type {
    if ty.lanes() == 1 { Type::Scalar(element) } else { Type::Vector { lanes: ty.lanes(), element } }
}

/// Of a scalar or a vector.
pub fn type_of(leaf: &Layout) -> Result<Type> {
    let (lanes, element) = leaf.lanes();
    let element = match element.shape {
        Shape::Pointer { bits, space } => Scalar::Pointer { space, bits },
        Shape::Float(FloatFormat::X87 | FloatFormat::DoubleDouble) => return unsupported("another target's floats"),
        _ => element
            .bits()
            .map_or_else(|| malformed("an aggregate stands where it may not"), |it| Ok(Scalar::Bits(it)))?,
    };
    if u64::from(lanes) * u64::from(element.bits()) > mirtv_machine::WIDEST.into() {
        return unsupported(format!("values of more than {} bits", mirtv_machine::WIDEST));
    }
    Ok(with_element(Type::Vector { lanes, element }, element))
}

impl<'b> Builder<'b> {
    pub fn new(definition: &'b Definition, input: Input<'b>, target: &'b Program<'b>, hints: &'b Hints<'b>) -> Self {
        Builder {
            definition,
            module: input.module,
            target,
            hints,
            pointers: Pointers::new(definition, input.module),
            function: target.function.clone(),
            values: FxHashMap::default(),
            labels: definition.blocks.iter().map(|block| &block.label).zip((0..).map(BlockId)).collect(),
            block: BlockId(0),
            line: input.function.line,
            entry: Entry::default(),
            objects: FxHashMap::default(),
            guard: None,
            odd_loads: FxHashSet::default(),
            doubt: None,
        }
    }

    pub fn finish(mut self) -> Lowered {
        crate::once::read_once(&mut self.function);
        let instructions = self.function.blocks.iter_mut().flat_map(|block| &mut block.instructions);
        let lines = instructions.zip(1..).map(|(found, place)| std::mem::replace(&mut found.line, place)).collect();
        self.function.line = 0;
        Lowered { function: self.function, lines, doubt: self.doubt, is_rewritten: false }
    }

    pub fn doubt(&mut self, why: Option<&'static str>) {
        self.doubt = self.doubt.or(why);
    }

    pub fn pointer_bits(&self) -> u32 {
        self.target.model.isa.pointer_bits()
    }

    pub fn pointer_type(&self) -> Type {
        Type::Scalar(Scalar::Pointer { space: 0, bits: self.pointer_bits() })
    }

    pub fn pointer_into(&self, space: u32) -> Type {
        Type::Scalar(Scalar::Pointer { space, bits: self.module.data_layout.pointer_size(space) })
    }

    /// The type of a stack object's address.
    pub fn stack_pointer_type(&self) -> Type {
        match self.target.model.isa.stack_space() {
            0 => self.pointer_type(),
            space => self.pointer_into(space),
        }
    }

    /// The address space of a register that holds a pointer. Any other counts as the first.
    pub fn space_of(&self, address: VReg) -> u32 {
        if let Scalar::Pointer { space, .. } = self.ty(address).element() { space } else { 0 }
    }

    pub fn has_lanes(&self) -> bool {
        self.target.wave.is_some()
    }

    pub fn register(&mut self, ty: Type) -> VReg {
        let number = self.function.vregs.len() as u32;
        // No register of the output's is its namesake.
        self.function.vregs.push(VRegInfo { name: format!("ir{number}").into(), ty: Some(ty), ..VRegInfo::default() });
        VReg(number)
    }

    /// A register for a scalar or a vector.
    pub fn register_for(&mut self, leaf: &Layout) -> Result<VReg> {
        let register = self.register(type_of(leaf)?);
        let is_special = leaf.lanes().1.shape == Shape::Float(FloatFormat::BFloat);
        self.function.vregs[register.0 as usize].special_format = is_special.then_some(FloatFormat::BFloat);
        Ok(register)
    }

    pub fn ty(&self, register: VReg) -> Type {
        self.function.vreg(register).ty.expect("each register is made with a type")
    }

    pub fn add_block(&mut self) -> BlockId {
        let number = self.function.blocks.len() as u32;
        self.function.blocks.push(Block { number, ..Block::default() });
        BlockId(number)
    }

    pub fn add_object(&mut self, object: StackObject) -> StackId {
        let number = self.function.stack.iter().filter(|other| other.fixed == object.fixed).count() as u32;
        self.function.stack.push(StackObject { number, ..object });
        StackId(self.function.stack.len() as u32 - 1)
    }

    pub fn add_successor(&mut self, to: BlockId) {
        let successors = &mut self.function.blocks[self.block.0 as usize].successors;
        if !successors.contains(&to) {
            successors.push(to);
        }
    }

    pub fn emit(
        &mut self,
        opcode: &str,
        results: &[VReg],
        operands: impl IntoIterator<Item = Operand>,
    ) -> &mut Instruction {
        let written = results.iter().map(|&it| Operand::Reg(RegOperand::new(Reg::Virtual(it), RegFlags::DEF)));
        let operands: Vec<_> = written.chain(operands).collect();
        for operand in operands.iter().filter(|_| opcode != "G_PHI") {
            if let &Operand::Block(to) = operand {
                self.add_successor(to);
            }
        }
        let instruction = Instruction {
            opcode: Name::new(opcode),
            operands,
            defs: results.len(),
            line: self.line,
            ..Instruction::default()
        };
        self.function.blocks[self.block.0 as usize].instructions.push_mut(instruction)
    }

    /// Emits an instruction with one new result.
    pub fn compute(&mut self, opcode: &str, ty: Type, operands: impl IntoIterator<Item = Operand>) -> VReg {
        self.compute_with(opcode, Flags::empty(), ty, operands)
    }

    pub fn compute_with(
        &mut self,
        opcode: &str,
        flags: Flags,
        ty: Type,
        operands: impl IntoIterator<Item = Operand>,
    ) -> VReg {
        let result = self.register(ty);
        self.emit(opcode, &[result], operands).flags = flags;
        result
    }

    /// The same number in each lane, in two's complement.
    pub fn constant(&mut self, ty: Type, number: i128) -> VReg {
        let modulus = num_bigint::BigInt::from(1) << ty.element().bits();
        self.splat(ty, &((number % &modulus + &modulus) % &modulus).into_parts().1)
    }

    pub fn splat(&mut self, ty: Type, lane: &BigUint) -> VReg {
        let bits = ty.element().bits();
        let one = self.compute("G_CONSTANT", Type::Scalar(ty.element()), [Operand::Int { bits, value: lane.clone() }]);
        if ty.lanes() == 1 { one } else { self.compute("G_SPLAT_VECTOR", ty, [read(one)]) }
    }

    pub fn compare(&mut self, predicate: Predicate, first: VReg, second: VReg) -> VReg {
        let truths = with_element(self.ty(first), Scalar::Bits(1));
        self.compute("G_ICMP", truths, [Operand::Predicate(predicate), read(first), read(second)])
    }

    /// Gives each lane of an integer `bits` bits. `flags` are for a truncation.
    pub fn resize(&mut self, value: VReg, bits: u32, is_signed: bool, flags: Flags) -> VReg {
        let (old, new) = (self.ty(value).element().bits(), with_element(self.ty(value), Scalar::Bits(bits)));
        match bits.cmp(&old) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Less => self.compute_with("G_TRUNC", flags, new, [read(value)]),
            std::cmp::Ordering::Greater => {
                self.compute(if is_signed { "G_SEXT" } else { "G_ZEXT" }, new, [read(value)])
            }
        }
    }

    /// `base` moved by a constant.
    pub fn advance(&mut self, base: VReg, offset: i128) -> VReg {
        if offset == 0 {
            return base;
        }
        let offset = self.constant(scalar(self.ty(base).bits()), offset);
        self.compute("G_PTR_ADD", self.ty(base), [read(base), read(offset)])
    }

    pub fn address_of(&mut self, object: StackId) -> VReg {
        self.compute("G_FRAME_INDEX", self.stack_pointer_type(), [symbol(Symbol::Stack(object))])
    }

    pub fn read_physical(&mut self, name: &str) -> Result<VReg> {
        let ty = scalar(self.target.register(name)?.width());
        Ok(self.compute("COPY", ty, [physical(name, RegFlags::empty())]))
    }

    pub fn write_physical(&mut self, name: &str, value: VReg) {
        self.emit("COPY", &[], [physical(name, RegFlags::DEF), read(value)]).defs = 1;
    }

    pub fn stack_pointer(&self) -> &'b str {
        let model = self.target.model;
        &model.units[model.isa.stack_pointer()].name
    }
}
