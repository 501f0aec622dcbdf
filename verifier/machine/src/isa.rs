//! What a target says of itself: its opcodes, its registers and its conventions.

use mirtv_ir::{Flags, Function, Instruction, SymbolOperand};

use crate::outlining::Linkage;
use crate::{
    Abi, Breach, FrameRegister, Lane, Phase, Pointer, Program, RegisterFile, Simt, Step, Table, Unit, Untimed,
};

/// What a comparison's result holds, when it is wider than a bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Booleans {
    ZeroOrOne,
    ZeroOrAllOnes,
}

/// All that the rest of the verifier knows about an architecture.
pub trait Isa: Send + Sync {
    /// Adds the generic opcodes, and then the target's own opcodes and intrinsics.
    fn add_opcodes(&self, table: &mut Table);

    fn registers(&self) -> RegisterFile;

    fn pointer_bits(&self) -> u32;

    fn stack_pointer(&self) -> Unit;

    fn class_width(&self, class: &str) -> Option<u32>;

    /// Whether a register, a class or a bank is one that is set aside for floating point and vectors.
    fn holds_floats(&self, _name: &str) -> bool {
        false
    }

    /// How many moves a copy of a register or of a class takes, where those of one size differ in that.
    fn members(&self, _name: &str) -> usize {
        1
    }

    /// The lowest bit and the width of a sub-register, in a register of `class` if that is known.
    fn sub_register(&self, name: &str, class: Option<&str>) -> Option<(u32, u32)>;

    /// How many low bits of a register of `class` an instruction sets by writing this sub-register, if it clears those
    /// above what it writes.
    fn cleared_by(&self, _name: &str, _class: Option<&str>) -> Option<u32> {
        None
    }

    /// Whether code counts on zeros around the result of `maker`, once that is put in this sub-register of an undefined
    /// register. `users` are those that read the whole in the same block.
    fn counts_on_zeros(
        &self,
        _maker: &Instruction,
        _name: &str,
        _users: &mut dyn Iterator<Item = &Instruction>,
    ) -> bool {
        false
    }

    fn abi(&self) -> &dyn Abi;

    fn booleans(&self, vector: bool) -> Booleans;

    /// What else there is to know, if its instructions run in many lanes at once.
    fn wave(&self) -> Option<&dyn Simt> {
        None
    }

    /// The condition on which the instruction runs, if it has one. Its lowest bit negates it.
    fn predicate(&self, _instruction: &Instruction) -> Option<u32> {
        None
    }

    /// Whether the instruction is a branch, a return or a tail call. Only asked of those with a predicate.
    fn leaves_block(&self, _instruction: &Instruction) -> bool {
        false
    }

    /// Whether the instruction is a return or a tail call.
    fn is_return(&self, instruction: &Instruction) -> bool;

    /// Whether the prologue's pass takes it for one, and so puts an epilogue before it.
    fn gets_epilogue(&self, instruction: &Instruction) -> bool {
        self.is_return(instruction)
    }

    /// Whether llc keeps the offset of a symbol in this operand. In many it drops that without a word.
    fn keeps_offset(&self, _program: &Program, instruction: &Instruction, _operand: &SymbolOperand) -> bool {
        !instruction.opcode.starts_with("G_")
    }

