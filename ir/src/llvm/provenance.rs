//! What each pointer in a function's LLVM IR is based on.

use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::format_smolstr;

use super::code::{Argument, Definition, Operation, Parameter, Value, ValueKind};
use crate::{Flags, GlobalKind, Module, Name, Shape};

/// What a pointer may be based on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Base {
    /// An `alloca`, a `noalias` result or a `noalias` parameter: while the function runs, only pointers that are based
    /// on it reach its bytes.
    Local {
        name: Name,
        is_stack: bool,
        size: Option<u64>,
    },
    Parameter,
    Global(Name),
    /// It was loaded, returned by a call or made from an integer, and so is based on nothing whose address is secret.
    Outside,
}

/// What stands for null, `undef` and `poison`. Nothing lies there, unless the function says so or has other address spaces.
const NULL: &str = "null";

enum Source {
    Base(Base),
    /// These other values, each with its sigil.
    Values(Vec<Name>),
}

/// What is known of one function's pointers. That is nothing, if its body cannot be read.
#[derive(Default)]
pub struct Provenance {
    /// By the name of a value, with its sigil.
    sources: FxHashMap<Name, Source>,
    /// The locals whose addresses may get out.
    captured: FxHashSet<Name>,
    /// In the order of the text.
    pub allocas: Vec<Name>,
    /// It states ranges or the absence of overflow, from which offsets may be told apart.
    pub bounds_numbers: bool,
}

/// The name that `text` begins with.
fn leading_name(text: &str) -> Option<&str> {
    let rest = text.strip_prefix(['%', '@'])?;
    let length = match rest.strip_prefix('"') {
        Some(quoted) => quoted.find('"')? + 2,
        None => {
            rest.find(|letter: char| !letter.is_ascii_alphanumeric() && !"._-$".contains(letter)).unwrap_or(rest.len())
        }
    };
    Some(&text[..=length])
}

/// The value that a memory operand's `text` begins with, or what a constant offset is taken from.
fn pointer(text: &str) -> Option<Name> {
    let text = text.trim_start();
    match text.starts_with("getelementptr") {
        true => pointer(text.split_once(", ptr ")?.1),
        false => leading_name(text)
            .or(["null", "undef", "poison"].into_iter().find(|it| text.starts_with(it)))
            .map(Name::from),
    }
}

/// A value's name with its sigil, or that of what a constant offset is taken from. Null and its kin have no sigil.
fn name_of(value: &Value) -> Option<Name> {
    match &value.kind {
        ValueKind::Local(name) => Some(format_smolstr!("%{name}")),
        ValueKind::Global(name) => Some(format_smolstr!("@{name}")),
        ValueKind::Zero | ValueKind::Undef | ValueKind::Poison => Some(NULL.into()),
        ValueKind::Expression(offset) if offset.opcode == "getelementptr" => name_of(offset.operands.first()?),
        _ => None,
    }
}

fn source(module: &Module, name: &Name, operation: &Operation) -> Option<Source> {
    let local = |is_stack, size| Some(Source::Base(Base::Local { name: name.clone(), is_stack, size }));
    let operands = &operation.operands[..];
    let from = match (operation.opcode.as_str(), &operation.call, operation.callee()) {
        ("alloca", ..) => {
            let size = operation.ty.as_ref().filter(|_| operands.is_empty()).map(|ty| ty.size);
            return local(true, size.and_then(|size| size.checked_next_multiple_of(operation.alignment?)));
        }
        (_, Some(call), _) if call.signature.result.has("noalias") => return local(false, None),
        (_, _, Some(callee)) if module.globals.get(callee).is_some_and(|it| it.has_noalias_result) => {
            return local(false, None);
        }
        (_, _, Some(callee)) if callee.starts_with("llvm.threadlocal.address") => operands.get(..1)?,
        // An intrinsic may give back its argument without letting it out.
        (_, _, Some(callee)) if callee.starts_with("llvm.") => return None,
        (_, Some(_), _) | ("load" | "inttoptr", ..) => return Some(Source::Base(Base::Outside)),
        ("getelementptr" | "bitcast", ..) => operands.get(..1)?,
        ("select", ..) => operands.get(1..)?,
        ("phi", ..) => operands,
        _ => return None,
    };
    let pointer = |value: &Value| name_of(value).filter(|_| matches!(value.ty.shape, Shape::Pointer { .. }));
    from.iter().map(pointer).collect::<Option<_>>().map(Source::Values)
}

fn keeps_secret(parameter: &Parameter) -> bool {
    parameter.has("nocapture") || matches!(parameter.attribute("captures"), Some(Argument::Text(it)) if it == "none")
}

fn bounds_numbers(definition: &Definition) -> bool {
    let states_bound = |operation: &Operation| {
        operation.flags.intersects(Flags::NSW | Flags::NUW)
            || operation.node("range").is_some()
            || operation.call.as_ref().is_some_and(|call| call.signature.result.has("range"))
            || operation.callee().is_some_and(|name| name == "llvm.assume")
    };
    definition.signature.parameters.iter().any(|it| it.has("range")) || definition.operations().any(states_bound)
}

