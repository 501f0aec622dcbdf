//! Matrix multiply-adds. Each reads every lane, so it is an ordered event whose operands must agree lane by lane. The
//! intrinsic and its instructions make the same event.

use mirtv_generic::lanes::require;
use mirtv_ir::Operand;
use mirtv_machine::{Event, EventKind, Result, Step, Table, Value};

use super::instructions::refuse;
use crate::NO_EMULATOR;
use crate::operands::modifier::{NEG, NEG_HIGH, OP_SEL, OP_SEL_HIGH};
use crate::operands::with_signs;

/// The result's type, the shape and the factors' types, as the intrinsics spell them.
#[rustfmt::skip]
const DENSE: [&str; 11] = [
    "f32.16x16x16.f16", "f32.16x16x16.bf16", "f16.16x16x16.f16", "bf16.16x16x16.bf16",
    "i32.16x16x16.iu8", "i32.16x16x16.iu4", "i32.16x16x32.iu4",
    "f32.16x16x16.fp8.fp8", "f32.16x16x16.fp8.bf8", "f32.16x16x16.bf8.fp8", "f32.16x16x16.bf8.bf8",
];
#[rustfmt::skip]
const SPARSE: [&str; 11] = [
    "f32.16x16x32.f16", "f32.16x16x32.bf16", "f16.16x16x32.f16", "bf16.16x16x32.bf16",
    "i32.16x16x32.iu8", "i32.16x16x32.iu4", "i32.16x16x64.iu4",
    "f32.16x16x32.fp8.fp8", "f32.16x16x32.fp8.bf8", "f32.16x16x32.bf8.fp8", "f32.16x16x32.bf8.bf8",
];
#[rustfmt::skip]
const MFMA: [&str; 39] = [
    "f32.32x32x1f32", "f32.16x16x1f32", "f32.4x4x1f32", "f32.32x32x2f32", "f32.16x16x4f32",
    "f32.32x32x4f16", "f32.16x16x4f16", "f32.4x4x4f16", "f32.32x32x8f16", "f32.16x16x16f16",
    "i32.32x32x4i8", "i32.16x16x4i8", "i32.4x4x4i8", "i32.32x32x8i8", "i32.16x16x16i8",
    "f32.32x32x2bf16", "f32.16x16x2bf16", "f32.4x4x2bf16", "f32.32x32x4bf16", "f32.16x16x8bf16",
    "f32.32x32x4bf16.1k", "f32.16x16x4bf16.1k", "f32.4x4x4bf16.1k", "f32.32x32x8bf16.1k", "f32.16x16x16bf16.1k",
    "f64.16x16x4f64", "f64.4x4x4f64", "i32.16x16x32.i8", "i32.32x32x16.i8", "f32.16x16x8.xf32", "f32.32x32x4.xf32",
    "f32.16x16x32.fp8.fp8", "f32.16x16x32.fp8.bf8", "f32.16x16x32.bf8.fp8", "f32.16x16x32.bf8.bf8",
    "f32.32x32x16.fp8.fp8", "f32.32x32x16.fp8.bf8", "f32.32x32x16.bf8.fp8", "f32.32x32x16.bf8.bf8",
];

pub(super) fn add_opcodes(table: &mut Table) {
    for (family, variants) in [("wmma", DENSE), ("swmmac", SPARSE)] {
        table.defer("llvm", move |table| {
            for product in variants.map(|variant| Product { family, variant }) {
                let name = format!("llvm.amdgcn.{family}.{}", product.variant);
                table.add(name, NO_EMULATOR, move |cx| product.intrinsic(cx));
            }
        });
        table.defer(&opcode(family, ""), move |table| {
            variants.into_iter().for_each(|variant| Product { family, variant }.add_instructions(table));
        });
    }
    table.defer("llvm", |table| {
        for variant in MFMA {
            table.add(format!("llvm.amdgcn.mfma.{variant}"), NO_EMULATOR, move |cx| mfma(cx, variant, 2));
        }
    });
    table.defer("V_MFMA", |table| {
        for variant in MFMA {
            let stem = opcode("mfma", &variant.replace(".i8", "i8").replace(".xf32", "xf32"));
            for suffix in ["", "_vgprcd", "_mac", "_mac_vgprcd"] {
                table.add(format!("{stem}{suffix}_e64"), NO_EMULATOR, move |cx| mfma(cx, variant, 1));
            }
        }
    });
}

