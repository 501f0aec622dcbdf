//! What must hold of the frame before it is laid out.

use mirtv_ir::code::Signature;
use mirtv_ir::{BlockId, Flags, Instruction, MemOperand, Operand, RegFlags, StackId, StackObject, Symbol};
use mirtv_machine::frame::{frame_number, local_offset, objects_named_by, overlap, stack_operands};
use mirtv_machine::{Breach, Program, Weight, is_def, is_marker, names_virtual_registers, outlining, virtual_register};
use rustc_hash::FxHashSet;

/// Copies in unreachable blocks may go round in a circle.
const LONGEST_CHAIN: usize = 16;

/// What llc states until it has worked out the largest call frame.
const UNKNOWN_SIZE: u64 = u32::MAX as u64;

pub fn breaches(program: &Program) -> Vec<Breach> {
    let in_header = |weight, rule| Breach { line: program.function.line, weight, rule, about: "".into() };
    let mut found = outlived_objects(program);
    // Objects are found from the stack pointer, unless the frame's size varies.
    let counted = if program.has_variable_frame() { 1 } else { usize::MAX };
    let writes = stack_pointer_writes(program).take(if program.expects_prologue() { counted } else { 0 });
    let rule = "a new write of the stack pointer before the frame is laid out";
    found.extend(writes.map(|write| Breach { line: write.line, ..in_header(Weight::Unmodelled, rule) }));
    for object in program.function.stack.iter().filter(|object| object.fixed) {
        let place = format!("{} {}", object.offset, object.size);
        let is_aligned =
            object.alignment <= program.stack_alignment() && object.offset % object.alignment.max(1) as i64 == 0;
        if !is_aligned && program.wave.is_none() {
            found.push(
                in_header(Weight::Fault, "a fixed object claims more alignment than its place gives").about(&*place),
            );
        }
        let is_private = object.spill_slot || !program.is_translation && !mirtv_machine::is_aliased(object);
        if is_private && !object.immutable && !program.has_prologue() {
            found.push(
                in_header(Weight::Doubt, "a new fixed object is said to be out of every pointer's reach")
                    .about(&*place),
            );
        }
        if object.immutable && !program.is_translation {
            found.push(in_header(Weight::Doubt, "a new fixed object is said never to change").about(place));
        }
    }
    if !program.has_prologue() && !program.frame_says("hasTailCall") && !program.function.is_llvm_ir() {
        let fixed: Vec<_> = program.function.stack.iter().filter(|object| object.fixed).collect();
        let mut pairs = fixed.iter().enumerate().flat_map(|(index, a)| fixed[..index].iter().map(move |b| [a, b]));
        let is_named = |object: &StackObject| {
            let mut accesses = program.function.instructions().flat_map(|found| &found.memory);
            let id = program.function.stack.element_offset(object).map(|index| Symbol::Stack(StackId(index as u32)));
            accesses.any(|access| access.symbol == id)
        };
        if pairs.any(|[a, b]| overlap(a, b) && !(a.immutable && b.immutable) && is_named(a) && is_named(b)) {
            found.push(in_header(Weight::Doubt, "two fixed objects overlap, which passes take to be apart"));
        }
    }
    let is_marked = |found: &&Instruction| found.flags.intersects(Flags::FRAME_SETUP | Flags::FRAME_DESTROY);
    let is_early = program.function.frame.get("isCalleeSavedInfoValid").is_some_and(|valid| valid == "false")
        && !program.is_typed
        || names_virtual_registers(program.function);
    if is_early && program.wave.is_none() && program.function.instructions().any(|found| is_marked(&found)) {
        found.push(in_header(Weight::Doubt, "an instruction is marked as part of a frame that is yet to be made"));
    }
    if program.attribute("no-realign-stack").is_some() && program.wave.is_none() {
        let rule = "a stack object needs more alignment than a frame that is not realigned gives";
        let objects = program.function.stack.iter().filter(|object| object.alignment > program.stack_alignment());
        found.extend(objects.map(|object| in_header(Weight::Doubt, rule).about(object.alignment.to_string())));
    }
    if names_own_copy(program) {
        found.push(in_header(Weight::Doubt, "an access names a `byval` argument as what no pointer reaches"));
    }
    let stated = |key| frame_number(program.function, key);
    let exceeds = |limit: u64, found: &Instruction| {
        found.opcode.starts_with("ADJCALLSTACK")
            && matches!(found.operands.first(), Some(&Operand::Imm(bytes)) if bytes as u64 > limit)
    };
    let limit = stated("maxCallFrameSize").filter(|&limit| limit != UNKNOWN_SIZE);
    if limit.is_some_and(|limit| program.function.instructions().any(|found| exceeds(limit, found))) {
        found.push(in_header(Weight::Doubt, "a call takes more stack than maxCallFrameSize"));
    }
    let needed = program.function.stack.iter().filter(|object| !object.fixed).map(|object| object.alignment).max();
    if stated("maxAlignment").zip(needed).is_some_and(|(stated, needed)| stated < needed) {
        found.push(in_header(Weight::Doubt, "a stack object needs more than maxAlignment"));
    }
    if !is_laid_out_well(&program.function.stack, stated("localFrameSize").unwrap_or(0)) {
        found.push(in_header(Weight::Fault, "the local block's objects overlap, are misaligned or do not fit"));
    }
    found
}

