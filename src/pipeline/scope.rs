//! What mirtv knows of particular passes.

use std::ops::Range;

use super::schedule::Stage;

/// Passes whose work the verifier would misjudge, under the reason.
const UNCHECKED: &[(&str, &str)] = &[("the insertion of waits is not checked", "si-insert-waitcnts")];

/// Passes that often change a function's header, with the keys that are put down to them. `*` ends a prefix.
///
/// This only says where to stop llc first. Any other change of a header is traced to its pass by bisection.
const OWNERS: &[(&str, &str)] = &[
    (
        "finalize-isel instruction-select",
        "frameInfo.adjustsStack frameInfo.maxCallFrameSize machineFunctionInfo.stackPtrOffsetReg \
        machineFunctionInfo.scratchRSrcReg machineFunctionInfo.sgprForEXECCopy",
    ),
    ("instruction-select", "frameInfo.hasCalls"),
    ("arm-cp-islands", "alignment"),
    ("localstackalloc", "frameInfo.localFrameSize stack"),
    ("shrink-wrap", "frameInfo.savePoint frameInfo.restorePoint machineFunctionInfo.isLRSpilled"),
    (
        "prologepilog prolog-epilog",
        "frameInfo.stackSize frameInfo.offsetAdjustment frameInfo.isCalleeSavedInfoValid stack fixedStack \
        frameInfo.maxCallFrameSize machineFunctionInfo.sgprForEXECCopy machineFunctionInfo.vgprForAGPRCopy \
        calleeSavedRegisters hasWinCFI machineFunctionInfo.hasRedZone machineFunctionInfo.stackSize* \
        machineFunctionInfo.hasStackFrame machineFunctionInfo.isLRSpilled",
    ),
];

fn names(list: &str, stage: &Stage) -> bool {
    // A list in `-passes` is one stage.
    stage.pass.split([',', '(', ')', '<']).any(|pass| list.split_whitespace().any(|name| name == pass))
}

/// Why a stage's changes are `unsupported` whatever they are.
pub(super) fn reason_to_skip(stage: &Stage) -> Option<&'static str> {
    UNCHECKED.iter().find(|row| names(row.1, stage)).map(|row| row.0)
}

/// It rewrites the function's IR too, which no trace shows.
pub(super) fn merges_objects(stage: &Stage) -> bool {
    names("stack-coloring", stage)
}

/// It adds functions, and a trace shows its changes only after a later pass.
pub(super) fn outlines(stage: &Stage) -> bool {
    names("machine-outliner", stage)
}

pub(super) fn owns(stage: &Stage, key: &str) -> bool {
    let keys = OWNERS.iter().filter(|row| names(row.0, stage)).flat_map(|row| row.1.split_whitespace());
    keys.into_iter().any(|own| mirtv_ir::fits(own, key))
}

/// The stages in which a caller rests on what the last of them has found of its callees' registers. A compile that is
/// stopped before that one has found nothing, and so is another compile.
pub(super) fn interprocedural(stages: &[Stage]) -> Option<Range<usize>> {
    let first = stages.iter().position(|stage| names("reg-usage-propagation", stage))?;
    let last = stages.iter().rposition(|stage| names("RegUsageInfoCollector reg-usage-collector", stage))?;
    Some(first..last + 1)
}