fn opcode(family: &str, variant: &str) -> String {
    format!("V_{family}_{variant}").replace('.', "_").to_uppercase()
}

/// `controls` are the immediates that change the result.
fn happen<'a>(cx: &mut Step<'_, 'a>, name: &str, controls: &[i64], operands: &[Value<'a>]) -> Result<()> {
    let mode = super::mode::Mode::of(cx)?.bits();
    let mut event = Event::new(EventKind::Opaque, format!("{name} {controls:?} in mode {mode}")).result(cx.width(0)?);
    event = event.among(cx.company());
    let result = cx.event(operands.iter().fold(event, |event, &operand| event.arg("a matrix operand", operand)))?[0];
    cx.define_value(0, result)
}

/// The addend, where an immediate stands for every element.
fn addend<'a>(cx: &mut Step<'_, 'a>, index: usize, element_bits: u32) -> Result<Value<'a>> {
    let width = cx.width(0)?;
    require(cx, width.is_multiple_of(element_bits))?;
    match cx.operand(index)? {
        Operand::Reg(_) => require(cx, cx.width(index)? == width).and_then(|()| cx.value(index)),
        _ => Ok(cx.terms.int(element_bits, cx.imm(index)?).splat(width / element_bits).into()),
    }
}

fn mfma(cx: &mut Step, variant: &str, first: usize) -> Result<()> {
    let addend = addend(cx, first + 2, if variant.starts_with("f64") { 64 } else { 32 })?;
    let operands = [cx.value(first)?, cx.value(first + 1)?, addend];
    let controls = [cx.imm(first + 3)?, cx.imm(first + 4)?, cx.imm(first + 5)?];
    happen(cx, &format!("mfma.{variant}"), &controls, &operands)
}

#[derive(Clone, Copy)]
struct Product {
    family: &'static str,
    variant: &'static str,
}

/// What a [`Product`] works on.
#[derive(Default)]
struct Inputs<'a> {
    /// The two factors, the addend, and for a sparse product its indices.
    values: Vec<Value<'a>>,
    signed: [bool; 2],
    clamps: bool,
    /// Whether a 16-bit addend and result lie in the high halves of their registers.
    high: bool,
}

impl Product {
    fn is_sparse(self) -> bool {
        self.family == "swmmac"
    }

    fn is_integer(self) -> bool {
        self.variant.starts_with('i')
    }

    fn result_bits(self) -> u32 {
        if self.variant[1..].starts_with("32") { 32 } else { 16 }
    }

    fn factor_bits(self) -> u32 {
        [("4", 4), ("8", 8)].into_iter().find(|(end, _)| self.variant.ends_with(end)).map_or(16, |found| found.1)
    }

    fn add_instructions(self, table: &mut Table) {
        let stem = opcode(self.family, self.variant);
        for (wave, tie) in ["w32", "w64"].into_iter().flat_map(|wave| [(wave, "twoaddr"), (wave, "threeaddr")]) {
            if !self.is_sparse() || tie == "twoaddr" {
                table.add(format!("{stem}_{wave}_{tie}"), NO_EMULATOR, move |cx| self.instruction(cx, false));
            }
            if !self.is_sparse() && DENSE[..6].contains(&self.variant) {
                table.add(format!("{stem}_{tie}_{wave}"), NO_EMULATOR, move |cx| self.instruction(cx, true));
            }
        }
    }

