//! Calls of functions, tail calls among them.

use mirtv_ir::code::{BasicBlock, Call, Operation, Parameter, Signature, Value, ValueKind};
use mirtv_ir::{
    GlobalKind, MemFlags, MemOperand, Name, Operand, RegFlags, Scalar, Shape, StackObject, Symbol, Type, VReg,
};
use mirtv_machine::outlining::LINK_REGISTER;
use mirtv_machine::passing::{Arrangement, Carrier, Piece, Place, leaves};
use mirtv_machine::translation::{CALL, TAIL_CALL};
use mirtv_machine::{Result, malformed, unsupported};

use crate::attributes::{Promises, check_signature};
use crate::builder::{Builder, physical, read, scalar, symbol};
use crate::carriers::{Area, registers_of};
use crate::intrinsics::stem;
use crate::memory::alignment_at;
use crate::opcodes::{PIECE, UNREACHABLE};
use crate::values::is_unspecified;

/// The attributes under which a callee may get poison for the caller's value.
const MAKE_POISON: [&str; 4] = ["range", "nofpclass", "align", "nonnull"];

/// The attributes of a call that ask for code which is not modelled.
const UNMODELLED: [&str; 5] = ["strictfp", "cmse_*", "aarch64_pstate_*", "aarch64_in*", "no_callee_saved_registers"];
/// The intrinsics that may stand between a tail call and the return.
const IDLE: &str = "lifetime.end dbg.value dbg.declare dbg.label dbg.assign assume experimental.noalias.scope.decl \
    fake.use";

/// A call, with what its convention makes of it.
struct Site<'s> {
    operation: &'s Operation,
    signature: Signature,
    arrangement: Arrangement,
    kept: Vec<Name>,
}

fn parts(operation: &Operation) -> Result<(&Call, &Value, &[Value])> {
    match (&operation.call, operation.operands.split_last()) {
        (Some(call), Some((callee, arguments))) => Ok((call, callee, arguments)),
        _ => malformed("a call has no callee"),
    }
}

