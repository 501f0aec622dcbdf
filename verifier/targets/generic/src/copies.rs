//! Copies, sub-registers, and the markers that do nothing.

use mirtv_ir::{Instruction, Operand, Reg, RegFlags, RegOperand};
use mirtv_machine::frame::stack_operands;
use mirtv_machine::{
    Breach, Check, Contents, Event, EventKind, Origin, Result, Slot, Step, Strength, Table, Value, is_def, malformed,
    register_operands, unsupported,
};

const NO_CODE: Check = Check::Untestable("it is no instruction of any machine");

pub(super) fn add_opcodes(table: &mut Table) {
    table.add("COPY", NO_CODE, copy);
    table.add("IMPLICIT_DEF", NO_CODE, |cx| cx.define_undef(0));
    table.add("INIT_UNDEF", NO_CODE, |cx| {
        let any = cx.choose(cx.width(0)?);
        cx.define_value(0, any)
    });
    table.add("G_IMPLICIT_DEF", NO_CODE, |cx| cx.define_undef(0));
    table.add("SUBREG_TO_REG", NO_CODE, subreg_to_reg);
    table.add("INSERT_SUBREG", NO_CODE, |cx| {
        let mut whole = cx.value(1)?;
        if cx.origin(1)? != Origin::Undef {
            whole = cx.left_around(whole, cx.reg(0)?, sub_register_name(cx, 3)?, Origin::Computed);
        } else if is_cleared_part(cx, 2, sub_register_name(cx, 3)?)? {
            whole = cx.around_part(cx.reg(0)?, sub_register_name(cx, 3)?, Origin::ClearsRest)?.into();
        }
        let whole = place(cx, whole, 2)?;
        cx.define_value(0, whole)
    });
    table.add("EXTRACT_SUBREG", NO_CODE, |cx| {
        let (low, width) = sub_register(cx, 1, 2)?;
        let part = cx.value(1)?.extract(low, width);
        cx.define_value(0, part)
    });
    table.add("REG_SEQUENCE", NO_CODE, |cx| {
        let mut whole = cx.choose(cx.width(0)?).into();
        for index in (1..cx.explicit_operands()).step_by(2) {
            whole = place(cx, whole, index)?;
        }
        cx.define_value(0, whole)
    });
    table.add("PATCHABLE_RET", NO_CODE, |cx| {
        let mut results = Event::new(EventKind::Volatile, "a use of values");
        for index in cx.instruction.defs..cx.explicit_operands() {
            results.args.extend(
                cx.reg(index).is_ok().then(|| cx.value(index)).transpose()?.map(|value| ("the returned value", value)),
            );
        }
        cx.event(results)?;
        cx.ret(None)
    });
    for name in ["LIFETIME_START", "LIFETIME_END"] {
        table.add(name, NO_CODE, forget_contents);
    }
    table.add("KILL", NO_CODE, kill);
    let markers = "BUNDLE CFI_INSTRUCTION EH_LABEL GC_LABEL ANNOTATION_LABEL JUMP_TABLE_DEBUG_INFO PSEUDO_PROBE \
        FAKE_USE PATCHABLE_FUNCTION_ENTER G_INVOKE_REGION_START";
    for name in markers.split_whitespace() {
        table.add(name, NO_CODE, nothing);
    }
    table.add("MEMBARRIER", NO_CODE, |cx| cx.fence(Strength::empty()));
    table.add("ADJCALLSTACKDOWN", NO_CODE, |cx| adjust_call_frame(cx, true));
    table.add("ADJCALLSTACKUP", NO_CODE, |cx| adjust_call_frame(cx, false));
}

/// The meaning of a hint or a marker, whatever its operands are.
pub fn nothing(cx: &mut Step) -> Result<()> {
    cx.ignore_operands_from(0);
    let is_result = |operand: &RegOperand| is_def(operand) && !operand.flags.contains(RegFlags::IMPLICIT);
    if register_operands(cx.instruction).any(is_result) { unsupported("a result of a marker") } else { Ok(()) }
}

