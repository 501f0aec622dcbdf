//! Branches, traps, and moves of the stack pointer.

use mirtv_machine::{Check, Lane, Origin, Register, Result, Step, Table};

use crate::lanes::{conditions, lane_count, require, scalar};

const CONTROL: Check = Check::Untestable("it has no result to compare");
const STACK: Check = Check::Untestable("the address is the frame's choice");

/// The names of traps, for [`Step::trap`]. A target gives the same name to the instruction that stands for each.
pub const TRAP: &str = "a trap";
pub const DEBUG_TRAP: &str = "a debug trap";

pub fn sanitizer_trap(kind: u8) -> String {
    format!("sanitizer trap {kind}")
}

pub(super) fn add_opcodes(table: &mut Table) {
    table.add("G_BR", CONTROL, |cx| cx.jump(cx.target_block(0)?));
    table.add("G_BRCOND", CONTROL, |cx| {
        require(cx, lane_count(cx, 0)? == 1)?;
        let condition = conditions(cx, 0)?[0];
        cx.branch_on(condition, cx.target_block(1)?)
    });
    table.add("G_BRINDIRECT", CONTROL, |cx| {
        let address = scalar(cx, 0)?;
        cx.jump_to_address(address)
    });
    table.add("G_BRJT", CONTROL, branch_through_table);
    for (trap, debug_trap) in [("G_TRAP", "G_DEBUGTRAP"), ("llvm.trap", "llvm.debugtrap")] {
        table.add(trap, CONTROL, |cx| cx.trap(TRAP));
        table.add(debug_trap, CONTROL, |cx| cx.pause(DEBUG_TRAP));
    }
    for (name, index) in [("G_UBSANTRAP", 0), ("llvm.ubsantrap", 1)] {
        table.add(name, CONTROL, move |cx| cx.trap(&sanitizer_trap(cx.imm(index)? as u8)));
    }
    table.add("G_STACKSAVE", STACK, |cx| {
        let top = cx.register_value(stack_pointer(cx)?);
        cx.define_value(0, top)
    });
    table.add("G_STACKRESTORE", STACK, |cx| {
        let top = scalar(cx, 0)?;
        set_stack_pointer(cx, top)
    });
    table.add("G_DYN_STACKALLOC", STACK, allocate);
    // No target here keeps anything between the stack pointer and the latest allocation.
    table.add("llvm.get.dynamic.area.offset", STACK, |cx| cx.define_value(0, cx.terms.zero(cx.width(0)?)));
}

fn branch_through_table(cx: &mut Step) -> Result<()> {
    let (table, index) = (scalar(cx, 0)?, scalar(cx, 2)?);
    let width = table.bits.width();
    let elsewhere = table.poison | table.bits.differs(cx.symbol_address(1, width)?);
    cx.undefined_if(elsewhere, "a branch through a pointer that is not its jump table")?;
    let address = cx.jump_table_entry(1, index, width)?;
    cx.jump_to_address(address.into())
}

fn stack_pointer<'a>(cx: &Step<'_, 'a>) -> Result<&'a Register> {
    let model = cx.program.model;
    cx.program.register(&model.units[model.isa.stack_pointer()].name)
}

fn set_stack_pointer<'a>(cx: &mut Step<'_, 'a>, top: Lane<'a>) -> Result<()> {
    let register = stack_pointer(cx)?;
    require(cx, register.width() == top.bits.width())?;
    cx.set_register(register, top.into(), Origin::Computed);
    Ok(())
}

/// The stack grows down. The size is already a multiple of the stack's own alignment.
fn allocate(cx: &mut Step) -> Result<()> {
    let (size, zeros) = (scalar(cx, 1)?, cx.imm_in(2, 0..)?.max(1).ilog2());
    let top = cx.register_value(stack_pointer(cx)?).as_lane();
    let top = top.map(|top| (top - size.bits.zext(top.width())) & top.like(-1).shl_by(zeros)).poison_if(size.poison);
    set_stack_pointer(cx, top)?;
    cx.define_value(0, top)
}
