//! Targets on which one instruction stream drives many lanes.
//!
//! A meaning is written for one active lane. A vector register holds that lane's value, and a scalar register holds one
//! value for the whole wave. What crosses between lanes goes through [`WaveAccess`].

mod frame;
mod idle;
mod nesting;
mod step;
mod waterfall;

use mirtv_ir::{Function, Instruction, Operand, Reg, RegFlags, StackObject, VReg};
use mirtv_term::Term;

use crate::{Program, Result, Unit, Value, is_def, is_phi, register_operands};

pub use frame::{WAVE_STACK_ALIGNMENT, WaveFrame, WaveStack};
pub use nesting::Divergence;
pub use step::Seen;
pub use waterfall::Waterfall;

/// What the lanes of a machine know of each other. The defaults describe a wave in which only lane 0 runs.
pub trait WaveAccess<'a> {
    /// This lane's number, at the width of `like`.
    fn lane_number(&mut self, like: Term<'a>) -> Term<'a> {
        like.like(0)
    }

    /// This lane's bit of a mask.
    fn bit_of(&mut self, mask: Term<'a>) -> Term<'a> {
        mask.bit(0)
    }

    /// The mask of the lanes of `exec` in which `bit` holds.
    fn ballot(&mut self, bit: Term<'a>, exec: Term<'a>) -> Term<'a> {
        bit.zext(exec.width())
    }

    /// A bitwise operation on two scalars, if the machine has a better term for it than the plain one.
    fn combine_masks(&mut self, _: &dyn Fn(Term<'a>, Term<'a>) -> Term<'a>, _: [Term<'a>; 2]) -> Option<Term<'a>> {
        None
    }

    /// Whether the instruction's operands are known in the inactive lanes too.
    fn has_every_lane(&self) -> bool {
        false
    }

    /// The lanes that control flow has brought here together, killed or not, if a proof has to compare them.
    fn company(&mut self) -> Option<Term<'a>> {
        None
    }

    /// As [`WaveAccess::company`], but a waterfall loop counts as not parting them.
    fn neighbours(&mut self) -> Option<Term<'a>> {
        None
    }

    /// Whether `mask` is known to have no lane outside `exec`.
    fn is_within(&mut self, _mask: Term<'a>, _exec: Term<'a>) -> bool {
        false
    }

    /// What `value` is in the active lane with this number, or else in the first.
    fn in_lane(&mut self, value: Value<'a>, _lane: Option<Term<'a>>) -> Value<'a> {
        value
    }

    /// `first`, which is read from the first active lane of a vector register, or anything if there is no such lane.
    fn if_any_lane(&mut self, first: Term<'a>) -> Term<'a> {
        first
    }

    /// Whether `term` is known to be the same in every active lane.
    fn is_uniform(&mut self, _term: Term<'a>) -> bool {
        true
    }

    /// Says that it is.
    fn declare_uniform(&mut self, _term: Term<'a>) {}

    /// Switches the lanes of `mask` back on.
    fn rejoin(&mut self, _mask: Term<'a>) -> Result<()> {
        Ok(())
    }
}

/// Where a virtual register lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// Each lane has its own, which only that lane writes. So does a register that has no bank yet.
    Vector,
    /// The wave has one, which is written whichever lanes are active.
    Scalar,
    /// A scalar with a bit for each lane. Its slot holds them all, even if its type is `s1`.
    Mask,
}

/// What an instruction does with lane masks. Operands are counted from its first input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MaskOp {
    /// Sends the lanes that are not in a mask ahead to a block, and defines their mask.
    Split,
    /// Adds the active lanes of its first mask to its second.
    Break,
    /// Goes back to a block with the lanes that are not in a mask.
    Repeat,
    /// Switches the lanes of a mask back on.
    Join,
    /// Goes back to a block while any lane is active.
    Waterfall,
    /// Switches lanes off or on in a way that `exec` does not show.
    Kill,
    /// Makes a mask that is zero in inactive lanes.
    Compare,
    /// Reads this operand as a mask, to choose by it.
    Choose(usize),
    /// Every bit is this.
    Constant(bool),
    Copy,
    And,
    AndNot,
    Or,
    OrNot,
    Xor,
}

