//! Symbols, constant pools, and the instructions that put addresses and wide constants together.

use mirtv_arm_family::thread_local::{add_search, described, emulated, is_thread_local};
use mirtv_ir::{Binding, GlobalKind, Instruction, Name, Operand, Reg, Symbol, triple};
use mirtv_machine::{Result, Step, Strength, Table, is_def, malformed, register_operands, unsupported};
use mirtv_term::Term;

use crate::both;
use crate::form::Rows;
use crate::operands::word;
use crate::registers::STATIC_BASE;
use crate::transfers::SIZES;

pub(super) const LINKED: &str = "the linker supplies its operand";

const WRONG_STORAGE: &str = "a reference that disagrees with its symbol on being thread-local";

/// How far ahead of an instruction `pc` reads, in ARM and in Thumb.
const ARM_AHEAD: i64 = 8;
const THUMB_AHEAD: i64 = 4;

pub(super) fn add_opcodes(table: &mut Table) {
    for (prefix, r) in both("") {
        table.row(format!("{prefix}MOVi32imm"), format!("{r} = -2147483648..4294967296"), move_whole);
        table.row(format!("{prefix}MOVTi16"), format!("{r} = {r}^0 0..65536 pred"), |cx| {
            let high = if cx.symbol(2).is_ok() { half(cx, 2)? } else { cx.imm_bits(2, 16)? };
            move_top(cx, high)
        });
        let ahead = if r == 't' { THUMB_AHEAD } else { ARM_AHEAD };
        table.unrun_row(format!("{prefix}MOVi16_ga_pcrel"), format!("{r} = symbol any"), LINKED, move |cx| {
            let low = part(cx, 1, pc_at(cx, cx.imm(2)?, ahead))?;
            cx.define(0, low.zext(32))
        });
        table.unrun_row(format!("{prefix}MOVTi16_ga_pcrel"), format!("{r} = {r}^0 symbol any"), LINKED, move |cx| {
            part(cx, 2, pc_at(cx, cx.imm(3)?, ahead)).and_then(|high| move_top(cx, high))
        });
    }
    let result = |name: &str| match name.strip_prefix('t') {
        Some(rest) if !rest.starts_with('2') => "r<8",
        _ => "r",
    };
    for name in ["MOV_ga_pcrel", "t2MOV_ga_pcrel", "tMOVi32imm"] {
        table.unrun_row(name, format!("{} = any", result(name)), LINKED, move_whole);
    }
    for name in ["LDRLIT_ga_abs", "LDRLIT_ga_pcrel", "tLDRLIT_ga_abs", "tLDRLIT_ga_pcrel", "t2LDRLIT_ga_pcrel"] {
        table.unrun_row(name, format!("{} = symbol", result(name)), LINKED, move_whole);
    }
    for name in ["MOV_ga_pcrel_ldr", "LDRLIT_ga_pcrel_ldr"] {
        table.unrun_row(name, "r = symbol", LINKED, |cx| whole(cx, 1).and_then(|address| load_word(cx, address)));
    }
    for prefix in ["", "t", "t2"] {
        table.unrun_row(format!("{prefix}LEApcrel"), format!("{} = symbol pred", result(prefix)), LINKED, move_whole);
        table.unrun_row(format!("{prefix}LEApcrelJT"), format!("{} = symbol pred", result(prefix)), LINKED, move_whole);
    }
    for prefix in ["t", "t2"] {
        table.unrun_row(format!("{prefix}LDRpci"), format!("{} = symbol pred", result(prefix)), LINKED, load_literal);
        table.unrun_row(format!("{prefix}LDRpci_pic"), format!("{} = symbol any", result(prefix)), LINKED, |cx| {
            let sum = literal(cx)? + pc_at(cx, cx.imm(2)?, THUMB_AHEAD);
            cx.define(0, sum)
        });
    }
    for (name, form, ahead) in [("PICADD", "r = r any pred", ARM_AHEAD), ("tPICADD", "r = r^0 any", THUMB_AHEAD)] {
        table.unrun_row(name, form, LINKED, move |cx| {
            let sum = word(cx, 1)? + pc_at(cx, cx.imm(2)?, ahead);
            cx.define(0, sum)
        });
    }
    for (size, bytes, signed) in SIZES {
        table.unrun_row(format!("PICLDR{size}"), "r = r any pred", LINKED, move |cx| {
            let address = word(cx, 1)? + pc_at(cx, cx.imm(2)?, ARM_AHEAD);
            cx.load(address, bytes).and_then(|value| cx.define(0, value.extend(32, signed)))
        });
        if !signed {
            table.unrun_row(format!("PICSTR{size}"), "r r any pred", LINKED, move |cx| {
                let address = word(cx, 1)? + pc_at(cx, cx.imm(2)?, ARM_AHEAD);
                let (address, value) = (cx.pointer(address), cx.value(0)?);
                cx.store_value(address, value.extract(0, 8 * bytes), Strength::empty())
            });
        }
        if bytes < 4 {
            table.unrun_row(format!("t2LDR{size}pci"), "t = symbol pred", LINKED, move |cx| {
                let address = whole(cx, 1)?;
                cx.load(address, bytes).and_then(|value| cx.define(0, value.extend(32, signed)))
            });
        }
    }
    table.unrun_row("LOAD_STACK_GUARD", "r =", LINKED, load_stack_guard);
    add_search(table, "__tls_get_addr", described);
    add_search(table, "__emutls_get_address", emulated);
}