impl Module {
    /// Reads a function's body for what its pointers are based on.
    pub fn provenance(&self, function: &str) -> Provenance {
        let entity = self.definitions.get(function);
        let Some(definition) = entity.and_then(|it| super::reader::definition(&it.text, it.line, self).ok()) else {
            return Provenance::default();
        };
        let mut found = Provenance { bounds_numbers: bounds_numbers(&definition), ..Provenance::default() };
        let attributes = self.globals.get(function).map(|global| &global.attributes);
        let has_spaces = entity.is_some_and(|entity| entity.text.contains("addrspace"));
        if has_spaces || attributes.is_some_and(|attributes| attributes.contains_key("null_pointer_is_valid")) {
            found.sources.insert(NULL.into(), Source::Base(Base::Outside));
        }
        for parameter in &definition.signature.parameters {
            let name = format_smolstr!("%{}", parameter.name);
            let own = Base::Local { name: name.clone(), is_stack: false, size: None };
            found.sources.insert(name, Source::Base(if parameter.has("noalias") { own } else { Base::Parameter }));
        }
        let (mut leaked, mut has_bundles) = (Vec::new(), false);
        for operation in definition.operations() {
            let name = operation.result.as_ref().map(|name| format_smolstr!("%{name}"));
            let source = name.as_ref().and_then(|name| source(self, name, operation));
            if !matches!(source, Some(Source::Values(_))) {
                leaked.extend(self.leaks(operation).into_iter().filter_map(name_of));
            }
            // The operands of a bundle are not read.
            has_bundles |= operation.call.as_ref().is_some_and(|call| !call.bundles.is_empty())
                && operation.callee().is_none_or(|name| name != "llvm.assume");
            found.allocas.extend(name.clone().filter(|_| operation.opcode == "alloca"));
            found.sources.extend(name.zip(source));
        }
        leaked.extend(found.sources.keys().filter(|_| has_bundles).cloned());
        let mut captured = FxHashSet::default();
        found.follow(&leaked, |name, _| _ = captured.insert(name.clone()));
        Provenance { captured, ..found }
    }

    /// The operands by which a pointer may get out.
    fn leaks<'o>(&self, operation: &'o Operation) -> Vec<&'o Value> {
        let operands = operation.operands.iter();
        match (operation.opcode.as_str(), &operation.call) {
            ("load" | "icmp", _) => Vec::new(),
            ("store", _) => operands.take(1).collect(),
            (_, Some(call)) => {
                let may_hold_pointer = |it: &Value| {
                    matches!(it.kind, ValueKind::Local(_))
                        && !matches!(it.ty.shape, Shape::Integer(_) | Shape::Float(_))
                };
                let is_open = |(place, value): &(usize, &Value)| {
                    may_hold_pointer(value) && !call.signature.parameters.get(*place).is_some_and(keeps_secret)
                };
                let mut open: Vec<_> = operands.enumerate().filter(is_open).collect();
                let declared = operation.callee().filter(|_| !open.is_empty()).and_then(|name| self.signature(name));
                let declared: Vec<_> =
                    declared.iter().flat_map(|it| &it.parameters).filter(|it| !it.ty.is_void()).collect();
                open.retain(|&(place, _)| !declared.get(place).copied().is_some_and(keeps_secret));
                open.into_iter().map(|found| found.1).collect()
            }
            _ => operands.collect(),
        }
    }
}

impl Provenance {
    /// Gives `found` each base of some values, after its name. Gives whether that is all that they may be based on.
    fn follow(&self, values: &[Name], mut found: impl FnMut(&Name, Base)) -> bool {
        let (mut seen, mut work, mut is_whole) = (FxHashSet::default(), values.iter().collect::<Vec<_>>(), true);
        while let Some(name) = work.pop() {
            match (name.strip_prefix('@'), self.sources.get(name)) {
                _ if !seen.insert(name) => {}
                (_, None) if !name.starts_with(['%', '@']) => {}
                (Some(global), _) => found(name, Base::Global(global.trim_matches('"').into())),
                (_, Some(Source::Base(base))) => found(name, base.clone()),
                (_, Some(Source::Values(values))) => work.extend(values),
                (_, None) => is_whole = false,
            }
        }
        is_whole
    }

    /// All that the value of a memory operand, such as `%ir.p`, may be based on, each after its name. `None` if that is
    /// not known.
    pub fn roots(&self, value: &str) -> Option<Vec<(Name, Base)>> {
        let first = match value.strip_prefix("%ir.") {
            Some(name) => format_smolstr!("%{name}"),
            None => pointer(value.strip_prefix("`ptr ")?)?,
        };
        let mut roots = Vec::new();
        (self.follow(&[first], |name, base| roots.push((name.clone(), base))) && !roots.is_empty()).then_some(roots)
    }

    pub fn bases(&self, value: &str) -> Option<Vec<Base>> {
        Some(self.roots(value)?.into_iter().map(|root| root.1).collect())
    }

    /// Whether nothing that is based on one reaches what is based on the other.
    pub fn are_apart(&self, module: &Module, first: &Base, second: &Base) -> bool {
        let is_variable = |name: &Name| module.globals.get(name).is_some_and(|it| it.kind == GlobalKind::Variable);
        match (first, second) {
            (Base::Global(ours), Base::Global(theirs)) => ours != theirs && is_variable(ours) && is_variable(theirs),
            (Base::Local { name, .. }, Base::Outside) | (Base::Outside, Base::Local { name, .. }) => {
                !self.captured.contains(name)
            }
            (Base::Local { .. }, _) | (_, Base::Local { .. }) => first != second,
            _ => false,
        }
    }
}

impl Base {
    /// The most bytes that the object has.
    pub fn size(&self, module: &Module) -> Option<u64> {
        match self {
            Base::Local { size, .. } => *size,
            Base::Global(name) => module.globals.get(name).filter(|global| global.value.is_some())?.size,
            _ => None,
        }
    }
}
