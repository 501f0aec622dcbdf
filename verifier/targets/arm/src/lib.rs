//! 32-bit ARM and Thumb, little-endian.
//!
//! # Forms
//!
//! A real instruction or a pseudo is added with [`form::Rows::row`] and a form, as on AArch64. An
//! instruction that does not fit its form is malformed, and the comparison with QEMU draws its cases from the form.
//!
//! | Word | Operand |
//! |---|---|
//! | `r` | A general register other than `pc` |
//! | `t` | One other than `sp` too, as most of Thumb-2 requires |
//! | `tz` | A `t`, or the zero register of M-profile |
//! | `sp` | The stack pointer. `sp:base` if it is the base of the access |
//! | `p` | An `r` that is the base of the access. Tests aim it at scratch memory. A stack object will do for it or an `r` |
//! | `p:exclusive` | The same, and tests first make a load-exclusive from it |
//! | `s`, `d`, `q` | A floating-point or vector register |
//! | `rr`, `dd`, `ddd`, `qq`, `qqqq` | Consecutive registers, as one operand |
//! | `dxd` | Two D registers with one left out between them, as one operand |
//! | `r?` | The register, or `$noreg` |
//! | `r<8`, `d<16` | One whose number is below this |
//! | `r%2` | One whose number is a multiple of this |
//! | `r+1`, `d+2` | The register whose number is this much above that of the operand before |
//! | `d#3` | One that stands for a run of this many, of which it is the first |
//! | `q^0`, `p^1` | A source that is tied to this result |
//! | `q:16`, `d:f32` | Tests fill it with integer or float lanes of this size. This comes last, as in `d+1^1:16` |
//! | `r*`, `s*`, `d*` | All remaining operands, which ascend, and are consecutive unless general. `r*=` if they are written |
//! | `pred` | Two operands: the condition on which the instruction runs, and `$cpsr`. The meaning runs only if it holds |
//! | `pred:thumb`, `always` | A `pred` that must always hold outside Thumb, and one that must everywhere |
//! | `cond` | The same two operands, where the meaning itself asks [`operands::holds`] |
//! | `cc` | `$noreg`, or a definition of `$cpsr` if the instruction sets the flags |
//! | `field` | A mask with one run of zeros |
//! | `noreg` | `$noreg` |
//! | `modified`, `modified2` | A modified immediate of ARM, or of Thumb-2 |
//! | `7`, `0..16`, `0\|8\|16`, `any` | An immediate. A range leaves out its end. A symbol may stand for one |
//! | `label`, `symbol` | A block; a symbol |
//!
//! | Opcode | Form |
//! |---|---|
//! | `ADDri` | `r = r modified pred cc` |
//! | `VMLAS` | `s = s^0:f32 s:f32 s:f32 pred` |
//! | `VLD3d8_UPD` | `d d+1 d+1 r = p^3 0\|8 r? pred:thumb` |
//! | `VLDMDIA` | `p pred d*=` |
//!
//! Implicit operands are not stated: tests let every instruction read and write CPSR and FPSCR.

mod abi;
mod addresses;
mod atomics;
mod bit_fields;
mod branches;
#[cfg(test)]
mod comparison;
mod data;
mod form;
mod frames;
mod grain;
mod islands;
mod jump_tables;
mod linkage;
mod modes;
mod multiply;
mod neon;
mod operands;
mod passing;
mod reach;
mod registers;
mod routines;
mod rules;
mod shifter;
mod transfers;
mod units;
mod vfp;

use mirtv_ir::{Flags, Instruction, SymbolOperand};
use mirtv_machine::{Abi, Booleans, Breach, Check, FrameRegister, Isa, Program, RegisterFile, Table, Unit};

const LEAVES: &str = "it leaves the snippet";

/// For an intrinsic.
const SHARED: Check = Check::Untestable("it runs the same code as the instructions that it stands for");

pub struct Arm;

/// The name of an instruction in ARM and in Thumb-2, each with the word for its registers.
fn both(name: &str) -> [(String, char); 2] {
    [(name.into(), 'r'), (format!("t2{name}"), 't')]
}

/// Whether the first part of a triple names this architecture, in either byte order.
pub fn is_named(name: &str) -> bool {
    name.starts_with("thumb") || name.starts_with("arm") && !name.starts_with("arm64")
}

impl Isa for Arm {
    fn add_opcodes(&self, table: &mut Table) {
        mirtv_generic::add_opcodes(table);
        addresses::add_opcodes(table);
        atomics::add_opcodes(table);
        bit_fields::add_opcodes(table);
        branches::add_opcodes(table);
        data::add_opcodes(table);
        islands::add_opcodes(table);
        jump_tables::add_opcodes(table);
        multiply::add_opcodes(table);
        routines::add_opcodes(table);
        transfers::add_opcodes(table);
        neon::add_opcodes(table);
        vfp::add_opcodes(table);
    }

    fn registers(&self) -> RegisterFile {
        registers::file()
    }

    fn pointer_bits(&self) -> u32 {
        32
    }

    fn stack_pointer(&self) -> Unit {
        registers::SP
    }

    fn class_width(&self, class: &str) -> Option<u32> {
        registers::class_width(class)
    }

    fn holds_floats(&self, name: &str) -> bool {
        mirtv_arm_family::holds_floats(name)
    }

    fn sub_register(&self, name: &str, class: Option<&str>) -> Option<(u32, u32)> {
        registers::sub_register(name, class)
    }

    fn abi(&self) -> &dyn Abi {
        &abi::Aapcs
    }

