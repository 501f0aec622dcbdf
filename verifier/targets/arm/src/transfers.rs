//! Loads and stores of general registers.

use Indexing::*;
use mirtv_ir::{Instruction, Operand, Reg, RegOperand};
use mirtv_machine::{Origin, Program, Result, Step, Strength, Table, Value, malformed, register_operands, unsupported};
use mirtv_term::Term;

use crate::addresses;
use crate::form::{Rows, number, predicated};
use crate::operands::{is_absent, require_apart, unpredictable, word};
use crate::registers::{LR, PC, SP};
use crate::shifter::Shift;

/// How the operands after the base give an offset.
#[derive(Clone, Copy)]
enum Offset {
    /// An immediate times this.
    Scaled(i64),
    /// A register or none, then twelve bits of amount, a bit that subtracts, and the kind of shift.
    Mode2,
    /// A register or none, then eight bits of offset and a bit that subtracts.
    Mode3,
    Register,
    /// A register, and how far left it is shifted.
    ShiftedRegister,
    /// An immediate that must be a multiple of four.
    Words,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Indexing {
    Plain,
    /// The address is written back.
    Pre,
    /// The base is the address, and the sum is written back.
    Post,
}

/// The suffix of an opcode, the operands after the base, and what they mean.
type Mode = (&'static str, &'static str, Offset, Indexing);

/// LLVM prints some negative offsets as unsigned.
const TWELVE_BITS: &str = "-4095..4096|4294963201..4294967296";
const EIGHT_BITS: &str = "-255..256|4294967041..4294967296";
const MODE_2_REGISTER: &str = "r 0|4096|8192..8224|12288..12320|16384..16416|20480..20512|24576..24608|28672..28704|\
    32769..32800|36865..36896|40960|45056";

const ARM_WORDS: [Mode; 6] = [
    ("i12", TWELVE_BITS, Offset::Scaled(1), Plain),
    ("rs", MODE_2_REGISTER, Offset::Mode2, Plain),
    ("_PRE_IMM", TWELVE_BITS, Offset::Scaled(1), Pre),
    ("_PRE_REG", MODE_2_REGISTER, Offset::Mode2, Pre),
    ("_POST_IMM", "noreg 0..8192|16384..24576", Offset::Mode2, Post),
    ("_POST_REG", MODE_2_REGISTER, Offset::Mode2, Post),
];
const ARM_OTHERS: [Mode; 3] = [
    ("", "r? 0..512|0|256", Offset::Mode3, Plain),
    ("_PRE", "r? 0..512|0|256", Offset::Mode3, Pre),
    ("_POST", "r? 0..512|0|256", Offset::Mode3, Post),
];
const THUMB_2: [Mode; 5] = [
    ("i12", "0..4096", Offset::Scaled(1), Plain),
    ("i8", "-255..0", Offset::Scaled(1), Plain),
    ("s", "t 0..4", Offset::ShiftedRegister, Plain),
    ("_PRE", EIGHT_BITS, Offset::Scaled(1), Pre),
    ("_POST", EIGHT_BITS, Offset::Scaled(1), Post),
];
const THUMB_2_PAIRS: [Mode; 3] = [
    ("i8", "-1020..1021", Offset::Words, Plain),
    ("_PRE", "-1020..1021", Offset::Words, Pre),
    ("_POST", "-1020..1021", Offset::Words, Post),
];

/// The stores that selection makes with their address written back, each by its stem and what it moves.
const PRE_INDEXED: [(&str, u32, &str, Offset); 8] = [
    ("STRi", 4, "noreg 0..8192", Offset::Mode2),
    ("STRBi", 1, "noreg 0..8192", Offset::Mode2),
    ("STRr", 4, MODE_2_REGISTER, Offset::Mode2),
    ("STRBr", 1, MODE_2_REGISTER, Offset::Mode2),
    ("STRH", 2, "r? 0..512", Offset::Mode3),
    ("t2STR", 4, EIGHT_BITS, Offset::Scaled(1)),
    ("t2STRB", 1, EIGHT_BITS, Offset::Scaled(1)),
    ("t2STRH", 2, EIGHT_BITS, Offset::Scaled(1)),
];

/// The letters for a size in an opcode, its bytes, and whether a load extends the sign.
pub(super) const SIZES: [(&str, u32, bool); 5] =
    [("", 4, false), ("B", 1, false), ("H", 2, false), ("SB", 1, true), ("SH", 2, true)];

/// What one instruction moves.
#[derive(Clone, Copy)]
struct Transfer {
    loads: bool,
    /// For each register operand.
    bytes: u32,
    signed: bool,
    registers: usize,
}

pub(super) fn add_opcodes(table: &mut Table) {
    for (verb, loads) in [("LDR", true), ("STR", false)] {
        for (size, bytes, signed) in SIZES.into_iter().filter(|size| loads || !size.2) {
            let (stem, transfer) = (format!("{verb}{size}"), Transfer { loads, bytes, signed, registers: 1 });
            transfer.add(table, &stem, "r", if bytes == 2 || signed { &ARM_OTHERS } else { &ARM_WORDS });
            transfer.add(table, &format!("t2{stem}"), if bytes == 4 { "r" } else { "t" }, &THUMB_2);
            transfer.add_thumb_1(table, &format!("t{stem}"));
        }
        let pair = Transfer { loads, bytes: 4, signed: false, registers: 2 };
        pair.add_arm_pair(table, &format!("{verb}D"));
        pair.add(table, &format!("t2{verb}D"), "t t", &THUMB_2_PAIRS);
        let (name, form) = if loads { ("LOADDUAL", "rr = p r? 0..512") } else { ("STOREDUAL", "rr p r? 0..512") };
        table.row(name, form, move |cx| Transfer { bytes: 8, registers: 1, ..pair }.run(cx, Offset::Mode3, Plain));
        add_multiple(table, &verb[..2], loads);
    }
    for (stem, bytes, rest, offset) in PRE_INDEXED {
        let store = Transfer { loads: false, bytes, signed: false, registers: 1 };
        let why = "it shares its meaning with the store that replaces it";
        table.unrun_row(format!("{stem}_preidx"), format!("r = r p^0 {rest} pred"), why, move |cx| {
            store.run(cx, offset, Pre)
        });
    }
    let why = "it shares its meaning with the load and store multiple that replace it";
    table.unrun_row("MEMCPY", "r r = r^0 r^1 1..7", why, copy_words);
    table.unrun_row("LDRcp", "r = symbol 0 pred", addresses::LINKED, addresses::load_literal);
    for hint in ["PLD", "PLDW", "PLI"] {
        for (suffix, rest, ..) in &ARM_WORDS[..2] {
            table.row(format!("{hint}{suffix}"), format!("r {rest}"), |_| Ok(()));
        }
        for (suffix, rest, ..) in &THUMB_2[..3] {
            table.row(format!("t2{hint}{suffix}"), format!("r {rest} pred"), |_| Ok(()));
        }
    }
}

impl Transfer {
    fn add(self, table: &mut Table, stem: &str, moved: &str, modes: &[Mode]) {
        for &(suffix, rest, offset, indexing) in modes {
            let operands = match (self.loads, indexing) {
                (true, Plain) => format!("{moved} = p"),
                (false, Plain) => format!("{moved} p"),
                (true, _) => format!("{moved} r = p^{}", self.registers),
                (false, _) => format!("r = {moved} p^0"),
            };
            table.row(format!("{stem}{suffix}"), format!("{operands} {rest} pred"), move |cx| {
                self.run(cx, offset, indexing)
            });
        }
    }

