//! Addresses, which are always within an object and as aligned as their access says.

use super::Generator;
use crate::program::{Access, Direction, OBJECT_ALIGN, Operand, STACK_OBJECT_BYTES, Type, Value};
use crate::{BUFFER_BYTES, DATA_BYTES, Language};

/// The most that a copy or a fill touches.
pub(super) const BLOCK_BYTES: u32 = 32;
/// Four Q registers.
pub(super) const STRUCTURE_BYTES: u32 = 64;

impl Access {
    pub(super) fn new(direction: Direction, pointer: Value, ty: Type, align: u32) -> Access {
        Access { direction, pointer: pointer.ty, ty, align, volatile: false, ordering: None }
    }
}

impl Generator<'_, '_> {
    pub(super) fn buffer(&self) -> Value {
        self.buffer.expect("the first parameter always has a register")
    }

    fn advance(&mut self, pointer: Value, offset: Value) -> Value {
        let moved = self.apply("G_PTR_ADD", pointer.ty, &[pointer, offset]);
        self.add_flags(&["inbounds", "nuw"]);
        moved
    }

    pub(super) fn offset(&mut self, pointer: Value, bytes: u32) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let offset = self.splat(Type::integer(pointer.ty.bits), bytes);
        self.advance(pointer, offset)
    }

    /// A place for `size` bytes in the buffer's data, the global or a stack object.
    pub(super) fn address(&mut self, size: u32, align: u32) -> Value {
        let (base, room) = match self.below(6) {
            5 if size <= STACK_OBJECT_BYTES => (self.stack_object(), STACK_OBJECT_BYTES),
            4 => (self.global(), DATA_BYTES),
            _ => (self.buffer(), DATA_BYTES),
        };
        self.within(base, room.saturating_sub(size), align)
    }

    pub(super) fn global(&mut self) -> Value {
        self.emit("G_GLOBAL_VALUE", self.profile.target.pointer(), vec![Operand::Symbol("table")])
    }

    /// At most `furthest` bytes after `base`.
    pub(super) fn within(&mut self, base: Value, furthest: u32, align: u32) -> Value {
        if furthest < align || !self.one_in(4) {
            let steps = self.below(furthest / align + 1);
            return self.offset(base, steps * align);
        }
        let index = self.variable(Type::integer(base.ty.bits));
        let offset = self.masked(index, (1 << (furthest + 1).ilog2()).max(align) - align);
        self.advance(base, offset)
    }

    /// A new object is first filled from the buffer.
    fn stack_object(&mut self) -> Value {
        if !self.objects.is_empty() && !self.one_in(4) {
            return self.pick(&self.objects.clone());
        }
        let number = Operand::StackObject(self.function.stack_objects);
        self.function.stack_objects += 1;
        let (object, buffer) =
            (self.emit("G_FRAME_INDEX", self.profile.target.stack_pointer(), vec![number]), self.buffer());
        let length = self.splat(Type::integer(object.ty.bits), STACK_OBJECT_BYTES);
        let mut operands = [object, buffer, length].map(Operand::Value).to_vec();
        operands.extend([Operand::MirOnly("0"), Operand::IrOnly("i1 false")]);
        self.emit_all("G_MEMCPY", &[], operands);
        let access = |direction, pointer| Access::new(direction, pointer, Type::integer(8), OBJECT_ALIGN);
        self.last().accesses = vec![access(Direction::Store, object), access(Direction::Load, buffer)];
        self.objects.push(object);
        object
    }

    /// An address for a `ty`, and the access through it.
    pub(super) fn access(&mut self, direction: Direction, ty: Type) -> (Value, Access) {
        let natural = ty.bytes().next_power_of_two().min(OBJECT_ALIGN);
        let align = if self.one_in(3) { 1 << self.below(natural.ilog2() + 1) } else { natural };
        let pointer = self.address(ty.bytes(), align);
        (pointer, Access { volatile: self.one_in(16), ..Access::new(direction, pointer, ty, align) })
    }

    pub(super) fn atomic_access(&mut self, direction: Direction, ty: Type) -> (Value, Access) {
        let pointer = self.within(self.buffer(), DATA_BYTES - ty.bytes(), ty.bytes());
        let one_way = if direction == Direction::Store { "release" } else { "acquire" };
        let ordering = Some(self.pick(&["seq_cst", "monotonic", one_way]));
        (pointer, Access { ordering, ..Access::new(direction, pointer, ty, ty.bytes()) })
    }

    pub(super) fn load(&mut self, pointer: Value, ty: Type, align: u32) -> Value {
        let value = self.apply("G_LOAD", ty, &[pointer]);
        self.last().accesses.push(Access::new(Direction::Load, pointer, ty, align));
        value
    }

    /// From the buffer, or now and then from the constant pool.
    pub(super) fn load_input(&mut self, ty: Type) -> Value {
        let (target, align) = (self.profile.target, ty.bytes().next_power_of_two().min(OBJECT_ALIGN));
        let pointer =
            if self.profile.language == Language::Mir && !target.is_amdgpu() && ty.lanes == 1 && self.one_in(8) {
                let (entry, bits) = (Operand::PoolEntry(self.function.pool.len()), self.pattern(ty));
                self.function.pool.push((ty, bits));
                self.emit("G_CONSTANT_POOL", target.pointer(), vec![entry])
            } else {
                let steps = self.below(DATA_BYTES.saturating_sub(ty.bytes()) / align + 1);
                self.offset(self.buffer(), steps * align)
            };
        self.load(pointer, ty, align)
    }

    /// A place after the buffer's data. When those run out they are used again.
    pub(super) fn output_address(&mut self, size: u32) -> Value {
        let size = size.next_multiple_of(OBJECT_ALIGN);
        let start = if self.output + size > BUFFER_BYTES { DATA_BYTES } else { self.output };
        self.output = start + size;
        self.offset(self.buffer(), start)
    }

    pub(super) fn store_output(&mut self, value: Value) {
        let pointer = self.output_address(value.ty.bytes());
        self.emit_all("G_STORE", &[], vec![Operand::Value(value), Operand::Value(pointer)]);
        self.last().accesses.push(Access::new(Direction::Store, pointer, value.ty, OBJECT_ALIGN));
    }
}
