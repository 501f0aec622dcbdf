//! AArch64, little-endian.
//!
//! # Forms
//!
//! A real instruction is added with [`form::Rows::row`], and a *form* that lists its explicit operands in LLVM's
//! order, with `=` after the results. The form does two jobs. An instruction that does not fit it is malformed, so a
//! meaning may rely on the widths and ranges that it states. And the comparison with QEMU draws its cases from it.
//!
//! | Word | Operand |
//! |---|---|
//! | `w`, `x` | A general register, or the zero register |
//! | `wsp`, `xsp` | A general register, or the stack pointer |
//! | `b`, `h`, `s`, `d`, `q` | A SIMD and floating-point register |
//! | `dd`, `ddd`, `dddd`, `qq`, `qqq`, `qqqq`, `ww`, `xx` | Consecutive registers, as one operand |
//! | `p` | An `xsp` that is the base of the access. Tests aim it at scratch memory, whatever is added to it |
//! | `p:exclusive` | The same, and tests first make a load-exclusive from it |
//! | `q:16`, `d:f32`, `h:f16` | Tests fill it with integer or float lanes of this size |
//! | `q<16`, `q<16:f16` | One of the first sixteen |
//! | `q^0`, `p^0`, `q^0:f32` | A source that is tied to result 0 |
//! | `7`, `0..16`, `-256..256`, `0\|12`, `0..32\|64..96`, `any` | An immediate. A range leaves out its end |
//! | `label` | A block |
//! | `symbol` | A symbol. One may also stand for an immediate, and a stack object for an `xsp` or a `p` |
//!
//! | Opcode | Form |
//! |---|---|
//! | `FMLAv4i32_indexed` | `q = q^0:f32 q:f32 q:f32 0..4` |
//! | `SSHRv8i8_shift` | `d = d:8 1..9` |
//! | `FCMPSrr` | `s:f32 s:f32` |
//! | `LD2Twov4s_POST` | `xsp qq = p^0 x` |
//! | `ST1i32` | `q 0..4 p` |
//!
//! Implicit operands and features are not stated: tests give every instruction NZCV and FPCR, and turn on every
//! feature. They sometimes use the zero register for a `w` or an `x`, and keep SIMD sources below `v16`. Operands that
//! fit the form but that the meaning calls malformed or unsupported are drawn again.

mod abi;
mod addresses;
mod arithmetic;
mod atomics;
mod bit_fields;
mod branches;
#[cfg(test)]
mod comparison;
mod conditional;
mod features;
mod float;
mod form;
mod frames;
mod grain;
mod linkage;
mod logic;
mod multiply;
mod neon;
mod passing;
mod ranges;
mod registers;
mod rules;
mod signing;
mod system;
mod tags;
mod thread_local;
mod transfers;

use mirtv_ir::{Flags, Instruction, SymbolOperand};
use mirtv_machine::{Abi, Booleans, Breach, Check, FrameRegister, Isa, Program, RegisterFile, Table, Unit};

/// The two sizes of general register: the letter in an opcode, the word in a form, and the width.
const SIZES: [(char, char, u32); 2] = [('W', 'w', 32), ('X', 'x', 64)];

/// For a generic opcode or an intrinsic.
const SHARED: Check = Check::Untestable("it runs the same code as the instructions that it stands for");

pub struct AArch64;

impl Isa for AArch64 {
    fn add_opcodes(&self, table: &mut Table) {
        mirtv_generic::add_opcodes(table);
        addresses::add_opcodes(table);
        arithmetic::add_opcodes(table);
        atomics::add_opcodes(table);
        bit_fields::add_opcodes(table);
        branches::add_opcodes(table);
        conditional::add_opcodes(table);
        float::add_opcodes(table);
        frames::add_opcodes(table);
        logic::add_opcodes(table);
        multiply::add_opcodes(table);
        neon::add_opcodes(table);
        ranges::add_opcodes(table);
        signing::add_opcodes(table);
        system::add_opcodes(table);
        tags::add_opcodes(table);
        thread_local::add_opcodes(table);
        transfers::add_opcodes(table);
    }

    fn registers(&self) -> RegisterFile {
        registers::file()
    }

    fn pointer_bits(&self) -> u32 {
        64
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

    fn members(&self, name: &str) -> usize {
        registers::members(name)
    }

    fn sub_register(&self, name: &str, class: Option<&str>) -> Option<(u32, u32)> {
        registers::sub_register(name, class)
    }

    fn cleared_by(&self, name: &str, class: Option<&str>) -> Option<u32> {
        match name {
            "sub_32" => Some(64),
            "bsub" | "hsub" | "ssub" | "dsub" if class.is_some_and(|class| class.starts_with("dd")) => Some(64),
            "bsub" | "hsub" | "ssub" | "dsub" => Some(128),
            _ => None,
        }
    }

    /// llc extends a result across lanes by reading more of its register. It converts a narrow integer to a float by
    /// loading it into a SIMD register, and doing the same.
    fn counts_on_zeros(&self, maker: &Instruction, name: &str, users: &mut dyn Iterator<Item = &Instruction>) -> bool {
        let is_across = ["ADDVv", "UADDLVv", "UMAXVv", "UMINVv"].iter().any(|stem| maker.opcode.starts_with(stem));
        let mut conversions = users.filter(|user| user.opcode.starts_with("UCVTF"));
        matches!(name, "bsub" | "hsub" | "ssub")
            && (is_across || !maker.memory.is_empty() && conversions.next().is_some())
    }

    fn abi(&self) -> &dyn Abi {
        &abi::Aapcs64
    }

    fn breaches(&self, program: &Program) -> Vec<Breach> {
        rules::breaches(program)
    }

    fn obstacle(&self, before: &Program, _after: &Program) -> Option<&'static str> {
        rules::obstacle(before).or_else(|| mirtv_arm_family::thread_local::obstacle(before))
    }

