//! What the output seems to have made of the choices that LLVM IR leaves to a compiler. No answer here is trusted,
//! apart from [`Hints::keeps_to_classes`].

use mirtv_ir::code::Definition;
use mirtv_ir::{Block, Function, Instruction, MemFlags, MemOperand, Name, Operand, Reg, Symbol};
use mirtv_machine::{Input, Model, has_mask, source_block};
use rustc_hash::FxHashSet;

pub struct Hints<'h> {
    output: &'h Function,
    /// Each with the block of the LLVM IR that it lies in, if that is stated, and its callee unless it is indirect.
    tail_calls: Vec<(Option<&'h str>, Option<&'h Name>)>,
    globals: FxHashSet<&'h Name>,
    /// What its loads name that are not marked `invariant`.
    plainly_read: FxHashSet<(Option<&'h Symbol>, Option<&'h Name>)>,
    pub pops_arguments: bool,
    /// It calls a routine that does an atomic operation or a fence, as it must on a processor with no such instructions.
    pub calls_atomic_routine: bool,
    /// It seems to leave divisions by constants as they are.
    pub divides: bool,
    /// It has generic opcodes, and so comes from GlobalISel.
    pub is_generic: bool,
    /// llc has printed it, and so its module too.
    pub is_printed: bool,
}

fn callee(call: &Instruction) -> Option<&Name> {
    call.operands.iter().find_map(|operand| match operand {
        Operand::Symbol(found)
            if let Symbol::Global(name) | Symbol::External(name) | Symbol::Mc(name) = &found.symbol =>
        {
            Some(name)
        }
        _ => None,
    })
}

fn base(operand: &MemOperand) -> (Option<&Symbol>, Option<&Name>) {
    (operand.symbol.as_ref(), operand.spelling.0.pointer.as_ref())
}

impl<'h> Hints<'h> {
    pub fn new(output: &'h Function, model: &Model) -> Self {
        let is_tail_call =
            |found: &&Instruction| model.is_return(found) && (has_mask(found) || found.opcode.contains("TAILJMP"));
        let tail_calls = output.blocks.iter().flat_map(|block| {
            block.instructions.iter().filter(is_tail_call).map(move |call| (source_block(block), callee(call)))
        });
        let operands = output.instructions().flat_map(|found| &found.operands);
        let globals = operands.filter_map(|operand| match operand {
            Operand::Symbol(found) if let Symbol::Global(name) = &found.symbol => Some(name),
            _ => None,
        });
        let is_plain = |operand: &&MemOperand| operand.flags & (MemFlags::LOAD | MemFlags::INVARIANT) == MemFlags::LOAD;
        let pops = |found: &Instruction| match found.operands.get(1) {
            Some(&Operand::Imm(bytes)) => {
                found.opcode == "ADJCALLSTACKUP" && bytes > 0 || found.opcode.starts_with("TCRETURN") && bytes != 0
            }
            _ => false,
        };
        let is_atomic_routine = |name: &Name| name.starts_with("__sync_") || name.starts_with("__atomic_");
        let is_generic = output.instructions().any(|found| found.opcode.starts_with("G_"));
        Hints {
            output,
            tail_calls: tail_calls.collect(),
            globals: globals.collect(),
            plainly_read: output.instructions().flat_map(|found| &found.memory).filter(is_plain).map(base).collect(),
            calls_atomic_routine: output.instructions().filter_map(callee).any(is_atomic_routine),
            pops_arguments: output.instructions().any(pops),
            is_printed: mirtv_machine::frame::is_printed(output),
            is_generic,
            divides: is_generic
                || output
                    .instructions()
                    .any(|found| found.flags.contains(mirtv_ir::Flags::EXACT) && found.opcode.contains("DIV")),
        }
    }

    /// Whether the call that ends a block of the LLVM IR is made as a tail call.
    pub fn has_tail_call(&self, block: &Block, called: Option<&Name>) -> bool {
        let here = source_block(block);
        // A callee that is far away is called through a register.
        let is_alike = |theirs: Option<&Name>| theirs == called || theirs.is_none();
        let is_called_here = || {
            let blocks = self.output.blocks.iter().filter(|other| source_block(other) == here);
            blocks.flat_map(|other| &other.instructions).any(|found| has_mask(found) && callee(found) == called)
        };
        self.tail_calls.iter().any(
            |&(block, theirs)| if block == here { is_alike(theirs) } else { theirs == called && !is_called_here() },
        )
    }

    pub fn names(&self, global: &str) -> bool {
        self.globals.contains(&Name::from(global))
    }