impl Builder<'_> {
    /// Whether the call or its callee has a function attribute.
    pub fn has_attribute(&self, operation: &Operation, name: &str) -> bool {
        operation.call.as_ref().is_some_and(|call| call.attributes.contains_key(name))
            || operation
                .callee()
                .and_then(|it| self.module.globals.get(it))
                .is_some_and(|it| it.attributes.contains_key(name))
    }

    /// The call's own, with the attributes of its callee's if the types are the same.
    pub fn signature(&self, operation: &Operation) -> Result<Signature> {
        let mut signature = parts(operation)?.0.signature.clone();
        let named = signature.named.unwrap_or(signature.parameters.len());
        let is_alike = |other: &Signature| {
            let own = signature.parameters.iter().take(named).map(|it| &it.ty);
            other.result.ty == signature.result.ty
                && own.eq(other.parameters.iter().map(|it| &it.ty).filter(|it| !it.is_void()))
        };
        let is_function =
            |name: &&Name| self.module.globals.get(*name).is_some_and(|it| it.kind == GlobalKind::Function);
        let declared = operation.callee().filter(is_function).map(|name| (name, self.module.signature(name)));
        if declared.as_ref().is_some_and(|(name, read)| read.is_none() && !name.starts_with("llvm.")) {
            return unsupported("a call of a function whose declaration cannot be read");
        }
        if let Some(declared) = declared.and_then(|found| found.1).filter(is_alike) {
            let theirs = declared.parameters.into_iter().filter(|it| !it.ty.is_void());
            for (own, theirs) in [&mut signature.result]
                .into_iter()
                .chain(&mut signature.parameters)
                .zip([declared.result].into_iter().chain(theirs))
            {
                let is_new = |name: &str| !own.has(name) && !mirtv_ir::code::is_convention(name);
                let added: Vec<_> = theirs.attributes.into_iter().filter(|found| is_new(&found.name)).collect();
                own.attributes.extend(added);
            }
        }
        check_signature(&signature, self.has_lanes()).map(|()| signature)
    }

    fn site<'s>(&mut self, operation: &'s Operation) -> Result<Site<'s>> {
        let (call, abi) = (parts(operation)?.0, self.target.model.isa.abi());
        let declared = operation.callee().and_then(|name| self.module.globals.get(name));
        let mut attributes = call.attributes.keys().chain(declared.into_iter().flat_map(|it| it.attributes.keys()));
        let is_unmodelled = |name: &&Name| UNMODELLED.iter().any(|it| mirtv_ir::fits(it, name));
        let returns_twice =
            |name: &Name| self.module.globals.get(name).is_some_and(|it| it.attributes.contains_key("returns_twice"));
        if let Some(name) = attributes.find(is_unmodelled).or(call.bundles.first()) {
            return unsupported(format!("a call with {}", name.escape_debug()));
        } else if operation.callee().is_none() && self.definition.globals.iter().any(returns_twice) {
            // LLVM's reader folds a cast of such a function away.
            return unsupported("an indirect call in a function that names one which returns twice");
        } else if self.has_attribute(operation, "returns_twice") {
            self.function.other_keys.0 = "exposesReturnsTwice: true\n".into();
        }
        let signature = self.signature(operation)?;
        let arrangement = abi.arrange_call(self.target, &signature, &|name| self.has_attribute(operation, name))?;
        let Some(kept) = abi.kept_by(self.target, signature.convention()) else {
            return unsupported("this calling convention");
        };
        self.doubt(arrangement.doubt);
        let may_pop = signature.convention() == "fastcc" && self.hints.pops_arguments;
        self.doubt(may_pop.then_some("with `-tailcallopt`, a `fastcc` function pops its arguments"));
        Ok(Site { operation, signature, arrangement, kept })
    }

    fn callee(&mut self, callee: &Value) -> Result<Operand> {
        let is_null = callee.integer() == Some(0) && self.target.attribute("null_pointer_is_valid").is_none();
        if self.has_lanes() && (is_null || matches!(callee.kind, ValueKind::Undef)) {
            self.emit(UNREACHABLE, &[], []);
        }
        match &callee.kind {
            ValueKind::Global(name) => Ok(symbol(Symbol::Global(name.clone()))),
            _ => self.operand(callee).map(read),
        }
    }

    /// A `call` or an `invoke`. Gives the registers of its result.
    pub fn call(&mut self, operation: &Operation) -> Result<Vec<VReg>> {
        let ((call, callee, arguments), unwinds) = (parts(operation)?, operation.opcode == "invoke");
        let results = match &callee.kind {
            ValueKind::Assembly { .. } if unwinds => return unsupported("inline assembly that unwinds"),
            ValueKind::Assembly { .. } => return self.assembly(operation, callee, arguments),
            ValueKind::Global(name) if name.starts_with("llvm.") && unwinds => {
                return unsupported("an `invoke` of an intrinsic");
            }
            ValueKind::Global(name) if name.starts_with("llvm.") => self.intrinsic(operation, name, arguments)?,
            ValueKind::Global(name) if !unwinds && let Some(results) = self.library(operation, name, arguments)? => {
                results
            }
            _ if operation.has_word("musttail") => {
                return unsupported("a `musttail` call that is not made as a tail call");
            }
            _ => return self.ordinary_call(operation, callee, arguments),
        };
        // A GPU's inputs are intrinsics, whose declarations say what is known of them.
        let result = if self.has_lanes() { self.signature(operation)? } else { call.signature.clone() }.result;
        let promises = self.with_metadata(Promises::of(&result)?, operation)?;
        let results = self.promised(results, &promises);
        if let Some(name) = operation.result.as_ref().filter(|_| self.has_lanes()) {
            self.note_dereferenceable(&result, name, &results);
        }
        Ok(results)
    }

    fn ordinary_call(&mut self, operation: &Operation, callee: &Value, arguments: &[Value]) -> Result<Vec<VReg>> {
        let (mut site, callee) = (self.site(operation)?, self.callee(callee)?);
        let (room, is_popped) = (site.arrangement.stack_bytes as i64, site.arrangement.is_popped);
        let mut results: Vec<_> = registers_of(&site.arrangement.result).cloned().collect();
        // A callee that returns its first argument in the same register has kept that.
        let first = site.signature.parameters.first().zip(site.arrangement.parameters.first());
        let is_returned = |(parameter, carriers): (&Parameter, &Vec<Carrier>)| {
            let filled = |carriers: &[Carrier]| carriers.first()?.extension.filter(|it| it.bits == self.pointer_bits());
            let is_extended = filled(carriers).is_some() && filled(carriers) == filled(&site.arrangement.result);
            let is_whole = (parameter.ty.bits() >= Some(self.pointer_bits()) || is_extended)
                && parameter.ty == site.signature.result.ty
                && !parameter.has("byval");
            site.gives_back(parameter) && is_whole && !results.is_empty() && registers_of(carriers).eq(&results)
        };
        let is_kept = first.is_some_and(is_returned) && self.hints.keeps_first_argument(operation.callee());
        let is_inexact = first.is_some_and(|(parameter, _)| parameter.has("returned") && !site.gives_back(parameter));
        self.doubt(is_inexact.then_some("llc counts on a `returned` argument even where that may be poison"));
        // Of a value in several registers only the first is kept. GlobalISel takes the argument itself for the result.
        let is_forwarded = is_kept && results.len() > 1 && self.hints.is_generic;
        if is_kept {
            site.kept.push(results.remove(0));
        }
        let label = |builder: &mut Self| (operation.opcode == "invoke").then(|| _ = builder.emit("EH_LABEL", &[], []));
        let values = self.arguments(&site, arguments)?;
        let forwarded = values.first().filter(|_| is_forwarded).map(|first| first.1.clone());
        label(self);
        let grows_upwards = self.target.model.isa.abi().outgoing_arguments().is_some();
        match grows_upwards {
            true => self.emit("ADJCALLSTACKUP", &[], [0, 0].map(Operand::Imm)),
            false => self.emit("ADJCALLSTACKDOWN", &[], [room, 0].map(Operand::Imm)),
        };
        let mut uses = self.pass(&site, values, Area::Outgoing)?;
        let (ty, mut temporary) = (&site.signature.result.ty, None);
        if let Some(name) = &site.arrangement.result_address {
            let alignment = self.module.data_layout.preferred_alignment(ty);
            let object = self.add_object(StackObject { size: ty.size, alignment, ..StackObject::default() });
            let address = self.address_of(object);
            uses.extend(self.deliver(vec![(name.clone(), address)]));
            temporary = Some((
                address,
                MemOperand {
                    flags: MemFlags::LOAD,
                    alignment,
                    symbol: Some(Symbol::Stack(object)),
                    ..MemOperand::default()
                },
            ));
        }
        self.emit_call(callee, &site.kept, uses, &results);
        let popped = if is_popped && room > 0 { room } else { self.target.model.isa.nothing_popped() };
        match grows_upwards {
            true => self.emit("ADJCALLSTACKDOWN", &[], [0, room].map(Operand::Imm)),
            false => self.emit("ADJCALLSTACKUP", &[], [room, popped].map(Operand::Imm)),
        };
        label(self);
        let promises = self.with_metadata(Promises::of(&site.signature.result)?, operation)?;
        let results = forwarded.map_or_else(|| self.receive(ty, &site.arrangement.result), Ok)?;
        if let Some((address, whole)) = temporary {
            for (&result, (address, operand)) in results.iter().zip(self.parts(address, ty, &whole)?) {
                self.load(result, address, operand);
            }
        }
        Ok(self.promised(results, &promises))
    }

    fn emit_call(&mut self, callee: Operand, kept: &[Name], uses: Vec<Operand>, results: &[Name]) {
        let written = results.iter().map(Name::as_str).chain((!self.has_lanes()).then_some(LINK_REGISTER));
        let written = written.map(|name| physical(name, RegFlags::DEF | RegFlags::IMPLICIT));
        let fixed = [callee, Operand::CustomRegMask(kept.to_vec())].into_iter().chain(self.stack_pointer_use());
        self.emit(CALL, &[], fixed.chain(uses).chain(written));
    }

    /// A wave's calls do not name its stack pointer, which the selector never writes.
    fn stack_pointer_use(&self) -> Option<Operand> {
        (!self.has_lanes()).then(|| physical(self.stack_pointer(), RegFlags::IMPLICIT))
    }

    /// Calls a routine of the C library that takes and gives nothing.
    pub fn call_plainly(&mut self, name: &str) -> Result<()> {
        let Some(kept) = self.target.model.isa.abi().kept_by(self.target, "ccc") else { return unsupported(name) };
        self.emit_call(symbol(Symbol::External(name.into())), &kept, Vec::new(), &[]);
        Ok(())
    }

    /// The registers of each argument. One that may be anything need not be passed at all.
    fn arguments<'v>(&mut self, site: &Site, arguments: &'v [Value]) -> Result<Vec<(&'v Value, Vec<VReg>)>> {
        let argument = |(value, parameter): (&'v Value, &Parameter)| {
            let registers = self.value(value)?;
            Ok((value, self.promised(registers, &Promises::of(parameter)?)))
        };
        arguments.iter().zip(&site.signature.parameters).map(argument).collect()
    }

    /// Puts the arguments in their places, and gives an implicit use of each register.
    fn pass(&mut self, site: &Site, values: Vec<(&Value, Vec<VReg>)>, area: Area) -> Result<Vec<Operand>> {
        let mut sent = self.implicit_arguments(&site.arrangement.implicit)?;
        for (((value, registers), parameter), carriers) in
            values.into_iter().zip(&site.signature.parameters).zip(&site.arrangement.parameters)
        {
            if parameter.has("byval") {
                self.pass_copy(site.operation, (value, registers[0]), parameter, &carriers[0], &mut sent)?;
                continue;
            }
            for (register, carrier) in registers.into_iter().zip(carriers) {
                self.send(register, carrier, area, &mut sent)?;
                sent.retain(|(name, _)| {
                    !is_unspecified(value, carriers) || registers_of(carriers).all(|own| own != name)
                });
            }
        }
        Ok(self.deliver(sent))
    }

    /// Passes the bytes that a `byval` argument points to.
    fn pass_copy(
        &mut self,
        call: &Operation,
        (pointer, base): (&Value, VReg),
        parameter: &Parameter,
        carrier: &Carrier,
        sent: &mut Vec<(Name, VReg)>,
    ) -> Result<()> {
        let (alignment, mut offset) = (parameter.number("align").unwrap_or(1), 0u64);
        self.doubt((!parameter.has("align")).then_some("a `byval` leaves its alignment to the target"));
        let whole = self.describe(call, pointer, MemFlags::LOAD, Some((carrier.stride / 8).into()));
        for Piece { bits, place } in &carrier.pieces {
            let source =
                MemOperand { alignment: alignment_at(alignment, offset), offset: offset as i64, ..whole.clone() };
            let from = self.advance(base, offset.into());
            match place {
                Place::Register(name) => {
                    let word = sent.push_mut((name.clone(), self.register(scalar(*bits)))).1;
                    // Each byte of a copy is poison or not by itself.
                    let ty = Type::Vector { lanes: bits / 8, element: Scalar::Bits(8) };
                    let bytes = self.register(ty);
                    self.load(bytes, from, MemOperand { ty: Some(ty), ..source });
                    let numbers = [8, 0, *bits].map(|it| Operand::Imm(it.into()));
                    self.emit(PIECE, &[word], [read(bytes)].into_iter().chain(numbers));
                }
                Place::Stack { offset, .. } => {
                    let (to, destination) = self.slot(Area::Outgoing, *offset as i64, 8, MemFlags::STORE)?;
                    let length = self.constant(scalar(self.ty(to).bits()), (bits / 8).into());
                    self.emit("G_MEMCPY_INLINE", &[], [to, from, length].map(read)).memory = vec![destination, source];
                }
            }
            offset += u64::from(bits / 8);
        }
        Ok(())
    }

    /// Ends the block with `operation` as a tail call, if the output seems to and it may. `rest` follows it.
    pub fn tail_call(&mut self, block: &BasicBlock, operation: &Operation, rest: &[Operation]) -> Result<bool> {
        let is_allowed = operation.has_word("tail") && self.target.attribute("disable-tail-calls") != Some("true");
        let is_marked = operation.opcode == "call" && (is_allowed || operation.has_word("musttail"));
        let is_ordinary = || {
            operation.callee().is_none_or(|name| !name.starts_with("llvm."))
                && !matches!(operation.operands.last().map(|it| &it.kind), Some(ValueKind::Assembly { .. }))
        };
        let own_block = &self.function.blocks[self.labels[&block.label].0 as usize];
        let is_made = is_marked && self.hints.has_tail_call(own_block, operation.callee());
        let is_promised =
            self.target.pops_arguments() && parts(operation).is_ok_and(|it| it.0.signature.convention() == "tailcc");
        if !is_marked
            || !is_ordinary()
            || !is_made && !is_promised
            || rest.iter().any(|later| {
                later.call.is_some() && !(is_idle(later) && later.callee().is_some_and(|name| self.is_intrinsic(name)))
            })
        {
            return Ok(false);
        } else if !is_made {
            let site = self.site(operation)?;
            return match self.returns_result(&site, parts(operation)?.2, rest) {
                true => unsupported("a `tailcc` call that is not made as a tail call"),
                false => Ok(false),
            };
        }
        let (site, (_, callee, arguments), own) =
            (self.site(operation)?, parts(operation)?, self.entry.arrangement.clone());
        if !self.returns_result(&site, arguments, rest) {
            self.doubt(Some("what follows a tail call may have no effect"));
            return Ok(false);
        }
        let keeps_enough = self.target.kept_for_caller().iter().all(|name| site.kept.contains(name));
        let fits = if own.is_popped {
            site.arrangement.is_popped
        } else {
            !site.arrangement.is_popped && site.arrangement.stack_bytes <= own.stack_bytes
        };
        let is_frameless = own.stack_bytes == 0 && site.arrangement.stack_bytes == 0;
        let overwritten = self.definition.signature.parameters.iter().filter(|_| site.arrangement.stack_bytes > 0);
        if site.signature.parameters.iter().chain(overwritten).any(|it| it.has("byval")) {
            return unsupported("a tail call where there are `byval` arguments");
        } else if self.has_lanes() && own.exit != site.arrangement.exit {
            return unsupported("a tail call of a function that leaves in another way");
        } else if own.result_address.is_some() || site.arrangement.result_address.is_some() {
            return unsupported("a tail call where a result does not fit in registers");
        } else if !keeps_enough || !(fits || is_frameless) {
            self.doubt((!keeps_enough).then_some("a tail call may keep more registers than its convention says"));
            return Ok(false);
        }
        let (callee, values) = (self.callee(callee)?, self.arguments(&site, arguments)?);
        self.check_guard()?;
        // A callee that pops its arguments must leave the stack pointer where this function would have.
        let distance = if own.is_popped { own.stack_bytes as i64 - site.arrangement.stack_bytes as i64 } else { 0 };
        let uses = self.pass(&site, values, Area::Incoming(distance))?;
        let fixed = [callee, Operand::Imm(distance), Operand::CustomRegMask(site.kept)];
        self.emit(TAIL_CALL, &[], fixed.into_iter().chain(self.stack_pointer_use()).chain(uses));
        // Nothing runs after it, but what was left out may be the only definition of a name.
        for name in [operation].into_iter().chain(rest).filter_map(|it| it.result.as_ref()) {
            self.values.entry(name.clone()).and_modify(|named| named.wanted_on = None);
        }
        Ok(true)
    }

    /// Whether what follows a call has no effect, and returns what the callee leaves in the function's own registers.
    fn returns_result(&self, site: &Site, arguments: &[Value], rest: &[Operation]) -> bool {
        let Some((last, between)) = rest.split_last().filter(|(last, _)| last.opcode == "ret") else { return false };
        let has_effect = |it: &Operation| {
            ["store", "atomicrmw", "cmpxchg", "fence", "va_arg"].contains(&it.opcode.as_str())
                || !it.words.is_empty() && it.call.is_none()
        };
        let Some(mut value) =
            last.operands.first().filter(|value| !is_unspecified(value, &self.entry.arrangement.result))
        else {
            return !between.iter().any(has_effect);
        };
        let local = |value: &Value| if let ValueKind::Local(name) = &value.kind { Some(name.clone()) } else { None };
        // These keep the low bits where they are.
        let is_cast = |it: &&Operation| {
            ["bitcast", "trunc", "ptrtoint", "inttoptr"].contains(&it.opcode.as_str())
                && it
                    .ty
                    .as_ref()
                    .and_then(|ty| ty.bits())
                    .zip(it.operands[0].ty.bits())
                    .is_some_and(|(new, old)| new <= old)
        };
        for cast in between.iter().rev().filter(is_cast) {
            value = if cast.result == local(value) { &cast.operands[0] } else { value };
        }
        let mut returned = arguments.iter().zip(&site.signature.parameters).filter(|found| site.gives_back(found.1));
        let is_result = local(value).is_some_and(|name| {
            site.operation.result.as_ref() == Some(&name)
                || returned.any(|found| local(found.0).as_ref() == Some(&name))
        });
        let (own, same_type) =
            (&self.entry.arrangement.result, self.definition.signature.result.ty == site.signature.result.ty);
        let unit = |piece: &Piece| match &piece.place {
            Place::Register(name) => {
                self.target.model.register(name).map(|it| it.parts.iter().map(|part| (part.unit, part.low)).next())
            }
            Place::Stack { .. } => None,
        };
        // Lanes may be padded, so that a register holds vectors of two types differently.
        let has_lanes = [&self.definition.signature, &site.signature].iter().any(|signature| {
            leaves(&signature.result.ty).is_ok_and(|all| all.iter().any(|it| matches!(it.1.shape, Shape::Vector(..))))
        });
        let agrees = |(ours, theirs): (&Carrier, &Carrier)| {
            (same_type || !has_lanes)
                && (ours.extension.is_none() || same_type && ours.extension == theirs.extension)
                && ours.pieces.len() <= theirs.pieces.len()
                && ours.pieces.iter().zip(&theirs.pieces).all(|(a, b)| unit(a) == unit(b) && a.bits <= b.bits)
        };
        (is_result || matches!(value.kind, ValueKind::Undef | ValueKind::Poison))
            && !between.iter().any(has_effect)
            && own.len() == site.arrangement.result.len()
            && own.iter().zip(&site.arrangement.result).all(agrees)
    }
}

fn is_idle(call: &Operation) -> bool {
    call.callee().is_some_and(|name| name.starts_with("llvm.") && IDLE.split(' ').any(|idle| idle == stem(name)))
}

impl Site<'_> {
    /// Whether the callee returns the caller's own value for this parameter, and never poison in its place.
    fn gives_back(&self, parameter: &Parameter) -> bool {
        let is_exact = |it: &Parameter| it.has("noundef") || !MAKE_POISON.iter().any(|name| it.has(name));
        parameter.has("returned") && is_exact(parameter) && is_exact(&self.signature.result)
    }
}
