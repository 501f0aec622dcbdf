//! What the world outside a function sees, in order.

use crate::translation::Bargain;
use mirtv_ir::Name;
use mirtv_term::Term;

use crate::{Model, Register, Strength, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EventKind {
    /// Sees and changes memory, and may not return.
    Call,
    /// A return, or the end of a function that just ends. Sees all memory but the function's own stack.
    Return,
    /// Stops the program. Sees memory.
    Trap,
    /// A volatile access or the like: ordered among events, but not against plain accesses.
    Volatile,
    /// An atomic load or store, a fence, or a move of the stack pointer that may lose bytes. Sees and changes memory.
    Atomic,
    /// An atomic read-modify-write. Its result is the value read; its last argument, the value written.
    Update,
    /// An opcode with no model. As a call, but it can never support a refutation.
    Opaque,
}

/// The name of the return after which nothing runs, so that nobody sees which lanes are active.
pub const END_OF_WAVE: &str = "the end of the wave";

impl EventKind {
    pub fn sees_memory(self) -> bool {
        self != EventKind::Volatile
    }

    pub fn changes_memory(self) -> bool {
        matches!(self, EventKind::Call | EventKind::Atomic | EventKind::Update | EventKind::Opaque)
    }
}

#[derive(Clone, Debug)]
pub struct Event<'a> {
    pub kind: EventKind,
    /// Says what happens, as in `a volatile load of 4 bytes`. Events match only if their names are equal.
    pub name: Name,
    /// Named for reports. The output's must refine the input's, place by place.
    pub args: Vec<(&'static str, Value<'a>)>,
    /// Physical registers that are seen. The input's list says what to look at on both sides.
    pub registers: Vec<(Name, &'a Register)>,
    /// How many of those, at the end, a return does not name itself.
    pub unnamed: usize,
    /// Registers that it names, and that hold nothing.
    pub undefined: Vec<&'a Register>,
    /// Registers that it does not see, but that the other side's event may.
    pub spare: Vec<&'a Register>,
    /// The output's must include the input's.
    pub strength: Strength,
    /// Of a call, where the input is LLVM IR.
    pub bargain: Option<Bargain>,
    /// The widths of the fresh values that both sides get back.
    pub results: Vec<u32>,
    /// Whether the function is left by it, so that its stack objects are gone.
    pub leaves: bool,
}

impl<'a> Event<'a> {
    pub fn new(kind: EventKind, name: impl Into<Name>) -> Self {
        let (args, registers, results) = (Vec::new(), Vec::new(), Vec::new());
        let (name, strength) = (name.into(), Strength::empty());
        Event {
            kind,
            name,
            args,
            registers,
            unnamed: 0,
            undefined: Vec::new(),
            spare: Vec::new(),
            strength,
            bargain: None,
            results,
            leaves: false,
        }
    }

    /// A store-exclusive that completes no update that is in sight. Its result says whether it succeeded.
    pub fn lone_store_exclusive(address: Term<'a>, value: Value<'a>, when: Term<'a>, strength: Strength) -> Self {
        let event = Event::new(EventKind::Atomic, "a store-exclusive").strength(strength).result(1);
        event.arg("the address", address).arg("the stored value", value).arg("its condition", when)
    }

    pub fn arg(mut self, name: &'static str, value: impl Into<Value<'a>>) -> Self {
        self.args.push((name, value.into()));
        self
    }

    /// For what happens once for the `lanes` that come together, or takes its result from them.
    pub fn among(mut self, lanes: Option<Term<'a>>) -> Self {
        self.args.extend(lanes.map(|lanes| ("the set of active lanes", lanes.into())));
        self
    }

    /// Adds a register that both sides see, whether or not their instructions say so.
    pub fn name_register(&mut self, name: &Name, register: &'a Register) {
        self.registers.insert(self.registers.len() - self.unnamed, (name.clone(), register));
    }

    pub fn result(mut self, width: u32) -> Self {
        self.results.push(width);
        self
    }

    pub fn strength(mut self, strength: Strength) -> Self {
        self.strength = strength;
        self
    }

    /// How `output`, which [matches](Event::matches), does less than this asks: a reason, and what it then is.
    /// `later` is a strength that is compared elsewhere.
    pub fn shortfall(&self, output: &Event<'a>, model: &Model, later: Strength) -> Option<[&'static str; 2]> {
        if !self.is_declared_by(output, model) {
            Some(["a register is no longer passed", "the same without one of its registers"])
        } else if !output.strength.contains(self.strength - later) {
            Some(["an ordering is not kept", "the same with a weaker ordering"])
        } else {
            let shortfall = self.bargain.as_ref()?.shortfall(output.bargain.as_ref()?)?;
            Some(["a call does not keep to its convention", shortfall])
        }
    }

    /// Whether `output` still says that it uses every register that this event sees. If it did not, a later pass would
    /// be free to put something else there.
    fn is_declared_by(&self, output: &Event<'a>, model: &Model) -> bool {
        self.named().all(|register| model.keeps_live(output.named().chain(output.undefined.iter().copied()), register))
    }

    /// Every register that it or the other side's event may see.
    pub fn visible(&self) -> impl Iterator<Item = &'a Register> {
        self.registers.iter().map(|found| found.1).chain(self.undefined.iter().chain(&self.spare).copied())
    }

    fn named(&self) -> impl Iterator<Item = &'a Register> + Clone {
        self.registers[..self.registers.len() - self.unnamed].iter().map(|found| found.1)
    }

    /// Whether `output` is the same happening, whatever its arguments are.
    pub fn matches(&self, output: &Event<'a>) -> bool {
        (self.kind, &self.name, &self.results, self.leaves)
            == (output.kind, &output.name, &output.results, output.leaves)
            && self.args.len() <= output.args.len()
    }
}
