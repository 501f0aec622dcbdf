//! Loads, stores and atomic operations, and what their memory operands make of them.

use mirtv_ir::{MemFlags, MemOperand, Ordering};
use mirtv_term::Term;

use crate::{
    Breach, Contents, Event, EventKind, Lane, Object, ObjectKey, Pointer, Result, Space, Step, Value, has_mask,
    unsupported,
};

bitflags::bitflags! {
    /// What an access promises about order. A stronger one may stand in for a weaker.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Strength: u16 {
        const ACQUIRE = 1;
        const RELEASE = 1 << 1;
        /// An acquiring read that also stays after earlier releasing writes.
        const SEQUENTIAL = 1 << 2;
        /// The rest are what an atomic access's memory operand tells later passes.
        const STATED_ORDERED = 1 << 3;
        const STATED_SEQUENTIAL = 1 << 4;
        const STATED_SYSTEM_WIDE = 1 << 5;
        const STATED_VOLATILE = 1 << 6;
        /// An update of two registers' worth has read both at one instant.
        const WHOLE = 1 << 7;
        /// The bits of a GPU's cache policy.
        const POLICY = 0xff << 8;
    }
}

bitflags::bitflags! {
    /// What a copy or a fill says of itself.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Copying: u8 {
        /// It is a call of the library. No pass may remove that, even if nothing reads the result.
        const CALLED = 1;
        /// It is a call, or may become one.
        const CALLABLE = 1 << 1;
        /// It may not become one.
        const INLINE = 1 << 2;
        /// It may come after the epilogue, so its bytes are promised to lie outside the frame.
        const TAIL = 1 << 3;
    }
}

/// The end of an atomic update.
#[derive(Clone, Copy)]
pub struct Completion<'a> {
    pub value: Value<'a>,
    /// Whether it writes the value.
    pub writes: Term<'a>,
    /// Whether it gets through: a store-exclusive may fail.
    pub succeeds: Term<'a>,
    pub strength: Strength,
}

impl<'a> Completion<'a> {
    pub const GUARANTEES: u32 = 3;

    /// A bit for each thing that it guarantees only on some runs: that it writes, which other threads can tell even
    /// if the value stays, that it releases, and that it was whole. `begun` is the strength that the update began with.
    pub fn guarantees(self, begun: Strength) -> Term<'a> {
        let given = |strength: Strength, flag, on: Term<'a>| if strength.contains(flag) { on } else { on.like(0) };
        let releases = given(begun | self.strength, Strength::RELEASE, self.writes);
        self.writes.concat(releases).concat(given(self.strength, Strength::WHOLE, self.succeeds))
    }
}

impl Strength {
    /// A load of 16 bytes is one access only if the store that goes with it succeeds.
    fn of_completing(value: Value) -> Strength {
        if value.width() == 128 { Strength::WHOLE } else { Strength::empty() }
    }

    /// What `ordering` asks of an access that reads, writes or does both.
    pub fn of(ordering: Ordering, reads: bool, writes: bool) -> Strength {
        let mut strength = Strength::empty();
        strength.set(
            Strength::ACQUIRE,
            reads && matches!(ordering, Ordering::Acquire | Ordering::AcqRel | Ordering::SeqCst),
        );
        strength.set(
            Strength::RELEASE,
            writes && matches!(ordering, Ordering::Release | Ordering::AcqRel | Ordering::SeqCst),
        );
        strength.set(Strength::SEQUENTIAL, reads && ordering == Ordering::SeqCst);
        strength
    }
}

/// A run of bytes that an instruction touches.
#[derive(Clone, Copy, Debug)]
pub struct Access<'a> {
    pub address: Term<'a>,
    /// As wide as the address.
    pub length: Term<'a>,
    /// What the instruction states.
    pub alignment: u64,
    pub writes: bool,
    pub space: Space,
    /// All the instruction's memory operands.
    pub described_by: &'a [MemOperand],
    /// It visibly lies where those say, in each global or stack object that they name.
    pub is_named: bool,
    /// It is known to lie where they say, relative to each value of the LLVM IR that they name.
    pub is_placed: bool,
    /// The stack pointer at the time, unless the instruction itself moves that.
    pub top: Option<Term<'a>>,
    pub copying: Copying,
    /// It is atomic or volatile, so that others may see any further write of its bytes.
    pub is_event: bool,
    /// A bit for each of its first bytes that the run has taken to hold anything, whatever is in memory.
    pub ignored: u64,
}

