//! What inlining an outlined function needs of a target, and the opcodes that stand for its call and return.

use mirtv_ir::Instruction;

use crate::{Check, Result, Step, Table};
use mirtv_term::Term;

/// The link register of every target that has a [`Linkage`].
pub const LINK_REGISTER: &str = "lr";

/// `$lr = OUTLINED_CALL 3` gives the address that the function's call number 3 returns to.
pub const CALL: &str = "OUTLINED_CALL";
/// `OUTLINED_RETURN $lr, 3` is undefined unless the register holds that address.
pub const RETURN: &str = "OUTLINED_RETURN";
/// `%0 = OUTLINED_COPY $lr` stands for a store in a slot that nothing else reaches, and the reverse for the load.
pub const COPY: &str = "OUTLINED_COPY";
/// `$sp = OUTLINED_STACK $sp, -16` moves the stack pointer.
pub const STACK: &str = "OUTLINED_STACK";

/// What an instruction has to do with the link register.
pub enum Linkage {
    Call,
    /// A tail call that leaves the stack pointer alone, with the call that has the same callee and no other operand.
    TailCall(Instruction),
    /// A return to the address in this register, which does nothing else.
    Return(mirtv_ir::Reg),
    /// Lowers the stack pointer by so many bytes, and stores the link register there.
    Push(i64),
    /// Loads the link register from the stack pointer, and raises that by so many bytes.
    Pop(i64),
}

/// Whether a function is one that the machine outliner made.
pub fn is_outlined(name: &str) -> bool {
    name.starts_with("OUTLINED_FUNCTION_")
}

fn return_address<'a>(cx: &Step<'_, 'a>) -> Result<Term<'a>> {
    Ok(cx.objects.label(&format!("the return address of outlined call {}", cx.imm(1)?), cx.width(0)?))
}

pub fn add_opcodes(table: &mut Table) {
    const OURS: Check = Check::Untestable("it is mirtv's own, and no instruction of any machine");
    table.add(CALL, OURS, |cx| cx.define(0, return_address(cx)?));
    table.add(RETURN, OURS, |cx| {
        let strays = cx.bits(0)?.differs(return_address(cx)?);
        cx.undefined_if(strays, "an outlined function that does not return to its call")
    });
    table.add(COPY, OURS, |cx| cx.value(1).and_then(|value| cx.define_value(0, value)));
    table.add(STACK, OURS, |cx| {
        let moved = cx.bits(1)?.plus(cx.imm(2)?);
        cx.define(0, moved)
    });
}
