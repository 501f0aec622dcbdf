//! Variable arguments, frame and return addresses, and probed stack allocation.

use mirtv_generic::lanes::{require, scalar};
use mirtv_ir::{Instruction, Operand, Reg, StackId, StackObject, Symbol};
use mirtv_machine::{
    Check, Lane, Program, Result, Step, Strength, Table, Value, is_def, register_operands, unsupported,
};
use mirtv_term::Term;

use crate::form::Rows;
use crate::registers::{FP, LR, NZCV, SP};

const FRAME: Check = Check::Untestable("the address is the frame's choice");

const SIGNED: &str = "the system decides which bits of an address are its signature";

/// How many frames an intrinsic may walk up.
const DEEPEST_FRAME: i64 = 64;

/// The longest chain of additions that can lead to a save area's last slot.
const LONGEST_CHAIN: usize = 16;

pub(super) fn add_opcodes(table: &mut Table) {
    table.add("G_VASTART", FRAME, start_arguments);
    table.add("G_VAARG", FRAME, next_argument);
    table.add("llvm.frameaddress", FRAME, |cx| {
        let frame = frame_record(cx)?;
        cx.define_value(0, frame)
    });
    table.add("llvm.returnaddress", FRAME, return_address);
    table.unrun_row("XPACI", "x = x^0", SIGNED, |cx| {
        let address = unsigned(cx.bits(1)?);
        cx.define(0, address)
    });
    table.unrun_row("XPACLRI", "", SIGNED, |cx| {
        let address = unsigned(cx.read_unit(LR));
        cx.define_unit(LR, address)
    });
    table.add("PROBED_STACKALLOC_DYN", FRAME, |cx| {
        let (top, flags) = (cx.read(0, 64)?, cx.choose(4));
        cx.define_unit(NZCV, flags)?;
        cx.define_unit(SP, top)
    });
}

/// A code address without its authentication code.
fn unsigned(address: Term<'_>) -> Term<'_> {
    address.terms().apply("without its signature", 64, &[address])
}

/// The record as many frames up as the intrinsic's operand says. Each holds the next, and then a return address.
fn frame_record<'a>(cx: &mut Step<'_, 'a>) -> Result<Term<'a>> {
    let (depth, record) = (cx.imm(2)?, cx.read_unit(FP));
    if cx.objects.lays_out_frame() {
        return unsupported("a prologue that must set a frame pointer that the code names");
    } else if !(0..=DEEPEST_FRAME).contains(&depth) {
        return unsupported("the address of a distant frame");
    }
    (0..depth).try_fold(record, |record, _| read_record(cx, record))
}

/// A word of a frame record, which is aligned.
fn read_record<'a>(cx: &mut Step<'_, 'a>, address: Term<'a>) -> Result<Term<'a>> {
    cx.undefined_if(address.trunc(3).nonzero(), "a walk through something that is no frame record")?;
    cx.load(address, 8)
}

/// The function's own return address is only to hand if nothing overwrites the link register.
fn return_address(cx: &mut Step) -> Result<()> {
    let mut results = cx.program.function.instructions().flat_map(register_operands).filter(|operand| is_def(operand));
    let address = if cx.imm(2)? != 0 {
        let record = frame_record(cx)?;
        read_record(cx, record.plus(8))?
    } else if results.any(|result| matches!(&result.reg, Reg::Physical(name) if name == "lr" || name == "w30")) {
        return cx.opaque();
    } else {
        cx.read_unit(LR)
    };
    cx.define_value(0, unsigned(address))
}

pub(super) fn pointer<'a>(cx: &mut Step<'_, 'a>, index: usize) -> Result<Lane<'a>> {
    require(cx, cx.width(index)? == 64)?;
    scalar(cx, index)
}

fn address_of<'a>(cx: &Step<'_, 'a>, object: usize) -> Result<Term<'a>> {
    cx.objects.address(cx.program, &Symbol::Stack(StackId(object as u32)), 64)
}

