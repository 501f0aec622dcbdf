//! The simplifier's rules, on terms that are listed rather than drawn at random.
//!
//! Each operation is built twice, as a bare node and through the simplifier, and the two must have the same value.
//! `MIRTV_THOROUGH` lengthens the lists.

mod columns;
mod fixed;
mod floats;
mod integers;
mod memory;
mod universe;

fn is_thorough() -> bool {
    std::env::var_os("MIRTV_THOROUGH").is_some()
}
