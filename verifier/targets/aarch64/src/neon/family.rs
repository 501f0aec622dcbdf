//! A family is one operation on lanes, with all the instructions and generic opcodes that perform it.

use mirtv_machine::{Result, Step, Table, name_of, unsupported};

use super::lanewise::Layout;
use super::operands::{SHARED, generic_name};
use super::variant::{Variant, opcode};
use crate::form::Rows;
pub use mirtv_arm_family::simd::lanewise::{Compute, Inputs};

pub struct Family {
    /// What its instructions begin with, or nothing if it has none. Here and in `generic`, `?` stands for both `S` and `U`.
    name: &'static str,
    /// Its generic opcodes and intrinsics, as [`generic_name`] takes them, with spaces between.
    generic: &'static str,
    pub variants: &'static [Variant],
    /// Whether the result's old value comes before the inputs of the variant.
    pub accumulates: bool,
    /// Why its instructions cannot be compared with an emulator, if so.
    untestable: Option<&'static str>,
    pub compute: Compute,
}

pub const fn family(
    name: &'static str,
    generic: &'static str,
    variants: &'static [Variant],
    compute: Compute,
) -> Family {
    Family { name, generic, variants, accumulates: false, untestable: None, compute }
}

pub const fn accumulating(
    name: &'static str,
    generic: &'static str,
    variants: &'static [Variant],
    compute: Compute,
) -> Family {
    Family { accumulates: true, ..family(name, generic, variants, compute) }
}

/// Each name that `pattern` stands for, with whether it is the signed one.
fn signs(pattern: &str) -> impl Iterator<Item = (String, bool)> {
    let letters = if pattern.contains(char::is_uppercase) { ["U", "S"] } else { ["u", "s"] };
    let count = if pattern.contains('?') { 2 } else { 1 };
    letters.into_iter().take(count).zip([false, true]).map(|(letter, signed)| (pattern.replace('?', letter), signed))
}

pub fn add_all(table: &mut Table, families: &'static [Family]) {
    for family in families {
        for (stem, signed) in signs(family.name).filter(|_| !family.name.is_empty()) {
            table.defer(&stem.clone(), move |table| family.add_instructions(table, &stem, signed));
        }
        for (name, signed) in family.generic.split_whitespace().flat_map(signs) {
            table.add(generic_name(&name), SHARED, move |cx| family.run_generic(cx, signed));
        }
    }
}

impl Family {
    pub const fn untestable(self, why: &'static str) -> Family {
        Family { untestable: Some(why), ..self }
    }

    /// Whether its inputs are floats, as the architecture's names tell.
    pub fn reads_floats(&self) -> bool {
        self.name.starts_with('F') || self.name.starts_with("BF")
    }

    fn add_instructions(&'static self, table: &mut Table, stem: &str, signed: bool) {
        for (suffix, layout) in self.layouts().filter_map(|layout| Some((layout.variant.suffix?, layout))) {
            let (name, form) = (opcode(stem, suffix, layout.arrangement), layout.form());
            let meaning = move |cx: &mut Step| layout.run(cx, signed);
            match self.untestable.or(layout.variant.untestable) {
                Some(why) => table.unrun_row(name, form, why, meaning),
                None => table.row(name, form, meaning),
            }
        }
    }

    fn layouts(&'static self) -> impl Iterator<Item = Layout> {
        self.variants.iter().flat_map(move |variant| {
            variant.sizes.arrangements().map(move |arrangement| Layout { family: self, variant, arrangement })
        })
    }

    /// A generic opcode means what the variant that has its types does.
    fn run_generic(&'static self, cx: &mut Step, signed: bool) -> Result<()> {
        match self.layouts().find(|layout| layout.fits_types(cx)) {
            Some(layout) => layout.run(cx, signed),
            None => unsupported(format!("{} on these types", name_of(cx.instruction))),
        }
    }
}
