//! Moving the stack pointer, on targets where it is an address and the stack grows down.

use mirtv_ir::{RegFlags, Type};

use crate::edit::{Builder, Extension, Value, physical};
use crate::legalize::action::Kind::Lower;
use crate::legalize::rule::{Family, Op, rule, samples};
use crate::target::Architecture::{AArch64, Arm};
use crate::types::s;

const ALLOCATE: &str = "%r:_(p0) = OP %size:_($0), $1";

pub(super) const FAMILY: Family = Family {
    rules: &[
        rule("lower-stack-save", Lower, "G_STACKSAVE", save),
        rule("lower-stack-restore", Lower, "G_STACKRESTORE", restore),
        rule("lower-stack-allocation", Lower, "G_DYN_STACKALLOC", allocate),
    ],
    samples: &[
        samples("G_STACKSAVE", "%r:_(p0) = OP", &[]).on(&[AArch64, Arm]),
        samples("G_STACKRESTORE", "OP %p:_(p0)", &[]).on(&[AArch64, Arm]),
        samples("G_DYN_STACKALLOC", ALLOCATE, &["s32|s64", "0|1|64"]).on(&[AArch64, Arm]),
    ],
};

fn top(b: &mut Builder, ty: Type) -> Value {
    b.op("COPY", ty, [physical(b.target.stack_pointer(), RegFlags::empty())])
}

fn set_top(b: &mut Builder, top: Value) {
    b.emit("COPY", [physical(b.target.stack_pointer(), RegFlags::DEF), top.into()]);
}

fn save(b: &mut Builder, op: &Op) -> Option<()> {
    let result = op.value(0)?;
    let saved = top(b, result.ty);
    b.define(result, saved)
}

fn restore(b: &mut Builder, op: &Op) -> Option<()> {
    op.value(0).map(|saved| set_top(b, saved))
}

/// sp = (sp - size) & -alignment. That touches no page on the way, so it will not do where probes are asked for.
fn allocate(b: &mut Builder, op: &Op) -> Option<()> {
    let ([result, size], alignment) = (op.registers()?, op.imm(2)?);
    let function = b.module.globals.get(&b.function().name);
    function.is_none_or(|function| !function.attributes.contains_key("probe-stack")).then_some(())?;
    let old = top(b, result.ty);
    let (old, size) = (b.cast(old, s(result.bits())), b.resize(size, result.bits(), Extension::Zero));
    let mut new = b.sub(old, size);
    if alignment > 1 {
        let mask = b.constant(new.ty, -alignment);
        new = b.and(new, mask);
    }
    let new = b.cast(new, result.ty);
    b.define(result, new)?;
    set_top(b, result);
    Some(())
}