    /// The plain form may also have registers that [are no pair](is_unpaired), if its offset is an immediate.
    fn add_arm_pair(self, table: &mut Table, stem: &str) {
        let [(_, rest, offset, _), indexed @ ..] = ARM_OTHERS;
        let (equals, meaning) = (if self.loads { " =" } else { "" }, move |cx: &mut Step| self.run(cx, offset, Plain));
        let form = format!("r<13%2 r+1{equals} p {rest} pred");
        let paired = predicated(form.clone(), meaning);
        let unpaired = predicated(format!("r r{equals} p noreg 0..512 pred"), meaning);
        table.add(
            stem,
            form,
            move |cx| if is_unpaired(cx.program, cx.instruction) { unpaired(cx) } else { paired(cx) },
        );
        self.add(table, stem, "r<13%2 r+1", &indexed);
    }

    fn add_thumb_1(self, table: &mut Table, stem: &str) {
        let mut add = |suffix: &str, address: &str, offset| {
            let form = format!("r<8 {}{address} pred", if self.loads { "= " } else { "" });
            table.row(format!("{stem}{suffix}"), form, move |cx| self.run(cx, offset, Plain));
        };
        add(if self.signed { "" } else { "r" }, "p<8 r<8", Offset::Register);
        if !self.signed {
            add("i", "p<8 0..32", Offset::Scaled(self.bytes.into()));
        }
        if self.bytes == 4 {
            add("spi", "sp:base 0..256", Offset::Scaled(4));
        }
    }

