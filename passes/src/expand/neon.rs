//! NEON's other pseudos.

use mirtv_ir::{Instruction, Operand, RegFlags};

use super::operands::{Tuple, implicit, name_and_flags, read_back, split, still_live};
use crate::edit::{Builder, physical};

impl Builder<'_> {
    /// Emits an instruction that takes over the implicit operands and the memory operands of `old`.
    pub(super) fn succeed(&mut self, old: &Instruction, opcode: &str, operands: impl IntoIterator<Item = Operand>) {
        let made = self.emit(opcode, operands.into_iter().chain(split(old).1.iter().cloned()));
        (made.memory, made.flags) = (old.memory.clone(), old.flags);
    }
}

/// The table is named by its first D register.
pub(super) fn table(b: &mut Builder, old: &Instruction) -> Option<()> {
    let opcode = old.opcode.strip_suffix("Pseudo").filter(|opcode| opcode.starts_with("VTB"))?;
    let (mut operands, place) = (split(old).0.to_vec(), if opcode.starts_with("VTBX") { 2 } else { 1 });
    let first = Tuple::of(operands.get(place)?)?.double(0);
    let whole = std::mem::replace(&mut operands[place], first);
    b.succeed(old, opcode, operands.into_iter().chain([implicit(&whole)]));
    Some(())
}

/// A load or store multiple of two D registers.
pub(super) fn quad_transfer(b: &mut Builder, old: &Instruction) -> Option<()> {
    let ("VLDMQIA" | "VSTMQIA", [quad, address @ ..]) = (old.opcode.as_str(), split(old).0) else { return None };
    let tuple = Tuple::of(quad)?;
    b.succeed(
        old,
        &old.opcode.replace('Q', "D"),
        address.iter().cloned().chain([tuple.double(0), tuple.double(1), implicit(quad)]),
    );
    Some(())
}

/// An S register is a lane of a D register, whose other lane may hold nothing.
pub(super) fn duplicate_float(b: &mut Builder, old: &Instruction) -> Option<()> {
    let size = old.opcode.strip_prefix("VDUPf")?.strip_suffix('f')?;
    let [result, single, predicate @ ..] = split(old).0 else { return None };
    let (name, flags) = name_and_flags(single)?;
    let number: u32 = name.strip_prefix('s')?.parse().ok()?;
    let lane = [physical(&format!("d{}", number / 2), flags & RegFlags::UNDEF), Operand::Imm((number % 2).into())];
    b.succeed(
        old,
        &format!("VDUPLN32{size}"),
        [std::slice::from_ref(result), &lane[..], predicate, &[implicit(single)]].concat(),
    );
    Some(())
}

pub(super) fn set_lane(b: &mut Builder, old: &Instruction) -> Option<()> {
    let per_double = match old.opcode.as_str() {
        "VSETLNi8Q" => 8,
        "VSETLNi16Q" => 4,
        _ => return None,
    };
    let [result, vector, value, Operand::Imm(lane), predicate @ ..] = split(old).0 else { return None };
    let half = u32::try_from(lane / per_double).ok().filter(|&half| half < 2)?;
    let operands = [
        Tuple::of(result)?.double(half),
        Tuple::of(vector)?.double(half),
        value.clone(),
        Operand::Imm(lane % per_double),
    ];
    b.succeed(
        old,
        old.opcode.trim_end_matches('Q'),
        [&operands, predicate, &[implicit(vector), implicit(result)]].concat(),
    );
    Some(())
}

/// `mask & set | !mask & clear`, by whichever instruction overwrites the operand that shares the result's register.
pub(super) fn bit_select(b: &mut Builder, old: &Instruction) -> Option<()> {
    let size = old.opcode.strip_prefix("VBSP")?;
    let [result, mask, set, clear, predicate @ ..] = split(old).0 else { return None };
    let shares =
        |operand: &Operand| name_and_flags(operand).map(|found| found.0) == name_and_flags(result).map(|found| found.0);
    let (opcode, inputs) = match () {
        () if shares(clear) => ("VBIT", [clear.clone(), set.clone(), mask.clone()]),
        () if shares(set) => ("VBIF", [set.clone(), clear.clone(), mask.clone()]),
        () if shares(mask) => ("VBSL", [mask.clone(), set.clone(), clear.clone()]),
        () => {
            b.emit(&format!("VORR{size}"), [result, mask, mask].into_iter().chain(predicate).map(still_live));
            ("VBSL", [read_back(result), set.clone(), clear.clone()])
        }
    };
    b.succeed(old, &format!("{opcode}{size}"), [std::slice::from_ref(result), &inputs[..], predicate].concat());
    Some(())
}
