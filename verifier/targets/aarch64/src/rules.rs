//! What the linker and the processor ask of a function beyond the meanings of its instructions.

use mirtv_arm_family::pads::{self, Arrival};
use mirtv_arm_family::{placing, pseudos};
use mirtv_ir::{Instruction, Name, Operand, Reg, RegFlags, RegOperand, Symbol, SymbolOperand};
use mirtv_machine::{Breach, Program, is_def, is_marker, name_of, register_operands};

/// The hints at which a call may land: `BTI c`, `BTI jc`, `PACIASP` and `PACIBSP`.
const CALL_PADS: [i64; 4] = [34, 38, 25, 27];
/// Those at which a jump may: `BTI j` and `BTI jc`.
const JUMP_PADS: [i64; 2] = [36, 38];

const LARGE_CODE_MODEL: &str = "4";

pub(super) fn breaches(program: &Program) -> Vec<Breach> {
    let mut found = crate::features::breaches(program);
    found.extend(pads::missing(program, is_pad));
    found.extend(crate::thread_local::breaches(program));
    found.extend(crate::signing::breach(program));
    found.extend(placing::misplaced_objects(program).chain(placing::underaligned(program, 4)));
    found.extend(pseudos::left_by_selection(program, |opcode| ["F128CSEL", "PROBED_STACKALLOC_DYN"].contains(&opcode)));
    if program.allocated && program.function.instructions().any(|found| found.opcode == "RET") {
        found.extend(pseudos::overdue(program, |found| is_expanded(&found.opcode)));
    }
    found.extend(unpadded_returns(program));
    found.extend(unwelcome_jumps(program));
    found.extend(unprobed_allocations(program));
    for instruction in program.function.instructions() {
        found.extend(direct_reference(program, instruction));
        found.extend(unencodable_index(program, instruction));
        found.extend(foreign_page(program, instruction));
        found.extend(checked_low_part(instruction));
        found.extend(has_no_inverse(instruction));
        found.extend(loosely_ordered(instruction));
        found.extend(short_entries(program, instruction));
    }
    found
}

/// Whether it is gone once `aarch64-expand-pseudo` has run, which leaves `RET` in place of a pseudo.
fn is_expanded(opcode: &str) -> bool {
    let stems = "MOVi32imm MOVi64imm MOVaddr MOVbaseTLS LOADgot LOAD_STACK_GUARD CMP_SWAP BSP BLR_ RET_ReallyLR ADDlowTLS COPY SUBREG";
    let arithmetic = ["ADD", "SUB", "AND", "BIC", "EON", "EOR", "ORN", "ORR"];
    stems.split(' ').any(|stem| opcode.starts_with(stem))
        || opcode.ends_with("rr") && arithmetic.iter().any(|stem| opcode.starts_with(stem))
}

/// The modes in which instructions mean other things than they do here.
pub(super) fn obstacle(program: &Program) -> Option<&'static str> {
    let has = |opcodes: &[&str]| program.function.instructions().any(|found| opcodes.contains(&found.opcode.as_str()));
    let may_stream = ["enabled", "compatible", "body"]
        .iter()
        .any(|it| program.attribute(&format!("aarch64_pstate_sm_{it}")).is_some());
    let signs_table = program.module.flags.get("ptrauth-elf-got").is_some_and(|value| value != "0");
    Some(match () {
        _ if may_stream => "a function that may run in streaming mode",
        _ if program.attribute("ptrauth-indirect-gotos").is_some() && has(&["G_BRINDIRECT", "G_BLOCK_ADDR"]) => {
            "signed addresses of blocks"
        }
        _ if signs_table && has(&["G_GLOBAL_VALUE"]) => "signed entries of the table of globals",
        _ => return None,
    })
}

/// Passes invert a condition by its lowest bit, and the last two both always hold.
fn has_no_inverse(instruction: &Instruction) -> Option<Breach> {
    let is_select = ["CSEL", "CSINC", "CSINV", "CSNEG", "FCSEL", "CCMP", "CCMN", "FCCMP"]
        .iter()
        .any(|stem| instruction.opcode.starts_with(stem));
    let mut numbers = instruction.operands.iter().filter(|it| matches!(it, Operand::Imm(_)));
    ((is_select || instruction.opcode == "Bcc") && matches!(numbers.next_back(), Some(Operand::Imm(14..))))
        .then(|| Breach::doubt(instruction, "a condition always holds, and so cannot be inverted"))
}

/// The architecture promises less of these than their names say.
fn loosely_ordered(access: &Instruction) -> Option<Breach> {
    let opcode = access.opcode.as_str();
    let acquires = ["LDAR", "LDAXR", "LDAPR", "LDAPUR"].iter().any(|stem| opcode.starts_with(stem));
    let is_zero = |result: &RegOperand| matches!(&result.reg, Reg::Physical(name) if name.ends_with("zr"));
    if acquires && register_operands(access).next().is_some_and(is_zero) {
        Some(Breach::doubt(access, "a load into the zero register need not acquire"))
    } else {
        let rule = "an exclusive pair of words may meet an access of one register";
        opcode.ends_with("XPW").then(|| Breach::doubt(access, rule))
    }
}

