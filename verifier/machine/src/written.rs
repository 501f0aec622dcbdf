//! What some blocks may write.

use mirtv_ir::{BlockId, Operand, Reg, VReg};

use crate::{Program, Result, has_mask, is_def, is_marker, register_operands};

pub struct Written {
    /// How many low bits of each unit are left alone.
    pub kept: Vec<u32>,
    /// The virtual registers among them that have several definitions.
    pub redefined: Vec<VReg>,
}

impl Program<'_> {
    pub fn written_in(&self, blocks: &[BlockId]) -> Result<Written> {
        let mut kept: Vec<u32> = self.model.units.iter().map(|unit| unit.width).collect();
        let mut redefined = Vec::new();
        for instruction in blocks.iter().flat_map(|&block| &self.function.block(block).instructions) {
            if is_marker(instruction) && instruction.opcode != "KILL" {
                continue;
            } else if let Some(unit) = self.hidden_write(instruction) {
                kept[unit] = 0;
            } else if has_mask(instruction) {
                let is_routine =
                    |it: &Operand| matches!(it, Operand::Symbol(callee) if self.routine(&callee.symbol).is_some());
                let by_call = match instruction.operands.iter().any(is_routine) {
                    true => self.kept_by_routine(instruction)?,
                    false => self.kept_by_call(instruction)?,
                };
                kept.iter_mut().zip(by_call).for_each(|(kept, by_call)| *kept = by_call.min(*kept));
                if self.model.opcode(instruction).is_some() {
                    continue;
                }
            }
            for operand in register_operands(instruction).filter(|operand| is_def(operand)) {
                match &operand.reg {
                    Reg::Physical(name) => self.register(name)?.units().for_each(|unit| kept[unit] = 0),
                    &Reg::Virtual(register) if self.redefined[register.0 as usize] => redefined.push(register),
                    _ => {}
                }
            }
        }
        Ok(Written { kept, redefined })
    }
}
