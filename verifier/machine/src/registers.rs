//! How a target's physical registers overlap.

use mirtv_ir::Name;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// An index into [`RegisterFile::units`]. Units do not overlap, and every register is made of parts of them.
pub type Unit = usize;

#[derive(Clone, Debug)]
pub struct UnitInfo {
    pub name: Name,
    pub width: u32,
    /// Whether a real write to its low part clears the rest. A copy into the low part then leaves the rest
    /// unspecified. Otherwise the rest is kept.
    pub partial_writes_clear: bool,
    /// Whether it may be read without being live, as the stack pointer may.
    pub reserved: bool,
    /// Whether it outlives a call whatever the register mask says.
    pub outlives_calls: bool,
}

impl UnitInfo {
    /// Whether it holds condition flags.
    pub fn is_flags(&self) -> bool {
        self.width < 8
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    /// `None` for bits that read as zero and ignore writes.
    pub unit: Option<Unit>,
    pub low: u32,
    pub width: u32,
}

impl Part {
    pub fn overlaps(&self, other: &Part) -> bool {
        self.unit.is_some()
            && self.unit == other.unit
            && self.low < other.low + other.width
            && other.low < self.low + self.width
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Register {
    /// The lowest first.
    pub parts: SmallVec<[Part; 1]>,
}

impl Register {
    pub fn width(&self) -> u32 {
        self.parts.iter().map(|part| part.width).sum()
    }

    pub fn overlaps(&self, other: &Register) -> bool {
        self.parts.iter().any(|part| other.parts.iter().any(|other| part.overlaps(other)))
    }

    pub fn units(&self) -> impl Iterator<Item = Unit> {
        self.parts.iter().filter_map(|part| part.unit)
    }
}

#[derive(Default)]
pub struct RegisterFile {
    pub units: Vec<UnitInfo>,
    pub registers: FxHashMap<Name, Register>,
    /// Each register mask, with the registers that it keeps.
    pub masks: Vec<(Name, Vec<Name>)>,
}

impl RegisterFile {
    /// Adds a unit, and a register of the same name that is all of it.
    pub fn add_unit(&mut self, name: impl Into<Name>, width: u32, partial_writes_clear: bool) -> Unit {
        let (name, unit) = (name.into(), self.units.len());
        self.add(name.clone(), [Part { unit: Some(unit), low: 0, width }]);
        self.units.push(UnitInfo { name, width, partial_writes_clear, reserved: false, outlives_calls: false });
        unit
    }

    pub fn add(&mut self, name: impl Into<Name>, parts: impl IntoIterator<Item = Part>) {
        self.registers.insert(name.into(), Register { parts: parts.into_iter().collect() });
    }

    /// Adds a register that is the `members` side by side, named as LLVM names tuples.
    pub fn add_tuple(&mut self, members: &[String]) {
        let parts: Vec<Part> =
            members.iter().flat_map(|member| self.registers[member.as_str()].parts.clone()).collect();
        self.add(members.join("_"), parts);
    }
}
