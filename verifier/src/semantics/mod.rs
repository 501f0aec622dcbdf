//! What each opcode means.
//!
//! [`generic`] holds the opcodes that every target has. Each other folder is one target: its registers, behind
//! [`Target`], and its opcode families, each of which adds rows to a [`Table`].

pub(crate) mod aarch64;
mod amdgpu;
pub(crate) mod arm;
mod arm_float;
pub(crate) mod form;
pub(crate) mod generic;
mod nzcv;
mod registers;
mod simd;
mod table;

use mirtv_ir::{Function, Instruction, Name, Operand};
use rustc_hash::FxHashMap;

pub use amdgpu::OperandLayout;
pub use generic::harness::INPUT;
pub use registers::{Part, Register, RegisterFile, Unit, UnitInfo};
pub use table::{Check, Meaning, Opcode, Table};

use crate::machine::{Lane, Pointer, Program, Step, WaveTarget};

/// What a comparison's result holds, when it is wider than a bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Booleans {
    ZeroOrOne,
    ZeroOrAllOnes,
}

/// How a runtime routine takes or gives one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passed {
    Int(u32),
    Float(u32),
}

/// All that the rest of the verifier knows about an architecture.
pub trait Target: Send + Sync {
    /// Adds the target's opcodes and intrinsics.
    fn add_opcodes(&self, table: &mut Table);

    fn registers(&self) -> RegisterFile;

    fn pointer_bits(&self) -> u32;

    fn stack_pointer(&self) -> Unit;

    fn class_width(&self, class: &str) -> Option<u32>;

    /// The lowest bit and the width of a sub-register, in a register of `class` if that is known.
    fn sub_register(&self, name: &str, class: Option<&str>) -> Option<(u32, u32)>;

    /// How many low bits of a register of `class` an instruction sets by writing this sub-register, if it clears those
    /// above what it writes.
    fn cleared_by(&self, _name: &str, _class: Option<&str>) -> Option<u32> {
        None
    }

    /// What the usual convention keeps.
    fn callee_saved(&self) -> Vec<Name>;

    /// What a caller expects to find unchanged, after register allocation: the stack pointer, the return address and
    /// the callee-saved registers.
    fn kept_for_caller(&self, _program: &Program) -> Vec<Name> {
        self.callee_saved()
    }

    /// The registers in which a runtime routine may return.
    fn result_registers(&self) -> &'static [&'static str];

    /// The registers that carry each of a runtime routine's arguments, or each of its results, the low part first.
    fn routine_registers(&self, program: &Program, routine: &str, values: &[Passed]) -> Option<Vec<Vec<Name>>>;

    fn booleans(&self, vector: bool) -> Booleans;

    /// What else there is to know, if its instructions run in many lanes at once.
    fn wave(&self) -> Option<&dyn WaveTarget> {
        None
    }

    /// The condition on which the instruction runs, if it has one. Its lowest bit negates it.
    fn predicate(&self, _instruction: &Instruction) -> Option<u32> {
        None
    }

    /// Whether the instruction is a branch, a return or a tail call. Only asked of those with a predicate.
    fn leaves_block(&self, _instruction: &Instruction) -> bool {
        false
    }

    /// A line of `target` that breaks a rule of this target's which `source` keeps, and which rule that is.
    fn broken_rule(&self, _source: &Function, _target: &Function) -> Option<(u32, &'static str)> {
        None
    }

    fn is_store_exclusive(&self, _instruction: &Instruction) -> bool {
        false
    }

    /// How to spell an operand of an opaque instruction, where a pass may change it without changing its meaning.
    fn opaque_operand(&self, _instruction: &Instruction, _index: usize) -> Option<String> {
        None
    }

    /// Where a generic opcode's pointer points. `space` is its address space, if its type has one.
    fn locate<'a>(
        &self,
        _cx: &mut Step<'_, 'a>,
        pointer: Lane<'a>,
        _space: Option<u32>,
    ) -> crate::machine::Result<Pointer<'a>> {
        Ok(pointer.into())
    }

    /// Whether an address space has 32-bit pointers and lies in an aperture.
    fn has_aperture(&self, _space: u32) -> bool {
        false
    }

    fn stack_space(&self) -> u32 {
        0
    }
}

/// A target with its tables built.
pub struct Model {
    pub target: Box<dyn Target>,
    pub table: Table,
    pub units: Vec<UnitInfo>,
    /// An instruction with no opcode and no operands.
    pub blank: Instruction,
    /// How many low bits of each unit the usual convention keeps.
    pub usually_kept: Vec<u32>,
    registers: FxHashMap<Name, Register>,
    masks: FxHashMap<Name, Vec<u32>>,
}

/// The architectures that have a model, by the names that `--mtriple` begins with.
pub const ARCHITECTURES: [&str; 3] = ["aarch64", "arm", "amdgcn"];

/// The place in [`ARCHITECTURES`] for a triple, or what about it has no model.
pub fn architecture(triple: &str) -> Result<usize, String> {
    match mirtv_ir::triple::architecture(triple) {
        "aarch64" | "arm64" | "arm64e" | "arm64ec" if !triple.ends_with("ilp32") => Ok(0),
        name if name == "aarch64_be" || arm::is_named(name) && name.contains("eb") => Err("big-endian targets".into()),
        name if arm::is_named(name) => Ok(1),
        "amdgcn" => Ok(2),
        other => Err(format!("target {other}")),
    }
}

/// What a table knows an instruction by: its intrinsic if it calls one, else its opcode.
pub fn name_of(instruction: &Instruction) -> &str {
    match instruction.operands.get(instruction.defs) {
        Some(Operand::Intrinsic(name)) => name,
        _ => &instruction.opcode,
    }
}

impl Model {
    pub fn new(architecture: usize) -> Model {
        let target: Box<dyn Target> = match ARCHITECTURES[architecture] {
            "aarch64" => Box::new(aarch64::AArch64),
            "arm" => Box::new(arm::Arm),
            "amdgcn" => Box::new(amdgpu::Amdgpu),
            other => unreachable!("{other} has no model"),
        };
        let mut table = Table::default();
        generic::add_opcodes(&mut table);
        target.add_opcodes(&mut table);
        let RegisterFile { units, registers, masks } = target.registers();
        let mut model = Model {
            target,
            table,
            units,
            blank: Instruction::default(),
            usually_kept: Vec::new(),
            registers,
            masks: FxHashMap::default(),
        };
        model.usually_kept = model.kept_bits(&model.target.callee_saved());
        model.masks = masks.into_iter().map(|(name, kept)| (name, model.kept_bits(&kept))).collect();
        model
    }

    pub fn opcode(&self, instruction: &Instruction) -> Option<&Opcode> {
        self.table.get(name_of(instruction))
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
