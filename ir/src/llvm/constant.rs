//! LLVM IR's constants, turned into bytes.
//!
//! A constant of which any part is not understood has no value at all, because a missing byte would read as undef.

use num_bigint::BigUint;

use super::types::{self, Layout, Shape};
use crate::cursor::Cursor;
use crate::limits::{MAX_CONSTANT_BYTES, MAX_NESTING};
use crate::{Constant, Module, Symbol, float};

pub(crate) struct ConstantReader<'m> {
    module: &'m Module,
    /// How many more bytes may be allocated.
    budget: u64,
    constant: Constant,
}

impl<'m> ConstantReader<'m> {
    pub fn new(module: &'m Module) -> Self {
        ConstantReader { module, budget: MAX_CONSTANT_BYTES, constant: Constant::default() }
    }

    /// Reads a type and a value, and gives the value and the type's alignment.
    pub fn typed(&mut self, text: &str) -> (Option<Constant>, u64) {
        let mut cursor = Cursor::llvm(text);
        match types::parse(&mut cursor, self.module, 0) {
            Ok(Some(ty)) => (self.value(&mut cursor, &ty).filter(|_| cursor.at_end()), ty.alignment),
            _ => (None, 1),
        }
    }

    pub(super) fn value(&mut self, cursor: &mut Cursor, ty: &Layout) -> Option<Constant> {
        self.budget = self.budget.checked_sub(ty.size)?;
        self.constant = Constant { bytes: vec![None; ty.size as usize], addresses: Vec::new() };
        self.write(cursor, ty, 0)?;
        Some(std::mem::take(&mut self.constant))
    }

    fn bytes(&mut self, at: u64, length: u64) -> Option<&mut [Option<u8>]> {
        self.constant.bytes.get_mut(at as usize..(at + length) as usize)
    }

    fn write(&mut self, cursor: &mut Cursor, ty: &Layout, at: u64) -> Option<()> {
        if cursor.eat_word("undef") || cursor.eat_word("poison") {
            return Some(());
        }
        if cursor.eat_word("zeroinitializer") || cursor.eat_word("null") {
            let length = match &ty.shape {
                Shape::Vector(count, element) => (count * u64::from(element.bits()?)).div_ceil(8),
                _ => ty.bits().map_or(ty.size, |bits| bits.div_ceil(8).into()),
            };
            return self.bytes(at, length).map(|bytes| bytes.fill(Some(0)));
        }
        match &ty.shape {
            Shape::Integer(bits) => self.scalar(cursor.wide_integer(*bits).ok()?, *bits, at),
            Shape::Float(format) => self.scalar(float::parse(cursor, *format).ok()?.into(), format.width(), at),
            Shape::Pointer { .. } if 8 * ty.size != self.module.data_layout.pointer_size(0).into() => None,
            Shape::Pointer { .. } => {
                let (global, offset) = self.address(cursor, 0)?;
                self.constant.addresses.push((at, global, offset));
                Some(())
            }
            Shape::Vector(count, element) => self.vector(cursor, *count, element, at),
            Shape::Array(..) if cursor.eat_word("c") => {
                let string = cursor.string().ok().filter(|string| string.len() as u64 == ty.size)?;
                self.bytes(at, ty.size)?.iter_mut().zip(string).for_each(|(slot, byte)| *slot = Some(byte));
                Some(())
            }
            Shape::Array(count, element) => {
                self.elements(cursor, ["[", "]"], (0..*count).map(|index| (at + index * element.size, &**element)))
            }
            Shape::Struct(fields) => {
                let brackets = if cursor.peek() == b'<' { ["<{", "}>"] } else { ["{", "}"] };
                self.elements(cursor, brackets, fields.iter().map(|(offset, field)| (at + offset, &**field)))
            }
        }
    }

    fn scalar(&mut self, value: BigUint, bits: u32, at: u64) -> Option<()> {
        let big_endian = self.module.data_layout.big_endian;
        let bytes = self.bytes(at, bits.div_ceil(8).into())?;
        let digits = value.iter_u32_digits().flat_map(u32::to_le_bytes).chain(std::iter::repeat(0));
        bytes.iter_mut().zip(digits).for_each(|(slot, byte)| *slot = Some(byte));
        if big_endian {
            bytes.reverse();
        }
        Some(())
    }

