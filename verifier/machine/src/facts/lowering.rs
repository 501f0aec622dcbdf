//! Takes a function apart. What is executed stays where it is, and all else is listed by its name in the table.

use smol_str::format_smolstr;
use std::collections::{BTreeMap, BTreeSet};

use mirtv_ir::{Block, Function, Global, GlobalKind, Instruction, Name, Operand, PoolEntry, StackObject, Symbol};

use crate::frame::saved_register;
use crate::marks::marks;
use crate::{Program, has_mask, is_marker};

/// The value of each fact that is stated, by its name and then by what it is a fact of.
pub type Stated = BTreeMap<(Name, Name), Name>;

struct Lowering(Stated);

impl Lowering {
    fn add(&mut self, [group, key]: [&str; 2], of: &str, value: impl std::fmt::Display) {
        self.0.insert((format_smolstr!("{group}.{key}"), of.into()), format_smolstr!("{value}"));
    }

    fn stack_object(&mut self, object: &StackObject, of: &str) {
        // The address is a symbol's meaning. `lower_layout` lists the offset and the size once they are final.
        let StackObject {
            number: _,
            name: _,
            fixed: _,
            offset: _,
            size: _,
            variable_sized: _,
            spill_slot,
            immutable,
            alignment,
            stack_id,
            other_keys,
        } = object;
        self.add(["stack", "spill-slot"], of, spill_slot);
        self.add(["stack", "isImmutable"], of, immutable);
        self.add(["stack", "alignment"], of, alignment);
        self.add(["stack", "stack-id"], of, stack_id.as_deref().unwrap_or_default());
        other_keys.0.iter().for_each(|(key, value)| self.add(["stack", key], of, value));
    }

    fn block(&mut self, block: &Block, symbols: &mut BTreeSet<Name>) {
        let Block {
            number: _,
            name,
            address_taken: _,
            landing_pad: _,
            successors: _,
            live_ins: _,
            instructions,
            attributes,
            probabilities: _,
            lane_masks: _,
        } = block;
        for attribute in attributes.0.iter().filter(|attribute| !attribute.starts_with('%')) {
            let (key, value) = attribute.split_once(' ').unwrap_or((attribute, name.as_deref().unwrap_or_default()));
            self.add(["block", key], value, true);
        }
        instructions.iter().for_each(|instruction| self.instruction(instruction, symbols));
    }

    fn instruction(&mut self, instruction: &Instruction, symbols: &mut BTreeSet<Name>) {
        let Instruction { opcode: _, flags: _, operands, defs: _, memory: _, bundled: _, line: _, trailer: _ } =
            instruction;
        for operand in operands {
            if let Operand::Symbol(operand) = operand
                && let Symbol::Global(name) = &operand.symbol
            {
                symbols.insert(name.clone());
            }
        }
    }

    /// A mark on anything but a call is tied to its instruction's place among those of the same kind.
    fn marks(&mut self, function: &Function) {
        if function.instructions().all(|instruction| marks(instruction).next().is_none()) {
            return;
        }
        let mut seen = BTreeMap::<&str, usize>::new();
        for instruction in function.instructions() {
            let is_ordered = instruction.opcode.ends_with("FENCE")
                || instruction.memory.iter().any(|operand| operand.ordering.is_some());
            let kind = if is_ordered { "ordered" } else { instruction.opcode.as_str() };
            let place = seen.entry(kind).or_default();
            *place += 1;
            for (key, value) in marks(instruction) {
                // A call's are executed, and `mmra` weakens only what has an order.
                let is_free = has_mask(instruction) || key == "mmra" && !is_ordered;
                let of = if is_free { value.into() } else { format!("{value} {kind} {place}") };
                self.add(["instruction", key], &of, true);
            }
        }
    }

    fn global(&mut self, name: &str, global: &Global, is_own: bool) {
        let Global {
            kind,
            address_space,
            size,
            alignment,
            thread_local,
            local,
            may_be_null,
            is_replaceable,
            has_entry_data: _,
            binding: _,
            scope,
            constant,
            value: _,
            definition,
            attributes,
            has_noalias_parameter,
            has_noalias_result,
            is_scalable,
            calling_convention,
            result,
            // `definition` has these two.
            address: _,
            numbers: _,
            is_tagged: _,
        } = global;
        let linkage = (
            kind,
            address_space,
            thread_local,
            local,
            scope,
            may_be_null,
            is_replaceable,
            constant,
            calling_convention,
        );
        self.add(["global", "linkage"], name, format!("{linkage:?}"));
        // llc gives an intrinsic the attributes that it knows it to have.
        let is_stated = is_own || *kind == GlobalKind::Function && !name.starts_with("llvm.");
        if is_stated {
            let signature = (result, has_noalias_parameter, has_noalias_result, is_scalable, definition);
            self.add(["global", "signature"], name, format!("{signature:?}"));
        } else if *kind != GlobalKind::Function {
            self.add(["global", "definition"], name, format!("{:?}", (size, alignment, definition)));
        }
        for (key, value) in attributes.iter().filter(|_| is_stated) {
            self.add(["attribute", key], name, if value.is_empty() { "true" } else { value });
        }
    }
}

