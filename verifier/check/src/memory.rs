//! Memory whose bytes may be poison, and what it takes for one such memory to refine another.

use std::collections::BTreeMap;

use mirtv_machine::{Event, EventKind, Objects, Value};
use mirtv_term::{Op, Term};
use rustc_hash::{FxHashMap, FxHashSet};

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

/// How many writes a comparison looks past.
const DEEPEST: usize = 512;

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

    /// What is left to show for `output` to refine `self`. Ranges that are `unseen` are left out.
    pub fn differences(
        self,
        output: Self,
        pointer_bits: u32,
        unseen: impl Fn(Range<'a>) -> bool,
    ) -> Vec<Difference<'a>> {
        let (terms, mut ranges) = (self.bits.terms(), Vec::new());
        let bits = written_ranges(self.bits, output.bits, &mut ranges);
        let poison =
            if output.may_be_poison() { written_ranges(self.poison, output.poison, &mut ranges) } else { Some(()) };
        let depth = ranges.len().min(DEEPEST) + 32;
        let compare = |address, bytes, when| {
            let read = |memory: Self| Value {
                bits: memory.bits.load_within(address, bytes, depth),
                poison: memory.poison.load_within(address, bytes, depth),
            };
            Difference { ours: read(self), theirs: read(output), when }
        };
        if bits.and(poison).is_none() {
            return vec![compare(terms.var(pointer_bits), 1, Some(terms.truth(true)))];
        }
        ranges.retain(|&range| !unseen(range));
        let differences = fragments(ranges).into_iter().map(|(address, length)| match length.to_u64() {
            Some(bytes @ 1..=LONGEST_VALUE) => compare(address, bytes as u32, None),
            _ => {
                let offset = terms.var(address.width());
                compare(address + offset, 1, Some(offset.ult(length)))
            }
        });
        differences.collect()
    }

    /// If `self` is a copy within the memory before it, and `output` makes the same copy in pieces, the condition under
    /// which they are equal: that the two ranges are the same or apart. Each piece then reads what the copy read.
    pub fn is_copied_in_pieces(self, output: Self) -> Option<Term<'a>> {
        let (Op::Copy, &[previous, to, length, source, from]) = (self.bits.op(), self.bits.args()) else { return None };
        let total = length.to_u64().filter(|&total| {
            total <= 4096 && source == previous && to.width() == from.width() && !output.may_be_poison()
        })?;
        let stores = std::iter::successors(Some(output.bits), |memory| {
            (*memory != previous && memory.op() == Op::Store).then(|| memory.arg(0))
        });
        let memories: Vec<_> = stores.take(DEEPEST).collect();
        let (mut covered, (&last, stores)) = (vec![false; total as usize], memories.split_last()?);
        for store in stores {
            let (offset, value) = (store.arg(1).distance_from(to)?, store.arg(2));
            let reads = |memory: &Term<'a>| {
                let copied = memory.load(from.advance(offset), value.width() / 8);
                value == copied || value.reads_the_same_as(copied)
            };
            memories.iter().any(reads).then_some(())?;
            let first = usize::try_from(offset).ok()?;
            covered.get_mut(first..first + value.width() as usize / 8)?.fill(true);
        }
        (last == previous && !covered.contains(&false)).then(|| !to.partly_overlaps(from, length))
    }
}

/// The output's loads. A place is a memory, a base address and an offset.
#[derive(Default)]
pub struct Loads<'a> {
    by_place: FxHashMap<(Term<'a>, Term<'a>), BTreeMap<i128, Term<'a>>>,
    all: FxHashSet<Term<'a>>,
}

impl<'a> Loads<'a> {
    /// Ignores any other term.
    pub fn add(&mut self, load: Term<'a>) {
        if let (Op::Load, &[memory, address]) = (load.op(), load.args()) {
            let (base, offset) = address.place();
            self.by_place.entry((memory, base)).or_default().entry(offset.to_i128()).or_insert(load);
            self.all.insert(load);
        }
    }

    pub fn has(&self, load: Term<'a>) -> bool {
        self.all.contains(&load)
    }

    /// A load that the output has split, as the output's parts. Any other term stays as it is.
    pub fn assemble(&self, load: Term<'a>) -> Term<'a> {
        let (Op::Load, &[memory, address]) = (load.op(), load.args()) else { return load };
        let ((base, offset), length) = (address.place(), i128::from(load.width() / 8));
        let (Some(theirs), start) = (self.by_place.get(&(memory, base)), offset.to_i128()) else { return load };
        if self.all.contains(&load) {
            return load;
        }
        let (mut parts, mut done) = (Vec::new(), 0);
        for (&at, &part) in theirs.range(start..start + length) {
            let (first, end) = (at - start, at - start + i128::from(part.width() / 8));
            if first >= done && end <= length {
                parts.extend((first > done).then(|| load.extract(8 * done as u32, 8 * (first - done) as u32)));
                parts.push(part);
                done = end;
            }
        }
        parts.extend((done < length).then(|| load.extract(8 * done as u32, 8 * (length - done) as u32)));
        load.terms().concat(parts)
    }
}

/// Two values of which the second must refine the first.
pub struct Difference<'a> {
    pub ours: Value<'a>,
    pub theirs: Value<'a>,
    /// If a new variable stands for any byte, the condition under which that byte counts.
    pub when: Option<Term<'a>>,
}

/// Ranges that cover the same bytes, cut wherever one of them begins or ends, so that no write covers part of one.
fn fragments<'a>(ranges: Vec<Range<'a>>) -> Vec<Range<'a>> {
    let (mut found, mut edges) = (Vec::new(), BTreeMap::new());
    for (address, length) in ranges {
        let (base, offset) = address.place();
        match length.to_u64() {
            Some(length) => [(0, 1), (i128::from(length), -1)].into_iter().for_each(|(past, change)| {
                edges.entry((base.id(), offset.to_i128() + past)).or_insert((address.advance(past), 0)).1 += change;
            }),
            None if found.contains(&(address, length)) => {}
            None => found.push((address, length)),
        }
    }
    let mut open = 0;
    for ((start, (address, change)), end) in edges.iter().zip(edges.keys().skip(1)) {
        open += change;
        found.extend((open > 0).then(|| (*address, address.like(end.1 - start.1))));
    }
    found
}

/// Whether a range lies in the frame that `event` leaves, so that nobody sees it. `stack` is the stack pointer on entry
/// and now: a tail call may leave its arguments between the two.
pub fn is_gone<'a>(
    event: &Event<'a>,
    (address, length): Range<'a>,
    objects: &Objects<'a>,
    stack: Option<[Term<'a>; 2]>,
) -> bool {
    let Some(length) = length.to_u64().filter(|_| event.leaves) else { return false };
    let is_below = |top| address.distance_from(top).is_some_and(|offset| offset + i128::from(length) <= 0);
    objects.resolve(address).is_some_and(|(object, offset)| object.is_stack() && object.holds(offset, length))
        || stack.is_some_and(|[top, now]| is_below(top) && (event.kind == EventKind::Return || is_below(now)))
}
