//! Memory whose bytes may be poison, and what it takes for one such memory to refine another.

use rustc_hash::FxHashSet;

use crate::machine::Value;
use crate::term::{Op, Term};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Memory<'a> {
    pub bits: Term<'a>,
    /// The mask of each byte.
    pub poison: Term<'a>,
}

/// A run of bytes: its address and its length.
pub type Range<'a> = (Term<'a>, Term<'a>);

/// A range up to this long is compared as one value.
const LONGEST_VALUE: u64 = 256;

/// The ranges outside which two byte arrays are visibly equal, if they are built on a common one.
fn written_ranges<'a>(mut a: Term<'a>, mut b: Term<'a>, ranges: &mut Vec<Range<'a>>) -> Option<()> {
    while a != b {
        let newer = if a.id() > b.id() { &mut a } else { &mut b };
        ranges.push(match newer.op() {
            Op::Store => (newer.arg(1), newer.arg(1).like(newer.arg(2).width() / 8)),
            Op::Fill | Op::Copy => (newer.arg(1), newer.arg(2)),
            _ => return None,
        });
        *newer = newer.arg(0);
    }
    Some(())
}

impl<'a> Memory<'a> {
    pub fn defined(bits: Term<'a>) -> Self {
        Memory { bits, poison: bits.terms().zero_memory() }
    }

    pub fn may_be_poison(self) -> bool {
        self.poison.op() != Op::Zeros
    }

    pub fn select(condition: Term<'a>, then: Self, otherwise: Self) -> Self {
        Memory {
            bits: condition.select(then.bits, otherwise.bits),
            poison: condition.select(then.poison, otherwise.poison),
        }
    }

    pub fn read(self, address: Term<'a>, bytes: u32) -> Value<'a> {
        Value { bits: self.bits.load(address, bytes), poison: self.poison.load(address, bytes) }
    }

    pub fn write(self, address: Term<'a>, value: Value<'a>) -> Self {
        Memory { bits: self.bits.store(address, value.bits), poison: self.poison.store(address, value.poison) }
    }

    pub fn fill(self, (address, length): Range<'a>, byte: Value<'a>) -> Self {
        Memory {
            bits: self.bits.fill(address, length, byte.bits),
            poison: self.poison.fill(address, length, byte.poison),
        }
    }

    pub fn copy(self, (address, length): Range<'a>, source: Self, from: Term<'a>) -> Self {
        Memory {
            bits: self.bits.copy(address, length, source.bits, from),
            poison: self.poison.copy(address, length, source.poison, from),
        }
    }

    /// Pairs of values such that `output` refines `self` if each second refines its first, each with the condition
    /// under which it counts. Ranges that are `unseen` are left out. Also gives whether a new
    /// variable stands for any byte in some pair.
    pub fn differences(
        self,
        output: Self,
        pointer_bits: u32,
        unseen: impl Fn(Range<'a>) -> bool,
    ) -> (Vec<(Value<'a>, Value<'a>, Term<'a>)>, bool) {
        let (terms, mut ranges) = (self.bits.terms(), Vec::new());
        let pair = |address, bytes, when| (self.read(address, bytes), output.read(address, bytes), when);
        let bits = written_ranges(self.bits, output.bits, &mut ranges);
        let poison = if output.poison.op() == Op::Zeros {
            Some(())
        } else {
            written_ranges(self.poison, output.poison, &mut ranges)
        };
        if bits.and(poison).is_none() {
            return (vec![pair(terms.var(pointer_bits), 1, terms.truth(true))], true);
        }
        let mut seen = FxHashSet::default();
        ranges.retain(|&range| seen.insert(range) && !unseen(range));
        let compare = |(address, length): Range<'a>| match length.to_u64() {
            Some(bytes @ 1..=LONGEST_VALUE) => pair(address, bytes as u32, terms.truth(true)),
            _ => {
                let offset = terms.var(address.width());
                pair(address + offset, 1, offset.ult(length))
            }
        };
        let probes = ranges.iter().any(|range| !matches!(range.1.to_u64(), Some(1..=LONGEST_VALUE)));
        (ranges.into_iter().map(compare).collect(), probes)
    }
}