/// The module may put the guard at a distance from the thread pointer.
fn load_stack_guard(cx: &mut Step) -> Result<()> {
    let module = cx.program.module;
    let flag = |name: &str| module.flags.get(name).map(Name::as_str);
    let named = cx.memory_operand(false).and_then(|operand| operand.symbol.as_ref());
    let offset = flag("stack-protector-guard-offset").and_then(|offset| offset.parse::<i32>().ok());
    let value = match (flag("stack-protector-guard"), named, offset) {
        (Some("tls"), _, Some(offset)) => cx.load(crate::atomics::usual_thread_pointer(cx)?.plus(offset), 4)?,
        (None | Some("global"), Some(guard @ Symbol::Global(_)), _) => {
            cx.load_unchanging(cx.objects.address(cx.program, guard, 32)?, 4)?
        }
        _ => return unsupported("a stack guard whose place is not stated"),
    };
    cx.define(0, value)?;
    // With no `MOVW` and no literals, the address is built by instructions that set the flags, which wait in `r12`.
    if cx.program.feature("execute-only") == Some(true) && !crate::modes::has_movw(cx.program) {
        crate::operands::overwrite(cx, "r12")?;
    }
    Ok(())
}

/// The label that an instruction puts on its reading of `pc`.
pub(super) fn pc_label(instruction: &Instruction) -> Option<i64> {
    let opcode = instruction.opcode.as_str();
    let reads_pc = opcode.starts_with("PIC") || opcode == "tPICADD" || opcode.ends_with("LDRpci_pic");
    if let Some(&Operand::Imm(label)) = instruction.operands.get(2).filter(|_| reads_pc) { Some(label) } else { None }
}

pub(super) fn thread_pointer<'a>(cx: &Step<'_, 'a>) -> Term<'a> {
    cx.objects.thread_pointer(32)
}

/// What `pc` reads as in the instruction that has this label.
fn pc_at<'a>(cx: &Step<'_, 'a>, label: i64, ahead: i64) -> Term<'a> {
    cx.objects.label(&format!("LPC{label}"), 32).plus(ahead)
}

/// `r9` is the static base, in a function that leaves it alone.
fn static_base<'a>(cx: &mut Step<'_, 'a>) -> Result<Term<'a>> {
    let mut operands = cx.program.function.instructions().flat_map(register_operands);
    if operands.any(|operand| is_def(operand) && operand.reg == Reg::Physical("r9".into())) {
        return unsupported("a change of the static base");
    }
    Ok(cx.read_unit(STATIC_BASE))
}

