//! Branches, loops and calls.
//!
//! Machine IR for AMDGPU has the shape that LLVM's structuriser leaves: a branch or loop whose condition may differ
//! between lanes is marked with the intrinsics that keep the mask of active lanes.

use super::Generator;
use crate::convention::{Registers, callees};
use crate::program::{Block, CALL, Operand, Type, Value};
use crate::table::Domain;
use crate::{DATA_BYTES, Language, Target};

/// A loop runs once more than a number masked with this.
const TRIP_MASK: u32 = 7;
const SWITCH_ARMS: u32 = 4;
const WITH_EFFECTS: &str = "G_INTRINSIC_W_SIDE_EFFECTS";

/// A value, and the block that it comes from.
type Incoming = (Value, Block);

impl Generator<'_, '_> {
    fn new_block(&mut self) -> Block {
        self.function.blocks.push(Vec::new());
        self.function.blocks.len() - 1
    }

    fn jump(&mut self, to: Block) {
        self.emit_all("G_BR", &[], vec![Operand::Block(to)]);
    }

    fn fork(&mut self, condition: Value, taken: Block, other: Block) {
        self.emit_all("G_BRCOND", &[], vec![Operand::Value(condition), Operand::Block(taken), Operand::Block(other)]);
    }

    fn phi(&mut self, incoming: &[Incoming]) -> Value {
        let operands = incoming.iter().flat_map(|&(value, block)| [Operand::Value(value), Operand::Block(block)]);
        self.emit("G_PHI", incoming[0].0.ty, operands.collect())
    }

    /// A few statements whose results are seen outside only through the value that this gives.
    fn nested(&mut self, seen: &[Value], ty: Type, depth: u32) -> Value {
        let (values, objects) = (self.scope.len(), self.objects.len());
        self.scope.extend(seen);
        let count = 1 + self.below(3);
        self.statements(count, depth);
        let value = self.value(ty);
        self.used[value.number] = true;
        self.close_scope(values);
        self.objects.truncate(objects);
        value
    }

    /// Fills each arm, and joins what they give with what comes `around` them.
    fn join(&mut self, arms: &[Block], ty: Type, around: Option<Incoming>, join: Block, depth: u32) {
        let mut incoming = Vec::from_iter(around);
        for &arm in arms {
            self.block = arm;
            incoming.push((self.nested(&[], ty, depth), self.block));
            self.jump(join);
        }
        self.block = join;
        let joined = self.phi(&incoming);
        self.scope.push(joined);
    }

    /// The type of a mask of lanes, where control flow must keep one.
    fn lane_mask(&self) -> Option<Type> {
        let bits = if self.profile.target == Target::AmdgpuWave32 { 32 } else { 64 };
        (self.profile.target.is_amdgpu() && self.profile.language == Language::Mir).then_some(Type::integer(bits))
    }

    /// Half of the time on AMDGPU, a word that all lanes share.
    fn uniform_word(&mut self) -> Option<Value> {
        (self.profile.target.is_amdgpu() && self.one_in(2)).then(|| self.parameter_that_is(Type::WORD, true))?
    }

    fn intrinsic(
        &mut self,
        opcode: &'static str,
        name: &'static str,
        results: &[Type],
        inputs: &[Value],
    ) -> Vec<Value> {
        let operands = [Operand::MirOnly(name)].into_iter().chain(inputs.iter().copied().map(Operand::Value));
        self.emit_all(opcode, results, operands.collect())
    }

    fn reconverge(&mut self, mask: Value) {
        self.intrinsic(WITH_EFFECTS, "intrinsic(@llvm.amdgcn.end.cf)", &[], &[mask]);
    }

    pub(super) fn branch(&mut self, depth: u32) {
        let (ty, uniform) = (self.type_in(Domain::Numbers), self.uniform_word());
        let mut condition = match uniform {
            Some(word) => {
                let (predicate, bound) = (self.integer_predicate(), self.constant(Type::WORD));
                self.compare(predicate, word, bound)
            }
            None => self.variable(Type::BIT),
        };
        let mask = self.lane_mask().filter(|_| uniform.is_none());
        let around = (mask.is_some() || self.one_in(2)).then(|| (self.value(ty), self.block));
        let saved = mask.map(|mask| {
            let results = self.intrinsic(WITH_EFFECTS, "intrinsic(@llvm.amdgcn.if)", &[Type::BIT, mask], &[condition]);
            condition = results[0];
            results[1]
        });
        let arms: Vec<_> = (0..if around.is_some() { 1 } else { 2 }).map(|_| self.new_block()).collect();
        let join = self.new_block();
        self.fork(condition, arms[0], arms.get(1).copied().unwrap_or(join));
        self.join(&arms, ty, around, join, depth);
        if let Some(saved) = saved {
            self.reconverge(saved);
        }
    }

