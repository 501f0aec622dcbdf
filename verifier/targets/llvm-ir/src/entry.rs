//! The function's own side of its convention: parameters, variable arguments and returns.

use mirtv_ir::code::{Operation, Parameter, Value};
use mirtv_ir::{MemFlags, MemOperand, Name, Note, Operand, Predicate, RegFlags, Shape, StackId, StackObject, VReg};
use mirtv_machine::passing::{Arrangement, Carrier, ListField, Place, Rest};
use mirtv_machine::translation::RETURN;
use mirtv_machine::{Result, malformed, unsupported};

use crate::attributes::{Promises, check_signature};
use crate::builder::{Builder, physical, read, scalar};
use crate::carriers::Area;
use crate::instructions::{exactly, stated_type};
use crate::memory::{alignment_at, bare};
use crate::opcodes::{ASSUME, DEREFERENCEABLE};
use crate::values::is_unspecified;

/// The attributes of a function that ask for code which is not modelled.
const UNMODELLED: &str = "strictfp naked interrupt cmse_* aarch64_* aarch64-jump-table-hardening speculative_load_hardening \
    presplitcoroutine ptrauth-indirect-gotos ptrauth-calls ptrauth-auth-traps hybrid_patchable loader-replaceable";
/// How many of the bytes that `dereferenceable` promises are noted.
const MOST_DEREFERENCEABLE: u64 = 4096;

#[derive(Default)]
pub struct Entry {
    pub arrangement: std::rc::Rc<Arrangement>,
    /// The object of each save area that has registers and is no fixed one.
    areas: Vec<Option<StackId>>,
    /// Where a result goes that does not fit in registers.
    result_address: Option<VReg>,
    /// The address of a kernel's arguments, if it has any to read.
    pub segment: Option<VReg>,
}