    fn run(self, cx: &mut Step, offset: Offset, indexing: Indexing) -> Result<()> {
        let writes_back = usize::from(indexing != Plain);
        let (first, at) = (if self.loads { 0 } else { writes_back }, self.registers + writes_back);
        let moved = first..first + self.registers;
        self.check_registers(cx, offset, moved.clone(), at)?;
        if self.loads && addresses::is_target_literal(cx, at) && self.bytes == 4 && cx.imm(at + 1)? == 0 {
            return addresses::load_literal(cx);
        }
        let base = word(cx, at)?;
        let sum = offset.add_to(cx, base, at + 1)?;
        let address = cx.pointer(if indexing == Post { base } else { sum });
        if self.loads {
            let loaded = cx.load_value(address, self.bytes * self.registers as u32, Strength::empty())?;
            for index in moved.clone() {
                let (part, width) = (loaded.extract(8 * self.bytes * index as u32, 8 * self.bytes), cx.width(index)?);
                cx.define_value(index, part.map(|bits| bits.extend(width, self.signed)))?;
            }
        } else {
            let parts = moved.clone().map(|index| Ok(cx.value(index)?.extract(0, 8 * self.bytes)));
            let stored = Value::concat(&parts.collect::<Result<Vec<_>>>()?);
            cx.store_value(address, stored, Strength::empty())?;
        }
        if self.bytes * self.registers as u32 == 8 {
            require_words(cx, address.bits)?;
        }
        if indexing == Plain {
            return Ok(());
        }
        require_apart(cx, at, moved)?;
        cx.define(if self.loads { self.registers } else { 0 }, sum)
    }

    /// A pair may not be loaded into one register, nor in ARM over its index.
    fn check_registers(self, cx: &Step, offset: Offset, moved: std::ops::Range<usize>, at: usize) -> Result<()> {
        if self.registers == 2 && self.loads {
            require_apart(cx, 0, [1])?;
        }
        match offset {
            Offset::Mode3 if self.loads && self.bytes * self.registers as u32 == 8 => require_apart(cx, at + 1, moved),
            _ => Ok(()),
        }
    }
}

/// Whether it is an `LDRD` or `STRD` that cannot be encoded. Register allocation only tries to make a pair, and
/// `arm-ldst-opt` splits the instruction if it has not.
pub(super) fn is_unpaired(program: &Program, instruction: &Instruction) -> bool {
    let number = |index: usize| match instruction.operands.get(index)? {
        Operand::Reg(RegOperand { reg: Reg::Physical(name), .. }) => program.model.register(name)?.units().next(),
        _ => None,
    };
    matches!(instruction.opcode.as_str(), "LDRD" | "STRD")
        && number(0).zip(number(1)).is_some_and(|(first, second)| first % 2 == 1 || second != first + 1)
}

/// Only the allocator is known to run before the pass that splits those.
pub(super) fn obstacle(before: &Program, after: &Program) -> Option<&'static str> {
    let unpaired = |program: &Program| {
        let found = program.function.instructions().filter(|found| is_unpaired(program, found));
        let named = |found| register_operands(found).take(2).map(|operand| operand.reg.clone()).collect::<Vec<_>>();
        found.map(|found| (found.opcode.clone(), named(found))).collect::<Vec<_>>()
    };
    let (old, new) = (unpaired(before), unpaired(after));
    (before.allocated && new.iter().any(|transfer| !old.contains(transfer)))
        .then_some("a new doubleword transfer of registers that are no pair")
}

impl Offset {
    fn add_to<'a>(self, cx: &mut Step<'_, 'a>, base: Term<'a>, at: usize) -> Result<Term<'a>> {
        let (amount, subtracts) = match self {
            Offset::Words if cx.imm(at)? % 4 != 0 => return malformed("an offset is not a multiple of four"),
            Offset::Words => (base.like(cx.imm(at)?), false),
            Offset::Scaled(scale) => (base.like(cx.imm(at)? * scale), false),
            Offset::Register => (word(cx, at)?, false),
            Offset::ShiftedRegister => (word(cx, at)?.shl_by(cx.imm(at + 1)? as u32), false),
            Offset::Mode2 => return add_mode_2(cx, base, at),
            Offset::Mode3 => {
                let code = cx.imm(at + 1)?;
                (if is_absent(cx, at) { base.like(code & 0xff) } else { word(cx, at)? }, code & 0x100 != 0)
            }
        };
        Ok(if subtracts { base - amount } else { base + amount })
    }
}

