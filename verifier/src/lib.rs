//! Proves that one Machine IR function refines another, or finds a counterexample.

mod machine;
mod outcome;
mod semantics;
mod term;

use mirtv_ir::{Function, Module};
pub use outcome::{Difference, Effort, Kind, Options, Outcome, Refutation, Site, Verdict};

/// A function, with the module of its file.
#[derive(Clone, Copy, Debug)]
pub struct Input<'a> {
    module: &'a Module,
    function: &'a Function,
}

impl<'a> Input<'a> {
    pub fn new(module: &'a Module, function: &'a Function) -> Self {
        Input { module, function }
    }
}
