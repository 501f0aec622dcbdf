//! Runs one generic instruction on constants, as the only thread there is, and keeps its choices and poison open.

use mirtv_emulation::state::RECORD;
use mirtv_ir::VReg;
use mirtv_machine::{Access, Contents, Event, Fault, Machine, Result, Slot, Strength, Unit, Value};
use mirtv_term::{Bits, Term, Terms};
use rustc_hash::FxHashMap;

pub struct Outcome<'a> {
    terms: &'a Terms<'a>,
    pub registers: FxHashMap<VReg, Slot<'a>>,
    pub memory: Value<'a>,
    /// When the behaviour is undefined, which may depend on a choice.
    pub undefined: Term<'a>,
}

fn number(term: Term) -> Result<u64> {
    term.to_u64().ok_or(Fault::Stuck("an address or a length is not a constant"))
}

fn first_bit(address: Term) -> Result<u32> {
    Ok(8 * (number(address)? - RECORD) as u32)
}

impl<'a> Outcome<'a> {
    pub fn new(terms: &'a Terms<'a>, memory: &[u8]) -> Self {
        let memory = terms.constant(Bits::from_bytes(memory)).into();
        Outcome { terms, registers: FxHashMap::default(), memory, undefined: terms.truth(false) }
    }
}

impl<'a> mirtv_machine::WaveAccess<'a> for Outcome<'a> {}

impl<'a> Machine<'a> for Outcome<'a> {
    fn slot(&mut self, register: VReg) -> Option<Slot<'a>> {
        self.registers.get(&register).copied()
    }

    fn set_slot(&mut self, register: VReg, slot: Slot<'a>) {
        self.registers.insert(register, slot);
    }

    fn unit(&mut self, _: Unit) -> Value<'a> {
        unreachable!("instances have no physical registers")
    }

    fn set_unit(&mut self, _: Unit, _: Value<'a>) {
        unreachable!("instances have no physical registers")
    }

    fn clobber(&mut self, _: Vec<u32>, _: bool) {
        unreachable!("instances make no calls")
    }

    fn choose(&mut self, width: u32, _: Option<Term<'a>>) -> Term<'a> {
        self.terms.var(width)
    }

    fn undefined_if(&mut self, condition: Term<'a>, _: &'static str) -> Result<()> {
        self.undefined = self.undefined | condition;
        Ok(())
    }

    fn access(&mut self, _: Access<'a>) -> Result<()> {
        Ok(())
    }

    fn read(&mut self, address: Term<'a>, bytes: u32) -> Result<Value<'a>> {
        Ok(self.memory.extract(first_bit(address)?, 8 * bytes))
    }

    fn write(&mut self, address: Term<'a>, value: Value<'a>) -> Result<()> {
        self.memory = self.memory.insert(first_bit(address)?, value);
        Ok(())
    }

    fn write_range(&mut self, address: Term<'a>, length: Term<'a>, contents: Contents<'a>) -> Result<()> {
        let value = match (number(length)? as u32, contents) {
            (0, _) => return Ok(()),
            (bytes, Contents::Fill(byte)) => Value::concat(&vec![byte; bytes as usize]),
            (bytes, Contents::CopyOf(source)) => self.read(source, bytes)?,
            (bytes, Contents::Unspecified) => self.choose(8 * bytes, None).into(),
        };
        self.write(address, value)
    }

    /// An event's result is a load from its first argument.
    fn event(&mut self, event: Event<'a>) -> Result<Vec<Term<'a>>> {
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
        let old = self.read(address, value.width() / 8)?;
        self.write(address, Value::select(when, value, old)).map(|()| when)
    }
}
