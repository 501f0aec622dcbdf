//! The ways in which an instruction names a list of D registers.

use mirtv_ir::{Reg, RegFlags};
use mirtv_machine::{Origin, Register, Result, Step, Value, is_def, malformed, register_operands, unsupported};

use crate::form::number;
use crate::registers::doubles;

#[derive(Clone, Copy)]
pub enum Naming {
    /// One operand with this word in forms, which is the whole list.
    Whole(&'static str),
    /// Some of a tuple of `size` D registers: from number `first`, `step` apart.
    Within { size: u32, first: u32, step: u32 },
    /// The first of consecutive registers. Implicit operands must cover the others.
    First,
    /// An operand each, this far apart.
    Each(u32),
}

#[derive(Clone, Copy)]
pub struct List {
    pub naming: Naming,
    /// How many D registers it has.
    pub length: u32,
}

impl List {
    pub fn operands(self) -> usize {
        if let Naming::Each(_) = self.naming { self.length as usize } else { 1 }
    }

    /// Its words in a form. If it is `tied`, that is to the first results.
    pub fn form(self, tied: bool) -> String {
        let word = |at: usize| match self.naming {
            Naming::Whole(word) => word.into(),
            Naming::Within { size, .. } => "q".repeat(size as usize / 2),
            Naming::First => format!("d#{}", self.length),
            Naming::Each(_) if at == 0 => "d".into(),
            Naming::Each(step) => format!("d+{step}"),
        };
        let words = (0..self.operands()).map(|at| if tied { format!("{}^{at}", word(at)) } else { word(at) });
        words.collect::<Vec<_>>().join(" ")
    }

    /// All the registers that the operands from `index` stand for, the first lowest.
    pub fn read_tuple<'a>(self, cx: &mut Step<'_, 'a>, index: usize) -> Result<Value<'a>> {
        if let Naming::First = self.naming {
            return self.run(cx, index).map(|run| cx.register_value(run));
        }
        let parts = (index..index + self.operands()).map(|index| cx.value(index)).collect::<Result<Vec<_>>>()?;
        Ok(Value::concat(&parts))
    }

    /// The list's part of what [`List::read_tuple`] gave.
    pub fn within(self, tuple: Value<'_>) -> Value<'_> {
        let Naming::Within { first, step, .. } = self.naming else { return tuple };
        Value::concat(&(0..self.length).map(|at| tuple.extract(64 * (first + step * at), 64)).collect::<Vec<_>>())
    }

    /// Writes the first results. The rest of a tuple comes from `old`, and is unspecified if there is none.
    pub fn define<'a>(self, cx: &mut Step<'_, 'a>, list: Value<'a>, old: Option<Value<'a>>) -> Result<()> {
        let member = |at: u32| list.extract(64 * at, 64);
        match self.naming {
            Naming::Whole(_) => cx.define_value(0, list),
            Naming::Each(_) => (0..self.length).try_for_each(|at| cx.define_value(at as usize, member(at))),
            Naming::First => self.run(cx, 0).map(|run| cx.set_register(run, list, Origin::Computed)),
            Naming::Within { size, first, step } => {
                let slots = (0..size).map(|slot| match ((0..self.length).find(|at| first + step * at == slot), old) {
                    (Some(at), _) => member(at),
                    (None, Some(old)) => old.extract(64 * slot, 64),
                    (None, None) => cx.choose(64).into(),
                });
                let tuple = Value::concat(&slots.collect::<Vec<_>>());
                cx.define_value(0, tuple)
            }
        }
    }

    /// The registers that operand `index` is the first of. Later passes know only of those that are declared.
    fn run<'a>(self, cx: &Step<'_, 'a>, index: usize) -> Result<&'a Register> {
        let (operand, opcode) = (cx.reg(index)?, &cx.instruction.opcode);
        let Some(first) = number(cx, index) else { return unsupported(format!("{opcode} on a virtual register")) };
        let run = cx.program.register(&doubles(first, self.length as usize, 1))?;
        let alike = register_operands(cx.instruction).filter(|other| is_def(other) == is_def(operand));
        let named = alike.filter_map(|other| match &other.reg {
            Reg::Physical(name) => cx.program.model.register(name),
            _ => None,
        });
        let declared: Vec<_> = named.flat_map(|register| &register.parts).collect();
        let matters = cx.program.function.tracks_reg_liveness && !operand.flags.contains(RegFlags::UNDEF);
        match run.parts.iter().position(|part| matters && !declared.contains(&part)) {
            Some(at) => {
                let verb = if is_def(operand) { "writes" } else { "reads" };
                malformed(format!("{opcode} {verb} $d{} without saying so", first + at))
            }
            None => Ok(run),
        }
    }
}
