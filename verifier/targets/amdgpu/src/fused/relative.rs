//! An address as the program counter plus a relocation, which is what `SI_PC_ADD_REL_OFFSET` stands for.
//!
//! A relocation is relative to its own place in the code, and `S_GETPC_B64` gives the place after itself. So the offset
//! of each half's symbol must make up for the bytes in between.

use mirtv_ir::{Instruction, Operand, Reg, RegFlags, RegOperand};
use mirtv_machine::{Breach, Program, is_def, register_operands};

use crate::chip::Chip;

/// What may stand within the sequence. Each takes one word.
const FILLERS: [&str; 4] = ["S_NOP", "S_WAITCNT_DEPCTR", "S_DELAY_ALU", "V_NOP_e32"];

/// Whether its result may depend on the size of the code before it.
pub(crate) fn counts_bytes(instruction: &Instruction) -> bool {
    instruction.opcode.starts_with("S_")
        && instruction.operands.iter().any(|operand| match operand {
            Operand::Symbol(it) => !it.target_flags.iter().any(|flag| flag.starts_with("amdgpu-abs")),
            _ => false,
        })
}

/// Reads the instructions after an `S_GETPC_B64`.
struct Reader<'r> {
    code: &'r [Instruction],
    /// How many it has passed, and their size in bytes.
    count: usize,
    bytes: i64,
}

impl<'r> Reader<'r> {
    /// Passes an instruction of `size` bytes that changes `half` in place, and gives it with the bytes before it.
    fn take(&mut self, opcode: &str, half: &str, size: i64) -> Option<(&'r Instruction, i64)> {
        let is_filler = |it: &&Instruction| FILLERS.contains(&it.opcode.as_str());
        let fillers = self.code[self.count..].iter().take_while(is_filler).count();
        let next = self.code.get(self.count + fillers).filter(|next| next.opcode == opcode)?;
        let is_half = |it: &Operand| matches!(it, Operand::Reg(it) if it.reg == Reg::Physical(half.into()) && !it.flags.contains(RegFlags::UNDEF));
        let is_extra =
            |it: &RegOperand| is_def(it) && ![half, "scc"].iter().any(|&own| it.reg == Reg::Physical(own.into()));
        (next.operands.get(..2)?.iter().all(is_half) && !register_operands(next).any(is_extra)).then_some(())?;
        let start = self.bytes + 4 * fillers as i64;
        (self.count, self.bytes) = (self.count + fillers + 1, start + size);
        Some((next, start))
    }

    /// Passes an addition, and gives it with its last source as the pseudo would have it.
    fn addition(&mut self, opcode: &str, half: &str) -> Option<(&'r Instruction, Operand)> {
        let (addition, start) = self.take(opcode, half, 8)?;
        let mut added = addition.operands.get(2)?.clone();
        if let Operand::Symbol(symbol) = &mut added {
            symbol.offset = symbol.offset.checked_sub(start + 4)?;
        }
        Some((addition, added))
    }
}

/// The pseudo for the sequence that `code` begins with, and the length of that.
fn pseudo(program: &Program, code: &[Instruction], found: &mut Vec<Breach>) -> Option<(Instruction, usize)> {
    let (first, rest) = code.split_first().filter(|(first, _)| first.opcode == "S_GETPC_B64")?;
    let [Operand::Reg(result @ RegOperand { reg: Reg::Physical(pair), .. })] = &first.operands[..] else { return None };
    let (low, high) = pair.split_once('_')?;
    let mut reader = Reader { code: rest, count: 0, bytes: 0 };
    // gfx12 gives 48 bits with zeros above them.
    let is_extended = reader.take("S_SEXT_I32_I16", high, 4).is_some();
    (is_extended || Chip::of(program).generation < 12).then_some(())?;
    let ((_, low_part), (last, high_part)) = (reader.addition("S_ADD_U32", low)?, reader.addition("S_ADDC_U32", high)?);
    match (&low_part, &high_part) {
        (Operand::Symbol(low), _)
            if !matches!(low.symbol, mirtv_ir::Symbol::Global(_) | mirtv_ir::Symbol::External(_)) =>
        {
            return None;
        }
        (Operand::Symbol(low), Operand::Symbol(high)) if low.symbol == high.symbol && low.offset != high.offset => {
            found.push(Breach::fault(last, "the halves of a relative address are for different places"));
        }
        (Operand::Symbol(_), _) => {}
        _ => return None,
    }
    let carry = register_operands(last).find(|it| is_def(it) && it.reg == Reg::Physical("scc".into()))?;
    let operands = vec![Operand::Reg(result.clone()), low_part, high_part, Operand::Reg(carry.clone())];
    let pseudo = Instruction { opcode: "SI_PC_ADD_REL_OFFSET".into(), operands, ..first.clone() };
    Some((pseudo, 1 + reader.count))
}

pub(super) fn join(program: &Program, code: &mut Vec<Instruction>, found: &mut Vec<Breach>) {
    let mut place = 0;
    while place < code.len() {
        if let Some((pseudo, length)) = pseudo(program, &code[place..], found) {
            let is_filler = |it: &&Instruction| FILLERS.contains(&it.opcode.as_str());
            let fillers: Vec<_> = code[place..place + length].iter().filter(is_filler).cloned().collect();
            code.splice(place..place + length, [pseudo].into_iter().chain(fillers));
        }
        place += 1;
    }
}
