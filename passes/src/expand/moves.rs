//! Moves, constants, addresses and calls.

use mirtv_ir::{Instruction, Operand, RegFlags, Symbol, SymbolOperand};

use super::operands::{ALWAYS, NO_REGISTER, implicit, name_and_flags, read_back, reflag, split, still_live};
use crate::edit::{Builder, Immediate, physical};

/// The low bits of a shift operand, above which is the amount.
const ASR: i64 = 1;
const LSR: i64 = 3;
const RRX: i64 = 5;

const WORD: u64 = 0xffff_ffff;

/// A move of a shifted register. All but RRX set the flags.
pub(super) fn shift_by_one(b: &mut Builder, old: &Instruction) -> Option<()> {
    let shift = match old.opcode.as_str() {
        "RRX" => RRX,
        "LSRs1" | "MOVsrl_flag" | "MOVsrl_glue" => LSR | 1 << 3,
        "ASRs1" | "MOVsra_flag" | "MOVsra_glue" => ASR | 1 << 3,
        _ => return None,
    };
    let (explicit @ [_, _], others) = split(old) else { return None };
    let is_flags = |operand: &&Operand| {
        name_and_flags(operand).is_some_and(|(name, flags)| name == "cpsr" && flags.contains(RegFlags::DEF))
    };
    let sets = others.iter().find(is_flags).map(|flags| reflag(flags, RegFlags::empty(), RegFlags::IMPLICIT));
    let sets = if shift == RRX { NO_REGISTER } else { sets.unwrap_or(physical("cpsr", RegFlags::DEF)) };
    let others = others.iter().filter(|other| !is_flags(other)).cloned();
    b.emit("MOVsi", [explicit, &[Operand::Imm(shift)], &ALWAYS, &[sets]].concat().into_iter().chain(others));
    Some(())
}

/// The real move has a predicate, and reads the old value only implicitly.
pub(super) fn conditional(b: &mut Builder, old: &Instruction) -> Option<()> {
    let opcode = match old.opcode.as_str() {
        "VMOVScc" | "VMOVDcc" => old.opcode.replace("cc", ""),
        name @ ("t2MOVCClsl" | "t2MOVCClsr" | "t2MOVCCasr" | "t2MOVCCror") => {
            format!("t2{}ri", name[7..].to_uppercase())
        }
        name if (name.contains("MOVCC") || name.contains("MVNCC"))
            && !name.ends_with("imm")
            && !name.starts_with("tM") =>
        {
            name.replace("CC", "")
        }
        _ => return None,
    };
    let [result, kept, rest @ ..] = split(old).0 else { return None };
    let may_set_flags = (!opcode.starts_with('V') && !opcode.ends_with("16")).then_some(NO_REGISTER);
    b.succeed(old, &opcode, [result].into_iter().chain(rest).cloned().chain(may_set_flags).chain([implicit(kept)]));
    Some(())
}

/// A move of 32 bits, perhaps on a condition.
struct Wide<'i> {
    result: &'i Operand,
    value: &'i Operand,
    predicate: &'i [Operand],
    kept: Option<Operand>,
}

impl<'i> Wide<'i> {
    fn of(old: &'i Instruction) -> Option<Self> {
        match (old.opcode.trim_start_matches("t2"), split(old).0) {
            ("MOVi32imm", [result, value]) => Some(Wide { result, value, predicate: &ALWAYS, kept: None }),
            ("MOVCCi32imm", [result, kept, value, predicate @ ..]) => {
                Some(Wide { result, value, predicate, kept: Some(implicit(kept)) })
            }
            _ => None,
        }
    }

    /// One instruction that writes the result, and perhaps one that amends it. Each ends with `last`.
    fn emit(
        self,
        b: &mut Builder,
        old: &Instruction,
        first: (&str, Operand),
        second: Option<(&str, Operand)>,
        last: &[Operand],
    ) {
        let start = [&[self.result.clone(), first.1], self.predicate, last].concat();
        let Some((opcode, value)) = second else { return b.succeed(old, first.0, start.into_iter().chain(self.kept)) };
        b.emit(first.0, start.iter().map(still_live).chain(self.kept)).flags = old.flags;
        b.succeed(old, opcode, [&[self.result.clone(), read_back(self.result), value], self.predicate, last].concat());
    }
}

fn half_of(symbol: &SymbolOperand, half: &str) -> Operand {
    let mut part = symbol.clone();
    part.target_flags.insert(0, format!("arm-{half}16").into());
    Operand::Symbol(part.into())
}

/// MOVW, and MOVT unless the top half is zero.
pub(super) fn halves(b: &mut Builder, old: &Instruction) -> Option<()> {
    let (wide, thumb) = (Wide::of(old)?, if old.opcode.starts_with("t2") { "t2" } else { "" });
    (b.target.has_wide_moves() || !thumb.is_empty()).then_some(())?;
    let (low, high) = match wide.value {
        Operand::Symbol(symbol) => (half_of(symbol, "lo"), Some(half_of(symbol, "hi"))),
        number => {
            let word = Immediate::of(b.function(), number)?.masked(b, WORD);
            let high = (!word.fits(b, &[0xffff])).then(|| word.shifted_right(b, 16).into());
            (word.masked(b, 0xffff).into(), high)
        }
    };
    let (movw, movt) = (format!("{thumb}MOVi16"), format!("{thumb}MOVTi16"));
    wide.emit(b, old, (&movw, low), high.map(|high| (&*movt, high)), &[]);
    Some(())
}

