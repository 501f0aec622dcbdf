//! What becomes of a lane's bit of a mask while the lane waits and the wave runs on.
//!
//! A scalar register is written whichever lanes are active. So when a lane rejoins, it finds there what the *wave* last
//! computed. That is still what the lane left only if the code has merged the mask under `exec`.

use mirtv_ir::{Operand, VReg};
use rustc_hash::FxHashMap;

use super::nesting::phi_inputs;
use super::{Divergence, MaskOp, Storage, Wave, inputs, virtual_register};
use crate::{Program, is_phi};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Bit {
    Fixed(bool),
    /// The lane's bit of a register from before it began to wait.
    Of(VReg),
    /// That of the phi being worked out, on the way round a loop.
    Itself(VReg),
    Unknown,
}

struct Idle<'p, 'a> {
    program: &'p Program<'a>,
    wave: &'p Wave<'a>,
    divergence: &'p Divergence,
    known: FxHashMap<VReg, Bit>,
}

impl Idle<'_, '_> {
    fn of_operand(&mut self, operand: Option<&Operand>) -> Bit {
        match operand {
            Some(operand) if self.wave.is_exec(self.program, operand) => Bit::Fixed(false),
            Some(&Operand::Imm(value @ (0 | -1))) => Bit::Fixed(value != 0),
            _ => operand.and_then(virtual_register).map_or(Bit::Unknown, |register| self.of_register(register)),
        }
    }

    fn of_register(&mut self, register: VReg) -> Bit {
        let register = self.wave.origin(self.program, register);
        if let Some(&known) = self.known.get(&register) {
            return known;
        }
        self.known.insert(register, Bit::Itself(register));
        let bit = self.work_out(register).unwrap_or(Bit::Unknown);
        self.known.insert(register, bit);
        bit
    }

    fn work_out(&mut self, register: VReg) -> Option<Bit> {
        let (definition, (block, _)) =
            (self.program.definition(register)?, self.program.definitions[register.0 as usize]?);
        (self.wave.storage(register) == Storage::Mask).then_some(())?;
        let op = self.wave.simt.mask_op(definition);
        if let Some(MaskOp::Constant(value)) = op {
            return Some(Bit::Fixed(value));
        }
        let is_header = self.divergence.repeats.is_some_and(|repeats| repeats.0 == block);
        if !self.divergence.blocks.contains(&block) || is_header && is_phi(definition) {
            return Some(Bit::Of(register));
        } else if is_phi(definition) {
            let mut bits: Vec<_> = phi_inputs(definition).map(|input| self.of_operand(Some(input.0))).collect();
            bits.retain(|&bit| bit != Bit::Itself(register));
            return bits.first().copied().filter(|first| bits.iter().all(|bit| bit == first));
        }
        let mut input = |index| self.of_operand(inputs(definition).get(index));
        let (absorbing, a, b) = match op? {
            MaskOp::Compare | MaskOp::Split => return Some(Bit::Fixed(false)),
            MaskOp::Break => return Some(input(1)),
            MaskOp::And => (false, input(0), input(1)),
            MaskOp::Or => (true, input(0), input(1)),
            op @ (MaskOp::AndNot | MaskOp::OrNot) => {
                let Bit::Fixed(negated) = input(1) else { return None };
                (op == MaskOp::OrNot, input(0), Bit::Fixed(!negated))
            }
            _ => return None,
        };
        match (a, b) {
            (Bit::Fixed(fixed), other) | (other, Bit::Fixed(fixed)) if fixed != absorbing => Some(other),
            (Bit::Fixed(_), _) | (_, Bit::Fixed(_)) => Some(Bit::Fixed(absorbing)),
            _ => None,
        }
    }
}

impl Divergence {
    fn idle<'p, 'a>(&'p self, program: &'p Program<'a>, wave: &'p Wave<'a>) -> Idle<'p, 'a> {
        Idle { program, wave, divergence: self, known: FxHashMap::default() }
    }

    /// Whether a lane that skips the blocks finds its own bit in a phi of the join, even if the wave has run them.
    pub fn keeps_bit_of_phi(&self, program: &Program, wave: &Wave, phi: &mirtv_ir::Instruction) -> bool {
        let mut idle = self.idle(program, wave);
        let bits: Vec<_> = phi_inputs(phi).map(|input| idle.of_operand(Some(input.0))).collect();
        bits.iter().all(|&bit| bit == bits[0] && matches!(bit, Bit::Fixed(_) | Bit::Of(_)))
    }

    /// Whether a lane that has left the loop finds its own bit in a register that later iterations write again.
    pub fn keeps_bit_in_loop(&self, program: &Program, wave: &Wave, register: VReg) -> bool {
        let Bit::Of(kept) = self.idle(program, wave).of_register(register) else { return false };
        let carries = |(input, from)| {
            let origin = |register| wave.origin(program, register);
            from == self.branch && virtual_register(input).map(origin) == Some(origin(register))
        };
        program.definition(kept).is_some_and(|phi| is_phi(phi) && phi_inputs(phi).any(carries))
    }
}
