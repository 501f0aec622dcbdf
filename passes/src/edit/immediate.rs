//! Immediates that a rule can work on without knowing their values.
//!
//! In a real function an [`Immediate`] is a number. A sample may have a register of the class [`CLASS`] where a number
//! belongs, which stands for all of them. The same rule then builds an expression, and each question that it asks is
//! answered both ways, on separate runs. The step is proved assuming the questions answered yes. Nothing is assumed of
//! those answered no, so a rule must not rely on them.

use std::sync::{Mutex, MutexGuard, PoisonError};

use mirtv_ir::{Function, Operand, VReg};

use super::{Builder, Value, instruction};
use crate::types::s;

pub(crate) const CLASS: &str = "mirtv_immediate";

/// A number of 64 bits. Arithmetic on it wraps.
#[derive(Clone, Copy)]
pub(crate) struct Immediate(Kind);

#[derive(Clone, Copy)]
enum Kind {
    Known(i64),
    Symbolic(Value),
}

pub(crate) fn is_symbolic(function: &Function, register: VReg) -> bool {
    function.vreg(register).class.as_deref() == Some(CLASS)
}

impl From<i64> for Immediate {
    fn from(number: i64) -> Immediate {
        Immediate(Kind::Known(number))
    }
}

impl From<Immediate> for Operand {
    fn from(immediate: Immediate) -> Operand {
        match immediate.0 {
            Kind::Known(number) => Operand::Imm(number),
            Kind::Symbolic(value) => value.into(),
        }
    }
}

impl Immediate {
    /// `None` for an operand that is no immediate.
    pub fn of(function: &Function, operand: &Operand) -> Option<Immediate> {
        match operand {
            &Operand::Imm(number) => Some(number.into()),
            _ => Value::of(function, operand)
                .filter(|value| is_symbolic(function, value.register))
                .map(|value| Immediate(Kind::Symbolic(value))),
        }
    }

    /// `compute` and the generic `opcode` are the same operation.
    fn combined(self, b: &mut Builder, (opcode, compute): (&str, fn(i64, i64) -> i64), other: i64) -> Immediate {
        match self.0 {
            Kind::Known(number) => compute(number, other).into(),
            Kind::Symbolic(value) => {
                let other = b.premise("G_CONSTANT", [Operand::Int { bits: 64, value: (other as u64).into() }]);
                Immediate(Kind::Symbolic(b.premise(opcode, [value.into(), other.into()])))
            }
        }
    }

    pub fn plus(self, b: &mut Builder, addend: i64) -> Immediate {
        self.combined(b, ("G_ADD", i64::wrapping_add), addend)
    }

    pub fn negated(self, b: &mut Builder) -> Immediate {
        self.combined(b, ("G_XOR", |x, y| x ^ y), -1).plus(b, 1)
    }

    pub fn masked(self, b: &mut Builder, mask: u64) -> Immediate {
        self.combined(b, ("G_AND", |x, y| x & y), mask as i64)
    }

    /// Copies of the sign come in. `amount` is below 64.
    pub fn shifted_right(self, b: &mut Builder, amount: u32) -> Immediate {
        self.combined(b, ("G_ASHR", |x, y| x >> y), amount.into())
    }

    /// Whether one of `masks` has all the bits that are set. `0xfff << 3` asks for a multiple of 8 below 2¹⁵.
    pub fn fits(self, b: &mut Builder, masks: &[u64]) -> bool {
        match self.0 {
            Kind::Known(number) => masks.iter().any(|mask| number as u64 & !mask == 0),
            Kind::Symbolic(value) => {
                let (yes, masks) = (b.answers.is_some_and(Answers::next), masks.iter());
                let operands = [value.into()].into_iter().chain(masks.map(|&mask| Operand::Imm(mask as i64)));
                b.change.premises.extend(yes.then(|| instruction("MIRTV_ASSUME", operands)));
                yes
            }
        }
    }
}

impl Builder<'_> {
    /// A part of an expression, which only the step's two small functions will have.
    fn premise(&mut self, opcode: &str, inputs: impl IntoIterator<Item = Operand>) -> Value {
        let result = self.register(s(64));
        self.set_class(result, CLASS);
        self.change.premises.push(instruction(opcode, [result.result()].into_iter().chain(inputs)));
        result
    }
}

/// The answers for one run on a sample, and how many of them have been given.
#[derive(Default)]
pub(crate) struct Answers(Mutex<(Vec<bool>, usize)>);

impl Answers {
    fn state(&self) -> MutexGuard<'_, (Vec<bool>, usize)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn next(&self) -> bool {
        let (planned, given) = &mut *self.state();
        planned.extend((*given == planned.len()).then_some(true));
        *given += 1;
        planned[*given - 1]
    }

    /// Plans a run in which the last yes is a no. Gives false once every series of answers has had its run.
    pub fn advance(&self) -> bool {
        let (planned, given) = &mut *self.state();
        let Some(last) = planned.iter().rposition(|&yes| yes) else { return false };
        planned.truncate(last);
        planned.push(false);
        *given = 0;
        true
    }
}
