//! A place where one function breaks a rule that no value shows.
//!
//! Each function's breaches are found from it alone. `mirtv_check::rules` then blames the output for those that the
//! input does not have.

use mirtv_ir::{Instruction, Name};

use crate::{Program, Step};

/// What a new breach makes of a pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    /// It is wrong for sure.
    Fault,
    /// It may be harmless, but a proof would not show that.
    Doubt,
    /// The model does not reach that far.
    Unmodelled,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Breach {
    pub line: u32,
    pub weight: Weight,
    /// What is wrong, as a verdict's reason.
    pub rule: &'static str,
    /// What tells this place from others across a pass, such as its opcode or register.
    pub about: Name,
}

impl Breach {
    pub fn fault(instruction: &Instruction, rule: &'static str) -> Breach {
        Breach { line: instruction.line, weight: Weight::Fault, rule, about: instruction.opcode.clone() }
    }

    pub fn doubt(instruction: &Instruction, rule: &'static str) -> Breach {
        Breach { weight: Weight::Doubt, ..Breach::fault(instruction, rule) }
    }

    /// A doubt about the function as a whole.
    pub fn in_header(program: &Program, rule: &'static str) -> Breach {
        Breach { line: program.function.line, ..Breach::doubt(program.end, rule) }
    }

    pub fn about(self, about: impl Into<Name>) -> Breach {
        Breach { about: about.into(), ..self }
    }
}

impl Program<'_> {
    /// For a breach that shows only when the function is run.
    pub fn note(&self, breach: Breach) {
        self.breaches.borrow_mut().entry((breach.line, breach.rule)).or_insert(breach);
    }
}

impl Step<'_, '_> {
    /// Notes that this instruction breaks `rule`.
    pub fn breach(&self, rule: &'static str) {
        self.program.note(Breach::fault(self.instruction, rule));
    }
}