/// The selector puts the offset into nine bits, whatever it is.
fn unencodable_index(program: &Program, access: &Instruction) -> Option<Breach> {
    let offset = access.operands.get(3).filter(|_| access.opcode.starts_with("G_INDEXED_"))?;
    (!matches!(program.constant(offset), Some(-256..256)))
        .then(|| Breach::doubt(access, "the offset of an indexed access is no constant that fits its instruction"))
}

/// A table holds a symbol's own address, and a generic opcode may come to read one.
pub(super) fn keeps_offset(program: &Program, instruction: &Instruction, operand: &SymbolOperand) -> bool {
    let is_direct = || match &operand.symbol {
        Symbol::Global(name) => {
            let is_large = program.module.flags.get("Code Model").is_some_and(|model| model == LARGE_CODE_MODEL);
            let is_near = |it: &mirtv_ir::Global| it.local && !it.thread_local && !it.may_be_null && !it.is_tagged;
            program.module.globals.get(name).is_some_and(is_near)
                && !(is_large && mirtv_ir::triple::is_mach_o(program.triple))
        }
        _ => false,
    };
    let is_indirect = |flag: &Name| ["got", "tls", "dllimport", "coffstub"].iter().any(|word| flag.contains(word));
    instruction.opcode != "LOADgot"
        && !operand.target_flags.iter().any(is_indirect)
        && (!instruction.opcode.starts_with("G_") || instruction.opcode == "G_ADD_LOW" || is_direct())
}

/// Whether it is a branch with link, or a pseudo that becomes one.
pub(super) fn is_call(instruction: &Instruction) -> bool {
    instruction.opcode == "BL" || instruction.opcode.starts_with("BLR")
}

/// A function that asks for stack probes must not skip a guard page. Restoring the stack pointer looks just the same,
/// and is excused by the input's own.
fn unprobed_allocations(program: &Program) -> Vec<Breach> {
    if !program.probes_stack() || program.has_prologue() {
        return Vec::new();
    }
    let moves_top = |instruction: &&Instruction| {
        let is_top = |operand: &RegOperand| is_def(operand) && operand.reg == Reg::Physical("sp".into());
        let mut explicit = register_operands(instruction).filter(|it| !it.flags.contains(RegFlags::IMPLICIT));
        explicit.any(is_top) || ["G_STACKRESTORE", "llvm.stackrestore"].contains(&name_of(instruction))
    };
    let moves = program.function.instructions().filter(moves_top);
    moves.map(|found| Breach::doubt(found, "the stack pointer is moved without a probe").about("")).collect()
}

/// A move between W registers that does not say that it writes the X register is a copy to LLVM.
pub(super) fn is_narrow_copy(instruction: &Instruction) -> bool {
    let (result, zero) = match (instruction.opcode.as_str(), &instruction.operands[..]) {
        ("ORRWrs", [Operand::Reg(result), Operand::Reg(zero), _, Operand::Imm(0), ..])
        | ("ORRWrr", [Operand::Reg(result), Operand::Reg(zero), ..]) => (&result.reg, &zero.reg),
        _ => return false,
    };
    let is_whole = |reg: &Reg| match (result, reg) {
        (Reg::Physical(narrow), Reg::Physical(wide)) => match wide.as_str() {
            "fp" => narrow == "w29",
            "lr" => narrow == "w30",
            wide => wide.strip_prefix('x').is_some_and(|number| narrow.strip_prefix('w') == Some(number)),
        },
        _ => false,
    };
    *zero == Reg::Physical("wzr".into())
        && !register_operands(instruction).any(|it| it.flags.contains(RegFlags::DEF) && is_whole(&it.reg))
}

fn is_pad(instruction: &Instruction, arrival: Arrival) -> bool {
    let hints: &[i64] = if arrival == Arrival::Call { &CALL_PADS } else { &JUMP_PADS };
    match instruction.opcode.as_str() {
        "HINT" => hints.iter().any(|&pad| instruction.operands.first() == Some(&Operand::Imm(pad))),
        opcode => arrival == Arrival::Call && ["PACIASP", "PACIBSP", "PAUTH_PROLOGUE"].contains(&opcode),
    }
}

