//! Runs a snippet by our own meanings, as the only thread there is: no atomic access fails or sees interference.

use mirtv_ir::{BlockId, VReg};
use mirtv_machine::{
    Access, Contents, Event, EventKind, Fault, Machine, Model, Objects, Program, Result, Slot, Step, Strength, Unit,
    Value, unsupported,
};
use mirtv_term::{Bits, Term, Terms};

use crate::state::{Layout, RECORD, State};

pub struct Run {
    pub state: State,
    pub first_address: Option<u64>,
    /// Whether an access missed scratch memory. Such a load gives zeros, and such a store is dropped.
    pub strayed: bool,
}

pub struct Interpreter<'i, 'a> {
    terms: &'a Terms<'a>,
    model: &'i Model,
    layout: &'i Layout,
    run: Run,
    /// Whether a value that is no constant has been chosen, and so may reach a register.
    has_chosen: bool,
    /// Whether one reached a register all the same. It would match anything, so it is a fault of the meaning.
    is_vague: bool,
    /// The bits of every value that is chosen, if they are to be constants.
    choice: Option<u128>,
}

fn number(term: Term) -> Result<u64> {
    term.to_u64().ok_or(Fault::Stuck("an address, a stored value or a condition is not a constant"))
}

impl<'i, 'a> Interpreter<'i, 'a> {
    pub fn new(terms: &'a Terms<'a>, model: &'i Model, layout: &'i Layout, state: State) -> Self {
        let run = Run { state, first_address: None, strayed: false };
        Interpreter { terms, model, layout, run, has_chosen: false, is_vague: false, choice: None }
    }

    pub fn choosing(self, bits: u128) -> Self {
        Interpreter { choice: Some(bits), ..self }
    }

    pub fn run(mut self, program: &Program<'a>, objects: &Objects<'a>) -> Result<Run> {
        let mut next = Some(BlockId(0));
        while let Some(block) = next {
            next = self.run_block(program, objects, block)?;
        }
        if self.is_vague { Err(Fault::Stuck("a result is poison, or not a constant")) } else { Ok(self.run) }
    }

    fn run_block(&mut self, program: &Program<'a>, objects: &Objects<'a>, block: BlockId) -> Result<Option<BlockId>> {
        for instruction in &program.function.block(block).instructions {
            let flow = Step::new(program, objects, self, (block, instruction), false).run()?;
            for (condition, to) in flow.branches {
                if number(condition)? == 1 {
                    return Ok(Some(to));
                }
            }
        }
        Ok(program.fall_through(block))
    }

    fn scratch(&mut self, address: Term<'a>, bytes: u32) -> Result<Option<&mut [u8]>> {
        let start = number(address)?.wrapping_sub(RECORD) as usize;
        let found = self.run.state.memory.get_mut(start..).and_then(|rest| rest.get_mut(..bytes as usize));
        self.run.strayed |= found.is_none();
        Ok(found)
    }
}

impl<'a> mirtv_machine::WaveAccess<'a> for Interpreter<'_, 'a> {}

impl<'a> Machine<'a> for Interpreter<'_, 'a> {
    fn slot(&mut self, _: VReg) -> Option<Slot<'a>> {
        unreachable!("snippets have no virtual registers")
    }

    fn set_slot(&mut self, _: VReg, _: Slot<'a>) {
        unreachable!("snippets have no virtual registers")
    }

    /// Registers that the record lacks, such as the floating-point controls, are zero.
    fn unit(&mut self, unit: Unit) -> Value<'a> {
        let width = self.model.units[unit].width;
        match self.layout.place(unit).map_or(Some(0), |place| self.run.state.registers[place]) {
            Some(value) => self.terms.constant(Bits::new(width, value)).into(),
            None => self.choose(width, None).into(),
        }
    }

    /// A processor knows nothing of implicit operands.
    fn believes_definitions(&self) -> bool {
        false
    }

    fn set_unit(&mut self, unit: Unit, value: Value<'a>) {
        self.is_vague |= !value.poison.is_zero() || !value.bits.is_const() && !self.has_chosen;
        if let Some(place) = self.layout.place(unit) {
            self.run.state.registers[place] = value.bits.value().map(Bits::low);
        }
    }

    fn clobber(&mut self, _: Vec<u32>, _: bool) {
        unreachable!("snippets make no calls")
    }

    fn choose(&mut self, width: u32, _: Option<Term<'a>>) -> Term<'a> {
        self.has_chosen = true;
        self.choice.map_or_else(|| self.terms.var(width), |bits| self.terms.constant(Bits::new(width, bits)))
    }

    fn undefined_if(&mut self, _: Term<'a>, why: &'static str) -> Result<()> {
        // A run that strays only serves to aim the next.
        if self.run.strayed {
            return Ok(());
        }
        Err(Fault::Stuck(why))
    }

    fn access(&mut self, access: Access<'a>) -> Result<()> {
        self.run.first_address.get_or_insert(number(access.address)?);
        Ok(())
    }

    fn read(&mut self, address: Term<'a>, bytes: u32) -> Result<Value<'a>> {
        let found = self.scratch(address, bytes)?.map_or(Bits::zero(8 * bytes), |found| Bits::from_bytes(found));
        Ok(self.terms.constant(found).into())
    }

    fn write(&mut self, address: Term<'a>, value: Value<'a>) -> Result<()> {
        for (place, byte) in self.scratch(address, value.width() / 8)?.into_iter().flatten().zip(value.bits.lanes(8)) {
            *place = number(byte)? as u8;
        }
        Ok(())
    }

    fn write_range(&mut self, _: Term<'a>, _: Term<'a>, _: Contents<'a>) -> Result<()> {
        unsupported("a range of memory")
    }

    /// An event's result, if it has one, is a load from its first argument.
    fn event(&mut self, event: Event<'a>) -> Result<Vec<Term<'a>>> {
        if event.kind == EventKind::Opaque {
            return unsupported(event.name);
        }
        event.results.iter().map(|width| Ok(self.read(event.args[0].1.bits, width / 8)?.bits)).collect()
    }

    fn complete_update(
        &mut self,
        address: Term<'a>,
        value: Value<'a>,
        when: Term<'a>,
        _: Strength,
        _: bool,
    ) -> Result<Term<'a>> {
        if number(when)? == 1 {
            self.write(address, value)?;
        }
        Ok(when)
    }
}
