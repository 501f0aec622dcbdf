//! What the code shows of a pointer: how many bytes are sure to be there, and whether they can change.

use mirtv_ir::code::{Definition, Local, Operation, Parameter, Ty, Value, ValueKind};
use mirtv_ir::{Global, GlobalKind, Module};
use rustc_hash::FxHashMap;

use crate::addresses::{Offset, offsets, static_size};

/// How many definitions are followed from one pointer.
const LONGEST_CHAIN: usize = 32;

pub struct Pointers<'p> {
    module: &'p Module,
    parameters: FxHashMap<&'p Local, &'p Parameter>,
    definitions: FxHashMap<&'p Local, &'p Operation>,
    /// The values that some instruction uses, each with the type that one of those gives it.
    used: FxHashMap<&'p Local, &'p Ty>,
}

enum Source<'s> {
    Global(&'s Global),
    Parameter(&'s Parameter),
    Operation(&'s Operation),
    Other,
}

/// The pointer that an operation gives back unchanged.
fn forwarded(operation: &Operation) -> Option<&Value> {
    let is_local_address = operation.callee().is_some_and(|name| name.starts_with("llvm.threadlocal.address"));
    let returned = || operation.call.as_ref()?.signature.parameters.iter().position(|found| found.has("returned"));
    match operation.opcode.as_str() {
        "bitcast" | "addrspacecast" => operation.operands.first(),
        _ => operation.operands.get(if is_local_address { 0 } else { returned()? }),
    }
}

impl<'p> Pointers<'p> {
    pub fn new(definition: &'p Definition, module: &'p Module) -> Self {
        let operands = definition.operations().flat_map(|operation| &operation.operands);
        Pointers {
            module,
            parameters: definition.signature.parameters.iter().map(|found| (&found.name, found)).collect(),
            definitions: definition.operations().filter_map(|found| Some((found.result.as_ref()?, found))).collect(),
            used: operands
                .filter_map(|it| if let ValueKind::Local(name) = &it.kind { Some((name, &it.ty)) } else { None })
                .collect(),
        }
    }

    pub fn is_used(&self, operation: &Operation) -> bool {
        operation.result.as_ref().is_some_and(|name| self.used.contains_key(name))
    }

    pub fn type_of_uses(&self, name: &Local) -> Option<&'p Ty> {
        self.used.get(name).copied()
    }

    /// The instruction whose result a value is.
    pub fn definition(&self, value: &Value) -> Option<&'p Operation> {
        if let ValueKind::Local(name) = &value.kind { self.definitions.get(name).copied() } else { None }
    }

    fn source<'s>(&'s self, pointer: &'s Value) -> Source<'s> {
        match &pointer.kind {
            ValueKind::Global(name) if let Some(global) = self.module.globals.get(name) => Source::Global(global),
            ValueKind::Local(name) if let Some(parameter) = self.parameters.get(name) => Source::Parameter(parameter),
            ValueKind::Local(name) if let Some(operation) = self.definitions.get(name) => Source::Operation(operation),
            ValueKind::Expression(operation) => Source::Operation(operation),
            _ => Source::Other,
        }
    }

    /// The `alloca` that a pointer is the very address of.
    pub fn alloca<'s>(&'s self, mut pointer: &'s Value) -> Option<&'s Local> {
        for _ in 0..LONGEST_CHAIN {
            let Source::Operation(operation) = self.source(pointer) else { break };
            pointer = match operation.opcode.as_str() {
                "alloca" => return operation.result.as_ref(),
                "getelementptr" if operation.operands[1..].iter().all(|it| it.integer() == Some(0)) => {
                    &operation.operands[0]
                }
                _ => forwarded(operation)?,
            };
        }
        None
    }

    /// Whether a pointer is plainly somewhere in an `alloca`.
    pub fn is_in_alloca<'s>(&'s self, pointer: &'s Value) -> bool {
        let maker = |pointer| if let Source::Operation(it) = self.source(pointer) { Some(it) } else { None };
        let base = |it: &'s Operation| if it.opcode == "getelementptr" { it.operands.first() } else { forwarded(it) };
        let chain = std::iter::successors(maker(pointer), |&operation| maker(base(operation)?));
        chain.take(LONGEST_CHAIN).any(|operation| operation.opcode == "alloca")
    }

    /// Whether so many bytes at a pointer stay allocated throughout the function.
    pub fn is_dereferenceable(&self, pointer: &Value, bytes: u64) -> bool {
        self.reaches(pointer, bytes.into(), &mut { LONGEST_CHAIN })
    }

    fn reaches(&self, pointer: &Value, bytes: i128, steps: &mut usize) -> bool {
        let promised = |it: &Parameter| {
            it.number("dereferenceable")
                .max(["byval", "byref", "sret"].iter().find_map(|name| Some(it.pointee(name)?.size)))
        };
        let operation = match self.source(pointer) {
            Source::Global(global) => {
                return global.size.filter(|_| !global.may_be_null || global.address.is_some()).map(i128::from)
                    >= Some(bytes);
            }
            Source::Parameter(parameter) => return promised(parameter).map(i128::from) >= Some(bytes),
            Source::Operation(operation) if *steps > 0 => operation,
            _ => return false,
        };
        *steps -= 1;
        let size = match (operation.opcode.as_str(), &operation.operands[..]) {
            ("alloca", _) => static_size(operation),
            ("load", _) => operation.node("dereferenceable").and_then(|node| self.module.number(node)),
            ("getelementptr", [base, ..]) => {
                let constant =
                    |sum: i128, offset| if let Offset::Constant(it) = offset { sum.checked_add(it) } else { None };
                let offset = offsets(operation).ok().and_then(|all| all.into_iter().try_fold(0, constant));
                return offset
                    .is_some_and(|offset| (0..1 << 40).contains(&offset) && self.reaches(base, bytes + offset, steps));
            }
            ("select", [_, then, otherwise]) => {
                return self.reaches(then, bytes, steps) && self.reaches(otherwise, bytes, steps);
            }
            _ => operation.call.as_ref().and_then(|call| {
                let declared = || promised(&self.module.signature(operation.callee()?)?.result);
                promised(&call.signature.result).or_else(declared)
            }),
        };
        size.map(i128::from) >= Some(bytes)
            || forwarded(operation).is_some_and(|inner| self.reaches(inner, bytes, steps))
    }

    /// Whether all that a pointer may be based on is a constant variable.
    pub fn is_constant(&self, pointer: &Value) -> bool {
        let (mut work, mut seen, mut has_base) = (vec![pointer], Vec::<&Operation>::new(), false);
        while let Some(pointer) = work.pop() {
            let operation = match self.source(pointer) {
                Source::Global(global) if global.constant && global.kind == GlobalKind::Variable => {
                    has_base = true;
                    continue;
                }
                Source::Operation(operation) if seen.iter().any(|&it| std::ptr::eq(it, operation)) => continue,
                Source::Operation(operation) if seen.len() < LONGEST_CHAIN => *seen.push_mut(operation),
                _ => return false,
            };
            match (operation.opcode.as_str(), &operation.operands[..], forwarded(operation)) {
                ("getelementptr", [base, ..], _) | (_, _, Some(base)) => work.push(base),
                ("select", [_, arms @ ..], _) | ("phi", arms, _) => work.extend(arms),
                _ => return false,
            }
        }
        has_base
    }
}
