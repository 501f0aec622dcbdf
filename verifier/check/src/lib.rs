//! What a proof rests on: the rules that a pair must keep, the checker, and the discharge of obligations.
//!
//! Only this crate can make a [`proof::Proof`]. It knows no target.

pub mod claims;
mod footprint;
mod licences;
pub mod memory;
mod observe;
pub mod outlining;
pub mod pair;
pub mod proof;
pub mod prove;
pub mod rules;
mod sameness;
pub mod simulation;
mod wellformed;
