//! Symbols, the parts of their addresses that target flags ask for, and the instructions that put those together.

use mirtv_arm_family::thread_local::is_thread_local;
use mirtv_ir::Symbol;
use mirtv_machine::{Check, Result, Step, Table, malformed, unsupported};
use mirtv_term::Term;

use crate::abi::is_apple;
use crate::form::Rows;

pub(super) const LINKED: &str = "the linker supplies its operand";

/// The flags that pick a part of an address. A symbol has one at most.
const PARTS: [&str; 7] = ["page", "pageoff", "hi12", "g0", "g1", "g2", "g3"];

/// The flags by which Windows asks for a table entry that holds the address. Elsewhere `got` does.
const STUBS: [&str; 2] = ["dllimport", "coffstub"];

pub(super) fn add_opcodes(table: &mut Table) {
    table.unrun_row("ADRP", "x = symbol", LINKED, |cx| {
        let page = page(cx, 1)?;
        cx.define(0, page)
    });
    table.unrun_row("ADR", "x = symbol", LINKED, |cx| {
        let address = whole(cx, 1)?;
        cx.define(0, address)
    });
    for kind in ["", "JT", "CP", "BA", "TLS", "EXT"] {
        table.unrun_row(format!("MOVaddr{kind}"), "x = symbol symbol", LINKED, |cx| {
            let address = page(cx, 1)? + addend(cx, 2, 0)?;
            cx.define(0, address)
        });
    }
    table.unrun_row("ADDlowTLS", "xsp = xsp symbol", LINKED, add_low);
    table.add("G_ADD_LOW", Check::Untestable(LINKED), add_low);
    table.unrun_row("LOADgot", "x = symbol", LINKED, load_table_entry);
    table.unrun_row("LOAD_STACK_GUARD", "x =", LINKED, load_stack_guard);
    for bits in [8, 16, 32] {
        table.unrun_row(format!("JumpTableDest{bits}"), "x xsp = x x symbol", LINKED, jump_table_destination);
    }
}

pub(super) fn thread_pointer<'a>(cx: &Step<'_, 'a>) -> Term<'a> {
    cx.objects.thread_pointer(64)
}

/// A register, or the stack object that stands for one until the frame is laid out.
pub(super) fn base<'a>(cx: &mut Step<'_, 'a>, index: usize) -> Result<Term<'a>> {
    if cx.symbol(index).is_ok() { cx.symbol_address(index, 64) } else { cx.bits(index) }
}

/// A symbol operand, with what its target flags say.
struct Reference<'a> {
    index: usize,
    part: Option<&'a str>,
    indirect: bool,
    thread_local: bool,
}

impl<'a> Reference<'a> {
    fn new(cx: &Step<'_, 'a>, index: usize) -> Result<Self> {
        let mut reference = Reference { index, part: None, indirect: false, thread_local: false };
        let (flags, is_windows) = (cx.target_flags(index)?, cx.program.triple.contains("windows"));
        let has_stub = flags.iter().any(|flag| STUBS.iter().any(|stub| flag.ends_with(stub)));
        let is_global = matches!(cx.symbol(index)?.symbol, Symbol::Global(_));
        for flag in flags {
            match flag.strip_prefix("aarch64-").unwrap_or(flag) {
                // Whether the linker checks for overflow makes no difference to a program that links.
                "nc" => {}
                "tls" => reference.thread_local = true,
                word if PARTS.contains(&word) => reference.part = Some(word),
                "got" if !is_windows => reference.indirect = true,
                "got" if has_stub => {}
                word if is_windows && is_global && STUBS.contains(&word) => reference.indirect = true,
                _ => return unsupported(format!("target flag {flag}")),
            }
        }
        if reference.thread_local && reference.indirect && !is_apple(cx.program) {
            return unsupported("a thread-local symbol in the table of globals");
        }
        // A generic opcode may name the variable itself, but no relocation gives its address.
        if is_thread_local(cx, &cx.symbol(index)?.symbol).is_some_and(|is| is != reference.thread_local) {
            return unsupported("a reference that disagrees with its symbol on being thread-local");
        }
        Ok(reference)
    }

    fn expecting(cx: &Step<'_, 'a>, index: usize, part: Option<&str>) -> Result<Self> {
        let reference = Reference::new(cx, index)?;
        if reference.part == part { Ok(reference) } else { wrong_part(cx) }
    }

    /// The address of the symbol or of its table entry. A thread-local symbol has no address but its entry's, and
    /// what that holds depends on the system.
    fn address(&self, cx: &mut Step<'_, 'a>) -> Result<Term<'a>> {
        let operand = cx.symbol(self.index)?;
        match &operand.symbol {
            _ if !self.indirect && !self.thread_local => cx.symbol_address(self.index, 64),
            Symbol::Global(name) | Symbol::External(name) if operand.offset == 0 => Ok(match self.thread_local {
                true if is_apple(cx.program) => cx.objects.descriptor_entry(name, 64),
                true => cx.objects.offset_entry(name, 64),
                false => cx.objects.got_entry(name, 64),
            }),
            _ => unsupported("a table entry for something other than a global"),
        }
    }

    /// What arithmetic takes its parts from. For a thread-local symbol in ELF, that is its distance from the thread
    /// pointer. Elsewhere it is one from something that is not modelled.
    fn number(&self, cx: &mut Step<'_, 'a>) -> Result<Term<'a>> {
        if self.thread_local { Ok(cx.symbol_address(self.index, 64)? - thread_base(cx)) } else { self.address(cx) }
    }
}

