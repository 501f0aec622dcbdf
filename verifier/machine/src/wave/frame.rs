//! A wave's stack. It grows upwards, and each lane has its own at the same addresses.

use mirtv_ir::Name;
use mirtv_term::Term;

use crate::{Layout, Program, Unit};

/// What each lane's share of the stack pointer is a multiple of.
pub const WAVE_STACK_ALIGNMENT: u64 = 16;

/// How many bits each lane's share has. With 64 lanes the stack pointer has no room for more.
const ADDRESS_BITS: u32 = 26;

/// Where a concrete run finds that share.
const CONCRETE_START: u32 = 0x70_0010;

#[derive(Clone, Copy)]
pub struct WaveStack {
    pub pointer: Unit,
    /// The pointer is one lane's address, shifted left by so much.
    pub shift: u32,
    /// Nothing calls the function, so its frame begins at 0.
    pub is_entry: bool,
    /// If it uses scratch memory, its prologue must find out where that is in a way that has no model.
    pub needs_setup: bool,
}

/// A frame that only the output has laid out.
#[derive(Clone, Copy)]
pub struct WaveFrame<'a> {
    pub pointer: Unit,
    /// That unit's value when a function is called.
    pub on_entry: Option<Term<'a>>,
    /// Its value above the frame, where calls find it.
    pub above: Term<'a>,
    /// The addresses from which the offsets of the fixed objects count, and those of the others.
    pub(crate) start: Term<'a>,
    pub(crate) base: Term<'a>,
}

impl<'a> WaveFrame<'a> {
    pub(crate) fn new(terms: &'a mirtv_term::Terms<'a>, stack: WaveStack, layout: Layout, is_concrete: bool) -> Self {
        let zeros = WAVE_STACK_ALIGNMENT.ilog2();
        let start = match () {
            () if stack.is_entry => terms.zero(32),
            () if is_concrete => terms.int(32, CONCRETE_START),
            () => terms.var(ADDRESS_BITS - 1 - zeros).zext(32).shl_by(zeros),
        };
        let (on_entry, slack) = (start.shl_by(stack.shift), layout.realignment.unwrap_or(0));
        let base = layout.realignment.map_or(start, |alignment| {
            let mask = (i128::from(alignment) << stack.shift) - 1;
            (on_entry.plus(i128::from(alignment - 1) << stack.shift) & !on_entry.like(mask)).lshr_by(stack.shift)
        });
        let above = on_entry.plus(i128::from(layout.size + slack) << stack.shift);
        WaveFrame { pointer: stack.pointer, on_entry: (!stack.is_entry).then_some(on_entry), above, start, base }
    }
}

impl Program<'_> {
    pub fn wave_stack(&self) -> Option<WaveStack> {
        self.wave.as_ref()?.simt.stack(self)
    }

    /// Whether it saves the scalar registers that its caller keeps. A wave's are saved before the rest are allocated.
    pub fn saves_scalars(&self) -> bool {
        self.wave.is_some() && crate::frame::is_printed(self.function) && self.frame_says("isCalleeSavedInfoValid")
    }

    /// The scalar registers that its caller keeps. Only an epilogue takes back what is allocated on the stack.
    pub fn kept_scalars(&self) -> Vec<Name> {
        let moved = self.wave_stack().filter(|_| self.has_variable_frame()).map(|stack| stack.pointer);
        let is_scalar = |name: &&Name| {
            let found = self.wave.as_ref().zip(self.model.register(name));
            found.is_some_and(|(wave, register)| {
                register.units().all(|unit| wave.simt.is_scalar(unit) && Some(unit) != moved)
            })
        };
        self.kept_for_caller().iter().filter(is_scalar).cloned().collect()
    }
}