    fn is_narrow_copy(&self, instruction: &Instruction) -> bool {
        rules::is_narrow_copy(instruction)
    }

    fn hidden_write(&self, instruction: &Instruction) -> Option<Unit> {
        instruction.opcode.starts_with("CMP_SWAP_").then_some(registers::NZCV)
    }

    fn doubt(&self, before: &Program, after: &Program) -> Option<&'static str> {
        mirtv_arm_family::thread_local::doubt(before, after).or_else(|| atomics::doubt(after))
    }

    fn required_writes(&self, instruction: &Instruction) -> &'static [&'static str] {
        match instruction.opcode.as_str() {
            "TLSDESC_CALLSEQ" => &["lr", "x0", "x1"],
            _ if rules::is_call(instruction) => &["lr"],
            _ => &[],
        }
    }

    fn first_argument(&self, instruction: &Instruction) -> Option<usize> {
        (instruction.opcode == "BLR_BTI").then_some(1)
    }

    fn writes_early(&self, instruction: &Instruction) -> bool {
        ["JumpTableDest", "MOPSMemory"].iter().any(|stem| instruction.opcode.starts_with(stem))
    }

    /// `nsw` lets a comparison take the overflow flag of the instruction itself, and a multiply-add cannot set it.
    fn idle_flags(&self, instruction: &Instruction) -> Flags {
        let is_no_sum = ["MADD", "MSUB", "MLA", "MLS", "MOV"].iter().any(|stem| instruction.opcode.starts_with(stem));
        if is_no_sum { Flags::NSW } else { Flags::empty() }
    }

    fn dormant_flags(&self, program: &Program, instruction: &Instruction) -> Flags {
        let is_read = || instruction.opcode.starts_with("G_") || arithmetic::is_tested_sum(program, instruction);
        if instruction.flags.contains(Flags::NSW) && !is_read() { Flags::NSW } else { Flags::empty() }
    }

    fn frame_registers(&self, program: &Program) -> Vec<FrameRegister> {
        abi::frame_registers(program)
    }

    fn may_raise(&self, instruction: &Instruction) -> bool {
        let starts = |stems: &[&str]| stems.iter().any(|stem| instruction.opcode.starts_with(stem));
        starts(&["F", "SCVTF", "UCVTF", "BFCVT", "BFDOT", "BF16", "BFML", "BFMM"])
            && !starts(&["FMOV", "FABS", "FNEG", "FCSEL", "FAKE_USE"])
    }

    fn float_controls(&self, _: &Program) -> &'static [&'static str] {
        &["fpcr"]
    }

    fn is_one_access(&self, program: &Program, instruction: &Instruction, bytes: u64) -> bool {
        grain::is_one_access(program, instruction, bytes)
    }

    fn strict_alignment(&self, program: &Program, instruction: &Instruction, bytes: u64) -> u64 {
        grain::strict_alignment(program, instruction, bytes)
    }

    fn clears_monitor(&self) -> &'static [&'static str] {
        &[
            "LOADgot",
            "MOVaddrBA",
            "LOAD_STACK_GUARD",
            "TLSDESC",
            "PRF",
            "RPRF",
            "G_AARCH64_PREFETCH",
            "MSR",
            "SYS",
            "BR",
            "JumpTableDest",
        ]
    }

    fn is_load_exclusive(&self, instruction: &Instruction) -> bool {
        let name = mirtv_machine::name_of(instruction);
        ["LDX", "LDAX", "llvm.aarch64.ldx", "llvm.aarch64.ldax"].iter().any(|prefix| name.starts_with(prefix))
    }

    fn is_store_exclusive(&self, instruction: &Instruction) -> bool {
        let name = mirtv_machine::name_of(instruction);
        ["STX", "STLX", "llvm.aarch64.stx", "llvm.aarch64.stlx"].iter().any(|prefix| name.starts_with(prefix))
    }

    fn unpacks(&self, members: &[Instruction]) -> bool {
        let is_of_call =
            |opcode: &str| ["BL", "BLR", "BLRNoIP", "BLRA", "HINT", "ORRXrs", "KCFI_CHECK"].contains(&opcode);
        members
            .iter()
            .all(|member| is_of_call(&member.opcode) || self.is_return(member) && member.opcode != "RET_ReallyLR")
    }

    fn linkage(&self, _: &Program, instruction: &Instruction) -> Option<mirtv_machine::outlining::Linkage> {
        linkage::of(instruction)
    }

    fn is_return(&self, instruction: &Instruction) -> bool {
        ["RET", "TCRETURN", "AUTH_TCRETURN"].iter().any(|prefix| instruction.opcode.starts_with(prefix))
    }

    fn directives(&self, program: &Program, instruction: &Instruction) -> &'static [&'static str] {
        signing::directives(program, instruction)
    }

    fn keeps_offset(&self, program: &Program, instruction: &Instruction, operand: &SymbolOperand) -> bool {
        rules::keeps_offset(program, instruction, operand)
    }

    fn checks_signing(&self) -> bool {
        true
    }

    fn booleans(&self, vector: bool) -> Booleans {
        if vector { Booleans::ZeroOrAllOnes } else { Booleans::ZeroOrOne }
    }
}