    /// The unwind directives, none with operands, that a pseudo stands for.
    fn directives(&self, _program: &Program, _instruction: &Instruction) -> &'static [&'static str] {
        &[]
    }

    /// Whether [`Isa::breaches`] sees to it that a return address is signed where the function asks for that.
    fn checks_signing(&self) -> bool {
        false
    }

    /// What the instruction does with the link register, if the outliner makes such instructions.
    fn linkage(&self, _program: &Program, _instruction: &Instruction) -> Option<Linkage> {
        None
    }

    /// Whether llc takes a bundle of these apart, and prints each. Pseudos are expanded only outside bundles.
    fn unpacks(&self, _members: &[Instruction]) -> bool {
        self.wave().is_some()
    }

    /// Where the function breaks one of the target's own rules.
    fn breaches(&self, _program: &Program) -> Vec<Breach> {
        Vec::new()
    }

    /// Checks the waits of a pair whose output has no virtual registers. Only asked of a target that has waves.
    fn untime(&self, _programs: [&Program; 2], _phases: [Phase; 2]) -> Untimed {
        Untimed::default()
    }

    /// Each of the two with what its selector has left open spelt out, if there is any such thing.
    fn spell_out_selection(&self, _pair: [&Function; 2]) -> [Option<Function>; 2] {
        [None, None]
    }

    /// What puts the pair beyond the model of this target, if anything does.
    fn obstacle(&self, _before: &Program, _after: &Program) -> Option<&'static str> {
        None
    }

    /// Why a difference between the two would show no fault on this target, if it would not.
    fn doubt(&self, _before: &Program, _after: &Program) -> Option<&'static str> {
        None
    }

    /// Whether passes take the instruction for a copy of its operand alone, though it clears the rest of a register.
    fn is_narrow_copy(&self, _instruction: &Instruction) -> bool {
        false
    }

    /// A register that a pseudo's expansion writes, though no operand says so.
    fn hidden_write(&self, _instruction: &Instruction) -> Option<Unit> {
        None
    }

    /// The registers that the opcode writes and must name, since other passes go by its operands.
    fn required_writes(&self, _instruction: &Instruction) -> &'static [&'static str] {
        &[]
    }

    /// Where a call's arguments begin among its explicit operands. Most calls have them as implicit ones.
    fn first_argument(&self, _instruction: &Instruction) -> Option<usize> {
        None
    }

    /// The amount by which the end of a call says that the callee pops nothing.
    fn nothing_popped(&self) -> i64 {
        0
    }

    /// Whether the opcode writes its results before it has read all its sources, whatever the operands' flags say.
    fn writes_early(&self, _instruction: &Instruction) -> bool {
        false
    }

    /// The flags that promise nothing on this opcode, so that it may gain them but not pass them on.
    fn idle_flags(&self, _instruction: &Instruction) -> Flags {
        Flags::empty()
    }

    /// The flags that no pass can act on, given what uses the instruction.
    fn dormant_flags(&self, _program: &Program, _instruction: &Instruction) -> Flags {
        Flags::empty()
    }

    fn has_prologue(&self, function: &mirtv_ir::Function) -> bool {
        crate::frame::has_prologue(function)
    }

    /// The registers that the prologue will set aside for the frame.
    fn frame_registers(&self, _program: &Program) -> Vec<FrameRegister> {
        Vec::new()
    }

    /// Whether the instruction stands at a label that is numbered within its function.
    fn has_local_label(&self, _instruction: &Instruction) -> bool {
        false
    }

    /// Whether it may raise a floating-point exception though it names none of the [`Isa::float_controls`].
    fn may_raise(&self, _instruction: &Instruction) -> bool {
        false
    }

    /// The registers that hold the rounding mode and the exception masks.
    fn float_controls(&self, _: &Program) -> &'static [&'static str] {
        &[]
    }

    /// Whether the processor makes the instruction's access of so many bytes in one piece, if it is aligned.
    fn is_one_access(&self, _program: &Program, _instruction: &Instruction, _bytes: u64) -> bool {
        true
    }

    /// What the address of that access must be a multiple of, on a processor that takes no misaligned one.
    fn strict_alignment(&self, _program: &Program, _instruction: &Instruction, _bytes: u64) -> u64 {
        1
    }

    /// How the names begin of what may clear the exclusive monitor and has no memory operand to show it: prefetches,
    /// writes of system registers, indirect branches, and pseudos that load.
    fn clears_monitor(&self) -> &'static [&'static str] {
        &[]
    }

    fn is_load_exclusive(&self, _instruction: &Instruction) -> bool {
        false
    }

    fn is_store_exclusive(&self, _instruction: &Instruction) -> bool {
        false
    }

    /// How to spell an operand of an opaque instruction, where a pass may change it without changing its meaning.
    fn opaque_operand(&self, _instruction: &Instruction, _index: usize) -> Option<String> {
        None
    }

    /// Where a generic opcode's pointer points. `space` is its address space, if its type has one.
    fn locate<'a>(&self, _cx: &mut Step<'_, 'a>, pointer: Lane<'a>, _space: Option<u32>) -> crate::Result<Pointer<'a>> {
        Ok(pointer.into())
    }

    /// Whether an address space has 32-bit pointers and lies in an aperture.
    fn has_aperture(&self, _space: u32) -> bool {
        false
    }

    fn stack_space(&self) -> u32 {
        0
    }
}
