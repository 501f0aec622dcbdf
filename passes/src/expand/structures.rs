//! VLD1 to VLD4 and VST1 to VST4. A pseudo names a tuple of Q registers, and the instruction its D registers.

use mirtv_ir::{Instruction, Operand};

use super::operands::{Tuple, implicit, split};
use crate::edit::Builder;

/// A pseudo's name in parts, as in `VLD` `3` `DUP` `q` `16` `Odd` `Pseudo` `_UPD`.
struct Name<'n> {
    direction: &'n str,
    vectors: u32,
    form: &'n str,
    is_quad: bool,
    bits: u32,
    part: &'n str,
    writeback: &'n str,
}

impl<'n> Name<'n> {
    fn of(opcode: &'n str) -> Option<Self> {
        let (stem, writeback) = opcode.split_once("Pseudo")?;
        let direction = stem.get(..3).filter(|start| ["VLD", "VST"].contains(start))?;
        let (form, sized) = stem.get(4..)?.split_at(stem.get(4..)?.find(['d', 'q'])?);
        let part = sized[1..].trim_start_matches(|letter: char| letter.is_ascii_digit());
        let bits = sized[1..sized.len() - part.len()].parse().ok().filter(|bits| [8, 16, 32, 64].contains(bits))?;
        let vectors = stem.get(3..4)?.parse().ok().filter(|vectors| (1..=4).contains(vectors))?;
        Some(Name { direction, vectors, form, is_quad: sized.starts_with('q'), bits, part, writeback })
    }

    /// The real opcode, for a list of D registers (`d`) or of every other one (`q`).
    fn real(&self, list: char, rest: &str, writeback: &str) -> String {
        format!("{}{}{}{list}{}{rest}{writeback}", self.direction, self.vectors, self.form, self.bits)
    }

    /// An operand for each vector's D register, from the one at `first`.
    fn each(&self, tuple: Tuple, first: u32) -> Vec<Operand> {
        (0..self.vectors).map(|vector| tuple.double(first + vector * (1 + u32::from(self.is_quad)))).collect()
    }
}

/// Emits the instruction with `list` for each tuple of `operands`, which stay as implicit operands. The tuple that a
/// load reads only to keep the rest of it is not `listed` again.
fn emit(
    b: &mut Builder,
    old: &Instruction,
    (opcode, operands): (&str, &[Operand]),
    listed: bool,
    list: impl Fn(Tuple) -> Vec<Operand>,
) {
    let (mut explicit, mut tuples) = (Vec::new(), Vec::new());
    for operand in operands {
        match Tuple::of(operand) {
            Some(tuple) => {
                explicit.extend((listed || tuples.is_empty()).then(|| list(tuple)).into_iter().flatten());
                tuples.insert(0, implicit(operand));
            }
            None => explicit.push(operand.clone()),
        }
    }
    b.emit(opcode, explicit.into_iter().chain(tuples).chain(split(old).1.iter().cloned()))
        .memory
        .clone_from(&old.memory);
}

pub(super) fn whole_registers(b: &mut Builder, old: &Instruction) -> Option<()> {
    let (name, mut operands) = (Name::of(&old.opcode).filter(|name| name.form != "LN")?, split(old).0.to_vec());
    let (mut writeback, is_odd) = (name.writeback.replace("WB", "wb"), name.part.eq_ignore_ascii_case("odd"));
    match (name.vectors, name.form) {
        (1, _) => {
            let (letter, length) = if name.part.ends_with('T') { ("T", 3) } else { ("Q", 4) };
            // These step by their own size, which the real instruction says in its name and not by an operand.
            if writeback == "_UPD" {
                writeback = "wb_fixed".into();
                (old.defs + 2 < operands.len()).then(|| operands.remove(old.defs + 2))?;
            }
            let first = if name.part.starts_with("High") { length } else { 0 };
            emit(b, old, (&name.real('d', letter, &writeback), &operands), false, |tuple| vec![tuple.double(first)]);
        }
        (2, "DUP") => {
            let places = [u32::from(is_odd), u32::from(is_odd) + 2];
            emit(b, old, (&name.real('d', "x2", &writeback), &operands), false, |tuple| vec![tuple.doubles(&places)]);
        }
        (2, _) => emit(b, old, (&name.real('q', "", &writeback), &operands), false, |tuple| vec![tuple.double(0)]),
        _ => {
            let opcode = name.real(if name.is_quad { 'q' } else { 'd' }, "", &writeback);
            emit(b, old, (&opcode, &operands), false, |tuple| name.each(tuple, is_odd.into()));
        }
    }
    Some(())
}

/// A lane in the upper half of a Q register is a lower-numbered lane of its second D register.
pub(super) fn one_lane(b: &mut Builder, old: &Instruction) -> Option<()> {
    let (name, mut operands) = (Name::of(&old.opcode).filter(|name| name.form == "LN")?, split(old).0.to_vec());
    let place = operands.len().checked_sub(3)?;
    let Operand::Imm(lane) = &mut operands[place] else { return None };
    let per_double = i64::from(64 / name.bits);
    let half = u32::try_from(*lane / per_double).ok().filter(|&half| half <= name.is_quad.into())?;
    *lane %= per_double;
    let opcode = name.real(if name.is_quad && name.vectors > 1 { 'q' } else { 'd' }, "", name.writeback);
    emit(b, old, (&opcode, &operands), true, |tuple| name.each(tuple, half));
    Some(())
}
