//! What a proof rests on: the rules that a pair must keep, symbolic execution, and the discharge of obligations.
//!
//! It knows no target.

mod licences;
mod observe;
pub mod outlining;
pub mod pair;
pub mod prove;
pub mod rules;
pub mod simulation;
pub mod symbolic;
mod wellformed;
