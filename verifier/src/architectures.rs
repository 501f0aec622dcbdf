//! The list of targets.

use mirtv_machine::Model;

/// The architectures that have a model, by the names that `--mtriple` begins with.
pub const ARCHITECTURES: [&str; 3] = ["aarch64", "arm", "amdgcn"];

const BIG_ENDIAN: &str = "big-endian targets";
const OTHER: &str = "target ";

/// Whether a function is unsupported for this reason because its architecture has no model.
pub fn is_foreign(reason: &str) -> bool {
    reason == BIG_ENDIAN || reason.starts_with(OTHER)
}

/// The place in [`ARCHITECTURES`] for a triple, or what about it has no model.
pub fn architecture(triple: &str) -> Result<usize, String> {
    match mirtv_ir::triple::architecture(triple) {
        "aarch64" | "arm64" | "arm64e" | "arm64ec" if !triple.ends_with("ilp32") => Ok(0),
        name if name == "aarch64_be" || mirtv_arm::is_named(name) && name.contains("eb") => Err(BIG_ENDIAN.into()),
        name if mirtv_arm::is_named(name) => Ok(1),
        "amdgcn" => Ok(2),
        other => Err(format!("{OTHER}{other}")),
    }
}

/// The model of an entry of [`ARCHITECTURES`].
pub fn model(architecture: usize) -> Model {
    let mut model = Model::new(match ARCHITECTURES[architecture] {
        "aarch64" => Box::new(mirtv_aarch64::AArch64),
        "arm" => Box::new(mirtv_arm::Arm),
        "amdgcn" => Box::new(mirtv_amdgpu::Amdgpu),
        other => unreachable!("{other} has no model"),
    });
    mirtv_llvm_ir::opcodes::add_opcodes(&mut model.table);
    model
}