/// `base` with the offset in operand `at` and the next, which are in ARM's addressing mode 2.
pub(super) fn add_mode_2<'a>(cx: &mut Step<'_, 'a>, base: Term<'a>, at: usize) -> Result<Term<'a>> {
    let code = cx.imm(at + 1)?;
    let amount = if is_absent(cx, at) {
        base.like(code & 0xfff)
    } else {
        let index = word(cx, at)?;
        let shift = if code >> 13 == 0 { Shift::Lsl } else { Shift::decode(code >> 13)? };
        shift.by_constant(cx, index, code as u32 & 0xfff)?.value
    };
    Ok(if code & 0x1000 == 0 { base + amount } else { base - amount })
}

/// A transfer of several words faults unless they are aligned. The stack pointer always is.
fn require_words<'a>(cx: &mut Step<'_, 'a>, address: Term<'a>) -> Result<()> {
    let distance = address.distance_from(cx.unit_value(SP).bits).filter(|_| !address.is_const());
    let is_misaligned = distance.map_or(address, |distance| address.like(distance)).trunc(2).nonzero();
    cx.undefined_if(is_misaligned, "an access without the alignment that its instruction requires")
}

/// Copies so many words through the scratch registers that follow, and advances the destination and the source.
fn copy_words(cx: &mut Step) -> Result<()> {
    let (to, from, words) = (word(cx, 2)?, word(cx, 3)?, cx.imm(4)? as u32);
    let scratch = 5..cx.explicit_operands();
    if scratch.len() != words as usize {
        return malformed("MEMCPY needs a scratch register for each word");
    }
    if words == 1 && crate::modes::is_thumb(cx.program) && !crate::modes::lacks_thumb2(cx.program) {
        cx.program.note(mirtv_machine::Breach::doubt(
            cx.instruction,
            "Thumb-2 has no list of one register to copy a word by",
        ));
    }
    require_words(cx, from)?;
    require_words(cx, to)?;
    let copied = cx.load_value(cx.pointer(from), 4 * words, Strength::empty())?;
    cx.store_value(cx.pointer(to), copied, Strength::empty())?;
    for index in scratch {
        if crate::modes::lacks_thumb2(cx.program) && [0, 1, index].iter().any(|&it| number(cx, it) >= Some(8)) {
            return malformed("Thumb-1 copies words only through its low registers");
        }
        require_apart(cx, index, [0, 1].into_iter().chain(5..index))?;
        let left = cx.choose(32);
        cx.define(index, left)?;
    }
    cx.define(0, to.plus(4 * words))?;
    cx.define(1, from.plus(4 * words))
}

