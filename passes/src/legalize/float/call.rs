//! Calling a routine of the runtime library, by AArch64's or ARM's procedure call standard.

use mirtv_ir::{Operand, Reg, RegFlags, RegOperand, Symbol, SymbolOperand, Type};

use crate::edit::Extension::Any;
use crate::edit::{Builder, Value, physical};
use crate::target::Architecture;
use crate::types::s;

/// ARM's condition code for an instruction that always runs.
const ALWAYS: i64 = 14;

/// Which registers a value goes in. Pointers are integers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Integer,
    Float,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Convention {
    AArch64,
    Arm { floats_in_vfp: bool, is_thumb: bool },
}

/// The registers that hold one value, the lowest first, and the size of each.
type Home = (Vec<String>, u32);

/// Whether the library has the routines of ARM's run-time ABI.
pub(super) fn has_aeabi(b: &Builder) -> bool {
    b.target.architecture == Architecture::Arm && ["eabi", "android"].iter().any(|name| b.target.triple.contains(name))
}

impl Convention {
    /// `None` on systems whose conventions depart from the standards.
    fn of(b: &Builder, routine: &str) -> Option<Convention> {
        let (triple, processor) = (&b.target.triple, b.target.processor(b.module, b.function()));
        match b.target.architecture {
            _ if !b.target.is_elf() => None,
            Architecture::Amdgpu => None,
            Architecture::AArch64 => Some(Convention::AArch64),
            Architecture::Arm => Some(Convention::Arm {
                floats_in_vfp: triple.ends_with("hf")
                    && !routine.starts_with("__aeabi_")
                    && !processor.has("soft-float"),
                is_thumb: triple.starts_with("thumb") || processor.has("thumb-mode"),
            }),
        }
    }

    /// `None` if a value would go on the stack. A pair of registers starts at an even one.
    fn homes(self, values: impl Iterator<Item = (Class, Type)>) -> Option<Vec<Home>> {
        let mut next = [0u32; 2];
        let has_vfp = matches!(self, Convention::Arm { floats_in_vfp: true, .. });
        let place = |(class, ty): (Class, Type)| {
            let bits = ty.bits();
            // On ARM, `d0` is `s0` and `s1`.
            let (class, letter, size, slots) = match (self == Convention::AArch64, class, bits) {
                (true, Class::Integer, ..=32) => (class, 'w', 32, 1),
                (true, Class::Integer, 64 | 128) => (class, 'x', 64, 1),
                (true, Class::Float, 16 | 32 | 64 | 128) => {
                    (class, ['h', 's', 'd', 'q'][bits.ilog2() as usize - 4], bits, 1)
                }
                (false, Class::Float, 32) if has_vfp => (class, 's', 32, 1),
                (false, Class::Float, 64) if has_vfp => (class, 'd', 64, 2),
                (false, Class::Float, 16) if has_vfp => return None,
                (false, _, ..=32 | 64) => (Class::Integer, 'r', 32, 1),
                _ => return None,
            };
            let (next, count) = (&mut next[class as usize], bits.div_ceil(size));
            let first = next.next_multiple_of(count * slots) / slots;
            *next = (first + count) * slots;
            (*next <= if letter == 'r' { 4 } else { 8 })
                .then(|| ((first..first + count).map(|number| format!("{letter}{number}")).collect(), size))
        };
        values.map(place).collect()
    }

    fn predicate(self) -> Vec<Operand> {
        match self {
            Convention::AArch64 => Vec::new(),
            Convention::Arm { .. } => {
                vec![Operand::Imm(ALWAYS), Operand::Reg(RegOperand::new(Reg::None, RegFlags::empty()))]
            }
        }
    }

    /// Marks the start or the end of a call that passes nothing on the stack.
    fn adjust_stack(self, b: &mut Builder, opcode: &str) {
        // ARM spells it -1 that the callee pops nothing.
        let popped = if self != Convention::AArch64 && opcode == "ADJCALLSTACKUP" { -1 } else { 0 };
        let stack = [RegFlags::DEF, RegFlags::empty()].map(|flags| physical("sp", flags | RegFlags::IMPLICIT));
        b.emit(opcode, [Operand::Imm(0), Operand::Imm(popped)].into_iter().chain(self.predicate()).chain(stack));
    }

    fn branch(self, b: &mut Builder, routine: &str, [arguments, results]: [&[Home]; 2]) {
        let (opcode, mut operands) = match self {
            Convention::Arm { is_thumb: true, .. } => ("tBL", self.predicate()),
            _ => ("BL", Vec::new()),
        };
        let (uses, sets) = (RegFlags::IMPLICIT, RegFlags::IMPLICIT | RegFlags::DEF);
        operands.extend([
            Operand::Symbol(SymbolOperand::new(Symbol::External(routine.into())).into()),
            Operand::RegMask(if self == Convention::AArch64 { "csr_aarch64_aapcs" } else { "csr_aapcs" }.into()),
            physical("lr", sets),
            physical("sp", uses),
        ]);
        for (homes, flags) in [(arguments, uses), (results, sets)] {
            operands.extend(homes.iter().flat_map(|home| &home.0).map(|name| physical(name, flags)));
        }
        b.emit(opcode, operands);
    }
}

/// Calls `routine`, and defines `results` as what it returns.
pub(super) fn call(
    b: &mut Builder,
    routine: &str,
    arguments: &[(Class, Value)],
    results: &[(Class, Value)],
) -> Option<()> {
    let convention = Convention::of(b, routine)?;
    let homes = |values: &[(Class, Value)]| convention.homes(values.iter().map(|(class, x)| (*class, x.ty)));
    let (passed, returned, mut parts) = (homes(arguments)?, homes(results)?, Vec::new());
    for (&(_, x), &(_, size)) in arguments.iter().zip(&passed) {
        parts.extend(if x.bits() == size { vec![x] } else { b.split_scalar(x, s(size), Any) });
    }
    convention.adjust_stack(b, "ADJCALLSTACKDOWN");
    for (name, part) in passed.iter().flat_map(|home| &home.0).zip(parts) {
        b.emit("COPY", [physical(name, RegFlags::DEF), part.into()]);
    }
    convention.branch(b, routine, [&passed, &returned]);
    let mut read = |(names, size): &Home| -> Vec<_> {
        names.iter().map(|name| b.op("COPY", s(*size), [physical(name, RegFlags::empty())])).collect()
    };
    let parts: Vec<_> = returned.iter().map(&mut read).collect();
    convention.adjust_stack(b, "ADJCALLSTACKUP");
    results.iter().zip(parts).try_for_each(|(&(_, result), parts)| b.define_from_parts(result, &parts))
}
