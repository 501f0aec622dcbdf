//! ARM's pseudo instructions, with the operands that each takes.
//!
//! In a form, the operands left of `=` are results. A kind of register stands for any such register, and with a `'` for
//! the same one each time. `A..B` is a number in that range. `Writer::operand` has the other words.

/// Opcodes with spaces between them, and their form.
pub(super) type Row = (&'static str, &'static str);

pub(super) const ARM: &[Row] = &[
    ("CMPrr", "= r, r, always, sets cpsr"),
    ("LOADDUAL", "pair = r, $noreg, 0..512 :: (volatile load (s64))"),
    ("STOREDUAL", "= pair, r, $noreg, 0..512 :: (volatile store (s64))"),
    ("RRX", "r = r, reads cpsr"),
    ("LSRs1 ASRs1", "r = r, sets cpsr"),
    ("MOVCCr", "r' = r', r, condition"),
    ("MOVCCi MVNCCi", "r' = r', rotated, condition"),
    ("MOVCCi16", "r' = r', 0..65536, condition"),
    ("MOVCCi32imm", "r' = r', word, condition"),
    ("MOVCCsi", "r' = r', r, shift, condition"),
    ("MOVCCsr", "r' = r', r, r, 1..5, condition"),
    ("MOVi32imm", "r = word"),
    ("MOVi32imm MOV_ga_pcrel MOV_ga_pcrel_ldr", "r = @table"),
    ("TPsoft", "= sets r0, sets r12, sets lr, sets cpsr, implicit $sp"),
];

pub(super) const THUMB: &[Row] = &[
    ("t2CMPrr", "= r, r, always, sets cpsr"),
    ("t2MOVCCr", "r' = r', r, condition"),
    ("t2MOVCCi t2MVNCCi", "r' = r', shifted, condition"),
    ("t2MOVCCi16", "r' = r', 0..65536, condition"),
    ("t2MOVCCi32imm", "r' = r', word, condition"),
    ("t2MOVCClsl t2MOVCCror", "r' = r', r, 1..32, condition"),
    ("t2MOVCClsr t2MOVCCasr", "r' = r', r, 1..33, condition"),
    ("t2MOVi32imm", "r = word"),
    ("t2MOVi32imm t2MOV_ga_pcrel", "r = @table"),
    ("tTPsoft", "= sets r0, sets r12, sets lr, sets cpsr, implicit $sp"),
];

pub(super) const VECTOR: &[Row] = &[
    ("VTBL3Pseudo VTBL4Pseudo", "d = qq, d, always"),
    ("VTBX3Pseudo VTBX4Pseudo", "d' = d', qq, d, always"),
    ("VLDMQIA", "q = r, always :: (load (s128), align 4)"),
    ("VSTMQIA", "= q, r, always :: (store (s128), align 4)"),
    ("VBSPd", "d = d, d, d, always"),
    ("VBSPq", "q = q, q, q, always"),
    ("VMOVScc", "s' = s', s, condition"),
    ("VMOVDcc", "d' = d', d, condition"),
];

/// How a name ends, and the increment that the instruction then takes.
type Ending = (&'static str, &'static str);

const PLAIN: Ending = ("", "");
const BY_SIZE: Ending = ("_UPD", "$noreg, ");
const UPDATING: &[Ending] = &[PLAIN, BY_SIZE, ("_UPD", "r, ")];
const FIXED_OR_REGISTER: &[Ending] = &[PLAIN, ("WB_fixed", ""), ("WB_register", "r, ")];

/// Loads and stores of structures that have the same operands.
pub(super) struct Structures {
    /// What follows `VLD` or `VST`, with `*` for the size of a lane.
    pub stems: &'static str,
    pub sizes: &'static [u32],
    /// The kind of register that is transferred.
    pub tuple: &'static str,
    /// Whether a load leaves part of it alone.
    pub keeps: bool,
    pub endings: &'static [Ending],
}

const fn whole(stems: &'static str, sizes: &'static [u32], endings: &'static [Ending]) -> Structures {
    Structures { stems, sizes, tuple: "qq'", keeps: false, endings }
}

const fn part(
    stems: &'static str,
    sizes: &'static [u32],
    tuple: &'static str,
    endings: &'static [Ending],
) -> Structures {
    Structures { stems, sizes, tuple, keeps: true, endings }
}

const ANY: &[u32] = &[8, 16, 32, 64];
const SMALL: &[u32] = &[8, 16, 32];

pub(super) const STRUCTURES: &[Structures] = &[
    whole("1d*T 1d*Q", ANY, FIXED_OR_REGISTER),
    whole("2q*", SMALL, FIXED_OR_REGISTER),
    whole("3d* 4d* 3DUPd* 4DUPd*", SMALL, UPDATING),
    part("1q*LowT 1q*LowQ", ANY, "qqqq'", &[BY_SIZE]),
    part("1q*HighT 1q*HighQ", ANY, "qqqq'", &[PLAIN, BY_SIZE]),
    part("3q* 4q*", SMALL, "qqqq'", UPDATING.split_at(1).1),
    part("3q*odd 4q*odd 3DUPq*Odd 4DUPq*Odd", SMALL, "qqqq'", UPDATING),
    part("3DUPq*Even 4DUPq*Even", SMALL, "qqqq'", &[PLAIN]),
    part("2DUPq*Even", SMALL, "qq'", &[PLAIN]),
    part("2DUPq*Odd", SMALL, "qq'", FIXED_OR_REGISTER),
    part("1LNq* 2LNd*", SMALL, "q'", UPDATING),
    part("3LNd* 4LNd*", SMALL, "qq'", UPDATING),
    part("2LNq*", &[16, 32], "qq'", UPDATING),
    part("3LNq* 4LNq*", &[16, 32], "qqqq'", UPDATING),
];