/// The number that a symbol operand stands for, and which half of it is asked for.
fn reference<'a>(cx: &mut Step<'_, 'a>, index: usize) -> Result<(Term<'a>, Option<u32>)> {
    let (operand, mut number, mut half) = (cx.symbol(index)?, cx.symbol_address(index, 32)?, None);
    if is_thread_local(cx, &operand.symbol) == Some(true) {
        return unsupported(WRONG_STORAGE);
    }
    let opcode = cx.instruction.opcode.as_str();
    if opcode.ends_with("MOVCCi16") {
        return malformed("a conditional move of 16 bits cannot hold a symbol");
    }
    // Each flag becomes a relocation only on some opcodes, or in some object formats.
    let is_immediate = ["MOVi32imm", "MOVi16", "MOVTi16"].iter().any(|name| opcode.ends_with(name));
    for flag in cx.target_flags(index)? {
        match (flag.as_str(), &operand.symbol) {
            ("arm-lo16", _) => half = Some(0),
            ("arm-hi16", _) => half = Some(1),
            ("arm-sbrel", _) if is_immediate => number = number - static_base(cx)?,
            ("arm-got", Symbol::Global(name)) if operand.offset == 0 && opcode.contains("LDRLIT_ga_pcrel") => {
                number = cx.objects.got_entry(name, 32)
            }
            ("arm-nonlazy", Symbol::Global(name))
                if let Some(is_indirect) =
                    is_indirect(cx, name).filter(|_| operand.offset == 0 && triple::is_mach_o(cx.program.triple)) =>
            {
                number = if is_indirect { cx.objects.got_entry(name, 32) } else { number };
            }
            _ => return unsupported(format!("target flag {flag}")),
        }
    }
    if let Symbol::Global(name) = &operand.symbol {
        let flags = &operand.target_flags;
        if flags.is_empty() && opcode.contains("LDRLIT") {
            require_direct_literal(cx, name)?;
        }
        let is_relative = opcode.contains("pcrel") || flags.iter().any(|flag| flag == "arm-sbrel");
        if is_relative && !flags.iter().any(|flag| flag == "arm-got" || flag == "arm-nonlazy") {
            note_relative(cx, name);
        }
    }
    Ok((number, half))
}

/// What is relative to `pc` or to the static base moves with the program, and so cannot be null.
fn note_relative(cx: &Step, name: &Name) {
    if cx.program.module.globals.get(name).is_some_and(|global| global.may_be_null) {
        let breach = mirtv_machine::Breach::doubt(cx.instruction, "a weak symbol is reached without its table entry");
        cx.program.note(breach.about(name.clone()));
    }
}

/// On Mach-O llc prints a literal as the address of a pointer to the global, if it may need one. No flag says so.
fn require_direct_literal(cx: &Step, name: &Name) -> Result<()> {
    let module = cx.program.module;
    let is_own = module.globals.get(name).is_some_and(|global| {
        global.binding == Binding::Strong && (global.kind != GlobalKind::Function || module.definition(name).is_some())
    });
    if is_own || !triple::is_mach_o(cx.program.triple) {
        Ok(())
    } else {
        unsupported("a literal that Mach-O may make indirect")
    }
}

/// Whether Mach-O reaches a global through a pointer that the loader fills in. That may depend on the relocation model,
/// which only an instruction that is relative to `pc` shows. The symbol of a load from a literal moves to the pool, where
/// it has no flag.
fn is_indirect(cx: &Step, name: &Name) -> Option<bool> {
    let module = cx.program.module;
    let keeps_flag = cx.program.is_translation || !cx.instruction.opcode.contains("LDRLIT");
    let global = module.globals.get(name).filter(|it| keeps_flag && it.kind != GlobalKind::Alias)?;
    let is_declared = global.kind == GlobalKind::Function && module.definition(name).is_none();
    let is_relative = cx.instruction.opcode.contains("_ga_pcrel");
    match if is_declared { Binding::Elsewhere } else { global.binding } {
        Binding::Strong => Some(false),
        Binding::Weak if global.local => Some(false),
        Binding::Weak | Binding::Elsewhere => is_relative.then_some(true),
    }
}

fn wrong_part<T>(cx: &Step) -> Result<T> {
    malformed(format!("{} cannot take that part of an address", cx.instruction.opcode))
}

/// An immediate, or all of what a symbol stands for.
pub(super) fn whole<'a>(cx: &mut Step<'_, 'a>, index: usize) -> Result<Term<'a>> {
    if !matches!(cx.operand(index)?, Operand::Symbol(_)) {
        return cx.imm_bits(index, 32);
    }
    if let (number, None) = reference(cx, index)? { Ok(number) } else { wrong_part(cx) }
}

