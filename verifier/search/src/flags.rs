//! Flags that are not executed, and that later passes act on all the same.
//!
//! Such a flag is a licence for one value. The output may give it only to a value that had it, or, where it computes
//! something new, only if the input had it somewhere.

use mirtv_check::simulation::Outcome;
use mirtv_ir::{Flags, Instruction};
use mirtv_machine::{Breach, Program};
use mirtv_term::Term;
use rustc_hash::FxHashMap;

/// They allow other results, and so can never be inferred.
const LIBERTIES: Flags = Flags::NSZ.union(Flags::ARCP).union(Flags::CONTRACT).union(Flags::AFN).union(Flags::REASSOC);
/// A generic opcode's meaning checks these.
const FACTS: Flags = Flags::NSW.union(Flags::NNAN).union(Flags::NINF);

fn unchecked(instruction: &Instruction) -> Flags {
    instruction.flags & if instruction.opcode.starts_with("G_") { LIBERTIES } else { LIBERTIES | FACTS }
}

fn by_line<'a>(program: &Program<'a>) -> FxHashMap<u32, &'a Instruction> {
    program.function.instructions().map(|instruction| (instruction.line, instruction)).collect()
}

/// Each instruction of the output that has gained such a flag.
pub fn gained<'a>(run: &Outcome<'a>, [before, after]: &[Program<'a>; 2]) -> Vec<Breach> {
    if after.function.instructions().all(|instruction| unchecked(instruction).is_empty()) {
        return Vec::new();
    }
    let (old, new) = (by_line(before), by_line(after));
    let anywhere = before.function.instructions().map(|instruction| instruction.flags).collect::<Flags>();
    let mut makers = FxHashMap::<Term, Vec<&Instruction>>::default();
    for (line, value) in run.values[0].iter().filter(|(_, value)| !value.is_const()) {
        makers.entry(*value).or_default().extend(old.get(line));
    }
    let implied = before.implied_flags();
    let breach = |(line, value): &(u32, Term<'a>)| {
        let instruction = *new.get(line)?;
        let wanted = unchecked(instruction) - implied;
        let makers = makers.get(value).map_or(&[][..], Vec::as_slice);
        let has_twin = makers.iter().any(|maker| maker.opcode == instruction.opcode);
        let allowed = if has_twin { makers.iter().map(|maker| maker.flags).collect() } else { anywhere };
        match wanted - allowed {
            gained if gained.is_empty() => None,
            gained if has_twin && gained.intersects(LIBERTIES) => {
                Some(Breach::fault(instruction, "an instruction gains a fast-math flag"))
            }
            _ => Some(Breach::doubt(instruction, "an instruction gains a flag that later passes believe")),
        }
    };
    run.values[1].iter().filter_map(breach).collect()
}