/// `place` names each stack object that the other side has too, alike on both sides. `others` are further globals to
/// list, and gains those that the function names.
pub fn lower(program: &Program, place: impl Fn(usize) -> Option<String>, others: &mut BTreeSet<Name>) -> Stated {
    let Function {
        name: _,
        line: _,
        legalized,
        reg_bank_selected,
        selected,
        failed_isel: _,
        tracks_reg_liveness: _,
        vregs: _,
        live_ins,
        stack,
        constants,
        jump_tables: _,
        jump_table_kind: _,
        blocks,
        info,
        frame,
        other_keys: _,
        definition: _,
    } = program.function;
    let mut lowering = Lowering(Stated::new());
    for (key, value) in program.function.other_values() {
        // With no list the convention says what to save, so an empty one says something.
        let is_empty_list = key == "calleeSavedRegisters" && value == "[]";
        lowering.add(["function", key], "", if is_empty_list { "no register" } else { &value });
    }
    for (key, value) in [("legalized", legalized), ("regBankSelected", reg_bank_selected), ("selected", selected)] {
        lowering.add(["function", key], "", value);
    }
    let is_pad = |found: &&Instruction| is_marker(found) || found.opcode == "HINT";
    let first = program.function.instructions().find(|found| !is_pad(found));
    lowering.add(["function", "patchable-entry"], "", first.is_some_and(|it| it.opcode == "PATCHABLE_FUNCTION_ENTER"));
    live_ins.iter().for_each(|(register, _)| lowering.add(["function", "liveins"], register, true));
    let has_prologue = program.has_prologue();
    for (key, value) in frame.iter().filter(|(key, _)| !(has_prologue && key.contains("Point"))) {
        let is_early = key == "isCalleeSavedInfoValid" && program.wave.is_some();
        lowering.add(["frameInfo", if is_early { "scalars-saved" } else { key }], "", value);
    }
    // llc infers this when it reads a file.
    if program.is_typed && program.wave.is_none() && stack.iter().any(|object| saved_register(object).is_some()) {
        lowering.add(["frameInfo", "isCalleeSavedInfoValid"], "", true);
    }
    // Shrink-wrapping leaves a forecast there, which the prologue's insertion replaces.
    for (key, value) in info.iter().filter(|(key, _)| *key != "isLRSpilled" || program.has_prologue()) {
        lowering.add(["machineFunctionInfo", key], "", value);
    }
    lowering.add(["stack", "variable-sized"], "", stack.iter().any(|object| object.variable_sized));
    for (index, object) in stack.iter().enumerate() {
        place(index).inspect(|place| lowering.stack_object(object, place));
    }
    let ranked: Vec<_> = constants.iter().map(|entry| (entry, program.function.rank_among_twins(entry))).collect();
    for &(PoolEntry { number: _, value, alignment, target_specific: _, text: _ }, rank) in &ranked {
        // Entries of one rank with the same bytes are one object, which is only as aligned as the least of them.
        let rank = value.as_ref().map(|_| rank);
        let twins = ranked.iter().filter(|twin| twin.0.value == *value && rank.is_none_or(|rank| rank == twin.1));
        let least = twins.map(|twin| twin.0.alignment).min().unwrap_or(*alignment);
        lowering.add(["constants", "alignment"], &format!("{value:?} {rank:?}"), least);
    }
    blocks.iter().for_each(|block| lowering.block(block, others));
    lowering.marks(program.function);
    lowering.0
}

/// Where the objects of a frame that is laid out lie. llc renumbers the fixed ones when it reads a file.
pub fn lower_layout(program: &Program) -> Stated {
    let mut lowering = Lowering(Stated::new());
    let (fixed, others): (Vec<_>, Vec<_>) = program.function.stack.iter().partition(|object| object.fixed);
    for object in fixed {
        lowering.add(["stack", "offset"], &format!("{} {}", object.offset, object.size), true);
    }
    // No marker is left to hold it against.
    if let Some(size) = program.function.frame.get("maxCallFrameSize").filter(|_| !program.is_typed) {
        lowering.add(["frameInfo", "call-frame"], "", size);
    }
    for (index, object) in others.into_iter().enumerate() {
        lowering.add(["stack", "offset"], &index.to_string(), object.offset);
        lowering.add(["stack", "size"], &index.to_string(), object.size);
    }
    lowering.0
}

/// What the module says of the function itself and of the globals with these names.
pub fn lower_module<'n>(program: &Program, names: impl Iterator<Item = &'n Name>) -> Stated {
    let mut lowering = Lowering(Stated::new());
    let (module, own) = (program.module, &program.function.name);
    for (name, global) in names.filter_map(|name| module.globals.get_key_value(name)) {
        lowering.global(name, global, name == own);
    }
    for (key, value) in &module.flags {
        lowering.add(["module", key], "", value);
    }
    lowering.add(
        ["module", "triple"],
        "",
        module.triple.as_deref().map(mirtv_ir::triple::platform).unwrap_or_default(),
    );
    lowering.add(["module", "asm"], "", module.assembly.to_string());
    let layout = &module.data_layout;
    let pointers: Vec<_> = (0..7).map(|space| layout.pointer_size(space)).collect();
    let alignments = program.is_translation.then(|| layout.wide_alignments());
    let stated = (layout.big_endian, layout.stack_space, pointers, alignments);
    lowering.add(["module", "datalayout"], "", format!("{stated:?}"));
    lowering.0
}
