//! The legalizer: rewrites generic instructions until a target has an instruction for each.
//!
//! A target's table in [`targets`] says what to do with an instruction, and a [`Rule`] does it. Rules hand values of
//! illegal types to each other through merges, unmerges, extensions and truncations. Those meet their opposites and are
//! folded away by [`artifacts`], and only what is left of them has to be legal.

mod action;
mod artifacts;
mod float;
mod integer;
mod memory;
mod rule;
mod targets;
mod vector;

use std::sync::LazyLock;

use mirtv_ir::{BlockId, Cfg, Region};
use rustc_hash::FxHashMap;

pub(crate) use action::Action;
pub(crate) use rule::Op;
use rule::{Family, Rule};

use crate::edit::{Builder, Editor, Place, describe};
use crate::sample::{Sample, fill_in};
use crate::{Pass, Stop};

/// How many steps one instruction of the input may lead to, on average.
const MOST_STEPS: usize = 4000;

fn families() -> impl Iterator<Item = &'static Family> {
    [artifacts::FAMILIES, integer::FAMILIES, vector::FAMILIES, memory::FAMILIES, float::FAMILIES, targets::FAMILIES]
        .into_iter()
        .flatten()
}

pub(crate) fn rule_names() -> impl Iterator<Item = &'static str> {
    families().flat_map(|family| family.rules).map(|rule| rule.name).chain(targets::WHOLE_RULES)
}

static BY_OPCODE: LazyLock<FxHashMap<&str, Vec<&Rule>>> = LazyLock::new(|| {
    let mut by_opcode: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for rule in families().flat_map(|family| family.rules) {
        rule.opcodes.split_whitespace().for_each(|opcode| by_opcode.entry(opcode).or_default().push(rule));
    }
    by_opcode
});

pub(crate) fn samples() -> Vec<Vec<Sample>> {
    let mut all = Vec::new();
    for samples in families().flat_map(|family| family.samples) {
        let bodies = fill_in(samples.template, samples.opcodes, samples.choices);
        for target in targets::sampled(samples.on) {
            let sample =
                |body: &String| Sample { forced: samples.forced, ..Sample::new(&target, Pass::Legalize, "", body) };
            all.push(bodies.iter().map(sample).collect());
        }
    }
    all
}

/// Has the first rule that can do `action` to the instruction do it.
fn try_action(editor: &mut Editor, at: Place, action: Action) -> Result<bool, Stop> {
    let rules = editor.at(at).and_then(|instruction| BY_OPCODE.get(rule::name_of(instruction)));
    for rule in rules.into_iter().flatten().filter(|rule| rule.kind == action.kind()) {
        if editor.rewrite(at, (rule.name, &action), |b, instruction| {
            (rule.rewrite)(b, &Op::new(b.function(), instruction, action))
        })? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// For a rule of another pass: builds what the first of the legalizer's rules for `action` would.
pub(crate) fn build(b: &mut Builder, instruction: &mirtv_ir::Instruction, action: Action) -> Option<()> {
    let rule = BY_OPCODE.get(rule::name_of(instruction))?.iter().find(|rule| rule.kind == action.kind())?;
    (rule.rewrite)(b, &Op::new(b.function(), instruction, action))
}

/// Does `action` to a sample's last generic instruction.
pub(crate) fn force(editor: &mut Editor, action: Action) -> Result<(), Stop> {
    let blocks = (0..).map(BlockId).zip(&editor.function().blocks);
    let places = blocks.filter_map(|(id, block)| {
        Some((id, block.instructions.iter().rposition(|found| found.opcode.starts_with("G_"))?))
    });
    places.last().map_or(Ok(()), |at| try_action(editor, at, action).map(drop))
}

/// Definitions before their uses, and then what cannot be reached.
pub(crate) fn block_order(editor: &Editor) -> Vec<BlockId> {
    fn flatten(regions: &[Region], order: &mut Vec<BlockId>) {
        for region in regions {
            match region {
                Region::Block(block) => order.push(*block),
                Region::Loop(nest) => flatten(&nest.body, order),
            }
        }
    }
    let (cfg, mut order) = (Cfg::new(editor.function()), Vec::new());
    flatten(&cfg.schedule(), &mut order);
    order.extend((0..editor.function().blocks.len() as u32).map(BlockId).filter(|&block| !cfg.is_reachable(block)));
    order
}

struct Legalizer<'l, 'e, 'o> {
    editor: &'l mut Editor<'e, 'o>,
    order: Vec<BlockId>,
    steps_left: usize,
    /// The first instruction of this sweep that is illegal and that no rule could help.
    stuck: Option<String>,
}

impl Legalizer<'_, '_, '_> {
    /// Takes one step on the instruction, if it needs one. An artifact that may yet be folded waits if `patient`.
    fn visit(&mut self, at: Place, patient: bool) -> Result<bool, Stop> {
        let is_generic = self.editor.at(at).is_some_and(|instruction| instruction.opcode.starts_with("G_"));
        if !is_generic || try_action(self.editor, at, Action::Fold)? {
            return Ok(is_generic);
        }
        let Some(instruction) = self.editor.at(at).filter(|found| !(patient && artifacts::may_wait(found))) else {
            return Ok(false);
        };
        for action in targets::actions(self.editor, &Op::of(self.editor.function(), instruction)) {
            if action == Action::Legal || try_action(self.editor, at, action)? {
                return Ok(action != Action::Legal);
            }
        }
        self.stuck =
            self.stuck.take().or_else(|| self.editor.at(at).map(|illegal| describe(self.editor.function(), illegal)));
        Ok(false)
    }

    /// Works through the instructions in order. What a step builds takes the old one's place, and so comes next.
    fn sweep(&mut self, patient: bool) -> Result<bool, Stop> {
        let before = self.steps_left;
        self.stuck = None;
        for block in self.order.clone() {
            let mut place = 0;
            while self.editor.at((block, place)).is_some() {
                match self.visit((block, place), patient)? {
                    true => {
                        self.steps_left = self
                            .steps_left
                            .checked_sub(1)
                            .ok_or(Stop::Unsupported("a legalization that does not end".into()))?
                    }
                    false => place += 1,
                }
            }
        }
        Ok(self.steps_left < before)
    }
}

pub(crate) fn run(editor: &mut Editor) -> Result<(), Stop> {
    targets::prepare(editor)?;
    let (order, steps_left) = (block_order(editor), MOST_STEPS * editor.function().instructions().count());
    for &block in &order {
        for place in (0..editor.function().block(block).instructions.len()).rev() {
            try_action(editor, (block, place), Action::Prepare)?;
        }
    }
    let mut legalizer = Legalizer { editor, order, steps_left, stuck: None };
    loop {
        while legalizer.sweep(true)? {}
        // With less of it used, more may fold.
        let has_folded = legalizer.editor.clean_up()? && legalizer.sweep(true)?;
        if !has_folded && !legalizer.sweep(false)? {
            break;
        }
    }
    legalizer.editor.annotate(|function| function.legalized = true);
    legalizer.stuck.map_or(Ok(()), |illegal| Err(Stop::Unsupported(illegal)))
}
