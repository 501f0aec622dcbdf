//! `getelementptr` and `alloca`.

use mirtv_ir::code::{Operation, Ty, Value, ValueKind};
use mirtv_ir::{BlockId, Flags, Operand, Scalar, Shape, StackObject, Type, VReg};
use mirtv_machine::{Result, malformed, unsupported};

use crate::builder::{Builder, read, scalar, with_element};
use crate::instructions::stated_type;

/// What one index adds to an address.
pub enum Offset<'o> {
    Constant(i128),
    Scaled(&'o Value, u64),
}

/// The offsets of a `getelementptr`, in order.
pub fn offsets(operation: &Operation) -> Result<Vec<Offset<'_>>> {
    let (mut within, mut all) = (None::<&Ty>, Vec::new());
    for index in operation.operands.iter().skip(1) {
        let constant = match &index.kind {
            ValueKind::Splat(lane) => lane.integer(),
            ValueKind::Zero => Some(0),
            _ => index.integer(),
        };
        let element = match within.map(|ty| &ty.shape) {
            None => stated_type(operation)?,
            Some(Shape::Array(_, element)) => element,
            Some(Shape::Vector(_, element)) if element.bits().map(u64::from) == Some(8 * element.size) => element,
            Some(Shape::Struct(fields)) => {
                let field = constant.and_then(|index| fields.get(usize::try_from(index).ok()?));
                let Some((offset, field)) = field else { return unsupported("an index that names no one field") };
                all.push(Offset::Constant((*offset).into()));
                within = Some(field);
                continue;
            }
            Some(_) => return unsupported("an index into a scalar or a vector of odd lanes"),
        };
        all.push(constant.map_or(Offset::Scaled(index, element.size), |it| {
            Offset::Constant(i128::from(it) * i128::from(element.size))
        }));
        within = Some(element);
    }
    Ok(all)
}

impl Builder<'_> {
    /// Constants that follow each other are added at once. If their sum fits, that is poison only where one of their
    /// own sums is.
    pub fn element_address(&mut self, operation: &Operation) -> Result<VReg> {
        let Some(base) = operation.operands.first() else { return malformed("`getelementptr` has no base") };
        let lanes = operation.operands.iter().map(|operand| operand.ty.lanes().0).max().unwrap_or(1);
        let base = self.operand(base)?;
        let (mut address, mut pending) = (self.spread(base, lanes), 0i128);
        let (ty, flags) = (self.ty(address), operation.flags);
        let (bits, numbers) = (ty.element().bits(), with_element(ty, Scalar::Bits(ty.element().bits())));
        let mut scaling = flags & Flags::NUW;
        scaling.set(Flags::NSW, flags.intersects(Flags::NUSW | Flags::INBOUNDS));
        for offset in offsets(operation)?.into_iter().map(Some).chain([None]) {
            if let Some(Offset::Constant(constant)) = offset {
                pending = pending.wrapping_add(constant);
                continue;
            } else if pending != 0 {
                let flags = if matches!(pending >> (bits - 1).min(127), 0 | -1) { flags } else { Flags::empty() };
                let constant = self.constant(numbers, std::mem::take(&mut pending));
                address = self.compute_with("G_PTR_ADD", flags, ty, [read(address), read(constant)]);
            }
            if let Some(Offset::Scaled(index, size)) = offset {
                let index = self.operand(index)?;
                let index = self.spread(index, lanes);
                let mut scaled = self.resize(index, bits, true, scaling);
                if size != 1 {
                    let size = self.constant(numbers, size.into());
                    scaled = self.compute_with("G_MUL", scaling, numbers, [read(scaled), read(size)]);
                }
                address = self.compute_with("G_PTR_ADD", flags, ty, [read(address), read(scaled)]);
            }
        }
        Ok(address)
    }

    /// A scalar as a vector of so many lanes. A vector stays as it is.
    fn spread(&mut self, value: VReg, lanes: u32) -> VReg {
        match self.ty(value) {
            Type::Scalar(element) if lanes > 1 => {
                self.compute("G_SPLAT_VECTOR", Type::Vector { lanes, element }, [read(value)])
            }
            _ => value,
        }
    }

    pub fn alloca(&mut self, operation: &Operation) -> Result<VReg> {
        if let Some(word) = operation.words.first() {
            return unsupported(format!("an `alloca` that is {word}"));
        }
        let space = self.target.model.isa.stack_space();
        if operation.indices.first().copied().unwrap_or(0) != space.into() {
            return unsupported("an `alloca` outside the stack's address space");
        }
        let ty = stated_type(operation)?;
        let alignment = operation.alignment.unwrap_or(ty.alignment);
        let name = operation.result.clone().filter(|name| !name.starts_with(|first: char| first.is_ascii_digit()));
        let name = name.map(|name| name.trim_matches('"').into());
        if let Some(size) = static_size(operation).filter(|_| self.block == BlockId(0)) {
            // Two objects never have one address.
            let object = self.add_object(StackObject { name, size: size.max(1), alignment, ..StackObject::default() });
            self.objects.extend(operation.result.clone().map(|name| (name, object)));
            return Ok(self.address_of(object));
        }
        if self.target.probes_stack() {
            return unsupported("an `alloca` of variable size that must be probed");
        }
        self.doubt((!self.pointers.is_used(operation)).then_some("an `alloca` that is not used may be dropped"));
        self.add_object(StackObject { name, variable_sized: true, alignment: 1, ..StackObject::default() });
        let (word, step) = (scalar(self.stack_pointer_type().bits()), self.target.stack_alignment());
        let count = match operation.operands.first() {
            Some(count) => self.operand(count)?,
            None => self.constant(word, 1),
        };
        let count = self.resize(count, word.bits(), false, Flags::empty());
        let [size, slack, mask] =
            [ty.size.into(), i128::from(step) - 1, -i128::from(step)].map(|it| self.constant(word, it));
        let bytes = self.compute("G_MUL", word, [read(count), read(size)]);
        let bytes = self.compute_with("G_ADD", Flags::NUW, word, [read(bytes), read(slack)]);
        let bytes = self.compute("G_AND", word, [read(bytes), read(mask)]);
        let alignment = Operand::Imm(if alignment > step { alignment as i64 } else { 1 });
        Ok(self.compute("G_DYN_STACKALLOC", self.stack_pointer_type(), [read(bytes), alignment]))
    }
}

/// The size of an `alloca` whose count is a constant.
pub fn static_size(alloca: &Operation) -> Option<u64> {
    let unsigned = |count: &Value| Some(count.integer()?.cast_unsigned() & u64::MAX >> (64 - count.ty.bits()?));
    let count = alloca.operands.first().map_or(Some(1), unsigned)?;
    alloca.ty.as_ref()?.size.checked_mul(count).filter(|&size| size < 1 << 40)
}
