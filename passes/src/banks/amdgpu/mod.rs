//! AMDGPU's banks: `sgpr` for what the scalar unit can compute once for the wave, `vcc` for a truth value in each
//! lane, and `vgpr` for the rest.
//!
//! One step assigns them all. Then [`rules`] rewrites what has no instruction in its bank, and [`waterfall`] loops over
//! the values of what must be scalar and is not.

mod assign;
mod operands;
mod rules;
mod samples;
mod uniformity;
mod waterfall;

use mirtv_ir::BlockId;

pub(super) use samples::samples;

use crate::Stop;
use crate::edit::Editor;
use crate::legalize::Op;

const ASSIGN: &str = "amdgpu-assign-banks";
const WATERFALL: &str = "amdgpu-waterfall";

pub(super) fn rule_names() -> impl Iterator<Item = &'static str> {
    rules::RULES.iter().map(|rule| rule.0).chain([ASSIGN, WATERFALL])
}

pub(super) fn run(editor: &mut Editor) -> Result<(), Stop> {
    let is_unlowered =
        |name: &&str| ["G_DYN_STACKALLOC", "llvm.amdgcn.if", "llvm.amdgcn.else", "llvm.amdgcn.loop"].contains(name);
    if let Some(name) = editor.function().instructions().map(crate::edit::name_of).find(is_unlowered) {
        return Err(Stop::Unsupported(name.into()));
    }
    editor.rewrite_whole(ASSIGN, assign::assign_banks)?;
    for block in (0..editor.function().blocks.len() as u32).map(BlockId) {
        let mut place = 0;
        while let Some(instruction) = editor.at((block, place)) {
            let name = crate::edit::name_of(instruction);
            let candidates: Vec<_> = rules::RULES
                .iter()
                .filter(|rule| rule.1.is_empty() || rule.1.split(' ').any(|opcode| opcode == name))
                .collect();
            let mut applied = false;
            for &(rule, _, rewrite) in candidates {
                applied = applied
                    || editor.rewrite((block, place), (rule, &""), |b, old| rewrite(b, &Op::of(b.function(), old)))?;
            }
            place += usize::from(!applied);
        }
    }
    if let Some(call) =
        editor.function().instructions().find(|found| operands::is_divergent_call(editor.function(), found))
    {
        return Err(Stop::Unsupported(format!("{} of a divergent address", call.opcode)));
    }
    let size = editor.processor().wave_size();
    editor.rewrite_whole(WATERFALL, |function| waterfall::wrap_all(function, size)).map(drop)
}
