//! AArch64, little-endian.

mod registers;

use mirtv_ir::Name;

use super::{Booleans, Passed, RegisterFile, Table, Target, Unit};
use crate::machine::Program;

pub(super) struct AArch64;

impl Target for AArch64 {
    fn add_opcodes(&self, _table: &mut Table) {}

    fn registers(&self) -> RegisterFile {
        registers::file()
    }

    fn pointer_bits(&self) -> u32 {
        64
    }

    fn stack_pointer(&self) -> Unit {
        registers::SP
    }

    fn class_width(&self, class: &str) -> Option<u32> {
        registers::class_width(class)
    }

    fn sub_register(&self, name: &str, class: Option<&str>) -> Option<(u32, u32)> {
        registers::sub_register(name, class)
    }

    fn kept_for_caller(&self, _: &Program) -> Vec<Name> {
        registers::callee_saved().chain(["sp".into()]).collect()
    }

    fn result_registers(&self) -> &'static [&'static str] {
        &["x0", "x1", "q0", "q1"]
    }

    /// Integers go in X registers, with a 128-bit one in an even pair, and floats in V registers.
    fn routine_registers(&self, _: &Program, _: &str, values: &[Passed]) -> Option<Vec<Vec<Name>>> {
        let (mut integers, mut floats) = (0u32, 0);
        let place = |value: &Passed| {
            let (letter, next, count) = match *value {
                Passed::Int(..=32) => ('w', &mut integers, 1),
                Passed::Int(bits @ (64 | 128)) => ('x', &mut integers, bits / 64),
                Passed::Float(bits) => (registers::float_letter(bits)?, &mut floats, 1),
                Passed::Int(_) => return None,
            };
            *next = next.next_multiple_of(count) + count;
            (*next <= 8).then(|| (*next - count..*next).map(|number| format!("{letter}{number}").into()).collect())
        };
        values.iter().map(place).collect()
    }

    fn booleans(&self, vector: bool) -> Booleans {
        if vector { Booleans::ZeroOrAllOnes } else { Booleans::ZeroOrOne }
    }
}
