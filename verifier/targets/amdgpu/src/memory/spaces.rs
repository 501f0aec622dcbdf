//! Address spaces, casts between them, and the addresses of symbols.

use mirtv_generic::lanes::{first_input, map_lanes, require};
use mirtv_ir::{MemOperand, Reg, Scalar, Symbol, SymbolOperand};
use mirtv_machine::{Lane, Pointer, Program, Result, Space, Step, Table, Value, malformed, unsupported};
use mirtv_term::Term;

use super::inputs;
use crate::NO_EMULATOR;
use crate::chip::Chip;

pub const FLAT: u32 = 0;
pub const GLOBAL: u32 = 1;
pub const REGION: u32 = 2;
pub const LOCAL: u32 = 3;
pub const PRIVATE: u32 = 5;
pub const CONSTANT_32: u32 = 6;
/// Pointers that hold a buffer's descriptor.
pub const BUFFERS: std::ops::RangeInclusive<u32> = 7..=9;

/// The spaces that flat pointers reach, each with the word that LLVM names it by.
const SEGMENTS: [(u32, &str); 2] = [(LOCAL, "shared"), (PRIVATE, "private")];

pub(super) fn add_opcodes(table: &mut Table) {
    table.add("G_ADDRSPACE_CAST", NO_EMULATOR, |cx| cast(cx, false));
    table.add("llvm.amdgcn.addrspacecast.nonnull", NO_EMULATOR, |cx| cast(cx, true));
    for (space, name) in SEGMENTS {
        table.add(format!("llvm.amdgcn.is.{name}"), NO_EMULATOR, move |cx| {
            let (pointer, high) = (cx.read(2, 64)?, findable_aperture(cx, space)?);
            cx.define(0, pointer.lane(1, 32).equals(high))
        });
    }
    for opcode in ["COPY", "S_MOV_B64"] {
        table.wrap(opcode, |cx, plain| match aperture_register(cx) {
            Some(space) if cx.width(0)? == 64 => {
                let base = cx.terms.zero(32).concat(aperture(cx, space));
                cx.define(0, base)
            }
            _ => plain(cx),
        });
    }
    table.wrap("G_GLOBAL_VALUE", |cx, plain| match fixed_address(cx.program, cx.symbol(1)?) {
        Some(address) => cx.define_value(0, cx.terms.int(cx.width(0)?, address)),
        None => plain(cx),
    });
    table.wrap("G_LOAD", |cx, plain| match loaded_aperture(cx, |cx| cx.value(1))? {
        Some(high) => cx.define_value(0, high),
        None => plain(cx),
    });
    for opcode in ["SI_PC_ADD_REL_OFFSET", "SI_PC_ADD_REL_OFFSET64"] {
        table.add(opcode, NO_EMULATOR, relative_address);
    }
}

pub fn has_aperture(space: u32) -> bool {
    matches!(space, REGION | LOCAL | PRIVATE)
}

/// Where a variable lies, if `amdgpu-lower-module-lds` has given it its place in LDS.
pub fn fixed_address(program: &Program, operand: &SymbolOperand) -> Option<i64> {
    let Symbol::Global(name) = &operand.symbol else { return None };
    let variable = program.module.globals.get(name).filter(|variable| variable.address_space == LOCAL)?;
    Some(i64::from(variable.address?) + operand.offset)
}

fn aperture<'a>(cx: &mut Step<'_, 'a>, space: u32) -> Term<'a> {
    let high = cx.objects.aperture(space);
    cx.declare_uniform(high);
    high
}

fn has_short_pointers(space: u32) -> bool {
    has_aperture(space) || space == CONSTANT_32
}

/// The high half of the addresses that a space of 32-bit pointers has.
fn high_half<'a>(cx: &mut Step<'_, 'a>, space: u32) -> Term<'a> {
    match space {
        CONSTANT_32 => cx.terms.int(32, inputs::number(cx, "highBitsOf32BitAddress").unwrap_or(0)),
        _ => aperture(cx, space),
    }
}

