//! AArch64's registers, their classes and the masks of its calling conventions.

use mirtv_ir::Name;
use mirtv_machine::{Part, RegisterFile, Unit};

pub(super) const FP: Unit = 29;
pub(super) const LR: Unit = 30;
pub(super) const SP: Unit = 31;
/// The first of the 32 SIMD and floating-point registers.
pub(super) const V0: Unit = 32;
/// Four bits: N, Z, C and V from bit 3 down.
pub(super) const NZCV: Unit = 64;

const FLOAT_SIZES: [(char, u32); 5] = [('b', 8), ('h', 16), ('s', 32), ('d', 64), ('q', 128)];

pub(super) fn float_letter(bits: u32) -> Option<char> {
    FLOAT_SIZES.iter().find(|size| size.1 == bits).map(|size| size.0)
}

fn x(number: u32) -> String {
    match number {
        29 => "fp".into(),
        30 => "lr".into(),
        31 => "xzr".into(),
        _ => format!("x{number}"),
    }
}

pub(super) fn xs(numbers: impl Iterator<Item = u32>) -> impl Iterator<Item = Name> {
    numbers.map(|number| x(number).into())
}

pub(super) fn floats(letter: char, numbers: impl Iterator<Item = u32>) -> impl Iterator<Item = Name> {
    numbers.map(move |number| format!("{letter}{number}").into())
}

pub(super) fn callee_saved() -> impl Iterator<Item = Name> {
    xs(19..=30).chain(floats('d', 8..=15))
}

pub(super) fn file() -> RegisterFile {
    let mut file = RegisterFile::default();
    let low = |unit, width| [Part { unit, low: 0, width }];
    for number in 0..=30 {
        let unit = file.add_unit(x(number), 64, true);
        file.add(format!("w{number}"), low(Some(unit), 32));
    }
    file.add_unit("sp", 64, true);
    file.add("wsp", low(Some(SP), 32));
    file.add("xzr", low(None, 64));
    file.add("wzr", low(None, 32));
    for number in 0..32 {
        let unit = file.add_unit(format!("q{number}"), 128, true);
        for (letter, width) in &FLOAT_SIZES[..4] {
            file.add(format!("{letter}{number}"), low(Some(unit), *width));
        }
    }
    file.add_unit("nzcv", 4, false);
    file.add("nzcv", [low(None, 28)[0], low(Some(NZCV), 4)[0]]);
    let controls = ["fpcr", "fpsr", "vg"].map(|name| file.add_unit(name, 64, false));
    // The frame pointer is reserved in functions that have one, which MIR does not print.
    for unit in [SP, FP].into_iter().chain(controls) {
        file.units[unit].reserved = true;
        file.units[unit].outlives_calls = unit != FP;
    }
    for first in 0..32 {
        for (letter, count) in ['d', 'q'].into_iter().flat_map(|letter| (2..=4).map(move |count| (letter, count))) {
            file.add_tuple(&(0..count).map(|i| format!("{letter}{}", (first + i) % 32)).collect::<Vec<_>>());
        }
        if first % 2 == 0 {
            file.add_tuple(&[x(first), x(first + 1)]);
            file.add_tuple(&[format!("w{first}"), if first == 30 { "wzr".into() } else { format!("w{}", first + 1) }]);
        }
    }
    file.masks = masks();
    file
}

fn masks() -> Vec<(Name, Vec<Name>)> {
    let without = |lost: &'static [&str]| callee_saved().filter(move |name| !lost.contains(&name.as_str()));
    let conventions: [(&str, Vec<Name>); 7] = [
        ("aapcs", callee_saved().collect()),
        ("aapcs_thisreturn", callee_saved().chain(xs(0..=0)).collect()),
        ("aapcs_swifterror", without(&["x21"]).collect()),
        ("aapcs_swifttail", without(&["x20", "x22"]).collect()),
        ("aavpcs", xs(19..=30).chain(floats('q', 8..=23)).collect()),
        ("rt_mostregs", callee_saved().chain(xs(9..=15)).collect()),
        ("noregs", Vec::new()),
    ];
    let nearly_all = |first| xs((first..=15).chain(18..=29)).chain(floats('q', 0..32)).collect();
    let mut masks = vec![
        ("csr_darwin_aarch64_tls".into(), nearly_all(1)),
        ("csr_aarch64_stackprobe_windows".into(), nearly_all(0)),
    ];
    for system in ["", "darwin_", "win_"] {
        masks.extend(
            conventions.iter().map(|(name, kept)| (format!("csr_{system}aarch64_{name}").into(), kept.clone())),
        );
    }
    // With a shadow call stack, its pointer is kept too.
    let shadowed = |(name, kept): &(&str, Vec<Name>)| {
        (format!("csr_aarch64_{name}_scs").into(), kept.iter().cloned().chain(xs(18..=18)).collect())
    };
    masks.extend(conventions.iter().map(shadowed));
    masks
}

/// Classes that TableGen makes from others begin with the name of the class that they narrow.
pub(super) fn class_width(class: &str) -> Option<u32> {
    let base = class.split("_with_").next()?.split("_and_").next()?;
    let sized = |prefix: &str| base.strip_prefix(prefix)?.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
    match base {
        "dd" | "ddd" | "dddd" => Some(64 * base.len() as u32),
        "qq" | "qqq" | "qqqq" => Some(128 * base.len() as u32),
        "wseqpairsclass" => Some(64),
        "xseqpairsclass" => Some(128),
        "ccr" => Some(32),
        _ if base.starts_with("tcgpr") || base == "rtcgpr64" => Some(64),
        _ if base.starts_with("matrixindexgpr32") => Some(32),
        _ if base.starts_with("gpr64x8") => None,
        _ => sized("gpr").or_else(|| sized("fpr")),
    }
}

/// Of a tuple, or of a class of them.
pub(super) fn members(name: &str) -> usize {
    match name.split('_').next().unwrap_or_default() {
        class @ ("dd" | "ddd" | "dddd" | "qq" | "qqq" | "qqqq") => class.len(),
        "wseqpairsclass" | "xseqpairsclass" => 2,
        _ if name.contains("pr") => 1,
        _ => name.split('_').count(),
    }
}

pub(super) fn sub_register(name: &str, class: Option<&str>) -> Option<(u32, u32)> {
    let member = |prefix: &str| name.strip_prefix(prefix)?.parse::<u32>().ok().filter(|&number| number < 4);
    if let Some((outer, inner)) = name.split_once("_then_") {
        let ((start, _), (offset, width)) = (sub_register(outer, class)?, sub_register(inner, None)?);
        return Some((start + offset, width));
    }
    let stride = if class.is_some_and(|class| class.starts_with("qq")) { 128 } else { 64 };
    Some(match name {
        "bsub" => (0, 8),
        "hsub" => (0, 16),
        "ssub" | "sub_32" | "sube32" => (0, 32),
        "dsub" | "sube64" => (0, 64),
        "subo32" => (32, 32),
        "subo64" => (64, 64),
        _ => member("dsub").map(|number| (number * stride, 64)).or(member("qsub").map(|number| (number * 128, 128)))?,
    })
}
