//! Rules, the instruction that one is given, and the samples that its obligations come from.

use mirtv_ir::{Function, Instruction, MemOperand, Operand, Predicate, Type};

use super::action::{Action, Kind};
pub(super) use crate::edit::name_of;
use crate::edit::{Builder, Value};
use crate::target::Architecture;

pub(super) struct Rule {
    pub name: &'static str,
    pub kind: Kind,
    /// With spaces between them. An intrinsic goes by its own name.
    pub opcodes: &'static str,
    /// Defines each of the instruction's results anew, or declines with `None`.
    pub rewrite: fn(&mut Builder, &Op) -> Option<()>,
}

pub(super) const fn rule(
    name: &'static str,
    kind: Kind,
    opcodes: &'static str,
    rewrite: fn(&mut Builder, &Op) -> Option<()>,
) -> Rule {
    Rule { name, kind, opcodes, rewrite }
}

/// Functions made by [`crate::sample::fill_in`]. Each is legalized for each target, and every step on the way is an
/// obligation.
pub(super) struct Samples {
    pub opcodes: &'static str,
    pub template: &'static str,
    pub choices: &'static [&'static str],
    /// Empty for all.
    pub on: &'static [Architecture],
    pub forced: Option<Action>,
}

pub(super) const fn samples(
    opcodes: &'static str,
    template: &'static str,
    choices: &'static [&'static str],
) -> Samples {
    Samples { opcodes, template, choices, on: &[], forced: None }
}

impl Samples {
    pub const fn on(self, on: &'static [Architecture]) -> Samples {
        Samples { on, ..self }
    }

    /// For what no table asks: takes just this one step, on AArch64 unless [`Samples::on`] then says otherwise.
    pub const fn forcing(self, action: Action) -> Samples {
        Samples { forced: Some(action), on: &[Architecture::AArch64], ..self }
    }
}

/// Rules that belong together, with their samples.
pub(super) struct Family {
    pub rules: &'static [Rule],
    pub samples: &'static [Samples],
}

/// An instruction, and what is asked of it. Whatever it lacks is `None`, so a rule declines ill-formed input with `?`.
pub(crate) struct Op<'i> {
    pub instruction: &'i Instruction,
    pub opcode: &'i str,
    pub action: Action,
    /// For each operand.
    pub values: Vec<Option<Value>>,
}

impl<'i> Op<'i> {
    pub fn new(function: &Function, instruction: &'i Instruction, action: Action) -> Self {
        let values = instruction.operands.iter().map(|operand| Value::of(function, operand)).collect();
        Op { instruction, opcode: name_of(instruction), action, values }
    }

    /// An instruction of which nothing in particular is asked.
    pub fn of(function: &Function, instruction: &'i Instruction) -> Self {
        Op::new(function, instruction, Action::Legal)
    }

    pub fn value(&self, index: usize) -> Option<Value> {
        *self.values.get(index)?
    }

    /// Its registers in order, results first, if there are exactly `N`.
    pub fn registers<const N: usize>(&self) -> Option<[Value; N]> {
        self.values.iter().flatten().copied().collect::<Vec<_>>().try_into().ok()
    }

    pub fn results(&self) -> Vec<Value> {
        self.values[..self.instruction.defs].iter().flatten().copied().collect()
    }

    pub fn inputs(&self) -> Vec<Value> {
        self.values[self.instruction.defs..].iter().flatten().copied().collect()
    }

    pub fn imm(&self, index: usize) -> Option<i64> {
        if let Operand::Imm(value) = self.instruction.operands.get(index)? { Some(*value) } else { None }
    }

    pub fn predicate(&self) -> Option<Predicate> {
        if let Operand::Predicate(predicate) = self.instruction.operands.get(1)? { Some(*predicate) } else { None }
    }

    pub fn access(&self) -> Option<&'i MemOperand> {
        self.instruction.memory.first()
    }

    /// The type that is asked for, if it is asked for this operand.
    pub fn wanted(&self, index: usize) -> Option<Type> {
        self.action.change().filter(|change| change.0 == index).map(|change| change.1)
    }
}