/// It becomes no code, yet passes believe its definitions. So a register that it defines and does not read is lost.
fn kill(cx: &mut Step) -> Result<()> {
    let (program, instruction) = (cx.program, cx.instruction);
    let is_read = |result: &RegOperand| match &result.reg {
        Reg::Physical(name) => program.model.register(name).is_none_or(|result| {
            program.physical(instruction).any(|(source, _, register)| {
                !is_def(source) && register.overlaps(result) && !program.disowns(instruction, source, register)
            })
        }),
        Reg::Virtual(_) => register_operands(instruction)
            .any(|source| !source.flags.intersects(RegFlags::DEF | RegFlags::UNDEF) && source.reg == result.reg),
        Reg::None => true,
    };
    for (index, operand) in instruction.operands.iter().enumerate() {
        let Operand::Reg(result) = operand else { continue };
        if is_def(result) && !result.flags.contains(RegFlags::DEAD) && !is_read(result) {
            cx.define_undef(index)?;
        }
    }
    let results = program.physical(instruction).filter(|it| is_def(it.0) && !it.0.flags.contains(RegFlags::DEAD));
    for (.., result) in results.filter(|it| program.wave.is_none() && is_read(it.0)) {
        for piece in cx.unread_pieces(result) {
            let held = cx.register_value(&piece).bits;
            let any = cx.choose_about(held, held.width());
            cx.set_register(&piece, any.into(), Origin::Computed);
        }
    }
    cx.ignore_operands_from(0);
    Ok(())
}

fn adjust_call_frame(cx: &mut Step, makes: bool) -> Result<()> {
    let [room, popped] = [0, 1].map(|index| cx.imm(index).unwrap_or(0).max(0) as u64);
    cx.ignore_operands_from(2);
    cx.adjust_call_frame(makes, room, popped)
}

fn sub_register_name<'a>(cx: &Step<'_, 'a>, index: usize) -> Result<&'a str> {
    match cx.operand(index)? {
        Operand::SubRegIndex(name) => Ok(name),
        _ => unsupported("a sub-register given by number"),
    }
}

/// Where the sub-register named by operand `name` lies in the register of operand `of`.
fn sub_register(cx: &Step, of: usize, name: usize) -> Result<(u32, u32)> {
    cx.sub_register(cx.reg(of)?, sub_register_name(cx, name)?)
}

/// Whether GlobalISel's types still give the operand its size, which a class of another size may yet replace.
fn has_type(cx: &Step, index: usize) -> Result<bool> {
    Ok(matches!(cx.reg(index)?.reg, Reg::Virtual(register) if cx.program.function.vreg(register).ty.is_some()))
}

/// Truncates, or adds unspecified bits.
fn resize<'a>(cx: &mut Step<'_, 'a>, value: Value<'a>, width: u32) -> Value<'a> {
    match width.checked_sub(value.width()) {
        Some(more @ 1..) => Value::concat(&[value, cx.choose(more).into()]),
        _ => value.extract(0, width),
    }
}

/// Between the general registers and the others a move takes up to a word, and not the stack pointer. Within either,
/// the two must have as many members. Registers that have a type are yet to get their classes.
fn can_be_moved(cx: &Step, width: u32) -> Result<bool> {
    let (program, isa) = (cx.program, &cx.program.model.isa);
    let name = |operand: &'_ mirtv_ir::RegOperand| match &operand.reg {
        Reg::Virtual(register) => program.function.vreg(*register).class.clone(),
        Reg::Physical(name) => Some(name.clone()),
        Reg::None => None,
    };
    let (operands, is_typed) = ([cx.reg(0)?, cx.reg(1)?], has_type(cx, 0)? || has_type(cx, 1)?);
    let ([Some(to), Some(from)], false) = (operands.map(name), is_typed) else { return Ok(true) };
    Ok(match isa.holds_floats(&to) == isa.holds_floats(&from) {
        true => operands.iter().any(|it| it.sub.is_some()) || isa.members(&to) == isa.members(&from),
        false => width <= isa.pointer_bits() && ![to, from].iter().any(|name| name == "sp" || name == "wsp"),
    })
}

/// A copy of undef is undef, since passes remove copies freely. Whether the rest of a register is clear is lost.
fn copy(cx: &mut Step) -> Result<()> {
    let (origin, width) = (cx.origin(1)?, cx.width(0)?);
    let is_dead = matches!(cx.reg(0)?.reg, Reg::Virtual(result) if !cx.program.used[result.0 as usize]);
    if width != cx.width(1)? && !is_dead && !has_type(cx, 0)? && !has_type(cx, 1)? {
        let mut units = cx.program.physical(cx.instruction).flat_map(|(.., register)| register.units());
        if cx.program.wave.is_none() && units.any(|unit| cx.program.model.units[unit].is_flags()) {
            return mirtv_machine::unsupported("a copy between the flags and a register");
        }
        return cx.unencodable("a copy is between registers of different sizes");
    } else if !can_be_moved(cx, width)? {
        cx.program.note(Breach::doubt(cx.instruction, "no instruction makes a copy between these registers"));
    }
    if origin == Origin::Undef {
        return cx.define_undef(0);
    }
    let value = cx.value(1)?;
    let value = resize(cx, value, width);
    let part = cx.reg(0)?.sub.as_ref().filter(|_| cx.reg(0).is_ok_and(|it| it.flags.contains(RegFlags::UNDEF)));
    let keeps_origin = origin == Origin::Input || part.map_or(Ok(false), |part| is_cleared_part(cx, 1, part))?;
    cx.define_slot(0, Slot { value, origin: if keeps_origin { origin } else { Origin::Computed } })
}

