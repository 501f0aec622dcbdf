//! The step from LLVM IR to Machine IR, tested on the built program.

mod blame;
mod conventions;
mod folder;
mod poison;
mod values;
