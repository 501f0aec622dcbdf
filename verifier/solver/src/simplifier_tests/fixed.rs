//! Chosen values for some variables.

use mirtv_term::samples::Sampled;
use mirtv_term::{Bits, Term, Valuation};

pub struct Fixed<'v, 'a> {
    pub values: &'v [(Term<'a>, u128)],
    others: Sampled,
}

impl<'v, 'a> Fixed<'v, 'a> {
    /// All else is random.
    pub fn new(values: &'v [(Term<'a>, u128)]) -> Self {
        Fixed { values, others: Sampled { seed: 0, opaque_memory: false } }
    }
}

impl<'a> Valuation<'a> for Fixed<'_, 'a> {
    fn variable(&mut self, variable: Term<'a>) -> Bits {
        match self.values.iter().find(|(fixed, _)| *fixed == variable) {
            Some(&(_, value)) => Bits::new(variable.width(), value),
            None => self.others.variable(variable),
        }
    }

    fn byte(&mut self, memory: Term<'a>, address: &Bits) -> u8 {
        self.others.byte(memory, address)
    }

    fn function(&mut self, function: u64, width: u32, args: &[Bits]) -> Bits {
        self.others.function(function, width, args)
    }
}
