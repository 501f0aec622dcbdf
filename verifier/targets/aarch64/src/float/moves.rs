//! FMOV: between registers, and from immediates.

use mirtv_arm_family::float::expand_immediate;
use mirtv_ir::Reg;
use mirtv_machine::{Result, Step, Table};

use super::{SCALARS, VECTORS};
use crate::form::Rows;
use crate::neon::family::{Family, family};
use crate::neon::form_text::FormText;
use crate::neon::operands::{define, read};
use crate::neon::variant::Role::{General, Same};
use crate::neon::variant::{D, H, S, Variant, opcode, scalars, unary, variant};

const BETWEEN_REGISTERS: &[Variant] = &[
    unary("<L>r", SCALARS),
    variant("<L>Wr", scalars(H | S), General(32), &[Same]),
    variant("<L>Xr", scalars(H | D), General(64), &[Same]),
    variant("W<L>r", scalars(H | S), Same, &[General(32)]),
    variant("X<L>r", scalars(H | D), Same, &[General(64)]),
];

pub(super) const FAMILIES: &[Family] = &[family("FMOV", "", BETWEEN_REGISTERS, |_, x| x[0].zext(x.bits))];

pub(super) fn add_opcodes(table: &mut Table) {
    for (template, sizes) in [("<L>i", SCALARS), ("<f>_ns", VECTORS)] {
        for shape in sizes.arrangements() {
            table.row(
                opcode("FMOV", template, shape),
                FormText::uniform(shape, 0, false).immediate(0..256),
                move |cx| {
                    let immediate = cx.terms.int(8, cx.imm_below(1, 256)?);
                    cx.define(0, expand_immediate(immediate, shape.bits).splat(shape.lanes))
                },
            );
        }
    }
    for shape in SCALARS.arrangements() {
        table.row(opcode("FMOV", "<L>0", shape), FormText::uniform(shape, 0, false), move |cx| {
            cx.define(0, cx.terms.zero(shape.bits))
        });
    }
    table.row("FMOVDXHighr", "x = q 1", |cx| {
        let high = read(cx, 1, 128)?.extract(64, 64);
        define(cx, 0, high)
    });
    table.unrun_row("FMOVXDHighr", "q = x 1", "it keeps half of a register that is not among its inputs", to_high);
}

fn to_high(cx: &mut Step) -> Result<()> {
    let old = match &cx.reg(0)?.reg {
        Reg::Physical(name) if cx.width(0)? == 128 => cx.kept_of(cx.program.register(name)?),
        _ => cx.choose(128).into(),
    };
    let high = read(cx, 1, 64)?;
    define(cx, 0, old.insert(64, high))
}
