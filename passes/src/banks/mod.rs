//! Bank mapping: gives each virtual register of a legal function the kind of register that will hold it.

pub(crate) mod aarch64;
mod amdgpu;
mod repair;

use crate::edit::Editor;
use crate::target::Architecture;
use crate::{Sample, Stop, Target};

pub(crate) fn exists_for(target: &Target) -> bool {
    target.architecture != Architecture::Arm
}

pub(crate) fn rule_names() -> impl Iterator<Item = &'static str> {
    amdgpu::rule_names().chain([aarch64::ASSIGN])
}

pub(crate) fn samples() -> Vec<Vec<Sample>> {
    [amdgpu::samples(), vec![aarch64::samples()]].concat()
}

pub(crate) fn run(editor: &mut Editor) -> Result<(), Stop> {
    if editor.target().architecture == Architecture::Amdgpu { amdgpu::run(editor) } else { aarch64::run(editor) }
}
