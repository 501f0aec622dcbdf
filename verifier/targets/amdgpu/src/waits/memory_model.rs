//! The code sequences of LLVM's memory model for AMDGPU: what makes an access atomic or volatile, and what a fence is.

use mirtv_ir::{Instruction, MemFlags, MemOperand, Name, Operand, Ordering};

use super::counters::{Counter, Limit};
use super::roles::{immediates, is_named, starts_with_any};
use super::scopes::{Fence, Reach, Scope};
use super::traffic::{self, Family};
use crate::chip::Chip;
use crate::memory::spaces::{FLAT, GLOBAL, LOCAL, PRIVATE};

/// The bits of a cache policy before gfx12. gfx942 calls the first `sc0`.
const GLC: i64 = 1;
const SLC: i64 = 2;
const DLC: i64 = 4;
const SC1: i64 = 16;
/// Its fields in gfx12: a hint, and a scope that counts from the compute unit to the system.
const HINT: i64 = 7;
const SCOPE: i64 = 24;
const NON_TEMPORAL: i64 = 1;
const LAST_USE: i64 = 3;

/// One step of a sequence.
#[derive(Clone)]
pub(super) enum Demand {
    Wait(Limit),
    /// A cache control's opcode, and its operand if it has one.
    Control(Name, Option<i64>),
}

impl Demand {
    pub fn control(instruction: &Instruction) -> Demand {
        Demand::Control(instruction.opcode.clone(), immediates(instruction).next().map(|policy| policy.1))
    }

    /// Whether a cache control does as much or more.
    pub fn is_met_by(&self, instruction: &Instruction) -> bool {
        let Demand::Control(opcode, policy) = self else { return false };
        let is_wider = matches!(
            (opcode.as_str(), instruction.opcode.as_str()),
            ("BUFFER_WBINVL1_VOL", "BUFFER_WBINVL1") | ("GLOBAL_INV" | "GLOBAL_WB", "GLOBAL_WBINV")
        );
        let scope = if opcode.starts_with("GLOBAL_") { SCOPE } else { GLC | SC1 };
        let given = immediates(instruction).next().map_or(0, |policy| policy.1);
        (*opcode == instruction.opcode || is_wider) && policy.is_none_or(|policy| given & scope >= policy & scope)
    }
}

/// What goes with one access.
#[derive(Default)]
pub(super) struct Sequence {
    pub before: Vec<Demand>,
    /// The least cache policy.
    pub policy: i64,
    pub after: Vec<Demand>,
}

/// Each has a table of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Table {
    Gfx6,
    Gfx90a,
    Gfx942,
    Gfx10,
    Gfx11,
    Gfx12,
}

impl Table {
    fn of(chip: Chip) -> Table {
        match chip.generation {
            _ if chip.name == "gfx90a" => Table::Gfx90a,
            _ if ["gfx94", "gfx95", "gfx9-4"].iter().any(|start| chip.name.starts_with(start)) => Table::Gfx942,
            ..=9 => Table::Gfx6,
            10 => Table::Gfx10,
            11 => Table::Gfx11,
            _ => Table::Gfx12,
        }
    }
}

pub(super) fn is_accelerator(chip: Chip) -> bool {
    matches!(Table::of(chip), Table::Gfx90a | Table::Gfx942)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Load,
    Store,
    Update,
}

/// `None` for what the memory model does not speak of.
fn kind(instruction: &Instruction) -> Option<Kind> {
    let is_covered = matches!(traffic::family(instruction)?, Family::Vector | Family::Flat | Family::Local)
        && !starts_with_any(instruction, &["IMAGE_", "TBUFFER_"])
        && !traffic::is_transfer(instruction);
    let flags: MemFlags = instruction.memory.iter().map(|access| access.flags).collect();
    match (flags.contains(MemFlags::LOAD), flags.contains(MemFlags::STORE)) {
        _ if !is_covered => None,
        _ if instruction.opcode.contains("_ATOMIC_") => Some(Kind::Update),
        (true, true) => Some(Kind::Update),
        (true, false) => Some(Kind::Load),
        (false, true) => Some(Kind::Store),
        (false, false) => None,
    }
}

/// The index and the value of an access's cache policy.
pub(super) fn policy(instruction: &Instruction) -> Option<(usize, i64)> {
    if starts_with_any(instruction, &["FLAT_", "GLOBAL_", "SCRATCH_", "S_LOAD_", "S_BUFFER_LOAD_"]) {
        return immediates(instruction).next_back();
    }
    // A scalar offset, an immediate one and any format stand between a descriptor and the policy.
    let distance = if instruction.opcode.starts_with("BUFFER_") { 3 } else { 4 };
    let is_descriptor = |it: &Operand| matches!(it, Operand::Reg(it) if is_named(it, "sgpr") || is_named(it, "private_rsrc") || is_named(it, "ttmp"));
    let descriptor = instruction.operands.iter().position(is_descriptor)?;
    immediates(instruction)
        .find(|it| it.0 == descriptor + distance && starts_with_any(instruction, &["BUFFER_", "TBUFFER_"]))
}

