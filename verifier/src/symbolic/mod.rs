//! Symbolic execution of a pair, which turns "the target refines the source" into obligations.
//!
//! The target runs first, and a trace records what it does. Then the source runs and *follows* that trace. It rests
//! on one idea: the source may at any moment be replaced by something that refines it. So once a value, a branch
//! condition or a memory of the target's is known to refine the source's, the source carries on with the target's
//! term. From there on the two sides build the same nodes again, and each difference is met once, where it arises.
//!
//! A loop is cut at its header, where the target's carried values become variables and the source's become views of
//! those. That the views are right on entry and after one more iteration is the induction.
//!
//! Nothing here can refute. A failed obligation only suggests inputs for a concrete run.

mod accesses;
mod choices;
mod effects;
mod executor;
mod follower;
mod lockstep;
mod loops;
mod memory;
mod obligations;
mod recorder;
mod registers;
mod relations;
mod role;
mod sweep;
mod wave;

pub use executor::Settings;
pub use lockstep::{Lockstep, Strategy, same_shape};
pub use obligations::Obligation;
pub use wave::Meaning;

use crate::term::Term;

/// The value of the first arm whose condition holds, or else of the last.
fn select_among<'a, T>(arms: impl DoubleEndedIterator<Item = (Term<'a>, T)>, select: fn(Term<'a>, T, T) -> T) -> T {
    let mut arms = arms.rev();
    let last = arms.next().expect("a join has an arm").1;
    arms.fold(last, |rest, (condition, value)| select(condition, value, rest))
}