    fn happen<'a>(self, cx: &mut Step<'_, 'a>, inputs: &Inputs<'a>) -> Result<()> {
        let controls = [inputs.signed[0], inputs.signed[1], inputs.clamps, inputs.high].map(i64::from);
        happen(cx, &format!("{}.{}", self.family, self.variant), &controls, &inputs.values)
    }

    /// Adds two bits of the operand `index` for each element of the first factor. `key` says which such group.
    fn add_indices<'a>(self, cx: &mut Step<'_, 'a>, inputs: &mut Inputs<'a>, index: usize, key: u32) -> Result<()> {
        let (bits, indices) = (2 * inputs.values[0].width() / self.factor_bits(), cx.value(index)?);
        require(cx, bits > 0 && (key + 1) * bits <= indices.width())?;
        inputs.values.push(indices.extract(key * bits, bits));
        Ok(())
    }

    fn intrinsic(self, cx: &mut Step) -> Result<()> {
        let (mut inputs, mut next) = (Inputs::default(), 2);
        for signed in &mut inputs.signed {
            *signed = self.is_integer() && cx.imm(next)? != 0;
            next += usize::from(self.is_integer());
            inputs.values.push(cx.value(next)?);
            next += 1;
        }
        inputs.values.push(addend(cx, next, self.result_bits())?);
        if self.is_sparse() {
            next += 1;
            self.add_indices(cx, &mut inputs, next, 0)?;
        }
        inputs.clamps = self.is_integer() && cx.imm(next + 1)? != 0;
        inputs.high = !self.is_sparse() && self.result_bits() == 16 && cx.imm(next + 1)? != 0;
        self.happen(cx, &inputs)
    }

    fn instruction(self, cx: &mut Step, is_gfx11: bool) -> Result<()> {
        let (mut inputs, mut next) = (Inputs::default(), 1);
        let mut modifiers = |cx: &Step, present: bool| {
            next += 1 + usize::from(present);
            Ok((if present { cx.imm_below(next - 2, 16)? } else { OP_SEL_HIGH }, next - 1))
        };
        for at in 0..2 {
            let (bits, index) = modifiers(cx, self.is_integer() || self.factor_bits() == 16)?;
            let factor = cx.value(index)?;
            if bits & (OP_SEL | OP_SEL_HIGH) != OP_SEL_HIGH || self.is_integer() && bits & NEG_HIGH != 0 {
                return refuse(cx, "this modifier of a factor");
            }
            require(cx, factor.width().is_multiple_of(32))?;
            inputs.signed[at] = self.is_integer() && bits & NEG != 0;
            let signs = if self.is_integer() { [0; 2] } else { [bits & NEG, (bits & NEG_HIGH) >> 1] };
            inputs.values.push(with_element_signs(factor, 16, &signs));
        }
        let (bits, index) = modifiers(cx, is_gfx11 || !self.is_sparse() && !self.is_integer())?;
        if self.is_integer() && bits != OP_SEL_HIGH || is_gfx11 && bits & (NEG | NEG_HIGH) != 0 {
            return refuse(cx, "this modifier of the addend");
        }
        inputs.high = bits & OP_SEL != 0;
        inputs.values.push(with_element_signs(addend(cx, index, self.result_bits())?, self.result_bits(), &[bits]));
        if self.is_sparse() {
            let has_key = 2 * inputs.values[0].width() / self.factor_bits() < 32;
            let key = if has_key { cx.imm_below(next + 1, 4)? } else { 0 };
            self.add_indices(cx, &mut inputs, next, key)?;
            next += 1 + usize::from(has_key);
        }
        inputs.clamps = self.is_integer() && cx.imm(next)? != 0;
        self.happen(cx, &inputs)
    }
}

/// Applies `modifiers` in turn to the elements of `bits` bits.
fn with_element_signs<'a>(value: Value<'a>, bits: u32, modifiers: &[u32]) -> Value<'a> {
    let elements =
        value.bits.lanes(bits).zip(modifiers.iter().cycle()).map(|(element, &signs)| with_signs(element, signs));
    Value { bits: value.bits.terms().concat(elements), ..value }
}