/// llc says that nothing aliases such an argument, and then keeps what names it apart from all values of LLVM IR.
fn names_own_copy(program: &Program) -> bool {
    let is_named = |access: &MemOperand| match access.symbol {
        Some(Symbol::Stack(id)) => {
            let object = &program.function.stack[id.0 as usize];
            let is_aliased = object.other_keys.0.iter().any(|(key, value)| key == "isAliased" && value == "true");
            object.fixed && !object.immutable && !object.spill_slot && !is_aliased
        }
        _ => false,
    };
    let has_copy = |signature: Signature| signature.parameters.iter().any(|it| it.has("byval"));
    program.function.instructions().flat_map(|found| &found.memory).any(is_named)
        && program.module.signature(&program.function.name).is_some_and(has_copy)
}

/// The objects that have a `local-offset` lie in one block of `size` bytes, above its start or below it.
fn is_laid_out_well(stack: &[StackObject], size: u64) -> bool {
    let place = |object: &StackObject| {
        let offset = i128::from(local_offset(object)?);
        Some((offset, offset + i128::from(object.size), i128::from(object.alignment))).filter(|_| object.size > 0)
    };
    let mut places: Vec<_> = stack.iter().filter_map(place).collect();
    places.sort_unstable();
    let fits = |low: i128, high: i128| places.iter().all(|&(start, end, _)| low <= start && end <= high);
    places.iter().all(|(start, _, alignment)| start % alignment == 0)
        && places.windows(2).all(|pair| pair[0].1 <= pair[1].0)
        && (size == 0 || fits(0, size.into()) || fits(-i128::from(size), 0))
}

pub(super) fn stack_pointer_writes<'a>(program: &Program<'a>) -> impl Iterator<Item = &'a Instruction> {
    let pointer = program.model.isa.stack_pointer();
    // The outliner's pushes have no stack object between them.
    program.function.instructions().filter(|found| found.opcode != outlining::STACK).filter(move |instruction| {
        let mut results =
            program.physical(instruction).filter(|it| is_def(it.0) && !it.0.flags.contains(RegFlags::IMPLICIT));
        results.any(|result| result.2.units().any(|unit| unit == pointer))
            || program.hidden_write(instruction) == Some(pointer)
    })
}

/// The objects that an instruction names, and for an access those whose addresses its operands are visibly made from.
fn objects_used_by(program: &Program, instruction: &Instruction) -> Vec<StackId> {
    let source = |user: &Instruction| program.definition(virtual_register(user.operands.get(user.defs)?)?);
    let is_offset = |it: &&Instruction| {
        ["COPY", "G_PTR_ADD", "G_FRAME_INDEX", "ADD", "t2ADD", "tADD"].iter().any(|stem| it.opcode.starts_with(stem))
    };
    let operands = instruction.operands.iter().skip(instruction.defs).filter(|_| is_access(instruction));
    let makers = operands.filter_map(|operand| program.definition(virtual_register(operand)?));
    let chains = makers.flat_map(|maker| {
        std::iter::successors(Some(maker), |link| source(link)).take_while(is_offset).take(LONGEST_CHAIN)
    });
    objects_named_by(instruction).chain(chains.flat_map(stack_operands)).collect()
}

fn is_access(instruction: &Instruction) -> bool {
    let stem = instruction.opcode.trim_start_matches(['t', '2', 'V']);
    !instruction.memory.is_empty() || ["LD", "ST"].iter().any(|start| stem.starts_with(start))
}

/// Each access that uses an object where its lifetime may not have begun, or may have ended. Its place may then be
/// another object's.
fn outlived_objects(program: &Program) -> Vec<Breach> {
    let starts = program.function.instructions().filter(|found| found.opcode == "LIFETIME_START");
    let objects: FxHashSet<_> = starts.flat_map(objects_named_by).collect();
    let code = program.function.instructions().filter(|found| !objects.is_empty() && !is_marker(found));
    let used: FxHashSet<_> =
        code.flat_map(|it| objects_used_by(program, it).into_iter().map(|id| (it.line, id))).collect();
    let mut lines = FxHashSet::default();
    for object in objects {
        let (mut work, mut seen) = (vec![(BlockId(0), false)], FxHashSet::default());
        while let Some((block, mut lives)) = work.pop() {
            let instructions = program.function.block(block).instructions.iter().filter(|found| !is_marker(found));
            for instruction in instructions.filter(|found| used.contains(&(found.line, object))) {
                match instruction.opcode.as_str() {
                    "LIFETIME_START" => lives = true,
                    "LIFETIME_END" => lives = false,
                    _ => lines.extend((!lives && is_access(instruction)).then_some((instruction.line, object))),
                }
            }
            work.extend(program.cfg.successors(block).iter().map(|&next| (next, lives)).filter(|&it| seen.insert(it)));
        }
    }
    let rule = "an access that has moved out of a stack object's lifetime";
    let about = |object: StackId| object.0.to_string().into();
    lines
        .into_iter()
        .map(|(line, object)| Breach { line, weight: Weight::Unmodelled, rule, about: about(object) })
        .collect()
}