/// Whether an operand's instruction clears what lies around the sub-register `name` when it is put there, and the code
/// counts on that. The passes that follow must then keep those bits clear. GlobalISel's code is taken at its word, which
/// leaves them undefined.
fn is_cleared_part(cx: &mut Step, index: usize, name: &str) -> Result<bool> {
    let (program, source, result) = (cx.program, cx.reg(index)?, &cx.reg(0)?.reg);
    let (Reg::Virtual(register), None, false) = (&source.reg, &source.sub, program.function.selected) else {
        return Ok(false);
    };
    let is_user = |user: &&Instruction| register_operands(user).any(|it| !is_def(it) && it.reg == *result);
    let mut users = program.function.block(cx.block).instructions.iter().filter(is_user);
    let is_counted_on =
        program.definition(*register).is_some_and(|maker| program.model.isa.counts_on_zeros(maker, name, &mut users));
    Ok(is_counted_on && cx.origin(index)? == Origin::ClearsRest)
}

/// `whole` with the register in operand `index` at the sub-register that the next operand names.
fn place<'a>(cx: &mut Step<'_, 'a>, whole: Value<'a>, index: usize) -> Result<Value<'a>> {
    let ((low, width), part) = (sub_register(cx, 0, index + 1)?, cx.value(index)?);
    if whole.width() != cx.width(0)? {
        return malformed(format!("{} changes the size of its register", cx.instruction.opcode));
    } else if part.width() != width && !has_type(cx, index)? && cx.program.wave.is_none() {
        cx.program.note(Breach::doubt(cx.instruction, "a part has another size than its sub-register"));
    }
    Ok(whole.insert(low, resize(cx, part, width)))
}

/// Promises no zeros of its own: the rest is clear only if a real instruction wrote the part.
fn subreg_to_reg(cx: &mut Step) -> Result<()> {
    let index = cx.explicit_operands().saturating_sub(2);
    let (whole, part, name) = (cx.reg(0)?, cx.reg(index)?, sub_register_name(cx, index + 1)?);
    let origin = match cx.origin(index)? {
        Origin::ClearsRest if part.sub.is_none() => Origin::ClearsRest,
        _ => Origin::Computed,
    };
    let mut rest = cx.around_part(whole, name, origin)?;
    // Between physical registers it becomes nothing, or a move of the part alone or of the register that holds it.
    if let (Reg::Physical(to), Reg::Physical(from)) = (&whole.reg, &part.reg)
        && let ([to], [from]) = (&cx.program.register(to)?.parts[..], &cx.program.register(from)?.parts[..])
        && let Some(unit) = from.unit
    {
        let info = &cx.program.model.units[unit];
        if to.unit == from.unit && to.low + cx.sub_register(whole, name)?.0 == from.low {
            return Ok(());
        } else if info.partial_writes_clear && info.width == rest.width() {
            rest = rest & cx.unit_value(unit).bits;
        }
    } else if let Reg::Virtual(holder) = part.reg
        && name == "sub_32"
        && part.sub.as_deref() == Some(name)
        && cx.program.width(holder)? == rest.width()
    {
        // The same holds of the registers that these will be given.
        rest = rest & cx.virtual_value(holder)?.bits;
    }
    let value = place(cx, rest.into(), index)?;
    cx.define_slot(0, Slot { value, origin })
}

fn forget_contents(cx: &mut Step) -> Result<()> {
    let address = cx.symbol_address(0, cx.program.model.isa.pointer_bits())?;
    match stack_operands(cx.instruction).next().map(|id| cx.program.function.stack[id.0 as usize].size) {
        Some(size) => cx.write_range(address, address.like(size), Contents::Unspecified),
        None => Ok(()),
    }
}
