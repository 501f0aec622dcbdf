//! What the executor carries along a path, and what it asks of the side that it runs.

use std::rc::Rc;

use mirtv_ir::BlockId;
use mirtv_machine::{Access, Completion, Event, Object, Result, Value};
use mirtv_term::Term;

use super::memory::Memory;
use super::registers::{Arrivals, Registers};
use super::wave::Marks;
use crate::prove::{Path, Prover};

#[derive(Clone)]
pub struct State<'a> {
    pub path: Path,
    pub registers: Registers<'a>,
    pub memory: Memory<'a>,
    /// A memory for each stack object that only the output has, addressed by offset.
    pub private: Vec<(Rc<Object<'a>>, Memory<'a>)>,
    /// The atomic update that a store-exclusive would complete, and its address.
    pub update: Option<(usize, Term<'a>)>,
}

/// A value that a loop carries from one iteration to the next.
#[derive(Clone, Copy)]
pub struct Carried<'a> {
    pub value: Value<'a>,
    pub lane_bits: u32,
}

/// Where the executor is.
pub struct Place<'p, 's, 'a> {
    pub state: &'p mut State<'a>,
    pub prover: &'p mut Prover<'s, 'a>,
    pub arrivals: &'p Arrivals<'a>,
    /// How many blocks of the schedule came before this one.
    pub visit: usize,
    pub line: u32,
}

impl<'s, 'a> Place<'_, 's, 'a> {
    pub fn reborrow(&mut self) -> Place<'_, 's, 'a> {
        Place { state: self.state, prover: self.prover, ..*self }
    }
}

/// What differs between running the output and running the input.
pub trait Role<'a> {
    /// How many loops have been entered.
    fn epoch(&self) -> u32;

    fn choose(&mut self, at: Place<'_, '_, 'a>, width: u32, key: Option<Term<'a>>) -> Term<'a>;

    fn offer(&mut self, _key: Term<'a>, _value: Term<'a>) {}

    /// Holds one of the input's choices to values that `marks` show to be the same in every lane.
    fn keep_uniform(&mut self, _choice: Term<'a>, _marks: &Rc<Marks<'a>>) {}

    /// May replace a value that is about to be put in a register.
    fn define(&mut self, _at: Place<'_, '_, 'a>, value: Value<'a>) -> Value<'a> {
        value
    }

    /// May replace the values of a block's phis.
    fn join(&mut self, at: Place<'_, '_, 'a>, phis: &mut [Value<'a>]);

    fn undefined_if(&mut self, at: Place<'_, '_, 'a>, condition: Term<'a>, why: &'static str);

    /// Gives the address to use in place of the access's own.
    fn access(&mut self, at: Place<'_, '_, 'a>, access: Access<'a>) -> Term<'a>;

    /// May replace a value that has just been read from memory.
    fn loaded(&mut self, value: Value<'a>) -> Value<'a>;

    /// The state's memory has just been made from `previous` by writing this many bytes, if that is a constant.
    fn wrote(&mut self, at: Place<'_, '_, 'a>, previous: Memory<'a>, bytes: Option<u64>);

    /// Gives the event's number among the output's milestones, and its results. Replaces the memory if need be.
    fn event(&mut self, at: Place<'_, '_, 'a>, event: Event<'a>) -> (Option<usize>, Vec<Term<'a>>);

    /// Ends the update with this number.
    fn amend(&mut self, at: Place<'_, '_, 'a>, update: usize, completion: Completion<'a>);

    /// May replace the conditions on which each successor is taken.
    fn leave_block(&mut self, at: Place<'_, '_, 'a>, exits: &mut Vec<(BlockId, Term<'a>)>);

    /// Turns the state on entry into the state at the start of any iteration. The loop keeps `kept` bits of each unit.
    fn enter_loop(&mut self, at: Place<'_, '_, 'a>, carried: &mut [Carried<'a>], kept: Vec<u32>) -> Option<usize>;

    /// The state is about to start another iteration of the loop that [`Role::enter_loop`] gave this number.
    fn repeat_loop(&mut self, at: Place<'_, '_, 'a>, number: usize, carried: Vec<Value<'a>>);

    /// Begins a loop that only retries a store-exclusive. Gives whether this side's loops are to be read that way.
    fn begin_retries(&mut self) -> bool {
        false
    }

    /// Ends such a loop, which would go round again on each of `repeats`.
    fn end_retries(&mut self, _at: Place<'_, '_, 'a>, _repeats: &[Path]) -> Result<()> {
        Ok(())
    }
}