/// What `pointer`, which has the size that `space` gives it, points at.
pub(super) fn within<'a>(cx: &mut Step<'_, 'a>, space: u32, pointer: Lane<'a>) -> Pointer<'a> {
    let is_narrow = has_short_pointers(space);
    let address = if is_narrow { pointer.map(|low| low.concat(high_half(cx, space))) } else { pointer };
    let reaches_apertures = space == FLAT || has_aperture(space);
    Pointer { address, space: Space { is_narrow, reaches_apertures, is_shared: !matches!(space, FLAT | PRIVATE) } }
}

/// As [`within`], for an address that was worked out from operands read as plain bits.
pub(crate) fn at<'a>(cx: &mut Step<'_, 'a>, space: u32, address: Term<'a>) -> Pointer<'a> {
    within(cx, space, cx.pointer(address))
}

/// The space of a 64-bit pointer, which the memory operand may know better than the opcode or the type does.
pub(super) fn flat_or_global(cx: &Step) -> u32 {
    let is_global = |operand: &MemOperand| operand.address_space != FLAT && !has_aperture(operand.address_space);
    if !cx.instruction.memory.is_empty() && cx.instruction.memory.iter().all(is_global) { GLOBAL } else { FLAT }
}

/// See [`mirtv_machine::Target::locate`].
pub fn locate<'a>(cx: &mut Step<'_, 'a>, pointer: Lane<'a>, space: Option<u32>) -> Result<Pointer<'a>> {
    let stated = if let [only] = &cx.instruction.memory[..] { Some(only.address_space) } else { None };
    let Some(space) = space.or(stated) else { return unsupported("an access to an unknown address space") };
    if BUFFERS.contains(&space) || pointer.bits.width() != if has_short_pointers(space) { 32 } else { 64 } {
        return unsupported(format!("a plain access to address space {space}"));
    }
    let space = if space == FLAT { flat_or_global(cx) } else { space };
    Ok(within(cx, space, pointer))
}

fn space_of(cx: &Step, index: usize) -> Result<u32> {
    match cx.ty(index)?.element() {
        Scalar::Pointer { space, .. } => Ok(space),
        _ => malformed(format!("operand {index} of {} is not a pointer", cx.instruction.opcode)),
    }
}

/// Null is 0 in the flat space and -1 in an aperture. With `is_non_null` it gives poison.
fn cast(cx: &mut Step, is_non_null: bool) -> Result<()> {
    let input = first_input(cx);
    let (to, from) = (space_of(cx, 0)?, space_of(cx, input)?);
    let widths = (cx.ty(input)?.element().bits(), cx.ty(0)?.element().bits());
    let unless_null = |is_null, null, other| match is_non_null {
        true => Lane { bits: other, poison: is_null },
        false => Term::select(is_null, null, other).into(),
    };
    match (from, to, widths) {
        (LOCAL | PRIVATE, FLAT, (32, 64)) => {
            let high = findable_aperture(cx, from)?;
            map_lanes(cx, |cx, [low]| unless_null(low.equals(low.like(-1)), cx.terms.zero(64), low.concat(high)))
        }
        (FLAT, LOCAL | PRIVATE, (64, 32)) => {
            map_lanes(cx, |cx, [flat]| unless_null(flat.equals_zero(), cx.terms.ones(32), flat.trunc(32)))
        }
        (CONSTANT_32, _, (32, 64)) => map_lanes(cx, |cx, [low]| low.concat(high_half(cx, CONSTANT_32))),
        (_, CONSTANT_32, (64, 32)) => map_lanes(cx, |_, [whole]| whole.trunc(32)),
        (_, _, (64, 64)) => map_lanes(cx, |_, [whole]| whole),
        _ => unsupported(format!("a cast from address space {from} to {to}")),
    }
}

/// The space whose base the instruction copies.
fn aperture_register(cx: &Step) -> Option<u32> {
    let Reg::Physical(name) = &cx.reg(1).ok()?.reg else { return None };
    let word = name.strip_prefix("src_")?.strip_suffix("_base")?;
    SEGMENTS.iter().find(|segment| segment.1 == word).map(|segment| segment.0)
}

