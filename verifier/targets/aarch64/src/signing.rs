//! Signing and authenticating the return address.

use mirtv_ir::{Instruction, Operand};
use mirtv_machine::signing::Key;
use mirtv_machine::{Breach, Program, Result, Step, Table, unsupported};

use crate::form::Rows;
use crate::registers::{LR, SP};

const SECRET: &str = "the system chooses the keys";

/// The instructions that are hints too, each with its number, whether it signs, and its key.
const HINTS: [(&str, u64, bool, Key); 4] = [
    ("PACIASP", 25, true, Key::A),
    ("PACIBSP", 27, true, Key::B),
    ("AUTIASP", 29, false, Key::A),
    ("AUTIBSP", 31, false, Key::B),
];

pub(super) fn add_opcodes(table: &mut Table) {
    for (name, _, signs, key) in HINTS {
        table.unrun_row(name, "", SECRET, move |cx| change_link(cx, signs, key));
    }
    for (name, signs) in [("PAUTH_PROLOGUE", true), ("PAUTH_EPILOGUE", false)] {
        table.unrun_row(name, "", SECRET, move |cx| {
            if cx.program.attribute("branch-protection-pauth-lr").is_some_and(|value| value != "false") {
                return unsupported("a signature that includes the program counter");
            }
            change_link(cx, signs, Key::of(cx.program))
        });
    }
    for (name, key) in [("RETAA", Key::A), ("RETAB", Key::B)] {
        table.unrun_row(name, "", SECRET, move |cx| {
            // The caller can make no use of the link register, which is seen all the same.
            let address = key.authenticate(cx.read_unit(LR), cx.read_unit(SP));
            cx.set_result(cx.program.register("lr")?, address.into());
            cx.ret_by_signature(cx.pointer(address))
        });
    }
    table.unrun_row("EMITBKEY", "", "it is an unwind directive", |_| Ok(()));
}

/// `None` if the hint of this number is another.
pub(super) fn hint(cx: &mut Step, number: u64) -> Option<Result<()>> {
    HINTS.iter().find(|row| row.1 == number).map(|&(.., signs, key)| change_link(cx, signs, key))
}

fn change_link(cx: &mut Step, signs: bool, key: Key) -> Result<()> {
    if !cx.program.allocated {
        return unsupported("a signature on the return address before register allocation");
    }
    let change = if signs { Key::sign } else { Key::authenticate };
    let address = change(key, cx.read_unit(LR), cx.read_unit(SP));
    cx.define_unit(LR, address)
}

/// The unwind directives that an instruction stands for.
pub(super) fn directives(program: &Program, instruction: &Instruction) -> &'static [&'static str] {
    match instruction.opcode.as_str() {
        "PAUTH_PROLOGUE" if Key::of(program) == Key::B => &["negate_ra_sign_state", "b_key_frame"],
        "PAUTH_PROLOGUE" => &["negate_ra_sign_state"],
        "EMITBKEY" => &["b_key_frame"],
        _ => &[],
    }
}

/// A function that asks for a signature must make one once it has its prologue, and with its own key.
pub(super) fn breach(program: &Program) -> Option<Breach> {
    let is_wanted = match program.attribute("sign-return-address") {
        Some("all") => true,
        Some("non-leaf") => !program.is_leaf(),
        _ => false,
    };
    let signs = |found: &Instruction| {
        let is_hint =
            |number: u64| found.opcode == "HINT" && found.operands.first() == Some(&Operand::Imm(number as i64));
        found.opcode == "PAUTH_PROLOGUE"
            || HINTS.iter().any(|&(name, number, signs, key)| {
                signs && key == Key::of(program) && (found.opcode == name || is_hint(number))
            })
    };
    let is_missing = is_wanted && program.has_prologue() && !program.function.instructions().any(signs);
    is_missing.then(|| Breach::in_header(program, "the return address is not signed"))
}
