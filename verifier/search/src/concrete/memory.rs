//! One side's memory in a concrete run.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::hash::BuildHasher;

use mirtv_machine::{Access, Objects, Program, Side, Value};
use mirtv_term::Term;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::conduct::Visit;
use super::witness::Witness;

#[derive(Clone, Copy)]
pub struct Byte<'a> {
    /// `None` where the contents were given up, until they are next read.
    pub value: Option<Value<'a>>,
    /// The last event that could change memory before it was written.
    pub last_event: u32,
    /// The step that wrote it.
    pub writer: Option<u32>,
}

pub struct Memory<'r, 'a> {
    program: &'r Program<'a>,
    objects: &'r Objects<'a>,
    witness: &'r RefCell<Witness>,
    bytes: FxHashMap<u64, Byte<'a>>,
    /// The last event that could change memory.
    pub last_event: u32,
    /// Addresses written since the two sides' memories were last compared.
    pub dirty: BTreeSet<u64>,
    /// The stack objects whose addresses have got out.
    escaped: FxHashSet<Term<'a>>,
    /// For each byte touched, whether it was written, and the step that first touched it so.
    pub touched: FxHashMap<u64, (bool, u32)>,
    pub visits: Vec<Visit<'a>>,
    /// For each byte, hashes of its reads and writes: one that ignores their order, and one that does not.
    history: FxHashMap<u64, (u64, u64)>,
}

impl<'r, 'a> Memory<'r, 'a> {
    pub fn new(program: &'r Program<'a>, objects: &'r Objects<'a>, witness: &'r RefCell<Witness>) -> Self {
        let (bytes, dirty, escaped, touched, history) = Default::default();
        Memory { program, objects, witness, bytes, last_event: 0, dirty, escaped, touched, visits: Vec::new(), history }
    }

