//! When a function promises that two of its accesses touch no byte in common.

use std::cell::Cell;
use std::rc::Rc;

use mirtv_ir::{Base, MemOperand, Name, Provenance, StackId, StackObject, Symbol};

use crate::frame::frame_number;
use crate::{Access, Object, ObjectKey, Objects, Program, loops_of};

/// What a memory operand says that it lies in.
enum Within {
    /// A stack object that no value of the IR points to, or with `None` the arguments of a call.
    Hidden(Option<StackId>),
    /// Any other stack object.
    Stack(StackId),
    /// Memory that nothing writes.
    Constant,
    /// What a value of the IR points to, and what that may be based on if it is known.
    Value(Option<Vec<Base>>),
    Unknown,
}

/// What a function's runs have made of its alias scopes.
#[derive(Default)]
pub struct ScopeUse {
    /// Two accesses were taken to be apart for no other reason.
    pub are_relied_on: Cell<bool>,
    /// Accesses of two iterations of a loop may have been compared.
    pub span_iterations: Cell<bool>,
}

impl Program<'_> {
    /// Whether its runs may have taken a scope to hold in two iterations, though each declares it anew.
    pub fn may_overstretch_scopes(&self) -> bool {
        // An irreducible loop has no edge that is sure to be the way round.
        let is_irreducible = || loops_of(&self.schedule).iter().any(|found| found.headers.len() > 1);
        self.scopes.are_relied_on.get()
            && (self.scopes.span_iterations.get() || is_irreducible())
            && self.module.body_mentions(&self.function.name, "noalias.scope.decl")
    }

    fn pointers(&self) -> &Provenance {
        self.provenance.get_or_init(|| self.module.provenance(&self.function.name))
    }

    /// What the value of the IR that a memory operand names may be based on.
    pub fn bases(&self, operand: &MemOperand) -> Option<Vec<Base>> {
        self.pointers().bases(operand.spelling.0.pointer.as_ref()?)
    }

    /// Whether the values of the IR that two memory operands name are known to be based on the same ones.
    pub fn have_same_roots(&self, first: &MemOperand, second: &MemOperand) -> bool {
        let [ours, theirs] = [first, second].map(|operand| operand.spelling.0.pointer.as_ref());
        let roots = |value: Option<&Name>| self.pointers().roots(value?);
        ours == theirs || roots(ours).is_some_and(|ours| Some(ours) == roots(theirs))
    }

    /// The function's `alloca`s, in order.
    pub fn allocas(&self) -> &[Name] {
        &self.pointers().allocas
    }

    /// Whether the value of a memory operand, such as `%ir.p`, is itself an `alloca`.
    pub fn is_alloca(&self, value: &str) -> bool {
        value.strip_prefix("%ir.").is_some_and(|name| self.allocas().iter().any(|alloca| alloca[1..] == *name))
    }

    /// The `alloca` that a memory operand is based on, if it can be based on nothing else.
    pub fn alloca(&self, operand: &MemOperand) -> Option<Name> {
        match &self.bases(operand)?[..] {
            [Base::Local { name, is_stack: true, .. }] => Some(name.clone()),
            _ => None,
        }
    }

    /// Whether a memory operand promises to lie outside the frame of the function.
    pub fn is_outside_frame(&self, operand: &MemOperand) -> bool {
        match self.within(operand) {
            Within::Constant => true,
            // A `byval` parameter that comes in registers is put there.
            // One that comes on the stack may be popped with it.
            Within::Value(Some(bases))
                if (self.has_own_fixed_objects() || self.pops_arguments()) && bases.contains(&Base::Parameter) =>
            {
                false
            }
            Within::Value(Some(bases)) => !bases.iter().any(may_be_stack),
            _ => false,
        }
    }

    fn has_own_fixed_objects(&self) -> bool {
        self.function.stack.iter().any(|object| object.fixed && !object.spill_slot && object.offset < 0)
    }

    /// Whether its own frame has an object that a pointer may reach.
    pub fn has_locals(&self) -> bool {
        self.has_own_fixed_objects() || self.function.stack.iter().any(|object| !object.spill_slot && !object.fixed)
    }

    /// Whether it promises to lie inside.
    pub fn is_inside_frame(&self, operand: &MemOperand) -> bool {
        match self.within(operand) {
            Within::Hidden(Some(id)) | Within::Stack(id) => !self.function.stack[id.0 as usize].fixed,
            Within::Value(Some(bases)) => bases.iter().all(|base| matches!(base, Base::Local { is_stack: true, .. })),
            _ => false,
        }
    }

    fn within(&self, operand: &MemOperand) -> Within {
        match (&operand.symbol, operand.spelling.0.pointer.as_deref()) {
            (&Some(Symbol::Stack(id)), _) => match &self.function.stack[id.0 as usize] {
                object if object.spill_slot || object.fixed && !is_aliased(object) => Within::Hidden(Some(id)),
                _ => Within::Stack(id),
            },
            (Some(Symbol::Global(name)), _) => Within::Value(Some(vec![Base::Global(name.clone())])),
            (None, Some("stack")) => Within::Hidden(None),
            (None, Some("constant-pool" | "got" | "jump-table")) => Within::Constant,
            (None, Some(value)) if value.starts_with(['%', '`']) => Within::Value(self.bases(operand)),
            _ => Within::Unknown,
        }
    }

    /// Whether llc may find in the LLVM IR that two memory operands are apart, by more than [`Self::keeps_apart`] reads:
    /// when an address gets out, what an index may be, or how large an object must be.
    pub fn may_keep_apart(&self, first: &MemOperand, second: &MemOperand) -> bool {
        // What lies far enough into an object is in no global that is smaller than that.
        let is_global =
            |it| matches!(self.within(it), Within::Value(Some(bases)) if matches!(bases[..], [Base::Global(_)]));
        let is_offset = |it: &MemOperand| {
            let roots = it.spelling.0.pointer.as_ref().and_then(|value| Some((value, self.pointers().roots(value)?)));
            roots.is_some_and(|(value, roots)| roots.iter().all(|root| value.strip_prefix("%ir.") != root.0.get(1..)))
        };
        if is_global(first) != is_global(second) && is_offset(if is_global(first) { second } else { first }) {
            return true;
        }
        let values = [first, second].map(|it| it.spelling.0.pointer.as_ref().filter(|it| it.starts_with("%ir.")));
        let ([Some(ours), Some(theirs)], pointers) = (values, self.pointers()) else { return false };
        let is_told_apart = |(our_name, ours): &(Name, Base), (their_name, theirs): &(Name, Base)| match (ours, theirs)
        {
            _ if our_name == their_name => pointers.bounds_numbers,
            (Base::Local { .. }, _) | (_, Base::Local { .. }) => true,
            _ => false,
        };
        ours != theirs
            && pointers
                .roots(ours)
                .zip(pointers.roots(theirs))
                .is_none_or(|(ours, theirs)| ours.iter().all(|a| theirs.iter().all(|b| is_told_apart(a, b))))
    }

    /// Whether two memory operands promise to have no byte in common.
    pub fn keeps_apart(&self, first: &MemOperand, second: &MemOperand) -> bool {
        if self.module.have_distinct_types(first, second) || self.lie_apart(first, second) {
            return true;
        }
        let are_apart = self.module.have_distinct_scopes(first, second);
        self.scopes.are_relied_on.update(|so_far| so_far || are_apart);
        are_apart
    }

    /// Whether what they name has no byte in common.
    fn lie_apart(&self, first: &MemOperand, second: &MemOperand) -> bool {
        let is_fixed = |id: StackId| self.function.stack[id.0 as usize].fixed;
        // An access does not lie in an object that is smaller than it.
        let is_too_small = |bases: &Option<Vec<Base>>, other: &MemOperand| {
            let fits = |base: &Base| {
                base.size(self.module).zip(other.ty).is_none_or(|(size, ty)| u64::from(ty.bits() / 8) <= size)
            };
            bases.as_ref().is_some_and(|bases| !bases.iter().any(fits))
        };
        match (self.within(first), self.within(second)) {
            (Within::Constant, _) | (_, Within::Constant) => true,
            (Within::Unknown, _) | (_, Within::Unknown) => false,
            (
                Within::Hidden(Some(ours)) | Within::Stack(ours),
                Within::Hidden(Some(theirs)) | Within::Stack(theirs),
            ) => ours != theirs && !(is_fixed(ours) && is_fixed(theirs)),
            (Within::Hidden(Some(_)), Within::Value(_)) | (Within::Value(_), Within::Hidden(Some(_))) => true,
            // llc describes the save areas of variadic functions as it does the arguments of calls.
            (Within::Hidden(None), Within::Hidden(Some(id))) | (Within::Hidden(Some(id)), Within::Hidden(None)) => {
                !is_fixed(id)
            }
            (Within::Stack(id), Within::Value(Some(bases))) | (Within::Value(Some(bases)), Within::Stack(id)) => {
                !is_fixed(id) && !bases.iter().any(may_be_stack)
            }
            (Within::Value(ours), Within::Value(theirs)) => {
                let are_apart = |(ours, theirs): (&Vec<Base>, &Vec<Base>)| {
                    ours.iter().all(|a| theirs.iter().all(|b| self.pointers().are_apart(self.module, a, b)))
                };
                is_too_small(&ours, second)
                    || is_too_small(&theirs, first)
                    || ours.as_ref().zip(theirs.as_ref()).is_some_and(are_apart)
            }
            _ => false,
        }
    }
}

