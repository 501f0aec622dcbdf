//! One change to one fact of a function.

use mirtv_ir::Function;

use crate::samples::Sample;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Direction {
    /// A number grew, or a flag was set.
    Raised,
    /// Less is said than before.
    Weakened,
    /// Something is said where nothing was.
    Stated,
    Altered,
}

pub enum Output {
    /// The whole file.
    Text(String),
    Function(Box<Function>),
}

pub struct Change {
    /// By its name in the table of facts.
    pub fact: String,
    pub direction: Direction,
    /// The opcode or the key that it was made to.
    pub holder: String,
    /// The physical register or the memory that the changed operand names, if any.
    pub operand: String,
    pub output: Output,
}

impl Change {
    pub fn of_text(fact: impl Into<String>, direction: Direction, holder: &str, text: String) -> Change {
        Change {
            fact: fact.into(),
            direction,
            holder: holder.into(),
            operand: String::new(),
            output: Output::Text(text),
        }
    }

    /// The file as it was and as it is, spelt alike.
    pub fn texts<'s>(&self, sample: &'s Sample) -> (&'s str, String) {
        match &self.output {
            Output::Text(text) => (&sample.text, text.clone()),
            Output::Function(function) => (&sample.printed, sample.print(function)),
        }
    }
}
