//! Constants, addresses and pointer arithmetic.

use mirtv_ir::{Flags, Operand};
use mirtv_machine::{Breach, Check, Lane, Result, Step, Table, malformed};
use mirtv_term::Bits;

use crate::lanes::{lane_count, map_lanes, require, same_types};
use crate::{intrinsic, ir};

pub(super) fn add_opcodes(table: &mut Table) {
    table.add("G_CONSTANT", ir("i=#", "$1"), constant);
    table.add("G_FCONSTANT", ir("f=#", "$1"), constant);
    for name in ["G_FRAME_INDEX", "G_GLOBAL_VALUE", "G_CONSTANT_POOL", "G_BLOCK_ADDR", "G_JUMP_TABLE"] {
        table.add(name, Check::Untestable("the address is the linker's or the frame's choice"), |cx| {
            let address = cx.symbol_address(1, cx.width(0)?)?;
            // The low half of a 32-bit address is all of it.
            if let [flag, more @ ..] = cx.target_flags(1)?
                && (flag != "amdgpu-abs32-lo" || !more.is_empty() || address.width() != 32)
            {
                return mirtv_machine::unsupported(format!("target flag {flag}"));
            }
            cx.define_value(0, address)
        });
    }
    table.add("G_PTR_ADD", ir("p=p,i", "getelementptr"), add_to_pointer);
    table.add("G_PTRMASK", intrinsic("p=p,i", "ptrmask"), |cx| {
        same_types(cx, 0, [1])?;
        // A mask covers the offset. What a wide pointer has above that is a description of its buffer, and stays.
        map_lanes(cx, |_, [pointer, mask]| match pointer.width() {
            width @ ..=64 => pointer & mask.zext(width),
            width => pointer & !(!mask).zext(width),
        })
    });
}

fn constant(cx: &mut Step) -> Result<()> {
    use mirtv_ir::FloatFormat::{BFloat, Double, DoubleDouble, Half, Single, X87};
    if let Operand::Float { format: BFloat | DoubleDouble, .. } = cx.operand(1)?
        && !cx.program.has_special_formats
    {
        cx.program.note(Breach::doubt(cx.instruction, "a constant has another format than its register implies"));
    }
    let value = match cx.operand(1)? {
        _ if cx.is_symbolic(1) => return cx.imm_bits(1, cx.width(0)?).and_then(|bits| cx.define_value(0, bits)),
        Operand::Int { bits, value } => Bits::from_big(*bits, value.clone()),
        Operand::Float { format: Half | BFloat, value } => Bits::new(16, *value),
        Operand::Float { format: Single, value } => Bits::new(32, *value),
        Operand::Float { format: Double, value } => Bits::new(64, *value),
        Operand::Float { format: X87, value } => Bits::new(80, *value),
        Operand::Float { value, .. } => Bits::new(128, *value),
        _ => return malformed(format!("{} has no typed constant", cx.instruction.opcode)),
    };
    require(cx, lane_count(cx, 0)? == 1 && cx.width(0)? == value.width())?;
    cx.define_value(0, cx.terms.constant(value))
}

/// `nusw` adds a signed offset to an unsigned address. `inbounds` means no more than that.
fn add_to_pointer(cx: &mut Step) -> Result<()> {
    same_types(cx, 0, [1])?;
    map_lanes(cx, |cx, [base, offset]| {
        let offset = offset.sext(base.width());
        let carries = || base.add_overflows(offset, false);
        let wraps = cx.flag_poison(Flags::NUSW | Flags::INBOUNDS, || carries() ^ offset.sign());
        Lane { bits: base + offset, poison: cx.flag_poison(Flags::NUW, carries) | wraps }
    })
}
