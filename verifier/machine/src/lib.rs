//! What an instruction can do.
//!
//! An opcode's meaning is a function on a [`Step`], which decodes operands and passes the effects on to a
//! [`Machine`]. There are two machines: the symbolic one that proofs use, and the concrete one that replays
//! counterexamples. So each meaning is written once.

mod abi;
mod accesses;
mod aliasing;
mod beliefs;
mod breach;
mod calls;
mod control;
mod event;
pub mod extents;
pub mod facts;
pub mod form;
pub mod frame;
mod frame_registers;
pub mod free_bits;
mod input;
mod isa;
mod marks;
mod model;
mod objects;
mod opaque;
mod operands;
pub mod outlining;
pub mod passing;
mod program;
mod promises;
mod registers;
mod sides;
pub mod signing;
mod spaces;
mod stack_pointer;
mod step;
mod table;
pub mod ties;
mod timing;
pub mod translation;
mod undefined;
pub mod unwind;
mod value;
mod wave;
mod written;

use mirtv_ir::{Flags, VReg};
use mirtv_term::Term;

pub use abi::{Abi, Passed, last_said};
pub use accesses::{Access, Completion, Copying, Strength};
pub use aliasing::is_aliased;
pub use breach::{Breach, Weight};
pub use event::{END_OF_WAVE, Event, EventKind};
pub use frame::{Layout, Placement};
pub use frame_registers::FrameRegister;
pub use input::{Input, Platform};
pub use isa::{Booleans, Isa};
pub use model::{Model, name_of};
pub use objects::{Object, ObjectKey, Objects, Spelling};
pub use program::{
    FloatModes, Program, Side, WIDEST, aligns_stack, blocks_of, has_mask, is_def, is_marker, is_phi, loops_of,
    names_virtual_registers, register_operands, source_block, virtual_results, virtual_sources,
};
pub use promises::Named;
pub use registers::{Part, Register, RegisterFile, Unit, UnitInfo};
pub use spaces::{Pointer, Space};
pub use step::{Flow, Step};
pub use table::{Check, INPUT, Meaning, Opcode, Table};
pub use timing::{Duties, Phase, Untimed};
pub use value::{Lane, Origin, Slot, Value};
pub use wave::{
    Divergence, MaskOp, Reach, Seen, Simt, Storage, WAVE_STACK_ALIGNMENT, Waterfall, Wave, WaveAccess, WaveFrame,
    WaveStack, inputs, virtual_register,
};
pub use written::Written;

/// Why an instruction could not be executed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// It has no model. Names the opcode or construct, without register numbers.
    Unsupported(String),
    /// It breaks the rules of Machine IR.
    Malformed(String),
    /// The machine cannot go on, for want of time or of a concrete value.
    Stuck(&'static str),
}

/// A fault, and where it arose.
#[derive(Clone, Debug)]
pub struct Located {
    pub fault: Fault,
    pub side: Side,
    pub line: u32,
}

pub type Result<T> = std::result::Result<T, Fault>;

pub fn unsupported<T>(what: impl Into<String>) -> Result<T> {
    Err(Fault::Unsupported(what.into()))
}

pub fn malformed<T>(why: impl Into<String>) -> Result<T> {
    Err(Fault::Malformed(why.into()))
}

/// A change to a range of memory whose length need not be constant.
#[derive(Clone, Copy)]
pub enum Contents<'a> {
    Fill(Value<'a>),
    /// The bytes that were at this address before the change.
    CopyOf(Term<'a>),
    /// Anything, as at the start and end of a stack object's lifetime.
    Unspecified,
}

/// The state that instructions act on, and the world that sees their effects.
pub trait Machine<'a>: WaveAccess<'a> {
    /// `None` if nothing has defined it.
    fn slot(&mut self, register: VReg) -> Option<Slot<'a>>;

    fn set_slot(&mut self, register: VReg, slot: Slot<'a>);

    fn unit(&mut self, unit: Unit) -> Value<'a>;

    /// What the unit held when the function was entered. A machine that runs one instruction has nothing older.
    fn unit_on_entry(&mut self, unit: Unit) -> Value<'a> {
        self.unit(unit)
    }

    fn set_unit(&mut self, unit: Unit, value: Value<'a>);

    /// Loses all but the low `kept[unit]` bits of each unit: to the latest event if `by_event`, else to chance.
    fn clobber(&mut self, kept: Vec<u32>, by_event: bool);

    /// Any value. `key` names what the choice is about, so that a proof can follow the other side's choice.
    fn choose(&mut self, width: u32, key: Option<Term<'a>>) -> Term<'a>;

    /// Any value for the bits above `low`, in a register that is wider.
    fn choose_padding(&mut self, width: u32, low: Term<'a>) -> Term<'a> {
        self.choose(width, Some(low))
    }

    /// Says that `value` stands where the other side may have made a choice with this key.
    fn offer(&mut self, _key: Term<'a>, _value: Term<'a>) {}

    /// What follows happens only if `condition` holds, until [`Machine::end_conditional`]. Gives false, and begins
    /// nothing, if it cannot hold.
    fn begin_conditional(&mut self, condition: Term<'a>) -> Result<bool> {
        condition
            .value()
            .map(|value| !value.is_zero())
            .ok_or(Fault::Stuck("a predicate depends on an unspecified value"))
    }

    /// `leaves` says that the function was left meanwhile.
    fn end_conditional(&mut self, _leaves: bool) {}

    fn undefined_if(&mut self, condition: Term<'a>, why: &'static str) -> Result<()>;

    /// Notes that this instruction's `flag` makes poison if `condition` holds.
    fn flag_fails_if(&mut self, _flag: Flags, _condition: Term<'a>) {}

    /// Notes that a flag would make poison if `condition` holds, and is taken not to.
    fn note_dropped_test(&mut self, _condition: Term<'a>) {}

    /// Notes the exact value of a sum that has `nsw`. That flag speaks of the operands, which the result does not show.
    fn note_exact_sum(&mut self, _sum: Term<'a>) {}

    /// Notes that the model of this instruction is too coarse for a difference to count as a counterexample.
    fn approximate(&mut self, _why: &'static str) {}

    /// Claims the right to the bytes that a read or write is about to touch.
    fn access(&mut self, access: Access<'a>) -> Result<()>;

    fn read(&mut self, address: Term<'a>, bytes: u32) -> Result<Value<'a>>;

    fn write(&mut self, address: Term<'a>, value: Value<'a>) -> Result<()>;

    fn write_range(&mut self, address: Term<'a>, length: Term<'a>, contents: Contents<'a>) -> Result<()>;

    /// Gives the event's results, one for each of [`Event::results`].
    fn event(&mut self, event: Event<'a>) -> Result<Vec<Term<'a>>>;

    /// Whether an implicit definition that nothing writes loses the value, as it does to later passes.
    fn believes_definitions(&self) -> bool {
        true
    }

    /// The stack pointer, if the machine has one.
    fn stack_top(&mut self) -> Option<Term<'a>> {
        None
    }

    /// Clears the exclusive monitor, so that no store completes the latest update.
    fn abandon_update(&mut self) -> Result<()> {
        Ok(())
    }

    /// Completes the latest [`EventKind::Update`], which is at `address`: if `when` holds, it writes `value`.
    /// An `exclusive` store may fail all the same. Gives whether the value was written.
    fn complete_update(
        &mut self,
        address: Term<'a>,
        value: Value<'a>,
        when: Term<'a>,
        strength: Strength,
        exclusive: bool,
    ) -> Result<Term<'a>>;
}
