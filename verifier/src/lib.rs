//! Proves that one Machine IR function refines another, or finds a counterexample.
//!
//! Make a [`Verifier`] and give it pairs. `docs/architecture.md` is the map of what is inside.

mod budget;
mod catalogue;
mod certificate;
mod concrete;
mod counterparts;
#[cfg(test)]
mod emulation;
mod estimates;
mod exhaust;
mod judge;
mod licences;
mod liveness;
mod machine;
mod observe;
mod outcome;
mod pair;
mod prove;
mod scope;
mod semantics;
mod solver;
mod soundness;
mod stack;
mod symbolic;
mod term;
mod verifier;
mod wellformed;

pub use catalogue::{Evidence, ModelledOpcode, modelled_opcodes};
pub use outcome::{Difference, Effort, Kind, Options, Outcome, Refutation, Site, Verdict};
pub use solver::version as solver_version;
pub use verifier::{Input, Verifier};

/// What the fuzz targets need in order to check the verifier itself. It may change in any release.
#[doc(hidden)]
pub mod self_check {
    pub use crate::soundness::{Audit, audit, damage};
    pub use crate::term::grow::simplify_at_random;
}