fn may_be_stack(base: &Base) -> bool {
    matches!(base, Base::Local { is_stack: true, .. } | Base::Outside)
}

/// Whether values of the IR may point into a fixed object.
pub fn is_aliased(object: &StackObject) -> bool {
    !object.other_keys.0.iter().any(|(key, value)| key == "isAliased" && value == "false") || !object.immutable
}

impl<'a> Access<'a> {
    /// The object that it visibly lies within.
    pub fn object(self, objects: &Objects<'a>) -> Option<Rc<Object<'a>>> {
        let (object, offset) = objects.resolve(self.address)?;
        object.holds(offset, self.length.to_u64()?).then_some(object)
    }

    pub fn is_scoped(self) -> bool {
        self.operands().any(|operand| operand.alias_tags().has_scopes())
    }

    /// Whether the two are promised to be apart. Two reads promise nothing of the kind.
    pub fn excludes(self, other: Access<'a>, program: &Program, objects: &Objects<'a>) -> bool {
        let object = |access: Access<'a>| access.object(objects);
        let are_distinct = object(self).zip(object(other)).is_some_and(|(ours, theirs)| {
            ours.key != theirs.key && (ours.is_stack() || theirs.is_stack()) && !matches!(ours.key, ObjectKey::Label(_))
        });
        let are_described = self.operands().next().is_some() && other.operands().next().is_some();
        let is_apart = |ours| other.operands().all(|theirs| program.keeps_apart(ours, theirs));
        (self.writes || other.writes)
            && (are_distinct
                || self.is_invariant()
                || other.is_invariant()
                || are_described && self.operands().all(is_apart))
    }

    /// Whether it is promised to lie in spill slots. Those are there, and apart from all else, whether or not a run
    /// comes to this access.
    pub fn is_spill(self, program: &Program) -> bool {
        let is_slot = |operand: &MemOperand| matches!(operand.symbol, Some(Symbol::Stack(id)) if program.function.stack[id.0 as usize].spill_slot);
        self.operands().next().is_some() && self.operands().all(is_slot)
    }

    /// Whether it is promised to lie outside the frame of the function.
    pub fn is_outside_frame(self, program: &Program) -> bool {
        let passes_on_stack = program.largest_call_frame > 0
            || frame_number(program.function, "maxCallFrameSize")
                .is_some_and(|size| (1..u32::MAX.into()).contains(&size));
        program.function.stack.iter().all(|object| object.spill_slot) && !passes_on_stack
            || self.operands().next().is_some() && self.operands().all(|operand| program.is_outside_frame(operand))
    }
}