impl Builder<'_> {
    /// An object at this offset from the stack pointer on entry. `is_aliased` says that the LLVM IR points into it.
    pub fn add_fixed(&mut self, offset: i64, size: u64, is_aliased: bool) -> StackId {
        let alignment = alignment_at(self.target.stack_alignment(), offset as u64);
        let other_keys = Note(vec![("isAliased".into(), is_aliased.to_string().into())]);
        self.add_object(StackObject {
            fixed: true,
            offset,
            size,
            alignment,
            immutable: !is_aliased,
            other_keys,
            ..StackObject::default()
        })
    }

    pub fn enter(&mut self) -> Result<()> {
        let signature = &self.definition.signature;
        let mut attributes =
            self.module.globals.get(&self.function.name).into_iter().flat_map(|own| own.attributes.keys());
        if let Some(name) = attributes.find(|name| UNMODELLED.split_whitespace().any(|it| mirtv_ir::fits(it, name))) {
            return unsupported(format!("the step from LLVM IR for a function that is {}", name.escape_debug()));
        }
        check_signature(signature, self.has_lanes())?;
        let arrangement = std::rc::Rc::new(self.target.model.isa.abi().arrange_entry(self.target, self.definition)?);
        self.entry.arrangement = arrangement.clone();
        self.doubt(arrangement.doubt);
        self.doubt(
            arrangement.result_address.as_ref().map(|_| "callers give a result a place that nothing else reaches"),
        );
        match arrangement.segment {
            Some(segment) => self.open_segment(segment),
            None => self.add_argument_objects(&arrangement),
        }
        if let Some(name) = &arrangement.result_address {
            let address = self.read_physical(name)?;
            self.entry.result_address = Some(self.compute("COPY", self.stack_pointer_type(), [read(address)]));
        }
        for (place, (parameter, carriers)) in signature.parameters.iter().zip(&arrangement.parameters).enumerate() {
            let registers = match arrangement.segment {
                // A kernel or a shader need not be given what it does not use.
                _ if self.has_lanes() && self.pointers.type_of_uses(&parameter.name).is_none() => continue,
                _ if parameter.has("byval") => vec![self.own_copy(parameter, &carriers[0])?],
                Some(segment) if parameter.has("byref") => vec![self.reference(segment, parameter, &carriers[0])?],
                _ => self.receive(&parameter.ty, carriers)?,
            };
            if let (Some(&(_, bits)), &[value]) = (arrangement.bounds.iter().find(|it| it.0 == place), &registers[..]) {
                let limit = self.constant(self.ty(value), 1 << bits);
                let is_within = self.compare(Predicate::Ult, value, limit);
                self.emit(ASSUME, &[], [read(is_within)]);
            }
            let registers = self.promised(registers, &Promises::of(parameter)?);
            self.note_dereferenceable(parameter, &parameter.name, &registers);
            self.define(&parameter.name, &parameter.ty, registers)?;
        }
        let starts_list = self.definition.globals.iter().any(|name| name.starts_with("llvm.va_start"));
        match &arrangement.rest {
            Some(rest) if starts_list && signature.named.is_some() => self.save_registers(rest),
            _ if starts_list => unsupported("`va_start` in such a function"),
            _ => Ok(()),
        }
    }

    /// One object for each run of arguments on the stack, between those that are `byval`.
    fn add_argument_objects(&mut self, arrangement: &Arrangement) {
        let parameters = self.definition.signature.parameters.iter().zip(&arrangement.parameters);
        let copies = parameters.filter(|found| found.0.has("byval")).flat_map(|found| &found.1[0].pieces);
        let slots = copies
            .filter_map(|it| if let Place::Stack { offset, bytes } = it.place { Some((offset, bytes)) } else { None });
        let mut start = 0;
        for (end, skipped) in slots.chain([(arrangement.stack_bytes, 0)]) {
            if end > start {
                self.add_fixed(start as i64, end - start, false);
            }
            start = end + skipped;
        }
    }

    /// The address of a `byval` parameter. What came in registers is put just below what came on the stack.
    fn own_copy(&mut self, parameter: &Parameter, carrier: &Carrier) -> Result<VReg> {
        let (bytes, word) = (u64::from(carrier.stride / 8), i64::from(self.pointer_bits() / 8));
        let registers: Vec<_> = crate::carriers::registers_of(std::slice::from_ref(carrier)).cloned().collect();
        let below = &self.entry.arrangement.below;
        let start = match carrier.pieces.first().map(|piece| &piece.place) {
            Some(Place::Stack { offset, .. }) => *offset as i64,
            Some(Place::Register(name)) if let Some(place) = below.iter().position(|it| it == name) => {
                -word * (below.len() - place) as i64
            }
            _ => return unsupported("a `byval` parameter in these registers"),
        };
        let object = self.add_fixed(start, bytes, true);
        self.save(&registers, object, Some(parameter))?;
        Ok(self.address_of(object))
    }

    /// Stores registers side by side from the start of an object, which a parameter may point to.
    fn save(&mut self, registers: &[Name], object: StackId, owner: Option<&Parameter>) -> Result<()> {
        let (StackObject { alignment, fixed, .. }, mut offset) = (self.function.stack[object.0 as usize].clone(), 0);
        for name in registers {
            let (value, base) = (self.read_physical(name)?, self.address_of(object));
            let (address, ty) = (self.advance(base, offset.into()), self.ty(value));
            let mut operand = bare(MemFlags::STORE, ty, alignment_at(alignment, offset));
            // llc describes these as it does the arguments of calls, but for those in fixed objects.
            match fixed {
                _ if let Some(Parameter { name, .. }) = owner => {
                    (operand.spelling.0.pointer, operand.offset) = (Some(format!("%ir.{name}").into()), offset as i64);
                }
                true => (operand.symbol, operand.offset) = (Some(mirtv_ir::Symbol::Stack(object)), offset as i64),
                false => operand.spelling.0.pointer = Some("stack".into()),
            }
            self.store(value, address, operand);
            offset += u64::from(ty.bits() / 8);
        }
        Ok(())
    }

    /// For the value of this `name`, which is a parameter or a call's result.
    pub fn note_dereferenceable(&mut self, parameter: &Parameter, name: &str, registers: &[VReg]) {
        if let (Some(bytes @ 1..), &[pointer]) = (parameter.number("dereferenceable"), registers) {
            let address_space = self.space_of(pointer);
            let mut flags = MemFlags::LOAD | MemFlags::DEREFERENCEABLE;
            flags.set(MemFlags::INVARIANT, self.target.model.isa.abi().constant_spaces().contains(&address_space));
            let mut operand = MemOperand { flags, alignment: 1, address_space, ..MemOperand::default() };
            operand.spelling.0.pointer = Some(format!("%ir.{name}").into());
            let operands = [read(pointer), Operand::Imm(bytes.min(MOST_DEREFERENCEABLE) as i64)];
            self.emit(DEREFERENCEABLE, &[], operands).memory = vec![operand];
        }
    }

    fn save_registers(&mut self, rest: &Rest) -> Result<()> {
        for area in &rest.areas {
            let Some(first) = area.registers.first() else {
                self.entry.areas.push(None);
                continue;
            };
            let alignment = u64::from(self.target.register(first)?.width() / 8);
            let size = alignment * area.registers.len() as u64;
            let object = match area.is_below_arguments {
                true if self.function.stack.iter().any(|it| it.offset < 0) => {
                    return unsupported("`va_start` after a `byval`");
                }
                true => self.add_fixed(-(size as i64), size, true),
                false => self.add_object(StackObject { size, alignment, ..StackObject::default() }),
            };
            self.entry.areas.push(Some(object));
            self.save(&area.registers, object, None)?;
        }
        Ok(())
    }

    fn list_fields(&self) -> Result<std::rc::Rc<Arrangement>> {
        let arrangement = self.entry.arrangement.clone();
        if arrangement.rest.is_some() { Ok(arrangement) } else { unsupported("variable arguments on this platform") }
    }

    /// The size of a `va_list`.
    pub fn list_bytes(&self) -> Result<u64> {
        let bytes = |field: &ListField| if matches!(field, ListField::Int32(_)) { 4 } else { self.pointer_bits() / 8 };
        Ok(self.list_fields()?.rest.iter().flat_map(|rest| &rest.fields).map(bytes).sum::<u32>().into())
    }

    pub fn start_list(&mut self, call: &Operation, list: &Value) -> Result<()> {
        let (arrangement, base, mut offset) = (self.list_fields()?, self.operand(list)?, 0);
        for field in arrangement.rest.iter().flat_map(|rest| &rest.fields) {
            let value = match *field {
                ListField::Arguments(start) => self.slot(Area::Incoming(0), start, 32, MemFlags::LOAD)?.0,
                ListField::Int32(number) => self.constant(scalar(32), number.into()),
                ListField::EndOf(area) => match self.entry.areas[area] {
                    Some(object) => {
                        let start = self.address_of(object);
                        self.advance(start, self.function.stack[object.0 as usize].size.into())
                    }
                    None => self.compute(crate::opcodes::POISON, self.pointer_type(), []),
                },
            };
            let (address, ty) = (self.advance(base, offset.into()), self.ty(value));
            let alignment = alignment_at((self.pointer_bits() / 8).into(), offset);
            let operand = self.describe(call, list, MemFlags::STORE, None);
            self.store(value, address, MemOperand { ty: Some(ty), alignment, offset: offset as i64, ..operand });
            offset += u64::from(ty.bits() / 8);
        }
        Ok(())
    }

    /// `va_arg`, where a list is one pointer to slots of whole words.
    pub fn next_argument(&mut self, operation: &Operation) -> Result<Vec<VReg>> {
        let ([list], ty, word) =
            (exactly(&operation.operands)?, stated_type(operation)?, u64::from(self.pointer_bits() / 8));
        // Any other type is passed otherwise than it lies in memory.
        let (lanes, element) = ty.lanes();
        let is_plain = match (&ty.shape, element.bits().map(|bits| bits * lanes)) {
            (Shape::Integer(_) | Shape::Pointer { .. }, Some(32 | 64)) | (Shape::Float(_), Some(64)) => true,
            (Shape::Vector(..), Some(64 | 128)) => element.bits() >= Some(8) && lanes > 1,
            _ => false,
        };
        if self.list_bytes()? != word || !is_plain {
            return unsupported("`va_arg` of this type, or on this platform");
        }
        let (pointer, place, result) = (self.pointer_type(), self.operand(list)?, self.register_for(ty)?);
        let describe = |builder: &Self, flags| MemOperand {
            ty: Some(pointer),
            alignment: word,
            ..builder.describe(operation, list, flags, None)
        };
        let mut next = self.register(pointer);
        self.load(next, place, describe(self, MemFlags::LOAD));
        if ty.alignment > word {
            let (raised, mask) = (
                self.advance(next, (ty.alignment - 1).into()),
                self.constant(scalar(pointer.bits()), -i128::from(ty.alignment)),
            );
            next = self.compute("G_PTRMASK", pointer, [read(raised), read(mask)]);
        }
        let after = self.advance(next, ty.size.next_multiple_of(word).into());
        self.store(after, place, describe(self, MemFlags::STORE));
        self.load(result, next, bare(MemFlags::LOAD, self.ty(result), ty.alignment));
        Ok(vec![result])
    }

    pub fn ret(&mut self, value: Option<&Value>) -> Result<()> {
        let (result, arrangement, mut sent) =
            (&self.definition.signature.result, self.entry.arrangement.clone(), Vec::new());
        if value.map_or(!result.ty.is_void(), |value| value.ty != result.ty) {
            return malformed("a returned value is not of the function's type");
        }
        if let Some(value) = value {
            let registers = self.value(value)?;
            let registers = self.promised(registers, &Promises::of(result)?);
            if let Some(address) = self.entry.result_address {
                let whole = MemOperand {
                    flags: MemFlags::STORE,
                    alignment: self.module.data_layout.preferred_alignment(&value.ty),
                    ..MemOperand::default()
                };
                for (&source, (address, operand)) in registers.iter().zip(self.parts(address, &value.ty, &whole)?) {
                    self.store(source, address, operand);
                }
            }
            for (register, carrier) in
                registers.into_iter().zip(&arrangement.result).filter(|_| !is_unspecified(value, &arrangement.result))
            {
                self.send(register, carrier, Area::Outgoing, &mut sent)?;
            }
        }
        self.check_guard()?;
        let uses = self.deliver(sent);
        self.emit(arrangement.exit.unwrap_or(RETURN), &[], uses);
        Ok(())
    }

    /// Copies values into their registers, and gives an implicit use of each.
    pub fn deliver(&mut self, sent: Vec<(Name, VReg)>) -> Vec<Operand> {
        sent.iter().for_each(|(name, value)| self.write_physical(name, *value));
        sent.iter().map(|(name, _)| physical(name, RegFlags::IMPLICIT)).collect()
    }
}
