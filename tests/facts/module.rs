//! Changes to what the embedded LLVM IR says of the function, and of the globals that it names.

use crate::change::Change;
use crate::change::Direction::{Altered, Stated, Weakened};

const NEW_ATTRIBUTES: &[&str] = &[
    "naked",
    "noreturn",
    "noredzone",
    "noinline",
    "optsize",
    "strictfp",
    "returns_twice",
    "sspreq",
    "shadowcallstack",
    "speculative_load_hardening",
    "null_pointer_is_valid",
    "alignstack=32",
    "memory(none)",
    "\"probe-stack\"=\"inline-asm\"",
    "\"sign-return-address\"=\"all\"",
    "\"branch-target-enforcement\"",
    "\"no-nans-fp-math\"=\"true\"",
    "\"denormal-fp-math\"=\"preserve-sign,preserve-sign\"",
    "\"interrupt\"=\"IRQ\"",
];

/// The fact, and text to replace in the line that defines the function.
const SIGNATURE: &[(&str, &str, &str)] = &[
    ("global.convention", "define i32", "define preserve_mostcc i32"),
    ("global.convention", "define float", "define coldcc float"),
    ("global.convention", "amdgpu_kernel", "amdgpu_cs"),
    ("global.linkage", "define ", "define internal "),
    ("global.result", "define i32", "define i16"),
    ("global.result-extension", "define i32", "define signext i32"),
    ("global.noalias", " %p", " noalias %p"),
    ("global.parameter", "ptr %p", "ptr dereferenceable(64) %p"),
    ("global.parameter", "i32 %a", "i32 inreg %a"),
    ("global.section", " {", " section \".other\" {"),
];

/// The same for a line that declares a global, and the global's name.
const GLOBALS: &[(&str, &str, &str, &str)] = &[
    ("global.alignment", "@table", "align 16", "align 4"),
    ("global.alignment", "@table", "align 16", "align 64"),
    ("global.size", "@table", "[16 x", "[4 x"),
    ("global.constant", "@table", "global", "constant"),
    ("global.linkage", "@table", "external dso_local", "extern_weak"),
    ("global.thread-local", "@table", "dso_local", "dso_local thread_local"),
    ("global.convention", "@callee", "declare", "declare preserve_mostcc"),
    ("attribute.returns_twice", "@callee", "i32)", "i32) returns_twice"),
];

fn fact(attribute: &str) -> String {
    format!("attribute.{}", attribute.split(['=', '(']).next().unwrap().trim_matches('"'))
}

pub fn changes(text: &str, function: &str) -> Vec<Change> {
    let (module, body) = text.split_at(text.find("\n...\n").unwrap());
    let line_with = |words: &str| module.lines().find(|line| line.contains(words)).unwrap();
    let mut changes = Vec::new();
    let mut replace = |fact: &str, direction, line: &str, old: &str, new: &str| {
        if line.contains(old) {
            changes.push(Change::of_text(fact, direction, new, text.replacen(line, &line.replacen(old, new, 1), 1)));
        }
    };

    let definition = line_with(&format!("@{function}("));
    SIGNATURE.iter().for_each(|(fact, old, new)| replace(fact, Altered, definition, old, new));
    for (fact, name, old, new) in GLOBALS.iter().filter(|(_, name, ..)| body.contains(name)) {
        replace(fact, Altered, line_with(name), old, new);
    }
    replace("module.datalayout", Altered, line_with("target datalayout"), "\"e-", "\"E-");

    let group = definition.split(' ').find(|word| word.starts_with('#')).unwrap();
    let attributes = line_with(&format!("attributes {group} "));
    NEW_ATTRIBUTES.iter().for_each(|new| replace(&fact(new), Stated, attributes, "{", &format!("{{ {new}")));
    for old in attributes.split_once("{ ").unwrap().1.trim_end_matches(" }").split(' ') {
        replace(&fact(old), Weakened, attributes, old, "");
        if let Some((key, value)) = old.split_once('=') {
            let other = if value == "\"gfx900\"" { "\"gfx906\"" } else { "\"none\"" };
            replace(&fact(old), Altered, attributes, old, &format!("{key}={other}"));
        }
    }
    changes
}