/// The lanes in which an instruction does anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// It runs once for the wave, even if no lane is active.
    Wave,
    Active,
    /// It writes the active lanes, but may read its vector operands in the others too.
    Neighbours,
    /// It reads and writes its vector operands whatever `exec` is.
    All,
}

/// The part of [`crate::Isa`] that only a target with waves has.
pub trait Simt {
    fn size(&self, program: &Program) -> u32;
    /// The unit whose low bits say which lanes are active.
    fn exec(&self) -> Unit;
    fn is_scalar(&self, unit: Unit) -> bool;
    /// Whether a stack object is one for the whole wave.
    fn is_scalar_slot(&self, object: &StackObject) -> bool;
    fn reach(&self, program: &Program, instruction: &Instruction) -> Reach;
    /// `None` until the function says which register points to it.
    fn stack(&self, program: &Program) -> Option<WaveStack>;
    /// Whether a prologue that is still to come will save a vector unit's inactive lanes.
    fn is_saved_whole(&self, program: &Program, unit: Unit) -> bool;
    /// What the register's bank, class, type and definition say.
    fn storage(&self, program: &Program, register: VReg, size: u32) -> Storage;
    fn mask_op(&self, instruction: &Instruction) -> Option<MaskOp>;
    /// The function with its divergent control flow spelled as [`MaskOp`]s, and each [`MaskOp::Join`] first in its
    /// block. `None` if it has no such control flow.
    /// `output` is the pass's output, which may be `function` itself.
    fn canonical(&self, function: &Function, output: &Function) -> Option<Function>;
}

/// What can be known of a function's lanes without running it.
pub struct Wave<'a> {
    pub simt: &'a dyn Simt,
    pub size: u32,
    pub exec: Unit,
    storage: Vec<Storage>,
    pub kills_lanes: bool,
    /// Whether any instruction changes which lanes are active.
    pub is_steered: bool,
    /// Nothing is poison, and `exec` says just which lanes run.
    pub is_exact: bool,
    /// The function's divergent branches and loops, or what keeps them from nesting.
    pub divergences: std::result::Result<Vec<Divergence>, &'static str>,
}

pub fn virtual_register(operand: &Operand) -> Option<VReg> {
    match operand {
        Operand::Reg(operand) if operand.sub.is_none() => {
            if let Reg::Virtual(register) = operand.reg {
                Some(register)
            } else {
                None
            }
        }
        _ => None,
    }
}

/// The operands that follow an instruction's results and the name of its intrinsic.
pub fn inputs(instruction: &Instruction) -> &[Operand] {
    match instruction.operands.get(instruction.defs..).unwrap_or_default() {
        [Operand::Intrinsic(_), rest @ ..] => rest,
        all => all,
    }
}

