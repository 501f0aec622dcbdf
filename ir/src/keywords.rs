//! The words of MIR, shared by the parser and the printer.

use crate::{Flags, FloatFormat, MemFlags, Ordering, Predicate, RegFlags};

pub(crate) struct Keywords<T: 'static>(pub &'static [(&'static str, T)]);

impl<T: Copy + PartialEq> Keywords<T> {
    #[inline]
    pub fn meaning(&self, word: &str) -> Option<T> {
        let first = word.as_bytes().first();
        self.0.iter().find(|entry| entry.0.as_bytes().first() == first && entry.0 == word).map(|entry| entry.1)
    }

    pub fn word(&self, meaning: T) -> &'static str {
        self.0.iter().find(|entry| entry.1 == meaning).map_or("", |entry| entry.0)
    }
}

pub(crate) const FLAGS: Keywords<Flags> = Keywords(&[
    ("frame-setup", Flags::FRAME_SETUP),
    ("frame-destroy", Flags::FRAME_DESTROY),
    ("nnan", Flags::NNAN),
    ("ninf", Flags::NINF),
    ("nsz", Flags::NSZ),
    ("arcp", Flags::ARCP),
    ("contract", Flags::CONTRACT),
    ("afn", Flags::AFN),
    ("reassoc", Flags::REASSOC),
    ("nuw", Flags::NUW),
    ("nsw", Flags::NSW),
    ("exact", Flags::EXACT),
    ("nofpexcept", Flags::NOFPEXCEPT),
    ("nomerge", Flags::NOMERGE),
    ("unpredictable", Flags::UNPREDICTABLE),
    ("noconvergent", Flags::NOCONVERGENT),
    ("nneg", Flags::NNEG),
    ("disjoint", Flags::DISJOINT),
    ("nusw", Flags::NUSW),
    ("samesign", Flags::SAMESIGN),
    ("inbounds", Flags::INBOUNDS),
    ("lr-split", Flags::LR_SPLIT),
]);

/// A word that stands for two flags comes before the words for each.
pub(crate) const REG_FLAGS: Keywords<RegFlags> = Keywords(&[
    ("implicit-def", RegFlags::IMPLICIT.union(RegFlags::DEF)),
    ("implicit", RegFlags::IMPLICIT),
    ("def", RegFlags::DEF),
    ("internal", RegFlags::INTERNAL),
    ("dead", RegFlags::DEAD),
    ("killed", RegFlags::KILLED),
    ("undef", RegFlags::UNDEF),
    ("early-clobber", RegFlags::EARLY_CLOBBER),
    ("renamable", RegFlags::RENAMABLE),
    ("debug-use", RegFlags::DEBUG),
]);

pub(crate) const MEM_FLAGS: Keywords<MemFlags> = Keywords(&[
    ("volatile", MemFlags::VOLATILE),
    ("non-temporal", MemFlags::NON_TEMPORAL),
    ("dereferenceable", MemFlags::DEREFERENCEABLE),
    ("invariant", MemFlags::INVARIANT),
    ("load", MemFlags::LOAD),
    ("store", MemFlags::STORE),
]);

/// The metadata that [`MemFlags::ALIAS_INFO`] stands for.
pub(crate) const ALIAS_METADATA: [&str; 3] = ["tbaa", "alias.scope", "noalias"];

/// The other kinds of metadata on a memory operand, apart from `range`.
pub(crate) const OTHER_METADATA: [&str; 1] = ["noalias.addrspace"];

/// The types of LLVM 23 whose width does not give away their format.
pub(crate) const SPECIAL_TYPES: Keywords<FloatFormat> =
    Keywords(&[("bf16", FloatFormat::BFloat), ("ppcf128", FloatFormat::DoubleDouble), ("x86_fp80", FloatFormat::X87)]);

/// The words that start a description of inline assembly, or of one of its operands.
pub(crate) const ASSEMBLY_WORDS: &str = "alignstack attdialect clobber func imm inteldialect isconvergent mayload \
    maystore mem regdef regdef-ec reguse sideeffect unwind";

/// What llc 13 to 23 print in a block's label, apart from its IR block.
pub(crate) const BLOCK_ATTRIBUTES: &str = "align bb_id bbsections call-frame-size ehfunclet-entry ehscope-entry \
    inlineasm-br-indirect-target ir-block-address-taken machine-block-address-taken";

/// The keys that llc 13 to 23 print for a function, and that the parser only keeps.
pub(crate) const FUNCTION_KEYS: &str = "alignment callSites calledGlobals calleeSavedRegisters callsEHReturn \
    callsUnwindInit debugInstrRef debugValueSubstitutions entry_values exposesReturnsTwice failsVerification \
    hasEHCatchret hasEHContTarget hasEHFunclets hasEHScopes hasFakeUses hasWinCFI isOutlined isSSA \
    machineMetadataNodes noPhis noVRegs prefetch-targets tracksDebugUserValues";

/// Likewise in `frameInfo`.
pub(crate) const FRAME_KEYS: &str = "adjustsStack cvBytesOfCalleeSavedRegisters framePointerPolicy functionContext \
    hasCalls hasMustTailInVarArgFunc hasOpaqueSPAdjustment hasPatchPoint hasStackMap hasTailCall hasVAStart \
    isCalleeSavedInfoValid isFrameAddressTaken isReturnAddressTaken localFrameSize maxAlignment maxCallFrameSize \
    offsetAdjustment restorePoint savePoint stackProtector stackSize";

/// Likewise in a row of `registers`.
pub(crate) const REGISTER_KEYS: &str = "assigned-phys flags preferred-register split-from";

/// Likewise in a row of `stack` or `fixedStack`.
pub(crate) const STACK_KEYS: &str = "callee-saved-register callee-saved-restored debug-info-expression \
    debug-info-location debug-info-variable isAliased local-offset";

pub(crate) fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

pub(crate) const ORDERINGS: Keywords<Ordering> = Keywords(&[
    ("unordered", Ordering::Unordered),
    ("monotonic", Ordering::Monotonic),
    ("acquire", Ordering::Acquire),
    ("release", Ordering::Release),
    ("acq_rel", Ordering::AcqRel),
    ("seq_cst", Ordering::SeqCst),
]);

pub(crate) const INT_PREDICATES: Keywords<Predicate> = Keywords(&[
    ("eq", Predicate::Eq),
    ("ne", Predicate::Ne),
    ("ugt", Predicate::Ugt),
    ("uge", Predicate::Uge),
    ("ult", Predicate::Ult),
    ("ule", Predicate::Ule),
    ("sgt", Predicate::Sgt),
    ("sge", Predicate::Sge),
    ("slt", Predicate::Slt),
    ("sle", Predicate::Sle),
]);

/// Indexed by the number in [`Predicate::Float`].
pub(crate) const FLOAT_PREDICATES: [&str; 16] =
    ["false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une", "true"];

pub(crate) const FLOAT_FORMATS: Keywords<FloatFormat> = Keywords(&[
    ("half", FloatFormat::Half),
    ("bfloat", FloatFormat::BFloat),
    ("float", FloatFormat::Single),
    ("double", FloatFormat::Double),
    ("x86_fp80", FloatFormat::X87),
    ("fp128", FloatFormat::Quad),
    ("ppc_fp128", FloatFormat::DoubleDouble),
]);
