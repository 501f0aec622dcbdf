//! Byte arrays. Addresses wrap, and values are little-endian.

use crate::{Bits, MEMORY, Op, Term, Terms};

/// How many stores a load looks past as it is built. The prover looks further when it has to.
const LOOK_BACK: usize = 32;

impl<'a> Terms<'a> {
    pub fn zero_memory(&'a self) -> Term<'a> {
        self.node(Op::Zeros, MEMORY, &[])
    }

    /// Promises that the `size` bytes at `base` do not wrap. Two such regions are apart if either is `exclusive`.
    pub fn declare_region(&self, base: Term<'a>, size: u64, exclusive: bool) {
        self.regions.borrow_mut().insert(base, (size, exclusive));
    }

    /// Promises that no access carries into or out of the 2^32 addresses whose high half is the variable `high`, that
    /// none covers half of them, and that no other aperture has that value. Offsets there may then be taken modulo 2^32.
    pub fn declare_aperture(&self, high: Term<'a>) {
        self.apertures.borrow_mut().push(high);
    }

    /// Whether two runs of bytes with different bases lie within regions that are apart.
    fn are_apart(&self, a: (Term<'a>, u64), b: (Term<'a>, u64)) -> bool {
        let region = |(address, length): (Term<'a>, u64)| {
            let (base, offset) = address.place();
            let (size, exclusive) = *self.regions.borrow().get(&base)?;
            (offset.to_u64()?.checked_add(length)? <= size).then_some(exclusive)
        };
        region(a).zip(region(b)).is_some_and(|(a, b)| a || b)
            || a.0.aperture().zip(b.0.aperture()).is_some_and(|(a, b)| a != b)
    }
}

impl<'a> Term<'a> {
    /// The high half of this address, if it visibly lies in an aperture.
    pub fn aperture(self) -> Option<Term<'a>> {
        let high = *self.args().last().filter(|_| self.is(Op::Concat) && self.width() == 64)?;
        self.terms().apertures.borrow().contains(&high).then_some(high)
    }

    /// This address as a base and an offset, which in an aperture has 32 bits.
    pub fn place(self) -> (Term<'a>, Bits) {
        if let Some(high) = self.aperture() {
            let (base, offset) = self.trunc(32).base_and_offset();
            return (base.concat(high), offset);
        }
        // A 64-bit sum may leave the aperture, so it must not share a base with the addresses that stay inside.
        Some(self.base_and_offset())
            .filter(|(base, _)| base.aperture().is_none())
            .unwrap_or_else(|| (self, Bits::zero(self.width())))
    }

