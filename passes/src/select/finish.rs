//! The steps that can only be taken once the whole function has been selected.

use mirtv_ir::{Function, Instruction, Operand, VReg};

use super::Family;
use super::emit::zero_register;
use super::immediates::bit_pattern;
use crate::Stop;
use crate::edit::{Editor, defined_by, describe, instruction, used_by, virtual_register};

const CLASSES: &str = "select-classes";
const NEEDLESS: &str = "select-needless-extensions";
const BANKS: [&str; 2] = ["gpr", "fpr"];
pub(super) const RULES: [&str; 2] = [CLASSES, NEEDLESS];

pub(super) const FAMILY: Family = Family {
    rules: &[],
    samples: &[
        ("G_FREEZE", "%x:gpr(s32) = nsw G_ADD %a:gpr(s32), %a\n%r:gpr(s32) = OP %x", &[]),
        (
            "G_ZEXT",
            "%x:gpr(s32) = $0\n%r:gpr(s64) = OP %x",
            &["G_ADD %a:gpr(s32), %a|G_LOAD %p:gpr(p0) :: (load (s32))"],
        ),
        (
            "G_AND",
            "%x:gpr(s32) = G_LOAD %p:gpr(p0) :: (load ($0))\n%m:gpr(s32) = G_CONSTANT i32 $1\n%r:gpr(s32) = OP %x, %m",
            &["s8|s16", "255|65535"],
        ),
    ],
};

/// Every instruction takes a general register that can be neither zero nor the stack pointer, so one class serves.
fn class_for(old: &str, bits: Option<u32>) -> Option<String> {
    match old {
        "gpr" => bits.filter(|bits| [32, 64].contains(bits)).map(|bits| format!("gpr{bits}common")),
        "fpr" => bits.filter(|bits| [8, 16, 32, 64, 128].contains(bits)).map(|bits| format!("fpr{bits}")),
        "gpr64" | "gpr64sp" | "gpr64all" => Some("gpr64common".into()),
        "gpr32" | "gpr32sp" | "gpr32all" => Some("gpr32common".into()),
        _ => None,
    }
}

/// No instruction that makes poison is left, so a freeze is a copy.
fn assign_classes(function: &mut Function) -> bool {
    for info in &mut function.vregs {
        let bits = info.ty.take().map(|ty| ty.bits());
        let old = info.class.as_deref().unwrap_or("gpr");
        // llc wants a class even for a register that nothing mentions any more.
        let kept = if BANKS.contains(&old) { "gpr32common" } else { old };
        info.class = Some(class_for(old, bits).as_deref().unwrap_or(kept).into());
    }
    let instructions = function.blocks.iter_mut().flat_map(|block| &mut block.instructions);
    instructions.filter(|found| found.opcode == "G_FREEZE").for_each(|freeze| freeze.opcode = "COPY".into());
    if function.instructions().any(|found| found.opcode.starts_with("BL")) {
        function.frame.insert("hasCalls".into(), "true".into());
    }
    function.selected = true;
    true
}

/// How many low bits of its X register an instruction with a 32-bit result can set.
fn bits_written(opcode: &str) -> u32 {
    let loads = |size: &str| {
        ["LDR", "LDUR"].iter().any(|verb| opcode.strip_prefix(verb).is_some_and(|rest| rest.starts_with(size)))
    };
    match opcode {
        // These, and the other pseudos, may write nothing.
        "COPY" | "PHI" | "INLINEASM" => 64,
        _ if opcode.contains('_') => 64,
        _ if loads("BB") => 8,
        _ if loads("HH") => 16,
        _ => 32,
    }
}

/// The register that an instruction copies, and how many of its low bits.
fn zero_extension(instruction: &Instruction) -> Option<(VReg, u32)> {
    match (instruction.opcode.as_str(), &instruction.operands[..]) {
        ("ORRWrs", [_, zero, x, Operand::Imm(0)]) if *zero == zero_register(32) => Some((virtual_register(x)?, 32)),
        ("ANDWri", [_, x, Operand::Imm(mask)]) => {
            let bits = [8, 16].into_iter().find(|bits| bit_pattern((1 << bits) - 1, 32) == Some(*mask))?;
            Some((virtual_register(x)?, bits))
        }
        _ => None,
    }
}

/// Makes a copy of each instruction that only clears bits which are clear, and drops the carries that nothing reads.
fn drop_needless(function: &mut Function) -> bool {
    let (mut written, mut is_used) = (vec![64; function.vregs.len()], vec![false; function.vregs.len()]);
    for found in function.instructions() {
        defined_by(found).for_each(|result| written[result.0 as usize] = bits_written(&found.opcode));
        used_by(found).for_each(|used| is_used[used.0 as usize] = true);
    }
    let before = function.blocks.clone();
    for instructions in function.blocks.iter_mut().map(|block| &mut block.instructions) {
        instructions.retain(|found| found.opcode != "CSINCWr" || defined_by(found).any(|set| is_used[set.0 as usize]));
        for found in instructions {
            if let Some((x, _)) = zero_extension(found).filter(|(x, bits)| written[x.0 as usize] <= *bits) {
                let line = found.line;
                *found = instruction("COPY", [found.operands[0].clone(), crate::edit::operand(x, Default::default())]);
                found.line = line;
            }
        }
    }
    before != function.blocks
}

pub(super) fn run(editor: &mut Editor) -> Result<(), Stop> {
    editor.clean_up()?;
    let function = editor.function();
    let has_no_class = |register| {
        let (bank, bits) = (function.vreg(register).class.as_deref(), function.vreg(register).ty.map(|ty| ty.bits()));
        bank.is_some_and(|bank| BANKS.contains(&bank) && class_for(bank, bits).is_none())
    };
    if let Some(illegal) = function.instructions().find(|found| defined_by(found).any(has_no_class)) {
        return Err(Stop::Unsupported(describe(function, illegal)));
    }
    editor.rewrite_whole(CLASSES, assign_classes)?;
    editor.rewrite_whole(NEEDLESS, |function| {
        let has_copies = crate::edit::forward_copies(function);
        let has_dropped = drop_needless(function);
        crate::edit::forward_copies(function) || has_copies || has_dropped
    })?;
    editor.clean_up().map(drop)
}
