//! Where we depart from the pseudocode on purpose. Each entry excuses only the cases that it describes.

use super::number::{Number, fraction_bits, ones};

/// A case on which the two sides disagree, with one lane of their results.
pub struct Dispute<'d> {
    pub sources: &'d [Number],
    pub ours: Number,
    pub theirs: Number,
}

pub struct Erratum {
    /// The manual that has it, or empty for all.
    pub manual: &'static str,
    /// Parts of the manuals' names.
    pub names: &'static [&'static str],
    pub covers: fn(&Dispute) -> bool,
    pub reason: &'static str,
}

pub const ERRATA: &[Erratum] = &[
    Erratum {
        manual: "",
        names: &["_RNDNE_"],
        covers: |case| case.ours.is_like(Number::float(case.ours.width, case.sources[0].real().round_ties_even())),
        reason: "adding a half and taking the floor loses the sign of zero and rounds twice; we round as IEEE 754 does",
    },
    Erratum {
        manual: "",
        names: &["_FRACT_"],
        covers: |case| case.theirs.real() == 1.0 && case.ours.bits + 1 == case.theirs.bits,
        reason: "the fraction of a tiny negative number rounds up to 1, but the instruction stays below 1",
    },
    Erratum {
        manual: "",
        names: &["_FREXP_EXP_"],
        covers: is_normalized_exponent,
        reason: "the exponent field is read as it is, but `frexp` gives 0 for a zero and normalizes a subnormal number",
    },
    Erratum {
        manual: "cdna",
        names: &["MIN_F", "MAX_F", "MIN3_F", "MAX3_F", "MED3_F"],
        covers: |case| case.ours.real() == 0.0 && case.theirs.real() == 0.0,
        reason: "zeros are told apart with `==`, which holds of both; the RDNA manuals test their signs",
    },
];

/// These have no subnormal numbers, which their pseudocode leaves unsaid. Its sums and products are made to flush.
pub const FLUSHING: [&str; 5] = ["V_MAD_F", "V_MAD_MIX", "V_MAC_F", "V_MADMK_F", "V_MADAK_F"];

/// Entries that call an instruction which their manual lacks. Another manual has each in full.
pub const INCOMPLETE: [(&str, &str); 2] = [("cdna", "V_MINIMUM3_F32"), ("cdna", "V_MAXIMUM3_F32")];

fn is_normalized_exponent(case: &Dispute) -> bool {
    let (source, size) = (case.sources[0], fraction_bits(case.sources[0].width));
    let top = (source.bits & ones(size)).checked_ilog2();
    let exponent = top.map_or(0, |top| case.theirs.integer() - i128::from(size - 1 - top));
    source.exponent() == 0 && case.ours.integer() == exponent
}
