//! Changes to each part of one memory operand.

use mirtv_ir::{MemFlags, MemOperand, Name, Ordering, Scalar, Symbol, Type};

use crate::change::Direction::{self, Altered, Raised, Stated, Weakened};
use crate::instructions::Place;

const FLAGS: &[(&str, MemFlags)] = &[
    ("memory.volatile", MemFlags::VOLATILE),
    ("memory.non-temporal", MemFlags::NON_TEMPORAL),
    ("memory.dereferenceable", MemFlags::DEREFERENCEABLE),
    ("memory.invariant", MemFlags::INVARIANT),
];

/// Each kind of metadata, with one of [`SPARE_NODES`](crate::samples::SPARE_NODES).
const METADATA: &[(&str, &str)] = &[("tbaa", "!102"), ("alias.scope", "!105"), ("noalias", "!105")];
const PAGE: u64 = 4096;
const RANGE: &str = "!106";

/// In the samples, a stack object that has no name in the IR is a spill slot.
pub fn accessed(access: &MemOperand) -> String {
    match &access.symbol {
        Some(Symbol::Global(name)) => format!("@{name}"),
        Some(_) => "spill slot".into(),
        None => access.spelling.0.pointer.as_deref().unwrap_or_default().into(),
    }
}

pub fn change_everything(place: &mut Place, index: usize, target_flags: &[&str]) {
    let old = &place.instruction.memory[index];
    let alignment = if place.instruction.memory.len() > 1 { "memory.several" } else { "memory.alignment" };
    let mut add = |fact: &str, direction: Direction, change: &dyn Fn(&mut MemOperand)| {
        place.add(fact, direction, |it| change(&mut it.memory[index]));
    };
    for &(fact, flag) in FLAGS {
        add(fact, if old.flags.contains(flag) { Weakened } else { Raised }, &|it| it.flags ^= flag);
    }
    add("memory.direction", Altered, &|it| it.flags ^= MemFlags::LOAD | MemFlags::STORE);
    if let Some(bits) = old.ty.map(Type::bits) {
        add("memory.size", Altered, &|it| it.ty = Some(Type::Scalar(Scalar::Bits(bits / 2))));
        add("memory.size", Weakened, &|it| it.ty = None);
    }
    if old.alignment < PAGE {
        add(alignment, Raised, &|it| (it.alignment, it.offset) = (PAGE, 0));
    }
    if old.alignment > 1 {
        add("memory.alignment", Weakened, &|it| (it.alignment, it.spelling.0.base_alignment) = (1, 1));
    }
    match old.ordering {
        Some(_) => {
            add("memory.ordering", Weakened, &|it| it.ordering = None);
            add("memory.ordering", Weakened, &|it| it.ordering = Some(Ordering::Unordered));
            add("memory.syncscope", Weakened, &|it| it.sync_scope = Some("singlethread".into()));
        }
        None => add("memory.ordering", Raised, &|it| it.ordering = Some(Ordering::SeqCst)),
    }
    add("memory.addrspace", Altered, &|it| it.address_space ^= 2);
    for &flag in target_flags.iter().filter(|&&flag| !old.spelling.0.target_flags.contains(&flag.into())) {
        add("memory.target-flags", Stated, &|it| it.spelling.0.target_flags.push(flag.into()));
    }

    if old.symbol.is_some() || old.spelling.0.pointer.is_some() {
        add("memory.value", Weakened, &|it| (it.symbol, it.spelling.0.pointer, it.offset) = (None, None, 0));
        add("memory.value", Altered, &|it| it.offset += 64);
    }
    add("memory.value", Altered, &|it| it.symbol = Some(Symbol::Global("other".into())));

    for &(kind, node) in METADATA {
        let fact = format!("memory.{kind}");
        let without = |it: &mut MemOperand| it.spelling.0.metadata.retain(|(listed, _)| listed != kind);
        if old.spelling.0.metadata.iter().any(|(listed, _)| listed == kind) {
            add(&fact, Weakened, &without);
        }
        add(&fact, Altered, &|it| {
            without(it);
            it.flags |= MemFlags::ALIAS_INFO;
            it.spelling.0.metadata.push((Name::new(kind), node.into()));
        });
    }
    if old.flags.contains(MemFlags::LOAD) && old.ty.is_some_and(|ty| ty.bits() == 32) {
        add("memory.range", Stated, &|it| {
            it.range.push(Default::default());
            it.spelling.0.metadata.push(("range".into(), RANGE.into()));
        });
    }
    place.add("memory.operand", Weakened, |it| drop(it.memory.remove(index)));
}
