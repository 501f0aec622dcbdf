//! Symbolic execution of one function over all its paths. A [`role::Role`] hears of each effect.

pub mod accesses;
mod effects;
pub mod executor;
mod loops;
pub mod memory;
pub mod obligations;
pub mod registers;
pub mod relations;
pub mod role;
pub mod wave;

pub use executor::Settings;
pub use obligations::Obligation;
pub use wave::Meaning;

use mirtv_term::Term;

/// The value of the first arm whose condition holds, or else of the last.
fn select_among<'a, T>(arms: impl DoubleEndedIterator<Item = (Term<'a>, T)>, select: fn(Term<'a>, T, T) -> T) -> T {
    let mut arms = arms.rev();
    let last = arms.next().expect("a join has an arm").1;
    arms.fold(last, |rest, (condition, value)| select(condition, value, rest))
}
