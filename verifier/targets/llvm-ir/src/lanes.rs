//! What only a target with waves has: branches on which lanes may disagree, scopes, and intrinsics whose names end like
//! types.

use mirtv_ir::code::{Operation, Signature, Ty, ValueKind};
use mirtv_ir::{FloatFormat, Name, Shape};
use mirtv_machine::{Result, unsupported};

use crate::builder::Builder;
use crate::intrinsics::{is_among, is_pure, stem};

/// Their first result, and the branch on it, part the lanes.
const BRANCHING: &str = "amdgcn.if amdgcn.else amdgcn.loop";
/// These give a lane the same whichever others are active.
const INPUTS: &str = "amdgcn.workitem.id.* amdgcn.workgroup.id.* amdgcn.dispatch.* amdgcn.*.ptr";
/// LLVM's number for the first scope that a module names.
const FIRST_SCOPE: i64 = 2;

/// How the name of an overloaded intrinsic spells a scalar or a vector.
fn mangled(ty: &Ty) -> String {
    let (lanes, element) = ty.lanes();
    let element = match element.shape {
        Shape::Pointer { space, .. } => format!("p{space}"),
        Shape::Float(FloatFormat::BFloat) => "bf16".into(),
        Shape::Float(format) => format!("f{}", format.width()),
        _ => format!("i{}", element.bits().unwrap_or(0)),
    };
    if matches!(ty.shape, Shape::Vector(..)) { format!("v{lanes}{element}") } else { element }
}

impl Builder<'_> {
    /// Whether a branch promises that the lanes agree, or belongs to an intrinsic that parts them.
    fn is_annotated(&self, branch: &Operation) -> bool {
        let maker = |operation: &Operation| self.pointers.definition(operation.operands.first()?);
        let is_passed_on = |found: &&Operation| ["extractvalue", "xor"].contains(&found.opcode.as_str());
        let source = std::iter::successors(maker(branch), |&found| maker(found)).take(3).find(|it| !is_passed_on(it));
        ["amdgpu.uniform", "structurizecfg.uniform"].iter().any(|kind| branch.node(kind).is_some())
            || branch.operands.iter().all(|it| !matches!(it.kind, ValueKind::Local(_)))
            || source.and_then(Operation::callee).is_some_and(|name| is_among(BRANCHING, stem(name)))
    }

    /// Whether each lane takes its own way at a branch, and nothing says where they rejoin. That has a meaning only if no
    /// lane can tell which others are with it.
    pub fn parts_lanes_freely(&mut self, branch: &Operation) -> Result<bool> {
        if !self.has_lanes() || branch.opcode == "br" && self.is_annotated(branch) {
            return Ok(false);
        }
        let is_solitary = |name: &Name| name.starts_with("llvm.") && (is_pure(name) || is_among(INPUTS, stem(name)));
        if !self.definition.operations().all(|it| it.call.is_none() || it.callee().is_some_and(is_solitary)) {
            return unsupported("a branch that llc has yet to annotate, where lanes work together");
        }
        self.doubt(Some("llc has yet to annotate a branch"));
        Ok(true)
    }

    /// LLVM numbers scopes as a module first names them, and a fence in Machine IR has only the number.
    pub fn scope_number(&mut self, name: &str) -> Option<i64> {
        let mut named = self.module.scopes.iter().filter(|scope| !["singlethread", ""].contains(&scope.as_str()));
        let place = named.position(|scope| scope == name).filter(|_| self.has_lanes())?;
        self.doubt(Some("llc may have numbered the scopes of fences by another text of the module"));
        Some(FIRST_SCOPE + place as i64)
    }

    /// An intrinsic's name without `llvm.` and the types by which it is overloaded. Some have a part of their own that
    /// looks like a type, as `amdgcn.cvt.pknorm.i16` does.
    pub fn own_name<'n>(&self, name: &'n str, signature: &Signature) -> &'n str {
        let (shortest, mut own) = (stem(name), name.strip_prefix("llvm.").unwrap_or(name));
        if !self.has_lanes() || !own.starts_with("amdgcn.") {
            return shortest;
        }
        let values = signature.parameters.iter().chain([&signature.result]);
        let leaves = values.flat_map(|value| mirtv_machine::passing::leaves(&value.ty).unwrap_or_default());
        let types: Vec<_> = leaves.map(|leaf| mangled(&leaf.1)).collect();
        let is_known = |own: &str| {
            let full = format!("llvm.{own}");
            self.hints.calls_intrinsic(&full)
                || !own.contains(".image.") && self.target.model.table.get(&full).is_some()
        };
        while own.len() > shortest.len()
            && !is_known(own)
            && let Some((rest, last)) = own.rsplit_once('.')
            && (last.starts_with("sl_") || types.iter().any(|ty| ty == last))
        {
            own = rest;
        }
        own
    }
}
