//! AArch64's instruction selector.
//!
//! It works from uses to definitions, so a rule finds its operands' definitions still generic and may fold them. What
//! that leaves unused is passed over. Registers keep their types and banks until [`finish`] gives them classes.

mod addresses;
mod arithmetic;
mod atomics;
mod bit_fields;
mod conditions;
mod control;
mod emit;
mod every_immediate;
mod finish;
mod floats;
mod immediates;
mod memory;
mod moves;
mod vector;

use mirtv_ir::{BlockId, Instruction};

use crate::edit::{Builder, Editor, Place, defined_by, describe, is_pure, name_of, used_by};
use crate::legalize::{Op, block_order};
use crate::sample::fill_in;
use crate::{Pass, Sample, Stop, Target};

/// A name, opcodes or intrinsics with spaces between them, and what defines the results anew or declines. What it
/// builds may be generic, and is then selected in turn.
type Rule = (&'static str, &'static str, fn(&mut Builder, &Op) -> Option<()>);

/// Opcodes, a template and its choices, as [`fill_in`] takes them. Every register states its bank.
type Samples = (&'static str, &'static str, &'static [&'static str]);

struct Family {
    rules: &'static [Rule],
    samples: &'static [Samples],
}

/// The first rule that accepts an instruction selects it.
const FAMILIES: &[Family] = &[
    moves::FAMILY,
    bit_fields::FAMILY,
    arithmetic::FAMILY,
    conditions::FAMILY,
    control::FAMILY,
    addresses::FAMILY,
    memory::FAMILY,
    atomics::FAMILY,
    floats::FAMILY,
    finish::FAMILY,
];

fn families() -> impl Iterator<Item = &'static Family> {
    vector::FAMILIES.iter().chain(FAMILIES)
}

fn rules() -> impl Iterator<Item = &'static Rule> {
    families().flat_map(|family| family.rules)
}

pub(crate) fn rule_names() -> impl Iterator<Item = &'static str> {
    rules().map(|rule| rule.0).chain(finish::RULES)
}

/// What the samples may name.
const SAMPLE_MODULE: &str = "--- |
  @near = dso_local global i64 0
  @far = external global i64
  @weak = extern_weak dso_local global i64
  @ours = internal thread_local global i64 0
  define void @sample() { ret void }
...
";
const SAMPLE_TABLES: [(&str, &str); 2] = [
    ("%stack", "stack:\n  - { id: 0, size: 64, alignment: 16 }"),
    (
        "%jump-table",
        "jumpTable:\n  kind: block-address\n  entries:\n    - { id: 0, blocks: ['%bb.2', '%bb.1', '%bb.2'] }",
    ),
];

pub(crate) fn samples(every_immediate: bool) -> Vec<Vec<Sample>> {
    let samples = families().flat_map(|family| family.samples);
    let bodies = samples.map(|(opcodes, template, choices)| fill_in(template, opcodes, choices));
    let Some(target) = Target::new("aarch64-linux-gnu", None, Some("+lse")) else { return Vec::new() };
    let sample = |body: String| {
        let tables = SAMPLE_TABLES.iter().find(|table| body.contains(table.0)).map_or("", |table| table.1);
        let mut sample = Sample::new(&target, Pass::Select, tables, &body);
        sample.text.insert_str(0, if body.contains(" @") { SAMPLE_MODULE } else { "" });
        sample
    };
    let swept = every_immediate::bodies(every_immediate).collect();
    bodies.chain([swept]).map(|bodies| bodies.into_iter().map(sample).collect()).collect()
}

struct Selector<'s, 'e, 'o> {
    editor: &'s mut Editor<'e, 'o>,
    /// For each register, how many of its uses are by instructions that have been passed over.
    dead_uses: rustc_hash::FxHashMap<mirtv_ir::VReg, u32>,
}

impl Selector<'_, '_, '_> {
    fn is_dead(&self, instruction: &Instruction) -> bool {
        let is_unused = |result| self.editor.uses(result) == self.dead_uses.get(&result).copied().unwrap_or(0);
        is_pure(instruction) && defined_by(instruction).all(is_unused)
    }

    /// Gives whether the instruction was replaced.
    fn visit(&mut self, at: Place) -> Result<bool, Stop> {
        let Some(instruction) = self.editor.at(at).cloned() else { return Ok(false) };
        if self.is_dead(&instruction) {
            used_by(&instruction).for_each(|used| *self.dead_uses.entry(used).or_default() += 1);
            return Ok(false);
        }
        if !instruction.opcode.starts_with("G_") {
            return Ok(false);
        }
        let name = name_of(&instruction);
        for &(rule, _, select) in
            rules().filter(|rule| rule.1.split_whitespace().any(|own| own == name || own == instruction.opcode))
        {
            if self.editor.rewrite(at, (rule, &""), |b, old| select(b, &Op::of(b.function(), old)))? {
                return Ok(true);
            }
        }
        match name {
            "G_FREEZE" => Ok(false),
            _ if name != instruction.opcode => Err(Stop::Unsupported(name.into())),
            _ => Err(Stop::Unsupported(describe(self.editor.function(), &instruction))),
        }
    }

    fn select_block(&mut self, block: BlockId) -> Result<(), Stop> {
        let mut done = 0;
        while let Some(place) = self.editor.function().block(block).instructions.len().checked_sub(done + 1) {
            done += usize::from(!self.visit((block, place))?);
        }
        Ok(())
    }
}

pub(crate) fn run(editor: &mut Editor) -> Result<(), Stop> {
    let function = editor.function();
    if function.instructions().flat_map(defined_by).any(|result| function.vreg(result).class.is_none()) {
        return Err(Stop::Unsupported("a register with no bank".into()));
    }
    let order = block_order(editor);
    let mut selector = Selector { editor, dead_uses: Default::default() };
    order.into_iter().rev().try_for_each(|block| selector.select_block(block))?;
    finish::run(editor)
}