    /// Through a jump table, or in Machine IR also through the address of a block.
    pub(super) fn switch(&mut self, depth: u32) {
        let (ty, pointer) = (self.type_in(Domain::Numbers), self.profile.target.pointer());
        let is_indirect = self.profile.language == Language::Mir && self.one_in(3);
        let arms: Vec<_> = (0..if is_indirect { 2 } else { SWITCH_ARMS }).map(|_| self.new_block()).collect();
        let (opcode, mut operands) = if is_indirect {
            let condition = self.variable(Type::BIT);
            let [first, second] =
                [0, 1].map(|at| self.emit("G_BLOCK_ADDR", pointer, vec![Operand::BlockAddress(arms[at])]));
            ("G_BRINDIRECT", vec![Operand::Value(self.apply("G_SELECT", pointer, &[condition, first, second]))])
        } else {
            let index = self.variable(Type::integer(pointer.bits));
            let (index, table) =
                (self.masked(index, SWITCH_ARMS - 1), Operand::JumpTable(self.function.jump_tables.len()));
            self.function.jump_tables.push(arms.clone());
            let address = self.emit("G_JUMP_TABLE", pointer, vec![table.clone()]);
            ("G_BRJT", vec![Operand::Value(address), table, Operand::Value(index)])
        };
        operands.extend(arms.iter().copied().map(Operand::Block));
        self.emit_all(opcode, &[], operands);
        let join = self.new_block();
        self.join(&arms, ty, None, join, depth);
    }

    /// A loop that carries a counter and one other value.
    pub(super) fn repeat(&mut self, depth: u32) {
        let (ty, uniform) = (self.type_in(Domain::Numbers), self.uniform_word());
        let trips = uniform.unwrap_or_else(|| self.value(Type::WORD));
        let last = self.masked(trips, TRIP_MASK);
        let mut initial = vec![self.splat(Type::WORD, 0u32), self.value(ty)];
        initial.extend(self.lane_mask().filter(|_| uniform.is_none()).map(|mask| self.splat(mask, 0u32)));
        let (before, header) = (self.block, self.new_block());
        self.jump(header);
        self.block = header;
        let carried: Vec<_> = initial.into_iter().map(|value| self.phi(&[(value, before)])).collect();
        let (counter, one) = (carried[0], self.splat(Type::WORD, 1u32));
        let mut next = vec![self.apply("G_ADD", Type::WORD, &[counter, one])];
        next.push(self.nested(&carried[..2], ty, depth));
        let mut is_done = self.compare(Operand::IntegerPredicate("uge"), counter, last);
        if let Some(&left) = carried.get(2) {
            let left = self.intrinsic("G_INTRINSIC", "intrinsic(@llvm.amdgcn.if.break)", &[left.ty], &[is_done, left]);
            is_done = self.intrinsic(WITH_EFFECTS, "intrinsic(@llvm.amdgcn.loop)", &[Type::BIT], &left)[0];
            next.extend(left);
        }
        let (latch, exit) = (self.block, self.new_block());
        self.fork(is_done, exit, header);
        for (phi, &value) in self.function.blocks[header].iter_mut().zip(&next) {
            phi.operands.extend([Operand::Value(value), Operand::Block(latch)]);
        }
        self.block = exit;
        let outside: Vec<_> = next[1..].iter().map(|&value| self.phi(&[(value, latch)])).collect();
        self.scope.push(outside[0]);
        if let Some(&left) = outside.get(1) {
            self.reconverge(left);
        }
    }

    pub(super) fn call(&mut self) {
        let profile = self.profile;
        let callees = callees(profile.target);
        let allowed = callees.iter().filter(|callee| {
            let mut registers = Registers::new(profile.target);
            // Only llc lays out arguments on the stack.
            let fits = callee.parameters.iter().all(|&ty| registers.take(ty, false).is_some());
            (fits || profile.language == Language::LlvmIr) && (profile.floats || callee.result != Some(Type::float(64)))
        });
        let callee = self.pick(&allowed.collect::<Vec<_>>());
        let mut operands = vec![Operand::Symbol(callee.name)];
        for &ty in &callee.parameters {
            operands.push(Operand::Value(match ty.is_pointer() {
                true if profile.target.is_amdgpu() => self.within(self.buffer(), DATA_BYTES - 16, 1),
                true => self.address(16, 1),
                false => self.value(ty),
            }));
        }
        let results = self.emit_all(CALL, callee.result.as_slice(), operands);
        self.scope.extend(results);
    }
}