/// Where the bits of a modified immediate may be: eight of them, at an even place.
fn windows() -> [u64; 16] {
    std::array::from_fn(|place| 0xffu32.rotate_left(2 * place as u32).into())
}

/// Two modified immediates whose bits together are the low 32 of `value`.
fn two_bytes(b: &mut Builder, value: Immediate) -> Option<[Immediate; 2]> {
    windows().into_iter().find_map(|window| {
        let rest = value.masked(b, WORD & !window);
        rest.fits(b, &windows()).then(|| [value.masked(b, window), rest])
    })
}

/// Before ARMv6T2: `a | b`, or for the negation of such a value `!(a - 1) - b`.
pub(super) fn two_immediates(b: &mut Builder, old: &Instruction) -> Option<()> {
    let wide = Wide::of(old)?;
    let value = Immediate::of(b.function(), wide.value)?;
    let (opcodes, [first, second]) = match two_bytes(b, value) {
        Some(parts) => (["MOVi", "ORRri"], parts),
        None => {
            let negated = value.negated(b);
            let [first, second] = two_bytes(b, negated)?;
            let less = first.plus(b, -1);
            less.fits(b, &windows()).then_some((["MVNi", "SUBri"], [less, second]))?
        }
    };
    wide.emit(b, old, (opcodes[0], first.into()), Some((opcodes[1], second.into())), &[NO_REGISTER]);
    Some(())
}

/// The distance from a label, in two halves, and then the program counter is added at that label.
pub(super) fn relative_address(b: &mut Builder, old: &Instruction) -> Option<()> {
    let (thumb, add) = match old.opcode.as_str() {
        "MOV_ga_pcrel" => ("", "PICADD"),
        "MOV_ga_pcrel_ldr" => ("", "PICLDR"),
        "t2MOV_ga_pcrel" => ("t2", "tPICADD"),
        _ => return None,
    };
    let [result, Operand::Symbol(symbol)] = split(old).0 else { return None };
    let labelled = b.function().instructions().filter(|found| found.opcode.contains("PIC"));
    let labels = labelled.filter_map(|found| {
        if let Some(Operand::Imm(label)) = found.operands.get(2) { label.checked_add(1) } else { None }
    });
    let label = Operand::Imm(labels.max().unwrap_or(0));
    b.emit(&format!("{thumb}MOVi16_ga_pcrel"), [still_live(result), half_of(symbol, "lo"), label.clone()]);
    b.emit(
        &format!("{thumb}MOVTi16_ga_pcrel"),
        [still_live(result), read_back(result), half_of(symbol, "hi"), label.clone()],
    );
    b.succeed(
        old,
        add,
        [result.clone(), read_back(result), label]
            .into_iter()
            .chain(ALWAYS.clone().into_iter().filter(|_| thumb.is_empty())),
    );
    Some(())
}

pub(super) fn thread_pointer(b: &mut Builder, old: &Instruction) -> Option<()> {
    let routine = Operand::Symbol(SymbolOperand::new(Symbol::External("__aeabi_read_tp".into())).into());
    match old.opcode.as_str() {
        "TPsoft" => b.succeed(old, "BL", [routine]),
        "tTPsoft" => b.succeed(old, "tBL", ALWAYS.clone().into_iter().chain([routine])),
        _ => return None,
    }
    Some(())
}

/// A jump. The stack has been adjusted by now, so the operand that says how far goes.
pub(super) fn tail_call(b: &mut Builder, old: &Instruction) -> Option<()> {
    let ([callee, Operand::Imm(_), mask @ ..], true) = (split(old).0, old.opcode.starts_with("TCRETURN")) else {
        return None;
    };
    let is_thumb = b.target.triple.starts_with("thumb") || b.target.processor(b.module, b.function()).has("thumb-mode");
    let (opcode, predicate): (_, &[_]) = match (is_thumb, matches!(callee, Operand::Symbol(_))) {
        (true, true) => (if b.target.triple.contains("apple") { "tTAILJMPd" } else { "tTAILJMPdND" }, &ALWAYS),
        (true, false) => ("tTAILJMPr", &[]),
        (false, true) => ("TAILJMPd", &[]),
        (false, false) => ("TAILJMPr", &[]),
    };
    b.succeed(old, opcode, [std::slice::from_ref(callee), predicate, mask].concat());
    Some(())
}

/// A load or store of a pair of registers, which the real instruction names one by one.
pub(super) fn pair_transfer(b: &mut Builder, old: &Instruction) -> Option<()> {
    let opcode = match old.opcode.as_str() {
        "LOADDUAL" => "LDRD",
        "STOREDUAL" => "STRD",
        _ => return None,
    };
    let (pair, address) = split(old).0.split_first()?;
    let (name, flags) = name_and_flags(pair)?;
    let halves = name.split('_').map(|half| physical(half, flags - RegFlags::RENAMABLE));
    b.succeed(old, opcode, halves.chain(address.iter().chain(&ALWAYS).cloned()));
    Some(())
}
