//! Finds a proof that the output refines the input, or a counterexample. It knows no architecture.
//!
//! The output runs first, and a trace records what it does. Then the input runs and *follows* that trace. It rests
//! on one idea: the input may at any moment be replaced by something that refines it. So once a value, a branch
//! condition or a memory of the output's is known to refine the input's, the input carries on with the output's
//! term. From there on the two sides build the same nodes again, and each difference is met once, where it arises.
//!
//! A loop is cut at its header, where the output's carried values become variables and the input's become views of
//! those. That the views are right on entry and after one more iteration is the induction.
//!
//! Only `concrete` can refute. A failed obligation only suggests inputs for a concrete run.

pub mod certificate;
mod choices;
pub mod concrete;
pub mod counterparts;
mod estimates;
mod exhaust;
mod follower;
pub mod judge;
mod lockstep;
pub mod placement;
mod recorder;
mod refutation;
mod sweep;
pub mod walk;

pub use refutation::{Difference, Kind, Refutation, Site};