/// A load or store of a list of registers, the lowest at the lowest address.
#[derive(Clone, Copy)]
struct Multiple {
    loads: bool,
    ascends: bool,
    /// Whether the base moves before each word.
    moves_first: bool,
    base: Base,
    thumb: bool,
    returns: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Base {
    Kept,
    WrittenBack,
    /// Written back, though no operand says so, unless it is loaded.
    Implied,
    /// The stack pointer, which is no explicit operand, and is written back.
    Stack,
}

fn add_multiple(table: &mut Table, verb: &str, loads: bool) {
    let list = if loads { "r*=" } else { "r*" };
    let kept = Multiple { loads, ascends: true, moves_first: false, base: Base::Kept, thumb: false, returns: false };
    for (prefix, thumb) in [("", false), ("t2", true)] {
        let orders = [("IA", true, false), ("DB", false, true), ("IB", true, true), ("DA", false, false)];
        for &(order, ascends, moves_first) in &orders[..if thumb { 2 } else { 4 }] {
            let (name, kept) = (format!("{prefix}{verb}M{order}"), Multiple { ascends, moves_first, thumb, ..kept });
            let updating = Multiple { base: Base::WrittenBack, ..kept };
            table.row(format!("{name}_UPD"), format!("r = p^0 pred {list}"), move |cx| updating.run(cx));
            if loads && order == "IA" {
                let meaning = move |cx: &mut Step| Multiple { returns: true, ..updating }.run(cx);
                table.unrun_row(format!("{name}_RET"), "r = p^0 pred r*=", super::LEAVES, meaning);
            }
            table.row(name, format!("p pred {list}"), move |cx| kept.run(cx));
        }
    }
    let (updating, stack) = (Multiple { base: Base::WrittenBack, ..kept }, Multiple { base: Base::Stack, ..kept });
    let low = if loads { "r<8*=" } else { "r<8*" };
    table.row(format!("t{verb}MIA_UPD"), format!("r<8 = p<8^0 pred {low}"), move |cx| updating.run(cx));
    if loads {
        table.row("tLDMIA", "p<8 pred r<8*=", move |cx| Multiple { base: Base::Implied, ..kept }.run(cx));
    }
    let stack = Multiple { ascends: loads, moves_first: !loads, thumb: true, ..stack };
    let names: &[_] = if loads { &[("tPOP", false), ("tPOP_RET", true)] } else { &[("tPUSH", false)] };
    for &(name, returns) in names {
        let why = "its base is no operand, and it shares its meaning with the others";
        table.unrun_row(name, format!("pred {list}"), why, move |cx| Multiple { returns, ..stack }.run(cx));
    }
}

impl Multiple {
    fn run(self, cx: &mut Step) -> Result<()> {
        let (base, first) = match self.base {
            Base::Kept | Base::Implied => (word(cx, 0)?, 3),
            Base::WrittenBack => (word(cx, 1)?, 4),
            Base::Stack => (cx.read_unit(SP), 2),
        };
        let list = first..cx.explicit_operands();
        self.check_registers(cx, list.clone())?;
        let bytes = 4 * list.len() as u32;
        let end = if self.ascends { base.plus(bytes) } else { base - base.like(bytes) };
        let lowest = if self.ascends { base } else { end }.plus(if self.ascends == self.moves_first { 4 } else { 0 });
        require_words(cx, lowest)?;
        if self.loads {
            let loaded = cx.load_value(cx.pointer(lowest), bytes, Strength::empty())?;
            self.write_back(cx, end)?;
            self.deliver(cx, loaded, list)
        } else {
            let stored = Value::concat(&list.map(|index| cx.value(index)).collect::<Result<Vec<_>>>()?);
            cx.store_value(cx.pointer(lowest), stored, Strength::empty())?;
            self.write_back(cx, end)
        }
    }

    fn write_back<'a>(self, cx: &mut Step<'_, 'a>, end: Term<'a>) -> Result<()> {
        match self.base {
            Base::Kept => Ok(()),
            Base::WrittenBack => cx.define(0, end),
            Base::Implied => {
                let Reg::Physical(base) = &cx.reg(0)?.reg else { return unsupported("tLDMIA from a virtual register") };
                cx.set_register(cx.program.register(base)?, cx.tainted(end), Origin::Computed);
                Ok(())
            }
            // LLVM does not say that a return moves the stack pointer, since nothing follows it.
            Base::Stack if self.returns => {
                cx.set_register(cx.program.register("sp")?, cx.tainted(end), Origin::ClearsRest);
                Ok(())
            }
            Base::Stack => cx.define_unit(SP, end),
        }
    }

    fn check_registers(self, cx: &Step, list: std::ops::Range<usize>) -> Result<()> {
        let has = |register| list.clone().any(|index| number(cx, index) == Some(register));
        let is_single = cx.instruction.opcode.starts_with("t2") && list.len() == 1 && !self.returns;
        if is_single || self.thumb && (has(SP) || has(PC) && (has(LR) || !self.loads)) {
            return unpredictable(cx);
        } else if has(PC) != self.returns {
            return unsupported("a list with pc that is no return, or a return without it");
        }
        // A store of the base is defined only in the 16-bit and ARM encodings, and only if it comes first.
        let excused = usize::from(!self.loads && !self.thumb);
        if self.base == Base::WrittenBack { require_apart(cx, 1, list.skip(excused)) } else { Ok(()) }
    }

    /// A caller expects `lr` to hold the return address only so that it is returned to. After a return through `pc`
    /// it is free, so it is given that address, and is then no different on the two sides.
    fn deliver<'a>(self, cx: &mut Step<'_, 'a>, loaded: Value<'a>, list: std::ops::Range<usize>) -> Result<()> {
        let mut words = list.enumerate().map(|(place, index)| (index, loaded.extract(32 * place as u32, 32)));
        let address = if self.returns { words.next_back() } else { None };
        words.try_for_each(|(index, word)| cx.define_value(index, word))?;
        let Some((_, address)) = address else { return Ok(()) };
        cx.set_register(cx.program.register("lr")?, address, Origin::Computed);
        cx.ret(Some(address.as_lane()))
    }
}