/// The pad at a function's start takes a jump only through `x16` or `x17`.
fn unwelcome_jumps(program: &Program) -> Vec<Breach> {
    let is_unwelcome = |jump: &&Instruction| match register_operands(jump).next().map(|target| &target.reg) {
        _ if !jump.opcode.starts_with("TCRETURNri") => false,
        Some(Reg::Physical(name)) => name != "x16" && name != "x17",
        _ => !["x16x17", "x17", "BTI"].contains(&&jump.opcode["TCRETURNri".len()..]),
    };
    let jumps = program.function.instructions().filter(is_unwelcome).filter(|_| program.enforces_branch_targets());
    let rule = "a tail call goes through a register that no landing pad takes";
    let mut found: Vec<_> = jumps.map(|jump| Breach::fault(jump, rule).about("")).collect();
    if program.attribute("branch-protection-pauth-lr").is_some() {
        let may_take_x16 = |jump: &&Instruction| match register_operands(jump).next().map(|target| &target.reg) {
            _ if !jump.opcode.starts_with("TCRETURNri") => false,
            Some(Reg::Physical(name)) => name == "x16",
            _ => !["notx16", "x17"].contains(&&jump.opcode["TCRETURNri".len()..]),
        };
        let jumps = program.function.instructions().filter(may_take_x16);
        found.extend(jumps.map(|jump| Breach::doubt(jump, "a tail call goes through a register that checking takes")));
    }
    found
}

/// A call that returns twice does so by an indirect jump. `BLR_BTI` stands for a call with its pad.
fn unpadded_returns(program: &Program) -> Vec<Breach> {
    if !program.enforces_branch_targets() {
        return Vec::new();
    }
    let mut found = Vec::new();
    for code in program.function.blocks.iter().map(|block| &block.instructions) {
        for (place, call) in code.iter().enumerate().filter(|(_, it)| is_call(it) && it.opcode != "BLR_BTI") {
            if program.may_return_twice(call)
                && !code[place + 1..].iter().find(|it| !is_marker(it)).is_some_and(|next| is_pad(next, Arrival::Jump))
            {
                found.push(pads::unpadded_return(program, call));
            }
        }
    }
    found
}

/// An address that is relative to `pc` reaches only what lies near the code, which a weak symbol that is null does not.
fn direct_reference(program: &Program, instruction: &Instruction) -> Option<Breach> {
    instruction.operands.iter().find_map(|operand| {
        let Operand::Symbol(operand) = operand else { return None };
        let Symbol::Global(name) = &operand.symbol else { return None };
        let has =
            |words: &[&str]| operand.target_flags.iter().any(|flag| words.iter().any(|word| flag.ends_with(word)));
        let is_relative = has(&["-page"])
            || instruction.opcode == "ADR"
            || instruction.opcode.starts_with("LDR") && instruction.opcode.ends_with('l');
        let global =
            program.module.globals.get(name).filter(|_| is_relative && !has(&["got", "tls", "stub", "dllimport"]))?;
        let breach = Breach::fault(instruction, "a weak symbol is reached without its table entry");
        global.may_be_null.then(|| breach.about(name.clone()))
    })
}

/// The selector takes the symbol and the offset of the pair from the `ADRP` alone.
fn foreign_page(program: &Program, instruction: &Instruction) -> Option<Breach> {
    let [_, Operand::Reg(base), Operand::Symbol(low)] = &instruction.operands[..] else { return None };
    let (&Reg::Virtual(base), "G_ADD_LOW") = (&base.reg, instruction.opcode.as_str()) else { return None };
    let page = program.definition(base).filter(|page| page.opcode == "ADRP")?;
    let Operand::Symbol(high) = page.operands.get(1)? else { return None };
    ((&high.symbol, high.offset) != (&low.symbol, low.offset))
        .then(|| Breach::fault(instruction, "a page and the offset in it are of different addresses"))
}

/// ELF has no relocation that takes the low bits of an address and checks for overflow.
fn checked_low_part(instruction: &Instruction) -> Option<Breach> {
    let is_checked =
        |operand: &Operand| matches!(operand, Operand::Symbol(it) if it.target_flags == ["aarch64-pageoff"]);
    let rule = "the low bits of an address are not marked `aarch64-nc`";
    instruction.operands.iter().any(is_checked).then(|| Breach::doubt(instruction, rule).about(""))
}

/// An entry of one or two bytes counts words from the table's first target, so the code must have its final size.
fn short_entries(program: &Program, instruction: &Instruction) -> Option<Breach> {
    let bits: u32 = instruction.opcode.strip_prefix("JumpTableDest")?.parse().ok().filter(|&bits| bits < 32)?;
    let table = instruction.operands.iter().find_map(|operand| match operand {
        Operand::Symbol(operand) if let Symbol::JumpTable(table) = operand.symbol => Some(table),
        _ => None,
    })?;
    let blocks = program.function.jump_tables[table as usize].blocks.iter();
    let between = &program.function.blocks[blocks.clone().min()?.0 as usize..blocks.max()?.0 as usize];
    let is_real = |found: &&Instruction| !is_marker(found) && !found.opcode.contains('_');
    let words = between.iter().flat_map(|block| &block.instructions).filter(is_real).count();
    (!program.allocated || words >> bits > 0)
        .then(|| Breach::fault(instruction, "a jump table's entries may be too small for its targets"))
}
