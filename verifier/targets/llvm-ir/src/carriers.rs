//! Moving values to and from the places that a calling convention gives them.

use mirtv_ir::code::Ty;
use mirtv_ir::{Flags, MemFlags, MemOperand, Name, Operand, StackId, Symbol, VReg};
use mirtv_machine::Result;
use mirtv_machine::passing::{Carrier, Extension, Implicit, Piece, Place, Source};

use crate::builder::{Builder, read, scalar};
use crate::memory::{alignment_at, bare};
use crate::opcodes::{JOIN, PIECE};

/// Where the arguments that are on the stack begin.
#[derive(Clone, Copy)]
pub enum Area {
    /// At the stack pointer.
    Outgoing,
    /// So far above the stack pointer on entry.
    Incoming(i64),
}

pub fn registers_of(carriers: &[Carrier]) -> impl Iterator<Item = &Name> {
    let pieces = carriers.iter().flat_map(|carrier| &carrier.pieces);
    pieces.filter_map(|piece| if let Place::Register(name) = &piece.place { Some(name) } else { None })
}

impl Builder<'_> {
    /// The fixed object that has the byte at this offset from the stack pointer on entry.
    fn fixed_object(&self, offset: i64) -> Option<(StackId, i64)> {
        let mut objects = (0..).map(StackId).zip(&self.function.stack);
        let found = objects.find(|(_, it)| it.fixed && (it.offset..it.offset + it.size as i64).contains(&offset))?;
        Some((found.0, offset - found.1.offset))
    }

    /// The address of some bytes of an area, and a memory operand for them.
    pub fn slot(&mut self, area: Area, offset: i64, bits: u32, flags: MemFlags) -> Result<(VReg, MemOperand)> {
        let offset = offset + if let Area::Incoming(start) = area { start } else { 0 };
        let mut operand = bare(flags, scalar(bits), alignment_at(self.target.stack_alignment(), offset as u64));
        let (base, within) = match (area, self.fixed_object(offset)) {
            (Area::Outgoing, _) => {
                operand.spelling.0.pointer = Some("stack".into());
                let base = match self.target.model.isa.abi().outgoing_arguments() {
                    Some(opcode) => self.compute(opcode, self.stack_pointer_type(), []),
                    None => self.read_physical(self.stack_pointer())?,
                };
                (base, offset)
            }
            (Area::Incoming(_), found) => {
                let (object, within) = found.unwrap_or_else(|| (self.add_fixed(offset, u64::from(bits / 8), false), 0));
                operand.symbol = Some(Symbol::Stack(object));
                (self.address_of(object), within)
            }
        };
        (operand.offset, operand.address_space) = (within, self.space_of(base));
        Ok((self.advance(base, within.into()), operand))
    }

    /// Puts a value where `carrier` says. What goes in registers is only listed, since it must go there last.
    pub fn send(&mut self, value: VReg, carrier: &Carrier, area: Area, sent: &mut Vec<(Name, VReg)>) -> Result<()> {
        let is_unsure = carrier.extension.is_some() && self.odd_loads.contains(&value);
        self.doubt(is_unsure.then_some("what is loaded from part of a byte may count as extended already"));
        // The other side counts on the extension even of poison. A wave's generic code leaves that to later passes.
        let extend = |it: Extension| {
            let opcode = if self.has_lanes() && self.hints.is_generic { "COPY" } else { "G_FREEZE" };
            let frozen = self.compute(opcode, self.ty(value), [read(value)]);
            self.resize(frozen, it.bits, it.is_signed, Flags::empty())
        };
        let (value, mut low) = (carrier.extension.map_or(value, extend), 0);
        for Piece { bits, place } in &carrier.pieces {
            let room = match place {
                Place::Register(name) => self.target.register(name)?.width(),
                Place::Stack { bytes, .. } => 8 * *bytes as u32,
            };
            let numbers = [carrier.stride, low, *bits].map(|number| Operand::Imm(number.into()));
            let piece = match (self.ty(value).bits(), self.ty(value).element().bits()) == (room, carrier.stride) {
                true => value,
                false => self.compute(PIECE, scalar(room), [read(value)].into_iter().chain(numbers)),
            };
            match place {
                Place::Register(name) => sent.push((name.clone(), piece)),
                Place::Stack { offset, .. } => {
                    let (address, operand) = self.slot(area, *offset as i64, room, MemFlags::STORE)?;
                    self.store(piece, address, MemOperand { ty: Some(self.ty(piece)), ..operand });
                }
            }
            low += bits;
        }
        Ok(())
    }

    /// Takes a value from where its `carriers` say. Whoever has put it there has extended it as they ask, but perhaps
    /// not the members of an aggregate.
    pub fn receive(&mut self, ty: &Ty, carriers: &[Carrier]) -> Result<Vec<VReg>> {
        let results = self.registers_for(ty)?;
        for (&result, carrier) in results.iter().zip(carriers) {
            let mut pieces = carrier.pieces.iter().map(|piece| self.take(piece)).collect::<Result<Vec<_>>>()?;
            if let Some(extension) = carrier.extension.filter(|_| ty.bits().is_some())
                && let Some(last) = pieces.pop()
            {
                let below: u32 = pieces.iter().map(|&piece| self.ty(piece).bits()).sum();
                pieces.push(self.assume_extended(
                    last,
                    self.ty(result).bits() - below,
                    extension.bits - below,
                    extension.is_signed,
                ));
            }
            self.emit(
                JOIN,
                &[result],
                [Operand::Imm(carrier.stride.into())].into_iter().chain(pieces.into_iter().map(read)),
            );
        }
        Ok(results)
    }

    fn take(&mut self, Piece { bits, place }: &Piece) -> Result<VReg> {
        match place {
            Place::Register(name) => {
                self.read_physical(name).map(|whole| self.resize(whole, *bits, false, Flags::empty()))
            }
            Place::Stack { offset, .. } => {
                let (address, operand) = match self.entry.arrangement.segment {
                    Some(segment) => self.in_segment(segment, *offset, *bits),
                    None => self.slot(Area::Incoming(0), *offset as i64, *bits, MemFlags::LOAD)?,
                };
                let piece = self.register(scalar(*bits));
                self.load(piece, address, operand);
                Ok(piece)
            }
        }
    }

    /// Gives each register that a callee gets beside its arguments a value.
    pub fn implicit_arguments(&mut self, implicit: &[Implicit]) -> Result<Vec<(Name, VReg)>> {
        let pass = |Implicit { register, source }: &Implicit| {
            let ty = scalar(self.target.register(register)?.width());
            let value = match source {
                Source::Opcode(opcode, numbers) => self.compute(opcode, ty, numbers.iter().map(|&it| Operand::Imm(it))),
                Source::Register(name) => self.read_physical(name)?,
                &Source::Number(number) => self.constant(ty, number.into()),
            };
            Ok((register.clone(), value))
        };
        implicit.iter().map(pass).collect()
    }

    /// The low `bits` of a piece, which are the extension of its low `own`.
    fn assume_extended(&mut self, piece: VReg, own: u32, bits: u32, is_signed: bool) -> VReg {
        let low = self.resize(piece, bits, false, Flags::empty());
        let opcode = if is_signed { "G_ASSERT_SEXT" } else { "G_ASSERT_ZEXT" };
        let asserted = self.compute(opcode, scalar(bits), [read(low), Operand::Imm(own.into())]);
        self.emit(crate::opcodes::NOUNDEF, &[], [read(asserted)]);
        asserted
    }
}