impl<'a> Access<'a> {
    /// One that promises nothing.
    pub fn unnamed_write(address: Term<'a>, length: Term<'a>) -> Self {
        let (space, is_named, is_placed, top, copying, is_event) = Default::default();
        Access {
            address,
            length,
            alignment: 1,
            writes: true,
            space,
            described_by: &[],
            is_named,
            is_placed,
            top,
            copying,
            is_event,
            ignored: 0,
        }
    }

    pub fn is_misaligned(self) -> Term<'a> {
        (self.address & self.address.like(self.alignment.max(1) - 1)).nonzero() & self.length.nonzero()
    }

    /// The offset of the byte whose address it says most of, and that one's alignment. A pass that splits the access
    /// works the pieces' alignments out from the base's.
    pub fn best_aligned_byte(self) -> (u64, u64) {
        let inner = || {
            let ([operand], length) = (self.described_by, self.length.to_u64()?) else { return None };
            let is_exact = operand.alignment == self.alignment && u64::from(operand.ty?.bits() / 8) == length;
            let alignments = (0..=operand.spelling.0.base_alignment.checked_ilog2()?).rev().map(|power| 1u64 << power);
            let mut bytes = alignments.map(|it| ((operand.offset as u64).wrapping_neg() % it, it));
            bytes.find(|(offset, _)| (1..length).contains(offset)).filter(|_| is_exact)
        };
        inner().filter(|byte| byte.1 > self.alignment).unwrap_or((0, self.alignment.max(1)))
    }

    /// Whether it reaches the top of the address space, so that the address just past it would wrap. No object
    /// lies there, but a device may.
    pub fn wraps(self) -> Term<'a> {
        let length = if self.is_event && self.length.is_const() { self.length.plus(-1) } else { self.length };
        if !self.space.is_narrow && self.address.aperture().is_none() {
            return self.address.add_overflows(length, false);
        }
        self.address.trunc(32).add_overflows(self.length.trunc(32), false) | self.length.lshr_by(31).nonzero()
    }

    /// Whether `other`, if it covers the same bytes, shows that this access may be made.
    pub fn is_no_more_than(self, other: Access<'a>) -> bool {
        let is_device = |it: &MemOperand| it.flags.contains(MemFlags::VOLATILE) && it.ordering.is_none();
        other.writes >= self.writes
            && (self.is_event >= other.is_event || !self.writes && !other.operands().any(is_device))
            && self.space.reaches_all_of(other.space)
    }

    pub fn is_undefined(self) -> Term<'a> {
        self.is_misaligned() | self.wraps()
    }

    pub fn contains(self, byte: Term<'a>) -> Term<'a> {
        (byte - self.address).ult(self.length)
    }
}

/// What a memory operand says of the alignment of `length` bytes. An operand that is a multiple of that size may describe
/// a run of such accesses, as it does for the two halves of ARM's VST3, and then only the first has all its alignment.
fn alignment_of_part(operand: &MemOperand, length: Term) -> u64 {
    match (operand.ty.map(|ty| u64::from(ty.bits() / 8)), length.to_u64()) {
        (Some(whole), Some(part)) if whole > part && whole.is_multiple_of(part) => {
            operand.alignment.min(1 << part.trailing_zeros())
        }
        _ => operand.alignment,
    }
}

/// A CPU's scopes are ranked by [`Strength`]. Any other must stay as it is.
fn scope_of(operands: &[MemOperand]) -> String {
    let scope =
        operands.iter().find_map(|operand| operand.sync_scope.as_ref().filter(|scope| *scope != "singlethread"));
    scope.map_or_else(String::new, |scope| format!(" in the scope {scope:?}"))
}

fn of_size(what: &str, bytes: u32) -> String {
    format!("{what} of {bytes} byte{}", if bytes == 1 { "" } else { "s" })
}

impl<'s, 'a> Step<'s, 'a> {
    /// The memory operands of the instruction's reads, or of its writes.
    fn memory_operands(&self, writes: bool) -> impl Iterator<Item = &'a MemOperand> + Clone + use<'a> {
        let flag = if writes { MemFlags::STORE } else { MemFlags::LOAD };
        self.instruction.memory.iter().filter(move |operand| operand.flags.contains(flag))
    }

