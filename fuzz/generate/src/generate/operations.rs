//! Turns a row of the table into an instruction.

use super::Generator;
use super::memory::{BLOCK_BYTES, STRUCTURE_BYTES};
use crate::program::{Access, Direction, Operand, Type, Value};
use crate::table::{Outcome, Slot};

/// An operation whose operands are being made.
struct Draft {
    t: Type,
    u: Type,
    accesses: Vec<Access>,
    /// The address of a NEON structure.
    structure: Option<Value>,
}

impl Generator<'_, '_> {
    pub(super) fn operation(&mut self) {
        let index = self.below(self.rows.len() as u32);
        let row = self.rows[index as usize];
        let opcode = self.pick(&row.opcodes(self.profile.language));
        let main = self.type_in(row.domain);
        let (t, u) = self.relate(main, row.related);
        let mut draft = Draft { t, u, accesses: Vec::new(), structure: None };
        let operands = row.operands.iter().flat_map(|&slot| self.operands(slot, &mut draft)).collect();
        let types: Vec<_> = row.results.iter().flat_map(|&slot| self.types_of(slot, &draft)).collect();
        let results = self.emit_all(opcode, &types, operands);
        self.last().accesses = draft.accesses;
        self.add_flags(row.flags);
        if let Some(pointer) = draft.structure.filter(|_| self.one_in(2)) {
            self.step_past(
                pointer,
                t,
                row.results.len().max(row.operands.iter().filter(|&&slot| slot == Slot::T).count()),
            );
        }
        for result in results {
            let settled = self.settle(result, row.outcome);
            self.scope.push(settled);
        }
    }

    /// Reads on from a structure's address, so that the access may write its address back.
    fn step_past(&mut self, pointer: Value, vector: Type, vectors: usize) {
        let next = match self.below(3) {
            0 => self.offset(pointer, vector.bytes() * vectors as u32),
            1 => self.offset(pointer, vector.lane().bytes() * vectors as u32),
            _ => self.within(pointer, STRUCTURE_BYTES, 1),
        };
        let following = self.load(next, Type::integer(8).times(8), 1);
        self.scope.push(following);
    }

    /// For the slots that ask only for values of some type.
    fn types_of(&self, slot: Slot, &Draft { t, u, .. }: &Draft) -> Vec<Type> {
        let target = self.profile.target;
        match slot {
            Slot::T => vec![t],
            Slot::U => vec![u],
            Slot::Lane => vec![t.lane()],
            Slot::Each(bits) => vec![t.with_bits(bits)],
            Slot::Scalar(bits) => vec![Type::integer(bits)],
            Slot::Offset => vec![Type::integer(target.pointer().bits)],
            Slot::Pointer => vec![target.pointer()],
            Slot::StackPointer => vec![target.stack_pointer()],
            Slot::Parts => vec![t; (u.width() / t.width()) as usize],
            Slot::LanesOfT => vec![t.lane(); t.lanes as usize],
            Slot::LanesOfU => vec![u.lane(); t.lanes as usize],
            _ => unreachable!("{slot:?} is more than a type"),
        }
    }

    fn operands(&mut self, slot: Slot, draft: &mut Draft) -> Vec<Operand> {
        if let Some(operand) = self.literal(slot, draft) {
            return vec![operand];
        }
        let values = match self.guarded(slot, draft).or_else(|| self.place(slot, draft)) {
            Some(value) => vec![value],
            None => self.types_of(slot, draft).into_iter().map(|ty| self.value(ty)).collect(),
        };
        values.into_iter().map(Operand::Value).collect()
    }

    fn literal(&mut self, slot: Slot, &Draft { t, u, .. }: &Draft) -> Option<Operand> {
        Some(match slot {
            Slot::IntegerPredicate => self.integer_predicate(),
            Slot::FloatPredicate => self.float_predicate(),
            Slot::Shuffle => Operand::Shuffle(self.shuffle(t.lanes, u.lanes)),
            Slot::Below(bound) => Operand::Immediate(self.below(bound)),
            Slot::LaneNumber => Operand::Immediate(self.below(t.lanes)),
            Slot::BitCount => Operand::Immediate(1 + self.below(t.bits - 1)),
            Slot::Position if t.lanes > 1 => Operand::Immediate(t.lanes * self.below(u.lanes / t.lanes)),
            Slot::Position => Operand::Immediate(self.below(u.bits - t.bits + 1)),
            Slot::Mir(text) => Operand::MirOnly(text),
            Slot::Ir(text) => Operand::IrOnly(text),
            _ => return None,
        })
    }

    /// Either any lanes, or one of the regular patterns that targets have instructions for.
    fn shuffle(&mut self, from: u32, to: u32) -> Vec<Option<u32>> {
        let (pattern, start) = (self.below(8), self.below(2 * from));
        let lane = |at: u32| {
            let source = match pattern {
                0 => start,
                1 => start + at,
                2 => start % 2 + 2 * at,
                3 => at / 2 + at % 2 * from + start % 2 * (from / 2),
                4 => at ^ start,
                _ => self.below(2 * from),
            };
            (self.profile.defined || !self.one_in(8)).then_some(source % (2 * from))
        };
        (0..to).map(lane).collect()
    }

    fn guarded(&mut self, slot: Slot, &Draft { t, u, .. }: &Draft) -> Option<Value> {
        let target = self.profile.target;
        let size = Type::integer(target.stack_pointer().bits);
        Some(match slot {
            Slot::NonZero => self.divisor(t, false),
            Slot::SignedDivisor => self.divisor(t, true),
            Slot::Amount => self.less_than(t, t.bits),
            Slot::FieldBound => self.less_than(t, t.bits / 2 + 1),
            Slot::One => self.splat(t, 1u32),
            Slot::FitsSigned => self.convertible(t, u.bits, true),
            Slot::FitsUnsigned => self.convertible(t, u.bits, false),
            Slot::Quiet => {
                let value = self.value(t);
                self.settle(value, Outcome::AnyNan)
            }
            Slot::LaneIndex => self.less_than(size, t.lanes),
            Slot::SavedStack => self.apply("G_STACKSAVE", target.stack_pointer(), &[]),
            Slot::Length => self.less_than(size, BLOCK_BYTES),
            Slot::ConstantLength => self.constant_from(size, |generator| generator.below(BLOCK_BYTES + 1).into()),
            _ => return None,
        })
    }

    fn place(&mut self, slot: Slot, draft: &mut Draft) -> Option<Value> {
        let bytewise = |direction, pointer| (pointer, Access::new(direction, pointer, Type::integer(8), 1));
        let (pointer, access) = match slot {
            Slot::Address(direction) => self.access(direction, draft.t),
            Slot::BufferAddress(direction) => {
                let pointer = self.within(self.buffer(), STRUCTURE_BYTES, 1);
                (pointer, Access::new(direction, pointer, draft.t, 1))
            }
            Slot::AtomicAddress(direction) => self.atomic_access(direction, draft.t),
            Slot::Block(direction) => bytewise(direction, self.address(BLOCK_BYTES, 1)),
            Slot::FreshBlock => bytewise(Direction::Store, self.output_address(BLOCK_BYTES)),
            Slot::Structure => {
                draft.structure = Some(self.address(STRUCTURE_BYTES + 8, 1));
                return draft.structure;
            }
            _ => return None,
        };
        draft.accesses.push(access);
        Some(pointer)
    }
}
