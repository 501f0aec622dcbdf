//! What a rule works with: new registers and instructions, and what it may look up.

use mirtv_ir::{BlockId, Function, Instruction, Module, Operand, RegFlags, StackId, StackObject, Symbol, Type, VReg};
use num_bigint::BigUint;

use super::{Answers, Index, NewRegisters, defined_by, instruction, operand, used_by, virtual_register};
use crate::{Compiler, Target};

/// A virtual register, with its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Value {
    pub register: VReg,
    pub ty: Type,
}

impl From<Value> for Operand {
    fn from(value: Value) -> Operand {
        operand(value.register, RegFlags::empty())
    }
}

impl Value {
    /// `None` for any operand but a virtual register that has a type.
    pub fn of(function: &Function, operand: &Operand) -> Option<Value> {
        let register = virtual_register(operand)?;
        Some(Value { register, ty: function.vreg(register).ty? })
    }

    pub fn bits(self) -> u32 {
        self.ty.bits()
    }

    /// As the operand that defines it.
    pub fn result(self) -> Operand {
        operand(self.register, RegFlags::DEF)
    }
}

/// What a rule has built.
#[derive(Default)]
pub(super) struct Change {
    pub made: Vec<Instruction>,
    /// What goes at the end of a phi's predecessors.
    pub on_edges: Vec<(BlockId, Instruction)>,
    /// How symbolic immediates were computed, and what was assumed of them.
    pub premises: Vec<Instruction>,
    /// The registers whose definitions the rule has looked at.
    pub consulted: Vec<VReg>,
    /// How many registers, stack objects and constants there were before.
    pub old_registers: usize,
    pub old_objects: usize,
    pub old_constants: usize,
    pub assumes_defined_memory: bool,
    pub new: NewRegisters,
}

impl Change {
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.made.iter().chain(self.on_edges.iter().map(|found| &found.1))
    }

    pub fn instructions_mut(&mut self) -> impl Iterator<Item = &mut Instruction> {
        self.made.iter_mut().chain(self.on_edges.iter_mut().map(|found| &mut found.1))
    }
}

pub(crate) struct Builder<'b> {
    pub target: &'b Target,
    pub module: &'b Module,
    function: &'b mut Function,
    index: &'b Index,
    block: BlockId,
    /// For new registers.
    bank: &'static str,
    pub(super) answers: Option<&'b Answers>,
    pub(super) change: Change,
}

/// Whether an instruction's results depend on its virtual operands alone, and it does nothing else.
pub(crate) fn is_pure(instruction: &Instruction) -> bool {
    const IMPURE: [&str; 6] = ["G_PHI", "G_INTRINSIC_", "G_DYN_STACKALLOC", "G_STACKSAVE", "G_READ", "G_VA"];
    let is_rounding =
        ["G_INTRINSIC_ROUND", "G_INTRINSIC_TRUNC"].iter().any(|prefix| instruction.opcode.starts_with(prefix));
    let is_generic = instruction.opcode.starts_with("G_")
        && (is_rounding || !IMPURE.iter().any(|prefix| instruction.opcode.starts_with(prefix)));
    (is_generic || ["COPY", "IMPLICIT_DEF"].contains(&instruction.opcode.as_str()))
        && instruction.defs > 0
        && instruction.memory.is_empty()
        && instruction
            .operands
            .iter()
            .all(|operand| !matches!(operand, Operand::Reg(_)) || virtual_register(operand).is_some())
}

impl<'b> Builder<'b> {
    pub(super) fn new(
        (Compiler { target, answers, .. }, module): (Compiler<'b>, &'b Module),
        function: &'b mut Function,
        index: &'b Index,
        block: BlockId,
        new: NewRegisters,
    ) -> Self {
        let (old_registers, old_objects, old_constants) =
            (function.vregs.len(), function.stack.len(), function.constants.len());
        let change = Change { old_registers, old_objects, old_constants, new, ..Change::default() };
        Builder { target, module, function, index, block, bank: "", answers, change }
    }

    /// Takes back the new registers, stack objects and constants unless the rule has `applied`.
    pub(super) fn finish(self, applied: bool) -> Option<Change> {
        if !applied {
            self.function.vregs.truncate(self.change.old_registers);
            self.function.stack.truncate(self.change.old_objects);
            self.function.constants.truncate(self.change.old_constants);
        }
        applied.then_some(self.change)
    }

    pub fn function(&self) -> &Function {
        self.function
    }

    pub fn value(&self, operand: &Operand) -> Option<Value> {
        Value::of(self.function, operand)
    }

    /// A new register that nothing defines yet.
    pub fn register(&mut self, ty: Type) -> Value {
        Value { register: self.change.new.add(self.function, Some(ty), self.bank), ty }
    }

    /// Gives new registers this bank from now on.
    pub fn use_bank(&mut self, bank: &'static str) {
        self.bank = bank;
    }

    /// Gives a register that the rule has made a bank or a class.
    pub fn set_class(&mut self, new: Value, class: &str) {
        self.function.vregs[new.register.0 as usize].class = Some(class.into());
    }

