//! Builds a function forwards, one statement at a time.
//!
//! When the bytes run out every choice is the first one, so the first choice must always be the one that ends soonest.
//! That also makes shorter inputs give simpler functions.

mod constants;
mod control;
mod guards;
mod memory;
mod operations;
mod types;
mod values;

use arbitrary::Unstructured;

use crate::convention::Registers;
use crate::program::{Block, Function, Instruction, Operand, Type, Value};
use crate::table::{self, Row};
use crate::{DATA_BYTES, Profile};

/// More than a statement can use, with all its operands.
const BYTES_PER_STATEMENT: usize = 1024;

impl Function {
    /// Any bytes make a function, and the same bytes make the same one.
    pub fn generate(profile: &Profile, bytes: &mut Unstructured) -> Function {
        let mut generator = Generator::new(profile, bytes);
        generator.budget = 1 + generator.below(profile.statements.max(1));
        generator.statements(generator.budget, profile.depth);
        generator.finish();
        generator.function
    }

    pub fn from_seed(profile: &Profile, seed: u64) -> Function {
        let mut bytes = vec![0; BYTES_PER_STATEMENT * (1 + profile.statements as usize)];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        Function::generate(profile, &mut Unstructured::new(&bytes))
    }
}

struct Generator<'g, 'b> {
    profile: &'g Profile,
    bytes: &'g mut Unstructured<'b>,
    rows: Vec<&'static Row>,
    function: Function,
    block: Block,
    /// How many more statements there may be.
    budget: u32,
    /// The results of statements that dominate this point, oldest first.
    scope: Vec<Value>,
    /// By number, whether a value is an operand of anything.
    used: Vec<bool>,
    /// The stack objects that have been filled on every path to this point.
    objects: Vec<Value>,
    registers: Registers,
    buffer: Option<Value>,
    /// The offset in the buffer of the next output.
    output: u32,
}

impl<'g, 'b> Generator<'g, 'b> {
    fn new(profile: &'g Profile, bytes: &'g mut Unstructured<'b>) -> Self {
        let function = Function {
            target: profile.target,
            parameters: Vec::new(),
            blocks: vec![Vec::new()],
            result: Type::WORD,
            values: 0,
            stack_objects: 0,
            jump_tables: Vec::new(),
            pool: Vec::new(),
        };
        let mut generator = Generator {
            profile,
            bytes,
            rows: table::rows_for(profile),
            function,
            block: 0,
            budget: 0,
            scope: Vec::new(),
            used: Vec::new(),
            objects: Vec::new(),
            registers: Registers::new(profile.target),
            buffer: None,
            output: DATA_BYTES,
        };
        generator.buffer = generator.parameter(profile.target.pointer());
        generator
    }

    fn below(&mut self, bound: u32) -> u32 {
        self.bytes.int_in_range(0..=bound - 1).unwrap_or(0)
    }

    /// False when the bytes have run out.
    fn one_in(&mut self, times: u32) -> bool {
        self.below(times) == times - 1
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize]
    }

    fn pick_any<T: Copy>(&mut self, choices: &[T]) -> Option<T> {
        (!choices.is_empty()).then(|| self.pick(choices))
    }

    fn fresh(&mut self, ty: Type) -> Value {
        self.used.push(false);
        self.function.values = self.used.len();
        Value { number: self.used.len() - 1, ty }
    }

    fn push(&mut self, instruction: Instruction) {
        instruction.inputs().for_each(|input| self.used[input.number] = true);
        self.function.blocks[self.block].push(instruction);
    }

    fn emit_all(&mut self, opcode: &'static str, results: &[Type], operands: Vec<Operand>) -> Vec<Value> {
        let results: Vec<_> = results.iter().map(|&ty| self.fresh(ty)).collect();
        self.push(Instruction { opcode, results: results.clone(), operands, ..Instruction::default() });
        results
    }

    fn emit(&mut self, opcode: &'static str, ty: Type, operands: Vec<Operand>) -> Value {
        self.emit_all(opcode, &[ty], operands)[0]
    }

    fn apply(&mut self, opcode: &'static str, ty: Type, inputs: &[Value]) -> Value {
        self.emit(opcode, ty, inputs.iter().copied().map(Operand::Value).collect())
    }

    /// The instruction that was emitted last.
    fn last(&mut self) -> &mut Instruction {
        self.function.blocks[self.block].last_mut().expect("an instruction has just been emitted")
    }

    /// Gives the last instruction some of these flags, unless they could make poison where there must be none.
    fn add_flags(&mut self, flags: &[&'static str]) {
        if !self.profile.defined && self.one_in(2) {
            self.last().flags = flags.iter().copied().filter(|_| self.one_in(2)).collect();
        }
    }

    fn statements(&mut self, count: u32, depth: u32) {
        for _ in 0..count {
            let Some(left) = self.budget.checked_sub(1) else { return };
            self.budget = left;
            match self.below(32) {
                31 | 30 if depth > 0 => self.branch(depth - 1),
                29 | 28 if depth > 0 => self.repeat(depth - 1),
                27 if depth > 0 && !self.profile.target.is_amdgpu() => self.switch(depth - 1),
                26 | 25 if self.profile.calls => self.call(),
                _ => self.operation(),
            }
        }
    }
}
