//! What a proof rests on: the rules that a pair must keep, symbolic execution, and the discharge of obligations.
//!
//! It knows no target.

mod licences;
pub mod liveness;
mod observe;
pub mod pair;
pub mod prove;
mod scope;
pub mod symbolic;
mod wellformed;
