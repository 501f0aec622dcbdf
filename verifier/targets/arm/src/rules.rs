//! What Thumb's encodings and the frame ask of a function beyond the meanings of its instructions.

use mirtv_arm_family::{pads, placing, pseudos};
use mirtv_ir::{Instruction, Operand, Reg, RegFlags, RegOperand, Symbol};
use mirtv_machine::{Breach, Program, is_def, is_marker, register_operands};

use crate::branches::{condition_of, governed};
use crate::form::is_modified;
use crate::operands::ALWAYS;

/// The beginnings of the 16-bit opcodes that set the flags outside an IT block, and never inside one.
const FLAG_SETTERS: &str =
    "tADC tADDi tADDrr tAND tASR tBIC tEOR tLSL tLSR tMOVi8 tMUL tMVN tORR tROR tRSB tSBC tSUBi tSUBrr";

/// Whether the instruction is one of those, and if so whether it says that it sets the flags.
fn says_it_sets_flags(instruction: &Instruction) -> Option<bool> {
    let Some(Operand::Reg(flags)) = instruction.operands.get(1).filter(|_| instruction.opcode.starts_with('t')) else {
        return None;
    };
    let is_one = FLAG_SETTERS.split(' ').any(|stem| instruction.opcode.starts_with(stem));
    is_one.then_some(is_def(flags) && flags.reg != Reg::None)
}

pub(super) fn breaches<'a>(program: &Program<'a>) -> Vec<Breach> {
    let mut found: Vec<_> = placing::misplaced_objects(program).chain(missing_registers(program)).collect();
    found.extend(placing::underaligned(program, if crate::modes::is_thumb(program) { 2 } else { 4 }));
    for instruction in program.function.instructions() {
        let rule = match (says_it_sets_flags(instruction), condition_of(instruction)) {
            (Some(false), None) => "a 16-bit instruction outside an IT block sets the flags without saying so",
            (Some(true), Some(_)) => "a 16-bit instruction in an IT block cannot set the flags",
            (_, None) if ["tBcc", "t2Bcc"].contains(&instruction.opcode.as_str()) => {
                "a conditional branch has no condition, which Thumb cannot encode"
            }
            _ => continue,
        };
        found.push(Breach::fault(instruction, rule));
    }
    found.extend(wide_moves(program));
    found.extend(overdue_pseudos(program));
    let is_always = |found: &&Instruction| {
        let opcode = found.opcode.as_str();
        (["Bcc", "VMOVScc", "VMOVDcc", "VMOVHcc"].contains(&opcode)
            || opcode.contains("MOVCC")
            || opcode.contains("MVNCC"))
            && found.operands.iter().rfind(|it| matches!(it, Operand::Imm(_))) == Some(&Operand::Imm(ALWAYS.into()))
    };
    let rule = "a condition always holds, and so cannot be inverted";
    found.extend(program.function.instructions().filter(is_always).map(|it| Breach::doubt(it, rule)));
    let has_condition = |marker: &&Instruction| {
        marker.opcode.starts_with("ADJCALLSTACK")
            && matches!(marker.operands.get(2), Some(&Operand::Imm(condition)) if condition != ALWAYS.into())
    };
    let markers = program.function.instructions().filter(has_condition);
    found.extend(markers.map(|marker| Breach::doubt(marker, "the stack pointer is moved for a call on a condition")));
    if program.attribute("sign-return-address").is_some_and(|scope| scope != "none") && !program.has_prologue() {
        let needs_signature = |exit: &&'a Instruction| {
            let may_get_it = exit.opcode == "TCRETURNri"
                && exit.operands.first().and_then(mirtv_machine::virtual_register).is_some();
            may_get_it
                || program.model.is_return(exit) && program.physical(exit).any(|it| !is_def(it.0) && it.1 == "r12")
        };
        let exits = program.function.instructions().filter(needs_signature);
        found.extend(exits.map(|exit| Breach::doubt(exit, "a tail call needs the register that holds the signature")));
    }
    if program.feature("execute-only") == Some(true) {
        let is_literal = |it: &Operand| matches!(it, Operand::Symbol(it) if matches!(it.symbol, Symbol::Constant(_)));
        let reads_code = |found: &&Instruction| {
            found.operands.iter().any(is_literal)
                || ["LDRLIT", "TBB_JT", "TBH_JT"].iter().any(|it| found.opcode.contains(it))
        };
        let readers = program.function.instructions().filter(reads_code);
        found.extend(readers.map(|it| Breach::doubt(it, "data is read from code that may only be executed")));
    }
    let drops_old_value = |found: &&Instruction| {
        let place = |result: &RegOperand| {
            found.operands.iter().position(|it| matches!(it, Operand::Reg(it) if std::ptr::eq(it, result)))
        };
        let is_kept = |result: &RegOperand| {
            let mut sources =
                register_operands(found).filter(|it| !it.flags.intersects(RegFlags::DEF | RegFlags::UNDEF));
            let is_same =
                |source: &RegOperand| source.reg == result.reg && (source.sub.is_none() || source.sub == result.sub);
            sources
                .any(|source| is_same(source) || source.tied_def.is_some_and(|tie| Some(tie as usize) == place(result)))
                || result.sub.is_some() && !result.flags.contains(RegFlags::UNDEF)
        };
        let is_redefined = |result: &Reg| {
            let mut others = program.function.instructions().filter(|other| !std::ptr::eq(*other, *found));
            others.any(|other| register_operands(other).any(|it| is_def(it) && it.reg == *result))
        };
        register_operands(found)
            .any(|it| is_def(it) && matches!(it.reg, Reg::Virtual(_)) && !is_kept(it) && is_redefined(&it.reg))
    };
    let predicated = program.function.instructions().filter(|it| program.model.isa.predicate(it).is_some());
    let rule = "a predicated definition does not read the value that it may leave";
    found.extend(predicated.filter(drops_old_value).map(|it| Breach::doubt(it, rule)));
    // Once IT blocks have been made, an instruction outside them runs whatever its condition is.
    if program.function.instructions().any(|found| found.opcode == "t2IT") {
        found.extend(
            outside_it_blocks(program).map(|it| Breach::fault(it, "a predicated instruction is in no IT block")),
        );
    }
    found
}

