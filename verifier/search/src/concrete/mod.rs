//! Running both functions on concrete inputs, which is the only way that anything is ever refuted.
//!
//! The run uses the same opcode meanings as a proof, on constant terms, and none of a proof's guesses. The output's
//! choices are part of the input. The input's choices stay variables, and a difference counts only if no way of
//! making them removes it.

mod conduct;
mod explain;
mod memory;
mod replay;
mod runner;
mod seeds;
mod shrink;
mod wave;
mod witness;

pub use explain::explain;
pub use replay::{Finish, Replay};
pub use seeds::{realistic, witness_of};
pub use shrink::shrink;
pub use witness::Witness;
