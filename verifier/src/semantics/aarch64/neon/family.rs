//! A family is one operation on lanes, with all the instructions and generic opcodes that perform it.

use std::ops::Index;

use smallvec::SmallVec;

use super::lanewise::Layout;
use super::operands::{SHARED, generic_name};
use super::variant::{Variant, opcode};
use crate::machine::{Result, Step, unsupported};
use crate::semantics::aarch64::form::Rows;
use crate::semantics::{Table, name_of};
use crate::term::Term;

/// What one lane of the result is computed from. An input that has more lanes than the result gives each of them an
/// equal run; indexing gives the first of that run.
pub struct Inputs<'a> {
    pub runs: SmallVec<[SmallVec<[Term<'a>; 4]>; 3]>,
    /// The number of the result's lane.
    pub lane: usize,
    /// Its size.
    pub bits: u32,
    /// Whether the `?` in the family's name stands for `S` and not `U`.
    pub signed: bool,
}

impl<'a> Index<usize> for Inputs<'a> {
    type Output = Term<'a>;

    fn index(&self, input: usize) -> &Term<'a> {
        &self.runs[input][0]
    }
}

impl<'a> Inputs<'a> {
    /// An input at the size of the result.
    pub fn extended(&self, input: usize) -> Term<'a> {
        self[input].extend(self.bits, self.signed)
    }

    /// The value of an input that is an immediate.
    pub fn immediate(&self, input: usize) -> u32 {
        self[input].to_u64().expect("the variant has an immediate here") as u32
    }
}

pub type Compute = for<'s, 'a> fn(&mut Step<'s, 'a>, &Inputs<'a>) -> Term<'a>;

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
