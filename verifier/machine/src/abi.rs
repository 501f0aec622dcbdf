//! What a platform and a calling convention ask of a function.

use crate::passing::{Arrangement, Constraint};
use mirtv_ir::code::{Definition, Signature};
use std::cell::OnceCell;
use std::collections::BTreeMap;

use mirtv_ir::{Function, Name, Returned};

use crate::{Program, Unit};

/// How a function or a runtime routine takes or gives one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passed {
    Int(u32),
    Float(u32),
}

/// A target's answers come from its ABI documents, and never from what llc does.
pub trait Abi: Send + Sync {
    /// What the usual convention keeps, and so the runtime library.
    fn callee_saved(&self) -> Vec<Name>;

    /// What a caller expects to find unchanged, the stack pointer and the return address among it. `None` if the
    /// convention is not known.
    fn kept_by(&self, program: &Program, convention: &str) -> Option<Vec<Name>>;

    /// Where the values of a function or a call of LLVM IR go.
    fn arrange(&self, _program: &Program, _signature: &Signature) -> crate::Result<Arrangement> {
        crate::unsupported("the step from LLVM IR on this target")
    }

    /// As [`Abi::arrange`], for the function itself.
    fn arrange_entry(&self, program: &Program, definition: &Definition) -> crate::Result<Arrangement> {
        self.arrange(program, &definition.signature)
    }

    /// As [`Abi::arrange`], for a call. `has` says whether it or its callee has a function attribute.
    fn arrange_call(
        &self,
        program: &Program,
        signature: &Signature,
        _has: &dyn Fn(&str) -> bool,
    ) -> crate::Result<Arrangement> {
        self.arrange(program, signature)
    }

    /// The `machineFunctionInfo` that a function of LLVM IR implies, with the `output`'s word on what is the
    /// compiler's choice.
    fn header(&self, _program: &Program, _output: &Function) -> crate::Result<BTreeMap<Name, Name>> {
        Ok(BTreeMap::new())
    }

    /// The address spaces that nothing writes while the program runs.
    fn constant_spaces(&self) -> &'static [u32] {
        &[]
    }

    /// The opcode that gives the address at which a callee's arguments begin, if that is not the stack pointer itself.
    /// Such a stack grows upwards, so a call needs no room.
    fn outgoing_arguments(&self) -> Option<&'static str> {
        None
    }

    /// What a target's own constraint of inline assembly asks for, given the width of the value.
    fn constraint(&self, _program: &Program, _code: &str, _bits: u32) -> Option<Constraint> {
        None
    }

    /// The register that `cc` names in inline assembly.
    fn flags_register(&self) -> Option<&'static str> {
        None
    }

    /// What any prologue or epilogue may overwrite without looking whether it is live.
    fn frame_scratch(&self, _program: &Program) -> &'static [&'static str] {
        &[]
    }

    /// What the stack pointer is a multiple of at a call.
    fn stack_alignment(&self, program: &Program) -> u64;

    /// The most room for a call's arguments that a prologue makes once for all calls.
    fn largest_reserved_call_frame(&self, _program: &Program) -> u64 {
        u64::MAX
    }

    /// Whether an access through the stack pointer faults unless that is so aligned.
    fn checks_stack_alignment(&self) -> bool {
        false
    }

    /// The registers that a linker's veneer may change on the way to a callee.
    fn veneer_registers(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether unwind tables are made from the instructions that are marked `frame-setup`, and not from directives.
    fn unwinds_by_marks(&self, _program: &Program) -> bool {
        false
    }

    /// How many bytes below the stack pointer nothing else writes.
    fn red_zone(&self, _program: &Program) -> u64 {
        0
    }

    /// The registers that belong to the platform or to the whole program. Every call and return sees them.
    fn reserved(&self, _program: &Program) -> Vec<Name> {
        Vec::new()
    }

    /// How the names of the features begin that say where the thread pointer is.
    fn thread_pointer_features(&self) -> Option<&'static str> {
        None
    }

    /// The registers in which a runtime routine may return.
    fn result_registers(&self) -> &'static [&'static str] {
        &[]
    }

    /// The registers in which a landing pad gets the exception and its type.
    fn exception_registers(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether the routine of this name has its usual signature here. If not, it is called as any function is.
    fn has_routine(&self, _program: &Program, _routine: &str) -> bool {
        true
    }

    /// The registers that carry each of a routine's arguments, or each of its results, the low part first.
    fn routine_registers(&self, _program: &Program, _routine: &str, _values: &[Passed]) -> Option<Vec<Vec<Name>>> {
        None
    }
}

