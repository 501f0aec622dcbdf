//! Loads, stores and atomic operations, with the memory operands that say all that LLVM IR promises of them.

use mirtv_ir::code::{Operation, Value, ValueKind};
use mirtv_ir::{Layout, MemFlags, MemOperand, Operand, Ordering, Shape, Symbol, Type, VReg};
use mirtv_machine::passing::leaves;
use mirtv_machine::{Result, malformed, unsupported};

use crate::attributes::Promises;
use crate::builder::{Builder, read, scalar, type_of};
use crate::instructions::{exactly, stated_type};

/// LLVM's numbers for the orderings of a fence begin here.
const FIRST_FENCE: i64 = 4;
const FENCES: [Ordering; 4] = [Ordering::Acquire, Ordering::Release, Ordering::AcqRel, Ordering::SeqCst];

/// The metadata that a memory operand has as a flag.
const TARGET_FLAGS: [(&str, &str); 2] =
    [("amdgpu.noclobber", "\"amdgpu-noclobber\""), ("amdgpu.last.use", "\"amdgpu-last-use\"")];

/// A memory operand that names nothing.
pub fn bare(flags: MemFlags, ty: Type, alignment: u64) -> MemOperand {
    MemOperand { flags, ty: Some(ty), alignment, ..MemOperand::default() }
}

/// What is left of an alignment at an offset.
pub fn alignment_at(alignment: u64, offset: u64) -> u64 {
    1 << (alignment | offset).trailing_zeros().min(32)
}

