//! Bank mapping: gives each virtual register of a legal function the kind of register that will hold it.

mod amdgpu;

use crate::edit::Editor;
use crate::target::Architecture;
use crate::{Sample, Stop, Target};

pub(crate) fn exists_for(target: &Target) -> bool {
    target.architecture == Architecture::Amdgpu
}

pub(crate) fn rule_names() -> impl Iterator<Item = &'static str> {
    amdgpu::rule_names()
}

pub(crate) fn samples() -> Vec<Sample> {
    amdgpu::samples()
}

pub(crate) fn run(editor: &mut Editor) -> Result<(), Stop> {
    amdgpu::run(editor)
}
