//! Code that is there for the sake of time and not of values: waits, cache controls and wait states.
//!
//! A meaning takes effect at once, so no run shows what such code is for. A target checks it by itself, and hands back
//! the two functions without it.

use mirtv_ir::Function;

use crate::Breach;

bitflags::bitflags! {
    /// What a function must see to itself, once a late pass has run.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Duties: u8 {
        /// Its atomic and volatile accesses have the cache controls and the waits that make them so.
        const MEMORY_MODEL = 1;
        /// It waits for each load before it uses the result.
        const WAITS = 1 << 1;
        /// It keeps instructions apart that the processor does not.
        const HAZARDS = 1 << 2;
        /// It sets the floating-point mode for the instructions that need one of their own.
        const MODE = 1 << 3;
    }
}

/// How far a compile has come with a function, which Machine IR does not say. A duty that is in neither set is read off
/// the code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Phase {
    pub done: Duties,
    pub pending: Duties,
}

/// What a target makes of the timing of a pair. Each array has the input's part first.
#[derive(Default)]
pub struct Untimed {
    /// The functions to run, where they are not those that were given.
    pub functions: [Option<Function>; 2],
    /// The input has only those of duties that were its own already.
    pub breaches: [Vec<Breach>; 2],
    /// Why no difference between the runs can be taken for a fault.
    pub doubt: Option<&'static str>,
    /// The pass seems to have changed only the timing, so that nothing may be left to run.
    pub is_all: bool,
}
