//! When two memories are equal though they were written in different orders.
//!
//! Two writes commute if their bytes are apart. Addresses may show that, or else the input may promise it: with alias
//! tags, or by naming distinct objects.

use mirtv_machine::{Access, Side, Value};
use mirtv_term::stack::deeper;
use mirtv_term::{Op, Term};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Guide, Simulation, State};
use crate::claims::{Claim, Subject};
use crate::memory::{Difference, Loads, Memory, Range};
use crate::prove::{Path, Point};

/// How many writes a comparison looks past.
const DEEPEST: usize = 512;

/// How many of the input's loads are tried as the twin of another.
const MOST_TWINS: usize = 6;

/// One of the input's accesses, with the memory that it met.
#[derive(Clone, Copy)]
struct Promise<'a> {
    at: Point,
    access: Access<'a>,
    memory: Memory<'a>,
    /// The memory that its value is written in terms of, in which its bytes are the same.
    read: Memory<'a>,
    offset: i128,
    bytes: i128,
}

#[derive(Default)]
pub(super) struct Accesses<'a> {
    /// Each side's, with their lines.
    pub made: [Vec<(Point, Access<'a>, u32)>; 2],
    /// For a stage that follows an event which leaves memory alone, the first stage since one that does not.
    eras: FxHashMap<u32, u32>,
    /// By base address and era.
    promises: FxHashMap<(Term<'a>, u32), Vec<Promise<'a>>>,
    /// What each of the input's copies and fills has started from, by stage.
    before_ranges: FxHashMap<u32, Vec<Memory<'a>>>,
    /// What the output has read before the input: as terms, and by base address.
    loads: Loads<'a>,
    reads: FxHashMap<Term<'a>, Vec<Read<'a>>>,
    /// What has made each of the output's memories, where the input is LLVM IR.
    changes: FxHashMap<Memory<'a>, Change<'a>>,
}

struct Read<'a> {
    path: Path,
    span: Span<'a>,
    address: Term<'a>,
    /// Memories in which its bytes are the same, the latest first. It is written in terms of that one.
    memories: SmallVec<[Memory<'a>; 1]>,
}

#[derive(Clone, Copy)]
struct Change<'a> {
    at: Point,
    access: Access<'a>,
    previous: Memory<'a>,
}

impl<'a> Accesses<'a> {
    pub fn era(&self, stage: u32) -> u32 {
        self.eras.get(&stage).copied().unwrap_or(stage)
    }

    /// Notes that what the input has promised by one stage still holds in the next.
    pub fn prolong(&mut self, stage: u32, next: u32) {
        self.eras.insert(next, self.era(stage));
    }

    /// Notes that an access of the output's has turned one memory into another.
    pub fn change(&mut self, at: Point, access: Access<'a>, [previous, new]: [Memory<'a>; 2]) {
        if previous != new {
            self.changes.insert(new, Change { at, access, previous });
        }
    }

    pub fn promise(&mut self, at: Point, access: Access<'a>, memory: Memory<'a>) {
        if let Some(bytes) = access.length.to_u64() {
            let (base, offset) = access.address.place();
            let promise = Promise { at, access, memory, read: memory, offset: offset.to_i128(), bytes: bytes.into() };
            self.promises.entry((base, self.era(at.stage))).or_default().push(promise);
        }
    }
}

/// A run of bytes at a known distance from a base.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Span<'a> {
    base: Term<'a>,
    start: i128,
    end: i128,
}

impl<'a> Span<'a> {
    fn at(address: Term<'a>, bytes: u32) -> Self {
        let (base, offset) = address.place();
        Span { base, start: offset.to_i128(), end: offset.to_i128() + i128::from(bytes) }
    }
}

#[derive(Clone, Copy)]
struct Write<'a> {
    span: Span<'a>,
    address: Term<'a>,
    value: Term<'a>,
    /// It is made only if this holds.
    guard: Term<'a>,
}

