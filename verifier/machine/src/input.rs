//! A function, and what must be known besides in order to read it.

use mirtv_ir::{Function, Module};

use crate::Phase;

/// A function, with the module of its file.
#[derive(Clone, Copy, Debug)]
pub struct Input<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    /// The outlined functions that it calls, directly or through each other.
    pub outlined: &'a [Function],
    pub phase: Phase,
}

impl<'a> Input<'a> {
    pub fn new(module: &'a Module, function: &'a Function) -> Self {
        Input { module, function, outlined: &[], phase: Phase::default() }
    }

    pub fn calling(self, outlined: &'a [Function]) -> Self {
        Input { outlined, ..self }
    }

    pub fn in_phase(self, phase: Phase) -> Self {
        Input { phase, ..self }
    }
}

/// What llc's command line says and the MIR does not.
#[derive(Clone, Copy, Debug, Default)]
pub struct Platform<'a> {
    /// Overrides the module's.
    pub triple: Option<&'a str>,
    /// For a function that has no `target-cpu`.
    pub cpu: Option<&'a str>,
    /// As `-mattr` takes them.
    pub features: Option<&'a str>,
    /// `-fp-contract=fast`: any product may be fused into a sum.
    pub contracts: bool,
    /// `-float-abi`: whether floats are passed in their own registers.
    pub has_hard_floats: Option<bool>,
}
