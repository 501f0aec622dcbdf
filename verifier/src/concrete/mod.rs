//! Running both functions on concrete inputs, which is the only way that anything is ever refuted.
//!
//! The run uses the same opcode meanings as a proof, on constant terms, and none of a proof's guesses. The target's
//! choices are part of the input. The source's choices stay variables, and a difference counts only if no way of
//! making them removes it.

mod explain;
mod memory;
mod race;
mod runner;
mod seeds;
mod shrink;
mod wave;
mod witness;

pub use explain::explain;
pub use race::{Finish, Race};
pub use seeds::{realistic, witness_of};
pub use shrink::shrink;
pub use witness::Witness;
