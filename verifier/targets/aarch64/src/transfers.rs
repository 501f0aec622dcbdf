//! Loads and stores of one register or of a pair, in every addressing mode.

use mirtv_ir::Reg;
use mirtv_machine::{Origin, Result, Slot, Step, Strength, Table, Value, malformed};
use mirtv_term::Term;

use crate::addresses::{self, LINKED};
use crate::form::Rows;

/// What an instruction moves between memory and its registers.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub loads: bool,
    /// For each register.
    pub bytes: u32,
    pub signed: bool,
    pub registers: usize,
    pub strength: Strength,
}

/// How the operands after the base make the address. An immediate is multiplied by the number here.
#[derive(Clone, Copy)]
pub(super) enum Mode {
    Base,
    Offset(u32),
    /// The address is written back to the base.
    PreIndex(u32),
    /// The base is the address, and then moves on.
    PostIndex(u32),
    /// A register, whether it is signed, and whether it is multiplied by the size.
    Indexed,
    /// A symbol, and no base.
    Literal,
}

/// The letters in the opcode, the register's word in a form, and the bytes moved.
const UNSIGNED: [(&str, char, u32); 9] = [
    ("BB", 'w', 1),
    ("HH", 'w', 2),
    ("W", 'w', 4),
    ("X", 'x', 8),
    ("B", 'b', 1),
    ("H", 'h', 2),
    ("S", 's', 4),
    ("D", 'd', 8),
    ("Q", 'q', 16),
];
pub(super) const SIGNED: [(&str, char, u32); 5] =
    [("SBW", 'w', 1), ("SBX", 'x', 1), ("SHW", 'w', 2), ("SHX", 'x', 2), ("SW", 'x', 4)];

pub(super) fn add_opcodes(table: &mut Table) {
    let kinds = [("LD", true, false, &UNSIGNED[..]), ("ST", false, false, &UNSIGNED), ("LD", true, true, &SIGNED)];
    for (verb, loads, signed, sizes) in kinds {
        for &(size, r, bytes) in sizes {
            let one = Transfer { signed, ..Transfer::new(loads, bytes) };
            let mut row = |name: String, transfer: Transfer, mode, rest| transfer.add_row(table, name, r, mode, rest);
            row(format!("{verb}R{size}ui"), one, Mode::Offset(bytes), "0..4096");
            row(format!("{verb}UR{size}i"), one, Mode::Offset(1), "-256..256");
            row(format!("{verb}R{size}pre"), one, Mode::PreIndex(1), "-256..256");
            row(format!("{verb}R{size}post"), one, Mode::PostIndex(1), "-256..256");
            row(format!("{verb}R{size}roW"), one, Mode::Indexed, "w 0..2 0..2");
            row(format!("{verb}R{size}roX"), one, Mode::Indexed, "x 0..2 0..2");
            if bytes < 4 {
                continue;
            }
            let pair = Transfer { registers: 2, ..one };
            row(format!("{verb}P{size}i"), pair, Mode::Offset(bytes), "-64..64");
            row(format!("{verb}P{size}pre"), pair, Mode::PreIndex(bytes), "-64..64");
            row(format!("{verb}P{size}post"), pair, Mode::PostIndex(bytes), "-64..64");
            if !signed {
                row(format!("{verb}NP{size}i"), pair, Mode::Offset(bytes), "-64..64");
            }
            if loads {
                let form = format!("{r} = symbol");
                table.unrun_row(format!("LDR{size}l"), form, LINKED, move |cx| one.run(cx, Mode::Literal));
            }
        }
    }
}

impl Transfer {
    pub fn new(loads: bool, bytes: u32) -> Self {
        Transfer { loads, bytes, signed: false, registers: 1, strength: Strength::empty() }
    }

    pub fn add_row(self, table: &mut Table, name: String, register: char, mode: Mode, rest: &str) {
        table.row(name, self.form(register, mode, rest), move |cx| self.run(cx, mode));
    }

    /// `register` and `rest` are the words of the form for what is moved, and for what follows the base.
    pub fn form(self, register: char, mode: Mode, rest: &str) -> String {
        let moved = format!("{register} ").repeat(self.registers);
        let (written_back, base) = if mode.writes_back() { ("xsp", "p^0") } else { ("", "p") };
        match self.loads {
            true => format!("{written_back} {moved}= {base} {rest}"),
            false => format!("{written_back} = {moved}{base} {rest}"),
        }
    }

    pub fn run(self, cx: &mut Step, mode: Mode) -> Result<()> {
        let first = usize::from(mode.writes_back());
        let moved = first..first + self.registers;
        if mode.writes_back() {
            moved.clone().try_for_each(|index| require_distinct(cx, 0, index))?;
        }
        let (address, moved_base) = mode.address(cx, moved.end, self.bytes)?;
        let (pointer, bits) = (cx.pointer(address), 8 * self.bytes);
        let moved_base = cx.tainted(moved_base);
        if self.loads {
            moved.clone().skip(1).try_for_each(|index| require_distinct(cx, first, index))?;
            let loaded = cx.load_value(pointer, self.bytes * self.registers as u32, self.strength)?;
            for (place, index) in (0..).zip(moved) {
                let width = cx.width(index)?;
                let value = loaded.extract(place * bits, bits).map(|part| part.extend(width, self.signed));
                cx.define_slot(index, Slot { value, origin: Origin::ClearsRest })?;
            }
        } else {
            let parts = moved.map(|index| Ok(cx.value(index)?.extract(0, bits))).collect::<Result<Vec<_>>>()?;
            cx.store_value(pointer, Value::concat(&parts), self.strength)?;
        }
        if mode.writes_back() { cx.define_value(0, moved_base) } else { Ok(()) }
    }
}

impl Mode {
    pub fn writes_back(self) -> bool {
        matches!(self, Mode::PreIndex(_) | Mode::PostIndex(_))
    }

    /// The address that the operands from `index` on give, and what would be written back.
    pub fn address<'a>(self, cx: &mut Step<'_, 'a>, index: usize, bytes: u32) -> Result<(Term<'a>, Term<'a>)> {
        let base = if let Mode::Literal = self { addresses::whole(cx, index)? } else { addresses::base(cx, index)? };
        let offset = match self {
            Mode::Base | Mode::Literal => base.like(0),
            Mode::Offset(scale) if cx.symbol(index + 1).is_ok() && cx.instruction.opcode.ends_with("ui") => {
                addresses::scaled_offset(cx, index + 1, scale)?
            }
            Mode::Offset(scale) | Mode::PreIndex(scale) | Mode::PostIndex(scale) => {
                cx.imm_bits(index + 1, 64)? * base.like(scale)
            }
            Mode::Indexed => {
                let (signed, scaled) = (cx.imm(index + 2)? == 1, cx.imm(index + 3)? == 1);
                cx.bits(index + 1)?.extend(64, signed).shl_by(if scaled { bytes.ilog2() } else { 0 })
            }
        };
        Ok((if let Mode::PostIndex(_) = self { base } else { base + offset }, base + offset))
    }
}

/// The architecture leaves an instruction unpredictable if these two operands are one register.
pub(super) fn require_distinct(cx: &Step, first: usize, second: usize) -> Result<()> {
    let is_zero = |index| Ok(matches!(&cx.reg(index)?.reg, Reg::Physical(name) if name.ends_with("zr")));
    if cx.share_register(first, second) || is_zero(first)? && is_zero(second)? {
        return malformed(format!("{} is unpredictable with one register in two roles", cx.instruction.opcode));
    }
    Ok(())
}
