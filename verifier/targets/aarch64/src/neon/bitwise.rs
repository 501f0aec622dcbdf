//! Operations on bits that take no notice of lanes.

use mirtv_arm_family::simd::bitwise::{Compute, OPERATIONS, SELECT, apply};
use mirtv_machine::{Result, Step, Table};

use super::form_text::FormText;
use super::operands::{SHARED, define, first_input, generic_name, read};
use super::variant::{B, opcode, vectors};
use crate::form::Rows;

/// Those of the SHA-3 extension, with their intrinsics.
const OF_THREE: [(&str, [&str; 2], Compute); 2] = [
    ("EOR3", [".crypto.eor3s", ".crypto.eor3u"], |x| x[0] ^ x[1] ^ x[2]),
    ("BCAX", [".crypto.bcaxs", ".crypto.bcaxu"], |x| x[0] ^ x[1] & !x[2]),
];

pub(super) fn add_opcodes(table: &mut Table) {
    for (name, inputs, is_tied, compute) in OPERATIONS {
        for shape in vectors(B).arrangements() {
            table.row(opcode(name, "<i>", shape), FormText::uniform(shape, inputs, is_tied), move |cx| {
                run(cx, shape.width(), inputs, compute)
            });
        }
    }
    table.add("G_BSP", SHARED, |cx| run(cx, cx.width(0)?, 3, SELECT));
    for (name, intrinsics, compute) in OF_THREE {
        table.row(name, "q = q q q", move |cx| run(cx, 128, 3, compute));
        for intrinsic in intrinsics {
            table.add(generic_name(intrinsic), SHARED, move |cx| run(cx, 128, 3, compute));
        }
    }
}

fn run(cx: &mut Step, width: u32, inputs: usize, compute: Compute) -> Result<()> {
    let values = (first_input(cx)..).take(inputs).map(|index| read(cx, index, width)).collect::<Result<Vec<_>>>()?;
    define(cx, 0, apply(compute, &values))
}
