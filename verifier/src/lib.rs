//! Proves that one Machine IR function refines another, or finds a counterexample.
//!
//! Make a [`Verifier`] and give it pairs. `docs/architecture.md` is the map of what is inside.

mod architectures;
mod catalogue;
#[cfg(test)]
mod generic_tests;
mod outcome;
mod respelling;
mod soundness;
mod stack;
mod verifier;

pub use architectures::{architecture, is_foreign};
pub use catalogue::{Evidence, ModelledOpcode, modelled_opcodes};
pub use mirtv_machine::facts::describe as describe_facts;
pub use mirtv_machine::outlining::is_outlined;
pub use mirtv_machine::{Duties, Input, Phase};
pub use mirtv_search::{Difference, Kind, Refutation, Site};
pub use mirtv_solver::{Effort, version as solver_version};
pub use outcome::{Options, Outcome, Verdict};
pub use verifier::Verifier;

/// What the fuzz targets need in order to check the verifier itself. It may change in any release.
#[doc(hidden)]
pub mod self_check {
    pub use crate::soundness::{Audit, audit, damage};
    pub use mirtv_term::grow::simplify_at_random;
}