fn acquires(ordering: Ordering) -> bool {
    matches!(ordering, Ordering::Acquire | Ordering::AcqRel | Ordering::SeqCst)
}

fn releases(ordering: Ordering) -> bool {
    matches!(ordering, Ordering::Release | Ordering::AcqRel | Ordering::SeqCst)
}

pub(super) struct MemoryModel<'c> {
    chip: Chip<'c>,
    table: Table,
    /// Whether only lines of the volatile type can be stale, as under HSA.
    marks_volatile_lines: bool,
}

impl<'c> MemoryModel<'c> {
    pub fn new(chip: Chip<'c>, triple: &str) -> Self {
        let marks_volatile_lines = chip.generation > 6 && !triple.contains("amdpal") && !triple.contains("mesa3d");
        MemoryModel { chip, table: Table::of(chip), marks_volatile_lines }
    }

    /// Whether two waves of the scope may have different first-level caches.
    fn spans_caches(&self, scope: Scope) -> bool {
        match (scope, self.table) {
            (Scope::Wave, _) | (Scope::Group, Table::Gfx6) => false,
            (Scope::Group, Table::Gfx90a | Table::Gfx942) => self.chip.has_feature("tgsplit"),
            (Scope::Group, _) => !self.chip.has_feature("cumode"),
            _ => true,
        }
    }

    /// LDS keeps its own accesses in order, so a wait for it only orders it against other memory.
    fn waits_for_lds(&self, reach: Reach) -> bool {
        reach.is_joint && reach.scope > Scope::Wave && !self.chip.has_feature("tgsplit")
    }

    fn drain(&self, counters: &[Counter]) -> Vec<Demand> {
        counters.iter().map(|counter| Demand::Wait(Limit { counter: counter.on(self.chip), most: 0 })).collect()
    }

    fn drain_vectors(&self) -> Vec<Demand> {
        self.drain(&[Counter::Load, Counter::Store, Counter::Sample, Counter::Ray])
    }

    /// The bits that name a scope, where there are any.
    fn scope_bits(&self, scope: Scope) -> i64 {
        match (self.table, scope) {
            (Table::Gfx942, Scope::Group) => GLC,
            (Table::Gfx942, Scope::Agent) => SC1,
            (Table::Gfx942, Scope::System) => GLC | SC1,
            (Table::Gfx12, _) if self.spans_caches(scope) => 8 * scope as i64,
            _ => 0,
        }
    }

    fn write_back(&self, scope: Scope) -> Option<Demand> {
        Some(match (self.table, scope) {
            (Table::Gfx90a, Scope::System) => Demand::Control("BUFFER_WBL2".into(), None),
            (Table::Gfx942, Scope::Agent | Scope::System) => {
                Demand::Control("BUFFER_WBL2".into(), Some(self.scope_bits(scope)))
            }
            (Table::Gfx12, Scope::System) => Demand::Control("GLOBAL_WB".into(), Some(SCOPE)),
            _ => return None,
        })
    }

    /// The outer cache goes first, or the inner one could be filled again from it.
    fn invalidate(&self, scope: Scope) -> Vec<Demand> {
        let first_level = if self.marks_volatile_lines { "BUFFER_WBINVL1_VOL" } else { "BUFFER_WBINVL1" };
        let opcodes: &[&str] = match (self.table, scope) {
            _ if !self.spans_caches(scope) => &[],
            (Table::Gfx90a, Scope::System) => &["BUFFER_INVL2", first_level],
            (Table::Gfx6 | Table::Gfx90a, _) => &[first_level],
            (Table::Gfx942, _) => &["BUFFER_INV"],
            (Table::Gfx10 | Table::Gfx11, Scope::Group) => &["BUFFER_GL0_INV"],
            (Table::Gfx10 | Table::Gfx11, _) => &["BUFFER_GL1_INV", "BUFFER_GL0_INV"],
            (Table::Gfx12, _) => &["GLOBAL_INV"],
        };
        let policy = matches!(self.table, Table::Gfx942 | Table::Gfx12).then(|| self.scope_bits(scope));
        opcodes.iter().map(|&opcode| Demand::Control(opcode.into(), policy)).collect()
    }

    fn atomic_policy(&self, kind: Kind, scope: Scope) -> i64 {
        match (self.table, kind) {
            (Table::Gfx942, Kind::Update) if scope == Scope::System => SC1,
            (Table::Gfx942, Kind::Update) => 0,
            (Table::Gfx942 | Table::Gfx12, _) => self.scope_bits(scope),
            (Table::Gfx10, Kind::Load) if scope >= Scope::Agent => GLC | DLC,
            (_, Kind::Load) if self.spans_caches(scope) => GLC,
            _ => 0,
        }
    }

    fn volatile_policy(&self, kind: Kind) -> i64 {
        self.atomic_policy(kind, Scope::System) | if self.table == Table::Gfx11 { DLC } else { 0 }
    }

    /// Whether a cache policy does all that `least` does.
    pub fn includes(&self, policy: i64, least: i64) -> bool {
        let scope = match self.table {
            Table::Gfx12 => SCOPE,
            Table::Gfx942 => GLC | SC1,
            _ => 0,
        };
        policy & scope >= least & scope && least & !scope & !policy == 0
    }

