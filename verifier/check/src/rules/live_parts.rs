//! Live-in lists that have only part of a register that is then read.
//!
//! Right code does read registers that are partly defined. So this is a doubt, and only about a part that the input
//! lists more often and never reads without listing. Or it is about one that an earlier block has left a value in.

use std::collections::BTreeMap;

use mirtv_ir::{Block, BlockId, Instruction, RegFlags};
use mirtv_machine::{Breach, Part, Program, Register, Unit, is_def, names_virtual_registers};
use rustc_hash::FxHashSet;

/// The finest that liveness tells apart, in bits.
const GRAIN: u32 = 16;

/// A unit, and the lowest bit of one grain in it.
type Grain = (Unit, u32);

fn grains<'r>(program: &'r Program, register: &'r Register) -> impl Iterator<Item = Grain> + Clone {
    covered(program, register, false)
}

/// A write may also set the rest of its units.
fn covered<'r>(program: &'r Program, register: &'r Register, is_written: bool) -> impl Iterator<Item = Grain> + Clone {
    let of_part = move |&Part { unit, low, width }: &Part| {
        let unit = unit.filter(|&unit| !program.model.units[unit].reserved)?;
        let whole = &program.model.units[unit];
        let bits = if is_written && whole.partial_writes_clear { 0..whole.width } else { low..low + width };
        Some(bits.step_by(GRAIN as usize).map(move |low| (unit, low)))
    };
    register.parts.iter().filter_map(of_part).flatten()
}

fn live_ins<'a>(program: &Program<'a>, block: &'a Block) -> impl Iterator<Item = &'a Register> {
    block.live_ins.iter().filter_map(|name| program.model.register(name))
}

/// Each grain that a block reads or passes on without having it, and the first line where it does. `counts` picks
/// among them.
fn unlisted(program: &Program, counts: impl Fn(BlockId, Grain) -> bool) -> BTreeMap<Grain, u32> {
    let mut found = BTreeMap::new();
    let mut held = FxHashSet::default();
    for (id, block) in (0..).map(BlockId).zip(&program.function.blocks) {
        held.clear();
        held.extend(live_ins(program, block).flat_map(|register| grains(program, register)));
        let mut read = |register: &Register, held: &FxHashSet<Grain>, line| {
            if grains(program, register).any(|grain| held.contains(&grain)) {
                for grain in grains(program, register).filter(|&grain| !held.contains(&grain) && counts(id, grain)) {
                    found.entry(grain).or_insert(line);
                }
            }
        };
        let mut line = program.function.line;
        for instruction in &block.instructions {
            line = instruction.line;
            for (operand, _, register) in program.physical(instruction) {
                if !operand.flags.intersects(RegFlags::DEF | RegFlags::UNDEF) {
                    read(register, &held, line);
                }
            }
            let results = program.physical(instruction).filter(|(operand, ..)| is_def(operand));
            held.extend(results.flat_map(|(.., register)| covered(program, register, true)));
        }
        for &next in program.cfg.successors(id) {
            live_ins(program, program.function.block(next)).for_each(|register| read(register, &held, line));
        }
    }
    found
}

fn times_listed(program: &Program, grain: Grain) -> usize {
    let lists = |block| live_ins(program, block).any(|register| grains(program, register).any(|it| it == grain));
    program.function.blocks.iter().filter(|&block| lists(block)).count()
}

/// Whether the block comes after one that leaves a value in the grain, and lists nothing that would keep that.
fn is_handed_over(program: &Program, block: BlockId, grain: Grain) -> bool {
    let leaves_value = |&earlier: &BlockId| {
        let code = program.function.block(earlier).instructions.iter().rev();
        let mut named = code.flat_map(|found| program.physical(found).map(move |operand| (found, operand)));
        let last = named.find(|(_, (.., register))| grains(program, register).any(|it| it == grain));
        last.is_some_and(|(found, (operand, ..))| {
            !operand.flags.intersects(RegFlags::DEAD | RegFlags::KILLED | RegFlags::UNDEF | RegFlags::IMPLICIT)
                && found.opcode != "IMPLICIT_DEF"
                && (is_def(operand) || is_written_in(program, earlier, grain))
        })
    };
    let is_listed =
        || live_ins(program, program.function.block(block)).any(|it| it.units().any(|unit| unit == grain.0));
    !(program.model.units[grain.0].partial_writes_clear && is_listed())
        && program.cfg.predecessors(block).iter().any(leaves_value)
}

fn is_written_in(program: &Program, block: BlockId, grain: Grain) -> bool {
    let code = program.function.block(block).instructions.iter().filter(|found| found.opcode != "IMPLICIT_DEF");
    let mut results = code.flat_map(|found| program.physical(found).take(found.defs));
    results.any(|(.., register)| grains(program, register).any(|it| it == grain))
}

pub fn newly_unlisted(before: &Program, after: &Program) -> Vec<Breach> {
    if !before.allocated && names_virtual_registers(after.function) || !after.function.tracks_reg_liveness {
        return Vec::new();
    }
    let is_listed_less = |grain| before.allocated && times_listed(after, grain) < times_listed(before, grain);
    let mut new = unlisted(after, |block, grain| is_handed_over(after, block, grain) || is_listed_less(grain));
    let old = if new.is_empty() { BTreeMap::new() } else { unlisted(before, |_, _| true) };
    new.retain(|grain, _| !old.contains_key(grain));
    let rule = "a live-in list has lost part of a register that is read";
    new.into_values().map(|line| Breach { line, ..Breach::doubt(after.end, rule) }).collect()
}

/// The markers that widen a register which a narrow copy has just written. Passes may remove such a copy, and its clearing
/// of the high half with it.
fn widened_copies<'a>(program: &Program<'a>) -> impl Iterator<Item = &'a Instruction> {
    let results = |found| program.physical(found).filter(|it| is_def(it.0)).map(|it| it.2);
    program.function.blocks.iter().map(|block| &block.instructions).flat_map(move |code| {
        let markers = code.iter().enumerate().filter(|(_, it)| ["KILL", "SUBREG_TO_REG"].contains(&it.opcode.as_str()));
        markers.filter_map(move |(place, marker)| {
            let wide = results(marker)
                .find(|it| it.width() == 64 && it.units().all(|it| program.model.units[it].width == 64))?;
            let last = code[..place].iter().rfind(|found| results(found).any(|it| it.overlaps(wide)))?;
            let is_copy = last.opcode == "COPY" && results(last).all(|it| it.width() == 32);
            (is_copy || program.model.isa.is_narrow_copy(last)).then_some(marker)
        })
    })
}

pub fn newly_widened<'a>(before: &Program<'a>, after: &Program<'a>) -> Option<Breach> {
    let had = (before.allocated && before.wave.is_none()).then(|| widened_copies(before).count())?;
    let marker = widened_copies(after).nth(had)?;
    Some(Breach::doubt(marker, "a marker widens the result of a move that does not say that it clears the high half"))
}
