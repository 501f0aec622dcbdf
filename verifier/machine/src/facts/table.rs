//! The table of facts. `docs/facts.md` is made from it.

use super::Change::{Away, Never, Upwards, UpwardsOrFault, WhileUnstated};
use super::Class::{Constraint, Irrelevant, Kept, Meaning, Promise, Trusted};
use super::{Class, Fact};

const fn row(class: Class, names: &'static str, note: &'static str) -> Fact {
    Fact { names, class, note }
}

#[rustfmt::skip]
pub const FACTS: &[Fact] = &[
    row(Meaning, "instruction.opcode instruction.operands",
        "An opcode with no meaning is an event that only its twin matches. A meaning must read each operand and its target flags, but for zeros"),
    row(Constraint, "instruction.call-frame", "The markers around a call must take turns, and say in the target's way that nothing is popped"),
    row(Meaning, "flag.nuw flag.nusw flag.inbounds flag.exact flag.disjoint flag.nneg flag.samesign",
        "Poison on generic opcodes. No pass reads them on others"),
    row(Promise, "flag.nsw flag.nnan flag.ninf flag.nsz flag.arcp flag.contract flag.afn flag.reassoc",
        "Poison or a liberty on generic opcodes. No value may gain one that is not executed"),
    row(Promise, "flag.nofpexcept", "In a `strictfp` function it is part of the instruction's event"),
    row(Constraint, "flag.frame-setup flag.frame-destroy", "Nothing has them before there is a prologue. Where unwind tables are made from the first, it marks the instructions that make the frame"),
    row(Irrelevant, "flag.nomerge flag.unpredictable flag.lr-split",
        "Hints for debuggers and for heuristics"),
    row(Trusted, "flag.noconvergent", "That a call marked `noconvergent` does not depend on the other lanes"),
    row(Constraint, "instruction.bundled", "A bundle's head must name what its members read and write"),
    row(Kept(Never), "instruction.pre-instr-symbol instruction.post-instr-symbol instruction.cfi-type \
        instruction.deactivation-symbol",
        "The linker or the program reads them. A call's are events, and others are tied to their instruction's place"),
    row(Kept(Away), "instruction.mmra", "It weakens a fence"),
    row(Irrelevant, "instruction.debug-location instruction.debug-instr-number instruction.heap-alloc-marker \
        instruction.pcsections", "Debug information"),

    row(Meaning, "operand.def operand.implicit operand.undef operand.sub-register operand.target-flags",
        "An explicit `undef` reads any value. An implicit definition that nothing writes loses the value, and so does a `KILL` of a register that it does not read"),
    row(Promise, "operand.killed operand.dead block.liveins function.tracksRegLiveness",
        "No register may be read where these say that it holds nothing"),
    row(Constraint, "operand.early-clobber operand.tied-def register.class",
        "Checked against each opcode's form, and on AMDGPU against the constant bus and the room for literals. Ties hold between virtual registers too, once a pass has met them"),
    row(Constraint, "operand.cache-policy",
        "A volatile or atomic access may only gain bits. A plain one may gain those that only pass a cache by"),
    row(Constraint, "instruction.writes",
        "A call must name the link register. Until there is a prologue, nothing new may write a frame or base pointer"),
    row(Irrelevant, "operand.debug-use register.preferred-register register.split-from block.probabilities",
        "Hints for debuggers and for heuristics"),
    row(Trusted, "operand.renamable operand.internal block.lane-masks register.flags register.assigned-phys",
        "`renamable`, `internal`, the lane masks of live-in lists, and the flags of virtual registers"),

    row(Meaning, "memory.volatile memory.ordering memory.syncscope memory.range", "They make events, or poison"),
    row(Promise, "memory.size memory.alignment memory.value memory.invariant memory.dereferenceable memory.tbaa \
        memory.alias.scope memory.noalias memory.target-flags",
        "Each access may say of a byte only what the input says of it, and each byte must lie in some operand. The alignment is proved. \
        A widened load may say more only of bytes whose values do not matter"),
    row(Irrelevant, "memory.non-temporal", "A hint for the cache"),
    row(Trusted, "memory.addrspace memory.noalias.addrspace memory.several",
        "A memory operand's address space, and its alignment where one access has several operands"),

    row(Kept(Never), "block.address-taken block.ir-block-address-taken block.inlineasm-br-indirect-target \
        block.ehfunclet-entry block.ehscope-entry block.bbsections", "Something outside the code refers to the block"),
    row(Constraint, "block.landing-pad", "It must have a label, and only the unwinder may enter it"),
    row(Irrelevant, "block.align block.bb_id block.machine-block-address-taken",
        "Layout, and the marks that keep a block from being removed. An island must align its constants"),
    row(Trusted, "block.call-frame-size", "`call-frame-size` on a block"),

    row(Kept(UpwardsOrFault), "stack.variable-sized", "Without one, the epilogue does not restore the stack pointer"),
    row(Kept(Upwards), "stack.alignment stack.isAliased constants.alignment", "The input may rest on them"),
    row(Kept(Away), "stack.spill-slot stack.isImmutable", "They promise that nothing else touches the object"),
    row(Constraint, "stack.local-offset frameInfo.localFrameSize", 
        "The objects must be aligned, apart and in the block. A frame that changes their distances must not be reached across them"),
    row(Irrelevant, "stack.debug-info-*", "Debug information"),
    row(Kept(WhileUnstated), "stack.callee-saved-restored", "It says what the epilogue does"),
    row(Kept(Never), "stack.*", "Only the insertion of the prologue may lay the frame out"),

    row(Constraint, "frameInfo.maxCallFrameSize", "No call may take more"),
    row(Constraint, "frameInfo.maxAlignment", "No object may need more"),
    row(Kept(Upwards), "frameInfo.adjustsStack frameInfo.has* frameInfo.isFrameAddressTaken \
        frameInfo.isReturnAddressTaken", "Each only makes the frame more careful"),
    row(Kept(WhileUnstated), "frameInfo.framePointerPolicy", "Only the insertion of the prologue may lay the frame out"),
    row(Promise, "frameInfo.savePoint* frameInfo.restorePoint*",
        "Until there is a prologue, each path passes both in turn or neither, and all that needs the frame lies between them"),
    row(Kept(Upwards), "frameInfo.scalars-saved",
        "It is `isCalleeSavedInfoValid` on AMDGPU. From then on each return must give back the caller's scalar registers"),
    row(Kept(Never), "frameInfo.*", "Only the insertion of the prologue may lay the frame out"),

    row(Kept(UpwardsOrFault), "machineFunctionInfo.ldsSize machineFunctionInfo.gdsSize", "The kernel is given so much"),
    row(Kept(Upwards), "machineFunctionInfo.dynLDSAlign machineFunctionInfo.hasSpilled*",
        "Each only makes the kernel more careful"),
    row(Kept(Upwards), "machineFunctionInfo.isLRSpilled",
        "It lets a branch overwrite the link register. Once there is a prologue, that must save the register"),
    row(Irrelevant, "machineFunctionInfo.occupancy machineFunctionInfo.memoryBound machineFunctionInfo.waveLimiter",
        "Hints for the scheduler"),
    row(Constraint, "machineFunctionInfo.sgprForEXECCopy machineFunctionInfo.vgprForAGPRCopy",
        "No instruction may name them while a pseudo may need them"),
    row(Kept(Never), "machineFunctionInfo.isEntryFunction machineFunctionInfo.isChainFunction \
        machineFunctionInfo.isWholeWaveFunction machineFunctionInfo.hasInitWholeWave \
        machineFunctionInfo.noSignedZerosFPMath machineFunctionInfo.highBitsOf32BitAddress machineFunctionInfo.psInput* \
        machineFunctionInfo.explicitKernArgSize machineFunctionInfo.dynamicVGPRBlockSize",
        "They say what kind of function it is, and how it is entered"),
    row(Kept(WhileUnstated), "machineFunctionInfo.*",
        "A placeholder for a register states nothing, and nor does `isLRSpilled` until there is a prologue"),

    row(Meaning, "function.failedISel function.constants function.jumpTable",
        "Whether there is any code, and the tables that it reads"),
    row(Kept(Upwards), "function.legalized function.regBankSelected function.selected",
        "No phase is undone. That one has been reached is trusted"),
    row(Kept(WhileUnstated), "function.liveins", "The list may grow. The prologue asks it which registers hold arguments"),
    row(Promise, "function.live-in-copy", "Until selection, the virtual register that is listed with a live-in must be its copy"),
    row(Kept(Upwards), "function.alignment function.patchable-entry", "Code may rest on it"),
    row(Irrelevant, "function.callSites function.calledGlobals function.debugInstrRef function.entry_values \
        function.debugValueSubstitutions function.tracksDebugUserValues function.hasFakeUses \
        function.prefetch-targets", "Debug information, and hints for the linker"),
    row(Irrelevant, "function.isSSA function.noPhis function.noVRegs function.failsVerification \
        function.machineMetadataNodes", "llc checks them when it reads a file, or they count where they are used"),
    row(Kept(Never), "function.*", "The frame and the exception tables are made from them"),

    row(Kept(Never), "module.* global.*",
        "The module's platform and flags, and a variable's whole definition. Of the function and each that it names: the convention, \
        linkage, section, prefix, prologue, personality and metadata, and how parameters and result are passed"),
    row(Irrelevant, "attribute.memory attribute.read* attribute.writeonly attribute.argmemonly \
        attribute.inaccessiblemem*", "llc respells them, and no machine pass reads a function's own"),
    row(Kept(WhileUnstated), "attribute.target-* attribute.frame-pointer attribute.amdgpu-* attribute.denormal-* \
        attribute.uniform-work-group-size", "llc adds them from its command line"),
    row(Kept(Never), "attribute.*", "Those of the function and of each that it names"),

    row(Meaning, "ir.attribute.signext ir.attribute.zeroext ir.attribute.byval ir.attribute.sret \
        ir.attribute.alignstack ir.attribute.returned ir.attribute.elementtype ir.attribute.immarg \
        ir.attribute.inreg ir.attribute.byref",
        "In LLVM IR, they and the calling convention say how a value is passed"),
    row(Meaning, "ir.attribute.noundef ir.attribute.nonnull ir.attribute.align ir.attribute.range \
        ir.attribute.nofpclass ir.metadata.noundef ir.metadata.nonnull ir.metadata.align ir.metadata.range",
        "In LLVM IR, they make poison, or undefined behaviour of it"),
    row(Promise, "ir.attribute.dereferenceable* ir.attribute.noalias ir.metadata.dereferenceable* ir.metadata.tbaa \
        ir.metadata.alias.scope ir.metadata.noalias ir.metadata.invariant.load",
        "In LLVM IR, they are what the output's memory operands may rest on"),
    row(Promise, "ir.metadata.amdgpu.uniform ir.metadata.structurizecfg.uniform ir.metadata.amdgpu.noclobber",
        "In LLVM IR, that the lanes agree at a branch, and that nothing has written what a load reads"),
    row(Irrelevant, "ir.attribute.captures ir.attribute.nocapture ir.attribute.read* ir.attribute.writ* \
        ir.attribute.nofree ir.attribute.initializes ir.attribute.dead_on_* ir.attribute.alloc* ir.attribute.noext \
        ir.metadata.tbaa.struct ir.metadata.invariant.group ir.metadata.callees ir.metadata.llvm.* \
        ir.metadata.nofree ir.metadata.noalias.addrspace ir.metadata.captures ir.metadata.amdgpu.no.* \
        ir.metadata.amdgpu.ignore.denormal.mode ir.metadata.amdgpu.last.use",
        "Promises of LLVM IR that no selector uses. A proof holds without them"),
    row(Irrelevant, "ir.attribute.private ir.attribute.internal ir.attribute.available_externally \
        ir.attribute.linkonce* ir.attribute.weak* ir.attribute.extern* ir.attribute.dso_* ir.attribute.default \
        ir.attribute.hidden ir.attribute.protected ir.attribute.dll*",
        "Words of a function's header that count as its linkage"),
    row(Irrelevant, "ir.metadata.dbg ir.metadata.prof ir.metadata.srcloc ir.metadata.nontemporal ir.metadata.fpmath \
        ir.metadata.unpredictable ir.metadata.annotation ir.metadata.nosanitize ir.metadata.DIAssignID \
        ir.metadata.heapallocsite ir.metadata.pcsections ir.metadata.irr_loop ir.metadata.memprof \
        ir.metadata.callsite ir.metadata.alloc_token ir.metadata.inline_history ir.metadata.stack-protector \
        ir.metadata.make.implicit ir.metadata.clang.*",
        "Debug information and hints in LLVM IR. Any other attribute or metadata there is refused"),
    row(Trusted, "ir.passes",
        "llc's passes from LLVM IR to LLVM IR, with what memory operands say of the values that those have rewritten, \
        and its printing of assembly and of exception tables"),
    row(Trusted, "ir.handwritten", "That the output keeps the function's LLVM IR, if llc did not print the input"),
    row(Trusted, "constants.identity", "That the output does not depend on one address for the copies of a constant in ARM's islands"),
    row(Trusted, "llc.accepts", "That llc can read the output back, that its machine verifier accepts it, and that no later pass or assembler stops with an error"),
    row(Trusted, "unwind.between-calls", "Unwind directives between calls, and that their layout follows the paths"),
    row(Trusted, "processor.features",
        "That the processor has the instruction, unless it is AArch64 and states a processor or features. ARM and Thumb are told apart"),
    row(Trusted, "register.subclass", "Register classes beyond each opcode's form, and early-clobber on AMDGPU"),
    row(Trusted, "register.pairs", "That `arm-ldst-opt` splits each `LDRD` or `STRD` to which the allocator gave no pair"),
    row(Trusted, "code.predication", "That Thumb's IT blocks are still to be made, if neither side has one"),
    row(Trusted, "code.size",
        "That a branch or a load reaches its label, but for ARM's distances that are too long at the least size of each instruction"),
    row(Trusted, "outlined.linkage",
        "That the linker puts no veneer in a call of an outlined function, and `hasRedZone` where such a call pushes the link register"),
    row(Trusted, "stack.reach",
        "That an address leaves its stack object only for an access whose memory operand shows as much"),
    row(Trusted, "frame.options", "Until there is a prologue, that llc keeps no frame pointer for a reason that the function does not state, as it does with FastISel on ARM"),
    row(Trusted, "code.legality", "That what is called legalized is legal, but for narrow arithmetic and odd accesses. A selector may take an illegal instruction for another, which the check of selection shows"),
    row(Trusted, "stack.identity", "That the output does not come to depend on different addresses for stack objects whose lifetimes never meet"),
    row(Trusted, "stack.races", "That no other thread writes the bytes of a local that the output reads and writes back unchanged"),
    row(Trusted, "code.relocation", "That a selector's jump tables and thread-local sequences suit the relocation model and the variable's model"),
    row(Trusted, "thread.pointer", "That no callee changes the thread pointer, nor inline assembly that does not name its register"),
    row(Constraint, "code.implicit-floats", "A `noimplicitfloat` function that uses no floating-point register may not come to"),
    row(Trusted, "symbol.reach", "That a symbol which is not weak can be reached in the way that the code does"),
];

pub(super) const LAID_OUT: &str = "stack.offset frameInfo.stackSize frameInfo.offsetAdjustment \
    frameInfo.isCalleeSavedInfoValid frameInfo.framePointerPolicy function.calleeSavedRegisters \
    machineFunctionInfo.hasRedZone machineFunctionInfo.stackSize* machineFunctionInfo.hasStackFrame \
    machineFunctionInfo.isLRSpilled machineFunctionInfo.wwmReservedRegs* machineFunctionInfo.spillPhysVGPRs* \
    machineFunctionInfo.longBranchReservedReg";

pub(super) const SELECTED: &str = "frameInfo.stackProtector function.exposesReturnsTwice function.hasEHContTarget block.address-taken \
    block.ir-block-address-taken block.inlineasm-br-indirect-target";
