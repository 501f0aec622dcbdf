//! What a function says of its frame, and later passes believe.

use mirtv_machine::frame::saved_register;
use mirtv_machine::{Breach, Program, Weight};

/// With `isLRSpilled`, a far branch or an outlined call may overwrite `lr`.
pub(super) fn breaches(program: &Program) -> Vec<Breach> {
    let function = program.function;
    let is_said = function.info.get("isLRSpilled").is_some_and(|value| value == "true");
    let is_saved = || function.stack.iter().filter_map(saved_register).any(|register| register == "$lr");
    if !is_said || !program.has_prologue() || is_saved() {
        return Vec::new();
    }
    let rule = "the link register is said to be spilled, and the frame has no slot for it";
    vec![Breach { line: function.line, weight: Weight::Doubt, rule, about: "lr".into() }]
}