    fn breaches(&self, program: &Program) -> Vec<Breach> {
        let checks = [
            rules::breaches,
            modes::breaches,
            modes::fixed_sets,
            rules::missing_pads,
            atomics::breaches,
            frames::breaches,
            frames::unwind_marks,
            islands::breaches,
            jump_tables::breaches,
            reach::breaches,
        ];
        checks.iter().flat_map(|check| check(program)).collect()
    }

    fn obstacle(&self, before: &Program, after: &Program) -> Option<&'static str> {
        rules::obstacle(before, after)
            .or_else(|| transfers::obstacle(before, after))
            .or_else(|| mirtv_arm_family::thread_local::obstacle(before))
    }

    fn doubt(&self, before: &Program, after: &Program) -> Option<&'static str> {
        mirtv_arm_family::thread_local::doubt(before, after)
    }

    fn required_writes(&self, instruction: &Instruction) -> &'static [&'static str] {
        branches::required_writes(instruction)
    }

    fn nothing_popped(&self) -> i64 {
        -1
    }

    fn writes_early(&self, instruction: &Instruction) -> bool {
        atomics::is_compare_and_swap(instruction)
    }

    fn frame_registers(&self, program: &Program) -> Vec<FrameRegister> {
        abi::frame_registers(program)
    }

    fn has_local_label(&self, instruction: &Instruction) -> bool {
        addresses::pc_label(instruction).is_some()
    }

    fn may_raise(&self, instruction: &Instruction) -> bool {
        let opcode = instruction.opcode.trim_start_matches("NEON_").trim_start_matches("MVE_");
        opcode.starts_with('V')
            && !["VLD", "VST", "VMOV", "VMRS", "VMSR", "VDUP", "VORR"].iter().any(|it| opcode.starts_with(it))
    }

    fn float_controls(&self, _: &Program) -> &'static [&'static str] {
        &["fpscr", "fpscr_rm"]
    }

    fn predicate(&self, instruction: &Instruction) -> Option<u32> {
        branches::condition_of(instruction)
    }

    fn leaves_block(&self, instruction: &Instruction) -> bool {
        ["Bcc", "_RET", "TAILJMP"].iter().any(|word| instruction.opcode.contains(word))
    }

    fn is_one_access(&self, _: &Program, instruction: &Instruction, bytes: u64) -> bool {
        grain::is_one_access(instruction, bytes)
    }

    fn strict_alignment(&self, program: &Program, instruction: &Instruction, bytes: u64) -> u64 {
        grain::strict_alignment(program, instruction, bytes)
    }

    #[rustfmt::skip]
    fn clears_monitor(&self) -> &'static [&'static str] {
        &[
            "PLD", "PLI", "t2PLD", "t2PLI", "LDRLIT", "tLDRLIT", "t2LDRLIT", "MOV_ga_pcrel_ldr", "LOAD_STACK_GUARD",
            "TPsoft", "tTPsoft", "MCR", "t2MCR", "BR_JT", "tBR_JT", "t2BR_JT", "t2TB", "tTB", "BX", "tBRIND",
        ]
    }

    fn is_load_exclusive(&self, instruction: &Instruction) -> bool {
        let name = mirtv_machine::name_of(instruction).trim_start_matches("t2");
        ["LDREX", "LDAEX", "llvm.arm.ldrex", "llvm.arm.ldaex"].iter().any(|prefix| name.starts_with(prefix))
    }

    fn is_store_exclusive(&self, instruction: &Instruction) -> bool {
        let name = mirtv_machine::name_of(instruction).trim_start_matches("t2");
        ["STREX", "STLEX", "llvm.arm.strex", "llvm.arm.stlex"].iter().any(|prefix| name.starts_with(prefix))
    }

    /// The meaning of `t2IT` sees to its members.
    fn unpacks(&self, members: &[Instruction]) -> bool {
        let mut code = members.iter().filter(|member| !mirtv_machine::is_marker(member));
        match code.next() {
            Some(call) if ["tBL", "tBLXr"].contains(&call.opcode.as_str()) => code.all(|pad| pad.opcode == "t2BTI"),
            first => first.and_then(branches::governed).is_some_and(|count| code.count() == count),
        }
    }

    /// No pass reads `nsw` once an instruction is selected.
    fn idle_flags(&self, instruction: &Instruction) -> Flags {
        if instruction.opcode.starts_with("G_") { Flags::empty() } else { Flags::NSW }
    }

    fn linkage(&self, program: &Program, instruction: &Instruction) -> Option<mirtv_machine::outlining::Linkage> {
        linkage::of(instruction).filter(|_| modes::is_native(program, instruction))
    }

    fn is_return(&self, instruction: &Instruction) -> bool {
        ["_RET", "MOVPCLR", "TCRETURN", "TAILJMP"].iter().any(|word| instruction.opcode.contains(word))
            || instruction.opcode == "tBX"
    }

    fn keeps_offset(&self, _: &Program, instruction: &Instruction, operand: &SymbolOperand) -> bool {
        ["MOVi32imm", "MOVi16", "MOVTi16"].contains(&instruction.opcode.trim_start_matches("t2"))
            && operand.target_flags.iter().all(|flag| flag.ends_with("16"))
            && (!instruction.opcode.ends_with("imm") || matches!(operand.symbol, mirtv_ir::Symbol::Global(_)))
    }

    fn gets_epilogue(&self, instruction: &Instruction) -> bool {
        ["BX_RET", "tBX_RET", "MOVPCLR", "TCRETURN"].iter().any(|start| instruction.opcode.starts_with(start))
    }

    fn booleans(&self, vector: bool) -> Booleans {
        if vector { Booleans::ZeroOrAllOnes } else { Booleans::ZeroOrOne }
    }
}