fn thread_base<'a>(cx: &Step<'_, 'a>) -> Term<'a> {
    let is_elf = !is_apple(cx.program) && !cx.program.triple.contains("windows");
    if is_elf { thread_pointer(cx) } else { cx.objects.label("the thread's block of variables", 64) }
}

fn wrong_part<T>(cx: &Step) -> Result<T> {
    malformed(format!("{} cannot take that part of an address", cx.instruction.opcode))
}

fn low_bits(address: Term<'_>, count: u32) -> Term<'_> {
    address.trunc(count).zext(64)
}

/// The address of a symbol that an instruction reaches relative to itself.
pub(super) fn whole<'a>(cx: &mut Step<'_, 'a>, index: usize) -> Result<Term<'a>> {
    Reference::expecting(cx, index, None)?.address(cx)
}

/// The low 12 bits are cleared by subtracting them, so that adding them again cancels whatever the address is.
fn page<'a>(cx: &mut Step<'_, 'a>, index: usize) -> Result<Term<'a>> {
    let address = Reference::expecting(cx, index, Some("page"))?.address(cx)?;
    Ok(address - low_bits(address, 12))
}

/// What a symbol adds as the immediate of an addition. The high part of a thread-local offset brings its own shift,
/// and the linker refuses an offset that has bits above it.
pub(super) fn addend<'a>(cx: &mut Step<'_, 'a>, index: usize, shift: u32) -> Result<Term<'a>> {
    let reference = Reference::new(cx, index)?;
    let low = low_bits(reference.number(cx)?, 12);
    match reference.part {
        Some("pageoff") => Ok(low.shl_by(shift)),
        Some("hi12") if reference.thread_local => Ok(cx.symbol_address(index, 64)? - low - thread_base(cx)),
        _ => wrong_part(cx),
    }
}

/// What a symbol adds as the offset of an access. The encoding has no room for bits below the size.
pub(super) fn scaled_offset<'a>(cx: &mut Step<'_, 'a>, index: usize, bytes: u32) -> Result<Term<'a>> {
    let address = Reference::expecting(cx, index, Some("pageoff"))?.address(cx)?;
    let lost = if bytes == 1 { address.like(0) } else { low_bits(address, bytes.ilog2()) };
    Ok(low_bits(address, 12) - lost)
}

/// The 16 bits that a symbol gives to a wide move. Assembly has no way to state another `shift` than theirs.
pub(super) fn half<'a>(cx: &mut Step<'_, 'a>, index: usize, shift: i64) -> Result<Term<'a>> {
    let reference = Reference::new(cx, index)?;
    match reference.part.and_then(|part| part.strip_prefix('g')?.parse().ok()) {
        Some(lane) if i64::from(lane) * 16 == shift => Ok(reference.number(cx)?.lane(lane, 16)),
        _ => wrong_part(cx),
    }
}

fn add_low(cx: &mut Step) -> Result<()> {
    let address = cx.read(1, 64)? + addend(cx, 2, 0)?;
    cx.define(0, address)
}

fn load_table_entry(cx: &mut Step) -> Result<()> {
    let reference = Reference::expecting(cx, 1, None)?;
    let value = if reference.indirect && !reference.thread_local {
        cx.symbol_address(1, 64)?
    } else {
        let entry = reference.address(cx)?;
        cx.load_unchanging(entry, 8)?
    };
    cx.define(0, value)
}

/// The memory operand says where the guard is, unless the module puts it behind a system register.
fn load_stack_guard(cx: &mut Step) -> Result<()> {
    let is_global = cx.program.module.flags.get("stack-protector-guard").is_none_or(|place| place == "global");
    let Some(guard) = cx.memory_operand(false).and_then(|operand| operand.symbol.as_ref()).filter(|_| is_global) else {
        return unsupported("a stack guard that is not a global");
    };
    let value = cx.load_unchanging(cx.objects.address(cx.program, guard, 64)?, 8)?;
    cx.define(0, value)
}

fn jump_table_destination(cx: &mut Step) -> Result<()> {
    let (table, index) = (cx.bits(2)?, cx.value(3)?.as_lane());
    cx.undefined_if(table.differs(cx.symbol_address(4, 64)?), "a jump through something other than its table")?;
    let (destination, scratch) = (cx.jump_table_entry(4, index, 64)?, cx.choose(64));
    cx.define(1, scratch)?;
    cx.define(0, destination)
}
