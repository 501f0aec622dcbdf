//! Inline assembly gets its operands where its constraints say.

use crate::folder::{AARCH64, Selected};

const THUMB: &str = "thumbv7a-unknown-linux-gnueabihf -mattr=+neon";

fn statement(target: &str, constraints: &str, arguments: &str) -> Selected {
    let call = format!("%r = call i32 asm sideeffect \"nop\", \"{constraints}\"({arguments})");
    Selected::new(
        target,
        &format!(
            "@x = global i32 0; @y = global i32 0; define i32 @f(i32 %a, ptr %p, ptr %q) {{; {call}; ret i32 %r; }}"
        ),
    )
}

#[test]
fn named_registers() {
    statement(AARCH64, "={w5},{w8},~{v8}", "i32 %a")
        .is("proved")
        .edited_is("$w8", "$w9", "unsupported")
        .edited_is("$w5", "$w6", "unsupported")
        .edited_is("$q8", "$q9", "unsupported");
    statement(THUMB, "={r4},{r7},0", "ptr %p, i32 %a").is("proved").edited_is("$r7", "$r6", "unsupported");
}

#[test]
fn narrow_classes() {
    statement(THUMB, "=l,t", "i32 %a").is("proved").edited_is("tgpr", "gpr", "unsupported");
}

#[test]
fn numbers_and_symbols() {
    statement(AARCH64, "=r,M,J,i,i", "i32 -4662, i32 -1, i1 true, ptr @x")
        .is("proved")
        .edited_is("4294962634", "4662", "unsupported")
        .edited_is("@x", "@y", "unsupported");
}

#[test]
fn memory() {
    for target in [AARCH64, THUMB] {
        statement(target, "=r,=*m,*Q", "ptr elementtype(i32) %p, ptr elementtype(i32) %q").is("proved").edited_is(
            "25 /*",
            "9 /*",
            "unsupported",
        );
    }
}
