//! Operations on bits that take no notice of lanes. VBSP is the pseudo for a select with no tied operand.

use mirtv_arm_family::simd::bitwise::{OPERATIONS, SELECT, apply};
use mirtv_machine::{Result, Table};

use super::intrinsics::{self, inputs_like_result};
use crate::form::Rows;

pub(super) fn add_opcodes(table: &mut Table) {
    intrinsics::add(table, "vbsl", |cx| inputs_like_result(cx, 3).and_then(|x| cx.define_value(0, apply(SELECT, &x))));
    for (name, inputs, is_tied, compute) in OPERATIONS {
        let (name, tie) = (if name == "NOT" { "MVN" } else { name }, if is_tied { "^0" } else { "" });
        for r in ["d", "q"] {
            let form = format!("{r} = {r}{tie}{} pred:thumb", format!(" {r}").repeat(inputs - 1));
            table.row(format!("V{name}{r}"), form, move |cx| {
                let values = (1..=inputs).map(|index| cx.value(index)).collect::<Result<Vec<_>>>()?;
                cx.define_value(0, apply(compute, &values))
            });
        }
    }
}
