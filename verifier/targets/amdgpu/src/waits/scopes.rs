//! Whom an atomic access or a fence synchronizes with, and about which memory.

use std::collections::BTreeSet;

use mirtv_ir::{Instruction, Operand, Ordering};
use mirtv_machine::Program;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Scope {
    /// Or one thread.
    Wave,
    Group,
    Agent,
    System,
}

#[derive(Clone, Copy)]
pub(super) struct Reach {
    pub scope: Scope,
    /// It orders the accesses of one address space against those of another.
    pub is_joint: bool,
}

impl Reach {
    /// The system's scope has no name.
    pub fn named(name: &str) -> Option<Reach> {
        let own = name.strip_suffix("one-as");
        let scope = match own.map_or(name, |own| own.trim_end_matches('-')) {
            "singlethread" | "wavefront" => Scope::Wave,
            "workgroup" => Scope::Group,
            "agent" | "cluster" => Scope::Agent,
            "" => Scope::System,
            _ => return None,
        };
        Some(Reach { scope, is_joint: own.is_none() })
    }
}

pub(super) struct Fence {
    pub ordering: Ordering,
    pub reach: Reach,
    pub orders_global: bool,
    pub orders_local: bool,
    /// Otherwise it may ask for less than this.
    pub is_sure: bool,
}

/// LLVM's numbers for the orderings of a fence, and their names.
const ORDERINGS: [(i64, &str, Ordering); 4] = [
    (4, "acquire", Ordering::Acquire),
    (5, "release", Ordering::Release),
    (6, "acq_rel", Ordering::AcqRel),
    (7, "seq_cst", Ordering::SeqCst),
];

/// The scopes that have the same number in every module.
const FIXED: [&str; 2] = ["singlethread", ""];

/// A fence's ordering and the number of its scope.
fn numbers(instruction: &Instruction) -> Option<(i64, i64)> {
    match (instruction.opcode.as_str(), &instruction.operands[..]) {
        ("ATOMIC_FENCE", &[Operand::Imm(ordering), Operand::Imm(scope)]) => Some((ordering, scope)),
        _ => None,
    }
}

/// The ordering and the scope of a line of LLVM IR that is a fence with a named scope.
fn spelt(line: &str) -> Option<(i64, &str)> {
    let (scope, rest) = line.trim_start().strip_prefix("fence syncscope(\"")?.split_once("\") ")?;
    let ordering = ORDERINGS.iter().find(|known| rest.starts_with(known.1))?.0;
    (!FIXED.contains(&scope)).then_some((ordering, scope))
}

/// The scope of a fence, and whether it is sure.
///
/// llc numbers scopes as its input first names them, and Machine IR has only the number. So the name is that of the
/// function's fences in LLVM IR that have this ordering. If those differ, the module's text gives their order.
fn scope(program: &Program, ordering: i64, number: i64) -> Option<(Reach, bool)> {
    if let Some(name) = FIXED.get(usize::try_from(number).ok()?) {
        return Some((Reach::named(name)?, true));
    }
    let definition = program.module.definition(&program.function.name)?;
    let stated: BTreeSet<_> = definition.text.lines().filter_map(spelt).collect();
    if let [(_, only)] = stated.iter().filter(|fence| fence.0 == ordering).collect::<Vec<_>>()[..] {
        return Some((Reach::named(only)?, true));
    }
    let mut names = Vec::from_iter(BTreeSet::from_iter(stated.iter().map(|fence| fence.1)));
    names.sort_by_cached_key(|name| program.module.first_line_with_scope(name));
    let used = program.function.instructions().filter_map(numbers).map(|fence| fence.1);
    let used: BTreeSet<_> = used.filter(|&scope| scope >= FIXED.len() as i64).collect();
    let name = *names.get(used.range(..number).count()).filter(|_| used.len() == names.len())?;
    Some((Reach::named(name).filter(|_| stated.contains(&(ordering, name)))?, false))
}

pub(super) fn fence(program: &Program, instruction: &Instruction) -> Option<Fence> {
    let (ordering, number) = numbers(instruction)?;
    let (reach, is_named) = scope(program, ordering, number)?;
    let relaxation = instruction.trailer.0.split(", ").find_map(|item| item.strip_prefix("mmra "));
    let is_only = |space: &str| {
        let is_tag = |node, key| program.module.is_node(node, &format!("!{{!\"{key}\", !\"{space}\"}}"));
        relaxation.is_some_and(|node| is_tag(node, "amdgpu-synchronize-as") || is_tag(node, "amdgpu-as"))
    };
    let (orders_global, orders_local) = (!is_only("local"), !is_only("global"));
    let is_sure = is_named && (relaxation.is_none() || orders_global != orders_local);
    let ordering = ORDERINGS.iter().find(|known| known.0 == ordering)?.2;
    Some(Fence { ordering, reach, orders_global, orders_local, is_sure })
}
