//! Runs code under QEMU: what our passes make, and what the verifier proves of edits to llc's.
//!
//! Each step of a pass is proved against mirtv's models of the instructions. These tests depend on none of those, nor
//! on the editor that cuts the steps out, and also show that llc can finish what we hand back.

mod campaign;
mod random;
mod states;
mod workshop;
mod xxhash;
