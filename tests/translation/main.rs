//! The step from LLVM IR to Machine IR, tested on the built program.

mod blame;
mod conventions;
mod folder;
mod obligations;
mod poison;
mod values;
