//! AMDGPU's registers, their classes and the masks of its calling conventions.

use mirtv_ir::Name;
use mirtv_machine::{Part, RegisterFile, Unit};

/// 64 bits, of which a wave of 32 lanes uses the low half.
pub(super) const EXEC: Unit = 0;
/// As wide as [`EXEC`].
pub(super) const VCC: Unit = 1;
/// One bit.
pub(super) const SCC: Unit = 2;
pub(super) const M0: Unit = 3;
/// `$sp_reg`, which stands for the stack pointer until the frame is laid out.
pub(super) const SP: Unit = 5;

const SPECIAL: [(&str, u32); 14] = [
    ("exec", 64),
    ("vcc", 64),
    ("scc", 1),
    ("m0", 32),
    ("mode", 32),
    ("sp_reg", 32),
    ("src_shared_base", 64),
    ("src_private_base", 64),
    ("src_shared_limit", 64),
    ("src_private_limit", 64),
    ("fp_reg", 32),
    ("private_rsrc_reg", 128),
    ("flat_scr", 64),
    ("xnack_mask", 64),
];

/// The files of 32-bit registers, the scalar ones first.
const FILES: [(&str, usize); 4] = [("ttmp", 16), ("sgpr", 106), ("vgpr", 256), ("agpr", 256)];
const FIRST_VECTOR: Unit = SPECIAL.len() + FILES[0].1 + FILES[1].1;
const TUPLE_SIZES: [usize; 13] = [2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 16, 32];

pub(super) fn is_scalar(unit: Unit) -> bool {
    unit < FIRST_VECTOR
}

fn named(file: &str, numbers: impl Iterator<Item = u32>) -> impl Iterator<Item = Name> {
    numbers.map(move |number| format!("{file}{number}").into())
}

/// From register `first` on, runs of eight registers are kept and lost in turn.
fn stripes(first: u32, end: u32) -> impl Iterator<Item = u32> {
    (first..end).filter(move |number| (number - first) % 16 < 8)
}

fn saved_vectors() -> impl Iterator<Item = Name> {
    named("vgpr", stripes(40, 256))
}

pub(super) fn callee_saved() -> impl Iterator<Item = Name> {
    named("sgpr", (30..40).chain(stripes(48, 96)).chain(96..106)).chain(saved_vectors())
}

/// What `amdgpu_gfx` keeps.
pub(super) fn graphics_saved() -> impl Iterator<Item = Name> {
    named("sgpr", (4..32).chain(32..34).chain(64..106)).chain(saved_vectors())
}

/// What every convention keeps besides, from gfx90a.
pub(super) fn saved_accumulators() -> impl Iterator<Item = Name> {
    named("agpr", 32..256)
}

pub(super) fn file() -> RegisterFile {
    let mut file = RegisterFile::default();
    let add_halves = |file: &mut RegisterFile, unit, width, [low, high]: [String; 2]| {
        file.add(low, [Part { unit: Some(unit), low: 0, width }]);
        file.add(high, [Part { unit: Some(unit), low: width, width }]);
    };
    for (name, width) in SPECIAL {
        let unit = file.add_unit(name, width, false);
        let reserved = ![VCC, SCC].contains(&unit);
        (file.units[unit].reserved, file.units[unit].outlives_calls) = (reserved, reserved && unit != M0);
        if width == 64 {
            add_halves(&mut file, unit, 32, ["lo", "hi"].map(|half| format!("{name}_{half}")));
        }
    }
    for (name, width) in [("sgpr_null", 32), ("sgpr_null64", 64)] {
        file.add(name, [Part { unit: None, low: 0, width }]);
    }
    for (prefix, count) in FILES {
        let (first, names): (_, Vec<_>) =
            (file.units.len(), (0..count).map(|number| format!("{prefix}{number}")).collect());
        for name in &names {
            let unit = file.add_unit(name.as_str(), 32, false);
            add_halves(&mut file, unit, 16, ["lo16", "hi16"].map(|half| format!("{name}_{half}")));
            // The stack pointer, the frame pointer, the scratch descriptor and the trap handler's registers.
            file.units[unit].reserved = prefix == "ttmp" || prefix == "sgpr" && matches!(unit - first, 0..4 | 32..35);
        }
        for size in TUPLE_SIZES {
            for (unit, members) in (first..).zip(names.windows(size)) {
                file.add(
                    members.join("_"),
                    (unit..unit + size).map(|unit| Part { unit: Some(unit), low: 0, width: 32 }),
                );
            }
        }
    }
    file.masks = vec![
        ("csr_amdgpu".into(), callee_saved().collect()),
        ("csr_amdgpu_gfx90ainsts".into(), callee_saved().chain(saved_accumulators()).collect()),
        ("csr_amdgpu_si_gfx".into(), graphics_saved().collect()),
        ("csr_amdgpu_si_gfx_gfx90ainsts".into(), graphics_saved().chain(saved_accumulators()).collect()),
        ("csr_amdgpu_noregs".into(), Vec::new()),
    ];
    file
}

/// The first number in a class's name is its width, but for those of 16-bit halves.
pub(super) fn class_width(class: &str) -> Option<u32> {
    let base = class.split("_with_").next()?.split("_and_").next()?;
    if base.contains("lo16") || base.contains("hi16") {
        return Some(16);
    } else if class == "vreg_1" {
        return Some(1);
    }
    base.split('_').find_map(|word| word.parse().ok()).filter(|&width| width >= 16)
}

/// `sub1`, `sub2_sub3`, `hi16`, `sub1_lo16` and so on.
pub(super) fn sub_register(name: &str) -> Option<(u32, u32)> {
    let mut found = None;
    for word in name.split('_') {
        let (low, width) = found.unwrap_or((0, 0));
        found = Some(match word {
            "lo16" => (low, 16),
            "hi16" => (low + 16, 16),
            _ => {
                let start = 32 * u32::from(word.strip_prefix("sub")?.parse::<u8>().ok()?);
                if found.is_none() { (start, 32) } else { (start == low + width).then_some((low, width + 32))? }
            }
        });
    }
    found
}

pub(super) fn is_scalar_class(class: &str) -> bool {
    ["sgpr", "sreg", "ccr_sgpr", "gfx_ccr_sgpr", "ttmp", "m0_class"].iter().any(|prefix| class.starts_with(prefix))
}