    pub fn stack_object(&mut self, size: u64, alignment: u64) -> StackId {
        let locals = self.function.stack.iter().filter(|object| !object.fixed);
        let mut object = StackObject::default();
        (object.number, object.size, object.alignment) =
            (locals.map(|object| object.number + 1).max().unwrap_or(0), size, alignment);
        self.function.stack.push(object);
        StackId(self.function.stack.len() as u32 - 1)
    }

    /// An entry of the constant pool, aligned to its size.
    pub fn pool_entry(&mut self, bytes: &[u8]) -> Symbol {
        Symbol::Constant(self.function.pool_entry(bytes, bytes.len().next_power_of_two() as u64))
    }

    /// Adds an instruction with no flags, which the rule may go on to change.
    pub fn emit(&mut self, opcode: &str, operands: impl IntoIterator<Item = Operand>) -> &mut Instruction {
        self.push(instruction(opcode, operands))
    }

    pub fn push(&mut self, instruction: Instruction) -> &mut Instruction {
        self.change.made.push_mut(instruction)
    }

    /// An instruction with one new result.
    pub fn op<T: Into<Operand>>(&mut self, opcode: &str, ty: Type, inputs: impl IntoIterator<Item = T>) -> Value {
        let result = self.register(ty);
        self.emit(opcode, [result.result()].into_iter().chain(inputs.into_iter().map(Into::into)));
        result
    }

    /// Makes `value` the result that the old instruction had.
    pub fn define(&mut self, result: Value, value: Value) -> Option<()> {
        let is_last =
            self.change.made.last().is_some_and(|last| last.defs == 1 && defined_by(last).eq([value.register]));
        let is_new = value.register.0 as usize >= self.change.old_registers;
        let is_unused = !self.change.made.iter().flat_map(used_by).any(|used| used == value.register);
        match self.change.made.last_mut() {
            _ if result.ty != value.ty => return None,
            Some(last) if is_last && is_new && is_unused => last.operands[0] = result.result(),
            _ => _ = self.emit("COPY", [result.result(), value.into()]),
        }
        Some(())
    }

    /// What `build` adds goes at the end of a block that a phi's value comes from.
    pub fn on_edge<T>(&mut self, from: BlockId, build: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.change.made.len();
        let built = build(self);
        self.change.on_edges.extend(self.change.made.drain(start..).map(|made| (from, made)));
        built
    }

    /// The pure instruction that defines a value, seen through copies, and which of its results that is. The step is
    /// proved with it in place.
    pub fn definition(&mut self, mut value: Value) -> Option<(&'b Instruction, usize)> {
        // Copies in unreachable blocks may go round in a circle.
        for _ in 0..self.index.uses.len() {
            let (_, definition) = self.index.definition(value.register).filter(|found| is_pure(&found.1))?;
            self.change.consulted.push(value.register);
            let from = definition.operands.get(1).and_then(|from| self.value(from));
            match from.filter(|from| definition.opcode == "COPY" && from.ty == value.ty) {
                Some(from) => value = from,
                None => return Some((definition, defined_by(definition).position(|result| result == value.register)?)),
            }
        }
        None
    }

    /// The registers that a value is computed from, if by one of `opcodes`, and which opcode that is.
    pub fn computed_by(&mut self, value: Value, opcodes: &str) -> Option<(&'b str, Vec<Value>)> {
        let consulted = self.change.consulted.len();
        let found = self
            .definition(value)
            .map(|found| found.0)
            .filter(|found| opcodes.split(' ').any(|opcode| found.opcode == opcode));
        if found.is_none() {
            self.change.consulted.truncate(consulted);
        }
        let found = found?;
        Some((&found.opcode, found.operands[found.defs..].iter().filter_map(|input| self.value(input)).collect()))
    }

    /// The bits of a scalar constant.
    pub fn constant_of(&mut self, value: Value) -> Option<BigUint> {
        let (opcode, inputs) = self.computed_by(value, "G_CONSTANT G_TRUNC G_ZEXT")?;
        let bits = match (opcode, &self.definition(value)?.0.operands[..]) {
            ("G_CONSTANT", [_, Operand::Int { value, .. }]) => value.clone(),
            _ => self.constant_of(*inputs.first()?)?,
        };
        Some(bits % (BigUint::from(1u8) << value.bits()))
    }

    /// Whether nothing but the instruction being rewritten uses a value. Only then may a rule settle bits that the
    /// value's definition leaves unspecified.
    pub fn is_only_use(&self, value: Value) -> bool {
        self.index.has_one_use_in(value.register, self.block)
    }

    /// Whether memory is sure to hold no poison, because the function writes none of it. If so, the step is proved for
    /// such memory only.
    pub fn memory_is_defined(&mut self) -> bool {
        let writes =
            |found: &Instruction| found.memory.iter().any(|access| access.flags.contains(mirtv_ir::MemFlags::STORE));
        self.change.assumes_defined_memory =
            !self.function.instructions().any(|found| writes(found) || found.opcode.starts_with("G_MEM"));
        self.change.assumes_defined_memory
    }
}
