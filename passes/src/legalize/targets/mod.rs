//! What is legal on each target, and what to do with the rest.

mod aarch64;
mod amdgpu;
mod arm;
mod custom;
mod groups;
pub(super) mod neon;
mod table;

use super::Action;
use super::rule::{Family, Op};
use crate::edit::Editor;
use crate::target::Architecture;
use crate::{Stop, Target};
use table::Row;

/// The rules that are one target's own.
pub(super) const FAMILIES: &[Family] = &[custom::FAMILY];

/// The names of the steps of [`prepare`].
pub(super) const WHOLE_RULES: [&str; 1] = [custom::DIVERGENT_BRANCHES];

/// What to try on an instruction, in order.
pub(super) fn actions(editor: &Editor, op: &Op) -> Vec<Action> {
    let (row, processor) = (
        Row::new(op, |index| op.value(index).is_some_and(|value| editor.is_constant(value.register))),
        editor.processor(),
    );
    match editor.target().architecture {
        Architecture::AArch64 => aarch64::table(row, processor),
        Architecture::Arm => arm::table(row, processor),
        Architecture::Amdgpu => amdgpu::table(row, processor),
    }
    .actions()
}

/// What a target does to the whole function first.
pub(super) fn prepare(editor: &mut Editor) -> Result<(), Stop> {
    if editor.target().architecture == Architecture::Amdgpu {
        editor.rewrite_whole(custom::DIVERGENT_BRANCHES, custom::fuse_divergent_branches)?;
    }
    Ok(())
}

/// The targets that samples are legalized for: those of `architectures`, or all if there are none.
pub(super) fn sampled(architectures: &[Architecture]) -> impl Iterator<Item = Target> {
    let all = [
        ("aarch64-linux-gnu", None, None),
        ("armv7a-linux-gnueabihf", None, Some("+vfp3")),
        ("amdgcn-amd-amdhsa", Some("gfx900"), None),
    ];
    let all = all.into_iter().filter_map(|(triple, cpu, features)| Target::new(triple, cpu, features));
    all.filter(move |target| architectures.is_empty() || architectures.contains(&target.architecture))
}