impl<'a> Wave<'a> {
    pub fn of(program: &Program<'a>, simt: &'a dyn Simt) -> Self {
        let size = simt.size(program);
        let registers = (0..program.function.vregs.len() as u32).map(VReg);
        let storage = registers.map(|register| simt.storage(program, register, size)).collect();
        let kills_lanes = program.function.instructions().any(|found| simt.mask_op(found) == Some(MaskOp::Kill));
        let (is_steered, is_exact, divergences) = (false, false, Ok(Vec::new()));
        let mut wave = Wave { simt, size, exec: simt.exec(), storage, kills_lanes, is_steered, is_exact, divergences };
        wave.is_steered = kills_lanes || program.function.instructions().any(|found| wave.steers(program, found));
        // An opcode with no model leaves anything in `exec`, if it says that it writes that. The modes of the whole
        // wave are still to be made explicit, and only passes on SSA form could merge their ballots with others.
        let is_shown = |found: &'a Instruction| match program.model.opcode(found) {
            None => wave.steers(program, found),
            Some(_) => found.defs > 0 && program.has_left_ssa,
        };
        let mut kills = program.function.instructions().filter(|found| simt.mask_op(found) == Some(MaskOp::Kill));
        wave.is_exact = !program.has_generic_opcodes && kills.all(is_shown);
        wave.find_masks(program);
        wave.divergences = nesting::divergences(program, &wave);
        wave
    }

    pub fn storage(&self, register: VReg) -> Storage {
        self.storage[register.0 as usize]
    }

    pub fn is_exec(&self, program: &Program, operand: &Operand) -> bool {
        let Operand::Reg(mirtv_ir::RegOperand { reg: Reg::Physical(name), .. }) = operand else { return false };
        let whole = crate::Part { unit: Some(self.exec), low: 0, width: self.size };
        program.model.register(name).is_some_and(|register| register.parts[..] == [whole])
    }

    /// Whether the instruction changes which lanes are active. A copy of `exec` only claims to, to stay in its place.
    pub fn steers(&self, program: &Program<'a>, instruction: &'a Instruction) -> bool {
        let is_claim = |flags: RegFlags| instruction.opcode == "COPY" && flags.contains(RegFlags::IMPLICIT);
        let mut results = program.physical(instruction).filter(|found| is_def(found.0) && !is_claim(found.0.flags));
        results.any(|found| found.2.units().any(|unit| unit == self.exec))
    }

    /// Whether the instruction's first result belongs to the whole wave.
    pub fn defines_scalar(&self, program: &Program, instruction: &Instruction) -> Option<bool> {
        Some(match &register_operands(instruction).find(|operand| is_def(operand))?.reg {
            Reg::Virtual(register) => self.storage(*register) != Storage::Vector,
            Reg::Physical(name) => program.model.register(name)?.units().all(|unit| self.simt.is_scalar(unit)),
            Reg::None => return None,
        })
    }

    /// Finds the registers of the wave's size that are used as lane masks, which no type tells from other scalars.
    fn find_masks(&mut self, program: &Program) {
        let mut pending = Vec::new();
        for instruction in program.function.instructions() {
            let inputs = inputs(instruction);
            let masks = match self.simt.mask_op(instruction) {
                Some(MaskOp::Split | MaskOp::Break | MaskOp::Repeat | MaskOp::Join) => inputs,
                Some(MaskOp::Choose(index)) => inputs.get(index..=index).unwrap_or_default(),
                Some(MaskOp::AndNot) if inputs.get(1).is_some_and(|last| self.is_exec(program, last)) => inputs,
                _ => &[],
            };
            pending.extend(masks.iter().filter_map(virtual_register));
        }
        while let Some(register) = pending.pop() {
            let has_bank = program.function.vreg(register).class.is_some();
            let may_be_mask = match self.storage(register) {
                Storage::Vector => !has_bank,
                Storage::Scalar => true,
                Storage::Mask => false,
            };
            if may_be_mask && program.width(register) == Ok(self.size) {
                self.storage[register.0 as usize] = Storage::Mask;
                let passes_masks_on = |definition: &&Instruction| {
                    is_phi(definition) || self.simt.mask_op(definition).is_some_and(MaskOp::is_bitwise)
                };
                let definition = program.definition(register).filter(passes_masks_on);
                pending.extend(definition.into_iter().flat_map(inputs).filter_map(virtual_register));
            }
        }
    }

    /// The register that `register` is a copy of.
    pub fn origin(&self, program: &Program, mut register: VReg) -> VReg {
        // Copies in unreachable blocks may go round in a circle.
        for _ in 0..self.storage.len() {
            let copies = |definition: &&Instruction| match is_phi(definition) {
                true => definition.operands.len() == 3,
                false => self.simt.mask_op(definition) == Some(MaskOp::Copy),
            };
            let from = program.definition(register).filter(copies).and_then(|copy| inputs(copy).first());
            match from.and_then(virtual_register).filter(|&from| self.storage(from) == self.storage(register)) {
                Some(from) => register = from,
                None => break,
            }
        }
        register
    }
}

impl MaskOp {
    fn is_bitwise(self) -> bool {
        matches!(self, MaskOp::Copy | MaskOp::And | MaskOp::AndNot | MaskOp::Or | MaskOp::OrNot | MaskOp::Xor)
    }
}