    /// The memory operand of the instruction's read or write, if it has just one.
    pub fn memory_operand(&self, writes: bool) -> Option<&'a MemOperand> {
        self.memory_operands(writes).next().filter(|_| self.memory_operands(writes).count() == 1)
    }

    /// What the memory operands ask for. A generic opcode has this strength; a real one has its own.
    pub fn stated_strength(&self) -> Strength {
        let orderings = self.instruction.memory.iter().flat_map(|operand| {
            let (reads, writes) = (operand.flags.contains(MemFlags::LOAD), operand.flags.contains(MemFlags::STORE));
            let failure = operand.failure_ordering.map(|ordering| Strength::of(ordering, reads, false));
            operand.ordering.map(|ordering| Strength::of(ordering, reads, writes)).into_iter().chain(failure)
        });
        orderings.collect()
    }

    /// Claims `length` bytes at `address`, with the alignment that the memory operand states.
    pub fn touch(&mut self, pointer: impl Into<Pointer<'a>>, length: Term<'a>, writes: bool) -> Result<Term<'a>> {
        self.touch_range(pointer.into(), length, writes, Copying::empty())
    }

    /// As [`Step::touch`], for a copy or a fill.
    pub fn touch_range(
        &mut self,
        pointer: Pointer<'a>,
        length: Term<'a>,
        writes: bool,
        copying: Copying,
    ) -> Result<Term<'a>> {
        let (Pointer { address, space }, program) = (pointer, self.program);
        self.has_touched = true;
        if program.wave.is_none() && address.bits.width() != program.model.isa.pointer_bits() {
            return unsupported("an access through a pointer of another size than the target's");
        }
        self.undefined_if(address.poison & length.nonzero(), "an access through a poison address")?;
        if self.is_understated(length, writes) {
            self.breach("an access is larger than its memory operand says");
        }
        if self.outgrows_its_object(address.bits, length, writes) {
            let rule = "a memory operand is larger than the object, so that the access seems to be of another";
            program.note(Breach::fault(self.instruction, rule).about(""));
        }
        if !self.instruction.memory.is_empty() && self.memory_operands(writes).next().is_none() {
            let breach = if writes { Breach::fault } else { Breach::doubt };
            program
                .note(breach(self.instruction, "an access has only memory operands of the other direction").about(""));
        }
        if self.instruction.memory.is_empty() {
            program.undescribed.borrow_mut().insert(self.instruction.line);
        }
        let stated = self.memory_operand(writes).filter(|_| self.trusts_alignment);
        let alignment = stated.map_or(1, |operand| alignment_of_part(operand, length));
        if stated.is_some_and(|operand| operand.alignment > alignment) && !program.allocated && program.wave.is_none() {
            program.note(Breach::doubt(self.instruction, "a memory operand has the alignment of a larger access"));
        }
        let alignment = alignment.max(length.to_u64().map_or(1, |bytes| self.needed_alignment(bytes)));
        let is_named = self.lies_where_named(self.memory_operands(writes), address.bits, length);
        let top = self.stack_top_for(address.bits);
        let (address, described_by) = (address.bits, &self.instruction.memory[..]);
        self.machine.access(Access {
            address,
            length,
            alignment,
            writes,
            space,
            described_by,
            is_named,
            is_placed: false,
            top,
            copying,
            is_event: self.is_ordered
                || !copying.is_empty() && stated.is_some_and(|it| it.flags.contains(MemFlags::VOLATILE)),
            ignored: 0,
        })?;
        Ok(address)
    }

    /// Whether the instruction is one that a processor runs, and accesses memory itself.
    fn is_processors(&self) -> bool {
        !self.instruction.opcode.starts_with("G_") && !has_mask(self.instruction) && self.program.wave.is_none()
    }

    /// What the processor asks of the address, whatever a memory operand says.
    fn needed_alignment(&self, bytes: u64) -> u64 {
        match self.is_atomic {
            _ if !bytes.is_power_of_two() => 1,
            // The library's routines use such instructions.
            true if self.is_processors() || has_mask(self.instruction) => bytes,
            _ if !self.is_processors() => 1,
            _ => self.program.model.isa.strict_alignment(self.program, self.instruction, bytes),
        }
    }

    /// A generic opcode takes its size from its memory operand, or from a register as a copy does.
    fn is_understated(&self, length: Term<'a>, writes: bool) -> bool {
        let sizes = self.memory_operands(writes).map(|operand| Some(u64::from(operand.ty?.bits().div_ceil(8))));
        let stated = sizes.sum::<Option<u64>>().filter(|&bytes| bytes > 0);
        // llc lists alike operands once when it pairs accesses, and a processor's passes make nothing of a bare size.
        let is_bare = |operand: &MemOperand| operand.symbol.is_none() && operand.spelling.0.pointer.is_none();
        let is_idle = self.program.wave.is_none() && self.memory_operands(writes).all(is_bare);
        !self.instruction.opcode.starts_with("G_")
            && !is_idle
            && stated.zip(length.to_u64()).is_some_and(|(said, is)| said < is)
    }

    /// Alias analysis takes it that an access through a value of the IR does not touch an object smaller than its size.
    fn outgrows_its_object(&self, address: Term<'a>, length: Term<'a>, writes: bool) -> bool {
        let ([operand], Some(length)) = (&self.instruction.memory[..], length.to_u64()) else { return false };
        let stated = operand.ty.map_or(0, |ty| u64::from(ty.bits() / 8));
        let is_smaller = |object: &Object| {
            matches!(object.key, ObjectKey::Stack(_) | ObjectKey::Private(..) | ObjectKey::Global(_))
                && object.size.is_some_and(|size| (1..stated).contains(&size))
        };
        stated > length
            && self.memory_operands(writes).any(crate::promises::names_ir_value)
            && self.objects.resolve(address).is_some_and(|(object, _)| is_smaller(&object))
    }

    /// For an opcode whose memory operand states an alignment that nothing has promised.
    pub fn distrust_alignment(&mut self) {
        self.trusts_alignment = false;
    }

    /// Makes these bits of a cache policy part of the instruction's volatile or atomic access.
    pub fn set_policy(&self, bits: u8) {
        self.policy.set(Strength::from_bits_retain(u16::from(bits) << 8));
    }

    /// A plain access needs a cache policy only to follow a hint, and some bits let the cache drop what was written.
    fn note_needless_policy(&self) {
        let has_hint = |operand: &MemOperand| {
            operand.flags.contains(MemFlags::NON_TEMPORAL)
                || operand.spelling.0.target_flags.iter().any(|flag| flag.contains("last-use"))
        };
        let policy = self.policy.get();
        if !policy.is_empty() && !self.instruction.memory.iter().all(has_hint) {
            let breach = Breach::doubt(self.instruction, "a plain access has a cache policy that nothing asks for");
            self.program.note(breach.about(policy.bits().to_string()));
        }
    }

    /// What the memory operands of an atomic access promise beyond acquiring and releasing. An instruction that has
    /// none is taken at its strongest by LLVM, and so is one that is volatile and states no ordering.
    fn stated_promises(&self) -> Strength {
        let (operands, mut promises) =
            (self.instruction.memory.iter().filter(|operand| operand.ordering.is_some()), Strength::empty());
        let is_volatile = self.instruction.memory.iter().any(|operand| operand.flags.contains(MemFlags::VOLATILE));
        let is_silent = self.instruction.memory.is_empty() || is_volatile && operands.clone().next().is_none();
        let mut promise = |flag, test: fn(&MemOperand) -> bool| {
            promises.set(flag, is_silent || operands.clone().any(test));
        };
        promise(Strength::STATED_ORDERED, |operand| operand.ordering != Some(Ordering::Unordered));
        promise(Strength::STATED_SEQUENTIAL, |operand| operand.ordering == Some(Ordering::SeqCst));
        promise(Strength::STATED_SYSTEM_WIDE, |operand| operand.sync_scope.is_none());
        promise(Strength::STATED_VOLATILE, |operand| operand.flags.contains(MemFlags::VOLATILE));
        promises
    }

    /// The event that an access is, unless it is plain.
    fn access_event(&self, writes: bool, bytes: u32, strength: Strength) -> Option<Event<'a>> {
        let operands = self.memory_operands(writes);
        let (kind, name) = match operands.clone().any(|operand| operand.ordering.is_some()) || !strength.is_empty() {
            true => (EventKind::Atomic, if writes { "an atomic store" } else { "an atomic load" }),
            false if !operands.clone().any(|operand| operand.flags.contains(MemFlags::VOLATILE)) => {
                self.note_needless_policy();
                return None;
            }
            false => (EventKind::Volatile, if writes { "a volatile store" } else { "a volatile load" }),
        };
        let isa = &self.program.model.isa;
        let must_be_whole = kind == EventKind::Atomic || 8 * bytes <= isa.pointer_bits();
        if must_be_whole && self.is_processors() && !isa.is_one_access(self.program, self.instruction, bytes.into()) {
            self.program.note(Breach::doubt(self.instruction, "an atomic or volatile access may be made in pieces"));
        }
        let promises = if kind == EventKind::Atomic { self.stated_promises() } else { Strength::empty() };
        Some(
            Event::new(kind, of_size(name, bytes) + &scope_of(&self.instruction.memory))
                .strength(strength | promises | self.policy.get()),
        )
    }

    fn note_order(&mut self, event: Option<&Event>) {
        self.is_ordered |= event.is_some();
        self.is_atomic |= event.is_some_and(|event| event.kind == EventKind::Atomic);
    }

    /// A load that is plain, volatile or atomic as its memory operand says. `strength` is what the opcode gives it.
    pub fn load_value(&mut self, pointer: impl Into<Pointer<'a>>, bytes: u32, strength: Strength) -> Result<Value<'a>> {
        let pointer = pointer.into();
        let event = self.access_event(false, bytes, strength);
        self.note_order(event.as_ref());
        let address = self.touch(pointer, pointer.address.bits.like(bytes), false)?;
        if let Some(mut event) = event {
            // It may give anything, but among other things what was last stored there.
            if !event.kind.sees_memory() {
                event = event.arg("what memory holds there", self.machine.read(address, bytes)?);
            }
            let event = self.with_frame(event.arg("the address", address).result(8 * bytes));
            let result = self.machine.event(event)?[0];
            // A wave reads one address once for all its lanes.
            if pointer.space.is_shared && self.is_uniform(address) {
                self.declare_uniform(result);
            }
            return Ok(result.into());
        }
        self.peek(address, bytes, pointer.space)
    }

    /// The bytes at `address`, if they visibly lie in a constant. Its undefined ones are anything.
    pub fn constant_at(&mut self, address: Term<'a>, bytes: u32) -> Option<Term<'a>> {
        let (objects, program) = (self.objects, self.program);
        objects.constant_with(program, address, bytes, |place| Some(self.choose_about(place, 8)))
    }

    /// Reads without claiming the bytes, as hardware may that checks the range itself.
    pub fn peek(&mut self, address: Term<'a>, bytes: u32, space: Space) -> Result<Value<'a>> {
        if let Some(known) = self.constant_at(address, bytes) {
            return Ok(known.into());
        }
        let value = self.machine.read(address, bytes)?;
        if space.is_shared {
            self.loaded_together(address, value);
        }
        Ok(value)
    }

    /// As [`Step::load_value`]. The value is whole bytes.
    pub fn store_value(&mut self, pointer: impl Into<Pointer<'a>>, value: Value<'a>, strength: Strength) -> Result<()> {
        let bytes = value.width() / 8;
        let pointer = pointer.into();
        let event = self.access_event(true, bytes, strength);
        self.note_order(event.as_ref());
        let address = self.touch(pointer, pointer.address.bits.like(bytes), true)?;
        if let Some(event) = event {
            let event = self.with_frame(event.arg("the address", address).arg("the stored value", value));
            self.machine.event(event)?;
        }
        self.machine.write(address, value)
    }

    /// An address that was worked out from operands read as plain bits. Work it out before reading the others.
    pub fn pointer(&self, address: Term<'a>) -> Lane<'a> {
        Lane { bits: address, poison: self.taint }
    }

    /// A real instruction's load. One that reads several registers makes one load of them all.
    pub fn load(&mut self, address: Term<'a>, bytes: u32) -> Result<Term<'a>> {
        let value = self.load_value(self.pointer(address), bytes, Strength::empty())?;
        Ok(self.bits_of(value))
    }

    /// As [`Step::load`], for an opcode that passes merge, move and repeat as if no store could change its result.
    pub fn load_unchanging(&mut self, address: Term<'a>, bytes: u32) -> Result<Term<'a>> {
        let is_promised = self.memory_operand(false).is_some_and(|it| it.flags.contains(MemFlags::INVARIANT));
        let is_constant = self.objects.resolve(address).is_some_and(|(object, _)| object.constant);
        if !is_promised && !is_constant && !self.objects.is_concrete() {
            let rule = "an opcode that passes take for a constant reads memory that may change";
            self.program.note(Breach::doubt(self.instruction, rule));
        }
        self.load(address, bytes)
    }

    /// Writes part of what [`Step::touch`] has claimed.
    pub fn write_bytes(&mut self, address: Term<'a>, bits: Term<'a>) -> Result<()> {
        self.machine.write(address, bits.into())
    }

    /// Copies or fills `length` bytes, which is as wide as the address. [`Step::touch`] must have claimed them.
    pub fn write_range(&mut self, address: Term<'a>, length: Term<'a>, contents: Contents<'a>) -> Result<()> {
        self.machine.write_range(address, length, contents)
    }

    /// Begins an atomic read-modify-write, as a load-exclusive does, and gives the value read. Until it is completed
    /// it counts as writing that value back.
    pub fn begin_update(
        &mut self,
        pointer: impl Into<Pointer<'a>>,
        bytes: u32,
        strength: Strength,
    ) -> Result<Term<'a>> {
        if bytes == 0 {
            return unsupported("an atomic access to part of a byte");
        }
        (self.is_ordered, self.is_atomic) = (true, true);
        let pointer = pointer.into();
        let address = self.touch(pointer, pointer.address.bits.like(bytes), false)?;
        let (event, strength) = (
            Event::new(EventKind::Update, of_size("an atomic update", bytes) + &scope_of(&self.instruction.memory)),
            strength | self.stated_promises() | self.policy.get(),
        );
        let event = self.with_frame(event.arg("the address", address).result(8 * bytes).strength(strength));
        let old = self.machine.event(event)?[0];
        // A store-exclusive claims its own write.
        if self.program.wave.is_none() && !self.program.model.isa.is_load_exclusive(self.instruction) {
            self.touch(pointer, address.like(bytes), true)?;
        }
        Ok(old)
    }

    /// Completes the update that this instruction began: it writes `value` if `when` holds.
    pub fn finish_update(&mut self, address: Term<'a>, value: Value<'a>, when: Term<'a>) -> Result<()> {
        self.machine.complete_update(address, value, when, Strength::of_completing(value), false).map(drop)
    }

    /// Atomically writes `new` if memory holds `expected`, and gives what it held.
    pub fn exchange(
        &mut self,
        pointer: impl Into<Pointer<'a>>,
        (expected, new): (Value<'a>, Value<'a>),
        strength: Strength,
    ) -> Result<Term<'a>> {
        let pointer = pointer.into();
        let old = self.begin_update(pointer, new.width() / 8, strength)?;
        let matches = expected.as_lane().map(|expected| old.equals(expected));
        let new = Value { bits: new.bits, poison: new.poison | matches.poison.repeat(new.width()) };
        self.finish_update(pointer.address.bits, new, matches.bits | matches.poison)?;
        Ok(old)
    }

    /// Completes the update that a load-exclusive began, unless it fails. Gives whether it succeeded.
    pub fn store_exclusive(&mut self, address: Lane<'a>, value: Value<'a>, strength: Strength) -> Result<Term<'a>> {
        let stored = self.machine.complete_update(
            address.bits,
            value,
            self.terms.truth(true),
            strength | Strength::of_completing(value),
            true,
        )?;
        self.is_ordered = true;
        self.touch(address, address.bits.like(value.width() / 8), true)?;
        Ok(stored)
    }

    pub fn clear_monitor(&mut self) -> Result<()> {
        self.machine.abandon_update()?;
        Ok(())
    }

    pub fn fence(&mut self, strength: Strength) -> Result<()> {
        let event = self.with_frame(Event::new(EventKind::Atomic, "a fence").strength(strength));
        self.has_event = true;
        self.machine.event(event).map(drop)
    }
}
