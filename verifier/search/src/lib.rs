//! Finds a proof that the output refines the input, or a counterexample. It knows no architecture.
//!
//! Nothing here is trusted. `walk` proposes the moves of a proof, and `mirtv_check` checks each.
//!
//! Only `concrete` can refute. A failed obligation only suggests inputs for a concrete run.

pub mod certificate;
mod choices;
pub mod concrete;
pub mod counterparts;
mod estimates;
pub mod judge;
pub mod placement;
mod refutation;
pub mod walk;

pub use refutation::{Difference, Kind, Refutation, Site};
