//! An instruction set with its tables built.

use crate::translation::{RETURN, TAIL_CALL};
use mirtv_ir::{Instruction, Name, Operand};
use rustc_hash::FxHashMap;

use crate::{Isa, Opcode, Part, Register, RegisterFile, Table, UnitInfo};

/// A target with its tables built.
pub struct Model {
    pub isa: Box<dyn Isa>,
    pub table: Table,
    pub units: Vec<UnitInfo>,
    /// An instruction with no opcode and no operands.
    pub blank: Instruction,
    /// How many low bits of each unit the usual convention keeps.
    pub usually_kept: Vec<u32>,
    registers: FxHashMap<Name, Register>,
    masks: FxHashMap<Name, Vec<u32>>,
}

/// What a table knows an instruction by: its intrinsic if it calls one, else its opcode.
pub fn name_of(instruction: &Instruction) -> &str {
    match instruction.operands.get(instruction.defs) {
        Some(Operand::Intrinsic(name)) => name,
        _ => &instruction.opcode,
    }
}

impl Model {
    pub fn new(isa: Box<dyn Isa>) -> Model {
        let mut table = Table::default();
        isa.add_opcodes(&mut table);
        crate::outlining::add_opcodes(&mut table);
        let RegisterFile { units, registers, masks } = isa.registers();
        let mut model = Model {
            isa,
            table,
            units,
            blank: Instruction::default(),
            usually_kept: Vec::new(),
            registers,
            masks: FxHashMap::default(),
        };
        model.usually_kept = model.kept_bits(&model.isa.abi().callee_saved());
        model.masks = masks.into_iter().map(|(name, kept)| (name, model.kept_bits(&kept))).collect();
        model
    }

    pub fn opcode(&self, instruction: &Instruction) -> Option<&Opcode> {
        self.table.get(name_of(instruction))
    }

    /// Whether the instruction is a return or a tail call.
    pub fn is_return(&self, instruction: &Instruction) -> bool {
        self.isa.is_return(instruction) || [RETURN, TAIL_CALL].contains(&instruction.opcode.as_str())
    }

    /// Whether reading the `named` registers keeps all of `register` live. Liveness does not tell apart the parts of a
    /// unit that is always written whole.
    pub fn keeps_live<'r>(&self, named: impl Iterator<Item = &'r Register> + Clone, register: &Register) -> bool {
        let parts = named.flat_map(|named| &named.parts);
        register.parts.iter().all(|part| match part.unit {
            Some(unit) if self.units[unit].partial_writes_clear => parts.clone().any(|other| other.unit == part.unit),
            Some(_) => (part.low..part.low + part.width)
                .step_by(16)
                .all(|low| parts.clone().any(|other| other.overlaps(&Part { low, width: 1, ..*part }))),
            None => true,
        })
    }

    /// A routine of the runtime library.
    pub fn routine(&self, name: &str) -> Option<&Opcode> {
        self.table.get(&format!("&{name}"))
    }

    pub fn register(&self, name: &str) -> Option<&Register> {
        self.registers.get(name)
    }

    /// How many low bits of each unit a named register mask keeps.
    pub fn mask(&self, name: &str) -> Option<&[u32]> {
        self.masks.get(name).map(Vec::as_slice)
    }

    /// How many low bits of each unit `registers` cover.
    pub fn kept_bits(&self, registers: &[Name]) -> Vec<u32> {
        let mut kept = vec![0; self.units.len()];
        for part in registers.iter().filter_map(|name| self.register(name)).flat_map(|register| &register.parts) {
            if let Some(unit) = part.unit.filter(|_| part.low == 0) {
                kept[unit] = part.width.max(kept[unit]);
            }
        }
        kept
    }
}
