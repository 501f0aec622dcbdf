//! The LLVM IR that a function's memory operands name. Later passes read it, to tell accesses apart.

use mirtv_ir::code::{Definition, Operation, Value, ValueKind};
use mirtv_ir::{Module, Name};
use mirtv_machine::{Breach, Program};

/// The metadata from which alias analysis bounds a value. The tags of accesses count where memory operands have them.
const BOUNDS: [&str; 6] = ["range", "nonnull", "noundef", "align", "dereferenceable", "dereferenceable_or_null"];

/// An intrinsic's name without the types that follow it, which printings spell differently.
fn stem(name: &str) -> Vec<&str> {
    let is_type = |word: &str| {
        let size = ["p", "i", "f", "bf", "v", "nxv"].iter().filter_map(|kind| word.strip_prefix(kind)?.chars().next());
        word.starts_with("s_") || size.into_iter().any(|first| first.is_ascii_digit())
    };
    name.split('.').take_while(|word| !is_type(word)).collect()
}

/// All of it but its line and the numbers of its metadata. The values in `merged` are not told apart.
fn spell(module: &Module, operation: &Operation, merged: &[&Name]) -> String {
    let Operation {
        line: _,
        result,
        opcode,
        flags,
        predicate,
        words,
        ty,
        operands,
        labels,
        indices,
        alignment,
        orderings,
        sync_scope,
        metadata,
        call,
    } = operation;
    let operand = |value: &Value| match &value.kind {
        ValueKind::Local(name) if merged.contains(&name) => "a stack object".into(),
        ValueKind::Global(name) if name.starts_with("llvm.") => stem(name).join("."),
        _ => format!("{value:?}"),
    };
    let operands: Vec<_> = operands.iter().map(operand).collect();
    let bounds = metadata.iter().filter(|(kind, _)| BOUNDS.contains(&kind.as_str()));
    let bounds: Vec<_> = bounds.map(|(kind, node)| (kind, module.range(node), module.number(node))).collect();
    let access = (alignment, orderings, sync_scope);
    format!("{:?}", (result, opcode, flags, predicate, words, ty, operands, labels, indices, access, bounds, call))
}

/// The `alloca`s and their casts, which the merging of stack objects moves, adds and puts in each other's places.
fn stack_values(definition: &Definition) -> Vec<&Name> {
    let mut found = Vec::new();
    for operation in definition.operations() {
        let is_known = |value: &Value| matches!(&value.kind, ValueKind::Local(name) if found.contains(&name));
        if operation.opcode == "alloca" || operation.opcode == "bitcast" && operation.operands.iter().all(is_known) {
            found.extend(&operation.result);
        }
    }
    found
}

/// For text that cannot be read: its words, less comments and the numbers of metadata and of attribute groups.
fn words(text: &str) -> Vec<String> {
    let code = text.lines().filter(|line| !line.trim_start().starts_with(';'));
    let unnumbered = |word: &str| match word.starts_with(['!', '#']) {
        true => word.replace(|letter: char| letter.is_ascii_digit(), ""),
        false => word.into(),
    };
    code.flat_map(str::split_whitespace).map(unnumbered).collect()
}

/// The whole function, but for debug information and what differs between printings.
fn spelt_out(program: &Program, merges: bool) -> Option<Vec<String>> {
    let (module, name) = (program.module, &program.function.name);
    let Some(definition) = module.code(name) else {
        let text = module.definition(name)?.text;
        return Some(words(if merges { text.lines().next()? } else { &text }));
    };
    let merged = if merges { stack_values(&definition) } else { Vec::new() };
    let counts = |operation: &&Operation| {
        operation.callee().is_none_or(|name| !name.starts_with("llvm.dbg."))
            && operation.result.as_ref().is_none_or(|name| !merged.contains(&name))
    };
    let mut lines = vec![format!("{:?}", definition.signature)];
    for block in &definition.blocks {
        lines.push(block.label.to_string());
        lines.extend(block.operations.iter().filter(counts).map(|operation| spell(module, operation, &merged)));
    }
    Some(lines)
}

/// Only the merging of stack objects changes it, which has its own rules for those objects.
pub fn rewritten(before: &Program, after: &Program) -> Option<Breach> {
    if before.is_translation || before.is_typed || before.module.has_text_of(after.module, &before.function.name) {
        return None;
    }
    let homes = &before.placement.homes;
    let merges = homes.iter().enumerate().any(|(index, home)| home.is_some() && homes[..index].contains(home));
    let names_value =
        |it: &mirtv_ir::MemOperand| it.spelling.0.pointer.as_ref().is_some_and(|it| it.starts_with("%ir."));
    let user = after.function.instructions().find(|found| found.memory.iter().any(names_value))?;
    (spelt_out(before, merges) != spelt_out(after, merges))
        .then(|| Breach::doubt(user, "the function's LLVM IR has changed"))
}