/// IT blocks and islands are made after `arm-pseudo` has run.
fn overdue_pseudos(program: &Program) -> Vec<Breach> {
    let is_selectors =
        |opcode: &str| opcode.ends_with("_preidx") || opcode.ends_with("_pseudo") || opcode.starts_with("COPY_STRUCT");
    let mut found = pseudos::left_by_selection(program, is_selectors);
    if program.function.instructions().any(|it| ["t2IT", "CONSTPOOL_ENTRY"].contains(&it.opcode.as_str())) {
        let parts =
            "i32imm MOVCC MVNCC Pseudo CMP_SWAP MEMCPY LDRLIT MOV_ga TPsoft DUAL TCRETURN VBSP MQIA COPY SUBREG";
        found.extend(pseudos::overdue(program, |it| parts.split(' ').any(|part| it.opcode.contains(part))));
    }
    found
}

/// Without `MOVW`, llc takes it for granted that the constant or its negation is two modified immediates.
fn wide_moves(program: &Program) -> Vec<Breach> {
    let low_part = |value: u32| value & 0xffu32.rotate_left(value.trailing_zeros() & !1);
    let has_two_parts = |value: u32| !is_modified(value, false) && is_modified(value - low_part(value), false);
    let can_be_made = |value: u32| {
        let negated = value.wrapping_neg();
        has_two_parts(value) || has_two_parts(negated) && is_modified(low_part(negated) - 1, false)
    };
    let is_too_wide = |found: &&Instruction| {
        let place = match found.opcode.as_str() {
            "MOVi32imm" => 1,
            "MOVCCi32imm" => 2,
            _ => return false,
        };
        !matches!(found.operands.get(place), Some(&Operand::Imm(value)) if can_be_made(value as u32))
    };
    let may_be_old = !crate::modes::has_movw(program);
    let moves = program.function.instructions().filter(|_| may_be_old).filter(is_too_wide);
    moves.map(|found| Breach::doubt(found, "a constant needs an instruction that the processor may lack")).collect()
}

/// Some units have only the first sixteen `d` registers.
fn missing_registers(program: &Program) -> Vec<Breach> {
    let is_small = crate::units::version(program).contains('m')
        || program.cpu.starts_with("cortex-m")
        || program.feature("d32") == Some(false);
    let Some(upper) = program.model.register("d16").and_then(|it| it.units().next()).filter(|_| is_small) else {
        return Vec::new();
    };
    let is_upper = |unit: usize| unit >= upper && program.model.units[unit].name.starts_with('d');
    let names_upper = |found: &&Instruction| {
        program.physical(found).any(|it| !it.0.flags.contains(RegFlags::IMPLICIT) && it.2.units().any(is_upper))
    };
    let code = program.function.instructions().filter(names_upper);
    code.map(|found| Breach::doubt(found, "the processor has no such register")).collect()
}

/// With no IT block left, nothing shows that they have been made.
pub(super) fn obstacle(before: &Program, after: &Program) -> Option<&'static str> {
    let has_blocks = |program: &Program| program.function.instructions().any(|found| found.opcode == "t2IT");
    let is_loose = |found: &Instruction| found.opcode == "t2IT" && !found.bundled;
    match [before, after].map(has_blocks) {
        [true, false] if outside_it_blocks(after).next().is_some() => {
            Some("predicated instructions that have lost all their IT blocks")
        }
        // The scheduler comes next. From an earlier input, the output may be past the pass that takes bundles apart.
        [false, true] if before.has_prologue() && after.function.instructions().any(is_loose) => {
            Some("new IT blocks that no bundle holds together")
        }
        _ => None,
    }
}

/// The instructions that have a condition and lie in no IT block, branches aside.
fn outside_it_blocks<'a>(program: &Program<'a>) -> impl Iterator<Item = &'a Instruction> {
    program.function.blocks.iter().flat_map(|block| {
        let mut covered = 0usize;
        block.instructions.iter().filter(|found| !is_marker(found)).filter(move |found| {
            let is_covered = covered > 0;
            covered = governed(found).unwrap_or(covered.saturating_sub(1));
            !is_covered && condition_of(found).is_some() && !found.opcode.ends_with("Bcc")
        })
    })
}

pub(super) fn missing_pads(program: &Program) -> Vec<Breach> {
    let mut found = pads::missing(program, |first, _| ["t2BTI", "t2PACBTI", "t2SG"].contains(&first.opcode.as_str()));
    if program.enforces_branch_targets() && program.feature("no-bti-at-return-twice") != Some(true) {
        for block in &program.function.blocks {
            let mut code = block.instructions.iter().filter(|found| !is_marker(found)).peekable();
            while let Some(call) = code.next() {
                let is_bare = call.opcode.starts_with("tBL") && code.peek().is_none_or(|next| next.opcode != "t2BTI");
                found.extend((is_bare && program.may_return_twice(call)).then(|| pads::unpadded_return(program, call)));
            }
        }
    }
    found
}
