//! The two printers, and what they share.

mod llvm_ir;
mod mir;

pub use llvm_ir::llvm_ir;
pub use mir::mir;

use crate::program::{Kind, OBJECT_ALIGN, Type};
use crate::{DATA_BYTES, Function, Target};

/// `None` unless there are functions and they all have one target.
fn common_target(functions: &[Function]) -> Option<Target> {
    let target = functions.first()?.target;
    functions.iter().all(|function| function.target == target).then_some(target)
}

/// The lines of LLVM IR that both kinds of file begin with.
pub(crate) fn preamble(target: Target) -> Vec<String> {
    let space = if target.is_amdgpu() { "addrspace(1) " } else { "" };
    let (cpu, features) = (target.cpu(), target.features());
    vec![
        format!("target triple = \"{}\"", target.triple()),
        format!("@table = external dso_local {space}global [{DATA_BYTES} x i8], align {OBJECT_ALIGN}"),
        format!(r#"attributes #0 = {{ nounwind "target-cpu"="{cpu}" "target-features"="{features}" }}"#),
    ]
}

/// AMDGPU's convention for graphics passes uniform arguments in scalar registers, and no hidden ones.
fn calling_convention(target: Target) -> &'static str {
    if target.is_amdgpu() { "amdgpu_gfx " } else { "" }
}

/// A scalar constant as both languages write it, without its type.
fn constant(ty: Type, bits: u128) -> String {
    match (ty.kind, ty.bits) {
        (Kind::Float, 16) => format!("0xH{bits:04X}"),
        (Kind::Float, 32) => format!("0x{:016X}", f64::from(f32::from_bits(bits as u32)).to_bits()),
        (Kind::Float, 64) => format!("0x{bits:016X}"),
        (Kind::Float, _) => format!("0xL{:032X}", bits.rotate_left(64)),
        (_, 1) => (bits != 0).to_string(),
        (_, width) => ((bits << (128 - width)).cast_signed() >> (128 - width)).to_string(),
    }
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

/// Each word, and a space after it.
fn words(words: &[&str]) -> String {
    words.iter().map(|word| format!("{word} ")).collect()
}
