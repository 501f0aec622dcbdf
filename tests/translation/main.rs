//! The step from LLVM IR to Machine IR, tested on the built program.

mod amdgpu;
mod assembly;
mod blame;
mod conventions;
mod folder;
mod invalid;
mod obligations;
mod platforms;
mod poison;
mod signatures;
mod values;
