//! An instruction of LLVM IR uses each operand once, and so sees one value of its undef bits. Its lowering may read a
//! register several times, and each read would choose afresh.

use mirtv_ir::{Function, Instruction, Operand, Reg, RegFlags, RegOperand, VReg};
use mirtv_machine::{is_phi, virtual_results, virtual_sources};

use crate::opcodes::{ONCE, UNDEF};

/// Whether each register is computed from undef.
fn reached(function: &Function) -> Vec<bool> {
    let mut is_reached = vec![false; function.vregs.len()];
    let makes_undef = |found: &Instruction| {
        ["G_IMPLICIT_DEF", "G_ANYEXT", "G_SHUFFLE_VECTOR", UNDEF].contains(&found.opcode.as_str())
    };
    loop {
        let mut has_grown = false;
        for found in function.instructions().filter(|found| !is_phi(found)) {
            if makes_undef(found) || virtual_sources(found).any(|source| is_reached[source.0 as usize]) {
                virtual_results(found)
                    .for_each(|it| has_grown |= !std::mem::replace(&mut is_reached[it.0 as usize], true));
            }
        }
        if !has_grown {
            return is_reached;
        }
    }
}

/// The instructions that come from one of LLVM IR must still have its line.
pub(crate) fn read_once(function: &mut Function) {
    let is_reached = reached(function);
    let may_be_undef = |register: &VReg| is_reached.get(register.0 as usize) == Some(&true);
    for code in function.blocks.iter_mut().map(|block| &mut block.instructions) {
        let mut place = 0;
        while let Some(line) = code.get(place).map(|found| found.line) {
            let reads = |register: &VReg| {
                let rest = code[place..].iter().take_while(|found| found.line == line);
                rest.flat_map(virtual_sources).filter(|read| read == register).count()
            };
            let repeated = virtual_sources(&code[place]).find(|register| may_be_undef(register) && reads(register) > 1);
            if let Some(register) = repeated.filter(|_| !is_phi(&code[place])) {
                let fixed = VReg(function.vregs.len() as u32);
                function.vregs.push(function.vregs[register.0 as usize].clone());
                let rest = code[place..].iter_mut().take_while(|found| found.line == line);
                for operand in rest.flat_map(|found| &mut found.operands) {
                    match operand {
                        Operand::Reg(read) if read.reg == Reg::Virtual(register) => read.reg = Reg::Virtual(fixed),
                        _ => {}
                    }
                }
                let operands = [(fixed, RegFlags::DEF), (register, RegFlags::empty())];
                let operands =
                    operands.map(|(it, flags)| Operand::Reg(RegOperand::new(Reg::Virtual(it), flags))).into();
                code.insert(
                    place,
                    Instruction { opcode: ONCE.into(), operands, defs: 1, line, ..Instruction::default() },
                );
            }
            place += 1;
        }
    }
}