/// The last memory that two have in common, and the stores that each has made since, the latest first.
fn unfold<'a>(mut memories: [Term<'a>; 2], left: &mut usize) -> Option<(Term<'a>, [Vec<Write<'a>>; 2])> {
    let mut writes = [Vec::new(), Vec::new()];
    while memories[0] != memories[1] {
        *left = left.checked_sub(1)?;
        let newer = usize::from(memories[1].id() > memories[0].id());
        memories[newer] = match (memories[newer].op(), memories[newer].args()) {
            (Op::Store, &[older, address, value]) => {
                writes[newer].push(Write {
                    span: Span::at(address, value.width() / 8),
                    address,
                    value,
                    guard: value.terms().truth(true),
                });
                older
            }
            (Op::Ite, &[condition, then, otherwise]) => {
                let (older, arms) = deeper(|| unfold([then, otherwise], left))?;
                for (arm, holds) in arms.into_iter().zip([condition, !condition]) {
                    writes[newer].extend(arm.into_iter().map(|write| Write { guard: holds & write.guard, ..write }));
                }
                older
            }
            _ => return None,
        };
    }
    Some((memories[0], writes))
}

/// The stores that each memory has made since the last that they have in common, in order.
fn writes_since<'a>(memories: [Term<'a>; 2]) -> Option<[Vec<Write<'a>>; 2]> {
    let writes = unfold(memories, &mut { DEEPEST })?.1;
    // Each is cut wherever another begins or ends.
    let mut edges = FxHashMap::<_, Vec<_>>::default();
    writes
        .iter()
        .flatten()
        .for_each(|Write { span, .. }| edges.entry(span.base).or_default().extend([span.start, span.end]));
    edges.values_mut().for_each(|edges| {
        edges.sort_unstable();
        edges.dedup();
    });
    let pieces = |&Write { span, address, value, guard }: &Write<'a>| {
        let edges = &edges[&span.base];
        let within =
            &edges[edges.partition_point(|&edge| edge < span.start)..edges.partition_point(|&edge| edge <= span.end)];
        within.windows(2).map(move |ends| Write {
            span: Span { start: ends[0], end: ends[1], ..span },
            address: address.advance(ends[0] - span.start),
            value: value.extract(8 * (ends[0] - span.start) as u32, 8 * (ends[1] - ends[0]) as u32),
            guard,
        })
    };
    Some(writes.each_ref().map(|writes| writes.iter().rev().flat_map(pieces).collect()))
}

