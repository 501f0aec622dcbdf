//! What mirtv knows of particular passes.

use std::ops::Range;

use mirtv_verifier::{Duties, Phase};

use super::schedule::Stage;

/// The passes after which a GPU's code has a duty.
const DUTIES: [(&str, Duties); 4] = [
    ("si-memory-legalizer", Duties::MEMORY_MODEL),
    ("si-insert-waitcnts", Duties::WAITS),
    ("si-mode-register", Duties::MODE),
    ("post-RA-hazard-rec", Duties::HAZARDS),
];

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

pub(super) fn duties_from(stage: &Stage) -> Duties {
    DUTIES.iter().filter(|row| names(row.0, stage)).map(|row| row.1).collect()
}

/// What is known at a boundary. `is_from_start` says that no pass has run before the first of the stages.
pub(super) fn phase(stages: &[Stage], boundary: usize, is_from_start: bool) -> Phase {
    let [done, later]: [Duties; 2] =
        [&stages[..boundary], &stages[boundary..]].map(|it| it.iter().map(duties_from).collect());
    Phase { done, pending: if is_from_start { Duties::all() } else { later } - done }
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
