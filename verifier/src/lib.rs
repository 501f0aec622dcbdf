//! Proves that one Machine IR function refines another, or finds a counterexample.

mod outcome;

pub use outcome::{Difference, Effort, Kind, Options, Outcome, Refutation, Site, Verdict};
