//! Joins mirtv's own passes with its verifier.
//!
//! [`Validator::compile`] proves each step that the passes take on a function. [`obligations`] lists the steps that they
//! take on their samples, which between them apply every rule at every type that a target asks for.

mod obligations;
mod validator;

pub use obligations::{Obligation, obligations, obligations_for_every_immediate, tampered_obligations};
pub use validator::{Compiled, Validator};
