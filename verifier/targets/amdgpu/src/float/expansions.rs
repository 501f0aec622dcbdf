//! The sequences by which the chip carries out an operation of LLVM IR that it has no instruction for.

use mirtv_ir::Function;
use mirtv_machine::Table;
use mirtv_term::Term;

use super::generic::apply;
use super::mode::{Flushing, Fpu, Mode};
use super::operations::ESTIMATES;
use crate::NO_EMULATOR;

/// `G_FDIV`, by AMD's macro.
const DIVIDE: &str = "IR_AMDGPU_DIVIDE";

pub(super) fn add_opcodes(table: &mut Table) {
    table.add(DIVIDE, NO_EMULATOR, |cx| apply(cx, Mode::of(cx)?, "f=ff", |fpu, x| fpu.divide(x[0], x[1])));
}

/// Has a function of LLVM IR divide as the `output` seems to.
pub fn choose(function: &mut Function, output: &Function) {
    let has = |opcode: String| output.instructions().any(|found| found.opcode.starts_with(&opcode));
    let widths: Vec<_> = [32, 64].into_iter().filter(|bits| has(format!("V_DIV_FMAS_F{bits}"))).collect();
    let Function { blocks, vregs, .. } = function;
    for found in blocks.iter_mut().flat_map(|block| &mut block.instructions).filter(|it| it.opcode == "G_FDIV") {
        let ty = mirtv_machine::virtual_register(&found.operands[0]).and_then(|it| vregs[it.0 as usize].ty);
        if ty.is_some_and(|ty| widths.contains(&ty.element().bits())) {
            found.opcode = DIVIDE.into();
        }
    }
}

impl<'a> Fpu<'_, '_, 'a> {
    fn divide(&mut self, numerator: Term<'a>, denominator: Term<'a>) -> Term<'a> {
        let (bits, one) = (self.bits, numerator.float_like(1.0));
        let [below, _] = self.division_scale(&[denominator, denominator, numerator]);
        let [above, is_scaled] = self.division_scale(&[numerator, denominator, numerator]);
        let mut reciprocal = self.estimate(&ESTIMATES[0], below);
        let mut exact = self.with(Flushing::NONE);
        for _ in 0..bits / 32 {
            let error = exact.fma(&[below.fneg(), reciprocal, one]);
            reciprocal = exact.fma(&[error, reciprocal, reciprocal]);
        }
        let mut quotient = exact.multiply(above, reciprocal);
        let mut remainder = exact.fma(&[below.fneg(), quotient, above]);
        if bits == 32 {
            quotient = exact.fma(&[remainder, reciprocal, quotient]);
            remainder = exact.fma(&[below.fneg(), quotient, above]);
        }
        let rounded = self.unknown("amdgcn.div.fmas", bits, &[remainder, reciprocal, quotient, is_scaled]);
        self.unknown("amdgcn.div.fixup", bits, &[rounded, denominator, numerator])
    }
}
