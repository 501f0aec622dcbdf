//! The physical registers in which a reduced function takes new arguments and returns.

use mirtv_ir::{Function, Name, Scalar, Type, VReg};

/// The first letters of the names of registers that can overlap, how many there are, and each width with its prefix.
struct Bank(&'static str, u32, &'static [(u32, &'static str)]);

const AARCH64: [Bank; 2] =
    [Bank("wx", 8, &[(32, "w"), (64, "x")]), Bank("bhsdq", 8, &[(32, "s"), (64, "d"), (128, "q")])];
/// ARM's wider registers are made of narrower ones with other numbers, so only one width is used.
const ARM: [Bank; 2] = [Bank("r", 4, &[(32, "r")]), Bank("d", 8, &[(64, "d")])];
const AMDGPU_WORDS: [u32; 5] = [1, 2, 3, 4, 8];

/// A register for `value`, and the type that it has there, which is wider if the function may still convert it.
///
/// `uniform` is `None` for a result. For an argument it asks for the other kind of register, where there are two.
pub(super) fn carrier(function: &Function, value: VReg, triple: &str, uniform: Option<bool>) -> Option<(Name, Type)> {
    let (ty, class) = (function.vreg(value).ty?, function.vreg(value).class.as_deref());
    let may_widen = !function.legalized && matches!(ty, Type::Scalar(Scalar::Bits(_)));
    let fits = |bits: u32| bits == ty.bits() || may_widen && bits > ty.bits();
    let carried = |bits: u32| if bits == ty.bits() { ty } else { Type::Scalar(Scalar::Bits(bits)) };
    let first_free = |is_in_bank: &dyn Fn(&str) -> bool| {
        let taken = function.blocks[0].live_ins.iter().filter(|name| uniform.is_some() && is_in_bank(name));
        let numbers =
            taken.filter_map(|name| name.rsplit(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok());
        numbers.max().map_or(0, |last: u32| last.saturating_add(1))
    };
    if mirtv_ir::triple::architecture(triple) == "amdgcn" {
        let is_scalar = uniform == Some(true);
        if uniform.is_some() && class.is_some_and(|class| class.starts_with('s') != is_scalar) {
            return None;
        }
        let bank = if is_scalar { "sgpr" } else { "vgpr" };
        let words = AMDGPU_WORDS.into_iter().find(|words| fits(32 * words))?;
        let first = first_free(&|name| name.starts_with(bank)).min(64).max(if is_scalar { 4 } else { 0 });
        let first = first.next_multiple_of(if is_scalar { words.next_power_of_two().min(4) } else { 1 });
        let names: Vec<_> = (first..first + words).map(|number| format!("{bank}{number}")).collect();
        return Some((names.join("_").into(), carried(32 * words)));
    }
    let banks = if triple.starts_with("aarch64") || triple.starts_with("arm64") { &AARCH64 } else { &ARM };
    let is_float = ty.lanes() > 1 || class.is_some_and(|class| class.starts_with("fpr"));
    banks.iter().skip(is_float.into()).filter(|_| uniform != Some(true)).find_map(|Bank(letters, count, widths)| {
        let &(bits, prefix) = widths.iter().find(|width| fits(width.0))?;
        let number = first_free(&|name| name.starts_with(|first| letters.contains(first)));
        (number < *count).then(|| (format!("{prefix}{number}").into(), carried(bits)))
    })
}