impl Builder<'_> {
    /// The memory operand of an access of `bytes` bytes, if that is known, that `operation` makes through `pointer`.
    pub fn describe(&self, operation: &Operation, pointer: &Value, flags: MemFlags, bytes: Option<u64>) -> MemOperand {
        let address_space = pointer.ty.space().unwrap_or(0);
        let mut operand = MemOperand { flags, alignment: 1, address_space, ..MemOperand::default() };
        match &pointer.kind {
            ValueKind::Global(name) => operand.symbol = Some(Symbol::Global(name.clone())),
            ValueKind::Local(name) => operand.spelling.0.pointer = Some(format!("%ir.{name}").into()),
            _ => operand.spelling.0.pointer = Some(pointer.spelling.clone()),
        }
        for (kind, node) in &operation.metadata {
            if ["tbaa", "alias.scope", "noalias"].contains(&kind.as_str()) {
                self.module.tag(&mut operand, kind, node);
            }
        }
        let is_in_constant_space = self.target.model.isa.abi().constant_spaces().contains(&address_space);
        let is_constant =
            || (is_in_constant_space || self.pointers.is_constant(pointer)) && !self.hints.reads_plainly(&operand);
        let is_invariant = flags == MemFlags::LOAD && (operation.node("invariant.load").is_some() || is_constant());
        operand.flags.set(MemFlags::INVARIANT, is_invariant);
        operand
            .flags
            .set(MemFlags::DEREFERENCEABLE, bytes.is_some_and(|it| self.pointers.is_dereferenceable(pointer, it)));
        operand.flags.set(MemFlags::NON_TEMPORAL, operation.node("nontemporal").is_some());
        for (kind, flag) in TARGET_FLAGS {
            operand.spelling.0.target_flags.extend(operation.node(kind).map(|_| flag.into()));
        }
        operand
    }

    /// As [`Builder::describe`], for an instruction that states its alignment and its ordering.
    fn describe_access(
        &self,
        operation: &Operation,
        pointer: &Value,
        mut flags: MemFlags,
        ty: &mirtv_ir::Layout,
    ) -> MemOperand {
        flags.set(MemFlags::VOLATILE, operation.has_word("volatile"));
        let bytes = type_of(ty).map_or(ty.size, |ty| ty.bits().div_ceil(8).into());
        let natural = if operation.opcode == "load" || operation.opcode == "store" { ty.alignment } else { ty.size };
        MemOperand {
            alignment: operation.alignment.unwrap_or(natural),
            ordering: operation.orderings.first().copied(),
            failure_ordering: operation.orderings.get(1).copied(),
            sync_scope: operation.sync_scope.clone(),
            ..self.describe(operation, pointer, flags, Some(bytes))
        }
    }

    pub fn load(&mut self, result: VReg, address: VReg, operand: MemOperand) {
        self.odd_loads.extend((!self.ty(result).bits().is_multiple_of(8)).then_some(result));
        let operand = MemOperand { address_space: self.space_of(address), ..operand };
        self.emit("G_LOAD", &[result], [read(address)]).memory = vec![operand];
    }

    pub fn store(&mut self, value: VReg, address: VReg, operand: MemOperand) {
        let operand = MemOperand { address_space: self.space_of(address), ..operand };
        self.emit("G_STORE", &[], [read(value), read(address)]).memory = vec![operand];
    }

    pub fn access(&mut self, operation: &Operation) -> Result<Vec<VReg>> {
        let is_atomic = operation.has_word("atomic") || !["load", "store"].contains(&operation.opcode.as_str());
        if is_atomic == operation.orderings.is_empty() {
            return malformed("an atomic instruction needs an ordering, and no other may have one");
        } else if operation.has_word("weak") {
            self.doubt(Some("a weak compare-and-swap may fail for no reason"));
        }
        let by_routine = is_atomic && self.hints.calls_atomic_routine;
        self.doubt(by_routine.then_some("an atomic operation may be left to a routine of the runtime library"));
        let is_marked = is_atomic || operation.has_word("volatile");
        if is_marked
            && operation.operands.last().is_some_and(|pointer| self.pointers.is_in_alloca(pointer))
            && self.hints.has_bare_stack_access()
        {
            self.doubt(Some("FastISel does not say that an access to an `alloca` is volatile or atomic"));
        }
        match operation.opcode.as_str() {
            "load" => {
                let ([pointer], ty) = (exactly(&operation.operands)?, stated_type(operation)?);
                let (results, whole) =
                    (self.registers_for(ty)?, self.describe_access(operation, pointer, MemFlags::LOAD, ty));
                let base = self.operand(pointer)?;
                for (&result, (address, operand)) in results.iter().zip(self.parts(base, ty, &whole)?) {
                    self.load(result, address, operand);
                }
                let promises = self.with_metadata(Promises::default(), operation)?;
                Ok(self.promised(results, &promises))
            }
            "store" => {
                let [value, pointer] = exactly(&operation.operands)?;
                let whole = self.describe_access(operation, pointer, MemFlags::STORE, &value.ty);
                let is_relaxed = whole.ordering.is_some_and(|ordering| !FENCES.contains(&ordering));
                let is_unstated = is_relaxed && self.hints.stores_plainly(&whole);
                self.doubt(is_unstated.then_some("FastISel does not say that a relaxed store is atomic"));
                let stored: u64 = leaves(&value.ty)?.iter().map(|leaf| stored_bytes(&leaf.1)).sum();
                let is_aggregate = matches!(value.ty.shape, Shape::Array(..) | Shape::Struct(_));
                self.doubt(
                    (is_aggregate && stored < value.ty.size)
                        .then_some("a store may write the padding of its aggregate"),
                );
                let base = self.operand(pointer)?;
                for (source, (address, operand)) in
                    self.value(value)?.into_iter().zip(self.parts(base, &value.ty, &whole)?)
                {
                    self.store(source, address, operand);
                }
                Ok(Vec::new())
            }
            "fence" => self.fence(operation).map(|()| Vec::new()),
            _ => self.update(operation),
        }
    }

    /// The address and the memory operand of each scalar or vector in a value.
    pub fn parts(
        &mut self,
        base: VReg,
        ty: &mirtv_ir::code::Ty,
        whole: &MemOperand,
    ) -> Result<Vec<(VReg, MemOperand)>> {
        let leaves = leaves(ty)?;
        if leaves.len() > 1 && whole.flags.contains(MemFlags::VOLATILE) {
            self.doubt(Some("the members of a volatile aggregate may be accessed in any order"));
        }
        let part = |(offset, leaf): (u64, mirtv_ir::code::Ty)| {
            let (ty, alignment) = (Some(type_of(&leaf)?), alignment_at(whole.alignment, offset));
            Ok((
                self.advance(base, offset.into()),
                MemOperand { ty, alignment, offset: offset as i64, ..whole.clone() },
            ))
        };
        leaves.into_iter().map(part).collect()
    }

    fn update(&mut self, operation: &Operation) -> Result<Vec<VReg>> {
        let [pointer, value, ..] = &operation.operands[..] else {
            return malformed("an atomic update lacks an operand");
        };
        let mut results = vec![self.register_for(&value.ty)?];
        let opcode = match (operation.opcode.as_str(), operation.words.first()) {
            ("atomicrmw", Some(word)) => format!("G_ATOMICRMW_{}", word.to_ascii_uppercase()),
            _ => {
                results.push(self.register(scalar(1)));
                "G_ATOMIC_CMPXCHG_WITH_SUCCESS".into()
            }
        };
        if self.target.model.table.get(&opcode).is_none() {
            return unsupported("this operation of `atomicrmw`");
        }
        let whole = self.describe_access(operation, pointer, MemFlags::LOAD | MemFlags::STORE, &value.ty);
        let (operand, operands) =
            (MemOperand { ty: Some(self.ty(results[0])), ..whole }, self.operands(&operation.operands)?);
        self.emit(&opcode, &results, operands).memory = vec![operand];
        Ok(results)
    }

    fn fence(&mut self, operation: &Operation) -> Result<()> {
        let Some(place) = FENCES.iter().position(|ordering| operation.orderings == [*ordering]) else {
            return malformed("a fence has no such ordering");
        };
        let scope = match operation.sync_scope.as_deref() {
            None => 1,
            Some("singlethread") => mirtv_generic::atomics::SINGLE_THREAD,
            Some(name) if let Some(number) = self.scope_number(name) => number,
            Some(_) => return unsupported("a fence in a target's own scope"),
        };
        self.emit("G_FENCE", &[], [FIRST_FENCE + place as i64, scope].map(Operand::Imm));
        Ok(())
    }
}

/// The size of a scalar or a vector, without what only pads it to its alignment.
fn stored_bytes(leaf: &Layout) -> u64 {
    let (lanes, element) = leaf.lanes();
    element.bits().map_or(leaf.size, |bits| (u64::from(bits) * u64::from(lanes)).div_ceil(8))
}
