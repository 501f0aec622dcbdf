//! The registers and memory that a snippet runs on, and the record that carries them to the harness and back.
//!
//! A record is the scratch memory, the function's number and a signal's number in eight bytes each, and then each
//! register in sixteen bytes.

use mirtv_machine::{Model, Unit};
use mirtv_term::Bits;

use crate::trial::Input;

/// Where the harness keeps its record, and so where scratch memory is.
pub const RECORD: u64 = 0x1000_0000;
pub const MEMORY_BYTES: usize = 128;
pub const FUNCTION_OFFSET: usize = MEMORY_BYTES;
pub const SIGNAL_OFFSET: usize = FUNCTION_OFFSET + 8;
pub const REGISTERS_OFFSET: usize = SIGNAL_OFFSET + 8;
pub const REGISTER_BYTES: usize = 16;

/// Where in a record a register is.
pub fn offset(place: usize) -> usize {
    REGISTERS_OFFSET + REGISTER_BYTES * place
}

#[derive(Clone)]
pub struct State {
    /// In the order of [`Layout::registers`]. `None` where a meaning leaves the value unspecified.
    pub registers: Vec<Option<u128>>,
    pub memory: [u8; MEMORY_BYTES],
}

pub struct Layout {
    /// Each register's name, and the unit that it ends with.
    pub registers: Vec<(String, Unit)>,
}

impl Layout {
    pub fn new(model: &Model, names: Vec<String>) -> Self {
        let unit = |name: &str| model.register(name).and_then(|register| register.units().last()).expect("a register");
        Layout { registers: names.into_iter().map(|name| (name.clone(), unit(&name))).collect() }
    }

    pub fn place(&self, unit: Unit) -> Option<usize> {
        self.registers.iter().position(|register| register.1 == unit)
    }

    pub fn record_size(&self) -> usize {
        offset(self.registers.len())
    }

    pub fn encode(&self, function: usize, state: &State, records: &mut Vec<u8>) {
        records.extend(state.memory);
        records.extend((function as u128).to_le_bytes());
        records.extend(state.registers.iter().flat_map(|register| register.unwrap_or(0).to_le_bytes()));
    }

    /// The state that a function left, or the signal that stopped it.
    pub fn decode(&self, record: &[u8]) -> Result<State, u64> {
        let signal = Bits::from_bytes(&record[SIGNAL_OFFSET..REGISTERS_OFFSET]).low() as u64;
        let registers = record[REGISTERS_OFFSET..].as_chunks().0.iter().map(|&bytes| Some(u128::from_le_bytes(bytes)));
        let memory = *record.first_chunk().expect("a whole record");
        if signal == 0 { Ok(State { registers: registers.collect(), memory }) } else { Err(signal) }
    }

    pub fn difference(&self, ours: &State, theirs: &State) -> Option<String> {
        let mut registers = self.registers.iter().zip(ours.registers.iter().zip(&theirs.registers));
        let in_register = registers.find_map(|((name, _), (&ours, &theirs))| {
            let (ours, theirs) = ours.zip(theirs).filter(|(ours, theirs)| ours != theirs)?;
            Some(format!("${name} is {ours:#x} for us and {theirs:#x} in QEMU"))
        });
        in_register.or_else(|| {
            let at = (0..MEMORY_BYTES).find(|&at| ours.memory[at] != theirs.memory[at])?;
            let (address, ours, theirs) = (RECORD + at as u64, ours.memory[at], theirs.memory[at]);
            Some(format!("memory at {address:#x} is {ours:#x} for us and {theirs:#x} in QEMU"))
        })
    }

    pub fn describe(&self, state: &State, inputs: &[Input]) -> String {
        let describe = |input: &Input| {
            format!("${} = {:#x}", self.registers[input.place].0, state.registers[input.place].unwrap_or(0))
        };
        inputs.iter().map(describe).collect::<Vec<_>>().join(", ")
    }
}