    /// Whether it still has an intrinsic of this name.
    pub fn calls_intrinsic(&self, name: &str) -> bool {
        self.is_generic && self.output.instructions().any(|found| mirtv_machine::name_of(found) == name)
    }

    pub fn may_call_for_ranges(&self) -> bool {
        let is_routine =
            |name: &Name| ["memcpy", "memset", "memclr", "memmove", "bzero"].iter().any(|it| name.contains(it));
        self.output.instructions().any(|found| {
            ["G_MEMCPY", "G_MEMMOVE", "G_MEMSET", "G_BZERO"].contains(&found.opcode.as_str())
                || callee(found).is_some_and(is_routine)
        })
    }

    /// How many instructions name a global in what has become of a block, or anywhere if that is not stated.
    pub fn mentions(&self, block: &Block, global: &Name) -> usize {
        if !self.globals.contains(global) {
            return 0;
        }
        let is_here = |other: &Block| source_block(other) == source_block(block);
        let is_stated = self.output.blocks.iter().any(is_here);
        let blocks = self.output.blocks.iter().filter(|other| !is_stated || is_here(other));
        blocks.flat_map(|other| &other.instructions).filter(|found| callee(found) == Some(global)).count()
    }

    /// Whether an access names a stack object, and not the pointer of the LLVM IR, and says nothing of its kind.
    /// FastISel describes every access to an `alloca` so.
    pub fn has_bare_stack_access(&self) -> bool {
        let is_local = |operand: &MemOperand| match operand.symbol {
            Some(Symbol::Stack(object)) => !self.output.stack[object.0 as usize].fixed,
            _ => false,
        };
        let mut operands = self.output.instructions().flat_map(|found| &found.memory);
        operands.any(|it| is_local(it) && it.ordering.is_none() && !it.flags.contains(MemFlags::VOLATILE))
    }

    /// Whether operand `index` of all inline assembly with this text is of one of these classes.
    pub fn keeps_to_classes(&self, text: &Name, index: usize, classes: &[&str]) -> bool {
        let mut statements =
            self.output.instructions().filter(|it| it.opcode == "INLINEASM" && callee(it) == Some(text));
        statements.all(|statement| match statement.operands.get(index) {
            Some(Operand::Reg(operand)) if let Reg::Virtual(register) = operand.reg => {
                self.output.vreg(register).class.as_deref().is_some_and(|class| classes.contains(&class))
            }
            _ => false,
        })
    }

    pub fn reads_plainly(&self, operand: &MemOperand) -> bool {
        self.plainly_read.contains(&base(operand))
    }

    /// Whether a store through the same pointer states no ordering.
    pub fn stores_plainly(&self, operand: &MemOperand) -> bool {
        let mut operands = self.output.instructions().flat_map(|found| &found.memory);
        operands.any(|it| it.flags.contains(MemFlags::STORE) && it.ordering.is_none() && base(it) == base(operand))
    }

    pub fn names_guard_as_volatile(&self, guard: &str) -> bool {
        let is_guard = |operand: &MemOperand| matches!(&operand.symbol, Some(Symbol::Global(name)) if name == guard);
        self.output
            .instructions()
            .flat_map(|found| &found.memory)
            .any(|it| is_guard(it) && it.flags.contains(MemFlags::VOLATILE))
    }

    /// Whether a call of this callee, or an indirect one, counts on getting its first argument back.
    pub fn keeps_first_argument(&self, called: Option<&Name>) -> bool {
        let keeps = |operand: &Operand| matches!(operand, Operand::RegMask(name) if name.ends_with("_thisreturn"));
        self.output.instructions().any(|found| found.operands.iter().any(keeps) && callee(found) == called)
    }
}

/// The LLVM IR that the output's file has for the function, if that is another file than the input's.
pub fn other_definition([input, output]: [Input; 2]) -> Option<std::sync::Arc<Definition>> {
    (!std::ptr::eq(input.module, output.module)).then(|| output.module.code(&input.function.name))?
}

/// Whether one of the two names a global that the other does not, apart from intrinsics that only compute, or if
/// they differ in how many calls or atomic operations of some kind they have.
pub fn have_other_effects(first: &Definition, second: &Definition) -> bool {
    let matters = |name: &&Name| !name.starts_with("llvm.") || !crate::intrinsics::is_pure(name);
    let effects = |definition: &Definition| {
        let atomics = definition.operations().filter(|it| !it.orderings.is_empty()).map(|it| &it.opcode);
        let callees = definition.operations().filter_map(|operation| operation.callee()).filter(matters);
        let mut all: Vec<_> = atomics.chain(callees).cloned().collect();
        all.sort();
        all
    };
    !first.globals.iter().filter(matters).eq(second.globals.iter().filter(matters)) || effects(first) != effects(second)
}