impl<'a> Simulation<'_, '_, 'a> {
    /// The input's accesses so far in this era that touch some of `span` and surely happen if `guard` holds, the latest first.
    fn promises(&self, at: Point, span: Span<'a>, guard: Term<'a>) -> impl Iterator<Item = &Promise<'a>> + Clone {
        let (all, paths) = (self.accesses.promises.get(&(span.base, self.accesses.era(at.stage))), &self.prover.paths);
        let all = all
            .into_iter()
            .flatten()
            .rev()
            .filter(move |it| it.at.stage <= at.stage || it.access.is_spill(&self.programs[0]));
        let happens = move |path: Path| {
            let mut more = paths.conditions(path, paths.common(path, at.path));
            more.all(|condition| condition == guard || guard.op() == Op::And && guard.args().contains(&condition))
        };
        all.filter(move |it| it.offset < span.end && span.start < it.offset + it.bytes && happens(it.at.path))
    }

    /// Each span comes with the condition on which it is touched.
    fn are_apart(
        &self,
        at: Point,
        (first, ours): (Span<'a>, Term<'a>),
        (second, theirs): (Span<'a>, Term<'a>),
    ) -> bool {
        if !ours.is_ones() && (ours & theirs).is_zero() {
            return true;
        } else if first.base == second.base {
            return (first.end <= second.start || second.end <= first.start)
                && (first.start - second.start).abs() < 1 << 30;
        }
        let covering = |span: Span<'a>, guard| {
            self.promises(at, span, guard).filter(move |it| it.offset <= span.start && span.end <= it.offset + it.bytes)
        };
        let (input, objects) = (&self.programs[0], self.prover.objects);
        covering(first, ours)
            .any(|ours| covering(second, theirs).any(|theirs| ours.access.excludes(theirs.access, input, objects)))
    }

    /// The values that must be equal for two memories to be so, at least within `only`.
    fn matched_writes(
        &self,
        at: Point,
        memories: [Memory<'a>; 2],
        only: Option<Span<'a>>,
    ) -> Option<Vec<(Term<'a>, [Term<'a>; 2])>> {
        if memories[1].may_be_poison() {
            return None;
        }
        let always = self.terms().truth(true);
        let [mut ours, theirs] = writes_since(memories.map(|memory| memory.bits))?.map(|mut writes| {
            writes.retain_mut(|write| {
                write.guard = self.known(at.path, write.guard).map_or(write.guard, |holds| self.terms().truth(holds));
                !write.guard.is_zero()
                    && only.is_none_or(|span| !self.are_apart(at, (write.span, write.guard), (span, always)))
            });
            writes
        });
        let mut pairs = Vec::new();
        for write in theirs {
            let is_twin = |other: &Write<'a>| (other.span, other.guard) == (write.span, write.guard);
            let is_in_the_way =
                |other: &Write<'a>| !self.are_apart(at, (other.span, other.guard), (write.span, write.guard));
            let twin = ours.remove(ours.iter().position(|other| is_twin(other) || is_in_the_way(other))?);
            is_twin(&twin).then(|| pairs.push((write.address, [twin.value, write.value])))?;
        }
        ours.is_empty().then_some(pairs)
    }

    fn are_plainly_equal(&self, at: Point, memories: [Memory<'a>; 2], only: Option<Span<'a>>) -> bool {
        memories[0] == memories[1]
            || !memories[0].may_be_poison()
                && self.matched_writes(at, memories, only).is_some_and(|pairs| pairs.iter().all(|(_, [a, b])| a == b))
    }

    /// A memory from which the input has read just these bytes, and in which they are what they are in `memory`.
    fn earlier_memory(&self, at: Point, memory: Memory<'a>, span: Span<'a>, skipped: usize) -> Option<Memory<'a>> {
        let loads = self.promises(at, span, self.terms().truth(true)).filter(|it| !it.access.writes);
        let twins = loads.filter(|it| (it.offset, it.offset + it.bytes) == (span.start, span.end)).skip(skipped);
        let is_equal =
            |it: &&Promise<'a>| it.access.is_invariant() || self.are_plainly_equal(at, [it.memory, memory], Some(span));
        let same = twins.clone().take(DEEPEST).find(|it| it.memory == memory);
        same.or_else(|| twins.take(MOST_TWINS).find(is_equal)).map(|it| it.read)
    }

    /// For the input's latest load: the memory of an earlier one that must have given the same.
    pub(super) fn reread(
        &mut self,
        at: Point,
        memory: Memory<'a>,
        address: Term<'a>,
        bytes: u32,
    ) -> Option<Memory<'a>> {
        let span = Span::at(address, bytes);
        let earlier = self.earlier_memory(at, memory, span, 1)?;
        let key = (span.base, self.accesses.era(at.stage));
        let latest = self.accesses.promises.get_mut(&key)?.last_mut()?;
        latest.read = earlier;
        Some(earlier)
    }

    /// Reads the output's memory, but takes each part from the input's where that is known to hold the same.
    pub(super) fn read_as_input(&self, at: Point, memory: Memory<'a>, address: Term<'a>, bytes: u32) -> Value<'a> {
        if let Some(earlier) = self.earlier_memory(at, memory, Span::at(address, bytes), 0) {
            return earlier.read(address, bytes);
        }
        let (span, mut value) = (Span::at(address, bytes), memory.read(address, bytes));
        let mut taken: Vec<Span> = Vec::new();
        for load in
            self.promises(at, span, self.terms().truth(true)).filter(|it| !it.access.writes).take(4 * MOST_TWINS)
        {
            let part =
                Span { start: load.offset.max(span.start), end: (load.offset + load.bytes).min(span.end), ..span };
            if taken.iter().all(|other| other.end <= part.start || part.end <= other.start)
                && (load.access.is_invariant() || self.are_plainly_equal(at, [load.memory, memory], Some(part)))
            {
                let bits = |from: i128, to: i128| 8 * (to - from) as u32;
                let whole = load.read.read(load.access.address, load.bytes as u32);
                value = value.insert(
                    bits(span.start, part.start),
                    whole.extract(bits(load.offset, part.start), bits(part.start, part.end)),
                );
                taken.push(part);
            }
        }
        value
    }

    /// Reads the output's memory, and notes it for the input.
    ///
    /// A selector may put a load after stores that the input makes later, and so has yet to promise anything of. The
    /// output's own promises then show which earlier memories would give the same. They are all to be shown to follow
    /// from the input's.
    pub(super) fn read_first(&mut self, at: Point, memory: Memory<'a>, address: Term<'a>, bytes: u32) -> Value<'a> {
        let (output, objects, span) = (&self.programs[1], self.prover.objects, Span::at(address, bytes));
        let load =
            self.accesses.made[1].last().map(|found| found.1).filter(|load| !load.writes && load.address == address);
        let earlier = |memory: &Memory<'a>| {
            let (load, Change { at: then, access, previous }) = (load?, *self.accesses.changes.get(memory)?);
            let is_apart = match (access.address.distance_from(address), access.length.to_u64()) {
                (Some(distance), Some(length)) => {
                    (i128::from(bytes)..1 << 30).contains(&distance)
                        || (i128::from(length)..1 << 30).contains(&-distance)
                }
                _ => {
                    load.excludes(access, output, objects)
                        || load.is_outside_frame(output) && access.object(objects).is_some_and(|it| it.is_stack())
                }
            };
            (is_apart && then.stage == at.stage && self.prover.paths.begins_with(at.path, then.path))
                .then_some(previous)
        };
        let memories: SmallVec<[Memory; 1]> = std::iter::successors(Some(memory), earlier).take(DEEPEST).collect();
        let value = memory.read(address, bytes);
        [value.bits, value.poison].into_iter().for_each(|load| self.accesses.loads.add(load));
        self.accesses.reads.entry(span.base).or_default().push(Read { path: at.path, span, address, memories });
        value
    }

    /// Reads the input's memory, but takes each part from the output's where that is known to hold the same.
    pub(super) fn read_as_output(
        &self,
        at: Point,
        memory: Memory<'a>,
        address: Term<'a>,
        bytes: u32,
        is_invariant: bool,
    ) -> Value<'a> {
        let (own, span, loads) = (memory.read(address, bytes), Span::at(address, bytes), &self.accesses.loads);
        let mut value = Value { bits: loads.assemble(own.bits), poison: loads.assemble(own.poison) };
        if loads.has(own.bits) || !own.bits.pieces().any(|it| it.slice_origin().0.op() == Op::Load) {
            return value;
        }
        let reads = self.accesses.reads.get(&span.base).into_iter().flatten().rev().take(DEEPEST);
        let mut taken: Vec<Span> = Vec::new();
        let is_same = |theirs: &Memory<'a>, part| {
            let pairs = self.matched_writes(at, [memory, Memory::defined(theirs.bits)], Some(part));
            pairs.is_some_and(|pairs| pairs.iter().all(|(_, [a, b])| a == b))
        };
        let overlapping = reads.filter(|it| it.span.start < span.end && span.start < it.span.end);
        for Read { path, span: read, address: start, memories } in overlapping.take(4 * MOST_TWINS) {
            let (part, start) =
                (Span { start: read.start.max(span.start), end: read.end.min(span.end), ..span }, *start);
            let theirs = &memories[0];
            if taken.iter().all(|other| other.end <= part.start || part.end <= other.start)
                && (memories.iter().any(|it| it.bits == memory.bits)
                    || is_invariant && self.prover.paths.implies(at.path, *path)
                    || is_same(theirs, part)
                    || memories.len() > 1 && is_same(&memories[memories.len() - 1], part))
            {
                let bits = |from: i128, to: i128| 8 * (to - from) as u32;
                let whole = theirs.bits.load(start, (read.end - read.start) as u32);
                let piece = whole.extract(bits(read.start, part.start), bits(part.start, part.end));
                value.bits = value.bits.insert(bits(span.start, part.start), piece);
                taken.push(part);
            }
        }
        value
    }

    /// What a copy of the input's reads, in the output's terms, if the output has loaded all of it and some of it later.
    pub(super) fn copied_by_output(&self, memory: Memory<'a>, from: Term<'a>, bytes: u32) -> Option<Value<'a>> {
        let (span, mut pieces, mut is_late) = (Span::at(from, bytes), Vec::new(), false);
        let (reads, mut next) = (self.accesses.reads.get(&span.base)?, span.start);
        while next < span.end {
            let is_next = |it: &&Read<'a>| {
                it.span.start <= next && next < it.span.end && it.memories.iter().any(|it| it.bits == memory.bits)
            };
            let Read { span: read, address, memories, .. } = reads.iter().rev().take(DEEPEST).find(is_next)?;
            let (whole, end) =
                (memories[0].bits.load(*address, (read.end - read.start) as u32), read.end.min(span.end));
            pieces.push(whole.extract(8 * (next - read.start) as u32, 8 * (end - next) as u32));
            (next, is_late) = (end, is_late || memories[0].bits != memory.bits);
        }
        is_late.then(|| Value { bits: self.terms().concat(pieces), poison: memory.poison.load(from, bytes) })
    }

    /// The memory that a copy or a fill starts from. The output takes one of the input's that is the same.
    pub(super) fn before_range(&mut self, side: Side, at: Point, memory: Memory<'a>) -> Memory<'a> {
        let known = self.accesses.before_ranges.entry(at.stage).or_default();
        if side == Side::Before {
            known.push(memory);
            return memory;
        }
        let mut known = self.accesses.before_ranges[&at.stage].iter().rev().take(16 * MOST_TWINS);
        known.find(|&&other| self.are_plainly_equal(at, [other, memory], None)).copied().unwrap_or(memory)
    }

    /// Claims that the second memory refines the first, but for ranges that are `unseen`.
    pub(super) fn claim_memory(
        &mut self,
        at: Point,
        memories: [Memory<'a>; 2],
        line: u32,
        unseen: &dyn Fn(Range<'a>) -> bool,
        guide: &mut dyn Guide<'a>,
    ) {
        let [ours, theirs] =
            memories.map(|it| Memory { bits: self.choices.resolve(it.bits), poison: self.choices.resolve(it.poison) });
        let subject = Subject::new("that memory is the same", line);
        if ours == theirs {
        } else if let Some(pairs) = self.matched_writes(at, [ours, theirs], None) {
            for (address, [bits, theirs]) in pairs.into_iter().filter(|(_, [ours, theirs])| ours != theirs) {
                // A byte that ends up as poison may hold anything, whichever write gave it.
                let poison = ours.poison.load(address, bits.width() / 8);
                self.claim(at, Value { bits, poison }, theirs.into(), subject, guide);
            }
        } else {
            for Difference { ours, theirs, when } in
                ours.differences(theirs, self.programs[0].model.isa.pointer_bits(), unseen)
            {
                let Some(when) = when else {
                    self.claim(at, ours, theirs, subject, guide);
                    continue;
                };
                self.has_probes = true;
                guide.aim(&mut self.choices, ours.bits, theirs.bits);
                self.claims.push((Claim { ours, theirs, when, at }, subject));
            }
        }
    }

    /// Whether the two memories have had the same writes, but for their order and perhaps their values.
    pub fn have_same_writes(&self, state: &State<'a>) -> Option<Vec<[Term<'a>; 2]>> {
        let pairs =
            self.matched_writes(self.here(state), state.threads.each_ref().map(|thread| thread.memory), None)?;
        Some(pairs.into_iter().map(|(_, values)| values).collect())
    }

    /// Gives the input another memory, and claims that it refines the old one. `in_pieces` says that the old one ends
    /// in a copy which this makes in pieces.
    pub fn restate_memory(
        &mut self,
        state: &mut State<'a>,
        memory: Memory<'a>,
        in_pieces: bool,
        guide: &mut dyn Guide<'a>,
    ) {
        if !state.is_scratch {
            let (at, old) = (self.here(state), std::mem::replace(&mut state.threads[0].memory, memory));
            match in_pieces.then(|| old.is_copied_in_pieces(memory)).flatten() {
                Some(are_apart) => self.forbid(at, !are_apart, Subject::new("that memory is the same", 0)),
                None => self.claim_memory(at, [old, memory], 0, &|_| false, guide),
            }
        }
    }
}
