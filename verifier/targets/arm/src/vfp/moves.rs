//! Moves within and between the banks, and from immediates.

use mirtv_arm_family::float::expand_immediate;
use mirtv_arm_family::simd::sizes::{H, opcode};
use mirtv_machine::{Result, Step, Table, Value, malformed};

use super::SCALARS;
use crate::form::Rows;
use crate::neon::family::{predicate, register};

/// Those whose results, side by side, are their inputs side by side. Each with its numbers of results and of inputs.
const COPIES: [(&str, &str, usize, usize); 8] = [
    ("VMOVS", "s = s pred", 1, 1),
    ("VMOVD", "d = d pred", 1, 1),
    ("VMOVRS", "r = s pred", 1, 1),
    ("VMOVSR", "s = r pred", 1, 1),
    ("VMOVDRR", "d = r r pred", 1, 2),
    ("VMOVRRD", "r r = d pred", 2, 1),
    ("VMOVSRR", "s s+1 = r r pred", 2, 2),
    ("VMOVRRS", "r r = s s+1 pred", 2, 2),
];

/// Those that extend half of a register, with its lowest bit.
const HALVES: [(&str, &str, u32); 3] =
    [("VMOVHR", "s = t always", 0), ("VMOVRH", "t = s always", 0), ("VMOVH", "s = s", H)];

pub(super) fn add_opcodes(table: &mut Table) {
    for (name, form, results, inputs) in COPIES {
        table.row(name, form, move |cx| copy(cx, results, inputs));
    }
    for (name, form, low) in HALVES {
        table.row(name, form, move |cx| {
            let half = cx.value(1)?.extract(low, H);
            cx.define_value(0, half.map(|term| term.zext(32)))
        });
    }
    table.row("VINSH", "s = s^0 s", |cx| {
        let (old, half) = (cx.value(1)?, cx.value(2)?.extract(0, H));
        cx.define_value(0, old.insert(H, half))
    });
    for shape in SCALARS.arrangements() {
        table.row(
            opcode("FCONST", "<L>", shape),
            format!("{} = 0..256 {}", register(shape), predicate(shape)),
            move |cx| {
                let immediate = cx.terms.int(8, cx.imm_below(1, 256)?);
                cx.define(0, expand_immediate(immediate, shape.bits).zext(shape.bits.max(32)))
            },
        );
    }
}

fn copy(cx: &mut Step, results: usize, inputs: usize) -> Result<()> {
    if results == 2 && cx.reg(0)?.reg == cx.reg(1)?.reg {
        return malformed(format!("{} into one register twice is unpredictable", cx.instruction.opcode));
    }
    let all = Value::concat(&(results..results + inputs).map(|index| cx.value(index)).collect::<Result<Vec<_>>>()?);
    let width = all.width() / results as u32;
    (0..results).try_for_each(|index| cx.define_value(index, all.extract(index as u32 * width, width)))
}