    pub fn pointer(&self, address: u64) -> Term<'a> {
        self.objects.terms().int(self.program.model.isa.pointer_bits(), address)
    }

    /// Whether `value` points into or just past a stack object whose address has not got out. Gives that address.
    fn hidden_object(&self, value: Term<'a>) -> Option<Term<'a>> {
        let inside = |value| self.objects.resolve(value).filter(|(object, _)| object.is_stack());
        let near_stack = value.to_u64().is_some_and(|address| {
            self.objects.may_be_stack(address, value.width()) || self.objects.is_in_new_frame(address)
        });
        let (object, _) = near_stack.then(|| inside(value).or_else(|| inside(value.plus(-1))))??;
        // The stack pointer, which every call sees, may point at a slot.
        let is_slot =
            object.is_private() && value.to_u64().is_some_and(|address| self.objects.is_in_new_frame(address));
        (is_slot || !self.escaped.contains(&object.address)).then_some(object.address)
    }

    pub fn is_hidden(&self, value: Term<'a>) -> bool {
        self.hidden_object(value).is_some()
    }

    /// Whether the latest access, which is of `address`, is to a slot that nothing outside can read.
    pub fn is_spill_slot(&self, address: Term<'a>) -> bool {
        self.objects.resolve(address).is_some_and(|(object, _)| object.is_private())
            || self.visits.last().is_some_and(|visit| visit.access.is_spill(self.program))
    }

    /// Notes that `value` may be seen from outside.
    pub fn expose(&mut self, value: Term<'a>) {
        let isa = &self.program.model.isa;
        let bits = if isa.has_aperture(isa.stack_space()) { 32 } else { isa.pointer_bits() };
        if value.width().is_multiple_of(bits) {
            let objects: Vec<_> = value.lanes(bits).filter_map(|word| self.hidden_object(word)).collect();
            self.escaped.extend(objects);
        }
    }

    pub fn touch(&mut self, access: Access<'a>, (start, length): (u64, u64), step: u32) {
        self.visits.push(Visit { access, start, length, last_event: self.last_event, step });
        let readable = if self.program.side == Side::Before {
            length.next_multiple_of(access.alignment.clamp(1, 4096))
        } else {
            length
        };
        for offset in 0..readable {
            let writes = access.writes && offset < length;
            let entry = self.touched.entry(start.wrapping_add(offset)).or_insert((writes, step));
            if writes && !entry.0 {
                *entry = (true, step);
            }
        }
    }

    pub fn write(&mut self, address: u64, value: Option<Value<'a>>, writer: u32) {
        self.bytes.insert(address, Byte { value, last_event: self.last_event, writer: Some(writer) });
        self.dirty.insert(address);
        self.note(address, value.map(|value| value.bits));
    }

    /// Adds a write of `value`, or a read, to a byte's history.
    pub fn note(&mut self, address: u64, value: Option<Term<'a>>) {
        let (set, sequence) = self.history.entry(address).or_default();
        (*set, *sequence) =
            (set.wrapping_add(FxBuildHasher.hash_one((1, value))), FxBuildHasher.hash_one((*sequence, value, 1)));
    }

    /// Whether the other side did the same things to some byte in another order, where this side's promises may say
    /// that no two accesses reach that byte. Where they surely do, any other history counts: a run that ends at its
    /// first difference may not have come to all that was reordered.
    pub fn is_freely_reordered_in(&self, other: &Self) -> bool {
        let has_noalias = self.program.has_noalias_parameter();
        let may_break_a_promise = |address: u64, is_reordered: bool| {
            let mut visits: Vec<_> =
                self.visits.iter().filter(|visit| visit.covers(address)).map(|it| it.access).collect();
            visits.sort_by_key(|access| (access.described_by.as_ptr(), access.writes));
            visits.dedup_by_key(|access| (access.described_by.as_ptr(), access.writes));
            let mut writes = visits.iter().filter(|access| access.writes);
            let is_other = |a: &Access, b: &Access| !std::ptr::eq(a.described_by, b.described_by);
            writes.any(|write| {
                visits.iter().any(|access| {
                    is_other(write, access)
                        && (is_reordered && !write.may_alias(*access, has_noalias)
                            || self.may_swap([*write, *access], address, other)
                            || write.excludes(*access, self.program, self.objects))
                })
            })
        };
        self.history.iter().any(|(&address, ours)| {
            let theirs = other.history.get(&address).copied().unwrap_or_default();
            ours.1 != theirs.1 && may_break_a_promise(address, ours.0 == theirs.0)
        })
    }

    /// Whether the other side has two accesses of a byte in another order, and the LLVM IR may allow that.
    fn may_swap(&self, pair: [Access<'a>; 2], address: u64, other: &Self) -> bool {
        let pointers = |access: Access<'a>| access.operands().filter_map(|it| it.spelling.0.pointer.as_ref());
        let is_like = |ours: Access<'a>, theirs: Access<'a>| {
            ours.writes == theirs.writes && pointers(ours).any(|name| pointers(theirs).any(|other| name == other))
        };
        let order = |side: &Self| -> Vec<_> {
            let visits = side.visits.iter().filter(|visit| visit.covers(address));
            visits.filter_map(|visit| pair.iter().position(|&access| is_like(access, visit.access))).collect()
        };
        let is_within = |part: &[usize], whole: &[usize]| {
            let mut rest = whole.iter();
            part.iter().all(|wanted| rest.any(|found| found == wanted))
        };
        let is_swapped = |[ours, theirs]: [Vec<usize>; 2]| !is_within(&ours, &theirs) && !is_within(&theirs, &ours);
        pair[0].operands().any(|ours| pair[1].operands().any(|theirs| self.program.may_keep_apart(ours, theirs)))
            && is_swapped([self, other].map(order))
    }

    /// What is at `address` after the event `last_event`, if the run or the witness has settled that.
    fn settled(&mut self, address: u64, last_event: u32) -> Option<Byte<'a>> {
        let (terms, pointer, own) = (self.objects.terms(), self.pointer(address), self.bytes.get(&address).copied());
        let outside = |bits: Term<'a>| Byte { value: Some(bits.into()), last_event, writer: None };
        if let Some(constant) = self.objects.constant_at(self.program, pointer, 1) {
            return Some(outside(constant));
        }
        let object = self.objects.resolve(pointer).map(|found| found.0);
        let (on_stack, constant) = object.map_or((false, false), |object| (object.is_stack(), object.constant));
        let constant = constant || self.objects.is_argument(pointer);
        let last_event = if constant || on_stack && self.is_hidden(pointer) { 0 } else { last_event };
        let witness = self.witness.borrow();
        let since = match own {
            Some(own) if own.last_event >= last_event && own.value.is_some() => return Some(own),
            _ if witness.calls_write() && last_event > 0 => last_event,
            Some(own) => own.last_event + 1,
            None => on_stack.into(),
        };
        let listed = witness.byte(address, since, last_event).map(|byte| outside(terms.int(8, byte)));
        if listed.is_some() || witness.calls_write() && last_event > 0 {
            return listed;
        }
        match own.filter(|own| own.value.is_some()) {
            None if on_stack && self.program.side == Side::Before => {
                let chosen =
                    Byte { last_event: own.map_or(0, |own| own.last_event), ..outside(terms.marked_var(8, 0, true)) };
                self.bytes.insert(address, chosen);
                Some(chosen)
            }
            None => witness.byte(address, 0, 0).map(|byte| outside(terms.int(8, byte))),
            own => own,
        }
    }

    /// The bytes at `address` after the event `last_event`. `pointer` is a hint that they will be used as an address.
    pub fn read(&mut self, address: u64, count: u32, last_event: u32, pointer: bool) -> Vec<Byte<'a>> {
        let read = |index: u32| {
            let at = address.wrapping_add(index.into());
            self.settled(at, last_event).unwrap_or_else(|| {
                let is_on_stack = self.objects.resolve(self.pointer(at)).is_some_and(|(object, _)| object.is_stack());
                let changes = self.witness.borrow().calls_write() && !(is_on_stack && self.is_hidden(self.pointer(at)));
                let constant = self.objects.resolve(self.pointer(at)).is_some_and(|(object, _)| object.constant)
                    || self.objects.is_argument(self.pointer(at));
                self.witness.borrow_mut().fill(
                    address,
                    count,
                    if changes && !constant { last_event } else { 0 },
                    pointer,
                );
                self.settled(at, last_event).expect("the byte has just been listed")
            })
        };
        (0..count).map(read).collect()
    }
}