/// The answers for one function.
#[derive(Default)]
pub struct Convention {
    /// `None` as for [`Abi::kept_by`].
    pub kept: Option<Vec<Name>>,
    pub reserved: Vec<Name>,
    /// The units that bring the first parameters, each with whether it brings a pointer.
    pub parameters: OnceCell<Vec<(Unit, bool)>>,
}

impl Convention {
    pub fn of(program: &Program) -> Convention {
        let abi = program.model.isa.abi();
        let is_known = |name: &Name| program.model.register(name).is_some();
        let reserved = abi.reserved(program).into_iter().filter(is_known).collect();
        // A scalable vector in the signature chooses another convention than the one that is named.
        let is_scalable = program.module.globals.get(&program.function.name).is_some_and(|own| own.is_scalable);
        let is_usual = !is_scalable && program.attribute("interrupt").is_none();
        let kept = abi.kept_by(program, program.calling_convention()).filter(|_| is_usual);
        Convention {
            kept: kept.map(|kept| kept.into_iter().filter(is_known).collect()),
            reserved,
            parameters: OnceCell::new(),
        }
    }
}

impl Program<'_> {
    /// The name of the function's calling convention.
    pub fn calling_convention(&self) -> &str {
        let function = self.module.globals.get(&self.function.name);
        function.and_then(|function| function.calling_convention.as_deref()).unwrap_or("ccc")
    }

    /// Whether an indirect branch must come to a landing pad.
    pub fn enforces_branch_targets(&self) -> bool {
        self.attribute("branch-target-enforcement").is_some_and(|value| value != "false")
    }

    /// Whether the convention has the function take its arguments off the stack.
    pub fn pops_arguments(&self) -> bool {
        ["tailcc", "swifttailcc"].contains(&self.calling_convention())
    }

    /// How the convention passes a value of this type, if it is a simple one.
    pub(crate) fn passed(&self, ty: Returned) -> Option<Passed> {
        match ty {
            Returned::Pointer => Some(Passed::Int(self.model.isa.pointer_bits())),
            Returned::Int(bits) => Some(Passed::Int(bits)),
            Returned::Float(bits) => Some(Passed::Float(bits)),
            Returned::Nothing | Returned::Other => None,
        }
    }

    /// Whether a unit brings a pointer to the function, if its signature says what it brings.
    pub fn takes_pointer_in(&self, unit: Unit) -> Option<bool> {
        let find = || {
            let parameters = self.module.signature(&self.function.name).map(|it| it.parameters).unwrap_or_default();
            let types: Vec<_> = parameters.iter().map(|parameter| Returned::of(&parameter.ty)).collect();
            let passed: Vec<_> = types.iter().map_while(|&ty| self.passed(ty)).collect();
            let places = (0..=passed.len())
                .rev()
                .find_map(|count| self.model.isa.abi().routine_registers(self, "", &passed[..count]));
            let first = |names: &Vec<Name>| self.model.register(names.first()?)?.units().next();
            places
                .iter()
                .flatten()
                .zip(types)
                .filter_map(|(names, ty)| Some((first(names)?, ty == Returned::Pointer)))
                .collect()
        };
        self.convention.parameters.get_or_init(find).iter().find(|found| found.0 == unit).map(|found| found.1)
    }

    pub fn kept_for_caller(&self) -> &[Name] {
        self.convention.kept.as_deref().unwrap_or_default()
    }

    /// What follows `prefix` in each feature that is asked for and not later turned off.
    pub fn features_after<'p>(&'p self, prefix: &'p str) -> impl Iterator<Item = &'p str> {
        let asked = self.features.split(',').filter_map(|feature| feature.strip_prefix('+'));
        asked.filter(|name| self.feature(name) == Some(true)).filter_map(move |name| name.strip_prefix(prefix))
    }

    /// What the function's attributes and the command line last say of a feature.
    pub fn feature(&self, name: &str) -> Option<bool> {
        last_said(&self.features, name)
    }
}

/// Whether a list such as `+a,-b` last turns a feature on or off.
pub fn last_said(features: &str, name: &str) -> Option<bool> {
    let is_whole = |&(at, _): &(usize, &str)| {
        let (before, after) = (features[..at].trim_end_matches(['+', '-']), &features[at + name.len()..]);
        (before.is_empty() || before.ends_with(',')) && (after.is_empty() || after.starts_with(','))
    };
    features.match_indices(name).filter(is_whole).last().map(|(at, _)| !features[..at].ends_with('-'))
}