    /// Whether an access computes the same with its policy raised so, and keeps all its guarantees.
    pub fn may_raise(&self, instruction: &Instruction, old: i64, new: i64) -> bool {
        let any = |test: fn(&MemOperand) -> bool| instruction.memory.iter().any(test);
        let is_hinted = any(|access| access.flags.contains(MemFlags::NON_TEMPORAL));
        let is_last_use = any(|access| access.spelling.0.target_flags.iter().any(|flag| flag.contains("last-use")));
        let (changed, is_update) = (old ^ new, instruction.opcode.contains("ATOMIC"));
        if self.table != Table::Gfx12 {
            // The first bit makes an update return.
            return self.includes(new, old) && changed & !(SLC | DLC | SC1 | if is_update { 0 } else { GLC }) == 0;
        }
        let is_hint = !is_update
            && (is_hinted && new & HINT == NON_TEMPORAL
                || is_last_use && instruction.defs > 0 && new & HINT == LAST_USE);
        new & SCOPE >= old & SCOPE && changed & !(SCOPE | if is_hint { HINT } else { 0 }) == 0
    }

    pub fn of_fence(&self, fence: &Fence) -> Vec<Demand> {
        let (scope, mut demands) = (fence.reach.scope, Vec::new());
        if fence.orders_global && self.spans_caches(scope) && releases(fence.ordering) {
            demands.extend(self.write_back(scope));
            demands.extend(self.drain_vectors());
        } else if fence.orders_global && self.spans_caches(scope) {
            // It pairs with an atomic access, which no sample is.
            demands.extend(self.drain(&[Counter::Load, Counter::Store]));
        }
        if fence.orders_local && self.waits_for_lds(fence.reach) {
            demands.extend(self.drain(&[Counter::Local]));
            demands.extend(releases(fence.ordering).then(|| self.drain(&[Counter::Transfer])).into_iter().flatten());
        }
        if fence.orders_global && acquires(fence.ordering) {
            demands.extend(self.invalidate(scope));
        }
        demands
    }

    /// `None` if it has not one scope that is known.
    pub fn of_access(&self, instruction: &Instruction) -> Option<Sequence> {
        let Some(kind) = kind(instruction) else { return Some(Sequence::default()) };
        let mut atomic = instruction.memory.iter().filter_map(|access| Some((access, access.ordering?)));
        match atomic.next() {
            Some((access, ordering)) if atomic.next().is_none() => self.of_atomic(instruction, kind, access, ordering),
            Some(_) => None,
            None => Some(self.of_plain(instruction, kind)),
        }
    }

    fn of_plain(&self, instruction: &Instruction, kind: Kind) -> Sequence {
        let is_volatile = |access: &MemOperand| {
            access.flags.contains(MemFlags::VOLATILE) && [FLAT, GLOBAL, PRIVATE].contains(&access.address_space)
        };
        if kind == Kind::Update || !instruction.memory.iter().any(is_volatile) {
            return Sequence::default();
        }
        let counter = if kind == Kind::Load { Counter::Load } else { Counter::Store };
        Sequence { before: Vec::new(), policy: self.volatile_policy(kind), after: self.drain(&[counter]) }
    }

    fn of_atomic(
        &self,
        instruction: &Instruction,
        kind: Kind,
        access: &MemOperand,
        ordering: Ordering,
    ) -> Option<Sequence> {
        let (mut sequence, space) = (Sequence::default(), access.address_space);
        let (is_global, is_local) = ([FLAT, GLOBAL].contains(&space), [FLAT, LOCAL].contains(&space));
        if !is_global && !is_local || ordering == Ordering::Unordered {
            return Some(sequence);
        }
        let reach = Reach::named(access.sync_scope.as_deref().unwrap_or_default())?;
        // Nobody outside the group sees its LDS.
        let scope = if is_global { reach.scope } else { reach.scope.min(Scope::Group) };
        let orders_global = (is_global || reach.is_joint) && self.spans_caches(scope);
        let has = |test: fn(Ordering) -> bool| test(ordering) || access.failure_ordering.is_some_and(test);
        if is_global {
            sequence.policy = self.atomic_policy(kind, scope);
        }
        if has(releases) && (kind != Kind::Load || ordering == Ordering::SeqCst) {
            if orders_global {
                sequence.before.extend(self.write_back(scope).filter(|_| kind != Kind::Load));
                sequence.before.extend(self.drain_vectors());
            }
            if is_global && self.waits_for_lds(reach) {
                sequence.before.extend(self.drain(&[Counter::Local]));
            }
        }
        if has(acquires) && kind != Kind::Store {
            if is_global && orders_global {
                sequence.after.extend(self.drain(&[if instruction.defs > 0 { Counter::Load } else { Counter::Store }]));
            }
            if is_local && self.waits_for_lds(reach) {
                sequence.after.extend(self.drain(&[Counter::Local]));
            }
            if orders_global {
                sequence.after.extend(self.invalidate(scope));
            }
        }
        Some(sequence)
    }
}
