//! AMD's GCN, CDNA and RDNA processors, with waves of 32 or 64 lanes.
//!
//! A meaning is written for one active lane, and never looks at `exec`: see [`mirtv_machine::WaveAccess`].

mod checks;
mod chip;
#[cfg(test)]
mod comparison;
mod encodable;
mod errata;
mod float;
mod fused;
mod header;
mod integer;
mod limits;
mod memory;
mod operands;
mod passing;
mod registers;
mod rules;
mod selection;
mod spills;
mod waits;
mod wave;

use mirtv_ir::{Flags, Function, Instruction};
use mirtv_machine::{
    Abi, Booleans, Breach, Check, FrameRegister, Isa, Lane, Phase, Pointer, Program, RegisterFile, Result, Simt, Step,
    Table, Unit, Untimed,
};

const NO_EMULATOR: Check = Check::Untestable("no AMDGPU emulator is packaged");

pub struct Amdgpu;

impl Isa for Amdgpu {
    fn add_opcodes(&self, table: &mut Table) {
        mirtv_generic::add_opcodes(table);
        float::add_opcodes(table);
        integer::add_opcodes(table);
        wave::add_opcodes(table);
        memory::add_opcodes(table);
        spills::add_opcodes(table);
        selection::add_opcodes(table);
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

    fn sub_register(&self, name: &str, _: Option<&str>) -> Option<(u32, u32)> {
        registers::sub_register(name)
    }

    fn abi(&self) -> &dyn Abi {
        &rules::Conventions
    }

    fn breaches(&self, program: &Program) -> Vec<Breach> {
        let checks = [rules::breaches, spills::breaches, errata::breaches];
        checks.iter().flat_map(|check| check(program)).chain(selection::breaches(program.function)).collect()
    }

    fn has_prologue(&self, function: &Function) -> bool {
        memory::stack::has_prologue(function)
    }

    /// Once an instruction is selected, only `nsz` is read, by `si-fold-operands`.
    fn idle_flags(&self, instruction: &Instruction) -> Flags {
        match instruction.opcode.split('_').next() {
            Some("S" | "V") => Flags::NSW | (Flags::FAST_MATH - Flags::NSZ),
            Some("COPY" | "REG") => Flags::NSW,
            _ => Flags::empty(),
        }
    }

    fn float_controls(&self, program: &Program) -> &'static [&'static str] {
        if float::may_find_any_mode(program) { &["mode"] } else { &[] }
    }

    fn frame_registers(&self, program: &Program) -> Vec<FrameRegister> {
        rules::frame_registers(program)
    }

    fn untime(&self, programs: [&Program; 2], phases: [Phase; 2]) -> Untimed {
        waits::untime(programs, phases)
    }

    fn spell_out_selection(&self, pair: [&Function; 2]) -> [Option<Function>; 2] {
        selection::spell_out(pair)
    }

    fn obstacle(&self, before: &Program, after: &Program) -> Option<&'static str> {
        limits::obstacle(before, after)
    }

    fn doubt(&self, before: &Program, after: &Program) -> Option<&'static str> {
        limits::doubt(before, after)
    }

    fn is_return(&self, instruction: &Instruction) -> bool {
        ["SI_RETURN", "SI_TCRETURN", "S_ENDPGM", "S_SETPC_B64_return"]
            .iter()
            .any(|prefix| instruction.opcode.starts_with(prefix))
    }

    fn booleans(&self, _: bool) -> Booleans {
        Booleans::ZeroOrOne
    }

    fn locate<'a>(&self, cx: &mut Step<'_, 'a>, pointer: Lane<'a>, space: Option<u32>) -> Result<Pointer<'a>> {
        memory::spaces::locate(cx, pointer, space)
    }

    fn has_aperture(&self, space: u32) -> bool {
        memory::spaces::has_aperture(space)
    }

    fn stack_space(&self) -> u32 {
        memory::spaces::PRIVATE
    }

    fn wave(&self) -> Option<&dyn Simt> {
        Some(self)
    }
}