/// MIR does not print where the variable arguments are, so that is read from the frame. Those on the stack begin at
/// the last fixed object. Windows saves the others just below them, and its list and Darwin's are one pointer. The
/// standard list also has the end of each save area, and the negated size of each.
fn start_arguments(cx: &mut Step) -> Result<()> {
    let fixed = || cx.program.function.stack.iter().enumerate().filter(|(_, object)| object.fixed);
    let below = fixed().find(|(_, object)| object.offset < 0 && object.offset.unsigned_abs() == object.size);
    let first = below.or(fixed().max_by_key(|(_, object)| object.offset));
    let is_windows = cx.program.triple.contains("-win") || cx.program.calling_convention() == "win64cc";
    let size = if crate::abi::is_apple(cx.program) || is_windows { 8 } else { 32 };
    let Some((first, _)) = first else {
        return unsupported("G_VASTART in a frame that does not show its arguments");
    };
    let list = pointer(cx, 0)?;
    cx.touch(list, list.bits.like(size), true)?;
    cx.write_bytes(list.bits, address_of(cx, first)?)?;
    for (last_register, top_field, size_field) in [("x7", 8, 24), ("q7", 16, 28)].into_iter().filter(|_| size == 32) {
        let (top, size) = match save_area(cx.program, last_register) {
            Some((index, area)) => (address_of(cx, index)?.plus(area.size), area.size),
            None => {
                cx.approximate("no save area for variable arguments was found");
                (cx.choose(64), 0)
            }
        };
        cx.write_bytes(list.bits.plus(top_field), top)?;
        cx.write_bytes(list.bits.plus(size_field), -cx.terms.int(32, size))?;
    }
    Ok(())
}

/// The instruction that defines the virtual register in operand `index` of `user`.
fn definition<'a>(program: &Program<'a>, user: &Instruction, index: usize) -> Option<&'a Instruction> {
    let Operand::Reg(operand) = user.operands.get(index)? else { return None };
    let Reg::Virtual(register) = operand.reg else { return None };
    let (block, place) = program.definitions[register.0 as usize]?;
    Some(&program.function.block(block).instructions[place])
}

/// The nameless stack object in which the entry block saves the last argument register of a bank.
fn save_area<'a>(program: &Program<'a>, last_register: &str) -> Option<(usize, &'a StackObject)> {
    let is_last = |copy: &Instruction| match copy.operands.get(1) {
        Some(Operand::Reg(source)) => matches!(&source.reg, Reg::Physical(name) if name == last_register),
        _ => false,
    };
    let stores = program.function.blocks[0].instructions.iter().filter(|store| store.opcode == "G_STORE");
    let names_no_value = |store: &&Instruction| store.memory.iter().all(|access| program.alloca(access).is_none());
    stores.filter(names_no_value).filter(|store| definition(program, store, 0).is_some_and(is_last)).find_map(|store| {
        let chain = std::iter::successors(Some(store), |user| definition(program, user, 1));
        let Operand::Symbol(origin) = chain.take(LONGEST_CHAIN).last()?.operands.get(1)? else { return None };
        let Symbol::Stack(StackId(index)) = origin.symbol else { return None };
        let area = &program.function.stack[index as usize];
        area.name.is_none().then_some((index as usize, area))
    })
}

/// For a list that is one pointer. Each argument takes a multiple of eight bytes.
fn next_argument(cx: &mut Step) -> Result<()> {
    let (list, width) = (pointer(cx, 1)?, cx.width(0)?);
    let zeros = cx.imm_in(2, 1..=1 << 32)?.ilog2();
    let cursor = cx.load_value(list, 8, Strength::empty())?.as_lane();
    cx.undefined_if((list.bits | cursor.bits).trunc(3).nonzero(), "a misaligned list of arguments")?;
    let place = cursor.map(|at| if zeros > 3 { at.plus((1u64 << zeros) - 1) & at.like(-1).shl_by(zeros) } else { at });
    let argument = cx.load_value(place, width.div_ceil(8), Strength::empty())?;
    let next: Value = place.map(|at| at.plus(8 * width.div_ceil(64))).into();
    cx.store_value(list, next, Strength::empty())?;
    cx.define_value(0, argument.extract(0, width))
}