/// The 16 bits that a symbol gives to MOVW or MOVT.
pub(super) fn half<'a>(cx: &mut Step<'_, 'a>, index: usize) -> Result<Term<'a>> {
    part(cx, index, cx.terms.zero(32))
}

/// The half that a symbol's flags ask for, of its distance from `origin`.
fn part<'a>(cx: &mut Step<'_, 'a>, index: usize, origin: Term<'a>) -> Result<Term<'a>> {
    if let (number, Some(half)) = reference(cx, index)? { Ok((number - origin).lane(half, 16)) } else { wrong_part(cx) }
}

fn move_whole(cx: &mut Step) -> Result<()> {
    whole(cx, 1).and_then(|value| cx.define(0, value))
}

fn move_top<'a>(cx: &mut Step<'_, 'a>, high: Term<'a>) -> Result<()> {
    word(cx, 1).and_then(|low| cx.define(0, low.insert(16, high)))
}

fn load_word<'a>(cx: &mut Step<'_, 'a>, address: Term<'a>) -> Result<()> {
    cx.load_unchanging(address, 4).and_then(|value| cx.define(0, value))
}

fn target_literal<'a>(cx: &Step<'_, 'a>, index: usize) -> Option<&'a str> {
    let operand = cx.symbol(index).ok().filter(|operand| operand.offset == 0)?;
    let Symbol::Constant(entry) = operand.symbol else { return None };
    cx.program.constants[entry as usize].target_specific_text()
}

/// Whether operand `index` is an entry of the constant pool that the linker fills in.
pub(super) fn is_target_literal(cx: &Step, index: usize) -> bool {
    target_literal(cx, index).is_some()
}

pub(super) fn load_literal(cx: &mut Step) -> Result<()> {
    literal(cx).and_then(|value| cx.define(0, value))
}

/// The word at the symbol in operand 1.
fn literal<'a>(cx: &mut Step<'_, 'a>) -> Result<Term<'a>> {
    match target_literal(cx, 1) {
        Some(text) => linked_value(cx, text),
        None => whole(cx, 1).and_then(|address| cx.load_unchanging(address, 4)),
    }
}

/// An entry is a name, perhaps a modifier as in `(tpoff)`, and perhaps a label to subtract, as in `-(LPC0+8)`.
/// Where the label is written `-(LPC0+8-.)`, the modifier has already subtracted the entry's own address.
fn linked_value<'a>(cx: &mut Step<'_, 'a>, text: &str) -> Result<Term<'a>> {
    let unknown = || unsupported("a target-specific constant pool entry");
    let (symbol, label) = text.split_once("-(LPC").map_or((text, None), |(symbol, label)| (symbol, Some(label)));
    let (name, modifier) = symbol.strip_suffix(')').and_then(|symbol| symbol.rsplit_once('(')).unwrap_or((symbol, ""));
    let name = Name::from(name);
    let Some(global) = cx.program.module.globals.get(&name) else { return unknown() };
    if global.thread_local != matches!(modifier, "tpoff" | "gottpoff" | "tlsgd") {
        return unsupported(WRONG_STORAGE);
    }
    if modifier.is_empty() {
        require_direct_literal(cx, &name)?;
    }
    if modifier.is_empty() && label.is_some() || modifier == "SBREL" {
        note_relative(cx, &name);
    }
    let address = cx.objects.global(cx.program, &name, 32);
    let number = match (modifier, label.is_some_and(|label| label.ends_with("-.)"))) {
        ("", false) => address,
        ("tpoff", false) => address - thread_pointer(cx),
        ("SBREL", false) => address - static_base(cx)?,
        ("GOT_PREL", true) => cx.objects.got_entry(&name, 32),
        ("gottpoff", true) => cx.objects.offset_entry(&name, 32),
        ("tlsgd", true) => cx.objects.descriptor(&name, 32),
        _ => return unknown(),
    };
    let Some(label) = label else { return Ok(number) };
    match label.trim_end_matches(['-', '.', ')']).split_once('+').map(|(label, ahead)| (label.parse(), ahead.parse())) {
        Some((Ok(label), Ok(ahead))) => Ok(number - pc_at(cx, label, ahead)),
        _ => unknown(),
    }
}