/// Where the runtime leaves an aperture for chips that have no register for it: in the queue, or from version 5 of
/// the code object in the implicit arguments.
fn aperture_fields<'a>(cx: &mut Step<'_, 'a>, space: u32) -> Result<Vec<Term<'a>>> {
    let (in_queue, in_arguments) = if space == LOCAL { (64, 196) } else { (68, 192) };
    let (queue, arguments) = (inputs::preloaded(cx, "queuePtr", 64)?, inputs::implicit_arguments(cx)?);
    let after_kernel_arguments = inputs::after_kernel_arguments(cx)?;
    let fields = [(queue, in_queue), (arguments, in_arguments), (after_kernel_arguments, in_arguments)];
    Ok(fields.into_iter().filter_map(|(base, offset)| Some(base?.plus(offset))).collect())
}

fn findable_aperture<'a>(cx: &mut Step<'_, 'a>, space: u32) -> Result<Term<'a>> {
    if Chip::of(cx.program).generation < 9 {
        let fields = aperture_fields(cx, space)?;
        if fields.is_empty() {
            return unsupported("an aperture in a function that is not told where it is");
        }
        for field in fields {
            let start = field.base_and_offset().0;
            cx.given(!field.ult(start), "a queue or arguments that wrap the address space")?;
        }
    }
    Ok(aperture(cx, space))
}

/// The aperture that a load reads from where the runtime leaves it. `address` is only asked for if that may be so.
pub(super) fn loaded_aperture<'a>(
    cx: &mut Step<'_, 'a>,
    address: impl FnOnce(&mut Step<'_, 'a>) -> Result<Value<'a>>,
) -> Result<Option<Term<'a>>> {
    let is_word = |operand: &MemOperand| operand.address_space == 4 && operand.ty.is_some_and(|ty| ty.bits() == 32);
    if !cx.memory_operand(false).is_some_and(is_word)
        || Chip::of(cx.program).generation >= 9
        || cx.width(0)? != 32
        || !cx.objects.spelling.names_apertures
    {
        return Ok(None);
    }
    let address = address(cx)?;
    for (space, _) in SEGMENTS {
        if aperture_fields(cx, space)?.contains(&address.bits) {
            cx.undefined_if(address.poison.nonzero(), "an access through a poison address")?;
            return Ok(Some(aperture(cx, space)));
        }
    }
    Ok(None)
}

/// The address of a symbol, or of its entry in the global offset table, from the two halves of a relocation.
fn relative_address(cx: &mut Step) -> Result<()> {
    let Ok(low) = cx.symbol(1) else { return unsupported("a relocation against what is no symbol") };
    let flags = |index| cx.target_flags(index).ok().map(|flags| flags.join(" "));
    let is_alike = cx.symbol(2).is_ok_and(|high| (&high.symbol, high.offset) == (&low.symbol, low.offset));
    let through_table = match (flags(1).unwrap_or_default().as_str(), flags(2).as_deref()) {
        ("amdgpu-rel32-lo", Some("amdgpu-rel32-hi")) if is_alike => false,
        ("amdgpu-gotprel32-lo", Some("amdgpu-gotprel32-hi")) if is_alike => true,
        ("amdgpu-rel64", None) => false,
        ("amdgpu-gotprel64", None) => true,
        ("", None) if cx.imm(2)? == 0 => false,
        _ => return unsupported(format!("these relocations in {}", cx.instruction.opcode)),
    };
    require(cx, cx.width(0)? == 64)?;
    let address = match &low.symbol {
        _ if !through_table => cx.symbol_address(1, 64)?,
        Symbol::Global(name) | Symbol::External(name) if low.offset == 0 => cx.objects.got_entry(name, 64),
        _ => return unsupported("an offset from an entry of the global offset table"),
    };
    if cx.instruction.opcode == "SI_PC_ADD_REL_OFFSET" {
        let carry = cx.choose(1);
        cx.define_unit(super::super::registers::SCC, carry)?;
    }
    cx.define(0, address)
}