    /// The address `bytes` further on in the same access.
    pub fn advance(self, bytes: impl Into<i128>) -> Term<'a> {
        match self.aperture() {
            Some(high) => self.trunc(32).plus(bytes).concat(high),
            None => self.plus(bytes),
        }
    }

    /// How far this address lies above `other`, if that is a constant.
    pub fn distance_from(self, other: Term<'a>) -> Option<i128> {
        let ((base, offset), (other_base, other_offset)) = (self.place(), other.place());
        (base == other_base).then(|| offset.sub(&other_offset).to_i128())
    }

    /// Whether `length` bytes at this address and at `other` have some bytes in common, but not all.
    pub fn partly_overlaps(self, other: Term<'a>, length: Term<'a>) -> Term<'a> {
        self.differs(other) & ((self - other).ult(length) | (other - self).ult(length))
    }

    /// Whether both are slices of loads that take the same bits from the same memory.
    pub fn reads_the_same_as(self, other: Term<'a>) -> bool {
        let ((a, ours), (b, theirs)) = (self.slice_origin(), other.slice_origin());
        let shift = || a.arg(1).distance_from(b.arg(1)).map(|bytes| 8 * bytes + i128::from(ours) - i128::from(theirs));
        a.is(Op::Load) && b.is(Op::Load) && a.arg(0) == b.arg(0) && a.arg(1).width() <= 64 && shift() == Some(0)
    }

    pub fn load(self, address: Term<'a>, bytes: u32) -> Term<'a> {
        self.load_within(address, bytes, LOOK_BACK)
    }

    /// A load that looks past up to `writes` writes as it is built.
    pub fn load_within(self, address: Term<'a>, bytes: u32, writes: usize) -> Term<'a> {
        assert!(self.width() == MEMORY && bytes > 0, "a load from what is not a memory");
        let (terms, value) = (self.terms(), self.look_back(address, bytes, writes));
        if terms.is_recorded() && terms.apertures.borrow().is_empty() {
            terms.note_equal(|| [terms.node(Op::Load, 8 * bytes, &[self, address]), value]);
        }
        value
    }

    fn look_back(self, address: Term<'a>, bytes: u32, writes: usize) -> Term<'a> {
        let mut memory = self;
        for _ in 0..writes {
            let (older, at, written) = match (memory.op(), memory.args()) {
                (Op::Store, &[older, at, value]) => (older, at, Some((value.width() / 8).into())),
                (Op::Fill | Op::Copy, &[older, at, length, ..]) => (older, at, length.to_u64()),
                _ => break,
            };
            // A distance is signed, so a write of half of all addresses may cover what seems to lie below it.
            let Some(written) = written.filter(|written| u64::BITS - written.leading_zeros() < at.width()) else {
                break;
            };
            match address.distance_from(at) {
                Some(distance) if distance >= written.into() || -distance >= bytes.into() => {}
                Some(distance) if distance >= 0 && distance + i128::from(bytes) <= written.into() => {
                    return match memory.op() {
                        Op::Store => memory.arg(2).extract(8 * distance as u32, 8 * bytes),
                        Op::Fill => memory.arg(3).splat(bytes),
                        _ => memory.arg(3).load(memory.arg(4).advance(distance), bytes),
                    };
                }
                None if self.terms().are_apart((address, bytes.into()), (at, written)) => {}
                _ => break,
            }
            memory = older;
        }
        if memory.is(Op::Zeros) {
            self.terms().zero(8 * bytes)
        } else {
            self.terms().node(Op::Load, 8 * bytes, &[memory, address])
        }
    }

    pub fn store(self, address: Term<'a>, value: Term<'a>) -> Term<'a> {
        assert!(self.width() == MEMORY && value.width().is_multiple_of(8), "a store of part of a byte");
        if self.is(Op::Zeros) && value.is_zero() {
            self
        } else {
            self.terms().node(Op::Store, MEMORY, &[self, address, value])
        }
    }

    /// `length` has the width of the address.
    pub fn fill(self, address: Term<'a>, length: Term<'a>, byte: Term<'a>) -> Term<'a> {
        if length.is_zero() || self.is(Op::Zeros) && byte.is_zero() {
            return self;
        }
        self.terms().node(Op::Fill, MEMORY, &[self, address, length, byte])
    }

    /// `self` with `length` bytes at `address` taken from `from` in `source`.
    pub fn copy(self, address: Term<'a>, length: Term<'a>, source: Term<'a>, from: Term<'a>) -> Term<'a> {
        if source.is(Op::Zeros) {
            self.fill(address, length, self.terms().zero(8))
        } else if length.is_zero() || source == self && from == address {
            self
        } else {
            self.terms().node(Op::Copy, MEMORY, &[self, address, length, source, from])
        }
    }

    /// One step of reading the byte at `address`: the byte in terms of `read` on the memories that `self` is made
    /// from. `None` if `self` is a variable.
    pub fn read_through(
        self,
        address: Term<'a>,
        mut read: impl FnMut(Term<'a>, Term<'a>) -> Term<'a>,
    ) -> Option<Term<'a>> {
        let offset =
            |at: Term<'a>| address.distance_from(at).map_or_else(|| address - at, |distance| address.like(distance));
        let (is_new, older) = match (self.op(), self.args()) {
            (Op::Zeros, _) => return Some(self.terms().zero(8)),
            (Op::Ite, &[condition, _, otherwise]) => (condition, otherwise),
            (Op::Store, &[older, at, value]) => (offset(at).ult(at.like(value.width() / 8)), older),
            (Op::Fill | Op::Copy, &[older, at, length, ..]) => (offset(at).ult(length), older),
            _ => return None,
        };
        if is_new.is_zero() {
            return Some(read(older, address));
        }
        let new = match (self.op(), self.args()) {
            (Op::Ite, &[_, then, _]) => read(then, address),
            (Op::Store, &[_, at, value]) => {
                let bytes: Vec<_> = value.lanes(8).collect();
                offset(at).trunc(bytes.len().next_power_of_two().ilog2().max(1)).index_into(&bytes, bytes[0])
            }
            (_, &[_, at, _, source, from]) => read(source, from + offset(at).zext(from.width())),
            _ => self.arg(3),
        };
        Some(if is_new.is_ones() { new } else { is_new.select(new, read(older, address)) })
    }
}