    /// Lanes are packed without padding, so only those of whole bytes are understood.
    fn vector(&mut self, cursor: &mut Cursor, count: u64, element: &Layout, at: u64) -> Option<()> {
        let stride = u64::from(element.bits().filter(|bits| bits % 8 == 0)? / 8);
        if !cursor.eat_word("splat") {
            return self.elements(cursor, ["<", ">"], (0..count).map(|lane| (at + lane * stride, element)));
        }
        let addresses = self.constant.addresses.len();
        self.elements(cursor, ["(", ")"], [(at, element)].into_iter())?;
        let bytes = self.bytes(at, count * stride)?;
        (1..count).for_each(|lane| bytes.copy_within(..stride as usize, (lane * stride) as usize));
        (addresses == self.constant.addresses.len()).then_some(())
    }

    fn elements<'l>(
        &mut self,
        cursor: &mut Cursor,
        [open, close]: [&str; 2],
        places: impl Iterator<Item = (u64, &'l Layout)>,
    ) -> Option<()> {
        cursor.expect(open).ok()?;
        for (index, (at, ty)) in places.enumerate() {
            cursor.expect(if index == 0 { "" } else { "," }).ok()?;
            types::parse(cursor, self.module, 0).ok()?.filter(|stated| stated.size == ty.size)?;
            self.write(cursor, ty, at)?;
        }
        cursor.expect(close).ok()
    }

    /// A global or a block, and what is added to its address.
    fn address(&self, cursor: &mut Cursor, depth: usize) -> Option<(Symbol, i64)> {
        if cursor.eat("@") {
            return Some((Symbol::Global(cursor.name().ok()?), 0));
        }
        let ty = |cursor: &mut Cursor| types::parse(cursor, self.module, 0).ok();
        let operand = |cursor: &mut Cursor| ty(cursor).and_then(|_| self.address(cursor, depth + 1));
        let address = match cursor.word("a constant").ok().filter(|_| depth < MAX_NESTING)? {
            "blockaddress" => {
                let mut named =
                    |[mark, sigil]: [&str; 2]| (cursor.eat(mark) && cursor.eat(sigil)).then(|| cursor.name().ok())?;
                (Symbol::BlockAddress { function: named(["(", "@"])?, block: named([",", "%"])? }, 0)
            }
            "bitcast" => {
                cursor.expect("(").ok()?;
                let address = operand(cursor)?;
                cursor.expect("to").ok()?;
                ty(cursor).map(|_| address)?
            }
            "getelementptr" => {
                while ["inbounds", "nusw", "nuw"].iter().any(|flag| cursor.eat_word(flag)) {}
                cursor.expect("(").ok()?;
                let pointee = ty(cursor)??;
                cursor.expect(",").ok()?;
                let (global, offset) = operand(cursor)?;
                (global, offset.checked_add(indexed_offset(cursor, &pointee)?)?)
            }
            _ => return None,
        };
        cursor.eat(")").then_some(address)
    }
}

/// The offset that the indices of a `getelementptr` select.
fn indexed_offset(cursor: &mut Cursor, pointee: &Layout) -> Option<i64> {
    let (mut offset, mut outer) = (0i64, None::<&Layout>);
    while cursor.eat(",") {
        let unused = 64u32.checked_sub(cursor.keyword(types::integer_width)?)?;
        let index = cursor.number::<i64>().ok()? << unused >> unused;
        let scaled = |element: &Layout| index.checked_mul(element.size.try_into().ok()?);
        let (step, inner) = match outer.map(|outer| &outer.shape) {
            None => (scaled(pointee)?, pointee),
            Some(Shape::Array(_, element)) => (scaled(element)?, &**element),
            Some(Shape::Struct(fields)) => {
                let (offset, field) = fields.get(usize::try_from(index).ok()?)?;
                (i64::try_from(*offset).ok()?, &**field)
            }
            Some(_) => return None,
        };
        (offset, outer) = (offset.checked_add(step)?, Some(inner));
    }
    Some(offset)
}
