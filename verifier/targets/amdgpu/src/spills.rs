//! Spills: of vector registers to scratch memory, and of scalar ones to slots of their own and then to lanes.

use mirtv_ir::{Instruction, Operand, Symbol};
use mirtv_machine::{
    Breach, Pointer, Program, Register, Result, Step, Strength, Table, Value, has_mask, malformed, unsupported,
};

use crate::NO_EMULATOR;
use crate::memory::spaces::{self, PRIVATE};

const WIDTHS: [u32; 15] = [16, 32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 512, 1024];

/// The registers that a function sets aside for what its pseudos expand to, each with the beginnings of their names.
const SET_ASIDE: [(&str, &[&str]); 3] = [
    ("longBranchReservedReg", &["S_BRANCH", "S_CBRANCH"]),
    ("sgprForEXECCopy", &["WWM_COPY", "SI_SPILL_WWM_"]),
    ("vgprForAGPRCopy", &["COPY", "SI_SPILL_A"]),
];

pub(super) fn add_opcodes(table: &mut Table) {
    table.defer("SI_SPILL", |table| {
        for (file, width) in
            ["S", "V", "A", "AV", "WWM_V", "WWM_AV"].into_iter().flat_map(|it| WIDTHS.map(|width| (it, width)))
        {
            let is_scalar = file == "S";
            table.add(format!("SI_SPILL_{file}{width}_SAVE"), NO_EMULATOR, move |cx| {
                let (slot, value) = (slot(cx, width, is_scalar)?, cx.value(0)?);
                cx.store_value(slot, value, Strength::empty())
            });
            table.add(format!("SI_SPILL_{file}{width}_RESTORE"), NO_EMULATOR, move |cx| {
                let slot = slot(cx, width, is_scalar)?;
                let value = cx.load_value(slot, width / 8, Strength::empty())?;
                cx.define_value(0, value)
            });
        }
        table.add("SI_SPILL_S32_TO_VGPR", NO_EMULATOR, |cx| {
            let (spilled, old) = (cx.read(1, 32)?, cx.read(3, 32)?);
            let is_own = cx.lane_number().equals(lane(cx)?);
            cx.define(0, is_own.select(spilled, old))
        });
    });
    table.add("SI_RESTORE_S32_FROM_VGPR", NO_EMULATOR, |cx| {
        cx.approximate("a replay does not run the lanes that hold spilled registers");
        let (held, lane) = (Value::from(cx.read(1, 32)?), lane(cx)?);
        let value = cx.read_lane(held, lane)?;
        cx.define_value(0, value)
    });
    table.add("WWM_COPY", NO_EMULATOR, |cx| {
        let value = cx.value(1)?;
        cx.define_value(0, value)
    });
}

fn lane<'a>(cx: &Step<'_, 'a>) -> Result<mirtv_term::Term<'a>> {
    Ok(cx.terms.int(32, cx.imm_below(2, cx.wave_size())?))
}

/// The slot in operand 1. A vector spill goes on with the stack pointer, which the prologue's pass replaces, and an offset.
fn slot<'a>(cx: &mut Step<'_, 'a>, width: u32, is_scalar: bool) -> Result<Pointer<'a>> {
    let (Symbol::Stack(id), Some(wave)) = (&cx.symbol(1)?.symbol, &cx.program.wave) else {
        return malformed(format!("{} names no stack object", cx.instruction.opcode));
    };
    if cx.width(0)? != width || wave.simt.is_scalar_slot(&cx.program.function.stack[id.0 as usize]) != is_scalar {
        return malformed(format!("{} has a register or a slot of another kind", cx.instruction.opcode));
    } else if cx.is_scalar(0)? != is_scalar {
        return malformed(format!("{} has a register of another kind", cx.instruction.opcode));
    } else if is_scalar && !wave.divergences.as_ref().is_ok_and(Vec::is_empty) {
        return unsupported("a spill of a scalar register before control flow is lowered");
    }
    let offset = if is_scalar { 0 } else { cx.reg(2).and_then(|_| cx.imm(3))? };
    let address = cx.symbol_address(1, 32)?.plus(offset);
    Ok(spaces::at(cx, PRIVATE, address))
}

/// A register that is set aside may hold nothing else, for as long as a pseudo may need it.
pub(super) fn breaches(program: &Program) -> Vec<Breach> {
    let mut found: Vec<_> = passes_whole_wave_register(program).into_iter().collect();
    for (key, pseudos) in SET_ASIDE {
        let register = program.function.info.get(key).and_then(|name| program.model.register(name.strip_prefix('$')?));
        let needs_it = |it: &&Instruction| {
            let is_accumulator = |operand: &Operand| matches!(operand, Operand::Reg(mirtv_ir::RegOperand { reg: mirtv_ir::Reg::Physical(name), .. }) if name.starts_with("agpr"));
            pseudos.iter().any(|start| it.opcode.starts_with(start))
                && (it.opcode != "COPY" || it.operands.iter().any(is_accumulator))
        };
        let Some(pseudo) = program.function.instructions().find(needs_it) else { continue };
        let mut named = program.function.instructions().flat_map(|it| program.physical(it));
        if register.is_some_and(|register| named.any(|it| it.2.overlaps(register))) {
            found.push(Breach::doubt(pseudo, "a register that is set aside for a pseudo has another use").about(key));
        }
    }
    found
}

/// The prologue's pass renames the registers that are reserved for the whole wave, so no convention may fix them.
fn passes_whole_wave_register(program: &Program) -> Option<Breach> {
    let wave = program.wave.as_ref()?;
    let is_reserved = |register: &Register| {
        register.units().any(|unit| !wave.simt.is_scalar(unit) && wave.simt.is_saved_whole(program, unit))
    };
    let arguments = program.function.live_ins.iter().filter_map(|it| program.model.register(&it.0));
    let exits = program.function.instructions().filter(|it| has_mask(it) || program.model.is_return(it));
    let mut fixed = arguments.chain(exits.flat_map(|it| program.physical(it)).map(|it| it.2));
    let rule = "a register of the whole wave carries an argument or a result";
    fixed.any(is_reserved).then(|| Breach::in_header(program, rule))
}
